"""Totals and subtotals among the rows of a table, as their numbers prove them.

A sum can match by chance, so it never decides alone. The other fields must be the sums or the
weighted means of the same rows, and the totals together must account for most of the table.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...checks import Array
from .samples import could_be_counts, spaced
from .spelling import as_text

MIN_ROWS = 8
SMALL = 25  # smaller numbers add up to each other all the time
MAX_LEVELS = 5
MIN_SHOWN = 0.75  # of a total, where some of its rows are withheld or left out
WITNESSES = 6  # fields that are asked to confirm a sum


def texts_of(column: Array) -> list[str]:
    return [as_text(cell) for cell in column.tolist()]


@dataclass(frozen=True)
class _Rows:
    """The rows that are still taken for areas."""

    values: Array  # of the whole table
    fields: list[int]  # the witnesses
    spreads: list[float]  # of each witness
    rows: Array
    sizes: Array  # of `rows`: the population, or else the largest count

    def only(self, kept: Array | slice) -> "_Rows":
        return replace(self, rows=self.rows[kept], sizes=self.sizes[kept])

    def agree(self, totals: Array, members: Array, levels: int = 1, share: float = 0.5) -> Array:
        """Whether most fields confirm each pair of ranges, given as (2, pairs) starts and stops."""
        votes = np.zeros(totals.shape[1])
        for j, spread in zip(self.fields, self.spreads, strict=True):
            field = self.values[self.rows, j]
            present = ~np.isnan(field)
            field = np.where(present, field, 0)
            sums = np.zeros((3, len(field) + 1))
            np.cumsum([field, field * self.sizes, present * self.sizes], axis=1, out=sums[:, 1:])
            own, theirs = (sums[:, stop] - sums[:, start] for start, stop in (totals, members))
            with np.errstate(invalid="ignore", divide="ignore"):
                added = abs(levels * own[0] - theirs[0]) < 0.01 * abs(theirs[0])
                averaged = abs(own[1] / own[2] - theirs[1] / theirs[2]) < 0.1 * spread
            votes += added | averaged
        return votes >= share * max(len(self.fields), 1)

    def tops_the_others(self, head: int) -> bool:
        """Whether a row is the total of the others and of a few more, whose sizes are not here.

        The sum proves little then, so nearly all the fields must agree.
        """
        own, count = self.sizes[head], len(self.rows)
        rest = self.sizes.sum() - own
        if count < MIN_ROWS or len(self.fields) < 2 or own < 20 * SMALL:
            return False
        if not MIN_SHOWN * own <= rest <= own:
            return False
        first = self.only(np.argsort(np.arange(count) != head, kind="stable"))
        ranges = np.array([[0], [1]]), np.array([[1], [count]])
        return bool(first.as_rates().agree(*ranges, share=0.75)[0])

    def as_rates(self) -> "_Rows":
        """With the witnesses that the first row adds up divided by the sizes."""
        values, spreads = self.values[np.ix_(self.rows, self.fields)], list(self.spreads)
        for j, field in enumerate(values.T):
            if 0 < MIN_SHOWN * field[0] <= np.nansum(field[1:]) <= 1.01 * field[0]:
                field /= np.where(self.sizes > 0, self.sizes, np.nan)
                spreads[j] = _spread(field)
        return _Rows(values, list(range(len(spreads))), spreads, np.arange(len(values)), self.sizes)

    def levels_under(self, chosen: Array, slack: float, most: int = MAX_LEVELS) -> int:
        """How many times the other rows add up to the `chosen` ones, or 0 if they do not."""
        own, rest = self.sizes[chosen].sum(), self.sizes[~chosen].sum()
        levels, count = round(rest / own) if own else 0, int(chosen.sum())
        if own < SMALL * max(count, 20):
            return 0
        slack = slack if len(self.fields) > 1 else slack / 10
        if not 1 <= levels <= most or abs(rest - levels * own) > slack * rest:
            return 0
        first = self.only(np.argsort(~chosen, kind="stable"))
        ranges = np.array([[[0], [count]], [[count], [len(chosen)]]])
        return levels if first.agree(ranges[0], ranges[1], levels)[0] else 0


def find_totals(
    values: Array,
    population: Array | None,
    unplaced: Array | None,
    texts: Mapping[str, Array],
    rows: Array,
    familiar: Array | None = None,
) -> tuple[Array, bool]:
    """Those of `rows` that are totals, and whether more levels of totals seem to remain."""
    if len(rows) < MIN_ROWS:
        return rows[:0], False
    if unplaced is None or unplaced[rows].all():
        unplaced = np.zeros(len(values), bool)
    table = _sized(values, population, rows)
    if table is None:
        return rows[:0], False
    grand = 0.0
    for _ in range(2 * MAX_LEVELS):
        if len(table.rows) < MIN_ROWS:
            break
        found = _beside_their_rows(table)
        stands_out = not found.any() and table.sizes.max() > 3 * np.median(table.sizes)
        if stands_out and table.levels_under(largest := _largest(table), 0.001):
            found, grand = largest, table.sizes.max()
        if not found.any():
            has_more = bool(grand and table.sizes.sum() > 1.5 * grand)
            found = next(_whole_levels(table, unplaced[table.rows], texts, has_more), found)
        if stands_out and not found.any() and table.tops_the_others(int(np.argmax(table.sizes))):
            found = _largest(table)
        if not found.any():
            break
        table = table.only(~found)
    is_area = np.zeros(len(values), bool)
    is_area[table.rows] = True
    totals = rows[~is_area[rows]]
    if familiar is not None and familiar[totals].all():
        return rows[:0], False  # sums by chance, since real totals outgrow every area
    return totals, bool(grand and table.sizes.sum() > 1.5 * grand)


def _sized(values: Array, population: Array | None, rows: Array) -> _Rows | None:
    sample = values[spaced(rows, 300)]
    spreads = np.zeros(values.shape[1])
    for j, field in enumerate(spaced(sample.T, 100)):
        spreads[j * (values.shape[1] // 100 + 1)] = _spread(field)
    if population is None:
        sums = np.nansum(sample, axis=0) * could_be_counts(sample)
        for j in np.argsort(-sums)[: min(np.count_nonzero(sums), 10)].tolist():
            if np.nanmax(values[:, j]) > 3 * np.nanmedian(sample[:, j]):  # unlike a year or a code
                population, spreads[j] = values[:, j], 0
                break
        else:
            return None
    fields = spaced(np.flatnonzero(spreads), WITNESSES + 1).tolist()
    return _Rows(values, fields, spreads[fields].tolist(), rows, np.fmax(population[rows], 0))


def _spread(field: Array) -> float:
    """A standard deviation that a few totals do not sway."""
    field = np.sort(field[~np.isnan(field)])
    return (field[len(field) * 9 // 10] - field[len(field) // 10]) / 2.5 if field.size else 0.0


def _largest(table: _Rows) -> Array:
    return np.arange(len(table.rows)) == np.argmax(table.sizes)


def _beside_their_rows(table: _Rows) -> Array:
    """Subtotals that each stand just above, or each just below, the rows that they add up."""
    if np.median(table.sizes) < SMALL:
        return np.zeros(len(table.rows), bool)
    results = (
        _above_their_rows(table.only(slice(None, None, step)), rounded)[::step]
        for step in (1, -1)
        for rounded in (False, True)
    )
    return max(results, key=np.sum)


def _above_their_rows(table: _Rows, rounded: bool) -> Array:
    sizes, found = table.sizes, np.zeros(len(table.rows), bool)
    ends = np.cumsum(sizes)

    def runs(heads: Array) -> tuple[Array, Array]:
        """The heads that are sums of the next rows, and where those rows stop."""
        own = sizes[heads]
        room = 0.002 * own + np.minimum(0.01 * own, 15) if rounded else 1e-9 * own
        stops = np.searchsorted(ends, ends[heads] + own + room, "right")
        fits = (ends[stops - 1] - ends[heads] >= own - room) & (stops > heads + 1)
        return heads[fits], stops[fits]

    def cover(heads: Array, stops: Array) -> float:
        """The share of the rows that lie in runs of three or more."""
        return (stops - heads)[stops - heads > 3].sum() / len(sizes)

    if cover(*runs(np.flatnonzero(sizes[:-2] > sizes[1:-1] + sizes[2:]))) < 0.1:
        return found
    heads, stops = runs(np.flatnonzero(sizes > 0))
    agreed = table.agree(np.array([heads, heads + 1]), np.array([heads + 1, stops]))
    sure, every = _outermost(heads[agreed], stops[agreed]), _outermost(heads, stops)
    if cover(*sure) > 0.1:
        heads_of_short, stops_of_short = _short_of_rows(table, *sure)
        sure = np.union1d(sure[0], heads_of_short), np.union1d(sure[1], stops_of_short)
    # Medians confirm nothing, but exact sums that fill a table can rule out chance by themselves.
    digits_matched = len(every[0]) * np.log10(np.median(sizes))
    if not rounded and cover(*every) > 0.9 and len(every[0]) > 3 and digits_matched > 8:
        found[every[0]] = True
    elif cover(*sure) > 0.6 and (len(sure[0]) > 2 or cover(*sure) > 0.95):
        free = np.searchsorted(sure[1], heads, "right") == np.searchsorted(sure[0], stops)
        heads, stops = np.hstack([sure, _outermost(heads[free], stops[free])])
        # A short or unconfirmed run must join on to another.
        joined = np.isin(heads, [0, *stops]) | np.isin(stops, [*heads, len(sizes)])
        found[heads[joined | (np.isin(heads, sure[0]) & (stops - heads > 3))]] = True
    return found


def _short_of_rows(table: _Rows, heads: Array, stops: Array) -> Array:
    """Heads and stops of runs between the given ones, whose rows are not all there."""
    found = []
    for start, stop in zip([0, *stops], [*heads, len(table.rows)], strict=True):
        for head in range(start, min(start + MAX_LEVELS, stop - MIN_ROWS + 1)):
            if table.only(slice(head, stop)).tops_the_others(0):
                found.append((head, stop))
                break
    return np.array(found, int).reshape(-1, 2).T


def _outermost(heads: Array, stops: Array) -> tuple[Array, Array]:
    kept, reached = [], 0
    for i, (head, stop) in enumerate(zip(heads.tolist(), stops.tolist(), strict=True)):
        if head >= reached:
            kept.append(i)
            reached = stop
    return heads[kept], stops[kept]


def _whole_levels(
    table: _Rows, unplaced: Array, texts: Mapping[str, Array], has_more: bool
) -> Iterator[Array]:
    """Sets of rows that together add up to the others.

    `has_more` says that the rows add up to several times a grand total, so some must be subtotals.
    """
    sizes, count = table.sizes, len(table.rows)
    if 0 < np.count_nonzero(unplaced) <= count / 3:
        if table.levels_under(unplaced, 1e-9):
            yield unplaced
        large = unplaced & (sizes > np.median(sizes[~unplaced]))
        if table.levels_under(large, 0.01):
            yield large
    by_size = np.argsort(-sizes)
    for order in np.arange(count), np.arange(count)[::-1], by_size:
        is_sought = has_more or order is not by_size
        ends = np.cumsum(sizes[order])
        for levels in range(1, MAX_LEVELS):
            misfit = abs(ends[: count // 3] - ends[-1] / (levels + 1))
            last = int(np.argmin(misfit))
            step = 2.5 * np.median(sizes[order[last + 1 : 2 * last + 7]])
            while last and misfit[last] and sizes[order[last]] < step:
                last -= 1
            if last and np.median(sizes[order[: last + 1][-5:]]) > step > 0:
                chosen = np.bincount(order[: last + 1], minlength=count) > 0
                if table.levels_under(chosen, 0.0005 if levels == 1 and is_sought else 1e-9):
                    yield chosen
    for name in (
        texts if has_more else ()
    ):  # a column of levels, or ids whose length tells the level
        cells = np.array(texts_of(np.asarray(texts[name], object)[table.rows]))
        for keys in cells, np.char.str_len(cells), np.char.endswith(cells, "000"):
            kinds, counts = np.unique(keys, return_counts=True)
            for kind in kinds[counts <= count / 3] if len(kinds) <= 2 * MAX_LEVELS else ():
                chosen = keys == kind
                # Rows picked at random can hold half of the people too, but are no larger.
                are_larger = np.median(sizes[chosen]) > 1.5 * np.median(sizes[~chosen])
                if are_larger and table.levels_under(chosen, 0.001):
                    yield chosen
