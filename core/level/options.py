"""What a check is asked to do. Lengths are metres."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from .errors import CheckError

if TYPE_CHECKING:
    from ..triage.model import Rule, Selector

LAST_FRAME = 1_048_574  # Blender's own limit, in both directions.
MAX_LENGTH = 1e6  # A tolerance, clearance or depth beyond 1,000 km is a slip.
MIN_TICK_RATE, MAX_TICK_RATE = 1e-3, 1e6


class StandIn(StrEnum):
    MESH = "mesh"
    HULL = "hull"
    BOX = "box"
    AABB = "aabb"
    SPHERE = "sphere"
    CAPSULE = "capsule"
    CYLINDER = "cylinder"


class Geometry(StrEnum):
    VISIBLE = "visible"
    COLLIDERS = "colliders"


class FrameRange(StrEnum):
    AUTO = "auto"  # The preview range if it is on, else the scene's.
    SCENE = "scene"
    PREVIEW = "preview"
    KEYS = "keys"  # The first to the last keyframe of what is checked.


@dataclass(frozen=True, kw_only=True)
class Naming:
    """The marks by which names tell an engine what a mesh is for. Each is plain text, without wildcards."""

    # Unreal: an unseen collider of the mesh that the rest of the name, less an optional `_NN`, names.
    hull_prefixes: tuple[str, ...] = ("UCX_",)
    box_prefixes: tuple[str, ...] = ("UBX_",)
    sphere_prefixes: tuple[str, ...] = ("USP_",)
    capsule_prefixes: tuple[str, ...] = ("UCP_",)
    # Godot: in any letter case, and with `_` for `-`.
    mesh_suffixes: tuple[str, ...] = ("-col",)  # Drawn, and collides as it is.
    hull_suffixes: tuple[str, ...] = ("-convcol", "-rigid")  # Drawn, and collides as its hull.
    mesh_only_suffixes: tuple[str, ...] = ("-colonly",)  # Not drawn, and collides as it is.
    hull_only_suffixes: tuple[str, ...] = ("-convcolonly",)  # Not drawn, and collides as its hull.
    ignored_suffixes: tuple[str, ...] = ("-navmesh", "-occonly", "-noimp")  # Neither drawn nor colliding.
    # Followed by a number: all but 0 are left out.
    lod_suffixes: tuple[str, ...] = ("_LOD",)

    def __post_init__(self) -> None:
        for name, marks in vars(self).items():
            if not all(mark.strip() for mark in marks):
                raise CheckError(f"{name} must not hold an empty text, which every name would match")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Raises `CheckError` for a value that no check could run with."""

    tolerance: float = 0.001
    clearance: float = 0.0
    touching: bool = False
    floating: bool = False
    shape: StandIn = StandIn.MESH
    geometry: Geometry = Geometry.VISIBLE
    naming: Naming = Naming()
    check_parents: bool = True  # Check an object against its parents.
    check_parts: bool = False  # Check what one object makes against itself.
    sets: "tuple[Selector, Selector] | None" = None  # Check only pairs with one body from each.
    rules: "tuple[Rule, ...]" = ()

    frame: int | None = None
    sweep: bool = False
    frame_range: FrameRange = FrameRange.AUTO
    frames: tuple[float, float] | None = None  # Overrides `frame_range`.
    tick_rate: float | None = None
    action: str | None = None

    def __post_init__(self) -> None:
        # Scripts may name a choice by its text, and the rest of the code compares by identity.
        for name, choices in ("shape", StandIn), ("geometry", Geometry), ("frame_range", FrameRange):
            try:
                object.__setattr__(self, name, choices(str(getattr(self, name)).lower()))
            except ValueError:
                raise CheckError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}") from None
        if not self.tolerance > 0:
            raise CheckError(f"tolerance must be a length above zero, not {self.tolerance:g}")
        require_length("tolerance", self.tolerance)
        require_length("clearance", self.clearance)
        if self.tick_rate is not None:
            _require_between("tick rate", self.tick_rate, MIN_TICK_RATE, MAX_TICK_RATE, " Hz")
        for frame in (self.frame or 0, *(self.frames or ())):
            _require_between("a frame", frame, -LAST_FRAME, LAST_FRAME)
        if self.frames and self.frames[0] > self.frames[1]:
            first, last = self.frames
            raise CheckError(f"the frame range {first:g}:{last:g} runs backward; did you mean {last:g}:{first:g}?")


def require_length(name: str, metres: float) -> None:
    _require_between(name, metres, 0, MAX_LENGTH, " m")


def _require_between(name: str, value: float, low: float, high: float, unit: str = "") -> None:
    if not low <= value <= high:  # NaN fails too.
        raise CheckError(f"{name} must be a number from {low:,.10g} to {high:,.10g}{unit}, not {value}")
