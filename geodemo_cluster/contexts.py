"""Contexts: how relevant each area is to a question, from 0 to 1. Missing values give 0."""

from typing import Any

import numpy as np

from .checks import Array, as_floats, check_choice, check_number
from .errors import InputError


def ramp_ends(values: Any, rising: bool = True) -> tuple[float, float]:
    """The default ends of a ramp: the median, and the 90th percentile or else the 10th."""
    start, full = np.nanquantile(_numbers(values), [0.5, 0.9 if rising else 0.1])
    return float(start), float(full)


def high(values: Any, start: float | None = None, full: float | None = None) -> Array:
    """0 up to `start`, rising to 1 at `full`. They default to `ramp_ends`."""
    numbers, ends = _numbers(values), ramp_ends(values)
    start = ends[0] if start is None else start
    full = max(ends[1], start) if full is None else full
    if not full >= start:
        raise InputError("A context's ramp must reach 1 beyond the value where it leaves 0.")
    if full == start:  # a flag, or a field that is mostly one value
        return 1.0 * (numbers > start if (numbers > start).any() else numbers == start)
    return np.nan_to_num((numbers - start) / (full - start)).clip(0, 1)


def low(values: Any, start: float | None = None, full: float | None = None) -> Array:
    """0 down to `start`, rising to 1 at `full`."""
    return high(-_numbers(values), *(None if end is None else -end for end in (start, full)))


def near(values: Any, value: float, width: float | None = None) -> Array:
    """1 at `value`, falling to 0 at a distance of `width`: by default one standard deviation."""
    numbers = _numbers(values)
    width = (float(np.nanstd(numbers)) or 1.0) if width is None else width
    distances = abs(numbers - value) / check_number(width, "The width of a context", 0, above=True)
    return np.nan_to_num(1 - distances).clip(0, 1)


def combine(contexts: list[Array], how: str = "min") -> Array:
    """Relevance to all the contexts at once: their minimum or their product."""
    check_choice(how, "how", ("min", "product"))
    return np.min(contexts, axis=0) if how == "min" else np.prod(contexts, axis=0)


def _numbers(values: Any) -> Array:
    numbers = as_floats(values, "The context field")
    if np.isnan(numbers).all() or np.isinf(numbers).any():
        raise InputError("A context field needs some values, and none that is infinite.")
    return numbers
