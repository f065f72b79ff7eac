"""The overlays in NumPy, against shapely and pyproj."""

import numpy as np
import pytest
from real_layers import SHARED, needs_shared

from geodemo_cluster import uses
from geodemo_cluster.geometry.boxes import meet, meeting_boxes
from geodemo_cluster.geometry.geoseries import read_geoseries
from geodemo_cluster.geometry.overlay.engine import GeometryEngine
from geodemo_cluster.geometry.overlay.plane import Plane
from geodemo_cluster.geometry.overlay.points import holder_of
from geodemo_cluster.geometry.overlay.shares import overlap_shares

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")


def plane_of(shapes, crs=None):
    return Plane(read_geoseries(geopandas.GeoSeries(shapes, crs=crs)), GeometryEngine())


def shares_of(areas, zones, crs=None, zones_crs=None):
    other = plane_of(zones, zones_crs or crs).shapes
    return overlap_shares(plane_of(areas, crs), np.arange(len(areas)), other)[0].toarray()


def odd_shapes(rng, count):
    """On whole numbers, so that borders coincide. Some have holes or parts, and some cross."""
    shapes = []
    for _ in range(count):
        corners = rng.integers(0, 7, (rng.integers(3, 8), 2)) + rng.integers(0, 8, 2)
        outer, (x, y) = shapely.MultiPoint(corners).convex_hull, corners.mean(axis=0)
        bowtie = shapely.Polygon(corners[0] + [(0, 0), (4, 4), (4, 0), (0, 2)])
        parts = shapely.MultiPolygon([shapely.box(x, y, x + 3, y + 2), shapely.box(5, 5, 8, 8)])
        choices = [outer, outer - shapely.Point(x, y).buffer(0.7), bowtie, parts]
        shapes.append(choices[rng.integers(4)])
    return [shape for shape in shapes if "Polygon" in shape.geom_type and not shape.is_empty]


def valid(shapes):
    return np.array([shapely.union_all(shapely.make_valid(shapely.get_parts(s))) for s in shapes])


@pytest.mark.parametrize("seed", range(4))
def test_shares_and_holders_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    areas, zones = odd_shapes(rng, 30), odd_shapes(rng, 20)
    whole = valid(areas)[:, None]
    expected = shapely.area(shapely.intersection(whole, valid(zones))) / shapely.area(whole)
    np.testing.assert_allclose(shares_of(areas, zones), expected, atol=1e-9)
    xy, plane = rng.uniform(0, 14, (500, 2)), plane_of(areas)
    inside = shapely.contains(whole, shapely.points(xy))
    found = holder_of(plane, plane.polygons(plane.shapes, np.arange(len(areas))), xy)
    assert list(found) == list(np.where(inside.any(axis=0), inside.argmax(axis=0), -1))


def test_boxes_of_any_sizes_meet_once():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 99, (2, 300, 2))
    a, b = np.dstack([corners, corners + rng.lognormal(0, 2, (2, 300, 2)).round()])
    expected = [(i, j) for i in range(300) for j in np.flatnonzero(meet(a[[i]], b))]
    assert sorted(zip(*meeting_boxes(a, b), strict=True)) == expected


def test_every_corner_and_border_of_a_grid_is_in_an_area_that_touches_it():
    squares = np.array([shapely.box(x, y, x + 1, y + 1) for x in range(3) for y in range(3)])
    xy, plane = np.mgrid[:7, :7].reshape(2, -1).T / 2, plane_of(squares)
    found = holder_of(plane, plane.polygons(plane.shapes, np.arange(9)), xy)
    assert (found >= 0).all() and shapely.intersects(squares[found], shapely.points(xy)).all()


@pytest.mark.parametrize("crs", [4326, 3857])
def test_shares_are_those_on_the_globe(crs):
    area, south = (geopandas.GeoSeries([shapely.box(0, 60, 4, top)], crs=4326) for top in (64, 62))
    low, middle, high = np.sin(np.radians([60, 62, 64]))
    found = shares_of(list(area.to_crs(crs)), list(south), crs, 4326)
    assert found[0, 0] == pytest.approx((middle - low) / (high - low), abs=5e-4)


