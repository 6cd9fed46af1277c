"""The GJK ray cast (van den Bergen, 2004): the first contact of convex shapes that translate.

A ray is cast against their Minkowski difference. It moves up to every plane that the search finds between its
tip and the difference, and keeps its simplex as it goes, so the whole cast costs about one distance query.
"""

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import direction_of, dot, length
from ..convex import simplex
from ..convex.difference import ROUNDING, Difference
from ..shapes.results import Impacts
from .moving_shapes import MovingShapes, contact_gap, round_margin
from .paths import first_root

# Polytopes take under ten steps, and curved shapes about thirty.
MAX_STEPS = 200


def shape_cast(a: MovingShapes, b: MovingShapes, separation: Floats, max_steps: int = MAX_STEPS) -> Impacts:
    """When each pair first comes within its separation. Only the travel of the paths is followed."""
    count = len(a)
    posed_a, posed_b = a.at(0.0), b.at(0.0)
    pairs, ray = Difference.of(posed_a, posed_b), b.paths.travel - a.paths.travel
    contact = contact_gap(a, b)
    margin = round_margin(posed_a) + round_margin(posed_b) + separation
    found = Impacts(np.zeros(count), np.zeros(count, dtype=bool))

    rows, normal, distance = np.arange(count), direction_of(pairs.offset), np.full(count, np.inf)
    corners = np.repeat(pairs.support(normal)[:3, None], 3, axis=1)
    for _ in range(max_steps):
        if rows.size == 0:
            break
        time, travel = found.time[rows], ray[:, rows]
        new = pairs.support(normal)[:3] - time * travel
        gap = -dot(new, normal)
        step = first_root(gap - margin[rows] - contact[rows] / 2, dot(travel, normal), 0.0)
        clear = step > 1 - time
        step[clear] = 0
        shift = step * travel
        noise = ROUNDING * (pairs.scale + length(travel))
        grown = simplex.grow(corners - shift[:, None], new - shift, np.where(step > 0, 0, distance), noise)
        distance = length(grown.nearest)

        # Once the ray has moved, its tip is known to be outside, and a moved simplex can only seem to hold it.
        hit = (distance <= margin[rows] + contact[rows]) | (grown.encloses & (gap < 0) & (time == 0))
        found.time[rows] = np.where(clear, np.inf, time + step)
        found.decided[rows] = clear | hit
        keep = np.flatnonzero(~clear & ~hit)
        rows, pairs, distance = rows[keep], pairs[keep], distance[keep]
        corners, normal = grown.corners.take(keep, axis=-1), direction_of(-grown.nearest[:, keep])
    return found
