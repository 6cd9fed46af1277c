"""The first contact of moving meshes: a traversal of their moving trees, then a search of the leaves that meet.

Leaves are searched earliest first, and whatever begins after the best impact so far is dropped. Only surfaces count:
pairs that overlap at the start are the caller's to find.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from ..base.arrays import Floats, Ints, expand, offsets, weighted_chunks
from ..base.vectors import cross, dot, largest_stretch, length, ratio, unit
from ..bvh.moving import CarriedTrees, MovingTrees, RefitTrees, moving_pairs, overlap_interval
from ..bvh.tree import ITEMS_AT_ONCE, Bvh, build_bvh
from ..mesh.convexity import surfaces_of
from ..mesh.store import MeshStore
from ..shapes import Convex, Hull, Mesh
from ..shapes.results import Impacts
from .features import carried_triangle_times, triangle_times
from .moving_shapes import MovingShapes, box_corners
from .paths import Paths
from .triangles import MovingTriangles, TrianglePairs, projection

ConvexSearch: TypeAlias = Callable[[MovingShapes, MovingShapes, Floats], Impacts]

# Placing nodes and leaves at some time rounds them by less than this fraction of the pair's extent.
_PLACING_ERROR = 1e-13
# A hull's triangles may leave a point outside by a few billionths of its size.
_HULL_ERROR = 1e-8
# Every impact is set back by this much time, which spares all that tie with it, as when a grid lands flat.
_TIE = 1e-10
# A rotation is cut into slices of time, in which paths deviate from their chords by this fraction of a typical leaf.
_SLICE_DEVIATION, _MOST_SLICES = 0.2, 512
# Few enough that an early impact spares most of a chunk, and enough to hide the cost of a search's steps.
_LEAF_PAIRS_AT_ONCE = 1024


def mesh_impacts(a: MovingShapes, b: MovingShapes, separation: Floats, search: ConvexSearch | None) -> Impacts:
    """When surfaces that paths carry first come within the separation.

    `search` takes each triangle as a convex shape. All rows of one side must then be meshes, or all convex.
    Without it, boxes and hulls are cut into triangles too, and feature pairs are searched.
    """
    for side in (a, b) if search is None else ():
        if (hulls := side.is_a(Hull)).any():
            separation = separation + _HULL_ERROR * side.paths.max_radius(side.hull_points) * hulls
    return _rigid_impacts(_RigidBodies.of(a, search), _RigidBodies.of(b, search), separation, search)


def deforming_impacts(motions: Sequence[tuple[Mesh, Mesh]], pairs: Ints, separation: Floats) -> Impacts:
    """When surfaces whose vertices each move in a straight line first come within the separation.

    Each motion is a mesh at the start and at the end, with the same triangles. `pairs`, (2, n), index them.
    """
    corners = np.concatenate([[mesh.vertices[mesh.triangles].T for mesh in ends] for ends in motions], axis=3)
    counts = np.array([len(start.triangles) for start, _ in motions])
    triangles = MovingTriangles(corners, np.zeros(corners[0, 0].shape))
    a = RefitTrees(triangles.boxes(), counts, pairs[0])
    triangles = triangles[a.tree.order]
    extents = np.maximum.reduceat(np.abs(corners).max(axis=(0, 1, 2)), offsets(counts)[:-1])
    separation = separation + _PLACING_ERROR * extents[pairs].max(axis=0)

    def interval(rows: Ints, leaves: Ints) -> Floats:
        gap = separation[rows]
        return np.array(*TrianglePairs(triangles[leaves[0]], triangles[leaves[1]], gap).intervals(gap))

    def impacts(rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        a0, a1, b0, b1 = (triangles[own].at(time) for own in leaves for time in (begin, end))
        return triangle_times(a0, a1, b0, b1, separation[rows])

    found, count = Impacts.none(len(separation)), len(separation)
    whole = _Slices(np.arange(count), np.zeros(count), np.ones(count))
    _search(found, whole, (a, a.of_trees(pairs[1])), separation, interval, impacts)
    return found


@dataclass(frozen=True)
class _RigidBodies:
    """One side of n pairs: a tree in each body's own frame, and the path that carries it."""

    shapes: MovingShapes
    tree: Bvh
    roots: Ints
    leaf_size: Floats
    store: MeshStore | None  # Holds the triangles. Without it the shapes stay convex, and each is a single leaf.

    @classmethod
    def of(cls, shapes: MovingShapes, search: ConvexSearch | None) -> Self:
        ids, first, owner = np.unique(shapes.ids, return_index=True, return_inverse=True)
        if search and shapes.is_a(Convex).all():
            lower, upper = shapes[first].local_box
            tree = build_bvh(lower, np.ones_like(ids))
            tree.fit(lower, upper)
            return cls(shapes, tree, tree.roots[owner], (upper - lower).max(axis=0)[owner], None)
        store = MeshStore.current()
        meshes = store.add(surfaces_of([shapes.table.shapes[index] for index in ids]))[owner]
        return cls(shapes, store.tree, store.tree.roots[meshes], 2 * store.grain[meshes], store)

    def points(self, pairs: Ints, leaves: Ints) -> Floats:
        """(3, k, m) local points whose hull holds each leaf: a triangle's corners."""
        if self.store is None:
            return self.shapes[pairs].hull_points
        return self.store.vertices.take(self.store.corners.take(leaves, axis=1), axis=1)

    def convex(self, pairs: Ints, leaves: Ints, paths: Paths) -> MovingShapes:
        """The leaves as convex shapes on these paths."""
        if self.store is None:
            return self.shapes[pairs].along(paths)
        return MovingShapes.triangles(paths, self.points(pairs, leaves))

    @property
    def root_corners(self) -> Floats:
        centre, half = np.split(self.tree.boxes[:, self.roots].astype(np.float64), 2)
        return box_corners(centre - half, centre + half)


