"""Shapes and places: WKB, the globe, centroids, polygons, shared borders and overlays."""

from .blocks import compact_blocks
from .centroids import centroids as shape_centroids
from .geoseries import GeoShapes
from .globe import ToLonLat, on_globe
from .meridian import whole_turns
from .overlay.circles import MAX_RADIUS_KM
from .overlay.engine import GeometryEngine
from .overlay.plane import pick_shapes

__all__ = [
    "MAX_RADIUS_KM",
    "GeoShapes",
    "GeometryEngine",
    "ToLonLat",
    "compact_blocks",
    "on_globe",
    "pick_shapes",
    "shape_centroids",
    "whole_turns",
]
