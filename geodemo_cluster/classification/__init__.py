"""A classification as data, and how it is fitted, applied, described and stored."""

from .apply import apply_scheme
from .assignment import Assignment, code_column
from .colours import ELSEWHERE, FIRST, GREY, paled, palette, to_hex, to_rgb
from .fit import as_subgroups, top_level
from .model_file import (
    VERSION,
    check_version,
    read_scheme,
    refusing_damage,
    scheme_from_stored,
    scheme_to_stored,
    scheme_to_text,
)
from .model_file.version1 import read_layer_description
from .model_file.version2 import read_variable, write_variable
from .output_fields import LEVEL_FIELDS, OUTPUT_FIELDS, OutputColumn, output_field
from .preparation import PRESETS, prepare, shares_of
from .profiles import isolated, percent
from .published_centres import read_names
from .read_result import recall_assignment
from .result_fields import spell_codes
from .scheme import LONGEST_NAME, MAX_LEVELS, Code, Group, Level, Scheme
from .subdivision import number_groups, spell_code

__all__ = [
    "ELSEWHERE",
    "FIRST",
    "GREY",
    "LEVEL_FIELDS",
    "LONGEST_NAME",
    "MAX_LEVELS",
    "OUTPUT_FIELDS",
    "PRESETS",
    "VERSION",
    "Assignment",
    "Code",
    "Group",
    "Level",
    "OutputColumn",
    "Scheme",
    "apply_scheme",
    "as_subgroups",
    "check_version",
    "code_column",
    "isolated",
    "number_groups",
    "output_field",
    "paled",
    "palette",
    "percent",
    "prepare",
    "read_layer_description",
    "read_names",
    "read_scheme",
    "read_variable",
    "recall_assignment",
    "refusing_damage",
    "scheme_from_stored",
    "scheme_to_stored",
    "scheme_to_text",
    "shares_of",
    "spell_code",
    "spell_codes",
    "to_hex",
    "to_rgb",
    "top_level",
    "write_variable",
]
