from collections import Counter

import numpy as np
import pytest
from real_layers import SHARED, needs_shared
from samples import agreement, plain_mean, quadrants

from geodemo_cluster import (
    GIT2FPCM,
    IT2FPCM,
    PGIT2FPCM,
    AGrIT2FPCM,
    GrFPCM,
    ZhangFPCM,
    select_variables,
)
from geodemo_cluster.compute.choice import NUMPY
from geodemo_cluster.engine.rows import Rows
from geodemo_cluster.selection.gravitation import gravitational_granules
from geodemo_cluster.selection.intervals import cut_into_intervals
from geodemo_cluster.selection.reduct import find_reduct

X = quadrants(12, strength=4)[0]


def granules_of(data, count, weights=None):
    weights = np.ones(len(data)) if weights is None else weights
    return gravitational_granules(Rows.from_host(NUMPY, data, weights, 1.0), 2, count)


def test_gravitation_by_hand():
    found = granules_of(np.array([[0.0], [1], [3], [10]]), 3)
    assert sorted(found.means[:, 0]) == [0.5, 3, 10]


@pytest.mark.parametrize("n", [1500, 25_000])
def test_merging_conserves_mass_and_mean_and_keeps_granules_tight(n):
    rng = np.random.default_rng(0)
    data, weights = rng.normal(size=(n, 3)), rng.integers(0, 4, n) * 1.0 + (n > 2000)
    found, counted = granules_of(data, 300, weights), weights > 0
    assert len(found.masses) in ((300,) if n < 2000 else range(290, 301))
    assert (found.of_row[~counted] == -1).all()
    np.testing.assert_allclose(found.masses, np.bincount(found.of_row[counted], weights[counted]))
    np.testing.assert_allclose(found.masses @ found.means, weights @ data)
    assert ((data - found.means[found.of_row])[counted] ** 2).mean() < 0.1


def test_reduct_by_hand():
    found = find_reduct(np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]).T, np.ones(4))
    assert not found.core.any() and found.chosen == [0, 1]


