"""Maps as PNG pictures: of the land, of the people, and of the largest cities."""

from .area_map import INK, AreaMap
from .atlas import LABEL_RISE, Atlas
from .cities import SWATCH
from .pictures import Label, Legend, MapFigure, MapPicture

__all__ = [
    "INK",
    "LABEL_RISE",
    "SWATCH",
    "AreaMap",
    "Atlas",
    "Label",
    "Legend",
    "MapFigure",
    "MapPicture",
]
