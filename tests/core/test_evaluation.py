import numpy as np
import pytest
from real_layers import SHARED, needs_shared
from samples import Case, agreement, quadrants
from scipy import stats

from geodemo_cluster import (
    FCM,
    FGWC,
    GrFPCM,
    InputError,
    evaluation,
    load_model,
    prepare_variables,
    save_model,
    subdivide,
    weights,
)
from geodemo_cluster.evaluation import profile_clusters, profile_outcome
from geodemo_cluster.evaluation.stability import match_labels

X, XY, TRUTH = quadrants(14, strength=4)
CASES = [path.name for path in sorted(SHARED.glob("reference/*/"))]


@needs_shared
@pytest.mark.parametrize("name", [n for n in CASES if "textbook_indices" in Case(n).info])
def test_measures_match_the_reference(name):
    case = Case(name)
    U, V = case["memberships"], case["centres"]
    found = evaluation.validity_indices(case["attributes"], U, V, case.parameters["m"])
    assert found == pytest.approx(
        {key: case.info["textbook_indices"][key] for key in found}, abs=1e-6
    )
    if "moran_I" in case.info:
        w = case.neighbours()
        np.testing.assert_allclose(evaluation.morans_i(U, w), case.info["moran_I"], atol=1e-6)
        assert evaluation.inconsistency(U, w) == pytest.approx(
            case.info["spatial_inconsistency_exact"]
        )
        np.testing.assert_allclose(evaluation.elsa(U, V, w), case["fuzzy_elsa"], atol=1e-6)


def test_crisp_indices_equal_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    V = np.array([X[TRUTH == k].mean(axis=0) for k in range(4)])
    found = evaluation.validity_indices(X, np.eye(4)[TRUTH], V, 2)
    assert found["CH"] == pytest.approx(metrics.calinski_harabasz_score(X, TRUTH))
    assert found["silhouette_euclidean"] == pytest.approx(metrics.silhouette_score(X, TRUTH))
    assert (found["PC"], found["PE"]) == (1, 0)
    explained = 1 - ((X - V[TRUTH]) ** 2).sum() / X.var(axis=0).sum() / len(X)
    assert found["explained_inertia"] == pytest.approx(explained)
    assert evaluation.explained_variance(X + 5, TRUTH) == pytest.approx(explained)
    other = np.roll(TRUTH, 3)
    assert evaluation.adjusted_rand(TRUTH, other) == pytest.approx(
        metrics.adjusted_rand_score(TRUTH, other)
    )


def test_sampled_silhouette_is_near_the_exact_one():
    metrics = pytest.importorskip("sklearn.metrics")
    data, _, truth = quadrants(70)
    found = evaluation.validity_indices(data, np.eye(4)[truth], data[:4], 2)["silhouette_euclidean"]
    assert found == pytest.approx(metrics.silhouette_score(data, truth), abs=0.01)


def test_spatial_measures_by_hand():
    w = weights.from_sparse([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]])
    labels = np.array([0, 0, 1, 1])
    U = np.eye(2)[labels]
    assert evaluation.coherence(labels, w) == pytest.approx((2.5 / 4 - 0.5) / 0.5)
    assert evaluation.inconsistency(U, w) == pytest.approx(3 / (2 * 4 * 2 / 3))
    assert list(evaluation.morans_i(U, w)) == [0.25, 0.25]
    expected = [0, 0.5 * stats.entropy([2, 1], base=2), 1, 0]
    np.testing.assert_allclose(evaluation.elsa(U, np.array([[0.0], [3]]), w), expected)


def test_assessment_leaves_out_what_it_cannot_measure():
    data, xy = X.copy(), XY.copy()
    data[0], data[1, 0], xy[2] = np.nan, np.nan, np.nan
    found = evaluation.assess(FCM(4).fit_quietly(data), data, xy)
    assert found["coherence"] > 0.7 and (found["morans_i"] > 0.7).all()
    assert list(np.flatnonzero(np.isnan(found["elsa"]))) == [0, 2]
    assert np.isnan(evaluation.assess(FCM(4).fit(X), X)["coherence"])


def test_profiles_are_weighted_and_skip_gaps():
    data = np.array([[10, -1, 5], [20, 1, 5], [40, np.nan, 5], [50, 3, 5], [999, 999, 999]])
    found = profile_clusters(data, [0, 0, 1, 1, -1], population=[3, 1, 1, 1, 50])
    np.testing.assert_allclose(found.means, [[12.5, -0.5, 5], [45, 3, 5]])
    np.testing.assert_allclose(found.index_scores[0], [100 * 12.5 / (140 / 6), np.nan, 100])
    assert found.z_scores[1, 1] == pytest.approx(2.8 / 1.6)
    assert found.draft_names() == ["Low x0", "High x1 and x0"]
    assert found.portrait(1).startswith("This cluster has 2 areas (50% of all) and 33% of the pop")
    assert "x2" not in found.portrait(0) + found.portrait(1)


def test_average_fields_are_never_called_high_or_low():
    found = profile_clusters(np.random.default_rng(0).normal(size=(2000, 5)), np.arange(2000) % 2)
    assert found.draft_names() == ["Close to average", "Close to average (2)"]
    assert found.portrait(0).endswith("close to average in every field.")


