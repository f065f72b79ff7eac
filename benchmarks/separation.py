"""The real scoreboard: how well labels separate outcomes that the fit never saw.

The layers, the measure and the k-means within k-means come with the shared data.
"""

import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from geodemo_cluster import FGWC, AreaClassifier, KMeans, assemble, evaluation, weights
from geodemo_cluster.checks import Array
from geodemo_cluster.evaluation.stability import match_labels

from .data import SHARED
from .timing import at_least, at_most, row, table

LAYERS = {
    "used in tuning": (
        ["Leeds", "Liverpool", "Sheffield", "Cornwall", "Barnet"],
        ["North East", "South West", "West Midlands"],
    ),
    "kept back": (
        ["Bristol, City of", "Manchester", "County Durham", "Wiltshire", "Croydon", "Bradford"],
        ["East Midlands", "North West"],
    ),
}
Layer = tuple[Any, Any, Array]  # the areas, their variable table and their outcomes


@cache
def scoreboard() -> Any:
    sys.path.append(str(SHARED.parent / "methods"))
    module = import_module("scoreboard")
    module.national.counts = cache(module.national.counts)
    return module


@cache
def layers(title: str) -> list[Layer]:
    districts, regions = LAYERS[title]
    found = [scoreboard().layer(districts=[name]) for name in districts]
    return found + [scoreboard().layer(regions=[name], by_lsoa=True) for name in regions]


def ours(layer: Layer, **settings: Any) -> list[Array]:
    fitted = AreaClassifier(layer[1], population="people", **settings).fit(layer[0])
    return list(fitted.fitted_assignment().labels.values())


def peer(layer: Layer, preset: bool = False) -> list[Array]:
    """scikit-learn's k-means within k-means, on z-scores or on the UK preset's values."""
    from sklearn.cluster import KMeans as Peer

    X = scoreboard().rates(*layer[:2])
    X = np.arcsinh(X) if preset else X
    X = X / (np.ptp(X, axis=0) if preset else X.std(axis=0)).clip(1e-12)
    levels = [np.zeros(len(X), int)]
    for count in (6, 3, 2):
        labels = count * levels[-1]
        for rows in (levels[-1] == parent for parent in np.unique(levels[-1])):
            if rows.sum() >= 5 * count:
                labels[rows] += Peer(count, n_init=10, random_state=0).fit_predict(X[rows])
        levels.append(labels)
    return levels[1:]


EQUAL = {"n_clusters": 6, "subgroups": [3, 2]}
FITS: dict[str, Callable[[Layer], list[Array]]] = {
    "k-means": peer,
    "FGWC": partial(ours, method=FGWC(), **EQUAL),
    "Default": partial(ours, **EQUAL),
    "Default, with totals": partial(ours, n_clusters=[6, 18, 36]),
    "k-means, UK preset": partial(peer, preset=True),
    "Default, UK preset": partial(ours, preset="uk", **EQUAL),
}


def scores(fit: Callable[[Layer], list[Array]], layer: Layer) -> list[float]:
    """The separation at each level, and the top level's coherence."""
    levels, near = fit(layer), weights.nearest(layer[0][["x", "y"]].to_numpy())
    separations = [scoreboard().separation(labels, layer[2]) for labels in levels]
    return [*separations, evaluation.coherence(levels[0], near)]


def levels_board(title: str) -> None:
    measures = "Level 1", "Level 2", "Level 3", "Coherence"
    table(f"Separation at 6, 18 and 36 groups, on the layers {title}", "Method", *measures)
    found = {}
    for name, fit in FITS.items():
        found[name] = np.mean([scores(fit, layer) for layer in layers(title)], axis=0)
        row(name, *(f"{value:.3f}" for value in found[name]))
    gains = found["Default"] - found["k-means"]
    row("Default less k-means", *map(at_least, gains, (0, 0.005, 0.005, 0.05)))
    gains = found["Default, UK preset"] - found["k-means, UK preset"]
    row("The same, with the preset", *map(at_least, gains[:3], (0, 0, 0)), gains[3])


def aimed_scores(layer: Layer, columns: list[int], baseline: Array) -> list[float]:
    """Aim at outcomes in the western half. Give the separation in the east, and k-means' there."""
    areas, variables, outcomes = layer
    is_east = (areas.x >= areas.x.median()).to_numpy()
    known = {f"outcome_{j}": np.where(is_east, np.nan, outcomes[:, j]) for j in columns}
    (labels,) = ours((areas.assign(**known), variables, outcomes), n_clusters=6, outcomes=[*known])
    unseen = outcomes[is_east][:, columns]
    return [scoreboard().separation(each[is_east], unseen) for each in (baseline, labels)]


def aiming_board(title: str) -> None:
    table(f"Aimed in the west, judged in the east: {title}", "Outcomes", "k-means", "Aimed", "Gain")
    baselines, names = [peer(layer)[0] for layer in layers(title)], scoreboard().national.outcomes()
    trials = {name: [j] for j, name in enumerate(names)} | {"All five": list(range(5))}
    means = []
    for name, columns in trials.items():
        found = [aimed_scores(a, columns, b) for a, b in zip(layers(title), baselines, strict=True)]
        before, after = np.mean(found, axis=0)
        row(name, before, after, at_least(after - before, 0.1 if len(columns) == 1 else 0.03))
        means.append((before, after))
    before, after = np.mean(means[:-1], axis=0)
    row("Each alone, as a mean", before, after, at_least(after - before, 0.1))


def seed_board(title: str) -> None:
    table(f"Areas that KMeans moves with its seed: {title}", "Clusters", "Share")
    for count in (6, 8):
        moved = []
        for layer in layers(title):
            X = scoreboard().rates(*layer[:2])
            fits = (KMeans(count, random_state=seed).fit_predict(X) for seed in range(3))
            moved += [(match_labels(a, b, count)[0] != a).mean() for a, b in combinations(fits, 2)]
        row(count, at_most(float(np.mean(moved)), 0.03))


def nation_board() -> None:
    """From the downloads, on every default, against the official classification of 2021."""
    import geopandas

    national = scoreboard().national
    with TemporaryDirectory() as folder:
        national.write(Path(folder), [])
        boundaries = geopandas.read_file(Path(folder, "boundaries.shp"))
        areas = assemble(boundaries, Path(folder, "tables"))
    result = AreaClassifier(n_clusters=[8, 21, 52]).fit(areas).result_.set_index(boundaries.OA11CD)
    places, _, outcomes = scoreboard().layer()
    is_official = places.oac_2021.notna().to_numpy()
    official, result = places.oac_2021[is_official], result.loc[places.id[is_official]]
    table("England, at 8, 21 and 52 groups", "Level", "Official", "Default", "Ratio")
    for level, field, target in ((1, "cluster", 1.3), (2, "level2", 1.2), (3, "level3", 1.17)):
        theirs, own = (
            scoreboard().separation(labels, outcomes[is_official])
            for labels in (official.str[:level], result[field])
        )
        row(level, theirs, own, at_least(own / theirs, target))


def main() -> None:
    if not SHARED.exists():
        return
    warnings.simplefilter("ignore")
    for board in (levels_board, aiming_board, seed_board):
        for title in LAYERS:
            board(title)
    nation_board()
