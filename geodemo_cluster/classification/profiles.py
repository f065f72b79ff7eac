"""What each cluster is like, in the units of the data and in words."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_amounts
from ..compute.choice import NUMPY
from ..compute.libraries import sparse_from_entries
from ..data.read_table import read_aloud, read_table
from ..data.table import Table, TableLike
from ..data.variables import Variable
from ..engine.passes import extremes, over_rows, standardised, varies
from ..errors import InputError
from ..notes import counted, listed
from .names import FAINT, NOTABLE, Trait, draft_names, ranked_names

MARKED = 1.0
MEDIAN_SAMPLE = 20_000
MIN_KNOWN = 5  # areas behind the figure of a describing variable that most of a group lacks
MAX_DENSE = 100  # groups; more are summed through a sparse matrix


@dataclass(frozen=True)
class Profiles:
    """The clusters' values, leaving out missing values and unclassified areas.

    Attributes
    ----------
    variables : list of Variable
    sizes, populations : ndarray of shape (clusters,)
        `populations` is None if none was given.
    means : ndarray of shape (clusters, variables)
        A ratio's summed numerator over its summed denominator, times its `per`. Any other
        variable's mean, weighted by population.
    overall, deviations : ndarray of shape (variables,)
        The same over all the clusters, and the standard deviation about it.
    has_index : ndarray of shape (variables,)
        Whether a variable has no negative value, so that a ratio means something.
    above, below : ndarray of shape (clusters, variables)
        The share of a cluster's areas on each side of the average area, whether that is taken as
        the mean, the weighted mean or the median.
    """

    variables: list[Variable]
    sizes: Array
    populations: Array | None
    means: Array
    overall: Array
    deviations: Array
    has_index: Array
    above: Array
    below: Array

    @property
    def fields(self) -> list[str]:
        """The variables' labels."""
        return [variable.title for variable in self.variables]

    @property
    def z_scores(self) -> Array:
        """How many standard deviations each cluster's mean lies from the overall value."""
        return (self.means - self.overall) / np.where(self.deviations > 0, self.deviations, np.inf)

    @property
    def index_scores(self) -> Array:
        """Each cluster's mean as a percentage of the overall value."""
        return 100 * self.means / np.where(self.has_index, self.overall, np.nan)

    def distinctive(self, cluster: int) -> list[tuple[int, float]]:
        """List the variables' positions and z-scores, the farthest from average first."""
        z = np.nan_to_num(self.z_scores[cluster])
        return [(j, float(z[j])) for j in np.argsort(-abs(z), kind="stable").tolist()]

    def traits(
        self, cluster: int, min_z: float = NOTABLE, whole: Profiles | None = None
    ) -> list[Trait]:
        """List what is notable and true of most of a cluster's areas, the most marked first.

        `whole` describes all the areas, if these clusters are the subgroups of one parent.
        """
        z_scores, found = np.nan_to_num(self.z_scores), []
        highest, lowest = z_scores.max(axis=0).tolist(), z_scores.min(axis=0).tolist()
        for j, z in self.distinctive(cluster):
            share = (self.above if z > 0 else self.below)[cluster, j]
            if abs(z) >= min_z and share > 0.5 and not self.variables[j].terms:
                leads = bool(z >= highest[j] if z > 0 else z <= lowest[j] or z == 0)
                value, reference = float(self.means[cluster, j]), float(self.overall[j])
                overall = float((whole or self).overall[j])
                found.append(
                    Trait(self.variables[j], z, value, reference, float(share), leads, overall)
                )
        return found

    def draft_names(
        self,
        parent: str = "",
        taken: Sequence[str] = (),
        above: Sequence[str] = (),
        whole: Profiles | None = None,
    ) -> list[str]:
        """Make a short name for each cluster, unlike the others and those `taken`.

        Subgroups have a `parent`'s code, the names `above` them, and the profiles of the `whole`.
        """
        min_z = FAINT if parent else NOTABLE
        traits = [self.traits(k, min_z, whole) if n else None for k, n in enumerate(self.sizes)]
        used, ranked = [j for j, v in enumerate(self.variables) if v.weight], []
        if len(used) == 1 and self.variables[used[0]].may_name and (parent or len(traits) > 2):
            ranked = ranked_names(self.variables[used[0]], self.means[:, used[0]], parent)
        return draft_names(traits, parent, taken, ranked, above)

    def leading_traits(self, cluster: int, max_traits: int = 6) -> list[Trait]:
        """Pick a cluster's most marked traits.

        Half of the places are kept for what it has rather than lacks, and those come first.
        """
        traits = self.traits(cluster)
        chosen = [trait for trait in traits if trait.z > 0][: (max_traits + 1) // 2]
        chosen += [trait for trait in traits if trait not in chosen][: max_traits - len(chosen)]
        return sorted(chosen, key=lambda trait: trait.z < 0)

    def against(self, whole: Profiles) -> Profiles:
        """Compare these clusters with the average of `whole`, in place of their own."""
        return replace(
            self, overall=whole.overall, deviations=whole.deviations, has_index=whole.has_index
        )

    def portrait(
        self,
        cluster: int,
        spell: Callable[[Variable, float], str] | None = None,
        noun: str = "cluster",
    ) -> str:
        """Describe a cluster in a few sentences.

        With `spell`, each variable is followed by the cluster's value.
        """
        size, people = int(self.sizes[cluster]), self.populations
        if not size:
            return f"This {noun} has no areas."
        share = format_percent(size / self.sizes.sum())
        text = f"This {noun} has {counted(size, 'area')} ({share} of all)"
        if people is not None and people.any():
            text += f" and {format_percent(people[cluster] / people.sum())} of the population"
        bands: dict[str, list[str]] = {
            band: [] for band in ("far above", "above", "far below", "below")
        }
        for trait in self.leading_traits(cluster):
            side, words = "above" if trait.z > 0 else "below", trait.variable.title
            if spell:
                value = self.means[cluster, self.variables.index(trait.variable)]
                words = f"{isolate_direction(words)} ({spell(trait.variable, value)})"
            bands[f"far {side}" if abs(trait.z) >= MARKED else side].append(words)
        found = [
            f"It is {band} average in {listed(names)}." for band, names in bands.items() if names
        ]
        return " ".join([f"{text}.", *(found or ["It is close to average in every field."])])


def format_percent(share: float) -> str:
    """Write a share as a whole percentage, and a tiny one as "under 1%"."""
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def isolate_direction(text: str) -> str:
    """Wrap right-to-left text so that it does not reorder the sentence around it."""
    is_reversed = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}" if is_reversed else text


