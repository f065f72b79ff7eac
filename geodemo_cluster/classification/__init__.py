"""A classification as data, and how it is fitted, applied, described and stored."""

from .apply import apply_scheme
from .assignment import Assignment, code_column
from .colours import BASE_COLOURS, GREY, OTHER_AREAS_GREY, paled, palette, to_hex, to_rgb
from .edit import merge_groups, move_areas, split_group
from .edit_steps import Code
from .fit import top_level_assignment
from .group_counts import parse_subgroups
from .group_texts import MAX_NAME_LENGTH
from .labels import relabelled_by_table
from .level import Group, Level
from .matching import carry_names
from .model_file import (
    FORMAT_VERSION,
    check_format_version,
    read_scheme,
    reporting_damage,
    scheme_from_stored,
    scheme_to_stored,
    scheme_to_text,
)
from .model_file.current import read_variable, write_variable
from .model_file.parts import read_notes, write_notes
from .model_file.version1 import read_version1_layer
from .output_fields import LEVEL_FIELDS, OUTPUT_FIELDS, OutputColumn, find_output_field
from .preparation import PRESETS, prepare_observations, share_variables
from .profiles import format_percent, isolate_direction
from .published_centres import read_name_table
from .read_result import (
    match_codes,
    membership_keys,
    own_population,
    read_assignment,
    with_typed_names,
)
from .renewal import renewed_columns
from .scheme import MAX_LEVELS, Scheme
from .subdivision import index_codes
from .typed_codes import read_edited, read_typed_codes, with_typed_edits
from .typed_names import find_typed_names, holds_name
from .whereabouts import own_place

__all__ = [
    "BASE_COLOURS",
    "FORMAT_VERSION",
    "GREY",
    "LEVEL_FIELDS",
    "MAX_LEVELS",
    "MAX_NAME_LENGTH",
    "OTHER_AREAS_GREY",
    "OUTPUT_FIELDS",
    "PRESETS",
    "Assignment",
    "Code",
    "Group",
    "Level",
    "OutputColumn",
    "Scheme",
    "apply_scheme",
    "carry_names",
    "check_format_version",
    "code_column",
    "find_output_field",
    "find_typed_names",
    "format_percent",
    "holds_name",
    "index_codes",
    "isolate_direction",
    "match_codes",
    "membership_keys",
    "merge_groups",
    "move_areas",
    "own_place",
    "own_population",
    "paled",
    "palette",
    "parse_subgroups",
    "prepare_observations",
    "read_assignment",
    "read_edited",
    "read_name_table",
    "read_notes",
    "read_scheme",
    "read_typed_codes",
    "read_variable",
    "read_version1_layer",
    "relabelled_by_table",
    "renewed_columns",
    "reporting_damage",
    "scheme_from_stored",
    "scheme_to_stored",
    "scheme_to_text",
    "share_variables",
    "split_group",
    "to_hex",
    "to_rgb",
    "top_level_assignment",
    "with_typed_edits",
    "with_typed_names",
    "write_notes",
    "write_variable",
]
