"""The published layers: the areas with their groups' final names, and the groups dissolved."""

from dataclasses import replace

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsRendererCategory,
    QgsWkbTypes,
)

from ...geodemo_cluster import InputError
from ...geodemo_cluster.classification import (
    GREY,
    LEVEL_FIELDS,
    MAX_NAME_LENGTH,
    Assignment,
    match_codes,
)
from ...geodemo_cluster.report import GroupFigures
from ..job import Job
from ..layer_areas import LayerAreas
from ..layers.columns import Column, distinct_names
from ..layers.dissolving import dissolve
from ..resources import tr
from ..styling.description import Description
from ..styling.labels import legend_text
from ..styling.symbols import recoloured, symbol_for
from ..styling.views import style_result


def write_named(job: Job, name: str, areas: LayerAreas, description: Description) -> None:
    """Write the input with each level's field of names made afresh, or added if it has none."""
    columns: dict[int, Column] = {}
    for level, fields in description.added.items():
        if "cluster" in fields:
            groups, codes = description.scheme.level(level).groups, areas.labels(fields["cluster"])
            names = {
                code: groups[k].name for code, k in match_codes(groups, codes).items() if k >= 0
            }
            field = fields.get("cl_name")
            field = field or distinct_names([*areas.fields, LEVEL_FIELDS[level][1]])[-1]
            columns[level] = Column(field, str, [*map(names.get, codes)], MAX_NAME_LENGTH)
    written = job.outputs.write_snapshot(
        name,
        areas.snapshot,
        [column for column in columns.values() if column.name not in areas.fields],
        [column for column in columns.values() if column.name in areas.fields],
    )
    stored = written.kept | written.added
    added = {
        level: {key: stored[field] for key, field in fields.items()}
        | ({"cl_name": stored[columns[level].name]} if level in columns else {})
        for level, fields in description.added.items()
    }
    areas.provenance.passed_on(written.kept).store(written.layer)
    style_result(written.layer, replace(description, added=added))


def write_dissolved(
    job: Job,
    name: str,
    areas: LayerAreas,
    found: Assignment,
    level: int,
    figures: list[GroupFigures],
) -> None:
    """Write a feature for each group of a level that has any areas."""
    source, labels = areas.snapshot, found.observed.for_all_rows(found.labels[level])
    kind = QgsWkbTypes.geometryType(source.wkb_type)
    if kind not in (Qgis.GeometryType.Point, Qgis.GeometryType.Line, Qgis.GeometryType.Polygon):
        raise InputError(tr("Only a layer of points, lines or polygons can be dissolved."))
    groups_of_rows = np.nan_to_num(labels, nan=-1).astype(int)
    shapes, shape_type = dissolve(source, groups_of_rows, len(figures))
    kept = [k for k, each in enumerate(figures) if each.size]
    groups, is_numbered = [figures[k].group for k in kept], isinstance(figures[0].group.code, int)
    columns = [
        Column("cluster", int if is_numbered else str, [group.code for group in groups]),
        Column("name", str, [group.name for group in groups]),
        Column("about", str, [group.description or None for group in groups]),
        Column("colour", str, [group.colour for group in groups]),
        Column("n_areas", int, [figures[k].size for k in kept]),
    ]
    if found.observed.population is not None:
        columns.append(Column("pop_total", float, [figures[k].population for k in kept]))
    layer = job.outputs.write_table(
        name, columns, [shapes[k] for k in kept], shape_type, source.crs
    ).layer
    if layer.isSpatial():
        symbol = symbol_for(layer, GREY, len(source))
        categories = [
            QgsRendererCategory(g.code, recoloured(symbol, g.colour), legend_text(g.title))
            for g in groups
        ]
        layer.setRenderer(QgsCategorizedSymbolRenderer("cluster", categories))
