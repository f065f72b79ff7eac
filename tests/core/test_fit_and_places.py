"""Areas that fit badly, where groups are found, and published centres that do not fit."""

import json

import numpy as np
import pytest
from real_layers import LEICESTER, LEICESTER_VARIABLES
from samples import ESTIMATORS

from geodemo_cluster import AreaClassifier, InputError, KMeans
from geodemo_cluster.report import classification_report

geopandas, pd = pytest.importorskip("geopandas"), pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")
AREAS = geopandas.read_file(LEICESTER, ignore_geometry=True)


def normal_classes(size, width=4, spreads=(1, 1, 1)):
    rng, kind = np.random.default_rng(0), np.arange(size) * 3 // size
    X = 50 + 12 * (kind[:, None] == np.arange(width) % 3) - 20 * (kind[:, None] == 2) * (width < 3)
    X = X + rng.normal(size=X.shape) * np.array(spreads)[kind, None]
    return pd.DataFrame(X, columns=[f"v{j}" for j in range(width)])


def fit(areas, **settings):
    return AreaClassifier(**{"n_clusters": 3, "method": KMeans()} | settings).fit(areas)


def note(notes, code):
    return " ".join(each.text for each in notes if each.code == code)


@pytest.mark.parametrize("method", ESTIMATORS, ids=lambda method: method.__name__)
def test_every_method_marks_a_poor_fit_and_still_counts_it(method):
    areas = normal_classes(120)
    areas.loc[7] = [62, 62, 62, 50]  # within every variable's range
    points = geopandas.points_from_xy(np.arange(120) // 10, np.arange(120) % 10)
    fitted = fit(
        geopandas.GeoDataFrame(areas, geometry=points.buffer(0.5, cap_style=3)), method=method()
    )
    result = fitted.result_
    assert result.status[7] == "poor fit" and (result.status != "ok").sum() <= 3
    assert result.cluster.notna().all() and fitted.groups_.n_areas.sum() == 120
    assert f"{(result.status != 'ok').sum()} area" in note(fitted.notes_, "poor_fit")


@pytest.mark.parametrize("width", [1, 2, 5, 30])
@pytest.mark.parametrize("spreads", [(1, 1, 1), (0.5, 0.5, 2)])
def test_normal_classes_have_next_to_no_poor_fits(width, spreads):
    assert (fit(normal_classes(6000, width, spreads)).result_.status != "ok").mean() < 0.001


def test_a_saved_model_judges_one_area_alone_and_an_older_one_needs_company(tmp_path):
    areas, path = normal_classes(120), tmp_path / "model.json"
    fit(areas).save(path)
    areas.loc[7] = [62, 62, 62, 50]
    found = AreaClassifier.load(path).classify(areas)
    assert list(found.index[found.status != "ok"]) == [7]
    assert AreaClassifier.load(path).classify(areas.loc[[7]]).status[7] == "poor fit"
    stored = json.loads(path.read_text("utf-8")) | {"version": 2}
    for group in stored["levels"][0]["groups"]:
        del group["fit_limit"]
    path.write_text(json.dumps(stored))
    pd.testing.assert_frame_equal(AreaClassifier.load(path).classify(areas), found)


def in_towns():
    towns = ["<Ash>"] * 40 + ["Elm"] * 30 + [None] * 2 + ["Oak", "Yew", "Fir", "Bay"] * 12
    return normal_classes(120).assign(town=towns, code=[f"E{k:04}" for k in range(120)])


def test_descriptions_say_where_groups_are_found():
    fitted = fit(in_towns(), place="TOWN")
    texts = fitted.groups_.description[fitted.result_.cluster[[0, 40, 119]]].tolist()
    assert texts[0].startswith("All of its areas are in <Ash>. It makes up 33% of all areas")
    assert texts[1].startswith("Most of its areas are in Elm (75%). ")
    assert texts[1].endswith("most concentrated in Elm (100%).")
    assert texts[2].startswith("Most of its areas are in Bay (25%), Fir (25%) and Oak (25%).")
    page = classification_report(fitted.rename(descriptions={1: "Ours"}))
    assert "<Ash>" not in page and "Typical areas:</b> <bdi>part of &lt;Ash&gt;</bdi>." in page
    assert all(page.count(text.replace("<Ash>", "&lt;Ash&gt;")) == 1 for text in texts)
    assert "Ours" in page and "E00" not in page


def test_places_by_chance_are_no_concentration_and_no_variable():
    areas = normal_classes(900).assign(ward=np.random.default_rng(1).integers(60, size=900) + 0.5)
    fitted = fit(areas, place="ward")
    assert "ward" not in fitted.groups_
    assert all(
        text.startswith("The largest shares") and "concentrated" not in text
        for text in fitted.groups_.description
    )


def test_an_applied_model_speaks_of_the_new_places_or_of_none(tmp_path):
    fit(in_towns(), place="town").rename(descriptions={2: "Ours"}).save(tmp_path / "model.json")
    loaded = AreaClassifier.load(tmp_path / "model.json")
    moved = loaded.assign(in_towns().assign(town=["North", "South"] * 60)).scheme.to_frame()
    assert "North" in moved.description[1] and moved.description[2] == "Ours"
    lost = loaded.assign(normal_classes(120))
    assert list(lost.scheme.to_frame().description) == ["", "Ours", ""]
    assert "no field 'town'" in note(lost.notes, "lost_place")
    with pytest.raises(InputError, match="no field 'city'"):
        fit(in_towns(), place="city")


@pytest.fixture(scope="module", params=["real", "scaled"])
def published(request):
    """Leicester's rates and their centres, both with numbered columns, and a way to join them."""
    fitted = fit(AREAS, variables=LEICESTER_VARIABLES, n_clusters=8)
    rates = pd.DataFrame(fitted.assignment_.observed.real.values).add_prefix("k")
    scaled = (rates - rates.mean()) / rates.std(ddof=0)
    centres = (rates if request.param == "real" else scaled).groupby(fitted.labels_).mean()

    def build(table, areas=rates):
        return AreaClassifier(centres=table, centre_units=request.param).fit(areas)

    return rates, centres, build, fitted.labels_


def test_centres_that_fit_pass_in_silence(published):
    _, centres, build, labels = published
    found = build(centres.assign(n_areas=range(8), notes="Words"))
    assert (found.labels_ == labels).all()
    assert not [each for each in found.notes_ if each.code.startswith("centres")]


@pytest.mark.parametrize(
    ("order", "named"),
    [
        ([*range(26), 29, 27, 28, 26, *range(30, 60)], ": 'k2[69]' and 'k2[69]'\\."),
        ([*range(20), *range(21, 60), 20], "from 'k"),
        ([59, *range(59)], "from 'k"),
    ],
)
def test_centres_that_are_numbered_differently_stop(published, order, named):
    _, centres, build, _ = published
    with pytest.raises(InputError, match=f"hold other variables.*{named}"):
        build(centres.iloc[:, order].set_axis(centres.columns, axis=1))


def test_columns_that_do_not_fit_or_went_unused_are_named(published):
    rates, centres, build, _ = published
    notes = build(centres.assign(k3=centres.k3 + centres.k3.std()), rates.drop(columns="k9")).notes_
    assert ": 'k9'." in note(notes, "centres_unused")
    assert "1 of 59 columns" in note(notes, "centres_misfit")
    assert "'k3'" in note(notes, "centres_misfit")


def test_a_place_of_few_areas_can_be_where_a_group_is_most_concentrated():
    towns = ["Ash"] * 39 + ["Yew"] + ["Ash"] * 5 + ["Elm"] * 75
    fitted = fit(normal_classes(120).assign(town=towns), place="town")
    text = fitted.groups_.description[fitted.result_.cluster[0]]
    assert text.endswith("most concentrated in Yew (100%) and Ash (89%).")
