"""The layer and fields to work on."""

from ..resources import tr
from .kinds import Field, Source, Text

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
POPULATION = Field(
    "POPULATION",
    tr("Population field"),
    tr("Areas with more people influence their neighbours more. Without it, all count alike."),
    optional=True,
)
NO_DATA = Text(
    "NO_DATA",
    tr("No-data codes"),
    tr("Values that mean 'missing', separated by semicolons, such as -999; NA"),
    optional=True,
    advanced=True,
)
