import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from geodemo_cluster import AGrIT2FPCM, GrFPCM, select_variables
from geodemo_cluster.report.pages import ReportExtras
from geodemo_cluster.report.selection import selection_report
from geodemo_cluster.selection.noise import has_modes


def explained(X, fields, count):
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    labels = KMeans(count, n_init=5, random_state=0).fit_predict(Z[:, fields])
    return 1 - sum(Z[labels == k].var(axis=0).mean() * (labels == k).mean() for k in range(count))


def with_two_modes(n=600):
    rng, truth = np.random.default_rng(0), np.arange(n) % 2
    related = rng.normal(size=(n, 1)) / 2 + rng.normal(size=(n, 3))
    return np.column_stack([related, rng.normal(size=n) + 8 * truth, rng.normal(size=n)]), truth


def test_a_field_with_two_modes_is_no_noise():
    X, _ = with_two_modes()
    found = select_variables(X)
    assert list(found.verdicts) == ["kept"] * 4 + ["noise"] and "heaps" in found.reasons[3]


@pytest.mark.parametrize("method", [GrFPCM, AGrIT2FPCM])
def test_granular_methods_follow_it(method):
    X, truth = with_two_modes()
    model = method(2).fit_quietly(X)
    assert "x4" not in model.kept_features_ and adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("n", [60, 500, 5000])
def test_modes_are_told_from_skew_tails_and_rounding(n):
    rng, ones = np.random.default_rng(n), np.ones(n)
    for _ in range(10):
        normal = rng.normal(size=n)
        single = normal, np.exp(normal), (5 * normal).round(), rng.random(n), rng.standard_t(2, n)
        assert not any(has_modes(values, ones) for values in single)
        assert has_modes(normal + 8 * (np.arange(n) % 2), ones)
    assert n < 500 or has_modes(normal + 8 * (np.arange(n) % 10 == 0), ones)


def test_a_field_that_differs_among_clusters_needs_no_correlation():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3
    X = rng.normal(size=(900, 4)) + np.array([[-4, -4, 0, 0], [0, 0, 1, 0], [4, 4, 0, 0]])[truth]
    found = select_variables(X, 3)
    assert found.verdicts[2:].tolist() == ["kept", "noise"] and abs(found.correlations[2]) < 0.1


def test_repeats_stay_where_dropping_them_would_harm():
    rng = np.random.default_rng(0)
    theme = rng.normal(size=(500, 1)) + 0.4 * rng.normal(size=(500, 10))
    pairs = rng.normal(size=(500, 4)).repeat(2, axis=1) + rng.normal(size=(500, 8))
    X = np.column_stack([theme, pairs, theme[:, 0]])
    careful, bold = select_variables(X), select_variables(X, reduct=False, repeat_above=0.8)
    whole = explained(X, slice(None), 6)
    assert explained(X, bold.kept, 6) < 0.9 * whole < 0.95 * whole < explained(X, careful.kept, 6)
    assert careful.verdicts[-1] == "repeat" and "'x0'" in careful.reasons[-1]
    assert "would worsen" in careful.reasons[1]


def test_gaps_make_no_mode_of_their_own():
    X, _ = with_two_modes()
    X[:, 4] = np.random.default_rng(1).exponential(size=len(X))
    X[::3, 4] = np.nan
    assert select_variables(X).verdicts[3:].tolist() == ["kept", "noise"]


def test_the_reducts_settings_ask_for_the_reduct():
    assert "redundant" in select_variables(with_two_modes()[0], tolerance=0.1).verdicts


@pytest.mark.parametrize(("d", "cells"), [(1, 1), (5, 25), (90, 4900)])
def test_the_report_has_the_matrix_and_every_verdict(d, cells):
    rng = np.random.default_rng(0)
    found = select_variables(rng.normal(size=(100, 1)) + rng.normal(size=(100, d)))
    page = selection_report(found, [f"<b>{j}" for j in range(d)], ReportExtras())
    assert page.count('<td style="background') == cells and ("<svg" in page) == (d == 90)
    assert page.count("<td>&lt;b&gt;") == d and found.reasons[0] in page
