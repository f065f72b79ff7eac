"""From a classification to output fields, a styled layer and a table of centres."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..geodemo_cluster.checks import Array
from ..geodemo_cluster.colours import palette
from ..geodemo_cluster.engine.classification import Classification
from ..geodemo_cluster.engine.estimator import Estimator
from ..geodemo_cluster.engine.screening import Status
from ..geodemo_cluster.profiles import Profiles, profile_clusters
from .areas import Areas
from .job import Job
from .layers.columns import Column
from .layers.outputs import Written
from .recipe import Loaded
from .resources import tr
from .styling.description import Cluster, Description
from .styling.views import style_result

# Stored in the `status` field, so never translated.
STATUS = {
    Status.COMPLETE: "ok",
    Status.PARTIAL: "missing values",
    Status.TOO_FEW_VALUES: "too few values",
    Status.OUTSIDE_CONTEXT: "outside context",
    Status.NO_PARENT: "no parent",
}
NO_GEOMETRY = "no geometry"
PREFIXES = {"typicalities": "t", "hesitations": "h", "lower": "lo", "upper": "hi"}
BY_AREA = {"noise": ("u_noise", float), "outlier": ("outlier", int), "ambiguous": ("unsure", int)}


def numbered(labels: Array) -> Array:
    return np.where(labels >= 0, labels + 1, np.nan)


def status_column(codes: Array, loaded: Loaded) -> Column:
    status = np.array([STATUS[code] for code in Status], object)[codes]
    if loaded.weights is not None and loaded.recipe.geography.kind != "table":
        status[loaded.areas.unplaced & (codes == Status.COMPLETE)] = NO_GEOMETRY
    return Column("status", str, status)


def result_columns(result: Classification, loaded: Loaded) -> list[Column]:
    def by_cluster(prefix: str, values: Array) -> list[Column]:
        return [Column(f"{prefix}_{k}", float, column) for k, column in enumerate(values.T, 1)]

    columns = [
        Column("cluster", int, numbered(result.labels)),
        *by_cluster("u", result.memberships),
        Column("u_max", float, result.memberships.max(axis=1)),
        Column("second", int, numbered(result.runners_up)),
        Column("entropy", float, result.entropy),
        status_column(result.status, loaded),
    ]
    for key, prefix in PREFIXES.items():
        columns += by_cluster(prefix, result.by_cluster[key]) if key in result.by_cluster else []
    if "typicalities" in result.by_cluster:
        columns.append(Column("t_max", float, result.by_cluster["typicalities"].max(axis=1)))
    for key, (name, kind) in BY_AREA.items():
        columns += [Column(name, kind, result.by_area[key])] if key in result.by_area else []
    if "granule" in result.by_area:
        columns.append(Column("granule", int, result.by_area["granule"] + 1))
    return columns


def profile_areas(areas: Areas, labels: Array, count: int) -> Profiles:
    """With the fields under their aliases."""
    return replace(
        profile_clusters(areas.table, labels, areas.population, count), fields=areas.aliases
    )


def legend_names(profiles: Profiles, codes: Sequence[Any] | None = None) -> list[str]:
    drafts = profiles.draft_names()
    return [
        f"{code}: {name}"
        for code, name in zip(codes or range(1, len(drafts) + 1), drafts, strict=True)
    ]


def write_with_columns(job: Job, name: str, areas: Areas, columns: list[Column]) -> Written:
    written = job.outputs.write_snapshot(name, areas.source, columns)
    if suffix := written.suffix:
        job.say(tr("The new fields end in {}, since the input has their names.").format(suffix))
    return written


def write_result(
    job: Job,
    name: str,
    loaded: Loaded,
    columns: list[Column],
    clusters: list[Cluster],
    profiles: Profiles,
) -> Written:
    """A styled layer that describes itself."""
    written, needs = write_with_columns(job, name, loaded.areas, columns), loaded.recipe.needs

    def as_written(field: str) -> str:
        return written.kept[loaded.areas.source.spelling(field)]

    description = Description(
        type(loaded.recipe.estimator).__name__,
        written.added,
        [as_written(field) for field in loaded.areas.table.names],
        plain(profiles.overall),
        plain(profiles.deviations),
        clusters,
        needs.population and as_written(needs.population),
        needs.no_data,
    )
    style_result(written.layer, description)
    return written


def clusters_of(
    profiles: Profiles, names: Sequence[str], codes: Any = None, colours: Any = None
) -> list[Cluster]:
    count = len(profiles.sizes)
    parts = codes or range(1, count + 1), names, colours or palette(count), profiles.sizes.tolist()
    return [Cluster(*each) for each in zip(*parts, map(plain, profiles.means), strict=True)]


def write_centres(job: Job, name: str, areas: Areas, model: Estimator, profiles: Profiles) -> None:
    columns = [
        Column("cluster", int, np.arange(model.n_clusters) + 1),
        Column("name", str, profiles.draft_names()),
        Column("n_areas", int, profiles.sizes),
    ]
    if profiles.populations is not None:
        columns.append(Column("pop_total", float, profiles.populations))
    fields = zip(areas.table.names, model.centers_.T, strict=True)
    columns += [Column(field, float, centre) for field, centre in fields]
    job.outputs.write_table(name, columns)


def plain(values: Array) -> list[Any]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
