"""Publishing, against pandas on the raw counts, with each output read by another program."""

import base64
import gc
import html
import json
import re
import shutil
import subprocess
import threading
import time
import unicodedata
import zipfile
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import processing
import pytest
from every_algorithm import At, banded, bytes_in, open_files
from geodemo.geodemo_cluster.engine.estimator import Estimator
from geodemo.processing_provider.algorithms import publish as algorithm
from geodemo.processing_provider.publishing import page_plan
from geodemo.processing_provider.publishing.page import Page
from geodemo.processing_provider.styling.description import Description
from helpers import Log, box, column, grid, make_layer, on_grid, run
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor, QImage
from qgis.PyQt.QtTest import QTest
from real_layers import ROOT

SAMPLE = ROOT / "resources" / "sample"
ENDINGS = {"OUTPUT": "gpkg", "REPORT": "html", "WORKBOOK": "xlsx", "PDF": "pdf", "MODEL": "json"}
LEFT_OUT = dict.fromkeys([*list(ENDINGS)[1:], "WEB_MAP"])
NAMES = {"1": "郊外の持ち家", "2": "=1+1 <b>[% 6*7 %]</b> $CURRENT_DATE", "1a": "أحياء الطلاب"}
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")


def publish(source, folder, *outputs, log=None, **more):
    files = {key: str(folder / f"published.{ENDINGS[key]}") for key in outputs}
    return run("publish", LEFT_OUT | {"INPUT": source} | files | more, log)


def page_of(outcome):
    return re.sub('base64,[^"]+', "", Path(outcome["REPORT"]).read_text("utf-8"))


def book_of(outcome):
    return pd.read_excel(outcome["WORKBOOK"], None, dtype=object)


def pdf_pages(outcome, *options):
    command = ["pdftotext", "-layout", *options, outcome["PDF"], "-"]
    text = subprocess.check_output(command, text=True)
    return unicodedata.normalize("NFKC", text).replace("\N{WORD JOINER}", "").split("\f")[:-1]


def small(**changes):
    return run("classify", on_grid(make_layer(*grid())) | {"METHOD": 0, "REPORT": None} | changes)


@pytest.fixture(scope="module")
def unedited():
    """A small result, for the tests that only read it."""
    return small().layer


@pytest.fixture(scope="module")
def leicester(tmp_path_factory):
    """The published outputs, and the counts with their codes."""
    folder = tmp_path_factory.mktemp("leicester")
    source = shutil.copy(SAMPLE / "leicester_oa_2011.gpkg", folder)
    given = {"VARIABLES": str(SAMPLE / "leicester_variables.csv"), "POPULATION": "population"}
    given |= {"CLUSTERS": 3, "SUBGROUPS": "2;2", "PRESET": 1, "METHOD": 0, "REPORT": None}
    built = run("classify", given, INPUT=source, OUTPUT=str(folder / "built.gpkg"))
    names = {"cluster": list(NAMES), "name": list(NAMES.values())}
    names |= {
        "description": ["Gardens & <i>cars</i>", None, None],
        "colour": [None, "#AA2233", None],
    }
    more = {"NAMES": make_layer(names), "TITLE": "Leicester <2011>", "CREDITS": "© ONS [% 1+1 %]"}
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Estimator, "fit_quietly")
        outcome = publish(
            built["OUTPUT"], folder, *ENDINGS, DISSOLVED=str(folder / "d.geojson"), **more
        )
    return outcome, geopandas.read_file(built["OUTPUT"], layer="built")


def rates(areas, by):
    """Groups by variables, from the raw counts."""
    found = {}
    for v in pd.read_csv(SAMPLE / "leicester_variables.csv").itertuples():
        counts, is_share = eval(v.numerator, {}, areas), isinstance(v.denominator, str)
        base = areas[v.denominator] if is_share else areas.population
        total = (counts * (100 if is_share else base)).groupby(by).sum()
        found[v.label] = total / base.groupby(by).sum()
    return pd.DataFrame(found)


