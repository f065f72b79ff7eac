"""Show spatial weights (geodemo:weights): draws which areas influence which."""

import struct
from dataclasses import replace

import numpy as np
from qgis.core import Qgis

from ...geodemo_cluster import InputError, Neighbourhood, weights
from ...geodemo_cluster.checks import Array
from ...geodemo_cluster.compute import in_background, progress
from ...geodemo_cluster.data import Observations
from ...geodemo_cluster.geometry import whole_turns
from ...geodemo_cluster.notes import counted, listed
from ...geodemo_cluster.weights import Geography
from ..job import Job
from ..layers.columns import Column
from ..layers.snapshot import Snapshot
from ..parameters.data import INPUT, POPULATION, READING
from ..parameters.geography import GEOGRAPHY, NEIGHBOURHOOD, chosen_neighbourhood
from ..parameters.kinds import Number
from ..parameters.output_kinds import Scalar, Sink
from ..resources import tr
from ..styling.diagnostics import style_links
from .base import Results
from .on_areas import AreasAlgorithm

LINKS = Number(
    "LINKS",
    tr("Links to draw for each area"),
    tr("The strongest are drawn. The weights themselves keep all their links."),
    default=3,
    low=1,
    high=100,
    whole=True,
)
OUTPUT = Sink(
    "OUTPUT",
    tr("Links"),
    tr("A line from each source to the area that it influences, with its share of the influence."),
    geometry=Qgis.ProcessingSourceType.VectorLine,
)
KIND = NEIGHBOURHOOD.by_argument["kind"]


class WeightsAlgorithm(AreasAlgorithm):
    key = "weights"
    title = tr("Show spatial weights")
    section = "prepare"
    keywords = "neighbours links islands components influence"
    paragraphs = (
        tr("Draws who influences whom, so that you can judge a neighbourhood before using it."),
        tr(
            "The log names the islands, which nothing influences, counts the groups of areas with "
            "no link between them, and gives the distance within which half of a typical area's "
            "influence lies. Distances are in kilometres, unless the layer has no CRS."
        ),
    )
    declared = (
        INPUT,
        POPULATION,
        replace(KIND, help=tr("Here the method's own is FGWC's: all pairs."), advanced=False),
        LINKS,
        *(parameter for parameter in GEOGRAPHY if parameter is not KIND),
        *READING.declared,
        OUTPUT,
    )
    scalars = (
        Scalar("ISLANDS", tr("Islands")),
        Scalar("COMPONENTS", tr("Connected groups of areas")),
        Scalar("HALF_DISTANCE", tr("Median distance of half of the influence")),
    )

    def check(self, job: Job) -> None:
        chosen_neighbourhood(job, Neighbourhood(), None)

    def execute(self, job: Job) -> Results:
        source, recipe = (
            INPUT.value(job),
            chosen_neighbourhood(job, Neighbourhood(), self.population(job)),
        )
        with progress.stage(0, 0.25):
            areas = self.observe(job, [])
        if areas.unplaced.all():
            raise InputError(tr("Links can only be drawn for a layer with geometry."))
        with progress.stage(0.25, 0.5):
            built = Geography(areas, needs_links=False, **self.pair_tables(job)).weights(recipe)
            found = weights.survey(built, areas.coords, LINKS.value(job), areas.lonlat)
        job.note(note for note in areas.notes if note.code != "data_islands")  # said below
        ids = areas.stored(recipe.id_field) if recipe.id_field else source.ids[areas.rows].tolist()
        names = np.array([None if value is None else str(value) for value in ids], object)
        components = int(found.components.max()) + 1
        job.say(
            tr("{}. {}").format(
                counted(len(found.islands), "island"), listed(names[found.islands], 20)
            )
        )
        job.say(tr("{} of linked areas.").format(counted(components, "group")))
        columns = [
            Column("source", str, names[found.sources]),
            Column("target", str, names[found.targets]),
            Column("share", float, found.shares),
            Column("rank", int, found.ranks + 1),
            Column("distance", float, found.distances),
        ]
        lines, crs = _link_lines(source, areas, found.sources, found.targets), source.crs
        # Writing keeps only one core busy.
        with progress.stage(0.5, 1), in_background(lambda: found.half_distances) as measuring:
            written = job.outputs.write_table(
                OUTPUT.name, columns, lines, Qgis.WkbType.LineString, crs
            )
            halves = measuring()
        style_links(written.layer)
        half = float(np.nanmedian(halves)) if np.isfinite(halves).any() else None
        if half is not None:
            text = tr(
                "Half of an area's influence typically lies within {:.4g} {} (quartiles {:.4g} "
                "and {:.4g})."
            )
            unit = "km" if areas.lonlat else tr("map units")
            job.say(text.format(half, unit, *np.nanquantile(halves, [0.25, 0.75])))
        return {
            "ISLANDS": len(found.islands),
            "COMPONENTS": components,
            "HALF_DISTANCE": half,
        }


def _link_lines(
    layer: Snapshot, areas: Observations, sources: Array, targets: Array
) -> list[bytes | None]:
    """Make a line from each source to its target, as WKB in the layer's CRS."""
    xy = areas.coords.copy()
    if layer.to_lonlat is not None:
        xy[~areas.unplaced] = layer.to_lonlat.inverse(xy[~areas.unplaced])
    ends = np.hstack([xy[sources], xy[targets]])
    if layer.crs.isGeographic():
        ends[:, 0] -= 360 * whole_turns(ends[:, 0] - ends[:, 2], 360)
    records = np.empty(len(ends), [("header", "V9"), ("ends", "<f8", 4)])
    records["header"], records["ends"] = np.void(struct.pack("<BII", 1, 2, 2)), ends
    lines = records.view(f"V{records.itemsize}").tolist()
    for row in np.flatnonzero(~np.isfinite(ends).all(axis=1)):
        lines[row] = None
    return lines
