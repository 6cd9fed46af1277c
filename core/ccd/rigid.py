"""The first contact of meshes that paths carry, with each other and with convex shapes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..base.arrays import Floats, Ints
from ..base.vectors import cross, length, unit
from ..bvh.tree import build_bvh
from ..convex.surface import tessellate
from ..shapes import Convex, Hull, Shape
from ..shapes.results import Impacts
from .descent import PLACING_ERROR, Meeting, earliest_impacts
from .features import carried_triangle_times, triangle_times
from .movers import Movers
from .paths import Paths
from .swept import box_corners, end_boxes, meeting_times, prisms_apart

ConvexSearch: TypeAlias = Callable[[Movers, Movers, Floats], Impacts]

# Time is halved while the nodes stray from their chords by more than this share of the larger one's size.
_LOOSE = 0.1
# A hull's triangles may leave a point outside by a few billionths of its size.
_HULL_ERROR = 1e-8


def mesh_impacts(a: Movers, b: Movers, separation: Floats, search: ConvexSearch | None) -> Impacts:
    """When surfaces first come within the separation. Pairs that overlap at the start are the caller's to find.

    `search` takes each triangle as a convex shape. All rows of one side must then be meshes, or all convex.
    Without it, boxes and hulls are cut into triangles too, and feature pairs are searched.
    """
    return earliest_impacts(_CarriedTrees(a, b, separation, search))


class _CarriedTrees:
    """One tree for each distinct shape, in its own frame. A shape that stays convex is a single leaf."""

    def __init__(self, a: Movers, b: Movers, separation: Floats, search: ConvexSearch | None) -> None:
        self.sides = a.seen_from(b), b.seen_from(b)
        self.separation, self.search = separation, search
        self.whole = [search is not None and bool(side.is_a(Convex).all()) for side in self.sides]
        pieces: list[Floats] = []
        owners = []
        for side, whole in zip(self.sides, self.whole, strict=True):
            ids, first, owner = np.unique(side.ids, return_index=True, return_inverse=True)
            owners.append(owner + len(pieces))
            if whole:  # Two opposite corners span the box of a leaf just as a triangle's three do.
                lower, upper = side[first].local_box
                pieces += np.split(np.stack([lower, upper, upper], axis=1), len(ids), axis=2)
            else:
                pieces += [_triangles(side.table.shapes[index]) for index in ids]
        corners, counts = np.concatenate(pieces, axis=2), np.array([piece.shape[2] for piece in pieces])
        trees = build_bvh(corners.mean(axis=1), counts)
        self.corners = corners.take(trees.order, axis=2)
        self.lower, self.upper = trees.refit(self.corners.min(axis=1), self.corners.max(axis=1))
        self.roots, self.children = trees.roots[np.array(owners)], trees.children

        paths = self.sides[0].paths
        extent = length(paths.origin) + length(paths.travel)
        for side, root in zip(self.sides, self.roots, strict=True):
            reach = side.paths.reach(box_corners(self.lower[:, root], self.upper[:, root]))
            extent += reach
            if search is None:
                self.separation = self.separation + _HULL_ERROR * reach * side.is_a(Hull)
        self.separation = self.separation + PLACING_ERROR * extent

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        paths = [side.paths[rows].during(begin, end) for side in self.sides]
        axes = np.concatenate([_face_normals(path) for path in paths], axis=1)
        boxes, sizes, stray = [], [], np.zeros(len(rows))
        for path, node in zip(paths, nodes, strict=True):
            lower, upper = self.lower.take(node, axis=1), self.upper.take(node, axis=1)
            boxes.append(end_boxes(path, lower, upper, axes))
            sizes.append((boxes[-1][:, 1] - boxes[-1][:, 0]).max(axis=(0, 1)))
            if path.angle.any():
                stray += path.stray(box_corners(lower, upper))
        enter, leave = meeting_times(boxes[0], boxes[1], self.separation[rows])
        return Meeting(enter, leave, (sizes[0], sizes[1]), stray > _LOOSE * np.maximum(*sizes))

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        paths = [side.paths[rows].during(begin, end) for side in self.sides]
        corners = [self.corners.take(leaf, axis=2) for leaf in leaves]
        if self.search is None:
            return _feature_impacts(paths, corners, self.separation[rows])
        a, b = (
            side[rows].along(path) if whole else Movers.triangles(path, points)
            for side, whole, path, points in zip(self.sides, self.whole, paths, corners, strict=True)
        )
        return self.search(a, b, self.separation[rows])


def _triangles(shape: Shape) -> Floats:
    """The (3, 3, t) corners of a mesh's, a box's or a hull's surface."""
    vertices, triangles = tessellate(shape, 0.0)
    if not len(triangles):  # A segment or a point.
        triangles = np.array([[0, -1, -1]])
    return vertices[triangles].T


def _face_normals(paths: Paths) -> Floats:
    """Of any local box at the start, (3, 3, n). Zero where the pose flattens the face."""
    return unit(cross(paths.linear, np.roll(paths.linear, 1, axis=1)))


def _feature_impacts(paths: list[Paths], corners: list[Floats], separation: Floats) -> Impacts:
    found = Impacts.none(len(separation))
    a, b = ([path.points_at(time, points) for time in (0.0, 1.0)] for path, points in zip(paths, corners, strict=True))
    stray = paths[0].stray(corners[0]) + paths[1].stray(corners[1])
    near = ~prisms_apart(a[0], a[1], b[0], b[1], separation + stray)
    rows = np.flatnonzero(near & (stray == 0))
    found[rows] = triangle_times(a[0][..., rows], a[1][..., rows], b[0][..., rows], b[1][..., rows], separation[rows])
    rows = np.flatnonzero(near & (stray > 0))
    found[rows] = carried_triangle_times(
        paths[0][rows], corners[0][..., rows], paths[1][rows], corners[1][..., rows], separation[rows]
    )
    return found
