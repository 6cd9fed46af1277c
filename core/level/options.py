"""What a check is asked to do. Lengths are metres."""

from dataclasses import dataclass
from enum import StrEnum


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
class Options:
    tolerance: float = 0.001
    clearance: float = 0.0
    touching: bool = False
    floating: bool = False
    shape: StandIn = StandIn.MESH
    geometry: Geometry = Geometry.VISIBLE
    check_parents: bool = True  # Check an object against its parents.
    check_parts: bool = False  # Check what one object makes against itself.

    frame: int | None = None
    sweep: bool = False
    frame_range: FrameRange = FrameRange.AUTO
    frames: tuple[float, float] | None = None  # Overrides `frame_range`.
    tick_rate: float | None = None
    action: str | None = None
