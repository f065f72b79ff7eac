"""Finished maps, which a page of any kind can lay out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...checks import Array

Legend = Sequence[tuple[str, str]]  # colours and their meanings
Label = tuple[str, float, float]  # a text, and its middle as shares of the width and the height
MAX_LABEL_LENGTH = 30
SHOWN_WIDTH, SHOWN_HEIGHT = 1030, 640  # the most screen pixels that the page gives a row of maps
LETTER_WIDTH, LINE_HEIGHT = 7.5, 15  # of a label, in those pixels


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


def without_overlaps(
    labels: Iterable[Label], picture: MapPicture, across: int, spared: Array | None = None
) -> list[Label]:
    """Move a label by a line if it would cover an earlier one, or else leave it out.

    It also moves to stay in the picture, and to cover fewer of the `spared` pixels. A row of the
    page holds `across` such pictures.
    """
    height, width = picture.height, picture.width
    scale = min(SHOWN_WIDTH / across / width, SHOWN_HEIGHT / height)
    letter, line = LETTER_WIDTH / (scale * width), LINE_HEIGHT / (scale * height)
    rows, columns = np.nonzero(spared) if spared is not None else np.empty((2, 0))
    placed: list[Label] = []
    for text, x, y in labels:
        if not text:
            continue
        text = text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"
        half = min(letter * len(text) / 2, 0.5)
        x, y = min(max(x, half), 1 - half), min(max(y, line / 2), 1 - line / 2)
        rivals = [b for other, a, b in placed if abs(a - x) < letter * len(text + other) / 2]
        beside = rows[abs(columns / width - x) < half] / height
        tries = [each for each in (y, y + line, y - line) if 0 < each < 1]
        hidden = [np.sum(abs(beside - each) < line / 2) for each in tries]
        for tried in (tries[k] for k in np.argsort(hidden, kind="stable")):
            if all(abs(tried - rival) > 0.99 * line for rival in rivals):
                placed.append((text, x, tried))
                break
    return placed
