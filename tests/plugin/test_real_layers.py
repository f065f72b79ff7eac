"""The methods on the real layers in ../shared, at their defaults."""

import numpy as np
import pytest
from geodemo import geodemo_cluster as core
from geodemo.geodemo_cluster import evaluation, weights
from geodemo.geodemo_cluster.data.reading import Reading
from geodemo.geodemo_cluster.geometry.globe import unit_vectors
from geodemo.geodemo_cluster.methods.catalogue import METHODS
from geodemo.processing_provider.layer_areas import LayerAreas
from geodemo.processing_provider.styling.description import Description
from helpers import make_layer, open_real, run, snapshot
from qgis.core import QgsVectorLayer
from real_layers import REAL_LAYERS, SHARED, needs_shared
from scipy.spatial.distance import cdist

pytestmark = needs_shared
COUNTY_FLOWS = {
    "FLOW_TABLE": str(SHARED / "data/us_counties_migration_2017_18.csv"),
    "FLOW_VALUE": "migrants",
}
LEEDS_FLOWS = {
    "FLOW_TABLE": str(SHARED / "data/leeds_msoa_commuting_2011.csv"),
    "FLOW_VALUE": "commuters",
}


def arrays(name):
    parameters = open_real(REAL_LAYERS[name])
    source = snapshot(parameters["INPUT"])
    cells = Reading().read(source.columns(parameters["FIELDS"]))
    return np.column_stack(list(cells.values.values())), LayerAreas(source).shapes.centroids()


@pytest.mark.parametrize(
    ("name", "flows"),
    [("us_counties", COUNTY_FLOWS), ("leeds_msoa", LEEDS_FLOWS), ("us_tracts_2000", {})],
)
def test_kfgc(name, flows):
    outcome = run("kfgc", open_real(REAL_LAYERS[name]) | flows, ID_FIELD="id")
    assert outcome.layer.featureCount() == REAL_LAYERS[name].count and outcome["CONVERGED"]
    assert outcome["EXPLAINED"] > 0.35 and "merged (" not in outcome.log.text


@pytest.mark.parametrize("name", [name for name, real in REAL_LAYERS.items() if real.count < 4000])
def test_no_area_is_lost_and_no_false_alarm_is_raised(name):
    for settings in {}, {"POPULATION": None}:
        outcome = run("fgwc", open_real(REAL_LAYERS[name]) | settings, CLUSTERS=2, ALPHA=1)
        found = Description.from_layer(outcome.layer)
        codes = {note.code for note in found.scheme.notes if note.code.startswith("data_")}
        assert found.area_count == REAL_LAYERS[name].count and codes <= {"data_missing"}


def test_sim2_on_leeds_equals_a_dense_calculation():
    parameters = open_real(REAL_LAYERS["leeds_msoa"]) | LEEDS_FLOWS
    features = list(parameters["INPUT"].getFeatures())
    row = {feature["id"]: i for i, feature in enumerate(features)}
    borders = np.array(
        [[a.geometry().intersection(b.geometry()).length() for a in features] for b in features]
    ).clip(0)
    flows = np.zeros_like(borders)
    for link in QgsVectorLayer(LEEDS_FLOWS["FLOW_TABLE"]).getFeatures():
        flows[row[link["origin"]], row[link["destination"]]] += float(link["commuters"])
    points = unit_vectors(arrays("leeds_msoa")[1])
    others = 1 - np.eye(len(row))
    W = (
        others
        * [feature["population"] for feature in features]
        / (cdist(points, points) + np.eye(len(row))) ** 3
    )
    for amounts in (borders * others, (flows + flows.T) * others):
        W *= 1 + amounts / amounts[amounts > 0].mean()
    W /= W.sum(axis=1, keepdims=True)
    links = run("weights", parameters, ID_FIELD="id", BORDER_POWER=1, LINKS=100)
    targets, sources = ([row[name] for name in links.column(end)] for end in ("target", "source"))
    np.testing.assert_allclose(links.column("share"), W[targets, sources], rtol=5e-3)


def test_indonesia_with_its_distance_matrix():
    table = str(SHARED / "data/indonesia_provinces_distance.csv")
    outcome = run(
        "fgwc", open_real(REAL_LAYERS["indonesia_provinces"]), DISTANCE_TABLE=table, ID_FIELD="id"
    )
    assert None not in outcome.column("cluster") and not outcome.log.warnings


@pytest.mark.parametrize("name", REAL_LAYERS)
def test_defaults_are_sound(name):
    X, coords = arrays(name)
    prior = core.NeighborPriorFCM().fit_quietly(X, weights=weights.nearest(coords, lonlat=True))
    assert prior.converged_ and not {"uncoupled", "merged"} & {note.code for note in prior.notes_}
    for method in (m for m in METHODS.values() if issubclass(m, core.TypicalFCM)):
        model = method().fit_quietly(X)
        codes = {note.code for note in model.notes_}
        assert len(model.labels_) == len(X) and model.outliers_.mean() <= 0.1, method
        assert "merged" not in codes and model.converged_ != ("not_converged" in codes), method


@pytest.mark.parametrize("name", ["us_counties", "ew_lsoa"])
def test_prior_is_more_coherent_than_sfcm_at_equal_fit(name):
    X, coords = arrays(name)
    ground, w = evaluation.Ground.of(X, coords, True), weights.nearest(coords, lonlat=True)

    def scores(model):
        return list(ground.score_labels(model.fit_quietly(X, weights=w).labels_).values())

    sfcm = np.array(
        [scores(core.SpatialFCM(8, lag_weight=weight)) for weight in (3, 2, 1.5, 1, 0.7, 0.3, 0)]
    )
    prior = np.array([scores(core.NeighborPriorFCM(8, strength=s)) for s in (1, 2, 3, 4)])
    explained, coherence = prior[prior[:, 0] > max(0.9 * sfcm[-1, 0], sfcm[0, 0])].T
    assert (coherence - np.interp(explained, *sfcm.T)).max() >= 0.03


@pytest.mark.parametrize("seed", range(3))
def test_no_noise_column_is_kept(seed):
    X, rng = arrays("us_counties")[0], np.random.default_rng(seed)
    noise = [
        draw(size=len(X))
        for draw in (rng.normal, rng.uniform, rng.standard_cauchy)
        for _ in range(3)
    ]
    columns = {f"noise{j}": v for j, v in enumerate(noise)} | {
        f"rate{j}": v for j, v in enumerate(X.T)
    }
    parameters = {"INPUT": make_layer(columns), "FIELDS": list(columns)}
    for kept in (
        run("selectvariables", parameters)["SELECTED_FIELDS"],
        run("granular", parameters)["FIELDS_USED"],
    ):
        assert "noise" not in kept and kept.count("rate") > 5
