"""Fitted models as versioned JSON. Reading one runs no code from it."""

import json
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .checks import Array, check_number
from .engine.estimator import Estimator, Fitted
from .engine.scaling import Scaler
from .errors import InputError
from .methods.catalogue import METHODS
from .notes import Note
from .version import __version__

FORMAT, VERSION = "geodemo-model", 1
LARGEST_FILE = 100e6
NOT_STORED = ("init", "init_memberships", "backend")  # they belong to one layer or one machine


@dataclass
class SavedModel:
    model: Estimator
    names: list[str] = field(default_factory=list)  # of the clusters
    recipe: dict[str, Any] = field(default_factory=dict)  # how the caller built weights and context

    def to_text(self) -> str:
        self.model.check_fitted()
        model, fitted = self.model, self.model.fitted_
        if len(_texts(self.names)) not in (0, model.n_clusters):
            raise InputError(f"Give a name for each of the {model.n_clusters} clusters, or none.")
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "made_by": __version__,
            "method": type(model).__name__,
            "parameters": {k: v for k, v in model.get_params().items() if k not in NOT_STORED},
            "fields": model.feature_names_in_,
            "used_fields": fitted.scaler.used,
            "means": fitted.scaler.means,
            "spreads": fitted.scaler.spreads,
            "radius": fitted.radius,
            "fuzzifier": fitted.m,
            "scaled_centres": fitted.V,
            "centres": model.centers_,
            "scales": fitted.scales,
            "notes": [asdict(note) for note in model.notes_],
            "names": self.names,
            "recipe": self.recipe,
        }
        return json.dumps(_plain(stored), indent=1, ensure_ascii=False, allow_nan=False)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "SavedModel":
        try:
            if Path(path).stat().st_size > LARGEST_FILE:
                raise InputError("it is over 100 MB")
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FORMAT or type(stored["version"]) is not int:
                raise InputError("it has another format")
            if stored["version"] <= VERSION:
                with np.errstate(all="ignore"):
                    return cls._from_stored(stored)
        except OSError as error:
            raise InputError(f"Could not read the model {path}: {error.strerror}.") from None
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise InputError(f"{path} is damaged, or is not a GeoDemo model: {cause}.") from None
        raise InputError(
            f"The model {path} has format version {stored['version']}, and this release reads up "
            f"to {VERSION}. Upgrade GeoDemo Cluster."
        )

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> "SavedModel":
        model = METHODS[stored["method"]](**stored["parameters"])
        model.check_parameters()
        fields, names, c = _texts(stored["fields"]), _texts(stored["names"]), model.n_clusters
        if len(set(fields)) < len(fields):
            raise InputError("it names a field twice")
        used = np.array(stored["used_fields"])
        if used.dtype.kind != "i" or not np.array_equal(
            used, np.intersect1d(used, range(len(fields)))
        ):
            raise InputError("its used fields are not among its fields")
        if len(names) not in (0, c) or not isinstance(stored["recipe"], dict):
            raise InputError("its names or recipe do not fit")
        means = np.array(stored["means"], float).reshape(len(fields))
        _numbers(means[used], used.shape)
        fitted = Fitted(
            Scaler(used, means, _numbers(stored["spreads"], used.shape, positive=True)),
            check_number(stored["radius"], "Its radius", 1e-100, 1e100),
            check_number(stored["fuzzifier"], "Its fuzzifier", 1),
            _numbers(stored["scaled_centres"], (c, len(used))),
            {name: _scale(value, c) for name, value in stored["scales"].items()},
        )
        model.restore(fitted, fields)
        model.centers_ = np.array(stored["centres"], float).reshape(c, len(fields))
        model.notes_ = [
            Note(str(n["code"]), str(n["text"]), bool(n["warning"])) for n in stored["notes"]
        ]
        return cls(model, names, stored["recipe"])


def save_model(model: Estimator, path: str | PathLike[str], names: list[str] | None = None) -> None:
    Path(path).write_text(SavedModel(model, list(names or [])).to_text(), encoding="utf-8")


def load_model(path: str | PathLike[str]) -> Estimator:
    """A model that can `classify` and `predict`."""
    return SavedModel.read(path).model


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _texts(values: Any) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError("a list of names holds something else")
    return values


def _numbers(values: Any, shape: tuple[int, ...], positive: bool = False) -> Array:
    array = np.array(values, float)
    if array.shape != shape or not (abs(array) < 1e150).all() or (positive and (array <= 0).any()):
        raise InputError("some of its numbers are missing or impossible")
    return array


def _scale(value: Any, n_clusters: int) -> Any:
    if isinstance(value, list):
        return _numbers(value, (1, n_clusters, 1), positive=True)
    return None if value is None else float(_numbers(value, (), positive=True))
