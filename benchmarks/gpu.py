"""The GPU against the CPU. The targets are for an H100."""

from geodemo_cluster import FGWC

from .data import census
from .timing import CPU_BACKENDS, at_least, at_most, iteration, row, seconds, table


def main() -> None:
    table("CUDA", "Measure", "Result")
    data = census(1_000_000)
    time = iteration(FGWC(8, backend="cuda"), data, data.gravity(), steps=200)
    row("An all-pairs iteration at 1,000,000 × 60, ms", at_most(1e3 * time, 4))
    data = census(100_000)
    w, colony = data.gravity(), FGWC(8, search="aco", backend=CPU_BACKENDS[0])
    on_cpu = seconds(lambda: colony.fit_quietly(data.X, weights=w), 2)
    for strategy in (1, 2):
        model = colony.clone(backend="cuda", cuda_strategy=strategy)
        on_gpu = seconds(lambda model=model: model.fit_quietly(data.X, weights=w), 2)
        row(
            f"CUDA-{strategy}: speed-up of an ant colony fit at 100,000 areas",
            at_least(on_cpu / on_gpu, 20),
        )
        row(
            "Largest difference in a membership",
            at_most(abs(model.memberships_ - colony.memberships_).max(), 1e-4),
        )
