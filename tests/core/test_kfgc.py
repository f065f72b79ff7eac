import numpy as np
import pytest
from samples import agreement, plain_distances, plain_fuzzy, plain_mean, quadrants

from geodemo_cluster import FCM, FGWC, IPFGWC, KFGC, MIPFGWC, NE, InputError, weights
from geodemo_cluster.compute.choice import NUMPY
from geodemo_cluster.engine.loop import _settle
from geodemo_cluster.engine.rows import Rows
from geodemo_cluster.methods.fgwc import spatial_interaction
from geodemo_cluster.methods.sim2 import sim2

X, XY, _ = quadrants(12)
W = weights.gravity(XY, np.arange(len(X)) % 5 + 1)
START = X[[0, 11, -12, -1]] + 0.1


def memberships(method, w=W, **parameters):
    return method(4, tol=1e-10, **parameters).fit(X, weights=w).memberships_


@pytest.mark.parametrize(
    ("first", "first_parameters", "second", "second_parameters"),
    [
        (NE, {"alpha": 1}, FCM, {}),
        (NE, {}, FGWC, {"coupled": False}),
        (IPFGWC, {"mix": (1, 0, 0)}, FGWC, {}),
        (MIPFGWC, {"beta": 0}, IPFGWC, {}),
        (KFGC, {"sigma": 1e6, "alpha": 1}, MIPFGWC, {"alpha": 1}),
        (KFGC, {"sigma": 1e6, "mix": (1, 0, 0)}, MIPFGWC, {"mix": (1, 0, 0)}),
        (KFGC, {"fuzzifier": 1.3, "tau": 1.3}, KFGC, {"fuzzifier": 1.3}),
    ],
)
def test_special_cases_coincide(first, first_parameters, second, second_parameters):
    found, expected = (
        memberships(first, **first_parameters),
        memberships(second, **second_parameters),
    )
    np.testing.assert_allclose(found, expected, atol=2e-6)


def test_zero_powers_switch_the_sim2_factors_off():
    links = np.eye(len(X), k=1) * np.arange(len(X))
    w = weights.sim2(XY, np.arange(len(X)) % 5 + 1, links, links, border_power=0, migration_power=0)
    np.testing.assert_allclose(memberships(MIPFGWC, w, beta=0), memberships(IPFGWC), atol=1e-9)


def test_tau_equal_to_m_makes_hesitation_the_membership():
    model = IPFGWC(4, alpha=1).fit(X)
    np.testing.assert_allclose(model.hesitations_, model.memberships_)


def test_kfgc_follows_its_equations_with_separate_shares():
    shares = np.array([(0.7, 0.2, 0.1), (0.9, 0, 0.1), (0.5, 0.4, 0.1)])
    options = {"fuzzifier": 1.3, "tau": 1.6, "eta": 2.5, "mix": (1, 0.3, 0.5), "scaling": None}
    model = KFGC(4, init=START, tol=0, max_iter=6, **options)
    model.set_params(typicality_shares=shares[1], hesitation_shares=shares[2]).fit(X, weights=W)
    sigma2 = 4 * np.median(((X - np.median(X, axis=0)) ** 2).sum(axis=1))
    V, Y, dense = START, None, W.toarray()
    g = np.median((1 - np.exp(-plain_distances(X, V) / sigma2)).min(axis=1))
    alpha, beta, gamma = shares.T[..., None, None]
    for step in range(106):
        K = np.exp(-plain_distances(X, V) / sigma2)
        t = 1 / (1 + ((1 - K) / g) ** (1 / 1.5))
        M = np.array([plain_fuzzy(1 - K, 1.3), t, plain_fuzzy(1 - K, 1.6)])
        Y = alpha * M + dense @ (beta * (M if Y is None else Y) + gamma * M)
        if step < 6:
            V = plain_mean((Y[0] ** 1.3 + 0.3 * Y[1] ** 2.5 + 0.5 * Y[2] ** 1.6) * K, X)
    np.testing.assert_allclose(model.centers_, V, atol=1e-9)
    np.testing.assert_allclose(
        [model.memberships_, model.typicalities_, model.hesitations_], Y, atol=2e-6
    )


