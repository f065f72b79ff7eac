"""Which totals of the customers' value a report may print, so that none gives a customer away."""

from dataclasses import dataclass

import numpy as np

from ..checks import Array
from ..uses import Market

MIN_CUSTOMERS_SHOWN = 5  # in a total that is printed


@dataclass(frozen=True)
class PrintedTotals:
    """A market's capped totals, with NaN for those that are withheld."""

    overall: float
    trade_area: float
    groups: Array
    units: Array  # of those that are listed, as are the areas
    areas: Array
    is_thin: Array  # by group: whether its own estimates rest on few customers' value
    shows_demand: bool  # which adds up to a total
    shows_expected: bool  # which adds up to another, over the places that are not short

    @classmethod
    def of(cls, found: Market, units: Array, areas: Array) -> "PrintedTotals":
        """Choose among the totals of the market, its groups, and some `units` and `areas`."""
        custom, grouping = found.custom, found.grouping
        rows = np.flatnonzero(custom.payers)
        labels = np.where(found.in_trade_area, grouping.labels, -1)[rows]
        seen = (labels >= 0) & (grouping.population[rows] > 0)
        fitted, unit_of = seen & ~found.estimates.short[rows], np.full(len(rows), -1)
        if found.by_unit:
            unit_of = found.by_unit.of_area[rows]
            fitted &= ~np.append(found.by_unit.estimates.short, False)[unit_of]
        count = len(grouping.groups)
        wholes = np.array([seen, fitted, labels >= 0, rows >= 0])
        parts = (labels, np.arange(count)), (unit_of, units), (rows, areas)
        members = np.vstack([wholes, *(own == listed[:, None] for own, listed in parts)])
        ends, payers = np.cumsum([len(wholes), count, len(units)]), custom.payers[rows]
        sizes, totals = (
            np.array([v[m].sum() for m in members]) for v in (payers, custom.capped[rows])
        )
        if found.value:
            # The smallest groups come last, so they are the ones that cover for a withheld one.
            order = np.arange(len(members))
            order[ends[0] : ends[1]] = ends[0] + np.argsort(-sizes[ends[0] : ends[1]])
            is_safe = safe_totals(members[order], payers)[np.argsort(order)]
        else:
            is_safe = ~_is_few(sizes) | (np.arange(len(members)) < ends[1])
        whole, groups, by_unit, by_area = np.split(np.where(is_safe, totals, np.nan), ends)
        is_thin = _is_few(sizes[ends[0] : ends[1]]) & bool(found.value)
        shows = bool(is_safe[0]), bool(is_safe[:2].all())
        return cls(whole[3], whole[2], groups, by_unit, by_area, is_thin, *shows)


def safe_totals(members: Array, customers: Array) -> Array:
    """Mark the totals, taken in turn, that give away no few customers by any sum or difference.

    Each row of `members` marks the areas of one total. Areas that are in just the same totals make
    a cell. No cell or total of few customers may be a combination of the totals that are marked.
    """
    _, first, cell_of = np.unique(
        np.packbits(members, axis=0).T, axis=0, return_index=True, return_inverse=True
    )
    sizes, totals = np.bincount(cell_of.ravel(), customers), members[:, first].astype(float)
    secrets = totals[_is_few(totals @ sizes)]
    # Each secret's squared distance from all that the marked totals tell.
    unknown = np.append(np.ones(_is_few(sizes).sum()), secrets.sum(axis=1))
    told, is_safe = np.empty((0, len(sizes))), np.ones(len(totals), bool)
    for k, total in enumerate(totals):
        news = total - (told @ total) @ told
        if (length := np.linalg.norm(news)) < 1e-6:
            continue
        news /= length
        left = unknown - np.append(news[_is_few(sizes)], secrets @ news) ** 2
        is_safe[k] = (left > 1e-9).all()
        if is_safe[k]:
            told, unknown = np.vstack([told, news]), left
    return is_safe


def _is_few(customers: Array) -> Array:
    return (customers > 0) & (customers < MIN_CUSTOMERS_SHOWN)
