"""The separating axis test in time, for triangles whose corners move in straight lines.

Along any one axis, the gap between two triangles is never less than the blend of its values at t = 0 and 1. So each
axis gives one interval in which they can overlap along it, and they can meet only where all the intervals do.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints, Table
from ..base.vectors import cross, dot, unit
from ..bvh.moving import overlap_interval
from ..mesh.triangles import edges_of


@dataclass(frozen=True)
class MovingTriangles(Table):
    corners: Floats  # (start or end, 3, 3, m)
    margin: Floats  # (3, m) How far the true path may be from those straight lines, along each axis.

    def boxes(self) -> Floats:
        return np.stack([self.corners.min(axis=2) - self.margin, self.corners.max(axis=2) + self.margin], axis=1)

    def at(self, time: Floats) -> Floats:
        corners: Floats = self.corners[0] + time * (self.corners[1] - self.corners[0])
        return corners


class TrianglePairs:
    """m pairs, with their edges and normals as they are while their boxes are within `separation`."""

    def __init__(self, a: MovingTriangles, b: MovingTriangles, separation: Floats) -> None:
        self.sides, self.margin = (a, b), a.margin + b.margin
        self._boxes_meet = np.array(overlap_interval(a.boxes(), b.boxes(), separation))
        self.edges = [edges_of(side.at(self._boxes_meet.mean(axis=0).clip(0, 1))) for side in self.sides]
        self.normals = np.stack([unit(cross(edges[:, 0], edges[:, 1])) for edges in self.edges], axis=1)

    def intervals(self, *gaps: Floats) -> Floats:
        """When each pair may be within each gap: (gap, enter or leave, m). A negative gap asks for that depth.

        The gaps are no wider than the separation. A pair is tested until an axis rules out the last gap, so the
        intervals of the others err toward being longer.
        """
        intervals = np.array([self._boxes_meet] * len(gaps))
        pairs = np.arange(intervals.shape[2])
        for axes_of in self._face_axes, self.in_plane_axes, self._edge_axes:
            pairs = pairs[intervals[-1, 0, pairs] <= intervals[-1, 1, pairs]]
            projections = self.projections(pairs, axes_of(pairs))
            for interval, gap in zip(intervals, gaps, strict=True):
                enter, leave = overlap_interval(*projections, gap[pairs])
                interval[:, pairs] = np.maximum(interval[0, pairs], enter), np.minimum(interval[1, pairs], leave)
        return intervals

    def projections(self, pairs: Ints, axes: Floats) -> tuple[Floats, Floats]:
        """Both triangles along (3, k, m) unit axes, as moving boxes. A zero axis separates nothing."""
        margin = np.where(axes.any(axis=0), dot(np.abs(axes), self.margin.take(pairs, axis=1)), np.finfo("f4").max)
        a, b = (side.corners.take(pairs, axis=3) for side in self.sides)
        return projection(a, axes, margin), projection(b, axes, 0.0)

    def in_plane_axes(self, pairs: Ints) -> Floats:
        normals, edges = self._face_axes(pairs), [each.take(pairs, axis=2) for each in self.edges]
        return unit(np.concatenate([cross(normals[:, side, None], edges[side]) for side in (0, 1)], axis=1))

    def _face_axes(self, pairs: Ints) -> Floats:
        return self.normals.take(pairs, axis=2)

    def _edge_axes(self, pairs: Ints) -> Floats:
        a, b = (each.take(pairs, axis=2) for each in self.edges)
        return unit(cross(a[:, :, None], b[:, None]).reshape(3, 9, len(pairs)))


def projection(points: Floats, axes: Floats, margin: Floats | float) -> Floats:
    """The moving box along (3, k, m) axes around points, (start or end, 3, j, m), grown by the margin."""
    boxes = np.empty((2, 2, *axes.shape[1:]))
    for box, end in zip(boxes, points, strict=True):
        heights = np.einsum("ijm,ikm->jkm", end, axes)
        np.subtract(heights.min(axis=0), margin, out=box[0])
        np.add(heights.max(axis=0), margin, out=box[1])
    return boxes
