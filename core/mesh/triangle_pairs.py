"""The mid phase: the triangles of one mesh that are near those of another, and the nearest points among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iand

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, argmax_by_group, chunks, gather, take_runs
from ..base.vectors import dot, length, mul
from ..bvh.traverse import Groups, query_pairs
from ..bvh.tree import ITEMS_AT_ONCE
from .instances import MeshInstances
from .queries import ROUNDING
from .slender import capsules_meet
from .triangles import nearest_between

_RUN, _PERIOD = 8, 128  # A sample is the first triangles of each period. Being in tree order, they are neighbours.
_TIE = 1e-9  # Faces that lie parallel offer countless pairs that are as near, to this share.


@dataclass(frozen=True)
class ClosestPoints(Table):
    distance: Floats  # Infinite past the limit, and zero to rounding where the surfaces meet.
    on_a: Floats
    on_b: Floats


def closest_points(a: MeshInstances, b: MeshInstances, limit: Floats) -> ClosestPoints:
    """The nearest points of each pair's surfaces, if they are within its `limit`."""
    gaps = ClosestPoints(np.full(len(a), np.inf), *np.zeros((2, 3, len(a))))
    for items in triangle_pairs(a, b, limit, nearest=True):
        for part in chunks(items.shape[1], ITEMS_AT_ONCE // 4):
            rows = items[0, part]
            own, other = a.corners(rows, items[1, part]), b.corners(rows, items[2, part])
            heights = np.array(
                [dot(own - other[:, :1], b.normals(rows, other)), dot(other - own[:, :1], a.normals(rows, own))]
            )
            least = np.maximum(np.maximum(heights.min(axis=1), -heights.max(axis=1)).max(axis=0), 0)
            kept = np.flatnonzero((least <= limit[rows]) & (least < gaps.distance[rows] * (1 - _TIE)))
            if not len(kept):
                continue
            rows = rows[kept]
            on_a, on_b = nearest_between(own.take(kept, axis=2), other.take(kept, axis=2))
            distances = length(on_b - on_a)
            best = argmax_by_group(rows, -distances, len(a))
            best = best[distances[best] <= np.minimum(gaps.distance, limit)[rows[best]]]
            rows = rows[best]
            gaps.distance[rows], gaps.on_a[:, rows], gaps.on_b[:, rows] = distances[best], on_a[:, best], on_b[:, best]
    return gaps


def triangle_pairs(
    a: MeshInstances, b: MeshInstances, margin: Floats, *, nearest: bool = False, sampled: bool = False
) -> Iterator[Ints]:
    """Yield (row, triangle of a, triangle of b) for all triangles within `margin`, and some a little farther apart.

    With `nearest`, each row's margin shrinks as the search goes, and only its nearest pair is sure to come.
    With `sampled`, only every sixteenth run of a's triangles takes part.
    """
    tree, margin = a.store.tree, margin.astype(np.float32)
    views = _view(a, b, 0 if nearest else margin), _view(b, a, 0 if nearest else margin)
    scales = [length(side.linear).max(axis=0).astype(np.float32) for side in (a, b)]
    shears = (a.shear_bound, b.shear_bound) if nearest else ()
    slender = (a.store.slender[a.mesh] & b.store.slender[b.mesh]).any()

    def test(own: Groups, other: Groups, pairs: Ints) -> tuple[Bools, Floats, Floats]:
        boxes_a, boxes_b = gather(tree.boxes, own.nodes), gather(tree.boxes, other.nodes)
        near = _extents(take_runs(views[0], own.rows), boxes_a, 0)
        if sampled:
            first, end = np.array(tree.span_of(own.nodes)) - a.store.ranges[0, a.mesh[own.rows]]
            near[0, -((_RUN - 1 - first) // _PERIOD) * _PERIOD >= end] = np.inf
        near = gather(near, pairs[0])[:, :, None]
        far = gather(_extents(take_runs(views[1], other.rows), boxes_b, 1), pairs[1])[:, None]
        if nearest:
            rows = own.rows.take(pairs[0])
            # A vertex under each group bounds the distance from above.
            on_a, on_b = (
                side.vertices(rows, a.store.corners[0].take(tree.leaf_under(groups.nodes[0].take(places))))
                for side, groups, places in zip((a, b), (own, other), pairs, strict=True)
            )
            np.minimum.at(margin, rows, (length(on_a - on_b) * (1 + ROUNDING)).astype(np.float32))
            gaps = (near - far).reshape(2, 2, 3, len(own.nodes), len(other.nodes), -1).max(axis=1, initial=0)
            least = [length(gap.astype(np.float64)) * bound[rows] for gap, bound in zip(gaps, shears, strict=True)]
            overlap = np.maximum(*least) <= margin[rows]
        else:
            overlap = reduce(iand, map(np.less_equal, near, far))
        if slender:
            overlap &= capsules_meet(a, b, own, other, pairs, margin)
        return overlap, boxes_a[3:].max(axis=0) * scales[0][own.rows], boxes_b[3:].max(axis=0) * scales[1][other.rows]

    return query_pairs(tree, tree, np.array([a.root, b.root]), test)


def _view(own: MeshInstances, other: MeshInstances, margin: Floats | float) -> Floats:
    """How `own`'s frame looks from `other`'s, in metres along its axes: (6, 3, n).

    The rows are the three columns of the matrix, the shift, own's axis scale, and the margin with room for rounding.
    """
    axes = other.inverse * other.axis_scale[:, None]
    matrix, shift = mul(axes, own.linear), mul(axes, own.origin - other.origin)
    extents = [side.store.extent(side.mesh) for side in (other, own)]
    largest = np.abs(shift) + extents[0] * other.axis_scale + mul(np.abs(matrix), extents[1]) + margin
    return np.array([*matrix.swapaxes(0, 1), shift, own.axis_scale, margin + ROUNDING * largest], dtype=np.float32)


def _extents(view: Floats, boxes: Floats, side: int) -> Floats:
    """Twelve numbers for each of the boxes, (6, k, n): its ends along the three axes of a's frame, and then of b's.

    They are signed so that a box of a is apart from one of b if any of its numbers is the greater.
    """
    matrix, (shift, axis_scale, margin) = view[:3, :, None], view[3:, :, None]
    shape = boxes.shape[1:]
    extents = np.empty((2, 2, 3, *shape), dtype=np.float32)
    carried = dot(matrix, boxes[:3]) + shift, dot(np.abs(matrix), boxes[3:]) + margin
    for frame, (centres, halves) in (side, boxes.reshape(2, 3, *shape) * axis_scale), (1 - side, carried):
        if not side:
            np.negative(halves, out=halves)
        np.add(halves, centres, out=extents[frame, 0])
        np.subtract(halves, centres, out=extents[frame, 1])
    return extents.reshape(12, *shape)
