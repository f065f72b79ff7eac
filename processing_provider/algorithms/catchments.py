"""Profile catchments (geodemo:catchments): who lives near each site."""

from copy import copy
from dataclasses import replace

from qgis.core import Qgis

from ...geodemo_cluster import uses
from ...geodemo_cluster.checks import Array, check_number
from ...geodemo_cluster.compute import progress
from ...geodemo_cluster.geometry import MAX_RADIUS_KM, GeoShapes
from ...geodemo_cluster.report import MAX_LISTED_CATCHMENTS, AreaNames, catchments_report
from ..job import Job
from ..layer_areas import LayerAreas
from ..layers.shape_store import ShapeStore
from ..layers.snapshot import Snapshot
from ..parameters.input_kinds import Source
from ..parameters.kinds import Numbers
from ..parameters.output_kinds import Sink
from ..reports import REPORT, REPORT_TITLE
from ..resources import tr
from ..results import write_areas
from ..styling.uses import label_sites, style_catchments
from .base import Results
from .on_result import OWN_POPULATION, RESULT, SHARED, ResultAlgorithm

CATCHMENTS = Source(
    "CATCHMENTS",
    tr("Catchments or sites"),
    tr("Polygons such as drive times, or points with a radius, in any CRS. They may overlap."),
)
RADIUS = Numbers(
    "RADIUS",
    tr("Radius round points (km), or several, as in 1;3;5"),
    tr("In kilometres on the ground, whatever the layers' units. Each gives a site one circle."),
    optional=True,
)
OUTPUT = Sink(
    "OUTPUT",
    tr("Catchments"),
    tr("The catchments, with their population, mix of clusters and values of the variables."),
)


class CatchmentsAlgorithm(ResultAlgorithm):
    key = "catchments"
    title = tr("Profile catchments")
    keywords = "trade area store site buffer radius apportion mix"
    paragraphs = (
        tr("Shows who lives near each site: how many people, and from which clusters."),
        tr(
            "An area that is partly in a catchment gives that part of its population. "
            "<b>share_1</b> is the per cent of <b>pop</b> who live in cluster 1, and "
            "<b>index_1</b> compares that with all the areas, where it is 100. Each catchment is "
            "measured alone, so people in an overlap count in both. Points come out as circles."
        ),
        tr(
            "<b>covered</b> is the per cent of a catchment's ground that lies over areas with a "
            "known population. The other figures are for that part alone, and a catchment under "
            "95% has a dashed outline."
        ),
    )
    declared = (RESULT, CATCHMENTS, RADIUS, OWN_POPULATION, *SHARED, REPORT_TITLE, OUTPUT, REPORT)

    def check(self, job: Job) -> None:
        for radius in RADIUS.value(job) or ():
            check_number(radius, f"{RADIUS.label} [{RADIUS.name}]", 0, MAX_RADIUS_KM)

    def execute(self, job: Job) -> Results:
        sites, population = LayerAreas(CATCHMENTS.value(job)), OWN_POPULATION.value(job)
        with progress.stage(0, 0.8):
            found = uses.catchments(self.classified(job), sites, population, RADIUS.value(job))
        job.note(found.grouping.observed.notes)
        if found.circles:
            sites = LayerAreas(_with_circles(sites.snapshot, found.circles, found.site_rows))
        with self.reporting(job, tr("Catchment profiles"), catchments_report, found):
            with progress.stage(0.8, 0.9):
                written = write_areas(job, OUTPUT.name, sites, *found.column_sets())
            style_catchments(written, found.grouping.groups, uses.MIN_COVERED)
            if len(found.sites) <= MAX_LISTED_CATCHMENTS:
                names = AreaNames.from_areas(found.sites)
                if field := names.name_field or names.id_field:
                    label_sites(written, written.kept[field], found.radii)
        return {}


def _with_circles(sites: Snapshot, circles: GeoShapes, rows: Array) -> Snapshot:
    """Copy some `rows` of a snapshot of points, with circles in place of them."""
    drawn, wkbs, kind = copy(sites), ShapeStore(), Qgis.WkbType.MultiPolygon
    wkbs.extend(circles.shapes)
    cells, ids = [each[rows] for each in sites.rows.cells], sites.ids[rows]
    drawn.rows = replace(
        sites.rows, cells=cells, ids=ids, wkbs=wkbs, wkb_type=kind, crs=circles.crs
    )
    return drawn
