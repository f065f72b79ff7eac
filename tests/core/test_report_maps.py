import base64
import io
import re

import numpy as np
import pytest

from geodemo_cluster import uses
from geodemo_cluster.geometry.geoseries import read_geoseries
from geodemo_cluster.report.map_classes import TARGET_COLOUR
from geodemo_cluster.report.maps import INK, AreaMap
from geodemo_cluster.report.uses import catchments_report, lookalikes_report

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
Image = pytest.importorskip("PIL.Image")


def drawn(shapes, crs=27700):
    read = read_geoseries(geopandas.GeoSeries(shapes, crs=crs))
    return AreaMap.from_shapes(read, np.arange(len(shapes)), read.centroids())


@pytest.mark.parametrize("seed", range(2))
def test_each_pixel_has_the_area_that_geos_finds_there(seed):
    rng, frame = np.random.default_rng(seed), shapely.box(0, 0, 1560, 1000)  # a metre to a pixel
    seeds = shapely.multipoints(rng.uniform(0, 1000, (30, 2)))
    cells = shapely.voronoi_polygons(seeds, extend_to=frame)
    holes = shapely.union_all(shapely.buffer(shapely.points(rng.uniform(50, 950, (40, 2))), 20))
    shapes = [None, *shapely.difference(shapely.intersection(cells.geoms, frame), holes)]
    found = drawn(shapes)
    rows, columns = rng.integers(0, 1040, 3000), rng.integers(0, 1600, 3000)
    expected, points = np.full(3000, -1), shapely.points(columns - 19.5, 1019.5 - rows)
    inside, areas = shapely.STRtree(shapes).query(points, "within")
    expected[inside] = areas
    assert (found.owners[rows, columns] == expected).mean() > 0.998
    assert found.km_across == pytest.approx(1.6, rel=0.01)
    assert found.scale_bar() == ("200 m", pytest.approx(1 / 8, rel=0.01))


def test_areas_across_the_antimeridian_lie_together_at_their_true_size():
    found = drawn([shapely.box(179, 60, 180, 61), shapely.box(-180, 60, -179, 61)], 4326)
    west, east = (np.nonzero(found.owners == area)[1] for area in (0, 1))
    assert 0 < east.min() - west.max() < 3
    km2 = len(west) * (found.km_across / found.owners.shape[1]) ** 2
    assert km2 == pytest.approx(111.2**2 * np.cos(np.radians(60.5)), rel=0.01)


@pytest.mark.parametrize("count", [3, 300])
def test_a_png_reader_sees_every_area_in_its_colour(count):
    shapes = [shapely.box(0, 0, 5000, 5000), shapely.box(9000, 0, 9000.1, 0.1)]
    shapes += [shapely.Point(6000 + 9 * k, 4000) for k in range(count - 2)]
    colours = [f"#{1000 * k:06x}" for k in range(count)]
    picture = Image.open(io.BytesIO(drawn(shapes).png(np.arange(count), colours))).convert("RGB")
    assert {"#" + bytes(rgb).hex() for _, rgb in picture.getcolors(999)} >= set(colours)


def test_no_shapes_give_no_map_and_one_point_gives_one():
    assert drawn([None, None]) is None
    assert (AreaMap.from_points(np.zeros((2, 2)), lonlat=True).owners >= 0).any()


def picture_of(png):
    """The colour of each pixel, as #rrggbb in one number."""
    return np.array(Image.open(io.BytesIO(png)).convert("RGB")) @ (1 << 16, 1 << 8, 1)


def map_in(page):
    return picture_of(base64.b64decode(re.search('base64,([^"]+)', page)[1]))


def test_mercator_is_redrawn_with_equal_areas():
    squares = geopandas.GeoSeries([shapely.box(0, 20, 2, 22), shapely.box(0, 50, 2, 52)], crs=4326)
    south, north = np.bincount(drawn(list(squares.to_crs(3857)), 3857).owners.ravel() + 1)[1:]
    assert north / south == pytest.approx(np.cos(np.radians(51)) / np.cos(np.radians(21)), rel=0.03)


def test_a_line_is_drawn_from_end_to_end():
    owners = drawn([shapely.LineString([(0, 0), (900, 0)])]).owners
    assert (owners == 0).any(axis=0)[20:-20].all()


def test_one_chosen_area_shows_among_a_hundred_thousand():
    x, y = np.random.default_rng(0).uniform(0, 1000, (2, 100_000))
    x[0] = 200_000  # so that the others share a few pixels
    areas = geopandas.GeoDataFrame({"a": y}, geometry=shapely.points(x, y), crs=27700)
    page = lookalikes_report(uses.lookalikes(areas, np.arange(len(x)) == 5, ["a"]))
    assert int(TARGET_COLOUR[1:], 16) in map_in(page) and "Chosen areas" in page


def test_catchments_are_outlined_and_named_over_the_areas_that_they_reach():
    squares = [shapely.box(x, 0, x + 1000, 1000) for x in (0, 1000, 9000)]
    areas = geopandas.GeoDataFrame({"cluster": [1, 2, 1]}, geometry=squares, crs=32630)
    zones = [shapely.box(500, 250, 1500, 750)] * 2
    sites = geopandas.GeoDataFrame({"name": ["<b>", "Twin"]}, geometry=zones, crs=32630)
    page = catchments_report(uses.catchments(areas, sites.to_crs(4326)))
    rows, columns = np.nonzero(map_in(page) == int(INK[1:], 16))
    box = [columns.min(), columns.max(), rows.min(), rows.max()]
    assert box == pytest.approx([410, 1190, 215, 605], abs=2) and len(rows) > 2 * 2300
    labels = re.findall(r'left:([\d.]+)%;top:([\d.]+)%">([^<]+)', page)
    assert [(x, text) for x, _, text in labels] == [("50.0", "&lt;b&gt;"), ("50.0", "Twin")]
    assert labels[0][1] != labels[1][1]


def test_a_region_is_numbered_inside_and_hatched_if_marked():
    inner = shapely.box(100, 100, 900, 900)
    found = drawn([shapely.box(0, 0, 1000, 1000) - inner, inner])
    height, width = found.owners.shape
    places = {k: (round(y * height), round(x * width)) for k, (x, y) in found.middles().items()}
    assert [found.owners[places[k]] for k in (0, 1)] == [0, 1]
    png = found.with_borders(np.array([False, True])).png(np.arange(2), ["#ff0000", "#00ff00"])
    is_ink = picture_of(png) == int(INK[1:], 16)
    assert 0 < is_ink[found.owners == 0].mean() < 0.03 < 0.15 < is_ink[found.owners == 1].mean()
