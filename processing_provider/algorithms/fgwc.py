"""Fuzzy geographically weighted clustering (geodemo:fgwc)."""

from ..methods import method_choice
from ..parameters.context import CONTEXT
from ..parameters.kinds import Options
from ..resources import tr
from .clustering import ALPHA, COUPLED, FIELDS_HELP, ClusteringAlgorithm, clustering_parameters


class FgwcAlgorithm(ClusteringAlgorithm):
    key = "fgwc"
    title = tr("Fuzzy geographically weighted clustering")
    keywords = "fgwc fcm c-means census gravity aco context"
    paragraphs = (
        tr("Groups areas that are alike, letting near and populous areas influence each other."),
        tr(
            "Choose a layer, some fields and a number of clusters. The defaults under Advanced "
            "suit census data, from a few dozen areas to a whole country."
        ),
        FIELDS_HELP,
        tr(
            "No feature is dropped. An area with missing values is classified from the rest if "
            "it has at least half of them. The log counts each such case."
        ),
    )
    method = method_choice(
        tr("NE smooths the result of plain fuzzy c-means once, across shared borders."),
        "FGWC",
        "NE",
        advanced=True,
    )
    options = Options(alpha=ALPHA, coupled=COUPLED)
    declared = clustering_parameters(method, *options.declared, *CONTEXT)
