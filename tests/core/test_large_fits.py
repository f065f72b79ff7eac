"""What only large layers meet: passes in blocks, and scores on the fit's rows."""

import numpy as np
import pandas as pd
import pytest
from samples import quadrants

from geodemo_cluster import FGWC, AreaClassifier, SpatialMixture, evaluation, weights
from geodemo_cluster.data.areas import as_areas
from geodemo_cluster.engine.passes import summarise
from geodemo_cluster.report import appendix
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


def test_levels_are_the_same_on_any_number_of_threads(monkeypatch):
    X = quadrants(50)[0]
    frame, found = pd.DataFrame(X).add_prefix("v"), []
    for cores in (1, 4):
        monkeypatch.setattr("geodemo_cluster.compute.threads.core_count", lambda n=cores: n)
        fitted = AreaClassifier(n_clusters=5, subgroups=[3, 26], least_size=40).fit(frame)
        found.append((fitted.result_, fitted.notes_, list(fitted.scheme_.levels[2].models)))
    assert found[0][0].equals(found[1][0]) and found[0][1:] == found[1][1:]
    assert "fewer_subgroups" in [note.code for note in found[0][1]]


def test_the_appendix_fits_a_sample_without_geography_and_scores_all_areas(monkeypatch):
    X, xy, _ = quadrants(60, strength=2)
    model = SpatialMixture(4).fit(X, weights=weights.nearest(xy, 8))
    ground = evaluation.Ground.of(X, xy)
    whole = appendix._score_without_geography(model, ground)
    monkeypatch.setattr(appendix, "MAX_REFITTED", 2000)
    sampled = appendix._score_without_geography(model, ground)
    assert sampled != whole and sampled == pytest.approx(whole, abs=0.03)
