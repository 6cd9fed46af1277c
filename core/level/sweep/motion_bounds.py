"""Bounds on how bodies move in short spans: a straight chord for each vertex, and how far the true path deviates."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table
from ...base.vectors import cross, dot, length, mul, ratio
from ...tasks import Work
from .animation import instant, snapped
from .cropping import triangles_in_box
from .samples import Samples

# Where a span is probed: 1/pi and ln 2. No steady turn, and no beat of a few to the frame, repeats at both.
PROBES = np.array([[0.318310], [0.693147]])
# The path may deviate this many times as far between the probes as at them. A parabola needs 1.2, and a corner 1.5.
SAFETY = 2.0
# A path that deviates by more than this fraction of its chord may be doing anything between the probes...
_UNBOUNDED_BEND = 0.25
# ...unless it is a jitter of under this fraction of the body's size.
_JITTER = 0.01
# Instants within which no probes fit.
_INDIVISIBLE = 4
# An axis that is shorter than this fraction of the longest has no direction.
_FLAT = 1e-6
# Where only far parts of a body move, it travels this many metres, so that it does not pass for idle.
_LEAST_TRAVEL = 1e-12
# Finding the very instant at which something shows or hides takes fifty samples. Past this many such times at
# once, as among particles, it is found to within `BRIEF` frames instead.
_MANY_VISIBILITY_CHANGES = 64
BRIEF = 0.15


@dataclass(frozen=True)
class MotionBounds(Table):
    """One body in each of n spans. Everything is in the frame that its maps are in."""

    maps: Floats  # (start or end, 3, 4, n)
    boxes: Floats  # (start or end, lower or upper, 3, n)
    deviation: Floats  # (3, n) The farthest that a vertex is from its chord at a probe, along each axis.
    travel: Floats  # No chord is longer.
    sides: Floats  # (3, n) Of the body's own box.
    deformed: Bools  # If so, its maps mean nothing: see `vertex_motion`.
    topology_changes: Bools
    shown: Bools  # (4, n) At the start, the probes and the end.

    @property
    def size(self) -> Floats:
        return length(self.sides)

    @property
    def visibility_changes(self) -> Bools:
        return np.asarray(self.shown.any(axis=0) & ~self.shown.all(axis=0))

    @property
    def idle(self) -> Bools:
        idle: Bools = (
            (self.travel == 0) & ~self.deviation.any(axis=0) & ~self.visibility_changes & ~self.topology_changes
        )
        return idle

    def swept_box(self) -> Floats:
        """(lower or upper, 3, n) The box that holds the body throughout, unless its path is unbounded."""
        margin = SAFETY * self.deviation
        return np.array([self.boxes[:, 0].min(axis=0) - margin, self.boxes[:, 1].max(axis=0) + margin])

    def unbounded(self, fit: Floats | float) -> Bools:
        """Where the path deviates so far that the probes bound nothing."""
        unbounded: Bools = length(self.deviation) > np.maximum(
            np.maximum(_UNBOUNDED_BEND * self.travel, _JITTER * self.size), fit
        )
        return unbounded


class VertexMotion(NamedTuple):
    """A deforming body in one span, in the world."""

    ends: Floats  # (start or end, 3, vertices)
    deviation: Floats  # (3, vertices)
    triangles: Ints

    def triangles_near(self, margin: Floats, lower: Floats, upper: Floats) -> Iterator[Ints]:
        """For each of some (3, k) boxes, the triangles that may get into it. `margin` is that of each vertex."""
        # Only the greatest margin of its corners holds a whole triangle.
        widest = margin.max(axis=1)
        least, most = np.minimum(*self.ends), np.maximum(*self.ends)
        for low, high in zip(lower.T - widest, upper.T + widest, strict=True):
            yield triangles_in_box(self.triangles, least, most, low, high)


def indivisible(start: Floats, end: Floats) -> Bools:
    """Which spans are too short to hold probes."""
    return end - start < _INDIVISIBLE * instant(np.maximum(np.abs(start), np.abs(end)))


def too_brief(start: Floats, end: Floats, visibility_changes: Bools) -> Bools:
    """Which changes of visibility are too many, and timed well enough, to be followed further."""
    brief = visibility_changes & (end - start < BRIEF)
    return brief & (len(np.unique(start[brief])) > _MANY_VISIBILITY_CHANGES)


def probe_times(start: Floats, end: Floats, sampled: Bools) -> Floats:
    """(4, n): the start, both probes and the end. Probes that are to be `sampled` fall on times that can be."""
    probes = start + PROBES * (end - start)
    return np.vstack([start, np.where(sampled, snapped(probes), probes), end])


def bound_motion(samples: Samples, bodies: Ints, times: Floats) -> Work[MotionBounds]:
    """Bound the motion of bodies in the world, over (4, n) times."""
    bounds = bound_rigid(samples, bodies, times, samples.maps(bodies, times))
    yield from bound_deforming(samples, bodies, times, bounds)
    return bounds


def bound_deforming(
    samples: Samples, bodies: Ints, times: Floats, bounds: MotionBounds, near: Floats | None = None
) -> Work[None]:
    """Correct what `bound_rigid` gave for the bodies that deform.

    With (lower or upper, 3, n) boxes, their deviation and travel are those of the part that comes `near`.
    """
    rows = np.flatnonzero(bounds.deformed)
    keys = np.vstack([bodies[rows], times[0, rows], times[3, rows]])
    _, firsts, numbers = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    for number, row in enumerate(rows[firsts].tolist()):
        alike = rows[numbers.ravel() == number]
        moving = _bound_vertices(samples, int(bodies[row]), times[:, row], bounds, alike)
        # An unbounded path may bring any part near.
        if moving and near is not None and bounds.travel[row] > 0 and not bounds[alike[:1]].unbounded(0)[0]:
            _keep_near(moving, near[..., alike], bounds, alike)
        yield


def bound_rigid(
    samples: Samples, bodies: Ints, times: Floats, maps: Floats, like: MotionBounds | None = None
) -> MotionBounds:
    """The bounds of bodies that keep their shape, placed by (4, 3, 4, n) maps. `like` has them in another frame."""
    if like is None:
        shown, deformed = (flags.reshape(4, -1) for flags in samples.flags(np.tile(bodies, 4), times.ravel()))
    else:
        shown, deformed = like.shown, like.deformed[None]
    centre, half = samples.animated.centres[:, bodies], samples.animated.halves[:, bodies]
    if not (whole := shown.all(axis=0)).all():
        # Stand in for the hidden samples with the first and the last that show.
        seen = np.clip(np.arange(4)[:, None], shown.argmax(axis=0), 3 - shown[::-1].argmax(axis=0))
        seen = np.where(np.take_along_axis(shown, seen, axis=0), seen, seen[0])
        maps = np.take_along_axis(maps, seen[:, None, None], axis=0)
    change = maps[3] - maps[0]
    deviation = np.maximum(*(max_displacement(offset, centre, half) for offset in off_chord(maps, times))) * whole
    boxes = np.array([transformed_box(maps[k], centre, half) for k in (0, 3)])
    sides = 2 * half * np.maximum(length(maps[0, :, :3]), length(maps[3, :, :3]))
    return MotionBounds(
        maps[::3],
        boxes,
        deviation,
        length(max_displacement(change, centre, half)),
        sides,
        deformed[0] | deformed[1:].any(axis=0),
        np.zeros(len(bodies), dtype=bool),
        shown,
    )


def transformed_box(maps: Floats, centre: Floats, half: Floats) -> tuple[Floats, Floats]:
    middle, extent = mul(maps[:, :3], centre) + maps[:, 3], mul(np.abs(maps[:, :3]), half)
    return middle - extent, middle + extent


def max_displacement(change: Floats, centre: Floats, half: Floats) -> Floats:
    """How far a (3, 4, n) change of map moves any point of a box, along each axis."""
    shift: Floats = np.abs(mul(change[:, :3], centre) + change[:, 3]) + mul(np.abs(change[:, :3]), half)
    return shift


def vertex_motion(samples: Samples, body: int, times: Floats) -> VertexMotion | None:
    """Follow a deforming body through the four times of one span. None if the topology changes."""
    surfaces = [samples.surface(body, time) for time in times.tolist()]
    if any(surface.triangles is not surfaces[0].triangles for surface in surfaces):
        return None
    points = [surface.vertices.T for surface in surfaces]
    return VertexMotion(
        np.array(points[::3]), np.maximum(*map(np.abs, off_chord(points, times))), surfaces[0].triangles
    )


def seen_from(other: Floats, maps: Floats, rows: Bools) -> Floats:
    """In the chosen rows, put (k, 3, 4, n) maps into the frame of `other`, less its scale."""
    columns = other.transpose(2, 1, 0, 3)
    x, z = columns[0], cross(columns[0], columns[1])
    longest = np.abs(columns[:3]).max(axis=(0, 1))
    upright = rows & (length(z) > _FLAT * longest**2).all(axis=0)
    x, z = ratio(x, length(x)), ratio(z, length(z))
    axes = np.where(upright, np.array([x, cross(z, x), z]), np.eye(3)[..., None, None])
    shifted = maps.transpose(1, 2, 0, 3).copy()
    shifted[:, 3] -= columns[3] * rows
    return np.ascontiguousarray(np.array([dot(axis[:, None], shifted) for axis in axes]).transpose(2, 0, 1, 3))


def off_chord(values: Floats | list[Floats], times: Floats) -> list[Floats]:
    """How far values at the four times are, at each probe, from the straight line between the ends."""
    change = values[3] - values[0]
    fractions = ratio(times[1:3] - times[0], times[3] - times[0]).astype(change.dtype)
    return [values[k] - values[0] - fraction * change for k, fraction in enumerate(fractions, 1)]


def _bound_vertices(
    samples: Samples, body: int, times: Floats, bounds: MotionBounds, rows: Ints
) -> VertexMotion | None:
    shown = bounds.shown[:, rows[0]]
    moving = vertex_motion(samples, body, times) if shown.all() else None
    if moving is not None:
        boxes = np.stack([moving.ends.min(axis=2), moving.ends.max(axis=2)], axis=1)
        deviation, travel = moving.deviation.max(axis=1), length(moving.ends[1] - moving.ends[0]).max()
    elif shown.any():
        points = np.hstack([samples.surface(body, time).vertices.T for time in times[shown].tolist()])
        boxes, deviation, travel = np.array([[points.min(axis=1), points.max(axis=1)]] * 2), np.zeros(3), 0.0
        bounds.topology_changes[rows] = shown.all()
    else:
        return None
    bounds.boxes[..., rows], bounds.deviation[:, rows], bounds.travel[rows] = (
        boxes[..., None],
        deviation[:, None],
        travel,
    )
    bounds.sides[:, rows] = (boxes[:, 1] - boxes[:, 0]).max(axis=0)[:, None]
    return moving


def _keep_near(moving: VertexMotion, boxes: Floats, bounds: MotionBounds, rows: Ints) -> None:
    for row, triangles_near in zip(
        rows.tolist(), moving.triangles_near(SAFETY * moving.deviation, *boxes), strict=True
    ):
        vertices = moving.triangles.take(triangles_near, axis=0).ravel()
        start, end = moving.ends.take(vertices, axis=2)
        bounds.deviation[:, row] = moving.deviation.take(vertices, axis=1).max(axis=1, initial=0)
        bounds.travel[row] = length(end - start).max(initial=_LEAST_TRAVEL)
