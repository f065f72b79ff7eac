"""Catchments, look-alikes and change from data frames."""

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, InputError, uses
from geodemo_cluster.report.uses import catchments_report, lookalikes_report

pandas = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::geodemo_cluster.GeoDemoWarning")


def town(count=400, seed=0):
    rng = np.random.default_rng(seed)
    areas = pandas.DataFrame(rng.normal(20, 3, (count, 3)), columns=list("abc"))
    return areas.assign(id=[f"{k:05d}" for k in range(count)], homes=rng.integers(50, 400, count))


def classify(areas, **settings):
    settings = {"method": FCM(), "n_clusters": 4, "population": "homes"} | settings
    fit = AreaClassifier(list("abc"), **settings).fit(areas)
    return uses.Classified(areas.join(fit.result_), fit)


def test_lookalikes_use_the_classifications_weights_and_either_rule():
    areas = town()
    areas.loc[5, "c"], areas.loc[6, ["b", "c"]] = np.nan, np.nan
    table = pandas.DataFrame({"name": list("abc"), "weight": [4, 1, 1]})
    fit = AreaClassifier(table, n_clusters=3, method=FCM()).fit(areas)
    result, chosen = uses.Classified(areas.join(fit.result_), fit), areas.index < 2
    z = (areas[list("abc")] / areas[list("abc")].std() * [2, 1, 1]).to_numpy()
    gaps = {False: z[:, None] - z[:2].mean(axis=0), True: z[:, None] - z[:2]}
    for separately, gap in gaps.items():
        found = uses.lookalikes(result, chosen, separately=separately).to_frame()
        expected = (gap**2).sum(axis=2).min(axis=1)
        assert found["rank"][7:].corr(pandas.Series(expected), "spearman") > 0.9999
        assert found.similar.isna().tolist() == list(areas.index == 6)
    assert found.similar[:2].tolist() == [100, 100] and found.differs[:2].isna().all()


def codes(found):
    return [note.code for note in found.grouping.observed.notes]


def test_several_targets_rank_areas_by_what_sets_them_apart():
    rng = np.random.default_rng(0)
    areas = pandas.DataFrame(rng.normal(size=(2000, 30))).add_prefix("v")
    outcome = areas.v0 - areas.v1 + rng.normal(size=2000)
    areas.loc[::50, "v2"] = np.nan
    is_top = outcome > outcome.quantile(0.9)
    chosen = areas.index.isin(areas.index[is_top][:20])
    apart, average = (uses.lookalikes(areas, chosen, [*areas], average=a) for a in (False, True))
    hits = [
        is_top[each.to_frame()["rank"][~chosen].nsmallest(50).index] for each in (apart, average)
    ]
    assert hits[0].mean() >= 0.5 > 0.35 > hits[1].mean() and not codes(apart)
    assert (
        0
        < apart.similar.min()
        < np.median(apart.similar)
        < 12
        < 85
        < np.median(apart.similar[chosen])
        < apart.similar.max()
        < 100
    )
    assert "what sets apart" in lookalikes_report(apart) and "halfway" not in lookalikes_report(
        average
    )
    with pytest.raises(InputError, match="not both"):
        uses.lookalikes(areas, chosen, ["v0"], separately=True, average=True)


def test_targets_of_one_middling_kind_find_their_like_and_not_the_extremes():
    areas = town(2000)
    gaps = np.linalg.norm(areas[list("abc")] - [21, 20, 20], axis=1)
    found = uses.lookalikes(areas, gaps <= np.sort(gaps)[9], list("abc"))
    assert gaps[np.argsort(-found.similar)[:40]].max() < np.quantile(gaps, 0.04)
    assert not codes(found)
    assert not uses.lookalikes(areas, gaps >= 0, list("abc")).is_set_apart


def test_targets_taken_at_random_are_said_to_have_nothing_in_common():
    areas = town()
    drawn = (areas.index.isin(areas.sample(12, random_state=seed).index) for seed in range(20))
    notes = [codes(uses.lookalikes(areas, chosen, list("abc"))) for chosen in drawn]
    assert notes.count(["targets_not_apart"]) >= 17


def squares(side=10, **columns):
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    x, y = 1000 * np.mgrid[:side, :side].reshape(2, -1) + [[400_000], [300_000]]
    return geopandas.GeoDataFrame(
        columns, geometry=shapely.box(x, y, x + 1000, y + 1000), crs=27700
    )


@pytest.mark.parametrize("kind", ["polygons", "degrees", "points"])
def test_a_circle_half_off_the_map_is_half_covered(kind):
    areas = squares(cluster=[1, 2] * 50, people=[100] * 100)
    sites = areas[:3].set_geometry(areas.centroid[[55, 5, 55]].translate(-500, -500).values)
    sites.geometry = [*sites.geometry[:2], None]
    areas = {"polygons": areas, "degrees": areas.to_crs(4326)}.get(
        kind, areas.set_geometry(areas.centroid)
    )
    found = uses.catchments(areas, sites, "people", [3, 2])
    frame = found.to_frame()
    assert frame.index.tolist() == [0, 0, 1, 1, 2, 2] and frame.radius.tolist() == [2, 3] * 3
    assert frame.covered.tolist() == pytest.approx([100, 100, 50, 50, 0, 0], abs=0.3)
    one = uses.catchments(areas, sites, "people", 3).to_frame()
    pandas.testing.assert_frame_equal(one, frame[frame.radius == 3].drop(columns="radius"))
    whole, partial = catchments_report(found).split("Partly covered catchments")
    assert "<bdi>Row 0, 3 km" in whole and "<bdi>Row 1" not in whole and "<td>50%" in partial
    assert "catchments_partial" in codes(found)
    assert not codes(uses.catchments(areas, sites[:1], "people", 3))


