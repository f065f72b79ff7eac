import numpy as np
import pytest
from helpers import grid, make_layer, run
from real_layers import LEICESTER, LEICESTER_VARIABLES

ON_LEICESTER = {"INPUT": str(LEICESTER), "VARIABLES": str(LEICESTER_VARIABLES)}


def test_leicesters_kept_variables_feed_a_classification(tmp_path):
    table, report = str(tmp_path / "kept.csv"), tmp_path / "report.html"
    outcome = run(
        "selectvariables", ON_LEICESTER, PRESET=1, KEPT_VARIABLES=table, REPORT=str(report)
    )
    kept = outcome["SELECTED_FIELDS"].split(";")
    assert 45 < len(kept) < 60 and set(outcome.column("verdict")) == {"kept", "repeat"}
    assert f"{len(kept)} of 60" in report.read_text("utf-8")
    again = run("classify", ON_LEICESTER | {"VARIABLES": table}, PRESET=1, REPORT=None)
    assert again["FIELDS_USED"].split(";") == kept
    assert again["STRUCTURE"] == "continuum" and "no natural number" in again.log.text


def test_the_reduct_says_what_it_costs():
    outcome = run("selectvariables", ON_LEICESTER, METHOD=0, CLUSTERS=8)
    assert sum(outcome.column("kept")) < 12 and "of the variance in all fields" in outcome.log.text


@pytest.mark.parametrize(("is_noise", "expected"), [(False, (3, "natural")), (True, (5, "none"))])
def test_both_tools_give_the_same_number_and_verdict(tmp_path, is_noise, expected):
    columns, shapes = grid(12)
    if is_noise:
        columns |= dict(zip("abc", np.random.default_rng(0).normal(size=(3, 144)), strict=True))
    parameters = {"INPUT": make_layer(columns, shapes), "FIELDS": [*"abc"]}
    reports = tmp_path / "sweep.html", tmp_path / "classify.html"
    sweep = run("chooseclusters", parameters, MAX_CLUSTERS=6, REPORT=str(reports[0]))
    built = run("classify", parameters, REPORT=str(reports[1]))
    assert (sweep["RECOMMENDED"], sweep["STRUCTURE"]) == expected
    assert (built["CLUSTERS_USED"], built["STRUCTURE"]) == expected
    words = "show no structure" if is_noise else "fall into 3 separate groups"
    for text in sweep.log.text, built.log.text, *(path.read_text("utf-8") for path in reports):
        assert words in text
