"""The earliest impact between the leaves of two moving trees.

The walk goes down both trees and, where a turn makes boxes loose, down a binary tree of time as well.
It visits early meetings first, and drops all that begin after the best impact so far.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import cross, length, unit
from ..bvh.tree import ITEMS_AT_ONCE, build_bvh, split_pairs, traverse
from ..convex.surface import tessellate
from ..shapes import Convex, Hull, Mesh, Shape
from ..shapes.results import Impacts
from .bounds import box_corners, end_boxes, meeting_times, prisms_apart
from .features import carried_triangle_times, triangle_times
from .moving_shapes import MovingShapes
from .paths import Paths

# Placing nodes and leaves in a slice of time rounds them by less than this share of the pair's extent.
PLACING_ERROR = 1e-13
# Every impact is set back by this much time, which spares all that tie with it, as when a grid lands flat.
_TIE = 1e-10
# Slice k of time has the halves 2k and 2k + 1. Halving quarters the stray, so this depth leaves a millionth of it.
_WHOLE_TIME, _FINEST_SLICE = 1, 1 << 10
# Few enough that an early impact spares most of a chunk, and enough to hide the cost of a search's steps.
_LEAF_PAIRS_AT_ONCE = 1024


class Meeting(NamedTuple):
    """When pairs of nodes may be in contact, as shares of their slice of time. Never, if `enter` is the later."""

    enter: Floats
    leave: Floats
    sizes: tuple[Floats, Floats]
    loose: Bools  # Where a shorter slice would tighten the boxes more than smaller nodes would.


class MovingTrees(Protocol):
    """Both trees of every row, numbered as in `core.tree`."""

    @property
    def roots(self) -> Ints:
        """(2, n)"""

    @property
    def children(self) -> Ints: ...

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        """For (2, m) nodes."""

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        """For (2, m) leaves, with times as shares of their stretch."""


def earliest_impacts(trees: MovingTrees) -> Impacts:
    """The first contact between any two leaves of each row."""
    count = trees.roots.shape[1]
    found = Impacts.none(count)

    def step(items: Ints) -> tuple[Ints, Ints]:
        meeting = _meeting(trees, items)
        alive = np.flatnonzero((meeting.enter <= meeting.leave) & (meeting.enter < found.time[items[0]]))
        loose = (meeting.loose & (items[1] < _FINEST_SLICE))[alive]
        halves = np.repeat(items[:, alive[loose]], 2, axis=1)
        halves[1] = 2 * halves[1] + np.arange(halves.shape[1]) % 2
        # Each item carries its column down, so that its children can be ranked by when it begins.
        tight = alive[~loose]
        sizes = meeting.sizes[0][tight], meeting.sizes[1][tight]
        leaves, opened = split_pairs(np.vstack([tight, items[:, tight]]), sizes, trees.children)
        below = np.hstack([halves, opened[1:]])
        if below.shape[1] > ITEMS_AT_ONCE:
            below = below[:, np.argsort(meeting.enter[np.concatenate([np.repeat(alive[loose], 2), opened[0]])])]
        return leaves[1:], below

    for items in traverse(np.vstack([np.arange(count), np.full(count, _WHOLE_TIME), trees.roots]), step):
        _search_leaves(trees, items, found)
    return found


def _meeting(trees: MovingTrees, items: Ints) -> Meeting:
    """For columns of row, slice and two nodes, in the time of the whole motion."""
    fraction, depth = np.frexp(items[1])
    begin, span = 2 * fraction - 1, np.ldexp(2.0, -depth)
    meeting = trees.meeting(items[0], items[2:], begin, begin + span)
    return meeting._replace(enter=begin + span * meeting.enter, leave=begin + span * meeting.leave)


def _search_leaves(trees: MovingTrees, items: Ints, found: Impacts) -> None:
    meeting = _meeting(trees, items)
    waiting = np.argsort(meeting.enter)
    while (waiting := waiting[meeting.enter[waiting] < found.time[items[0, waiting]]]).size:
        now, waiting = waiting[:_LEAF_PAIRS_AT_ONCE], waiting[_LEAF_PAIRS_AT_ONCE:]
        rows, begin = items[0, now], meeting.enter[now]
        end = np.minimum(meeting.leave[now], found.time[rows])
        impacts = trees.impacts(rows, items[2:, now] >> 1, begin, end)
        time = np.where(np.isfinite(impacts.time), begin + (end - begin) * np.minimum(impacts.time, 1), np.inf)
        found.keep_earliest(rows, Impacts(np.maximum(time - _TIE, 0), impacts.decided))


ConvexSearch: TypeAlias = Callable[[MovingShapes, MovingShapes, Floats], Impacts]

# Time is halved while the nodes stray from their chords by more than this share of the larger one's size.
_LOOSE = 0.1
# A hull's triangles may leave a point outside by a few billionths of its size.
_HULL_ERROR = 1e-8


def mesh_impacts(a: MovingShapes, b: MovingShapes, separation: Floats, search: ConvexSearch | None) -> Impacts:
    """When surfaces first come within the separation. Pairs that overlap at the start are the caller's to find.

    `search` takes each triangle as a convex shape. All rows of one side must then be meshes, or all convex.
    Without it, boxes and hulls are cut into triangles too, and feature pairs are searched.
    """
    return earliest_impacts(_CarriedTrees(a, b, separation, search))


class _CarriedTrees:
    """One tree for each distinct shape, in its own frame. A shape that stays convex is a single leaf."""

    def __init__(self, a: MovingShapes, b: MovingShapes, separation: Floats, search: ConvexSearch | None) -> None:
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
            max_radius = side.paths.max_radius(box_corners(self.lower[:, root], self.upper[:, root]))
            extent += max_radius
            if search is None:
                self.separation = self.separation + _HULL_ERROR * max_radius * side.is_a(Hull)
        self.separation = self.separation + PLACING_ERROR * extent

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        paths = [side.paths[rows].during(begin, end) for side in self.sides]
        axes = np.concatenate([_face_normals(path) for path in paths], axis=1)
        boxes, sizes, deviation = [], [], np.zeros(len(rows))
        for path, node in zip(paths, nodes, strict=True):
            lower, upper = self.lower.take(node, axis=1), self.upper.take(node, axis=1)
            boxes.append(end_boxes(path, lower, upper, axes))
            sizes.append((boxes[-1][:, 1] - boxes[-1][:, 0]).max(axis=(0, 1)))
            if path.angle.any():
                deviation += path.deviation(box_corners(lower, upper))
        enter, leave = meeting_times(boxes[0], boxes[1], self.separation[rows])
        return Meeting(enter, leave, (sizes[0], sizes[1]), deviation > _LOOSE * np.maximum(*sizes))

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        paths = [side.paths[rows].during(begin, end) for side in self.sides]
        corners = [self.corners.take(leaf, axis=2) for leaf in leaves]
        if self.search is None:
            return _feature_impacts(paths, corners, self.separation[rows])
        a, b = (
            side[rows].along(path) if whole else MovingShapes.triangles(path, points)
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
    deviation = paths[0].deviation(corners[0]) + paths[1].deviation(corners[1])
    near = ~prisms_apart(a[0], a[1], b[0], b[1], separation + deviation)
    rows = np.flatnonzero(near & (deviation == 0))
    found[rows] = triangle_times(a[0][..., rows], a[1][..., rows], b[0][..., rows], b[1][..., rows], separation[rows])
    rows = np.flatnonzero(near & (deviation > 0))
    found[rows] = carried_triangle_times(
        paths[0][rows], corners[0][..., rows], paths[1][rows], corners[1][..., rows], separation[rows]
    )
    return found


def deforming_impacts(motions: Sequence[tuple[Mesh, Mesh]], pairs: Ints, separation: Floats) -> Impacts:
    """When surfaces first come within the separation. Pairs that overlap at the start are the caller's to find.

    Each motion is a mesh at the start and at the end, with the same triangles. `pairs`, (2, n), index them.
    """
    return earliest_impacts(_DeformingTrees(motions, pairs, separation))


class _DeformingTrees:
    """One tree for each motion, fitted at both ends: any blend of a node's two boxes holds its triangles then."""

    def __init__(self, motions: Sequence[tuple[Mesh, Mesh]], pairs: Ints, separation: Floats) -> None:
        corners = np.concatenate([[mesh.vertices[mesh.triangles].T for mesh in ends] for ends in motions], axis=3)
        trees = build_bvh(corners.mean(axis=(0, 2)), np.array([len(start.triangles) for start, _ in motions]))
        self.corners = corners.take(trees.order, axis=3)
        self.boxes = np.array([trees.refit(points.min(axis=1), points.max(axis=1)) for points in self.corners])
        self.roots, self.children = trees.roots[pairs], trees.children
        self.separation = separation + PLACING_ERROR * np.abs(self.boxes[..., self.roots]).max(axis=(0, 1, 2, 3))

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        """Straight lines leave no box loose, so the slice is always the whole time."""
        a, b = (self.boxes.take(node, axis=3) for node in nodes)
        size_a, size_b = ((boxes[:, 1] - boxes[:, 0]).max(axis=(0, 1)) for boxes in (a, b))
        return Meeting(*meeting_times(a, b, self.separation[rows]), (size_a, size_b), np.zeros(len(rows), dtype=bool))

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        corners = np.array([self.corners.take(leaf, axis=3) for leaf in leaves])
        a0, a1, b0, b1 = (first + time * (last - first) for first, last in corners for time in (begin, end))
        near = np.flatnonzero(~prisms_apart(a0, a1, b0, b1, self.separation[rows]))
        found = Impacts.none(len(rows))
        found[near] = triangle_times(
            a0[..., near], a1[..., near], b0[..., near], b1[..., near], self.separation[rows[near]]
        )
        return found
