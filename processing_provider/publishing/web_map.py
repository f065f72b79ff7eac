"""The parts of the web map that come from QGIS: its output, and the way to WGS 84."""

from functools import partial

from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransform

from ...geodemo_cluster.geometry import ToLonLat
from ...geodemo_cluster.report import NoWebMapError, Publication, web_map_page
from ..job import Job
from ..layers.globe import transformed
from ..parameters.data import INPUT
from ..parameters.output_kinds import FileOutput
from ..resources import tr

WEB_MAP = FileOutput(
    "WEB_MAP",
    tr("Web map, if not in the folder"),
    tr("One HTML file in which a client can zoom, search and click areas. It works offline."),
    file_filter=tr("HTML files (*.html)"),
    optional=True,
)


def wgs84_transform(job: Job) -> ToLonLat | None:
    """Find the way from the input's CRS to that of base maps, while a run is prepared."""
    crs, wgs84 = job.sources[INPUT.name].crs, QgsCoordinateReferenceSystem("EPSG:4326")
    transform = QgsCoordinateTransform(crs, wgs84, job.context.transformContext())
    return partial(transformed, transform=transform) if transform.isValid() else None


def write_web_map(
    job: Job, publication: Publication, to_wgs84: ToLonLat | None, logo: bytes | None
) -> None:
    """Write the web map. One that cannot be made stops the run only if it was asked for by name."""
    try:
        job.outputs.write_text(WEB_MAP.name, web_map_page(publication, to_wgs84, logo))
    except NoWebMapError as error:
        if job.has(WEB_MAP.name):
            raise
        job.feedback.pushWarning(f"{error} {tr('The other outputs are made without it.')}")
