"""Counts to rates, transformations and scaling, ahead of clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Array, Table, as_amounts, as_table, check_choice
from .engine.scaling import SCALINGS, fit_scaler
from .engine.screening import no_data_notes
from .errors import InputError
from .notes import Note, counted, listed

TRANSFORMS = {None: np.positive, "log": np.log1p, "ihs": np.arcsinh}
OUTPUT_AREA_RECIPE = {"transform": "ihs", "scaling": "range"}
CORRELATED_ABOVE = 0.6


@dataclass(frozen=True)
class Prepared:
    values: Array
    correlated: list[tuple[str, str, float]]  # pairs of fields, the strongest first
    notes: list[Note]


def prepare_variables(
    X: Any, denominators: Any = None, transform: str | None = None, scaling: str | None = None
) -> Prepared:
    """Percentages of one denominator or of one for each field, then a transform, then a scaling.

    "log" is log(1 + x), and "ihs" the inverse hyperbolic sine. Missing values stay missing.
    """
    check_choice(transform, "transform", TRANSFORMS)
    check_choice(scaling, "scaling", SCALINGS)
    table = as_table(X)
    values, notes = table.values, no_data_notes(table)
    if denominators is not None:
        bases = _denominators(as_table(denominators), table)
        values = 100 * values / np.where(bases > 0, bases, np.nan)
        if empty := int((bases == 0).any(axis=1).sum()):
            text = f"A zero or NULL denominator gives NULL: {counted(empty, 'area')}."
            notes.append(Note("zero_denominator", text))
    if transform == "log" and (values < 0).any():
        row, field = np.argwhere(values < 0)[0]
        raise InputError(
            f"Field '{table.names[field]}' is negative in {table.describe_row(row)}, which a "
            "logarithm cannot take. Use the inverse hyperbolic sine."
        )
    values = TRANSFORMS[transform](values)
    if scaling is not None:
        values = np.column_stack([_scaled(column, scaling) for column in values.T])
    correlated = _correlated(values, table.names)
    if correlated:
        pairs = listed(f"'{a}' with '{b}' ({r:.2f})" for a, b, r in correlated)
        notes.append(Note("correlated", f"Correlated beyond {CORRELATED_ABOVE}: {pairs}."))
    return Prepared(values, correlated, notes)


def _denominators(bases: Table, table: Table) -> Array:
    count = len(table.values)
    if len(bases.names) not in (1, len(table.names)):
        raise InputError(
            f"Give one denominator for all fields, or one for each of the {len(table.names)} in "
            f"the same order, not {len(bases.names)}."
        )
    columns = zip(bases.names, bases.values.T, strict=True)
    return np.column_stack(
        [as_amounts(v, count, f"Field '{name}'", bases.describe_row) for name, v in columns]
    )


def _scaled(column: Array, scaling: str) -> Array:
    present = ~np.isnan(column)
    if not present.any():
        return column
    scaler = fit_scaler(column[:, None], 1.0 * present, np.array([True]), scaling)
    if not scaler.used.size:
        return column * 0
    origin = {"zscore": np.mean, "range": np.min, "robust": np.median}[scaling](column[present])  # type: ignore[operator]
    return (column - origin) / scaler.spreads[0]


def _correlated(values: Array, names: list[str]) -> list[tuple[str, str, float]]:
    """Pearson's correlations, over the rows that have every field that has any value."""
    missing = np.isnan(values)
    complete = values[~(missing & ~missing.all(axis=0)).any(axis=1)]
    if len(complete) < 3 or len(names) < 2:
        return []
    with np.errstate(all="ignore"):
        r = np.corrcoef(complete, rowvar=False)
    pairs = np.argwhere(np.triu(abs(r) > CORRELATED_ABOVE, 1))
    pairs = pairs[np.argsort(-abs(r[tuple(pairs.T)]), kind="stable")]
    return [(names[a], names[b], float(r[a, b])) for a, b in pairs.tolist()]