def test_outcome_means_rates_and_gini():
    labels, values = np.array([0, 0, 0, 1, 1, 1]), np.array([1.0, 2, 6, 7, 8, 12])
    means = profile_outcome(labels, values)
    assert (means.lower[0], means.upper[0]) == pytest.approx(
        stats.ttest_1samp(values[:3], 0).confidence_interval()
    )
    assert list(means.index_scores) == [50, 150] and means.gini == pytest.approx(0.25)
    rates = profile_outcome(labels, values, denominators=[20, 20, 0, 30, 30, 30])
    assert (rates.rates[0], rates.areas[0]) == pytest.approx((3 / 40, 2))
    pence = profile_outcome(labels, 100 * values, denominators=[20, 20, 0, 30, 30, 30])
    np.testing.assert_allclose([pence.lower, pence.upper], [100 * rates.lower, 100 * rates.upper])
    assert np.isnan(profile_outcome(labels, values - 5).gini)


def test_matching_undoes_a_renumbering():
    labels, jaccard = match_labels(np.array([0, 0, 1, 1, 2, -1]), np.array([2, 2, 0, 1, 1, -1]), 3)
    assert list(labels) == [0, 0, 1, 2, 2, -1] and list(jaccard) == [1, 0.5, 0.5]


def test_preparation():
    counts, totals = np.array([[5.0, 1], [0, 9], [3, 3], [20, 0]]), np.array([10, 10, 0, 20])
    found = prepare_variables(counts, totals, "ihs", "range")
    rates = np.arcsinh([[50, 10], [0, 90], [np.nan] * 2, [100, 0]])
    np.testing.assert_allclose(found.values, rates / np.nanmax(rates, axis=0))
    assert [note.code for note in found.notes] == ["data_zero_denominator", "correlated"]
    np.testing.assert_allclose(
        prepare_variables(counts, None, "log", "zscore").values, stats.zscore(np.log1p(counts))
    )
    with pytest.raises(InputError, match="'x0' is negative in row 1"):
        prepare_variables(counts - 1, transform="log")
    with pytest.raises(InputError, match="one for each of the 2"):
        prepare_variables(counts, np.ones((4, 3)))


def test_subdivision_nests_and_leaves_tiny_parents_whole():
    w, parents = weights.gravity(XY), [*(TRUTH // 2 * 9 + 1)[:-2], 2.0, None]
    second = subdivide(FGWC(2), X, parents, w)
    assert second.codes == ["1a", "1b", "2a", "10a", "10b"] and second.labels[-1] == -1
    assert agreement(second.labels[:-2], TRUTH[:-2]) > 0.9
    assert second.notes[0].text.startswith("Cluster 2 stays whole")
    alone = FGWC(2).fit(X[:98], weights=weights.gravity(XY[:98]))
    np.testing.assert_allclose(second.certainty[:98], alone.memberships_.max(axis=1))
    third = subdivide(FCM(2), X, np.array([*second.codes, None])[second.labels])
    assert third.codes[:3] == ["1a1", "1a2", "1b1"]


def test_missing_parents_and_empty_areas_get_no_subgroup():
    data = X[:24].copy()
    data[20] = np.nan
    found = subdivide(FCM(2), data, [1] * 20 + [2, 2, -1, np.float32("nan")])
    assert found.codes == ["1a", "1b", "2a"] and list(found.labels[20:]) == [-1, 2, -1, -1]
    assert list(found.status[20:]) == [2, 0, 4, 4]


@pytest.mark.parametrize("method", [FCM, FGWC, GrFPCM])
def test_assess_matches_columns_by_name_and_takes_a_loaded_model(method, tmp_path):
    values, xy, _ = quadrants(10, strength=4)
    frame = pytest.importorskip("pandas").DataFrame(values * range(1, 7), columns=list("abcdef"))
    w = weights.nearest(xy)
    save_model(model := method(4).fit_quietly(frame, weights=w), tmp_path / "model.json")
    loaded, shuffled = load_model(tmp_path / "model.json"), frame.iloc[:, ::-1].assign(name="x")
    ground = evaluation.Ground.of(frame, xy)
    for found in (
        evaluation.assess(model, shuffled, xy),
        evaluation.assess(loaded, shuffled, xy, weights=w),
    ):
        for name, value in (ground.score(model) | ground.spatial(model)).items():
            np.testing.assert_allclose(found[name], value, atol=1e-9, err_msg=name)
    with pytest.raises(InputError, match="weights"):
        evaluation.assess(FGWC(4).fit(frame, weights=w), frame[:50])


@pytest.mark.parametrize("unevenness", [0.5, 1.2])
@pytest.mark.parametrize("areas", [40, 200])
@pytest.mark.parametrize("kind", ["rare", "count", "spend"])
def test_intervals_cover_95_per_cent_with_uneven_areas(kind, areas, unevenness):
    rng, clusters = np.random.default_rng(1), 2000
    labels = np.repeat(np.arange(clusters), areas)
    bases, rate = rng.lognormal(0, unevenness, len(labels)), 0.3 if kind == "rare" else 5
    values = rng.poisson(rate * bases * rng.gamma(4, 1 / 4, len(labels)))
    if kind == "spend":
        values, rate = rng.gamma(0.6 * values, 30 / 0.6), 30 * rate
    found = profile_outcome(labels, values, denominators=bases)
    assert 0.93 <= np.mean((found.lower <= rate) & (rate <= found.upper)) <= 0.97
    means = profile_outcome(labels, rng.normal(size=len(labels)), bases)
    assert 0.93 <= np.mean((means.lower <= 0) & (0 <= means.upper)) <= 0.97
