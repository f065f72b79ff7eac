"""What the cells, rows and columns of a published table mean."""

from .cells import Cells, Reading
from .distances import contradicting_distances
from .fields import check_not_empty, doubtful_fields, holds_measures
from .lost_thousands import may_have_lost_thousands
from .repeats import Repeats, find_repeats
from .rows import Role, RowRoles, find_non_areas, recall_non_areas

__all__ = [
    "Cells",
    "Reading",
    "Repeats",
    "Role",
    "RowRoles",
    "check_not_empty",
    "contradicting_distances",
    "doubtful_fields",
    "find_non_areas",
    "find_repeats",
    "holds_measures",
    "may_have_lost_thousands",
    "recall_non_areas",
]
