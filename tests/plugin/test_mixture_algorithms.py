"""The tools serve the spatial mixture, and call only a calibrated membership a certainty."""

import pytest
from geodemo.processing_provider.methods import METHODS
from helpers import ON_GEORGIA, make_layer, run
from numpy.random import default_rng

MIXTURE = list(METHODS).index("mixture")


def words(outcome, report):
    alias = outcome.layer.fields().field("u_max").alias()
    return alias, "as classes do, so each has a prob" in report.read_text()


def test_classes_get_a_certainty_and_a_continuum_a_membership(tmp_path):
    values, report = default_rng(0).normal(size=(3, 300)), tmp_path / "report.html"
    values[:, :120] += 3
    layer = make_layer(dict(zip("abc", values.tolist(), strict=True)))
    outcome = run(
        "classify", {"INPUT": layer, "FIELDS": list("abc"), "CLUSTERS": 2, "REPORT": str(report)}
    )
    assert words(outcome, report) == ("Certainty (u_max)", True)
    outcome = run("spatialfcm", ON_GEORGIA | {"METHOD": 4, "REPORT": str(report)})
    assert words(outcome, report) == ("Highest membership (u_max)", False)
    assert "Highest membership" in outcome.layer.mapTipTemplate()
    assert (
        "Spatial mixture" in report.read_text() and "What geography changed" in report.read_text()
    )


@pytest.mark.parametrize(
    ("algorithm", "settings", "text"),
    [
        ("chooseclusters", {"METHOD": MIXTURE, "MAX_CLUSTERS": 3}, "learnt"),
        ("comparemethods", {"METHODS": [0, MIXTURE]}, "mixture"),
    ],
)
def test_it_can_be_swept_and_compared(algorithm, settings, text, tmp_path):
    inputs = {key: ON_GEORGIA[key] for key in ("INPUT", "FIELDS", "POPULATION")}
    run(algorithm, inputs | settings | {"REPORT": str(report := tmp_path / "report.html")})
    assert text in report.read_text()


def test_a_fuzzifier_is_ignored_with_a_warning():
    plain, given = (run("classify", ON_GEORGIA, FUZZIFIER=m) for m in (None, 2))
    assert given.column("cluster") == plain.column("cluster")
    assert (
        given.log.warnings.count("Spatial mixture has no fuzziness to set, so 2.0 was not used.")
        == 1
    )


def test_a_sweep_tries_other_strengths_than_the_learnt_one_only_if_asked():
    given = ON_GEORGIA | {"METHOD": MIXTURE, "MAX_CLUSTERS": 3}
    found = (run("chooseclusters", given, STRENGTHS=s) for s in (None, "0; 4"))
    assert [sweep.column("strength") for sweep in found] == [[None] * 2, [0, 4, None] * 2]
