"""An assignment from the fields of a result, as they now are. Nothing is fitted or classified."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.observations import Observations
from ..engine.classification import Classification
from ..engine.estimator import Estimator
from ..engine.screening import Status
from ..errors import InputError
from ..notes import Note, counted, listed
from .apply import read_level
from .assignment import Assignment
from .output_fields import BY_AREA
from .result_fields import ResultFields, own_population, stored_numbers
from .scheme import Scheme


def read_assignment(scheme: Scheme, areas: Areas, fields: ResultFields) -> Assignment:
    """Levels below the lowest that has a field are left out."""
    coded = [level.number for level in scheme.levels if "cluster" in fields.get(level.number, {})]
    if not coded:
        raise InputError(f"'{areas.name}' no longer has the field that held its clusters.")
    scheme, observed = scheme.down_to(coded[-1]), _observe(scheme, areas)
    labels: dict[int, Array] = {}
    for level in reversed(scheme.levels):
        if level.number in coded:
            labels[level.number] = read_level(level, observed, fields[level.number]["cluster"])
        else:
            lower = scheme.down_to(level.number + 1)
            labels[level.number] = lower.labels_upwards(labels[level.number + 1])[level.number]
    top = scheme.levels[0].number
    for level in scheme.levels[1:]:
        _drop_strays(scheme, labels, level.number, observed)
    if not (labels[top] >= 0).any():
        raise InputError(f"No area of '{areas.name}' has a cluster.")
    model = _with_stored_results(scheme, observed, labels[top], fields.get(top, {}))
    is_narrowed = scheme.context and (labels[top] < 0).any()
    context = 1.0 * (labels[top] >= 0) if is_narrowed else None
    return Assignment(scheme, observed, labels, model, context=context).described()


def _observe(scheme: Scheme, areas: Areas) -> Observations:
    population = own_population(scheme, areas)
    observed = Observations(
        areas,
        scheme.variables,
        scheme.reading,
        population,
        optional={variable.name for variable in scheme.variables},
        trust_prepared=bool(areas.preparation),
        is_fitted=True,
    )
    is_empty = np.isnan(observed.real.values).all(axis=0)
    lost = [f"'{v.title}'" for v, empty in zip(scheme.variables, is_empty, strict=True) if empty]
    if is_empty.all():
        raise InputError(
            f"'{areas.name}' no longer has the fields of its variables: {listed(lost)}."
        )
    if lost:
        text = f"The layer has no values for {listed(lost)}, so there are no figures for them."
        observed.note([Note("data_lost_variables", text, True)])
    if scheme.population and not population:
        text = f"The layer has no field '{scheme.population}', so means count all areas alike."
        observed.note([Note("data_lost_population", text, True)])
    return observed


def _drop_strays(
    scheme: Scheme, labels: dict[int, Array], number: int, observed: Observations
) -> None:
    """An area that was moved to another cluster is no longer in its old one's groups."""
    parents = scheme.down_to(number).labels_upwards(labels[number])[number - 1]
    strays = (labels[number] >= 0) & (parents != labels[number - 1])
    if strays.any():
        labels[number] = np.where(strays, -1, labels[number])
        text = (
            f"Left out of the figures of level {number}, for a code that does not lie within that "
            f"of the level above: {counted(int(strays.sum()), 'area')}."
        )
        observed.note([Note("data_stray_codes", text, True)])


def _with_stored_results(
    scheme: Scheme, observed: Observations, labels: Array, fields: Mapping[str, str]
) -> Estimator | None:
    """The top level's model, with the layer's memberships if it still has them all."""
    level = scheme.levels[0]
    keys = [f"u_{k}" for k in range(1, len(level.groups) + 1)]
    if "" not in level.models or not fields.keys() >= set(keys):
        return None
    model = level.models[""].without_results()
    memberships = stored_numbers(observed, [fields[key] for key in keys])
    if (np.isnan(memberships).any(axis=1) & (labels >= 0)).any():
        return None
    used = observed.table([level.variables[j] for j in model.fitted_.scaler.used])
    status = np.where(np.isnan(used.values).any(axis=1), Status.PARTIAL, Status.COMPLETE)
    status[labels < 0] = Status.TOO_FEW_VALUES
    result = Classification(status, {"memberships": memberships}, np.nan)
    by_area = {
        key: stored_numbers(observed, [fields[name]])[:, 0]
        for key, name in BY_AREA.items()
        if name in fields
    }
    model.result_, model.labels_ = replace(result, by_area=by_area), labels
    return model
