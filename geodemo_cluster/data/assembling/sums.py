"""What arithmetic shows of a table's columns: which add up to another, and which are ratios.

Values come as (columns, areas), with NaN where a cell is missing or suppressed.
"""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ...checks import Array
from ...compute import progress

REACH = 300  # columns to each side of a total, among which its parts are sought
MAX_STRIDE = 4  # as where each category has a column for families and one for persons
MAX_WITH_ASIDES = 8  # columns
NOISE = 2.5  # that rounding or perturbation may add to each cell
SLACK = 0.005  # of a total


@dataclass(frozen=True)
class Partition:
    """Columns that add up to another."""

    whole: int
    parts: list[int]
    is_nested: bool  # whether they stand beside the whole, and so belong to it and to no other
    has_asides: bool = False  # whether other columns stand between them


def find_partitions(values: Array, positions: Array, called_total: Array) -> list[Partition]:
    """Find the runs of columns that add up to another, from the smallest totals up.

    Nested parts are taken out once found, which leaves their total beside its own siblings.
    So hierarchies and cross-tables fold up from the inside. `positions` are the columns' own.
    Among counts too small for arithmetic to decide, it helps to be `called_total`.
    """
    means, found = np.nan_to_num(values).mean(axis=1), []
    is_free = np.ones(len(values), bool)
    for step, whole in enumerate(np.argsort(means, kind="stable").tolist()):
        progress.report(step / len(values))
        is_twin = means == means[whole]
        is_twin[is_twin] = [are_equal(values[whole], other) for other in values[is_twin]]
        is_near, own = ~is_twin & (abs(positions - positions[whole]) <= REACH), []
        for stride in range(1, MAX_STRIDE + 1):
            in_step = is_near & (positions % stride == positions[whole] % stride)
            while runs := _runs(
                values, whole, np.flatnonzero(is_free & in_step), called_total[whole]
            ):
                nested = next((run for run in runs if run.is_nested), None)
                own += [nested] if nested else runs
                if not nested:
                    break
                is_free[nested.parts] = False
            if any(run.is_nested for run in own):
                break
        found += own or _with_asides(values, whole, is_free & is_near, means)
    return found


def are_equal(first: Array, second: Array) -> bool:
    """Whether two columns are the same, missing values included."""
    return np.array_equal(first, second, equal_nan=True)


def _runs(values: Array, whole: int, columns: Array, is_called_total: bool) -> list[Partition]:
    """The separate runs among `columns` that add up to `whole`, the closest first."""
    known = ~np.isnan(values[whole])
    total, parts = values[whole, known], values[columns].compress(known, axis=1)
    if len(columns) < 2 or len(total) < 3:
        return []
    is_missing = np.isnan(parts)
    parts[is_missing] = 0
    # From each start, try the two runs whose means are nearest to the total's.
    reached = _running(parts.sum(axis=1)) / len(total)
    mean, place = total.mean(), np.searchsorted(columns, whole)
    starts = np.tile(np.arange(len(columns)), 2)
    stops = np.searchsorted(reached, reached[starts] + mean) - np.repeat([0, 1], len(columns))
    stops = stops.clip(starts + 1, len(columns))
    beside = (starts <= place) & (place <= stops)
    chance = np.sqrt(mean / 2) + SLACK * mean
    is_vouched = beside & is_called_total
    # Noise evens out over the areas, and only suppressed cells leave a sum short on average.
    short = mean - (reached[stops] - reached[starts])
    bias = SLACK * mean + np.minimum(NOISE, mean * np.where(is_vouched, 1, 0.1))
    gaps, larger = _running(is_missing.any(axis=1)), _running(np.diff(reached) > mean)
    has_gaps = gaps[stops] > gaps[starts]
    fits = (-bias <= short) & (short <= bias + has_gaps * mean / 5)
    fits &= (larger[stops] == larger[starts]) & (stops > starts + 1)
    if not fits.any():
        return []
    starts, stops, beside, is_vouched = (each[fits] for each in (starts, stops, beside, is_vouched))
    sums = _running(parts)
    misses = total - (sums[stops] - sums[starts])
    errors = abs(misses)
    if has_gaps[fits].any():  # then a sum may fall short, but not go over
        gaps, excess = _running(is_missing), np.maximum(-misses, misses - total / 2).clip(0)
        errors = np.where(gaps[stops] > gaps[starts], excess, errors)
    errors = errors.mean(axis=1)
    # A sum must also follow its total more closely than counts that merely grow with the area do.
    spread = np.where(is_vouched, np.inf, min(0.3 * abs(total - mean).mean(), chance))
    allowed = np.minimum(SLACK * mean + NOISE * np.sqrt(stops - starts + 1), spread)
    is_taken, found = np.zeros(len(columns), bool), []
    # Of runs that differ by a column of next to nothing, the one beside the total is meant.
    for k in np.lexsort([starts - stops, errors * np.where(beside, 0.8, 1)]).tolist():
        run = slice(starts[k], stops[k])
        if errors[k] <= allowed[k] and not is_taken[run].any():
            is_taken[run] = True
            found.append(Partition(whole, columns[run].tolist(), bool(beside[k])))
    return found


