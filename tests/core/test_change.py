"""Change against chance, against a shift of the whole layer, and against the map."""

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, InputError, KMeans, uses
from geodemo_cluster.report.uses import change_report

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")

COUNT = 900
X, Y = 1000 * np.mgrid[:30, :30].reshape(2, -1) + [[400_000], [300_000]]
RATES = np.random.default_rng(0).beta(6, 14, (COUNT, 4))
VARIABLES = pandas.DataFrame({"name": [*"ABCD"], "numerator": [*"abcd"], "denominator": "homes"})


def census(seed, rates=RATES, homes=150):
    counts = np.random.default_rng(seed).binomial(homes, rates)
    columns = dict(zip("abcd", counts.T, strict=True)) | {"homes": homes, "id": np.arange(COUNT)}
    shapes = shapely.box(X, Y, X + 1000, Y + 1000)
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=27700)


def fitted(areas, variables=VARIABLES, **settings):
    settings = {"method": FCM(), "n_clusters": 4} | settings
    fit = AreaClassifier(variables, **settings).fit(areas)
    return uses.Classified(areas.join(fit.result_), fit)


def applied(result, areas):
    return uses.Classified(areas.join(result.classification.classify(areas)), result.classification)


def notes(found):
    return {note.code: note for note in found.grouping.observed.notes}


@pytest.mark.parametrize(
    "how", ["one fit", "two fits", "k-means", "groups", "overlap", "bare", "guided"]
)
def test_redraws_of_the_same_rates_move_as_chance_says_and_never_decisively(how):
    settings = {"k-means": {"method": KMeans()}, "groups": {"subgroups": [2]}}.get(how, {})
    earlier = fitted(census(1), **settings)
    if how == "guided":
        earlier = fitted(census(1).assign(sales=RATES @ [3, -2, 1, 0]), outcomes=["sales"])
    later = fitted(census(2)) if how == "two fits" else applied(earlier, census(2))
    if how == "groups":
        earlier = uses.Classified(earlier.areas, earlier.classification, 2)
    found = uses.change(earlier, later.areas if how == "bare" else later, "id" * (how != "overlap"))
    moved = np.nansum(found.moved)
    assert moved > 100 and found.chance_moves == pytest.approx(moved, rel=0.2)
    assert np.sum(found.decisive == 0) == moved and not notes(found)
    assert "would move if no area had changed" in change_report(found)


def test_true_changes_are_decisive_where_the_counts_can_show_them():
    changed = RATES.copy()
    changed[:60] = RATES[-60:]
    shares = []
    for homes in (15, 2000):
        earlier = fitted(census(1, homes=homes), method=KMeans())
        found = uses.change(earlier, applied(earlier, census(2, changed, homes)), "id")
        shares.append(np.sum(found.decisive[:60] == 1) / np.sum(found.moved[:60]))
        assert np.sum(found.decisive[60:] == 1) <= 5
    assert shares[0] < 0.1 and shares[1] > 0.9


def test_a_move_that_a_new_boundary_may_have_made_is_not_decisive():
    earlier, is_merged = fitted(census(1), method=KMeans()), np.arange(COUNT) < 300
    units = np.where(is_merged, np.arange(COUNT) // 2, np.arange(COUNT))
    found = uses.change(earlier, applied(earlier, census(2).dissolve(units, aggfunc="sum")))
    assert (np.isnan(found.decisive) == (is_merged | (found.moved == 0))).all()
    assert not np.nansum(found.decisive) and "moves_redrawn" in notes(found)
    assert found.chance_moves == pytest.approx(found.moved.sum(), rel=0.2)


def test_other_labels_are_not_judged_by_the_classifications_variables():
    fit = fitted(census(1))
    earlier, later = (
        uses.Classified(fit.areas.assign(zone=X // width), fit.classification, cluster_field="zone")
        for width in (8000, 9000)
    )
    assert np.isnan(uses.change(earlier, later, "id").decisive).all()


def test_rates_without_their_counts_are_not_judged_against_chance():
    earlier = fitted(census(1), [*"abcd"])
    found = uses.change(earlier, applied(earlier, census(2)), "id")
    assert found.chance_moves is None and np.nansum(found.decisive) and "no_counts" in notes(found)


@pytest.mark.parametrize("level", [1, 2])
def test_inflation_is_told_and_moves_no_area_relative_to_its_date(level):
    areas = census(1).assign(income=np.random.default_rng(3).lognormal(10, 0.2, COUNT))
    later = areas.assign(income=1.4 * areas.income)
    fit = fitted(areas, ["income", "a"], subgroups=[2])
    earlier = uses.Classified(fit.areas, fit.classification, level)
    found = uses.change(earlier, applied(fit, later), "id")
    assert np.nanmean(found.moved) > 0.3 and notes(found)["layer_shifted"].warning
    assert "'income' rose in 100% of areas. So" in notes(found)["layer_shifted"].text
    assert "What shifted everywhere" in change_report(found)
    found = uses.change(earlier, applied(fit, later), "id", relative=True)
    assert not found.moved.any() and not notes(found)["layer_shifted"].warning
    poor, rich = areas.income.idxmin(), areas.income.idxmax()
    later.loc[[poor, rich], "income"] = later.income[[rich, poor]].to_numpy()
    found = uses.change(earlier, applied(fit, later).areas[::-1], "id", relative=True)
    assert set(np.flatnonzero(found.moved)) == {poor, rich}
    assert not notes(uses.change(fit, fitted(later, ["income", "a"]), "id"))[
        "layer_shifted"
    ].warning


def test_a_relative_comparison_needs_the_model_and_the_variables():
    result = fitted(census(1))
    with pytest.raises(InputError, match="Neither result carries a model"):
        uses.change(result.areas, result.areas, "id", relative=True)
    with pytest.raises(InputError, match="lacks the variables 'A'"):
        uses.change(result, result.areas.drop(columns="a"), "id", relative=True)


@pytest.mark.parametrize("first", ["polygons", "points"])
@pytest.mark.parametrize("second", ["polygons", "points"])
def test_ids_are_checked_against_the_map(first, second):
    def layer(kind, areas):
        return areas if kind == "polygons" else areas.set_geometry(areas.centroid)

    def compared(later):
        found = uses.change(layer(first, areas), layer(second, later).to_crs(4326), "id")
        return {code for code in notes(found) if code.startswith("ids_")}, np.nansum(found.moved)

    areas = census(1).assign(cluster=np.arange(COUNT) % 3)
    assert compared(areas) == (set(), 0)
    assert compared(areas.set_geometry(areas.translate(300, 200))) == (set(), 0)
    swapped = areas.assign(id=[1, 0, *range(2, COUNT)])
    assert compared(swapped) == ({"ids_reused"}, 0)
    assert compared(areas.set_geometry(areas.translate(90_000))) == ({"ids_elsewhere"}, 0)
