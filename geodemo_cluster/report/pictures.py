"""Finished maps, which a page of any kind can lay out."""

from collections.abc import Sequence
from dataclasses import dataclass

Legend = Sequence[tuple[str, str]]  # colours and their meanings
Label = tuple[str, float, float]  # a text, and its middle as shares of the width and the height


@dataclass(frozen=True)
class MapPicture:
    """One PNG picture. It holds no text: the page sets the caption and lays the labels over it."""

    png: bytes
    width: int  # in pixels
    height: int
    caption: str = ""
    scale_bar: tuple[str, float] | None = None  # a round distance, and its share of the width
    labels: Sequence[Label] = ()


@dataclass(frozen=True)
class MapFigure:
    """The views of one map. It has more than the land only if dense areas are too small to see."""

    land: MapPicture
    people: MapPicture | None = None  # which gives each person the same ink
    cities: Sequence[MapPicture] = ()  # squares, the largest city first
    legend: Legend = ()
