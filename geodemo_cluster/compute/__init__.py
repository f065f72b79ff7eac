"""Back ends, threads, progress and cancelling."""

from .backend import Backend, LinearMap
from .choice import BACKENDS, choose_backend, run_on_backend

__all__ = ["BACKENDS", "Backend", "LinearMap", "choose_backend", "run_on_backend"]
