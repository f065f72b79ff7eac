"""The variable table: what to measure, from which fields, and under what name."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from .areas import Areas, AreasLike, as_areas
from .checks import Array, FilePath, check_choice, check_number
from .errors import InputError
from .formulas import as_typed
from .notes import listed

# Each with its inverse.
TRANSFORMS = {
    "none": (np.positive, np.positive),
    "log": (np.log1p, np.expm1),
    "ihs": (np.arcsinh, np.sinh),
}
COLUMNS = ("name", "label", "numerator", "denominator", "transform", "weight", "domain", "in_names")
# What else people call the columns that change the result.
OTHER_HEADINGS = {
    "numerator": ("num", "numer", "field", "count", "formula"),
    "denominator": ("den", "denom", "base", "divisor", "total", "universe"),
    "transform": ("trans", "transformation"),
    "weight": ("wt", "weighting"),
    "in_names": (),
}
MOST_VARIABLES = 10_000
YES, NO = ("", "yes", "y", "true", "1"), ("no", "n", "false", "0")
TERM = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^"+\-\s](?:[^"+\-]*[^"+\-\s])?))\s*([+\-]|$)')


@dataclass(frozen=True)
class PreparedField:
    """A field that holds a variable as (transformed value - origin) / spread."""

    name: str
    transform: str | None = None
    scaling: str | None = None
    origin: float = 0
    spread: float = 1

    def real(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return TRANSFORMS[self.transform or "none"][1](self.origin + self.spread * values)


@dataclass(frozen=True)
class Variable:
    """One row of a variable table.

    Parameters
    ----------
    name : str
        A short name. Without a numerator it names a field.
    label : str, optional
        The words that reports and draft names use.
    numerator : str, optional
        A field, or fields joined by + and -, with double quotes round odd names.
    denominator : str, optional
        The same. With one, the variable is a percentage.
    transform : {"none", "log", "ihs"}, optional
        "log" is log(1 + x), and "ihs" the inverse hyperbolic sine. By default, the preset's.
    weight : float, default 1
        With 2 it counts in distances as if listed twice. With 0 it only describes the clusters,
        and stays out of their draft names.
    domain : str, optional
        Its heading in reports.
    in_names : bool, default True
        Whether draft names may use it.
    prepared : PreparedField, optional
        Where a prepared layer holds it, for layers that lack its counts.

    Examples
    --------
    >>> Variable("flats", "Flats", numerator="u089", denominator="household_spaces").fields
    ['u089', 'household_spaces']
    """

    name: str
    label: str = ""
    numerator: str = ""
    denominator: str = ""
    transform: str | None = None
    weight: float = 1
    domain: str = ""
    in_names: bool = True
    prepared: PreparedField | None = None

    def __post_init__(self) -> None:
        check_choice(self.transform, f"The transform of '{self.name}'", (*TRANSFORMS, None))
        check_number(self.weight, f"The weight of '{self.name}'", 0, 1e6)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def counted(self) -> list[tuple[int, str]]:
        """The numerator's fields, each with its sign."""
        return parse_sum(self.numerator) if self.numerator else [(1, self.name)]

    @property
    def base(self) -> list[tuple[int, str]]:
        return parse_sum(self.denominator) if self.denominator else []

    @property
    def fields(self) -> list[str]:
        return [field for _, field in self.counted + self.base]

    @property
    def is_plain(self) -> bool:
        """Whether it is the field of its name, unchanged."""
        return self.counted == [(1, self.name)] and not self.base and not self.is_transformed

    @property
    def is_transformed(self) -> bool:
        return self.transform not in (None, "none")

    def formula(self) -> str:
        above, below = (
            f"({spell_sum(terms)})" if len(terms) > 1 else spell_sum(terms)
            for terms in (self.counted, self.base)
        )
        return f"100 × {above} / {below}" if below else spell_sum(self.counted)

    def transformed(self, values: Array) -> Array:
        return TRANSFORMS[self.transform or "none"][0](values)

    @property
    def prepared_spread(self) -> float | None:
        """What its prepared field was divided by, if that scaling still suits it."""
        made = self.prepared
        suits = made and made.scaling and (made.transform or "none") == (self.transform or "none")
        return made.spread if made and suits else None

    def bound_to(self, areas: Areas, transform: str | None) -> "Variable":
        """With the layer's own spelling and alias, and `transform` unless it has its own."""
        if not (self.numerator or self.denominator) and areas.find(self.name):
            field = areas.field(self.name)
            made = areas.preparation.get(field)
            if made is not None:
                return replace(
                    made,
                    label=self.label or made.label,
                    transform=self.transform or transform or made.transform,
                    weight=made.weight if self.weight == 1 else self.weight,
                    domain=self.domain or made.domain,
                    in_names=self.in_names and made.in_names,
                )
            self = replace(self, name=field)
        if not (self.numerator or self.label) and (field := areas.find(self.name) or ""):
            self = replace(self, label="" if areas.alias(field) == field else areas.alias(field))
        # A whole cell may be one field with + or - in its name, such as 65+.
        numerator, denominator = (
            spell_sum([(1, areas.uncut(text))]) if text and areas.find(text) else text
            for text in (self.numerator, self.denominator)
        )
        transform = self.transform or transform
        return replace(self, numerator=numerator, denominator=denominator, transform=transform)


