"""Compare over time (geodemo:change): which areas moved to another cluster."""

from dataclasses import replace

import numpy as np

from ...geodemo_cluster import uses
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.report import change_report, move_classes
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import READING
from ..parameters.input_kinds import Field, Source
from ..parameters.kinds import Flag
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, REPORT_TITLE
from ..resources import tr
from ..results import write_areas
from ..styling.description import Description
from ..styling.provenance import Provenance
from ..styling.uses import style_classes
from .base import Results
from .on_result import OTHER_LABELS, OWN_POPULATION, RESULT, SHARED, ResultAlgorithm, as_classified

EARLIER = replace(RESULT, label=tr("Earlier result"))
LATER = Source(
    "LATER",
    tr("Later result"),
    tr("The same classification applied to later data, or a separate one, on any boundaries."),
)
ID_FIELD = Field(
    "ID_FIELD",
    tr("Id field"),
    tr("Pairs the areas of the two results. Leave it empty if the boundaries have changed."),
    optional=True,
)
LATER_ID = Field(
    "LATER_ID",
    tr("Id field of the later result"),
    tr("Needed only if it has another name than in the earlier result."),
    parent=LATER.name,
    optional=True,
    advanced=True,
)
LATER_LABELS = replace(
    LATER_ID, name="LATER_CLUSTER_FIELD", label=tr("Cluster field of the later result")
)
RELATIVE = Flag(
    "RELATIVE",
    tr("Compare relative to each date"),
    tr("An area then moves only if it gained or lost ground on the rest, and not by inflation."),
)
# A result brings its own real values.
READ_AS_BEFORE = tuple(
    replace(each, hidden=each is READING.by_argument["real_values"]) for each in SHARED
)
OUTPUT = Sink(
    "OUTPUT", tr("Movers"), tr("The earlier areas, with before, after and moved, styled.")
)
TABLE = Sink(
    "TABLE",
    tr("Transitions"),
    tr("A row for each pair of an earlier and a later cluster, with its areas and population."),
    optional=True,
)


class ChangeAlgorithm(ResultAlgorithm):
    key = "change"
    title = tr("Compare over time")
    keywords = "change transitions movers sankey flow ari years"
    paragraphs = (
        tr("Shows which areas moved to another cluster between two results."),
        tr(
            "Two separate fits are first matched, so that like clusters share a number and a "
            "colour. Without an id, each earlier area takes the later cluster that covers most of "
            "it."
        ),
        tr(
            "<b>decisive</b> is 1 if the area was clearly in one cluster and is now clearly in the "
            "other. If the variables are made from counts, the move must also be beyond chance, "
            "and the log says how many moves chance alone would give."
        ),
    )
    declared = (
        *(EARLIER, LATER, ID_FIELD, RELATIVE, replace(OWN_POPULATION, advanced=True)),
        *(*READ_AS_BEFORE, LATER_ID, LATER_LABELS, REPORT_TITLE, OUTPUT, TABLE, REPORT),
    )
    scalars = (
        Scalar("MOVED", tr("Areas that moved")),
        Scalar("ARI", tr("Adjusted Rand index")),
        Scalar("DECISIVE", tr("Decisive moves")),
        Scalar("CHANCE_MOVES", tr("Moves that chance alone would give")),
    )

    def prepare_job(self, job: Job) -> None:
        super().prepare_job(job)
        layer = job.styled_layer(LATER.name)
        self.later = Description.from_layer(layer), Provenance.from_layer(layer)

    def execute(self, job: Job) -> Results:
        (description, provenance), earlier = self.later, self.classified(job)
        areas, field = LayerAreas(LATER.value(job), provenance), OTHER_LABELS.value(job)
        later = as_classified(job, areas, description, LATER_LABELS.value(job) or field)
        key, population, later_key = (p.value(job) for p in (ID_FIELD, OWN_POPULATION, LATER_ID))
        later, relative = replace(later, level=None), RELATIVE.value(job)
        with progress.stage(0, 0.65):
            found = uses.change(earlier, later, key, population, later_key, relative)
        job.note(found.grouping.observed.notes)
        moved = int(np.nansum(found.moved))
        job.say(tr("{:,} of {:,} areas moved.").format(moved, found.areas.sum()))
        decisive = (
            None if moved and np.isnan(found.decisive).all() else int(np.nansum(found.decisive))
        )
        if found.chance_moves is not None:
            text = tr("About {:,.0f} would move if no area had changed. Decisive moves: {:,}.")
            job.say(text.format(found.chance_moves, decisive or 0))
        if not found.is_one_fit:
            pairs = zip(found.later_codes, found.later_groups, strict=True)
            text = ", ".join(f"{code} → {group.code}" for code, group in pairs)
            job.say(tr("The later clusters were renumbered to match: {}.").format(text))
        with self.reporting(job, tr("How the areas changed"), change_report, found):
            with progress.stage(0.65, 0.9):
                written = write_areas(job, OUTPUT.name, self.areas(job), found.columns())
            style_classes(written, move_classes(found))
            self.write_table(job, TABLE.name, found.table_columns())
        return {
            "MOVED": moved,
            "ARI": found.ari,
            "DECISIVE": decisive,
            "CHANCE_MOVES": found.chance_moves,
        }
