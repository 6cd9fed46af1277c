"""EPA (van den Bergen 2001): the penetration depth of a Minkowski difference that contains the origin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, columns, gather, put_columns
from ..base.vectors import TINY, direction_of, dot, length, normal_to, perpendicular, rejection
from .difference import ROUNDING, Difference
from .gjk import GjkResult
from .polytopes import Polytopes

MAX_STEPS = 192
# The first attempt on a large batch has fewer steps, so that more rows fit in memory together.
FIRST_STEPS = 48
# For each attempt, how many roundings above a face a point must be to see it. Nearly every row ends in the first.
# The others start afresh, from other directions, the rows that ran out of steps or whose topology rounding broke.
ROUNDINGS = (4.0, 0.5, 4.0, 0.1, 40.0, 1.0, 400.0)
# Rows times steps in one set of polytopes, which bounds their memory at about 40 MB.
VERTICES_AT_ONCE = 200_000
# Rows that have ended stay in the arrays, since taking them out copies the rest, until only this fraction runs.
_LEAST_RUNNING = 0.8


@dataclass(frozen=True)
class EpaResult:
    """Bounds on the penetration depth of the cores. Both hold however the search ended."""

    lower: Floats  # (n,)
    upper: Floats  # (n,), the move along `normal` that frees the pair.
    normal: Floats  # (3, n), from A to B.
    point_a: Floats  # (3, n), from A's centre...
    located: Bools  # ...where the deepest point was found.
    exhausted: Bools  # Where the longest search ran out of steps, as when many normals are equally good...
    runner_up: Floats  # ...the one most unlike `normal` that was not ruled out, (3, n).

    def keep_shallower(self, rows: Ints, normal: Floats, height: Floats) -> None:
        """Keep these normals and depths where they are the shallowest so far."""
        shorter = np.flatnonzero(height < self.upper[rows])
        self.upper[rows[shorter]] = height[shorter]
        put_columns(self.normal, rows[shorter], normal.take(shorter, axis=1))


def epa(pairs: Difference, nearest: GjkResult, rows: Ints) -> EpaResult:
    """Measure the overlap of `pairs`, which are these rows of a GJK search that found no gap."""
    count = len(pairs)
    depth = EpaResult(
        lower=-nearest.upper[rows] * ~nearest.enclosed[rows],
        upper=-nearest.lower[rows],
        normal=nearest.normal.take(rows, axis=1),
        point_a=np.zeros((3, count)),
        located=np.zeros(count, dtype=bool),
        exhausted=np.zeros(count, dtype=bool),
        runner_up=np.zeros((3, count)),
    )
    for attempt in range(len(ROUNDINGS)):
        waiting = (depth.upper - depth.lower > pairs.tolerance) & ~depth.located & ~depth.exhausted
        if not waiting.any():
            break
        unsolved = np.flatnonzero(waiting & nearest.enclosed[rows] if attempt == 0 else waiting)
        steps = FIRST_STEPS if attempt == 0 and len(unsolved) * MAX_STEPS > VERTICES_AT_ONCE else MAX_STEPS
        for part in chunks(len(unsolved), VERTICES_AT_ONCE // steps):
            some: Ints = unsolved[part]
            if attempt == 0:
                tetrahedra = nearest.tetrahedron.take(rows[some], axis=2)
            else:
                some, tetrahedra = _span(pairs[some], some, depth, attempt)
            if some.size:
                _expand(pairs[some], some, Polytopes(tetrahedra, steps), depth, attempt)
    return depth


def _span(pairs: Difference, rows: Ints, depth: EpaResult, attempt: int) -> tuple[Ints, Floats]:
    """Build tetrahedra. A flat difference has none, and needs none: its normal is across it."""

    def extremes(direction: Floats) -> tuple[Floats, Floats]:
        ahead, behind = pairs.support(direction), pairs.support(-direction)
        depth.keep_shallower(rows, direction, dot(ahead, direction))
        depth.keep_shallower(rows, -direction, -dot(behind, direction))
        return ahead, behind

    def farthest(direction: Floats) -> Floats:
        ahead, behind = extremes(direction)
        return np.where(dot(ahead - first, direction) > dot(first - behind, direction), ahead, behind)

    # Skew to the axes, along which shapes have their ties.
    skew = np.sin(attempt * np.array([[1.0], [2.3], [3.7]]) + 0.5)
    first, second = extremes(direction_of(np.repeat(skew, len(rows), axis=1)))
    edge = (second - first)[:3]
    third = farthest(perpendicular(edge))
    across = rejection((third - first)[:3], edge)
    fourth = farthest(direction_of(normal_to(edge, across)))
    solid = np.flatnonzero(depth.upper[rows] - depth.lower[rows] > pairs.tolerance)
    return rows[solid], np.stack([first, second, third, fourth], axis=1).take(solid, axis=2)


def _expand(pairs: Difference, rows: Ints, polytopes: Polytopes, depth: EpaResult, attempt: int) -> None:
    """Expand each polytope at its closest face until that face is on the boundary of the difference."""
    running = np.ones(len(rows), dtype=bool)
    floor: Floats = np.full(len(rows), -np.inf)
    exits = []
    for _ in range(polytopes.max_steps):
        faces, plane = polytopes.lowest()
        normal, height = plane[:3], plane[3]
        # The lowest face of a growing convex polytope only rises, once the origin is inside.
        running &= (floor < 0) | (height >= floor - pairs.tolerance)
        new = pairs.support(normal)
        extent = dot(new, normal)
        ended = np.flatnonzero(running & (extent - height <= pairs.tolerance))
        depth.upper[rows[ended]] = np.inf  # Whatever was as short within rounding, this is the normal to keep.
        depth.keep_shallower(rows, normal, np.where(running, extent, np.inf))
        depth.lower[rows] = np.maximum(depth.lower[rows], np.where(running & (height >= 0), height, -np.inf))
        if ended.size:
            exits.append((rows[ended], *polytopes.lowest_corners(ended, faces[ended]), pairs.tolerance[ended]))
        running[ended], floor = False, height
        keep = np.flatnonzero(running)
        if not keep.size:
            break
        if len(keep) < _LEAST_RUNNING * len(rows):
            pairs, (rows, running, floor, new) = pairs[keep], columns(keep, rows, running, floor, new)
            polytopes.keep(keep)
        noise = np.where(running, ROUNDINGS[attempt] * ROUNDING * pairs.scale, np.inf)
        running &= polytopes.add(new, noise, robust=attempt > 0)
    else:
        rows, keep = rows[running], np.flatnonzero(running)
        polytopes.keep(keep)
        depth.exhausted[rows] = polytopes.max_steps == MAX_STEPS
        depth.runner_up[:, rows] = polytopes.most_opposed(depth.normal[:, rows], depth.upper[rows])
    if exits:
        ended, first, second, tolerance = (np.concatenate(each, axis=-1) for each in zip(*exits, strict=True))
        _locate(depth, ended, gather(polytopes.vertices, first), tolerance)
        # Two edges that cross make a parallelogram, and the closest point may be in its other half.
        again = np.flatnonzero(~depth.located[ended])
        _locate(depth, ended[again], gather(polytopes.vertices, second[:, again]), tolerance[again])


def _locate(depth: EpaResult, rows: Ints, corners: Floats, tolerance: Floats) -> None:
    """Find the witness point on A. That fails if the closest point is on another triangle in the same plane."""
    exit_point = depth.normal.take(rows, axis=1) * depth.upper[rows]
    edge, other, target = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], exit_point - corners[:3, 0]
    across = rejection(other[:3], edge[:3])
    second = np.clip(dot(rejection(target, edge[:3]), across) / (dot(across, across) + TINY), 0.0, 1.0)
    first = np.clip(dot(target - second * other[:3], edge) / (dot(edge, edge) + TINY), 0.0, 1.0 - second)
    point = corners[:, 0] + first * edge + second * other
    put_columns(depth.point_a, rows, point[3:])
    depth.located[rows] = length(point[:3] - exit_point) <= 2 * tolerance
