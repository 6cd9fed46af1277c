"""What a walk finds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ..base.arrays import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Fault:
    """Points are in the world, and those of the player are its feet."""

    kind: Literal["fall", "trap", "unreachable", "blocked"]
    point: Floats
    body: int = -1  # The one underfoot or in the way.
    goal: int = -1  # The one that is unreachable.
    length: float | None = None
    area: float | None = None
    reason: str | None = None
    measured: float | None = None
    needed: float | None = None
    path: Floats | None = None  # (k, 3) From a start to where the player falls, sticks or is stopped.
    lines: Floats = field(default_factory=lambda: np.zeros((0, 2, 3)))  # The edge, or the measurement.
    floor: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))  # The floor that is a trap, or is cut off.


class Candidate(NamedTuple):
    """A fault that no path confirms yet. Its `point`, `lines` and `path` are still in the ground's frame."""

    fault: Fault
    node: int  # Where the way from a start ends, and the fault's own `path` goes on if it has one.


@dataclass(eq=False)
class Walk:
    faults: list[Fault] = field(default_factory=list)
    bad_starts: dict[int, str] = field(default_factory=dict)  # Why each could not be used.
    undecided: list[tuple[int, Floats, str]] = field(default_factory=list)  # A body, a point, and what is in doubt.
    starts: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # Where the walk began, on the floor.
    reached_area: float = 0.0
    unreached_area: float = 0.0
    surveyed: bool = True  # The floor that is not reached was measured over the whole level.
    reached: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))  # Triangles just above the floor.
    unreached: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))
