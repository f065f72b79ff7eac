"""Numbers that mean "missing": declared, unmistakable, or only suspect."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...checks import Array, read_number
from ...errors import InputError

MAX_CODES = 8  # at one end of one field
FAR = 3  # times the range of the other values
_NINES = re.compile(r"99+(\.9+)?|99+[5-8]|999+\d")
_REPEATED = re.compile(r"(\d)\1\1+|(\d)\2\2\2+\d")
_NEARLY_REPEATED = re.compile(r"(\d)\1+\d?")
_TYPE_LIMITS = (-(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1, -(2**15), 1 - 2**15, -(2**63))


class Declared:
    """Values that the user listed, as numbers or as text."""

    def __init__(self, declaration: str, name: str) -> None:
        if re.search(r"\d,\d", declaration):
            raise InputError(
                f"Give {name} with decimal points, and semicolons between them, not {declaration}"
            )
        self.texts = {code.strip() for code in re.split("[;,]", declaration)} - {""}
        self.numbers: list[float] = []
        for code in self.texts:
            try:
                self.numbers += [read_number(part) for part in code.replace("−", "-").split()]
            except ValueError:
                continue


def among(values: Array | float, numbers: Collection[float]) -> Array:
    found = np.zeros(np.shape(values), bool)
    for number in numbers:
        if (number.is_integer() and abs(number) < 1e15) or np.isinf(number):
            found |= values == number
        else:  # a single-precision field rounds the code
            slack = 1e-7 * abs(number)
            found |= (values >= number - slack) & (values <= number + slack)
    return found


@dataclass(frozen=True)
class Ends:
    """What lies at the two ends of a field."""

    codes: list[float]
    suspects: list[float]
    signed: bool  # whether it has real negative values


def examine(values: Array, low: float, high: float, real: list[float], signed: bool) -> Ends:
    """`signed` says that earlier data had real negative values in this field."""
    if not _worth_sorting(values, low, high):
        return Ends([], [], low < 0)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    vouched = among(distinct, real)
    signed |= bool((distinct[vouched] < 0).any())
    distinct, counts = distinct[~vouched], counts[~vouched]
    last = len(distinct) - _count_high_codes(distinct)
    first = _count_low_codes(distinct[:last], counts[:last], signed)
    codes = [*distinct[:first], *distinct[last:]]
    distinct, counts = distinct[first:last], counts[first:last]
    lows = _count_suspects(distinct, counts)
    lows = max(lows, 0 if signed else _count_lone_negatives(distinct, counts))
    lows = lows or int(_is_stray_code(distinct, counts))
    highs = _count_suspects(-distinct[::-1], counts[::-1])
    suspects = [*distinct[:lows], *distinct[len(distinct) - highs :]]
    signed |= bool((distinct[lows:] < 0).any())
    return Ends(list(map(float, codes)), list(map(float, suspects)), signed)


def _worth_sorting(values: Array, low: float, high: float) -> bool:
    """A quick look that clears nearly every clean field."""
    if np.isnan(low):
        return False
    if (low < 0 and _looks_coded(low)) or _looks_coded(high):
        return True
    sample = values[:: len(values) // 256 + 1]
    if low < 0 and low.is_integer() and len(np.unique(sample[sample < 0])) <= MAX_CODES:
        return True
    if len(np.unique(sample)) <= 2:
        return False
    near = (high - low) / (FAR + 1)
    for beyond, edge, end in (np.less, high - near, low), (np.greater, low + near, high):
        if len(np.unique(sample[beyond(sample, edge)])) <= MAX_CODES:
            far, counts = np.unique(values[beyond(values, edge)], return_counts=True)
            if 0 < len(far) <= MAX_CODES and (counts.max() > 1 or end == 0):
                return True
    return False


def _digits(value: float) -> str:
    size = abs(value)
    return f"{size:.0f}" if size == round(size) else f"{size:.7g}"


def _is_limit(value: float) -> bool:
    """The least or greatest number of a type, which rasters use for no data."""
    return abs(value) >= 1e36 or value in _TYPE_LIMITS


def _looks_coded(value: float) -> bool:
    digits = _digits(value)
    if _is_limit(value) or _NINES.fullmatch(digits):
        return True
    return value <= -99 and bool(_NEARLY_REPEATED.fullmatch(digits))


def _count_high_codes(distinct: Array) -> int:
    for count in range(1, min(MAX_CODES + 1, len(distinct))):
        code, below = distinct[-count], distinct[-count - 1]
        if code < 999 or not _looks_coded(code):
            break
        if code / 5 > below > 0:
            return count
    return 0


def _count_low_codes(distinct: Array, counts: Array, signed: bool) -> int:
    most = 0
    while most < min(MAX_CODES, len(distinct)) and distinct[most] < 0:
        if not _looks_coded(distinct[most]):
            break
        most += 1
    for count in range(most, 0, -1):
        rest = distinct[count:], counts[count:]
        if all(_is_code(distinct[i], counts[i], *rest, signed) for i in range(count)):
            return count
    return 0


def _is_code(value: float, count: int, rest: Array, counts: Array, signed: bool) -> bool:
    digits = _digits(value)
    nines = bool(_NINES.fullmatch(digits)) or _is_limit(value)
    usual = nines or bool(_REPEATED.fullmatch(digits))
    if not rest.size:
        return usual and value < -100
    if signed or rest[0] < 0:
        unlikely = (nines and value < -100) or (usual and value < -10_000)
        far = value < FAR * min(rest[0], -rest[len(rest) * 9 // 10]) or value < 100 * rest[0] < 0
        return unlikely and (far or (count > 2 and value < 1.5 * rest[0]))
    if not usual:
        return count > 1 and -value > rest[-1]
    if count > 1 or value <= -999:
        return True
    # One -99 may be the tail of a field such as growth, unless the other values have a floor.
    gap = rest[0] - value
    floored = rest[0] > -2 * value or counts[0] > 1 or counts[rest < rest[0] + gap].sum() > 50
    if nines and (floored or rest[-1] > -1000 * value or (rest % 1).any()):
        return True
    return gap > FAR * (rest[len(rest) // 10] - rest[0])


def _count_suspects(distinct: Array, counts: Array) -> int:
    """How many of the least values lie far below the rest, and repeat or look like codes."""
    for count in range(1, min(MAX_CODES, len(distinct) - 5) + 1):
        gap, spread = distinct[count] - distinct[count - 1], distinct[-1] - distinct[count]
        if gap / FAR > spread and counts[:count].sum() < 0.9 * counts.sum():
            lone = distinct[count - 1]
            if counts[:count].max() > 1 or _looks_coded(abs(lone)) or lone == 0:
                return count
    return 0


def _is_stray_code(distinct: Array, counts: Array) -> bool:
    """Such as -99 well below the real negative values of a field."""
    if len(distinct) < 2 or not distinct[0] < 1.5 * distinct[1] < 0:
        return False
    odd = counts[0] > 1 or (distinct[1:] % 1).any()
    return bool(odd and _NINES.fullmatch(_digits(distinct[0])))


def _count_lone_negatives(distinct: Array, counts: Array) -> int:
    """Such as -1 and -9, in a field that otherwise stops at zero."""
    count = int(np.searchsorted(distinct, 0))
    negatives, rest = distinct[:count], distinct[count:]
    if not 0 < count <= 3 or len(rest) < 10 or (negatives % 1).any():
        return 0
    gap, tail = rest[0] - negatives[-1], rest[len(rest) // 10] - rest[0]
    apart = (rest % 1).any() or gap > FAR * tail
    return count if apart and counts[:count].min() > 1 else 0
