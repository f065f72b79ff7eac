"""The parameters and results shared by algorithms that select variables or a number of clusters."""

from ..resources import tr
from .kinds import Flag, Number
from .output_kinds import Scalar

STRUCTURE = Scalar("STRUCTURE", tr("Structure (natural, continuum or none)"), str)
DROP_NOISE = Flag(
    "DROP_NOISE",
    tr("First drop fields that look like noise"),
    tr(
        "Those whose values form a single heap and are related to no other field. A bare reduct "
        "prefers them, so turn this off only to follow the published method."
    ),
    default=True,
    advanced=True,
)
TOLERANCE = Number(
    "REDUCT_TOLERANCE",
    tr("Reduct: tolerance (delta)"),
    tr("The share of pairs of areas that may be left alike. Above 0, fewer fields are kept."),
    default=0,
    high=1,
    advanced=True,
)
SCREEN = Number(
    "SCREEN_BELOW",
    tr("Reduct: leave out areas below this typicality"),
    tr("On any one field. Even 0.1 can leave out a fifth of the areas, so 0 turns it off."),
    default=0,
    high=1,
    advanced=True,
)
