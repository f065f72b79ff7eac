"""From columns as they were published to floats, with a record of what was decided."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checks import Array, RowNamer, row_number
from ...compute import progress
from ...compute.threads import in_parallel
from ...errors import InputError
from ...notes import Note, listed
from .codes import Declared, Ends, among, examine
from .lost_thousands import refuse_lost_thousands
from .marks import Column, Hints, decide_marks
from .spelling import Spelled, spell
from .trimmings import Findings, as_numbers, tallied
from .words import find_headers, refuse_words, without_rows

MAX_PRICE = 10_000  # a larger amount that looks like a code is worth a warning
# The code of each note, whether it warns, and its text around the fields and what was found.
_NOTES = {
    "data_codes": (
        True,
        "Read as missing, for being no-data codes: {}. If one is a real value, declare it as one.",
    ),
    "data_suspect_codes": (
        True,
        "Far from the other values of their field, and read as they stand: {}. If they mean "
        "'missing', declare them as no-data codes. If not, declare them as real values.",
    ),
    "data_declared": (False, "Read as missing, as declared: {}."),
    "data_markers": (
        False,
        "Read as missing: {}. If a marker stands for zero, declare it as a real value.",
    ),
    "data_bounds": (False, "Bounds were read as their numbers: {}."),
    "data_flags": (False, "Numbers were read without their flags: {}."),
    "data_decimal_comma": (False, "Read with a decimal comma, and any points as thousands: {}."),
}


@dataclass(frozen=True)
class Cells:
    values: dict[str, Array]  # floats, with NaN where missing
    reading: "Reading"  # with what was decided
    notes: list[Note]
    headers: Array  # positions of the rows that hold labels; their values are NaN


@dataclass(frozen=True)
class Reading:
    """How to read cells: what the user declared, and what was decided for each field."""

    no_data: str = ""  # such as "-1; withheld"
    real_values: str = ""  # never codes; a marker listed here is 0
    decimal_mark: str = ""  # "." or ",", for columns that both can read
    marks: Mapping[str, str] = field(default_factory=dict)
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    signed: tuple[str, ...] = ()  # the fields with real negative values
    # Of each field among the fitted areas. A small table cannot make a code of a value in there.
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    every_row: bool = False  # is an area, even if it is a total, a part, a repeat or an empty one
    # The decimal mark was chosen for another table, so whatever this one shows comes first.
    is_borrowed: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.decimal_mark not in ("", ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal_mark!r}.")
        missing, real = self._declared()
        if both := missing.texts & real.texts or set(missing.numbers) & set(real.numbers):
            raise InputError(f"Declared both as no data and as real: {listed(sorted(both))}.")

    def _declared(self) -> tuple[Declared, Declared]:
        return Declared(self.no_data, "no-data codes"), Declared(self.real_values, "real values")

    def _declared_texts(self) -> tuple[set[str], set[str]]:
        """The texts that mean "missing", and the markers that mean 0."""
        missing, real = self._declared()
        return missing.texts, {text for text in real.texts if not any(map(str.isdigit, text))}

    def spell(self, texts: Array) -> Spelled:
        """Find what each text is. `read` takes the result, or any part of it, as a column."""
        return spell(texts, *self._declared_texts())

    def read(
        self,
        columns: Mapping[str, ArrayLike | Spelled],
        describe_row: RowNamer = row_number,
        *,
        others: Mapping[str, ArrayLike] = MappingProxyType({}),
        separator: str = "",
        own_mark: str = "",
        are_amounts: bool = False,
    ) -> Cells:
        """Read the columns as floats. A clean column of floats comes back itself.

        `others` are more columns of the table, asked for only to settle a decimal mark.
        `separator` divides the columns of a text file, and `own_mark` is a decimal mark that the
        user chose on loading it. `are_amounts` says that the numbers come from accounts and not
        from a statistics office, so that none is a bound, is flagged, or is a guessed code.
        """
        missing, zeros = self._declared_texts()
        parsed = {name: _parse(name, column, missing, zeros) for name, column in columns.items()}
        if len({len(c.index if isinstance(c, Spelled) else c) for c in parsed.values()}) > 1:
            raise InputError(f"The fields {listed(map(repr, parsed))} differ in length.")
        headers, notes = find_headers({} if are_amounts else parsed, describe_row)
        parsed = {name: without_rows(column, headers) for name, column in parsed.items()}
        refuse_words(parsed, describe_row)
        witnesses = (
            _parse(name, others[name], missing, zeros) for name in others if name not in columns
        )
        setting = own_mark if self.is_borrowed else self.decimal_mark or own_mark
        hints = Hints(
            setting, separator, self.marks, self.decimal_mark, not (separator or are_amounts)
        )
        marks, assumptions = decide_marks(parsed, witnesses, hints, describe_row)

        def finish(name: str) -> tuple[Array, Ends, Findings]:
            values = parsed[name]
            found: Findings = {}
            if isinstance(values, Spelled):
                mark = marks.get(name, ".")
                values, found = as_numbers(name, values, mark, are_amounts, describe_row)
            elif (setting or self.decimal_mark) != "." and separator != ",":
                refuse_lost_thousands(name, values, self._had_thousands(name), describe_row)
            values, ends, more = self._without_codes(name, values, are_amounts, describe_row)
            return values, ends, found | more

        done = dict(zip(parsed, in_parallel(finish, list(parsed)), strict=True))
        codes, signed = dict(self.codes), list(self.signed)
        for name, (_, ends, _) in done.items():
            if ends.codes:
                codes[name] = tuple(sorted({*codes.get(name, ()), *ends.codes}))
            if ends.signed and name not in signed:
                signed.append(name)
        for code, (warning, text) in _NOTES.items():
            if items := [f"'{name}'{f[code]}" for name, (*_, f) in done.items() if code in f]:
                notes.append(Note(code, text.format(listed(items, 20)), warning))
        return Cells(
            {name: values for name, (values, *_) in done.items()},
            replace(self, marks={**self.marks, **marks}, codes=codes, signed=tuple(signed)),
            notes + assumptions,
            headers,
        )

    def _had_thousands(self, name: str) -> bool:
        """Whether a field was written with points between thousands when it was fitted."""
        return self.marks.get(name) == "," and self.ranges.get(name, (0, 0))[1] >= 1000

    def _without_codes(
        self, name: str, values: Array, only_declared: bool, describe_row: RowNamer
    ) -> tuple[Array, Ends, Findings]:
        missing, real = self._declared()
        packed = np.ascontiguousarray(values)
        declared, kept = _remove(packed, missing.numbers)
        stored = [code for code in self.codes.get(name, ()) if not among(code, real.numbers)]
        known, kept = _remove(kept, stored)
        low, high = _ends(kept)
        if np.isinf([low, high]).any():
            row = describe_row(int(np.argmax(np.isinf(kept))))
            raise InputError(
                f"Field '{name}' is infinite in {row}. Correct the value or set it to NULL."
            )
        ends = examine(kept, low, high, real.numbers, name in self.signed)
        if only_declared:
            ends = Ends([], [code for code in ends.codes if abs(code) > MAX_PRICE], ends.signed)
        if name in self.ranges:
            least, most = self.ranges[name]
            ends = replace(ends, codes=[code for code in ends.codes if not least <= code <= most])
        new, kept = _remove(kept, ends.codes)
        tallies = {
            "data_declared": declared,
            "data_codes": known | new,
            "data_suspect_codes": _remove(kept, ends.suspects)[0],
        }
        found = {code: tallied(tally) for code, tally in tallies.items() if tally}
        return values if kept is packed else kept, ends, found

    def fitted_to(self, columns: Mapping[str, Array]) -> "Reading":
        """With the ranges of these values, which are real and belong to areas."""
        found = dict(zip(columns, in_parallel(_ends, list(columns.values())), strict=True))
        ranges = {name: ends for name, ends in found.items() if not np.isnan(ends[0])}
        return replace(self, ranges={**self.ranges, **ranges}, is_borrowed=True)

    def with_settings(self, **settings: Any) -> "Reading":
        """With settings that the user gave for the table at hand."""
        is_borrowed = self.is_borrowed and "decimal_mark" not in settings
        return replace(self, is_borrowed=is_borrowed, **settings)

    def for_another_table(self, no_data: str = "") -> "Reading":
        """Keep only what cannot spoil a table of flows or distances.

        That is the codes that none of its values could be, and the mark as a last resort.
        """
        missing = self._declared()[0]
        words = sorted(text for text in missing.texts if not any(map(str.isdigit, text)))
        negatives = [repr(number) for number in missing.numbers if number < 0]
        no_data = ";".join([*words, *negatives, no_data])
        return Reading(no_data, self.real_values, self.decimal_mark, is_borrowed=True)

    def familiar(self, columns: Mapping[str, Array]) -> Array | None:
        """Whether each row lies within the fitted ranges, or None if there are none."""
        known = [(columns[name], *self.ranges[name]) for name in columns if name in self.ranges]
        if not known:
            return None
        return ~np.any([(values < low) | (values > high) for values, low, high in known], axis=0)

    def to_stored(self) -> dict[str, object]:
        return {
            "no_data": self.no_data,
            "real_values": self.real_values,
            "decimal_mark": self.decimal_mark,
            "marks": dict(self.marks),
            "codes": {name: list(codes) for name, codes in self.codes.items()},
            "signed": list(self.signed),
            "ranges": {name: list(ends) for name, ends in self.ranges.items()},
            "every_row": self.every_row,
        }

    @classmethod
    def from_stored(cls, stored: object) -> "Reading":
        """A key that is absent takes its default."""
        if not isinstance(stored, dict):
            raise InputError("The stored reading of the table is damaged.")

        def get(key: str, kind: type, is_sound: Callable[[Any], bool] = lambda _: True) -> Any:
            value = stored.get(key, kind())
            items = value.values() if isinstance(value, dict) else value
            if not isinstance(value, kind) or not all(map(is_sound, items)):
                raise InputError(f"The stored reading of the table has a damaged '{key}'.")
            return value

        codes = get("codes", dict, _are_finite)
        ranges = get("ranges", dict, lambda ends: _are_finite(ends) and len(ends) == 2)
        return cls(
            get("no_data", str),
            get("real_values", str),
            get("decimal_mark", str),
            dict(get("marks", dict, lambda mark: mark in (".", ","))),
            {name: tuple(map(float, numbers)) for name, numbers in codes.items()},
            tuple(get("signed", list, lambda name: isinstance(name, str))),
            {name: (float(low), float(high)) for name, (low, high) in ranges.items()},
            stored.get("every_row") is True,
            is_borrowed=True,
        )


def _are_finite(values: object) -> bool:
    most = float(np.finfo(float).max)
    return isinstance(values, list) and all(
        isinstance(value, int | float) and abs(value) <= most for value in values
    )


def _ends(values: Array) -> tuple[float, float]:
    low, high = (float(extreme.reduce(values, initial=np.nan)) for extreme in (np.fmin, np.fmax))
    return low, high


def _parse(name: str, column: ArrayLike | Spelled, missing: set[str], zeros: set[str]) -> Column:
    progress.report()
    if isinstance(column, Spelled):
        return column
    if isinstance(column, np.ma.MaskedArray):
        column = column.tolist()  # with None where it is masked
    array = np.asarray(column) if hasattr(column, "dtype") else np.array(column, object)
    if array.ndim != 1:
        raise InputError(f"Field '{name}' needs one value for each area, not shape {array.shape}.")
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind in "mMS":
        array = array.astype(str)
    elif set(map(type, array)) <= {float, int, bool, type(None), np.float64}:
        return array.astype(float)
    return spell(array, missing, zeros)


def _remove(values: Array, numbers: list[float]) -> tuple[dict[str, int], Array]:
    """How often each number occurs, and the values without them."""
    tally = {}
    for number in sorted(numbers):
        if (found := among(values, [number])).any():
            tally[f"{number:.12g}"] = int(found.sum())
            values = np.where(found, np.nan, values)
    return tally, values
