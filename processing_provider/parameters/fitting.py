"""The parameters of the loop that all methods share."""

from typing import Any

from ...geodemo_cluster.checks import HIGHEST_EXPONENT
from ...geodemo_cluster.engine import MAX_CLUSTERS
from ..job import Job
from ..resources import tr
from .kinds import Choice, Number, Options, Text, hidden

CLUSTERS = Number(
    "CLUSTERS",
    tr("Number of clusters"),
    tr("From 2 to 100. Most published classifications have 5 to 10 at their top level."),
    default=6,
    low=2,
    high=MAX_CLUSTERS,
    whole=True,
)
LEAST_SIZE = Number(
    "LEAST_SIZE",
    tr("Least number of areas in a subgroup"),
    tr("A parent gets fewer subgroups if one would be smaller than this."),
    default=5,
    low=1,
    high=10**9,
    whole=True,
    advanced=True,
)
SCALING = Choice(
    "SCALING",
    tr("Scaling"),
    tr(
        "Empty keeps that of a preset, a model or prepared fields, and otherwise takes z-scores. "
        "The median is safest when single values are extreme."
    ),
    options=(
        (tr("Z-scores"), "zscore"),
        (tr("Range"), "range"),
        (tr("Median and MAD"), "robust"),
        (tr("None"), None),
    ),
    empty=tr("Default: z-scores, or as a preset or an earlier step says"),
    default=None,
    optional=True,
    advanced=True,
)
SEED = Number(
    "SEED",
    tr("Random seed"),
    tr("The same seed gives the same result, whatever the order of the features. Empty is 0."),
    optional=True,
    high=2**31 - 1,
    whole=True,
    advanced=True,
)
BACKEND = Choice(
    "BACKEND",
    tr("Compute with"),
    tr("Automatic follows the device setting on Processing's options page."),
    options=(
        (tr("Automatic"), "auto"),
        ("NumPy", "numpy"),
        ("numba", "numba"),
        (tr("GPU (CUDA)"), "cuda"),
    ),
    advanced=True,
)
FITTING = Options(
    fuzzifier=Number(
        "FUZZIFIER",
        tr("Fuzziness (the fuzzifier, m)"),
        tr(
            "Above 1; the higher it is, the more evenly an area is shared among the clusters. "
            "Leave it empty to have it chosen from the data. The customary 2 merges the clusters "
            "of most census data. The spatial mixture and k-means have none."
        ),
        low=1,
        high=HIGHEST_EXPONENT,
        optional=True,
        advanced=True,
    ),
    scaling=SCALING,
    search=Choice(
        "SEARCH",
        tr("Search for the start"),
        tr(
            "Empty is restarts, or the ant colony for k-means. The others take longer, and can "
            "help with many clusters."
        ),
        options=(
            (tr("Best of 10 restarts"), "restarts"),
            (tr("Ant colony (ACO)"), "aco"),
            (tr("Particle swarm (PSO)"), "pso"),
        ),
        empty=tr("Default: restarts, or the ant colony for k-means"),
        default=None,
        optional=True,
        advanced=True,
    ),
    search_objective=Choice(
        "SEARCH_OBJECTIVE",
        tr("The search judges"),
        tr("The objective at the centres, or at the means that their memberships give."),
        options=((tr("Centres (FGWC-V)"), "centres"), (tr("Memberships (FGWC-U)"), "memberships")),
        empty=tr("Default: the method's own"),
        default=None,
        optional=True,
        advanced=True,
    ),
    max_iter=Number(
        "MAX_ITERATIONS",
        tr("Iteration limit"),
        tr("Empty is the method's own limit: usually 300, and 1,000 for the mixture."),
        low=1,
        high=100_000,
        whole=True,
        optional=True,
        advanced=True,
    ),
    tol=Number(
        "TOLERANCE",
        tr("Tolerance"),
        tr(
            "The fit stops once no centre moves by more than this share of the data's spread. "
            "Empty is the method's own, which is usually 1e-5."
        ),
        optional=True,
        high=1,
        advanced=True,
    ),
    random_state=SEED,
    backend=BACKEND,
    cuda_strategy=Choice(
        "CUDA_STRATEGY",
        tr("On a GPU, the search"),
        tr("Both give the same result. This has no effect on the CPU."),
        options=(
            (tr("Only evaluates there (CUDA-1)"), 1),
            (tr("Also builds its solutions there (CUDA-2)"), 2),
        ),
        default=1,
        advanced=True,
    ),
)
# For the tools that are not about one method, whose dialogs leave out searches and devices.
SHORT_FITTING = tuple(
    each if name in ("fuzzifier", "scaling", "max_iter", "random_state") else hidden(each)[0]
    for name, each in FITTING.by_argument.items()
)
DASK = Text(
    "DASK",
    tr("Dask scheduler"),
    tr(
        "An address such as tcp://host:8786, to send the data and the fits to. Empty is this "
        "computer."
    ),
    optional=True,
    advanced=True,
)


def fitting_settings(job: Job) -> dict[str, Any]:
    """Return the fitting settings that the user gave.

    An automatic back end is left to the device setting.
    """
    given = FITTING.given(job)
    return {name: value for name, value in given.items() if (name, value) != ("backend", "auto")}
