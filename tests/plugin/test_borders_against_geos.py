"""Borders on real layers, against what QgsGeometry and geocmeans find."""

import numpy as np
import pytest
from geodemo.geodemo_cluster.geometry.borders.matching import find_borders
from geodemo.geodemo_cluster.geometry.rings import read_rings
from qgis.core import QgsDistanceArea, QgsFeatureRequest, QgsProject, QgsVectorLayer
from real_layers import REAL_LAYERS, SHARED, needs_shared
from scipy import sparse

pytestmark = needs_shared


def open_layer(name):
    return QgsVectorLayer(REAL_LAYERS[name].source, name, "ogr")


def read_shapes(name, expression="true"):
    layer = open_layer(name)
    request = QgsFeatureRequest().setFilterExpression(expression)
    return [feature.geometry() for feature in layer.getFeatures(request)]


def borders_of(shapes, lonlat=False):
    return find_borders(read_rings([bytes(shape.asWkb()) for shape in shapes]), lonlat)


def pairs(table):
    return set(zip(*sparse.triu(table).nonzero(), strict=True))


def intersections(shapes):
    shapes = [shape if shape.isEmpty() else shape.makeValid() for shape in shapes]
    boxes = [shape.boundingBox() for shape in shapes]
    low = np.array([(box.xMinimum(), box.yMinimum()) for box in boxes])
    high = np.array([(box.xMaximum(), box.yMaximum()) for box in boxes])
    common = {
        (i, j): shapes[i].intersection(shapes[j])
        for i in range(len(shapes))
        for j in np.flatnonzero(((low <= high[i]) & (high >= low[i])).all(axis=1))
        if i < j
    }
    return {pair: shape for pair, shape in common.items() if not shape.isEmpty()}


@pytest.mark.parametrize(
    "name, most_missed, most_of_other_length",
    [
        ("georgia_counties_1990", 0, 0),
        ("leeds_msoa", 0, 0),
        ("lyon_iris", 0, 4),  # slivers, which GEOS leaves out
        ("world_countries", 0, 11),  # narrow estuaries
        ("us_counties", 1, 9),  # rings that cross themselves
    ],
)
def test_neighbours_and_lengths(name, most_missed, most_of_other_length):
    shapes = read_shapes(name)
    found, common = borders_of(shapes), intersections(shapes)
    lengths = {pair: shape.length() for pair, shape in common.items() if shape.length() > 0}
    for table, expected in [(found.touching, common), (found.lengths, lengths)]:
        assert pairs(table) <= expected.keys()
        assert len(expected.keys() - pairs(table)) <= most_missed
    ratios = np.array([found.lengths[pair] / length for pair, length in lengths.items()])
    assert (np.abs(ratios - 1) > 1e-6).sum() <= most_of_other_length


def test_queen_neighbours_of_geocmeans():
    path = SHARED / "reference" / "geocmeans_sfcm" / "neighbours.csv"
    expected = np.sort(np.loadtxt(path, dtype=int, delimiter=",", skiprows=1))
    assert pairs(borders_of(read_shapes("lyon_iris")).touching) == set(map(tuple, expected))


def test_tracts_that_overlap_across_a_state_line():
    shapes = read_shapes("us_tracts_2000", "id LIKE '01%' OR id LIKE '13%'")
    found, common = borders_of(shapes), intersections(shapes)
    assert common.keys() <= pairs(found.touching)
    overlapping = [(i, j) for i, j in common if shapes[i].overlaps(shapes[j])]
    assert len(overlapping) > 10
    for i, j in overlapping:
        outline = shapes[i].convertToType(shapes[i].type().Line, True)
        along = outline.intersection(shapes[j].buffer(1e-6, 2)).length()
        assert found.lengths[i, j] > 0
        assert found.lengths[i, j] == pytest.approx(along, rel=0.02, abs=1e-5)


def test_kilometres_match_the_ellipsoid():
    shapes = read_shapes("us_counties", "id LIKE '27%'")
    ruler = QgsDistanceArea()
    ruler.setSourceCrs(open_layer("us_counties").crs(), QgsProject.instance().transformContext())
    ruler.setEllipsoid("EPSG:7019")
    lengths, common = borders_of(shapes, lonlat=True).lengths, intersections(shapes)
    assert len(common) > 200
    for pair, shape in common.items():
        assert lengths[pair] == pytest.approx(ruler.measureLength(shape) / 1000, rel=0.005)
