"""Finding the areas that their own group describes badly, whatever method made the groups.

An area fits badly when its distance from its group's fitted centre passes two limits. It is far
out among the distances of all areas, by Tukey's fence. And it is at least twice that of its
group's middle area, so that a loose group is not marked as a whole.
"""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compute.libraries import special
from ..data.observations import Observations
from ..engine.estimator import Estimator
from ..engine.passes import over_rows
from ..notes import Note, counted
from .level import Level
from .output_fields import POOR_FIT

NOTE_CODE = "poor_fit"
FAR_OUT = 3  # interquartile ranges above the upper quartile
MIN_MULTIPLE = 2  # of the group's median distance
CHANCE = 1e-4  # that an area of a round normal group passes its multiple
ROUNDING = 1e-6  # of the areas' whole spread
MANY = 0.2  # of the areas; more is a warning


def find_poor_fits(level: Level, observed: Observations, labels: Array) -> tuple[Level, Array]:
    """Mark the areas that fit their groups badly, and give a limit to each group that has none."""
    distances = np.full(len(labels), np.nan)
    if not level.models:
        return level, distances > 0
    values, radius = observed.table(level.variables).values, 0.0
    for parent, model in level.models.items():
        own = [k for k, group in enumerate(level.groups) if group.parent == parent]
        rows = np.flatnonzero((labels >= own[0]) & (labels <= own[-1]))
        if rows.size and len(own) == len(model.fitted_.V):
            distances[rows] = _distances(model, values, rows, labels - own[0])
            radius = max(radius, model.fitted_.radius)
    is_known = ~np.isnan(distances)
    if is_known.any() and any(group.fit_limit is None for group in level.groups):
        width = len(level.used_variables)
        found = _limits(distances[is_known], labels[is_known], len(level.groups), width)
        groups = (
            replace(group, fit_limit=limit + ROUNDING * radius)
            if group.fit_limit is None
            else group
            for group, limit in zip(level.groups, found, strict=True)
        )
        level = replace(level, groups=tuple(groups))
    return level, distances > np.array([group.fit_limit for group in level.groups], float)[labels]


def _distances(model: Estimator, values: Array, rows: Array, labels: Array) -> Array:
    """Measure some rows from their centres, in scaled units. A missing value counts as no gap."""
    scaler, centres = model.fitted_.scaler, model.fitted_.V

    def measure(part: Array, block: Array) -> Array:
        gaps = (block[:, scaler.used] - scaler.means[scaler.used]) / scaler.spreads
        gaps -= centres[labels[part]]
        gaps[np.isnan(gaps)] = 0
        return np.sqrt(np.einsum("ij,ij->i", gaps, gaps))

    return np.concatenate(over_rows(measure, values, rows))


def _limits(distances: Array, labels: Array, count: int, width: int) -> list[float]:
    """Work out each group's limit from the distances of its areas in `width` variables."""
    lower, upper = np.percentile(distances, [25, 75])
    fence = upper + FAR_OUT * (upper - lower)
    # With few variables, chance alone takes an area beyond twice the median.
    rare, middle = special.chdtri(width, [CHANCE, 0.5])
    multiple = max(MIN_MULTIPLE, (rare / middle) ** 0.5)
    groups = (distances[labels == k] for k in range(count))
    return [float(max(fence, multiple * np.median(own) if own.size else 0)) for own in groups]


def poor_fit_notes(count: int, total: int) -> list[Note]:
    """Say how many of the classified areas fit badly, if any do."""
    text = (
        f"Classified and counted, but far from the centre of their group: {counted(count, 'area')} "
        f"of {total:,}. Their status is '{POOR_FIT}', and the group's name may not describe them."
    )
    return [Note(NOTE_CODE, text, count > MANY * total)] if count else []
