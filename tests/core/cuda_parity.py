"""What the CUDA back end must equal. These run on the stand-in, and from tests/gpu on a GPU."""

import numpy as np
import pytest
from layouts import exact_rows, hard_columns, layout
from samples import ESTIMATORS, quadrants

from geodemo_cluster import FGWC, KFGC, SpatialFCM, SpatialMixture, weights
from geodemo_cluster.compute import choose_backend
from geodemo_cluster.compute.choice import NUMPY
from geodemo_cluster.compute.self_test import PRIMITIVES


def check_parity(model, X, **fit_parameters):
    on_cpu, on_gpu = (
        model.clone(backend=name).fit_quietly(X, **fit_parameters) for name in ("numpy", "cuda")
    )
    assert on_gpu.backend_ == "cuda" and type(on_gpu.memberships_) is np.ndarray
    np.testing.assert_allclose(on_gpu.memberships_, on_cpu.memberships_, atol=1e-4)


class Parity:
    @pytest.mark.parametrize("name", PRIMITIVES)
    @pytest.mark.parametrize("rows", [1, 8, 21])
    def test_kernel_equals_the_array_form(self, name, rows):
        found, expected = (
            backend.to_host(PRIMITIVES[name](backend, np.random.default_rng(rows), rows))
            for backend in (choose_backend("cuda", 1)[0], NUMPY)
        )
        np.testing.assert_allclose(found, expected, rtol=2e-5)

    @pytest.mark.parametrize("name", ["crowded", "repeated", "worldwide"])
    @pytest.mark.parametrize("decay", [0, 2.5, 3, 6])
    def test_hierarchical_product(self, name, decay):
        xy, people, lonlat = layout(name, 4500)
        M, rows = hard_columns(xy, people, np.random.default_rng(0)), np.arange(500)
        found = weights.gravity(xy, people, decay, lonlat=lonlat).apply(M, "cuda")[rows]
        np.testing.assert_allclose(
            found, exact_rows(xy, people, decay, lonlat, rows) @ M, atol=1e-4
        )

    @pytest.mark.parametrize("method", ESTIMATORS)
    def test_every_method(self, method):
        X, xy, _ = quadrants(12, strength=4)
        X[3, 0], xy[5] = np.nan, xy[6]
        check_parity(method(4), X, weights=weights.nearest(xy))

    @pytest.mark.parametrize("search", ["aco", "pso"])
    @pytest.mark.parametrize("strategy", [1, 2])
    @pytest.mark.parametrize("side", [4, 12])
    def test_searches(self, search, strategy, side):
        X, xy, _ = quadrants(side, strength=4)
        model = FGWC(4, search=search, cuda_strategy=strategy, search_objective="memberships")
        check_parity(model, np.tile(X, 8), weights=weights.gravity(xy))

    def test_options(self):
        X, xy, truth = quadrants(12, strength=4)
        w, context = weights.gravity(xy), np.arange(144) % 4 / 3
        check_parity(KFGC(4, context_constraint="max"), X, weights=w, context=context)
        check_parity(KFGC(4, tau=1.5), X, weights=w.in_order(np.arange(144)))
        check_parity(SpatialFCM(4, robust=True, noise=True, beta=0.3), X, weights=w)
        check_parity(FGWC(4, init_memberships=np.eye(4)[truth]), X, weights=w)

    def test_mixture_with_populations_islands_and_a_sample(self):
        X, xy, _ = quadrants(72, strength=4)
        rng = np.random.default_rng(0)
        people, context = rng.lognormal(5, 1, len(X)), 1.0 * (rng.random(len(X)) < 0.98)
        X += rng.normal(size=X.shape) * (100 / people[:, None]) ** 0.5
        xy[0], X[3, 0] = -9, np.nan
        w = weights.within(xy, 1.5)
        check_parity(SpatialMixture(4), X, weights=w, population=people, context=context)

    def test_large_fit(self):
        X, xy, _ = quadrants(80)
        check_parity(FGWC(4), X, weights=weights.gravity(xy / 10, lonlat=True))
