"""What both format versions store alike, and the checks that stored values must pass."""

from collections.abc import Sequence
from types import UnionType
from typing import Any

import numpy as np

from ...checks import Array, check_number
from ...data.contexts import Context
from ...engine.estimator import Estimator
from ...engine.fitted import Fitted
from ...engine.scaling import Scaler
from ...errors import InputError
from ...methods.catalogue import METHODS
from ...notes import Note
from ...weights.neighbourhood import Neighbourhood
from ..group_texts import COLOUR

Stored = dict[str, Any]  # a JSON object, whose values may be anything until they are checked
NOT_STORED = ("init", "init_memberships", "backend")  # they belong to one layer or one machine
NEIGHBOURHOOD_KEYS = (
    *("kind", "neighbours", "radius", "distance_decay", "population_power", "border_power"),
    *("population", "id_field", "order_field"),
    *("distance_origin", "distance_destination", "distance_value"),
    *("has_flows", "flow_origin", "flow_destination", "flow_value", "flow_power"),
)


def write_method(method: Estimator) -> Stored:
    """Store a method's name and parameters."""
    parameters = {k: v for k, v in method.get_params().items() if k not in NOT_STORED}
    parameters.setdefault("fuzzifier", "auto")  # the format has one for every method
    return {"method": type(method).__name__, "parameters": to_json_types(parameters)}


def read_method(stored: Stored) -> Estimator:
    """Make an unfitted method from its stored name and parameters."""
    kind, parameters = METHODS[stored["method"]], {**stored["parameters"]}
    if not kind.has_fuzzifier:
        parameters.pop("fuzzifier", None)
    method = kind(**parameters)
    method.check_parameters()
    return method


def write_fit(model: Estimator) -> Stored:
    """Store a fitted model's scaling and centres."""
    fitted = model.fitted_
    return to_json_types(
        {
            "used_fields": fitted.scaler.used,
            "means": fitted.scaler.means,
            "spreads": fitted.scaler.spreads,
            "radius": fitted.radius,
            "fuzzifier": fitted.m,
            "scaled_centres": fitted.V,
            "scales": fitted.scales,
            "incomplete_influence": fitted.incomplete_influence,
        }
    )


def read_fit(
    stored: Stored,
    method: Estimator,
    fields: Sequence[str],
    count: int,
    verify: bool = True,
) -> Estimator:
    """Make a fitted model of `count` clusters from a method and its stored fit."""
    used = np.array(stored["used_fields"])
    if used.dtype.kind != "i" or not np.array_equal(used, np.intersect1d(used, range(len(fields)))):
        raise InputError("its used fields are not among its fields")
    means = np.array(stored["means"], float).reshape(len(fields))
    _read_array(means[used], used.shape)
    fitted = Fitted(
        Scaler(used, means, _read_array(stored["spreads"], used.shape, positive=True)),
        check_number(stored["radius"], "Its radius", 1e-100, 1e100),
        check_number(stored["fuzzifier"], "Its fuzzifier", 1),
        _read_array(stored["scaled_centres"], (count, len(used))),
        {name: _read_scale(value, count) for name, value in stored["scales"].items()},
        check_type(stored.get("incomplete_influence", False), bool),
    )
    model = method.clone(n_clusters=count)
    model.check_parameters()
    model.restore(fitted, list(fields), verify)
    model.centers_ = fitted.scaler.unscale(fitted.V)
    if "centres" in stored:
        model.centers_ = np.array(stored["centres"], float).reshape(count, len(fields))
    model.notes_ = read_notes(stored.get("notes", []))
    return model


def write_notes(notes: Sequence[Note]) -> list[Stored]:
    return [{"code": n.code, "text": n.text, "warning": bool(n.warning)} for n in notes]


def read_notes(stored: object) -> list[Note]:
    return [
        Note(str(n["code"]), str(n["text"]), bool(n["warning"])) for n in check_type(stored, list)
    ]


def write_neighbourhood(neighbourhood: Neighbourhood) -> Stored:
    return to_json_types({key: getattr(neighbourhood, key) for key in NEIGHBOURHOOD_KEYS})


def read_neighbourhood(stored: Stored) -> Neighbourhood:
    return Neighbourhood(**{key: stored[key] for key in NEIGHBOURHOOD_KEYS})


def write_context(context: Context) -> Stored:
    return {
        "expression": context.expression,
        "shapes": to_json_types(context.shapes),
        "combine": context.combine,
        "is_given": context.is_given,
    }


def read_context(stored: Stored) -> Context:
    shapes = tuple((kind, name, first, second) for kind, name, first, second in stored["shapes"])
    is_given = check_type(stored.get("is_given", False), bool)
    return Context(shapes, check_type(stored["expression"], str), stored["combine"], is_given)


def to_json_types(value: object) -> Any:
    """Convert NumPy's types and tuples to JSON's, with None for NaN and infinity."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def check_type(value: object, kind: type | UnionType) -> Any:
    """Return a stored value, or stop if it is not of that type."""
    if not isinstance(value, kind):
        raise InputError(f"it holds {str(value)[:40]} where that cannot be")
    return value


def read_texts(values: object) -> list[str]:
    """Return a stored list of texts, or stop if it is anything else."""
    return [check_type(value, str) for value in check_type(values, list)]


def read_colour(value: object) -> str:
    """Return a stored colour. It goes into the styles of reports, so it may be nothing else."""
    colour: str = check_type(value, str)
    if colour and not COLOUR.fullmatch(colour):
        raise InputError("a colour is not like #0072b2")
    return colour


def read_figures(values: object, count: int) -> tuple[float | None, ...]:
    """Read `count` numbers that only describe, and may be absent."""
    return tuple(to_json_types(np.array(values, float).reshape(count)))


def _read_array(values: object, shape: tuple[int, ...], positive: bool = False) -> Array:
    """Read an array, or stop if it has another shape or impossible values."""
    array = np.array(values, float)
    if array.shape != shape or not (abs(array) < 1e150).all() or (positive and (array <= 0).any()):
        raise InputError("some of its numbers are missing or impossible")
    return array


def _read_scale(value: object, n_clusters: int) -> Array | float | None:
    """Read a number from 0 up, a positive one for each cluster, or an array for its method."""
    if not isinstance(value, list):
        return None if value is None else check_number(value, "A fitted scale", 0, 1e149)
    if np.ndim(value) == 3:
        return _read_array(value, (1, n_clusters, 1), positive=True)
    return _read_array(value, np.shape(value))
