"""Choosing variables, and grouping alike rows into granules that stand in for them."""

from .cluster_count import structure_in
from .repeats import LIMITS
from .selector import Selection, Selector, selection_note

__all__ = ["LIMITS", "Selection", "Selector", "selection_note", "structure_in"]
