"""The methods as the algorithms offer them."""

from dataclasses import dataclass

from .. import geodemo_cluster as core
from ..geodemo_cluster.engine import Estimator
from ..geodemo_cluster.report import method_name
from .parameters.kinds import Choice
from .resources import tr


@dataclass(frozen=True)
class Method:
    estimator: Estimator  # to clone
    remark: str = ""

    @property
    def name(self) -> str:
        return method_name(self.estimator)

    @property
    def label(self) -> str:
        return f"{self.name}: {self.remark}" if self.remark else self.name


# Saved models hold positions in this table, so add to its end.
METHODS = {
    "FGWC": Method(core.FGWC()),
    "NE": Method(core.NE()),
    "FCM": Method(core.TypicalFCM()),
    "KFGC": Method(core.KFGC()),
    "MIPFGWC": Method(core.MIPFGWC()),
    "IPFGWC": Method(core.IPFGWC()),
    "prior": Method(core.NeighborPriorFCM()),
    "SFCM": Method(core.SpatialFCM()),
    "SGFCM": Method(core.SpatialFCM(beta=0.5)),
    "GFCM": Method(core.SpatialFCM(beta=0.5, lag_weight=0)),
    "PCM": Method(core.PCM()),
    "FPCM": Method(core.FPCM()),
    "PFCM": Method(core.PFCM()),
    "Zhang": Method(core.ZhangFPCM()),
    "IT2FPCM": Method(core.IT2FPCM()),
    "GrFPCM": Method(core.GrFPCM()),
    "GIT2FPCM": Method(core.GIT2FPCM()),
    "PGIT2FPCM": Method(core.PGIT2FPCM()),
    "AGrIT2FPCM": Method(core.AGrIT2FPCM()),
    "KMeans": Method(core.KMeans(), tr("as official classifications use")),
    "mixture": Method(core.SpatialMixture(), tr("learns how much geography counts")),
}


def method_choice(hint: str, *keys: str, default: int = 0, advanced: bool = False) -> Choice:
    """Make the parameter METHOD, which offers the methods of these keys, or else all of them."""
    options = tuple((METHODS[key].label, METHODS[key]) for key in keys or METHODS)
    return Choice("METHOD", tr("Method"), hint, options=options, default=default, advanced=advanced)
