"""Find my market (geodemo:market): customers by cluster, and where there should be more."""

import math
from dataclasses import replace

from ...geodemo_cluster import InputError, uses
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.report import describe_gain, gap_classes, market_report
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import READING
from ..parameters.kinds import Field, Scalar, Sink, Source
from ..reports import REPORT
from ..resources import tr
from ..results import write_areas
from ..styling.uses import style_classes
from .base import Results
from .on_result import RESULT, SHARED, ResultAlgorithm

CUSTOMERS = Source(
    "CUSTOMERS", tr("Customers"), tr("Points in any CRS, or a table with an area code for each.")
)
VALUE = Field(
    "VALUE",
    tr("Value of each customer"),
    tr("A field to add up, such as spend. Empty means that customers are counted."),
    parent=CUSTOMERS.name,
    optional=True,
)
BASE = Field(
    "BASE",
    tr("Base"),
    tr("The possible customers, such as households. Empty means the classification's population."),
    optional=True,
)
CUSTOMER_AREA = Field(
    "CUSTOMER_AREA",
    tr("Customers' area code, if they are not points"),
    tr("The field that says in which area each customer lives. Lost leading zeros do no harm."),
    parent=CUSTOMERS.name,
    optional=True,
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Areas' own code"),
    tr("The field of the areas that the customers' codes refer to."),
    optional=True,
)
OUTPUT = Sink(
    "OUTPUT", tr("Opportunities"), tr("The areas, with actual, expected, gap and rank, styled.")
)
TABLE = Sink(
    "TABLE",
    tr("Market by cluster"),
    tr("A row for each cluster, best first, with its shares, index, interval and gains."),
    optional=True,
)


class MarketAlgorithm(ResultAlgorithm):
    key = "market"
    title = tr("Find my market")
    keywords = "customers penetration index gains potential gap segmentation"
    paragraphs = (
        tr("Shows which clusters your customers come from, and where there should be more."),
        tr(
            "<b>expected</b> is what an area of its kind and size gives, estimated from its "
            "memberships. <b>gap</b> is expected less <b>actual</b>, and <b>rank</b> 1 is the "
            "largest gap. An area without customers counts as zero. Use the areas in which you "
            "trade. The outputs hold totals by area, and never a customer's place or identity."
        ),
    )
    declared = (
        *(RESULT, CUSTOMERS, VALUE, BASE, CUSTOMER_AREA, ID_FIELD, *SHARED),
        *(OUTPUT, TABLE, REPORT),
    )
    scalars = (
        Scalar("UNMATCHED", tr("Customers in no area")),
        Scalar("GAIN", tr("Gain of memberships over labels, in held-out areas")),
    )

    def check(self, job: Job) -> None:
        if job.has(CUSTOMER_AREA.name) and not job.has(ID_FIELD.name):
            raise InputError(tr("Choose '{}' too, to join the codes by.").format(ID_FIELD.label))

    def execute(self, job: Job) -> Results:
        result, customers = self.classified(job), LayerAreas(CUSTOMERS.value(job))
        fields = (each.value(job) for each in (BASE, VALUE, CUSTOMER_AREA, ID_FIELD))
        settings = READING.given(job)
        rows = {"every_row": settings.pop("every_row")} if "every_row" in settings else {}
        if self.description and job.has(VALUE.name) and not job.has(BASE.name):
            # The settings are for the fields chosen here, and those are all the customers'.
            result = replace(result, reading=self.description.scheme.reading.with_settings(**rows))
        with progress.stage(0, 0.65):
            found = uses.market(result, customers, *fields, **settings)
        job.note(found.grouping.observed.notes)
        matched = found.custom.listed - found.unmatched
        job.say(tr("{:,} of {:,} customers are in an area.").format(matched, found.custom.listed))
        job.say(describe_gain(found))
        with progress.stage(0.65, 0.9):
            written = write_areas(job, OUTPUT.name, self.areas(job), found.columns())
        style_classes(written, gap_classes(found))
        self.write_table(job, TABLE.name, found.table_columns())
        self.write_report(job, tr("The market in {}"), market_report, found)
        gain = found.held_out.gain if found.held_out else math.nan
        return {"UNMATCHED": found.unmatched, "GAIN": gain if math.isfinite(gain) else None}
