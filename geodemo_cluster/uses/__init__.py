"""What a classification, or a layer of areas, is used for."""

from .catchment_mix import Catchments, catchments
from .changes import Change, change
from .classified import Classified
from .likeness import Lookalikes, lookalikes
from .markets import Market, market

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
