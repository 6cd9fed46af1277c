"""Colliders are usually hidden, and Blender evaluates only what it shows."""

from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import bpy

from ...core.level.options import Geometry, Options
from .outline import Outline, may_instance, prefabs_of
from .usage import Usage, classify_objects


class HiddenColliders(NamedTuple):
    """The hidden colliders that are in the scene itself, not in a prefab."""

    names: Set[str] = frozenset()
    unlisted: Mapping[str, bpy.types.Object] = {}  # Blender evaluates these, but the depsgraph does not list them.


@contextmanager
def colliders_shown(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, options: Options, *, listed: bool = True
) -> Iterator[HiddenColliders]:
    """Show the hidden colliders that the check needs, for the duration of the block.

    Unhiding one object makes Blender go through all of them. Without `listed`, plain meshes stay hidden.
    """
    if options.geometry is not Geometry.COLLIDERS:
        yield HiddenColliders()
        return
    outline = Outline(view_layer)
    colliders = {name: part for name, part in classify_objects(outline, options).items() if part.counts_hidden}
    prefabs = prefabs_of(outline.objects.values())
    in_prefabs = {outline.name_of(obj): obj for prefab in prefabs for obj in prefab.all_objects}
    hidden = {
        name
        for name, part in colliders.items()
        if name in outline.objects
        and not outline.shows(name)
        # The collider of something hidden is not in the level, nor is the original of one in a prefab.
        and (any(map(outline.shows, part.replaces)) if part.replaces else name not in in_prefabs)
    }
    layers = {name: outline.layer_of(name) for name in sorted(hidden)}
    closed = {name: obj for name in layers if (obj := outline.objects[name]).hide_get(view_layer=layers[name])}
    unlisted = {} if listed else {name: obj for name, obj in closed.items() if not may_instance(obj)}
    undo = ExitStack()
    try:
        for name in closed.keys() - unlisted.keys():
            closed[name].hide_set(False, view_layer=layers[name])
            undo.callback(closed[name].hide_set, True, view_layer=layers[name])
        _show_in_scene(scene, outline, hidden, undo)
        _show_in_prefabs(prefabs, in_prefabs, colliders, undo)
        yield HiddenColliders(hidden, unlisted)
    finally:
        with suppress(ReferenceError):  # Another file was loaded meanwhile.
            undo.close()


def _show_in_scene(scene: bpy.types.Scene, outline: Outline, names: set[str], undo: ExitStack) -> None:
    for name in sorted(names - outline.in_shown_collection):
        scene.collection.objects.link(outline.objects[name])
        undo.callback(scene.collection.objects.unlink, outline.objects[name])
    _set_hidden({outline.objects[name] for name in names}, False, undo)


def _show_in_prefabs(
    prefabs: set[bpy.types.Collection],
    members: Mapping[str, bpy.types.Object],
    colliders: Mapping[str, Usage],
    undo: ExitStack,
) -> None:
    wanted = {
        members[name]
        for name, part in colliders.items()
        if name in members and not any(members[mesh].hide_viewport for mesh in part.replaces if mesh in members)
    }
    _set_hidden(wanted, False, undo)
    for collection in {child for prefab in prefabs for child in prefab.children_recursive if child.hide_viewport}:
        objects = set(collection.all_objects)
        if objects & wanted:
            collection.hide_viewport = False
            undo.callback(setattr, collection, "hide_viewport", True)
            _set_hidden(objects - wanted, True, undo)


def _set_hidden(objects: Set[bpy.types.Object], hidden: bool, undo: ExitStack) -> None:
    if changed := {obj for obj in objects if obj.hide_viewport != hidden}:
        _set_hide_viewport(changed, hidden)
        undo.callback(_set_hide_viewport, changed, not hidden)


def _set_hide_viewport(objects: Set[bpy.types.Object], hidden: bool) -> None:
    """Set `hide_viewport` in bulk, with one plain assignment: each makes Blender go through all objects."""
    for obj in objects:
        obj.update_tag(refresh={"OBJECT"})
    everything = bpy.data.objects
    everything.foreach_set("hide_viewport", [hidden if obj in objects else obj.hide_viewport for obj in everything])
    next(iter(objects)).hide_viewport = hidden
