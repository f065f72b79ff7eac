"""Publishing, against pandas on the raw counts, with each output read by another program."""

import html
import json
import re
import shutil
import subprocess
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
from geodemo.processing_provider.publishing.layout import Pages
from geodemo.processing_provider.styling.description import Description
from helpers import Log, column, grid, make_layer, on_grid, run
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsLayoutItemLabel,
    QgsLayoutItemMap,
    QgsLayoutItemScaleBar,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)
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


def pdf_pages(outcome):
    text = subprocess.check_output(["pdftotext", "-layout", outcome["PDF"], "-"], text=True)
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
    assert "Paler areas" in overview and "4 km" in overview and "329,839" in overview
    assert len(pages) == 3 and all("© ONS [% 1+1 %]" in page for page in pages)
    assert NAMES["2"] in pages[1] and "Gardens & <i>cars</i>" in pages[0]
    for code, page in enumerate(pages, 1):
        rows = re.findall(r"(\S+(?: \S+)*) +([\d.]+)% +([\d.]+)% +(\d+)\n", page)
        assert len(rows) > 10
        for label, *figures in rows:
            own = expected[label][code]
            gaps = np.array(figures, float) - (own, overall[label], 100 * own / overall[label])
            assert (abs(gaps) <= (0.0501, 0.0501, 0.501)).all()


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


def test_the_layout_is_added_to_the_project_and_shows_the_loaded_layer(tmp_path):
    project, source = QgsProject.instance(), small(OUTPUT=str(tmp_path / "in.gpkg"))["OUTPUT"]
    given = {"INPUT": source, "TITLE": "Towns [% 1+1 %]", "REPORT": None, "WORKBOOK": None}
    try:
        for output in ("TEMPORARY_OUTPUT", str(tmp_path / "out.gpkg")):
            (context := QgsProcessingContext()).setProject(project)
            loaded = {"OUTPUT": QgsProcessingOutputLayerDefinition(output, project)}
            processing.run("geodemo:publish", given | loaded, lambda *_: True, Log(), context)
            (layer,) = [
                QgsProcessingUtils.mapLayerFromString(key, context)
                for key in context.layersToLoadOnCompletion()
            ]
            project.addMapLayer(context.temporaryLayerStore().takeMapLayer(layer))  # as dialogs do
        assert project.write(str(tmp_path / "saved.qgz")) and project.read()
        first, second = project.layoutManager().printLayouts()
        assert second.name() == f"{first.name()} (2)" and second.pageCollection().pageCount() == 4
        assert all(map(second.pageCollection().shouldExportPage, range(4)))
        items = second.items()
        maps = [item for item in items if isinstance(item, QgsLayoutItemMap)]
        assert [m.layers()[0].source().split("|")[0] for m in maps] == [output] * 4
        assert len({m.layerStyleOverrides()[m.layers()[0].id()] for m in maps}) == 4
        assert sum(isinstance(item, QgsLayoutItemScaleBar) for item in items) == 4
        assert all(i.currentText() == i.text() for i in items if isinstance(i, QgsLayoutItemLabel))
    finally:
        project.clear()
    algorithm = QgsApplication.processingRegistry().algorithmById("geodemo:publish")
    assert algorithm.flags() & Qgis.ProcessingAlgorithmFlag.NoThreading


@pytest.mark.parametrize("percent", [80, 99])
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
def test_each_page_is_exported_from_a_layout_of_its_own(unedited, tmp_path, monkeypatch):
    """In one layout, QGIS's time grows with the cube of the pages."""
    sizes, draw = [], Pages.draw

    def spy(pages, layout, number):
        draw(pages, layout, number)
        sizes.append(layout.pageCollection().pageCount())

    monkeypatch.setattr(Pages, "draw", spy)
    given = {"INPUT": unedited, "TITLE": "Towns", "CREDITS": "ONS", "LAYOUT": False}
    given["FOLDER"] = str(tmp_path)  # no output need be named
    pages = pdf_pages(processing.run("geodemo:publish", given))
    assert sizes == [1] * 4 and len(pages) == 4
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
