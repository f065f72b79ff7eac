"""Reading a result as it now is: its fields, codes, groups, memberships and names.

Publish, the tools that use a classification and the Explorer all read through this file.
"""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..data.areas import Areas
from ..data.observations import Observations
from ..data.reading import Reading
from ..engine.classification import Classification
from ..engine.screening import Status
from ..errors import InputError
from ..notes import Note, counted, listed
from .assignment import Assignment
from .colours import palette
from .level import Group, Level
from .output_fields import BY_AREA, BY_CLUSTER, LEVEL_FIELDS, POOR_FIT
from .replay import holding
from .scheme import Scheme
from .subdivision import format_code, index_codes, read_codes
from .typed_names import find_typed_names

# By level: the top level's name for each output field, and the field that holds it.
ResultFields = Mapping[int, Mapping[str, str]]


def find_fields(areas: Areas, recorded: ResultFields | None = None) -> tuple[ResultFields, int]:
    """Find the fields of the last classification in a table, and the level that it shows.

    Those that were `recorded` with the table count first. Others are known by their names.
    """
    fields, own_level = _fields_by_name(areas)
    if recorded:
        fields = {level: names for level, names in fields.items() if level < min(recorded)}
        for level, names in recorded.items():
            if names.get("cluster") in areas.fields:
                fields[level] = {key: name for key, name in names.items() if name in areas.fields}
    return fields, own_level


def _fields_by_name(areas: Areas) -> tuple[dict[int, dict[str, str]], int]:
    """Recognise output fields by their usual names, which may end in _b, _c and so on."""
    names = {name.lower(): name for name in areas.fields}
    suffixes = [m[1] for name in names if (m := re.fullmatch("cluster(|_[b-z])", name))]
    if not suffixes:
        return {}, 1
    top = [s for s in suffixes if f"u_1{s}" in names or f"cl_name{s}" in names] or suffixes[:1]
    # Subdividing adds codes with a membership. Codes alone are those of a check of stability.
    after = suffixes[suffixes.index(top[-1]) + 1 :]
    below, order = [s for s in after if f"u_max{s}" in names], list(names)
    refitted = tuple(s for s in after if s and s not in below)
    later = [n for n in order[order.index(f"cluster{top[-1]}") :] if not n.endswith(refitted)]
    own = (re.fullmatch(rf"(cluster|cl_name|status|u_\d+){top[-1]}", name) for name in later)
    fields = {1: {m[1]: names[m[0]] for m in own if m}}
    for level in (2, 3):
        for key, usual in zip(LEVEL_FIELDS[1], LEVEL_FIELDS[level], strict=True):
            if found := [name for name in later if re.fullmatch(f"{usual}(_[b-z])?", name)]:
                fields.setdefault(level, {})[key] = names[found[-1]]
    if len(fields) == 1:
        fields |= {level: {"cluster": names[f"cluster{s}"]} for level, s in enumerate(below[:2], 2)}
    fields = {level: each for level, each in fields.items() if "cluster" in each}
    return fields, max(fields) if below else 1


def own_population(scheme: Scheme | None, areas: Areas) -> str | None:
    """Return the classification's field of population, if the table still has it."""
    return scheme.population if scheme and areas.find(scheme.population or "") else None


def match_codes(groups: Sequence[Group], values: Iterable[object]) -> dict[object, int]:
    """Find the position of the group that each distinct value stands for.

    An empty value gets -1. A value that is no group's code is left out.
    """
    positions = {str(group.code): index for index, group in enumerate(groups)} | {"": -1}
    return {
        value: position
        for value, code in read_codes(values).items()
        if (position := positions.get(format_code(value), positions.get(code))) is not None
    }


def read_level(level: Level, observed: Observations, field: str | None = None) -> Array:
    """Read each area's position among a level's groups, and stop at a code that it lacks."""
    field = field or str(level.source)
    values = observed.stored(field)
    positions = match_codes(level.groups, values)
    if unknown := sorted(map(format_code, set(values) - positions.keys())):
        raise InputError(
            f"Field '{field}' holds codes that the classification does not have: {listed(unknown)}."
        )
    return np.array([positions[value] for value in values])


def read_groups(
    observed: Observations, fields: Mapping[str, str], known: tuple[Group, ...]
) -> tuple[tuple[Group, ...], Array]:
    """Read one level's groups and each area's position among them, whatever codes it holds.

    They are the `known` groups if those cover the codes. Otherwise there is one for each code.
    """
    values = observed.stored(fields["cluster"])
    codes, _ = index_codes(read_codes(values).values())
    if not codes:
        raise InputError(f"No area has a value in '{fields['cluster']}'.")
    groups, positions = known, match_codes(known, values)
    if not positions.keys() >= set(values):
        are_numbers = all(re.fullmatch(r"0|[1-9]\d{0,8}", code) for code in codes)
        new = [
            Group(int(code) if are_numbers else code, colour=colour)
            for code, colour in zip(codes, palette(len(codes)), strict=True)
        ]
        cells = observed.stored(fields["cl_name"]) if "cl_name" in fields else []
        names, _ = find_typed_names(new, zip(values, cells, strict=False))
        by_code = {str(group.code): group for group in known}
        groups = tuple(
            by_code.get(str(group.code)) or replace(group, name=names.get(group.code, ""))
            for group in new
        )
        positions = match_codes(groups, values)
    return groups, np.array([positions[value] for value in values], np.intp)


