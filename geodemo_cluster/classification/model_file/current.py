"""Format version 3, and version 2, whose variables lack `unit` and `per`."""

from collections.abc import Sequence
from dataclasses import replace

from ...checks import check_choice, check_number, check_whole
from ...data.reading import Reading
from ...data.variables import COLUMNS, FAR_ABOVE_100, TRANSFORMS, PreparedField, ScoreTerm, Variable
from ...engine.estimator import Estimator
from ...engine.scaling import SCALINGS
from ...errors import InputError
from ..edit_steps import Merge, Split
from ..fitted_range import FittedRange
from ..level import Group, Level
from ..regrouping import regroup
from ..scheme import MAX_LEVELS, Edits, Scheme
from . import parts
from .parts import Stored, check_type, read_figures, read_texts, to_json_types
from .steps import read_step, write_step

DIGITS = 8  # of the figures that only describe


def write(scheme: Scheme) -> Stored:
    """Convert a classification to a JSON object."""
    return {
        "variables": list(map(write_variable, scheme.variables)),
        "ranges": [r and _write_range(r) for r in scheme.ranges],
        "means": _rounded(scheme.means),
        "deviations": _rounded(scheme.deviations),
        "population": scheme.population,
        "reading": scheme.reading.to_stored(),
        "context": parts.write_context(scheme.context),
        "scaling": scheme.scaling,
        "levels": list(map(_write_level, scheme.as_fitted().levels)),
        **({"edits": _write_edits(scheme)} if scheme.edits else {}),
        "notes": parts.write_notes(scheme.notes),
        "title": scheme.title,
        "credits": scheme.credits,
        "place": scheme.place,
    }


def read(stored: Stored, verify: bool) -> Scheme:
    """Read and check a classification. `verify` has each model classify its own centres."""
    variables = tuple(map(read_variable, stored["variables"]))
    names = {variable.name for variable in variables}
    ranges = tuple(None if each is None else _read_range(each) for each in stored["ranges"])
    if not len(names) == len(variables) == len(ranges):
        raise InputError("it names a field twice, or lacks its range")
    if stored["version"] == 2:
        # Only its means show which ratios are no percentages, and its `in_names` was on by default.
        variables = tuple(
            replace(
                variable,
                exceeds_base=bool(fitted and fitted.mean > FAR_ABOVE_100),
                in_names=variable.in_names and not variable.is_sensitive,
            )
            for variable, fitted in zip(variables, ranges, strict=True)
        )
    levels: list[Level] = []
    for each in stored["levels"]:
        levels.append(_read_level(each, names, levels[-1] if levels else None, verify))
    if not levels:
        raise InputError("it has no clusters")
    check_choice(stored["scaling"], "Its scaling", SCALINGS)
    edits = None
    if stored.get("edits") is not None:
        edits, levels = _read_edits(stored["edits"], names, levels, verify)
    return Scheme(
        variables,
        tuple(levels),
        check_type(stored["population"], str | None),
        Reading.from_stored(stored["reading"]),
        parts.read_context(stored["context"]),
        stored["scaling"],
        ranges,
        read_figures(stored["means"], len(variables)),
        read_figures(stored["deviations"], len(variables)),
        tuple(parts.read_notes(stored["notes"])),
        title=check_type(stored["title"], str),
        credits=check_type(stored["credits"], str),
        place=check_type(stored.get("place"), str | None),
        edits=edits,
    )


def write_variable(variable: Variable) -> Stored:
    """Convert a variable to a JSON object."""
    made = variable.prepared
    return {
        **{key: _column_value(key, getattr(variable, key)) for key in COLUMNS},
        "exceeds_base": variable.exceeds_base,
        "terms": [[t.name, t.transform, t.mean, t.slope] for t in variable.terms],
        "prepared": made
        and {
            "field": made.name,
            "transform": made.transform,
            "scaling": made.scaling,
            "origin": made.origin,
            "spread": made.spread,
        },
    }


def read_variable(stored: Stored) -> Variable:
    """Read and check a stored variable."""
    made = stored["prepared"]
    if made is not None:
        check_choice(made["transform"], "A transform", (*TRANSFORMS, None))
        check_choice(made["scaling"], "A scaling", SCALINGS)
        made = PreparedField(
            check_type(made["field"], str),
            made["transform"],
            made["scaling"],
            check_number(made["origin"], "An origin", -1e150, 1e150),
            check_number(made["spread"], "A spread", 0, 1e150, above=True),
        )
    # A column that is newer than the file takes its default.
    own = {key: stored[key] for key in COLUMNS if key in stored or key == "name"}
    for key, value in own.items():
        if COLUMNS[key] is not float:  # `Variable` checks its numbers
            check_type(value, COLUMNS[key])
    return Variable(
        **own,
        prepared=made,
        exceeds_base=check_type(stored.get("exceeds_base", False), bool),
        terms=tuple(_read_term(*each) for each in stored.get("terms", ())),
    )


def _read_term(name: object, transform: str, mean: float, slope: float) -> ScoreTerm:
    check_choice(transform, "A transform", TRANSFORMS)
    numbers = (check_number(each, "A score's term", -1e150, 1e150) for each in (mean, slope))
    return ScoreTerm(check_type(name, str), transform, *numbers)


def _column_value(column: str, value: object) -> object:
    if value is None or COLUMNS[column] not in (float, bool | None):
        return value
    return COLUMNS[column](value) if COLUMNS[column] is float else bool(value)


