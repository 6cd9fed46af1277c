"""EPA (van den Bergen 2001): the penetration depth of a Minkowski difference that contains the origin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, put_columns
from ..base.vectors import TINY, cross, direction_of, dot, length, normal_to, perpendicular, rejection
from .difference import ROUNDING, Difference
from .gjk import GjkResult

MAX_STEPS = 192
# The first attempt on a large batch has fewer steps, so that more rows fit in memory together.
FIRST_STEPS = 48
# For each attempt, how many roundings above a face a point must be to see it. Nearly every row ends in the first.
# The others start afresh, from other directions, the rows that ran out of steps or whose topology rounding broke.
ROUNDINGS = (4.0, 0.5, 4.0, 0.1, 40.0, 1.0, 400.0)
# Rows times steps in one set of polytopes, which bounds their memory at about 40 MB.
VERTICES_AT_ONCE = 200_000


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
    valid = np.ones(len(rows), dtype=bool)
    floor: Floats = np.full(len(rows), -np.inf)
    exits = []
    for _ in range(polytopes.max_steps):
        faces, plane = polytopes.lowest()
        normal, height = plane[:3], plane[3]
        # The lowest face of a growing convex polytope only rises, once the origin is inside.
        valid &= (floor < 0) | (height >= floor - pairs.tolerance)
        new = pairs.support(normal)
        extent = dot(new, normal)
        met = valid & (extent - height <= pairs.tolerance)
        depth.upper[rows[met]] = np.inf  # Whatever was as short within rounding, this is the normal to keep.
        depth.keep_shallower(rows, normal, np.where(valid, extent, np.inf))
        depth.lower[rows] = np.maximum(depth.lower[rows], np.where(valid & (height >= 0), height, -np.inf))
        if (ended := np.flatnonzero(met)).size:
            exits.append(
                (rows[ended], faces[ended], polytopes.next_lowest(ended, faces[ended]), pairs.tolerance[ended])
            )
        keep = np.flatnonzero(valid & ~met)
        if len(keep) < len(rows):
            pairs, rows, new = pairs[keep], rows[keep], new.take(keep, axis=1)
        if not keep.size:
            break
        floor = height[keep]
        valid = polytopes.add(keep, new, ROUNDINGS[attempt] * ROUNDING * pairs.scale, robust=attempt > 0)
    else:
        depth.exhausted[rows[valid]] = polytopes.max_steps == MAX_STEPS
        depth.runner_up[:, rows] = polytopes.most_opposed(depth.normal[:, rows], depth.upper[rows])
    if exits:
        ended, faces, others, tolerance = map(np.concatenate, zip(*exits, strict=True))
        _locate(depth, ended, polytopes.corners(faces), tolerance)
        # Two edges that cross make a parallelogram, and the closest point may be in its other half.
        again = np.flatnonzero(~depth.located[ended])
        _locate(depth, ended[again], polytopes.corners(others[again]), tolerance[again])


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


# A tetrahedron whose last vertex is behind its first face. Edge k of a face runs from its corner k to the next.
TETRAHEDRON = np.array([[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]])
TETRAHEDRON_TWINS = np.array([[[1, 0], [2, 0], [3, 0]], [[0, 0], [3, 2], [2, 1]],
                              [[0, 1], [1, 2], [3, 1]], [[0, 2], [2, 2], [1, 1]]])  # fmt: skip
EDGES = np.arange(3)


class Polytopes:
    """The polytopes that EPA expands, one for each row. A step adds one vertex and two faces to each.

    Vertex v of row r has the id `v * count + r`, and likewise a face; edge k of face f has the id `3 * f + k`.

    Those ids are stable. Only `planes`, which every step reads in full, is cut down to the running `rows`.
    """

    def __init__(self, tetrahedra: Floats, max_steps: int) -> None:
        """Start from four support points for each row, (6, 4, n), that span a volume."""
        self.count = count = tetrahedra.shape[2]
        self.rows = np.arange(count)
        self.vertex_count, self.max_steps = 4, max_steps
        self.vertices = np.empty((6, (4 + max_steps) * count))
        self.starts, self.twins = np.empty((2, (4 + 2 * max_steps) * count * 3), dtype=np.intp)
        self._face_from = np.empty((4 + max_steps) * count, dtype=np.intp)

        edges = tetrahedra[:3, 1:] - tetrahedra[:3, :1]
        inverted = dot(normal_to(edges[:, 0], edges[:, 1]), edges[:, 2]) > 0
        self.vertices[:, : 4 * count] = np.where(inverted, tetrahedra[:, [1, 0, 2, 3]], tetrahedra).reshape(6, -1)
        starts = TETRAHEDRON[:, None] * count + self.rows[:, None]
        twins = 3 * (TETRAHEDRON_TWINS[:, None, :, 0] * count + self.rows[:, None]) + TETRAHEDRON_TWINS[:, None, :, 1]
        self.starts[: 12 * count], self.twins[: 12 * count] = starts.ravel(), twins.ravel()
        # Outward normal and height, (4, faces, running rows).
        self.planes = _planes(*(self.vertices[:3].take(starts[..., corner], axis=1) for corner in range(3)))

    def lowest(self) -> tuple[Ints, Floats]:
        """For each running row, the id of the face of least height, and its plane, (4, m)."""
        face = self.planes[3].argmin(axis=0)
        running = len(self.rows)
        plane = self.planes.reshape(4, -1).take(face * running + np.arange(running), axis=1)
        return face * self.count + self.rows, plane

    def next_lowest(self, running: Ints, lowest: Ints) -> Ints:
        """For these running rows, the id of the face of least height other than `lowest`."""
        heights = self.planes[3].take(running, axis=1)
        heights[lowest // self.count, np.arange(len(running))] = np.inf
        faces: Ints = heights.argmin(axis=0) * self.count + self.rows[running]
        return faces

    def most_opposed(self, normal: Floats, ceiling: Floats) -> Floats:
        """For each running row, of the faces lower than `ceiling`, the normal at the widest angle to `normal`."""
        cosines = np.where(self.planes[3] < ceiling, dot(self.planes, normal[:, None]), np.inf)
        return self.planes[:3, cosines.argmin(axis=0), np.arange(len(self.rows))]

    def corners(self, faces: Ints) -> Floats:
        """The support points at the corners of these faces, (6, 3, m)."""
        corners: Floats = self.vertices.take(self.starts.take(3 * faces + EDGES[:, None]), axis=1)
        return corners

    def add(self, keep: Ints, points: Floats, noise: Floats, *, robust: bool) -> Bools:
        """Keep only these running rows, and add a point, (6, m), to each. False where rounding broke the topology.

        A face is replaced if the point is more than `noise` above it; `robust` allows for a sliver's larger error.
        """
        self._make_room(keep)
        running, face_count = len(keep), self.planes.shape[1] - 2
        visible, owner, face = self._visible(points[:3], noise, robust)
        twins = self.twins.reshape(-1, 3).take(face * self.count + self.rows[owner], axis=0).ravel()
        edge_owner = np.repeat(owner, 3)
        on_horizon = np.flatnonzero(~visible.take(twins // (3 * self.count) * running + edge_owner))
        outside, edge_owner = twins[on_horizon], edge_owner[on_horizon]
        # A disc of k triangles with no vertex inside it has k + 2 boundary edges.
        seen = np.bincount(owner, minlength=running)
        valid: Bools = np.bincount(edge_owner, minlength=running) == seen + 2
        if not valid.all():
            outside, edge_owner = outside[valid[edge_owner]], edge_owner[valid[edge_owner]]
            face, owner, seen = face[valid[owner]], owner[valid[owner]], seen * valid

        # The new faces take the slots of those they replace, and two more.
        before = 2 * (np.cumsum(valid) - 1)
        slots = np.empty(len(edge_owner), dtype=np.intp)
        slots[np.arange(len(face)) + before[owner]] = face
        ends = (np.cumsum(seen) + before)[valid]
        slots[ends], slots[ends + 1] = face_count, face_count + 1

        apexes = self.vertex_count * self.count + self.rows
        put_columns(self.vertices, apexes, points)
        self.vertex_count += 1
        start, end, pinched = self._stitch(slots * self.count + self.rows[edge_owner], outside, apexes[edge_owner])
        valid[edge_owner[pinched]] = False
        spatial = self.vertices[:3]
        planes = _planes(spatial.take(start, axis=1), spatial.take(end, axis=1), points[:3].take(edge_owner, axis=1))
        put_columns(self.planes.reshape(4, -1), slots * running + edge_owner, planes)
        return valid

    def _make_room(self, keep: Ints) -> None:
        planes = np.empty((4, self.planes.shape[1] + 2, len(keep)))
        for old, new in zip(self.planes, planes, strict=True):
            old.take(keep, axis=1, out=new[:-2], mode="clip")  # The default mode would copy twice.
        planes[:, -2:] = 0.0
        self.rows, self.planes = self.rows[keep], planes

    def _visible(self, points: Floats, noise: Floats, robust: bool) -> tuple[Bools, Ints, Ints]:
        """Which faces see their row's point, (faces, m); and the same as (row, face) pairs, sorted by row."""
        heights = np.einsum("ifn,in->fn", self.planes[:3], points)
        heights -= self.planes[3]
        visible = heights > noise
        places = np.flatnonzero(visible.T)
        owner = places // len(visible)
        face = places - owner * len(visible)
        if robust:
            corners = self.corners(face * self.count + self.rows[owner])[:3]
            sure = heights[face, owner] > noise[owner] * _error_gain(corners, points[:, owner])
            visible[face, owner] = sure
            owner, face = owner[sure], face[sure]
        return visible, owner, face

    def _stitch(self, faces: Ints, outside: Ints, apexes: Ints) -> tuple[Ints, Ints, Bools]:
        """Add a face on each edge of the horizon. Returns the edges' ends, and where a horizon meets itself."""
        start, end = self.starts.take(self.twins.take(outside)), self.starts.take(outside)
        base = 3 * faces
        self.starts[base], self.starts[base + 1], self.starts[base + 2] = start, end, apexes
        self.twins[base], self.twins[outside] = outside, base
        self._face_from[start] = base
        following = self._face_from.take(end)
        self.twins[base + 1], self.twins[following + 2] = following + 2, base + 1
        return start, end, self._face_from.take(start) != base


def _planes(first: Floats, second: Floats, third: Floats) -> Floats:
    planes = np.empty((4, *first.shape[1:]))
    planes[:3] = direction_of(normal_to(second - first, third - first))
    planes[3] = dot(planes, first)
    return planes


def _error_gain(corners: Floats, points: Floats) -> Floats:
    """How many times an error in a triangle's corners is magnified in its plane, out by each point."""
    edges = np.roll(corners, 1, axis=1) - corners
    areas: Floats = length(cross(edges, points[:, None] - corners)).sum(axis=0)
    return areas / (length(cross(edges[:, 0], edges[:, 1])) + TINY)
