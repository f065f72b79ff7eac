"""A classification stays with its data, and a user's names and files are never lost."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from every_algorithm import At, bytes_in
from geodemo.geodemo_cluster import InputError
from geodemo.geodemo_cluster.classification import LEVEL_FIELDS
from geodemo.processing_provider.styling.description import Description
from geodemo.processing_provider.styling.provenance import Provenance
from geodemo.ui.keeping import CopyDescriber
from helpers import column, grid, make_layer, on_grid, run, save
from made_results import legend
from panel import open_panel, rename, settle, shown  # noqa: F401
from qgis.core import QgsDataProvider, QgsProcessingException, QgsProject, QgsVectorLayer
from qgis.PyQt import sip

LONG = "a_long_variable_name"


def built(target="TEMPORARY_OUTPUT", seed=0, **changes):
    columns, shapes = grid(seed=seed)
    columns[LONG] = columns.pop("a")
    given = on_grid(make_layer(columns, shapes)) | {"FIELDS": [LONG, *"bcd"], "METHOD": 0}
    return run("classify", given | {"REPORT": None} | changes, OUTPUT=str(target)).layer


def names_of(layer):
    layer = QgsVectorLayer(str(layer)) if isinstance(layer, str | Path) else layer
    return {str(group.code): group.name for group in Description.from_layer(layer).scheme.groups()}


def type_in(layer, code, texts, field="cl_name", codes="cluster"):
    """Into the first areas of a group."""
    ids = [f.id() for f in layer.getFeatures() if f[codes] == code]
    index = layer.fields().indexOf(field)
    changes = {feature: {index: text} for feature, text in zip(ids, texts, strict=False)}
    assert layer.dataProvider().changeAttributeValues(changes)


def published(layer, **more):
    return run(
        "publish", dict.fromkeys(["REPORT", "WORKBOOK", "PDF", "WEB_MAP"]) | more, INPUT=layer
    )


@pytest.fixture
def keeper(explorer):
    made = CopyDescriber(None)
    made.warned.connect(explorer.warnings.append)
    yield made
    sip.delete(made)


def make_permanent(layer, path):
    """As the desktop does it."""
    layer.setDataSource(save(layer, path), layer.name(), "ogr", QgsDataProvider.ProviderOptions())


@pytest.mark.parametrize("ending", ["gpkg", "shp", "csv"])
def test_make_permanent_saves_the_classification(ending, explorer, keeper, tmp_path):
    layer, path = shown(explorer, built()), tmp_path / f"kept.{ending}"
    rename(explorer, 0, "Towns")
    make_permanent(layer, path)
    settle(explorer)
    assert names_of(path)["1"] == "Towns" and len(column(layer, "cluster")) == 64
    rename(explorer, 1, "Ports")
    assert names_of(path)["2"] == "Ports" and not explorer.warnings
    assert "no values" not in published(str(path)).log.text  # a Shapefile cuts the long name


def test_an_emptied_temporary_layer_does_not_restyle_the_file_it_is_pointed_at(keeper, tmp_path):
    own, layer = names_of(built(tmp_path / "other.gpkg", CLUSTERS=2)), built()
    layer.dataProvider().truncate()
    QgsProject.instance().addMapLayer(layer)
    layer.setDataSource(str(tmp_path / "other.gpkg"), "", "ogr", QgsDataProvider.ProviderOptions())
    assert names_of(tmp_path / "other.gpkg") == own


def test_prepared_fields_keep_their_recipes(keeper, tmp_path):
    layer = run("preparevariables", on_grid(make_layer(*grid()))).layer
    keeper.keep_export(layer, save(layer, tmp_path / "exported.gpkg"))
    make_permanent(QgsProject.instance().addMapLayer(layer), tmp_path / "kept.gpkg")
    for name in ("kept.gpkg", "exported.gpkg"):
        assert len(Provenance.from_layer(QgsVectorLayer(str(tmp_path / name))).variables) == 4


@pytest.mark.parametrize("ending", ["gpkg", "shp", "xlsx"])
def test_save_features_as_saves_the_classification(ending, explorer, keeper, tmp_path):
    layer, path = built(), tmp_path / f"copy.{ending}"
    added = QgsProject.instance().addMapLayer(QgsVectorLayer(save(layer, path)))
    keeper.keep_export(layer, str(path))
    assert names_of(path) == names_of(added) == names_of(layer) and not explorer.warnings
    assert ending == "xlsx" or legend(QgsVectorLayer(str(path))) == legend(layer)
    assert len(column(added, "cluster")) == 64
    assert "no values" not in published(str(path)).log.text


def test_an_export_restyles_only_its_own_table(explorer, keeper, tmp_path):
    path, layer = tmp_path / "all.gpkg", built(seed=1)
    save(layer, path, "mine")
    other = names_of(built(f"{path}|layername=other", CLUSTERS=2))
    keeper.keep_export(layer, str(path))  # as if its features had been appended to `other`
    keeper.keep_export(layer, save(layer, path, "mine"))
    assert names_of(f"{path}|layername=other") == other
    assert names_of(f"{path}|layername=mine") == names_of(layer)
    (style := tmp_path / "copy.qml").write_text("<qgis/>")
    keeper.keep_export(layer, save(layer, tmp_path / "copy.shp"))
    assert style.read_text() == "<qgis/>" and "a style of your own" in explorer.warnings[0]


def add_sheet(path):
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book.create_sheet("Sums").append(["007", 2, "=B1*2"])
        book.save(path)
        return
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = b'<table:table table:name="Notes"><table:table-row/></table:table></office:spreadsheet>'
    parts["content.xml"] = parts["content.xml"].replace(b"</office:spreadsheet>", sheet)
    with zipfile.ZipFile(path, "w") as book:
        for name, part in parts.items():
            book.writestr(name, part)


@pytest.mark.parametrize(("ending", "is_edited"), [("xlsx", True), ("ods", False)])
def test_a_rename_never_rewrites_a_workbook_with_other_work(ending, is_edited, explorer, tmp_path):
    layer = shown(explorer, built(path := tmp_path / f"result.{ending}"))
    rename(explorer, 0, "Towns")
    settle(explorer)
    assert "Towns" in column(layer, "cl_name") and not explorer.warnings
    add_sheet(path)
    before = path.read_bytes()
    assert not is_edited or layer.startEditing()
    rename(explorer, 0, "Cities")
    assert not is_edited or layer.commitChanges()
    explorer.editor.description.setPlainText("Busy")
    explorer.editor.finish()
    assert "formulas" in explorer.warnings[0] and names_of(layer)["1"] == "Towns"
    settle(explorer)
    QgsProject.instance().clear()
    assert path.read_bytes() == before


def test_typed_names_reach_every_output(tmp_path):
    layer = built(SUBGROUPS="2")
    drafts = names_of(layer)
    type_in(layer, 1, ["Towns"])
    type_in(layer, 2, ["Prots", "Ports", " Ports ", None, ""])
    type_in(layer, 3, ["Overridden"])
    type_in(layer, "1a", ["Centres"] * 64, "l2_name", "level2")
    files = {"REPORT": "r.html", "WORKBOOK": "w.xlsx", "MODEL": "m.json", "DISSOLVED": "d.gpkg"}
    table = make_layer({"cluster": [3], "name": ["Farms"]})
    outcome = published(layer, NAMES=table, **{k: str(tmp_path / v) for k, v in files.items()})
    typed = {"1": "Towns", "2": "Ports", "3": "Farms", "1a": "Centres"}
    assert names_of(outcome.layer) == drafts | typed
    assert outcome.column("cl_name") == [typed[str(code)] for code in column(layer, "cluster")]
    assert outcome.column("name", "DISSOLVED") == ["Towns", "Ports", "Farms"]
    assert set(typed.values()) <= set(pd.read_excel(outcome["WORKBOOK"]).Name)
    model, page = (Path(outcome[key]).read_text("utf-8") for key in ("MODEL", "REPORT"))
    assert json.loads(model)["levels"][1]["groups"][0]["name"] == "Centres"
    assert all(name in page for name in typed.values()) and "Prots" not in page
    (warning,) = outcome.log.warnings
    assert "'Ports', as typed in 2 areas" in warning and "'Prots'" in warning


def test_swapped_names_are_typed_but_a_moved_areas_name_is_not(explorer):
    layer = shown(explorer, built())
    drafts = names_of(layer)
    type_in(layer, 1, [2], "cluster")
    assert names_of(published(layer).layer) == drafts
    rename(explorer, 0, "Towns")
    assert names_of(published(layer).layer) == drafts | {"1": "Towns"}
    type_in(layer, 2, [drafts["3"]] * 64)
    type_in(layer, 3, [drafts["2"]] * 64)
    rename(explorer, 1, "Ports")
    assert names_of(published(layer).layer) == {"1": "Towns", "2": "Ports", "3": drafts["2"]}


def names_in_use(layer, level=1):
    """The names of a level's groups, by code, as each tool that reads a result gives them."""
    given = {"INPUT": layer, "LEVEL": level, "TABLE": "TEMPORARY_OUTPUT"}
    market, change = run("market", given, CUSTOMERS=layer), run("change", given, LATER=layer)
    applied = run("applymodel", {"INPUT": layer, "MODEL_LAYER": layer})
    code, name = (f"{field}_b" for field in LEVEL_FIELDS[level])
    columns = [
        (market.column("cluster", "TABLE"), market.column("name", "TABLE")),
        (change.column("before", "TABLE"), change.column("old_name", "TABLE")),
        (change.column("after", "TABLE"), change.column("new_name", "TABLE")),
        (applied.column(code), applied.column(name)),
    ]
    return [dict(zip(map(str, codes), names, strict=True)) for codes, names in columns]


