"""The parameters for the layer, the variables to measure in it, and how to read its cells."""

from dataclasses import replace

from ..resources import tr
from .input_kinds import Field, Source
from .kinds import Choice, Options, Text

INPUT = Source(
    "INPUT",
    tr("Areas"),
    tr("Polygons, points or a table. It is never edited, and no feature is dropped."),
)
FIELDS = Field(
    "FIELDS",
    tr("Fields to cluster on"),
    tr("Use rates or shares, since counts mostly measure size. Numbers stored as text are fine."),
    several=True,
)
RATE_FIELDS = replace(
    FIELDS,
    label=tr("Fields that are rates already"),
    help=tr(
        "They are used as they are. Counts belong in the variable table, with a denominator. If "
        "you select all, the run leaves out ids and names."
    ),
    optional=True,
)
PLAIN_VARIABLES = Source(
    "VARIABLES",
    tr("Variable table, to make rates from counts"),
    tr(
        "A row for each variable, with its name, and optionally its label, numerator, denominator, "
        "transform, weight, domain, in_names, unit and per (100 by default, 1 for a density). "
        "The domain is its topic, such as Housing. "
        "To make one in a grid, choose Plugins ▸ GeoDemo Cluster ▸ Edit the variables."
    ),
    optional=True,
    with_shapes=False,
    widget="ui.variables.widget.TableWrapper",
)
VARIABLES = replace(
    PLAIN_VARIABLES,
    help=tr("Empty means the variables that an assembled layer proposes. ") + PLAIN_VARIABLES.help,
    widget="ui.variables.widget.ProposalWrapper",
)
PRESET = Choice(
    "PRESET",
    tr("Preset"),
    tr("The UK recipe takes the inverse hyperbolic sine of each variable, and scales it to 0-1."),
    options=((tr("None"), None), (tr("UK Output Area Classification"), "uk")),
    advanced=True,
)
POPULATION = Field(
    "POPULATION",
    tr("Population field"),
    tr(
        "Areas with more people influence their neighbours more. Empty means an assembled layer's "
        "own. Without any, all count alike."
    ),
    optional=True,
)
ROWS_POPULATION = replace(
    POPULATION,
    help=tr("It shows which rows are totals, empty areas or the repeated parts of one area."),
    advanced=True,
)
READING = Options(
    no_data=Text(
        "NO_DATA",
        tr("No-data codes"),
        tr("More values that mean 'missing', separated by semicolons, such as 9999; withheld"),
        optional=True,
        advanced=True,
    ),
    real_values=Text(
        "REAL_VALUES",
        tr("Values that are real"),
        tr("Values that only look like no-data codes, separated by semicolons, such as -99"),
        optional=True,
        advanced=True,
    ),
    decimal_mark=Choice(
        "DECIMAL_MARK",
        tr("Decimal mark"),
        tr("Needed only if numbers such as 2.442 or 2,442 could be read either way."),
        options=((tr("Point"), "."), (tr("Comma"), ",")),
        empty=tr("Default: as the cells show"),
        default=None,
        optional=True,
        advanced=True,
    ),
    every_row=Choice(
        "ROWS",
        tr("Totals, empty areas and repeated rows"),
        tr(
            "They are set aside, unless you or a saved model say otherwise. To pool several "
            "years of the same areas, treat every row as an area."
        ),
        options=((tr("Set them aside"), False), (tr("Treat every row as an area"), True)),
        empty=tr("Default: set aside, or as in an earlier step"),
        default=None,
        optional=True,
        advanced=True,
    ),
)
