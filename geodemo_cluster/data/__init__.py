"""Tables of areas: their fields, their variables, and what their cells and rows mean."""

from .areas import Areas, FrameAreas, no_such_fields
from .assembling import Assembly, assemble_quietly, check_encoding, parse_keep
from .assembling.files import MAX_FILES, TEXT_FILES, WORKBOOKS
from .formulas import escape_formula, escape_reversibly
from .observations import Observations
from .reading.cells import Cells, Reading
from .reading.fields import identifies_areas
from .reading.lost_thousands import may_have_lost_thousands
from .reading.spelling import numbered
from .table import Table
from .variable_table import (
    MAX_VARIABLES,
    as_variables,
    bind_variable,
    table_columns,
    table_row,
    under_headings,
)
from .variables import COLUMNS, TRANSFORMS, Proposal, spell_sum

__all__ = [
    "COLUMNS",
    "MAX_FILES",
    "MAX_VARIABLES",
    "TEXT_FILES",
    "TRANSFORMS",
    "WORKBOOKS",
    "Areas",
    "Assembly",
    "Cells",
    "FrameAreas",
    "Observations",
    "Proposal",
    "Reading",
    "Table",
    "as_variables",
    "assemble_quietly",
    "bind_variable",
    "check_encoding",
    "escape_formula",
    "escape_reversibly",
    "identifies_areas",
    "may_have_lost_thousands",
    "no_such_fields",
    "numbered",
    "parse_keep",
    "spell_sum",
    "table_columns",
    "table_row",
    "under_headings",
]
