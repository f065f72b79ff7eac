"""A classification from a table of centres, such as a statistics office publishes."""

import re
from dataclasses import replace

import numpy as np

from ..checks import Array, check_choice
from ..data.areas import Areas
from ..data.reading import Reading
from ..data.table import Table
from ..engine.scaling import Scaler
from ..errors import InputError
from ..notes import listed
from .fit import FitInputs
from .fitted_range import FittedRange, check_units, fit_ranges
from .preparation import fit_origins
from .scheme import MAX_LEVELS, Group, Level, Scheme
from .subdivision import child_codes, code_order, format_code

UNITS = ("real", "scaled")


def scheme_from_centres(inputs: FitInputs, centres: Areas, units: str) -> Scheme:
    """Make a classification from a table with a row for each group's centre.

    The areas of `inputs` give the scaling, so they should be those that the centres came from.
    """
    check_choice(units, "centre_units", UNITS)
    rows = _rows_by_code(centres)
    values = _transformed_centres(inputs, centres, list(rows.values()), units)
    centre_of = dict(zip(rows, values, strict=True))
    method = inputs.method.clone(scaling=inputs.spreads)
    scaler = Scaler(np.arange(len(inputs.names)), values.mean(axis=0), np.array(inputs.spreads))
    children: dict[str, list[str]] = {}
    for code in rows:
        parent = re.sub(r"(\d+|\D+)$", "", code)
        children.setdefault(parent if parent in rows else "", []).append(code)
    levels: list[Level] = []
    parents = [""]
    while not children.keys().isdisjoint(parents):
        if len(levels) == MAX_LEVELS:
            raise InputError(f"A classification has at most {MAX_LEVELS} levels.")
        groups, models = [], {}
        for parent in parents:
            codes = children.get(parent) or child_codes(parent, 1)
            is_numbered = not parent and all(re.fullmatch(r"0|[1-9]\d{0,8}", c) for c in codes)
            groups += [Group(int(code) if is_numbered else code, parent) for code in codes]
            if len(codes) > 1 or not parent:
                chosen = np.array([centre_of[code] for code in codes])
                models[parent] = method.with_centres(chosen, inputs.names, scaler)
        levels.append(inputs.level(len(levels) + 1, groups, method, models))
        parents = [str(group.code) for group in groups]
    return inputs.scheme(*levels).edited(*read_name_table(centres, rows))


def read_name_table(table: Areas, rows: dict[str, int] | None = None) -> list[dict[str, str]]:
    """Read a table's names, descriptions and colours, each by the code in `cluster`."""
    if rows is None:
        table.require(["cluster"])
        rows = _rows_by_code(table)
    found = []
    for spellings in (["name", "cl_name"], ["description"], ["colour", "color"]):
        field = next(filter(None, map(table.find, spellings)), None)
        cells = table.labels(field) if field else [None] * len(table)
        texts = {code: "" if cells[row] is None else str(cells[row]) for code, row in rows.items()}
        found.append({code: text for code, text in texts.items() if text.strip()})
    return found


def _rows_by_code(table: Areas) -> dict[str, int]:
    """Find each code's row, in the order of the codes. Without `cluster`, rows count from 1."""
    field = table.find("cluster")
    codes = [
        format_code(code) for code in (table.labels(field) if field else range(1, len(table) + 1))
    ]
    rows = {code: row for row, code in enumerate(codes) if code}
    if repeated := {code: 0 for row, code in enumerate(codes) if code and rows[code] != row}:
        raise InputError(f"'{table.name}' has several rows for cluster {listed(repeated)}.")
    if not rows:
        raise InputError(f"'{table.name}' has no row for any cluster.")
    return dict(sorted(rows.items(), key=lambda pair: code_order(pair[0])))


def _transformed_centres(inputs: FitInputs, centres: Areas, rows: list[int], units: str) -> Array:
    """Read the centres in the units that the method clusters in, before scaling."""
    if absent := [f"'{name}'" for name in inputs.names if not centres.find(name)]:
        raise InputError(
            f"The table of centres needs a column for each variable: {listed(absent)}."
        )
    fields = [centres.field(name) for name in inputs.names]
    reading = Reading(decimal_mark=inputs.observed.reading.decimal_mark, is_borrowed=True)
    cells = centres.read(reading, centres.columns(fields), centres.describe_row).values
    values = np.column_stack([cells[field] for field in fields])[rows]
    variables = [v for v in inputs.observed.variables if v.name in inputs.names]
    if units == "scaled":
        origins, spreads = fit_origins(inputs.table, inputs.scaling)
        values = origins + spreads * values
        ranges = fit_ranges(inputs.table)
    else:
        real = inputs.observed.real
        ranges = [
            r for name, r in zip(real.names, fit_ranges(real), strict=True) if name in inputs.names
        ]
    remedy = (
        "Say whether the table of centres is in real or in scaled units. In real units, "
        "percentages run to 100."
    )
    if units == "real" and (negative := _impossibly_negative(inputs.names, values, ranges)):
        raise InputError(
            f"Some centres are negative in {listed(negative)}, which no area is. {remedy}"
        )
    check_units(Table(values, inputs.names), [r and replace(r, small=0) for r in ranges], remedy)
    if units == "scaled":
        return values
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.column_stack([v.transformed(c) for v, c in zip(variables, values.T, strict=True)])


def _impossibly_negative(
    names: list[str], values: Array, ranges: list[FittedRange | None]
) -> list[str]:
    """List the variables in which a centre is negative, though no area is.

    Z-scores are too small to stand out from percentages in any other way.
    """
    return [
        f"'{name}'"
        for name, centres, fitted in zip(names, values.T, ranges, strict=True)
        if fitted and fitted.low >= 0 and (centres < 0).any()
    ]
