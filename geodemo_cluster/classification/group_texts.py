"""Change what groups are called, how they are described, and their colours."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..notes import listed
from .edit_steps import Code
from .level import Level

MAX_NAME_LENGTH = 120  # characters; name fields are made wide enough for it
COLOUR = re.compile("#[0-9a-fA-F]{6}")
ByCode = Mapping[Code, str] | Mapping[int, str] | Mapping[str, str]


def edited_levels(
    original: Sequence[Level],
    names: ByCode | None,
    descriptions: ByCode | None,
    colours: ByCode | None,
) -> tuple[Level, ...]:
    """Change groups' names, descriptions and colours, each given by code.

    Subgroups follow their parent's new colour, unless theirs were chosen.
    """
    known = {str(group.code): group for level in original for group in level.groups}
    changes: dict[str, dict[str, Any]] = {code: {} for code in known}
    for key, given in {"name": names, "description": descriptions, "colour": colours}.items():
        for code, text in (given or {}).items():
            if str(code) not in known:
                raise InputError(f"There is no cluster {code}. They are {listed(known, 30)}.")
            changes[str(code)][key] = _checked_edit(key, text, code)
    levels: list[Level] = []
    recoloured: set[str] = set()
    for level in original:
        groups = []
        for group in level.groups:
            own = changes[str(group.code)]
            if "name" in own:
                draft = group.name if group.replaced_name is None else group.replaced_name
                own["replaced_name"] = None if own["name"] == draft else draft
            if own.get("colour", group.colour) != group.colour:
                own["has_own_colour"] = True
            elif group.parent in recoloured and not group.has_own_colour:
                own["colour"] = ""
            groups.append(replace(group, **own))
        level = replace(level, groups=tuple(groups))
        levels.append(level.coloured(levels[-1]) if recoloured else level)
        recoloured = {
            str(g.code) for g in levels[-1].groups if g.colour != known[str(g.code)].colour
        }
    return tuple(levels)


def _checked_edit(key: str, text: object, code: Code) -> str:
    """Check and tidy a group's new name, description or colour."""
    if not isinstance(text, str):
        raise InputError(f"The {key} of cluster {code} must be text, not {text!r}.")
    text = text.strip()
    if key == "colour" and not COLOUR.fullmatch(text):
        raise InputError(f"The colour of cluster {code} must be like #0072b2, not '{text}'.")
    if key == "name" and not 0 < len(text) <= MAX_NAME_LENGTH:
        raise InputError(
            f"The name of cluster {code} needs from 1 to {MAX_NAME_LENGTH} characters."
        )
    return text.lower() if key == "colour" else text
