"""Possibilistic clustering (geodemo:possibilistic) and granular clustering (geodemo:granular)."""

from dataclasses import replace

from ...geodemo_cluster.checks import HIGHEST_EXPONENT
from ..methods import method_choice
from ..parameters.kinds import Flag, Number, Numbers, Options, Parameter
from ..parameters.selection import DROP_NOISE, SCREEN, TOLERANCE
from ..resources import tr
from .clustering import ALPHA, FIELDS_HELP, ClusteringAlgorithm, clustering_parameters

SHARED: dict[str, Parameter] = {
    "outlier_below": Number(
        "OUTLIER_BELOW",
        tr("Outlier below this typicality (theta)"),
        tr("At 0.2, an outlier is over twice as far from every centre as is usual there."),
        default=0.2,
        high=1,
        advanced=True,
    ),
    "eta": Number(
        "ETA",
        tr("Typicality exponent (p)"),
        tr("Above 1; higher lets typicality fall more slowly while the centres are fitted."),
        default=2,
        low=1,
        high=HIGHEST_EXPONENT,
        advanced=True,
    ),
    "scale_factor": Number(
        "SCALE_FACTOR",
        tr("Reach of a cluster (K)"),
        tr(
            "Multiplies the squared distance at which typicality is one half, in the fit. "
            "FPCM (Pal), IT2FPCM, GIT2FPCM and PGIT2FPCM have none, and need 1."
        ),
        default=1,
        advanced=True,
    ),
    "fuzzifier_range": Numbers(
        "FUZZIFIER_RANGE",
        tr("Type 2: range of the fuzziness (m1; m2)"),
        tr("Such as 1.2; 1.6. Empty reaches half of m - 1 to each side of the fuzziness, m."),
        optional=True,
        advanced=True,
    ),
    "typicality_range": Numbers(
        "TYPICALITY_RANGE",
        tr("Type 2: range of the typicality exponent (p1; p2)"),
        tr("Empty is 1.5; 2.5 for an exponent of 2."),
        optional=True,
        advanced=True,
    ),
    "alpha": replace(
        ALPHA, default=1, help=tr("Below 1, the neighbourhood smooths the memberships.")
    ),
}
FLAGS_HELP = tr(
    "Each area also gets typicalities (<b>t_1</b>, …, <b>t_max</b>) and an <b>outlier</b> flag, "
    "which the map marks. Type-2 methods add lower and upper memberships (<b>lo_1</b>, "
    "<b>hi_1</b>, …) and <b>unsure</b>, where another fuzziness could favour a rival cluster."
)


class PossibilisticAlgorithm(ClusteringAlgorithm):
    key = "possibilistic"
    title = tr("Possibilistic and type-2 clustering")
    keywords = "fcm pcm fpcm pfcm it2fpcm outliers typicality"
    paragraphs = (
        tr("Finds clusters, the areas that fit none of them, and the assignments that are shaky."),
        tr("It works on plain tables too, and ignores geography unless alpha is below 1."),
        FIELDS_HELP,
        FLAGS_HELP,
    )
    method = method_choice(
        tr("All flag outliers. Only IT2FPCM also flags shaky assignments."),
        *("FCM", "PCM", "FPCM", "PFCM", "Zhang", "IT2FPCM"),
        default=5,
        advanced=True,
    )
    options = Options(
        **SHARED,
        a=Number(
            "MEMBERSHIP_WEIGHT",
            tr("PFCM: weight of membership (a)"),
            tr("Empty starts at 1, and raises it if centres merge."),
            optional=True,
            advanced=True,
        ),
        b=Number(
            "TYPICALITY_WEIGHT",
            tr("PFCM: weight of typicality (b)"),
            tr("A higher weight resists outliers, but draws the centres together."),
            default=1,
            advanced=True,
        ),
        iterate=Flag(
            "ITERATE",
            tr("PCM: move the centres"),
            tr("PCM keeps FCM's centres, since its own tend to coincide."),
            advanced=True,
        ),
    )
    declared = clustering_parameters(method, *options.declared)


class GranularAlgorithm(ClusteringAlgorithm):
    key = "granular"
    title = tr("Granular clustering")
    keywords = "grfpcm git2fpcm pgit2fpcm agrit2fpcm granules reduct"
    paragraphs = (
        tr(
            "Clusters granules, which are groups of very alike areas, and then classifies every"
            " area."
        ),
        tr(
            "<b>GrFPCM</b> and <b>AGrIT2FPCM</b> first drop fields that look like noise or are "
            "redundant; the log and the output 'Fields used' name those that are kept. "
            "<b>GIT2FPCM</b> and <b>PGIT2FPCM</b> keep every field. The field <b>granule</b> "
            "numbers each area's granule."
        ),
        FIELDS_HELP,
        FLAGS_HELP,
    )
    method = method_choice(
        tr("Granules come from a reduct of the fields, or from merging near areas."),
        *("GrFPCM", "GIT2FPCM", "PGIT2FPCM", "AGrIT2FPCM"),
        advanced=True,
    )
    options = Options(
        drop_noise=DROP_NOISE,
        reduct_tolerance=TOLERANCE,
        screen_below=SCREEN,
        n_granules=Number(
            "GRANULES",
            tr("Number of gravitational granules"),
            tr("Empty is one for ten areas, at least 20 for each cluster and at most 4,000."),
            low=2,
            high=10**7,
            whole=True,
            optional=True,
            advanced=True,
        ),
        **SHARED,
    )
    declared = clustering_parameters(method, *options.declared)
