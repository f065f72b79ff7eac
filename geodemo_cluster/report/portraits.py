"""The page about one cluster, as data that the report and the print layout both draw."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from ..checks import Array
from ..classification.profiles import Profiles, isolate_direction
from ..compute import progress
from ..data.variables import Variable
from ..notes import counted, listed
from .pages import format_figure, format_heading, format_value
from .publication import LEVEL_NOUNS, GroupFigures, Publication, by_domain

MAX_CHARTED, KEY_VARIABLES, TYPICAL_AREAS = 72, 5, 5
TYPICAL_CANDIDATES = 50  # the nearest areas, among which to find different places
PERCENTILES = (10, 25, 50, 75, 90)


@dataclass(frozen=True)
class VariableBar:
    """One row of a group's chart: a variable's value there, and the length of its bar."""

    label: str
    value: str
    overall: str
    score: str  # its index or, without one, its signed z-score
    reach: float  # from -1 to 1, with 0 for the average


@dataclass(frozen=True)
class Spread:
    """Percentiles among a cluster's areas and among all, as places from 0 to 1 along an axis."""

    bar: VariableBar
    own: list[float]
    everywhere: list[float]
    ends: tuple[str, str]  # of the axis
    middle: tuple[str, str]  # the cluster's quartiles


@dataclass(frozen=True)
class Subgroup:
    """A group beneath a cluster, with a sentence on how it differs from its parent."""

    figures: GroupFigures
    text: str
    depth: int  # from 1


@dataclass(frozen=True)
class Portrait:
    """All that the page about one cluster shows."""

    figures: GroupFigures
    text: str
    domains: dict[str, list[VariableBar]]
    distinctive: list[VariableBar]  # the farthest from average first
    spreads: list[Spread]
    typical: list[str]
    subgroups: list[Subgroup]


_made: WeakKeyDictionary[Publication, list[Portrait]] = WeakKeyDictionary()


def make_portraits(publication: Publication) -> list[Portrait]:
    """Make a portrait of each cluster of the top level, once for all of a publication's outputs."""
    if publication in _made:
        return _made[publication]
    top, level = publication.top, publication.scheme.levels[0]
    typical, percentiles, portraits = _typical_areas(publication), dict[int, Array](), []
    families = defaultdict[str, list[GroupFigures]](list)
    for each in chain(*publication.figures.values()):
        families[each.group.parent].append(each)
    classified = np.flatnonzero(publication.top_labels >= 0)
    for k, figures in enumerate(publication.figures[level.number]):
        progress.report(k / len(level.groups))
        order = [j for j, _ in top.distinctive(k) if math.isfinite(figures.values[j])][:MAX_CHARTED]
        bars = {j: variable_bar(top, figures, j) for j in order}
        areas, spreads = np.flatnonzero(publication.top_labels == k), []
        for j in _key_variables(top, k, order):
            if j not in percentiles:
                percentiles[j] = np.nanpercentile(publication.real[classified, j], PERCENTILES)
            own = np.nanpercentile(publication.real[areas, j], PERCENTILES)
            spreads.append(_spread(bars[j], top.variables[j], own, percentiles[j]))
        domains = by_domain(publication.scheme, order)
        portraits.append(
            Portrait(
                figures,
                top.portrait(k, format_value, LEVEL_NOUNS[level.number])
                + _fit_text(publication, areas),
                {name: [bars[j] for j in chosen] for name, chosen in domains.items()},
                list(bars.values()),
                spreads,
                typical[k],
                _subgroups(publication, families, figures, 1),
            )
        )
    return _made.setdefault(publication, portraits)


def _fit_text(publication: Publication, areas: Array) -> str:
    """Say how many of a cluster's areas fit it badly, if any do."""
    count = 0 if publication.poor_fits is None else int(publication.poor_fits[areas].sum())
    return f" It is a poor fit for {counted(count, 'area')}." if count else ""


