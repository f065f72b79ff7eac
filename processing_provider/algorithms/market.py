"""Find my market (geodemo:market): who buys, and where there should be more customers."""

from dataclasses import replace

import numpy as np

from ...geodemo_cluster import InputError, uses
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.report import describe_gain, market_classes, market_report
from ..job import Job
from ..layer_areas import LayerAreas
from ..layers.columns import Column
from ..layers.dissolving import dissolve
from ..parameters.data import READING
from ..parameters.input_kinds import Field, Source
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, REPORT_TITLE
from ..resources import tr
from ..results import write_areas
from ..styling.uses import style_classes
from .base import Results
from .on_result import RESULT, SHARED, ResultAlgorithm

CUSTOMERS = Source(
    "CUSTOMERS",
    tr("Customers"),
    tr("Points in any CRS, or a table with a postcode or an area code for each."),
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
    tr("Possible customers, such as households"),
    tr("The areas' field that counts them. Empty means the classification's population."),
    optional=True,
)
CUSTOMER_AREA = Field(
    "CUSTOMER_AREA",
    tr("Customers' postcode or area code, if they are not points"),
    tr("It is matched to the field of the areas that fits it, however people typed it."),
    parent=CUSTOMERS.name,
    optional=True,
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Areas' own code"),
    tr("The field that the customers' codes refer to. Empty means the one that fits them."),
    optional=True,
    hidden=True,
)
SITES = Source(
    "SITES",
    tr("Your sites"),
    tr("The shops or branches that customers travel to. Empty means that reach is estimated."),
    optional=True,
)
SUMMARY_FIELD = Field(
    "SUMMARY_FIELD",
    tr("Sum by"),
    tr("A field of wards, districts or territories. Small areas rarely show a shortfall alone."),
    optional=True,
)
TRADE_AREA = Source(
    "TRADE_AREA",
    tr("Trade area"),
    tr("Polygons round where you trade. Empty means that it is inferred from the customers."),
    optional=True,
    advanced=True,
)
LOOKUP = Source(
    "LOOKUP",
    tr("Lookup table from postcodes to areas"),
    tr("Needed if the areas are not postal ones. Its two fields are known by their codes."),
    with_shapes=False,
    optional=True,
    advanced=True,
)
OUTPUT = Sink(
    "OUTPUT", tr("Demand"), tr("The areas, with actual, demand, expected, gap and short, styled.")
)
TABLE = Sink(
    "TABLE",
    tr("Market by cluster"),
    tr("A row for each cluster, best first, with its adjusted index, interval and shares."),
    optional=True,
    made_by_default=True,
)
SUMMARY = Sink(
    "SUMMARY",
    tr("Summary"),
    tr("The same figures for each ward or district, styled. It needs a field to sum by."),
    optional=True,
    made_by_default=True,
)
TAGGED = Sink(
    "TAGGED",
    tr("Customers with their groups"),
    tr("The whole customer list, with each row's groups and names. It holds personal data."),
    optional=True,
)
RARELY_NEEDED = ("REAL_VALUES", "ROWS")  # since the result already says how its areas are read


