"""Small samples, on which most checks can clear a large table."""

import numpy as np

from ...checks import Array


def spaced(values: Array, most: int = 1000) -> Array:
    return values[:: len(values) // most + 1]


def could_be_counts(sample: Array) -> Array:
    """For each field, whether it has values and all are whole and not negative."""
    absent = np.isnan(sample)
    return (absent | ((sample >= 0) & (sample == np.round(sample)))).all(0) & ~absent.all(0)


def are_whole(values: Array) -> Array:
    """For each value, whether it is a whole number but for rounding."""
    with np.errstate(invalid="ignore"):
        return abs(values - np.round(values)) < 1e-6
