"""scikit-learn's parameter protocol, without depending on it."""

import inspect
from importlib import import_module
from typing import Any, TypeVar

from ..errors import InputError

Self = TypeVar("Self", bound="Parameterised")


class Parameterised:
    """The constructor's arguments are stored unchanged, under their own names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise InputError(f"{type(self).__name__} has no parameter '{name}'.")
            setattr(self, name, value)
        return self

    def clone(self: Self, **changes: Any) -> Self:
        """An unfitted copy, with some parameters changed."""
        return type(self)(**self.get_params()).set_params(**changes)

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is there to import."""
        tags = import_module("sklearn.utils")
        return tags.Tags(
            "clusterer", tags.TargetTags(False), input_tags=tags.InputTags(allow_nan=True)
        )

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"
