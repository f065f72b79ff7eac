"""What the methods are called where an analyst reads of them."""

from ..engine.estimator import Estimator
from ..methods.spatial_fcm import SpatialFCM

# By the name that saved models hold. The acronym comes last.
METHOD_NAMES = {
    "KMeans": "k-means",
    "SpatialMixture": "Spatial mixture",
    "FCM": "Fuzzy c-means (FCM)",
    "TypicalFCM": "Fuzzy c-means (FCM)",
    "FGWC": "Geographically weighted (FGWC)",
    "NE": "Smoothed across borders (NE)",
    "KFGC": "Geographic, robust to outliers (KFGC)",
    "MIPFGWC": "Geographic, with borders and flows (MIPFGWC)",
    "IPFGWC": "Geographic, with typicality (IPFGWC)",
    "NeighborPriorFCM": "Leaning to the neighbours' clusters (neighbour prior)",
    "SpatialFCM": "With the neighbours' values (SFCM)",
    "PCM": "Typicality alone (PCM)",
    "FPCM": "Membership and relative typicality (FPCM, Pal)",
    "PFCM": "Membership and typicality (PFCM)",
    "ZhangFPCM": "Membership times typicality (FPCM, Zhang)",
    "IT2FPCM": "With a range for each membership (IT2FPCM)",
    "GrFPCM": "On the fewest fields that suffice (GrFPCM)",
    "AGrIT2FPCM": "On the fewest fields, with ranges (AGrIT2FPCM)",
    "GIT2FPCM": "Merging alike areas first (GIT2FPCM)",
    "PGIT2FPCM": "Merging alike areas, with a wider search (PGIT2FPCM)",
}


def method_name(method: Estimator) -> str:
    """Name a method in plain words. Two forms of `SpatialFCM` have names of their own."""
    if isinstance(method, SpatialFCM) and method.beta:
        if method.lag_weight:
            return "Crisper, with the neighbours' values (SGFCM)"
        return "Crisper fuzzy c-means (GFCM)"
    return METHOD_NAMES.get(type(method).__name__, type(method).__name__)


def method_with_settings(method: Estimator) -> str:
    """Name a method, and list the settings that are not its defaults."""
    settings = repr(method).partition("(")[2].removesuffix(")")
    return method_name(method) + f": {settings}" * bool(settings)
