"""Timing, and printing Markdown tables."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from geodemo_cluster.compute.libraries import installed
from geodemo_cluster.engine.estimator import Estimator

from .data import Census

CPU_BACKENDS = ("numba", "numpy") if installed("numba") else ("numpy",)


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The least of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result of `work` in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def peak_gigabytes() -> float:
    """Of this process so far."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e9


def per_iteration(run: Callable[[int], Any], steps: int = 20, repeats: int = 3) -> float:
    """From the difference between a short run and a long one, so that setting up cancels."""
    run(1)
    return (seconds(lambda: run(1 + steps), repeats) - seconds(lambda: run(1), repeats)) / steps


def iteration(model: Estimator, data: Census, w: Any, **options: int) -> float:
    plain = model.clone(init=data.X[: model.n_clusters], fuzzifier=1.1, tol=0)
    return per_iteration(
        lambda steps: plain.clone(max_iter=steps).fit_quietly(data.X, weights=w), **options
    )


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def at_least(value: float, target: float) -> str:
    return f"{value:.3g} (target ≥ {target:g}: {'met' if value >= target else 'MISSED'})"


def at_most(value: float, target: float) -> str:
    return f"{value:.3g} (target ≤ {target:g}: {'met' if value <= target else 'MISSED'})"
