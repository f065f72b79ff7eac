"""Whether the areas that share an id at two dates are the same places."""

import numpy as np

from ..checks import Array
from ..compute.libraries import spatial
from ..geometry.globe import unit_vectors
from ..geometry.overlay.plane import Plane
from ..geometry.overlay.points import points_in
from ..notes import Note, counted, listed
from .classified import Grouping

# Distances between middles, in units of the gap from an area to its nearest neighbour.
SAME_SPOT, NEARBY, FAR = 0.05, 0.5, 2


def checked_partners(
    earlier: Grouping, later: Grouping, partners: Array, ids: list[object]
) -> Array:
    """Check each earlier area's later partner, or -1, against the map.

    Where the partner lies elsewhere and another later area lies on the very spot, the code was
    reused, and that other area takes its place. Other distant partners are kept, with a warning.
    """
    if not (earlier.areas.has_shapes and later.areas.has_shapes):
        return partners
    if (earlier.shapes.crs is None) != (later.shapes.crs is None):
        return partners
    mine, theirs = (_middles(earlier.plane, each) for each in (earlier, later))
    a, b = (unit_vectors(xy) if earlier.shapes.in_degrees else xy for xy in (mine, theirs))
    apart = np.where(partners >= 0, np.linalg.norm(a - b[partners], axis=1), np.nan)
    doubted = np.flatnonzero(apart > 0)
    gaps = _gaps(a, doubted)
    doubted, gaps = doubted[apart[doubted] > NEARBY * gaps], gaps[apart[doubted] > NEARBY * gaps]
    if not doubted.size:
        return partners
    others = partners[doubted]
    placed = np.flatnonzero(~np.isnan(b[:, 0]))
    distances, nearest = spatial.KDTree(b[placed]).query(a[doubted], k=2)
    has_twin = (distances[:, 0] <= SAME_SPOT * gaps) & (distances[:, 1] > SAME_SPOT * gaps)
    if earlier.areas.has_polygons or later.areas.has_polygons:
        is_elsewhere = ~(
            _hold(earlier.plane, earlier, doubted, theirs[others])
            | _hold(earlier.plane, later, others, mine[doubted])
        )
    else:
        is_elsewhere = has_twin | (apart[doubted] > FAR * np.maximum(gaps, _gaps(b, others)))
    reused, partners = is_elsewhere & has_twin, partners.copy()
    partners[doubted[reused]] = placed[nearest[reused, 0]]
    remedies = {
        "ids_reused": (
            reused,
            "The codes were reused, so each was paired with the later area that lies in its place. "
            "To pair all areas by overlap, leave the id field empty.",
        ),
        "ids_elsewhere": (
            is_elsewhere & ~has_twin,
            "They stay paired, and their moves may be false. If the codes were reused, leave the "
            "id field empty to pair by overlap. If not, check that both have their true CRS.",
        ),
    }
    for code, (marked, remedy) in remedies.items():
        if marked.any():
            names = listed((f"'{ids[area]}'" for area in doubted[marked].tolist()), 5)
            text = (
                f"The shapes that share an id lie apart, and do not overlap at their middles, for "
                f"{counted(int(marked.sum()), 'area')} ({names}). {remedy}"
            )
            earlier.observed.note([Note(code, text, True)])
    return partners


def _middles(plane: Plane, grouping: Grouping) -> Array:
    """Find a point for each area, in the plane. It is NaN for one with no shape."""
    rows, xy = plane.points(grouping.shapes)
    found = np.full((len(grouping.areas), 2), np.nan)
    found[rows[::-1]] = xy[::-1]
    return found[grouping.observed.rows]


def _gaps(points: Array, chosen: Array) -> Array:
    """Measure from some of the points to the nearest other place."""
    if not chosen.size:
        return np.empty(0)
    places = np.unique(points[~np.isnan(points[:, 0])], axis=0)
    return spatial.KDTree(places).query(points[chosen], k=[2])[0][:, 0]


def _hold(plane: Plane, grouping: Grouping, areas: Array, xy: Array) -> Array:
    """Tell whether each of some areas holds its point."""
    found, owners = np.zeros(len(areas), bool), grouping.observed.stand_ins
    if grouping.areas.has_polygons:
        polygons = plane.polygons(grouping.shapes, np.flatnonzero(np.isin(owners, areas)))
        point, row = points_in(plane, polygons, xy, each=True)
        found[point[owners[row] == areas[point]]] = True
    return found
