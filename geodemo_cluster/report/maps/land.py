"""Drawing the land: the mainland, with any far parts in boxes beside it, and closer views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from ...geometry.globe import EARTH_RADIUS_KM, unit_vectors
from .area_map import AreaMap, Box
from .far_parts import GAP, find_far_parts, find_room, nearest_core
from .projection import Projection
from .raster import MAX_BOX, WIDTH, PixelFrame
from .source import Cutting, PathSource

INSET_SIDE = 520  # pixels
STEPS_IN_A_PIXEL = 3  # of the grid that vertices move to


@dataclass(frozen=True)
class Layers:
    """All that a map shows."""

    areas: PathSource
    outlines: PathSource  # traced in ink
    marks: Array  # points that get a square of ink
    on_top: Array | None  # where areas are too small to show them all, the highest numbers win
    projection_for: Callable[[Array], Projection]  # from some of the `coords`
    coords: Array  # of each area
    weights: Array  # of each area, in finding the mainland

    def boxes(self, projection: Projection) -> Array:
        """Project the boxes of the areas' paths, and then those of the outlines."""
        return np.hstack([self.areas.boxes(projection), self.outlines.boxes(projection)])

    def paint(
        self, cuttings: Sequence[Cutting], frames: Sequence[PixelFrame] = ()
    ) -> list[tuple[AreaMap, PixelFrame]]:
        """Paint each cutting. Without `frames`, the first is fitted, and the others are boxes."""
        count = len(self.areas.areas)
        areas = self.areas.cut([replace(c, chosen=c.chosen[:count]) for c in cuttings])
        outlines = self.outlines.cut([replace(c, chosen=c.chosen[count:]) for c in cuttings])
        found: list[tuple[AreaMap, PixelFrame]] = []
        for k, projection in enumerate(cutting.projection for cutting in cuttings):
            scale = None
            if found:  # in the units of this projection
                main, first = found[0]
                km = projection.is_equal_area and main.km_across
                scale = km / EARTH_RADIUS_KM / first.width if km else first.pixel
            frame = frames[k] if frames else PixelFrame.around(areas[k] + outlines[k], scale)
            marks = projection.project(self.marks) if len(self.marks) else self.marks
            drawn = AreaMap.paint(frame, areas[k], outlines[k], self.on_top, marks)
            across = projection.km_across(frame.middle, frame.width * frame.pixel)
            found.append((replace(drawn, km_across=across), frame))
        return found


@dataclass(frozen=True)
class Land:
    """A picture of all the areas, and where each lies in it."""

    area_map: AreaMap
    spots: Array  # (2, areas): the middle of each one's largest path, in pixels
    parts: Array  # by area: 0 on the mainland, then the far boxes from 1, and -1 if not drawn
    layers: Layers
    mainland: Cutting
    frame: PixelFrame  # the mainland's
    boxes: Array  # of the paths, in the mainland's projection
    shift: int  # the mainland's first column

    @classmethod
    def draw(cls, layers: Layers, is_on_globe: bool) -> "Land | None":
        """Draw the layers, or give None if no area has a place."""
        areas = np.append(layers.areas.areas, np.full(len(layers.outlines.areas), -1))
        if not layers.weights.any():
            return None
        first = _first_projection(layers, is_on_globe)
        boxes = layers.boxes(first)
        is_drawn = np.isfinite(boxes).all(axis=0)
        is_drawn[: len(layers.areas.areas)] &= layers.areas.areas >= 0
        largest = _largest_paths(areas, boxes, is_drawn)
        weights, parts = np.zeros(len(areas)), np.where(is_drawn, 0, -1)
        weights[largest] = layers.weights[areas[largest]]
        if not weights.any():
            return None
        weights[len(layers.areas.areas) :] = 1e-9  # an outline is never a speck to leave out
        if not first.is_of_the_world:
            parts[is_drawn] = find_far_parts(boxes[:, is_drawn], weights[is_drawn])
        corners = np.vstack([layers.areas.corners(), layers.outlines.corners()])
        cuttings, own_boxes = [], []
        for part in range(parts.max() + 1):
            members = areas[largest[parts[largest] == part]]
            projection = (
                layers.projection_for(layers.coords[members])
                if part == 0
                else first.centred_on(corners[parts == part])
            )
            own_boxes.append(boxes if projection == first else layers.boxes(projection))
            own = own_boxes[-1][:, parts == part]
            side = np.nanmax(np.nanmax(own[2:], axis=1) - np.nanmin(own[:2], axis=1))
            step = side / (STEPS_IN_A_PIXEL * (MAX_BOX if part else WIDTH)) or 1e-9
            cuttings.append(Cutting(parts == part, projection, step))
        painted = layers.paint(cuttings)
        whole, places = _pasted([drawn for drawn, _ in painted])
        spots, part_of_area = np.zeros((2, len(layers.weights))), np.full(len(layers.weights), -1)
        for part, (_, frame) in enumerate(painted):
            paths = largest[parts[largest] == part]
            middles = (own_boxes[part][:2, paths] + own_boxes[part][2:, paths]).T / 2
            inside = np.nan_to_num(frame.locate(middles)).T.clip(0, (frame.width, frame.height))
            spots[:, areas[paths]] = (inside + places[part][1::-1]).T
            part_of_area[areas[paths]] = part
        main = cuttings[0], painted[0][1], own_boxes[0], places[0][1]
        return cls(whole, spots, part_of_area, layers, *main)

    def close_ups(self, squares: Sequence[tuple[Array, float]]) -> list[AreaMap]:
        """Draw squares of the mainland anew. Each is its middle and half its side, in pixels."""
        frames, cuttings, frame = [], [], self.frame
        for spot, reach in squares:
            offset = spot - (self.shift + frame.width / 2, frame.height / 2)
            middle, half = frame.middle + offset * (frame.pixel, -frame.pixel), reach * frame.pixel
            frames.append(PixelFrame(middle, 2 * half / INSET_SIDE, INSET_SIDE, INSET_SIDE))
            gaps = np.vstack([self.boxes[:2] - middle[:, None], middle[:, None] - self.boxes[2:]])
            chosen = self.mainland.chosen & (gaps.max(axis=0) < 1.1 * half)
            step = frames[-1].pixel / STEPS_IN_A_PIXEL
            cuttings.append(replace(self.mainland, chosen=chosen, step=step))
        return [drawn for drawn, _ in self.layers.paint(cuttings, frames)]


