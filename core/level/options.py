# ruff: noqa: RUF009
"""What a check is asked to do. Lengths are metres."""

from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self, TypeVar

from ..base.tolerances import FLUSH
from .errors import MAX_LENGTH, CheckError, require_between
from .rules import Rule, Selector

T = TypeVar("T")
LAST_FRAME = 1_048_574  # Blender's own limit, in both directions.
_FRAMES = -LAST_FRAME, LAST_FRAME
_ANYWHERE = -MAX_LENGTH, MAX_LENGTH


class Choice(StrEnum):
    """Each member also has the number that a .blend stores, which is never changed or reused, and its words."""

    item: tuple[str, str, int]

    def __new__(cls, value: str, number: int = 0, label: str = "", meaning: str = "") -> Self:
        choice = str.__new__(cls, value)
        choice._value_, choice.item = value, (label, meaning, number)
        return choice


class StandIn(Choice):
    MESH = "mesh", 1, "Mesh", "The exact surface, concave or open"
    HULL = "hull", 2, "Convex Hull", "The tightest convex shape around the mesh"
    BOX = "box", 3, "Box", "A box that is fitted to the mesh and turns with it"
    AABB = "aabb", 4, "Axis-Aligned Box", "A box around the mesh that keeps to the world's axes"
    SPHERE = "sphere", 5, "Sphere", "A sphere that is fitted around the mesh"
    CAPSULE = "capsule", 6, "Capsule", "A capsule that is fitted around the mesh"
    CYLINDER = "cylinder", 7, "Cylinder", "A cylinder that is fitted around the mesh"
    CONVEX = "convex", 8, "Convex Pieces", "Convex pieces that cover the mesh, and stick out by 5 cm at most"


class Geometry(Choice):
    VISIBLE = "visible", 0, "Visible", "Check what the player sees, without collision meshes and lower levels of detail"
    COLLIDERS = "colliders", 1, "Colliders", "Check what the engine collides: an object's colliders stand in for it"

    @property
    def other(self) -> "Geometry":
        return Geometry.COLLIDERS if self is Geometry.VISIBLE else Geometry.VISIBLE


class Within(Choice):
    OFF = "off", 0, "Off", "Take each mesh as it is"
    FLICKER = "flicker", 1, "Flicker", "Report z-fighting that is in sight, and doubled parts"
    ALL = "all", 2, "All", "Also check the loose parts of a mesh against each other, as if they were objects"


class FrameRange(Choice):
    AUTO = "auto", 0, "Automatic", "The preview range if it is on, or else the scene's range"
    SCENE = "scene", 1, "Scene", "The scene's frame range"
    PREVIEW = "preview", 2, "Preview", "The preview range"
    KEYS = "keys", 3, "Keyframes", "From the first to the last keyframe of what is checked"


class Engine(Choice):
    NONE = "none", 0, "No Engine", "Unreal's player, and a tick on each frame"
    UNREAL = "unreal", 1, "Unreal", "Unreal's player and collider names, and 30 ticks a second"
    UNITY = "unity", 2, "Unity", "Unity's player and collider names, and 50 ticks a second"
    GODOT = "godot", 3, "Godot", "Godot's player and collider names, and 60 ticks a second"


# Unreal's physics ticks with each frame, in steps of at most a thirtieth of a second.
TICK_RATES = {Engine.UNREAL: 30.0, Engine.UNITY: 50.0, Engine.GODOT: 60.0}
IN_ALL = "within", "seams", "floating", "audit_colliders", "walk", "sweep"  # The options that `all` turns on.


class Preset(Choice):
    ENGINE = "engine", 3, "The Engine's", "The default character of the engine that is chosen, or else Unreal's"
    UNREAL = "unreal", 0, "Unreal", "Unreal's default character"
    UNITY = "unity", 1, "Unity", "Unity's default character controller, which has no jump"
    GODOT = "godot", 2, "Godot", "The character of Godot's template, which has no step"


class Setting(NamedTuple):
    """How an option is typed, shown and stored. Its flag, config key, property and place in the panel follow."""

    form: Literal["switch", "length", "number", "whole", "text", "choice", "pair", "points"]
    label: str
    meaning: str
    section: str = "What to Check"  # Its heading, in the panel and in `--help`.
    metavar: str | None = None
    limits: tuple[float, float] = 0, MAX_LENGTH  # Of each number in it.
    offered: Any = None  # For a number or a pair that is None by default: what the panel holds ready.
    implies: str | None = None  # The switch that giving it turns on.
    saved: bool = True  # With the scene, under its own name.

    def __call__(self, default: T) -> T:
        return field(default=default, metadata={"setting": self})


