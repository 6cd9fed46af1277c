"""Longest-edge bisection (Rivara), for searches that refine the surfaces of meshes where they need to."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Floats, Ints, chunks, weighted_chunks
from ..base.vectors import cross, length
from .instances import MeshInstances
from .triangles import edges_of

CELLS_AT_ONCE = 20_000
_FEW, _MOST_CUTS = 400, 6
_PREFERENCE = np.array([[1], [1 - 1e-3], [1 - 2e-3]])


def surface_cells(instances: MeshInstances) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Chunks of all triangles with an area: the row, the store's triangle, the corners, and the outward normal."""
    store = instances.store
    for some in weighted_chunks(store.ranges[1, instances.mesh], CELLS_AT_ONCE):
        owners, all_triangles = store.triangles_of(instances.mesh[some])
        for part in chunks(len(owners), CELLS_AT_ONCE):
            rows, triangles = owners[part] + some.start, all_triangles[part]
            corners = instances.corners(rows, triangles)
            normals = instances.normals(rows, corners)
            real = normals.any(axis=0)
            yield rows[real], triangles[real], corners[..., real], normals[:, real]


def areas_of(corners: Floats) -> Floats:
    return length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2


def _rolled(values: Floats, first: Ints) -> Floats:
    """Values at the corners, (..., 3, m), in the same turn but starting from corner `first`."""
    order = (first + np.arange(3)[:, None]) % 3
    return np.take_along_axis(values, np.broadcast_to(order, values.shape), axis=-2)


def longest_edges(corners: Floats) -> Floats:
    lengths: Floats = length(edges_of(corners)).max(axis=0)
    return lengths


def bisected(corners: Floats, floor: Floats | float = 0.0) -> tuple[Ints, Floats]:
    """Halve each triangle, and again those halves that are longer than its `floor`. Returns whose each piece is.

    Few triangles are cut more often than many, since a search pays much for each round and little for each triangle.
    """
    whose, floor = np.arange(corners.shape[-1]), np.broadcast_to(floor, corners.shape[-1])
    for cuts in range(_MOST_CUTS):
        if cuts > 1 and len(whose) > _FEW:
            break
        lengths = length(edges_of(corners))
        cut = (lengths.max(axis=0) > floor[whose]) | (cuts == 0)
        # Rounding must not choose between equal edges, or a mesh would be cut differently once it is moved.
        first = _rolled(corners[..., cut], (lengths[:, cut] * _PREFERENCE).argmax(axis=0))
        second = first.copy()
        first[:, 1] = second[:, 0] = first[:, :2].mean(axis=1)
        whose, corners = np.r_[whose[~cut], whose[cut], whose[cut]], np.dstack([corners[..., ~cut], first, second])
    return whose, corners


def above_zero(corners: Floats, values: Floats) -> tuple[Ints, Floats]:
    """The parts of triangles where a value that is linear between their corners is positive, and whose each is."""
    positive = values > 0
    count = positive.sum(axis=0)
    cut = np.flatnonzero((count == 1) | (count == 2))
    alone = count[cut] == 1
    odd = (positive[:, cut] == alone).argmax(axis=0)
    points, heights = _rolled(corners[..., cut], odd), _rolled(values[:, cut], odd)
    a, b, c = points.swapaxes(0, 1)
    ab, ac = (a + (points[:, k] - a) * heights[0] / (heights[0] - heights[k]) for k in (1, 2))
    whole = np.flatnonzero(count == 3)
    tips, near, far = (np.stack(each, axis=1) for each in ((a, ab, ac), (ab, b, c), (ab, c, ac)))
    parts = corners[..., whole], tips[..., alone], near[..., ~alone], far[..., ~alone]
    return np.concatenate([whole, cut[alone], cut[~alone], cut[~alone]]), np.concatenate(parts, axis=-1)
