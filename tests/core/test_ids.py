"""Shapes as input, and areas matched by id."""

import numpy as np
import pytest
from real_layers import ROOT

from geodemo_cluster import FGWC, GeoDemoWarning, InputError, evaluation, weights

geopandas, libpysal = pytest.importorskip("geopandas"), pytest.importorskip("libpysal")
AREAS = geopandas.read_file(ROOT / "resources/sample/georgia_counties_1990.gpkg")
NAMED = AREAS.set_axis([f"county {k}" for k in AREAS.index])
FIELDS = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]
BUILDERS = {
    "gravity": lambda areas: weights.gravity(areas, "TotPop90"),
    "nearest": lambda areas: weights.nearest(areas.geometry, population=areas["TotPop90"]),
    "within": lambda areas: weights.within(areas, 60),
    "contiguity": lambda areas: weights.contiguity(areas, "length", None, "TotPop90", 3),
    "borders": lambda areas: weights.contiguity(weights.shared_borders(areas.geometry)),
    "sim2": lambda areas: weights.sim2(areas, borders=weights.shared_borders(areas[::-1])),
    "with_ids": lambda areas: weights.nearest(centres(areas)).with_ids(areas.index),
    "Graph": lambda areas: libpysal.graph.Graph.build_contiguity(areas),
    "W": lambda areas: libpysal.weights.Queen.from_dataframe(areas, use_index=True),
}
pytestmark = pytest.mark.filterwarnings("error::geodemo_cluster.GeoDemoWarning")


def centres(areas):
    return areas.centroid.get_coordinates()


def resorted(areas):
    return areas.sort_values("PctPov")


def labels(areas, w):
    return FGWC(4).fit(areas[FIELDS], weights=w).labels_


@pytest.mark.parametrize("builder", BUILDERS)
@pytest.mark.parametrize("areas", [AREAS, NAMED[::-1]], ids=["numbered", "named"])
def test_a_resorted_frame_gives_the_same_labels(builder, areas):
    w, moved = BUILDERS[builder](areas), resorted(areas)
    model = FGWC(4).fit(areas[FIELDS].to_numpy(), w)
    expected = model.labels_[areas.index.get_indexer(moved.index)]
    assert (labels(moved, w) == expected).all()
    assert (model.predict(moved[FIELDS], weights=w) == expected).all()


def test_shapes_give_the_weights_of_their_centroids_in_any_crs():
    degrees = AREAS.centroid.to_crs(AREAS.crs.geodetic_crs).get_coordinates()
    expected = weights.gravity(degrees, AREAS["TotPop90"], lonlat=True).toarray()
    # Another projection bends a county a little, and so moves its centroid.
    for crs, tolerance in ((AREAS.crs, 1e-5), (4326, 5e-3), (3857, 5e-3)):
        areas = AREAS.to_crs(crs)
        found = weights.gravity(areas.geometry, resorted(AREAS)["TotPop90"])
        np.testing.assert_allclose(found.toarray(), expected, atol=tolerance)
    np.testing.assert_allclose(
        weights.gravity(AREAS, lonlat=False).toarray(), weights.gravity(centres(AREAS)).toarray()
    )
    in_kilometres, in_metres = (weights.shared_borders(AREAS, on).lengths for on in (None, False))
    np.testing.assert_allclose(1000 * in_kilometres.sum(), in_metres.sum(), rtol=0.01)


def test_borders_in_another_order_are_matched():
    first, second = (
        weights.sim2(NAMED, borders=weights.shared_borders(a)) for a in (NAMED, resorted(NAMED))
    )
    np.testing.assert_allclose(first.toarray(), second.toarray())
    assert first.ids == list(NAMED.index)
    assert repr(first).startswith("<Weights: 159 areas, all pairs by gravity with decay 3, ids 'co")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (AREAS, "0, 1, 2 and 156 more can be found only in the data"),
        (NAMED[1:], "'county 0' can be found only in the weights"),
        (NAMED.iloc[[*range(159), 3]], r"some repeat \('county 3'\)"),
    ],
)
def test_ids_that_cannot_be_matched(frame, message):
    for builder in ("gravity", "Graph"):
        with pytest.raises(InputError, match=message):
            labels(frame, BUILDERS[builder](NAMED))


def test_what_is_documented_to_be_in_the_order_of_x_stays_so():
    moved = resorted(AREAS)
    numbered = libpysal.weights.Queen.from_dataframe(moved, use_index=False)
    expected = labels(moved, weights.from_sparse(numbered.sparse))
    assert (labels(resorted(NAMED), weights.from_sparse(numbered)) == expected).all()
    assert (labels(resorted(NAMED), BUILDERS["borders"](moved)) == expected).all()
    assert (labels(resorted(NAMED), weights.from_sparse(BUILDERS["W"](NAMED))) == expected).all()
    for frame, w in (
        (moved, weights.from_sparse(numbered)),
        (moved.reset_index(), BUILDERS["borders"](moved)),
    ):
        with pytest.warns(GeoDemoWarning, match="paired in order"):
            assert (labels(frame, w) == expected).all()


def test_measures_match_ids_too():
    graph, moved = BUILDERS["Graph"](NAMED), resorted(NAMED)
    model, rows = FGWC(4).fit(NAMED[FIELDS], weights=graph), NAMED.index.get_indexer(moved.index)

    def measures(areas, rows):
        ground = evaluation.Ground.of(areas[FIELDS], NAMED.geometry)
        U = areas[FIELDS[:4]].assign(**dict(zip(FIELDS, model.memberships_[rows].T, strict=False)))
        scores = evaluation.assess(model, areas[FIELDS], NAMED)
        sweep = evaluation.sweep_clusters(model, ground, [4], [], graph)
        comparison = evaluation.compare_methods({"it": (model, graph)}, ground)
        return [
            *(scores["XB_2"], scores["coherence"], *evaluation.morans_i(U, graph)),
            evaluation.inconsistency(U, graph),
            evaluation.coherence(areas.assign(label=model.labels_[rows])["label"], graph),
            *(trial.scores["PC"] for trial in (sweep.trials[4, 0.7], comparison.trials["it"])),
            *evaluation.bootstrap_stability(model, ground, graph, runs=2).jaccard.ravel(),
        ]

    np.testing.assert_allclose(measures(moved, rows), measures(NAMED, slice(None)), rtol=1e-6)
