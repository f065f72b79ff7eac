"""Figures from the granular thesis, and ours for the same cases."""

import numpy as np

from geodemo_cluster import FPCM, GIT2FPCM, IT2FPCM, AGrIT2FPCM, GrFPCM
from geodemo_cluster.checks import Array
from geodemo_cluster.evaluation import validity_indices

from .data import read_csv

# Table 3.2: partition coefficient, classification entropy and Xie-Beni.
INDICES = {
    (FPCM, "iris"): (0.783167, 0.395949, 0.137148),
    (FPCM, "haberman"): (0.739771, 0.413675, 0.222922),
    (FPCM, "banknote"): (0.737558, 0.418323, 0.178647),
    (FPCM, "htru2"): (0.812079, 0.311227, 0.168908),
    (IT2FPCM, "iris"): (0.783551, 0.395634, 0.134695),
    (IT2FPCM, "haberman"): (0.742654, 0.409478, 0.210895),
    (IT2FPCM, "banknote"): (0.737870, 0.418043, 0.178848),
    (IT2FPCM, "htru2"): (0.814396, 0.308114, 0.162629),
    (GIT2FPCM, "iris"): (0.7856, 0.3935, 0.1278),
    (GIT2FPCM, "haberman"): (0.7461, 0.4045, 0.1931),
    (GIT2FPCM, "banknote"): (0.7501, 0.4002, 0.1464),
    (GIT2FPCM, "htru2"): (0.8723, 0.2228, 0.0706),
}
# Tables 2.6 and 3.6: variables kept, then true and false positive rates for each method.
RATES = {
    "wdbc": (4, (95.4, 1.9), (96.1, 1.6)),
    "promoters": (2, (96.2, 1.9), (97.2, 1.9)),
    "madelon": (12, (94.8, 2.1), (95.8, 1.9)),
    "colon_alon": (9, (93.5, 3.2), (95.2, 3.2)),
    "leukaemia_golub": (6, (94.7, 2.6), (97.4, 2.6)),
}
GZIPPED = ("htru2", "madelon", "coil2000", "colon_alon", "leukaemia_golub")


def labelled(name: str) -> tuple[Array, Array]:
    file = ("" if "_" in name else "uci_") + name + (".csv.gz" if name in GZIPPED else ".csv")
    *columns, labels = read_csv(file).values()
    if name == "promoters":
        columns = [["acgt".index(letter.lower()) + 1 for letter in column] for column in columns]
    X = np.array(columns, float).T
    if name == "iris":  # UCI's copy, which the thesis used
        X[[34, 37]] = 4.9, 3.1, 1.5, 0.1
    return X, np.unique(labels, return_inverse=True)[1]


def our_indices(method: type, name: str) -> list[float]:
    X, truth = labelled(name)
    model = method(
        int(truth.max()) + 1, fuzzifier=2, scaling=None, tol=1e-9, max_iter=2000
    ).fit_quietly(X)
    found = validity_indices(X, model.memberships_, model.centers_, 2)
    return [found[key] for key in ("PC", "PE", "XB_2")]


def our_rates(name: str) -> tuple[int, ...]:
    """The minority class is positive, and the clusters take the classes that suit them best."""
    X, truth = labelled(name)
    positive, rates = truth == np.bincount(truth).argmin(), []
    for method in (GrFPCM, AGrIT2FPCM):
        model = method(2, drop_noise=False).fit_quietly(X)
        called = model.labels_ == int(((model.labels_ == 1) == positive).mean() >= 0.5)
        rates.append((100 * called[positive].mean(), 100 * called[~positive].mean()))
    return len(model.kept_features_), *rates
