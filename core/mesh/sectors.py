"""A coarse sorting of directions."""

import numpy as np

from ..arrays import Floats, Ints

# Turned off the world's axes, so that no floor, wall or 45° ramp lies on the border between two sectors.
_AXES = np.array([[0.9762, 0.1843, -0.1143], [-0.1674, 0.9755, 0.1428], [0.1378, -0.1203, 0.9831]])


def sector(directions: Floats) -> Ints:
    """Which of six sectors each direction, (3, m), points into. Two in one sector are under 110° apart."""
    along = _AXES @ directions
    sectors: Ints = np.vstack([along, -along]).argmax(axis=0)
    return sectors
