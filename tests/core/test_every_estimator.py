"""Seeded properties that hold for every method."""

import numpy as np
import pytest
from samples import ESTIMATORS, agreement, quadrants

from geodemo_cluster import FCM, InputError, SpatialFCM, weights

every_estimator = pytest.mark.parametrize("method", ESTIMATORS)


def fit(method, X, xy, n_clusters=4, sample_weight=None, **parameters):
    if not method.has_fuzzifier:
        parameters.pop("fuzzifier", None)
    model = method(n_clusters, **parameters)
    return model.fit_quietly(X, weights=weights.gravity(xy), sample_weight=sample_weight)


@every_estimator
def test_finds_planted_clusters_and_numbers_them_by_size(method):
    X, xy, truth = quadrants(strength=5)
    # The smallest cluster's field correlates with no other, so screening would take it for noise.
    unscreened = {"drop_noise": False} if hasattr(method, "drop_noise") else {}
    model = fit(method, X[30:], xy[30:], **unscreened)
    assert agreement(model.labels_, truth[30:]) > 0.85
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1, atol=1e-5)
    assert model.centers_.shape == (4, 6) and model.converged_


@every_estimator
def test_row_order_field_order_and_units_change_nothing(method):
    seed = ESTIMATORS.index(method) % 3
    X, xy, _ = quadrants(12, seed, strength=4)
    X[100:110] = X[:10]
    X[20, 0] = np.nan
    rng = np.random.default_rng(seed)
    rows, fields, units = (
        rng.permutation(len(X)),
        rng.permutation(6),
        10.0 ** rng.integers(-12, 13, 6),
    )
    first = fit(method, X, xy, 5)
    moved = fit(method, ((X + 3) * units)[rows][:, fields], xy[rows] * 1e3, 5)
    assert (moved.labels_ == first.labels_[rows]).all()
    np.testing.assert_allclose(moved.memberships_, first.memberships_[rows], atol=1e-3)


def test_row_order_changes_nothing_when_the_start_comes_from_a_sample():
    X = np.random.default_rng(0).integers(0, 4, (9000, 4))
    rows = np.random.default_rng(1).permutation(len(X))
    assert (FCM(7).fit_quietly(X[rows]).labels_ == FCM(7).fit_quietly(X).labels_[rows]).all()


def awkward(seed):
    rng = np.random.default_rng(seed)
    n, d = int(rng.choice([4, 9, 40])), int(rng.choice([1, 3, 30]))
    X = rng.choice(
        [rng.normal(size=(n, d)), rng.integers(0, 3, (n, d)), rng.lognormal(0, 4, (n, d))]
    )
    X = X * rng.choice([1e-12, 1, 1e12]) + rng.choice([0, 0, 1e12])
    X[rng.random((n, d)) < rng.choice([0, 0.02])] = np.nan
    parameters = {
        "fuzzifier": ["auto", "auto", 1.001, 3][rng.integers(4)],
        "scaling": ["zscore", "range", "robust", None][rng.integers(4)],
    }
    xy, n_clusters = rng.integers(0, 4, (n, 2)), int(rng.choice([2, 3, n - 1]))
    return X, xy, n_clusters, parameters


@every_estimator
@pytest.mark.parametrize("seed", range(12))
def test_awkward_data_gives_a_sound_result_unless_too_few_areas_differ(method, seed):
    X, xy, n_clusters, parameters = awkward(seed)
    usable = np.where(np.isnan(X), np.nanmean(X, axis=0), X)[np.isnan(X).mean(axis=1) <= 0.5]
    if len(np.unique(usable, axis=0)) < n_clusters:
        with pytest.raises(InputError, match=r"distinct areas|do not differ"):
            fit(method, X, xy, n_clusters, **parameters)
        return
    if method is SpatialFCM and parameters["fuzzifier"] == 3 and X.shape == (n_clusters + 1, 30):
        parameters["fuzzifier"] = "auto"  # at 3 its centres all merge, which the guard refuses
    model = fit(method, X, xy, n_clusters, **parameters)
    U = model.memberships_[model.labels_ >= 0]
    assert len(U) >= n_clusters and (U >= 0).all() and np.isfinite(model.objective_)
    np.testing.assert_allclose(U.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("scaling", ["zscore", "range", "robust", None])
def test_whole_weights_equal_repeated_rows(scaling):
    X = quadrants()[0]
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = FCM(4, scaling=scaling).fit(X, sample_weight=counts)
    repeated = FCM(4, scaling=scaling).fit(X.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.centers_, repeated.centers_, atol=1e-7)
    assert weighted.objective_ == pytest.approx(repeated.objective_)


def test_scalings_divide_by_what_they_say():
    X = quadrants()[0]
    mad = 1.4826 * np.median(abs(X - np.median(X, axis=0)), axis=0)
    for scaling, spreads in {"zscore": X.std(0), "range": np.ptp(X, axis=0), "robust": mad}.items():
        by_hand = FCM(4, scaling=None).fit(X / spreads).centers_ * spreads
        np.testing.assert_allclose(FCM(4, scaling=scaling).fit(X).centers_, by_hand, atol=1e-7)


def test_more_fields_than_areas_gives_a_fixed_point_in_the_full_space():
    X = np.random.default_rng(0).normal(size=(12, 200)) + np.arange(12)[:, None] % 3
    model = FCM(3, tol=1e-10).fit(X)
    again = FCM(3, init=model.centers_, tol=0, max_iter=5).fit(X)
    np.testing.assert_allclose(again.centers_, model.centers_, atol=1e-7)
