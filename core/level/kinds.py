"""The table of kinds of finding, and of their measures. Lists, drawings, reports, rules and acceptances follow it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, Literal, NamedTuple, Self

Color = tuple[float, float, float]


class Measure(NamedTuple):
    """A number that a finding may have. A kind that means something else by it `_replace`s the words."""

    key: str  # In `Finding` or `Stretch`, and in every stored format.
    unit: Literal["m", "m2", "m/s", "Hz", "degrees"]
    title: str
    phrase: str  # In a sentence. Without one, it is only in tables.
    meaning: str
    worse: Literal[1, -1, 0] = 1  # Which way it ranks higher and reopens an acceptance. 0: neither.
    absent: float | None = None  # What its absence stands for. None: it is unknown, and not compared.


DEPTH = Measure("depth", "m", "Depth", "{} deep", "How far one reaches into the other", absent=0)
DISTANCE = Measure("distance", "m", "Gap", "{} gap", "The gap, or the distance that the kind names")
AREA = Measure("area", "m2", "Z-Fighting", "{} z-fighting", "What z-fights, or the area that the kind names", absent=0)
VISIBLE_AREA = Measure("visible_area", "m2", "Visible", "{} visible", "The part of the area that a camera could see")
LENGTH = Measure("length", "m", "Length", "{} long", "How far it runs")
MEASURED = Measure("measured", "m", "Measured", "{}", "What the level has; in degrees for a slope", worse=0)
NEEDED = Measure("needed", "m", "Needed", "needs {}", "What would do, in the same unit as `measured`", worse=0)
SAFE_SPEED = Measure("safe_speed", "m/s", "Safe Speed", "safe up to {}", "The most that is sure to be stopped", worse=0)
SPEED = Measure("speed", "m/s", "Speed", "", "Of one against the other, at first contact", worse=0)
TICK_RATE = Measure("safe_tick_rate", "Hz", "Safe Tick Rate", "needs {}", "The lowest that is sure to catch it", 0)
THICKNESS = Measure("safe_thickness", "m", "Safe Thickness", "or {} thick", "What `b` needs to be sure to stop it", 0)
MEASURES = DEPTH, DISTANCE, AREA, VISIBLE_AREA, LENGTH, MEASURED, NEEDED, SAFE_SPEED, SPEED, TICK_RATE, THICKNESS
# What would do for a whole group is the most that any of its findings asks for.
REMEDIES = {TICK_RATE.key: max, SAFE_SPEED.key: min, THICKNESS.key: max}
# The texts that a finding may have, by their key in `Finding`: the title, and the phrase in a sentence.
NAMES = {"clip": ("Clip", "in {}"), "a_bone": ("Bone", "bone {}"), "b_bone": ("Other's Bone", "against bone {}")}


def remedies_for(findings: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """What would do for all of these findings, which are given by their values."""
    found: dict[str, float] = {}
    for values in findings:
        for key, strictest in REMEDIES.items():
            if (value := values.get(key)) is not None:
                found[key] = strictest(value, found.get(key, value))
    return found


class Reason(NamedTuple):
    label: str
    measures: tuple[Measure, ...] = ()  # Before, and in place of, those of its kind.
    meant: bool = False  # It is probably no mistake. Such findings rank low, and share one row.


@dataclass(frozen=True)
class Traits:
    """One row of the table."""

    label: str
    meaning: str
    color: Color
    symbol: Literal["circle", "square", "diamond", "up", "down"]  # For those who cannot tell the colours apart.
    bit: int  # A rule in a .blend stores `1 << bit`, so it is never changed or reused. At most 30.
    measures: tuple[Measure, ...] = ()  # The first that a finding has is its size. An acceptance is held to all.
    reasons: Mapping[str, Reason] = field(default_factory=dict)
    headline: str | None = None  # The measure that heads its row, where that is not its size.
    noticed: float = 0.0  # The size from which a player notices it. Smaller ones rank behind all that is noticed.
    family: str | None = None  # An acceptance also covers the kinds of its family that have a higher `grade`.
    grade: int = 0
    allowed: str | None = None  # The measure that the length of an `allow` rule limits.
    sinking: bool = False  # An `allow` rule that names no kinds covers it.
    fault: bool = True
    swept: bool = False  # It has a `Stretch`.
    single: bool = False  # It is about `a`. `b` only says what is nearby, and may be None.
    alone: str = ""  # What to say where `b` is None.
    local: bool = False  # The same objects may have many, which their points tell apart.
    outlined: bool = False  # All of `a` is drawn and framed, rather than the place.
    filled: bool = False  # While it is the active one, `a` is shaded too.
    dimensioned: bool = False  # Its first line is drawn as a measurement.


MODELLING, MOVING, HOVERING = "modelling", "moving", "hovering"
_MODELLED = {MODELLING: Reason("Parts of One Model", meant=True)}
_MOVABLE = {MOVING: Reason("Free to Move", meant=True)}
_CLIPPING = DEPTH, AREA, VISIBLE_AREA
_MOVING = DEPTH._replace(title="Greatest Depth"), AREA
_FLOOR = AREA._replace(title="Floor", phrase="{}")
_NEAR_MISSES = {
    "narrow": Reason("Too Narrow", (MEASURED._replace(title="Width", phrase="{} wide", worse=-1),)),
    "low": Reason("Too Low", (MEASURED._replace(title="Headroom", phrase="{} high", worse=-1),)),
    "step": Reason(
        "Step Too High",
        (MEASURED._replace(title="Rise", phrase="{} high", worse=1), NEEDED._replace(phrase="needs {} or less")),
    ),
    "slope": Reason(
        "Too Steep",
        (
            MEASURED._replace(unit="degrees", title="Slope", worse=1),
            NEEDED._replace(unit="degrees", phrase="needs {} or less"),
        ),
    ),
}


class Kind(StrEnum):
    """In order of severity. Nothing stores that order, so a new row may go anywhere."""

    traits: Traits

    def __new__(cls, value: str, traits: Any = None) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.traits = value, traits
        return kind

    # fmt: off
    UNREACHABLE = "unreachable", Traits(
        "Unreachable", "No start leads to this goal",
        (0.5, 0.0, 0.45), "diamond", bit=11, single=True, outlined=True, filled=True,
    )
    FALL = "fall", Traits(
        "Fall", "The player can leave the level here, and lands on nothing",
        (0.85, 0.25, 0.7), "down", bit=9, measures=(LENGTH,), single=True, local=True,
    )
    TRAP = "trap", Traits(
        "Trap", "The player can get here, and from here to no start, no goal and no fall",
        (0.35, 0.05, 1.0), "circle", bit=10, measures=(_FLOOR,), single=True, local=True,
    )
    BLOCKED = "blocked", Traits(
        "Blocked", "The player just fails here, and that cuts off a goal or a room",
        (0.55, 0.0, 0.15), "square", bit=12, measures=(_FLOOR._replace(phrase="cuts off {}"),), reasons=_NEAR_MISSES,
        single=True, local=True, dimensioned=True,
    )
    TUNNELING = "tunneling", Traits(
        "Tunneling", "They overlap only between two ticks, so a game that tests snapshots misses it",
        (0.25, 0.85, 1.0), "diamond", bit=5, measures=_MOVING, headline="start", family="motion", allowed="depth",
        swept=True, outlined=True, filled=True, reasons={"wrapped_turn": Reason("Wrapped Turn")},
    )
    BAD_COLLIDER = "bad_collider", Traits(
        "Bad Collider", "The engine will drop this collider, or change it",
        (0.75, 0.15, 0.45), "diamond", bit=15, single=True, outlined=True, filled=True,
        reasons={
            "orphan": Reason("Named After No Mesh"), "not_convex": Reason("Not Convex"),
            "misshapen": Reason("Not the Shape That Is Named"),
        },
    )
    THIN = "thin", Traits(
        "Thin", "The projectile can be in front of it on one tick and behind it on the next",
        (0.0, 0.0, 0.6), "up", bit=16, single=True,
        measures=(DISTANCE._replace(title="Thickness", phrase="{} thick", worse=-1), SAFE_SPEED),
    )
    DUPLICATE = "duplicate", Traits(
        "Duplicate", "The same surface twice",
        (0.85, 0.45, 1.0), "square", bit=3, measures=(DEPTH._replace(worse=0),), headline="area", family="overlap",
        allowed="depth", outlined=True,
    )
    Z_FIGHTING = "z_fighting", Traits(
        "Z-Fighting", "Faces that face the same way lie on each other, and flicker",
        (1.0, 0.95, 0.25), "up", bit=1, measures=(VISIBLE_AREA, AREA, DEPTH), family="overlap", grade=3,
        allowed="depth", noticed=0.01, reasons=_MODELLED,
    )
    CRACK = "crack", Traits(
        "Crack", "One can see through a slit between two pieces of floor, wall or ceiling",
        (0.75, 1.0, 0.6), "diamond", bit=17, measures=(DISTANCE._replace(title="Width", phrase="{} wide"), LENGTH),
        allowed="distance", dimensioned=True, noticed=0.005, reasons=_MOVABLE,
    )
    UNCOVERED = "uncovered", Traits(
        "Uncovered", "Something is drawn where nothing collides",
        (0.55, 0.8, 0.4), "down", bit=14, single=True,
        measures=(DISTANCE._replace(title="From a Collider", phrase="{} from a collider"),),
    )
    INVISIBLE_WALL = "invisible_wall", Traits(
        "Invisible Wall", "A collider stands where nothing is drawn",
        (0.55, 0.3, 0.8), "square", bit=13, single=True,
        measures=(DISTANCE._replace(title="Sticks Out", phrase="sticks out {}"),),
    )
    LIP = "lip", Traits(
        "Lip", "Two pieces of floor, wall or ceiling meet edge to edge, but one stands proud",
        (0.05, 0.5, 0.05), "square", bit=18, measures=(DISTANCE._replace(title="Height", phrase="{} proud"), LENGTH),
        allowed="distance", dimensioned=True, noticed=0.01, reasons=_MOVABLE,
    )
    CONTAINED = "contained", Traits(
        "Contained", "One lies wholly inside the other",
        (0.1, 0.42, 1.0), "down", bit=2, measures=_CLIPPING, family="overlap", grade=1, allowed="depth",
        outlined=True, filled=True, reasons=_MODELLED,
    )
    COLLISION = "collision", Traits(
        "Collision", "They overlap while moving, on at least one tick",
        (1.0, 0.6, 0.0), "square", bit=4, measures=_MOVING, family="motion", grade=1, allowed="depth", sinking=True,
        swept=True, noticed=0.02,
    )
    INTERSECTING = "intersecting", Traits(
        "Intersecting", "One reaches into the other by more than the tolerance",
        (1.0, 0.16, 0.22), "circle", bit=0, measures=_CLIPPING, family="overlap", grade=2, allowed="depth",
        sinking=True, noticed=0.02, reasons=_MODELLED,
    )
    FLOATING = "floating", Traits(
        "Floating", "Nothing joins it to the ground",
        (0.0, 0.7, 0.45), "up", bit=6, measures=(DISTANCE._replace(absent=math.inf),), single=True,
        alone="nothing below", outlined=True, dimensioned=True, noticed=0.01,
        reasons={**_MOVABLE, HOVERING: Reason("Hovers Like Its Copies", meant=True)},
    )
    NEAR = "near", Traits(
        "Near", "The gap is smaller than the clearance",
        (1.0, 0.8, 0.85), "diamond", bit=7, measures=(DISTANCE._replace(worse=-1),), family="overlap", grade=4,
        allowed="depth", dimensioned=True,
    )
    TOUCHING = "touching", Traits(
        "Touching", "They come within the tolerance, which is no fault",
        (0.6, 0.6, 0.6), "circle", bit=8, measures=(DISTANCE, DEPTH), allowed="depth", fault=False,
    )
    # fmt: on

    @property
    def family(self) -> str:
        return self.traits.family or self.value


@cache
def own_measures(kind: Kind, reason: str | None = None) -> tuple[Measure, ...]:
    """Those that rank a finding, and that its acceptance is held to."""
    first = kind.traits.reasons[reason].measures if reason and reason in kind.traits.reasons else ()
    return *first, *(measure for measure in kind.traits.measures if all(measure.key != own.key for own in first))


@cache
def all_measures(kind: Kind, reason: str | None = None) -> dict[str, Measure]:
    """Every measure by its key, in the order in which they are shown, and in this kind's words."""
    return {measure.key: measure for measure in (*MEASURES, *own_measures(kind, reason))}
