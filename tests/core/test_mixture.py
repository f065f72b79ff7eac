"""The spatial mixture: its equations, what it learns, and its life as the default method."""

import json

import numpy as np
import pytest
from real_layers import LEICESTER, LEICESTER_VARIABLES, ROOT
from samples import CPU_BACKENDS, agreement, codes, quadrants
from scipy import sparse, special, stats

from geodemo_cluster import (
    FGWC,
    AreaClassifier,
    InputError,
    KMeans,
    SpatialMixture,
    evaluation,
    load_model,
    save_model,
    weights,
)

pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
X, XY, TRUTH = quadrants(40, strength=2)
W = weights.nearest(XY, 8)
GEORGIA = ROOT / "resources/sample/georgia_counties_1990.gpkg"
RATES = ["PctRural", "PctBach", "PctEld", "PctFB", "PctPov", "PctBlack"]


def noisy_rates():
    rng = np.random.default_rng(1)
    people = rng.lognormal(6, 1.2, len(X))
    return 2 * np.eye(6)[TRUTH] + rng.normal(size=X.shape) * (400 / people[:, None]) ** 0.5, people


def test_memberships_are_the_posterior_of_scipys_t():
    data, people = noisy_rates()
    model = SpatialMixture(4, strength=0).fit(data, population=people)
    fitted, scales = model.fitted_, model.fitted_.scales
    scales["factors"] = np.full((1, 6), 0.3)  # as a saved model may have
    memberships = model.predict_proba(data, population=people)
    assert scales["noise"] > 0
    shape = np.linalg.inv(np.eye(6) - scales["factors"].T @ scales["factors"])
    for i, z in enumerate(fitted.scaler.scale(data[:20])):
        factor = 1 - scales["noise"] + scales["noise"] * scales["typical_population"] / people[i]
        logs = [
            stats.multivariate_t(v, shape * spread * factor, scales["tails"]).logpdf(z)
            for v, spread in zip(fitted.V, scales["spreads"].ravel(), strict=True)
        ]
        logits = np.log(scales["shares"].ravel()) + scales["trust"] * np.array(logs)
        expected = special.softmax(model.sharpness_ * logits)
        np.testing.assert_allclose(memberships[i], expected, atol=1e-8)


@pytest.mark.parametrize(("tails", "low", "high"), [(3, 3, 4), (10, 6, 20), (1e6, 50, 1000)])
def test_the_tails_are_learnt_from_the_data(tails, low, high):
    noise = stats.multivariate_t(np.zeros(6), df=tails).rvs(len(X), random_state=0)
    model = SpatialMixture(4, strength=0, scaling=None).fit(6 * np.eye(6)[TRUTH] + noise)
    assert low <= model.fitted_.scales["tails"] <= high


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize("build", [lambda: W, lambda: weights.gravity(XY)], ids=["8", "all"])
def test_geography_is_learnt_where_it_helps_and_ignored_where_not(backend, build):
    model = SpatialMixture(4, backend=backend).fit(X, weights=build())
    assert agreement(model.labels_, TRUTH) > 0.9 > 0.6 > agreement(KMeans(4).fit_predict(X), TRUTH)
    shuffled = np.random.default_rng(0).permutation(X)
    assert model.strength_ > 4 and model.fit(shuffled, weights=build()).strength_ == 0


@pytest.mark.parametrize("strays", [0.4, 1])
def test_the_highest_membership_is_calibrated(strays):
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(len(X)) < strays, rng.integers(4, size=len(X)), TRUTH)
    model = SpatialMixture(4).fit(2 * np.eye(6)[truth] + rng.normal(size=X.shape), weights=W)
    right = model.centers_.argmax(axis=1)[model.labels_] == truth
    top = model.memberships_.max(axis=1)
    assert model.gives_probabilities
    assert abs(np.bincount((5 * top).astype(int), right - top)).sum() / len(X) < 0.05


