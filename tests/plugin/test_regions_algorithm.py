"""Whole jobs, checked from the written layers with shapely and pandas."""

import re
from pathlib import Path

import geopandas
import numpy as np
import pandas
import pytest
import shapely
from geodemo.geodemo_cluster.uses.regions import search
from geodemo.processing_provider.styling import regions as styles
from helpers import GEORGIA, RATES, box, case_layer, grid, make_layer, on_grid, run
from qgis.core import QgsProcessingException, QgsRenderContext, QgsVectorLayer
from real_layers import ROOT


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(search, "STARTS", 2)
    monkeypatch.setattr(search, "CYCLES", 1)


@pytest.fixture
def divide(tmp_path):
    def divide(source, **parameters):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        files = {name: str(folder / f"{name}.gpkg") for name in ("OUTPUT", "DISSOLVED")}
        found = run("regions", {"INPUT": source, **files, "REPORT": None} | parameters)
        found.areas, found.regions = (geopandas.read_file(f, layer=n) for n, f in files.items())
        return found

    return divide


def in_one_piece(areas, reach=0):
    """By flooding each region from its first area."""
    for _, own in areas.groupby("region"):
        shapes = own.geometry.values.to_numpy()
        near, reached = shapely.dwithin(shapes[:, None], shapes, reach), np.arange(len(own)) == 0
        for _ in shapes:
            reached = near[reached].any(axis=0)
        if not reached.all():
            return False
    return True


def drawn(layer):
    """Each region's symbol."""
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, layer.fields())
    symbols = {
        f["region"]: renderer.symbolForFeature(f, context).clone() for f in layer.getFeatures()
    }
    renderer.stopRender(context)
    return symbols


def text_of(path):
    return " ".join(re.sub("<[^>]*>", " ", Path(path).read_text("utf-8")).split())


@pytest.mark.parametrize("most_named", [200, 5])
def test_balanced_territories_from_file_to_report(divide, tmp_path, monkeypatch, most_named):
    monkeypatch.setattr(styles, "MAX_NAMED", most_named)
    asked = {"FIELDS": RATES, "POPULATION": "TotPop90", "REGIONS": 9, "BALANCE": 5}
    found = divide(GEORGIA, **asked, REPORT=str(tmp_path / "report.html"))
    areas, regions = found.areas, found.regions.set_index("region")
    people = areas.groupby("region").TotPop90.sum()
    off = 100 * (people / people.mean() - 1)
    assert len(areas) == 159 and in_one_piece(areas) and off.abs().max() <= 5
    assert (found["REGIONS_MADE"], found["LIMITS_MET"], found["MISSED"]) == (9, True, 0)
    assert found["DEVIATION"] == pytest.approx(off.abs().max())
    z = (areas[RATES] - areas[RATES].mean()) / areas[RATES].std(ddof=0)
    between = z.groupby(areas.region).transform("mean")
    assert found["EXPLAINED"] == pytest.approx((between**2).mean().mean())

    means = areas[RATES].mul(areas.TotPop90, axis=0).groupby(areas.region).sum().div(people, axis=0)
    np.testing.assert_allclose(regions[RATES], means)
    np.testing.assert_allclose(regions[["pop_total", "pct_off"]], np.c_[people, off])
    assert regions.n_areas.tolist() == areas.groupby("region").size().tolist()
    expected = areas.assign(geometry=areas.make_valid()).dissolve("region").geometry.to_numpy()
    shapes = regions.geometry.to_numpy()
    assert (shapely.area(shapes ^ expected) < 1e-9 * shapely.area(expected)).all()

    colours, same = (
        [symbol.color().name() for _, symbol in sorted(drawn(found.open(name)).items())]
        for name in ("OUTPUT", "DISSOLVED")
    )
    touching = np.argwhere(np.triu(shapely.intersects(shapes[:, None], shapes), 1))
    assert colours == same and all(colours[i] != colours[j] for i, j in touching)
    page = text_of(found["REPORT"])
    assert "Every region keeps the limits" in page and all(f"{n:,}" in page for n in people)
    assert "data:image/png" in Path(found["REPORT"]).read_text("utf-8")


