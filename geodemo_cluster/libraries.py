"""SciPy's modules, imported at first use, so that QGIS starts quickly and even without SciPy."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix as Sparse
    from scipy.spatial import cKDTree as Tree
else:  # annotations must not import SciPy

    class Sparse: ...

    class Tree: ...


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
