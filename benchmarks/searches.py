"""The searches, contexts and the skipping of steps."""

from functools import partial
from unittest.mock import patch

import numpy as np

from geodemo_cluster import FGWC
from geodemo_cluster.checks import Array
from geodemo_cluster.engine import searches
from geodemo_cluster.engine.trajectory import Trajectory
from geodemo_cluster.evaluation.stability import match_labels

from .data import SEED, SHARED, Census, block_groups, census, layer
from .timing import at_least, at_most, row, seconds, table


def main() -> None:
    table("Searches and contexts", "Measure", "Seconds", "Against, seconds", "Ratio")
    data = census(3000, 30)
    default, colony, swarm = (
        seconds(
            lambda search=search: FGWC(8, search=search).fit_quietly(
                data.X, weights=data.gravity()
            ),
            2,
        )
        for search in searches.SEARCHES
    )
    row(
        "Ant colony at 3,000 × 30, against a default fit",
        colony,
        default,
        at_most(colony / default, 5),
    )
    row("Particle swarm, likewise", swarm, default, swarm / default)
    data = census(240_000)
    whole, quarter = (
        _fit_seconds(data, context) for context in (None, np.arange(len(data.X)) % 4 == 0)
    )
    row(
        "A context of a quarter of 240,000 × 60: speed-up",
        quarter,
        whole,
        at_least(whole / quarter, 3),
    )
    if SHARED.is_dir():
        _skipping()
        _colony_against_restarts()


def _fit_seconds(data: Census, context: Array) -> float:
    times = []
    for w in [data.gravity() for _ in range(3)]:
        times.append(seconds(partial(FGWC(8).fit_quietly, data.X, weights=w, context=context)))
    return min(times)


def _skipping() -> None:
    """The default fit, against the plain loop from the k-means++ draw that its search chose."""
    data, draws = block_groups(), []
    w, fit = data.gravity(), FGWC(8, random_state=SEED)

    def remember(search: searches.Search) -> Array:
        V = search.draw(searches.POPULATION)
        polished, scores = search.polish(V, 25, 5)
        draws.append(V[searches.best_first(scores)[0]])
        return search.best(polished, scores)

    with patch.dict(searches.SEARCHES, restarts=remember):
        fit.fit_quietly(data.X, weights=w)
    quick = seconds(lambda: fit.fit_quietly(data.X, weights=w), 2)
    plain = FGWC(8, init=fit.fitted_.scaler.unscale(draws[0]), max_iter=2000)
    with patch.object(Trajectory, "skip_ahead", lambda _: None):
        slow = seconds(lambda: plain.fit_quietly(data.X, weights=w))
    same = (match_labels(fit.labels_, plain.labels_, 8)[0] == fit.labels_).mean()
    label = f"Block groups: a default fit, against the plain loop's {plain.n_iter_} steps"
    row(label, quick, slow, at_most(quick / slow, 0.5))
    row("Per cent of their labels that agree", "", "", at_least(100 * same, 99.5))


def _colony_against_restarts() -> None:
    data = layer("us_counties", ("pct_", "income"))
    w, rounds = data.gravity(), []
    table(
        "us_counties at 15 clusters, 20 seeds",
        "Start",
        "Median objective",
        "Against the colony",
        "Median seconds",
    )

    def median_fit(search: object) -> tuple[float, float]:
        objectives, times = [], []
        with patch.dict(searches.SEARCHES, restarts=search):
            for seed in range(SEED, SEED + 20):
                model = FGWC(15, random_state=seed)
                times.append(seconds(partial(model.fit_quietly, data.X, weights=w)))
                objectives.append(model.objective_)
                rounds.append(len(model.search_history_))
        return float(np.median(objectives)), float(np.median(times))

    colony, time = median_fit(searches.ant_colony)
    count = round(np.mean(rounds) * searches.POPULATION * 12 / 25)  # as many steps as the colony
    row("Ant colony", f"{colony:,.1f}", "", time)
    for name, search in {
        "A single start": partial(searches.restarts, count=1),
        "10 restarts (the default)": searches.restarts,
        f"{count} restarts (equal cost)": partial(searches.restarts, count=count),
    }.items():
        objective, time = median_fit(search)
        row(name, f"{objective:,.1f}", f"{objective / colony - 1:+.3%}", time)
