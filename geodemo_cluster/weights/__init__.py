"""Who influences whom. Every builder returns `Weights`, which offer `w @ M`."""

from .all_pairs import gravity
from .base import Weights
from .tables import from_distances

__all__ = ["Weights", "from_distances", "gravity"]
