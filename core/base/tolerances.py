"""The lengths and angles that decide a verdict. Lengths are metres."""

import numpy as np

from .arrays import Floats

TOLERANCE = 1e-3  # An overlap up to this deep is a touch, unless the user says otherwise.
FLUSH = 1e-4  # Surfaces this close are one.
FARTHEST = 1e9  # Nothing is checked beyond this: single precision has steps of 64 m there.

PARALLEL = np.cos(np.radians(1))  # Faces whose normals agree this well may z-fight.
FLICKERING_SLOPE = 1e-3  # Faces that cross are flush along a strip. Only below this slope is it wide enough to flicker.
CREASE = np.cos(np.radians(10))  # A sharper bend ends a coplanar patch.
DENT = 1e-3  # A hollow shallower than this fraction of a collider's size comes from quads that are not quite flat.

_FLOAT32_STEPS = 2
_LEEWAY = 1e-3


def resolution(coordinates: Floats) -> Floats:
    """The least length that can be trusted where the largest coordinates are these. Blender keeps them in float32."""
    return _FLOAT32_STEPS * np.spacing(np.abs(coordinates).astype(np.float32)).astype(np.float64)


def inclusive(length: float | Floats) -> float | Floats:
    """A little more, so that a depth or a gap that was typed as exactly this length is within it once rounded."""
    return length * (1 + _LEEWAY)