def test_the_workbook_has_the_figures_of_the_raw_counts(leicester):
    outcome, areas = leicester
    book, overall = book_of(outcome), rates(areas, np.zeros(len(areas))).iloc[0]
    for field, noun in {"cluster": "clusters", "level2": "groups", "level3": "subgroups"}.items():
        sheet, expected = book[f"Index of {noun}"].set_index("Variable"), rates(areas, areas[field])
        for prefix, values in (("^Index ", 100 * expected / overall), (r"^Value \d", expected)):
            found = sheet.filter(regex=prefix).loc[expected.columns].astype(float)
            np.testing.assert_allclose(found.T, values, rtol=1e-9)
        assert list(book["Areas"][field]) == list(areas[field])
    flats = np.arcsinh(100 * areas.u089 / areas.household_spaces)
    explained = flats.groupby(areas.level2).transform("mean").var() / flats.var()
    variables = book["Variables"].set_index("Name")
    assert variables["Explained by groups"]["flats"] == pytest.approx(explained)
    assert list(book["Clusters"].Population[:3]) == list(areas.groupby("cluster").population.sum())
    for cell in openpyxl.load_workbook(outcome["WORKBOOK"])["Index of clusters"]["C"][1:]:
        red, _, blue = bytes.fromhex(cell.fill.fgColor.rgb[2:])
        assert 90 < cell.value < 110 or (red > blue if cell.value > 100 else red < blue)


def test_the_report_has_the_figures_of_the_raw_counts(leicester):
    outcome, areas = leicester
    expected, overall = rates(areas, areas.cluster), rates(areas, np.zeros(len(areas))).iloc[0]
    pages = re.findall("<section.*?</section>", page_of(outcome), re.S)
    assert len(pages) == 3
    by_area = rates(areas, areas.id)
    scaled = np.arcsinh(by_area)
    scaled /= scaled.max() - scaled.min()
    for code, page in enumerate(pages, 1):
        bars = re.findall(r"<bdi>([^<]+)</bdi></span><small>([\d.]+)%</small>.*?<b>(\d+)</b>", page)
        assert len(bars) == 58
        for label, value, index in bars:
            assert float(value) == pytest.approx(expected[label][code], abs=0.0501)
            assert float(index) == pytest.approx(
                100 * expected[label][code] / overall[label], abs=0.501
            )
        own = areas.id[areas.cluster == code]
        each = by_area.loc[own]
        spreads = re.findall(
            r">([^<>]+)</bdi></b><small>Half lie from ([\d.]+)% to ([\d.]+)%", page
        )
        assert len(spreads) > 3
        for label, *ends in spreads:
            np.testing.assert_allclose(
                np.array(ends, float), each[label].quantile([0.25, 0.75]), atol=0.0501
            )
        nearest = ((scaled.loc[own] - scaled.loc[own].mean()) ** 2).sum(axis=1).nsmallest(5).index
        assert re.findall(r"E\d{8}", page.split("Typical areas")[1].split("</p>")[0]) == list(
            nearest
        )


@needs_poppler
def test_the_pdf_has_the_figures_of_the_raw_counts(leicester):
    outcome, areas = leicester
    expected, overall = rates(areas, areas.cluster), rates(areas, np.zeros(len(areas))).iloc[0]
    overview, *pages = pdf_pages(outcome)
    assert " km" in overview and "329,839" in overview
    assert len(pages) == 6 and all("© ONS [% 1+1 %]" in page for page in pages)
    pages = pages[::2]
    assert NAMES["2"] in pages[1] and "Gardens & <i>cars</i>" in pages[0]
    for code, page in enumerate(pages, 1):
        rows = re.findall(r"(\S+(?: \S+)*) +([\d.]+)% +([\d.]+)% +(\d+)\n", page)
        assert len(rows) > 10
        for label, *figures in rows:
            own = expected[label][code]
            gaps = np.array(figures, float) - (own, overall[label], 100 * own / overall[label])
            assert (abs(gaps) <= (0.0501, 0.0501, 0.501)).all()


