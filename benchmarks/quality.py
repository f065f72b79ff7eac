"""The scoreboard: how well each method finds planted classes, and how it does on real layers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, f1_score

from geodemo_cluster import FGWC, NeighborPriorFCM, SpatialFCM, evaluation, weights
from geodemo_cluster.checks import Array
from geodemo_cluster.classification.builder import DEFAULT_METHOD
from geodemo_cluster.engine.estimator import Estimator
from geodemo_cluster.methods.catalogue import METHODS

from . import separation
from .choices import count_board, real_choices_board
from .data import SEED, SHARED, census
from .planted import CLASSES, SCENARIOS, TEN, plant
from .quality_layers import Layer, real_layers
from .timing import CPU_BACKENDS, at_least, at_most, row, seconds, table

SEEDS, REPEATS = 5, 4
PEER, DEFAULT = "scikit-learn's k-means", DEFAULT_METHOD.__name__
MEASURES = "Separation", "Explained", "Coherence", "Stability"

Fit = Callable[[Layer], Array]  # gives memberships
Scores = dict[str, dict[str, float]]  # by method and measure


def z_scores(X: Array) -> Array:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def peer(layer: Layer) -> Array:
    labels = KMeans(CLASSES, n_init=10, random_state=0).fit_predict(z_scores(layer.X))
    return np.eye(CLASSES)[labels]


def ours(model: Estimator, layer: Layer) -> Array:
    """With the method's own kind of neighbourhood."""
    own, w = model.own_neighbourhood, None
    if model.uses_geography and own.kind == "nearest":
        w = weights.nearest(layer.xy, own.neighbours, lonlat=layer.lonlat)
    elif model.uses_geography:
        w = weights.gravity(layer.xy, layer.population, lonlat=layer.lonlat)
    return model.fit_quietly(layer.X, weights=w, population=layer.population).memberships_


FITS: dict[str, Fit] = {PEER: peer} | {
    method.__name__: partial(ours, method(CLASSES))
    for method in (FGWC, SpatialFCM, NeighborPriorFCM, DEFAULT_METHOD)
}


def planted_layer(name: str, seed: int, **size: int) -> tuple[Layer, Array]:
    made = plant(name, SEED + seed, **size)
    return Layer(made.X, made.xy, made.population), made.labels


def recovery(U: Array, truth: Array) -> tuple[float, float, float]:
    """The ARI, the F1 of the last class, and the calibration error of `u_max` in ten bins."""
    labels, top = U.argmax(axis=1), U.max(axis=1)
    matches = linear_sum_assignment(np.eye(CLASSES)[labels].T @ np.eye(CLASSES)[truth], True)[1]
    found, last = matches[labels], CLASSES - 1
    errors = np.bincount(np.minimum(10 * top, 9).astype(int), (found == truth) - top)
    f1 = f1_score(truth == last, found == last)
    return adjusted_rand_score(truth, labels), f1, abs(errors).sum() / len(truth)


def planted_scores() -> Scores:
    found: dict[str, dict[str, list[tuple[float, ...]]]] = {method: {} for method in FITS}
    for name in SCENARIOS:
        for seed in range(SEEDS):
            layer, truth = planted_layer(name, seed)
            for method, fit in FITS.items():
                found[method].setdefault(name, []).append(recovery(fit(layer), truth))
    scores = {}
    for method, results in found.items():
        means = {name: np.mean(values, axis=0) for name, values in results.items()}
        ari, _, error = np.mean([means[name] for name in TEN], axis=0)
        scores[method] = {name: values[0] for name, values in means.items()} | {
            "Mean ARI of the first ten": ari,
            "F1 of the enclaves": means["enclaves"][1],
            "Calibration error": error,
        }
    return scores


