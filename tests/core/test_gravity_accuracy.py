import numpy as np
import pytest
from layouts import LAYOUTS, exact_rows, hard_columns, layout
from samples import CPU_BACKENDS

from geodemo_cluster import weights


def worst_error(name, n, decay, backend, **options):
    xy, people, lonlat = layout(name, n)
    rng = np.random.default_rng(1)
    M, rows = hard_columns(xy, people, rng), rng.choice(n, 1000, replace=False)
    w = weights.gravity(xy, people, decay, lonlat=lonlat, **options)
    return abs(w.apply(M, backend)[rows] - exact_rows(xy, people, decay, lonlat, rows) @ M).max()


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("decay", [0, 0.5, 1, 2, 2.5, 3, 4])
@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_hierarchical_product_is_within_1e_4(name, decay, backend):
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
    stored, part, none = (
        weights.gravity(xy, people, memory_budget=budget).apply(xy, "numpy")
        for budget in (2e9, 5e6, 0)
    )
    assert (stored == part).all() and (stored == none).all()
