"""An icon for each kind, in its colour. The forms differ too, so that no one depends on colour alone."""

import itertools
from collections.abc import Callable
from typing import Any

import bpy.utils.previews
import numpy as np

from ....core.base.arrays import Bools, Floats
from ....core.level.findings import Kind
from ....core.level.kinds import Color
from .paint import SHADE

SIZE = 32
SAMPLES = 4  # Along each side of a pixel.
RIM = 6  # In samples.
BADGE = 60  # Likewise: the square in the lower right corner.
RIM_ALPHA = 0.6


def _box(x: Floats, y: Floats, half_width: float, half_height: float) -> Bools:
    return (abs(x) < half_width) & (abs(y) < half_height)


def _frame(x: Floats, y: Floats, half: float) -> Bools:
    return _box(x, y, half, half) & ~_box(x, y, half - 0.125, half - 0.125)


def _disc(x: Floats, y: Floats, radius: float) -> Bools:
    return x * x + y * y < radius * radius


def _arrow(x: Floats, y: Floats) -> Bools:
    return _box(x + 0.2, y, 0.675, 0.125) | ((x > 0.35) & (abs(y) < 0.9 - x))


# Which points of the square from -1 to 1 are inked. A kind without a form of its own gets its symbol.
SYMBOLS: dict[str, Callable[[Floats, Floats], Bools]] = {
    "circle": lambda x, y: _disc(x, y, 0.7),
    "square": lambda x, y: _box(x, y, 0.625, 0.625),
    "diamond": lambda x, y: abs(x) + abs(y) < 0.8,
    "up": lambda x, y: (y > -0.625) & (2 * abs(x) < 0.8 - y),
    "down": lambda x, y: (y < 0.625) & (2 * abs(x) < 0.8 + y),
}
FORMS: dict[Kind, Callable[[Floats, Floats], Bools]] = {
    Kind.TUNNELING: lambda x, y: _arrow(x, y) | (_box(x + 0.125, y, 0.125, 0.75) & (abs(y) > 0.25)),
    Kind.DUPLICATE: lambda x, y: _box(x + 0.25, y + 0.25, 0.5, 0.5) | _frame(x - 0.25, y - 0.25, 0.5),
    Kind.Z_FIGHTING: lambda x, y: _frame(x, y, 0.75) | (_box(x, y, 0.75, 0.75) & ((x - y + 0.2) % 0.75 < 0.4)),
    Kind.CONTAINED: lambda x, y: _frame(x, y, 0.75) | _disc(x, y, 0.38),
    Kind.COLLISION: lambda x, y: np.hypot(x, y) < 0.66 + 0.2 * np.cos(8 * np.arctan2(y, x)),
    Kind.INTERSECTING: lambda x, y: _disc(x - 0.25, y - 0.25, 0.58) ^ _box(x + 0.25, y + 0.25, 0.5, 0.5),
    Kind.FLOATING: lambda x, y: _disc(x, y - 0.35, 0.42) | _box(x, y + 0.625, 0.75, 0.125),
    Kind.NEAR: lambda x, y: _box(abs(x) - 0.625, y, 0.125, 0.75) | _box(x, y, 0.375, 0.125),
    Kind.TOUCHING: lambda x, y: _disc(x, y - 0.05, 0.56) | _box(x, y + 0.625, 0.75, 0.125),
}


class Icons:
    def __init__(self) -> None:
        self._previews: bpy.utils.previews.ImagePreviewCollection | None = None

    def get(self, kind: Kind, color: Color, badge: Color | None = None) -> int:
        if self._previews is None:
            self._previews = bpy.utils.previews.new()
        name = f"{kind} {color} {badge}"
        if name not in self._previews:
            preview: Any = self._previews.new(name)
            preview.icon_size = SIZE, SIZE
            preview.icon_pixels_float = _pixels(kind, color, badge).ravel().tolist()
        icon: int = self._previews[name].icon_id
        return icon

    def free(self) -> None:
        if self._previews is not None:
            bpy.utils.previews.remove(self._previews)
            self._previews = None


def _pixels(kind: Kind, color: Color, badge: Color | None) -> Floats:
    """Premultiplied RGBA."""
    steps = (np.arange(SIZE * SAMPLES) + 0.5) * 2 / (SIZE * SAMPLES) - 1
    inked = FORMS.get(kind, SYMBOLS[kind.traits.symbol])(*np.meshgrid(steps, steps))
    # A dark rim keeps it readable on the list's selection colour, and on a light theme.
    shifts = itertools.product((-RIM, 0, RIM), repeat=2)
    rimmed = np.any([np.roll(inked, shift, axis=(0, 1)) for shift in shifts], axis=0)
    fine = np.where(inked[..., None], (*color, 1.0), rimmed[..., None] * np.array([*SHADE, RIM_ALPHA]))
    if badge:
        fine[: BADGE + RIM, -BADGE - RIM :] = *SHADE, 1.0
        fine[RIM:BADGE, -BADGE:-RIM] = *badge, 1.0
    pixels: Floats = fine.reshape(SIZE, SAMPLES, SIZE, SAMPLES, 4).mean(axis=(1, 3))
    return pixels


icons = Icons()
