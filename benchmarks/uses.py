"""Whether `profile`, `lookalikes` and `change` tell the truth on real layers."""

import warnings

import numpy as np

from geodemo_cluster.checks import Array
from geodemo_cluster.evaluation import MapScales, profile_outcome

from .data import SEED, SHARED
from .timing import at_most, row, table
from .use_layers import real_layers

DRAWS = 100
RANGES = (0.05, 0.15, 0.4)  # of a smooth outcome, as shares of the layer's standard distance


def main() -> None:
    if SHARED.is_dir():
        with warnings.catch_warnings(action="ignore"):
            intervals()


def intervals() -> None:
    title = "`profile`: per cent of intervals that miss the overall value, with no true difference"
    kinds = ["Not smooth", *(f"Range {reach}" for reach in RANGES)]
    table(title, "Layer", "Areas", *(f"{kind}: without places, with" for kind in kinds), "Width")
    rng, found = np.random.default_rng(SEED), []
    for name, layer in real_layers():
        labels = layer.fitted().areas.cluster.fillna(0).to_numpy(int) - 1
        xy, people = layer.areas.get_coordinates().to_numpy(), layer.areas.people.to_numpy(float)
        scales, misses, widths = MapScales.from_coords(xy), np.zeros((len(kinds), 2)), []
        for kind, reach in enumerate((0, *RANGES)):
            for _ in range(DRAWS):
                values = _smooth(xy, reach, rng) if reach else rng.normal(size=len(xy))
                both = [profile_outcome(labels, values, people, coords=c) for c in (None, scales)]
                misses[kind] += [
                    np.mean((o.lower > o.overall) | (o.upper < o.overall)) for o in both
                ]
                if not reach:
                    widths.append(np.divide(*(o.upper - o.lower for o in both[::-1])))
        found.append(100 * misses / DRAWS)
        cells = (f"{old:.0f}, {new:.0f}" for old, new in found[-1])
        row(name, len(xy), *cells, f"× {np.nanmedian(widths):.2f}")
    plain, *smooth = np.mean(found, axis=0)[:, 1]
    row("Mean", "", at_most(plain, 7), *(at_most(each, 10) for each in smooth), "")


def _smooth(xy: Array, reach: float, rng: np.random.Generator) -> Array:
    """Random waves with a Gaussian correlation over the map, and a little noise."""
    waves = rng.normal(size=(2, 60)) / (reach * np.sqrt(xy.var(axis=0).sum()))
    field = np.cos(xy @ waves + rng.uniform(0, 2 * np.pi, 60)).sum(axis=1) / np.sqrt(30)
    return field + 0.2 * rng.normal(size=len(xy))
