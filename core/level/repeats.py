"""Kit levels put the same two meshes in the same relative pose thousands of times. That is judged once."""

import numpy as np

from ..arrays import Floats, Ints, fingerprints, numbered
from ..mesh.pairs import Pairs
from ..vectors import dot, length, turned

_ALIKE = 1 / 32  # In flush distances: the most by which a number that describes a pair may move one of its points.
_GRID_SHIFT = 0.381966  # Keeps round numbers off the borders between cells.


def distinct_pairs(pairs: Pairs, *settings: Floats) -> tuple[Ints, Ints]:
    """One row of each kind of pair, and for every row the place of its kind among those."""
    a, b = pairs.a, pairs.b
    scales = length(a.linear)
    x, y, z = (a.linear / scales).swapaxes(0, 1)
    extent_a, extent_b = a.forest.extent(a.mesh), b.forest.extent(b.mesh)
    measures = [
        scales * extent_a,
        np.array([dot(x, y), dot(y, z), dot(z, x)]) * length(scales * extent_a),
        (turned(a.inverse, b.linear) * scales[:, None] * extent_b).reshape(9, -1),
        turned(a.inverse, b.origin - a.origin) * scales,
    ]
    cells = np.floor(np.vstack(measures) / (pairs.flush * _ALIKE) + _GRID_SHIFT)
    mirrored = a.handedness * b.handedness  # It moves no point of a flat mesh, but turns its face.
    return numbered(fingerprints(a.mesh, b.mesh, mirrored, pairs.tolerance, pairs.flush, *settings, *cells))
