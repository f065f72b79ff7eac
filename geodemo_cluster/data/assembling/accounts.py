"""Accounting for everyone: what each table matched, and what is left over on each side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...notes import Note, counted, listed
from ..reading.totals import find_totals
from .census_table import CensusColumn, CensusTable
from .ids import spell_id

EXAMPLES = 3


@dataclass(frozen=True)
class Account:
    """How one table and the boundaries match."""

    table: str
    key: str
    matched: int  # areas
    areas_left: int  # that the table lacks
    area_examples: list[str]
    rows_left: int  # that no area has, totals included
    row_examples: list[str]
    total_rows: int  # of those, the ones that only add up others
    # These are None if there is no population.
    people: float | None  # in the matched areas
    people_in_areas_left: float | None  # as far as another table gives them
    people_in_rows_left: float | None  # without the totals

    def __str__(self) -> str:
        text = f"Matched {counted(self.matched, 'area')}{_with(self.people)}."
        if self.total_rows:
            text += f" Set aside, for adding up other rows: {counted(self.total_rows, 'total')}."
        if lost := self.rows_left - self.total_rows:
            text += (
                f" No area for {counted(lost, 'row')}{_with(self.people_in_rows_left)} "
                f"({_such_as(self.row_examples, lost)})."
            )
        if self.areas_left:
            text += (
                f" No row for {counted(self.areas_left, 'area')}{_with(self.people_in_areas_left)} "
                f"({_such_as(self.area_examples, self.areas_left)})."
            )
        return text


def _with(people: float | None) -> str:
    return f" with {people:,.0f} people" if people else ""


def _such_as(examples: list[str], count: int) -> str:
    return "such as " * (count > len(examples)) + listed(examples)


def account_for(
    tables: Sequence[CensusTable], population: CensusColumn | None, area_ids: Sequence[str]
) -> list[Account]:
    """Make each table's account. People come from the table that has the population."""
    home = next((table for table in tables if population in table.columns), None)
    by_area, by_code, totals = None, {}, set()
    if home and population:
        # An area in several parts has its people once.
        is_first = np.zeros(len(area_ids), bool)
        is_first[np.unique(home.row_of_area, return_index=True)[1]] = True
        by_area = np.nan_to_num(home.for_areas(population)) * is_first
        totals = {spell_id(home.unmatched[row]) for row in _total_rows(home, population)}
        people = np.nan_to_num(population.values).tolist()
        by_code = {spell_id(code): people[row] for row, code in home.unmatched.items()}
    found = []
    for table in tables:
        is_matched, codes = table.row_of_area >= 0, list(table.unmatched.values())
        spellings = list(map(spell_id, codes))
        lost = [code for code, own in zip(codes, spellings, strict=True) if own not in totals]
        lost_people = sum(by_code.get(own, 0) for own in spellings if own not in totals)
        found.append(
            Account(
                table.name,
                table.key,
                int(is_matched.sum()),
                int(np.sum(~is_matched)),
                [area_ids[area] for area in np.flatnonzero(~is_matched)[:EXAMPLES].tolist()],
                len(codes),
                [code or "a blank" for code in (lost or codes)[:EXAMPLES]],
                len(codes) - len(lost),
                None if by_area is None else float(by_area[is_matched].sum()),
                None if by_area is None else float(by_area[~is_matched].sum()),
                None if by_area is None else float(lost_people),
            )
        )
    return found


def _total_rows(table: CensusTable, population: CensusColumn) -> list[int]:
    """Those of the unmatched rows that sums prove to be totals."""
    if not table.unmatched:
        return []
    is_unmatched = np.zeros(table.row_count, bool)
    is_unmatched[list(table.unmatched)] = True
    values: Array = np.column_stack([column.values for column in table.columns[:20]])
    codes = np.full(table.row_count, "", object)
    codes[list(table.unmatched)] = list(table.unmatched.values())
    rows = np.arange(table.row_count)
    totals, _ = find_totals(values, population.values, is_unmatched, {"code": codes}, rows)
    return totals[is_unmatched[totals]].tolist()


def account_notes(accounts: Sequence[Account]) -> list[Note]:
    """A note for the tables that match alike, and a warning if losses suggest another year."""
    alike: dict[str, list[str]] = {}
    for account in accounts:
        alike.setdefault(str(account), []).append(account.table.rpartition("/")[2])
    notes = []
    for text, names in alike.items():
        tables = (
            f"All {len(names)} tables" if 3 < len(names) == len(accounts) else listed(names, 30)
        )
        notes.append(Note("data_join", f"{tables}: {text}", "No area" in text or "No row" in text))
    best = max(accounts, key=lambda account: account.matched)
    if best.areas_left and best.rows_left > best.total_rows:
        people = best.people_in_rows_left
        share = f", {people / (people + best.people):.1%} of all" if people and best.people else ""
        text = (
            "Both sides have codes that the other lacks, so the boundaries may be of another year "
            f"than the tables. That leaves {counted(best.areas_left, 'area')} without data, and "
            f"leaves out {counted(best.rows_left - best.total_rows, 'row')}{_with(people)}{share}. "
            "If so, get the boundaries that were published with the tables."
        )
        notes.append(Note("data_other_year", text, True))
    return notes
