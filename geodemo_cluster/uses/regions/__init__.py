"""Connected regions whose areas are alike, and territories of equal size."""

from .api import find_regions
from .links import Join
from .result import Regions

__all__ = ["Join", "Regions", "find_regions"]