def profile_clusters(
    X: TableLike, labels: ArrayLike, population: ArrayLike | None = None, count: int | None = None
) -> Profiles:
    """Each cluster's means, z-scores, index scores, draft name and portrait.

    Parameters
    ----------
    X : array or data frame of shape (areas, fields)
        In the units to report.
    labels : array of shape (areas,)
        From 0, with -1 for no cluster.
    population : array of shape (areas,), optional
        Means are weighted by it.
    count : int, optional
        The number of clusters, if the last may be empty.

    Returns
    -------
    Profiles

    Examples
    --------
    >>> profile_clusters([[1], [2], [8], [9]], [0, 0, 1, 1]).draft_names()
    ['Low x0', 'High x0']
    """
    table, labels = read_table(X), np.asarray(labels)
    if labels.shape != (len(table.values),):
        raise InputError(f"labels needs {len(table.values):,} values, one per area.")
    people = None
    if population is not None:
        people = as_amounts(read_aloud(population, "The population"), len(labels), "The population")
    variables = [Variable(name) for name in table.names]
    return profile_variables(table, variables, {}, people, labels, count or int(labels.max()) + 1)


def profile_variables(
    table: Table,
    variables: list[Variable],
    denominators: dict[str, Array],
    people: Array | None,
    labels: Array,
    count: int,
) -> Profiles:
    """Work out the profiles of `count` clusters from each area's values and label.

    `denominators` holds the values of those that are at hand, by their formula.
    """
    values, rows = table.values, np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[rows], minlength=count)
    populations = None if people is None else np.bincount(labels[rows], people[rows], count)
    if not rows.size:
        blank = np.full((count, len(variables)), np.nan)
        row = blank[0]
        return Profiles(variables, sizes, populations, blank, row, row, row > 0, blank, blank)
    # The small floor gives a cluster with no people its plain mean.
    weights = np.ones(len(labels)) if people is None else people / (people.max() or 1) + 1e-15
    bases, keys = [weights, *denominators.values()], ["", *denominators]
    base_of = [keys.index(v.denominator) if v.denominator in keys else 0 for v in variables]
    low, high = extremes(values, rows)
    width = np.where(varies(low, high), high - low, np.inf)

    def sums(part: Array, *matrices: Array, by: Array | float = 1.0) -> list[Array]:
        own, by = labels[part], by * np.ones(len(part))
        if count > MAX_DENSE:
            Q = sparse_from_entries(by, own, np.arange(len(own)), (count, len(own)))
            return [Q @ M for M in matrices]
        Q = by * (own == np.arange(count)[:, None])
        return [NUMPY.weighted_sums(Q, M) for M in matrices]

    def moments(part: Array, block: Array) -> Array:
        shares = standardised(block, low, width)
        missing = np.isnan(shares)
        counts = np.ones((len(part), 1))  # for every field alike, unless some are missing
        if missing.any():
            shares[missing], counts = 0, 1.0 - missing
        plain = sums(part, counts, shares)
        if denominators:
            own = np.column_stack([base[part] for base in bases]).take(base_of, axis=1)
            weighed = sums(part, counts * own, first := shares * own, first * shares)
        else:
            weighed = sums(part, counts, shares, shares * shares, by=weights[part])
        return np.array(np.broadcast_arrays(*weighed, *plain))

    totals = np.sum(over_rows(moments, values, rows), axis=0)
    width, whole = np.where(np.isinf(width), 0, width), totals.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means, mean, square = totals[1] / totals[0], whole[1] / whole[0], whole[2] / whole[0]
        overall, plain_mean = low + width * mean, low + width * whole[4] / whole[3]
    is_thin = totals[3] < np.minimum(MIN_KNOWN, sizes / 2)[:, None]
    means[is_thin & [not variable.weight for variable in variables]] = np.nan
    median = _medians(values[rows[:: len(rows) // MEDIAN_SAMPLE + 1]])
    upper = np.fmax(np.fmax(overall, plain_mean), np.nextafter(median, -np.inf))
    lower = np.fmin(np.fmin(overall, plain_mean), np.nextafter(median, np.inf))

    def sides(part: Array, block: Array) -> list[Array]:
        return sums(part, (block > upper).astype(float), (block < lower).astype(float))

    above, below = np.sum(over_rows(sides, values, rows), axis=0) / totals[3].clip(1)
    return Profiles(
        variables,
        sizes,
        populations,
        low + width * means,
        overall,
        width * np.sqrt((square - mean**2).clip(0)),
        (low >= 0) & (overall > 0),
        above,
        below,
    )


def _medians(values: Array) -> Array:
    """Find each column's median, leaving out missing values."""
    ordered, present = np.sort(values.T), (~np.isnan(values)).sum(axis=0).clip(1)
    fields = np.arange(len(ordered))
    return (ordered[fields, (present - 1) // 2] + ordered[fields, present // 2]) / 2