@dataclass(frozen=True, kw_only=True)
class Naming:
    """The marks by which names tell an engine what a mesh is for. Each is plain text, without wildcards."""

    # Unreal: an unseen collider of the mesh that the rest of the name, less an optional `_01` or `_A`, names.
    hull_prefixes: tuple[str, ...] = ("UCX_", "MCDCX_")
    box_prefixes: tuple[str, ...] = ("UBX_",)
    sphere_prefixes: tuple[str, ...] = ("USP_",)
    capsule_prefixes: tuple[str, ...] = ("UCP_",)
    # Unity's community importers: an unseen collider that collides as it is.
    mesh_prefixes: tuple[str, ...] = ("UMC_",)
    collider_suffixes: tuple[str, ...] = ("_Collider",)
    # Godot: in any letter case, with `_` for `-`, and before a number; or anywhere in the name, with `$` for `-`.
    mesh_suffixes: tuple[str, ...] = ("-col",)  # Drawn, and collides as it is.
    hull_suffixes: tuple[str, ...] = ("-convcol", "-rigid")  # Drawn, and collides as its hull.
    mesh_only_suffixes: tuple[str, ...] = ("-colonly",)  # Not drawn, and collides as it is.
    hull_only_suffixes: tuple[str, ...] = ("-convcolonly",)  # Not drawn, and collides as its hull.
    ignored_suffixes: tuple[str, ...] = ("-navmesh", "-occonly", "-noimp")  # Neither drawn nor colliding.
    # Followed by a number: all but the lowest are left out.
    lod_suffixes: tuple[str, ...] = ("_LOD",)

    def __post_init__(self) -> None:
        for name, marks in vars(self).items():
            if not all(mark.strip() for mark in marks):
                raise CheckError(f"{name} must not hold an empty text, which every name would match")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Raises `CheckError` for a value that no check could run with."""

    # fmt: off
    all: bool = Setting("switch", "All Checks", "Run every check that applies to the level, and give a verdict")(False)
    engine: Engine = Setting(
        "choice", "Engine", "The engine that the level is for. It sets the player, the names of new colliders and the "
        "tick rate")(Engine.NONE)
    tolerance: float = Setting("length", "Tolerance", "Overlaps up to this depth count as touching")(0.001)
    clearance: float = Setting("length", "Clearance", "Also report gaps up to this width")(0.0)
    flush: float = Setting(
        "length", "Flush", "Faces this close z-fight. Raise it to find overlays that flicker from afar",
        limits=(0, 0.1))(FLUSH)
    geometry: Geometry = Setting("choice", "Geometry", "Which meshes to check")(Geometry.VISIBLE)
    shape: StandIn = Setting("choice", "Shape", "What stands in for each object")(StandIn.MESH)

    floating: bool = Setting(
        "switch", "Floating Props", "Also report what nothing joins to the ground, with the gap below",
        "Also Report")(False)
    seams: float | None = Setting(
        "length", "Seams", "Also report cracks and lips up to this size between floors, walls and ceilings",
        "Also Report", limits=(0, 0.5), offered=0.05)(None)
    within: Within = Setting("choice", "Within Meshes", "Also report faults within one mesh", "Also Report")(Within.OFF)
    touching: bool = Setting(
        "switch", "List Touching", "Also list the pairs that only touch, which are not faults", "Also Report")(False)

    audit_colliders: bool = Setting(
        "switch", "Audit Colliders", "Also compare the colliders with what is drawn", "Collision")(False)
    fit: float = Setting(
        "length", "Fit", "How far apart a collider and what is drawn may be", "Collision", limits=(0.001, 1000),
        implies="audit_colliders")(0.2)
    projectile: tuple[float, float] | None = Setting(
        "pair", "Projectile", "Also report the walls that a ball of this speed (m/s) and diameter (m) gets through",
        "Collision", "SPEED:DIAMETER", (0, 100_000), offered=(30, 0.1))(None)

    check_parents: bool = Setting(
        "switch", "Parent and Child", "Check each object against its parents", "Pairs to Check")(True)
    check_parts: bool = Setting(
        "switch", "Parts of One Object", "Check the mesh and the instances of one object against each other",
        "Pairs to Check")(False)

    frame: int | None = Setting(
        "whole", "Frame", "Check at rest on this frame, and not on the saved one", "Sweep", "N", _FRAMES,
        saved=False)(None)
    sweep: bool = Setting("switch", "Sweep", "Check the animation, between the frames too", "Sweep", saved=False)(False)
    frame_range: FrameRange = Setting(
        "choice", "Range", "Which frames to sweep", "Sweep", implies="sweep", saved=False)(FrameRange.AUTO)
    frames: tuple[float, float] | None = Setting(
        "pair", "Frames", "The frames to sweep, in place of that range", "Sweep", "A:B", _FRAMES, implies="sweep",
        saved=False)(None)
    tick_rate: float | None = Setting(
        "number", "Tick Rate", "How many times a second the game tests for collisions", "Sweep", "HZ", (1e-3, 1e6),
        offered=60, implies="sweep")(None)
    action: str | None = Setting(
        "text", "Action", "The clip to sweep instead of the one that is assigned", "Sweep", "NAME",
        implies="sweep")(None)
    all_clips: bool = Setting(
        "switch", "All Clips", "Sweep every clip in turn, instead of one", "Sweep", implies="sweep")(False)

    walk: bool = Setting(
        "switch", "Walk", "Find where a player falls out, gets stuck or cannot get through", "Walk", saved=False)(False)
    player: Preset = Setting(
        "choice", "Player", "The engine whose default character walks, but for the measures that are given", "Walk",
        implies="walk")(Preset.ENGINE)
    player_radius: float | None = Setting(
        "length", "Radius", "Half the player's width", "Walk", None, (0.01, 100), 0.35, "walk")(None)
    player_height: float | None = Setting(
        "length", "Height", "The player's height, from foot to crown", "Walk", None, (0.02, 1000), 1.8, "walk")(None)
    player_step: float | None = Setting(
        "length", "Step", "The highest step that the player walks up", "Walk", None, (0, 1000), 0.35, "walk")(None)
    player_slope: float | None = Setting(
        "number", "Slope", "The steepest face that the player stands on, in degrees", "Walk", "DEGREES", (0, 90), 45,
        "walk")(None)
    player_jump: float | None = Setting(
        "length", "Jump", "How high the player jumps; 0 is no jumping", "Walk", None, (0, 1000), 1, "walk")(None)
    player_leap: float | None = Setting(
        "length", "Leap", "How far the player jumps on the flat", "Walk", None, (0, 1000), 3, "walk")(None)
    start: tuple[tuple[float, float, float], ...] = Setting(
        "points", "Starts", "Where the player's feet start, besides the objects that are starts", "Walk", None,
        _ANYWHERE, implies="walk")(())
    goal: tuple[tuple[float, float, float], ...] = Setting(
        "points", "Goals", "Where the player must get to, besides the objects that are goals", "Walk", None,
        _ANYWHERE, implies="walk")(())
    start_names: str = Setting(
        "text", "Start Names", "The objects that are starts", "Walk", "PATTERN", implies="walk")("PlayerStart*")
    goal_names: str = Setting(
        "text", "Goal Names", "The objects that are goals", "Walk", "PATTERN", implies="walk")("Goal*")
    pass_through: str = Setting(
        "text", "Pass Through", "The objects that the player passes through, such as doors, triggers and foliage",
        "Walk", "PATTERN", implies="walk")("")
    pass_through_collection: str = Setting(
        "text", "Pass Through Collection", "The collections whose objects the player passes through", "Walk",
        "PATTERN", implies="walk")("")
    # fmt: on

    naming: Naming = Naming()
    sets: tuple[Selector, Selector] | None = None  # Check only pairs with one body from each.
    rules: tuple[Rule, ...] = ()
    without: frozenset[str] = frozenset()  # Those of `IN_ALL` that stay off in spite of `all`.

    def __post_init__(self) -> None:
        if not self.tolerance > 0:
            raise CheckError(f"tolerance must be a length above zero, not {self.tolerance:g}")
        for name, setting in SETTINGS.items():
            if (value := getattr(self, name)) is not None or setting.form == "choice":
                object.__setattr__(self, name, _valid(name, setting, value))
        if self.projectile and not self.projectile[0]:
            raise CheckError("the speed of a projectile must be above zero")
        if self.frames and self.frames[0] > self.frames[1]:
            first, last = self.frames
            raise CheckError(f"the frame range {first:g}:{last:g} runs backward; did you mean {last:g}:{first:g}?")

    @property
    def walks(self) -> bool:
        """Whether the level is walked, alone or beside other checks."""
        return self.walk or (self.all and "walk" not in self.without)

    def in_effect(self) -> Self:
        """With what `engine` and `all` stand for, wherever nothing else is given."""
        changes: dict[str, Any] = {"tick_rate": self.tick_rate or TICK_RATES.get(self.engine)}
        if self.player is Preset.ENGINE:
            changes["player"] = Preset.UNREAL if self.engine is Engine.NONE else Preset[self.engine.name]
        if self.all:
            wanted = {
                "within": Within.FLICKER if self.within is Within.OFF else self.within,
                "seams": SETTINGS["seams"].offered if self.seams is None else self.seams,
                "floating": True,
                "audit_colliders": True,
                "walk": False,  # Alone, it would take the place of the pairs.
            }
            changes |= {name: value for name, value in wanted.items() if name not in self.without}
        return replace(self, **changes)


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Options) if each.metadata}


def _valid(name: str, setting: Setting, value: Any) -> Any:
    if setting.form == "choice":  # Scripts may name one by its text, and the rest of the code compares by identity.
        choices: type[Choice] = type(getattr(Options, name))
        try:
            return choices(str(value).lower())
        except ValueError:
            raise CheckError(f"{name} must be one of {', '.join(choices)}, not {value!r}") from None
    if setting.form == "points":
        value = tuple(map(tuple, value))
        if any(len(point) != 3 for point in value):
            raise CheckError(f"each {name} must be three numbers")
    if setting.form not in ("switch", "text"):
        for number in sum(value, ()) if setting.form == "points" else value if setting.form == "pair" else [value]:
            require_between(name.replace("_", " "), number, *setting.limits, " m" * (setting.form == "length"))
    return value
