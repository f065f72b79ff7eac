"""Geodemographic classification. `AreaClassifier` does the whole job; estimators take arrays."""

from . import contexts, evaluation, uses, weights
from .classifier import AreaClassifier
from .contexts import Context
from .errors import BackendError, Cancelled, CollapseError, GeoDemoError, InputError, NotFittedError
from .estimator_files import load_model, save_model
from .methods.fcm import FCM
from .methods.fgwc import FGWC, NE
from .methods.granular import GIT2FPCM, PGIT2FPCM, AGrIT2FPCM, GrFPCM
from .methods.kfgc import IPFGWC, KFGC, MIPFGWC
from .methods.kmeans import KMeans
from .methods.mixture import SpatialMixture
from .methods.neighbor_prior import NeighborPriorFCM
from .methods.possibilistic import FPCM, IT2FPCM, PCM, PFCM, TypicalFCM, ZhangFPCM
from .methods.spatial_fcm import SpatialFCM
from .notes import GeoDemoWarning, Note
from .preparation import prepare_variables
from .reading.tables import read_table
from .selection.selector import select_variables
from .subdivision import subdivide
from .uses.regions import Regions, find_regions
from .variables import Variable
from .version import __version__
from .weights.neighbourhood import Neighbourhood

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
    "AreaClassifier",
    "BackendError",
    "Cancelled",
    "CollapseError",
    "Context",
    "GeoDemoError",
    "GeoDemoWarning",
    "GrFPCM",
    "InputError",
    "KMeans",
    "NeighborPriorFCM",
    "Neighbourhood",
    "NotFittedError",
    "Note",
    "Regions",
    "SpatialFCM",
    "SpatialMixture",
    "TypicalFCM",
    "Variable",
    "ZhangFPCM",
    "__version__",
    "contexts",
    "evaluation",
    "find_regions",
    "load_model",
    "prepare_variables",
    "read_table",
    "save_model",
    "select_variables",
    "subdivide",
    "uses",
    "weights",
]
