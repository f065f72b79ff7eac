"""The exceptions this package raises. Their text is written for the user."""

import sys
from functools import cache


class GeoDemoError(Exception):
    """Base of every error raised on purpose."""


class InputError(GeoDemoError, ValueError):
    """The data or a parameter cannot be used."""


class NotFittedError(InputError, AttributeError):
    """The model has not been fitted. scikit-learn's `NotFittedError` catches it too."""

    def __new__(cls, *args: object) -> "NotFittedError":
        # Whoever catches scikit-learn's has imported it.
        theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
        return super().__new__(cls if theirs is None else _joined_with(theirs), *args)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return NotFittedError, self.args


@cache
def _joined_with(theirs: type) -> type[NotFittedError]:
    """A subclass of both our `NotFittedError` and scikit-learn's."""
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": __name__})


class CollapseError(GeoDemoError, ValueError):
    """Every centre fell on one point, so the labels would be noise."""


class BackendError(GeoDemoError, RuntimeError):
    """The requested back end cannot run here."""


class Cancelled(GeoDemoError):
    """Raised by a progress listener to stop the work."""
