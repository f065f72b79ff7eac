import re
import shutil

import pytest
from real_layers import ROOT

from geodemo_cluster.classification.output_fields import OUTPUT_FIELDS, STATUS
from geodemo_cluster.report.uses import market_report

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), names)
    return names


def test_readme_example(monkeypatch, tmp_path):
    pytest.importorskip("geopandas")
    shutil.copytree(ROOT / "resources", tmp_path / "resources", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    result = run_examples(ROOT / "README.md")["result"]
    assert set(result.cluster) == set(range(1, 9)) and result.l3_name.notna().all()
    assert set(result.cl_name[result.cluster == 1]) == {"Our first cluster"}


def test_python_page(monkeypatch, tmp_path):
    pytest.importorskip("geopandas")
    shutil.copytree(ROOT / "resources", tmp_path / "resources", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    assert run_examples(ROOT / "docs/python.md")["nested"].codes[:3] == ["1a", "1b", "2a"]


def test_the_manual_lists_every_output_field_and_status():
    page = (ROOT / "docs/classification.md").read_text("utf-8")
    for field in OUTPUT_FIELDS.values():
        assert f"| `{field.name.format(1)}`{' …' * ('{' in field.name)} | {field.help} |" in page
        assert len(field.name.format(100)) <= 8
    assert all(f"| `{status}` |" in page for status in STATUS.values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_to_sections_find_their_headings(page):
    for file, section in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        text = (page.parent / file if file else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.+)", text.lower(), re.MULTILINE)
        assert section in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_uses_page(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    assert len(run_examples(ROOT / "docs/uses.md")["mix"]) == 6


def test_markets_page(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    names = run_examples(ROOT / "docs/markets.md")
    assert names["market"].table().actual.sum() == len(names["customers"])
    assert f"{len(names['customers']):,}" in market_report(names["market"])


def test_assembling_page(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    names = run_examples(ROOT / "docs/assembling.md")
    assert names["census"].matched == names["areas"].cluster.notna().sum() == 969


def test_editing_page(monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(ROOT)
    names = run_examples(ROOT / "docs/editing.md")
    assert (names["edited"].cluster != names["applied"].cluster).sum() == 1  # the moved area
    assert set(names["edited"].cluster) == set(range(1, 7))
