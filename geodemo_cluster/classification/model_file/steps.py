"""How a merge and a split are stored."""

import numpy as np

from ...checks import check_number
from ...errors import InputError
from ..edit_steps import Centres, Code, Merge, Split
from .parts import Stored, check_type, read_texts, to_json_types


def write_step(step: Merge | Split) -> Stored:
    """Convert a merge or a split to a JSON object."""
    if isinstance(step, Merge):
        return {"merge": list(step.codes), "into": step.into}
    halves = step.halves and {
        "variables": step.halves.variables,
        "spreads": step.halves.spreads,
        "centres": step.halves.values,
    }
    return to_json_types(
        {"split": step.code, "new": step.new_code, "leaving": step.leaving, "halves": halves}
    )


def read_step(stored: Stored, names: set[str]) -> Merge | Split:
    """Read and check a merge or a split, in a classification whose variables have these names."""
    if "merge" in stored:
        return Merge(_read_codes(stored["merge"]), check_type(stored["into"], Code | None))
    code, new_code = _read_codes([stored["split"], stored["new"]])
    halves = None if stored["halves"] is None else _read_halves(stored["halves"], names)
    return Split(code, new_code, _read_codes(stored["leaving"]), halves)


def _read_codes(stored: object) -> tuple[Code, ...]:
    return tuple(check_type(code, int | str) for code in check_type(stored, list))


def _read_halves(stored: Stored, names: set[str]) -> Centres:
    variables = tuple(read_texts(stored["variables"]))
    spreads = [check_number(s, "A spread", 0, 1e150, above=True) for s in stored["spreads"]]
    if not (variables and names >= set(variables) and len(spreads) == len(variables)):
        raise InputError("a split names a field that it does not define")
    centres = np.array(stored["centres"], float).reshape(2, len(variables)).tolist()
    return Centres(variables, tuple(spreads), tuple(map(tuple, centres)))
