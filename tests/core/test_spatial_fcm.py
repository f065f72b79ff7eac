import numpy as np
import pytest
from real_layers import needs_shared
from samples import Case, agreement, plain_distances, plain_fuzzy, plain_mean, quadrants

from geodemo_cluster import FCM, NeighborPriorFCM, SpatialFCM, weights

X, XY, TRUTH = quadrants(14)
W = weights.nearest(XY)
START = X[[0, 13, -14, -1]] + 0.1
GEOCMEANS = [
    f"geocmeans_{name}{variant}"
    for name in ("fcm", "gfcm", "sfcm", "sgfcm")
    for variant in ("", "_robust", "_noise")
    if name + variant != "sgfcm_noise"
]


@needs_shared
@pytest.mark.parametrize("name", GEOCMEANS)
def test_matches_geocmeans(name):
    case = Case(name)
    p = case.parameters
    model = SpatialFCM(
        lag_weight=p.get("alpha", 0),
        beta=p.get("beta", 0),
        robust=p.get("robust", False),
        noise=p.get("noise_cluster", False),
        delta=p.get("delta"),
        **case.exact(),
    )
    case.check(model.fit(case["attributes"], weights=case.neighbours() if "alpha" in p else None))
    if "delta" in p:
        np.testing.assert_allclose(model.noise_membership_, case["noise_membership"], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"beta": 0.5}, {"noise": True}, {"robust": True}])
def test_converged_fit_satisfies_the_equations(options):
    model = SpatialFCM(4, init=START, fuzzifier=1.4, scaling=None, tol=1e-11, **options)
    U, V, L = model.fit(X, weights=W).memberships_, model.centers_, W @ X
    D, E = plain_distances(X, V), plain_distances(L, V)
    if "robust" in options:
        D, E = (M / np.sqrt((U**1.4 * M).sum(axis=0) / (U**1.4).sum(axis=0)) for M in (D, E))
    if "noise" in options:
        delta = np.full((len(X), 1), plain_distances(X, START).mean())
        D, E = np.hstack([D, delta]), np.hstack([E, delta])
    costs = D - options.get("beta", 0) * D.min(axis=1, keepdims=True) + 0.7 * E
    np.testing.assert_allclose(U, plain_fuzzy(costs, 1.4)[:, :4], atol=1e-8)
    np.testing.assert_allclose(V, plain_mean(U**1.4, (X + 0.7 * L) / 1.7), atol=1e-8)
    assert model.objective_ == pytest.approx((plain_fuzzy(costs, 1.4) ** 1.4 * costs).sum())


def test_noise_cluster_takes_an_outlier():
    data = X.copy()
    data[50] += 30
    model = SpatialFCM(4, init=START, noise=True, scaling=None).fit_quietly(data, weights=W)
    assert model.noise_membership_[50] > 0.9 and model.result_.by_area["outlier"][50] == 1


def test_prior_is_a_fixed_point_and_recovers_regions():
    model = NeighborPriorFCM(4, scaling=None, tol=1e-8).fit(X, weights=W)
    U, m = model.memberships_, model.fuzzifier_
    belief = plain_fuzzy(plain_distances(X, model.centers_), m) * np.exp(3 * (W @ U))
    np.testing.assert_allclose(U, belief / belief.sum(axis=1, keepdims=True), atol=1e-5)
    np.testing.assert_allclose(model.centers_, plain_mean(U**m, X), atol=1e-3)
    assert agreement(model.labels_, TRUTH) > agreement(FCM(4).fit_predict(X), TRUTH) + 0.1


@pytest.mark.parametrize("model", [NeighborPriorFCM(4, strength=0), SpatialFCM(4, lag_weight=0)])
def test_no_geography_is_fcm(model):
    np.testing.assert_allclose(model.fit(X).memberships_, FCM(4).fit(X).memberships_, atol=1e-9)


@pytest.mark.parametrize("constraint", ["sum", "max"])
def test_low_relevance_makes_no_area_noise(constraint):
    values, xy, _ = quadrants(12, strength=6)
    values[7] += 12
    model, w = SpatialFCM(4, noise=True, context_constraint=constraint), weights.nearest(xy)
    plain = model.clone().fit_quietly(values, weights=w)
    model.fit_quietly(values, weights=w, context=np.full(144, 0.3))
    assert np.flatnonzero(model.result_.by_area["outlier"]).tolist() == [7]
    np.testing.assert_allclose(model.noise_membership_, 0.3 * plain.noise_membership_, atol=1e-6)
