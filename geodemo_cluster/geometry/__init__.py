"""Shapes and places: WKB, centroids, shared borders and overlays."""

from .centroids import on_globe
from .geoseries import GeoShapes
from .overlay.circles import MAX_KM
from .overlay.engine import GeometryEngine
from .overlay.plane import picked

__all__ = ["MAX_KM", "GeoShapes", "GeometryEngine", "on_globe", "picked"]
