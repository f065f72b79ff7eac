"""`assemble`, and the areas that it gives."""

import codecs
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...checks import Array, FilePath
from ...compute import progress
from ...errors import InputError
from ...notes import Note, counted, listed, warn_of
from ..areas import Areas, AreasLike, FrameAreas, as_areas
from ..reading import Reading
from ..reading.fields import names_a_name
from ..variable_table import table_columns
from ..variables import Proposal, Variable
from .accounts import Account, account_for, account_notes
from .census_table import CensusColumn, CensusTable
from .collecting import collect_tables
from .ids import spell_id
from .keys import KeyFinder
from .proposal import Shortlist, as_proposed_variables, choose_candidates
from .widening import parse_keep
from .wording import levels_of

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_FIELDS = 400  # that are added. A GeoPackage takes 2,000 in all, and PostGIS about 1,000.


@dataclass(frozen=True)
class Assembly:
    """Census tables joined to their boundaries. `AreaClassifier().fit` takes it as it is.

    Attributes
    ----------
    columns : dict of ndarray
        The new fields, with a value or NaN for each row of the boundaries.
    labels : dict of str
        What the tables call them.
    variables : list of Variable
        The proposed variable table.
    population : str or None
        The field of people, if the tables have one.
    matched, unmatched_rows : int
        The areas that some table has, and the distinct rows that no area has.
    accounts : list of Account
        For each table, what matched and what is left over, in rows and in people.
    notes : list of Note
    """

    boundaries: Areas
    columns: dict[str, Array]
    labels: dict[str, str]
    variables: list[Variable]
    population: str | None
    matched: int
    unmatched_rows: int
    accounts: list[Account]
    notes: list[Note]

    @property
    def proposal(self) -> Proposal:
        """What a classification of these areas takes over."""
        notes = tuple(
            note
            for note in self.notes
            if note.code.startswith("data_") and (note.warning or note.code == "data_join")
        )
        return Proposal(tuple(self.variables), self.population, notes)

    def to_frame(self) -> "DataFrame":
        """The boundaries with the new fields. It is a GeoDataFrame if they were one."""
        pandas = import_module("pandas")
        frame: Any = getattr(self.boundaries, "frame", {})
        frame = frame if hasattr(frame, "iloc") else pandas.DataFrame(frame)
        return pandas.concat([frame, pandas.DataFrame(self.columns, frame.index)], axis=1)

    def variable_table(self) -> "DataFrame":
        """The proposed variables as a table to edit, which `AreaClassifier` takes."""
        cells = {name: values for name, _, values in table_columns(self.variables)}
        return import_module("pandas").DataFrame(cells)

    def as_areas(self) -> Areas:
        areas = FrameAreas(self.to_frame())
        areas.proposal, areas.aliases = self.proposal, self.labels
        return areas


def assemble(
    areas: AreasLike,
    tables: FilePath,
    *,
    id_field: str | None = None,
    keep: str | Mapping[str, object] | None = None,
    encoding: str = "utf-8",
    no_data: str = "",
    real_values: str = "",
    decimal_mark: str = "",
) -> Assembly:
    """Join census tables to boundaries as they were downloaded, and propose variables.

    Parameters
    ----------
    areas : GeoDataFrame or data frame
        The boundaries. No row is dropped.
    tables : path
        A folder, a zip or one file, of CSV files and workbooks.
    id_field : str, optional
        The boundaries' field of ids. By default, the one that each table matches.
    keep : str or mapping, optional
        The rows to keep of tables that have several years or parts, as "year=2021; part=Total".
    encoding : str, default "utf-8"
        Of the text files.
    no_data : str, optional
        Values, between semicolons, that mean "missing".
    real_values : str, optional
        Values that only look as if they did. A marker such as "-" then means 0.
    decimal_mark : {".", ","}, optional
        For numbers that could be read either way.

    Returns
    -------
    Assembly
        Pass it to `AreaClassifier().fit`. `to_frame()` and `variable_table()` show what it holds.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from geodemo_cluster import assemble
    >>> path = pathlib.Path(tempfile.mkdtemp(), "tenure.csv")
    >>> _ = path.write_text("code,Total,Owned,Rented\\nA1,9,6,3\\nA2,80,20,60\\nA3,40,25,15")
    >>> [v.formula() for v in assemble({"id": ["A3", "A2", "A1"]}, path).variables]
    ['100 × Owned / Total', '100 × Rented / Total']
    """
    reading = Reading(no_data, real_values, decimal_mark)
    found = assemble_quietly(as_areas(areas), Path(tables), id_field, keep, encoding, reading)
    warn_of(found.notes)
    return found


