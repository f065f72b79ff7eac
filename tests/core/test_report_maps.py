import io

import numpy as np
import pytest

from geodemo_cluster.geometry.geoseries import read_geoseries
from geodemo_cluster.report.maps import AreaMap

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
Image = pytest.importorskip("PIL.Image")


def drawn(shapes, crs=27700):
    read = read_geoseries(geopandas.GeoSeries(shapes, crs=crs))
    return AreaMap.from_shapes(read, np.arange(len(shapes)), read.centroids())


@pytest.mark.parametrize("seed", range(3))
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
