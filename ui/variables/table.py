"""A variable table as rows of text, read from a layer and written as a CSV file."""

import csv
import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from qgis.core import QgsApplication, QgsFeatureSource

from ...geodemo_cluster import InputError, Variable
from ...geodemo_cluster.data import (
    COLUMNS,
    MAX_VARIABLES,
    escape_reversibly,
    table_columns,
    table_row,
    under_headings,
)
from ...processing_provider.layers.feature_table import is_null
from ...processing_provider.resources import tr

Row = dict[str, str]


def read_rows(source: QgsFeatureSource) -> list[Row]:
    """Read a variable table, with any columns of the user's own.

    Mistakes stay, to be mended in the grid.
    """
    names = source.fields().names()
    features = list(islice(source.getFeatures(), MAX_VARIABLES + 1))
    if len(features) > MAX_VARIABLES:
        raise InputError(tr("A variable table has up to {:,} rows.").format(MAX_VARIABLES))
    cells = ([None if is_null(v) else v for v in feature.attributes()] for feature in features)
    rows = [table_row(row) for row in under_headings(names, cells)]
    return [{key: text for key, text in row.items() if key != "fid"} for row in rows]


def rows_of(variables: Sequence[Variable]) -> list[Row]:
    """Write variables as rows, in which a default is an empty cell."""
    rows: list[Row] = [{} for _ in variables]
    for column, kind, (default, *cells) in table_columns([Variable(""), *variables]):
        for row, cell in zip(rows, cells, strict=True):
            row[column] = "" if cell == default else f"{cell:.15g}" if kind is float else cell
    return rows


def columns_of(rows: list[Row]) -> list[str]:
    """List the standard columns, and then any others that the rows have."""
    return list(dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)]))


def escaped(rows: list[Row]) -> list[Row]:
    """Return the rows as a file holds them, where no cell may be taken for a formula."""
    return [{key: escape_reversibly(text) for key, text in row.items()} for row in rows]


def _as_csv(rows: list[Row]) -> bytes:
    text, columns = io.StringIO(), columns_of(rows)
    csv.writer(text).writerow(map(escape_reversibly, columns))
    csv.DictWriter(text, columns).writerows(escaped(rows))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def write_rows(rows: list[Row], path: Path) -> None:
    """Write a CSV file. An earlier one is touched only once the new one has fitted on the disk."""
    staged, content = path.with_name(f".{path.name}.part"), _as_csv(rows)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(content)
        try:
            staged.replace(path)
        except PermissionError:  # on Windows, a file that QGIS has open can only be written into
            staged.unlink()
            with path.open("r+b") as file:
                file.write(content)
                file.truncate()
    except OSError as error:
        with suppress(OSError):
            staged.unlink()
        text = tr("Could not write {}: {}. Close it in other programs, or choose another place.")
        raise InputError(text.format(path, error.strerror)) from None


def profile_tables_folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath(), "geodemo")


def save_in_profile(rows: list[Row]) -> Path:
    """Save a table in the user's profile, and return its path.

    The file is named after its contents, so that Processing's history can always replay it.
    """
    name = f"variables_{hashlib.sha256(_as_csv(rows)).hexdigest()[:10]}.csv"
    path = profile_tables_folder() / name
    if not (path.is_file() and path.read_bytes() == _as_csv(rows)):
        write_rows(rows, path)
    return path
