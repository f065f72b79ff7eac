"""From a fitted model to output fields, a styled layer and a table of centres."""

import math
from typing import Any

import numpy as np

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.fitting.classification import Classification
from ..geodemo_cluster.fitting.estimator import Estimator
from ..geodemo_cluster.fitting.screening import Status
from ..geodemo_cluster.report.colours import palette
from .job import Job
from .layers.reading import Areas
from .layers.writing import Column, free_suffix, write_areas, write_table
from .resources import tr
from .styling.description import Cluster, Description
from .styling.saving import save_output_style
from .styling.views import style_result

# Stored in the `status` field, so never translated.
STATUS = {
    Status.COMPLETE: "ok",
    Status.PARTIAL: "missing values",
    Status.TOO_FEW_VALUES: "too few values",
    Status.OUTSIDE_CONTEXT: "outside context",
}
NO_GEOMETRY = "no geometry"


def result_columns(result: Classification, unplaced: Array) -> list[Column]:
    def numbered(labels: Array) -> Array:
        return np.where(labels >= 0, labels + 1, np.nan)

    status = np.array([STATUS[code] for code in Status], object)[result.status]
    status[unplaced & (result.status == Status.COMPLETE)] = NO_GEOMETRY
    return [
        Column("cluster", int, numbered(result.labels)),
        *(Column(f"u_{k}", float, u) for k, u in enumerate(result.memberships.T, 1)),
        Column("u_max", float, result.memberships.max(axis=1)),
        Column("second", int, numbered(result.runners_up)),
        Column("entropy", float, result.entropy),
        Column("status", str, status),
    ]


def write_classified(job: Job, name: str, areas: Areas, model: Estimator, unplaced: Array) -> str:
    columns = result_columns(model.result_, unplaced)
    suffix = free_suffix(areas.source.fields(), (column.name for column in columns))
    if suffix:
        job.say(tr("The new fields end in {}, since the input has their names.").format(suffix))
    written = write_areas(job, name, areas, columns, suffix)
    sizes, values = model.result_.sizes(), areas.table.values
    description = Description(
        type(model).__name__,
        {column.name: column.name + suffix for column in columns},
        areas.table.names,
        _plain(model.fitted_.scaler.means),
        _plain(np.ma.masked_invalid(values).std(axis=0).filled(np.nan)),
        [
            Cluster(k + 1, tr("Cluster {}").format(k + 1), colour, int(sizes[k]), _plain(centre))
            for k, (colour, centre) in enumerate(
                zip(palette(len(sizes)), model.centers_, strict=True)
            )
        ],
    )
    style_result(written.layer, description)
    save_output_style(job, written.layer)
    return written.destination


def write_centres(job: Job, name: str, areas: Areas, model: Estimator) -> str:
    result = model.result_
    columns = [
        Column("cluster", int, np.arange(model.n_clusters) + 1),
        Column("n_areas", int, result.sizes()),
    ]
    if areas.population is not None:
        columns.append(Column("pop_total", float, result.sizes(areas.population)))
    fields = zip(areas.table.names, model.centers_.T, strict=True)
    columns += [Column(field, float, centre) for field, centre in fields]
    return write_table(job, name, columns).destination


def _plain(values: Array) -> list[Any]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
