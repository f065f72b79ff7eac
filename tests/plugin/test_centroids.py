import numpy as np
import pytest
from geodemo.geodemo_cluster import InputError
from geodemo.geodemo_cluster.geometry.centroids import centroids
from geodemo.processing_provider.layers.globe import LonLatTransform
from helpers import GEORGIA, ON_GEORGIA, box, run
from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsGeometry, QgsProject


def centroid(shape, crs="EPSG:4326"):
    wkb = (QgsGeometry.fromWkt(shape) if isinstance(shape, str) else shape).asWkb().data()
    system = QgsCoordinateReferenceSystem(crs)
    to_lonlat = LonLatTransform.from_crs(system)
    return centroids([wkb], to_lonlat, system.isGeographic(), "feature {}".format, crs)[0]


def parts(*shapes):
    return QgsGeometry.collectGeometry([QgsGeometry.fromWkt(shape) for shape in shapes])


def test_parts_on_both_sides_of_180():
    lon, lat = centroid(parts(box(177, 50, 3, 1), box(-180, 50, 1)))
    assert (lon, lat) == pytest.approx((179, 50.5), abs=0.01)


def test_ring_that_jumps_at_180():
    lon, lat = centroid("POLYGON((177 0,-179 0,-179 2,177 2,177 0))")
    assert (lon, lat) == pytest.approx((179, 1))


def test_polar_cap_does_not_count_as_a_jump():
    assert centroid(box(-180, -90, 360, 20)) == pytest.approx([0, -80])


def test_parts_are_weighed_by_their_area_on_the_globe_in_any_crs():
    shape = parts(box(0, -0.5), box(0, 59.5))
    expected = np.degrees(np.arctan2(0.5 * np.sin(np.pi / 3), 1.25))
    assert centroid(shape)[1] == pytest.approx(expected, abs=0.01)
    systems = map(QgsCoordinateReferenceSystem, ("EPSG:4326", "EPSG:3857"))
    shape.transform(QgsCoordinateTransform(*systems, QgsProject.instance()))
    assert centroid(shape, "EPSG:3857")[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("crs", "point"), [("EPSG:27572", "POINT(600000 2200000)"), ("EPSG:4807", "POINT(0 52)")]
)
def test_systems_in_grads(crs, point):
    assert centroid(point, crs) == pytest.approx([0, 46.8], abs=1e-6)


def test_no_crs_is_planar():
    assert centroid(parts(box(1000, 0, 2), box(1010, 0, 2)), "") == pytest.approx([1006, 1])


@pytest.mark.parametrize(("crs", "x"), [("EPSG:4326", 4e5), ("EPSG:32616", 1e12)])
def test_wrong_crs_is_named(crs, x):
    with pytest.raises(InputError, match=f"feature 0.*{crs}"):
        centroid(f"POINT({x} 3500000)", crs)


@pytest.mark.parametrize("crs", ["EPSG:4269", "EPSG:3857", "EPSG:2263"])
def test_crs_does_not_change_the_result(crs):
    moved = run("native:reprojectlayer", {"INPUT": GEORGIA, "TARGET_CRS": crs}).layer
    found = run("fgwc", ON_GEORGIA, INPUT=moved).memberships(4)
    np.testing.assert_allclose(found, run("fgwc", ON_GEORGIA).memberships(4), atol=2e-3)