@pytest.mark.parametrize("seed", range(8))
def test_reduct_against_counting(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.integers(0, 3, (9, 40)), rng.integers(1, 1 + 2 ** (seed % 3), 40)
    rows = labels.T.repeat(weights, axis=0)

    def q(variables):
        return sum(size**2 for size in Counter(map(tuple, rows[:, sorted(variables)])).values())

    found, everything = find_reduct(labels, weights * 1.0), set(range(9))
    rises = [q(everything - {j}) - q(everything) for j in range(9)]
    np.testing.assert_allclose(found.significance * len(rows) ** 2, rises)
    assert list(found.core) == [rise > 0 for rise in rises]
    assert q(found.chosen) == q(everything)
    assert all(q(set(found.chosen) - {j}) > q(everything) for j in found.chosen)
    loose = find_reduct(labels, weights * 1.0, 0.05).chosen
    assert len(loose) < len(found.chosen) and q(loose) <= q(everything) + 0.05 * len(rows) ** 2


@pytest.mark.parametrize("n", [90, 6000])
def test_intervals_follow_the_gaps_and_few_values_keep_their_ranks(n):
    rng, truth = np.random.default_rng(0), np.arange(n) % 3
    columns = np.column_stack([truth - 1 + rng.normal(size=n) / 20, truth // 2 * 2 - 0.7])
    columns[0, 0] = -1.55
    found = cut_into_intervals(columns, np.ones(n), 3, threshold=0.05)
    assert (found.labels == [truth, truth // 2]).all()
    assert not found.typical[0] and found.typical.mean() > 0.95


def test_selection_drops_noise_copies_and_constants():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(400, 1)) + rng.normal(size=(400, 4))
    data = np.column_stack([signal, signal[:, 0] * 2, rng.random((400, 2)), np.ones(400)])
    found = select_variables(data, 3, reduct=True)
    assert list(found.verdicts[5:]) == ["noise", "noise", "constant"]
    assert sorted(found.verdicts[[0, 4]]) == ["kept", "redundant"] and found.partners[4] == "x0"
    by_correlation = select_variables(data, reduct=False, repeat_above=0.9)
    assert list(by_correlation.kept) == [0, 1, 2, 3] and by_correlation.verdicts[4] == "repeat"
    assert {5, 6} <= set(select_variables(data, 3, drop_noise=False).kept)
    assert len(select_variables(rng.random((50, 3)), reduct=False).kept) == 3


def test_single_point_boxes_make_grfpcm_zhangs():
    data = np.array([[0.0, 0], [0, 1], [1, 0], [5, 1], [5, 9], [1, 9], [0, 9]]).repeat(
        range(1, 8), axis=0
    )
    options = {"init": [[0, 0], [5, 1], [1, 9]], "tol": 1e-12, "fuzzifier": 1.5}
    granular = GrFPCM(3, drop_noise=False, outlier_below=0, **options).fit_quietly(data)
    assert granular.granules_.max() == 6
    np.testing.assert_allclose(
        granular.centers_, ZhangFPCM(3, **options).fit_quietly(data).centers_, atol=1e-9
    )


def test_a_granule_for_every_row_makes_git2fpcm_it2fpcm():
    data, options = np.vstack([X, X[:20]]), {"init": X[[0, 11, -12, -1]], "tol": 1e-12}
    granular = GIT2FPCM(4, n_granules=len(X), **options).fit(data)
    np.testing.assert_allclose(
        granular.centers_, IT2FPCM(4, **options).fit(data).centers_, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(2))
def test_swarm_never_does_worse(seed):
    data = quadrants(14, seed)[0]
    assert PGIT2FPCM(7).fit(data).objective_ <= GIT2FPCM(7).fit(data).objective_


@pytest.mark.parametrize("method", [GrFPCM, AGrIT2FPCM, GIT2FPCM, PGIT2FPCM])
def test_whole_weights_equal_repeated_rows(method):
    counts = np.random.default_rng(0).integers(1, 4, len(X))
    options = {"drop_noise": False} if hasattr(method, "drop_noise") else {}
    weighted = method(4, **options).fit(X, sample_weight=counts)
    repeated = method(4, **options).fit(X.repeat(counts, axis=0))
    np.testing.assert_allclose(weighted.centers_, repeated.centers_, atol=1e-6)


def test_dropped_fields_get_their_clusters_means():
    data, _, truth = quadrants(20, strength=6)
    model = GrFPCM(4).fit(np.column_stack([data, data[:, 0] + 100]))
    assert agreement(model.labels_, truth) > 0.95 and len(model.kept_features_) == 4
    means = plain_mean(model.memberships_**model.fuzzifier_, data)
    np.testing.assert_allclose(model.centers_[:, 4:], means[:, [4, 5, 0]] + [0, 0, 100])


@needs_shared
def test_leukaemia_goes_through_grfpcm():
    data = np.loadtxt(
        SHARED / "data/leukaemia_golub.csv.gz", delimiter=",", skiprows=1, usecols=range(1500)
    )
    model = GrFPCM(2).fit_quietly(data)
    assert set(model.labels_) == {0, 1} and 2 <= len(model.kept_features_) <= 15


@pytest.mark.parametrize("method", [GrFPCM, GIT2FPCM])
def test_areas_that_are_only_classified_have_an_empty_granule(method):
    model = method(4).fit_quietly(X)
    applied = model.classify(X[:9]).by_area
    assert applied.keys() == model.result_.by_area.keys() and np.isnan(applied["granule"]).all()
    assert (model.result_.by_area["granule"] == model.granules_).all()


def test_faint_fields_do_not_take_the_place_of_telling_ones_in_a_reduct():
    rng = np.random.default_rng(0)
    truth, sides = rng.integers(4, size=2000), np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    telling = np.tile(sides, 6)[truth]
    faint = 0.2 * sides.prod(axis=1)[truth, None] * np.ones(10)
    X = np.hstack([faint, telling]) + rng.normal(size=(2000, 22))
    assert (select_variables(X, 4).kept < 10).sum() > 5  # harmless where none is displaced
    assert 0 in GrFPCM(4).fit_quietly(X[:, [0, *range(10, 16)]]).selection_.kept
    model = GrFPCM(4).fit_quietly(X)
    assert model.selection_.kept.min() >= 10 and agreement(model.labels_, truth) > 0.9
