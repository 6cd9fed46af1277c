"""Kit levels put the same two meshes in the same relative pose thousands of times. That is judged once."""

import numpy as np

from ..base.arrays import Floats, Ints, hash_rows, unique_inverse
from ..base.vectors import dot, length, mul
from ..mesh.pairs import MeshPairs

_ALIKE = 1 / 32  # In flush distances: the most by which a number that describes a pair may move one of its points.
_GRID_SHIFT = 0.381966  # Keeps round numbers off the borders between cells.


def distinct_pairs(pairs: MeshPairs, *settings: Floats) -> tuple[Ints, Ints]:
    """One row of each kind of pair, and for every row the place of its kind among those."""
    a, b = pairs.a, pairs.b
    scales = length(a.linear)
    x, y, z = (a.linear / scales).swapaxes(0, 1)
    extent_a, extent_b = a.store.extent(a.mesh), b.store.extent(b.mesh)
    measures = [
        scales * extent_a,
        np.array([dot(x, y), dot(y, z), dot(z, x)]) * length(scales * extent_a),
        (mul(a.inverse, b.linear) * scales[:, None] * extent_b).reshape(9, -1),
        mul(a.inverse, b.origin - a.origin) * scales,
    ]
    cells = np.floor(np.vstack(measures) / (pairs.flush * _ALIKE) + _GRID_SHIFT)
    mirrored = a.handedness * b.handedness  # It moves no point of a flat mesh, but turns its face.
    return unique_inverse(hash_rows(a.mesh, b.mesh, mirrored, pairs.tolerance, pairs.flush, *settings, *cells))