@needs_poppler
def test_the_pdf_has_the_lower_levels_with_their_figures(leicester):
    outcome, areas = leicester
    expected, overall = rates(areas, areas.level2), rates(areas, np.zeros(len(areas))).iloc[0]
    left, right = (
        pdf_pages(outcome, "-x", x, "-W", "421", "-H", "600")[2::2] for x in ("0", "421")
    )
    for cluster, halves in enumerate(zip(left, right, strict=True), 1):
        for code, half in zip((f"{cluster}a", f"{cluster}b"), halves, strict=True):
            own = areas[areas.level2 == code]
            assert f"{len(own)} areas, with {own.population.sum() / 329_839:.0%} of the" in half
            for subgroup, members in own.groupby("level3"):
                assert re.search(rf"{subgroup}: .*\s+{len(members)} areas", half)
            rows = re.findall(r"(\S+(?: \S+)*) +([\d.]+)% +[\d.]+% +(\d+)\n", half)
            assert len(rows) > 5
            for label, *figures in rows:
                value = expected[label][code]
                gaps = np.array(figures, float) - (value, 100 * value / overall[label])
                assert (abs(gaps) <= (0.0501, 0.501)).all()


def test_new_names_reach_every_output_and_stay_text(leicester):
    outcome, areas = leicester
    names, page = list(NAMES.values()), page_of(outcome)
    assert "<title>Leicester &lt;2011&gt;" in page and "<b>[%" not in page and "<i>cars" not in page
    assert all(name in html.unescape(page) for name in names) and "cuda" not in page
    assert areas.cl_name[areas.cluster == 1].iloc[0] not in page
    book, dissolved = book_of(outcome), geopandas.read_file(outcome["DISSOLVED"])
    assert set(names) <= set(book["Clusters"].Name) and list(dissolved.name[:2]) == names[:2]
    assert dissolved.colour[1] == "#aa2233"
    np.testing.assert_allclose(dissolved.area, areas.area.groupby(areas.cluster).sum(), rtol=1e-3)
    applied = run("applymodel", {"INPUT": outcome["OUTPUT"], "MODEL": outcome["MODEL"]})
    for code, name in (("cluster", "cl_name"), ("level2", "l2_name")):
        expected = [NAMES.get(str(c), old) for c, old in zip(areas[code], areas[name], strict=True)]
        assert (
            outcome.column(name)
            == applied.column(f"{name}_b")
            == list(book["Areas"][name])
            == expected
        )
    assert outcome.layer.fields().names()[1:] == list(areas.columns.drop("geometry"))


def test_the_workbooks_first_sheet_is_a_table_of_names(leicester, tmp_path):
    outcome, _ = leicester
    built = Path(outcome["OUTPUT"]).with_name("built.gpkg")
    again = publish(
        str(built), tmp_path, "MODEL", NAMES=f"{outcome['WORKBOOK']}|layername=Clusters"
    )
    mine, theirs = (
        json.loads(Path(o["MODEL"]).read_text("utf-8"))["levels"] for o in (again, outcome)
    )
    for key in ("name", "colour", "description"):
        assert [g[key] for v in mine for g in v["groups"]] == [
            g[key] for v in theirs for g in v["groups"]
        ]


def test_the_workbook_has_no_formula_and_whole_ids(tmp_path):
    result = small(SUBGROUPS="2").layer
    names = make_layer({"cluster": [1, 2, 3], "name": ["=1+1", "#N/A", "007\x07"]})
    path = publish(result, tmp_path, "WORKBOOK", NAMES=names)["WORKBOOK"]
    with zipfile.ZipFile(path) as parts:
        assert not any(re.search(b'<f>|t="e"', parts.read(name)) for name in parts.namelist())
    book = {page.title: list(page.values) for page in openpyxl.load_workbook(path)}
    assert [row[0] for row in book["Areas"][1:]] == column(result, "id")
    assert [row[1] for row in book["Clusters"][1:4]] == ["=1+1", "#N/A", "007"]


def test_a_level_with_too_many_groups_for_one_sheet_takes_more(unedited, tmp_path, monkeypatch):
    whole = book_of(publish(unedited, tmp_path, "WORKBOOK"))["Index of clusters"]
    monkeypatch.setattr("geodemo.geodemo_cluster.report.workbook.GROUPS_ON_A_SHEET", 2)
    book = book_of(publish(unedited, tmp_path, "WORKBOOK"))
    first, second = book["Index of clusters"], book["Index of clusters 2"]
    assert len(first.columns) < len(whole.columns)
    assert first.combine_first(second)[whole.columns].equals(whole)