def test_typed_names_hold_in_every_tool(tmp_path):
    layer = built(path := tmp_path / "result.gpkg", SUBGROUPS="2;2")
    expected = names_of(layer) | {"1": "Towns", "1a": "Centres", "1a1": "Squares"}
    type_in(layer, 1, ["Towns"])
    type_in(layer, "1a", ["Centres"] * 64, "l2_name", "level2")
    type_in(layer, "1a1", ["Squares"], "l3_name", "level3")
    for level in (1, 2, 3):
        own = {code: name for code, name in expected.items() if len(code) == level}
        assert names_in_use(layer, level) == [own] * 4
    given = {"INPUT": layer, "REPORT": "TEMPORARY_OUTPUT"}
    for outcome in (
        run("catchments", given, CATCHMENTS=layer),
        run("profile", given, CLUSTER_FIELD="cluster", FIELDS=["b"]),
        run("stability", given, RUNS=2),
    ):
        assert "1: Towns" in Path(outcome["REPORT"]).read_text("utf-8")
    assert names_of(run("applymodel", {"INPUT": layer, "MODEL": str(path)}).layer) == expected


def test_a_model_of_subgroups_has_the_typed_names_of_their_parents(tmp_path):
    type_in(layer := built(), 1, ["Towns"])
    outcome = run("subdivide", {"INPUT": layer, "OUTPUT_MODEL": str(tmp_path / "model.json")})
    assert '"Towns"' in Path(outcome["OUTPUT_MODEL"]).read_text("utf-8")
    assert names_of(published(outcome.layer).layer)["1"] == "Towns"


