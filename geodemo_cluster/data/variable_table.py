"""The variable table: reading it as people type it, writing it, and binding it to some areas."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

from ..checks import FilePath
from ..errors import InputError
from ..notes import listed
from .areas import Areas, AreasLike, HoldsAreas, as_areas
from .formulas import unescape_formula
from .sensitive import is_sensitive
from .variables import COLUMNS, Variable, spell_sum

# What else people call the columns that change the result.
OTHER_HEADINGS = {
    "numerator": ("num", "numer", "field", "count", "formula"),
    "denominator": ("den", "denom", "base", "divisor", "total", "universe"),
    "transform": ("trans", "transformation"),
    "weight": ("wt", "weighting"),
    "in_names": (),
}
MAX_VARIABLES = 10_000
YES, NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")
VariablesLike: TypeAlias = Iterable[str | Variable | Mapping[str, object]] | AreasLike | FilePath


def as_variables(variables: VariablesLike, columns: Collection[str] = COLUMNS) -> list[Variable]:
    """From field names, `Variable`s, mappings, a data frame, a table, or a CSV file's path.

    Of a table, only `columns` are read.
    """
    if isinstance(variables, str | PathLike):
        items: Sequence[object] = _read_csv(Path(variables))
    elif isinstance(variables, Areas | HoldsAreas | Mapping) or hasattr(variables, "columns"):
        table = as_areas(cast(AreasLike, variables))
        items = under_headings(table.fields, zip(*map(table.labels, table.fields), strict=True))
    else:
        items = list(variables)
    _check_headings([table_row(item) for item in items if isinstance(item, Mapping)], columns)
    found = [_variable(item, number, columns) for number, item in enumerate(items, 1)]
    kept = [variable for variable in found if variable is not None]
    if not 0 < len(kept) <= MAX_VARIABLES:
        raise InputError(f"Give from 1 to {MAX_VARIABLES:,} variables, not {len(kept):,}.")
    counts = Counter(variable.name.casefold() for variable in kept)
    if repeated := {f"'{v.name}'": 0 for v in kept if counts[v.name.casefold()] > 1}:
        raise InputError(
            f"Each variable or field may be named once, but not so {listed(repeated)}."
        )
    return kept


def _read_csv(path: Path) -> list[dict[str, str]]:
    try:
        text = path.read_text("utf-8-sig")
        separator = max(",;\t", key=text.partition("\n")[0].count)
        return list(csv.DictReader(io.StringIO(text), delimiter=separator))
    except OSError as error:
        problem = f"{error.strerror}. For a single field, give a list of one name"
    except (UnicodeError, csv.Error):
        problem = "it is not a CSV file in UTF-8"
    raise InputError(f"Could not read the variable table {path}: {problem}.")


def under_headings(
    fields: Sequence[str], rows: Iterable[Sequence[object]]
) -> list[dict[str, object]]:
    """GDAL calls the columns of a sheet that is all text Field1, Field2, and its headings a row."""
    rest = iter(rows)
    if all(re.fullmatch(r"Field\d+", field) for field in fields):
        first = next(filter(any, rest), fields)
        fields = [str(cell or field) for cell, field in zip(first, fields, strict=True)]
    table_row(dict.fromkeys(fields))  # a table without rows needs its heading too
    return [dict(zip(fields, row, strict=True)) for row in rest]


def _check_headings(rows: list[dict[str, str]], columns: Collection[str]) -> None:
    """Other columns are the user's own, but under a misspelt heading counts would stay counts."""
    filled = {heading for row in rows for heading, cell in row.items() if cell}
    own = sorted(filled - set(COLUMNS))
    for column, others in OTHER_HEADINGS.items():
        alike = [h for h in own if h in others] or get_close_matches(column, own, 1, 0.8)
        if alike and column in columns and column not in filled:
            raise InputError(
                f"The variable table has a column '{alike[0]}', and nothing under '{column}'. "
                f"Call it '{column}' if it is that, and otherwise give it a name such as 'notes'."
            )


