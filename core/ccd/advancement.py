"""Conservative advancement (Mirtich, 1996): the first contact of convex shapes that move, turn and stretch.

Each step takes the direction in which the pair is farthest apart, and goes as far as the gap along it is
sure to last. Only motion along that direction counts, so sliding costs nothing. The direction may also
turn during the step (with A, with B, or as it did last time), so neither does riding on a tilting floor.
"""

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import cross, dot, length
from ..convex.difference import Difference
from ..convex.gjk import gjk
from ..shapes.results import Impacts
from .moving_shapes import ACCEPTED_GAPS, MovingShapes, contact_gap, round_margin
from .paths import first_root
from .shape_cast import shape_cast

# A hit takes about ten. Tumbling by an angle w at a gap g from a shape of size r takes about w sqrt(r / g).
MAX_STEPS = 1000
# Each step looks this many times as far ahead as the last one went. Bounds loosen with the distance.
_LOOK_AHEAD = 3


def advance(a: MovingShapes, b: MovingShapes, separation: Floats, max_steps: int = MAX_STEPS) -> Impacts:
    """When each pair of convex shapes first comes within its separation."""
    count = len(a)
    a, b = a.seen_from(a), b.seen_from(a)
    contact = contact_gap(a, b)
    found = Impacts(np.zeros(count), np.zeros(count, dtype=bool))
    rows = np.arange(count)
    step: Floats = np.ones(count)
    previous: Floats | None = None
    for _ in range(max_steps):
        if rows.size == 0:
            break
        time, limit = found.time[rows], separation[rows] + contact[rows]
        normal, lower, upper = _nearest(a, b, time, previous)
        drift = np.zeros_like(normal) if previous is None else (normal - previous) / step
        window = np.minimum(_LOOK_AHEAD * step, 1 - time)
        step = _safe_step(a, b, time, window, normal, drift, limit - contact[rows] / 2)

        hit = lower <= limit
        clear = ~hit & (step >= 1 - time)
        found.time[rows] = np.where(hit, time, np.where(clear, np.inf, time + step))
        found.decided[rows] = clear | (hit & (upper <= limit + ACCEPTED_GAPS * contact[rows]))
        keep = np.flatnonzero(~hit & ~clear & (time + step > time))
        rows, a, b, step, previous = rows[keep], a[keep], b[keep], step[keep], normal[:, keep]
    return found


def _nearest(a: MovingShapes, b: MovingShapes, time: Floats, guess: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The direction from A to B, and bounds on their distance."""
    posed_a, posed_b = a.at(time), b.at(time)
    nearest = gjk(Difference.of(posed_a, posed_b), start=guess)
    margin = round_margin(posed_a) + round_margin(posed_b)
    return nearest.normal, nearest.lower - margin, np.where(nearest.enclosed, 0, nearest.upper) - margin


def _safe_step(
    a: MovingShapes, b: MovingShapes, time: Floats, window: Floats, normal: Floats, drift: Floats, separation: Floats
) -> Floats:
    """The longest step that any bound proves to keep the pair more than `separation` apart."""
    sides = _Extrapolation(a, time, window), _Extrapolation(b, time, window)
    room = -sides[0].height(normal, 0 * normal, 0) - sides[1].height(-normal, 0 * normal, 0) - separation
    closing = a.paths.speed_along(normal, a.hull_points) + b.paths.speed_along(-normal, b.hull_points)
    step = first_root(room, -closing, 0.0)
    rates = [cross(side.paths.axis * side.paths.angle, normal) for side in (a, b)]
    for rate in *rates, drift - normal * dot(drift, normal):
        if (step >= 1 - time).all():
            break
        swing = rate * window
        middle, last = (
            -sides[0].height(normal, swing, term) - sides[1].height(-normal, -swing, term) - separation
            for term in (1, 2)
        )
        last -= separation * dot(swing, swing) / 2  # The direction lengthens as it swings.
        fraction = first_root(room, 2 * (middle - room), room - 2 * middle + last)
        step = np.maximum(step, np.minimum(fraction, 1) * window)
    return step


class _Extrapolation:
    """One shape of each pair, seen over a window of time: its tangent motion, and how far it can bend from that."""

    def __init__(self, moving: MovingShapes, time: Floats, window: Floats) -> None:
        paths = moving.paths
        self.moving = moving
        self.linear, self.linear_change = paths.linear_at(time), paths.linear_rate_at(time) * window
        self.origin, self.travel = paths.origin_at(time), paths.travel * window
        self.bend = paths.bend(moving.hull_points) * window**2 / 2

    def height(self, direction: Floats, swing: Floats, term: int) -> Floats:
        """One Bernstein coefficient of a parabola above the shape's height along `direction + u swing`, u = 0..1.

        For each point, that height is a product of two linear terms, whose coefficients are linear in the
        point. So the greatest of each over the whole shape is one call of its support function.
        """
        ahead = direction + swing * (term / 2)
        moving = (direction + swing * (term == 2)) * (term / 2)
        local = dot(self.linear, ahead[:, None]) + dot(self.linear_change, moving[:, None])
        height = self.moving.local_height(local) + dot(self.origin, ahead) + dot(self.travel, moving)
        if term == 2:
            height += np.maximum(length(cross(self.bend, direction)), length(cross(self.bend, ahead)))
        return height


def cast_or_advance(a: MovingShapes, b: MovingShapes, separation: Floats) -> Impacts:
    """The shape cast where both only translate, and advancement for the rest and for what the cast leaves undecided."""
    found = Impacts(np.zeros(len(a)), np.zeros(len(a), dtype=bool))
    rows = np.flatnonzero(a.paths.translating & b.paths.translating)
    if rows.size:
        found[rows] = shape_cast(a[rows], b[rows], separation[rows])
    rows = np.flatnonzero(~found.decided)
    if rows.size:
        found[rows] = advance(a[rows], b[rows], separation[rows])
    return found
