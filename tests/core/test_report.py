import re
from html.parser import HTMLParser

import numpy as np
import pytest
from samples import quadrants

from geodemo_cluster import (
    FCM,
    FGWC,
    IT2FPCM,
    KFGC,
    AreaClassifier,
    GrFPCM,
    Note,
    SpatialMixture,
    weights,
)
from geodemo_cluster.data.table import Table
from geodemo_cluster.report import charts, classification_report, classification_workbook, pages

pytest.importorskip("jinja2")
X, XY, _ = quadrants(10, strength=4)
NAMES = ["<script>x</script>", "a\"b'c", "$\\frac{1$", "人口 & م", "{{ 7 * 7 }}", "[% 1 %]"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_report_is_complete_self_contained_and_keeps_text_as_text():
    table = Table(X, NAMES)
    model = FGWC(4, search="aco", random_state=12345).fit(table, weights=weights.gravity(XY))
    page = Page(classification_report(model, table, XY, np.arange(100), title="<b>Mine</b>"))
    assert "script" not in page.tags and all(name in page.text for name in [*NAMES, "<b>Mine</b>"])
    assert page.tags.count("svg") == 3 and page.tags.count("section") == 4 and "img" in page.tags
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    for part in (
        "What geography changed",
        "Davies-Bouldin",
        "Moran's I",
        "of the population",
        "12345",
    ):
        assert part in page.text
    assert "nan" not in page.text.split()


@pytest.mark.parametrize(
    ("method", "faintest"),
    [
        (SpatialMixture, {"strength": 1e-6}),
        (KFGC, {"alpha": 1 - 1e-9}),
        (GrFPCM, {"alpha": 1 - 1e-9}),
    ],
)
def test_geography_is_not_credited_with_what_the_method_does(method, faintest):
    data = np.random.default_rng(0).standard_t(3, size=(100, 6)).cumsum(axis=1)
    model = method(4, **faintest).fit_quietly(data, weights=weights.nearest(XY, 8))
    text = Page(classification_report(model, data, XY)).text
    assert float(re.search(r"(\S+)% of the areas have another cluster", text)[1]) < 2


def test_table_without_geography_shows_notes_and_flags():
    data = X.copy()
    data[0, 0] = np.nan
    text = Page(classification_report(IT2FPCM(4).fit_quietly(data), data)).text
    assert (
        "Values are missing in 1 area" in text
        and "are ambiguous" in text
        and "geography changed" not in text
    )


def test_it_needs_no_matplotlib(monkeypatch):
    model = FCM(4).fit(X)
    whole = classification_report(model, X, XY)
    for module in (charts, pages):
        monkeypatch.setattr(module, "installed", lambda package: package != "matplotlib")
    assert classification_report(model, X, XY) == whole and "<svg" in whole and "<img" in whole


def test_one_section_gathers_the_notes_on_the_data():
    notes = [Note("data_a", "Totals."), Note("other", "Slow.", True), Note("data_b", "Odd.", True)]
    page = pages.render("page", extras=pages.ReportExtras("Title", notes))
    before, rest = page.split(">Your data<")
    section = rest.split("<h2")[0]
    assert "Slow." in before and section.index("Odd.") < section.index("Totals.")
    assert [page.count(note.text) for note in notes] == [1, 1, 1]
    assert "Your data" not in pages.render("page", extras=pages.ReportExtras("Title", notes[1:2]))


def test_a_classifier_gives_a_report_and_a_workbook_that_name_its_areas(tmp_path):
    pandas, openpyxl = pytest.importorskip("pandas"), pytest.importorskip("openpyxl")
    areas = pandas.DataFrame(X, [f"{row:05d}" for row in range(100)], list("abcdef"))
    areas["name"] = [f"Ward {row}" for row in range(100)]
    fitted = AreaClassifier(n_clusters=4).fit(areas).rename({1: "Suburbs"})
    text = Page(classification_report(fitted)).text
    assert "1: Suburbs" in text and text.count("Ward ") == 4 * 5 and " sd" in text
    classification_workbook(fitted, tmp_path / "book.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "book.xlsx")["Areas"].values)[1:]
    expected = areas.join(fitted.result_)[["name", "cluster", "cl_name"]]
    assert rows == list(expected.itertuples(name=None))
