"""What a front end, such as the QGIS plugin, needs besides the public names.

These may change between releases.
"""

from .applying import apply_scheme
from .areas import Areas, FrameAreas, no_such_fields
from .assignment import Assignment, code_column
from .building import as_subgroups, top_level
from .checks import HIGHEST_EXPONENT, Array, RowNamer, Table, as_floats, check_number, name_feature
from .cluster_count import structure_in
from .colours import ELSEWHERE, FIRST, GREY, paled, palette, to_hex, to_rgb
from .compute import progress
from .compute.batches import in_background
from .compute.threads import blocks, one_ahead
from .engine.dataset import Dataset
from .engine.estimator import MOST_CLUSTERS, Estimator
from .evaluation import Ground, compare_methods, profile_outcome, sweep_clusters
from .evaluation.outcomes import may_hide_zeros
from .evaluation.stability import MOST_RUNS, bootstrap_stability
from .evaluation.trials import Trial
from .formulas import inert, reversibly_inert
from .geography import Geography
from .libraries import installed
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
from .notes import counted, listed
from .observations import Observations
from .output_fields import LEVEL_FIELDS, OUTPUT_FIELDS, OutputColumn, output_field
from .preparation import PRESETS, prepare, shares_of
from .profiles import isolated, percent
from .published_centres import read_names
from .reading import Cells, Reading, may_have_lost_thousands
from .recalling import recall_assignment
from .report.appendix import record_of
from .report.area_names import AreaNames
from .report.classification import publication_page, score_assignment
from .report.maps import map_centre
from .report.measures import MEASURES
from .report.pages import ReportExtras, figure, in_units
from .report.portraits import Bar, Portrait, draw_portraits
from .report.publication import LEVEL_NOUNS, Figures, Publication
from .report.regions import regions_report
from .report.selection import selection_report
from .report.studies import comparison_report, outcomes_report, stability_report, sweep_report
from .report.uses import (
    MOST_CATCHMENTS,
    Legend,
    catchments_report,
    change_report,
    lookalikes_report,
    market_report,
    verdict,
)
from .report.workbook import lookup_sheets, summary_sheets
from .report.xlsx import write_sheets
from .result_fields import spell_codes
from .scheme import LONGEST_NAME, MOST_LEVELS, Code, Group, Level, Scheme
from .selection.harm import LIMITS
from .selection.selector import Selection, Selector, selection_note
from .subdivision import number_groups, spell_code
from .uses import Change
from .uses.classified import Classified
from .uses.overlay.circles import MOST_KM
from .uses.overlay.engine import GeometryEngine
from .uses.overlay.plane import picked
from .uses.regions.finding import FREE_COMPACTNESS, LIMITED_COMPACTNESS
from .uses.regions.zoning import Wishes, Zoning, collection, gathered, membership_traits, zone
from .variables import (
    COLUMNS,
    MOST_VARIABLES,
    TRANSFORMS,
    as_variables,
    spell_sum,
    table_row,
    under_headings,
)
from .weights.centroids import on_globe
from .weights.decay import STEEPEST
from .weights.geoseries import GeoShapes

__all__ = [
    "COLUMNS",
    "ELSEWHERE",
    "FIRST",
    "FREE_COMPACTNESS",
    "GREY",
    "HIGHEST_EXPONENT",
    "LEVEL_FIELDS",
    "LEVEL_NOUNS",
    "LIMITED_COMPACTNESS",
    "LIMITS",
    "LONGEST_NAME",
    "MEASURES",
    "MOST_CATCHMENTS",
    "MOST_CLUSTERS",
    "MOST_KM",
    "MOST_LEVELS",
    "MOST_RUNS",
    "MOST_VARIABLES",
    "OUTPUT_FIELDS",
    "PRESETS",
    "STEEPEST",
    "TRANSFORMS",
    "VERSION",
    "AreaNames",
    "Areas",
    "Array",
    "Assignment",
    "Bar",
    "Cells",
    "Change",
    "Classified",
    "Code",
    "Dataset",
    "Estimator",
    "Figures",
    "FrameAreas",
    "GeoShapes",
    "Geography",
    "GeometryEngine",
    "Ground",
    "Group",
    "Legend",
    "Level",
    "Observations",
    "OutputColumn",
    "Portrait",
    "Publication",
    "Reading",
    "ReportExtras",
    "RowNamer",
    "Scheme",
    "Selection",
    "Selector",
    "Table",
    "Trial",
    "Wishes",
    "Zoning",
    "apply_scheme",
    "as_floats",
    "as_subgroups",
    "as_variables",
    "blocks",
    "bootstrap_stability",
    "catchments_report",
    "change_report",
    "check_number",
    "check_version",
    "code_column",
    "collection",
    "compare_methods",
    "comparison_report",
    "counted",
    "draw_portraits",
    "figure",
    "gathered",
    "in_background",
    "in_units",
    "inert",
    "installed",
    "isolated",
    "listed",
    "lookalikes_report",
    "lookup_sheets",
    "map_centre",
    "market_report",
    "may_have_lost_thousands",
    "may_hide_zeros",
    "membership_traits",
    "name_feature",
    "no_such_fields",
    "number_groups",
    "on_globe",
    "one_ahead",
    "outcomes_report",
    "output_field",
    "paled",
    "palette",
    "percent",
    "picked",
    "prepare",
    "profile_outcome",
    "progress",
    "publication_page",
    "read_layer_description",
    "read_names",
    "read_scheme",
    "read_variable",
    "recall_assignment",
    "record_of",
    "refusing_damage",
    "regions_report",
    "reversibly_inert",
    "scheme_from_stored",
    "scheme_to_stored",
    "scheme_to_text",
    "score_assignment",
    "selection_note",
    "selection_report",
    "shares_of",
    "spell_code",
    "spell_codes",
    "spell_sum",
    "stability_report",
    "structure_in",
    "summary_sheets",
    "sweep_clusters",
    "sweep_report",
    "table_row",
    "to_hex",
    "to_rgb",
    "top_level",
    "under_headings",
    "verdict",
    "write_sheets",
    "write_variable",
    "zone",
]
