import numpy as np
import pytest
from samples import agreement, plain_distances, plain_fuzzy, plain_mean, quadrants

from geodemo_cluster import FCM, FGWC, KFGC, PFCM, NeighborPriorFCM, SpatialFCM, evaluation, weights
from geodemo_cluster.compute import batches
from geodemo_cluster.compute.choice import NUMPY
from geodemo_cluster.engine.equations import Equations
from geodemo_cluster.engine.loop import Problem
from geodemo_cluster.engine.rows import Rows
from geodemo_cluster.engine.searches import SEARCHES, Search, restarts
from geodemo_cluster.engine.starts import content_order
from geodemo_cluster.methods.fgwc import SpatialInteraction

X, XY, TRUTH = quadrants(12, strength=5)
W = weights.gravity(XY)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("method", [FGWC, KFGC, SpatialFCM, NeighborPriorFCM, PFCM])
def test_every_search_serves_every_family(search, method):
    model = method(4, search=search).fit(X, weights=W)
    assert agreement(model.labels_, TRUTH) > 0.9 and len(model.search_history_)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("shape", [(150, 5), (20, 60)])
def test_order_of_rows_and_fields_changes_nothing(search, shape):
    rng = np.random.default_rng(0)
    data, (rows, fields) = rng.normal(size=shape), map(rng.permutation, shape)
    model = FCM(6, search=search, fuzzifier=1.05)
    assert (model.fit_predict(data)[rows] == model.fit_predict(data[rows][:, fields])).all()


def test_colony_improves_and_finds_many_small_clusters():
    rng = np.random.default_rng(1)
    truth = np.arange(1200) % 30
    data = rng.normal(size=(30, 4))[truth] * 3 + rng.normal(size=(1200, 4)) * 0.4
    colony = FCM(30, search="aco").fit(data)
    assert (np.diff(colony.search_history_) <= 0).all()
    assert colony.objective_ <= FCM(30).fit(data).objective_ * (1 + 1e-6)
    assert agreement(colony.labels_, truth) > 0.95


@pytest.mark.parametrize("objective", ["centres", "memberships"])
def test_a_population_is_scored_with_one_product(objective):
    products, average = [], W.averager(NUMPY)
    smoother = SpatialInteraction(lambda M: products.append(M.shape) or average(M), 0.7)
    rows = Rows.from_host(NUMPY, X, np.ones(len(X)), 1)
    search = Search(
        Problem(rows, Equations(1.3), smoother), rows, 4, np.random.default_rng(0), objective
    )
    population = search.draw(10)
    scores = search.score(population)
    assert products == [(40, len(X))]
    for V, score in zip(population, scores, strict=True):
        U = plain_fuzzy(plain_distances(X, V), 1.3)
        Q = (0.7 * U + 0.3 * (W @ U)) ** 1.3
        about = V if objective == "centres" else plain_mean(Q, X)
        assert score == pytest.approx((Q * plain_distances(X, about)).sum())


def test_start_from_memberships():
    U = np.eye(4)[TRUTH] * 0.6 + 0.1
    options = {"fuzzifier": 1.4, "tol": 0, "max_iter": 2}
    from_centres = FCM(4, init=plain_mean(U**1.4, X), **options).fit(X)
    np.testing.assert_allclose(
        FCM(4, init_memberships=U, **options).fit(X).centers_, from_centres.centers_
    )


def test_rows_that_tie_are_ordered_by_every_key():
    X = np.random.default_rng(0).integers(-2, 3, (500, 3)).astype(float)
    X[::3] += np.random.default_rng(1).normal(size=X[::3].shape)
    keys = X @ np.sqrt([2, 3, 4]), X.sum(axis=1), (X * X).sum(axis=1)
    found = content_order(Rows.from_host(NUMPY, X, np.ones(len(X)), 1.0))
    assert (found == np.lexsort([key.round(9) for key in keys])).all()


def test_a_sweep_of_a_large_layer_searches_once_for_each_number(monkeypatch):
    rng = np.random.default_rng(0)
    X, coords = rng.normal(size=(5200, 3)) + 3 * np.eye(4, 3).repeat(1300, 0), rng.random((5200, 2))
    w, searched = weights.nearest(coords), []
    monkeypatch.setattr(batches, "MAX_AT_ONCE", 1)
    monkeypatch.setitem(
        SEARCHES, "restarts", lambda search: searched.append(search.n_clusters) or restarts(search)
    )
    sweep = evaluation.sweep_clusters(FGWC(), evaluation.Ground.of(X), [3, 4], [1, 0.85], w)
    assert searched == [3, 4] and len(sweep.trials) == 6
    for (count, alpha), trial in sweep.trials.items():
        assert (trial.labels == FGWC(count, alpha=alpha).fit_quietly(X, weights=w).labels_).all()
