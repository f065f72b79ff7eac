"""Publishing against the run that clustered, and how far apart the groups' colours lie."""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scipy.spatial.distance import pdist

from geodemo_cluster.classification.colours import appearance, to_rgb
from geodemo_cluster.classification.level import Group, Level

from .qgis_session import run_seconds, started, write_census
from .timing import at_most, row, table


def main() -> None:
    colours()
    started()
    table("Publishing 240,000 × 60", "Measure", "Seconds", "FGWC's run, seconds", "Ratio")
    with TemporaryDirectory() as name:
        folder = Path(name)
        result, report = str(folder / "result.gpkg"), folder / "report.html"
        parameters = write_census(240_000, folder / "census.gpkg") | {"OUTPUT": result}
        clustering = run_seconds("geodemo:fgwc", parameters)
        given = {"INPUT": result, "OUTPUT": str(folder / "published.gpkg"), "PDF": None}
        given["WEB_MAP"] = None
        layer = run_seconds("geodemo:publish", given | {"REPORT": None, "WORKBOOK": None})
        row("The layer alone", layer, clustering, layer / clustering)
        given |= {"REPORT": str(report), "WORKBOOK": str(folder / "book.xlsx")}
        with patch("geodemo.processing_provider.algorithms.publish.area_sheets", lambda *_: []):
            extra = run_seconds("geodemo:publish", given) - layer
        row(
            "What the report and the summary sheets add",
            extra,
            clustering,
            at_most(extra / clustering, 1),
        )
        row("The report's size in MB", "", "", at_most(report.stat().st_size / 1e6, 10))


def colours() -> None:
    table("Least distance between colours", "Groups", "Siblings", "Any two")
    for counts in ((8,), (20,), (8, 3), (8, 3, 2), (20, 3, 2)):
        level = Level(1, tuple(map(Group, range(counts[0])))).coloured(None)
        for number, count in enumerate(counts[1:], 2):
            groups = (
                Group(f"{g.code}.{k}", str(g.code)) for g in level.groups for k in range(count)
            )
            level = Level(number, tuple(groups)).coloured(level)
        looks = appearance(np.array([to_rgb(group.colour) for group in level.groups]))
        siblings = min(pdist(family).min() for family in looks.reshape(-1, counts[-1], 3))
        any_two = min(pdist(seen).min() for seen in looks)
        row(" × ".join(map(str, counts)), f"{siblings:.3f}", f"{any_two:.3f}")
