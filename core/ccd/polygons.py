"""Conservative advancement of a triangle or a parallelogram: when it first comes within a distance of the origin.

The differences between a vertex and a face form a triangle, and those between two edges a parallelogram,
so this one search serves both. It advances for as long as some axis is sure to keep all corners on one
side. Three are tried: the fixed direction to the nearest point, one that turns with the nearest side, and
the turning normal. The last two follow sliding, coplanar and parallel features in a few steps, however close.

Every axis is tested against every corner, so a badly rounded axis can shorten a step but never miss a hit.
Corners are (3, k, n), in order round the polygon, and scaled to be no larger than about 1.
"""

from typing import Protocol

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import closest_fraction, cross, dot, length, ratio, unit
from ..shapes.results import Impacts
from .paths import first_root

# A gap this small is a contact. Steps aim at half of it, which is still a hundred times their rounding error.
CONTACT = 1e-12
MAX_STEPS = 2000
# The bounds for a turning axis loosen with the horizon, so that follows the size of the last step.
_LOOK_AHEAD, _LEAST_HORIZON = 32, 1e-3
# Passing this far beyond a plane is no accident of the contact gap.
_PLAIN = 10 * CONTACT
# Large enough to tell points apart that differ by the contact gap, too small to outweigh a real distance.
_TIE_BREAK = 0.01
# The square of a shorter axis would lose precision to underflow.
_SHORTEST_AXIS = 1e-100


class PolygonMotion(Protocol):
    """How n polygons move."""

    def at(self, rows: Ints, time: Floats) -> tuple[Floats, Floats]:
        """The corners and their velocities."""

    @property
    def bends(self) -> Floats:
        """(3, j, n): the corners' acceleration along d is at most the sum of |bend x d|. Straight lines have j = 0."""


def first_contacts(motion: PolygonMotion, separation: Floats, max_steps: int = MAX_STEPS) -> Impacts:
    """Search t = 0..1 for the first time that each polygon is within `separation` (n,) of the origin."""
    count = len(separation)
    found = Impacts(np.zeros(count), np.zeros(count, dtype=bool))
    rows, horizon = np.arange(count), np.ones(count)
    for _ in range(max_steps):
        if rows.size == 0:
            break
        time = found.time[rows]
        horizon = np.minimum(horizon, 1 - time)
        # Slivers can overflow an axis; `first_root` then allows no step along it.
        with np.errstate(over="ignore", invalid="ignore"):
            distance, step = _look_ahead(*motion.at(rows, time), motion.bends[..., rows], separation[rows], horizon)
        hit = distance <= separation[rows] + CONTACT
        clear = ~hit & (step >= 1 - time)
        found.time[rows] = np.where(hit, time, np.where(clear, np.inf, time + step))
        found.decided[rows] = hit | clear
        going = ~hit & ~clear & (time + step > time)
        rows, horizon = rows[going], np.maximum(_LOOK_AHEAD * step[going], _LEAST_HORIZON)
    return found


def plainly_cross(corners: Floats, velocities: Floats, horizon: Floats) -> Bools:
    """Which polygons, now in contact, are about to pass over the origin well inside their rim and the horizon."""
    with np.errstate(over="ignore", invalid="ignore"):
        normal, _ = _face_axis(corners, velocities)
        closing = -ratio(dot(normal[0], velocities[:, 0]) + dot(normal[1], corners[:, 0]), length(normal[0]))
        rim = length(_nearest_on_rim(corners)[0])
        return (rim > _PLAIN) & (closing * np.minimum(rim, horizon) > _PLAIN)


def _look_ahead(
    corners: Floats, velocities: Floats, bends: Floats, separation: Floats, horizon: Floats
) -> tuple[Floats, Floats]:
    """The distance now, never too small, and a step within which it stays above the separation."""
    nearest, side = _nearest_on_rim(corners)
    distance = length(nearest)
    step = _step_along([nearest], corners, velocities, bends, separation, horizon)
    rows = np.flatnonzero(step < horizon)
    if rows.size:
        corners, velocities, nearest = (values.take(rows, axis=-1) for values in (corners, velocities, nearest))
        state = corners, velocities, bends[..., rows], separation[rows], horizon[rows]
        normal, height = _face_axis(corners, velocities)
        axes = [normal, _side_axis(corners, velocities, nearest, side[rows])]
        if separation.any():  # The rounded corner of a grown polygon can slide past the origin too.
            corner = dot(corners, corners).argmin(axis=0)
            axes.append([values[:, corner, np.arange(len(rows))] for values in (corners, velocities)])
        step[rows] = np.max([step[rows], *(_step_along(axis, *state) for axis in axes)], axis=0)
        distance[rows] = np.fmin(distance[rows], height)
    return distance, step


