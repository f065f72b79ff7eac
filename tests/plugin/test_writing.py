import shutil
from pathlib import Path

import pytest
from geodemo.processing_provider.styling.description import Description
from helpers import ON_GEORGIA, SAMPLE, column, grid, make_layer, on_grid, run, save
from osgeo import ogr
from qgis.core import (
    QgsFeatureRequest,
    QgsField,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QMetaType


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    "fids",
    [[1] * 64, list(range(164, 100, -1)), [f"x{i}" for i in range(64)], [None] * 63 + [1]],
    ids=["repeated", "unique", "text", "null"],
)
def test_any_fid_column_keeps_its_values_and_loses_no_feature(first, fids, tmp_path):
    columns, shapes = grid()
    columns = {"fid": fids, **columns} if first else {**columns, "FID": fids}
    source = make_layer(columns, shapes)
    written = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "out.gpkg")).layer
    names = [*columns, "cluster"]
    found, expected = (
        {feature["id"]: [feature[name] for name in names] for feature in layer.getFeatures()}
        for layer in (written, run("fgwc", on_grid(source)).layer)
    )
    assert found == expected and len(found) == 64


def test_clashing_names_share_one_suffix_and_the_style_follows(tmp_path):
    columns, shapes = grid()
    columns["Status"] = ["mine"] * 64
    first = run("fgwc", on_grid(make_layer(columns, shapes))).layer
    second = run("fgwc", on_grid(first), OUTPUT=str(tmp_path / "out.shp")).layer
    assert column(second, "Status") == ["mine"] * 64
    assert column(second, "cluster_c") == column(first, "cluster_b")
    assert second.renderer().classAttribute() == "cluster_c"
    assert "entropy_c" in second.fields().names()


def test_centres_table_when_a_field_is_called_cluster():
    columns, shapes = grid()
    columns["cluster"] = columns["a"]
    outcome = run(
        "fgwc", on_grid(make_layer(columns, shapes)), FIELDS=["cluster"], CENTERS="memory:"
    )
    assert outcome.column("cluster", "CENTERS") == [1, 2, 3]
    assert min(outcome.column("cluster_2", "CENTERS")) > 8


def test_selection_filter_and_unsaved_edits():
    layer = make_layer(*grid())
    QgsProject.instance().addMapLayer(layer)
    layer.selectByIds(list(range(1, 41)))
    selected = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    assert sorted(run("fgwc", on_grid(selected)).column("id")) == column(layer, "id")[:40]
    layer.setSubsetString("id > '00009'")
    assert run("fgwc", on_grid(layer)).layer.featureCount() == 54
    layer.setSubsetString("")
    layer.startEditing()
    layer.deleteFeature(1)
    layer.addFeature(next(layer.getFeatures(QgsFeatureRequest(9))))
    for index in (1, 2, 3):
        layer.changeAttributeValue(2, index, None)
    layer.addExpressionField('"a" * 2', QgsField("twice", QMetaType.Type.Double))
    outcome = run("fgwc", on_grid(layer), FIELDS=["twice", "b", "c", "d"])
    status = dict(zip(outcome.column("id"), outcome.column("status"), strict=True))
    assert outcome.layer.featureCount() == 64 and "00000" not in status
    assert status["00001"] == "too few values" and layer.isModified()
    layer.rollBack()
    QgsProject.instance().clear()


@pytest.mark.parametrize(
    "target",
    [
        "{folder}/in.gpkg",
        "{folder}/in",
        "{folder}/link.gpkg",
        "{folder}/../{name}/in.gpkg",
        "ogr:dbname='{folder}/in.gpkg' table=\"GEORGIA_counties_1990\" (geom)",
    ],
)
@pytest.mark.parametrize("output", ["OUTPUT", "CENTERS"])
def test_output_over_the_input_is_refused(target, output, tmp_path):
    source = Path(shutil.copy(SAMPLE, tmp_path / "in.gpkg"))
    (tmp_path / "link.gpkg").symlink_to(source)
    target = target.format(folder=tmp_path, name=tmp_path.name)
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run("fgwc", ON_GEORGIA | {output: target}, INPUT=str(source))
    assert source.read_bytes() == SAMPLE.read_bytes()


def test_new_table_beside_the_input_is_allowed(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "in.gpkg")
    source = QgsVectorLayer(f"{path}|layername=georgia_counties_1990")
    layer = run(
        "fgwc", ON_GEORGIA, INPUT=source, OUTPUT=f"ogr:dbname='{path}' table=\"new\" (geom)"
    ).layer
    assert len(layer.renderer().categories()) == 4
    source = QgsVectorLayer(f"{path}|layername=georgia_counties_1990")
    assert source.featureCount() == 159 and source.renderer().type() == "singleSymbol"


