"""Find look-alikes (geodemo:lookalikes): ranks areas by their likeness to chosen ones."""

from dataclasses import replace

import numpy as np

from ...geodemo_cluster import uses
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.report import likeness_classes, lookalikes_report
from ..job import Job
from ..layer_areas import LayerAreas
from ..parameters.data import FIELDS
from ..parameters.input_kinds import Source
from ..parameters.kinds import Choice
from ..parameters.output_kinds import Sink
from ..reports import REPORT, REPORT_TITLE
from ..resources import tr
from ..results import write_areas
from ..styling.uses import style_classes
from .base import Results
from .on_result import RESULT, SHARED, ResultAlgorithm

TARGETS = Source(
    "TARGETS",
    tr("Areas to resemble"),
    tr("The same layer with 'Selected features only', or points or polygons that mark the areas."),
)
OWN_FIELDS = replace(
    FIELDS,
    label=tr("Fields to compare on"),
    help=tr("Empty means the variables of the classification, on its own scale."),
    optional=True,
)
MATCH = Choice(
    "MATCH",
    tr("With several targets, resemble"),
    tr(
        "What sets them apart needs three or more. Their average finds middling areas, unless they "
        "are much alike. If they are of several kinds, choose any one."
    ),
    options=(
        (tr("Their average"), {"average": True}),
        (tr("Any one of them"), {"separately": True}),
        (tr("What sets them apart"), {}),
    ),
    default=2,
)
OUTPUT = Sink("OUTPUT", tr("Look-alikes"), tr("The areas, with their likeness and rank, styled."))


class LookalikesAlgorithm(ResultAlgorithm):
    key = "lookalikes"
    title = tr("Find look-alikes")
    keywords = "similar similarity search twin comparable nearest"
    paragraphs = (
        tr("Ranks all areas by how much they are like the ones that you choose."),
        tr(
            "With three or more, it looks for what sets them apart from the rest. <b>rank</b> 1 is "
            "the most alike, by the score <b>similar</b>, from 0 to 100. <b>target</b> marks the "
            "chosen areas, and <b>differs</b> names the variable on which an area is least like "
            "them."
        ),
    )
    declared = (RESULT, TARGETS, OWN_FIELDS, MATCH, *SHARED, REPORT_TITLE, OUTPUT, REPORT)
    is_own_layer = False

    def prepare_job(self, job: Job) -> None:
        super().prepare_job(job)
        areas, targets = job.layer(RESULT.name), job.layer(TARGETS.name)
        self.is_own_layer = areas.source() == targets.source()  # type: ignore[union-attr]

    def execute(self, job: Job) -> Results:
        result, marks = self.classified(job), TARGETS.value(job)
        is_chosen = np.isin(RESULT.value(job).ids, marks.ids)
        by_id = self.is_own_layer and 0 < is_chosen.sum() == len(marks)
        targets = is_chosen if by_id else LayerAreas(marks)
        with progress.stage(0, 0.5):
            found = uses.lookalikes(result, targets, OWN_FIELDS.value(job), **MATCH.value(job))
        job.note(found.grouping.observed.notes)
        job.say(tr("Areas to resemble: {:,}.").format(found.is_target.sum()))
        with self.reporting(job, tr("Look-alike areas"), lookalikes_report, found):
            with progress.stage(0.5, 0.9):
                written = write_areas(job, OUTPUT.name, self.areas(job), found.columns())
            style_classes(written, likeness_classes(found))
        return {}
