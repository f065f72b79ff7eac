"""The ids of the boundaries, and the ways in which a table may spell them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, repeat
from os.path import commonprefix

import numpy as np

from ...checks import Array
from ...errors import InputError
from ..areas import Areas
from ..reading.fields import names_a_code, names_a_name
from ..reading.samples import spaced
from ..reading.spelling import as_text

MAX_FIELDS = 6  # of the boundaries, that are tried as ids
WAYS = 6  # in which a cell may hold an id
MAX_PARTS = 4  # columns that make up one id, such as state, county, tract and block
_ROW_NUMBER = re.compile(r"(?:ogc_f|object|[fog])id(?:_\d)?", re.IGNORECASE)
_WHOLE = re.compile(r"(\d+)[.,]0+")
_FIRST_WORD = re.compile(r"(\w*\d\w*)\W+[^\W\d]")
_LAST_WORD = re.compile(r"[^\w.,](\w*\d\w*)\W*$")
_PREFIXED = re.compile(r"(.*[^\W\d])(\d+)")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])\S+")
_FORMULA = re.compile(r"'(\w+)|=\"(\w+)\"")  # how spreadsheets are made to keep zeros


def spell_id(cell: object) -> str:
    """An id as text, in lower case and without what a spreadsheet adds. Empty if there is none."""
    text = as_text(cell).casefold()
    if not text.isalnum() and (match := _WHOLE.fullmatch(text) or _FORMULA.fullmatch(text)):
        return match[match.lastindex or 0]
    return text


def _without_zeros(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def joined_parts(parts: Sequence[str]) -> str:
    """Several columns as one id, whichever of them lost their zeros."""
    return "|".join(map(_without_zeros, parts))


class KnownIds:
    """One field of the boundaries. Rows that share an id, as an area's parts do, share a number."""

    def __init__(self, field: str, ids: list[str]) -> None:
        self.field = field
        uses = Counter(ids)
        # Two places can have one name, and then it tells neither's values.
        distinct = [id_ for id_, count in uses.items() if count == 1 or re.search(r"\d", id_)]
        self.exact = {id_: number for number, id_ in enumerate(filter(None, distinct))}
        self.count = len(self.exact)
        self.numbers = np.array([self.exact.get(id_, -1) for id_ in ids])
        # Letters with digits, which no count and no name could match by chance.
        self.are_codes = all(_CODE.fullmatch(id_) for id_ in islice(self.exact, 50))
        widths = Counter(map(len, self.exact)).most_common(2)
        self._widths = [*(width for width, _ in widths), 0, 0][:2]
        self._prefix = commonprefix(list(self.exact)).rstrip("0123456789")  # noqa: RUF071 (no path)
        self._others = self._other_spellings()
        self._last: tuple[list[str], list[Array]] = [], []
        self._prefixes: dict[str, int] = {"": 0}
        self._known_forms = lru_cache(2**16)(self._forms)  # most cells are counts, which recur

    def _other_spellings(self) -> dict[str, int]:
        """Without a prefix that all share, and without zeros or signs, where that stays unique."""
        found: dict[str, int] = {}
        for id_, number in self.exact.items():
            rest = id_[len(self._prefix) :]
            squeezed = id_ if id_.isalnum() else re.sub(r"[-_ ./]", "", id_)
            for other in {rest, _without_zeros(rest), squeezed} - {id_, ""}:
                found[other] = -1 if other in found else number
        return found

    def _number(self, text: str) -> int:
        found = self.exact.get(text, self._others.get(text))
        return self.exact.get(_without_zeros(text), -1) if found is None else found

    def has(self, cell: str) -> bool:
        """Whether a cell is one of the ids, with nothing before or after it."""
        return self._number(spell_id(cell)) >= 0

    def _forms(self, cell: str) -> tuple[int, ...]:
        """For each way to read a cell, the id that it gives and the prefix that it drops."""
        text = spell_id(cell)
        first, last = _FIRST_WORD.match(text), _LAST_WORD.search(text)
        prefixed = _PREFIXED.fullmatch(text)
        ways = [
            ("", text),
            ("", first[1] if first else ""),
            ("", last[1] if last else ""),
            (prefixed[1], prefixed[2]) if prefixed else ("", ""),
            *((text[:-w], text[-w:]) if len(text) > w > 3 else ("", "") for w in self._widths),
        ]
        found = []
        for prefix, id_ in ways:
            # W0100 is not E0100, though either could be written 0100.
            is_other_prefix = prefix and self._prefix and id_.isdecimal()
            number = self._number(id_) if id_ and not is_other_prefix else -1
            tag = self._prefixes.setdefault(prefix, len(self._prefixes)) if number >= 0 else 0
            found += [number, tag]
        return tuple(found)

    def readings(self, texts: list[str]) -> list[Array]:
        """Give the id of each text, or -1, under each way of reading that matches any."""
        if texts == self._last[0]:  # the tables of one census list the same areas
            return self._last[1]
        numbers = np.fromiter(map(self.exact.get, map(str.casefold, texts), repeat(-1)), int)
        others = np.flatnonzero(numbers < 0)
        forms = np.array([self._known_forms(texts[i]) for i in others.tolist()], int)
        found = []
        for way, (ids, prefixes) in enumerate(forms.reshape(-1, WAYS, 2).transpose(1, 2, 0)):
            # One level of areas has one prefix.
            usual = np.bincount(prefixes[ids >= 0], minlength=1).argmax()
            read = numbers.copy() if way == 0 else np.full(len(texts), -1)
            read[others] = np.where(prefixes == usual, ids, -1)
            if (read >= 0).any():
                found.append(read)
        if len(texts) > len(self._last[0]) / 2 and found:
            self._last = texts, found
        return found


