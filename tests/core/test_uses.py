"""Catchments, look-alikes and change from data frames."""

import numpy as np
import pytest

from geodemo_cluster import FCM, AreaClassifier, uses
from geodemo_cluster.report.uses import catchments_report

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