@pytest.mark.parametrize("count", [4, None])
def test_sales_are_balanced_while_a_population_is_held(divide, count):
    columns, shapes = grid(12)
    columns["sales"] = [
        f"{(3 if row < 48 else 1) * value:.2f}" for row, value in enumerate(columns["d"])
    ]
    layer, least = make_layer(columns, shapes), 0.23 * sum(columns["people"])
    asked = {"REGIONS": count, "BALANCE": 5, "BALANCE_FIELD": "sales", "POPULATION": "people"}
    found = divide(layer, **asked, MIN_POPULATION=least)
    sums = found.areas.astype({"sales": float}).groupby("region")[["sales", "people"]].sum()
    assert found["LIMITS_MET"] and len(sums) == 4 and in_one_piece(found.areas)
    assert sums.people.min() >= least and (sums.sales / sums.sales.mean() - 1).abs().max() <= 0.05
    np.testing.assert_allclose(found.regions[["amount", "pop_total"]], sums)
    if count:
        assert divide(layer, **asked).regions.pop_total.min() < least


def test_a_least_population_alone_gives_as_many_as_fit(divide):
    columns, shapes = grid(6)
    layer = make_layer(columns | {"people": [100] * 36}, shapes)
    found = divide(layer, POPULATION="people", MIN_POPULATION=380)
    assert found.areas.groupby("region").people.sum().tolist() == [400] * 9
    assert in_one_piece(found.areas) and found["EXPLAINED"] is None


def test_a_miss_is_in_the_log_the_layer_the_style_and_the_report(divide, tmp_path):
    layer = make_layer({"<b>sales": [10, 10, 10]}, [box(x, 0) for x in range(3)])
    asked = {"REGIONS": 2, "BALANCE": 10, "BALANCE_FIELD": "<b>sales"}
    found = divide(layer, **asked, REPORT=str(tmp_path / "report.html"))
    assert (found["LIMITS_MET"], found["MISSED"]) == (False, 2)
    assert sorted(found.regions.miss) == [-3.5, 3.5]
    assert any("3.5 too much" in line for line in found.log.warnings)
    assert [s.symbolLayerCount() for s in drawn(found.open("DISSOLVED")).values()] == [2, 2]
    page = text_of(found["REPORT"])
    assert "2 of 2 regions miss the limits" in page and "3.5 over" in page and "3.5 short" in page
    assert "<b>sales" not in Path(found["REPORT"]).read_text("utf-8")


def test_totals_stay_out_while_empty_areas_and_parts_join(divide):
    columns, shapes = grid(8)
    table = pandas.DataFrame(columns).assign(sales=10.0, shape=shapes)
    table.loc[24:31, [*"abcd", "people"]] = 0.0  # a strip right across the layer
    table.loc[50, [*"abcd"]] = np.nan
    total = {"id": "Total", **table[[*"abcd", "people", "sales"]].sum(), "shape": None}
    parts = [
        {**table.loc[0], "shape": box(-5000, 0, 1000)},
        {**table.loc[63], "shape": box(9000, 7000, 1000), "sales": 7.0},
    ]
    table = pandas.concat([table, pandas.DataFrame([*parts, total])], ignore_index=True)
    cells = table.astype(object).where(table.notna(), None).to_dict("list")
    shapes = cells.pop("shape")
    asked = on_grid(make_layer(cells, shapes)) | {"REGIONS": 3, "BALANCE_FIELD": "sales"}
    found = divide(asked["INPUT"], **asked, BALANCE=5)
    region, whole = found.areas.region, found.areas[:64]
    assert region.isna().tolist() == [False] * 66 + [True] and in_one_piece(whole)
    assert region[[64, 65]].tolist() == region[[0, 63]].tolist()
    assert found.regions.pop_total.tolist() == whole.groupby("region").people.sum().tolist()
    assert found.regions.amount.sum() == 647 and found.regions.area.sum() == 66e6
    assert "gap" not in found.log.text and "classified" not in found.log.text.lower()


