"""The settings of a reduct."""

from ..resources import tr
from .kinds import Flag, Number

DROP_NOISE = Flag(
    "DROP_NOISE",
    tr("First drop fields that correlate with no other"),
    tr("A bare reduct prefers noise to signal. Turn this off to follow the published method."),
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
