"""Areas that nothing influences, and weights that link no areas at all."""

import numpy as np

from ..checks import Array, RowNamer
from ..compute.choice import NUMPY
from ..errors import InputError
from ..notes import Note, counted, listed
from .base import Weights
from .neighbourhood import BY_BORDER, Neighbourhood

REMEDIES = {
    **dict.fromkeys(
        BY_BORDER, "The polygons do not touch, so choose the nearest areas as the neighbourhood."
    ),
    "radius": "Widen the radius, or choose the nearest areas as the neighbourhood.",
    "table": "The table needs distances between different areas.",
}


def island_notes(
    weights: Weights,
    recipe: Neighbourhood,
    describe_row: RowNamer,
    among: Array | None = None,
    needs_links: bool = True,
) -> list[Note]:
    """Notes that count the islands, for any neighbourhood but all pairs.

    `among` marks the areas that could have a neighbour. With `needs_links`, a layer of nothing but
    islands is refused.
    """
    count = weights.n_areas if among is None else int(among.sum())
    if recipe.kind == "all" or count < 2:
        return []
    alone = weights.islands(NUMPY)
    islands = np.flatnonzero(alone if among is None else alone & among)
    if len(islands) == count and needs_links:
        remedy = REMEDIES.get(recipe.kind, "Choose another neighbourhood.")
        raise InputError(f"No area has a neighbour, so geography would have no effect. {remedy}")
    if not islands.size:
        return []
    text = (
        "Islands, which have no neighbour and are classified from their attributes alone: "
        f"{counted(len(islands), 'area')} of {count:,} "
        f"({listed(map(describe_row, islands.tolist()))})."
    )
    is_common = len(islands) > count / 10
    remedy = " With the nearest areas as the neighbourhood, each would have some." * is_common
    return [Note("data_islands", text + remedy, is_common)]
