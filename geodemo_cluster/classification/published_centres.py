"""A classification from a table of centres, such as a statistics office publishes."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..checks import Array, check_choice
from ..data.areas import Areas
from ..data.reading import Reading
from ..data.reading.samples import spaced
from ..data.table import Table
from ..data.variables import Variable
from ..engine.scaling import Scaler
from ..errors import InputError
from ..notes import Note, listed
from .centre_check import SAMPLE_SIZE, CentreCheck
from .fit import FitInputs
from .fitted_range import FittedRange, check_units, fit_ranges
from .level import Group, Level
from .preparation import fit_origins
from .scheme import MAX_LEVELS, Scheme
from .subdivision import child_codes, code_order, format_code

UNITS = ("real", "scaled")
ABOUT_A_GROUP = re.compile(
    r"cluster|parent|level|(?:cl_)?name|description|colou?r|n_areas|areas|size|pop_total"
    r"|population|f?id|index|field_?1|unnamed: 0|geometry|",
    re.IGNORECASE,
)


def scheme_from_centres(inputs: FitInputs, centres: Areas, units: str) -> Scheme:
    """Make a classification from a table with a row for each group's centre.

    The areas of `inputs` give the scaling, so they should be those that the centres came from.
    """
    check_choice(units, "centre_units", UNITS)
    rows = _rows_by_code(centres)
    children: dict[str, list[str]] = {}
    for code in rows:
        parent = re.sub(r"(\d+|\D+)$", "", code)
        children.setdefault(parent if parent in rows else "", []).append(code)
    top = [k for k, code in enumerate(rows) if code in children[""]]
    values, notes = _transformed_centres(inputs, centres, list(rows.values()), top, units)
    centre_of = dict(zip(rows, values, strict=True))
    method = inputs.method.clone(scaling=inputs.spreads)
    scaler = Scaler(np.arange(len(inputs.names)), values.mean(axis=0), np.array(inputs.spreads))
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
    return replace(inputs.scheme(*levels), notes=tuple(notes)).edited(
        *read_name_table(centres, rows)
    )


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


def _transformed_centres(
    inputs: FitInputs, centres: Areas, rows: list[int], top: list[int], units: str
) -> tuple[Array, list[Note]]:
    """Read and check the centres, in the units that the method clusters in, before scaling.

    `top` are the positions of the top level's among the `rows`.
    """
    if absent := [f"'{name}'" for name in inputs.names if not centres.find(name)]:
        raise InputError(
            f"The table of centres needs a column for each variable: {listed(absent)}."
        )
    fields = [centres.field(name) for name in inputs.names]
    reading = Reading(decimal_mark=inputs.observed.reading.decimal_mark, is_borrowed=True)
    cells = centres.read(reading, centres.columns(fields), centres.describe_row).values
    cells = {field: cells[field] for field in fields} | _unused_columns(inputs, centres, reading)
    given = np.column_stack(list(cells.values()))[rows]
    values = given[:, : len(fields)]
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
    with np.errstate(all="ignore"):
        notes = _centre_check(inputs, variables, list(cells), given[top], units).notes()
    check_units(Table(values, inputs.names), [r and replace(r, small=0) for r in ranges], remedy)
    if units == "scaled":
        return values, notes
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = [v.transformed(c) for v, c in zip(variables, values.T, strict=True)]
    return np.column_stack(columns), notes


def _unused_columns(inputs: FitInputs, centres: Areas, reading: Reading) -> dict[str, Array]:
    """Read the columns of numbers that are no variable's, and that say nothing else of a group."""
    known, found = {centres.find(v.name) for v in inputs.observed.variables}, {}
    for field in centres.fields:
        if field not in known and not ABOUT_A_GROUP.fullmatch(field.strip()):
            with suppress(InputError):  # it holds words
                cells = centres.read(reading, centres.columns([field]), centres.describe_row)
                found[field] = cells.values[field]
    return {field: values for field, values in found.items() if np.isfinite(values).all()}


def _centre_check(
    inputs: FitInputs, variables: list[Variable], headings: list[str], given: Array, units: str
) -> CentreCheck:
    """Set the top level's centres, as they were `given`, beside a sample of the areas."""
    observed = inputs.observed
    counted = np.ones(len(observed)) if inputs.relevance is None else inputs.relevance
    areas = spaced(np.flatnonzero(counted > 0), SAMPLE_SIZE)
    real = observed.real.values[areas][:, [observed.real.names.index(n) for n in inputs.names]]
    origins, spreads = fit_origins(inputs.table, inputs.scaling if units == "scaled" else None)

    def read_as(j: int) -> Array:
        is_scaled = units == "scaled"
        return origins[j] + spreads[j] * given if is_scaled else variables[j].transformed(given)

    transformed = inputs.table.values[areas]
    return CentreCheck(variables, headings, read_as, real, transformed, np.array(inputs.spreads))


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
