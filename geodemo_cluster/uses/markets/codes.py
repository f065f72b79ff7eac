"""Matching customers' codes to areas: as people type them, and through a lookup table."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from ...checks import Array
from ...data.areas import Areas
from ...data.observations import Observations
from ...errors import InputError
from ...notes import Note, counted, listed
from ...weights.joining import leading_zero_notes, match_ids

Choice = TypeVar("Choice")

TABLE = "customer list"
SEPARATORS = re.compile(r"[\s_/‐–]+|(?<=\w)-|(?<=\s)-")
OUTWARD = r"[A-Z]{1,2}\d[A-Z\d]?"
# A kind of ids, and where a longer postcode holds one. The first kind that fits is taken.
POSTCODES = [
    (re.compile(ids), re.compile(longer))
    for ids, longer in (
        (r"[A-Z]\d[A-Z]", r"([A-Z]\d[A-Z]) ?\d[A-Z][\dA-Z]"),  # Canadian, or London's W1A
        (OUTWARD, rf"({OUTWARD})(?: ?\d ?[A-Z]{{2}}| \d)"),  # British districts
        (rf"{OUTWARD} ?\d", rf"({OUTWARD} ?\d) ?[A-Z]{{2}}"),  # British sectors
        (r"[A-Z]{1,2}", r"([A-Z]{1,2})\d[A-Z\d]?(?: ?\d(?:[A-Z]{2})?)?"),  # British areas
        (r"\d{3,5}", r"(\d{3,5}) \d{3,4}|(\d{4,5})\d{4}|(\d{4}) ?[A-Z]{2}"),  # ZIP+4, and Dutch
    )
]
SAMPLE = 1000  # rows that show whether a field can hold ids
NEAR_TIE = 0.8  # of the codes that the best field matches


def areas_of_codes(
    observed: Observations, customers: Areas, field: str, id_field: str | None, lookup: Areas | None
) -> Array:
    """Find each customer's area, or -1. Fields that are not given are known by their cells."""
    field = customers.field(field)
    codes = customers.labels(field)
    distinct = list(dict.fromkeys(codes))
    if lookup is None:
        id_field, found = _best_id_field(observed, distinct, id_field, field)
        route = f"the areas' '{id_field}'"
    else:
        route, found = _through_lookup(observed, distinct, id_field, field, lookup)
    if (found < 0).all():
        example = (
            f" The areas have codes such as {observed.stored(id_field)[0]}." if id_field else ""
        )
        raise InputError(
            f"No code in '{field}' is that of an area. They are written like {_patterns(codes)}."
            f"{example} For postcodes, give a lookup table from postcodes to areas."
        )
    observed.note([Note("customers_joined", f"The customers' '{field}' was matched to {route}.")])
    area_of = dict(zip(distinct, found.tolist(), strict=True))
    areas = np.array([area_of[code] for code in codes], np.intp)
    observed.note(_unmatched_notes([codes[row] for row in np.flatnonzero(areas < 0).tolist()]))
    return areas


def match_codes(ids: Sequence[Hashable], codes: Sequence[Hashable]) -> tuple[Array, list[Note]]:
    """Find each code's place among the ids or -1, forgiving spaces and a postcode's longer form."""
    found, _, restored = match_ids(ids, codes, TABLE)
    notes = leading_zero_notes(restored, TABLE)
    if (failed := np.flatnonzero(found < 0)).size:
        respell = _respeller([str(each) for each in ids if each is not None])
        tried = [respell(codes[row]) for row in failed.tolist()]
        if any(tried):
            found[failed] = match_ids(ids, tried, TABLE)[0]
        if mended := int(np.sum(found[failed] >= 0)):
            text = "Matched by ignoring spaces and dashes, or by the start of a postcode: {}."
            notes.append(Note("customers_respelled", text.format(counted(mended, "code"))))
    return found, notes


def _spaced(code: object) -> str:
    """Write a code in capitals, with one space for each run of spaces and dashes."""
    if isinstance(code, float) and code.is_integer():
        code = int(code)
    return " ".join(SEPARATORS.sub(" ", "" if code is None else str(code).upper()).split())


