"""What single precision, in which Blender keeps positions, does to the tolerance far from the origin."""

import numpy as np

from ..base.arrays import Floats
from ..mesh.instances import MeshInstances
from ..mesh.pairs import MeshPairs

FLUSH = 1e-4
_STEPS = 2
_LEEWAY = 1e-3  # As a share of a length that the user set.


def resolution(coordinates: Floats) -> Floats:
    """The least length that can be trusted where the largest coordinates are these."""
    return _STEPS * np.spacing(np.abs(coordinates).astype(np.float32)).astype(np.float64)


def inclusive(length: float | Floats) -> float | Floats:
    """A little more, so that a depth or a gap that was typed as exactly this length is within it once rounded."""
    return length * (1 + _LEEWAY)


def paired(a: MeshInstances, b: MeshInstances, tolerance: float | Floats) -> MeshPairs:
    """The pairs with their tolerance and flush distance, both widened to what their coordinates resolve."""
    largest = [(np.abs(centre) + np.abs(edges).sum(axis=1)).max(axis=0) for centre, edges in (a.box(), b.box())]
    least = resolution(np.maximum(*largest))
    return MeshPairs(a, b, np.maximum(least, inclusive(tolerance)), np.maximum(least, FLUSH))
