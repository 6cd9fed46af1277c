"""Cross-sections: the segments in which a rectangle cuts a mesh (Liang-Barsky clipping), and what they span."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints, Table, argmax_by_group, columns, max_by_group
from ..base.vectors import cross, dot, mul, ratio
from ..bvh.traverse import query
from .instances import MeshInstances
from .queries import box_test
from .topology import NEXT
from .triangles import clip, pick


@dataclass(frozen=True)
class Sections(Table):
    """Segments in the planes of many rows. Each plane has its own origin, and axes x and y."""

    row: Ints
    x: Floats  # (2, m) Of both ends.
    y: Floats

    def within(self, left: Floats, right: Floats, bottom: Floats, top: Floats) -> Sections:
        """What lies in each row's rectangle."""
        left, right, bottom, top = columns(self.row, left, right, bottom, top)
        room = np.array([self.x - left, right - self.x, self.y - bottom, top - self.y])
        ends = np.array(clip(room[:, 0], room[:, 1]))
        x, y = (own[0] + ends * (own[1] - own[0]) for own in (self.x, self.y))
        return Sections(self.row, x, y)[ends[0] <= ends[1]]

    def box(self, count: int) -> Floats:
        """Left, right, bottom and top of each row's segments, (4, count). A row without any has them infinite."""
        return np.array(
            [
                sign * max_by_group(self.row, (sign * own).max(axis=0), count)
                for own in (self.x, self.y)
                for sign in (-1, 1)
            ]
        )

    def top_at(self, x: Floats) -> tuple[Floats, Floats]:
        """The height and the slope of each row's highest segment over its `x`. NaN where there is none."""
        over = self[(self.x[0] < x[self.row]) != (self.x[1] < x[self.row])]
        slopes = (over.y[1] - over.y[0]) / (over.x[1] - over.x[0])
        heights = over.y[0] + slopes * (x[over.row] - over.x[0])
        best = argmax_by_group(over.row, heights, len(x))
        height, slope = np.full((2, len(x)), np.nan)
        height[over.row[best]], slope[over.row[best]] = heights[best], slopes[best]
        return height, slope


def sections(
    instances: MeshInstances, rows: Ints, origins: Floats, x: Floats, y: Floats, half_width: float, half_height: float
) -> Sections:
    """Cut each row's mesh with a rectangle about its origin, along the unit axes `x` and `y`, (3, m).

    The segments may reach beyond the rectangle.
    """
    inverse, normals = instances.inverse.take(rows, axis=2), cross(x, y)
    halves = np.abs(mul(inverse, x)) * half_width + np.abs(mul(inverse, y)) * half_height
    parts = [Sections(rows[:0], np.zeros((2, 0)), np.zeros((2, 0)))]
    for cuts, triangles in query(
        instances.store.tree, instances.root[rows], box_test(instances, rows, origins, halves)
    ):
        corners = instances.corners(rows[cuts], triangles) - origins[:, None, cuts]
        heights = dot(corners, normals[:, cuts])
        # A corner in the plane counts as behind it, so a triangle that is cut has one edge in and one edge out.
        cuts, corners, heights = columns(np.flatnonzero((heights > 0).sum(axis=0) % 3), cuts, corners, heights)
        ahead = heights > 0
        points = corners + (corners[:, NEXT] - corners) * ratio(heights, heights - heights[NEXT])
        crossing = (ahead & ~ahead[NEXT]).argmax(axis=0), (~ahead & ahead[NEXT]).argmax(axis=0)
        ends = np.stack([pick(points, edge) for edge in crossing], axis=1)
        parts.append(Sections(cuts, dot(ends, x[:, cuts]), dot(ends, y[:, cuts])))
    return Sections.joined(parts)
