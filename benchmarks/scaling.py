"""Time and memory from 100,000 areas to 1,000,000, each in a process of its own."""

from geodemo_cluster import FGWC

from .data import census
from .timing import CPU_BACKENDS, alone, at_most, iteration, peak_gigabytes, row, table


def measure(n: int, backend: str) -> tuple[float, float]:
    """Seconds for an iteration, and the peak memory in GB, data included."""
    data = census(n)
    steps = 20 if n < 10**6 else 10
    time = iteration(FGWC(8, backend=backend), data, data.gravity(), steps=steps, repeats=2)
    return time, peak_gigabytes()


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
        (small, _), (large, peak) = (alone(measure, n, backend) for n in (100_000, 1_000_000))
        ratio, memory = (13, 3) if backend == "numba" else (14, 4)
        judged = at_most(large / small, ratio), at_most(peak, memory)
        row(backend, 1e3 * small, round(1e3 * large), *judged)
