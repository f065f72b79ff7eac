"""Draw a layer in its saved style, with its legend: render_map.py LAYER PICTURE [CRS]."""

import sys

from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsLayerTree,
    QgsLayerTreeModel,
    QgsLegendRenderer,
    QgsLegendSettings,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QImage, QPainter

HEIGHT = 620


def draw_map(layer: QgsVectorLayer, crs: str | None) -> QImage:
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(QgsCoordinateReferenceSystem(crs) if crs else layer.crs())
    extent = settings.fullExtent().scaled(1.03)
    aspect = min(extent.width() / extent.height(), 2.2)
    settings.setOutputSize(QSize(int(HEIGHT * aspect), HEIGHT))
    settings.setExtent(extent)
    scope = QgsExpressionContextUtils.mapSettingsScope(settings)
    settings.setExpressionContext(QgsExpressionContext([scope]))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return job.renderedImage()


def add_legend(picture: QImage, layer: QgsVectorLayer) -> QImage:
    tree = QgsLayerTree()
    tree.addLayer(layer)
    model = QgsLayerTreeModel(tree)
    legend = QgsLegendRenderer(model, QgsLegendSettings())
    size, pixels = legend.minimumSize(), picture.logicalDpiX() / 25.4 * 0.8
    width, height = int(size.width() * pixels) + 10, int(size.height() * pixels)
    page = QImage(picture.width() + width, max(HEIGHT, height), QImage.Format.Format_RGB32)
    page.fill(Qt.GlobalColor.white)
    painter = QPainter(page)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.drawImage(0, 0, picture)
    painter.translate(picture.width(), (page.height() - height) / 2)
    context = QgsRenderContext.fromQPainter(painter)
    painter.scale(pixels, pixels)
    legend.drawLegend(context)
    painter.end()
    return page


def render(source: str, target: str, crs: str | None = None) -> None:
    layer = QgsVectorLayer(source, "Clusters")
    if not (layer.isValid() and add_legend(draw_map(layer, crs), layer).save(target)):
        sys.exit(f"Could not draw {source} as {target}")


if __name__ == "__main__":
    application = QgsApplication([], True)
    application.initQgis()
    render(*sys.argv[1:])
    application.exitQgis()