def test_a_filtered_and_edited_layer_is_described_as_it_now_is(tmp_path):
    built = small(SUBGROUPS="2", MODEL=str(tmp_path / "model.json"))
    layer = built.layer
    moved = next(f for f in layer.getFeatures() if f["cluster"] == 1)
    layer.dataProvider().changeAttributeValues({moved.id(): {layer.fields().indexOf("cluster"): 2}})
    layer.dataProvider().deleteAttributes([layer.fields().indexOf("d")])
    layer.updateFields()
    layer.setSubsetString("cluster < 3")
    outcome = publish(layer, tmp_path, *ENDINGS)
    areas = pd.DataFrame({name: column(layer, name) for name in ("cluster", "a", "people")})
    means = (areas.a * areas.people).groupby(areas.cluster).sum() / areas.groupby(
        "cluster"
    ).people.sum()
    found = book_of(outcome)["Index of clusters"].filter(regex=r"^Value \d").astype(float)
    np.testing.assert_allclose(found.iloc[0], [*means, np.nan])
    section = html.unescape(page_of(outcome)).split(">Your data<")[1]
    assert "no values for 'd'" in section and "to other groups by hand" in page_of(outcome)
    assert [code[0] for code in outcome.column("level2")] == list(map(str, areas.cluster))
    assert not re.search(r"\bnan\b", page_of(outcome))
    assert len(set(zip(outcome.column("cluster"), outcome.column("cl_name"), strict=True))) == 2
    assert Path(outcome["MODEL"]).read_text() == Path(built["MODEL"]).read_text()


def version_1(name, folder):
    for ending in ("geojson", "qml"):
        shutil.copy(Path(__file__).with_name("fixtures") / f"{name}.{ending}", folder)
    return str(folder / f"{name}.geojson")


def on(algorithm, source=None, **more):
    return run(algorithm, on_grid(source or make_layer(*grid())) | more)["OUTPUT"]


def points():
    places = [f"POINT({k % 8 / 9} {50 + k // 8 / 9})" for k in range(64)]
    return make_layer(grid()[0], places, "EPSG:4326", "Point")


