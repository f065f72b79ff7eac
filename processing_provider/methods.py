"""The methods as the algorithms offer them, each with the geography that suits it."""

from dataclasses import dataclass

from .. import geodemo_cluster as core
from ..geodemo_cluster.engine.estimator import Estimator
from .geography import Geography
from .parameters.kinds import Choice
from .resources import tr


@dataclass(frozen=True)
class Method:
    label: str
    estimator: Estimator  # to clone
    geography: Geography


_GRAVITY, _SIM2, _NEAREST = Geography(), Geography(border_power=1), Geography("nearest")

# Saved models hold positions in this table, so add to its end.
METHODS = {
    "FGWC": Method(tr("FGWC: geographically weighted"), core.FGWC(), _GRAVITY),
    "NE": Method(tr("NE: neighbourhood effects"), core.NE(), Geography("length", distance_decay=3)),
    "FCM": Method(tr("FCM: fuzzy c-means"), core.TypicalFCM(), _GRAVITY),
    "KFGC": Method(tr("KFGC: kernel, robust to outliers"), core.KFGC(), _SIM2),
    "MIPFGWC": Method("MIPFGWC", core.MIPFGWC(), _SIM2),
    "IPFGWC": Method("IPFGWC", core.IPFGWC(), _GRAVITY),
    "prior": Method(tr("Neighbour prior"), core.NeighborPriorFCM(), _NEAREST),
    "SFCM": Method(tr("SFCM: spatial FCM"), core.SpatialFCM(), _NEAREST),
    "SGFCM": Method(tr("SGFCM: generalised spatial FCM"), core.SpatialFCM(beta=0.5), _NEAREST),
    "GFCM": Method(tr("GFCM: generalised FCM"), core.SpatialFCM(beta=0.5, lag_weight=0), _NEAREST),
    "PCM": Method(tr("PCM: possibilistic c-means"), core.PCM(), _GRAVITY),
    "FPCM": Method("FPCM (Pal)", core.FPCM(), _GRAVITY),
    "PFCM": Method("PFCM", core.PFCM(), _GRAVITY),
    "Zhang": Method("FPCM (Zhang)", core.ZhangFPCM(), _GRAVITY),
    "IT2FPCM": Method(tr("IT2FPCM: interval type 2"), core.IT2FPCM(), _GRAVITY),
    "GrFPCM": Method(tr("GrFPCM: granules of a reduct"), core.GrFPCM(), _GRAVITY),
    "GIT2FPCM": Method(tr("GIT2FPCM: gravitational granules"), core.GIT2FPCM(), _GRAVITY),
    "PGIT2FPCM": Method(tr("PGIT2FPCM: gravitational, with a swarm"), core.PGIT2FPCM(), _GRAVITY),
    "AGrIT2FPCM": Method(tr("AGrIT2FPCM: reduct, type 2"), core.AGrIT2FPCM(), _GRAVITY),
}


def method_choice(hint: str, *keys: str, default: int = 0, advanced: bool = False) -> Choice:
    options = tuple((METHODS[key].label, METHODS[key]) for key in keys or METHODS)
    return Choice("METHOD", tr("Method"), hint, options=options, default=default, advanced=advanced)
