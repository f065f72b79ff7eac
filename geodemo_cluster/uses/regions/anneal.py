"""Improving a division: annealing, then repairing missed limits, then settling within them.

A region that misses a limit pays its own price for it. The price rises while it misses, until
the excess passes to a neighbour, and so on to a region with room.
"""

from collections.abc import Iterator

import numpy as np

from ...checks import Array
from ...compute import progress
from .division import Division
from .moves import exchange, shift

FIRST_PRICE = 0.3  # for missing by the whole amount of the layer, whose variance is 1
MIN_PRICE, MAX_PRICE = 0.03, 1e30
FORBIDDING_PRICE = 1e12
RISE, FALL, REPAIR_RISE = 1.15, 0.97, 1.4  # factors on a price, at each step
STEPS_PER_ROUND = 20
FAR_OFF = 3  # a miss, in nodes' amounts, that exchanges alone would be slow to repair
SETTLING_HEAT = 0.3


def first_prices(n_regions: int) -> Array:
    """Each region's price for missing its limits, at the start."""
    return np.full(n_regions, FIRST_PRICE)


def anneal(division: Division, prices: Array, steps: int, heat: float) -> Array:
    """Cool from `heat`, a multiple of the cost of a typical move. Returns the last prices."""
    for temperature in _cooling(division, steps, heat):
        shift(division, prices, temperature)
        prices = prices * np.where(division.missed > 0, RISE, FALL)
        prices = prices.clip(MIN_PRICE, MAX_PRICE)
    return prices


def repair(division: Division, prices: Array, patience: int) -> Division:
    """Search for a division that keeps the limits.

    Returns the nearest one once `patience` rounds have gained little.
    """
    best, prices, waited = division, prices.copy(), 0
    while best.missed.any() and waited < patience:
        division = _repaired_nearby(division, prices)
        waited = 0 if division.missed.sum() < 0.9 * best.missed.sum() else waited + 1
        best = min(best, division, key=lambda each: each.missed.sum())
    return best


def settle(division: Division, steps: int) -> None:
    """Lower the cost by moves that add nothing to the fines."""
    prices, are_binding = (
        np.full(division.n_regions, FORBIDDING_PRICE),
        division.goal.limits.are_binding,
    )
    for temperature in _cooling(division, steps, SETTLING_HEAT * are_binding):
        shift(division, prices, temperature)
        if are_binding:
            exchange(division, prices, temperature)


def _cooling(division: Division, steps: int, heat: float) -> Iterator[float]:
    """Temperatures that fall to 0 a little before the end, while progress is reported."""
    if division.n_regions > 1:
        hottest = heat * division.typical_cost()
        for step in range(steps):
            progress.report(step / steps)
            yield hottest * max(1 - 1.15 * step / steps, 0)


def _repaired_nearby(division: Division, prices: Array) -> Division:
    """Repair for one round, within two steps of the regions that miss. It raises their prices."""
    graph, labels, near = division.graph, division.labels.copy(), division.missed > 0
    first, second = labels[graph.tails], labels[graph.heads]
    for _ in range(2):
        reached = near[first] | near[second]
        near[first[reached]] = near[second[reached]] = True
    kept, regions = near[labels], np.flatnonzero(near)
    numbers = np.searchsorted(regions, labels[kept])
    part = Division(graph.subset(kept), numbers, division.goal, division.rng)
    for _ in range(STEPS_PER_ROUND):
        if part.missed.max() > FAR_OFF * graph.amounts.mean():
            shift(part, prices[regions])
        exchange(part, prices[regions], regions=part.missed > 0)
        missing = regions[part.missed > 0]
        if not missing.size:
            break
        prices[missing] = np.minimum(prices[missing] * REPAIR_RISE, MAX_PRICE)
    labels[kept] = regions[part.labels]
    return Division(graph, labels, division.goal, division.rng)