SOURCES = {
    "kfgc": lambda _: on("kfgc"),
    "granular": lambda _: on("granular"),
    "prepared": lambda _: on("fgwc", on("preparevariables")),
    "subdivided": lambda _: on("subdivide", on("fgwc"), CLUSTERS=2),
    "subdivided codes": lambda _: on("subdivide", make_layer(*banded()), CLUSTER_FIELD="band"),
    "applied": lambda _: on("applymodel", MODEL=small(SUBGROUPS="2").layer),
    "shapefile": lambda folder: on("fgwc", OUTPUT=str(folder / "result.shp")),
    "version 1": lambda folder: version_1("result_v1", folder),
    "nested version 1": lambda folder: version_1("nested_v1", folder),
    "points": lambda _: on("possibilistic", points()),
    "table": lambda _: on("classify", make_layer(grid()[0]), REPORT=None),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_result(kind, tmp_path):
    source = SOURCES[kind](tmp_path)
    layer = QgsVectorLayer(source) if isinstance(source, str) else source
    before = Description.from_layer(layer)
    level, code = before.scheme.levels[-1].number, before.scheme.levels[-1].groups[0].code
    names = make_layer({"cluster": [str(code)], "name": ["Renamed"]})
    more = {"DISSOLVED": "memory:", "LEVEL": level} if layer.isSpatial() else {}
    with_pdf = ["PDF"] * (kind in ("points", "table", "nested version 1"))
    outcome = publish(source, tmp_path, "REPORT", "WORKBOOK", *with_pdf, NAMES=names, **more)
    codes = pd.Series(column(layer, before.added[level]["cluster"])).astype(str)
    groups = book_of(outcome)["Clusters"].query("Level == @level")
    assert dict(zip(groups.Cluster.astype(str), groups.Areas, strict=True)) == dict(
        codes.value_counts()
    )
    written = outcome.column(Description.from_layer(outcome.layer).added[level]["cl_name"])
    assert [name == "Renamed" for name in written] == list(codes == str(code))
    page = page_of(outcome)
    assert "Renamed" in page and "<title>Area classification<" in page and "Prepared" not in page
    assert ("<img" in page) == layer.isSpatial() and "Explained variance" in page
    assert not more or outcome.column("n_areas", "DISSOLVED") == list(groups.Areas)


def colours_in(image):
    return {
        image.pixelColor(x, y).name()
        for x in range(0, image.width(), 4)
        for y in range(0, image.height(), 4)
    }


def save_logo(path):
    """A red picture."""
    if path.suffix == ".svg":
        box = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 3 1"'
        path.write_text(f'<svg {box}><script>run()</script><path d="M0 0H3V1H0" fill="red"/></svg>')
    else:
        (image := QImage(3000, 1000, QImage.Format.Format_RGB32)).fill(QColor("red"))
        assert image.save(str(path))
    return str(path)


def test_the_layout_keeps_its_pictures_in_a_project_that_is_moved(unedited, tmp_path):
    project, folder = QgsProject.instance(), tmp_path / "first"
    given = {"INPUT": unedited, "TITLE": "Towns [% 1+1 %]", "REPORT": None, "WORKBOOK": None}
    project.clear()
    try:
        for _ in range(2):
            run("publish", given, FOLDER=str(folder), LOGO=save_logo(tmp_path / "logo.png"))
        assert project.write(str(folder / "saved.qgz"))
        project.clear()
        (tmp_path / "logo.png").unlink()
        assert project.read(str(folder.rename(tmp_path / "moved") / "saved.qgz"))
        first, second = project.layoutManager().printLayouts()
        assert second.name() == f"{first.name()} (2)" and second.pageCollection().pageCount() == 4
        labels = [item for item in second.items() if isinstance(item, QgsLayoutItemLabel)]
        assert all(label.currentText() == label.text() for label in labels)
        (picture,) = [
            item
            for item in second.pageCollection().itemsOnPage(0)
            if hasattr(item, "picturePath") and item.rect().height() > 50
        ]
        image = QgsLayoutExporter(second).renderPageToImage(0, dpi=40)
        size = image.width() / 297
        on_map = colours_in(
            image.copy(*(int(size * mm) for mm in picture.sceneBoundingRect().getRect()))
        )
        assert on_map >= {group.colour for group in Description.from_layer(unedited).clusters}
        assert "#ff0000" in colours_in(image)
    finally:
        project.clear()


def test_a_long_pdf_gets_no_layout(unedited, tmp_path, monkeypatch):
    monkeypatch.setattr("geodemo.processing_provider.publishing.layout.MAX_LAYOUT_PAGES", 3)
    QgsProject.instance().clear()
    assert "so none was added" in publish(unedited, tmp_path, "PDF").log.text
    assert not QgsProject.instance().layoutManager().printLayouts()


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_gradual_layout_survives_the_collector_and_stops_with_its_project(is_closed):
    project = QgsProject()
    algorithm.add_layout([Page()] * 3, "Towns", project, is_gradual=True)
    gc.collect()
    if is_closed:
        project.clear()
    for _ in range(10):
        QTest.qWait(1)
    counts = [each.pageCollection().pageCount() for each in project.layoutManager().layouts()]
    assert counts == ([] if is_closed else [3])


def test_a_task_leaves_only_the_layout_to_the_main_thread(unedited, tmp_path, monkeypatch):
    threads, project = {}, QgsProject.instance()
    for name in ("write_named", "write_report", "make_pages", "write_pdf", "add_layout"):

        def spy(*given, name=name, original=getattr(algorithm, name), **more):  # noqa: B008
            threads[name] = threading.current_thread() is threading.main_thread()
            return original(*given, **more)

        monkeypatch.setattr(algorithm, name, spy)
    project.clear()
    (context := QgsProcessingContext()).setProject(project)
    publishing, log = QgsApplication.processingRegistry().algorithmById("geodemo:publish"), Log()
    assert not publishing.flags() & Qgis.ProcessingAlgorithmFlag.NoThreading
    task = QgsProcessingAlgRunnerTask(
        publishing, {"INPUT": unedited, "FOLDER": str(tmp_path)}, context, log
    )
    manager, pages, deadline = project.layoutManager(), [], time.monotonic() + 60
    task.executed.connect(
        lambda *_: pages.append(manager.printLayouts()[0].pageCollection().pageCount())
    )
    QgsApplication.taskManager().addTask(task)
    try:
        while not pages or manager.printLayouts()[0].pageCollection().pageCount() < 4:
            assert time.monotonic() < deadline
            QTest.qWait(5)
        assert pages == [0]  # they come between events
        assert threads.pop("add_layout") and list(threads.values()) == [False] * 4
    finally:
        project.clear()


@needs_poppler
@pytest.mark.parametrize("ending", ["png", "jpg", "svg"])
def test_a_logo_heads_the_report_and_every_page(ending, unedited, tmp_path):
    logo = save_logo(tmp_path / f"logo.{ending}")
    outcome = publish(unedited, tmp_path, "PDF", "REPORT", LOGO=logo, LAYOUT=False)
    subprocess.run(["pdftoppm", "-png", "-r", "25.4", outcome["PDF"], tmp_path / "p"], check=True)
    encoded = re.search('base64,([^"]+)" alt="Logo"', Path(outcome["REPORT"]).read_text("utf-8"))
    found = [QImage(str(page)).pixelColor(270, 19) for page in tmp_path.glob("p-*.png")]
    found.append(QImage.fromData(base64.b64decode(encoded[1]), "PNG").pixelColor(500, 200))
    assert len(found) == 5 and all(each.red() > 250 and each.green() < 5 for each in found)


def test_a_logo_that_is_no_picture_is_refused(unedited, tmp_path):
    (logo := tmp_path / "logo.png").write_text("no picture")
    with pytest.raises(QgsProcessingException):
        publish(unedited, tmp_path, "PDF", LOGO=str(logo), log=(log := Log()))
    assert "Choose a PNG, JPEG or SVG" in log.textLog() and list(tmp_path.iterdir()) == [logo]


@needs_poppler
def test_the_page_limit_drops_lower_levels_or_refuses_those_asked_for(tmp_path, monkeypatch):
    layer = small(INPUT=make_layer(*grid(12)), CLUSTERS=2, SUBGROUPS="2;5", LEAST_SIZE=1).layer
    scheme = Description.from_layer(layer).scheme
    pages = pdf_pages(publish(layer, tmp_path, "PDF", LAYOUT=False))
    assert len(pages) == 7 == page_plan.page_count(scheme, 3) - 1  # it has no cities
    assert all(f"{group.code}: " in "".join(pages) for group in scheme.groups())
    monkeypatch.setattr(page_plan, "MAX_PAGES", 7)
    outcome = publish(layer, tmp_path, "PDF", LAYOUT=False)
    assert "it shows only 2 levels" in outcome.log.warnings[0]
    assert "2b: " in (text := "".join(pdf_pages(outcome))) and "2b1: " not in text
    with pytest.raises(QgsProcessingException):
        publish(layer, tmp_path, "PDF", PDF_LEVELS=3, log=(log := Log()))
    assert "8 pages, and its limit is 7. Set" in log.textLog() and "Reading" not in log.text


@needs_poppler
def test_a_map_of_people_has_the_land_beside_it(tmp_path):
    country = [box(1e4 * x, 1e4 * y, 1e4) for x in range(6) for y in range(6)]
    town = [box(6e4 + 100 * x, 100 * y, 100) for x in range(8) for y in range(8)]
    a = np.repeat([0, 9], [36, 64]) + np.random.default_rng(0).random(100)
    layer = run("classify", {"INPUT": make_layer({"a": a}, country + town)}, FIELDS="a", CLUSTERS=2)
    cover, *_, first, second = pdf_pages(publish(layer.layer, tmp_path, "PDF", LAYOUT=False))
    assert all("By land" in page and "By areas" in page for page in (cover, first, second))
    assert re.search(r"\b64 +64%", cover) and re.search(r"\b36 +36%", cover)


@needs_poppler
def test_an_undivided_group_appears_once(tmp_path):
    layer = small(CLUSTERS=2, SUBGROUPS="1,2;1,1,2", LEAST_SIZE=1).layer
    pages = pdf_pages(publish(layer, tmp_path, "PDF", LAYOUT=False), "-raw")
    _, first, second, within = (" ".join(page.split()) for page in pages)
    assert "is also 1a and 1a1." in first and "not divided" not in second
    assert "is also 2a1." in within and "2a1: " not in within and "2b2: " in within


def test_a_clients_report_keeps_its_warnings_for_the_notes(tmp_path):
    columns, shapes = grid()
    columns["a"][3] = None
    built = small(INPUT=make_layer(columns, shapes), REPORT="TEMPORARY_OUTPUT")
    own, clients = page_of(built), page_of(publish(built.layer, tmp_path, "REPORT"))
    assert own.index('class="warning"') < own.index("How to read the pages")
    assert 'class="warning"' not in clients
    assert clients.index("Values are missing in 1 area") > clients.index(
        "Appendix: how it was made"
    )


def test_a_failed_document_leaves_the_earlier_files(unedited, tmp_path, monkeypatch):
    for ending in ENDINGS.values():
        (tmp_path / f"published.{ending}").write_text("earlier")
    before = bytes_in(tmp_path)
    monkeypatch.setattr(algorithm, "write_pdf", lambda pages, title, path: path.parent.read_text())
    with pytest.raises(QgsProcessingException, match=r"Could not write .*published.pdf"):
        publish(unedited, tmp_path, *ENDINGS)
    assert bytes_in(tmp_path) == before and not open_files(tmp_path)


@pytest.mark.parametrize("percent", [40, 99])
def test_cancelling_leaves_the_earlier_files(percent, unedited, tmp_path):
    for ending in ENDINGS.values():
        (tmp_path / f"published.{ending}").write_text("earlier")
    before = bytes_in(tmp_path)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        publish(unedited, tmp_path, *ENDINGS, log=At(percent))
    assert bytes_in(tmp_path) == before and not open_files(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"cluster": [9], "name": ["x"]}, "no cluster 9"),
        ({"cluster": [1], "colour": ["red"]}, "like #0072b2"),
        ({"cluster": [1], "label": ["x"]}, "nothing in a column 'name'"),
    ],
)
def test_a_wrong_table_of_names_is_refused(names, message, unedited, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        publish(unedited, tmp_path, NAMES=make_layer(names))


def test_a_plain_layer_needs_its_codes_and_fields_named(tmp_path):
    layer = make_layer(*banded())
    with pytest.raises(QgsProcessingException, match="holds no classification"):
        publish(layer, tmp_path)
    outcome = publish(layer, tmp_path, "REPORT", CLUSTER_FIELD="band", FIELDS=list("abc"))
    assert [name[:6] for name in outcome.column("cl_name")[::12]] == ["High a", "High b", "High c"]
    assert page_of(outcome).count("<section") == 3


@needs_poppler
def test_every_page_has_the_credits_and_its_number(unedited, tmp_path):
    given = {"INPUT": unedited, "TITLE": "Towns", "CREDITS": "ONS", "LAYOUT": False}
    given["FOLDER"] = str(tmp_path)  # no output need be named
    pages = pdf_pages(processing.run("geodemo:publish", given))
    assert len(pages) == 4
    assert all(f"Towns · {n}" in page and "ONS · Made" in page for n, page in enumerate(pages, 1))


def test_a_result_whose_fields_became_text_is_published_alike(tmp_path):
    saved = small(OUTPUT=str(tmp_path / "in.csv"))["OUTPUT"]
    clean = book_of(publish(saved, tmp_path, "WORKBOOK"))
    table = pd.read_csv(saved, dtype=str)
    table.assign(cluster=table.cluster + ".0").to_csv(saved, index=False)  # as pandas does for NULL
    Path(saved).with_suffix(".csvt").unlink(missing_ok=True)
    outcome = publish(saved, tmp_path, "WORKBOOK")
    assert all(sheet.equals(clean[name]) for name, sheet in book_of(outcome).items())
    assert outcome.column("cl_name") == list(table.cl_name)


def test_a_level_whose_codes_were_deleted_is_left_out(tmp_path):
    layer = small(SUBGROUPS="2").layer
    layer.dataProvider().deleteAttributes([layer.fields().indexOf("level2")])
    layer.updateFields()
    outcome = publish(layer, tmp_path, "WORKBOOK")
    assert set(book_of(outcome)["Clusters"].Level) == {1}
    assert "l2_name" not in outcome.layer.mapTipTemplate()


def test_a_colour_of_version_1_cannot_carry_a_style_into_the_report(tmp_path):
    layer = QgsVectorLayer(version_1("result_v1", tmp_path))
    stored = json.loads(layer.customProperty("geodemo/result"))
    stored["clusters"][0]["colour"] += ";background-image:url(picture.png)"
    layer.setCustomProperty("geodemo/result", json.dumps(stored))
    with pytest.raises(QgsProcessingException):
        publish(layer, tmp_path, "REPORT", log=(log := Log()))
    assert "a colour is not like" in log.textLog() and not list(tmp_path.glob("published.*"))
