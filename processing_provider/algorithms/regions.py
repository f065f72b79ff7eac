"""Make regions or territories (geodemo:regions): connected groups of areas."""

from dataclasses import replace

from ...geodemo_cluster import InputError, KMeans, Neighbourhood
from ...geodemo_cluster.classification import own_population
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import Observations, Table
from ...geodemo_cluster.report import regions_report
from ...geodemo_cluster.uses import (
    FREE_COMPACTNESS,
    LIMITED_COMPACTNESS,
    RegionOptions,
    TableRegions,
    find_table_regions,
    membership_traits,
)
from ..job import Job
from ..layers.columns import Column
from ..layers.dissolving import dissolve
from ..parameters.data import FIELDS, INPUT, PLAIN_VARIABLES, POPULATION, PRESET, READING, VARIABLES
from ..parameters.fitting import SCALING, SEED
from ..parameters.geography import DISTANCE_TABLE, DISTANCES, NEIGHBOURHOOD, chosen_neighbourhood
from ..parameters.input_kinds import Field
from ..parameters.kinds import Flag, Number, Options
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, REPORT_TITLE, titled_extras
from ..resources import tr
from ..results import write_areas
from ..styling.regions import style_areas, style_outlines
from .base import Results
from .on_areas import AreasAlgorithm
from .on_result import as_classified

ALIKE_IN = replace(
    FIELDS,
    label=tr("Fields to be alike in"),
    help=tr("Rates or shares. With nothing to be alike in, regions are simply compact."),
    optional=True,
)
MEMBERSHIPS = Flag(
    "MEMBERSHIPS",
    tr("Be alike in the layer's clusters, in place of fields"),
    tr("For the result of a classification. Its memberships are used, or else its labels."),
)
REGIONS = Number(
    "REGIONS",
    tr("Number of regions (empty: as many as fit)"),
    tr("Give this, a least population, or both."),
    low=1,
    high=1_000_000,
    whole=True,
    optional=True,
)
REGION_POPULATION = replace(
    POPULATION,
    help=tr("People, households or any count. Results and assembled areas bring their own."),
)
MIN_POPULATION = Number(
    "MIN_POPULATION",
    tr("Least population of a region"),
    tr("With no number of regions, there are as many as can each hold this."),
    optional=True,
)
BALANCE = Number(
    "BALANCE",
    tr("Balance: per cent from the mean"),
    tr("5 keeps each region's population, or else its number of areas, within 5% of the mean."),
    high=1000,
    optional=True,
)
BALANCE_FIELD = Field(
    "BALANCE_FIELD",
    tr("Amount to balance, in place of the population"),
    tr("Sales, customers, workload or any other amount that adds up."),
    optional=True,
)
COMPACTNESS = Number(
    "COMPACTNESS",
    tr("Compactness, from 0 to 1"),
    tr("0 is likeness alone, and 1 shape alone. Empty is {:g}, or {:g} with a limit.").format(
        FREE_COMPACTNESS, LIMITED_COMPACTNESS
    ),
    high=1,
    optional=True,
)
REGION_OPTIONS = Options(
    n_regions=REGIONS,
    population=REGION_POPULATION,
    least=MIN_POPULATION,
    balance=BALANCE,
    balanced=BALANCE_FIELD,
    compactness=COMPACTNESS,
    random_state=replace(SEED, help=tr("Another seed gives other regions. Empty is 0.")),
)
KIND = replace(
    NEIGHBOURHOOD.by_argument["kind"],
    help=tr("Its own is touching for polygons, and the 6 nearest for points and lines."),
)
LINKS = (KIND, *(NEIGHBOURHOOD.by_argument[key] for key in ("neighbours", "radius", "id_field")))
LINK_TABLE = replace(
    DISTANCE_TABLE,
    label=tr("Table of distances, or of ferries and other added links"),
    help=tr(
        "A row for each pair of ids, with a distance. A few pairs are added to the neighbours. A "
        "table that connects nearly all areas replaces them, unless you choose a neighbourhood."
    ),
)
OUTPUT = Sink("OUTPUT", tr("Areas by region"), tr("Every row of the input, with its region."))
DISSOLVED = Sink(
    "DISSOLVED",
    tr("Regions"),
    tr("A shape for each region, with its totals and its means in real units."),
    optional=True,
    made_by_default=True,
)