def read_memberships(
    observed: Observations,
    fields: Mapping[str, str],
    groups: Sequence[Group],
    fitted: Sequence[Group],
) -> Array | None:
    """Read a column of memberships for each group, or give None if a field is missing.

    The fields are those of the `fitted` groups. Without those, they go by code.
    """
    by_code = dict(zip((g.code for g in fitted), membership_keys(fitted, fields), strict=False))
    keys = [by_code.get(group.code, "") if fitted else f"u_{group.code}" for group in groups]
    if not fields.keys() >= set(keys):
        return None
    return read_numbers(observed, [fields[key] for key in keys])


def membership_keys(
    groups: Sequence[Group], fields: Container[str], pattern: str = "u_{}"
) -> list[str]:
    """List the fields that hold a value for each cluster, or none if one is missing.

    They are numbered by the clusters' codes, or else by their order.
    """
    for numbers in ([group.code for group in groups], range(1, len(groups) + 1)):
        if all(pattern.format(number) in fields for number in numbers):
            return [pattern.format(number) for number in numbers]
    return []


def read_numbers(observed: Observations, fields: Sequence[str]) -> Array:
    """Read a column for each output field, with NaN for NULL. No-data codes do not apply."""
    areas = observed.areas
    cells = Reading(decimal_mark=".").read(areas.columns(fields), areas.describe_row)
    return np.column_stack([cells.values[field][observed.rows] for field in fields])


def with_typed_names(
    scheme: Scheme, areas: Areas, fields: ResultFields, settled: Container[str] = ()
) -> tuple[Scheme, list[Note]]:
    """Give the groups the names that were typed into the table, and return notes on them.

    Groups whose codes are `settled` keep their names.
    """
    names, notes = {}, []
    for level in scheme.levels:
        own = [fields.get(level.number, {}).get(key, "") for key in ("cluster", "cl_name")]
        if all(field in areas.fields for field in own):
            cells = zip(areas.labels(own[0]), areas.labels(own[1]), strict=True)
            typed, said = find_typed_names(level.groups, cells, settled)
            names.update(typed)
            notes += said
    return scheme.edited(names) if names else scheme, notes


def read_assignment(scheme: Scheme, areas: Areas, fields: ResultFields) -> Assignment:
    """Read a whole result, with the groups' figures as its areas now give them.

    Levels below the lowest that has a field are left out.
    """
    coded = [level.number for level in scheme.levels if "cluster" in fields.get(level.number, {})]
    if not coded:
        raise InputError(f"'{areas.name}' no longer has the field that held its clusters.")
    scheme, observed = scheme.down_to(coded[-1]), observe_result(scheme, areas)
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
    return with_stored_results(scheme, observed, labels, fields).described()


def observe_result(scheme: Scheme, areas: Areas) -> Observations:
    """Measure the variables that the table still has, and warn of those that it has lost."""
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
    """Take an area that was moved to another cluster out of its old one's groups."""
    parents = scheme.down_to(number).labels_upwards(labels[number])[number - 1]
    strays = (labels[number] >= 0) & (parents != labels[number - 1])
    if strays.any():
        labels[number] = np.where(strays, -1, labels[number])
        text = (
            f"Left out of the figures of level {number}, for a code that does not lie within that "
            f"of the level above: {counted(int(strays.sum()), 'area')}."
        )
        observed.note([Note("data_stray_codes", text, True)])


def with_stored_results(
    scheme: Scheme, observed: Observations, labels: dict[int, Array], fields: ResultFields
) -> Assignment:
    """Pair the areas' labels with the table's memberships, if it still has them all."""
    level = scheme.levels[0]
    top, own = labels[level.number], fields.get(level.number, {})
    context = 1.0 * (top >= 0) if scheme.context and (top < 0).any() else None
    found = Assignment(scheme, observed, labels, context=context)
    if "status" in own:
        found = replace(
            found, poor_fits=np.array(observed.stored(own["status"]), object) == POOR_FIT
        )
    by_cluster = {
        name: read_numbers(observed, [own[key] for key in keys])
        for name, pattern in {"memberships": "u_{}", **BY_CLUSTER}.items()
        if (keys := membership_keys(level.groups, own, pattern))
    }
    memberships = by_cluster.get("memberships")
    if "" not in level.models or memberships is None or np.isnan(memberships[top >= 0]).any():
        return found
    used = observed.table([level.variables[j] for j in level.models[""].fitted_.scaler.used])
    status = np.where(np.isnan(used.values).any(axis=1), Status.PARTIAL, Status.COMPLETE)
    status[top < 0] = Status.TOO_FEW_VALUES
    by_area = {
        key: read_numbers(observed, [own[name]])[:, 0]
        for key, name in BY_AREA.items()
        if name in own
    }
    codes = observed.stored(own["second"]) if "second" in own else [None] * len(top)
    positions = match_codes(level.groups, codes)
    second = np.array([positions.get(code, -1) for code in codes], np.intp)
    result = Classification(status, by_cluster, np.nan, by_area)
    return replace(found, model=holding(scheme, result, top, second))
