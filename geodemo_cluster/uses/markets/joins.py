"""Joining customers to areas by code, directly or through a lookup table.

A field that the user did not choose is known by its name, or else by the codes that it matches.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...checks import Array
from ...data.areas import Areas
from ...data.observations import Observations
from ...errors import InputError
from ...notes import Note, counted
from .codes import SAMPLE, match_codes, patterns_of, spaced_code, unmatched_notes

NEAR_TIE = 0.8  # of the codes that the best field matches
SAME_NAME = "give the field of codes the same name as the areas' field that it refers to"


@dataclass(frozen=True)
class CodeJoin:
    """The place of each code of one `field` among the ids of another."""

    field: str
    id_field: str
    places: Array  # or -1
    notes: list[Note]

    @property
    def ids_met(self) -> int:
        return len(np.unique(self.places[self.places >= 0]))


def areas_of_codes(
    observed: Observations, customers: Areas, field: str, id_field: str | None, lookup: Areas | None
) -> tuple[Array, Array]:
    """Find each customer's area, or -1, and mark the areas that any code could lead to."""
    field = customers.field(field)
    codes = customers.labels(field)
    distinct = list(dict.fromkeys(codes))
    is_findable = np.ones(len(observed), bool)
    if lookup is not None:
        route, found, is_findable = _through_lookup(observed, field, distinct, id_field, lookup)
    elif join := _join_areas(observed, {field: distinct}, id_field):
        route, found = f"the areas' '{join.id_field}'", join.places
    else:
        own = f" The areas have codes such as {observed.stored(id_field)[0]}." if id_field else ""
        raise InputError(
            f"No code in '{field}' is that of an area. They are written like {patterns_of(codes)}."
            f"{own} For postcodes, give a lookup table from postcodes to areas"
            + ("." if id_field else f". Otherwise, {SAME_NAME}.")
        )
    observed.note([Note("customers_joined", f"The customers' '{field}' was matched to {route}.")])
    area_of = dict(zip(distinct, found.tolist(), strict=True))
    areas = np.array([area_of[code] for code in codes], np.intp)
    observed.note(unmatched_notes([codes[row] for row in np.flatnonzero(areas < 0).tolist()]))
    return areas, is_findable


def _join_areas(
    observed: Observations, columns: Mapping[str, Sequence[Hashable]], id_field: str | None
) -> CodeJoin | None:
    """Join the best of some `columns` of codes to the areas' `id_field`, or to their best field."""

    def join(field: str, own: str) -> CodeJoin:
        return CodeJoin(field, own, *match_codes(observed.stored(own), columns[field]))

    def named(field: str) -> list[CodeJoin]:
        own = id_field or observed.areas.find(field)
        is_usable = own and (id_field or len(columns) == 1 or _may_be_ids(observed, own))
        return [join(field, own)] if own and is_usable else []

    best = _best_join([each for field in columns for each in named(field)])
    for is_text in () if id_field else (True, False):
        if best:
            break
        fields = filter(
            observed.areas.is_text if is_text else observed.areas.is_whole, observed.areas.fields
        )
        own = [f for f in fields if _may_be_ids(observed, f) and not _numbers_rows(observed, f)]
        joins = (join(field, each) for each in own for field in columns)
        # Some numbers will match by luck.
        best = _best_join([each for each in joins if is_text or np.mean(each.places >= 0) > 0.5])
    if best:
        observed.note(best.notes)
    return best


def _may_be_ids(observed: Observations, field: str) -> bool:
    """Tell whether a field differs in all the areas that have it, and is no measure of them."""
    if field in observed.numbers:
        return False
    sample = observed.areas.typed(field)[observed.rows[:SAMPLE]].tolist()
    if 2 * len(set(sample)) < len(sample):
        return False
    ids = [text for cell in observed.stored(field) if (text := spaced_code(cell))]
    return len(set(ids)) == len(ids)


def _numbers_rows(observed: Observations, field: str) -> bool:
    """Tell whether a field only counts the rows, so that any small number would match it."""
    if not observed.areas.is_whole(field):
        return False
    numbers = np.sort(observed.areas.typed(field)[observed.rows])
    return bool(np.mean(np.diff(numbers) == 1) > 0.9) if len(numbers) > 1 else True


