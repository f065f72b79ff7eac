"""Kernel geographic clustering (geodemo:kfgc): KFGC, MIPFGWC and IPFGWC."""

from ...geodemo_cluster.checks import HIGHEST_EXPONENT
from ..methods import method_choice
from ..parameters.context import CONTEXT
from ..parameters.geography import ORDER_FIELD
from ..parameters.kinds import Number, Numbers, Options
from ..resources import tr
from .clustering import ALPHA, COUPLED, FIELDS_HELP, ClusteringAlgorithm, clustering_parameters


def _optional_number(name: str, label: str, hint: str, low: float = 0, high: float = 1) -> Number:
    return Number(name, label, hint, low=low, high=high, optional=True, advanced=True)


def _three_shares(name: str, label: str) -> Numbers:
    hint = tr("Three shares that sum to 1, such as 0.7; 0.2; 0.1. Empty is the membership's.")
    return Numbers(name, label, hint, optional=True, advanced=True)


class KfgcAlgorithm(ClusteringAlgorithm):
    key = "kfgc"
    title = tr("Kernel geographic clustering (KFGC family)")
    keywords = "kfgc mipfgwc ipfgwc sim2 migration commuting borders robust"
    paragraphs = (
        tr("Geographic clustering that outliers do not pull, and that can follow migration."),
        tr(
            "Areas influence each other by population and distance, and more so across long shared "
            "borders. To add migration or commuting, give the table and the area id field under "
            "Advanced."
        ),
        FIELDS_HELP,
        tr(
            "Each area also gets its typicality of every cluster (<b>t_1</b>, …, <b>t_max</b>), "
            "which is low when it is far from that centre, and its hesitation (<b>h_1</b>, …)."
        ),
    )
    method = method_choice(
        tr("MIPFGWC is KFGC without the kernel. IPFGWC also has FGWC's simpler smoothing."),
        *("KFGC", "MIPFGWC", "IPFGWC"),
        advanced=True,
    )
    options = Options(
        alpha=ALPHA,
        beta=_optional_number(
            "BETA",
            tr("Share from others' smoothed values (beta)"),
            tr("alpha, beta and gamma sum to 1. Left empty, beta is twice gamma."),
        ),
        gamma=_optional_number(
            "GAMMA",
            tr("Share from others' own values (gamma)"),
            tr("Left empty, it is what alpha and beta leave."),
        ),
        typicality_shares=_three_shares(
            "TYPICALITY_SHARES", tr("Shares for typicality (alpha; beta; gamma)")
        ),
        hesitation_shares=_three_shares(
            "HESITATION_SHARES", tr("Shares for hesitation (alpha; beta; gamma)")
        ),
        mix=Numbers(
            "MIX",
            tr("Pull of membership, typicality and hesitation (a1; a2; a3)"),
            tr("Empty is 1; 0.1; 1. A stronger typicality draws the centres together."),
            optional=True,
            advanced=True,
        ),
        eta=_optional_number(
            "ETA",
            tr("Typicality exponent (eta)"),
            tr("Above 1; higher lets typicality fall more slowly. Empty is 2."),
            1,
            HIGHEST_EXPONENT,
        ),
        tau=_optional_number(
            "TAU",
            tr("Hesitation exponent (tau)"),
            tr("Above 1. Empty is the fuzziness, which makes hesitation equal membership."),
            1,
            HIGHEST_EXPONENT,
        ),
        sigma=_optional_number(
            "SIGMA",
            tr("Kernel width (sigma)"),
            tr("In scaled units. Empty is twice the typical distance from the median area."),
            high=1e12,
        ),
        coupled=COUPLED,
    )
    declared = clustering_parameters(method, *options.declared, ORDER_FIELD, *CONTEXT)