def test_a_catchment_off_the_map_has_no_population_and_is_named():
    areas = squares(cluster=[1, 2] * 50, people=[100] * 100)
    sites = areas[:3].set_geometry(areas.centroid[[55, 5, 55]].values)[["geometry"]]
    sites.geometry = [*sites.geometry[:2], sites.translate(90_000).iloc[2]]
    found = uses.catchments(areas, sites.assign(shop=["Mid", "Edge", "Off {0}"]), "people", 3)
    assert found.to_frame()["pop"].isna().tolist() == [False, False, True]
    partial, off = (note.text for note in found.grouping.observed.notes)
    assert "1 catchment." in partial and "of 'Edge'" in partial and "('Off {0}')" in off
    assert "population is unknown: <bdi>Off {0}" in catchments_report(found)


def test_catchments_have_the_values_of_the_variables():
    rng = np.random.default_rng(0)
    homes, people = rng.integers(50, 400, (2, 100))
    areas = squares(homes=homes, flats=rng.binomial(homes, 0.3), people=people)
    areas["pop"] = np.where(areas.index == 1, np.nan, rng.normal(50, 9, 100))
    areas.loc[2, ["homes", "flats", "people", "pop"]] = 0
    table = {"name": ["flat", "pop"], "numerator": ["flats", ""], "denominator": ["homes", ""]}
    fit = AreaClassifier(pandas.DataFrame(table), population="people", n_clusters=2).fit(areas)
    zone = areas[:4].dissolve()[["geometry"]]
    found = uses.catchments(uses.Classified(areas.join(fit.result_), fit), zone)
    frame, inside = found.to_frame().iloc[0], areas[:4]
    assert frame.flat == pytest.approx(100 * inside.flats.sum() / inside.homes.sum())
    assert frame.mean_pop == pytest.approx(np.average(inside["pop"][[0, 3]], None, people[[0, 3]]))
    assert frame["pop"] == pytest.approx(inside.people.sum()) and frame.covered == 100
    assert "What they are like" in catchments_report(found)
    assert "u_1" not in uses.catchments(areas.join(fit.result_), zone).to_frame()


def test_one_classification_keeps_its_numbers_however_much_moves():
    areas = town()
    result = classify(areas)
    later = town(seed=1)
    later = later.join(result.classification.classify(later))
    found = uses.change(result, uses.Classified(later, result.classification), "id").to_frame()
    assert list(found.after) == list(later.cluster) and found.moved.mean() > 0.7
    U, V = (frame[[f"u_{k}" for k in range(1, 5)]].to_numpy() for frame in (result.areas, later))
    rows, old, new = np.arange(400), result.areas.cluster - 1, later.cluster - 1
    clear = (U[rows, old] >= 1.5 * U[rows, new]) & (V[rows, new] >= 1.5 * V[rows, old])
    assert list(found.decisive[old != new] == 1) == list(clear[old != new])
    assert 0 < clear.sum() < found.moved.sum()


def test_a_new_cluster_gets_a_new_number_and_crisp_moves_are_not_judged():
    then = {"id": [*map(str, range(7))], "cluster": [1, 1, 1, 2, 2, 2, 2]}
    now = {"id": [5, 4, 3, 2, 1, 0], "cluster": [2, 1, 1, 3, 3, 3]}
    found = uses.change(then, now, "id")
    frame = found.to_frame()
    assert frame.after.fillna(0).tolist() == [1, 1, 1, 2, 2, 3, 0] and frame.decisive.isna().all()
    assert frame.moved.fillna(9).tolist() == [0, 0, 0, 0, 0, 1, 9]
    assert len({group.colour for group in found.later_groups}) == 3
    assert found.later_groups[2].colour == found.grouping.groups[0].colour


def test_reports_name_the_radius_and_the_sites():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    shapes = [shapely.box(1000 * k, 0, 1000 * k + 1000, 1000) for k in range(4)]
    columns = {"id": list("wxyz"), "TownName": list("ABCD"), "cluster": [1, 1, 2, 2]}
    columns["level2"] = ["1a", "1b", "2a", "2a"]
    areas = geopandas.GeoDataFrame(columns, geometry=shapes, crs=27700)
    sites = geopandas.GeoDataFrame({"shop": list("PQRS")}, geometry=areas.centroid)
    page = catchments_report(uses.catchments(areas, sites, radius=1.5))
    assert "within 1.5 km" in page and ">Q<" in page
    assert "km of its site" not in catchments_report(uses.catchments(areas, areas, radius=1.5))