def _best_join(joins: Sequence[CodeJoin]) -> CodeJoin | None:
    """Take the join that meets most ids. Stop if another does nearly as well with other answers."""
    best = max(joins, key=lambda join: join.ids_met, default=None)
    if best is None or not best.ids_met:
        return None
    for other in joins:
        differs = (best.places != other.places) & (best.places >= 0) & (other.places >= 0)
        if other.ids_met >= NEAR_TIE * best.ids_met and differs.any():
            if best.field != other.field:
                raise InputError(
                    f"The lookup table's '{best.field}' and '{other.field}' both hold the areas' "
                    f"codes, and differ. Remove one, or {SAME_NAME}."
                )
            raise InputError(
                f"The codes in '{best.field}' fit both '{best.id_field}' and '{other.id_field}'. "
                f"To choose, {SAME_NAME}."
            )
    return best


def _through_lookup(
    observed: Observations,
    field: str,
    codes: Sequence[Hashable],
    id_field: str | None,
    lookup: Areas,
) -> tuple[str, Array, Array]:
    """Match codes to a lookup table's rows, and those to the areas.

    Returns the fields that were used, each code's area, and marks on the areas that the table has.
    """
    fields = [each for each in lookup.fields if lookup.is_text(each) or lookup.is_whole(each)]
    key, key_of_row = _lookup_key(lookup, fields, field, codes)
    observed.note(key.notes)
    rows = np.flatnonzero(np.isin(key_of_row, key.places[key.places >= 0]))
    columns = {
        f: np.array(lookup.labels(f), object)[rows].tolist() for f in fields if f != key.id_field
    }
    if not (join := _join_areas(observed, columns, id_field)):
        raise InputError(
            f"No field of the lookup table holds the areas' codes, in the rows whose "
            f"'{key.id_field}' the customers have. Check that it is for these areas."
        )
    keys, areas = key_of_row[rows][join.places >= 0], join.places[join.places >= 0]
    area_of = np.full(key_of_row.max() + 2, -1)  # the last is for codes that the table lacks
    distinct, first = np.unique(keys, return_index=True)
    area_of[distinct] = areas[first]
    if split := len(np.unique(keys[area_of[keys] != areas])):
        text = (
            f"The lookup table gives several areas for {counted(split, 'code')}, and the first "
            "was taken. Keep one row for each code, for the area that holds most of it."
        )
        observed.note([Note("customers_split_codes", text, True)])
    is_findable = np.ones(len(observed), bool)
    # A table of just the customers' codes lacks an area only because nobody there buys.
    if len(rows) < len(key_of_row):
        others = list(dict.fromkeys(lookup.labels(join.field)))
        places = match_codes(observed.stored(join.id_field), others)[0]
        is_findable = np.isin(np.arange(len(observed)), np.append(places, areas))
    route = f"the lookup table's '{key.id_field}', and its '{join.field}' to the areas'"
    return f"{route} '{join.id_field}'", area_of[key.places], is_findable


def _lookup_key(
    lookup: Areas, fields: Sequence[str], field: str, codes: Sequence[Hashable]
) -> tuple[CodeJoin, Array]:
    """Join the codes to the lookup table's best field, and number its rows by their keys."""

    def promise(key: str) -> tuple[bool, bool, int]:
        variety = len(set(lookup.typed(key)[:SAMPLE].tolist()))
        return key == lookup.find(field), lookup.is_text(key), variety

    best: tuple[CodeJoin, Array] | None = None
    for key in sorted(fields, key=promise, reverse=True):
        cells = lookup.labels(key)
        spellings = {cell: spaced_code(cell) for cell in dict.fromkeys(cells)}
        number = {text: k for k, text in enumerate(dict.fromkeys(spellings.values()))}
        join = CodeJoin(field, key, *match_codes([*number], codes))
        if join.ids_met > (best[0].ids_met if best else 0):
            best = join, np.array([number[spellings[cell]] for cell in cells])
        if np.mean(join.places >= 0) > NEAR_TIE and any(promise(key)[:2]):
            break
    if best is None:
        raise InputError(
            f"No field of the lookup table holds the codes in '{field}', which are written like "
            f"{patterns_of(codes)}."
        )
    return best
