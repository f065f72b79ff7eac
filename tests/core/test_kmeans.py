import numpy as np
import pytest
from real_layers import SHARED, needs_shared
from samples import CPU_BACKENDS, plain_distances, quadrants

from geodemo_cluster import FCM, KFGC, InputError, KMeans, evaluation, load_model, save_model
from geodemo_cluster.engine.scaling import Scaler
from geodemo_cluster.report import classification_report

X, XY, TRUTH = quadrants(20)


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("seed", range(4))
def test_equals_scikit_learns_from_the_same_start(backend, seed):
    cluster = pytest.importorskip("sklearn.cluster")
    rng = np.random.default_rng(seed)
    start, counts = X[rng.choice(len(X), 9, replace=False)], rng.random(len(X))
    theirs = cluster.KMeans(9, init=start, n_init=1, tol=0).fit(X, sample_weight=counts)
    ours = KMeans(9, init=start, scaling=None, backend=backend).fit(X, sample_weight=counts)
    assert (ours.labels_ == theirs.labels_).all() and ours.converged_
    np.testing.assert_allclose(ours.centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.distances_, theirs.transform(X), atol=1e-6)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def real_variables(name):
    areas = pytest.importorskip("geopandas").read_file(
        SHARED / "data" / f"{name}.gpkg", ignore_geometry=True
    )
    if name != "leicester_oa_2011":
        return areas.filter(regex="^pct_").dropna().to_numpy(float)
    table = pytest.importorskip("pandas").read_csv(SHARED / "data" / "leicester_variables.csv")
    pairs = zip(table["numerator"], table["denominator"].fillna("1"), strict=True)
    return np.column_stack([areas.eval(f"({above}) / ({below})") for above, below in pairs])


@needs_shared
@pytest.mark.parametrize("name", ["leicester_oa_2011", "leeds_msoa", "us_counties"])
def test_inertia_is_level_with_ten_starts_of_scikit_learns(name):
    cluster, values = pytest.importorskip("sklearn.cluster"), real_variables(name)
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    theirs = cluster.KMeans(8, n_init=10, random_state=0).fit(scaled)
    assert KMeans(8).fit(values).inertia_ < 1.005 * theirs.inertia_


def test_memberships_are_crisp_and_the_runner_up_is_the_second_nearest():
    model = KMeans(5, scaling=None).fit(X, context=np.full(len(X), 0.5))
    ranked = plain_distances(X, model.centers_).argsort(axis=1)
    assert (model.predict_proba(X).round(12) == np.eye(5)[ranked[:, 0]]).all()
    assert (model.result_.runners_up == ranked[:, 1]).all()
    assert model.fuzzifier_ == 1 and not model.result_.entropy.any() and not model.notes_


def test_an_area_halfway_goes_to_one_cluster():
    model = KMeans(2, init=[[-1], [1]], scaling=None).fit([[-1], [0], [1]])
    np.testing.assert_allclose(model.centers_, [[-0.5], [1]])


@pytest.mark.parametrize("search", ["restarts", "aco", "pso"])
def test_close_centres_beside_an_outlier_have_not_merged(search):
    noise = np.random.default_rng(0).normal(size=(200, 60))
    noise[0] += 1000
    model = KMeans(4, scaling=None, search=search).fit(noise)
    assert not model.notes_ and model.result_.sizes().min() == 1


def test_the_centres_go_by_scikit_learns_name_too():
    model = KMeans(4)
    assert not hasattr(model, "cluster_centers_")
    assert model.fit(X).cluster_centers_ is model.centers_


def test_measures_and_report():
    model = KMeans(4).fit(X)
    scores = evaluation.assess(model, X, XY)
    assert scores["PC"] == pytest.approx(1) and all(np.isfinite(v).all() for v in scores.values())
    assert scores["explained_variance"] == pytest.approx(1 - model.inertia_ / X.size)
    pytest.importorskip("jinja2")
    assert "k-means" in classification_report(model, X, XY)


@pytest.mark.parametrize("method", [KMeans, FCM])
def test_given_centres_make_a_model_that_can_be_saved(method, tmp_path):
    centres, spreads = 2.5 * np.eye(6)[:4], np.arange(1.0, 7)
    model = method().with_centres(centres, list("abcdef"), Scaler(np.arange(6), X[0], spreads))
    save_model(model, tmp_path / "model.json")
    nearest = plain_distances(X / spreads, centres / spreads).argmin(axis=1)
    assert (load_model(tmp_path / "model.json").predict(X) == nearest).all()
    assert model.n_clusters == 4 and model.feature_names_in_ == list("abcdef")
    unscaled = method().with_centres(centres)
    assert (unscaled.predict(X) == plain_distances(X, centres).argmin(axis=1)).all()


@pytest.mark.parametrize(
    ("method", "centres", "message"),
    [
        (KMeans, [[0, 1], [0, 1]], "the same"),
        (KMeans, [[0, 1], [2, None]], "a value in every field"),
        (KMeans, [[0, 1]], "number of clusters"),
        (KFGC, [[0, 1], [2, 3]], "more than centres"),
    ],
)
def test_centres_that_make_no_model(method, centres, message):
    with pytest.raises(InputError, match=message):
        method().with_centres(centres)