@pytest.mark.parametrize("kind", ["MultiPolygon", "Point"])
def test_points_and_polygons_that_touch_nothing(divide, kind):
    places = np.mgrid[:8, :8].reshape(2, -1).T * 1000
    shapes = [f"POINT({x} {y})" if kind == "Point" else box(x, y, 900) for x, y in places]
    found = divide(make_layer(grid()[0], shapes, kind=kind), REGIONS=4, BALANCE=0)
    assert found.areas.region.value_counts().tolist() == [16] * 4
    assert in_one_piece(found.areas, 1500)
    assert shapely.get_num_geometries(found.regions.geometry).tolist() == [16] * 4
    assert ("across the gaps" in found.log.text) == (kind != "Point")


def test_an_island_joins_the_nearest_shore_in_a_projected_layer(divide):
    shapes = [box(0, 0, 1000, 20_000), box(1000, 0, 1000, 14_000), box(2000, 0, 1000, 16_000)]
    layer = make_layer({"id": [*"abcd"]}, [*shapes, box(1500, 20_000, 1000)])
    found = divide(layer, REGIONS=2, BALANCE=0)
    assert (
        found.areas.region.tolist() == [1, 2, 2, 1]
        and "feature 4 to feature 1 (0.499 km)" in found.log.text
    )


@pytest.mark.parametrize("tile", [10, 400])
def test_faulty_outlines_dissolve_into_valid_shapes(divide, tile, monkeypatch):
    monkeypatch.setattr("geodemo.processing_provider.layers.dissolving.TILE", tile)
    columns, shapes = grid(8)
    shapes[9] = "POLYGON((1000 1000,2000 2000,2000 1000,1000 2000,1000 1000))"
    shapes[20], shapes[40], shapes[41] = box(2000, 4000, 1300), box(5000, 0, 1000, 2000), None
    found = divide(make_layer(columns, shapes), REGIONS=1)
    assert found.areas.region.tolist() == [1] * 64
    assert found.regions.is_valid.all() and found.regions.area[0] == pytest.approx(63.5e6)


@pytest.mark.parametrize("method", ["fgwc", "classify"])
def test_regions_follow_a_results_clusters(divide, method):
    result = run(method, on_grid(make_layer(*grid(9))), REPORT=None).layer
    found = divide(result, MEMBERSHIPS=True, REGIONS=3)
    assert found.areas.region.tolist() == [1] * 27 + [2] * 27 + [3] * 27
    assert found.regions.pop_total.sum() == found.areas.people.sum()
    assert found.regions[[*"abc"]].idxmax(axis=1).tolist() == [*"abc"]


def test_labels_serve_where_there_are_no_memberships(divide):
    labels = [1] * 12 + [None] + [2] * 23
    found = divide(make_layer({"cluster": labels}, grid(6)[1]), MEMBERSHIPS=True, REGIONS=2)
    assert found.areas.region.drop(12).tolist() == [1] * 12 + [2] * 23
    assert found["EXPLAINED"] == pytest.approx(1)


def test_a_variable_table_gives_rates_from_summed_counts(divide, tmp_path):
    sample = geopandas.read_file(ROOT / "resources/sample/leicester_oa_2011.gpkg", rows=150)
    sample.to_file(path := tmp_path / "city.gpkg")
    rows = {"name": ["flats", "young"], "numerator": ["u089", "u007"], "weight": [1, 3]}
    table = make_layer(rows | {"denominator": ["household_spaces", "population"]})
    found = divide(str(path), VARIABLES=table, PRESET=1, REGIONS=4)
    sums = found.areas.groupby("region")[["u089", "u007", "household_spaces", "population"]].sum()
    np.testing.assert_allclose(found.regions.flats, 100 * sums.u089 / sums.household_spaces)
    y = np.arcsinh(
        100 * np.c_[sample.u089 / sample.household_spaces, sample.u007 / sample.population]
    )
    y = pandas.DataFrame(y / np.ptp(y, axis=0) * np.sqrt([1, 3]))
    between = y.groupby(found.areas.region).transform("mean")
    assert found["EXPLAINED"] == pytest.approx(between.var().sum() / y.var().sum())


