"""Shared borders between polygons."""

from collections.abc import Iterable
from typing import Any

from .matching import Borders, find_borders
from .rings import read_rings


def shared_borders(shapes: Iterable[Any], lonlat: bool = False) -> Borders:
    """From one shape for each area: WKB, an object with `.wkb` such as shapely's, or None."""
    return find_borders(read_rings(list(shapes)), lonlat)
