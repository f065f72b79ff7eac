"""One iteration at 240,000 areas × 60 fields, beside the peers."""

import numpy as np
import skfuzzy
from sklearn.cluster import KMeans

from geodemo_cluster import FCM, FGWC, KFGC, SpatialFCM

from .data import Census, census
from .timing import CPU_BACKENDS, at_least, at_most, iteration, per_iteration, row, table

TARGETS = {"numba": {"FGWC": 2, "FCM": 5, "SFCM": 2}, "numpy": {"FGWC": 0.4, "FCM": 2.5, "SFCM": 2}}


def scikit_fuzzy(data: Census, c: int) -> float:
    return per_iteration(lambda steps: skfuzzy.cmeans(data.X.T, c, 1.1, 0, steps, seed=0), 8, 2)


def dense_fgwc(data: Census, c: int) -> float:
    """The equations as they stand, with a full matrix."""
    X, W = data.X, data.gravity().toarray()

    def run(steps: int) -> None:
        V = X[:c] + 0.1
        for _ in range(steps):
            U = ((X**2).sum(axis=1)[:, None] - 2 * X @ V.T + (V**2).sum(axis=1)) ** -10
            U /= U.sum(axis=1, keepdims=True)
            Q = (0.7 * U + 0.3 * (W @ U)) ** 1.1
            V = Q.T @ X / Q.sum(axis=0)[:, None]

    return per_iteration(run, 5, 2)


def main() -> None:
    data = census(240_000)
    peer = scikit_fuzzy(data, 8)
    table(
        "An iteration at 240,000 × 60, 8 clusters, in longitude and latitude",
        "Method",
        "Back end",
        "ms",
        "Speed against scikit-fuzzy",
        "Time against another",
    )
    row("scikit-fuzzy", "", 1e3 * peer, 1, "")
    means = KMeans(8, init=data.X[:8], n_init=1, tol=0)
    time = per_iteration(lambda steps: means.set_params(max_iter=steps).fit(data.X), 4, 5)
    row("scikit-learn's KMeans", "", 1e3 * time, peer / time, "")
    for backend in CPU_BACKENDS:
        w, near, targets = data.gravity(), data.nearest(), TARGETS[backend]
        fgwc = FGWC(8, backend=backend)
        times = {
            "FCM": iteration(FCM(8, backend=backend), data, None),
            "FGWC": iteration(fgwc, data, w),
            "KFGC": iteration(KFGC(8, backend=backend), data, w, steps=10),
            "SFCM": iteration(SpatialFCM(8, backend=backend), data, near),
            "FGWC, planar": iteration(fgwc, data, data.gravity(lonlat=False), steps=10),
            "FGWC, a = 2.5": iteration(fgwc, data, data.gravity(2.5), steps=10),
        }
        against = {
            "KFGC": "FGWC: " + at_most(times["KFGC"] / times["FGWC"], 3),
            **{
                name: "planar: " + at_most(times[name] / times["FGWC, planar"], 1.5)
                for name in ("FGWC", "FGWC, a = 2.5")
            },
        }
        for name, time in times.items():
            speed = at_least(peer / time, targets[name]) if name in targets else peer / time
            row(name, backend, 1e3 * time, speed, against.get(name, ""))

    table(
        "FGWC's speed against a peer at other sizes",
        "Areas",
        "Clusters",
        "Peer",
        "ms",
        *CPU_BACKENDS,
    )
    cases = [(data, 3, scikit_fuzzy), (data, 30, scikit_fuzzy), (census(20_000), 8, scikit_fuzzy)]
    for other, c, measure in [
        *cases,
        (census(500), 8, scikit_fuzzy),
        (census(10_000), 8, dense_fgwc),
    ]:
        peer, steps = measure(other, c), int(np.clip(2e6 / len(other.X), 8, 200))
        ours = [
            iteration(FGWC(c, backend=b), other, other.gravity(), steps=steps, repeats=2)
            for b in CPU_BACKENDS
        ]
        row(
            f"{len(other.X):,}",
            c,
            measure.__name__.replace("_", " "),
            1e3 * peer,
            *(peer / time for time in ours),
        )
