"""Whether `profile`, `lookalikes` and `change` tell the truth on real layers."""

import warnings
from typing import Any

import geopandas
import numpy as np

from geodemo_cluster import AreaClassifier, uses
from geodemo_cluster.checks import Array
from geodemo_cluster.evaluation import MapScales, profile_outcome

from .data import SEED, SHARED
from .timing import at_least, at_most, row, table
from .use_layers import RealLayer, real_layers

DRAWS = 100
TARGETS, MATCHES = 20, 50
REDRAWS = 3
CHANGED = 0.02  # of the areas, which take the rates of an area of another cluster
RANGES = (0.05, 0.15, 0.4)  # of a smooth outcome, as shares of the layer's standard distance


def main() -> None:
    if SHARED.is_dir():
        with warnings.catch_warnings(action="ignore"):
            intervals()
            lookalikes()
            chance_moves()
            shifts()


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


def lookalikes() -> None:
    title = "`lookalikes` of 20 areas in an outcome's top tenth: per cent of the best 50 also in it"
    table(
        title, "Layer", "Their average", "What sets them apart", "Warned", "Random targets warned"
    )
    rng, found = np.random.default_rng(SEED), []
    for name, layer in real_layers():
        count, scores = len(layer.areas), []
        if count < 10 * (TARGETS + MATCHES):
            continue
        result = layer.fitted()
        for outcome in [*layer.outcomes] * 4:
            is_top = (layer.outcomes[outcome] >= layer.outcomes[outcome].quantile(0.9)).to_numpy()
            chosen, random = (
                np.isin(np.arange(count), rng.choice(among, TARGETS, replace=False))
                for among in (np.flatnonzero(is_top), count)
            )
            both = [uses.lookalikes(result, chosen, average=each) for each in (True, False)]
            ranks = (each.to_frame()["rank"][~chosen] for each in both)
            hits = [is_top[each.nsmallest(MATCHES).index].mean() for each in ranks]
            tried = both[1], uses.lookalikes(result, random)
            scores.append(hits + [_has_note(each, "targets_not_apart") for each in tried])
        found.append(100 * np.mean(scores, axis=0))
        row(name, *(f"{each:.0f}" for each in found[-1]))
    average, apart, *warned = np.mean(found, axis=0).tolist()
    row("Mean", average, at_least(apart, 50), *warned)


def _has_note(found: Any, *codes: str) -> bool:
    return any(note.code in codes for note in found.grouping.observed.notes)


def chance_moves() -> None:
    table(
        "`change` between two binomial redraws of the same rates: means of a run",
        *("Layer", "Fits", "Moved", "Chance, as told", "No near tie", "Decisive", "False alarms"),
        *("With 2% changed: their moves found", "False"),
    )
    rng = np.random.default_rng(SEED)
    for name, layer in real_layers():
        for fits in (1, 2) if layer.has_counts else ():
            scores = np.mean([_redrawn_twice(layer, fits, rng) for _ in range(REDRAWS)], axis=0)
            row(
                name,
                fits,
                *(f"{each:.1f}" for each in scores[:5]),
                *map("{:.0%}".format, scores[5:]),
            )


def _redrawn_twice(layer: RealLayer, fits: int, rng: np.random.Generator) -> list[float]:
    own = np.arange(len(layer.areas))
    earlier = layer.fitted(_redrawn(layer, own, rng))
    labels, donors = earlier.areas.cluster.to_numpy(), rng.permutation(own)
    is_changed = (labels != labels[donors]) & (rng.random(len(own)) < CHANGED / 0.8)
    found = []
    for rates_of in (own, np.where(is_changed, donors, own)):
        areas, model = _redrawn(layer, rates_of, rng), earlier.classification
        applied = uses.Classified(areas.join(model.classify(areas)), model)
        later = applied if fits == 1 else layer.fitted(areas)
        found.append((later, uses.change(earlier, later, "id")))
    (later, same), (_, changed) = found
    results = (each.areas.filter(regex="^(id|cluster|cl_name|u_.*)$") for each in (earlier, later))
    clear = np.nansum(uses.change(*results, "id").decisive)
    alarms = _has_note(same, "layer_shifted", "ids_reused", "ids_elsewhere")
    is_decisive = changed.decisive == 1
    return [
        *(np.nansum(same.moved), same.chance_moves, clear, np.nansum(same.decisive), alarms),
        is_decisive[is_changed & (changed.moved == 1)].mean(),
        np.sum(is_decisive & ~is_changed) / max(is_decisive.sum(), 1),
    ]


def _redrawn(layer: RealLayer, rates_of: Array, rng: np.random.Generator) -> Any:
    """The areas, each with counts drawn from its own bases at the rates of `rates_of`."""
    areas, counts = layer.areas, {}
    for variable in layer.variables.itertuples():
        bases = areas[variable.denominator].to_numpy(int)
        rates = (areas[variable.numerator].to_numpy() / bases.clip(1)).clip(0, 1)
        counts[variable.numerator] = rng.binomial(bases, rates[rates_of])
    return areas.assign(**counts)


def shifts() -> None:
    title = "`change` of US counties, by income and poverty, to a later date with dearer dollars"
    table(title, "Later incomes", "Shift told", "Moved", "Moved, relative to each date")
    fields = ["income_per_capita", "pct_poverty"]
    areas = geopandas.read_file(SHARED / "us_counties.gpkg").dropna(subset=fields)
    model = AreaClassifier(fields, population="population", n_clusters=5).fit(areas)
    noise = np.random.default_rng(SEED).lognormal(0, 0.03, len(areas))
    for title, factor in (("× 1.35", 1.35), ("× 1.35, ± 3%", 1.35 * noise), ("± 3%", noise)):
        later = areas.assign(income_per_capita=areas.income_per_capita * factor)
        results = [uses.Classified(a.join(model.classify(a)), model) for a in (areas, later)]
        both = [uses.change(*results, "id", relative=each) for each in (False, True)]
        moved = (int(np.nansum(each.moved)) for each in both)
        row(title, "yes" if _has_note(both[0], "layer_shifted") else "no", *moved)
