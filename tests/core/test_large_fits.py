"""What only large layers meet: passes in blocks, the rehearsal, and scores on the fit's rows."""

import numpy as np
import pandas as pd
import pytest
from samples import CPU_BACKENDS, agreement, quadrants

from geodemo_cluster import FGWC, KFGC, AreaClassifier, evaluation, weights
from geodemo_cluster.data.areas import as_areas
from geodemo_cluster.engine import estimator, loop, solver
from geodemo_cluster.engine.passes import summarise
from geodemo_cluster.report.classification import score_assignment


@pytest.mark.parametrize("seed", range(4))
def test_a_summary_by_blocks_is_that_of_the_whole(seed):
    rng, n = np.random.default_rng(seed), 50_001
    units = np.array([1, 1e-200, 1e200, 1, 1, 1, 1, 1])
    plain = rng.lognormal(size=(n, 8)) + np.array([0, 0, 0, 1e6, 0, 0, 0, 0])
    plain[:, 4], plain[:, 5] = np.sort(plain[:, 4]), np.arange(n) > n - 9
    plain[:, 6] = 7
    if seed:
        plain[:30_000, 7] = plain[rng.random(n) < 0.1, 0] = np.nan
    counts = rng.integers(0, 4, n) if seed > 1 else np.ones(n, int)
    found, repeated = summarise(plain * units, 1.0 * counts), plain.repeat(counts, axis=0).T.copy()
    figures = found.low, found.high, found.mean, found.deviation
    for own, whole in zip(figures, (np.nanmin, np.nanmax, np.nanmean, np.nanstd), strict=True):
        np.testing.assert_allclose(own / units, whole(repeated, axis=1), 1e-12)
    assert found.has_gaps == bool(seed)


@pytest.fixture
def runs(monkeypatch):
    """Each run of the loop, with layers of 2,000 areas counting as large."""
    found = []
    monkeypatch.setattr(estimator, "REHEARSED_FROM", 2000)
    monkeypatch.setattr(estimator, "REHEARSAL_SIZE", 2000)
    monkeypatch.setattr(solver, "iterate", lambda *a: found.append(loop.iterate(*a)) or found[-1])
    return found


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_a_rehearsal_gives_a_nearer_start_and_keeps_the_result(backend, runs, monkeypatch):
    X, xy, _ = quadrants(90, strength=4)
    X[::3] = np.random.default_rng(1).permutation(X[::3])  # so that geography moves the centres
    X[7, 0], X[8], xy[9] = np.nan, np.nan, np.nan
    context, order = np.linspace(0, 1, len(X)), np.random.default_rng(0).permutation(len(X))

    def fit(rows):
        model = FGWC(4, backend=backend, tol=1e-8)
        return model.fit_quietly(X[rows], weights=weights.gravity(xy[rows]), context=context[rows])

    rehearsed, moved = fit(slice(None)), fit(order)
    assert [len(run.problem.rows) for run in runs] == [2000, 8098] * 2
    np.testing.assert_allclose(moved.memberships_, rehearsed.memberships_[order], atol=1e-9)
    monkeypatch.setattr(estimator, "REHEARSED_FROM", np.inf)
    direct = fit(slice(None))
    np.testing.assert_allclose(rehearsed.memberships_, direct.memberships_, atol=1e-6)
    near, far = (abs(model.history_[0] - model.history_[-1]) for model in (rehearsed, direct))
    assert near < far / 3


@pytest.mark.parametrize("fault", ["unsettled", "merged"])
def test_a_poor_rehearsal_is_ignored(fault, runs, monkeypatch):
    X, xy, _ = quadrants(50)
    if fault == "merged":
        monkeypatch.setattr(solver, "merged_in", lambda _: np.ones(1, bool))
    else:
        monkeypatch.setattr(solver, "REHEARSAL_STEPS", 1)
    rehearsed = FGWC(4).fit(X, weights=weights.gravity(xy))
    monkeypatch.setattr(estimator, "REHEARSED_FROM", np.inf)
    assert (rehearsed.history_ == FGWC(4).fit(X, weights=weights.gravity(xy)).history_).all()
    assert len(runs) == 3


def test_no_rehearsal_with_a_given_start_near_neighbours_or_a_memory(runs):
    X, xy, truth = quadrants(50)
    everyone, start = weights.gravity(xy), X[np.unique(truth, return_index=True)[1]]
    for model, w in (
        (FGWC(4, init=start), everyone),
        (FGWC(4), weights.nearest(xy)),
        (FGWC(4, coupled=False), everyone),
        (KFGC(4), everyone),
    ):
        assert agreement(model.fit_quietly(X, weights=w).labels_, truth) > 0.8
    assert {len(run.problem.rows) for run in runs} == {len(X)}


@pytest.mark.parametrize("gaps", [0, 0.02, 0.3])
def test_scores_on_the_rows_of_the_fit_are_those_from_scratch(gaps):
    geopandas = pytest.importorskip("geopandas")
    X, xy, _ = quadrants(180)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < gaps] = np.nan
    frame = pd.DataFrame(X).add_prefix("v")
    areas = as_areas(geopandas.GeoDataFrame(frame, geometry=geopandas.points_from_xy(*xy.T)))
    classifier = AreaClassifier(list(frame), n_clusters=4, method=FGWC())
    found = classifier.build(areas, to_score=True)
    ground, scores = score_assignment(found)
    assert ground.classified is found.scaled.areas and (np.diff(ground.areas) < 0).any()
    rows = found.observed.rows
    expected = evaluation.assess(found.model, frame.iloc[rows], xy[rows])
    assert scores == pytest.approx({key: expected[key] for key in scores}, rel=1e-9)
    assert classifier.build(areas).scaled is None