def _respeller(ids: Sequence[str]) -> Callable[[object], str | None]:
    """Make a function from a typed code to the one id that it can mean, or to None."""
    spaced = [*map(_spaced, ids)]
    squeezed = [text.replace(" ", "") for text in spaced]
    uses = Counter(squeezed)
    place_of = {text: place for place, text in enumerate(squeezed) if uses[text] == 1}
    heads = {text.partition(" ")[0] for text in spaced if " " in text}
    sample = spaced[:: 1 + len(spaced) // SAMPLE]
    fits = (p for own, p in POSTCODES if np.mean([bool(own.fullmatch(s)) for s in sample]) > 0.9)
    longer = next(fits, None) if sample else None

    def respell(code: object) -> str | None:
        text = _spaced(code)
        if longer and (match := longer.fullmatch(text)):
            start = match[match.lastindex or 0].replace(" ", "")
            if start.isdecimal():  # which may have lost its zeros
                return start
            return ids[place_of[start]] if start in place_of else None
        place = place_of.get(text.replace(" ", ""))
        if place is None or text in heads:  # LS11 is a district, and not the sector LS1 1
            return None
        is_split_elsewhere = " " in text and " " in spaced[place] and text != spaced[place]
        return None if is_split_elsewhere else ids[place]

    return respell


def _id_fields(table: Areas, rows: Array, is_text: bool) -> list[str]:
    """List the fields of text, or of whole numbers, that seem to differ in all of some rows."""
    rows = rows[:: 1 + len(rows) // SAMPLE]
    fields = [f for f in table.fields if (table.is_text(f) if is_text else table.is_whole(f))]
    return [f for f in fields if len(set(table.typed(f)[rows].tolist())) > 0.9 * len(rows)]


def _best_match(
    tries: Iterable[tuple[Choice, Sequence[Hashable], Sequence[Hashable]]], rivals: str
) -> tuple[Choice, Array, list[Note]] | None:
    """Try some choices of ids and codes, and take the one in which most different ids are met.

    It stops if another does nearly as well with other answers.
    """
    scored = []
    for choice, ids, codes in tries:
        try:
            found, notes = match_codes(ids, codes)
        except InputError:  # its values repeat, so they are no ids
            continue
        scored.append((len(np.unique(found[found >= 0])), choice, found, notes))
    scored.sort(key=lambda each: -each[0])
    if not scored or not scored[0][0]:
        return None
    most, best, found, notes = scored[0]
    for count, other, theirs, _ in scored[1:]:
        if count >= NEAR_TIE * most and np.any((found != theirs) & (found >= 0) & (theirs >= 0)):
            raise InputError(f"The codes fit both {best!r} and {other!r}. {rivals}")
    return best, found, notes


def _best_id_field(
    observed: Observations, codes: Sequence[Hashable], id_field: str | None, name: str
) -> tuple[str | None, Array]:
    """Match codes to the areas' `id_field`, or to the field of that `name`, or to the best one."""
    areas, none = observed.areas, np.full(len(codes), -1)
    if chosen := id_field or areas.find(name):
        found, notes = match_codes(observed.stored(chosen), codes)
        if id_field or (found >= 0).any():
            observed.note(notes)
            return chosen, found
    remedy = "Give the field of codes the same name as the areas' field that it refers to."
    for is_text in (True, False):
        fields = [f for f in _id_fields(areas, observed.rows, is_text) if f not in observed.numbers]
        if best := _best_match(((f, observed.stored(f), codes) for f in fields), remedy):
            observed.note(best[2])
            return best[:2]
    return None, none


def _through_lookup(
    observed: Observations,
    codes: Sequence[Hashable],
    id_field: str | None,
    name: str,
    lookup: Areas,
) -> tuple[str, Array]:
    """Match codes to a lookup table's rows, and those to the areas. Also says by which fields."""
    remedy = "Keep only two fields in the lookup table: the customers' code and the area's."
    fields = [f for f in lookup.fields if lookup.is_text(f) or lookup.is_whole(f)]
    every_row = np.arange(len(lookup))
    keys = [*filter(None, [lookup.find(name)])]
    keys = (
        keys
        or _id_fields(lookup, every_row, True)
        or _id_fields(lookup, every_row, False)
        or fields
    )
    scored = []
    for key in keys:
        cells = lookup.labels(key)
        spellings = {cell: _spaced(cell) for cell in set(cells)}
        ids = list(dict.fromkeys(filter(None, spellings.values())))
        found, notes = match_codes(ids, codes)
        scored.append((int(np.sum(found >= 0)), key, cells, spellings, ids, found, notes))
        if (found >= 0).mean() > NEAR_TIE:
            break
    if not scored or not (best := max(scored, key=lambda each: each[0]))[0]:
        raise InputError(
            f"No field of the lookup table holds the codes in '{name}', which are written like "
            f"{_patterns(codes)}."
        )
    _, key, cells, spellings, ids, found, notes = best
    observed.note(notes)
    wanted = {ids[place]: place for place in found[found >= 0].tolist()}
    rows = [row for row, cell in enumerate(cells) if spellings[cell] in wanted]
    places = np.array([wanted[spellings[cells[row]]] for row in rows])
    targets = {f: np.array(lookup.labels(f), object)[rows].tolist() for f in fields if f != key}
    for is_text in (True, False):
        own = [id_field] if id_field else _id_fields(observed.areas, observed.rows, is_text)
        own = [f for f in own if f not in observed.numbers]
        pairs = [(target, f) for f in own for target in targets]
        pairs = [(a, b) for a, b in pairs if a.casefold() == b.casefold()] or pairs
        stored = {f: observed.stored(f) for f in own}
        if joined := _best_match((((a, b), stored[b], targets[a]) for a, b in pairs), remedy):
            break
    else:
        raise InputError(f"No field of the lookup table, besides '{key}', holds the areas' codes.")
    (target, id_field), areas, _ = joined
    area_of = _first_areas(places[areas >= 0], areas[areas >= 0], len(ids), observed)
    return f"the lookup table's '{key}', and its '{target}' to the areas' '{id_field}'", area_of[
        found
    ]


def _first_areas(places: Array, areas: Array, count: int, observed: Observations) -> Array:
    """Give each of `count` codes its first area in the lookup table, with a last entry of -1."""
    area_of = np.full(count + 1, -1)
    distinct, first = np.unique(places, return_index=True)
    area_of[distinct] = areas[first]
    if split := len(np.unique(places[area_of[places] != areas])):
        text = (
            f"The lookup table gives several areas for {counted(split, 'code')}, and the first "
            "was taken. Keep one row for each code, for the area that holds most of it."
        )
        observed.note([Note("customers_split_codes", text, True)])
    return area_of


def _patterns(codes: Collection[object]) -> str:
    """Name the commonest patterns of some codes, with A for a letter and 9 for a digit."""
    texts = (str(code).strip()[:20] for code in codes if code is not None)
    patterns = Counter(re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", text)) for text in texts if text)
    return listed((f"'{pattern}'" for pattern, _ in patterns.most_common(3)), last="or") or "''"


def _unmatched_notes(codes: Sequence[object]) -> list[Note]:
    """Count the customers whose codes failed, and quote some codes in a note that no report has."""
    if not codes:
        return []
    count = counted(len(codes), "customer")
    text = f"Left out, for a code that is empty or that no area has: {count}."
    typed = Counter(str(code).strip()[:20] for code in codes if _spaced(code))
    if not typed:
        return [Note("customers_unmatched", text, True)]
    text += f" Most of these codes are written like {_patterns(codes)} (A is a letter, 9 a digit)."
    quoted = listed(f"'{code}'" for code, _ in typed.most_common(5))
    return [
        Note("customers_unmatched", text, True),
        Note("private_codes", f"Some codes that failed: {quoted}.", True),
    ]
