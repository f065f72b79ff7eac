"""The parts of a report that come from QGIS: the map, the notes and the record."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsMapRendererCustomPainterJob,
    QgsMapSettings,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QBuffer, QIODevice, QSize, Qt
from qgis.PyQt.QtGui import QImage, QPainter

from ..geodemo_cluster.report.classification import Trimmings, map_centre
from .job import Job
from .layers.reading import Areas
from .layers.values import features
from .parameters.data import INPUT
from .parameters.kinds import FileOutput
from .resources import tr

DRAWN_UP_TO = 80_000  # areas; more get a dot each, which looks the same at the size of a page
MEASURED_AREAS = 300  # whose outlines set the map's extent
WIDTH, HEIGHT = 1500, 1000

REPORT = FileOutput(
    "REPORT",
    tr("Report"),
    tr("One self-contained HTML page, which can be sent on as it is."),
    file_filter=tr("HTML files (*.html)"),
    optional=True,
)


def trimmings(
    job: Job, title: str, record: Mapping[str, Any], picture: bytes | None = None
) -> Trimmings:
    """`title` has a place for the layer's name."""
    return Trimmings(title.format(INPUT.value(job).sourceName()), job.notes, record, picture)


def draw_map(job: Job, layer: QgsVectorLayer, areas: Areas) -> bytes | None:
    """A PNG of a styled layer, in an equal-area projection that suits it."""
    if areas.unplaced.all() or len(areas) > DRAWN_UP_TO:
        return None
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setTransformContext(job.context.transformContext())
    settings.setDestinationCrs(_projection(layer, areas))
    extent = _extent(areas, settings).scaled(1.04)
    scale = min(WIDTH / extent.width(), HEIGHT / extent.height())
    size = QSize(max(int(extent.width() * scale), 60), max(int(extent.height() * scale), 60))
    settings.setOutputSize(size)
    settings.setOutputDpi(150)
    settings.setExtent(extent)
    settings.setExpressionContext(
        QgsExpressionContext([QgsExpressionContextUtils.mapSettingsScope(settings)])
    )
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.white)
    painter, file = QPainter(image), QBuffer()
    QgsMapRendererCustomPainterJob(settings, painter).renderSynchronously()
    painter.end()
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    image.convertToFormat(QImage.Format.Format_RGB32).save(file, "PNG")
    return bytes(file.data())


def _projection(layer: QgsVectorLayer, areas: Areas) -> QgsCoordinateReferenceSystem:
    if not (areas.lonlat and layer.crs().isGeographic()):
        return layer.crs()
    centre = map_centre(areas.coords)
    kind = "laea +lon_0={:.1f} +lat_0={:.1f}".format(*centre) if centre else "eqearth"
    projected = QgsCoordinateReferenceSystem.fromProj(f"+proj={kind} +ellps=WGS84 +type=crs")
    return projected if layer.crs().celestialBodyName() == "Earth" else layer.crs()


def _extent(areas: Areas, settings: QgsMapSettings) -> QgsRectangle:
    """From the outermost areas, since a layer's own extent spans the globe if it crosses 180°."""
    source, target, placed = (
        areas.source,
        settings.destinationCrs(),
        np.flatnonzero(~areas.unplaced),
    )
    if source.sourceCrs() == target or not source.sourceCrs().isValid():
        extent = source.sourceExtent()
    else:
        xy = areas.coords[placed]
        east = (xy[:, 0] - (map_centre(xy) or (0, 0))[0] + 180) % 360
        turns = np.linspace(0, np.pi, 6, endpoint=False)
        order = (np.outer(np.cos(turns), east) + np.outer(np.sin(turns), xy[:, 1])).argsort(axis=1)
        ends = np.unique([order[:, : MEASURED_AREAS // 12], order[:, -(MEASURED_AREAS // 12) :]])
        request = QgsFeatureRequest(areas.ids[placed[ends]].tolist()).setNoAttributes()
        request.setDestinationCrs(target, settings.transformContext())
        extent = QgsRectangle()
        for feature in features(source, request):
            if feature.geometry().boundingBox().isFinite():
                extent.combineExtentWith(feature.geometry().boundingBox())
    if extent.isNull():
        return settings.fullExtent()
    return extent.buffered(max(extent.width(), extent.height()) / 100 or 1)
