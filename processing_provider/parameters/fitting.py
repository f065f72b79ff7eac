"""The parameters of the loop that all methods share."""

from ...geodemo_cluster.checks import HIGHEST_EXPONENT
from ...geodemo_cluster.fitting.estimator import MOST_CLUSTERS
from ..resources import tr
from .kinds import Choice, Number, Options

CLUSTERS = Number(
    "CLUSTERS",
    tr("Number of clusters"),
    tr("From 2 to 100. Most published classifications have 5 to 10 at their top level."),
    default=6,
    low=2,
    high=MOST_CLUSTERS,
    whole=True,
)
SCALING = Choice(
    "SCALING",
    tr("Scaling"),
    tr("Puts the fields on one scale. The median is safest when single values are extreme."),
    options=(
        (tr("Z-scores"), "zscore"),
        (tr("Range"), "range"),
        (tr("Median and MAD"), "robust"),
        (tr("None"), None),
    ),
    advanced=True,
)
SEED = Number(
    "SEED",
    tr("Random seed"),
    tr("The same seed gives the same result, whatever the order of the features."),
    default=0,
    high=2**31 - 1,
    whole=True,
    advanced=True,
)
BACKEND = Choice(
    "BACKEND",
    tr("Compute with"),
    tr("Automatic uses numba for large layers where it is installed, and NumPy otherwise."),
    options=((tr("Automatic"), "auto"), ("NumPy", "numpy"), ("numba", "numba")),
    advanced=True,
)
FITTING = Options(
    fuzzifier=Number(
        "FUZZIFIER",
        tr("Fuzzifier (m)"),
        tr(
            "Above 1; higher is fuzzier. Leave it empty to have it chosen from the data. "
            "The customary 2 merges the clusters of most census data."
        ),
        low=1,
        high=HIGHEST_EXPONENT,
        if_empty="auto",
        optional=True,
        advanced=True,
    ),
    scaling=SCALING,
    max_iter=Number(
        "MAX_ITERATIONS",
        tr("Iteration limit"),
        tr("Leave it empty for the method's own limit, which is usually 300."),
        low=1,
        high=100_000,
        whole=True,
        optional=True,
        advanced=True,
    ),
    tol=Number(
        "TOLERANCE",
        tr("Tolerance"),
        tr("The fit stops once no centre moves by more than this share of the data's spread."),
        default=1e-5,
        high=1,
        advanced=True,
    ),
    random_state=SEED,
    backend=BACKEND,
)
