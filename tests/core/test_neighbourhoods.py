import numpy as np
import pytest
from layouts import exact_rows, layout
from scipy import sparse
from scipy.spatial.distance import cdist

from geodemo_cluster import InputError, weights

SQUARE = np.mgrid[:3, :3].reshape(2, -1).T * 1.0


def normalised(raw):
    raw = raw * (1 - np.eye(len(raw)))
    raw = raw + np.diag(raw.sum(axis=1) == 0)
    return raw / raw.sum(axis=1, keepdims=True)


def check(w, raw):
    np.testing.assert_allclose(w.toarray(), normalised(raw), atol=1e-12)
    np.testing.assert_allclose(w @ np.eye(len(raw)), normalised(raw), atol=1e-12)


def random_links(n, seed, density=0.1):
    rng = np.random.default_rng(seed)
    return sparse.csr_matrix(rng.random((n, n)) * (rng.random((n, n)) < density))


def factor(amounts, power):
    amounts = amounts.toarray() * (1 - np.eye(amounts.shape[0]))
    return (1 + amounts / amounts[amounts > 0].mean()) ** power


def test_nearest_and_radius_equal_a_dense_calculation():
    xy, people, _ = layout("uniform", 70)
    d = cdist(xy, xy) + np.eye(70) * 9
    nearest = d.argsort(axis=1).argsort(axis=1) < 5
    check(weights.nearest(xy, 5), 1.0 * nearest)
    check(weights.nearest(xy, 5, people, 2, 0.5), nearest * people**0.5 / d**2)
    check(weights.within(xy, 0.1, people), (d <= 0.1) * people)
    check(weights.nearest(xy, 500), np.ones((70, 70)))


def test_ties_share_the_last_place():
    np.testing.assert_allclose(
        weights.nearest(SQUARE, 6).toarray()[4] * 12, [1, 2, 1, 2, 0, 2, 1, 2, 1]
    )


def test_shared_and_missing_locations():
    xy = [[0, 0], [0, 0], [0, 0], [1, 0], [5, 0], [np.nan, np.nan]]
    raw = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0]]
    raw += [[1, 1, 1, 0, 0, 0], [1, 1, 1, 3, 0, 0], [0] * 6]
    check(weights.nearest(xy, 2), np.array(raw, float))


def test_a_crowd_at_one_place_stays_linear():
    xy = layout("uniform", 60_000)[0]
    xy[:50_000] = 0.5
    inside = np.arange(60_000) < 50_000
    np.testing.assert_allclose((weights.nearest(xy) @ inside)[inside], 1)


def test_radius_is_in_kilometres_on_the_globe_and_crosses_180():
    w = weights.within([[179.6, 0], [-179.6, 0], [178.5, 0]], 90, lonlat=True)
    np.testing.assert_allclose(w.toarray(), [[0, 1, 0], [1, 0, 0], [0, 0, 1]])


def test_too_many_links_are_refused():
    xy = layout("uniform", 20_000)[0]
    for build in (lambda: weights.within(xy, 2), lambda: weights.nearest(xy, 10_000)):
        with pytest.raises(InputError, match="limit is 50,000,000"):
            build()


def test_contiguity():
    shapely = pytest.importorskip("shapely")
    shapes = [shapely.box(0, 0, 1, 3), shapely.box(1, 0, 2, 1), shapely.box(1, 1, 2, 3)]
    borders = weights.shared_borders([*shapes, shapely.box(2, 3, 3, 4)])
    lengths = np.array([[0, 1, 2, 0], [1, 0, 1, 0], [2, 1, 0, 0], [0, 0, 0, 0.0]])
    corner = np.zeros((4, 4))
    corner[2, 3] = corner[3, 2] = 1
    xy = np.array([[0.5, 1.5], [1.5, 0.5], [1.5, 2], [2.5, 3.5]])
    check(weights.contiguity(borders), (lengths > 0) + corner)
    check(weights.contiguity(borders, "rook"), 1.0 * (lengths > 0))
    ne = weights.contiguity(borders, "length", xy, distance_decay=2, border_power=0.5)
    check(ne, lengths**0.5 / (cdist(xy, xy) + np.eye(4)) ** 2)


@pytest.mark.parametrize(("n", "within"), [(90, 1e-12), (4200, 1e-4)])
def test_sim2_equals_a_dense_calculation(n, within):
    xy, people, _ = layout("repeated", n)
    borders, moves = random_links(n, 0, 4 / n), random_links(n, 1, 4 / n)
    borders += borders.T
    raw = exact_rows(xy, people, 3) * factor(borders, 0.5) * factor(moves + moves.T, 2)
    w = weights.sim2(xy, people, borders * 1e3, moves, border_power=0.5, migration_power=2)
    np.testing.assert_allclose(w @ xy, normalised(raw) @ xy, atol=within)
    np.testing.assert_allclose(w.toarray()[:50], normalised(raw)[:50], atol=1e-12)


def every_kind(n=80):
    xy, people, _ = layout("repeated", n)
    spread = layout("uniform", n)[0]
    return [
        (weights.gravity(xy, people), xy),
        (weights.nearest(xy, 4, people, 1), xy),
        (weights.nearest(spread, 4, people, 1), spread),
        (weights.from_distances(cdist(xy, xy), people), xy),
    ]


@pytest.mark.parametrize(("w", "xy"), every_kind())
def test_every_kind_can_be_boosted_restricted_and_surveyed(w, xy):
    moves, areas = random_links(80, 2), np.arange(10, 70)
    raw = w.toarray() * factor(moves + moves.T, 1)
    w = weights.with_interaction(w, migration=moves)
    check(w, raw)
    influence = np.arange(60) % 3 / 2
    check(w.restricted(areas, influence), raw[10:70, 10:70] * influence)
    found, W = weights.survey(w, xy, 2), w.toarray()
    np.testing.assert_allclose(found.shares, W[found.targets, found.sources], rtol=1e-4)
    np.testing.assert_allclose(found.shares, -np.sort(-W)[:, :2].ravel(), rtol=1e-4)


def test_strongest_gravity_links_of_a_large_layer_include_far_giants():
    xy, people, _ = layout("few giants", 5000)
    found = weights.survey(weights.gravity(xy, people), xy, 3)
    expected = exact_rows(xy, people, 3, rows=np.arange(400)).argsort(axis=1)[:, :-4:-1]
    assert (found.sources[:1200] == expected.ravel()).all()


def test_survey_finds_islands_components_and_reach():
    xy = [[0, 0], [1, 0], [3, 0], [20, 0], [21, 0], [50, 0]]
    found = weights.survey(weights.within(xy, 3), xy)
    assert list(found.islands) == [5] and list(found.components) == [0, 0, 0, 1, 1, 2]
    assert list(found.half_distances) == [1, 1, 2, 1, 1]


def test_sparse_matrices_and_libpysal_graphs():
    links = random_links(30, 0)
    check(weights.from_sparse(sparse.coo_array(links)), links.toarray())
    with pytest.raises(InputError, match="not negative"):
        weights.from_sparse(-links)
    libpysal = pytest.importorskip("libpysal")
    lattice = libpysal.weights.lat2W(3, 3)
    for graph in (lattice, libpysal.graph.Graph.from_W(lattice)):
        check(weights.from_sparse(graph), 1.0 * (cdist(SQUARE, SQUARE) == 1))
