"""A strict stand-in for CuPy that runs on the CPU.

Device arrays refuse to mix with host arrays or to become one unasked, and offer only operations
that CuPy has. Kernels are the real CUDA source, compiled as C++ and run one thread after another.
"""

import ctypes
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# tests/gpu holds these names against the real CuPy.
FUSABLE = {"clip", "exp", "maximum", "minimum", "reciprocal", "where"}
FUNCTIONS = FUSABLE | {
    "ascontiguousarray",
    "arange",
    "concatenate",
    "cumsum",
    "einsum",
    "empty",
    "empty_like",
    "flatnonzero",
    "full",
    "full_like",
    "matmul",
    "stack",
    "zeros",
    "zeros_like",
}
METHODS = {
    "argmin",
    "astype",
    "copy",
    "max",
    "mean",
    "min",
    "ravel",
    "reshape",
    "round",
    "sum",
    "take",
    "transpose",
}
ATTRIBUTES = {"shape", "size", "ndim", "dtype", "itemsize", "T"}

transfers = []  # sizes of the arrays moved in either direction
memory_left = float("inf")
memory = SimpleNamespace(in_use=0, pooled=0)  # bytes; as in CuPy, freed arrays stay in the pool


class CUDARuntimeError(RuntimeError):
    pass


cuda = SimpleNamespace(
    runtime=SimpleNamespace(CUDARuntimeError=CUDARuntimeError),
    driver=SimpleNamespace(CUDADriverError=CUDARuntimeError),
    cublas=SimpleNamespace(CUBLASError=type("CUBLASError", (RuntimeError,), {})),
    nvrtc=SimpleNamespace(NVRTCError=type("NVRTCError", (RuntimeError,), {})),
    compiler=SimpleNamespace(CompileException=type("CompileException", (Exception,), {})),
)


def _inside(value):
    if isinstance(value, ndarray):
        return value._data
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was mixed with device arrays.")
    return type(value)(map(_inside, value)) if type(value) in (tuple, list) else value


def _call(function, *arguments, **options):
    result = function(*_inside(arguments), **{key: _inside(v) for key, v in options.items()})
    return ndarray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result


class ndarray(NDArrayOperatorsMixin):
    def __init__(self, data):
        if data.nbytes > memory_left:
            raise MemoryError("Out of memory allocating on the device")
        self._data = data
        memory.in_use += data.nbytes

    def __del__(self):
        size = self._data.nbytes if "_data" in vars(self) else 0
        memory.in_use, memory.pooled = memory.in_use - size, memory.pooled + size

    def __array__(self, *_, **__):
        raise TypeError("A device array was used as a host array.")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        assert method == "__call__"
        return _call(ufunc, *arguments, **options)

    def __array_function__(self, function, _, arguments, options):
        assert function.__name__ in FUNCTIONS, function
        return _call(function, *arguments, **options)

    def __getattr__(self, name):
        if name in METHODS:
            return lambda *arguments, **options: _call(
                getattr(self._data, name), *arguments, **options
            )
        if name in ATTRIBUTES:
            return _call(lambda: getattr(self._data, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return _call(self._data.__getitem__, index)

    def __setitem__(self, index, value):
        self._data[_inside(index)] = _inside(value)

    def __len__(self):
        return len(self._data)

    def __float__(self):
        return float(self._data)

    def __bool__(self):
        return bool(self._data)


def __getattr__(name):
    if name not in FUNCTIONS:
        raise AttributeError(name)

    def function(*arguments, **options):
        if any(isinstance(argument, Traced) for argument in arguments):
            assert name in FUSABLE, name
            return _traced(getattr(np, name), *arguments, **options)
        return _call(getattr(np, name), *arguments, **options)

    return function


def fuse(kernel_name):
    """As one launch. Like CuPy, it traces the function on values that offer only arithmetic."""

    def fusing(function):
        def launch(*values):
            results = function(*(Traced(np.asarray(value)) for value in values))
            return tuple(r.value for r in results) if type(results) is tuple else results.value

        def run(*values):
            results = _call(launch, *values)
            return tuple(map(ndarray, results)) if type(results) is tuple else results

        return run

    return fusing


class Traced(NDArrayOperatorsMixin):
    def __init__(self, value):
        self.value = value

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        assert method == "__call__"
        return _traced(ufunc, *arguments, **options)

    def __bool__(self):
        raise TypeError("A traced value has no truth.")


def _traced(function, *arguments, out=None):
    (out,) = out if type(out) is tuple else (out,)
    options = {} if out is None else {"out": out.value}
    return Traced(function(*(getattr(a, "value", a) for a in arguments), **options))


def asarray(values, order=None):
    if isinstance(values, ndarray):
        return values
    transfers.append(np.size(values))
    return ndarray(np.array(values, order=order))


def get_default_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: setattr(memory, "pooled", 0))


def asnumpy(values):
    if not isinstance(values, ndarray):
        raise TypeError("A host array was taken for a device array.")
    transfers.append(values.size)
    return values._data.copy()


PRELUDE = """
#include <cmath>
#define __device__
#define __global__
struct float4 { float x, y, z, w; };
struct { long long x; } blockIdx, blockDim, threadIdx;
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
template <typename... A, typename... P>
void call(void (*kernel)(A...), P... p) { kernel(*(A*)p...); }
template <typename... A, std::size_t... I>
void unpack(void (*kernel)(A...), void** p, std::index_sequence<I...>) { call(kernel, p[I]...); }
template <typename... A> void launch(void (*kernel)(A...), int blocks, int threads, void** p) {
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;) for (threadIdx.x = threads; threadIdx.x--;)
        unpack(kernel, p, std::index_sequence_for<A...>());
}
template <typename... A> void sizes(void (*)(A...), int* out) { ((*out++ = sizeof(A)), ...); }
"""
ENTRY = """
extern "C" void run_NAME(int b, int t, void** p) { launch(NAME, b, t, p); }
extern "C" void sizes_NAME(int* out) { sizes(NAME, out); }
"""


class RawModule:
    def __init__(self, code):
        names = re.findall(r"void (\w+)\(\n", code)
        names += [
            f"sparse_product_{a}_{b}"
            for a, b in re.findall(r"\nSPARSE_PRODUCT\((\w+), (\w+)", code)
        ]
        source = (
            "#include <utility>" + PRELUDE + code + "".join(ENTRY.replace("NAME", n) for n in names)
        )
        with tempfile.TemporaryDirectory() as folder:
            library = str(Path(folder) / "kernels.so")
            command = [
                "g++",
                "-std=c++17",
                "-O2",
                "-fno-strict-aliasing",
                "-shared",
                "-fPIC",
                "-xc++",
                "-",
                "-o",
                library,
            ]
            subprocess.run(command, input=source, text=True, check=True)
            self._library = ctypes.CDLL(library)

    def get_function(self, name):
        def launch(grid, block, arguments):
            boxes = []
            for argument in arguments:
                if isinstance(argument, ndarray):
                    assert argument._data.flags.c_contiguous
                    argument = np.uint64(argument._data.ctypes.data)
                assert isinstance(argument, np.generic)
                boxes.append(np.array(argument))
            sizes = (ctypes.c_int * 20)()
            getattr(self._library, f"sizes_{name}")(sizes)
            assert [box.itemsize for box in boxes] == [size for size in sizes if size]
            pointers = (ctypes.c_void_p * len(boxes))(*(box.ctypes.data for box in boxes))
            getattr(self._library, f"run_{name}")(*grid, *block, pointers)

        return launch