class MarketAlgorithm(ResultAlgorithm):
    key = "market"
    title = tr("Find my market")
    keywords = "customers penetration index gains potential demand gap segmentation postcode tag"
    paragraphs = (
        tr("Shows which kinds of area buy from you, and where there should be more customers."),
        tr(
            "<b>demand</b> is what an area would give if you reached all areas alike, and is the "
            "map. <b>expected</b> adds your reach. <b>short</b> is 1 where there are fewer "
            "customers than chance explains, and <b>gap</b> says how many. Sum by ward or district "
            "to find the places worth a visit. Only the list of customers with their groups, if "
            "you ask for it, holds anything of one customer."
        ),
    )
    declared = (
        *(RESULT, CUSTOMERS, VALUE, BASE, CUSTOMER_AREA, ID_FIELD, SITES, SUMMARY_FIELD),
        *(replace(each, hidden=each.name in RARELY_NEEDED) for each in SHARED),
        *(TRADE_AREA, LOOKUP, REPORT_TITLE, OUTPUT, TABLE, SUMMARY, TAGGED),
        REPORT,
    )
    scalars = (
        Scalar("UNMATCHED", tr("Customers in no area")),
        Scalar("GAIN", tr("Gain of the model over the labels alone, in held-out areas")),
    )

    def check(self, job: Job) -> None:
        is_asked_for = job.has(SUMMARY.name) and job.given(SUMMARY.name) != "TEMPORARY_OUTPUT"
        for is_given, needed in (
            (is_asked_for, SUMMARY_FIELD),
            (job.has(LOOKUP.name), CUSTOMER_AREA),
        ):
            if is_given and not job.has(needed.name):
                raise InputError(tr("Choose '{}' too.").format(needed.label))

    def execute(self, job: Job) -> Results:
        result, customers = self.classified(job), LayerAreas(CUSTOMERS.value(job))
        fields = (each.value(job) for each in (BASE, VALUE, CUSTOMER_AREA, ID_FIELD))
        settings = READING.given(job)
        rows = {"every_row": settings.pop("every_row")} if "every_row" in settings else {}
        if self.description and job.has(VALUE.name) and not job.has(BASE.name):
            # The settings are for the fields chosen here, and those are all the customers'.
            result = replace(result, reading=self.description.scheme.reading.with_settings(**rows))
        settings |= {
            each.name.lower(): self.table(job, each) for each in (SITES, TRADE_AREA, LOOKUP)
        }
        settings["summary_field"] = SUMMARY_FIELD.value(job)
        with progress.stage(0, 0.6):
            found = uses.market(result, customers, *fields, **settings)
        job.note(found.grouping.observed.notes)
        matched = found.custom.listed - found.unmatched
        text = tr("{:,} of {:,} customers are in an area.")
        if found.custom.is_by_area:
            text = tr("{:,} of {:,} rows are in an area, and each is taken for its area's total.")
        job.say(text.format(matched, found.custom.listed))
        job.say(describe_gain(found))
        if found.by_unit:
            units, short = found.by_unit.units, found.by_unit.estimates.short
            text = tr("Short, by '{}': {:,} of {:,}.")
            job.say(text.format(units.field, short.sum(), units.judged.sum()))
        job.say(
            tr("Areas that are short, beyond chance: {:,}.").format(found.estimates.short.sum())
        )
        with self.reporting(job, tr("Market analysis"), market_report, found):
            with progress.stage(0.6, 0.8):
                written = write_areas(job, OUTPUT.name, self.areas(job), found.columns())
            style_classes(written, market_classes(found.estimates))
            self.write_table(job, TABLE.name, found.table_columns())
            with progress.stage(0.8, 0.9):
                _write_summary(job, found)
            if job.has(TAGGED.name):
                with progress.stage(0.9, 0.95):
                    write_areas(job, TAGGED.name, customers, found.tag_columns())
        gain = found.held_out.gain if found.held_out else None
        return {"UNMATCHED": found.unmatched, "GAIN": gain}


def _write_summary(job: Job, found: uses.Market) -> None:
    """Dissolve the areas into the summary's units, and write those as a styled layer."""
    if found.by_unit is None or not job.has(SUMMARY.name):
        return
    units, estimates, source = found.by_unit.units, found.by_unit.estimates, RESULT.value(job)
    unit_of_row = np.append(units.of_area, -1)[found.grouping.observed.stand_ins]
    shapes, wkb_type = dissolve(source, unit_of_row, len(units.names))
    columns = [Column(each.name, each.kind, each.values) for each in found.summary_columns()]
    written = job.outputs.write_table(SUMMARY.name, columns, shapes, wkb_type, source.crs)
    style_classes(written, market_classes(estimates))
