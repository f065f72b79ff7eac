"""Classifications as versioned JSON. Reading one runs no code from it.

Every key is written out, so that renaming an attribute changes no file.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ...checks import FilePath
from ...errors import InputError
from ...version import __version__
from ..scheme import Scheme
from . import current, version1
from .parts import Stored

FORMAT, FORMAT_VERSION = "geodemo-model", 3
MAX_FILE_BYTES = 100e6
GEOPACKAGE_HEADER = b"SQLite format 3"


class NewerFormatError(InputError):
    """A later release wrote the model."""


class SaveError(InputError, OSError):
    """The file could not be written."""


def scheme_to_stored(scheme: Scheme) -> Stored:
    """Convert a classification to a JSON object."""
    return {"format": FORMAT, "version": FORMAT_VERSION, "made_by": __version__} | current.write(
        scheme
    )


def scheme_to_text(scheme: Scheme) -> str:
    """Convert a classification to the text of a model file."""
    return json.dumps(scheme_to_stored(scheme), indent=1, ensure_ascii=False, allow_nan=False)


def scheme_from_stored(stored: Stored, verify: bool = True) -> Scheme:
    """Read a classification from a JSON object of any format version.

    Call it under `reporting_damage`. `verify` also has each model classify its own centres.
    """
    if stored["format"] != FORMAT:
        raise InputError("it has another format")
    check_format_version(stored["version"])
    return version1.read(stored) if stored["version"] <= 1 else current.read(stored, verify)


def check_format_version(version: object) -> None:
    """Stop unless this release can read that format version."""
    if type(version) is not int:
        raise InputError("it has another format")
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"has format version {version}, and this release reads up to {FORMAT_VERSION}"
        )


@contextmanager
def reporting_damage(what: object) -> Iterator[None]:
    """Turn any error in reading stored data into a message that `what` is damaged."""
    try:
        with np.errstate(all="ignore"):
            yield
    except NewerFormatError as error:
        raise InputError(f"{what} {error}. Upgrade GeoDemo Cluster.") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{what} is damaged, or is not a GeoDemo model: {cause}.") from None


def read_scheme(path: FilePath) -> Scheme:
    """Read a model file."""
    try:
        with open(path, "rb") as file:
            if file.read(len(GEOPACKAGE_HEADER)) == GEOPACKAGE_HEADER:
                raise InputError(
                    f"{path} is a layer, which only QGIS can use as a model. Give the model file "
                    "that the same run can write."
                )
        with reporting_damage(path):
            if Path(path).stat().st_size > MAX_FILE_BYTES:
                raise InputError("it is over 100 MB")
            return scheme_from_stored(json.loads(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"Could not read the model {path}: {error.strerror}.") from None


def write_scheme(scheme: Scheme, path: FilePath) -> None:
    """Write a model file. An earlier file is replaced only by a whole one."""
    target = Path(path).resolve()
    staged = target.parent / f".{target.name}.{os.getpid()}.part"
    try:
        staged.write_text(scheme_to_text(scheme), encoding="utf-8")
        staged.replace(target)
    except OSError as error:
        raise SaveError(f"Could not save the model as {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            staged.unlink()
