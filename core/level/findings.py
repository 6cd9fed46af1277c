"""What a check finds. Lengths are metres in world space, and times are frames."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from ..base.arrays import Floats, Ints
from ..shapes import Mesh
from .bodies import Body, Level, Unchecked
from .kinds import NAMES, Color, Measure, own_measures
from .kinds import Kind as Kind
from .rules import Rule

Point = tuple[float, float, float]
_MARKER = Mesh(
    0.25 * np.array([(0, 0, 0), (1, 0, 2), (-0.5, 0.9, 2), (-0.5, -0.9, 2)]), [(0, 2, 1), (0, 3, 2), (0, 1, 3)]
)


def as_point(vector: Floats) -> Point:
    x, y, z = vector.tolist()
    return x, y, z


class Status(StrEnum):
    NEW = "new"
    ACCEPTED = "accepted"


@dataclass(frozen=True, slots=True, eq=False)
class Side:
    """One body as it was checked at one moment: `mesh` is its stand-in's surface, and `pose` places that."""

    body: Body
    mesh: Mesh
    pose: Floats

    @classmethod
    def marker(cls, name: str, point: Point) -> Self:
        """For what has no mesh, such as a goal: a small pointer at its place."""
        pose = np.eye(4)
        pose[:3, 3] = point
        return cls(Body(name, _MARKER), _MARKER, pose)


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """What to draw for a finding."""

    lines: Floats = field(default_factory=lambda: np.empty((0, 2, 3)))  # Where surfaces cross, or the gap.
    faces: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))  # The triangles that cross.
    patch: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))  # The area that z-fights.
    tint: Floats = field(default_factory=lambda: np.empty((0, 3, 3)))  # An area at fault, in the kind's colour.
    path: Floats | None = None  # (k, 3) The way there, drawn with an arrow.
    ghosts: tuple[Side, ...] = ()  # Shapes that are not in the level, such as the player.
    labels: tuple[tuple[Point, str], ...] = ()  # Words at places. The interface translates them.

    @property
    def points(self) -> Floats:
        """The corners of all that shows the fault itself, (n, 3)."""
        return np.concatenate([part.reshape(-1, 3) for part in (self.lines, self.patch, self.tint)])


@dataclass(frozen=True, slots=True, eq=False)
class Stretch:
    """When a moving pair overlaps. The finding's sides and point are those at first contact."""

    start: float
    end: float
    speed: float  # Of one against the other at first contact, in metres a second.
    closing_speed: float = field(default=0.0, kw_only=True)  # The part of that along the normal.
    # The rest is for tunneling, where `a` is the body that moves faster.
    tick_before: float | None = None
    tick_after: float | None = None
    safe_tick_rate: float | None = None  # The lowest rate, in hertz, that is sure to catch it.
    ghosts: tuple[Side, ...] = ()  # Each body that moves, on those two ticks.
    path: Floats | None = None  # (k, 3): where `a` goes between them.
    safe_thickness: float | None = None  # With which `b` would hold `a` for a whole tick.
    grazes: bool = False  # It only nicks `b`, and does not go through.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Finding:
    kind: Kind
    a: Side  # For `contained`, the buried one; for `floating`, the prop; else at rest the smaller one.
    b: Side | None  # None only where the kind is `single`. Within one mesh, the same body as `a`.
    frame: float
    point: Point
    # The measures, which `kinds` describes.
    depth: float | None = None
    distance: float | None = None
    area: float | None = None
    visible_area: float | None = None
    length: float | None = None
    measured: float | None = None
    needed: float | None = None
    safe_speed: float | None = None
    reason: str | None = None  # One of its kind's `reasons`.
    normal: Point | None = None  # Unit, from a to b: moving b along it by `depth` is the best way out found.
    swallowed: float | None = None  # Of an intersection: about what fraction of one body lies in the other.
    rooted: bool = False  # It is one body's foot in the ground.
    stretch: Stretch | None = None
    deepest_frame: float | None = None  # Of a stretch: when it has its `depth`.
    closest_frame: float | None = None  # Of a `near` pair that moves: when it has its `distance`.
    clip: str | None = None  # Where all clips are swept, the one in which it happens.
    a_bone: str | None = None  # In a sweep, the bone that moves each side at the point.
    b_bone: str | None = None
    marks: Marks = field(default_factory=Marks)
    triangles: Ints | None = None  # Within one mesh, whose sides are parts of it: the rows of its triangles at fault.
    status: Status = Status.NEW
    note: str = ""
    must_fix: bool = False  # Someone has said so. It stays new, whatever rules and baselines say.
    check: str = "pairs"  # The name of the check that found it.

    def value(self, key: str) -> float | None:
        """A field of its own, or of its stretch."""
        return getattr(self, key, getattr(self.stretch, key, None))

    @property
    def names(self) -> dict[str, str]:
        """Its clip and bones, by their keys in `NAMES`."""
        return {key: name for key in NAMES if (name := getattr(self, key))}

    @property
    def size(self) -> tuple[Measure, float] | None:
        """The first of its kind's measures that it has."""
        for measure in own_measures(self.kind, self.reason):
            if (value := self.value(measure.key)) is not None:
                return measure, value
        return None

    @property
    def flicker(self) -> float:
        """The area of an overlap that z-fights, as far as it can be seen."""
        area = self.area if self.visible_area is None else self.visible_area
        return area if area and self.kind.traits.allowed == "depth" else 0.0

    @property
    def ranks_as(self) -> Kind:
        """What clips and also flickers is as bad as z-fighting."""
        return Kind.Z_FIGHTING if self.kind in (Kind.CONTAINED, Kind.INTERSECTING) and self.flicker else self.kind

    @property
    def ghosts(self) -> list[Side]:
        """Those of its marks, and `a` on the ticks before and after it tunnels."""
        moved = self.stretch.ghosts if self.stretch else ()
        return [*self.marks.ghosts, *(ghost for ghost in moved if ghost.body.label == self.a.body.label)]

    @property
    def path(self) -> Floats | None:
        return self.stretch.path if self.stretch else self.marks.path

    @property
    def is_fault(self) -> bool:
        return self.kind.traits.fault

    @property
    def is_alone(self) -> bool:
        """Whether it is a piece that floats beside the level, with nothing below."""
        return self.kind is Kind.FLOATING and self.b is None

    @property
    def is_meant(self) -> bool:
        """Whether its reason says that it is probably no mistake."""
        reason = self.kind.traits.reasons.get(self.reason or "")
        return reason is not None and reason.meant

    @property
    def is_local(self) -> bool:
        """Whether the same objects may have other findings of this kind, elsewhere."""
        return self.kind.traits.local or (self.b is not None and self.b.body is self.a.body)

    @property
    def labels(self) -> list[str]:
        """The pair's names, in an order that does not depend on which is `a`."""
        return sorted(side.body.label for side in (self.a, self.b) if side)

    @property
    def id(self) -> str:
        """The same from run to run while the names, the kind and the moment are, and the place of a local one."""
        moment = round(self.stretch.start, 3) if self.stretch else None
        place = [round(float(x) * 100) for x in self.point] if self.is_local else []
        clip = [self.clip] if self.clip else []
        return hashlib.sha256(json.dumps([self.kind, self.labels, moment, *place, *clip]).encode()).hexdigest()[:12]


