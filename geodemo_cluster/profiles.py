"""What each cluster is like, in the units of the data and in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Array, as_amounts, as_table
from .compute.choice import NUMPY
from .compute.threads import in_parallel
from .engine.scaling import extremes, row_blocks, varies
from .notes import counted, listed

NOTABLE = 0.3  # standard deviations; nearer the average, a field is never called high or low
MARKED = 1.0
LONGEST_LABEL = 28  # of a field, in a draft name


@dataclass(frozen=True)
class Profiles:
    """Means are weighted by population, and leave out missing values and unclassified areas."""

    fields: list[str]
    sizes: Array
    populations: Array | None
    means: Array  # (c, d)
    overall: Array
    deviations: Array
    has_index: Array  # whether a field has no negative value, so that a ratio means something

    @property
    def z_scores(self) -> Array:
        return (self.means - self.overall) / np.where(self.deviations > 0, self.deviations, np.inf)

    @property
    def index_scores(self) -> Array:
        """100 is the overall mean."""
        return 100 * self.means / np.where(self.has_index, self.overall, np.nan)

    def distinctive(self, cluster: int) -> list[tuple[int, float]]:
        """Fields and their z-scores, the farthest from average first."""
        z = np.nan_to_num(self.z_scores[cluster])
        return [(j, float(z[j])) for j in np.argsort(-abs(z), kind="stable").tolist()]

    def draft_names(self) -> list[str]:
        """From each cluster's two most distinctive fields, and a third where those would repeat."""
        z_scores = np.nan_to_num(self.z_scores)
        notable = [
            [(j, z) for j, z in self.distinctive(k) if abs(z) >= NOTABLE]
            for k in range(len(z_scores))
        ]
        traits = [{(j, z > 0) for j, z in fields[:2]} for fields in notable]
        names = []
        for k, fields in enumerate(notable):
            alike = [other for other, trait in enumerate(traits) if trait == traits[k]]
            gaps = abs(z_scores[k] - z_scores[alike].mean(axis=0))
            third = sorted(fields[2:], key=lambda field: -gaps[field[0]])[: len(alike) > 1]
            words = [
                f"{'high' if z > 0 else 'low'} {_cut(self.fields[j])}"
                for j, z in fields[:2] + third
            ]
            name = ", ".join(words) or ("close to average" if self.sizes[k] else "no areas")
            names.append(name[0].upper() + name[1:])
        return names

    def portrait(self, cluster: int) -> str:
        size, people = int(self.sizes[cluster]), self.populations
        text = (
            f"This cluster has {counted(size, 'area')} ({_percent(size / self.sizes.sum())} of all)"
        )
        if people is not None and people.any():
            text += f" and {_percent(people[cluster] / people.sum())} of the population"
        bands: dict[str, list[str]] = {
            band: [] for band in ("far above", "above", "far below", "below")
        }
        for j, z in self.distinctive(cluster)[:6]:
            if abs(z) >= NOTABLE:
                band = ("far " if abs(z) >= MARKED else "") + ("above" if z > 0 else "below")
                bands[band].append(self.fields[j])
        found = [
            f"It is {band} average in {listed(names)}." for band, names in bands.items() if names
        ]
        if self.sizes[cluster] and not found:
            found = ["It is close to average in every field."]
        return " ".join([f"{text}.", *found])


def _cut(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def profile_clusters(
    X: Any, labels: Array, population: Any = None, count: int | None = None
) -> Profiles:
    """`labels` count from 0, with -1 for no cluster."""
    table, labels = as_table(X), np.asarray(labels)
    values, count, rows = table.values, count or int(labels.max()) + 1, np.flatnonzero(labels >= 0)
    sizes, populations, weights = (
        np.bincount(labels[rows], minlength=count),
        None,
        np.ones(len(labels)),
    )
    if population is not None:
        people = as_amounts(population, len(labels), "The population")
        populations = np.bincount(labels[rows], people[rows], count)
        # The small floor gives a cluster with no people its plain mean.
        weights = people / (people.max() or 1) + 1e-15
    low, high = extremes(values, rows)
    width = np.where(varies(low, high), high - low, np.inf)

    def sums(part: slice) -> Array:
        chosen = rows[part]
        shares = (values[chosen] - low) / width
        present = ~np.isnan(shares)
        shares[~present] = 0
        Q = (labels[chosen] == np.arange(count)[:, None]) * weights[chosen]
        return np.array([NUMPY.weighted_sums(Q, M) for M in (1.0 * present, shares, shares**2)])

    totals = np.sum(in_parallel(sums, row_blocks(values[: len(rows)])), axis=0)
    width = np.where(np.isinf(width), 0, width)
    with np.errstate(invalid="ignore"):
        means, (mean, square) = (
            totals[1] / totals[0],
            totals[1:].sum(axis=1) / totals[0].sum(axis=0),
        )
    deviations, overall = width * np.sqrt((square - mean**2).clip(0)), low + width * mean
    return Profiles(
        table.names,
        sizes,
        populations,
        low + width * means,
        overall,
        deviations,
        (low >= 0) & (overall > 0),
    )