def test_a_table_of_distances_stands_in_for_geometry(tmp_path):
    layer = make_layer({"id": [*"acbd"], "people": [5] * 4})
    pairs = make_layer({"origin": [*"abc"], "destination": [*"bcd"], "km": [1.0] * 3})
    asked = {"INPUT": layer, "REGIONS": 2, "BALANCE": 0, "REPORT": str(tmp_path / "r.html")}
    found = run("regions", asked, DISTANCE_TABLE=pairs, ID_FIELD="id")
    assert found.column("region") == [1, 2, 1, 2] and found.column("n_areas", "DISSOLVED") == [2, 2]
    with pytest.raises(QgsProcessingException, match="no geometry"):
        run("regions", asked)


def test_a_second_run_on_a_shapefile_styles_its_own_field(divide, tmp_path):
    first, path = divide(make_layer(*grid(4)), REGIONS=2), str(tmp_path / "again.shp")
    run("regions", {"INPUT": first["OUTPUT"], "REGIONS": 4, "OUTPUT": path, "REPORT": None})
    layer = QgsVectorLayer(path)
    assert layer.renderer().classAttribute() == "region_b"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "a number of regions"),
        ({"MIN_POPULATION": 10}, "needs the population field"),
        ({"REGIONS": 17}, "from 16 areas"),
        ({"REGIONS": 4, "MIN_POPULATION": 1e4, "POPULATION": "people"}, "cannot be made"),
        ({"REGIONS": 15, "BALANCE": 1, "POPULATION": "people"}, r"feature \d+ alone holds"),
        ({"REGIONS": 2, "BALANCE_FIELD": "a"}, "how many per cent"),
        ({"REGIONS": 2, "MEMBERSHIPS": True}, "has no clusters"),
        ({"REGIONS": 2, "MEMBERSHIPS": True, "FIELDS": ["a"]}, "not both"),
    ],
)
def test_refusals_say_why(asked, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("regions", {"INPUT": make_layer(*grid(4))} | asked)


def test_a_ferry_is_added_to_the_touching_neighbours():
    given = {
        "INPUT": case_layer("regions_ferry_link"),
        "REGIONS": 4,
        "POPULATION": "pop",
        "BALANCE": 15,
    }
    ferry = {"ID_FIELD": "id", "DISTANCE_TABLE": case_layer("regions_ferry_link", "ferry")}
    for more, port in (({}, 0), (ferry, 28), (ferry | {"NEIGHBOURHOOD": 5}, 28)):
        found = run("regions", given | more, REPORT=None)
        regions = found.column("region")
        assert regions[31] == regions[port] != regions[28 - port] and found["LIMITS_MET"]
    assert "adds 1 link" in found.log.text and not re.search("Not in|gap", found.log.text)
    alone = run("regions", given | ferry, NEIGHBOURHOOD=7, REPORT=None)
    assert "Not in the distance table: 30" in alone.log.text


def test_no_region_hangs_together_by_an_exclave():
    given = {"REGIONS": 2, "FIELDS": "a", "POPULATION": "pop", "REPORT": None}
    dirty, clean = (
        run("regions", given, INPUT=case_layer("regions_exclave", f)) for f in ("dirty", "clean")
    )
    assert dirty.column("region") == clean.column("region")
    assert "detached part that touches other areas: 1 area" in dirty.log.text
    assert "detached" not in clean.log.text


@pytest.mark.parametrize("alike", [{}, {"FIELDS": ["a"]}])
def test_a_result_brings_its_population(alike):
    columns, shapes = grid()
    columns["people"] = [900.0] * 16 + [100.0] * 48
    result = run("classify", on_grid(make_layer(columns, shapes)), REPORT=None).layer
    found = run("regions", alike, INPUT=result, REGIONS=2, BALANCE=5, REPORT=None)
    totals = np.bincount(found.column("region"), columns["people"])[1:]
    assert totals == pytest.approx([9600] * 2, rel=0.05) and "of 'people'" in found.log.text