def _nearest_on_rim(corners: Floats) -> tuple[Floats, Ints]:
    """The nearest point of the polygon's rim, and the corner at which its side starts."""
    sides = np.roll(corners, -1, axis=1) - corners
    points = corners + closest_fraction(-corners, sides) * sides
    squares = dot(points, points)
    # Rounding ties distances near a corner, but only the true nearest point has no corner in front of it.
    in_front = squares - dot(points[:, :, None], corners[:, None]).min(axis=1)
    side = (squares * (1 + _TIE_BREAK * in_front)).argmin(axis=0)
    return points[:, side, np.arange(len(side))], side


def _side_axis(corners: Floats, velocities: Floats, nearest: Floats, side: Ints) -> list[Floats]:
    """An axis toward the nearest point that stays at right angles to its side."""
    rows, following = np.arange(len(side)), (side + 1) % corners.shape[1]
    edge, edge_rate = (values[:, following, rows] - values[:, side, rows] for values in (corners, velocities))
    hinge = unit(cross(nearest, edge))
    return [cross(edge, hinge), cross(edge_rate, hinge)]


def _face_axis(corners: Floats, velocities: Floats) -> tuple[list[Floats], Floats]:
    """The normal as it turns, and the distance to the polygon where the origin is over it (else inf)."""
    base = corners[:, 0]
    first, second = corners[:, 1] - base, corners[:, -1] - base
    first_rate, second_rate = velocities[:, 1] - velocities[:, 0], velocities[:, -1] - velocities[:, 0]
    # Taking out what lies along the first side keeps a sliver's normal, and places on it, accurate.
    square = dot(first, first)
    skew, offset = ratio(dot(second, first), square), ratio(dot(base, first), square)
    across, across_rate = second - skew * first, second_rate - skew * first_rate
    v = ratio(-dot(base - offset * first, across), dot(across, across))
    u = -offset - v * skew
    over = (np.minimum(u, v) >= 0) & ((u + v if corners.shape[1] == 3 else np.maximum(u, v)) <= 1)
    height = np.where(over, length(base + u * first + v * second), np.inf)

    normal = cross(first, across)
    facing = np.sign(dot(normal, base))
    rate = cross(first, across_rate) + cross(first_rate, across)
    return [facing * normal, facing * rate, facing * cross(first_rate, across_rate)], height


def _step_along(
    axis: list[Floats], corners: Floats, velocities: Floats, bends: Floats, separation: Floats, horizon: Floats
) -> Floats:
    """How long every corner stays beyond the separation along the axis `axis[0] + axis[1] s + axis[2] s^2`.

    The room that is left is a polynomial in the step s. Up to the horizon, a parabola lies below it.
    """
    size = length(axis[0])
    axis = [term / np.where(size > _SHORTEST_AXIS, size, np.inf) for term in axis]
    sizes = [length(term) for term in axis]
    room = np.zeros((len(axis) + 2, *corners.shape[1:]))
    for power, term in enumerate(axis):
        room[power] += dot(corners, term) - CONTACT / 2 * sizes[power]
        room[power + 1] += dot(velocities, term)
        if bends.size:
            room[power + 2] -= length(cross(bends, term[:, None])).sum(axis=0) / 2
    if separation.any():
        for power, term in enumerate(_length_bound(axis, horizon)):
            room[power] -= separation * term
    for power in range(len(room) - 1, 2, -1):
        room[power - 1] += np.minimum(room[power], 0) * horizon
    step: Floats = first_root(room[0], room[1], room[2]).min(axis=0)
    return step if len(axis) == 1 else np.minimum(step, horizon)


def _length_bound(axis: list[Floats], horizon: Floats) -> list[Floats]:
    """A parabola above the length of an axis that starts as a unit vector, up to the horizon."""
    along, whole, sideways = np.zeros((3, *horizon.shape)), np.zeros_like(horizon), np.zeros_like(horizon)
    along[0] = 1
    for power, term in enumerate(axis[1:], start=1):
        along[power] = dot(axis[0], term)
        whole += length(term) * horizon ** (power - 1)
        sideways += length(cross(axis[0], term)) * horizon ** (power - 1)
    # With parts a along its start and p across, the length is at most a + p^2 / 2a, and a + ((a - 1)^2 + p^2) / 2.
    least = 1 + (np.minimum(along[1], 0) + np.minimum(along[2], 0) * horizon) * horizon
    along[2] += np.minimum(whole**2, np.where(least > 0, ratio(sideways**2, least), np.inf)) / 2
    return list(along)
