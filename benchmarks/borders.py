"""Memory for the borders of detailed outlines that share no vertices, in a process of its own."""

import numpy as np

from geodemo_cluster import weights

from .data import SHARED
from .timing import alone, at_most, peak_gigabytes, row, seconds, table

VERTICES = 2000


def redrawn(count: int, vertices: int = VERTICES) -> list[bytes]:
    """The LSOAs nearest to the middle of them all, each with new vertices at even steps."""
    import geopandas
    import shapely

    shapes = geopandas.read_file(SHARED / "ew_lsoa.gpkg", columns=[]).geometry.to_crs(27700)
    middle = shapely.Point(np.median(shapely.get_coordinates(shapes.centroid), axis=0))
    found = []
    for shape in shapes.iloc[np.argsort(shapes.distance(middle).to_numpy())[:count]]:
        ring = max(shapely.get_parts(shape), key=shapely.area).exterior
        corners = shapely.get_coordinates(ring)
        along = np.append(0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T)))
        steps = (np.arange(vertices) + 0.5) * along[-1] / vertices
        xy = np.column_stack([np.interp(steps, along, axis) for axis in corners.T])
        found.append(shapely.Polygon(xy).wkb)
    return found


def measure(count: int) -> tuple[float, float]:
    shapes = redrawn(count)
    return seconds(lambda: weights.shared_borders(shapes)), peak_gigabytes()


def main() -> None:
    if not SHARED.is_dir():
        return
    table(f"Borders of outlines of {VERTICES:,} vertices", "Outlines", "Seconds", "Peak GB")
    for count, target in ((1000, 1.5), (3000, 2.5)):
        time, peak = alone(measure, count)
        row(f"{count:,}", time, at_most(peak, target))