def test_other_memberships_are_not_called_probabilities():
    continuum = X + XY @ np.random.default_rng(0).normal(size=(2, 6)) / 3
    assert not SpatialMixture(4).fit(continuum, weights=W).gives_probabilities
    assert not SpatialMixture(4, strength=1).fit(X, weights=W).gives_probabilities
    assert not SpatialMixture(4).fit(X, weights=W, context=XY[:, 0] / 40).gives_probabilities
    assert not FGWC(4).fit(X, weights=W).gives_probabilities


def test_single_areas_with_a_marked_profile_are_not_smoothed_away():
    data, enclaves = X.copy(), np.arange(len(X)) % 37 == 0
    data[enclaves, 4:] += 5
    labels = SpatialMixture(5).fit_predict(data, weights=W)
    assert ((labels == 4) != enclaves).sum() <= 3


def test_smooth_irrelevant_fields_do_not_capture_it():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=len(X))
    data = np.hstack([3 * np.eye(6)[truth] + rng.normal(size=X.shape), np.sin(XY / 4)])
    assert agreement(SpatialMixture(4).fit_predict(data, weights=W), truth) > 0.8


def test_geography_costs_little_fit_with_one_field():
    data = (X[:, 5] + XY[:, 0] / 8)[:, None]
    own, best = (
        evaluation.explained_variance(data, model.fit_predict(data, weights=W))
        for model in (SpatialMixture(5), KMeans(5))
    )
    assert own > best - 0.2


def test_an_area_without_neighbours_is_not_its_own():
    links = sparse.diags(1.0 * (np.arange(len(X)) % 2)) @ sparse.csr_matrix(W.toarray())
    model = SpatialMixture(4).fit(X, weights=weights.from_sparse(links))
    alone = model.predict_proba(X, weights=weights.from_sparse(sparse.eye(len(X))))
    np.testing.assert_allclose(model.memberships_[::2], alone[::2], atol=1e-9)
    assert model.strength_ > 3 and alone.max(axis=1).mean() < 0.85


def test_small_populations_are_trusted_less(tmp_path):
    data, people = noisy_rates()
    model = SpatialMixture(4).fit(data, weights=W, population=people)
    assert model.fitted_.scales["noise"] >= 0.75
    save_model(model, tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(
        loaded.predict_proba(data, weights=W, population=people), model.memberships_, atol=1e-9
    )
    assert "no_population" in [note.code for note in loaded.classify(data, weights=W).notes]
    alone = weights.from_sparse(sparse.eye(3))
    tops = loaded.predict_proba(model.centers_[[0] * 3], weights=alone, population=[0, 50, np.nan])
    assert (np.diff(tops[:, 0]) > 0).all()
    with pytest.raises(InputError, match="population is -1 in row 0"):
        model.fit(data, weights=W, population=-np.ones(len(X)))


@pytest.mark.parametrize("side", [30, 75])
def test_classes_of_very_unequal_size_are_found(side):
    rng = np.random.default_rng(0)
    truth = rng.choice(5, side**2, p=[0.7, 0.2, 0.04, 0.03, 0.03])
    data = 5 * np.eye(6)[truth] + rng.normal(size=(side**2, 6))
    assert agreement(SpatialMixture(5, strength=0, scaling=None).fit_predict(data), truth) > 0.98


def test_more_clusters_than_classes_leaves_none_empty():
    noted = []
    for count in (8, 12, 16):
        data = quadrants(40, count, strength=6)[0]
        model = SpatialMixture(count, strength=40).fit(data, weights=W)
        assert len(set(model.labels_)) == count
        assert (model.predict(data, weights=W) == model.labels_).all()
        noted += codes(model)
    assert "held_centres" in noted and "empty_cluster" not in noted


def test_clusters_may_share_a_centre():
    rng = np.random.default_rng(0)
    wide = XY[:, 0] >= 20
    data = rng.normal(size=X.shape) * np.where(wide, 2, 1)[:, None]
    start = np.eye(2)[wide * 1]
    model = SpatialMixture(2, strength=4, init_memberships=start).fit(data, weights=W)
    assert "merged" not in codes(model) and abs(model.centers_).max() < 0.3
    assert agreement(model.labels_, wide * 1) > 0.8


@pytest.mark.parametrize(
    "damage", [{"factors": [[2] * 6]}, {"factors": [0.1]}, {"tails": None}, {"shares": 1}]
)
def test_impossible_stored_scales_are_refused(damage, tmp_path):
    save_model(SpatialMixture(4, strength=0).fit(X[::8]), path := tmp_path / "model.json")
    stored = json.loads(path.read_text("utf-8"))
    stored["levels"][0]["fits"][""]["scales"] |= damage
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError):
        load_model(path)


