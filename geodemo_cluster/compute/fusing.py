"""Element-wise formulas, which take one launch on a GPU and stay plain NumPy elsewhere."""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import TypeVar

import numpy as np

from ..checks import Array

Result = TypeVar("Result", Array, tuple[Array, Array])


def elementwise(formula: Callable[..., Result]) -> Callable[..., Result]:
    """Turn `formula(xp, array, *arrays and numbers)` into a function that finds `xp` itself.

    CuPy traces the formula, so it may hold only arithmetic and the element-wise functions of `xp`.
    """

    @cache
    def fused(cupy: ModuleType) -> Callable[..., Result]:
        name = formula.__name__.strip("_")
        return cupy.fuse(kernel_name=f"fused_{name}")(lambda *values: formula(cupy, *values))

    @wraps(formula)
    def run(first: Array, *others: Array | float) -> Result:
        if isinstance(first, np.ndarray):
            return formula(np, first, *others)
        return fused(import_module("cupy"))(first, *others)

    return run
