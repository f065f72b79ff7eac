"""Whole default fits through Python, with the weights built inside the time."""

import tracemalloc
from functools import partial

from geodemo_cluster import FGWC, TypicalFCM
from geodemo_cluster.engine.estimator import Estimator
from geodemo_cluster.methods.catalogue import METHODS

from .data import Census, census
from .timing import CPU_BACKENDS, at_most, row, seconds, table

SIZES = (500, 24_000, 240_000)


def fit(model: Estimator, data: Census) -> None:
    own = model.own_neighbourhood
    build = partial(data.nearest, own.neighbours) if own.kind == "nearest" else data.gravity
    model.fit_quietly(data.X, weights=build() if model.uses_geography else None)


def peak_bytes(model: Estimator, data: Census) -> int:
    tracemalloc.start()
    fit(model, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak + data.X.nbytes


def main() -> None:
    data, fastest = [census(n) for n in SIZES], CPU_BACKENDS[0]
    fit(FGWC(8, backend=fastest), data[1])
    reference = seconds(partial(fit, FGWC(8, backend=fastest), data[-1]), 2)
    table(
        f"Seconds for a fit of 60 fields and 8 clusters, as {' / '.join(CPU_BACKENDS)}",
        *("Method", *(f"{n:,}" for n in SIZES), "Against FGWC", "GB", "10 × areas: time", "memory"),
    )
    for name, method in METHODS.items():
        times = [
            [seconds(partial(fit, method(8, backend=b), each)) for b in CPU_BACKENDS]
            for each in data
        ]
        small, large = (peak_bytes(method(8, backend=fastest), each) for each in data[1:])
        ratio = times[2][0] / reference
        judged = (
            (at_most(ratio, 5), at_most(large / 1e9, 2))
            if issubclass(method, TypicalFCM)
            else (ratio, large / 1e9)
        )
        cells = (" / ".join(f"{time:.2g}" for time in pair) for pair in times)
        row(
            name,
            *cells,
            *judged,
            at_most(times[2][0] / times[1][0], 13),
            at_most(large / small, 13),
        )
