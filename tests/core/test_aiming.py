"""Classifications aimed at outcomes."""

import json
from dataclasses import replace

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, InputError, KMeans, Variable, evaluation
from geodemo_cluster.classification import aiming
from geodemo_cluster.classification.forecasts import Known, forecast
from geodemo_cluster.report import classification_report, classification_workbook

geopandas = pytest.importorskip("geopandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
FIELDS = list("abcdefgh")


def town(seed=0, n=900):
    """Six variables share two factors. The outcome follows the other two, which clusters ignore."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    X[:, :6] = 0.4 * X[:, :6] + rng.normal(size=(n, 2)).repeat(3, axis=1)
    x, y = rng.random((2, n))
    areas = geopandas.GeoDataFrame(X, columns=FIELDS, geometry=geopandas.points_from_xy(x, y))
    truth = X[:, 6] - X[:, 7] + 0.5 * rng.normal(size=n)
    people = rng.lognormal(6, 1, n).round() + 1
    return areas.assign(people=people, sales=np.where(x < 0.5, truth, np.nan)), truth


def fit(areas, outcomes, **settings):
    settings = {"n_clusters": 5, "population": "people", **settings}
    return AreaClassifier(FIELDS, outcomes=outcomes, **settings).fit(areas)


def said(classifier):
    return {note.code: note.text for note in classifier.notes_}


def separation(classifier, truth, rows):
    return evaluation.explained_variance(truth[rows, None], classifier.labels_[rows])


@pytest.mark.parametrize(
    "settings", [{}, {"method": KMeans()}, {"method": FCM(), "scaling": "range"}], ids=str
)
def test_groups_separate_the_outcome_where_it_was_unknown(settings):
    areas, truth = town()
    unknown = areas.sales.isna().to_numpy()
    aimed, plain = fit(areas, ["sales"], **settings), fit(areas, None, **settings)
    gain = separation(aimed, truth, unknown) - separation(plain, truth, unknown)
    reported = int(said(aimed)["aim_gain"].split("a gain of ")[1].split()[0])
    assert gain > 0.4 and abs(reported / 100 - gain) < 0.15
    assert not any("ales" in name for name in aimed.groups_.name)


def test_the_model_applies_without_the_outcome_and_its_score_is_a_weighted_sum(tmp_path):
    areas, _ = town()
    areas.loc[:20, "g"] = np.nan
    aimed = fit(areas, "sales", levels=2)
    aimed.save(path := tmp_path / "model.json")
    applied = AreaClassifier.load(path).assign(areas.drop(columns="sales"))
    assert applied.to_frame().level2.equals(aimed.result_.level2)
    terms = json.loads(path.read_text("utf-8"))["variables"][-1]["terms"]
    score = sum((slope * (areas[name] - mean)).fillna(0) for name, _, mean, slope in terms)
    np.testing.assert_allclose(applied.observed.real.values[:, -1], score, atol=1e-12)
    assert (AreaClassifier.load(path).fit(areas).labels_ == aimed.labels_).all()


def test_the_workbooks_sheet_of_variables_builds_the_same_classification_again(tmp_path):
    pytest.importorskip("openpyxl")
    areas, _ = town()
    aimed = fit(areas, "sales", method=KMeans())
    classification_workbook(aimed, tmp_path / "book.xlsx")
    sheet = pytest.importorskip("pandas").read_excel(tmp_path / "book.xlsx", "Variables")
    settings = {"n_clusters": 5, "population": "people", "method": KMeans()}
    again = AreaClassifier(sheet, outcomes="sales", **settings).fit(areas)
    assert (again.labels_ == aimed.labels_).all()
    assert [v.title for v in again.variables_] == [v.title for v in aimed.variables_]


def test_neither_the_order_of_rows_nor_the_outcomes_units_matter():
    areas, _ = town()
    first = fit(areas, ["sales"])
    second = fit(areas.assign(sales=np.exp(areas.sales))[::-1], ["sales"])
    assert (first.labels_ == second.labels_[::-1]).all()
    assert said(first)["aim_gain"] == said(second)["aim_gain"]


def test_an_outcome_is_never_clustered_on():
    areas, _ = town()
    for variables in (None, [*FIELDS, "sales", Variable("half", numerator="sales")]):
        aimed = AreaClassifier(variables, outcomes=["sales"], n_clusters=3, population="people")
        assert aimed.fit(areas).scheme_.levels[0].variables == (*FIELDS, "sales_score")


def test_with_nothing_to_find_it_says_so_and_aims_at_nothing():
    areas, rng = town()[0], np.random.default_rng(1)
    areas["people"] = np.exp(5 + areas.a).round() + 1  # the variables foretell size
    areas["noise"], areas["smooth"] = rng.normal(size=len(areas)), np.sin(9 * areas.geometry.x)
    areas["buyers"] = rng.poisson(0.01 * areas.people)
    aimed = fit(areas, ["noise", "smooth", "buyers"])
    assert [note.warning for note in aimed.notes_ if note.code.startswith("aim_")] == [True] * 3
    assert (aimed.labels_ == fit(areas, None).labels_).all()
    assert "There is no gain for" in classification_report(aimed)


def test_an_outcome_that_the_clusters_separate_already_shows_no_gain():
    rng = np.random.default_rng(0)
    classes = rng.integers(5, size=600)
    areas = town(n=600)[0].drop(columns="geometry")
    areas[FIELDS] = 9 * np.eye(8)[classes] + rng.normal(size=(600, 8))
    areas["sales"] = classes + rng.normal(size=600)
    aimed = fit(areas, ["sales"])
    assert "no gain" in said(aimed)["aim_none"] and aimed.scheme_.levels[0].variables == (*FIELDS,)


def test_noise_that_passes_for_a_forecast_is_dropped_by_the_second_test(monkeypatch):
    monkeypatch.setattr(aiming, "forecast", lambda *given: replace(forecast(*given), is_real=True))
    areas = town()[0].assign(noise=np.random.default_rng(1).normal(size=900))
    both = fit(areas, ["sales", "noise"])
    assert (both.labels_ == fit(areas, ["sales"]).labels_).all()
    assert "'noise'" in said(both)["aim_none"] and "'sales'" in said(both)["aim_gain"]


def test_zeros_in_place_of_unknown_values_get_a_warning():
    areas, _ = town()
    assert "outcome_zeros" in said(fit(areas.fillna({"sales": 0}), ["sales"]))
    assert "outcome_zeros" not in said(fit(areas.assign(sales=areas.sales.clip(0)), ["sales"]))


def test_chance_passes_for_a_forecast_about_as_seldom_as_it_should():
    rng, blocks = np.random.default_rng(0), np.arange(200) // 20
    trials = (
        forecast(rng.normal(size=(200, 6)), Known(np.arange(200), y, np.ones(200), blocks))
        for y in rng.normal(size=(200, 200))
    )
    assert sum(found.is_real for found in trials) <= 10


@pytest.mark.parametrize("way", ["found", "given", "in the table"])
def test_a_count_takes_a_base(way):
    areas, truth = town()
    areas["buyers"] = np.random.default_rng(0).poisson(0.05 * areas.people * np.exp(truth / 3))
    row = Variable("buyers", denominator="people", per=1000)
    aimed = AreaClassifier(
        FIELDS + [row] * (way == "in the table"),
        population="people",
        n_clusters=5,
        outcomes=["buyers"],
        outcome_base="people" if way == "given" else None,
    ).fit(areas)
    sums = areas.groupby(aimed.labels_)[["buyers", "people"]].sum()
    np.testing.assert_allclose(aimed.groups_.buyers, 1000 * sums.buyers / sums.people)
    assert ("data_outcome_count" in said(aimed)) == (way == "found")
    assert separation(aimed, truth, slice(None)) > 0.6


def test_an_outcome_that_only_leans_with_size_is_no_count():
    areas, truth = town()
    areas["turnout"] = 60 + 3 * truth + 2 * np.log(areas.people)
    assert "data_outcome_count" not in said(fit(areas, ["turnout"]))


@pytest.mark.parametrize(
    ("values", "message"), [([1, 2] * 10 + [None] * 880, "known in 20"), ([3] * 900, "must vary")]
)
def test_an_outcome_that_cannot_be_learnt_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        fit(town()[0].assign(sales=values), ["sales"])


def test_no_group_gives_the_outcome_of_a_few_known_areas_as_its_own():
    areas = town()[0]
    areas.loc[areas.geometry.x > 0.1, "sales"] = np.nan
    fitted = fit(areas, ["sales"], subgroups=[4])
    known = areas.sales.notna().groupby(fitted.result_["level2"]).sum()
    assert known.between(1, 4).any() and (known >= 5).any()
    assert (fitted.groups_.loc[known.index, "sales"].isna() == (known < 5)).all()
    assert "nan" not in classification_report(fitted).split("</style>")[-1].lower().split()
