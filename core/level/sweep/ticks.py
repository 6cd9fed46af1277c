"""The moments at which a game would test for collisions."""

import math
from dataclasses import dataclass
from typing import Self

from .animation import Timeline

# A stretch that starts on a key starts at that key's float32 time, which may miss a tick by this share of a frame.
_ON_A_TICK = 1e-6


@dataclass(frozen=True)
class Ticks:
    origin: float
    period: float  # In frames.

    @classmethod
    def of(cls, timeline: Timeline, rate: float | None) -> Self:
        """Whole frames, or `rate` a second from the first frame."""
        return cls(0, 1) if rate is None else cls(timeline.first, timeline.fps / rate)

    def missed(self, start: float, end: float) -> tuple[float, float] | None:
        """The ticks on either side of a stretch, or None if one falls within it."""
        following = math.ceil((start - _ON_A_TICK - self.origin) / self.period)
        before, after = (self.origin + number * self.period for number in (following - 1, following))
        return None if after <= end + _ON_A_TICK else (before, after)