def table_row(item: Mapping[str, object]) -> dict[str, str]:
    """Its cells as text, under the standard headings, less any mark that keeps a formula inert."""
    cells = {
        unescape_formula(str(key).strip()).casefold().replace(" ", "_"): (
            "" if value is None else unescape_formula(str(value).strip())
        )
        for key, value in item.items()
    }
    if "name" not in cells:
        raise InputError(
            f"The variable table needs a column 'name' on its first row, and has {listed(item)}."
        )
    return cells


def _variable(item: object, number: int, columns: Collection[str]) -> Variable | None:
    """None for a blank row."""
    if isinstance(item, Variable):
        return item
    if not isinstance(item, Mapping):
        return Variable(str(item))
    cells = table_row(item)
    row = {column: cells.get(column, "") if column in columns else "" for column in COLUMNS}
    if not any(row.values()):
        return None
    if not (name := row["name"]):
        raise InputError(f"Row {number} of the variable table has no name.")
    if garbled := [cell for cell in row.values() if "\ufffd" in cell]:
        raise InputError(
            f"Some letters of '{garbled[0]}' in the variable table cannot be read. Save the table "
            "as CSV UTF-8, or load it with its own encoding."
        )
    row["transform"] = row["transform"].casefold()
    return Variable(**{key: _from_cell(text, key, name) for key, text in row.items() if text})


def _from_cell(text: str, column: str, name: str) -> Any:
    """Read a cell as the type of its column."""
    if COLUMNS[column] == bool | None:
        if (word := text.casefold().removesuffix(".0")) not in YES + NO:
            raise InputError(f"{column} of '{name}' must be yes or no, not '{text}'.")
        return word in YES
    if column == "per" and re.fullmatch(r"[1-9]\d{0,2}([,\s]000)+", text):
        text = re.sub(r"\D", "", text)  # 1,000 is a thousand, and has no decimal comma
    try:
        return float(text.replace(",", ".")) if COLUMNS[column] is float else text
    except ValueError:
        raise InputError(f"The {column} of '{name}' must be a number, not '{text}'.") from None


def table_columns(variables: Sequence[Variable]) -> Iterator[tuple[str, type, list[Any]]]:
    """Write variables as a table: each column's name, its type (float or str) and its cells."""
    for column, kind in COLUMNS.items():
        cells = [getattr(variable, column) for variable in variables]
        if kind == bool | None:
            cells = ["" if cell is None else "yes" if cell else "no" for cell in cells]
        yield column, float if kind is float else str, cells


def bind_variable(variable: Variable, areas: Areas, transform: str | None) -> Variable:
    """Give a variable the areas' own spelling and alias, and `transform` unless it has its own."""
    if not (variable.numerator or variable.denominator) and areas.find(variable.name):
        field = areas.field(variable.name)
        made = areas.preparation.get(field)
        if made is not None:
            return replace(
                made,
                label=variable.label or made.label,
                transform=variable.transform or transform or made.transform,
                weight=made.weight if variable.weight == 1 else variable.weight,
                domain=variable.domain or made.domain,
                unit=variable.unit or made.unit,
                in_names=made.in_names if variable.in_names is None else variable.in_names,
            )
        variable = replace(variable, name=field)
    if not (variable.numerator or variable.label) and (field := areas.find(variable.name) or ""):
        variable = replace(
            variable, label="" if areas.alias(field) == field else areas.alias(field)
        )
    # A whole cell may be one field with + or - in its name, such as 65+.
    numerator, denominator = (
        spell_sum([(1, areas.uncut(text))]) if text and areas.find(text) else text
        for text in (variable.numerator, variable.denominator)
    )
    transform = variable.transform or transform
    variable = replace(variable, numerator=numerator, denominator=denominator, transform=transform)
    sources = filter(None, (areas.find(name) for _, name in variable.counted))
    if variable.in_names is None and is_sensitive(*map(areas.alias, sources)):
        return replace(variable, in_names=False)  # the aliases do not travel with the variable
    return variable
