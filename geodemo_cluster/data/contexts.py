"""Contexts: how relevant each area is to a question, from 0 to 1. Missing values give 0."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats, check_choice, check_number
from ..errors import InputError


def ramp_ends(values: ArrayLike, rising: bool = True) -> tuple[float, float]:
    """The default ends of a ramp: the median, and the 90th percentile or else the 10th."""
    start, full = np.nanquantile(_numbers(values), [0.5, 0.9 if rising else 0.1])
    return float(start), float(full)


def high(values: ArrayLike, start: float | None = None, full: float | None = None) -> Array:
    """0 up to `start`, rising to 1 at `full`. They default to `ramp_ends`."""
    numbers, ends = _numbers(values), ramp_ends(values)
    start = ends[0] if start is None else start
    full = max(ends[1], start) if full is None else full
    if not full >= start:
        raise InputError("A context's ramp must reach 1 beyond the value where it leaves 0.")
    if full == start:  # a flag, or a field that is mostly one value
        return 1.0 * (numbers > start if (numbers > start).any() else numbers == start)
    return np.nan_to_num((numbers - start) / (full - start)).clip(0, 1)


def low(values: ArrayLike, start: float | None = None, full: float | None = None) -> Array:
    """0 down to `start`, rising to 1 at `full`."""
    return high(-_numbers(values), *(None if end is None else -end for end in (start, full)))


def near(values: ArrayLike, value: float, width: float | None = None) -> Array:
    """1 at `value`, falling to 0 at a distance of `width`: by default one standard deviation."""
    numbers = _numbers(values)
    width = _usual_width(numbers) if width is None else width
    distances = abs(numbers - value) / check_number(width, "The width of a context", 0, above=True)
    return np.nan_to_num(1 - distances).clip(0, 1)


def combine(contexts: list[Array], how: str = "min") -> Array:
    """Relevance to all the contexts at once: their minimum or their product."""
    check_choice(how, "how", ("min", "product"))
    return np.min(contexts, axis=0) if how == "min" else np.prod(contexts, axis=0)


def _usual_width(numbers: Array) -> float:
    return float(np.nanstd(numbers)) or 1.0


def _numbers(values: ArrayLike) -> Array:
    numbers = as_floats(values, "The context field")
    if np.isnan(numbers).all() or np.isinf(numbers).any():
        raise InputError("A context field needs some values, and none that is infinite.")
    return numbers


SHAPES: dict[str, Callable[..., Array]] = {"high": high, "low": low, "near": near}


@dataclass(frozen=True)
class Context:
    """Which areas matter to a classification, in a form that a model can keep.

    Parameters
    ----------
    shapes : sequence of tuples
        Each is `("high", field)`, `("low", field)` or `("near", field, value)`. A fit adds the
        numbers that come from the data, so that other data is judged alike.
    expression : str
        A QGIS expression. Python cannot evaluate it, so there its values are passed as `context=`.
    combine : {"min", "product"}
    is_given : bool
        Whether the fit was passed values as `context=`, so that classifying needs them too.

    Examples
    --------
    >>> context = Context([("high", "flats")]).fitted_to({"flats": np.arange(11.0)})
    >>> str(context)
    'high flats (5, 9)'
    """

    shapes: Sequence[tuple[Any, ...]] = ()
    expression: str = ""
    combine: str = "min"
    is_given: bool = False

    def __post_init__(self) -> None:
        check_choice(self.combine, "combine", ("min", "product"))
        for kind, name, *numbers in self.shapes:
            check_choice(kind, "A context's shape", SHAPES)
            if not isinstance(name, str) or len(numbers) not in (kind == "near", 2):
                raise InputError(f"Cannot read the context {(kind, name, *numbers)}.")
            for number in numbers:
                check_number(number, "A context's value", -np.inf)

    def __str__(self) -> str:
        parts = [
            f"{kind} {name} ({', '.join(f'{n:g}' for n in numbers)})".removesuffix(" ()")
            for kind, name, *numbers in self.shapes
        ]
        parts += filter(None, [self.expression, "given values" * self.is_given])
        return (f"{self.combine} of " if len(parts) > 1 else "") + "; ".join(parts)

    def __bool__(self) -> bool:
        return bool(self.shapes or self.expression or self.is_given)

    @property
    def fields(self) -> list[str]:
        return [shape[1] for shape in self.shapes]

    def fitted_to(self, numbers: Mapping[str, Array]) -> Context:
        def fitted(kind: str, name: str, *given: float) -> tuple[Any, ...]:
            if len(given) == 2:
                return kind, name, *given
            if kind == "near":
                return kind, name, given[0], _usual_width(_numbers(numbers[name]))
            return kind, name, *ramp_ends(numbers[name], kind == "high")

        return replace(self, shapes=tuple(fitted(*shape) for shape in self.shapes))

    def relevance(self, numbers: Mapping[str, Array], given: Array | None) -> Array | None:
        """`given` is the expression's value, or what the caller passed."""
        found = [SHAPES[kind](numbers[name], *ends) for kind, name, *ends in self.shapes]
        found += [] if given is None else [given]
        return combine(found, self.combine) if found else None
