"""The parameters of Publish that say what is published, and how."""

from dataclasses import replace

from ..parameters.data import FIELDS, INPUT, PLAIN_VARIABLES, POPULATION
from ..parameters.input_kinds import Field, File, Source
from ..parameters.kinds import Flag, Number, Text
from ..publishing.layout import MAX_LAYOUT_PAGES
from ..publishing.page_plan import MAX_PAGES
from ..resources import tr
from .on_areas import CLUSTER_FIELD

RESULT = replace(
    INPUT,
    label=tr("Result layer"),
    help=tr(
        "The result of any classification. The figures are those of its areas as they now are."
    ),
    is_result=True,
)
NAMES = Source(
    "NAMES",
    tr("Table of names"),
    tr(
        "A column 'cluster' (1, 1a, 1a1), and any of 'name', 'description' and 'colour' (#0072b2). "
        "An empty cell changes nothing. The workbook's first sheet is such a table."
    ),
    optional=True,
    advanced=True,
    with_shapes=False,
)
LABELS = replace(
    PLAIN_VARIABLES,
    label=tr("Variable table, to correct labels"),
    help=tr(
        "A column 'name', and any of 'label', 'unit' and 'domain' (its topic). "
        "An empty cell changes nothing. "
        "Draft names follow the new labels. The workbook's sheet Variables is such a table."
    ),
    advanced=True,
)
TITLE = Text("TITLE", tr("Title"), tr("It heads each document."), optional=True)
CREDITS = Text(
    "CREDITS",
    tr("Credits"),
    tr("The sources of the data and their licence, and who made the classification."),
    optional=True,
)
LOGO = File(
    "LOGO",
    tr("Logo"),
    tr("A PNG, JPEG or SVG picture, for the report, the web map and each page of the PDF."),
    file_filter=tr("Pictures (*.png *.jpg *.jpeg *.svg)"),
    optional=True,
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Field of the areas' ids"),
    tr("For the workbook's list of areas, and the web map's search. Empty means the likeliest."),
    optional=True,
    advanced=True,
)
NAME_FIELD = Field(
    "NAME_FIELD",
    tr("Field of the areas' names"),
    tr("For each cluster's typical areas, and the web map. Empty means the likeliest."),
    optional=True,
    advanced=True,
)
PDF_LEVELS = Number(
    "PDF_LEVELS",
    tr("Levels in the PDF"),
    tr("Empty means as many as fit in its limit of {} pages.").format(MAX_PAGES),
    low=1,
    high=3,
    whole=True,
    optional=True,
    advanced=True,
)
LAYOUT = Flag(
    "LAYOUT",
    tr("Add the PDF's layout to the project"),
    tr("It can then be edited under Project > Layouts. Up to {} pages.").format(MAX_LAYOUT_PAGES),
    default=True,
    advanced=True,
)
LEVEL = Number(
    "LEVEL",
    tr("Level to dissolve"),
    tr("Empty means the top one."),
    low=1,
    high=3,
    whole=True,
    optional=True,
    advanced=True,
)
FOREIGN = (
    replace(
        CLUSTER_FIELD,
        label=tr("For a classification made elsewhere: its field of codes"),
        help=tr("Leave this and the next two empty for a result of this plugin."),
        advanced=True,
    ),
    replace(FIELDS, label=tr("The fields that describe it"), optional=True, advanced=True),
    replace(
        POPULATION,
        label=tr("Its population field"),
        help=tr("Means are weighted by it."),
        advanced=True,
    ),
)
