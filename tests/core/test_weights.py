import pickle
import tracemalloc

import numpy as np
import pytest
from layouts import exact_rows, layout
from scipy import sparse
from scipy.spatial.distance import cdist

from geodemo_cluster import InputError, weights
from geodemo_cluster.geometry.places import Places

SIZES = [60, 4500]  # dense and hierarchical


def test_three_areas_by_hand():
    w = weights.gravity([[0, 0], [1, 0], [3, 0]], [1, 2, 1], distance_decay=2)
    expected = [[0, 18 / 19, 1 / 19], [0.8, 0, 0.2], [2 / 11, 9 / 11, 0]]
    np.testing.assert_allclose(w.toarray(), expected)
    np.testing.assert_allclose(w @ [1, 0, 0], [0, 0.8, 2 / 11])


@pytest.mark.parametrize("n", SIZES)
def test_area_without_a_location_keeps_its_values_and_influences_nobody(n):
    xy, people, _ = layout("uniform", n)
    xy[5] = np.nan
    np.testing.assert_allclose(weights.gravity(xy, people) @ np.eye(n, 1, -5), np.eye(n, 1, -5))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("power", [0, 1])
def test_only_people_have_influence(n, power):
    people = np.zeros(n)
    people[3], people[4] = 10, np.nan
    w = weights.gravity(layout("uniform", n)[0], people, population_power=power)
    np.testing.assert_allclose(w @ np.arange(n), 3, rtol=1e-5)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("xy", [0.0, np.nan])
def test_one_location_for_all_or_none(n, xy):
    values = np.arange(n) / n
    expected = (values.sum() - values) / (n - 1) if xy == 0 else values
    np.testing.assert_allclose(weights.gravity(np.full((n, 2), xy)) @ values, expected)


def test_both_sides_of_180_and_all_longitudes_of_a_pole_are_one_place():
    others = [[170, 5], [-20, 60]]
    given = weights.gravity([[180, 0], [-180, 0], [5, 90], [99, 90], *others], lonlat=True)
    same = weights.gravity([[180, 0], [180, 0], [0, 90], [0, 90], *others], lonlat=True)
    np.testing.assert_allclose(given.toarray(), same.toarray())


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_order_and_units_change_nothing(n, unit):
    xy, people, _ = layout("repeated", n)
    order = np.random.default_rng(0).permutation(n)
    moved = weights.gravity(xy[order] * unit, people[order] * unit) @ (xy[order] * unit**4)
    np.testing.assert_allclose(
        moved / unit**4, (weights.gravity(xy, people) @ xy)[order], atol=1e-5
    )


@pytest.mark.parametrize("n", [60, 9000])
def test_restriction_equals_weights_built_from_the_subset(n):
    xy, people, _ = layout("uniform", n)
    areas, influence = np.arange(0, n, 2), np.random.default_rng(0).random(n // 2).round(1)
    built = [weights.gravity(xy, people)]
    if n < 100:
        D = cdist(xy, xy)
        built += [weights.from_distances(given, people) for given in (D, sparse.csr_matrix(D))]
    expected = exact_rows(xy[areas], people[areas] * influence, 3) @ xy[areas]
    for w in built:
        np.testing.assert_allclose(w.restricted(areas, influence) @ xy[areas], expected, atol=1e-4)


def test_distances_equal_coordinates_and_are_left_unchanged():
    xy, people, _ = layout("repeated", 80)
    D = cdist(xy, xy)
    w = weights.from_distances(D, people, 1.5, 0.5)
    np.testing.assert_allclose(w.toarray(), weights.gravity(xy, people, 1.5, 0.5).toarray())
    assert (D == cdist(xy, xy)).all()


@pytest.mark.parametrize("decay", [0, 2])
def test_unreachable_areas_are_islands(decay):
    w = weights.from_distances([[0, 1, np.inf], [2, 0, np.nan], [np.inf] * 3], None, decay)
    np.testing.assert_allclose(w.toarray(), [[0, 1, 0], [1, 0, 0], [0, 0, 1]])


def test_dense_limit_refuses_before_allocating():
    tracemalloc.start()
    with pytest.raises(InputError, match="20,000"):
        weights.from_distances(np.broadcast_to(np.float32(1), (20_001, 20_001)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: weights.gravity([[0, 0], [1, 1]], [1, -2]), "-2 in row 1"),
        (lambda: weights.gravity([[0, 0], [1, 1]], [1, np.inf]), "inf in row 1"),
        (lambda: weights.gravity([[0, 0], [1, 1]], [1]), "2 values"),
        (lambda: weights.gravity([0, 1]), "two numbers"),
        (lambda: weights.gravity([[0, np.inf]]), "infinite"),
        (lambda: weights.gravity([[40, -100]], lonlat=True), "latitude -100"),
        (lambda: weights.gravity([[0, 0]], distance_decay=-1), "distance decay"),
        (lambda: weights.from_distances([[0, -1], [1, 0]]), "negative"),
        (lambda: weights.from_distances([[0, 1, 2]]), "a row and a column"),
        (lambda: weights.gravity([[0, 0], [1, 1]]) @ np.ones(3), "2 rows"),
    ],
)
def test_refusals_name_the_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_weights_survive_pickling_after_use():
    xy, people, _ = layout("uniform", 4500)
    w = weights.gravity(xy, people)
    before = w @ xy
    assert (pickle.loads(pickle.dumps(w)) @ xy == before).all()


@pytest.mark.parametrize("decay", [0.5, 2, 3])
def test_half_distances_equal_those_from_sorting_every_area(decay):
    xy = np.random.default_rng(0).random((9000, 2))
    xy = Places.from_points(xy).points  # in the order that areas are sampled in
    found = weights.survey(weights.gravity(xy, distance_decay=decay), xy).half_distances
    for area in range(0, 9000, 900):
        apart = np.sort(np.hypot(*(xy - xy[area]).T))[1:]
        reached = np.cumsum(apart**-decay)
        assert found[area // 30] == pytest.approx(apart[np.searchsorted(reached, reached[-1] / 2)])