def _running(values: Array) -> Array:
    """Running totals down the first axis, from 0."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=totals[1:])
    return totals


def _with_asides(values: Array, whole: int, is_free: Array, means: Array) -> list[Partition]:
    """The parts that follow a total, where some are followed by an "of which" column.

    So many choices could fit by chance, so they must add up in every area.
    """
    after = takewhile(lambda j: means[j] < means[whole], range(whole + 1, len(values)))
    columns = np.array([j for j in after if is_free[j]][:MAX_WITH_ASIDES], int)
    choices = np.arange(2 ** len(columns))[:, None] >> np.arange(len(columns)) & 1
    choices = choices[abs(choices @ means[columns] - means[whole]) < 0.01]
    for choice in choices[choices.sum(axis=1) > 1].astype(bool):
        misses = values[whole] - values[columns[choice]].sum(axis=0)
        if np.sum(abs(misses) < 0.01) >= max(20, np.sum(~np.isnan(misses))):
            return [Partition(whole, columns[choice].tolist(), False, True)]
    return []


def find_ratio(per_cents: Array, counts: Array) -> tuple[int, int] | None:
    """Find the two columns of `counts` whose ratio, once rounded, is `per_cents`."""
    known = np.flatnonzero((per_cents > 0) & (per_cents < 100))
    if len(known) < 3 or np.ptp(per_cents[known]) == 0 or len(counts) < 2:
        return None
    rounding = 0.5 if (per_cents[known] % 1 == 0).all() else 0.05
    above, below = np.nonzero(~np.eye(len(counts), dtype=bool))

    def misses(rows: Array) -> Array:
        bases = counts[np.ix_(below, rows)]
        with np.errstate(invalid="ignore", divide="ignore"):
            off = abs(100 * counts[np.ix_(above, rows)] / bases - per_cents[rows])
        return np.nan_to_num(off, nan=100, posinf=100)

    # The largest areas have the least rounding, and turn nearly all pairs down.
    largest = known[np.argsort(-np.nan_to_num(counts[:, known]).max(axis=0))]
    for rows in largest[:3], largest[:40]:
        off = misses(rows)
        fits = np.mean(off <= 1.2 * rounding, axis=1) > 0.6
        above, below, off = above[fits], below[fits], off[fits]
    if not above.size:
        return None
    best = int(np.argmin(np.median(off, axis=1) + off.clip(0, 1).mean(axis=1)))
    return int(above[best]), int(below[best])


def bounds(whole: Array, part: Array) -> bool:
    """Whether one count could be a part of another."""
    both = ~np.isnan(whole + part)
    exceeds = part[both] > (1 + SLACK) * whole[both] + 2 * NOISE
    return bool(both.any() and exceeds.mean() <= 0.02 and part[both].sum() < whole[both].sum())
