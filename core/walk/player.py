"""The character that walks. Lengths are metres, and Z is up."""

import math
from dataclasses import dataclass

from ..base.messages import Message
from ..shapes import Capsule

NEAR_MISS = 0.25  # The player just fails where a measure is wrong by at most this fraction.
PERCH = 0.85  # The edge of a floor holds the player while it is within this fraction of the radius from the axis.


class WalkError(ValueError):
    """The walk cannot run on this input. The message names the cause."""


@dataclass(frozen=True)
class Player:
    """An upright capsule. Raises `WalkError` for one that makes no sense."""

    radius: float
    height: float  # From foot to crown.
    step: float  # The most by which the surface stepped onto may be above that stepped from.
    slope: float  # The steepest face that can be stood on, in degrees.
    jump: float = 0.0  # How high it jumps.
    leap: float = 0.0  # How far it jumps on the flat.

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf or (name == "radius" and value == 0):
                raise WalkError(f"the player's {name} must be a number above zero, not {value:g}")
        if self.slope > 90:
            raise WalkError(f"the player's slope must be at most 90 degrees, not {self.slope:g}")
        if self.height < 2 * self.radius:
            raise WalkError(
                Message(
                    "the player is shorter than wide: a radius of {radius:g} m needs a height of at least {least:g} m, "
                    "not {height:g}",
                    radius=self.radius,
                    least=2 * self.radius,
                    height=self.height,
                )
            )

    @property
    def least_up(self) -> float:
        """The upward part of the normal of the steepest face that can be stood on, less rounding."""
        return math.cos(math.radians(self.slope)) - 2e-5

    @property
    def gradient(self) -> float:
        return math.tan(math.radians(min(self.slope, 85)))

    @property
    def least_height(self) -> float:
        """That of the lowest ceiling that is a near miss."""
        return max(self.height * (1 - NEAR_MISS), 2 * self.radius)

    def capsule(self, skin: float = 0.0) -> Capsule:
        """Its shape about its centre, smaller all round by `skin`."""
        return Capsule(self.radius - skin, self.height / 2 - self.radius)