@pytest.mark.parametrize("crs", [4326, 3857, 3460])
@pytest.mark.parametrize("sites_crs", [4326, 3857])
def test_a_radius_is_in_true_kilometres_even_across_180_degrees(crs, sites_crs):
    squares = [shapely.box(179, -18, 180, -16), shapely.box(-180, -18, -179, -16)]
    areas = geopandas.GeoDataFrame({"cluster": [1, 2]}, geometry=squares, crs=4326)
    globe = areas.crs.get_geod()
    areas["km2"] = [abs(globe.geometry_area_perimeter(s.segmentize(0.1))[0]) / 1e6 for s in squares]
    areas.geometry = areas.segmentize(0.1)
    site = geopandas.GeoDataFrame(geometry=[shapely.Point(179.9999, -17)], crs=4326)
    found = uses.catchments(areas.to_crs(crs), site.to_crs(sites_crs), "km2", 20).to_frame()
    assert found["pop"][0] == pytest.approx(400 * np.pi, rel=5e-4)
    assert found.share_1[0] == pytest.approx(50, abs=0.1)


WIDE = [
    shapely.box(-100, -60, 100, 80),
    shapely.box(-140, -60, 140, 80),
    shapely.box(-179, -80, 179, 33),
    shapely.box(-180, -80, 180, 80),
    shapely.box(-170, 31, 170, 33),
    shapely.box(-83, -60, 150, 80),
    shapely.box(-170, -60, 170, 80) - shapely.box(-84, 32, 120, 33),
    shapely.Polygon([(-175, 32), (175, 32), (175, 70), (-175, 70)]).segmentize(40),
    shapely.Polygon([(179, 32), *((x, 40) for x in range(179, -180, -2)), (-179, 32)]),
    shapely.box(0, -60, 170, 80),
]


@pytest.mark.parametrize("crs", [4326, 3857, 3832, 5070, 32617])
@pytest.mark.parametrize("zones_crs", [4326, 3857])
def test_a_wide_zone_is_read_as_drawn(crs, zones_crs):
    corners = np.mgrid[-86:-80:0.7, 30:35:0.7].reshape(2, -1)
    areas = shapely.box(*corners, *(corners + 0.2))
    expected = shapely.area(shapely.intersection(areas[:, None], WIDE)) / 0.04
    areas = geopandas.GeoSeries(areas, crs=4326).segmentize(0.05).to_crs(crs)
    zones = geopandas.GeoSeries(WIDE, crs=4326).to_crs(zones_crs)
    found = shares_of(list(areas), list(zones), crs, zones_crs)
    np.testing.assert_allclose(found, expected, atol=3e-3)


@pytest.mark.parametrize("crs", [4326, 3857, 3832, 3460])
@pytest.mark.parametrize("ccw", [False, True])
def test_a_zone_that_crosses_180_degrees_is_joined_up(crs, ccw):
    def wrapped(shapes):
        return shapely.transform(shapes, lambda xy: xy - (xy[:, :1] > 180) * (360, 0))

    corners = np.mgrid[176.1:184:0.7, -20:-14:0.7].reshape(2, -1)
    areas, disc = shapely.box(*corners, *(corners + 0.2)), shapely.Point(180.1, -17).buffer(2.5)
    zones = [
        shapely.box(179, -18, 181, -16, ccw=ccw),
        disc - shapely.box(178.5, -18, 179.5, -16) - shapely.box(180.5, -18, 181.5, -16),
        shapely.box(20, -18, 300, 10, ccw=ccw).segmentize(3),
    ]
    expected = shapely.area(shapely.intersection(areas[:, None], zones)) / 0.04
    areas = geopandas.GeoSeries(wrapped(shapely.segmentize(areas, 0.05)), crs=4326).to_crs(crs)
    found = shares_of(list(areas), list(wrapped(np.array(zones))), crs, 4326)
    np.testing.assert_allclose(found, expected, atol=3e-3)


@needs_shared
def test_real_counties_with_invalid_and_empty_shapes():
    areas = geopandas.read_file(SHARED / "data" / "us_counties.gpkg").assign(cluster=1)
    flat, rng = areas.to_crs(5070), np.random.default_rng(0)
    zones = flat[~areas.is_valid].centroid.buffer(60_000).reset_index(drop=True)
    flat.geometry = flat.make_valid()
    expected = [(flat.intersection(z).area / flat.area * flat.population).sum() for z in zones]
    found = uses.catchments(areas, zones.to_frame("geometry"), "population")
    np.testing.assert_allclose(found.populations, expected, rtol=5e-3)
    places = shapely.points(rng.uniform((-125, 25), (-67, 49), (20_000, 2)))
    customers = geopandas.GeoDataFrame(geometry=places, crs=areas.crs)
    joined = customers.sjoin(areas.set_geometry(areas.make_valid()))
    counts = np.bincount(joined.index_right, minlength=len(areas))
    assert list(uses.market(areas, customers, "population").to_frame().actual) == list(counts)
