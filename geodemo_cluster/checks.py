"""Turning what callers pass into arrays and numbers, or refusing it by name."""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from numbers import Integral, Real
from os import PathLike
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .notes import listed

# Of any shape and element type. On the GPU's back end, CuPy's arrays stand in for NumPy's.
Array: TypeAlias = NDArray[Any]
RowNamer = Callable[[int], str]
FilePath = str | PathLike[str]
RandomGenerator: TypeAlias = np.random.Generator | np.random.RandomState
Seed: TypeAlias = int | RandomGenerator | None
HIGHEST_EXPONENT = 100  # beyond this, u^m underflows


class Frame(Protocol):
    """The part of a pandas data frame that this package uses, since pandas is optional."""

    columns: Any
    dtypes: Any
    index: Any
    iloc: Any

    def __getitem__(self, key: Hashable, /) -> Any: ...
    def __iter__(self) -> Iterator[Hashable]: ...


def is_frame(data: object) -> TypeGuard[Frame]:
    """Whether `data` behaves as a pandas data frame."""
    return hasattr(data, "columns") and hasattr(data, "iloc")


def row_number(row: int) -> str:
    """Name a row by its position, for a message."""
    return f"row {row}"


def name_feature(ids: Array, row: int) -> str:
    """Name a row by its feature's id, for a message."""
    return f"feature {ids[row]}"


def name_among(describe_row: RowNamer, rows: Array, position: int) -> str:
    """Name a row by its position among some chosen `rows`."""
    return describe_row(rows[position])


def as_floats(values: object, name: str, describe_row: RowNamer = row_number) -> Array:
    """A float array of `values`. None, pandas' NA, masked and blank entries become NaN."""
    if hasattr(values, "tocsr"):
        raise InputError(f"{name} is sparse, which is not supported. Convert it with toarray().")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must hold real numbers.")
    if hasattr(values, "isna"):
        array = array.astype(object)
        array[np.asarray(values.isna())] = None
    numbers = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        try:
            numbers[index] = read_number(value)
        except (TypeError, ValueError):
            place = f" in {describe_row(index[0])}" if index else ""
            raise InputError(f"{name} holds '{value}'{place}, which is not a number.") from None
    return numbers


def read_number(value: Any) -> float:
    """Read one cell as a float. None and blank text are NaN."""
    if isinstance(value, str):
        if "_" in value:  # float() would read 1_2 as twelve
            raise ValueError(value)
        value = value.strip() or None
    return math.nan if value is None else float(value)


def as_amounts(
    values: object,
    count: int,
    name: str,
    describe_row: RowNamer = row_number,
    maximum: float = math.inf,
) -> Array:
    """Read one finite number from 0 to `maximum` for each row. NaN counts as 0."""
    amounts = as_floats(values, name, describe_row)
    if amounts.shape != (count,):
        raise InputError(f"{name} needs {count:,} values, one per area, not shape {amounts.shape}.")
    wrong = np.flatnonzero((amounts < 0) | (amounts > maximum) | np.isinf(amounts))
    if wrong.size:
        allowed = "finite and not negative" if math.isinf(maximum) else f"from 0 to {maximum:g}"
        raise InputError(
            f"{name} is {amounts[wrong[0]]:g} in {describe_row(wrong[0])}. It must be {allowed}."
        )
    return np.nan_to_num(amounts)


def index_of(data: object) -> Sequence[Hashable] | None:
    """The index of a data frame or a series, or None for anything else."""
    return getattr(data, "index", None) if hasattr(data, "iloc") else None


def column_names(frame: Iterable[Any]) -> dict[str, Any]:
    """Map each column's name, as text, to its key in the frame. Names must differ."""
    keys = {str(key): key for key in frame}
    if len(keys) < len(list(frame)):
        raise InputError(f"Columns need different names, but they are {listed(frame, 30)}.")
    return keys


def check_number(
    value: object, name: str, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` as a float, or refuse it unless it is finite and from `low` to `high`.

    With `above`, `low` itself is refused too.
    """
    number = float(value) if isinstance(value, Real) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        allowed = f"greater than {low:g}" if above else f"at least {low:g}"
        if math.isfinite(high):
            allowed += f" and at most {high:g}"
        raise InputError(f"{name} must be {allowed}, not {value!r}.")
    return number


def check_exponent(value: object, name: str) -> float:
    """Return an exponent such as the fuzzifier, or refuse it unless it is above 1."""
    return check_number(value, name, 1, HIGHEST_EXPONENT, above=True)


def check_whole(value: object, name: str, low: int, high: float = math.inf) -> int:
    """Return `value` as an int, or refuse it unless it is a whole number from `low` to `high`."""
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    check_number(value, name, low, high)
    return int(value)


def check_seed(random_state: object) -> None:
    """Refuse anything but a whole number from 0, a NumPy generator or None."""
    if not isinstance(random_state, RandomGenerator | None):
        check_whole(random_state, "The seed (random_state)", 0)


def as_seed(random_state: Seed) -> int:
    """The seed as a number. A generator, or None, gives another at each call."""
    check_seed(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    if isinstance(source, RandomGenerator):
        return int.from_bytes(source.bytes(4), "little") // 2  # which Processing's SEED can hold
    return source


def check_choice(value: object, name: str, choices: Collection[str | None]) -> None:
    """Refuse a value that is not one of the `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{name} must be one of {listed(map(repr, choices))}, not {value!r}.")
