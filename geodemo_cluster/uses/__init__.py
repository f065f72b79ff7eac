"""What a classification, or a layer of areas, is used for."""

from .catchment_mix import MIN_COVERED, Catchments, catchments
from .changes import Change, change
from .classified import Classified
from .likeness import Lookalikes, lookalikes
from .markets.api import market
from .markets.result import Market
from .regions.api import FREE_COMPACTNESS, LIMITED_COMPACTNESS
from .regions.from_table import (
    RegionOptions,
    TableRegions,
    collection_wkb,
    find_table_regions,
    membership_traits,
    shapes_by_group,
)

__all__ = [
    "Catchments",
    "Change",
    "Classified",
    "Lookalikes",
    "Market",
    "catchments",
    "change",
    "lookalikes",
    "market",
]
# For the plugin. These may change between releases.
__all__ += [
    "FREE_COMPACTNESS",
    "LIMITED_COMPACTNESS",
    "MIN_COVERED",
    "RegionOptions",
    "TableRegions",
    "collection_wkb",
    "find_table_regions",
    "membership_traits",
    "shapes_by_group",
]
