"""Made-up areas whose true classes are known.

A class wins where its smooth random surface is highest. That is no method's own model of
geography, though most scenarios do draw the fields from a mixture.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, spatial, special

from geodemo_cluster.checks import Array

CLASSES, FIELDS = 6, 8


@dataclass(frozen=True)
class Scenario:
    about: str
    smoothing: int = 6  # rounds of averaging, which set the size of the patches
    strays: float = 0.1  # the share of areas whose class ignores the map
    gap: float = 3.2  # between the classes' means, in deviations of the noise


TEN = {
    "patchy": Scenario("Large patches", smoothing=30, strays=0),
    "weak": Scenario("45% of areas ignore the map", strays=0.45),
    "no space": Scenario("No spatial structure", strays=1),
    "enclaves": Scenario("A marked class in groups of one to five areas", smoothing=30, strays=0),
    "correlated": Scenario("Two factors hold 70% of the noise"),
    "unequal": Scenario("Classes of unequal size and spread"),
    "heavy": Scenario("Heavy tails, and wild values in 1% of areas"),
    "binomial": Scenario("Rates from populations of very uneven size"),
    "skewed": Scenario("Half of the fields are log-normal"),
    "drift": Scenario("Half of the noise is smooth over the map"),
}
SCENARIOS = TEN | {
    "faint": Scenario("No spatial structure, and close classes", strays=1, gap=2.2),
    "irrelevant": Scenario("As weak, with four smooth fields that are irrelevant", strays=0.45),
}


@dataclass(frozen=True)
class Planted:
    X: Array
    xy: Array
    population: Array
    labels: Array  # the enclaves are the last class


class Map:
    """Towns of uneven size, with a fifth of the areas in open country."""

    def __init__(self, rng: np.random.Generator, n: int) -> None:
        sizes, middles = 1 + rng.pareto(1.2, 25), 100 * rng.random((25, 2))
        town = rng.choice(25, n, p=sizes / sizes.sum())
        in_towns = rng.normal(middles[town], np.sqrt(sizes[town, None]))
        self.xy = np.where(rng.random((n, 1)) < 0.2, 100 * rng.random((n, 2)), in_towns)
        self.rng, self.near = rng, spatial.KDTree(self.xy).query(self.xy, 9)[1]
        links = sparse.coo_matrix((np.ones(9 * n), (np.arange(n).repeat(9), self.near.ravel())))
        self.links = 1.0 * (links + links.T > 0)

    def surfaces(self, count: int, smoothing: int) -> Array:
        heights = self.rng.normal(size=(len(self.xy), count))
        degrees = self.links @ np.ones((len(self.xy), 1))
        for _ in range(smoothing):
            heights = self.links @ heights / degrees
        return (heights - heights.mean(axis=0)) / heights.std(axis=0)

    def classes(self, shares: Array, scenario: Scenario) -> Array:
        heights, n = self.surfaces(len(shares), scenario.smoothing), len(self.xy)
        for _ in range(100):
            heights += shares - np.bincount(heights.argmax(axis=1), minlength=len(shares)) / n
        anywhere = self.rng.choice(len(shares), n, p=shares)
        return np.where(self.rng.random(n) < scenario.strays, anywhere, heights.argmax(axis=1))


def plant(
    name: str,
    seed: int,
    n: int = 2000,
    fields: int = FIELDS,
    classes: int = CLASSES,
    closest: float | None = None,
) -> Planted:
    """`closest` sets the gap between the two nearest means, in place of the scenario's gap."""
    rng = np.random.default_rng([seed, list(SCENARIOS).index(name)])
    scenario, land = SCENARIOS[name], Map(rng, n)
    shares = (0.58 if name == "unequal" else 1.0) ** np.arange(classes - (name == "enclaves"))
    labels, means = (
        land.classes(shares / shares.sum(), scenario),
        _means(rng, classes, fields, scenario.gap),
    )
    if closest is not None:
        means *= closest / spatial.distance.pdist(means).min()
    population = rng.lognormal(7.3, 0.4, n).round()
    if name == "enclaves":
        cores = land.near[rng.choice(n, n // 100, replace=False)]
        labels[cores[np.arange(9) < rng.integers(1, 6, (len(cores), 1))]] = classes - 1
        means[-1] *= 1.8
    noise = _noise(name, land, labels, classes, fields)
    X = means[labels] + noise
    if name == "skewed":
        X[:, ::2] = np.exp(0.8 * X[:, ::2])
    elif name == "binomial":
        population = 10 + np.ceil(rng.lognormal(5.5, 1.3, n))
        rates = special.expit(rng.uniform(-2.5, -0.5, fields) + 0.17 * (X - noise / 2))
        X = rng.binomial(population.astype(int)[:, None], rates) / population[:, None]
    elif name == "irrelevant":
        X = np.hstack([X, land.surfaces(4, 30)])
    return Planted(X, land.xy, population, labels)


def _means(rng: np.random.Generator, classes: int, fields: int, gap: float) -> Array:
    """Evened out, so that no two classes all but coincide."""
    drawn = rng.normal(size=(classes, fields))
    left, lengths, right = np.linalg.svd(drawn - drawn.mean(axis=0), full_matrices=False)
    means = left @ np.diag(np.sqrt(lengths)) @ right
    return means * gap / np.sqrt(spatial.distance.pdist(means, "sqeuclidean").mean())


def _noise(name: str, land: Map, labels: Array, classes: int, fields: int) -> Array:
    rng, n = land.rng, len(labels)
    noise = rng.normal(size=(n, fields))
    if name == "correlated":
        angles = rng.uniform(0, 2 * np.pi, fields)
        shared = rng.normal(size=(n, 2)) @ [np.cos(angles), np.sin(angles)]
        return np.sqrt(0.3) * noise + np.sqrt(0.7) * shared
    if name == "unequal":
        return noise * rng.permutation(np.geomspace(0.6, 1.5, classes))[labels, None]
    if name == "heavy":
        noise *= 1.7 / np.sqrt(rng.chisquare(4, (n, 1)))
        noise[rng.permutation(n)[: n // 100], rng.integers(fields, size=n // 100)] += 20
    return (noise + land.surfaces(fields, 10)) / np.sqrt(2) if name == "drift" else noise
