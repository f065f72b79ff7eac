"""Incomplete areas take part in a fit with the values that they have."""

import numpy as np
import pytest
from samples import ESTIMATORS, agreement, quadrants

from geodemo_cluster import FCM, KMeans, SpatialFCM, evaluation, weights
from geodemo_cluster.engine.screening import Status


def holed(share=0.15, seed=0):
    """Four regions in 20 fields, whole and with a share of the cells missing."""
    _, xy, truth = quadrants(20)
    rng = np.random.default_rng(seed)
    X = 0.8 * rng.normal(size=(4, 20))[truth] + rng.normal(size=(len(xy), 20))
    return X, np.where(rng.random(X.shape) < share, np.nan, X), xy, truth


@pytest.mark.parametrize("method", ESTIMATORS)
def test_missing_cells_cost_every_method_little(method):
    X, gaps, xy, truth = holed()
    whole, partial = (
        agreement(method(4).fit_quietly(data, weights=weights.nearest(xy)).labels_, truth)
        for data in (X, gaps)
    )
    assert partial > whole - 0.1


@pytest.mark.parametrize("method", [FCM, KMeans])
def test_centres_and_scaling_use_every_value_when_no_area_is_complete(method):
    _, X, _, _ = holed()
    X[np.arange(len(X)), np.arange(len(X)) % 20] = np.nan
    model = method(4, tol=1e-10).fit_quietly(X)
    assert (model.result_.status == Status.PARTIAL).all()
    np.testing.assert_allclose(model.fitted_.scaler.means, np.nanmean(X, axis=0), atol=1e-12)
    np.testing.assert_allclose(model.fitted_.scaler.spreads, np.nanstd(X, axis=0))
    Q = model.memberships_.T**model.fuzzifier_
    np.testing.assert_allclose(model.centers_, Q @ np.nan_to_num(X) / (Q @ ~np.isnan(X)), atol=1e-7)


def test_the_lag_of_a_field_comes_from_the_neighbours_that_have_it():
    _, X, xy, _ = holed()
    w = weights.nearest(xy, 8)
    model = SpatialFCM(4, scaling=None).fit_quietly(X, weights=w)
    lag = (w @ np.nan_to_num(X)) / (w @ ~np.isnan(X)) + 0 * X
    own, near = (np.nanmean((M[:, None] - model.centers_) ** 2, axis=2) for M in (X, lag))
    U = (own + 0.7 * near) ** (-1 / (model.fuzzifier_ - 1))
    np.testing.assert_allclose(model.memberships_, U / U.sum(axis=1, keepdims=True), atol=1e-8)


def test_a_large_layer_keeps_the_gaps_of_its_sample():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=6000)
    X = 5 * rng.normal(size=(3, 8))[truth] + rng.normal(size=(6000, 8))
    X[:, :4][rng.random((6000, 4)) < 0.6] = np.nan
    assert agreement(KMeans(3).fit_quietly(X).labels_, truth) > 0.99


def test_measures_and_resampling_use_incomplete_areas_when_few_are_complete():
    _, X, xy, _ = holed()
    X[np.arange(len(X)), np.arange(len(X)) % 20] = np.nan
    model, ground = FCM(4).fit_quietly(X), evaluation.Ground.of(X, xy)
    Z = (X - np.nanmean(X, axis=0)) / np.nanstd(X, axis=0)
    means = np.array([np.nanmean(Z[model.labels_ == k], axis=0) for k in range(4)])
    explained = 1 - np.nansum((Z - means[model.labels_]) ** 2) / np.nansum(Z**2)
    scores = ground.score(model)
    assert scores["explained_variance"] == pytest.approx(explained)
    assert np.isfinite(list(scores.values())).all()
    assert evaluation.bootstrap_stability(model, ground, runs=2).jaccard.mean() > 0.9
