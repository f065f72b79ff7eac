import numpy as np
import pytest
from layouts import exact_rows
from real_layers import needs_shared
from samples import (
    CPU_BACKENDS,
    Case,
    agreement,
    codes,
    plain_distances,
    plain_fuzzy,
    plain_mean,
    quadrants,
)

from geodemo_cluster import FCM, FGWC, CollapseError, weights


def fit_case(case, **changes):
    p = case.parameters
    if case.has("coords"):
        w = weights.gravity(case["coords"], case["population"], p["a"], p["b"])
    else:
        w = weights.from_distances(case["distances"], case["population"], p["a"], p["b"])
    return FGWC(alpha=p["alpha"], **case.exact() | changes).fit(case["attributes"], weights=w)


@needs_shared
@pytest.mark.parametrize("name", [f"fgwc_{d}_{i}" for d in ("census", "lyon") for i in (1, 2, 3)])
def test_matches_naspaclust(name):
    case = Case(name)
    model = fit_case(case, backend="numpy")
    case.check(model)
    assert model.objective_ == pytest.approx(case.info["objective"], rel=1e-8)


@needs_shared
@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_the_plain_loop_matches_naspaclust_too(backend):
    case = Case("fgwc_census_1")
    case.check(fit_case(case, backend=backend, tol=0, max_iter=600))


@needs_shared
def test_collapsed_reference_is_an_error_that_suggests_a_fuzzifier():
    with pytest.raises(CollapseError, match=r"fuzzifier of 1\.23"):
        fit_case(Case("fgwc_census_m2_collapsed"))


@needs_shared
@pytest.mark.parametrize("name", ["e1071_cmeans_m2", "e1071_cmeans_weighted_m1.7"])
def test_fcm_matches_e1071(name):
    case = Case(name)
    row_weights = case["weights"] if case.has("weights") else None
    case.check(FCM(**case.exact()).fit(case["attributes"], sample_weight=row_weights))


@pytest.mark.parametrize(("side", "within"), [(10, 1e-10), (66, 1e-4)])
@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_steps_follow_the_equations(side, within, backend):
    X, xy, _ = quadrants(side)
    people = np.arange(len(X)) % 7 + 1.0
    W, V = exact_rows(xy, people, 3), X[[0, 7, 77, -1]] + 0.1
    model = FGWC(4, fuzzifier=1.4, scaling=None, init=V, tol=0, max_iter=8, backend=backend)
    model.fit(X, weights=weights.gravity(xy, people))
    for _ in range(9):
        U = plain_fuzzy(plain_distances(X, V), 1.4)
        U, last = 0.7 * U + 0.3 * W @ U, V
        V = plain_mean(U**1.4, X)
    assert model.n_iter_ == 8
    np.testing.assert_allclose(model.centers_, last, atol=within)
    np.testing.assert_allclose(model.memberships_, U, atol=within)


def test_geography_recovers_planted_regions_better():
    X, xy, truth = quadrants(30)
    spatial = FGWC(4).fit_predict(X, weights=weights.gravity(xy))
    assert agreement(spatial, truth) > max(0.8, agreement(FCM(4).fit_predict(X), truth) + 0.03)


def test_alpha_1_is_fcm():
    X, xy, _ = quadrants()
    model = FGWC(4, alpha=1).fit(X, weights=weights.gravity(xy))
    np.testing.assert_allclose(model.memberships_, FCM(4).fit(X).memberships_)


def test_uncoupled_smooths_the_memberships_of_fcm():
    X, xy, _ = quadrants()
    w, start = weights.gravity(xy), X[[0, 15, -16, -1]]
    U = FCM(4, init=start).fit(X).memberships_
    model = FGWC(4, init=start, coupled=False).fit(X, weights=w)
    np.testing.assert_allclose(model.memberships_, 0.7 * U + 0.3 * (w @ U))


@pytest.mark.parametrize("seed", range(2))
def test_skipping_ahead_ends_where_the_plain_loop_does(seed):
    X, xy, _ = quadrants(seed=seed)
    w, start = weights.gravity(xy), X[[1, 2, 40, 90, 200]]
    quick = FGWC(5, init=start, tol=1e-9).fit(X, weights=w)
    plain = FGWC(5, init=start, tol=0, max_iter=3000).fit(X, weights=w)
    assert quick.converged_ and not codes(quick)
    np.testing.assert_allclose(quick.centers_, plain.centers_, atol=1e-6)


def test_a_large_layer_in_any_order_keeps_each_result_with_its_area():
    X, xy, truth = quadrants(180, strength=5)
    X[7, 0], X[8], xy[9] = np.nan, np.nan, np.nan
    rows, context = np.random.default_rng(0).permutation(len(X)), 1.0 * (np.arange(len(X)) != 10)
    first, moved = (
        FGWC(4).fit_quietly(X[r], weights=weights.gravity(xy[r]), context=context[r])
        for r in (slice(None), rows)
    )
    assert list(first.result_.status[6:11]) == [0, 1, 2, 0, 3]
    assert agreement(first.labels_[11:], truth[11:]) > 0.99
    np.testing.assert_allclose(moved.memberships_, first.memberships_[rows], atol=1e-9)
