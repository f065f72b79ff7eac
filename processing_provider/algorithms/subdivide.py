"""Subdivide clusters (geodemo:subdivide): adds a level below a classification."""

from dataclasses import replace

from ...geodemo_cluster import AreaClassifier, InputError
from ...geodemo_cluster.classification import (
    Scheme,
    parse_subgroups,
    scheme_to_text,
    with_typed_names,
)
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.engine import Estimator
from ...geodemo_cluster.notes import counted
from ..job import Job
from ..methods import METHODS
from ..parameters.data import FIELDS, INPUT, POPULATION, READING
from ..parameters.fitting import CLUSTERS, LEAST_SIZE, SHORT_FITTING
from ..parameters.geography import DISTANCE_TABLE, FLOW_TABLE, GEOGRAPHY
from ..parameters.kinds import Text
from ..parameters.model import TEMPLATE
from ..resources import tr
from ..results import level_fields, write_areas
from ..styling.description import Description
from ..styling.views import style_result
from .base import Results
from .clustering import MODEL, OUTPUT
from .on_areas import ANY_METHOD, CLUSTER_FIELD, AreasAlgorithm

COUNT = replace(
    CLUSTERS,
    label=tr("Number of subgroups in each cluster"),
    help=tr("From 2 to 26. A cluster with too few distinct areas stays whole."),
    default=3,
    high=26,
)
COUNTS = Text(
    "SUBGROUPS",
    tr("Or a number for each cluster"),
    tr("Such as 3,2,4, in the order of the clusters. 1 leaves a cluster whole."),
    optional=True,
    advanced=True,
)
SUB_MODEL = replace(
    MODEL, name="OUTPUT_MODEL", help=tr("Every level so far, with which to classify other areas.")
)
METHOD = replace(
    ANY_METHOD,
    help=tr("Empty is the method that made the input, if that is a result, or FGWC."),
    empty=tr("Default: that of the result, or else geographically weighted (FGWC)"),
)


class SubdivideAlgorithm(AreasAlgorithm):
    key = "subdivide"
    title = tr("Subdivide clusters")
    section = "classify"
    keywords = "nested hierarchy groups subgroups oac"
    paragraphs = (
        tr("Divides each cluster again, into groups such as 1a and 1b, in shades of its colour."),
        tr(
            "Run it on its own output for a third level (1a1, 1a2). Subgroups use their parents' "
            "variables and scaling, unless you choose others. A scaling that you choose is fitted "
            "within each parent."
        ),
        tr(
            "The codes and names are in <b>level2</b> and <b>l2_name</b>, or <b>level3</b> and "
            "<b>l3_name</b>. The new <b>cluster</b> field repeats the codes, and <b>u_max</b> is "
            "the membership within the parent; they end in _b or _c where the input has them."
        ),
    )
    declared = (
        INPUT,
        CLUSTER_FIELD,
        replace(
            FIELDS, help=tr("Empty means the variables that made the clusters."), optional=True
        ),
        replace(POPULATION, help=tr("Empty means the field that the clusters were made with.")),
        *(COUNT, COUNTS, LEAST_SIZE, METHOD, *TEMPLATE.declared),
        *(*GEOGRAPHY, *SHORT_FITTING, *READING.declared, OUTPUT, SUB_MODEL),
    )

    def default_method(self, job: Job) -> Estimator:
        return METHODS["FGWC"].estimator

    def _settings(self, job: Job, template: Scheme | None) -> AreaClassifier:
        subgroups = parse_subgroups(COUNTS.value(job)) or [COUNT.value(job)]
        if len(subgroups) > 1:
            raise InputError(tr("This adds one level, so give its numbers between commas."))
        min_size = LEAST_SIZE.value(job)
        return self.classifier_from_choices(
            job, template, subgroups=subgroups, least_size=min_size, context=None
        )

    def check(self, job: Job) -> None:
        self._settings(job, TEMPLATE.value(job))

    def execute(self, job: Job) -> Results:
        areas = self.areas(job)
        field = areas.field(self.cluster_field(job))
        above = self.scheme_down_to(field)
        classifier = self._settings(job, self.template or _template_from_parents(job, above))
        if made_by := above or (self.description and self.description.scheme):
            reading = self.reading(job, made_by)
            last = made_by.levels[-1].variables
            classifier.set_params(
                variables=[v for v in made_by.variables if not last or v.name in last],
                population=classifier.population or made_by.population,
                reading=reading,
                **{name: getattr(reading, name) for name in READING.by_argument},
            )
        with progress.stage(0, 0.7):
            classifier = self.with_variables(job, classifier)
            found = classifier.build_below(areas, field, above, **self.pair_tables(job))
        job.note(found.notes)
        level = found.scheme.levels[-1]
        job.summary += [f"{group.title} ({counted(group.size, 'area')})" for group in level.groups]
        with progress.stage(0.7, 1, tr("Writing and styling the layer")):
            within, named = found.within_parent_columns(), found.level_columns(level.number)
            written = write_areas(job, OUTPUT.name, areas, within, named)
        earlier = self.description.added if above and self.description else {1: {"cluster": field}}
        added = {
            number: {
                key: written.kept[name] for key, name in fields.items() if name in written.kept
            }
            for number, fields in earlier.items()
            if number < level.number
        }
        own = level_fields(written.added, level.number)
        added[level.number] = own | {"code": own["cluster"]}
        added[level.number] |= {column.name: written.added[column.name] for column in within}
        method = type(level.method).__name__
        style_result(
            written.layer,
            Description(found.scheme, added, level.number, method, found.observed.area_count),
        )
        if job.has(SUB_MODEL.name):
            scheme, notes = with_typed_names(found.scheme, areas, earlier)
            job.note(notes)
            job.outputs.write_text(SUB_MODEL.name, scheme_to_text(scheme))
        return {}


def _template_from_parents(job: Job, above: Scheme | None) -> Scheme | None:
    """Make a template of the parents' level, unless a method is chosen.

    Weights that need a table which was not given do without it.
    """
    level = above.levels[-1] if above else None
    if job.has(ANY_METHOD.name) or above is None or level is None or level.method is None:
        return None
    links = level.neighbourhood
    if links and (
        links.kind == "given" or (links.kind == "table" and not job.has(DISTANCE_TABLE.name))
    ):
        links = None
    links = links and replace(links, has_flows=job.has(FLOW_TABLE.name))
    method = level.method.clone(context_constraint="sum")
    return replace(above, levels=(replace(level, method=method, neighbourhood=links),))