def variable_bar(top: Profiles, figures: GroupFigures, j: int) -> VariableBar:
    """Make the bar of variable `j` in one group."""
    variable, index, z = top.variables[j], figures.index_scores[j], figures.z_scores[j]
    distance = f"{z:+.1f} sd" if math.isfinite(z) else "–"
    return VariableBar(
        format_heading(variable),
        format_figure(variable, figures.values[j]),
        format_figure(variable, top.overall[j]),
        f"{index:,.0f}" if math.isfinite(index) else distance,
        float(figures.reaches[j]),
    )


def distinctive_bars(top: Profiles, figures: GroupFigures, count: int) -> list[VariableBar]:
    """Make the bars of the variables in which a group of any level lies farthest from average."""
    order = np.argsort(-abs(np.nan_to_num(figures.z_scores)), kind="stable")
    known = order[np.isfinite(figures.values[order])]
    return [variable_bar(top, figures, j) for j in known[:count].tolist()]


def _key_variables(top: Profiles, cluster: int, order: list[int]) -> list[int]:
    """Pick the variables that the portrait names, and then the most distinctive."""
    named = [top.variables.index(trait.variable) for trait in top.leading_traits(cluster)]
    varying = (j for j in dict.fromkeys([*named, *order]) if j in order and top.deviations[j] > 0)
    return list(varying)[:KEY_VARIABLES]


def _spread(bar: VariableBar, variable: Variable, own: Array, everywhere: Array) -> Spread:
    """Place a cluster's percentiles and those of all areas on one axis."""
    low, high = min(own[0], everywhere[0]), max(own[-1], everywhere[-1])
    return Spread(
        bar,
        ((own - low) / (high - low or 1)).tolist(),
        ((everywhere - low) / (high - low or 1)).tolist(),
        (format_figure(variable, low), format_figure(variable, high)),
        (format_figure(variable, own[1]), format_figure(variable, own[3])),
    )


def _typical_areas(publication: Publication) -> list[list[str]]:
    """Name the areas nearest to each cluster's mean, on the scale that it was fitted on."""
    chosen: list[list[int]] = [[] for _ in publication.top.sizes]
    if (ground := publication.ground) is not None:
        labels = publication.top_labels[ground.areas]
        for k in np.unique(labels[labels >= 0]):
            members = np.flatnonzero(labels == k)
            gaps = ground.X[members]
            gaps -= gaps.mean(axis=0)
            nearest = np.argsort(np.einsum("ij,ij->i", gaps, gaps), kind="stable")
            chosen[k] = ground.areas[members[nearest[:TYPICAL_CANDIDATES]]].tolist()
    names = iter(publication.spell_areas([area for areas in chosen for area in areas]))
    distinct = (dict.fromkeys(next(names) for _ in areas) for areas in chosen)
    return [list(filter(None, own))[:TYPICAL_AREAS] for own in distinct]


def _subgroups(
    publication: Publication,
    families: Mapping[str, list[GroupFigures]],
    parent: GroupFigures,
    depth: int,
) -> list[Subgroup]:
    """List the groups beneath a group, each followed by its own. An only child gets no text."""
    if depth == len(publication.scheme.levels):
        return []
    code, found = str(parent.group.code), []
    children = families[code]
    for k, child in enumerate(children):
        text = (
            _contrast_with_parent(publication.profiles[code], k, code) if len(children) > 1 else ""
        )
        found += [
            Subgroup(child, text, depth),
            *_subgroups(publication, families, child, depth + 1),
        ]
    return found


def _contrast_with_parent(profiles: Profiles, k: int, parent: str) -> str:
    """Say how the `k`th child differs from its parent."""
    sides: dict[str, list[str]] = {}
    for trait in profiles.leading_traits(k, 3):
        variable, j = trait.variable, profiles.variables.index(trait.variable)
        own, among = (
            format_value(variable, profiles.means[k, j]),
            format_value(variable, profiles.overall[j]),
        )
        phrase = f"{isolate_direction(variable.title)} ({own} against {among})"
        sides.setdefault("higher" if trait.z > 0 else "lower", []).append(phrase)
    text = "; ".join(f"{side} in {listed(phrases)}" for side, phrases in sides.items())
    return f"Compared with all of {parent}: {text}." if sides else ""
