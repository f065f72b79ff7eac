"""Fuzzy geodemographic clustering: arrays in, arrays out."""

from . import contexts, evaluation, weights
from .errors import BackendError, Cancelled, CollapseError, GeoDemoError, InputError, NotFittedError
from .methods.fcm import FCM
from .methods.fgwc import FGWC, NE
from .methods.granular import GIT2FPCM, PGIT2FPCM, AGrIT2FPCM, GrFPCM
from .methods.kfgc import IPFGWC, KFGC, MIPFGWC
from .methods.kmeans import KMeans
from .methods.neighbor_prior import NeighborPriorFCM
from .methods.possibilistic import FPCM, IT2FPCM, PCM, PFCM, TypicalFCM, ZhangFPCM
from .methods.spatial_fcm import SpatialFCM
from .model_file import load_model, save_model
from .notes import GeoDemoWarning, Note
from .preparation import prepare_variables
from .selection.selector import select_variables
from .subdivision import subdivide
from .version import __version__

__all__ = [
    "FCM",
    "FGWC",
    "FPCM",
    "GIT2FPCM",
    "IPFGWC",
    "IT2FPCM",
    "KFGC",
    "MIPFGWC",
    "NE",
    "PCM",
    "PFCM",
    "PGIT2FPCM",
    "AGrIT2FPCM",
    "BackendError",
    "Cancelled",
    "CollapseError",
    "GeoDemoError",
    "GeoDemoWarning",
    "GrFPCM",
    "InputError",
    "KMeans",
    "NeighborPriorFCM",
    "NotFittedError",
    "Note",
    "SpatialFCM",
    "TypicalFCM",
    "ZhangFPCM",
    "__version__",
    "contexts",
    "evaluation",
    "load_model",
    "prepare_variables",
    "save_model",
    "select_variables",
    "subdivide",
    "weights",
]
