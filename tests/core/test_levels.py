"""How many groups each level gets, where they go, and how stable they are."""

import numpy as np
import pytest
from real_layers import LEICESTER, LEICESTER_VARIABLES, ROOT

from geodemo_cluster import AreaClassifier, InputError, KMeans, SpatialMixture, evaluation

pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")


def nested():
    """Three far clusters, which hold one, two and four groups."""
    places = np.repeat([0, 1000, 1020, 2000, 2020, 2040, 2060], [200, 75, 75, 30, 30, 30, 30])
    return pandas.DataFrame({"a": places + np.random.default_rng(0).normal(size=len(places))})


def totals(classifier):
    return [len(level.groups) for level in classifier.scheme_.levels]


@pytest.mark.parametrize("method", [None, KMeans()])
def test_groups_go_where_they_explain_most(method, tmp_path):
    fitted = AreaClassifier(n_clusters=[3, 7], method=method).fit(nested())
    assert list(fitted.groups_.index[3:]) == ["1a", "2a", "2b", "3a", "3b", "3c", "3d"]
    fitted.save(path := tmp_path / "model.json")
    loaded = AreaClassifier.load(path)
    assert loaded.n_clusters == [3, 7]
    assert loaded.classify(nested()).level2.equals(fitted.result_.level2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"levels": 3}, [3, 8, 20]), ({"levels": 3, "subgroups": 2}, [3, 6, 15]), ({}, [3])],
)
def test_each_level_has_two_and_a_half_times_the_groups(settings, expected):
    assert (
        totals(AreaClassifier(n_clusters=3, method=KMeans(), **settings).fit(nested())) == expected
    )


def test_the_least_size_comes_before_the_total():
    fitted = AreaClassifier(n_clusters=[3, 40], least_size=60, method=KMeans()).fit(nested())
    assert totals(fitted)[1] < 8 and fitted.groups_.n_areas.min() >= 60
    assert any("and not 40" in note.text for note in fitted.notes_)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": [8, 3]},
        {"n_clusters": [2, 53]},
        {"n_clusters": [2, 4, 8, 16]},
        {"n_clusters": []},
        {"n_clusters": [2, 4], "subgroups": 2},
        {"levels": 4},
    ],
    ids=str,
)
def test_impossible_levels_are_refused(settings):
    with pytest.raises(InputError):
        AreaClassifier(**settings).check_parameters()


def test_real_groups_are_stable_and_slices_of_noise_are_not():
    areas = nested().assign(b=np.random.default_rng(1).normal(size=470))
    fitted = AreaClassifier(n_clusters=[3, 7, 30], scaling=None, method=KMeans()).fit(areas)
    checked = evaluation.classification_stability(fitted, areas, runs=3)
    assert [level.kept.mean() for level in checked.levels.values()][:2] == [1, 1]
    assert checked.levels[3].kept.mean() < 0.85 and checked.levels[3].jaccard.shape == (3, 30)
    assert checked.groups[3] == fitted.scheme_.levels[2].groups


def test_only_the_default_takes_roots_and_only_of_rates():
    areas = pytest.importorskip("geopandas").read_file(LEICESTER, ignore_geometry=True)
    table = pandas.read_csv(LEICESTER_VARIABLES)[:12]

    def fit(**settings):
        return AreaClassifier(table, n_clusters=4, **settings).fit(areas)

    fitted = fit()
    rooted = [v.transform == "sqrt" for v in fitted.variables_]
    assert rooted == table.denominator.notna().tolist() and not all(rooted)
    pairs = zip(table.numerator, table.denominator.fillna("100"), strict=True)
    rates = np.column_stack([areas.eval(f"100 * ({top}) / ({base})") for top, base in pairs])
    bare = SpatialMixture(4, strength=0).fit(np.where(rooted, np.sqrt(rates), rates))
    assert (fitted.labels_ == bare.labels_).all()
    for settings in ({"roots": False}, {"scaling": "zscore"}, {"method": KMeans()}):
        assert not any(v.transform for v in fit(**settings).variables_)


def test_no_cluster_swallows_a_skewed_field():
    areas = pandas.read_csv(ROOT / "tests/cases/mixture_skewed/clean.csv")
    assert np.bincount(AreaClassifier(["income"], n_clusters=4).fit_predict(areas)).max() < 1000