def on_real_layer(fit: Fit, layer: Layer) -> list[float]:
    """The `MEASURES`. Separation is that of a hidden field, by the labels."""
    rng, Z, labels = np.random.default_rng(SEED), z_scores(layer.X), fit(layer).argmax(axis=1)
    separations, stabilities = [], []
    for hidden in rng.permutation(Z.shape[1])[:REPEATS]:
        U = fit(replace(layer, X=np.delete(layer.X, hidden, axis=1)))
        separations.append(evaluation.explained_variance(Z[:, [hidden]], U.argmax(axis=1)))
        kept = np.sort(rng.permutation(len(Z))[: len(Z) * 9 // 10])
        stabilities.append(adjusted_rand_score(labels[kept], fit(layer.take(kept)).argmax(axis=1)))
    coherence = evaluation.coherence(labels, weights.nearest(layer.xy, lonlat=layer.lonlat))
    explained = evaluation.explained_variance(Z, labels)
    return [np.mean(separations), explained, coherence, np.mean(stabilities)]


def show(title: str, scores: Scores) -> None:
    table(title, "", *scores)
    for measure in scores[PEER]:
        row(measure, *(f"{found[measure]:.3f}" for found in scores.values()))


def gain(scores: Scores, measure: str) -> float:
    return scores[DEFAULT][measure] - scores[PEER][measure]


def planted_board() -> None:
    show(f"Planted classes: ARI, as a mean of {SEEDS} seeds", scores := planted_scores())
    table(f"{DEFAULT} on planted classes", "Measure", "Result")
    for measure, target in (("Mean ARI of the first ten", 0.2), ("no space", -0.02)):
        row(f"{measure}, against k-means", at_least(gain(scores, measure), target))
    row("irrelevant, against k-means", gain(scores, "irrelevant"))
    row("F1 of the enclaves", at_least(scores[DEFAULT]["F1 of the enclaves"], 0.9))
    row("Calibration error", at_most(scores[DEFAULT]["Calibration error"], 0.05))


def real_board() -> None:
    for title, layers in real_layers().items():
        scores = {}
        for method, fit in FITS.items():
            means = np.mean([on_real_layer(fit, layer) for layer in layers.values()], axis=0)
            scores[method] = dict(zip(MEASURES, means, strict=True))
        show(f"Layers of few variables, {title}: {', '.join(layers)}", scores)


def missing_board() -> None:
    cases = []
    for seed in range(3):
        layer, truth = planted_layer("patchy", seed, fields=20)
        gaps = np.random.default_rng(SEED + seed).random(layer.X.shape) < 0.15
        cases.append((layer, replace(layer, X=np.where(gaps, np.nan, layer.X)), truth))

    def ari(model: Estimator, layer: Layer, truth: Array) -> float:
        return adjusted_rand_score(truth, np.nan_to_num(ours(model, layer)).argmax(axis=1))

    table("ARI with 15% of the cells of 20 fields missing", "Method", "Whole", "With gaps", "Loss")
    for name, method in METHODS.items():
        found = [[ari(method(CLASSES), each, truth) for each in pair] for *pair, truth in cases]
        whole, holed = np.mean(found, axis=0)
        row(name, whole, holed, at_most(whole - holed, 0.1))


def speed_board() -> None:
    made = (census(n) for n in (24_000, 240_000))
    small, large = (Layer(each.X, each.lonlat, each.population, True) for each in made)
    title = "Seconds for a fit of 240,000 × 60 and 8 clusters, with its weights"
    table(title, "Back end", "FGWC", DEFAULT, "Ratio", "Against 24,000 areas")
    for backend in CPU_BACKENDS:
        models = FGWC(8, backend=backend), DEFAULT_METHOD(8, backend=backend)
        _, tenth = (seconds(partial(ours, model, small), 2) for model in models)
        fgwc, own = (seconds(partial(ours, model, large), 2) for model in models)
        row(backend, fgwc, own, at_most(own / fgwc, 1.5), at_most(own / tenth, 13))


def main() -> None:
    separation.main()
    planted_board()
    count_board()
    if SHARED.exists():
        real_board()
        real_choices_board()
    else:
        print("\nThe real layers are not in ../shared/data, so they were left out.")
    missing_board()
    speed_board()
