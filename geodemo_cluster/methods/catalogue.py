"""Every estimator, by the name that saved models hold."""

from ..engine.estimator import Estimator
from .fcm import FCM
from .fgwc import FGWC, NE
from .granular import GIT2FPCM, PGIT2FPCM, AGrIT2FPCM, GrFPCM
from .kfgc import IPFGWC, KFGC, MIPFGWC
from .kmeans import KMeans
from .mixture.estimator import SpatialMixture
from .neighbor_prior import NeighborPriorFCM
from .possibilistic import FPCM, IT2FPCM, PCM, PFCM, TypicalFCM, ZhangFPCM
from .spatial_fcm import SpatialFCM

METHODS: dict[str, type[Estimator]] = {
    method.__name__: method
    for method in (
        *(KMeans, FCM, FGWC, NE, IPFGWC, MIPFGWC, KFGC, SpatialFCM, NeighborPriorFCM),
        *(TypicalFCM, PCM, FPCM, PFCM, ZhangFPCM, IT2FPCM),
        *(GrFPCM, AGrIT2FPCM, GIT2FPCM, PGIT2FPCM, SpatialMixture),
    )
}
