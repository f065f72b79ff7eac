"""Maps as PNG pictures: of the land, of the people, and of the largest cities."""

from .area_map import INK, AreaMap
from .atlas import Atlas
from .pictures import Label, Legend, MapFigure, MapPicture

__all__ = ["INK", "AreaMap", "Atlas", "Label", "Legend", "MapFigure", "MapPicture"]