@pytest.mark.parametrize("ending", ["shp", "csv", "by hand"])
def test_a_name_that_a_format_changed_is_not_a_typed_one(ending, explorer, tmp_path):
    names = {"1": "東" * 100, "2": "=1+1", "3": "Łódź"}
    table = make_layer({"cluster": list(names), "name": list(names.values())})
    if ending == "by hand":
        layer = published(built(), NAMES=table).layer
        type_in(layer, 3, ["?ód?"] * 64)
    else:
        layer = published(built(), NAMES=table, OUTPUT=str(tmp_path / f"named.{ending}")).layer
    assert set(column(layer, "cl_name")) != set(names.values())
    assert names_of(published(layer).layer) == names
    assert names_of(run("applymodel", {"INPUT": layer, "MODEL_LAYER": layer}).layer) == names
    assert ending == "csv" or names_in_use(layer)[:3] == [names] * 3  # a CSV has no shapes
    shown(explorer, layer)
    assert explorer.result.labels.typed == 0


@pytest.mark.parametrize("is_edited", [False, True])
def test_the_explorer_keeps_typed_names(is_edited, explorer, tmp_path):
    layer = built(path := tmp_path / "result.gpkg")
    type_in(layer, 1, ["Towns"])
    type_in(layer, 2, ["Ports", "Ports", "Docks"])
    shown(explorer, layer)
    assert not is_edited or layer.startEditing()
    rename(explorer, 2, "Farms")
    settle(explorer)
    assert {"Towns", "Docks"} <= set(column(layer, "cl_name"))
    explorer.notice.keep.click()
    settle(explorer)
    assert not is_edited or layer.commitChanges()
    assert set(column(layer, "cl_name")) == {"Towns", "Ports", "Farms"}
    assert names_of(path) == {"1": "Towns", "2": "Ports", "3": "Farms"}
    assert "'Docks'" in explorer.warnings[0]


