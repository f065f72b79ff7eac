"""What the cells, rows and columns of a published table mean."""

from .cells import Cells, Reading
from .distances import contradicting_distances
from .fields import check_not_empty, doubtful_fields, holds_measures
from .rows import Role, RowRoles, find_non_areas, recall_non_areas

__all__ = [
    "Cells",
    "Reading",
    "Role",
    "RowRoles",
    "check_not_empty",
    "contradicting_distances",
    "doubtful_fields",
    "find_non_areas",
    "holds_measures",
    "recall_non_areas",
]
