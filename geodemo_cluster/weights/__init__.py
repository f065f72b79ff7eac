"""Who influences whom. Every builder returns `Weights`, which offer `w @ M`."""

from ..geometry.borders import shared_borders
from .all_pairs import gravity
from .base import Weights
from .decay import MAX_POWER
from .geography import Geography
from .interaction import contiguity, sim2, with_interaction
from .joining import distance_matrix, flow_matrix
from .neighbours import nearest, within
from .survey import survey
from .tables import from_distances, from_sparse

__all__ = [
    "Weights",
    "contiguity",
    "distance_matrix",
    "flow_matrix",
    "from_distances",
    "from_sparse",
    "gravity",
    "nearest",
    "shared_borders",
    "sim2",
    "survey",
    "with_interaction",
    "within",
]
# For the plugin. These may change between releases.
__all__ += ["MAX_POWER", "Geography"]
