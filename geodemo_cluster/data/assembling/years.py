"""Which columns are an earlier year's copy of others, in one table or in a file for each year."""

import re
from collections import defaultdict
from collections.abc import Sequence

from .census_table import CensusColumn, CensusTable
from .wording import text_of

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def of_earlier_years(tables: Sequence[CensusTable]) -> dict[CensusColumn, int]:
    """Give the year of each column that comes again for a later one.

    Most of a table must come again, or else its years are categories, such as years of arrival.
    """
    copies: dict[str, dict[CensusColumn, int]] = defaultdict(dict)
    for table in tables:
        for column in table.columns:
            text = f"{table.name} {text_of(column)}"
            if years := _YEAR.findall(text_of(column)) or _YEAR.findall(table.name):
                copies[_YEAR.sub("", text)][column] = int(years[-1])
    repeated = [own for own in copies.values() if len(set(own.values())) > 1]
    again = {column for own in repeated for column in own}
    dated = {
        c for t in tables if len(again & {*t.columns}) > 0.8 * len(t.columns) for c in t.columns
    }
    return {
        column: year
        for own in repeated
        for column, year in own.items()
        if column in dated and year < max(own.values())
    }
