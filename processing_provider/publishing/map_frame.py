"""Choosing the projection and the extent of the print layout's maps."""

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsMapSettings,
    QgsRectangle,
    QgsVectorLayer,
)

from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.report import map_centre
from ..job import Job


def map_frame(
    job: Job, layer: QgsVectorLayer, coords: Array
) -> tuple[QgsCoordinateReferenceSystem, QgsRectangle] | None:
    """Choose a projection for a layer and find its extent there, or None if it has no shapes."""
    if np.isnan(coords).all() or not layer.isSpatial():
        return None
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setTransformContext(job.context.transformContext())
    settings.setDestinationCrs(_projection(layer, coords))
    return settings.destinationCrs(), _extent(layer, settings).scaled(1.04)


def _projection(layer: QgsVectorLayer, coords: Array) -> QgsCoordinateReferenceSystem:
    """Choose an equal-area CRS in place of degrees or Mercator, and else keep the layer's."""
    if not (layer.crs().isGeographic() or layer.crs().projectionAcronym() in ("merc", "webmerc")):
        return layer.crs()
    centre = map_centre(coords)
    kind = "laea +lon_0={:.1f} +lat_0={:.1f}".format(*centre) if centre else "eqearth"
    projected = QgsCoordinateReferenceSystem.fromProj(f"+proj={kind} +ellps=WGS84 +type=crs")
    return projected if layer.crs().celestialBodyName() == "Earth" else layer.crs()


def _extent(layer: QgsVectorLayer, settings: QgsMapSettings) -> QgsRectangle:
    """Find the extent from the features, since a layer's own spans the globe if it crosses 180°."""
    extent = layer.extent()
    if layer.crs() != settings.destinationCrs():
        request, extent = QgsFeatureRequest().setNoAttributes(), QgsRectangle()
        request.setDestinationCrs(settings.destinationCrs(), settings.transformContext())
        for feature in layer.getFeatures(request):
            if (box := feature.geometry().boundingBox()).isFinite():
                extent.combineExtentWith(box)
    if extent.isNull():
        return settings.fullExtent()
    return extent.buffered(max(extent.width(), extent.height()) / 100 or 1)
