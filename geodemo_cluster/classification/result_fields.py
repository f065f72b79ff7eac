"""Reading back the fields that a classification added to a table."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.observations import Observations
from ..data.reading import Reading
from .scheme import Scheme
from .subdivision import format_code

# By level: the top level's name for each output field, and the field that holds it.
ResultFields = Mapping[int, Mapping[str, str]]


def own_population(scheme: Scheme | None, areas: Areas) -> str | None:
    """The classification's field of population, if the table still has it."""
    return scheme.population if scheme and areas.find(scheme.population or "") else None


def spell_codes(values: Iterable[object]) -> dict[object, str]:
    """Each distinct value's code. A table with NULLs may have been saved with 1.0 for 1."""
    return {value: re.sub(r"^(\d+)[.,]0+$", r"\1", format_code(value)) for value in set(values)}


def stored_numbers(observed: Observations, fields: Sequence[str]) -> Array:
    """A column for each field, with NaN for NULL. No-data codes do not apply to them."""
    areas = observed.areas
    cells = Reading(decimal_mark=".").read(areas.columns(fields), areas.describe_row)
    return np.column_stack([cells.values[field][observed.rows] for field in fields])
