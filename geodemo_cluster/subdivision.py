"""Dividing each cluster again, into nested groups with codes such as 1, 1a and 1a1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from string import ascii_lowercase
from typing import Any

import numpy as np

from .checks import Array, as_table, check_whole
from .compute import progress
from .engine.estimator import Estimator
from .engine.screening import Status
from .errors import CollapseError, InputError
from .notes import Note
from .weights import Weights


@dataclass(frozen=True)
class Subdivision:
    """Arrays have an entry for each area. Memberships are within the area's parent."""

    codes: list[str]
    parents: list[str]  # of each code
    labels: Array  # positions in `codes`, or -1
    runners_up: Array
    certainty: Array
    entropy: Array
    status: Array
    notes: list[Note]


def code_order(code: str) -> list[tuple[int, Any]]:
    """A key that sorts 2 before 10, and 1a2 before 1a10."""
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in re.split(r"(\d+)", code)]


def subdivide(
    model: Estimator, X: Any, parents: Sequence[Any], weights: Weights | None = None
) -> Subdivision:
    """Fit `model` within each parent, on that parent's own scaling. None, NaN and -1 are no parent.

    A parent with too few distinct areas stays whole, with a note.
    """
    check_whole(model.n_clusters, "The number of subgroups", 2, len(ascii_lowercase))
    model.check_parameters()
    table, (names, of_area) = as_table(X), number_groups(parents)
    n = len(table.values)
    if len(of_area) != n or not names:
        raise InputError("Every area needs a parent or None, and some must have a parent.")
    if model.uses_geography and (weights is None or weights.n_areas != n):
        raise InputError("This method needs spatial weights for the same areas.")
    found = Subdivision(
        [],
        [],
        labels=np.full(n, -1),
        runners_up=np.full(n, -1),
        certainty=np.full(n, np.nan),
        entropy=np.full(n, np.nan),
        status=np.full(n, Status.NO_PARENT),
        notes=[],
    )
    for index, name in enumerate(names):
        inside, first = of_area == index, len(found.codes)
        marks = ascii_lowercase if name[-1].isdecimal() else [str(k) for k in range(1, 27)]
        try:
            with progress.stage(index / len(names), (index + 1) / len(names)):
                fitted = model.clone().fit_quietly(table, weights=weights, context=inside)
        except (InputError, CollapseError) as error:
            count, notes = 1, [Note("undivided", f"It stays whole. {error}", True)]
            present = (~np.isnan(table.values[inside])).mean(axis=1)
            found.status[inside] = np.select(
                [present == 1, present >= 0.5],
                [Status.COMPLETE, Status.PARTIAL],
                Status.TOO_FEW_VALUES,
            )
            done = inside & (found.status <= Status.PARTIAL)
            found.labels[done], found.certainty[done], found.entropy[done] = first, 1, 0
        else:
            count, notes, result = model.n_clusters, fitted.notes_, fitted.result_
            done, found.status[inside] = result.classified, result.status[inside]
            found.labels[done] = first + result.labels[done]
            found.runners_up[done] = first + result.runners_up[done]
            found.certainty[done] = result.memberships[done].max(axis=1)
            found.entropy[done] = result.entropy[done]
        found.codes.extend(name + mark for mark in marks[:count])
        found.parents.extend([name] * count)
        found.notes.extend(Note(n.code, f"Cluster {name}: {n.text}", n.warning) for n in notes)
    if len(set(found.codes)) < len(found.codes):
        raise InputError("The parents' codes are too alike: their subgroups would share a code.")
    return found


def number_groups(values: Sequence[Any], most: int = 1000) -> tuple[list[str], Array]:
    """The distinct values as sorted text, and each value's position among them, or -1."""

    def spelled(value: Any) -> str:
        if isinstance(value, Real):
            number = float(value)
            return (
                ""
                if number == -1 or number != number
                else str(int(number))
                if number % 1 == 0
                else str(value)
            )
        return "" if value is None or repr(value) == "<NA>" else str(value).strip()

    texts = [spelled(value) for value in values]
    names = sorted(set(texts) - {""}, key=lambda code: (code_order(code), code))
    if len(names) > most:
        raise InputError(
            f"The cluster field has {len(names):,} different values, and the limit is {most:,}."
        )
    positions = {name: index for index, name in enumerate(names)}
    return names, np.array([positions.get(text, -1) for text in texts], int)