class Tier(IntEnum):
    """The parts of the list. Within each, findings go by the order of `Kind`, and then by size."""

    PLAIN = 0  # It breaks the game, or a player would notice it.
    SLIGHT = 1
    LOW = 2  # It is out of sight, probably meant, or no overlap yet.


_SEVERITY = {kind: place for place, kind in enumerate(Kind)}
_SWALLOWED, _SWALLOWED_BY_GROUND = 0.1, 0.8  # From these fractions on, an intersection looks wrong.


def rank(finding: Finding) -> tuple[bool, Tier, int, float, float, list[str], float]:
    """Sort key: new before accepted, then worst first."""
    standing = _standing(finding)
    if finding.ranks_as is not finding.kind and not finding.is_meant:
        standing = min(standing, _by_size(Kind.Z_FIGHTING, finding.flicker, finding.depth or 0.0))
    return finding.status is Status.ACCEPTED, *standing, finding.labels, finding.frame


def _standing(finding: Finding) -> tuple[Tier, int, float, float]:
    kind, sized = finding.kind, finding.size
    size = (sized[0].worse or 1) * sized[1] if sized else 0.0
    if finding.is_meant:
        return Tier.LOW, 2 * len(Kind) + _SEVERITY[kind], -round(size, 5), 0.0
    if kind is Kind.DUPLICATE:
        return _by_size(kind, finding.flicker)
    if finding.swallowed is not None:
        wrong = finding.swallowed / (_SWALLOWED_BY_GROUND if finding.rooted else _SWALLOWED)
        tier = Tier.LOW if finding.rooted or size < kind.traits.noticed else Tier.SLIGHT
        tier = Tier.PLAIN if wrong >= 1 and size >= kind.traits.noticed else tier
        return tier, _SEVERITY[kind], -round(wrong * size**0.5, 3), -round(size, 5)
    if finding.stretch and finding.stretch.grazes:
        return Tier.SLIGHT, _SEVERITY[kind], -round(size, 5), 0.0
    unseen = kind is Kind.Z_FIGHTING and not finding.flicker
    if unseen or finding.is_alone or kind in (Kind.NEAR, Kind.TOUCHING):
        # Behind all that is sunk, which does show.
        return Tier.LOW, len(Kind) + _SEVERITY[kind], -round(size, 5), -round(finding.area or 0.0, 5)
    return _by_size(kind, size, finding.depth or 0.0)


def _by_size(kind: Kind, size: float, tie: float = 0.0) -> tuple[Tier, int, float, float]:
    tier = Tier.PLAIN if abs(size) >= kind.traits.noticed else Tier.SLIGHT
    # Rounding keeps equal faults in order of name, whatever their last bits are.
    return tier, _SEVERITY[kind], -round(size, 5), -round(tie, 5)


class Layer(NamedTuple):
    """Triangles that a check draws over the level, such as the floor that can be reached."""

    color: Color
    triangles: Floats  # (n, 3, 3)


@dataclass(eq=False, kw_only=True)
class Outcome:
    """What one check gives."""

    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pairs: int = 0  # How many came close enough to be tested.
    summaries: dict[str, Any] = field(default_factory=dict)  # JSON values, each a key of the file's entry in a report.
    layers: dict[str, Layer] = field(default_factory=dict)
    memory: Any = None  # Whatever spares the check work when it is run again after a `Change`.


@dataclass(eq=False, kw_only=True)
class Result(Outcome):
    """What all checks gave, worst first, with the level's own `unchecked` and `warnings`."""

    level: Level
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # By check, without findings; for `recheck_level`.
    boxes: Floats = field(default_factory=lambda: np.empty((2, 0, 3)))  # The bodies' low and high corners, likewise.
    hidden_by_rules: int = 0
    hidden: dict[Finding, Rule] = field(default_factory=dict)  # Those of them that are findings, with the first rule.
    frames: tuple[float, float] | None = None  # The range that was swept.
    seconds: float = 0.0

    @property
    def new_faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_fault and finding.status is Status.NEW]

    @property
    def clean(self) -> bool:
        return not self.new_faults and not self.unchecked
