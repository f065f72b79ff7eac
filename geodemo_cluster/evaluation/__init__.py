"""Judging and reading a classification."""

from ..classification.profiles import profile_clusters
from ..engine.explained import explained_variance
from .assessment import Ground, assess
from .comparison import compare_methods
from .indices import adjusted_rand, validity_indices
from .level_stability import CheckedClassification, classification_stability
from .map_scales import MapScales
from .outcomes import may_hide_zeros, profile_outcome
from .spatial import coherence, elsa, inconsistency, morans_i
from .stability import MAX_RUNS, bootstrap_stability
from .sweep import sweep_clusters
from .trials import Trial

__all__ = [
    "Ground",
    "adjusted_rand",
    "assess",
    "bootstrap_stability",
    "classification_stability",
    "coherence",
    "compare_methods",
    "elsa",
    "explained_variance",
    "inconsistency",
    "morans_i",
    "profile_clusters",
    "profile_outcome",
    "sweep_clusters",
    "validity_indices",
]
# For the plugin. These may change between releases.
__all__ += ["MAX_RUNS", "CheckedClassification", "MapScales", "Trial", "may_hide_zeros"]
