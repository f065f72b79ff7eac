"""geodemo:fgwc"""

from ...geodemo_cluster import FGWC
from ...geodemo_cluster.fitting.estimator import Estimator
from ..job import Job
from ..parameters.kinds import Flag, Number, Options
from ..resources import tr
from .clustering import ClusteringAlgorithm, clustering_parameters

OPTIONS = Options(
    alpha=Number(
        "ALPHA",
        tr("Share that an area keeps (alpha)"),
        tr("The rest of its memberships comes from other areas. 1 ignores geography."),
        default=0.7,
        high=1,
        advanced=True,
    ),
    coupled=Flag(
        "COUPLED",
        tr("Let geography move the centres"),
        tr("If off, the centres come from the attributes alone and only the result is smoothed."),
        default=True,
        advanced=True,
    ),
)


class FgwcAlgorithm(ClusteringAlgorithm):
    key = "fgwc"
    title = tr("Fuzzy geographically weighted clustering")
    keywords = "fgwc fcm c-means census gravity"
    paragraphs = (
        tr("Groups areas that are alike, letting near and populous areas influence each other."),
        tr(
            "Choose a layer, some fields and a number of clusters. The defaults under Advanced "
            "suit census data, from a few dozen areas to a whole country."
        ),
        tr(
            "Each area gets a <b>cluster</b> (1 is the largest), its membership of every cluster "
            "(<b>u_1</b>, <b>u_2</b>, …), the highest of those (<b>u_max</b>), the runner-up "
            "(<b>second</b>), an <b>entropy</b> from 0 (certain) to 1, and a <b>status</b>. "
            "On the map, uncertain areas are paler."
        ),
        tr(
            "No feature is dropped. An area with missing values is classified from the rest if "
            "it has at least half of them. The log counts each such case."
        ),
    )
    declared = clustering_parameters(*OPTIONS.declared)

    def estimator(self, job: Job) -> Estimator:
        return FGWC(**OPTIONS.values(job))
