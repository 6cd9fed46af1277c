"""What a sweep needs to know about motion. Blender is one source of it, and a test's formula is another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...convex.hull import Surface as Surface
from ..errors import MAX_FRAMES, require_within

# Blender gives a key's value from a ten-thousandth of a frame before it, so times closer than this tell nothing.
_SHORTEST_STEP = 3e-4
_SAME_TIME = 5e-5


@dataclass(frozen=True, eq=False)
class Moment:
    """All m movers at one time."""

    poses: Floats  # (m, 4, 4), finite, in metres.
    shown: Bools
    # By body, in its own frame, for those that differ from their `Mesh`. Triangles that stay alike are one array.
    surfaces: Mapping[int, Surface] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Timeline:
    first: float
    last: float
    fps: float
    # Times between frames at which motion may turn sharply, such as keys. Whole frames always count.
    cuts: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        require_within(self.last - self.first, MAX_FRAMES, "frames to sweep", "Sweep a shorter range.")
        for end in "first", "last":
            object.__setattr__(self, end, float(np.float32(getattr(self, end))))

    def steps(self) -> Floats:
        """The times that are always sampled: both ends, whole frames and cuts."""
        ends = np.array([self.first, self.last])
        whole = np.arange(np.ceil(ends[0]), ends[1])
        cuts = np.unique(snapped(self.cuts[(self.cuts > ends[0]) & (self.cuts < ends[1])]))
        # An imported key is often a rounding error away from a whole frame, or from another key.
        cuts = cuts[(np.abs(cuts - np.round(cuts)) > _SAME_TIME) & (np.diff(cuts, prepend=-np.inf) > _SAME_TIME)]
        return np.unique(np.concatenate([ends, whole, cuts]))


class Animation(Protocol):
    timeline: Timeline
    movers: Ints  # The bodies whose pose, shape or visibility may change.

    def at(self, frame: float) -> Moment:
        """Times come in any order, and float32 holds each exactly."""


def snapped(frames: Floats) -> Floats:
    """The nearest times that Blender can tell apart."""
    return np.asarray(frames, dtype=np.float32).astype(np.float64)


def instant(frames: Floats) -> Floats:
    """The shortest step worth taking near these times. A jump happens within one."""
    return np.maximum(_SHORTEST_STEP, np.spacing(np.abs(frames).astype(np.float32)), dtype=np.float64)
