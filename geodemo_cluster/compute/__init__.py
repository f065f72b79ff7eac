"""Where and how work runs: the NumPy, numba and CUDA back ends, threads, and progress."""

from . import progress
from .backend import Backend, LinearMap
from .batches import in_background
from .choice import BACKENDS, choose_backend, run_on_backend
from .libraries import installed
from .threads import blocks, in_parallel, one_ahead

__all__ = [
    "BACKENDS",
    "Backend",
    "LinearMap",
    "blocks",
    "choose_backend",
    "in_background",
    "in_parallel",
    "installed",
    "one_ahead",
    "progress",
    "run_on_backend",
]
