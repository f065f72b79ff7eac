import re

import pytest
from real_layers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    return names


def test_readme_example(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    assert set(run_examples(ROOT / "README.md")["areas"]["cluster"]) == set(range(5))


def test_python_page(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert run_examples(ROOT / "docs/python.md")["nested"].codes[:3] == ["0a", "0b", "1a"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
