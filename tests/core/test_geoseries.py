import numpy as np
import pytest

from geodemo_cluster.geometry.geoseries import read_geoseries

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")


@pytest.mark.parametrize(
    ("crs", "xy", "expected"),
    [
        (4326, (10, 50), (10, 50)),
        (27700, (400_000, -100_000), (-2, 49)),
        ("EPSG:27700+5701", (400_000, -100_000), (-2, 49)),
        (4807, (10, 50), (9, 45)),  # grads
        (27572, (600_000, 2_200_000), (0, 46.8)),  # projected from grads
        (None, (500, 700), (500, 700)),
        ('LOCAL_CS["site",UNIT["metre",1]]', (500, 700), (500, 700)),
    ],
)
def test_centroids_are_degrees_in_the_crs_own_system(crs, xy, expected):
    square = shapely.Point(xy).buffer(0.5, cap_style="square")
    found = read_geoseries(geopandas.GeoSeries([square, None], ["a", "b"], crs))
    np.testing.assert_allclose(found.centroids(), [expected, (np.nan, np.nan)], atol=1e-6)
    assert list(found.ids) == ["a", "b"] and found.in_degrees == (crs in (4326, 4807))
