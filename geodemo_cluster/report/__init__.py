"""How a classification is shown: maps, charts, HTML pages and the workbook."""

from .appendix import record_of
from .area_names import AreaNames
from .classification import classification_report, publication_page, score_assignment
from .maps import map_centre
from .measures import MEASURES
from .pages import ReportExtras, figure, in_units
from .portraits import Bar, Portrait, draw_portraits
from .publication import LEVEL_NOUNS, Figures, Publication
from .regions import regions_report
from .selection import selection_report
from .studies import comparison_report, outcomes_report, stability_report, sweep_report
from .uses import (
    MAX_CATCHMENTS,
    Legend,
    catchments_report,
    change_report,
    lookalikes_report,
    market_report,
    verdict,
)
from .workbook import classification_workbook, lookup_sheets, summary_sheets
from .xlsx import write_sheets

__all__ = ["classification_report", "classification_workbook"]
# For the plugin. These may change between releases.
__all__ += [
    "LEVEL_NOUNS",
    "MAX_CATCHMENTS",
    "MEASURES",
    "AreaNames",
    "Bar",
    "Figures",
    "Legend",
    "Portrait",
    "Publication",
    "ReportExtras",
    "catchments_report",
    "change_report",
    "comparison_report",
    "draw_portraits",
    "figure",
    "in_units",
    "lookalikes_report",
    "lookup_sheets",
    "map_centre",
    "market_report",
    "outcomes_report",
    "publication_page",
    "record_of",
    "regions_report",
    "score_assignment",
    "selection_report",
    "stability_report",
    "summary_sheets",
    "sweep_report",
    "verdict",
    "write_sheets",
]
