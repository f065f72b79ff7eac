"""Finding the names that a user typed into a result's name field, in the attribute table."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from ..data.formulas import escape_formula
from ..notes import Note, counted, listed
from .edit_steps import Code
from .level import Group
from .subdivision import read_codes

CUT_FROM = 250  # bytes; a Shapefile holds no more than 254
STAND_INS = "?_\N{REPLACEMENT CHARACTER}"  # for letters that a file's encoding lacks


def find_typed_names(
    groups: Sequence[Group], cells: Iterable[tuple[object, object]], settled: Container[str] = ()
) -> tuple[dict[Code, str], list[Note]]:
    """Find the new names of one level's groups from each area's code and name, with notes.

    One cell is enough to rename a group. Among several new names, the commonest wins. Groups
    whose codes are `settled` are passed over.
    """
    pairs = Counter(cells)
    spelled = read_codes(code for code, _ in pairs)
    by_code: dict[str, Counter[str]] = defaultdict(Counter)
    for (code, name), count in pairs.items():
        if isinstance(name, str) and name.strip():
            by_code[spelled[code]][name.strip()] += count
    names, notes = {}, []
    for group in groups:
        found = by_code[str(group.code)]
        # An area that was moved here still has its old group's name, so that needs all to agree.
        known = groups if len(found) > 1 else [group]
        typed = [
            (name, count)
            for name, count in found.most_common()
            if not any(holds_name(name, other.name) for other in known)
        ]
        if typed and str(group.code) not in settled:
            names[group.code] = typed[0][0]
            notes.append(_note(group, typed))
    return names, notes


def holds_name(cell: str, name: str) -> bool:
    """Tell whether a cell holds the name, if cut, escaped or garbled by its file's format."""
    for written in (name, escape_formula(name)):
        if len(cell.encode(errors="replace")) >= CUT_FROM:
            written = written[: len(cell)]
        if len(cell) == len(written) and all(
            got == letter or (got in STAND_INS and not letter.isascii())
            for got, letter in zip(cell, written, strict=True)
        ):
            return True
    return False


def _note(group: Group, typed: list[tuple[str, int]]) -> Note:
    """Say which name a group takes, and warn if others were typed for it too."""
    (name, count), *others = typed
    text = f"Cluster {group.code} is now '{name}', as typed in {counted(count, 'area')}."
    if others:
        rivals = listed(f"'{other}'" for other, _ in others)
        text += f" Also typed for it, but no more often: {rivals}."
        text += " To choose, rename it in the Explorer."
    return Note("typed_name", text, bool(others))