def _write_range(fitted: FittedRange) -> Stored:
    return {
        "low": fitted.low,
        "high": fitted.high,
        "mean": fitted.mean,
        "small": fitted.small,
        "is_whole": fitted.is_whole,
        "is_guessed": fitted.is_guessed,
    }


def _read_range(stored: Stored) -> FittedRange:
    low, high, mean = (
        check_number(stored[k], "A range", -1e300, 1e300) for k in ("low", "high", "mean")
    )
    flags = check_type(stored["is_whole"], bool), check_type(stored["is_guessed"], bool)
    return FittedRange(low, high, mean, check_type(stored["small"], int), *flags)


def _write_level(level: Level) -> Stored:
    stored = {"number": level.number, "groups": list(map(_write_group, level.groups))}
    if level.method is None:
        return stored | {"source": level.source}
    fits = {parent: parts.write_fit(model) for parent, model in level.models.items()}
    if top := level.models.get(""):
        fits[""] |= {"centres": to_json_types(top.centers_), "notes": parts.write_notes(top.notes_)}
    return stored | {
        **parts.write_method(level.method),
        "variables": list(level.variables),
        "neighbourhood": level.neighbourhood and parts.write_neighbourhood(level.neighbourhood),
        "fits": fits,
        "least_size": int(level.least_size),
        "total": level.total,
        "iterations": level.iterations,
        "converged": level.converged,
    }


def _read_level(stored: Stored, names: set[str], above: Level | None, verify: bool) -> Level:
    number = check_whole(stored["number"], "A level", 1, MAX_LEVELS)
    groups = tuple(_read_group(each, len(names)) for each in stored["groups"])
    parents = [str(group.code) for group in above.groups] if above else [""]
    runs = [g.parent for k, g in enumerate(groups) if not k or g.parent != groups[k - 1].parent]
    is_next = above is None or number == above.number + 1
    if not is_next or runs != parents or len({str(g.code) for g in groups} - {""}) < len(groups):
        raise InputError("its groups do not nest")
    if above is None and "source" in stored:
        return Level(number, groups, source=check_type(stored["source"], str))
    method, variables = parts.read_method(stored), tuple(read_texts(stored["variables"]))
    if len(names.intersection(variables)) < len(variables):
        raise InputError("it names a field twice, or one that it does not define")
    level, models = Level(number, groups), dict[str, Estimator]()
    for parent in parents:
        if (count := len(level.children(parent))) > 1 or not parent:
            models[parent] = parts.read_fit(
                stored["fits"][parent], method, variables, count, verify
            )
    links = parts.read_neighbourhood(stored["neighbourhood"]) if method.uses_geography else None
    return replace(
        Level(number, groups, method, variables, links, models),
        least_size=check_type(stored["least_size"], int),
        total=check_type(stored.get("total", 0), int),
        iterations=check_type(stored["iterations"], int),
        converged=check_type(stored["converged"], bool),
    )


def _write_edits(scheme: Scheme) -> Stored:
    return {
        "steps": [
            {"level": _write_level(step)} if isinstance(step, Level) else write_step(step)
            for step in scheme.steps
        ],
        "groups": [list(map(_write_group, level.groups)) for level in scheme.levels],
    }


def _read_edits(
    stored: Stored, names: set[str], fitted: list[Level], verify: bool
) -> tuple[Edits, list[Level]]:
    """Read the steps and the edited levels, and check that the one leads to the other."""
    levels, steps = list(fitted), list[Merge | Split | Level]()
    for each in stored["steps"]:
        if "level" in each:
            levels = [level for level in levels if level.number < each["level"]["number"]]
            levels.append(_read_level(each["level"], names, levels[-1], verify))
            steps.append(levels[-1])
        else:
            steps.append(step := read_step(each, names))
            levels = list(regroup(levels, step).levels)
    edited = []
    for index, each in enumerate(stored["groups"]):
        groups = tuple(_read_group(group, len(names)) for group in each)
        if [(g.code, g.parent) for g in groups] != [
            (g.code, g.parent) for g in levels[index].groups
        ]:
            raise InputError("its edits do not lead to its groups")
        edited.append(replace(levels[index], groups=groups))
    return Edits(tuple(fitted), tuple(steps), edited[-1].number), edited


def _write_group(group: Group) -> Stored:
    return {
        "code": group.code,
        "parent": group.parent,
        "name": group.name,
        "replaced_name": group.replaced_name,
        "colour": group.colour,
        "has_own_colour": group.has_own_colour,
        "description": group.description,
        "whereabouts": group.whereabouts,
        "fit_limit": group.fit_limit,
        "size": group.size,
        "population": group.population,
        "centre": _rounded(group.centre),
    }


def _read_group(stored: Stored, width: int) -> Group:
    parent, name, description = read_texts(
        [stored[key] for key in ("parent", "name", "description")]
    )
    colour = parts.read_colour(stored["colour"])
    size, (population,) = check_type(stored["size"], int), read_figures(stored["population"], 1)
    code, centre = check_type(stored["code"], int | str), read_figures(stored["centre"], width)
    is_own = check_type(stored["has_own_colour"], bool)
    replaced = check_type(stored.get("replaced_name"), str | None)
    limit = stored.get("fit_limit")
    return Group(
        *(code, parent, name, colour, description, size, population, centre, is_own, replaced),
        whereabouts=check_type(stored.get("whereabouts", ""), str),
        fit_limit=None if limit is None else check_number(limit, "A limit of fit", 0, 1e300),
    )


def _rounded(values: Sequence[float | None]) -> list[float | None]:
    return [value and float(f"{value:.{DIGITS}g}") for value in values]
