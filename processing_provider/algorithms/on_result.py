"""The base of the algorithms that put a finished classification to use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from ...geodemo_cluster import Note, uses
from ...geodemo_cluster.classification import MAX_LEVELS, OutputColumn, with_typed_names
from ...geodemo_cluster.compute import in_background
from ...geodemo_cluster.uses import Classified
from ..geometry_engine import QgisEngine
from ..job import Job
from ..layer_areas import LayerAreas
from ..layers.columns import Column
from ..parameters.data import INPUT, POPULATION, READING
from ..parameters.kinds import Number
from ..reports import REPORT, titled_extras
from ..resources import tr
from ..styling.description import Description
from .on_areas import CLUSTER_FIELD, AreasAlgorithm

RESULT = replace(
    INPUT,
    label=tr("Classified areas"),
    help=tr("The result of a classification. Its names, colours and population come with it."),
    is_result=True,
)
OWN_POPULATION = replace(
    POPULATION, help=tr("Empty means the field that the classification was made with.")
)
LEVEL = Number(
    "LEVEL",
    tr("Level"),
    tr("1 for clusters, 2 for groups such as 1a, 3 for subgroups. Empty means the layer's own."),
    low=1,
    high=MAX_LEVELS,
    whole=True,
    optional=True,
)
OTHER_LABELS = replace(
    CLUSTER_FIELD,
    help=tr("Any field of labels, such as an official classification's, in place of a level."),
    advanced=True,
)
SHARED = (LEVEL, OTHER_LABELS, *READING.declared)


class ResultAlgorithm(AreasAlgorithm):
    """Reads a result layer for the core, and writes the tables and report of what it finds."""

    section = "use"

    def classified(self, job: Job) -> Classified:
        """Return the input with its clusters, at the level that the user chose."""
        found = as_classified(job, self.areas(job), self.description, OTHER_LABELS.value(job))
        reading = self.reading(job, self.description.scheme if self.description else None)
        return replace(found, level=LEVEL.value(job) or found.level, reading=reading)

    def write_table(self, job: Job, name: str, columns: Sequence[OutputColumn]) -> None:
        """Write the columns as the output `name`, if that was asked for."""
        if job.has(name):
            job.outputs.write_table(name, [Column(c.name, c.kind, c.values) for c in columns])

    @contextmanager
    def reporting(
        self,
        job: Job,
        title: str,
        page: Callable[..., str],
        found: uses.Market | uses.Catchments | uses.Lookalikes | uses.Change,
    ) -> Iterator[None]:
        """Write the report that the core's `page` makes of `found`, if that was asked for.

        It is made while the block writes the layers, which keeps only one core busy.
        """
        if not job.has(REPORT.name):
            yield
            return
        grouping = found.grouping
        record = {"Population": grouping.population_field or "none"}
        if grouping.fields:
            record["Clusters"] = grouping.fields[grouping.level]["cluster"]
        extras = titled_extras(job, title, record)
        with in_background(partial(page, found, extras)) as text:
            yield
            job.outputs.write_text(REPORT.name, text())


def as_classified(
    job: Job, areas: LayerAreas, description: Description | None, field: str | None
) -> Classified:
    """Pair areas with their clusters, which come from a result's description or from a field."""
    found = Classified(
        areas,
        cluster_field=field,
        engine=QgisEngine(job.context.transformContext()),
        allow_repeats=READING.given(job).get("every_row", False),
    )
    if description is None:
        if not field and areas.find("cl_name"):
            text = tr(
                "'{}' has the fields of a result, but not its classification. Without its "
                "population and variables, figures can differ. Choose the layer that Build or "
                "Publish made."
            )
            job.note([Note("no_classification", text.format(areas.name), True)])
        return found
    scheme, notes = with_typed_names(description.scheme, areas, description.added)
    job.note(notes)
    return replace(found, classification=scheme, level=description.level, fields=description.added)
