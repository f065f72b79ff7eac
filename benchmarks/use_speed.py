"""The speed of the Use tools: as layers grow, and beside QGIS's own algorithms."""

import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import numpy as np
import shapely

from geodemo_cluster import uses

from .timing import at_most, row, seconds, table

DATA = Path(__file__).parents[2] / "shared" / "data"


def main() -> None:
    growth()
    if DATA.is_dir():
        speed()


def growth() -> None:
    table("Four times the areas, customers and catchments", "Tool", "Seconds", "Time", "Memory")
    jobs = [_jobs(side) for side in (125, 250)]
    for name in jobs[0]:
        times, peaks = [seconds(job[name], 2) for job in jobs], []
        for job in jobs:
            tracemalloc.start()
            job[name]()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        row(name, times[1], at_most(times[1] / times[0], 5.2), at_most(peaks[1] / peaks[0], 5.2))


def _jobs(side: int) -> dict[str, Any]:
    rng, (x, y) = np.random.default_rng(0), 1000.0 * np.mgrid[:side, :side].reshape(2, -1)
    U = rng.dirichlet(np.ones(8), side**2)
    columns = {"cluster": U.argmax(axis=1) + 1} | {f"u_{k + 1}": U[:, k] for k in range(8)}
    squares = shapely.box(x, y, x + 1000, y + 1000)
    areas = geopandas.GeoDataFrame(columns, geometry=squares, crs=27700)
    places = shapely.points(rng.uniform(0, 1000 * side, (8 * side**2, 2)))
    customers = geopandas.GeoDataFrame(geometry=places, crs=27700)
    shifted = areas.set_geometry(areas.translate(300, 200))
    return {
        "market": lambda: uses.market(areas, customers),
        "catchments": lambda: uses.catchments(areas, customers[: side**2 // 60], radius=5),
        "lookalikes": lambda: uses.lookalikes(areas, customers[:9], list(columns)[1:]),
        "change": lambda: uses.change(areas, shifted),
    }


def speed() -> None:
    from .qgis_session import run_seconds

    table("From file to file on the 65,322 tracts", "Job", "QGIS's, s", "Ours, s", "Ratio")
    tracts, rng = geopandas.read_file(DATA / "us_tracts_2000.gpkg"), np.random.default_rng(0)
    homes = shapely.get_coordinates(tracts.representative_point())
    xy = homes[rng.integers(len(homes), size=10**6)] + rng.normal(0, 0.005, (10**6, 2))
    points = geopandas.GeoSeries.from_xy(*xy.T, crs=tracts.crs)
    with TemporaryDirectory() as folder:
        areas, others, out = (f"{folder}/{name}.gpkg" for name in ("areas", "others", "out"))
        fields = [field for field in tracts if field.startswith("pct_")]
        source = {"INPUT": str(DATA / "us_tracts_2000.gpkg"), "POPULATION": "population"}
        run_seconds("geodemo:fgwc", source | {"FIELDS": fields, "CLUSTERS": 8, "OUTPUT": areas})
        given = {"INPUT": areas, "OUTPUT": out, "CUSTOMERS": others, "CATCHMENTS": others}
        given |= {"REPORT": None}
        given |= {"POLYGONS": areas, "POINTS": others, "OVERLAY": others}
        rings = points[:1000].to_crs(5070).buffer(5000).to_crs(tracts.crs)
        for job, shapes, theirs, ours in (
            ("1,000,000 customers", points, "countpointsinpolygon", "market"),
            ("1,000 catchments of 5 km", rings, "intersection", "catchments"),
        ):
            Path(others).unlink(missing_ok=True)
            geopandas.GeoDataFrame(geometry=shapes).to_file(others, use_arrow=True)
            native = run_seconds(f"native:{theirs}", given)
            if ours == "catchments":  # whichever way round is quicker
                swapped = given | {"INPUT": others, "OVERLAY": areas}
                native = min(native, run_seconds(f"native:{theirs}", swapped))
            own = run_seconds(f"geodemo:{ours}", given)
            row(job, native, own, at_most(own / native, 1))
