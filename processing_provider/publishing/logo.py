"""Reading the logo that heads the report and the PDF."""

from qgis.PyQt.QtCore import QBuffer, QSize, Qt
from qgis.PyQt.QtGui import QImageReader

from ...geodemo_cluster import InputError
from ..resources import tr

LOGO_PIXELS = QSize(1200, 360)  # enough for print


def read_logo(path: str) -> bytes:
    """Read a picture as a PNG of moderate size, without its metadata or any script."""
    reader = QImageReader(path)
    reader.setDecideFormatFromContent(not path.lower().endswith((".svg", ".svgz")))
    reader.setAutoTransform(True)
    size = reader.size()
    fitted = size.scaled(LOGO_PIXELS, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
    if reader.format().data().startswith(b"svg") or fitted.width() < size.width():
        reader.setScaledSize(fitted)
    if (image := reader.read()).isNull():
        text = tr("Cannot read the logo {}: {}. Choose a PNG, JPEG or SVG file.")
        raise InputError(text.format(path, reader.errorString().rstrip(".").lower()))
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data())