def id_fields(areas: Areas, chosen: str | None) -> list[KnownIds]:
    """The chosen field, or else those that could be ids, the likeliest first."""
    if chosen:
        fields = [areas.field(chosen)]
    else:
        fields = [field for field in _label_fields(areas) if _tells_apart(areas, field)]
        fields.sort(key=lambda field: (not names_a_code(field), not names_a_name(field)))
    found = [KnownIds(field, _spelled(areas, field)) for field in fields[:MAX_FIELDS]]
    if chosen and not found[0].count:
        raise InputError(f"Field '{chosen}' does not tell any area from the others.")
    return [each for each in found if each.count]


def ids_in_parts(areas: Areas) -> list[KnownIds]:
    """Ids that take several fields side by side, none of which is an id alone."""
    fields = [field for field in _label_fields(areas) if not _tells_apart(areas, field)][
        :MAX_FIELDS
    ]
    columns, found = [_spelled(areas, field) for field in fields], []
    for start in range(len(fields)):
        for stop in range(start + 2, min(start + MAX_PARTS, len(fields)) + 1):
            parts = list(zip(*columns[start:stop], strict=True))
            if len(set(parts)) > 0.9 * len(parts):
                name = " + ".join(fields[start:stop])
                found += [KnownIds(name, [*map(join, parts)]) for join in (joined_parts, "".join)]
                break
    return found


def _label_fields(areas: Areas) -> list[str]:
    """The fields of text or whole numbers, but for the numbers that a format gives its rows."""

    def is_label(field: str) -> bool:
        if areas.is_text(field) or areas.is_whole(field):
            return True
        return names_a_code(field) and not (np.nan_to_num(areas.typed(field)) % 1).any()

    return [f for f in areas.fields if not _ROW_NUMBER.fullmatch(f) and is_label(f)]


def _tells_apart(areas: Areas, field: str) -> bool:
    cells = list(filter(None, map(spell_id, spaced(areas.typed(field), 5000).tolist())))
    if areas.is_text(field) or names_a_code(field):
        return 2 * len(set(cells)) > len(cells)
    return len(set(cells)) == len(cells) > 0  # counts, and not ids, repeat by chance


def _spelled(areas: Areas, field: str) -> list[str]:
    return list(map(spell_id, areas.labels(field)))
