"""The volume that a moving body sweeps, as a union of swept hulls along its adaptively sampled path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...base.arrays import Floats, Ints, chunks, offsets
from ...base.tolerances import PATH_FIT, resolution
from ...base.vectors import cross, length, ratio
from ...ccd.swept_shapes import swept_polytope
from ...mesh.parts import loose_parts
from ...tasks import Progress, Task, finish, part
from ..bodies import Level
from ..cache import WorldCache
from ..options import Options
from ..standins import stand_ins
from .animation import Animation, Surface
from .bodies import AnimatedBodies, fitting_level
from .motion_bounds import SAFETY, indivisible, probe_times, vertex_motion
from .samples import Samples

_STAGE = "Sweeping"
# As fractions of a body's size: how closely the path of one that deforms is followed, and how far one hull may bend.
_DEFORMING_FIT, _BEND = 0.002, 0.01
_JUMP = 0.1  # What moves by this fraction of its size in an instant, off its course, is teleported.
_MOST_PARTS = 16  # A body with more loose parts is taken as one.
_MOST_POINTS = 100_000  # For one hull.
_BURIED = 0.002  # Metres. A face with a hull this far in front of it is not on the outside.
_WATCHED = 64  # Vertices that tell whether the path bends.


class _Leg(NamedTuple):
    """Every vertex goes from its start to its end in a straight line, give or take the margin along each axis."""

    ends: Floats  # (2, v, 3)
    margin: Floats  # (3,)
    triangles: Ints


def swept_volume(level: Level, animation: Animation, options: Options) -> Task[list[Surface]]:
    """Convex solids that together contain every mover at every time. There are none if nothing moves."""
    shapes = yield from part(stand_ins(fitting_level(level, animation.movers), options), 0, 0)
    animated = AnimatedBodies(level, animation, shapes, options, WorldCache())
    hulls = [_Hulls(animated, body, options.tolerance) for body in animation.movers.tolist()]
    steps = animation.timeline.steps()
    for number in range(len(steps) - 1):
        samples = Samples(animated)
        for own in hulls:
            own.follow(samples, steps[number : number + 2])
        yield Progress(_STAGE, number / len(steps))
    return [surface for own in hulls for surface in own.close()]


def outer_triangles(hulls: Sequence[Surface]) -> Floats:
    """For drawing: the hulls' triangles, (n, 3, 3), less those whose middle faces into another hull."""
    corners = np.concatenate([vertices[triangles] for vertices, triangles in hulls])
    normals = cross((corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T)
    normals, middles = ratio(normals, length(normals)).T, corners.mean(axis=1)
    ahead, heights = middles + _BURIED * normals, (normals * middles).sum(axis=1)
    outer, firsts = np.ones(len(corners), dtype=bool), offsets(np.array([len(hull.triangles) for hull in hulls]))
    for (vertices, _), first, last in zip(hulls, firsts[:-1], firsts[1:], strict=True):
        rows = np.flatnonzero(outer & ((ahead > vertices.min(axis=0)) & (ahead < vertices.max(axis=0))).all(axis=1))
        for some in chunks(len(rows), 1024):
            outer[rows[some]] = (ahead[rows[some]] @ normals[first:last].T > heights[first:last]).any(axis=1)
    kept: Floats = corners[outer]
    return kept


class _Hulls:
    """One body's hulls. Legs share one for as long as they keep to a straight line."""

    def __init__(self, animated: AnimatedBodies, body: int, tolerance: float) -> None:
        self._body, self._mesh, self._tolerance = body, animated.meshes[body], tolerance
        self._size = 2 * float(np.linalg.norm(animated.halves[:, body] * length(animated.poses[body, :3, :3])))
        parts = loose_parts(animated.world.store, self._mesh)
        self._parts = [parts.triangles(each) for each in range(len(parts))] if len(parts) <= _MOST_PARTS else []
        self._stations: list[Floats] = []
        self._margin, self._triangles = np.zeros(3), self._mesh.triangles
        self._surfaces: list[Surface] = []
        self._moves = False

    def follow(self, samples: Samples, step: Floats) -> None:
        for leg in self._legs(samples, step[:1], step[1:]):
            start, end = leg.ends
            joins = bool(self._stations) and leg.triangles is self._triangles
            joins = joins and np.array_equal(start, self._stations[-1])
            still = np.array_equal(start, end)
            self._moves |= not still or (bool(self._stations) and not joins)
            if not (joins and (still or self._is_straight_to(end))):
                self._finish_hull()
                self._stations, self._triangles = [start], leg.triangles
            self._stations += [] if still else [end]
            self._margin = np.maximum(self._margin, leg.margin)

    def close(self) -> list[Surface]:
        self._finish_hull()
        return self._surfaces if self._moves else []

    def _legs(self, samples: Samples, start: Floats, end: Floats) -> Iterator[_Leg]:
        divisible = ~indivisible(start, end)
        times = probe_times(start, end, divisible)[:, 0]
        finish(samples.take(times if divisible[0] else times[::3]))
        shown, deformed = samples.flags(np.full(4, self._body), times)
        motion = vertex_motion(samples, self._body, times) if shown.all() else None
        if motion is not None:
            self._size = max(self._size, float(np.linalg.norm(np.ptp(motion.ends[0], axis=1))))
            fit = max(PATH_FIT * self._tolerance, _DEFORMING_FIT * self._size * deformed.any())
            deviation = motion.deviation.max(axis=1)
            jumps = not divisible[0] and length(motion.ends[1] - motion.ends[0]).max() > _JUMP * self._size
            if not jumps and (deviation.max() <= fit or not divisible[0]):
                yield _Leg(motion.ends.transpose(0, 2, 1), SAFETY * deviation, motion.triangles)
                return
        # A mesh whose topology changes has no path, so it is known only where it was sampled.
        if divisible[0] and shown.any() and (motion is not None or not shown.all()):
            for third in range(3):
                yield from self._legs(samples, times[third : third + 1], times[third + 1 : third + 2])
            return
        for time in times[shown & (divisible[0] | (np.arange(4) % 3 == 0))].tolist():
            vertices, triangles = samples.surface(self._body, time)
            yield _Leg(np.array([vertices, vertices]), np.zeros(3), triangles)

    def _is_straight_to(self, end: Floats) -> bool:
        if len(self._stations) * len(end) > _MOST_POINTS:
            return False
        watched = slice(None, None, 1 + len(end) // _WATCHED)
        moves = np.array([station[watched] for station in (*self._stations, end)]) - self._stations[0][watched]
        chord = moves[-1]
        along = (moves * chord).sum(axis=(1, 2)) / max((chord**2).sum(), np.finfo(float).tiny)
        return bool(np.linalg.norm(moves - along[:, None, None] * chord, axis=2).max() <= _BEND * self._size)

    def _finish_hull(self) -> None:
        if self._stations:
            stations, alike = np.array(self._stations), self._triangles is self._mesh.triangles
            margin = self._margin + resolution(np.abs(stations).max())
            for rows in (self._parts if alike else []) or [np.arange(len(self._triangles))]:
                self._surfaces.append(swept_polytope(stations[:, np.unique(self._triangles[rows])], margin))
        self._stations, self._margin = [], np.zeros(3)