def assemble_quietly(
    areas: Areas,
    path: Path,
    id_field: str | None,
    keep: str | Mapping[str, object] | None,
    encoding: str,
    reading: Reading,
    ignored: Collection[str] = (),  # files, by their paths within the folder
) -> Assembly:
    """Do the work of `assemble`, and leave its warnings as notes."""
    if not len(areas):
        raise InputError("The boundaries have no features, or none is selected.")
    wanted, encoding = parse_keep(keep), check_encoding(encoding)
    finder = KeyFinder(areas, id_field)
    with ExitStack() as stack, progress.stage(0, 0.85):
        tables, notes = collect_tables(path, stack, finder, wanted, encoding, reading, ignored)
    with progress.stage(0.85, 0.95):
        choice = choose_candidates(tables)
    columns, surplus = _fields(tables, choice, areas.fields)
    field = Counter(table.id_field for table in tables).most_common(1)[0][0].split(" + ")[0]
    ids = [str(id_) for id_ in areas.labels(field)]
    accounts = account_for(tables, choice.population, ids)
    values = _area_names(tables, areas.fields)
    values |= {column.field: table.for_areas(column) for column, table in columns.items()}
    variables = as_proposed_variables(choice)
    notes += [note for table in tables for note in table.notes]
    notes += account_notes(accounts) + _proposal_notes(tables, choice, surplus)
    return Assembly(
        areas,
        values,
        {column.field: ": ".join(levels_of(column)) for column in columns},
        variables,
        choice.population.field if choice.population else None,
        int(np.any([table.row_of_area >= 0 for table in tables], axis=0).sum()),
        _distinct_unmatched(tables),
        accounts,
        notes,
    )


def check_encoding(encoding: str) -> str:
    """The name of an encoding of text, or an error. Empty means UTF-8."""
    try:
        "".encode(name := codecs.lookup(encoding.strip() or "utf-8").name)
    except LookupError:
        raise InputError(
            f"There is no encoding '{encoding}'. Try windows-1252 or utf-16."
        ) from None
    return name


def _distinct_unmatched(tables: Sequence[CensusTable]) -> int:
    """The rows that no area has. One that several tables hold counts once."""
    rows: Counter[str] = Counter()
    for table in tables:
        rows |= Counter(map(spell_id, table.unmatched.values()))
    return rows.total()


def _fields(
    tables: Sequence[CensusTable], choice: Shortlist, taken: Sequence[str]
) -> tuple[dict[CensusColumn, CensusTable], int]:
    """Choose and name the columns to add, and count those that there is no room for."""
    table_of = {column: table for table in tables for column in table.columns}
    used = {choice.population, *(c for each, _ in choice.chosen for c in (each.column, each.base))}
    others = [c for c in table_of if c not in used and np.nanmin(c.values) < np.nanmax(c.values)]
    # Those with the shortest labels are the broadest categories.
    others.sort(key=lambda column: len(" ".join(levels_of(column))))
    room = max(MAX_FIELDS - len(used), 0)
    kept = used | set(others[:room])
    columns = {column: table for column, table in table_of.items() if column in kept}
    names = {name.casefold() for name in (*taken, "fid", "geom", "geometry")}
    uses = Counter(column.heading.casefold() for column in table_of)
    for column, table in columns.items():
        name, number = column.heading, 1
        if uses[name.casefold()] > 1 or name.casefold() in names or not any(map(str.isalpha, name)):
            name = f"{table.short_name}: {name}"
        column.field = name
        while column.field.casefold() in names:
            column.field = f"{name} ({(number := number + 1)})"
        names.add(column.field.casefold())
    return columns, len(others[room:])


def _area_names(tables: Sequence[CensusTable], fields: Sequence[str]) -> dict[str, Array]:
    """The areas' names from the first table that has them, unless the boundaries have their own."""
    found = next((table.area_names for table in tables if table.area_names), None)
    return {} if found is None or any(map(names_a_name, fields)) else dict([found])


def _proposal_notes(tables: Sequence[CensusTable], choice: Shortlist, surplus: int) -> list[Note]:
    count = sum(len(table.columns) for table in tables)
    text = (
        f"Proposed {counted(len(choice.chosen), 'variable')} from {counted(count, 'column')}: "
        "each table's top categories as shares of their bases, and its medians and other measures."
    )
    notes = [Note("assembly_variables", text, not choice.chosen)]
    if margins := sum(table.margin_count for table in tables):
        notes.append(Note("assembly_left_out", f"Left out, as margins of error: {margins:,}."))
    for reason, labels in choice.left_out.items():
        text = f"Left out of the variables, as {reason}: {listed(dict.fromkeys(labels), 12)}."
        notes.append(Note("assembly_left_out", text))
    if surplus:
        text = (
            f"Not added to the layer, for lack of room: {counted(surplus, 'column')} of detail. "
            "To have them, assemble fewer tables at a time."
        )
        notes.append(Note("assembly_left_out", text))
    if choice.population:
        notes.append(Note("assembly_population", f"The population is '{choice.population.field}'."))
    else:
        text = (
            "No column is plainly the whole population, so all areas will count alike. Add a table "
            "that has it, or choose a field as the population when you build."
        )
        notes.append(Note("assembly_population", text, True))
    return notes
