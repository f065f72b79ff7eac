"""Profile clusters (geodemo:profile): how other fields differ between clusters."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from ...geodemo_cluster import InputError, Note
from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.classification import Group, index_codes, palette
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.data import as_variables
from ...geodemo_cluster.evaluation import MapScales, may_hide_zeros, profile_outcome
from ...geodemo_cluster.notes import counted
from ...geodemo_cluster.report import outcomes_report
from ..job import Job
from ..layers.columns import Column
from ..parameters.data import FIELDS, INPUT, POPULATION, READING
from ..parameters.input_kinds import Field
from ..parameters.kinds import Choice
from ..parameters.output_kinds import Scalar, Sink
from ..reports import REPORT, report_extras
from ..resources import tr
from .base import Results
from .on_areas import CLUSTER_FIELD, AreasAlgorithm

DENOMINATOR = Field(
    "DENOMINATOR",
    tr("Denominator, if the fields are counts"),
    tr("Each cluster then gets a rate: the sum of the counts over the sum of this field."),
    optional=True,
)
NULLS = Choice(
    "NULLS",
    tr("An empty cell means"),
    tr("Needed only for a count that has NULLs and no zeros, as a join of customers leaves it."),
    options=((tr("Zero: the area has none"), 0.0), (tr("Unknown: leave the area out"), math.nan)),
    default=None,
    optional=True,
)
OUTPUT = Sink(
    "OUTPUT",
    tr("Profile"),
    tr("A row for each field and cluster, with its value, 95% interval, index and z-score."),
)
COLUMNS = {
    "base": "bases",
    "value": "rates",
    "lower": "lower",
    "upper": "upper",
    "index": "index_scores",
    "z_score": "z_scores",
}


class ProfileAlgorithm(AreasAlgorithm):
    key = "profile"
    title = tr("Profile clusters")
    section = "evaluate"
    keywords = "outcome index lorenz gini rate"
    paragraphs = (
        tr("Shows how other fields, or the rate of an outcome, differ between clusters."),
        tr(
            "It works on any classification. Each cluster gets a mean or a rate, a 95% interval, "
            "and an index, on which 100 is the overall value. The Lorenz curve and its Gini "
            "coefficient say how well the clusters tell the outcome apart. Intervals allow for "
            "neighbours being alike, if the layer has geometry."
        ),
    )
    declared = (
        INPUT,
        CLUSTER_FIELD,
        replace(
            FIELDS,
            label=tr("Fields to profile by"),
            help=tr("Best are fields that took no part in the clustering."),
        ),
        replace(
            POPULATION, help=tr("Means are weighted by it. Without it, all areas count alike.")
        ),
        DENOMINATOR,
        NULLS,
        *READING.declared,
        OUTPUT,
        REPORT,
    )
    scalars = (Scalar("GINI", tr("Gini coefficient of the first field")),)

    def execute(self, job: Job) -> Results:
        field, denominator = self.cluster_field(job), DENOMINATOR.value(job)
        with progress.stage(0, 0.7):
            variables = as_variables(FIELDS.value(job))
            areas = self.observe(job, variables, filter(None, [denominator]))
        job.note(areas.notes)
        codes, labels = index_codes(areas.stored(field))
        if not codes:
            raise InputError(tr("No area has a value in '{}'.").format(field))
        if areas.unplaced.all():
            text = tr(
                "The table has no geometry, so intervals take no account of neighbours being "
                "alike, and may be much too narrow. Give the areas' polygons or points."
            )
            job.note([Note("profile_no_geometry", text)])
        outcomes, scales = {}, MapScales.from_coords(areas.coords, areas.lonlat)
        for variable, values in zip(areas.variables, areas.real.values.T, strict=True):
            name, alias = variable.name, variable.title
            progress.report()
            bases, label = areas.numbers.get(denominator), f"Field '{name}'"
            is_blank = np.isnan(values) & (labels >= 0)
            if is_blank.any():
                cells = compress(areas.stored(name), is_blank.tolist())
                is_blank[is_blank] = [not str(cell or "").strip() for cell in cells]
            if NULLS.value(job) is not None:
                values = np.where(is_blank, NULLS.value(job), values)
            elif may_hide_zeros(values, is_blank & (bases is None or bases > 0), bool(denominator)):
                text = tr(
                    "Field '{}' is NULL in {} and never 0, so NULL may mean zero, as after a join, "
                    "or unknown. Choose which under '{}' [NULLS]."
                )
                raise InputError(text.format(name, counted(is_blank.sum(), "area"), NULLS.label))
            found = profile_outcome(
                labels, values, areas.population, bases, label, areas.describe_row, scales
            )
            outcomes[f"{alias} ({name})" if alias in outcomes else alias] = found
            job.say(
                tr("{}: {:,} of {:,} areas count.").format(
                    name, found.areas.sum(), areas.area_count
                )
            )

        def joined(attribute: str) -> Array:
            return np.concatenate(
                [np.broadcast_to(getattr(o, attribute), len(codes)) for o in outcomes.values()]
            )

        columns = [
            Column("field", str, [name for name in areas.real.names for _ in codes]),
            Column("cluster", str, codes * len(outcomes)),
            Column("n_areas", int, joined("areas")),
            *(Column(name, float, joined(attribute)) for name, attribute in COLUMNS.items()),
            Column("gini", float, joined("gini")),
        ]
        gini = next(iter(outcomes.values())).gini
        job.outputs.write_table(OUTPUT.name, columns)
        if job.has(REPORT.name):
            self.take_typed_names(job)
            scheme = self.scheme_down_to(field)
            known = {str(g.code): g for g in scheme.levels[-1].groups} if scheme else {}
            clusters = [
                known.get(code, Group(code, colour=colour))
                for code, colour in zip(codes, palette(len(codes)), strict=True)
            ]
            base = denominator or self.population(job) or "area"
            record = {"Clusters": field, "Denominator" if denominator else "Weighted by": base}
            page = outcomes_report(
                outcomes, clusters, report_extras(job, tr("Profile of {}"), record)
            )
            job.outputs.write_text(REPORT.name, page)
        return {"GINI": gini if math.isfinite(gini) else None}
