"""The distance between two surfaces."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Table, argmax_by_group, chunks
from ..base.vectors import dot, length
from ..bvh.tree import ITEMS_AT_ONCE
from .instances import MeshInstances
from .triangle_pairs import triangle_pairs
from .triangles import nearest_between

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
