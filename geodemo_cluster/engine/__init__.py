"""The one loop, and what wraps it for every method: scaling, starts, searches and the guard."""

from .dataset import Dataset
from .estimator import Estimator
from .parameters import MAX_CLUSTERS

__all__ = ["MAX_CLUSTERS", "Dataset", "Estimator"]
