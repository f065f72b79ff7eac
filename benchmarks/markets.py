"""Whether `market` tells apart who buys, reach and chance, on real layers."""

from collections.abc import Callable, Iterator
from typing import Any

import geopandas
import numpy as np
import pandas
from scipy.special import kl_div

from geodemo_cluster import uses
from geodemo_cluster.checks import Array

from .data import SEED, SHARED
from .market_layers import KEPT_BACK, TUNED_ON, WARDS, Ground, ground
from .timing import at_least, at_most, row, table

CUSTOMERS = 6000
RUNS = 10


def main() -> None:
    if SHARED.is_dir():
        for section in (indices, even_markets, short_wards, commuters, nation):
            section()


def _layers() -> Iterator[tuple[str, Ground, np.random.Generator]]:
    for name in TUNED_ON | KEPT_BACK:
        yield name + " (kept back)" * (name in KEPT_BACK), ground(name), np.random.default_rng(SEED)


def _by_cluster(found: uses.Market, *columns: str) -> Array:
    return found.table().sort_values("cluster")[list(columns)].to_numpy(float).T


def indices() -> None:
    title = "Three shops: the factor by which the worst cluster's index is wrong"
    columns = "`index`", "`adjusted`, with sites", "Without", "Intervals that miss, %"
    table(title, "Layer", *columns, "The same, by distance alone")
    for name, layer, rng in _layers():
        factors, misses = [], ([], [])
        for run in range(2 * RUNS):
            (sites, reach), has_effect = layer.shops(rng), run < RUNS
            rates = rng.permutation(np.geomspace(0.6, 1.7, 6)) ** has_effect
            counts = layer.draw(rates[layer.labels] * reach, CUSTOMERS, rng)
            found = [layer.market(counts, sites=each) for each in (sites, None)]
            served = layer.bases * found[0].in_trade_area
            truth = 100 * rates / np.average(rates[layer.labels], weights=served)
            tables = [_by_cluster(each, "adjusted", "adj_lo", "adj_hi") for each in found]
            estimates = [_by_cluster(found[0], "index")[0].clip(1), *(each[0] for each in tables)]
            misses[run // RUNS].extend((truth < low) | (truth > high) for _, low, high in tables)
            if has_effect:
                factors.append([np.exp(np.nanmax(abs(np.log(each / truth)))) for each in estimates])
        plain, with_sites, without = np.mean(factors, axis=0).tolist()
        missed = (100 * float(np.mean(each)) for each in misses)
        row(name, plain, at_most(with_sites, 1.2), at_most(without, 1.25), *missed)


def _even_markets(layer: Ground, rng: np.random.Generator) -> dict[str, Callable[[], Any]]:
    """Markets with nothing to find, each as a function that draws one and runs `market`."""

    def run(rates: Array | float, clump: int = 1, spends: bool = False, **options: Any) -> Any:
        counts = layer.draw(rates, CUSTOMERS // clump, rng)
        if clump > 1:
            counts = counts + rng.poisson((clump - 1) * counts)
        spend = rng.lognormal(3, 1.2, counts.sum()) if spends else None
        return layer.market(counts, spend, summary_field="ward", **options)

    def by_shops(are_given: bool) -> Any:
        sites, reach = layer.shops(rng)
        return run(reach, sites=sites if are_given else None)

    return {
        "Random": lambda: run(1.0),
        "A hidden field": lambda: run(np.exp(0.4 * layer.hidden)),
        "Distance, with sites": lambda: by_shops(True),
        "Without": lambda: by_shops(False),
        "Uneven areas": lambda: run(rng.lognormal(0, 0.5, len(layer.bases))),
        "Uneven wards": lambda: run(rng.lognormal(0, 0.15, WARDS)[layer.areas.ward]),
        "In fours": lambda: run(1.0, clump=4),
        "Spend": lambda: run(1.0, spends=True),
    }


def even_markets() -> None:
    title = f"Markets, of {RUNS}, in which any area / any ward is marked short"
    marked = []
    for name, layer, rng in _layers():
        markets = _even_markets(layer, rng)
        if not marked:
            table(title, "Layer", *markets)
        runs = [[draw() for _ in range(RUNS)] for draw in markets.values()]
        marks = [[(m.to_frame().short.any(), m.summary().short.any()) for m in r] for r in runs]
        marked.append(np.sum(marks, axis=1))
        row(name, *(f"{areas} / {wards}" for areas, wards in marked[-1]))
    row("All", *(f"{a:.0%} / {b:.0%}" for a, b in np.mean(marked, axis=0) / RUNS))


def short_wards() -> None:
    title = f"A ward with half its due: markets, of {RUNS}, in which it is found / found alone"
    cases = "Even reach", "Shops, with sites", "Without", "A hidden field", "Spend", "Three wards"
    table(title, "Layer", *cases)
    every = []
    for name, layer, rng in _layers():
        every.append([np.sum([_find_holes(layer, c, rng) for _ in range(RUNS)], 0) for c in cases])
        row(name, *(f"{found} / {alone}" for found, alone in every[-1]))
    row("All", *(f"{a:.0%} / {b:.0%}" for a, b in np.mean(every, axis=0) / RUNS))


def _find_holes(layer: Ground, case: str, rng: np.random.Generator) -> tuple[bool, bool]:
    """Halve some wards' customers, and tell whether those are marked, and whether only those."""
    sites, reach = layer.shops(rng) if case in ("Shops, with sites", "Without") else (None, 1.0)
    rates = rng.permutation(np.geomspace(0.6, 1.7, 6))[layer.labels] * reach
    if case == "A hidden field":
        rates = np.exp(0.4 * layer.hidden)
    wards, due = (
        layer.areas.ward.to_numpy(),
        rates * layer.bases * CUSTOMERS / (rates @ layer.bases),
    )
    can_show = np.flatnonzero(np.bincount(wards, due) >= CUSTOMERS / WARDS / 2)
    holes = rng.choice(can_show, 3 if case == "Three wards" else 1, replace=False)
    counts = rng.poisson(due / (1 + np.isin(wards, holes)))
    spend = rng.lognormal(3, 1, counts.sum()) if case == "Spend" else None
    options = {"sites": None if case == "Without" else sites, "summary_field": "ward"}
    summary = layer.market(counts, spend, **options).summary()
    marked = set(summary.ward[summary.short == 1])
    return marked >= set(holes), marked == set(holes)


def commuters() -> None:
    """Each fifth of the areas is foretold by a run in which it has no base."""
    title = "Real commuters to Leeds's workplaces: deviance explained in areas left out"
    columns = "Labels", "With sites", "As reported", "Without", "As reported"
    table(title, "Workplaces", *columns)
    layer, flows = ground("Leeds MSOAs"), pandas.read_csv(SHARED / "leeds_msoa_commuting_2011.csv")
    sizes = flows.groupby("destination").commuters.sum().sort_values(ascending=False)
    for name, chosen in (("The 20 largest", sizes[:20]), ("The next 20 (kept back)", sizes[20:40])):
        scores = []
        for workplace in chosen.index:
            own = flows[flows.destination == workplace].set_index("origin").commuters
            counts = own.reindex(layer.areas.id, fill_value=0).to_numpy()
            site = layer.areas[layer.areas.id == workplace].centroid.to_frame("geometry")
            scores.append([layer.market(counts).held_out.by_labels])
            for sites in (site, None):
                reported = layer.market(counts, sites=sites).held_out.by_model
                scores[-1] += [_held_out(layer, counts, sites), reported]
        labels, with_sites, reported, without, also = np.mean(scores, axis=0).tolist()
        row(name, labels, at_least(with_sites, 0.75), reported, at_least(without, 0.75), also)


def _held_out(layer: Ground, counts: Array, sites: Any, folds: int = 10) -> float:
    """Hide each fold's customers, and shrink its base to nearly nothing, which silences it."""
    fold = np.random.default_rng(SEED).permutation(len(counts)) % folds
    whole = geopandas.GeoDataFrame(geometry=[layer.areas.union_all()], crs=layer.areas.crs)
    means, flat = np.empty((2, len(counts)))
    for hidden in fold == np.arange(folds)[:, None]:
        bases = np.where(hidden, 1e-6, 1) * layer.bases
        result = uses.Classified(layer.areas.assign(seen=bases), layer.result.classification)
        customers = {"row": np.repeat(layer.areas.row, counts * ~hidden)}
        found = uses.market(result, customers, "seen", None, "row", sites=sites, trade_area=whole)
        means[hidden] = 1e6 * found.expected[hidden]
        flat[hidden] = layer.bases[hidden] * counts[~hidden].sum() / layer.bases[~hidden].sum()
    return float(1 - kl_div(counts, means).sum() / kl_div(counts, flat).sum())


def nation() -> None:
    title = "Customers on a classification of England and Wales, summed by district"
    columns = (
        "Trade area",
        "Of those served, %",
        "Top 1,000 gaps that are not served",
        "Short areas",
    )
    table(title, "Customers", *columns, "Short districts", "Largest gap", "R²: `demand`", "Labels")
    layer, rng = ground("England and Wales"), np.random.default_rng(SEED)
    rates, district = np.exp(0.4 * layer.hidden), layer.areas.district
    for name, served, total, strays in (
        ("6,000 in Leeds", district == "Leeds", 6000, 0),
        ("600 in Leeds", district == "Leeds", 600, 0),
        ("6,000 in Leeds, and 120 anywhere", district == "Leeds", 6000, 120),
        ("6,000 in two cities (kept back)", district.isin(["Leicester", "Plymouth"]), 6000, 120),
        ("50,000 in the South West", layer.areas.region == "South West", 50_000, 500),
        ("50,000 in the North West (kept back)", layer.areas.region == "North West", 50_000, 500),
        ("50,000 anywhere", district.notna(), 50_000, 0),
    ):
        served = served.to_numpy()
        counts = layer.draw(rates * served, total, rng) + layer.draw(1.0, strays, rng)
        found = layer.market(counts, summary_field="district")
        frame, inside = found.to_frame(), found.in_trade_area
        top = frame.gap.dropna().nlargest(1000).index
        truth = 100 * rates[served] / np.average(rates[served], weights=layer.bases[served])
        estimates = found.estimates.demand_indices, found.rates.indices[layer.labels]
        fits = [float(1 - np.nanmean((e[served] - truth) ** 2) / truth.var()) for e in estimates]
        shorts = int(frame.short.sum()), int(found.summary().short.sum())
        covered = 100 * float(inside[served].mean())
        strangers = int(np.sum(~served[top]))
        row(name, f"{inside.sum():,}", covered, strangers, *shorts, frame.gap.max(), *fits)
