"""The parameters that all estimators share, under scikit-learn's protocol."""

import inspect
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from numpy.typing import ArrayLike

from ..checks import (
    Frame,
    Seed,
    check_choice,
    check_exponent,
    check_number,
    check_seed,
    check_whole,
)
from ..compute import BACKENDS
from ..errors import InputError
from .scaling import Scaling, check_scaling
from .searches import OBJECTIVES, SEARCHES

MAX_CLUSTERS = 100

Self = TypeVar("Self", bound="Parameterised")


class Parameterised:
    """scikit-learn's protocol for parameters, which are stored unchanged under their own names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments by name and, if `deep`, those such as `method__alpha`."""
        own = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        return own | {
            f"{name}__{key}": value
            for name, inner in own.items()
            if deep and isinstance(inner, Parameterised)
            for key, value in inner.get_params().items()
        }

    def set_params(self: Self, **params: Any) -> Self:
        """Change some parameters, and return the estimator."""
        known = self.get_params(deep=False)
        for path, value in sorted(params.items()):  # "method" comes before "method__alpha"
            name, _, key = path.partition("__")
            if name not in known:
                raise InputError(f"{type(self).__name__} has no parameter '{path}'.")
            if key:
                if not isinstance(inner := getattr(self, name), Parameterised):
                    raise InputError(f"To set '{path}', give an estimator as {name}.")
                value = inner.clone(**{key: value})  # a copy, since clones share theirs
            setattr(self, name, value)
        return self

    def clone(self: Self, **changes: Any) -> Self:
        """An unfitted copy, with some parameters changed."""
        return type(self)(**self.get_params(deep=False)).set_params(**changes)

    def __sklearn_tags__(self) -> Any:
        """Describe the estimator to scikit-learn, which alone calls this and so is installed."""
        tags = import_module("sklearn.utils")
        return tags.Tags(
            "clusterer", tags.TargetTags(False), input_tags=tags.InputTags(allow_nan=True)
        )

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"


@dataclass(eq=False, repr=False)
class SharedParameters(Parameterised):
    """The parameters that every estimator takes.

    Parameters
    ----------
    n_clusters : int
        The number of clusters, from 2 to 100.
    fuzzifier : float or "auto"
        The exponent m, above 1. A higher one shares areas more evenly between clusters. "auto"
        takes it from the data, and lowers it if centres merge. A number is never changed.
    scaling : {"zscore", "range", "robust"}, None or a sequence
        Divides each field by its standard deviation, its range, its median absolute deviation,
        nothing, or its own number in the sequence.
    init : array or data frame of shape (n_clusters, n_fields), optional
        Starting centres in the units of X. They replace the search, and keep their order.
    init_memberships : array of shape (n_areas, n_clusters), optional
        Starting memberships, in place of `init`.
    search : {"restarts", "aco", "pso"}
        Finds the start among k-means++ draws, by an ant colony, or by a particle swarm.
    search_objective : {"centres", "memberships"}
        Whether the search scores a solution at its centres, or at the means of its memberships.
    context_constraint : {"sum", "max"}
        Whether an area's memberships sum to its relevance, or have that as their maximum.
    max_iter : int
        The most steps that the loop may take.
    tol : float
        The loop stops when no centre moves more than this share of the areas' spread. With 0 it
        takes exactly `max_iter` plain steps, and never falls back to another fit.
    random_state : int, numpy Generator or RandomState, or None
        The seed of the search. A generator, or None, gives another for each fit.
    backend : {"auto", "cpu", "numpy", "numba", "cuda"}
        "auto" uses a GPU from 100,000 areas and numba from 30,000, where they are installed.
        "cpu" is the same without the GPU.
    cuda_strategy : {1, 2}
        With 1 a GPU only scores the search's solutions, and with 2 it also builds them.
    """

    n_clusters: int = 6
    _: KW_ONLY
    fuzzifier: float | str = "auto"
    scaling: Scaling = "zscore"
    init: ArrayLike | Frame | None = None
    init_memberships: ArrayLike | None = None
    search: str = "restarts"
    search_objective: str = "centres"
    context_constraint: str = "sum"
    max_iter: int = 300
    tol: float = 1e-5
    random_state: Seed = 0
    backend: str = "auto"
    cuda_strategy: int = 2

    # A method without one fixes `fuzzifier` at 1, and leaves it out of its constructor.
    has_fuzzifier: ClassVar[bool] = True

    def check_parameters(self) -> None:
        """Raise `InputError` for a parameter that no data could make right."""
        check_whole(self.n_clusters, "The number of clusters", 2, MAX_CLUSTERS)
        is_automatic = isinstance(self.fuzzifier, str) and self.fuzzifier == "auto"
        if self.has_fuzzifier and not is_automatic:
            check_exponent(self.fuzzifier, "The fuzzifier (m)")
        check_scaling(self.scaling)
        check_choice(self.search, "search", SEARCHES)
        check_choice(self.search_objective, "search_objective", OBJECTIVES)
        check_choice(self.context_constraint, "context_constraint", ("sum", "max"))
        check_choice(self.backend, "backend", BACKENDS)
        check_whole(self.cuda_strategy, "cuda_strategy", 1, 2)
        check_whole(self.max_iter, "The iteration limit", 1)
        check_number(self.tol, "The tolerance", 0)
        check_seed(self.random_state)
