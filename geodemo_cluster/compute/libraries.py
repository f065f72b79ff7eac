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


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


csgraph = _Lazy("scipy.sparse.csgraph")
hierarchy = _Lazy("scipy.cluster.hierarchy")
linalg = _Lazy("scipy.linalg")
optimize = _Lazy("scipy.optimize")
sparse = _Lazy("scipy.sparse")
spatial = _Lazy("scipy.spatial")
special = _Lazy("scipy.special")


def installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except (ImportError, ValueError):
        return False


def sparse_from_entries(
    values: Array, rows: Array, columns: Array, shape: tuple[int, int]
) -> Sparse:
    """A CSR matrix in which repeated places add up. SciPy 1.13.0 sums them only from COO."""
    return sparse.coo_matrix((values, (rows, columns)), shape).tocsr()
