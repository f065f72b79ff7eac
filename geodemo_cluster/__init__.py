"""Fuzzy geodemographic clustering: arrays in, arrays out."""

from . import weights
from .errors import BackendError, Cancelled, CollapseError, GeoDemoError, InputError
from .methods.fcm import FCM
from .methods.fgwc import FGWC
from .notes import GeoDemoWarning, Note

__version__ = "0.1.0"

__all__ = [
    "FCM",
    "FGWC",
    "BackendError",
    "Cancelled",
    "CollapseError",
    "GeoDemoError",
    "GeoDemoWarning",
    "InputError",
    "Note",
    "weights",
]
