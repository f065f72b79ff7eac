from html.parser import HTMLParser

import numpy as np
import pytest
from samples import quadrants

from geodemo_cluster import FCM, FGWC, IT2FPCM, weights
from geodemo_cluster.checks import Table
from geodemo_cluster.report import charts, classification_report, pages

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")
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


def test_table_without_geography_shows_notes_and_flags():
    data = X.copy()
    data[0, 0] = np.nan
    text = Page(classification_report(IT2FPCM(4).fit_quietly(data), data)).text
    assert (
        "Values are missing in 1 area" in text
        and "are ambiguous" in text
        and "geography changed" not in text
    )


def test_without_matplotlib_the_tables_remain(monkeypatch):
    for module in (charts, pages):
        monkeypatch.setattr(module, "installed", lambda package: package != "matplotlib")
    page = Page(classification_report(FCM(4).fit(X), X, XY))
    assert "svg" not in page.tags and "table" in page.tags and "matplotlib is missing" in page.text