def test_files_that_belong_to_an_input_shapefile_are_safe(tmp_path):
    source = save(make_layer(*grid()), tmp_path / "in.shp")
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run("fgwc", on_grid(source), CENTERS=str(tmp_path / "in.dbf"))
    (tmp_path / "in.qml").write_text("<qgis/>")
    outcome = run("fgwc", on_grid(source), OUTPUT=str(tmp_path / "in.geojson"))
    assert (tmp_path / "in.qml").read_text() == "<qgis/>"
    assert "would restyle another layer" in outcome.log.warnings[0]
    assert "does not remember its classification" in outcome.log.warnings[0]


def test_two_outputs_in_one_file_are_refused(tmp_path):
    target = str(tmp_path / "both.gpkg")
    with pytest.raises(QgsProcessingException, match="overwrite each other"):
        run("fgwc", ON_GEORGIA, OUTPUT=target, CENTERS=target)


def test_unwritable_output(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(QgsProcessingException, match="Cannot write"):
        run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / "file" / "out.gpkg"))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv"])
def test_running_again_onto_outputs_that_the_project_shows(suffix, tmp_path):
    files = {
        "OUTPUT": str(tmp_path / f"out.{suffix}"),
        "CENTERS": str(tmp_path / f"centres.{suffix}"),
    }
    run("fgwc", ON_GEORGIA | files, CLUSTERS=3)
    shown = QgsProject.instance().addMapLayer(QgsVectorLayer(files["OUTPUT"]))
    QgsProject.instance().addMapLayer(QgsVectorLayer(files["CENTERS"].replace(".shp", ".dbf")))
    for count in (5, 2):
        outcome = run("fgwc", ON_GEORGIA | files, CLUSTERS=count)
        for layer in (outcome.layer, shown):
            description = Description.from_layer(layer)
            assert all(key == name for key, name in description.fields.items())
            assert len(description.clusters) == len(set(column(layer, "cluster"))) == count
            assert f"u_{count}" in layer.fields().names()
    QgsProject.instance().clear()


@pytest.mark.parametrize("route", ["join", "virtual", "embedded", "vrt", "folder"])
def test_output_over_the_data_behind_an_input_is_refused(route, tmp_path):
    columns, shapes = grid()
    path = Path(save(make_layer(columns, shapes), tmp_path / "census.shp"))
    census = QgsProject.instance().addMapLayer(QgsVectorLayer(str(path), "census"))
    (tmp_path / "census.vrt").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="census"><SrcDataSource>{path}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    layer = {
        "join": lambda: make_layer({"id": columns["id"]}, shapes),
        "virtual": lambda: QgsVectorLayer("?query=select * from census", "v", "virtual"),
        "embedded": lambda: QgsVectorLayer(f"?layer=ogr:{path}:own", "v", "virtual"),
        "vrt": lambda: QgsVectorLayer(str(tmp_path / "census.vrt")),
        "folder": lambda: QgsVectorLayer(str(tmp_path)),
    }[route]()
    if route == "join":
        join = QgsVectorLayerJoinInfo()
        join.setJoinLayer(census)
        join.setJoinFieldName("id")
        join.setTargetFieldName("id")
        join.setPrefix("")
        layer.addJoin(join)
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run("fgwc", on_grid(layer), OUTPUT=str(path))
    assert run("fgwc", on_grid(layer)).layer.featureCount() == 64
    QgsProject.instance().clear()


@pytest.mark.parametrize("name", ["c.shp", "c.sqlite", "c.xlsx", "c.geojson"])
def test_tables_go_to_any_format(name, tmp_path):
    outcome = run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / "UP.SHP"), CENTERS=str(tmp_path / name))
    assert list(tmp_path.glob("c.*")) and outcome["CENTERS"] == str(tmp_path / name)
    assert QgsVectorLayer(str(tmp_path / "UP.shp")).featureCount() == 159


def test_a_csv_spares_the_style_of_a_shapefile_of_its_name(tmp_path):
    for suffix in ("shp", "csv"):
        outcome = run("fgwc", ON_GEORGIA, OUTPUT=str(tmp_path / f"same.{suffix}"))
    assert "would restyle another layer" in outcome.log.warnings[0]
    kept = QgsVectorLayer(str(tmp_path / "same.shp"))
    assert len(kept.renderer().categories()) == 4


@pytest.mark.parametrize("text", ["LS1 4AP", "Môn🏠é"])  # QGIS counts an emoji twice
@pytest.mark.parametrize("ending", ["gpkg", "shp"])
def test_text_that_is_longer_than_its_field_is_copied_whole(text, ending, tmp_path):
    source = save(make_layer(*grid(6)), tmp_path / "in.gpkg")
    with ogr.Open(str(source), 1) as dataset:
        table = dataset.GetLayer(0).GetName()
        dataset.ExecuteSQL(f'ALTER TABLE "{table}" ADD COLUMN code TEXT(5)')
        dataset.ExecuteSQL(f"UPDATE \"{table}\" SET code = '{text}' WHERE fid = 2")
    found = run("fgwc", on_grid(str(source)), OUTPUT=str(tmp_path / f"out.{ending}"))
    assert found.column("code")[:2] == [None, text]
