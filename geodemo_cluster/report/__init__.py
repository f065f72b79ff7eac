"""How a classification is shown: maps, charts, HTML pages and the workbook."""

from .appendix import settings_record
from .area_names import AreaNames
from .classification import classification_report, publication_page, score_assignment
from .maps import map_centre
from .measures import MEASURES
from .pages import ReportExtras, format_number, format_value
from .portraits import Portrait, VariableBar, make_portraits
from .publication import LEVEL_NOUNS, GroupFigures, Publication
from .regions import regions_report
from .selection import selection_report
from .studies import comparison_report, outcomes_report, stability_report, sweep_report
from .uses import (
    MAX_LISTED_CATCHMENTS,
    Legend,
    catchments_report,
    change_report,
    describe_gain,
    lookalikes_report,
    market_report,
)
from .workbook import area_sheets, classification_workbook, summary_sheets
from .xlsx import write_sheets

__all__ = ["classification_report", "classification_workbook"]
# For the plugin. These may change between releases.
__all__ += [
    "LEVEL_NOUNS",
    "MAX_LISTED_CATCHMENTS",
    "MEASURES",
    "AreaNames",
    "GroupFigures",
    "Legend",
    "Portrait",
    "Publication",
    "ReportExtras",
    "VariableBar",
    "area_sheets",
    "catchments_report",
    "change_report",
    "comparison_report",
    "describe_gain",
    "format_number",
    "format_value",
    "lookalikes_report",
    "make_portraits",
    "map_centre",
    "market_report",
    "outcomes_report",
    "publication_page",
    "regions_report",
    "score_assignment",
    "selection_report",
    "settings_record",
    "stability_report",
    "summary_sheets",
    "sweep_report",
    "write_sheets",
]
