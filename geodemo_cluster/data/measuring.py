"""The steps from fields to a table of variables, and the checks on the ratios among them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array, RowNamer
from ..compute.threads import blocks, in_parallel
from ..notes import Note, counted, listed
from .areas import Areas
from .variables import FAR_ABOVE_100, Variable


def compared_with_base(variable: Variable, values: Array) -> Variable:
    """Record whether a ratio is far above 100 in most areas, and so is no percentage."""
    if not variable.denominator:
        return variable
    is_above = np.count_nonzero(values > FAR_ABOVE_100) > np.count_nonzero(values <= FAR_ABOVE_100)
    return replace(variable, exceeds_base=bool(is_above))


def ratios(counts: Array, bases: Array, per: float) -> Array:
    return per * counts / np.where(bases > 0, bases, np.nan)


def source_fields(
    variable: Variable, areas: Areas, is_optional: bool, trust_prepared: bool
) -> list[str]:
    """The fields to read: its counts or, where they are absent, its prepared field."""
    has_counts = all(map(areas.find, variable.fields))
    prepared = variable.prepared and areas.find(variable.prepared.name) and variable.prepared.name
    if prepared and (trust_prepared or not has_counts):
        return [*variable.fields * has_counts, prepared]
    return variable.fields if has_counts or not is_optional else []


def side_by_side(
    columns: Sequence[Array] | Array,
    count: int,
    transforms: Sequence[Callable[[Array], Array]] = (),
) -> Array:
    """Make a table of columns, each after any transform, in blocks that stay in the cache."""
    values = np.empty((count, len(columns)))

    def fill(rows: slice) -> None:
        pairs = zip(transforms or [np.asarray] * len(columns), columns, strict=True)
        values[rows] = np.array([transform(column[rows]) for transform, column in pairs]).T

    if len(columns):
        in_parallel(fill, blocks(count, max(2**18 // len(columns), 1024)))
    return values


def share_notes(
    variables: Sequence[Variable],
    columns: Array,
    denominators: Mapping[str, Array],
    describe_row: RowNamer,
) -> Iterator[Note]:
    """Say where a ratio has no denominator, and where a percentage is above 100."""
    if denominators:
        empty = int(np.any([values == 0 for values in denominators.values()], axis=0).sum())
        if empty:
            text = f"A zero or NULL denominator gives NULL: {counted(empty, 'area')}."
            yield Note("data_zero_denominator", text)
    over = [
        f"'{v.name}' ({v.formula()}) in {counted(count, 'area')}, up to "
        f"{np.nanmax(values):,.0f}{'%' * v.is_share} in "
        f"{describe_row(int(np.nanargmax(values)))}"
        for v, values in zip(variables, columns, strict=True)
        if replace(v, exceeds_base=False).is_share and (count := int(np.sum(values > 100 + 1e-9)))
    ]
    if over:
        text = (
            f"Above 100%: {listed(over)}. Check that each has the right denominator. If it is "
            "no percentage, give it a 'per' (1 for a density) and a 'unit'."
        )
        yield Note("data_over_100", text, True)
