"""How often the recommended number is right, and what selecting variables costs."""

from collections import Counter

import numpy as np
from sklearn.cluster import KMeans

from geodemo_cluster import evaluation, select_variables
from geodemo_cluster.checks import Array
from geodemo_cluster.engine.dataset import Dataset
from geodemo_cluster.selection.cluster_count import Recommendation, recommend_count

from .data import SEED
from .planted import TEN, plant
from .quality_layers import real_layers
from .timing import at_least, row, table

COUNTS, REPEATS = range(3, 10), 2
AREAS, FIELDS = (200, 500, 2000, 5000, 20_000), (2, 4, 8, 20, 60)
CLOSEST = 5  # deviations of the noise between the two nearest classes


def recommended(X: Array) -> Recommendation:
    return recommend_count(Dataset.from_arguments(X), "zscore")


def count_board() -> None:
    rng, hits = np.random.default_rng(SEED), []
    table(f"The planted number, of 3 to 9 classes {CLOSEST} deviations apart", "Scenario", "Found")
    for name in TEN:
        for count in np.repeat(COUNTS, REPEATS).tolist():
            size = int(rng.choice(AREAS)), int(rng.choice(FIELDS))
            made = plant(name, int(rng.integers(2**31)), *size, count, CLOSEST)
            found = recommended(made.X)
            hits.append((found.count, found.structure) == (len(set(made.labels)), "natural"))
        own = hits[-len(COUNTS) * REPEATS :]
        row(name, f"{sum(own)} of {len(own)}")
    row("All", at_least(float(np.mean(hits)), 0.85))
    draws = rng.normal, rng.uniform, rng.lognormal
    verdicts = Counter(
        recommended(draw(size=(n, d))).structure
        for draw in draws
        for n in AREAS[:3]
        for d in FIELDS
    )
    row("Noise is called so", f"{verdicts['none']} of {verdicts.total()}")


def explained(X: Array, fields: Array | slice) -> float:
    """Over all fields, by k-means on some."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    labels = KMeans(6, n_init=10, random_state=0).fit_predict(Z[:, fields])
    return evaluation.explained_variance(Z, labels)


def real_choices_board() -> None:
    columns = "Layer", "Structure", "Clusters", "Variables kept", "Share of explained variance kept"
    table("Recommended numbers and selected variables", *columns)
    for layers in real_layers().values():
        for name, layer in layers.items():
            X, found, kept = layer.X, recommended(layer.X), select_variables(layer.X).kept
            share = at_least(explained(X, kept) / explained(X, slice(None)), 0.95)
            row(name, found.structure, found.count, f"{len(kept)} of {X.shape[1]}", share)
