"""Apply a classification (geodemo:applymodel): gives other areas the groups of a saved model."""

from dataclasses import replace

from ...geodemo_cluster import InputError
from ...geodemo_cluster.classification import Scheme, apply_scheme
from ...geodemo_cluster.compute import progress
from ..job import Job
from ..parameters.context import OWN_EXPRESSION, with_own_expression
from ..parameters.data import INPUT, PLAIN_VARIABLES, POPULATION, READING
from ..parameters.geography import DISTANCE_TABLE, FLOW_TABLE, GEOGRAPHY, chosen_neighbourhood
from ..parameters.kinds import Flag
from ..parameters.model import MODEL
from ..resources import tr
from ..results import write_centres, write_result
from ..settings import chosen_backend
from .base import Results
from .clustering import CENTERS, FIELDS_HELP, OUTPUT
from .on_areas import AreasAlgorithm

CHECK_UNITS = Flag(
    "CHECK_UNITS",
    tr("Stop if a variable is in other units"),
    tr("Such as counts or fractions, where the model had percentages."),
    default=True,
    advanced=True,
)

OTHER_FIELDS = replace(
    PLAIN_VARIABLES,
    label=tr("Variable table, if the fields have other names"),
    help=tr(
        "A row for each variable to make from other fields: the model's name for it, a numerator "
        "and any denominator. Transforms, weights, 'per' and scaling stay the model's."
    ),
)


class ApplyModelAlgorithm(AreasAlgorithm):
    key = "applymodel"
    title = tr("Apply a classification")
    section = "classify"
    keywords = "predict reuse json saved model"
    paragraphs = (
        tr("Gives other areas, or another year, the groups of a classification, at every level."),
        tr(
            "Give its model file or its result layer. The areas need the same raw fields, or a "
            "variable table that names theirs. Transforms and scaling are the model's own. "
            "If it used a table of flows or distances, give one for these areas under Advanced."
        ),
        FIELDS_HELP,
        tr(
            "The status <b>outside range</b> marks areas beyond those that it was fitted to, "
            "and <b>poor fit</b> those that lie far from the centre of their cluster."
        ),
    )
    declared = (
        *(INPUT, *MODEL.declared, OTHER_FIELDS),
        replace(POPULATION, help=tr("Empty means the field that the model used."), advanced=True),
        *(CHECK_UNITS, *GEOGRAPHY, OWN_EXPRESSION, *READING.declared, OUTPUT),
        replace(CENTERS, label=tr("The clusters' values in these areas")),
    )

    def check(self, job: Job) -> None:
        self._scheme = self._with_overrides(job, MODEL.value(job))

    def _with_overrides(self, job: Job, scheme: Scheme | None) -> Scheme:
        """Return the model with the population, tables and reading that the user gave."""
        if scheme is None:
            raise InputError(tr("Give a model file [MODEL], or a result layer in its place."))
        population = POPULATION.value(job)
        scheme = scheme.with_neighbourhoods(lambda own: chosen_neighbourhood(job, own, population))
        used = [level.neighbourhood for level in scheme.fitted_levels if level.neighbourhood]
        takes = {
            FLOW_TABLE: any(each.has_flows for each in used),
            DISTANCE_TABLE: any(each.kind == "table" for each in used),
        }
        is_open = any(each.kind == "given" for each in used)
        if not is_open and any(job.has(table.name) and not taken for table, taken in takes.items()):
            raise InputError(tr("The model was made without such a table, so leave it out."))
        return replace(
            scheme,
            population=population or scheme.population,
            reading=self.reading(job, scheme),
            context=with_own_expression(job, scheme.context),
        )

    def execute(self, job: Job) -> Results:
        areas = self.areas(job)
        areas.require(list(filter(None, [POPULATION.value(job)])))
        with progress.stage(0, 0.55):
            found = apply_scheme(
                self._scheme,
                areas,
                variables=self.table(job, OTHER_FIELDS),
                check=CHECK_UNITS.value(job),
                backend=chosen_backend(),
                **self.pair_tables(job),
            )
        job.note(found.notes)
        classified = sum(group.size for group in found.scheme.levels[0].groups)
        job.say(tr("Classified {:,} of {:,} areas.").format(classified, found.observed.area_count))
        with progress.stage(0.55, 0.95):
            write_result(job, OUTPUT.name, areas, found)
        if job.has(CENTERS.name):
            write_centres(job, CENTERS.name, found)
        return {}
