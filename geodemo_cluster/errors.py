"""The exceptions this package raises. Their text is written for the user."""


class GeoDemoError(Exception):
    """Base of every error raised on purpose."""


class InputError(GeoDemoError, ValueError):
    """The data or a parameter cannot be used."""


class CollapseError(GeoDemoError, ValueError):
    """Every centre fell on one point, so the labels would be noise."""


class BackendError(GeoDemoError, RuntimeError):
    """The requested back end cannot run here."""


class Cancelled(GeoDemoError):
    """Raised by a progress listener to stop the work."""
