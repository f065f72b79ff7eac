"""The one thing that methods ask of geography: a weighted mean of the other areas."""

import copy
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, as_floats
from ..compute import Backend, LinearMap, run_on_backend
from ..compute.libraries import Sparse
from ..compute.threads import Result
from ..errors import InputError
from ..geometry.ids import AreaIds
from ..notes import listed
from .neighbourhood import GIVEN, Neighbourhood

MAX_DENSE_AREAS = 20_000

Self = TypeVar("Self", bound="Weights")


def check_dense_size(n_areas: int, what: str) -> None:
    """Refuse a matrix of all pairs for too many areas. `what` names the need for it."""
    if n_areas > MAX_DENSE_AREAS:
        raise InputError(
            f"{what} needs a full matrix of all pairs, which is limited to {MAX_DENSE_AREAS:,} "
            f"areas, and there are {n_areas:,}. Weights from coordinates have no such limit."
        )


class Weights(ABC):
    """A matrix W with rows that sum to 1. W_ii is 1 where nothing influences area i, else 0.

    `w @ M` is the weighted mean of the other areas' rows of M, in the weights' own order.

    Attributes
    ----------
    n_areas : int
        The number of areas.
    ids : list or None
        The id of each area, which estimators and measures match to a data frame's index.
    """

    __array_ufunc__ = None
    order: Array | None = None  # keys that make SIM2 sweep the areas in sequence
    area_ids: AreaIds | None = None
    recipe = Neighbourhood(GIVEN)  # how to build them for other areas, if a builder knows

    def __init__(self, n_areas: int) -> None:
        self.n_areas = n_areas
        self._start_caches()

    def _start_caches(self) -> None:
        self._lock = threading.RLock()
        self._built: dict[tuple[str, str], Any] = {}
        self._last_restriction: tuple[Array, Array, Weights] | None = None

    def __getstate__(self) -> dict[str, Any]:
        caches = "_lock", "_built", "_last_restriction"
        return {key: value for key, value in vars(self).items() if key not in caches}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_caches()

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_areas, self.n_areas

    @property
    def ids(self) -> list[Hashable] | None:
        return None if self.area_ids is None else list(self.area_ids.values)

    def with_ids(self: Self, ids: Iterable[Hashable] | None) -> Self:
        """The same weights with an id for each area, or with none to pair rows in order."""
        area_ids = None if ids is None else AreaIds(list(ids))
        if area_ids and len(area_ids.values) != self.n_areas:
            raise InputError(f"There are {len(area_ids.values):,} ids for {self.n_areas:,} areas.")
        return copy.copy(self).identified(area_ids)

    def identified(
        self: Self, area_ids: AreaIds | None, recipe: Neighbourhood | None = None
    ) -> Self:
        """Set the ids and the recipe in place, as a builder's last step."""
        self.area_ids, self.recipe = area_ids, recipe or self.recipe
        return self

    def __repr__(self) -> str:
        ids = f", ids {listed(map(repr, self.area_ids.values), 3)}" if self.area_ids else ""
        return f"<Weights: {self.n_areas:,} areas, {self._describe()}{ids}>"

    def _describe(self) -> str:
        return "all pairs"

    def __matmul__(self, M: ArrayLike) -> Array:
        return self.apply(M)

    def apply(self, M: ArrayLike, backend: str = "auto") -> Array:
        """The product `self @ M` on a chosen back end. M has a row for each area."""
        values = as_floats(M, "M")
        if values.ndim not in (1, 2) or len(values) != self.n_areas or not values.size:
            raise InputError(f"M needs {self.n_areas:,} rows, not shape {values.shape}.")
        columns = np.ascontiguousarray(values.reshape(self.n_areas, -1).T)
        product, _ = run_on_backend(
            backend, self.n_areas, lambda on: on.to_host(self.average_any(on.asarray(columns), on))
        )
        return product.T.reshape(values.shape)

    def average_any(self, rows: Array, backend: Backend) -> Array:
        """Apply `averager` to values of any size, by scaling them first."""
        size = np.maximum(abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
        return self.averager(backend)(rows / size) * size

    def average_at(self, areas: Array, M: Array, backend: Backend) -> Array:
        """Some rows of `self @ M`, from and to the host."""
        columns = backend.asarray(np.ascontiguousarray(M.T))
        return backend.to_host(self.average_any(columns, backend)).T[areas]

    def islands(self, backend: Backend) -> Array:
        """Whether nothing influences each area. Only those keep all of some random values."""
        probes = backend.asarray(np.random.default_rng(0).random((3, self.n_areas)))
        return backend.to_host(abs(self.averager(backend)(probes) - probes).max(axis=0) < 1e-5)

    def averager(self, backend: Backend, rough: bool = False) -> LinearMap:
        """The function from M to (W @ M.T).T for values of order 1, built once for each back end.

        A rough one is only good for means over many areas, such as centres. Its result may
        last only until the same thread asks for the next.
        """
        build = self._build_rough_averager if rough else self._build_averager
        return self._cached(build.__name__, backend, lambda: build(backend))

    def _build_rough_averager(self, backend: Backend) -> LinearMap:
        return self.averager(backend)

    def _cached(self, name: str, backend: Backend, build: Callable[[], Result]) -> Result:
        """The result of `build`, which runs once for each name and back end."""
        with self._lock:
            if (key := (name, backend.name)) not in self._built:
                if backend.xp is not np:  # weights outlive the run that put them on the GPU
                    weakref.finalize(self, _release, self._built, backend).atexit = False
                self._built[key] = build()
            return self._built[key]

    def restricted(self, areas: Array, influence: Array) -> "Weights":
        """Weights among `areas`, in that order, each one's pull multiplied by its influence."""
        if np.array_equal(areas, np.arange(self.n_areas)) and (influence == 1).all():
            return self
        with self._lock:
            last = self._last_restriction
            if not (last and np.array_equal(last[0], areas) and np.array_equal(last[1], influence)):
                subset = self._restrict(areas, influence)
                subset.recipe = self.recipe
                subset.order = None if self.order is None else self.order[areas]
                last = self._last_restriction = areas, influence, subset
            return last[2]

    def arranged(self, areas: Array) -> Array:
        """Put `areas` in the order that makes products fastest."""
        return areas

    def in_order(self, keys: ArrayLike) -> "Weights":
        """The same weights, which SIM2 methods sweep one area at a time, by rising key."""
        check_dense_size(self.n_areas, "Smoothing in a given order")
        name, keys = getattr(keys, "name", None), as_floats(keys, "The order")
        if keys.shape != (self.n_areas,) or len(np.unique(keys[~np.isnan(keys)])) < len(keys):
            raise InputError("The order needs a different number for every area, and no NULL.")
        ordered = copy.copy(self)
        ordered.order = keys
        ordered.recipe = (
            replace(self.recipe, order_field=name)
            if isinstance(name, str)
            else Neighbourhood(GIVEN)
        )
        return ordered

    def toarray(self) -> Array:
        """W as a dense matrix."""
        check_dense_size(self.n_areas, "This")
        return self.rows(np.arange(self.n_areas))

    @abstractmethod
    def rows(self, areas: Array) -> Array:
        """Exact rows of W."""

    @abstractmethod
    def boosted(self, boost: Sparse) -> "Weights":
        """Weights with each pair's multiplied by 1 + its entry in a sparse matrix."""

    @abstractmethod
    def outline(self, count: int) -> Sparse:
        """Sparse entries of W: each row's `count` largest, and enough to connect what W does."""

    @abstractmethod
    def _build_averager(self, backend: Backend) -> LinearMap: ...

    @abstractmethod
    def _restrict(self, areas: Array, influence: Array) -> "Weights": ...


def _release(built: dict[tuple[str, str], Any], backend: Backend) -> None:
    built.clear()
    backend.release()


def normalise_rows(raw: Array, areas: Array) -> Array:
    """Turn raw weights into the rows of W for `areas`, in place."""
    rows = np.arange(len(areas))
    raw[rows, areas] = 0
    totals = raw.sum(axis=1)
    raw /= np.where(totals > 0, totals, 1)[:, None]
    raw[rows, areas] = totals == 0
    return raw
