"""Geodemographic classification. `AreaClassifier` does the whole job; estimators take arrays."""

from . import evaluation, uses, weights
from .classification.preparation import prepare_variables
from .classification.subdivision import subdivide
from .classifier import AreaClassifier
from .data import contexts
from .data.assembling import assemble
from .data.contexts import Context
from .data.read_table import read_table
from .data.variables import Variable
from .errors import BackendError, Cancelled, CollapseError, GeoDemoError, InputError, NotFittedError
from .estimator_files import load_model, save_model
from .methods.fcm import FCM
from .methods.fgwc import FGWC, NE
from .methods.granular import GIT2FPCM, PGIT2FPCM, AGrIT2FPCM, GrFPCM
from .methods.kfgc import IPFGWC, KFGC, MIPFGWC
from .methods.kmeans import KMeans
from .methods.mixture.estimator import SpatialMixture
from .methods.neighbor_prior import NeighborPriorFCM
from .methods.possibilistic import FPCM, IT2FPCM, PCM, PFCM, TypicalFCM, ZhangFPCM
from .methods.spatial_fcm import SpatialFCM
from .notes import GeoDemoWarning, Note
from .selection.selector import select_variables
from .uses.regions import Regions, find_regions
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
    "assemble",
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
