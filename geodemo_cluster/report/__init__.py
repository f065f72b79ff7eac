"""How a classification is shown: maps, charts, HTML pages and the workbook."""

from ..classification.area_names import AreaNames
from .appendix import settings_record
from .assembly import assembly_report
from .classification import classification_report, publication_page, score_assignment
from .map_classes import (
    DOUBT_COLOURS,
    STABILITY_BREAKS,
    MapClass,
    likeness_classes,
    market_classes,
    move_classes,
    region_colours,
)
from .maps import MapFigure, MapPicture
from .market import describe_gain, market_report
from .measures import MEASURES
from .method_names import METHOD_NAMES, method_name, method_with_settings
from .pages import ReportExtras, format_figure, format_heading
from .portraits import Portrait, Subgroup, VariableBar, distinctive_bars, make_portraits
from .publication import LEVEL_NOUNS, GroupFigures, Publication
from .regions import regions_report
from .selection import selection_report
from .studies import comparison_report, outcomes_report, stability_report, sweep_report
from .uses import (
    MAX_LISTED_CATCHMENTS,
    catchments_report,
    change_report,
    lookalikes_report,
)
from .web_map import NoWebMapError, classification_web_map, web_map_page
from .workbook import area_sheets, classification_workbook, summary_sheets
from .xlsx import write_sheets

__all__ = ["classification_report", "classification_web_map", "classification_workbook"]
# For the plugin. These may change between releases.
__all__ += [
    "DOUBT_COLOURS",
    "LEVEL_NOUNS",
    "MAX_LISTED_CATCHMENTS",
    "MEASURES",
    "METHOD_NAMES",
    "STABILITY_BREAKS",
    "AreaNames",
    "GroupFigures",
    "MapClass",
    "MapFigure",
    "MapPicture",
    "NoWebMapError",
    "Portrait",
    "Publication",
    "ReportExtras",
    "Subgroup",
    "VariableBar",
    "area_sheets",
    "assembly_report",
    "catchments_report",
    "change_report",
    "comparison_report",
    "describe_gain",
    "distinctive_bars",
    "format_figure",
    "format_heading",
    "likeness_classes",
    "lookalikes_report",
    "make_portraits",
    "market_classes",
    "market_report",
    "method_name",
    "method_with_settings",
    "move_classes",
    "outcomes_report",
    "publication_page",
    "region_colours",
    "regions_report",
    "score_assignment",
    "selection_report",
    "settings_record",
    "stability_report",
    "summary_sheets",
    "sweep_report",
    "web_map_page",
    "write_sheets",
]
