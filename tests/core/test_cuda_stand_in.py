import gc
import shutil
import subprocess
import sys
from operator import attrgetter

import cupy_stand_in
import numpy as np
import pytest
from cuda_parity import Parity
from real_layers import ROOT
from samples import quadrants

from geodemo_cluster import FCM, FGWC, BackendError, weights
from geodemo_cluster.compute import choice
from geodemo_cluster.compute.self_test import PRIMITIVES

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="the stand-in needs g++")


@pytest.fixture(scope="module", autouse=True)
def stand_in():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", cupy_stand_in)
        patch.setattr(choice, "installed", lambda package: package == "cupy")
        patch.setitem(choice.ACCELERATORS, "cuda", ("cupy", 1000))
        yield
    sys.modules.pop("geodemo_cluster.compute.cuda_backend", None)
    choice.load_accelerator.cache_clear()


class TestOnStandIn(Parity):
    pass


def test_the_stand_in_is_strict():
    on_device, on_host = cupy_stand_in.zeros(3), np.zeros(3)
    for mix in (np.add, np.matmul, lambda a, b: np.concatenate([a, b]), lambda a, _: np.asarray(a)):
        with pytest.raises(TypeError, match="host array"):
            mix(on_device, on_host)


def test_iterating_moves_only_the_centres():
    X, xy, _ = quadrants(66)
    w, moved = weights.gravity(xy), []
    for steps in (1, 2, 6):
        cupy_stand_in.transfers.clear()
        FGWC(4, init=X[:4], max_iter=steps, tol=0, backend="cuda").fit_quietly(X, weights=w)
        moved.append(sum(cupy_stand_in.transfers))
    assert moved[2] - moved[1] <= 4 * X[:4].size


def test_auto_takes_the_gpu_for_large_work_only():
    assert [FCM(4).fit(quadrants(side)[0]).backend_ for side in (10, 40)] == ["numpy", "cuda"]
    assert FCM(4, backend="cpu").fit(quadrants(40)[0]).backend_ == "numpy"


def test_full_gpu_falls_back_unless_it_was_asked_for(monkeypatch):
    X = quadrants(40)[0]
    choice.load_accelerator("cuda")
    monkeypatch.setattr(cupy_stand_in, "memory_left", 100_000)
    model = FCM(4).fit(X)
    assert model.backend_ == "numpy" and "The GPU failed (MemoryError" in model.notes_[0].text
    with pytest.raises(BackendError, match="The GPU failed"):
        FCM(4, backend="cuda").fit(X)


@pytest.mark.parametrize(
    "failure", ["cublas.CUBLASError", "nvrtc.NVRTCError", "compiler.CompileException"]
)
def test_a_library_that_fails_midway_falls_back(failure, monkeypatch):
    def fail(*_):
        raise attrgetter(failure)(cupy_stand_in.cuda)("broken")

    monkeypatch.setattr(type(choice.load_accelerator("cuda")), "weighted_sums", fail)
    model = FCM(4).fit(quadrants(40)[0])
    assert model.backend_ == "numpy" and failure.split(".")[1] in model.notes_[0].text


def test_products_with_the_areas_have_two_dimensions(monkeypatch):
    backend, call, ranks = choice.load_accelerator("cuda"), cupy_stand_in._call, []

    def spy(function, *arguments, **options):
        ranks.extend(argument.ndim for argument in arguments if function is np.matmul)
        return call(function, *arguments, **options)

    monkeypatch.setattr(cupy_stand_in, "_call", spy)
    for name in ("squared_distances", "weighted_sums"):
        PRIMITIVES[name](backend, np.random.default_rng(0), 5)
    assert ranks == [2] * 4


@pytest.mark.parametrize("side", [12, 66])
def test_a_run_gives_its_memory_back(side):
    X, xy, _ = quadrants(side)
    choice.load_accelerator("cuda")
    gc.collect()
    before, memory = cupy_stand_in.memory.in_use, cupy_stand_in.memory
    FCM(4, backend="cuda").fit(X)
    assert (memory.in_use, memory.pooled) == (before, 0)
    w = weights.gravity(xy)
    FGWC(4, backend="cuda", init=X[:4], max_iter=2, tol=0).fit_quietly(X, weights=w)
    assert memory.in_use > before
    del w
    assert (memory.in_use, memory.pooled) == (before, 0)


@pytest.mark.parametrize("fault", ["no device", "wrong result"])
def test_missing_or_broken_gpu(fault, monkeypatch):
    def refuse(code):
        raise cupy_stand_in.CUDARuntimeError("no device")

    if fault == "no device":
        monkeypatch.setattr(cupy_stand_in, "RawModule", refuse)
    else:
        monkeypatch.setattr(cupy_stand_in, "asnumpy", lambda values: values._data * 1.001)
    choice.load_accelerator.cache_clear()
    model = FCM(4).fit(quadrants(40)[0])
    assert model.backend_ == "numpy" and fault in model.notes_[0].text
    with pytest.raises(BackendError, match=f"cuda cannot run here.*{fault}"):
        FCM(4, backend="cuda").fit(quadrants()[0])
    choice.load_accelerator.cache_clear()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_kernels_compile_for_sm_90(tmp_path):
    source, binary = ROOT / "geodemo_cluster/compute/kernels.cu", tmp_path / "kernels.cubin"
    subprocess.run(["nvcc", "-arch=sm_90", "-cubin", source, "-o", binary], check=True)
    assert b"pair_sums" in binary.read_bytes()


def test_a_step_fuses_its_element_wise_arithmetic(monkeypatch):
    X, xy, _ = quadrants(12)
    call, names, counts = cupy_stand_in._call, [], []

    def spy(function, *arguments, **options):
        if isinstance(function, np.ufunc) and function is not np.matmul:
            names.append(function.__name__)
        return call(function, *arguments, **options)

    choice.load_accelerator("cuda")
    monkeypatch.setattr(cupy_stand_in, "_call", spy)
    for steps in (1, 2):
        names.clear()
        model = FGWC(4, init=X[:4], max_iter=steps, tol=0, backend="cuda")
        model.fit_quietly(X, weights=weights.gravity(xy))
        counts.append(len(names))
    assert counts[1] - counts[0] == 3  # two on the centres alone, and the rows' weights
