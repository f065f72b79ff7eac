"""The reading of cells and fields, for arrays and data frames that go straight to an estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, RowNamer, as_floats, index_of, is_frame, row_number
from ..notes import GeoDemoWarning, Note
from .reading.cells import Reading
from .reading.fields import check_not_empty, doubtful_fields
from .table import Table, TableLike, as_table


def read_table(
    X: TableLike, *, no_data: str = "", real_values: str = "", decimal_mark: str = ""
) -> Table:
    """X as numbers, read with your own settings. Pass the result wherever X is asked for.

    Estimators read X like this themselves, on the defaults. A fit keeps the settings for `predict`.

    Parameters
    ----------
    X : array or data frame of shape (n_areas, n_fields)
    no_data, real_values : str, optional
        Values, between semicolons, that mean "missing", and that only look as if they did.
    decimal_mark : {".", ","}, optional
        For numbers in text that could be read either way.

    Returns
    -------
    Table
        With `values`, `names` and `notes`.

    Examples
    --------
    >>> from geodemo_cluster import read_table
    >>> read_table(["1,5", "-999", ":", "-1"], no_data="-1", real_values="-999").values.T.tolist()
    [[1.5, -999.0, nan, nan]]
    """
    if isinstance(X, Table):
        return as_table(X)
    table, reading = _read(X, Reading(no_data, real_values, decimal_mark), ())
    notes = check_not_empty(table.values, table.names)
    notes += doubtful_fields(table.values, table.names)
    fitted = reading.fitted_to(dict(zip(table.names, table.values.T, strict=True)))
    return replace(table, reading=fitted, notes=(*table.notes, *notes))


def read_as_fitted(X: TableLike, reading: Reading, fields: Sequence[str]) -> Table:
    """Other areas for a model of `fields`, which keeps the `reading` of its fit."""
    return as_table(X) if isinstance(X, Table) else _read(X, reading, fields)[0]


def read_column(
    values: ArrayLike, name: str, describe_row: RowNamer = row_number, no_data: str = ""
) -> tuple[Array, list[Note]]:
    """Reads a data frame's column, or any text. An array of numbers is taken as it is."""
    if np.ndim(values) != 1 or not (index_of(values) is not None or _has_text(values)):
        return as_floats(values, name, describe_row), []
    field = str(getattr(values, "name", None) or name)
    cells = Reading(no_data).read({field: values}, describe_row)
    return cells.values[field], cells.notes


def read_aloud(values: ArrayLike, name: str, describe_row: RowNamer = row_number) -> Array:
    """`read_column`, for a result that has no notes."""
    numbers, notes = read_column(values, name, describe_row)
    for note in notes:
        if note.warning:
            warnings.warn(note.text, GeoDemoWarning, stacklevel=4)
    return numbers


def _has_text(data: object) -> bool:
    if is_frame(data):
        return any(dtype.kind in "OU" for dtype in data.dtypes)
    try:
        array = np.asarray(data)
    except ValueError:  # its rows differ in length
        return False
    kind = array.dtype.kind
    return kind == "U" or (kind == "O" and any(isinstance(cell, str) for cell in array.flat))


def _read(X: TableLike, reading: Reading, fields: Sequence[str]) -> tuple[Table, Reading]:
    if is_text := _has_text(X):
        cells = np.asarray(X, object)
        blank, kind = np.zeros(cells.shape), cast(type, type(X))
        table = as_table(kind(blank, X.index, X.columns) if is_frame(X) else blank)
        table, columns = replace(table, ids=index_of(X)), list(cells.reshape(len(cells), -1).T)
    else:
        table = as_table(X)
        columns = list(table.values.T)
    by_position = len(fields) == len(columns) and set(fields).isdisjoint(table.names)
    found = reading.read(dict(zip(fields if by_position else table.names, columns, strict=True)))
    read = list(found.values.values())
    if is_text or any(new is not old for new, old in zip(read, columns, strict=True)):
        table = replace(table, values=np.array(read).T)
    return replace(table, notes=tuple(found.notes)), found.reading
