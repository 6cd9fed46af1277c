"""Newton's method on the direction out of an overlap, for round shapes that are nearly concentric.

There every direction is almost as good as the best, and EPA would have to tile a whole sphere to find it.
"""

import numpy as np

from ..arrays import Floats
from ..vectors import cross, dot
from .difference import Difference
from .directions import TINY, direction_of, perpendicular

MAX_STEPS = 12
# The turn over which curvature is measured, in radians: near the cube root of rounding, as central differences want.
PROBE = 1e-5
LONGEST_TURN = 0.5
SHARES_OF_STEP = (1.0, 0.3, 0.1, 0.01)


def polish(pairs: Difference, normal: Floats, depth: Floats) -> tuple[Floats, Floats]:
    """Turn each normal, (3, n), while that shortens the move along it that frees the pair, (n,)."""
    for _ in range(MAX_STEPS):
        start, before = normal, depth
        step = _newton_step(pairs, start)
        for share in SHARES_OF_STEP:
            trial = direction_of(start + share * step)
            height = dot(pairs.support(trial), trial)
            normal, depth = np.where(height < depth, trial, normal), np.minimum(height, depth)
        if not (depth < before).any():
            break
    return normal, depth


def _newton_step(pairs: Difference, normal: Floats) -> Floats:
    def slope(direction: Floats) -> Floats:
        direction = direction_of(direction)
        point = pairs.support(direction)[:3]
        return point - direction * dot(point, direction)

    u = perpendicular(normal)
    v = cross(normal, u)
    bend_u, bend_v = ((slope(normal + PROBE * axis) - slope(normal - PROBE * axis)) / (2 * PROBE) for axis in (u, v))
    # Along the principal axes of the curvature. Taking its size alone leads downhill from a saddle too.
    angle = np.arctan2(dot(bend_u, v) + dot(bend_v, u), dot(bend_u, u) - dot(bend_v, v)) / 2
    gradient = slope(normal)
    step = np.zeros(normal.shape)
    for cos, sin in (np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle)):
        axis = cos * u + sin * v
        curvature = np.abs(dot(cos * bend_u + sin * bend_v, axis)) + TINY
        step -= axis * np.clip(dot(gradient, axis) / curvature, -LONGEST_TURN, LONGEST_TURN)
    return step
