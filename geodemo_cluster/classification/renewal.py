"""The values that an edit gives to the fields of an existing result."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..errors import InputError
from .assignment import Assignment, code_column
from .level import Level
from .output_fields import OutputColumn, find_output_field
from .read_result import ResultFields, match_codes, read_numbers
from .scheme import Scheme
from .typed_codes import read_typed_codes


def renewed_columns(
    earlier: Scheme, found: Assignment, fields: ResultFields
) -> dict[int, list[OutputColumn]]:
    """Make the columns of a result that was `earlier` and is now `found`, by level and by key.

    Those are the ones that it has in `fields`, and one for each cluster in place of u_1 and the
    like. No edit changes a `status`.
    """
    columns, before = {}, read_typed_codes(earlier, found.observed.areas, fields).before
    for level in found.scheme.levels:
        own, (code, name) = fields[level.number], found.level_columns(level.number)
        made = [replace(code, name="cluster"), replace(code, name="code")]
        made.append(replace(name, name="cl_name"))
        if level is found.scheme.levels[0] and found.top is not None:
            taken = {"status", *(column.name for column in made)}
            made += [column for column in found.columns() if column.name not in taken]
        else:
            rows = found.observed.rows
            made += _unless_regrouped(earlier, found, level, own, before[level.number][rows])
        kinds = set(map(find_output_field, own)) - {None}
        columns[level.number] = [
            column
            for column in made
            if column.name in own
            or (_is_by_cluster(column.name) and find_output_field(column.name) in kinds)
        ]
    return columns


def _is_by_cluster(key: str) -> bool:
    return key.rpartition("_")[2].isdecimal()


def _unless_regrouped(
    earlier: Scheme, found: Assignment, level: Level, fields: Mapping[str, str], before: Array
) -> list[OutputColumn]:
    """Renew the fields that sum up memberships which the table lacks.

    They are emptied for the areas that moved, or whose group or runner-up was merged or split.
    """
    observed, labels = found.observed, found.labels[level.number]
    olds = earlier.level(level.number).groups
    if any(map(_is_by_cluster, fields)) and len(olds) != len(level.groups):
        raise InputError(
            f"'{observed.areas.name}' has lost some of its memberships, so the others cannot "
            "follow an edit. Apply the classification to it again, or remove them all."
        )
    shared = np.zeros((len(olds) + 1, len(level.groups) + 1), int)
    np.add.at(shared, (before, labels), 1)
    heirs = shared.argmax(axis=1)
    is_whole = (shared > 0).sum(axis=1) == 1
    if len(olds) == len(level.groups) and (heirs[:-1] == np.arange(len(olds))).all():
        is_whole[:] = True  # some areas may have moved, but no group has changed
    else:
        is_whole &= np.bincount(heirs, shared.any(axis=1), shared.shape[1])[heirs] == 1
    heirs = np.where(is_whole & (heirs < len(level.groups)), heirs, -1)
    is_kept, columns = heirs[before] == labels, []
    if "second" in fields:
        codes = observed.stored(fields["second"])
        positions = match_codes(olds, codes)
        rivals = np.array([positions.get(code, -1) for code in codes], np.intp)
        is_kept &= (rivals < 0) | (heirs[rivals] >= 0)
        columns.append(code_column("second", level.groups, np.where(is_kept, heirs[rivals], -1)))
    for key in ("u_max", "entropy"):
        if key in fields:
            values = read_numbers(observed, [fields[key]])[:, 0]
            columns.append(OutputColumn(key, float, np.where(is_kept, values, np.nan)))
    return [replace(column, values=observed.for_all_rows(column.values)) for column in columns]
