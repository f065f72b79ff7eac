"""What the tools give back: columns for a layer, or a data frame."""

from collections.abc import Hashable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..classification.output_fields import OutputColumn

if TYPE_CHECKING:
    from pandas import DataFrame

PARAMETERS = """
areas : GeoDataFrame, data frame or Classified
    With the output fields of a classification. `Classified` also chooses a level.
population : str, optional
    A field. By default that of the classification, or else all areas count alike.
"""


def ranks(scores: Array) -> Array:
    """Rank scores, with 1 for the highest and NaN for NaN. Equal scores share the better rank."""
    ordered = np.sort(-scores)
    return np.where(np.isnan(scores), np.nan, np.searchsorted(ordered, -scores) + 1)


def ratio(above: Array, below: Array) -> Array:
    """Divide, with NaN where the divisor is 0."""
    return above / np.where(below != 0, below, np.nan)


def as_frame(
    columns: Sequence[OutputColumn], index: Sequence[Hashable] | None = None
) -> "DataFrame":
    """Make a data frame of output columns, in which whole numbers may be missing."""
    pandas = import_module("pandas")
    typed = {
        c.name: pandas.array(c.values, "Int64") if c.kind is int else c.values for c in columns
    }
    return pandas.DataFrame(typed, index)
