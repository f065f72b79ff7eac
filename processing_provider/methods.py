"""The methods as the algorithms offer them."""

from dataclasses import dataclass

from .. import geodemo_cluster as core
from ..geodemo_cluster.engine import Estimator
from .parameters.kinds import Choice
from .resources import tr


@dataclass(frozen=True)
class Method:
    label: str
    estimator: Estimator  # to clone


# Saved models hold positions in this table, so add to its end.
METHODS = {
    "FGWC": Method(tr("FGWC: geographically weighted"), core.FGWC()),
    "NE": Method(tr("NE: neighbourhood effects"), core.NE()),
    "FCM": Method(tr("FCM: fuzzy c-means"), core.TypicalFCM()),
    "KFGC": Method(tr("KFGC: kernel, robust to outliers"), core.KFGC()),
    "MIPFGWC": Method("MIPFGWC", core.MIPFGWC()),
    "IPFGWC": Method("IPFGWC", core.IPFGWC()),
    "prior": Method(tr("Neighbour prior"), core.NeighborPriorFCM()),
    "SFCM": Method(tr("SFCM: spatial FCM"), core.SpatialFCM()),
    "SGFCM": Method(tr("SGFCM: generalised spatial FCM"), core.SpatialFCM(beta=0.5)),
    "GFCM": Method(tr("GFCM: generalised FCM"), core.SpatialFCM(beta=0.5, lag_weight=0)),
    "PCM": Method(tr("PCM: possibilistic c-means"), core.PCM()),
    "FPCM": Method("FPCM (Pal)", core.FPCM()),
    "PFCM": Method("PFCM", core.PFCM()),
    "Zhang": Method("FPCM (Zhang)", core.ZhangFPCM()),
    "IT2FPCM": Method(tr("IT2FPCM: interval type 2"), core.IT2FPCM()),
    "GrFPCM": Method(tr("GrFPCM: granules of a reduct"), core.GrFPCM()),
    "GIT2FPCM": Method(tr("GIT2FPCM: gravitational granules"), core.GIT2FPCM()),
    "PGIT2FPCM": Method(tr("PGIT2FPCM: gravitational, with a swarm"), core.PGIT2FPCM()),
    "AGrIT2FPCM": Method(tr("AGrIT2FPCM: reduct, type 2"), core.AGrIT2FPCM()),
    "KMeans": Method(tr("k-means: as official classifications use"), core.KMeans()),
    "mixture": Method(
        tr("Spatial mixture: learns how much geography counts"), core.SpatialMixture()
    ),
}


def method_choice(hint: str, *keys: str, default: int = 0, advanced: bool = False) -> Choice:
    """Make the parameter METHOD, which offers the methods of these keys, or else all of them."""
    options = tuple((METHODS[key].label, METHODS[key]) for key in keys or METHODS)
    return Choice("METHOD", tr("Method"), hint, options=options, default=default, advanced=advanced)
