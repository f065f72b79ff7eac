"""Counts to rates, transformations and scaling, as fields of their own ahead of clustering."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array, check_choice
from ..data.areas import FrameAreas
from ..data.observations import Observations
from ..data.read_table import read_as_fitted
from ..data.reading import Reading
from ..data.table import Table, TableLike
from ..data.variables import TRANSFORMS, PreparedField, Variable, spell_sum
from ..engine.scaling import SCALINGS, fit_scaler
from ..errors import InputError
from ..notes import Note, listed

# Each is a transform and a scaling.
PRESETS = {"uk": ("ihs", "range")}
ORIGINS: dict[str, Callable[[Array], float]] = {
    "zscore": np.mean,
    "range": np.min,
    "robust": np.median,
}
CORRELATED_ABOVE = 0.6


@dataclass(frozen=True)
class Prepared:
    """Variables that are ready for clustering.

    Attributes
    ----------
    values : ndarray of shape (areas, variables)
    correlated : list of (str, str, float)
        Pairs of variables that correlate beyond 0.6, the strongest first.
    notes : list of Note
    variables : list of Variable
        Each with its fitted preparation.
    """

    values: Array
    correlated: list[tuple[str, str, float]]
    notes: list[Note]
    variables: list[Variable]


def prepare_variables(
    X: TableLike,
    denominators: TableLike | None = None,
    transform: str | None = None,
    scaling: str | None = None,
) -> Prepared:
    """Percentages, then a transform, then a scaling. Missing values stay missing.

    `AreaClassifier` does this itself, and remembers it for other areas.

    Parameters
    ----------
    X : array or data frame of shape (areas, fields)
    denominators : array or data frame, optional
        One column for all the fields, or one for each in the same order.
    transform : {"log", "ihs"}, optional
        log(1 + x), or the inverse hyperbolic sine.
    scaling : {"zscore", "range", "robust"}, optional

    Returns
    -------
    Prepared

    Examples
    --------
    >>> prepare_variables([5, 1], denominators=[10, 4]).values.ravel().tolist()
    [50.0, 25.0]
    """
    check_choice(transform, "transform", (*TRANSFORMS, None))
    table, below = read_as_fitted(X, Reading(), ()), []
    columns = dict(zip(table.names, table.values.T, strict=True))
    notes = [note for note in table.notes if note.code != "data_counts"]
    if denominators is not None:
        bases = read_as_fitted(denominators, Reading(), ())
        notes += bases.notes
        below = [f"denominator {n}" if n in columns else n for n in bases.names]
        columns |= dict(zip(below, bases.values.T, strict=True))
    variables = [replace(v, transform=transform) for v in share_variables(table.names, below)]
    reading = Reading(every_row=True).fitted_to(columns)  # these values are read already
    observed = Observations(FrameAreas(columns), variables, reading)
    observed.notes = [*notes, *(n for n in observed.notes if n.code != "data_suspect_codes")]
    return prepare_observations(observed, scaling)


def share_variables(fields: list[str], denominators: list[str]) -> list[Variable]:
    """Make a variable of each field, as a percentage of its denominator.

    There may be no denominator, one for all the fields, or one for each in the same order.
    """
    if len(denominators) not in (0, 1, len(fields)):
        raise InputError(
            f"Give one denominator for all fields, or one for each of the {len(fields)} in "
            f"the same order, not {len(denominators)}."
        )
    below = [spell_sum([(1, name)]) for name in denominators] or [""]
    return [Variable(name, denominator=below[j % len(below)]) for j, name in enumerate(fields)]


def prepare_observations(observed: Observations, scaling: str | None) -> Prepared:
    """Scale the transformed variables, and note the pairs that correlate strongly."""
    check_choice(scaling, "scaling", SCALINGS)
    table = observed.table(observed.real.names)
    origins, spreads = fit_origins(table, scaling)
    values = (table.values - origins) / spreads
    variables = [
        replace(v, prepared=PreparedField(v.name, v.transform, scaling, origin, spread))
        for v, origin, spread in zip(
            observed.variables, origins.tolist(), spreads.tolist(), strict=True
        )
    ]
    correlated, notes = _correlated_pairs(values, table.names), list(observed.notes)
    if correlated:
        pairs = listed(f"'{a}' with '{b}' ({r:.2f})" for a, b, r in correlated)
        text = f"These pairs correlate beyond {CORRELATED_ABOVE}, so what they share counts twice:"
        notes.append(Note("correlated", f"{text} {pairs}."))
    return Prepared(values, correlated, notes, variables)


def fit_origins(table: Table, scaling: str | None) -> tuple[Array, Array]:
    """Find what to take from each field and then divide it by, from all its values."""
    origins, spreads = np.zeros(len(table.names)), np.ones(len(table.names))
    for j, column in enumerate(table.values.T):
        if scaling and (values := column[~np.isnan(column)]).size:
            scaler = fit_scaler(values[:, None], np.ones(len(values)), np.array([True]), scaling)
            origins[j], spreads[j] = ORIGINS[scaling](values), next(iter(scaler.spreads), 1)
    return origins, spreads


def _correlated_pairs(values: Array, names: list[str]) -> list[tuple[str, str, float]]:
    """List the pairs that correlate strongly, over the rows with no missing value."""
    missing = np.isnan(values)
    complete = values[~(missing & ~missing.all(axis=0)).any(axis=1)]
    if len(complete) < 3 or len(names) < 2:
        return []
    with np.errstate(all="ignore"):
        r = np.corrcoef(complete, rowvar=False)
    pairs = np.argwhere(np.triu(abs(r) > CORRELATED_ABOVE, 1))
    pairs = pairs[np.argsort(-abs(r[tuple(pairs.T)]), kind="stable")]
    return [(names[a], names[b], float(r[a, b])) for a, b in pairs.tolist()]
