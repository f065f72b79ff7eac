"""The titles of the Use tools' reports."""

from pathlib import Path

import pytest
from every_algorithm import banded, run_on
from helpers import make_layer, save


@pytest.mark.parametrize("algorithm", ["market", "change", "lookalikes", "catchments", "regions"])
def test_a_report_takes_a_title_and_is_never_named_after_its_layer(algorithm, tmp_path):
    source, headings = save(make_layer(*banded()), tmp_path / "pub.gpkg"), []
    more = {"TARGETS": make_layer(*banded(2))} if algorithm == "lookalikes" else {}
    for title in (None, "Ours {0} <i>"):
        path = run_on(algorithm, source, TITLE=title, REPORT=str(tmp_path / "a.html"), **more)
        headings.append(Path(path["REPORT"]).read_text("utf-8").split("h1>")[1])
    assert "pub" not in headings[0] and "Ours {0} &lt;i&gt;" in headings[1]
