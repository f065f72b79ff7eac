"""Run with `make gpu`, on a machine with CuPy and a GPU."""

import pytest
from cuda_parity import Parity
from cupy_stand_in import ATTRIBUTES, FUNCTIONS, METHODS

cupy = pytest.importorskip("cupy")


class TestOnGpu(Parity):
    pass


def test_the_stand_in_offers_nothing_that_cupy_lacks():
    assert FUNCTIONS <= set(dir(cupy)) and METHODS | ATTRIBUTES <= set(dir(cupy.ndarray))