def test_a_long_description_is_stored_compressed(tmp_path, monkeypatch):
    plain = Description.from_layer(built())
    monkeypatch.setattr("geodemo.processing_provider.styling.description.MAX_PLAIN", 1000)
    layer = QgsVectorLayer(published(built(), OUTPUT=str(tmp_path / "long.gpkg"))["OUTPUT"])
    stored = layer.customProperty("geodemo/result")
    assert stored.count('"') == 6 and Description.from_layer(layer).clusters == plain.clusters
    for damaged in (stored[:-402] + '"}', stored.replace('"eA', '"AA')):
        layer.setCustomProperty("geodemo/result", damaged)
        with pytest.raises(InputError, match="The description saved with the style"):
            Description.from_layer(layer)


def on_defaults(layer, log=None, **more):
    return run("publish", {"INPUT": layer, "OUTPUT": None} | more, log)


def test_a_default_publication_outlives_the_session(explorer, tmp_path):
    layer, project = shown(explorer, built(tmp_path / "towns.gpkg")), QgsProject.instance()
    outcome, folder = on_defaults(layer), tmp_path / "towns_published"
    endings = {"OUTPUT": "gpkg", "REPORT": "html", "WORKBOOK": "xlsx", "PDF": "pdf"}
    endings["WEB_MAP"] = "webmap.html"
    files = {key: str(folder / f"classification.{ending}") for key, ending in endings.items()}
    assert outcome.results == files | {"FOLDER": str(folder)}
    assert all(Path(file).stat().st_size and file in outcome.log.text for file in files.values())
    (copy,) = [each for each in project.mapLayers().values() if each is not layer]
    explorer.follow(copy)
    assert explorer.result.layer is layer
    assert project.write(str(tmp_path / "saved.qgz")) and project.read()
    assert len(project.layoutManager().printLayouts()) == 1
    kept = {(each.source(), each.featureCount()) for each in project.mapLayers().values()}
    assert (files["OUTPUT"], 64) in kept


def test_publishing_again_replaces_nothing(tmp_path):
    layer, folder = built(tmp_path / "classification.shp"), str(tmp_path)
    first = on_defaults(layer, FOLDER=folder, PDF=None)
    Path(first["WORKBOOK"]).write_text("The client's edits")
    before = bytes_in(tmp_path)
    own = str(tmp_path / "classification_3.html")
    second = on_defaults(layer, FOLDER=folder, PDF=None, REPORT=own)
    assert before.items() <= bytes_in(tmp_path).items() and "PDF" not in second.results
    assert (second["REPORT"], Path(second["WORKBOOK"]).name) == (own, "classification_4.xlsx")


def test_a_temporary_result_goes_beside_the_project_or_among_the_documents(
    explorer, tmp_path, monkeypatch
):
    documents = "geodemo.processing_provider.publishing.folder.QStandardPaths.writableLocation"
    monkeypatch.setattr(documents, lambda _: str(tmp_path))
    layer, only = built(), dict.fromkeys(["REPORT", "WORKBOOK", "PDF", "WEB_MAP"])
    layer.setName("A/B: towns")
    run("publish", only, INPUT=layer, REPORT="")  # with a temporary layer, it is all temporary
    assert not bytes_in(tmp_path)
    folder = Path(on_defaults(layer, **only)["FOLDER"])
    assert folder == tmp_path / "GeoDemo Cluster" / "A_B_towns_published"
    QgsProject.instance().write(str(tmp_path / "saved.qgz"))
    assert Path(on_defaults(layer, **only)["FOLDER"]) == tmp_path / folder.name


def test_a_failed_publication_leaves_no_folder(tmp_path):
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        on_defaults(built(), At(60), FOLDER=str(tmp_path / "new"))
    assert not bytes_in(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(QgsProcessingException):
        on_defaults(built(), log := At(101), FOLDER=str(tmp_path / "file"))
    assert "Choose a writable folder" in log.textLog()
