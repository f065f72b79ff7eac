"""Build a classification (geodemo:classify): from raw counts to named groups."""

from dataclasses import replace

from ...geodemo_cluster import AreaClassifier, KMeans
from ...geodemo_cluster.classification import MAX_LEVELS, Assignment
from ...geodemo_cluster.selection import structure_in
from ..job import Job
from ..parameters.context import CONTEXT
from ..parameters.data import INPUT, POPULATION, PRESET, RATE_FIELDS, READING, VARIABLES
from ..parameters.fitting import CLUSTERS, FITTING, LEAST_SIZE, SCALING, SEED
from ..parameters.geography import GEOGRAPHY
from ..parameters.input_kinds import Field, Source
from ..parameters.kinds import Choice, Number, Options, Text, hidden
from ..parameters.output_kinds import Scalar, Sink
from ..parameters.selection import STRUCTURE
from ..reports import REPORT
from ..resources import tr
from ..results import write_centres, write_sub_centres
from .base import Results
from .clustering import CENTERS, FIELDS_HELP, MODEL, OUTPUT, ClusteringAlgorithm
from .on_areas import ANY_METHOD

COUNT = replace(
    CLUSTERS,
    label=tr("Number of clusters (empty: recommended)"),
    default=None,
    if_empty="auto",
    optional=True,
)
LEVELS = Number(
    "LEVELS",
    tr("Levels"),
    tr(
        "From 1 to 3. Each has about 2.5 times the groups of the one above, such as 8, 20 and 50. "
        "They go where they explain most."
    ),
    default=1,
    low=1,
    high=MAX_LEVELS,
    whole=True,
)
OUTCOMES = Field(
    "OUTCOMES",
    tr("Outcomes to aim at, such as sales"),
    tr(
        "The groups are then built to separate these fields, which may be NULL where they are "
        "unknown. The report gives the gain. Applying the classification does not need them."
    ),
    several=True,
    optional=True,
)
OUTCOME_BASE = Field(
    "OUTCOME_BASE",
    tr("The outcomes are counts out of"),
    tr("Such as households. Empty is the population, for an outcome that grows with it."),
    optional=True,
    advanced=True,
)
SUBGROUPS = Text(
    "SUBGROUPS",
    tr("Subgroups, such as 3 or 3;2"),
    tr(
        "3 divides each cluster into three groups. 3;2 divides each of those into two. 3,2,4 gives "
        "each cluster its own number. This comes before the number of levels."
    ),
    optional=True,
    advanced=True,
)
PLACE_FIELD = Field(
    "PLACE_FIELD",
    tr("Place field, such as the town or district"),
    tr(
        "Each group's description then says where it is found, and typical areas are given by "
        "their places. The classification remembers the field."
    ),
    optional=True,
)
METHOD = replace(
    ANY_METHOD,
    help=tr(
        "The default is the spatial mixture, which finds groups of alike areas and learns how "
        "much an area's neighbours say about it. Official classifications use k-means. The tools "
        "under Methods have each method's own settings."
    ),
    empty=tr("Default: spatial mixture, which learns how much geography counts"),
)
GIVEN_CENTERS = Source(
    "GIVEN_CENTERS",
    tr("Use published centres instead of fitting"),
    tr(
        "A row for each cluster (1, 1a, 1a1) and a column for each variable. The areas give the "
        "scaling, so use those that the centres came from."
    ),
    optional=True,
    advanced=True,
    with_shapes=False,
)
CENTER_UNITS = Choice(
    "CENTER_UNITS",
    tr("The published centres are in"),
    tr("Real units are percentages and the like. Scaled ones are after the preset or scaling."),
    options=((tr("Real units"), "real"), (tr("Scaled units"), "scaled")),
    advanced=True,
)
SUB_CENTERS = Sink(
    "SUB_CENTERS",
    tr("Centres of the lower levels"),
    tr("A row for each group and subgroup, with its parent, size and centre in real units."),
    optional=True,
)


class ClassifyAlgorithm(ClusteringAlgorithm):
    key = "classify"
    title = tr("Build a classification")
    section = "classify"
    keywords = "census counts rates oac hierarchy subgroups names k-means"
    paragraphs = (
        tr("From raw census counts to named groups of alike areas, on up to three levels."),
        tr(
            "A layer from <i>Assemble census tables</i> needs nothing else. For another, give a "
            "<b>variable table</b>, which turns counts into percentages and labels them, or "
            "choose fields that are rates already. All else has a sound default."
        ),
        FIELDS_HELP,
        tr(
            "Lower levels are in <b>level2</b> (1a) and <b>level3</b> (1a1). The names are drafts, "
            "to be improved in the Cluster Explorer. The result holds the whole classification, so "
            "<i>Apply a classification</i> can use it on another year or place."
        ),
        tr(
            "For neighbourhoods, flows, distance tables, contexts, searches and devices, use the "
            "tools under Methods."
        ),
    )
    options = Options(
        n_clusters=COUNT,
        levels=LEVELS,
        subgroups=SUBGROUPS,
        outcomes=OUTCOMES,
        outcome_base=OUTCOME_BASE,
        least_size=LEAST_SIZE,
        centre_units=CENTER_UNITS,
        place=PLACE_FIELD,
    )
    declared = (
        *(INPUT, VARIABLES, RATE_FIELDS, POPULATION, COUNT, LEVELS, PLACE_FIELD, OUTCOMES),
        *(OUTCOME_BASE, SUBGROUPS, LEAST_SIZE, METHOD, PRESET, SCALING, SEED),
        *(GIVEN_CENTERS, CENTER_UNITS, *READING.declared),
        *hidden(*(each for each in FITTING.declared if each not in (SCALING, SEED))),
        *hidden(*GEOGRAPHY, *CONTEXT),
        *(OUTPUT, REPORT, CENTERS, SUB_CENTERS, MODEL),
    )
    scalars = (
        Scalar("CLUSTERS_USED", tr("Number of clusters")),
        STRUCTURE,
        *ClusteringAlgorithm.scalars,
    )

    def settings(self, job: Job) -> AreaClassifier:
        settings = self.options.values(job)
        if job.has(GIVEN_CENTERS.name):
            settings["centres"] = (
                self.table(job, GIVEN_CENTERS) if job.sources else ()
            )  # a check reads none
        if chosen := METHOD.value(job):
            method = chosen.estimator
        else:
            method = KMeans() if "centres" in settings else self.default_method(job)
        return self.with_context(job, self.classifier(job, method, **settings))

    def write_tables(self, job: Job, found: Assignment) -> Results:
        if job.has(CENTERS.name):
            write_centres(job, CENTERS.name, found)
        if job.has(SUB_CENTERS.name):
            write_sub_centres(job, SUB_CENTERS.name, found)
        return {
            "CLUSTERS_USED": len(found.scheme.levels[0].groups),
            STRUCTURE.name: structure_in(found.notes),
        }
