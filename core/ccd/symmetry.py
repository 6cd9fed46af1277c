"""Turns that change no distance. Without them, a rolling ball or a rider on a platform only translates."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Bools
from ..base.vectors import cross, length, mul
from ..shapes import Capsule, Cone, Cylinder, Sphere
from .movers import Movers
from .paths import Paths

# A turn may be dropped if that moves nothing by more than this share of its size: rounding, and well within a contact.
_IDLE = 2e-14


def without_idle_turns(a: Movers, b: Movers) -> tuple[Movers, Movers]:
    """Motions with the same times of contact."""
    if not (a.paths.angle.any() or b.paths.angle.any()):
        return a, b
    together = _turn_together(a.paths, b.paths)
    return _unturned(a, together | _spins_in_place(a)), _unturned(b, together | _spins_in_place(b))


def _turn_together(a: Paths, b: Paths) -> Bools:
    """Both make the same turn, and each origin stays on the other's axis."""
    together = length(a.axis * a.angle - b.axis * b.angle) <= _IDLE
    for time in 0.0, 1.0:
        offset = b.origin_at(time) - a.origin_at(time)
        together &= length(cross(a.axis, offset)) <= _IDLE * length(offset)
    return together


def _spins_in_place(movers: Movers) -> Bools:
    """The shape is round about the axis of its turn, however it is stretched on the way."""
    paths, ball = movers.paths, movers.is_a(Sphere)
    spins = ball | movers.is_a(Capsule, Cylinder, Cone)
    for time in 0.0, 0.5, 1.0:  # The conditions are quadratic in time.
        linear = paths.linear + time * paths.growth
        size = np.abs(linear).max(axis=(0, 1))
        swirl = mul(cross(paths.axis[:, None], linear), linear.transpose(1, 0, 2))
        spins &= np.abs(swirl + swirl.transpose(1, 0, 2)).max(axis=(0, 1)) <= _IDLE * size**2
        spins &= ball | (length(cross(paths.axis, linear[:, 2])) <= _IDLE * size)
    return spins


def _unturned(movers: Movers, idle: Bools) -> Movers:
    paths = movers.paths
    return movers.along(replace(paths, axis=paths.axis * ~idle, angle=paths.angle * ~idle))
