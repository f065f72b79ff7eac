"""Time and memory from 100,000 areas to 1,000,000, each in a process of its own."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from geodemo_cluster import FGWC

from .data import census
from .timing import CPU_BACKENDS, at_most, iteration, row, table


def measure(n: int, backend: str) -> tuple[float, float]:
    """Seconds for an iteration, and the peak memory in GB, data included."""
    data = census(n)
    steps = 20 if n < 10**6 else 10 if backend == "numba" else 3
    time = iteration(FGWC(8, backend=backend), data, data.gravity(), steps=steps, repeats=2)
    with open("/proc/self/status") as status:
        return time, next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e9


def main() -> None:
    table(
        "An FGWC iteration by the number of areas",
        "Back end",
        "100,000: ms",
        "1,000,000: ms",
        "Ratio",
        "Peak GB",
    )
    for backend in CPU_BACKENDS:
        found = []
        for n in (100_000, 1_000_000):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                found.append(process.submit(measure, n, backend).result())
        (small, _), (large, peak) = found
        judged = (
            (at_most(large / small, 13), at_most(peak, 3))
            if backend == "numba"
            else (large / small, peak)
        )
        row(backend, 1e3 * small, round(1e3 * large), *judged)
