# mypy: disable-error-code="valid-type, func-returns-value"
"""The stored properties. Names and defaults are part of the format: a .blend leaves out what was never set."""

import uuid
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...core.level.errors import MAX_LENGTH
from ...core.level.options import LAST_FRAME, SETTINGS, Naming, Options, Setting
from ..units import metres_per_unit
from . import choices

FORMAT_VERSION = 1
# Blender's own catalogue wins in the default context, and reads "Duplicate" as a verb.
TRANSLATION_CONTEXT = "CollisionCheck"
SAVED = [name for name, setting in SETTINGS.items() if setting.saved]
_MIN_TOLERANCE = 1e-7  # Metres; float32 resolves nothing finer in a level.
_PATTERN_HELP = "* is any text, ? any character, and commas part alternatives. Tree.* is Tree and all its copies"


def settings_of(scene: bpy.types.Scene) -> Any:
    return scene.collision_check  # type: ignore[attr-defined]


def option(kind: Any, name: str, description: str, **more: Any) -> Any:
    """A translated property that cannot be animated: a check must not depend on the frame that it started from."""
    options = more.pop("options", set())
    return kind(name=name, description=description, translation_context=TRANSLATION_CONTEXT, options=options, **more)


def _metres(name: str, description: str, default: float, least: float = 0.0, most: float = MAX_LENGTH) -> Any:
    """What is stored. Panels show `_in_scene_units`."""
    return option(
        FloatProperty, name, f"{description}, in metres", default=default, min=least, max=most, options={"HIDDEN"}
    )


def _in_scene_units(stored: str, name: str, description: str) -> Any:
    """A view of a length in metres for panels, since Blender shows lengths times the scene's unit scale."""

    def read(group: Any) -> float:
        return float(getattr(group, stored) / metres_per_unit(group.id_data))

    def write(group: Any, value: float) -> None:
        setattr(group, stored, value * metres_per_unit(group.id_data))

    return option(
        FloatProperty, name, description, subtype="DISTANCE", min=0, step=0.1, precision=4, get=read, set=write
    )


def _properties(name: str, setting: Setting) -> Iterator[tuple[str, Any]]:
    """What stores one of `Options`, by name. A number that may be None also has a switch."""
    words, default, (low, high) = (setting.label, setting.meaning), getattr(Options, name), setting.limits
    if setting.offered is not None:
        default = setting.offered
        yield f"use_{name}", option(BoolProperty, *words)
    match setting.form:
        case "switch":
            yield name, option(BoolProperty, *words, default=default)
        case "length":
            yield name, _metres(*words, default, _MIN_TOLERANCE if name == "tolerance" else low, high)
            yield f"{name}_shown", _in_scene_units(name, *words)
        case "number":
            yield name, option(FloatProperty, *words, default=default, min=low, max=high, step=100, precision=1)
        case "whole":
            yield name, option(IntProperty, *words, default=default, min=int(low), max=int(high))
        case "pair":
            yield name, option(FloatVectorProperty, *words, size=2, default=default, min=low, max=high)
        case "choice":
            yield name, option(EnumProperty, *words, items=choices.items_of(type(default)), default=default.name)
        case "text" | "points":
            yield name, option(StringProperty, *words, default=default or "")


def _marks(field: str, name: str, description: str) -> Any:
    default = ", ".join(getattr(Naming(), field))
    return option(StringProperty, name, f"{description}. Part several with commas", default=default)


def _note_edited(item: Any, _context: bpy.types.Context) -> None:
    mark_revised(settings_of(item.id_data))


def _shape_chosen(obj: bpy.types.Object, _context: bpy.types.Context) -> None:
    # Blender tells of a script's change to a property only if asked to, and live mode must hear of it.
    obj.update_tag(refresh={"OBJECT"})


def mark_revised(settings: Any) -> None:
    settings.version = FORMAT_VERSION
    settings.revision = uuid.uuid4().hex


class CollisionCheckSelector(bpy.types.PropertyGroup):
    match: option(EnumProperty, "Match", "What the pattern is compared with", items=choices.MATCHES, default="NAME")
    pattern: option(StringProperty, "Pattern", _PATTERN_HELP, default="*")


class CollisionCheckRule(bpy.types.PropertyGroup):
    enabled: option(BoolProperty, "Enabled", "Use this rule", default=True)
    effect: option(EnumProperty, "Effect", "What the rule does", items=choices.EFFECTS, default="IGNORE")
    a: PointerProperty(name="Objects", description="One side of the pair", type=CollisionCheckSelector)
    b: PointerProperty(name="Against", description="The other side of the pair", type=CollisionCheckSelector)
    length: _metres("Distance", "The depth that is allowed, or the clearance that is required", 0.1)
    length_shown: _in_scene_units("length", "Distance", "The depth that is allowed, or the clearance that is required")
    kinds: option(
        EnumProperty,
        "Only",
        "The kinds of finding to hide. With none, Ignore hides all, and Allow Depth hides clipping without z-fighting",
        items=choices.KINDS,
        options={"ENUM_FLAG"},
    )
    note: option(StringProperty, "Note", "Why this rule is here")


