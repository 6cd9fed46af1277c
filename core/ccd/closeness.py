"""How near two convex shapes must come to be in contact."""

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import length
from ..convex.difference import CURVED_PRECISION, PRECISION
from .movers import Movers

# Steps aim at half the contact gap, which must stay well clear of what GJK can resolve.
_HEADROOM = 10
# Where rounding keeps the two bounds on a distance apart, this many contact gaps still decide a hit.
ACCEPTED_GAPS = 1000


def contact_gap(a: Movers, b: Movers) -> Floats:
    """A share of each pair's extent, travel included; a larger share of a curved shape's own size."""
    offset, travel = b.paths.origin - a.paths.origin, b.paths.travel - a.paths.travel
    gap = PRECISION * np.maximum(length(offset), length(offset + travel))
    for side in a, b:
        curved = side.table.curved[side.ids] | (side.table.radius[side.ids] > 0)
        own_size = side.paths.reach(side.cage - side.table.centre[:, None, side.ids]) if curved.any() else 0.0
        gap += PRECISION * side.paths.reach(side.cage) + CURVED_PRECISION * own_size * curved
    return _HEADROOM * gap