def parse_sum(text: str) -> list[tuple[int, str]]:
    """Fields joined by + and -, as signs and names. Nothing is ever evaluated."""
    terms, sign, position = [], 1, 0
    while match := TERM.match(text, position):
        quoted, bare, following = match.groups()
        terms.append((sign, quoted.replace('""', '"') if quoted else bare))
        if not following:
            return terms
        sign, position = 1 if following == "+" else -1, match.end()
    raise InputError(
        f"Cannot read '{text}' in the variable table. Give a field, or fields joined by + and -, "
        "with double quotes round any name that holds one of those signs."
    )


def spell_sum(terms: Iterable[tuple[int, str]]) -> str:
    def spelled(name: str) -> str:
        return name if re.fullmatch(r"\w+", name) else '"{}"'.format(name.replace('"', '""'))

    return "".join(f" {'+' if sign > 0 else '-'} {spelled(name)}" for sign, name in terms)[3:]


VariablesLike: TypeAlias = Iterable[str | Variable | Mapping[str, object]] | AreasLike | FilePath


def as_variables(variables: VariablesLike) -> list[Variable]:
    """From field names, `Variable`s, mappings, a data frame, a table, or a CSV file's path."""
    if isinstance(variables, str | PathLike):
        items: Sequence[object] = _read_csv(Path(variables))
    elif isinstance(variables, Areas | Mapping) or hasattr(variables, "columns"):
        table = as_areas(cast(AreasLike, variables))
        items = under_headings(table.fields, zip(*map(table.labels, table.fields), strict=True))
    else:
        items = list(variables)
    _check_headings([table_row(item) for item in items if isinstance(item, Mapping)])
    found = [_variable(item, number) for number, item in enumerate(items, 1)]
    kept = [variable for variable in found if variable is not None]
    if not 0 < len(kept) <= MOST_VARIABLES:
        raise InputError(f"Give from 1 to {MOST_VARIABLES:,} variables, not {len(kept):,}.")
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


def _check_headings(rows: list[dict[str, str]]) -> None:
    """Other columns are the user's own, but under a misspelt heading counts would stay counts."""
    filled = {heading for row in rows for heading, cell in row.items() if cell}
    own = sorted(filled - set(COLUMNS))
    for column, others in OTHER_HEADINGS.items():
        alike = [h for h in own if h in others] or get_close_matches(column, own, 1, 0.8)
        if alike and column not in filled:
            raise InputError(
                f"The variable table has a column '{alike[0]}', and nothing under '{column}'. "
                f"Call it '{column}' if it is that, and otherwise give it a name such as 'notes'."
            )


def table_row(item: Mapping[str, object]) -> dict[str, str]:
    """Its cells as text, under the standard headings, less any mark that keeps a formula inert."""
    cells = {
        as_typed(str(key).strip()).casefold().replace(" ", "_"): (
            "" if value is None else as_typed(str(value).strip())
        )
        for key, value in item.items()
    }
    if "name" not in cells:
        raise InputError(
            f"The variable table needs a column 'name' on its first row, and has {listed(item)}."
        )
    return cells


def _variable(item: object, number: int) -> Variable | None:
    """None for a blank row."""
    if isinstance(item, Variable):
        return item
    if not isinstance(item, Mapping):
        return Variable(str(item))
    cells = table_row(item)
    row = {column: cells.get(column, "") for column in COLUMNS}
    if not any(row.values()):
        return None
    name, in_names = row["name"], row["in_names"].casefold().removesuffix(".0")
    if not name:
        raise InputError(f"Row {number} of the variable table has no name.")
    if garbled := [cell for cell in row.values() if "\ufffd" in cell]:
        raise InputError(
            f"Some letters of '{garbled[0]}' in the variable table cannot be read. Save the table "
            "as CSV UTF-8, or load it with its own encoding."
        )
    if in_names not in YES + NO:
        raise InputError(f"in_names of '{name}' must be yes or no, not '{row['in_names']}'.")
    try:
        weight = float(row["weight"].replace(",", ".") or 1)
    except ValueError:
        raise InputError(
            f"The weight of '{name}' must be a number, not '{row['weight']}'."
        ) from None
    return Variable(
        name,
        row["label"],
        row["numerator"],
        row["denominator"],
        row["transform"].casefold() or None,
        weight,
        row["domain"],
        in_names in YES,
    )
