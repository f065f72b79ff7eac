"""SciPy's modules, imported at first use, so that QGIS starts quickly and even without SciPy."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..checks import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix as Sparse
    from scipy.spatial import cKDTree as KDTree
else:  # annotations must not import SciPy

    class Sparse: ...

    class KDTree: ...


class _LazyModule:
    """A module that is imported when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


csgraph = _LazyModule("scipy.sparse.csgraph")
hierarchy = _LazyModule("scipy.cluster.hierarchy")
linalg = _LazyModule("scipy.linalg")
ndimage = _LazyModule("scipy.ndimage")
optimize = _LazyModule("scipy.optimize")
sparse = _LazyModule("scipy.sparse")
spatial = _LazyModule("scipy.spatial")
special = _LazyModule("scipy.special")


def installed(package: str) -> bool:
    """Whether a package can be found, without importing it."""
    try:
        return find_spec(package) is not None
    except (ImportError, ValueError):
        return False


def sparse_from_entries(
    values: Array, rows: Array, columns: Array, shape: tuple[int, int]
) -> Sparse:
    """A CSR matrix in which repeated places add up. SciPy 1.13.0 sums them only from COO."""
    return sparse.coo_matrix((values, (rows, columns)), shape).tocsr()