@pytest.mark.parametrize("method", [IPFGWC, KFGC])
def test_uncoupled_objective_never_rises(method):
    history = method(4, init=START, coupled=False, tol=0, max_iter=40).fit(X, weights=W).history_
    assert (np.diff(history) <= 1e-10).all() and history[-1] < 0.9 * history[0]


class Geography:
    """As much of a fit's setting as a smoother reads."""

    def __init__(self, w):
        self.geography, self.average = w, w.averager(NUMPY)
        self.rows = Rows.from_host(NUMPY, np.zeros((w.n_areas, 1)), np.ones(w.n_areas), 1)

    def once(self, _, build):
        return build()

    def smooth(self, smoother, M):
        return _settle(self.rows, np.zeros((1, 1, 1)), smoother, np.array([[[M]]])).ravel()


def test_three_areas_by_hand():
    w, M = weights.gravity([[0, 0], [1, 0], [3, 0]], [1, 2, 1], 2), np.array([1.0, 0, 0])
    plain, ordered, shares = Geography(w), Geography(w.in_order([1, 2, 3])), [(0.7, 0.2, 0.1)]
    found = [
        plain.smooth(spatial_interaction(plain, 0.7), M),
        plain.smooth(sim2(plain, shares), M),
        ordered.smooth(sim2(ordered, shares), M),
    ]
    expected = [(0.7, 0.24, 0.054545), (0.738973, 0.201356, 0.078003), (0.7, 0.186667, 0.084)]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_sequential_form_is_a_sweep_in_the_given_order():
    rng = np.random.default_rng(0)
    keys, M, dense = rng.permutation(len(X)), rng.random(len(X)), W.toarray()
    Y = M.copy()
    for i in keys.argsort():
        pulls = dense[i] * np.where(keys < keys[i], 0.25, 0.15)
        Y[i] = 0.6 * M[i] + 0.4 * pulls @ Y / pulls.sum()
    ordered = Geography(W.in_order(keys))
    np.testing.assert_allclose(ordered.smooth(sim2(ordered, [(0.6, 0.25, 0.15)]), M), Y)
    U = memberships(KFGC, W.in_order(keys))
    np.testing.assert_allclose(U.sum(axis=1), 1)
    assert 1e-3 < abs(U - memberships(KFGC)).mean() < 0.02


def test_order_is_checked():
    with pytest.raises(InputError, match="different number"):
        W.in_order(np.zeros(len(X)))
    with pytest.raises(InputError, match="20,000"):
        weights.gravity(np.zeros((20_001, 2))).in_order(np.arange(20_001))


@pytest.mark.parametrize("shares", [{"beta": 0.2, "gamma": 0.2}, {"beta": 0.5}, {"gamma": -0.1}])
def test_shares_must_sum_to_1(shares):
    with pytest.raises(InputError, match=r"sum to 1|at least 0"):
        KFGC(**shares).check_parameters()


def test_kfgc_withstands_one_sided_outliers_and_fgwc_does_not():
    scores = {KFGC: [], FGWC: []}
    for seed in range(4):
        data, xy, truth = quadrants(30, seed)
        rng = np.random.default_rng(100 + seed)
        clean = rng.permutation(900) >= 90
        data[~clean] = rng.uniform(0, 30, (90, 6))
        w = weights.gravity(xy, distance_decay=2)
        for method, found in scores.items():
            found.append(
                agreement(method(4).fit_quietly(data, weights=w).labels_[clean], truth[clean])
            )
    assert np.mean(scores[KFGC]) >= 0.8 and np.mean(scores[FGWC]) < 0.6


@pytest.mark.parametrize(("larger", "width"), [(60, 1), (80, 1), (88, 1), (60, 3)])
@pytest.mark.parametrize("fields", [2, 3, 10])
def test_a_distant_group_is_a_cluster_and_not_outliers(larger, width, fields):
    w = weights.gravity(np.mgrid[:10, :10].reshape(2, -1).T)
    for seed in range(3):
        data = np.random.default_rng(seed).normal(size=(100, fields))
        data[larger:] = width * (data[larger:] + 8)
        labels = KFGC(2).fit(data, weights=w).labels_
        assert (labels != (np.arange(100) >= larger)).sum() <= (larger > 80)  # one at the edge