class CollisionCheckAcceptance(bpy.types.PropertyGroup):
    """`name` says which finding it was, for lists."""

    note: option(StringProperty, "Note", "Why this finding is accepted", update=_note_edited)
    record: option(StringProperty, "Record", "The finding as it was accepted", options={"HIDDEN"})


class CollisionCheckNaming(bpy.types.PropertyGroup):
    hull_prefixes: _marks("hull_prefixes", "Hull Prefix", "Starts the name of a convex collider")
    box_prefixes: _marks("box_prefixes", "Box Prefix", "Starts the name of a box collider")
    sphere_prefixes: _marks("sphere_prefixes", "Sphere Prefix", "Starts the name of a sphere collider")
    capsule_prefixes: _marks("capsule_prefixes", "Capsule Prefix", "Starts the name of a capsule collider")
    mesh_prefixes: _marks("mesh_prefixes", "Mesh Prefix", "Starts the name of a mesh collider")
    collider_suffixes: _marks("collider_suffixes", "Collider Suffix", "Ends the name of a mesh collider for Unity")
    mesh_suffixes: _marks("mesh_suffixes", "Mesh Suffix", "Ends the name of a drawn mesh that collides as it is")
    hull_suffixes: _marks("hull_suffixes", "Hull Suffix", "Ends the name of a drawn mesh that collides as its hull")
    mesh_only_suffixes: _marks("mesh_only_suffixes", "Mesh Only Suffix", "Ends the name of an unseen mesh collider")
    hull_only_suffixes: _marks("hull_only_suffixes", "Hull Only Suffix", "Ends the name of an unseen convex collider")
    ignored_suffixes: _marks("ignored_suffixes", "Ignored Suffix", "Ends the name of a mesh that is never checked")
    lod_suffixes: _marks("lod_suffixes", "LOD Suffix", "Comes before the number of a level of detail")


class CollisionCheckSettings(bpy.types.PropertyGroup):
    # A later format must write its number; files that never did are of the first.
    version: option(IntProperty, "Format Version", "The version of these settings", default=1, options={"HIDDEN"})
    revision: option(StringProperty, "Revision", "Changes whenever the acceptances do", options={"HIDDEN"})

    scope: option(EnumProperty, "Scope", "Which objects to check", items=choices.SCOPES, default="SCENE")
    collection: PointerProperty(name="Collection", description="The collection to check", type=bpy.types.Collection)

    naming: PointerProperty(name="Collider Names", description="How names mark colliders", type=CollisionCheckNaming)

    use_sets: option(BoolProperty, "Set Against Set", "Check only the pairs with one object from each of two sets")
    set_a: PointerProperty(name="Objects", description="The first set", type=CollisionCheckSelector)
    set_b: PointerProperty(name="Against", description="The second set", type=CollisionCheckSelector)

    frame_range: option(EnumProperty, "Range", "Which frames to sweep", items=choices.FRAME_RANGES, default="AUTO")
    frame_start: option(IntProperty, "Start", "The first frame to sweep", default=1, min=-LAST_FRAME, max=LAST_FRAME)
    frame_end: option(IntProperty, "End", "The last frame to sweep", default=250, min=-LAST_FRAME, max=LAST_FRAME)

    rules: CollectionProperty(name="Rules", description="What is expected of certain pairs", type=CollisionCheckRule)
    active_rule: option(IntProperty, "Active Rule", "The rule that is being edited")
    acceptances: CollectionProperty(
        name="Accepted", description="Findings that are meant to be there", type=CollisionCheckAcceptance
    )
    must_fix: CollectionProperty(
        name="Must Fix", description="Findings that stay open until they are fixed", type=CollisionCheckAcceptance
    )
    active_acceptance: option(IntProperty, "Active Acceptance", "The accepted finding that is being edited")


CollisionCheckSettings.__annotations__.update(each for name in SAVED for each in _properties(name, SETTINGS[name]))

CLASSES = (
    CollisionCheckSelector,
    CollisionCheckRule,
    CollisionCheckAcceptance,
    CollisionCheckNaming,
    CollisionCheckSettings,
)


def attached() -> list[tuple[type, str, Any]]:
    """What is added to Blender's own types. Objects get no group, because merely reading one would store it."""
    shape = "What stands in for this object in a collision check"
    identity = "Lets accepted findings follow this object when it is renamed"
    return [
        (bpy.types.Scene, "collision_check", PointerProperty(name="Collision Check", type=CollisionCheckSettings)),
        (
            bpy.types.Object,
            "collision_check_shape",
            option(EnumProperty, "Shape", shape, items=choices.OBJECT_SHAPES, default="SCENE", update=_shape_chosen),
        ),
        (bpy.types.Object, "collision_check_id", option(StringProperty, "Identity", identity, options={"HIDDEN"})),
    ]
