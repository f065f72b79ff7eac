"""Matching codes and postcodes as people type them, and describing those that fail."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np

from ...checks import Array
from ...notes import Note, counted, listed
from ...weights.joining import leading_zero_notes, match_ids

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
SAMPLE = 1000  # codes that show what kind all are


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


def spaced_code(code: object) -> str:
    """Write a code in capitals, with one space for each run of spaces and dashes."""
    if isinstance(code, float) and code.is_integer():
        code = int(code)
    return " ".join(SEPARATORS.sub(" ", "" if code is None else str(code).upper()).split())


def _respeller(ids: Sequence[str]) -> Callable[[object], str | None]:
    """Make a function from a typed code to the one id that it can mean, or to None."""
    spaced = [*map(spaced_code, ids)]
    squeezed = [text.replace(" ", "") for text in spaced]
    uses = Counter(squeezed)
    place_of = {text: place for place, text in enumerate(squeezed) if uses[text] == 1}
    heads = {text.partition(" ")[0] for text in spaced if " " in text}
    sample = spaced[:: 1 + len(spaced) // SAMPLE]
    fits = (p for own, p in POSTCODES if np.mean([bool(own.fullmatch(s)) for s in sample]) > 0.9)
    longer = next(fits, None) if sample else None

    def respell(code: object) -> str | None:
        text = spaced_code(code)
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


def patterns_of(codes: Collection[object]) -> str:
    """Name the commonest patterns of some codes, with A for a letter and 9 for a digit."""
    texts = (str(code).strip()[:20] for code in codes if code is not None)
    patterns = Counter(re.sub(r"\d", "9", re.sub(r"[^\W\d]", "A", text)) for text in texts if text)
    return listed((f"'{pattern}'" for pattern, _ in patterns.most_common(3)), last="or") or "''"


def unmatched_notes(codes: Sequence[object]) -> list[Note]:
    """Count the customers whose codes failed, and quote some codes in a note that no report has."""
    if not codes:
        return []
    count = counted(len(codes), "customer")
    text = f"Left out, for a code that is empty or that no area has: {count}."
    typed = Counter(str(code).strip()[:20] for code in codes if spaced_code(code))
    if not typed:
        return [Note("customers_unmatched", text, True)]
    text += (
        f" Most of these codes are written like {patterns_of(codes)} (A is a letter, 9 a digit)."
    )
    quoted = listed(f"'{code}'" for code, _ in typed.most_common(5))
    return [
        Note("customers_unmatched", text, True),
        Note("private_codes", f"Some codes that failed: {quoted}.", True),
    ]
