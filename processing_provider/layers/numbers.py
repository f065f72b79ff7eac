"""What a snapshot's cells mean: numbers stored as text, and no-data codes."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ...geodemo_cluster import InputError
from ...geodemo_cluster.checks import Array, read_number
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.compute.threads import blocks
from ..resources import tr
from .snapshot import Snapshot


class NoData:
    """The codes that the user declared as missing, as numbers or as text."""

    def __init__(self, declaration: str = "") -> None:
        if re.search(r"\d,\d", declaration):
            text = tr("Give no-data codes with decimal points, and semicolons between them, not {}")
            raise InputError(text.format(declaration))
        self.texts = {code.strip() for code in re.split("[;,]", declaration)} - {""}
        self.numbers = []
        for code in self.texts:
            try:
                self.numbers += [read_number(part) for part in code.split()]
            except ValueError:
                continue

    def mask(self, values: Array) -> None:
        for number in self.numbers:
            exact = number.is_integer() and abs(number) < 1e15
            slack = 0 if exact else 1e-7 * abs(number)  # a single-precision field rounds the code
            values[np.abs(values - number) <= slack] = np.nan


def read_numbers(
    source: Snapshot, names: Sequence[str], no_data: str, rows: Array | slice = slice(None)
) -> Array:
    """(rows, names), with NaN for what is missing."""
    codes, raw, ids = NoData(no_data), source.columns(names), source.ids[rows]

    def number(text: str | None, name: str, feature: int) -> float:
        try:
            return math.nan if str(text).strip() in codes.texts else read_number(text)
        except ValueError:
            problem = tr(
                "Field '{}' holds '{}' in feature {}, which is not a number. Numbers need a "
                "decimal point and no thousands separator. If it means 'missing', declare it "
                "as a no-data code."
            )
            raise InputError(problem.format(name, text, feature)) from None

    columns = [raw[name][rows] for name in names]
    for j, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if cells.dtype == object:
            progress.report()
            columns[j] = np.array(list(map(number, cells, [name] * len(ids), ids.tolist())))
    values = np.empty((len(ids), len(names)))
    for block in blocks(len(ids) if names else 0, 2048):  # which fit the cache
        values[block] = np.transpose([column[block] for column in columns])
    codes.mask(values)
    return values
