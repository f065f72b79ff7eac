"""Rows that look like totals, but that no sum proves to be. They are only named."""

import re
from collections.abc import Mapping

import numpy as np

from ...checks import Array
from .samples import spaced
from .totals import MIN_ROWS, WITNESSES, texts_of

_LABEL = re.compile(
    r"""\b(?:(?:sub-?)?tota(?:l|ls|le|al|lt|ux)|(?:ins)?gesamt|zusammen|summe|i\ alt
    |yhteensä|ogółem|razem|celkem|összesen|toplam|jumlah|итого|всего)\b|合計|合计
    |^(?:all|all\ areas|sum|overall|average|ensemble|country|national)$""",
    re.VERBOSE | re.IGNORECASE,
)


def suspect_totals(
    values: Array,
    population: Array | None,
    unplaced: Array | None,
    texts: Mapping[str, Array],
    rows: Array,
) -> Array:
    """Those of `rows` that are called totals and could be, or that dwarf the table at its ends."""
    if len(rows) < MIN_ROWS:
        return rows[:0]
    suspects = np.zeros(len(rows), bool)
    if unplaced is not None and not unplaced[rows].all():
        suspects |= unplaced[rows]
    if population is None:
        suspects |= _ends_in_a_mean(values, rows)
    elif (people := np.nan_to_num(population[rows])).max() > 0.2 * people.sum():
        suspects |= people > 2 * np.median(people)
    asked, found = rows[suspects], np.zeros(np.count_nonzero(suspects), bool)
    for name in texts if asked.size else ():
        column = np.asarray(texts[name], object)
        sample = texts_of(column[spaced(rows)])
        if 2 * len(set(sample)) > len(sample):  # names, and not classes or remarks
            found |= [bool(_LABEL.search(cell)) for cell in texts_of(column[asked])]
    giants = rows[:0] if population is None else _giants(values, population, rows)
    return np.union1d(asked[found], giants)


def _giants(values: Array, population: Array, rows: Array) -> Array:
    """Several rows at one end that each hold much of all the people, and are near average."""
    people = np.nan_to_num(population[rows])
    is_large = people > 20 * np.median(people)
    is_large &= people > 0.3 * people[~is_large].sum()
    first, last = int(np.argmin(is_large)), len(rows) - int(np.argmin(is_large[::-1]))
    giants = np.r_[rows[:first], rows[last:]]
    if len(giants) < 2 or values.shape[1] < 2:
        return rows[:0]
    others = np.nan_to_num(values[spaced(rows[first:last])])
    are_near = abs(values[giants] - others.mean(axis=0)) < 0.4 * others.std(axis=0)
    are_near &= values[giants] != np.median(others, axis=0)  # as a field of 0 and 1 would be
    return giants if are_near.mean() > 0.8 else rows[:0]


def _ends_in_a_mean(values: Array, rows: Array) -> bool:
    """Whether the first or last row of rates is near the mean of some rows beside it."""
    for part in rows[:2000], rows[::-1][:2000], spaced(rows), spaced(rows[::-1]):
        fields = np.nan_to_num(spaced(values[part].T, WITNESSES + 1).T)
        means = np.cumsum(fields[1:], axis=0) / np.arange(1, len(fields))[:, None]
        if (abs(means[2:] - fields[0]) <= 0.4 * fields.std(axis=0)).all(axis=1).any():
            return True
    return False