def test_a_weight_on_a_variable_is_not_undone():
    areas = pytest.importorskip("geopandas").read_file(GEORGIA)
    explained = []
    for weight in (1, 4, 25):
        table = [{"name": name, "weight": weight if name == "PctEld" else 1} for name in RATES]
        labels = AreaClassifier(table, n_clusters=6).fit(areas).result_["cluster"].to_numpy()
        explained.append(evaluation.explained_variance(areas[["PctEld"]].to_numpy(), labels - 1))
    assert explained == sorted(explained) and explained[-1] > 0.85


@pytest.mark.parametrize("has_shapes", [True, False])
def test_three_default_levels_are_compact_and_apply_exactly(has_shapes, tmp_path):
    areas = pytest.importorskip("geopandas").read_file(LEICESTER)
    areas = areas if has_shapes else areas.drop(columns="geometry")
    table = pytest.importorskip("pandas").read_csv(LEICESTER_VARIABLES)
    settings = {"population": "population", "n_clusters": [8, 24, 48], "preset": "uk"}
    fitted = AreaClassifier(table, **settings).fit(areas)
    assert isinstance(fitted.scheme_.levels[0].method, SpatialMixture)
    fitted.save(path := tmp_path / "model.json")
    levels = ["cluster", "level2", "level3"]
    assert AreaClassifier.load(path).classify(areas)[levels].equals(fitted.result_[levels])
    assert fitted.result_["level2"].nunique() == 24 and fitted.result_["level3"].nunique() == 48
    fits = [m for level in fitted.scheme_.levels for m in level.models.values()]
    assert all(np.size(m.fitted_.scales["factors"]) <= 6 * 60 for m in fits)


def test_a_classifier_passes_its_population_on():
    data, people = noisy_rates()
    frame = pytest.importorskip("pandas").DataFrame(data, columns=list("abcdef")).assign(n=people)
    fitted = AreaClassifier(population="n", n_clusters=4).fit(frame)
    bare = SpatialMixture(4, strength=0).fit(data, population=people)
    for result in (fitted.result_, fitted.classify(frame)):
        np.testing.assert_allclose(result["u_max"], bare.memberships_.max(axis=1), atol=1e-6)


@pytest.mark.parametrize("fields", [1, 3, 8])
def test_slices_of_noise_have_no_probabilities(fields):
    noise = np.random.default_rng(fields).normal(size=(len(X), fields))
    assert not SpatialMixture(4).fit(noise, weights=W).gives_probabilities


def test_skewed_fields_without_geography_have_no_probabilities():
    assert SpatialMixture(4, strength=0).fit(X).gives_probabilities
    skewed = np.where(np.arange(6) % 2, X, np.exp(0.8 * X))
    assert not SpatialMixture(4, strength=0).fit(skewed).gives_probabilities


@pytest.mark.parametrize("fields", [1, 2, 3])
def test_geography_costs_a_continuum_of_few_fields_little_fit(fields):
    rng = np.random.default_rng(fields)
    smooth = W @ (W @ (W @ rng.normal(size=(len(X), fields))))
    data = smooth / smooth.std(axis=0) + 0.8 * rng.normal(size=smooth.shape)
    mixture, closest = SpatialMixture(6).fit(data, weights=W), KMeans(6).fit(data)
    own, best = (evaluation.explained_variance(data, model.labels_) for model in (mixture, closest))
    assert own > best - 0.05 and not mixture.gives_probabilities
