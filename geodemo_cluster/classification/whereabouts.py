"""Saying where each group is found, from a field that names the place of each area."""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.observations import Observations
from ..notes import Note, listed
from .level import Level
from .profiles import format_percent, isolate_direction
from .scheme import Scheme
from .subdivision import format_code

MAX_PLACES = 3  # that a sentence names
MIN_CONCENTRATION = 1.25  # times the group's share of all areas
CHANCE = 0.05  # that a group with no pattern is said to be concentrated anywhere


def own_place(scheme: Scheme | None, areas: Areas) -> str | None:
    """Return the classification's field of places, if the table has it."""
    return areas.find(scheme.place) if scheme and scheme.place else None


def with_whereabouts(scheme: Scheme, observed: Observations, labels: dict[int, Array]) -> Scheme:
    """Say where each group is among these areas. A description that a user wrote stays."""
    if not scheme.place:
        return scheme
    names, places = [""], np.zeros(len(observed), int)
    if field := own_place(scheme, observed.areas):
        cells = observed.stored(field)
        texts = {cell: format_code(cell) for cell in set(cells)}
        names = sorted({"", *texts.values()})
        positions = {name: k for k, name in enumerate(names)}
        places = np.array([positions[texts[cell]] for cell in cells])
    else:
        text = f"There is no field '{scheme.place}', so nothing says where each group is found."
        observed.note([Note("lost_place", text)])
    levels = (
        _located(level, labels[level.number], places, names, observed.population)
        for level in scheme.levels
    )
    return replace(scheme, levels=tuple(levels))


def _located(
    level: Level, labels: Array, places: Array, names: list[str], people: Array | None
) -> Level:
    """Give the groups of one level their whereabouts. Place 0 holds the areas that have none."""
    inside = labels >= 0
    labels, places = labels[inside], places[inside]
    weights = people[inside] if people is not None and people[inside].any() else None

    def by_place(chosen: Array | slice) -> Array:
        areas = np.bincount(places[chosen], minlength=len(names))
        sizes = (
            areas if weights is None else np.bincount(places[chosen], weights[chosen], len(names))
        )
        return np.array([areas, sizes], float)

    whole, groups = by_place(slice(None)), []
    for k, group in enumerate(level.groups):
        own, text, noun = by_place(labels == k), "", "areas" if weights is None else "people"
        if own[1, 1:].any() and np.count_nonzero(whole[0]) > 1:
            text = _largest(own[1], names, noun) + _most_concentrated(own, whole, names, noun)
        description = text if group.description == group.whereabouts else group.description
        groups.append(replace(group, whereabouts=text, description=description))
    return replace(level, groups=tuple(groups))


def _largest(sizes: Array, names: list[str], noun: str) -> str:
    """Name the fewest places that hold most of a group, or else those that hold most."""
    order = [k for k in (1 + np.argsort(-sizes[1:], kind="stable"))[:MAX_PLACES] if sizes[k]]
    shares = sizes[order] / sizes.sum()
    if np.count_nonzero(sizes) == 1:
        return f"All of its {noun} are in {isolate_direction(names[order[0]])}."
    places = _with_shares(order, shares, names)
    if shares.sum() > 0.5:
        return (
            f"Most of its {noun} are in {listed(places[: 1 + np.argmax(shares.cumsum() > 0.5)])}."
        )
    return f"The largest shares of its {noun} are in {listed(places)}."


def _most_concentrated(own: Array, whole: Array, names: list[str], noun: str) -> str:
    """Name the places that a group makes up most of, unless chance could explain them all.

    `own` and `whole` have a row of areas and a row of sizes, by place.
    """
    usual, overall = own.sum(axis=1) / whole.sum(axis=1)
    with np.errstate(all="ignore"):
        rates, shares = own / whole
        # Chernoff's bound on the binomial tail, since a place may have very few areas.
        surprise = whole[0] * np.nansum(
            [rates * np.log(rates / usual), (1 - rates) * np.log((1 - rates) / (1 - usual))], axis=0
        )
    found = 1 + np.flatnonzero(shares[1:] > MIN_CONCENTRATION * overall)
    if not ((rates > usual) & (surprise > np.log(len(names) / CHANCE)))[found].any():
        return ""
    order = found[np.lexsort([-own[1, found], -shares[found]])][:MAX_PLACES].tolist()
    return (
        f" It makes up {format_percent(overall)} of all {noun}, and is most concentrated in "
        f"{listed(_with_shares(order, shares[order], names))}."
    )


def _with_shares(places: list[int], shares: Array, names: list[str]) -> list[str]:
    pairs = zip(places, shares.tolist(), strict=True)
    return [f"{isolate_direction(names[k])} ({format_percent(share)})" for k, share in pairs]
