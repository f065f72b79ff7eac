import numpy as np
import pandas as pd
import pytest
from real_layers import SHARED, needs_shared

from geodemo_cluster import FCM, AreaClassifier, GeoDemoWarning, KMeans
from geodemo_cluster.engine.dataset import Dataset
from geodemo_cluster.evaluation import Ground, sweep_clusters
from geodemo_cluster.report.pages import ReportExtras
from geodemo_cluster.report.studies import sweep_report
from geodemo_cluster.selection.cluster_count import recommend_count


def verdict(X, context=None):
    found = recommend_count(Dataset.from_arguments(X, context=context), "zscore")
    return found.count, found.structure


def blobs(count, n=600, d=10, kind="plain"):
    rng = np.random.default_rng([count, n, d])
    shares = 0.72 ** np.arange(count) if kind == "unequal" else np.ones(count)
    labels, noise = rng.choice(count, n, p=shares / shares.sum()), rng.normal(size=(n, d))
    if kind == "correlated":
        noise += 1.5 * rng.normal(size=(n, 1))
    if kind == "heavy":
        noise /= np.sqrt(rng.chisquare(4, (n, 1)) / 4)
    if d == 2:
        return noise + 7 * np.column_stack([labels % 3, labels // 3])
    return noise + 5 * np.linalg.qr(rng.normal(size=(d, d)))[0][labels]


@pytest.mark.parametrize("kind", ["plain", "unequal", "correlated", "heavy"])
@pytest.mark.parametrize("count", [3, 5, 7, 9])
def test_a_planted_number_is_found(count, kind):
    assert verdict(blobs(count, kind=kind)) == (count, "natural")


@pytest.mark.parametrize(
    ("count", "n", "d"), [(2, 30, 2), (8, 200, 2), (6, 200, 60), (4, 20_000, 5), (14, 900, 20)]
)
def test_at_any_size(count, n, d):
    assert verdict(blobs(count, n, d)) == (count, "natural")


def test_order_units_gaps_and_areas_outside_the_context_change_nothing():
    X, rng = blobs(7, 900, 20), np.random.default_rng(0)
    assert verdict(rng.permutation(X)[:, ::-1] * np.arange(1, 21)) == (7, "natural")
    assert verdict(np.where(rng.random(X.shape) < 0.15, np.nan, X)) == (7, "natural")
    assert verdict(np.vstack([X, X[:200] + 30]), np.arange(1100) < 900) == (7, "natural")


def test_a_lone_field_with_two_modes_is_seen_among_many():
    X = np.random.default_rng(0).normal(size=(600, 40))
    X[::2, 7] += 8
    assert verdict(X) == (2, "natural")


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(200, 2), (500, 6), (300, 30)])
def test_noise_is_called_noise(draw, shape):
    assert verdict(getattr(np.random.default_rng(1), draw)(size=shape)) == (5, "none")


def test_a_continuum_gets_a_useful_number_whatever_the_method_maximum_or_order():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 12)) + rng.normal(size=(500, 12))
    count, structure = verdict(X)
    assert structure == "continuum" and 5 < count < 10
    assert verdict(rng.permutation(X)) == (count, structure)
    for method, most in (FCM(), 10), (KMeans(), 12):
        assert sweep_clusters(method, Ground.of(X), range(4, most + 1)).recommended == count
    fitted = AreaClassifier().fit(pd.DataFrame(X))
    assert fitted.n_clusters_ == count
    assert any("no natural number" in note.text for note in fitted.notes_)
    short = sweep_clusters(KMeans(), Ground.of(X), [2, 3])
    assert short.recommended == 3
    assert f"3 is the nearest to {count}" in sweep_report(short, ReportExtras())


def test_a_classification_of_noise_warns():
    with pytest.warns(GeoDemoWarning, match="no structure"):
        AreaClassifier().fit(pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4))))


@pytest.mark.parametrize("n", [2, 3, 7, 8, 9, 20, 300])
@pytest.mark.parametrize("distinct", [2, 3, 1000])
def test_there_are_never_more_clusters_than_distinct_areas(n, distinct):
    X = np.random.default_rng(n).normal(size=(distinct, 3))[np.arange(n) % distinct]
    assert 2 <= verdict(X)[0] <= min(n, distinct)
    assert 2 <= verdict(X[:, :1])[0] <= min(n, distinct)


@needs_shared
def test_us_counties_have_no_natural_number():
    read = pytest.importorskip("pyogrio").read_dataframe
    frame = read(SHARED / "data" / "us_counties.gpkg", read_geometry=False)
    count, structure = verdict(frame.filter(regex="^pct_|^income"))
    assert structure == "continuum" and 5 <= count <= 10


def test_a_single_variable_is_a_continuum_and_not_noise():
    assert verdict(np.random.default_rng(0).normal(size=(500, 1))) == (5, "continuum")


def test_the_limit_of_a_small_layer_is_not_called_customary():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(107, 1)) + rng.normal(size=(107, 3))
    reason = recommend_count(Dataset.from_arguments(X), "zscore").reason
    assert "From 5 to 10 clusters are customary, but so few areas suit no more than 7." in reason
