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

# A surface that is doubled and moved by up to a millimetre along each axis is a duplicate, whatever the tolerance.
MAX_NUDGE = 1.75e-3
SMALLEST_ROOM = (
    2.5  # An inward shell that is smaller every way, with nothing standing in it, is a prop turned inside out.
)
LARGEST_COVER = 20.0  # An open shell that is larger every way, such as a trigger or a sky, has the camera inside it.
UNSEEN_GAP = 0.01  # An opening is covered by what comes this close to it.
LARGEST_HOLES = 0.0505  # A shell is closed to the eye with holes of up to a twentieth of its area.
# Open edges that miss each other by this much adjoin. It is kept within these fractions of their length, because a
# mesh's own units need not be metres.
HAIRLINE, HAIRLINE_FRACTIONS = 1e-3, (0.002, 0.1)
# A closed or an open shell with less volume than this fraction of a cube of its area is flat.
FLAT_CLOSED, FLAT_OPEN = 1e-9, 1e-3

GRID_SHIFT = 0.381966  # Keeps round numbers off the borders of the cells in which they are matched.
_FLOAT32_STEPS = 2
_LEEWAY = 1e-3


def resolution(coordinates: Floats) -> Floats:
    """The least length that can be trusted where the largest coordinates are these. Blender keeps them in float32."""
    return _FLOAT32_STEPS * np.spacing(np.abs(coordinates).astype(np.float32)).astype(np.float64)


def inclusive(length: float | Floats) -> float | Floats:
    """A little more, so that a depth or a gap that was typed as exactly this length is within it once rounded."""
    return length * (1 + _LEEWAY)
