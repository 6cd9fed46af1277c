"""The mid phase: the triangles of one mesh that are near those of another, and the nearest points among them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, argmax_by_group, chunks, gather, take_runs
from ..base.vectors import dot, length, mul
from ..bvh.traverse import query_blocks
from ..bvh.tree import ITEMS_AT_ONCE
from .instances import MeshInstances
from .queries import ROUNDING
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
    store, margin = a.store, margin.astype(np.float32)
    views = np.array([_view(a, b), _view(b, a)])
    scales = np.array([length(side.linear).max(axis=0) for side in (a, b)], dtype=np.float32)
    shear_bounds = a.shear_bound, b.shear_bound

    def test(payload: Ints, nodes: Ints) -> tuple[Bools, Floats]:
        """Each box is carried into the other's frame once for two tests."""
        rows = payload[0]
        boxes, (from_a, from_b) = gather(store.tree.boxes, nodes), take_runs(views, rows)
        gaps = _gaps(from_a, boxes[:, 0], boxes[:, 1]), _gaps(from_b, boxes[:, 1], boxes[:, 0]).swapaxes(1, 2)
        if nearest:
            samples = store.corners[0].take(store.tree.leaf_under(nodes.max(axis=1)))
            apart = length(a.vertices(rows, samples[0]) - b.vertices(rows, samples[1]))
            np.minimum.at(margin, rows, (apart * (1 + ROUNDING)).astype(np.float32))
            least = np.maximum(
                *(length(np.maximum(gaps[k], 0, dtype=np.float64)) * shear_bounds[k][rows] for k in (0, 1))
            )
        else:
            least = np.maximum(*gaps, out=gaps[0]).max(axis=0)
        near = least <= margin[rows]
        if sampled:
            first, end = np.array(store.tree.span_of(nodes[0])) - store.ranges[0, a.mesh[rows]]
            near &= (-((_RUN - 1 - first) // _PERIOD) * _PERIOD < end)[:, None]
        return near, boxes[3:].max(axis=0) * gather(scales, rows)[:, None]

    return query_blocks(store.tree, store.tree, np.array([np.arange(len(a)), a.root, b.root]), test)


def _view(own: MeshInstances, other: MeshInstances) -> Floats:
    """How `other`'s frame looks from `own`'s, in metres along its axes: (6, 3, n).

    The rows are the three columns of the matrix, the shift, the axis scale, and what rounding may add to a gap.
    """
    axes = own.inverse * own.axis_scale[:, None]
    matrix, shift = mul(axes, other.linear), mul(axes, other.origin - own.origin)
    extents = [side.store.extent(side.mesh) for side in (own, other)]
    rounding = ROUNDING * (np.abs(shift) + extents[0] * own.axis_scale + mul(np.abs(matrix), extents[1]))
    return np.array([*matrix.swapaxes(0, 1), shift, own.axis_scale, rounding], dtype=np.float32)


def _gaps(view: Floats, own: Floats, other: Floats) -> Floats:
    """The gaps in metres between boxes, (6, 2, n), along the axes of `own`: (3, own, other, n)."""
    matrix, shift, axis_scale, rounding = view[:3, :, None], *view[3:, :, None]
    centres, halves = dot(matrix, other[:3]), dot(np.abs(matrix), other[3:])
    centres += shift
    halves += rounding
    gaps: Floats = (own[:3] * axis_scale)[:, :, None] - centres[:, None]
    np.abs(gaps, out=gaps)
    gaps -= halves[:, None]
    gaps -= (own[3:] * axis_scale)[:, :, None]
    return gaps
