from itertools import cycle

import numpy as np
import pytest
from layouts import LAYOUTS, exact_rows, hard_columns, layout

from geodemo_cluster import FGWC, weights
from geodemo_cluster.compute import installed
from geodemo_cluster.weights import all_pairs

BACKENDS = ["numpy", "numba"] if installed("numba") else ["numpy"]
DECAYS = [0, 0.5, 1, 2, 2.5, 3, 4]


def worst_error(name, n, decay, backend):
    xy, people, lonlat = layout(name, n)
    rng = np.random.default_rng(1)
    M, rows = hard_columns(xy, people, rng), rng.choice(n, 1000, replace=False)
    w = weights.gravity(xy, people, decay, lonlat=lonlat)
    return abs(w.apply(M, backend)[rows] - exact_rows(xy, people, decay, lonlat, rows) @ M).max()


@pytest.mark.parametrize(("index", "name"), list(enumerate(LAYOUTS)))
@pytest.mark.parametrize("decay", DECAYS)
def test_hierarchical_product_is_within_1e_4(index, name, decay):
    """The back ends share the pairing, so they take turns. Each meets every layout and decay."""
    backend = BACKENDS[(index + DECAYS.index(decay)) % len(BACKENDS)]
    assert worst_error(name, 6000, decay, backend) < 1e-4


@pytest.mark.parametrize("name", ["crowded", "worldwide"])
@pytest.mark.parametrize("decay", [4.5, 8, 16])
def test_steep_decay_stays_accurate(name, decay):
    assert worst_error(name, 6000, decay, "numpy") < 1e-4


@pytest.mark.parametrize("name", LAYOUTS)
def test_small_layers_are_exact(name):
    xy, people, lonlat = layout(name, 300)
    w = weights.gravity(xy, people, 2.5, 0.7, lonlat=lonlat)
    np.testing.assert_allclose(
        w @ np.eye(300), exact_rows(xy, people, 2.5, lonlat, power=0.7), atol=1e-7
    )


def test_recomputed_blocks_equal_stored_ones():
    xy, people, _ = layout("crowded", 6000)
    built = [weights.gravity(xy, people, memory_budget=budget) for budget in (2e9, 1e7, 0)]
    first, *others = (w.apply(xy, "numpy") for w in built * 2)  # a second use stores the blocks
    assert all((other == first).all() for other in others)


@pytest.mark.parametrize(("name", "backend"), list(zip(LAYOUTS, cycle(BACKENDS))))
def test_rough_sums_in_the_loop_cost_no_accuracy(name, backend, monkeypatch):
    xy, people, lonlat = layout(name, all_pairs.ROUGH_FROM)
    rng = np.random.default_rng(0)
    X = hard_columns(xy, people, rng)[:, 1:3] * 3 + rng.normal(size=(len(xy), 2))
    model = FGWC(4, init=[[0, 0], [0, 3], [3, 0], [3, 3]], alpha=0.5, tol=0, max_iter=5)
    model.backend, w = backend, weights.gravity(xy, people, lonlat=lonlat)
    rough = model.clone().fit_quietly(X, weights=w)
    monkeypatch.setattr(all_pairs, "ROUGH_FROM", np.inf)
    fine = model.fit_quietly(X, weights=weights.gravity(xy, people, lonlat=lonlat))
    assert 0 < abs(rough.memberships_ - fine.memberships_).max() < 2e-5
