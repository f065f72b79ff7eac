"""Spatial fuzzy c-means (geodemo:spatialfcm), with the neighbour prior and the mixture."""

from ..methods import method_choice
from ..parameters.kinds import Flag, Number, Options
from ..resources import tr
from .clustering import FIELDS_HELP, ClusteringAlgorithm, clustering_parameters


class SpatialFcmAlgorithm(ClusteringAlgorithm):
    key = "spatialfcm"
    title = tr("Spatial fuzzy c-means")
    keywords = "sfcm sgfcm gfcm geocmeans potts prior regions"
    paragraphs = (
        tr("Groups areas that are alike into more solid regions, using each area's neighbours."),
        tr(
            "The <b>neighbour prior</b> leans each area towards the clusters of its 6 nearest. "
            "<b>SFCM</b> instead also compares the neighbours' mean attributes with each centre. "
            "The generalised forms give crisper memberships. The <b>spatial mixture</b> learns "
            "how much its 8 nearest say about an area, and has nothing to set."
        ),
        FIELDS_HELP,
    )
    method = method_choice(
        tr("The prior and the mixture give the smoothest maps. GFCM ignores geography."),
        *("prior", "SFCM", "SGFCM", "GFCM", "mixture"),
        advanced=True,
    )
    options = Options(
        strength=Number(
            "STRENGTH",
            tr("Strength of the prior"),
            tr(
                "0 ignores geography, and 5 gives large regions. Empty is 3 for the neighbour "
                "prior, and is learnt by the mixture."
            ),
            high=100,
            optional=True,
            advanced=True,
        ),
        lag_weight=Number(
            "LAG_WEIGHT",
            tr("Weight of the neighbours' attributes (alpha)"),
            tr("For SFCM and SGFCM, against 1 for the area's own. Empty is 0.7."),
            high=1e6,
            optional=True,
            advanced=True,
        ),
        beta=Number(
            "BETA",
            tr("Crispness (beta)"),
            tr("From 0 to under 1. Empty is 0.5 for the generalised forms, and 0 for SFCM."),
            high=1,
            optional=True,
            advanced=True,
        ),
        robust=Flag(
            "ROBUST",
            tr("Robust: allow for each cluster's spread"),
            tr("Lets clusters differ in how tight they are. Not for the neighbour prior."),
            advanced=True,
        ),
        noise=Flag(
            "NOISE",
            tr("Add a noise cluster"),
            tr("It takes up far areas, in the fields u_noise and outlier. Not for the prior."),
            advanced=True,
        ),
        delta=Number(
            "DELTA",
            tr("Squared distance of the noise cluster (delta)"),
            tr("In scaled units. Empty is the mean squared distance to the starting centres."),
            optional=True,
            advanced=True,
        ),
    )
    declared = clustering_parameters(method, *options.declared)
