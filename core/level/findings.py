"""What a check finds. Lengths are metres in world space, and times are frames."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ..base.arrays import Floats
from ..shapes import Mesh
from .bodies import Body, Level, Unchecked

Point = tuple[float, float, float]


class Kind(StrEnum):
    """In order of severity."""

    TUNNELING = "tunneling"
    DUPLICATE = "duplicate"
    Z_FIGHTING = "z_fighting"
    CONTAINED = "contained"
    COLLISION = "collision"
    INTERSECTING = "intersecting"
    FLOATING = "floating"
    NEAR = "near"
    TOUCHING = "touching"


class Status(StrEnum):
    NEW = "new"
    ACCEPTED = "accepted"


@dataclass(frozen=True, slots=True, eq=False)
class Side:
    """One body as it was checked at one moment: `mesh` is its stand-in's surface, and `pose` places that."""

    body: Body
    mesh: Mesh
    pose: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """What to draw for a finding."""

    lines: Floats = field(default_factory=lambda: np.empty((0, 2, 3)))  # Where surfaces cross, or the gap.
    faces: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))  # The triangles that cross.
    patch: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))  # The area that z-fights.


@dataclass(frozen=True, slots=True, eq=False)
class Stretch:
    """When a moving pair overlaps. The finding's sides and point are those at first contact."""

    start: float
    end: float
    speed: float  # Of one against the other at first contact, in metres a second.
    # The rest is for tunneling, where `a` is the body that moves faster.
    tick_before: float | None = None
    tick_after: float | None = None
    safe_tick_rate: float | None = None  # The lowest rate, in hertz, that is sure to catch it.
    ghosts: tuple[Side, ...] = ()  # Each body that moves, on those two ticks.
    path: Floats | None = None  # (k, 3): where `a` goes between them.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Finding:
    kind: Kind
    a: Side  # For `contained`, the buried one; for `floating`, the prop; else at rest the smaller one.
    b: Side | None  # None only for a floating object with nothing below it.
    frame: float
    point: Point
    depth: float | None = None
    distance: float | None = None  # The gap, for `near` and `floating`.
    area: float | None = None  # Square metres that z-fight, whatever the kind.
    normal: Point | None = None  # Unit, from a to b: moving b along it by `depth` is the best way out found.
    stretch: Stretch | None = None
    marks: Marks = field(default_factory=Marks)
    status: Status = Status.NEW
    note: str = ""

    @property
    def is_fault(self) -> bool:
        return self.kind is not Kind.TOUCHING

    @property
    def labels(self) -> list[str]:
        """The pair's names, in an order that does not depend on which is `a`."""
        return sorted(side.body.label for side in (self.a, self.b) if side)

    @property
    def id(self) -> str:
        """The same from run to run while the names, the kind and the moment are."""
        moment = round(self.stretch.start, 3) if self.stretch else None
        return hashlib.sha256(json.dumps([self.kind, self.labels, moment]).encode()).hexdigest()[:12]


_SEVERITY = {kind: place for place, kind in enumerate(Kind)}


def rank(finding: Finding) -> tuple[bool, int, float, list[str], float]:
    """Sort key: new before accepted, then worst first."""
    kind, size = finding.kind, finding.depth or 0.0
    if finding.area and kind in (Kind.CONTAINED, Kind.INTERSECTING, Kind.Z_FIGHTING):
        kind, size = Kind.Z_FIGHTING, finding.area
    elif finding.distance is not None:
        size = -finding.distance if kind is Kind.NEAR else finding.distance
    # Rounding keeps equal faults in order of name, whatever their last bits are.
    return finding.status is Status.ACCEPTED, _SEVERITY[kind], -round(size, 5), finding.labels, finding.frame


@dataclass(eq=False, kw_only=True)
class Result:
    level: Level
    findings: list[Finding]  # Worst first.
    unchecked: list[Unchecked]  # The level's own included, as are its warnings.
    warnings: list[str]
    pairs: int = 0  # How many came close enough to be tested.
    hidden_by_rules: int = 0
    frames: tuple[float, float] | None = None  # The range that was swept.
    seconds: float = 0.0

    @property
    def new_faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_fault and finding.status is Status.NEW]

    @property
    def clean(self) -> bool:
        return not self.new_faults and not self.unchecked
