"""What the web map's file holds. tests/web drives it in a browser."""

import numpy as np
import pytest
from real_layers import LEICESTER
from web_content import content_of, vertices_of

from geodemo_cluster import AreaClassifier, KMeans
from geodemo_cluster.report import NoWebMapError, classification_web_map, web_map, web_outlines

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
pytestmark = pytest.mark.skipif(not web_map.LIBRARY.is_dir(), reason="needs `make library`")


def with_values(shapes, crs=27700, **columns):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, len(shapes)))
    columns = {"a": a + 5 * (np.arange(len(a)) % 2), "b": b} | columns
    return geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=crs)


def strip(count=12, **columns):
    x = 400_000 + 100 * np.arange(count)
    return with_values(shapely.box(x, 300_000, x + 100, 300_100), **columns)


def published(areas, n_clusters=2, **more):
    settings = {"n_clusters": n_clusters, "method": KMeans(), "scaling": None}
    return content_of(
        classification_web_map(AreaClassifier(["a", "b"], **settings).fit(areas), **more)
    )


def polygons_of(content):
    """Each ring as a polygon in cells, and its area's number."""
    numbers = content["numbers"]
    xy = np.column_stack([numbers["eastSteps"], numbers["southSteps"]]).cumsum(axis=0)
    rings = np.split(xy, numbers["ringSizes"].cumsum()[:-1])
    owners = np.repeat(np.arange(len(numbers["ringCounts"])), numbers["ringCounts"])
    return np.array([shapely.Polygon(ring) for ring in rings]), owners


@pytest.mark.filterwarnings("ignore:Values are missing")
def test_it_holds_no_values_of_single_areas():
    areas = strip(manager_name=[f"Ann {k}" for k in range(12)], note=[f"{k}@x" for k in range(12)])
    areas.loc[11, "a"] = 777  # a cluster of its own
    areas.loc[[2, 4, 6, 8, 10], "b"] = np.nan  # which leaves one value in a cluster
    content = published(areas, 3)
    assert content["texts"] == {"codes": [str(k) for k in range(12)]}
    shapes = {"eastSteps", "southSteps", "ringSizes", "ringCounts"}
    assert content["numbers"].keys() - shapes == {"level1", "isPoorFit"}
    groups = content["levels"][0]["groups"]
    charted = {group["size"]: sorted(bar[1] for bar in group["bars"]) for group in groups}
    assert charted == {6: ["a"], 5: ["a", "b"], 1: []} and "777" not in str(groups)


def test_it_takes_plain_codes_and_names_and_any_that_are_chosen():
    areas = strip(SA1_MAIN=[f"10{k}" for k in range(12)], NAMELSAD="Elm", who=list("abcdefghijkl"))
    assert [values[1] for values in published(areas)["texts"].values()] == ["101", "Elm"]
    assert published(areas, name_field="who")["texts"]["names"] == list(areas.who)


def test_simplified_neighbours_still_meet(monkeypatch):
    cells = geopandas.read_file(LEICESTER).geometry[:150].centroid
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(cells)))
    island = cells[70].centroid.buffer(cells[70].centroid.distance(cells[70].boundary) / 3)
    cells = shapely.segmentize([*cells[:70], cells[70] - island, *cells[71:], island], 4)
    wavy = shapely.transform(cells, lambda xy: (xy + 3 * np.sin(xy[:, ::-1] / 25)).round(3))
    monkeypatch.setattr(web_outlines, "MAX_VERTICES", 5000)
    content = published(with_values(wavy, crs=None))
    assert 4000 < content["numbers"]["ringSizes"].sum() <= 5000
    assert shapely.get_num_coordinates(wavy).sum() > 50_000
    rings, owners = polygons_of(content)
    signed = shapely.area(rings) * np.where(shapely.is_ccw(shapely.get_exterior_ring(rings)), 1, -1)
    whole, sizes = shapely.union_all(shapely.make_valid(rings)), np.bincount(owners, signed)
    assert not whole.interiors and sizes.sum() == pytest.approx(whole.area, rel=1e-9)
    assert sizes / sizes.sum() == pytest.approx(shapely.area(wavy) / shapely.area(wavy).sum(), 0.05)


def test_shapes_lie_on_wgs84_and_odd_ones_are_kept():
    areas = strip()
    areas.loc[[3, 4, 5], "geometry"] = [
        None,
        areas.geometry[4].exterior,
        areas.geometry[5].centroid,
    ]
    content = published(areas)
    assert content["numbers"]["ringCounts"].tolist() == [1, 1, 1, 0, *[1] * 8]
    assert content["numbers"]["ringSizes"].tolist() == [4, 4, 4, 1, 1, *[4] * 6]
    point = areas.to_crs(4326).geometry[5]
    assert vertices_of(content)[13] == pytest.approx([point.x, point.y], abs=1e-5)


def test_another_planet_gets_no_street_map():
    assert not published(strip().set_crs("IAU_2015:49910", allow_override=True))["isOnGlobe"]


def test_it_says_why_it_cannot_be_made(monkeypatch, tmp_path):
    with pytest.raises(NoWebMapError, match="shapes or points"):
        published(strip().drop(columns="geometry"))
    monkeypatch.setattr(web_map, "LIBRARY", tmp_path)
    with pytest.raises(NoWebMapError, match="make library"):
        published(strip())
