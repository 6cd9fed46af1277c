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

# A sweep's lengths, as multiples of the pair's tolerance.
PATH_FIT = 0.5  # Samples are added until probes lie this near their chords. Through those, a seventh of it is left.
CONTACT_BAND = 1.5  # Surfaces this close are in contact, and the verdict at rest is asked for.
PIERCING = 1.1  # Less deep, surfaces only slide. It is above one, so that where they pierce, a snapshot agrees.
CROSSING = 1.25  # A face has gone through another once it has been this far to both sides of it.
THIN = 2 * CROSSING  # No snapshot finds a body that is this thin deep in a sheet.
END_TRAVEL, END_FRAMES = 0.25, 0.002  # An overlap's ends are found to within this much travel, and this many frames.
SHORTEST_SPAN = 1e-8  # Frames: a millimetre at a hundred kilometres a frame.

_FLOAT32_STEPS = 2
_LEEWAY = 1e-3


def resolution(coordinates: Floats) -> Floats:
    """The least length that can be trusted where the largest coordinates are these. Blender keeps them in float32."""
    return _FLOAT32_STEPS * np.spacing(np.abs(coordinates).astype(np.float32)).astype(np.float64)


def inclusive(length: float | Floats) -> float | Floats:
    """A little more, so that a depth or a gap that was typed as exactly this length is within it once rounded."""
    return length * (1 + _LEEWAY)