@dataclass(frozen=True)
class _Slices:
    """Parts of the time of some pairs. Each is a row of a traversal, and has its own t = 0..1."""

    pairs: Ints
    begin: Floats
    length: Floats

    def time(self, rows: Ints, fraction: Floats) -> Floats:
        return self.begin[rows] + self.length[rows] * fraction


def _rigid_impacts(a: _RigidBodies, b: _RigidBodies, separation: Floats, search: ConvexSearch | None) -> Impacts:
    sides = [(side, side.shapes.paths.seen_from(b.shapes.paths), side.root_corners) for side in (a, b)]
    relative = sides[0][1]
    extent = length(relative.origin) + length(relative.travel) + sum(paths.max_radius(box) for _, paths, box in sides)
    deviation = np.add(*(paths.deviation(box) for _, paths, box in sides))
    leaf_size = np.maximum(*(side.leaf_size * largest_stretch(paths.linear) for side, paths, _ in sides))
    # A deviation falls with the square of the time.
    counts = np.clip(np.ceil(np.sqrt(ratio(deviation, _SLICE_DEVIATION * leaf_size))), 1, _MOST_SLICES).astype(np.intp)
    found, separation = Impacts.none(len(separation)), separation + _PLACING_ERROR * extent
    for part in weighted_chunks(counts, ITEMS_AT_ONCE):
        pairs, number = expand(np.zeros_like(counts[part]), counts[part])
        pairs += part.start
        slices = _Slices(pairs, number / counts[pairs], 1 / counts[pairs])
        paths = [own[pairs].during(slices.begin, slices.begin + slices.length) for _, own, _ in sides]
        _search_rigid(found, slices, (a, b), paths, separation[pairs], search)
    return found


def _search_rigid(
    found: Impacts,
    slices: _Slices,
    sides: tuple[_RigidBodies, _RigidBodies],
    paths: list[Paths],
    separation: Floats,
    search: ConvexSearch | None,
) -> None:
    # Boxes are compared along the face normals of both bodies' local boxes.
    axes = np.concatenate([unit(cross(own.linear, np.roll(own.linear, 1, axis=1))) for own in paths], axis=1)

    def carried(side: _RigidBodies, own: Paths) -> CarriedTrees:
        maps = np.array(
            [dot(axes[:, :, None], own.poses_at(time)[:, :3].transpose(1, 2, 0)[:, None]) for time in (0, 1)]
        )
        margin = own.deviation(side.root_corners[..., slices.pairs], axes)
        return CarriedTrees(side.tree, side.roots[slices.pairs], maps, margin, np.float64)

    def interval(rows: Ints, leaves: Ints) -> Floats:
        gap, along, moving = separation[rows], axes[..., rows] if search else np.eye(3)[..., None], []
        for side, own, leaf in zip(sides, (own[rows] for own in paths), leaves, strict=True):
            local = side.points(slices.pairs[rows], leaf)
            moving.append((np.array([own.points_at(time, local) for time in (0, 1)]), own.deviation(local, along)))
        if search:
            a, b = (projection(points, along, margin) for points, margin in moving)
            return np.array(overlap_interval(a, b, gap))
        return np.array(*TrianglePairs(MovingTriangles(*moving[0]), MovingTriangles(*moving[1]), gap).intervals(gap))

    def impacts(rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        pairs, (a, b), (path_a, path_b) = slices.pairs[rows], sides, (own[rows].during(begin, end) for own in paths)
        if search:
            return search(a.convex(pairs, leaves[0], path_a), b.convex(pairs, leaves[1], path_b), separation[rows])
        corners_a, corners_b = a.points(pairs, leaves[0]), b.points(pairs, leaves[1])
        return carried_triangle_times(path_a, corners_a, path_b, corners_b, separation[rows])

    _search(found, slices, (carried(sides[0], paths[0]), carried(sides[1], paths[1])), separation, interval, impacts)


def _search(
    found: Impacts,
    slices: _Slices,
    trees: tuple[MovingTrees, MovingTrees],
    separation: Floats,
    interval: Callable[[Ints, Ints], Floats],
    impacts: Callable[[Ints, Ints, Floats, Floats], Impacts],
) -> None:
    """Keep each pair's earliest impact in `found`.

    For rows and their (2, m) leaves, `interval` bounds when they can touch, and `impacts` searches that time.
    """
    for items in moving_pairs(
        *trees, separation, lambda rows, enter: slices.time(rows, enter) < found.time[slices.pairs[rows]]
    ):
        rows, leaves, pairs = items[0], items[1:], slices.pairs[items[0]]
        enter, leave = interval(rows, leaves)
        begin, end = slices.time(rows, enter), slices.time(rows, leave)
        waiting = np.flatnonzero(enter <= leave)
        waiting = waiting[np.argsort(begin[waiting])]
        while (waiting := waiting[begin[waiting] < found.time[pairs[waiting]]]).size:
            now, waiting = waiting[:_LEAF_PAIRS_AT_ONCE], waiting[_LEAF_PAIRS_AT_ONCE:]
            first = impacts(rows[now], leaves[:, now], enter[now], leave[now])
            time = begin[now] + (end - begin)[now] * np.minimum(first.time, 1) - _TIE
            found.keep_earliest(
                pairs[now], Impacts(np.where(np.isinf(first.time), np.inf, time.clip(0)), first.decided)
            )
