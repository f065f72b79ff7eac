import json

import numpy as np
import pytest
from geodemo.geodemo_cluster import FGWC, weights
from geodemo.processing_provider.styling.description import PROPERTY, Description
from helpers import (
    GEORGIA,
    ON_GEORGIA,
    RATES,
    Log,
    column,
    grid,
    make_layer,
    on_grid,
    open_real,
    run,
)
from qgis.core import (
    QgsProcessingException,
    QgsVectorLayer,
)
from real_layers import REAL_LAYERS, needs_shared
from scipy.spatial.distance import pdist


def test_output_keeps_the_input_and_adds_the_documented_fields():
    source, outcome = QgsVectorLayer(GEORGIA), run("fgwc", ON_GEORGIA)
    added = [
        "cluster",
        "cl_name",
        "u_1",
        "u_2",
        "u_3",
        "u_4",
        "u_max",
        "second",
        "entropy",
        "status",
    ]
    assert outcome.layer.fields().names() == source.fields().names() + added
    for before, after in zip(source.getFeatures(), outcome.layer.getFeatures(), strict=True):
        assert after.attributes()[: -len(added)] == before.attributes()
        assert after.geometry().asWkb() == before.geometry().asWkb()
    U = outcome.memberships(4)
    assert outcome.column("cluster") == list(U.argmax(axis=1) + 1)
    assert outcome.column("second") == list(U.argsort(axis=1)[:, -2] + 1)
    assert outcome.column("u_max") == list(U.max(axis=1))
    np.testing.assert_allclose(outcome.column("entropy"), -(U * np.log(U)).sum(axis=1) / np.log(4))
    assert set(outcome.column("status")) - {"poor fit"} == {"ok"}
    assert "159 of 159 areas" in outcome.log.text and not outcome.log.warnings


def test_equals_the_python_api_with_every_parameter_set():
    columns, shapes = grid()
    settings = {"ALPHA": 0.6, "FUZZIFIER": 1.3, "SCALING": 1, "SEED": 4, "COUPLED": False}
    outcome = run(
        "fgwc",
        on_grid(make_layer(columns, shapes, crs="")) | settings,
        DISTANCE_DECAY=1.5,
        POPULATION_POWER=0.5,
        CENTERS="memory:",
    )
    w = weights.gravity(np.mgrid[:8, :8].reshape(2, -1).T, columns["people"], 1.5, 0.5)
    model = FGWC(3, alpha=0.6, fuzzifier=1.3, scaling="range", random_state=4, coupled=False)
    model.fit(np.transpose([columns[name] for name in "abcd"]), weights=w)
    np.testing.assert_allclose(outcome.memberships(3), model.memberships_, atol=1e-9)
    np.testing.assert_allclose([outcome.column(f, "CENTERS") for f in "abcd"], model.centers_.T)
    assert outcome.column("n_areas", "CENTERS") == list(np.bincount(model.labels_))
    assert sum(outcome.column("pop_total", "CENTERS")) == sum(columns["people"])
    assert (outcome["FUZZIFIER_USED"], outcome["ITERATIONS"]) == (1.3, model.n_iter_)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv", None])
def test_style_and_description_come_back_with_the_output(suffix, tmp_path):
    target = str(tmp_path / f"result.{suffix}") if suffix else "TEMPORARY_OUTPUT"
    outcome = run("fgwc", ON_GEORGIA, OUTPUT=target)
    layer, description = outcome.layer, Description.from_layer(outcome.layer)
    sizes = list(np.bincount(np.array(column(layer, "cluster"), int))[1:])
    assert [cluster.size for cluster in description.clusters] == sizes
    assert description.variables == RATES and description.method == "FGWC"
    assert json.loads(layer.customProperty(PROPERTY))["version"] == 3
    if suffix != "csv":
        categories = layer.renderer().categories()
        assert layer.renderer().classAttribute() == "cluster"
        assert [c.label() for c in categories] == [
            f"{cluster.code}: {cluster.name} ({cluster.size} areas)"
            for cluster in description.clusters
        ]
        assert categories[0].label().startswith(("1: High Pct", "1: Low Pct"))
        assert len({c.symbol().color().name() for c in categories}) == 4


def test_rerunning_into_one_geopackage_table_replaces_its_style(tmp_path):
    target = f"ogr:dbname='{tmp_path / 'all.gpkg'}' table=\"result\" (geom)"
    run("fgwc", ON_GEORGIA, OUTPUT=target)
    layer = run("fgwc", ON_GEORGIA, OUTPUT=target, CLUSTERS=3).layer
    assert len(layer.renderer().categories()) == 3


def test_progress_reaches_100():
    log, heard = Log(), []
    log.progressChanged.connect(heard.append)
    run("fgwc", ON_GEORGIA, log)
    assert heard == sorted(heard) and len(heard) > 5 and heard[-1] > 99


@pytest.mark.parametrize("at", [0.5, 30])
def test_cancelling_reports_no_success_and_leaves_no_file(at, tmp_path):
    log = Log()
    log.progressChanged.connect(lambda percent: percent >= at and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("fgwc", on_grid(make_layer(*grid(40))), log, OUTPUT=str(tmp_path / "result.shp"))
    assert not list(tmp_path.iterdir())


@needs_shared
@pytest.mark.parametrize("name", REAL_LAYERS)
def test_real_layers_on_the_defaults(name):
    parameters = open_real(REAL_LAYERS[name])
    outcome = run("fgwc", parameters)
    description = Description.from_layer(outcome.layer)
    centres = np.array([cluster.centre for cluster in description.clusters])
    assert outcome.layer.featureCount() == REAL_LAYERS[name].count and outcome["CONVERGED"]
    assert pdist(centres / description.scheme.deviations).min() > 0.05 * centres.shape[1] ** 0.5
    assert all(cluster.size for cluster in description.clusters)