class RegionsAlgorithm(AreasAlgorithm):
    key = "regions"
    title = tr("Make regions or territories")
    section = "use"
    keywords = "sales territory zone district balanced contiguous regionalization skater max-p"
    paragraphs = (
        tr("Divides a layer into connected regions: of alike areas, of equal size, or both."),
        tr(
            "Give a <b>number of regions</b>, a <b>least population</b>, or both. A "
            "<b>balance</b> of 5 keeps each region's population, or another amount such as sales, "
            "within 5% of the mean."
        ),
        tr(
            "Areas can be alike in fields, in a variable table, or in the clusters of a result. "
            "With none of those, regions are simply compact."
        ),
        tr(
            "Islands are joined across their nearest gap, unless a table gives their ferries. If a "
            "limit cannot be kept, the log, the report and the field <b>miss</b> say which regions "
            "miss it and by how much."
        ),
    )
    declared = (
        *(INPUT, ALIKE_IN, PLAIN_VARIABLES, MEMBERSHIPS, *REGION_OPTIONS.declared),
        *(replace(each, advanced=True) for each in (PRESET, SCALING)),
        *(*LINKS, LINK_TABLE, *DISTANCES.declared, *READING.declared),
        *(REPORT_TITLE, OUTPUT, DISSOLVED, REPORT),
    )
    scalars = (
        Scalar("REGIONS_MADE", tr("Number of regions")),
        Scalar("LIMITS_MET", tr("Whether every region keeps the limits"), bool),
        Scalar("MISSED", tr("Regions that miss a limit")),
        Scalar("DEVIATION", tr("Greatest distance from the mean total, in per cent")),
        Scalar("EXPLAINED", tr("Explained variance")),
    )

    def check(self, job: Job) -> None:
        min_population, by_clusters = MIN_POPULATION.value(job), MEMBERSHIPS.value(job)
        if not (REGIONS.value(job) or min_population):
            text = tr("Give a number of regions [REGIONS], a least population [{}], or both.")
            raise InputError(text.format(MIN_POPULATION.name))
        if job.has(BALANCE_FIELD.name) and not job.has(BALANCE.name):
            raise InputError(tr("Say within how many per cent to balance the amount [BALANCE]."))
        if by_clusters and self._has_variables(job):
            raise InputError(tr("Regions can be alike in clusters or in variables, but not both."))
        _neighbourhoods(job)

    def execute(self, job: Job) -> Results:
        with progress.stage(0, 0.05):
            observed, traits, options = self._read_areas(job)
        if options.least and not options.population:
            raise InputError(tr("A least population needs the population field [POPULATION]."))
        neighbourhood, table_fields = _neighbourhoods(job)
        table = self.table(job, LINK_TABLE)
        distances = (table, table_fields) if table is not None and table_fields else None
        with progress.stage(0.05, 0.75):
            found = find_table_regions(observed, traits, options, neighbourhood, distances)
        regions = found.regions
        job.note(found.notes)
        job.say(found.summary())
        with progress.stage(0.75, 0.85):
            written = write_areas(job, OUTPUT.name, self.areas(job), found.columns())
        style_areas(written.layer, written.added["region"], regions)
        if job.has(DISSOLVED.name):
            with progress.stage(0.85, 0.98):
                _write_outlines(job, found)
        if job.has(REPORT.name):
            alike = tr("clusters") if MEMBERSHIPS.value(job) else traits and ", ".join(traits.names)
            record = {"Alike in": alike or tr("nothing")}
            extras = titled_extras(job, tr("Regions"), record)
            job.outputs.write_text(REPORT.name, regions_report(found, extras))
        return {
            "REGIONS_MADE": regions.n_regions,
            "LIMITS_MET": regions.limits_met,
            "MISSED": int(regions.outside.sum()),
            "DEVIATION": float(abs(found.deviations).max()),
            "EXPLAINED": None if traits is None else regions.explained_variance,
        }

    def population(self, job: Job) -> str | None:
        """Return the chosen field of population, or else that of assembled areas or of a result."""
        scheme = self.description.scheme if self.description else None
        return super().population(job) or own_population(scheme, self.areas(job))

    def _has_variables(self, job: Job) -> bool:
        return job.has(FIELDS.name) or job.has(VARIABLES.name)

    def _read_areas(self, job: Job) -> tuple[Observations, Table | None, RegionOptions]:
        """Return the areas, what they should be alike in (on one scale), and the options."""
        options = replace(
            RegionOptions(**REGION_OPTIONS.given(job)), least=MIN_POPULATION.value(job) or None
        )
        areas, scheme = self.areas(job), self.description.scheme if self.description else None
        if MEMBERSHIPS.value(job):
            result = as_classified(job, areas, self.description, None)
            grouping = replace(result, reading=self.reading(job, scheme)).read(options.population)
            options = replace(options, population=grouping.population_field)
            return grouping.observed, membership_traits(grouping), options
        options = replace(options, population=self.population(job))
        if not self._has_variables(job):
            return self.observe(job, []), None, options
        classifier = self.classifier(
            job, KMeans(), preset=PRESET.value(job), population=options.population
        )
        setup = self.with_variables(job, classifier).prepare(areas)
        return setup.observed, Table(setup.table.values / setup.spreads, setup.names), options


def _neighbourhoods(job: Job) -> tuple[Neighbourhood | None, Neighbourhood | None]:
    """Return the chosen neighbourhood, and the one that reads the table. Either may be absent."""

    def without(*names: str) -> Neighbourhood:
        given = {name: value for name, value in job.parameters.items() if name not in names}
        return chosen_neighbourhood(replace(job, parameters=given), Neighbourhood("nearest"), None)

    table = without(KIND.name) if job.has(LINK_TABLE.name) else None
    if KIND.value(job) == "table":
        return without(), table
    is_chosen = KIND.value(job) or (job.has("NEIGHBOURS") and not table)
    return without(LINK_TABLE.name) if is_chosen else None, table


def _write_outlines(job: Job, found: TableRegions) -> None:
    """Dissolve the regions, and write them as a styled layer."""
    source, regions = INPUT.value(job), found.regions
    columns = [Column(c.name, c.kind, c.values) for c in found.table_columns()]
    shapes, wkb_type = dissolve(source, found.row_labels, regions.n_regions)
    written = job.outputs.write_table(DISSOLVED.name, columns, shapes, wkb_type, source.crs)
    style_outlines(written.layer, written.added["region"], regions)