def _first_projection(layers: Layers, is_on_globe: bool) -> Projection:
    """Choose a projection for the bulk of the areas, in which to look for far parts."""
    known = np.flatnonzero((layers.weights > 0) & ~np.isnan(layers.coords[:, 0]))
    if not (is_on_globe and len(known)):
        return layers.projection_for(layers.coords[known])
    is_core = nearest_core(unit_vectors(layers.coords[known]).T, layers.weights[known])[1]
    return layers.projection_for(layers.coords[known[is_core]])


def _largest_paths(areas: Array, boxes: Array, is_drawn: Array) -> Array:
    """Find the position of each drawn area's largest path."""
    paths = np.flatnonzero(is_drawn & (areas >= 0))
    paths = paths[np.argsort((boxes[2:, paths] - boxes[:2, paths]).sum(axis=0))]
    largest = np.full(areas.max(initial=0) + 1, -1)
    largest[areas[paths]] = paths
    return largest[largest >= 0]


def _pasted(maps: Sequence[AreaMap]) -> tuple[AreaMap, list[Box]]:
    """Put the far parts' pictures in boxes beside the first, and give the place of each."""
    main, *far = maps
    if not far:
        return main, [(0, 0, *main.owners.shape)]
    is_taken = (main.owners >= 0) | (False if main.ink is None else main.ink)
    corners = [(0, 0), *find_room(is_taken, [each.owners.shape for each in far])]
    shift = max(0, *(GAP - left for _, left in corners[1:]))
    boxes: list[Box] = [
        (top, left + shift, *each.owners.shape)
        for (top, left), each in zip(corners, maps, strict=True)
    ]
    height, width = (max(box[k] + box[k + 2] for box in boxes) + GAP for k in (0, 1))
    owners, ink = np.full((height, width), -1, np.int32), np.zeros((height, width), bool)
    middles: dict[int, tuple[float, float]] = {}
    for (top, left, tall, wide), each in zip(boxes, maps, strict=True):
        window = np.s_[top : top + tall, left : left + wide]
        owners[window], ink[window] = each.owners, False if each.ink is None else each.ink
        for row, (x, y) in each.outline_middles.items():
            middles.setdefault(row, ((left + x * wide) / width, (top + y * tall) / height))
    km = main.km_across and main.km_across * width / main.owners.shape[1]
    inked = ink if ink.any() else None
    return AreaMap(owners, main.may_outline, km, inked, middles, far_boxes=boxes[1:]), boxes
