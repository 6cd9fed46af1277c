"""Colliders are usually hidden, and Blender evaluates only what it shows."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import bpy

from ...core.level.options import Geometry, Options
from .outline import Outline, prefabs_of
from .parts import Part, assign_parts


@contextmanager
def colliders_shown(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, options: Options) -> Iterator[set[str]]:
    """Show the hidden colliders that count for a while. Gives the names of those in the scene itself."""
    if options.geometry is not Geometry.COLLIDERS:
        yield set()
        return
    outline = Outline(view_layer)
    colliders = {name: part for name, part in assign_parts(outline, options).items() if part.counts_hidden}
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
    undo = ExitStack()
    try:
        _show_in_scene(scene, outline, hidden, undo)
        _show_in_prefabs(prefabs, in_prefabs, colliders, undo)
        yield hidden
    finally:
        with suppress(ReferenceError):  # Another file was loaded meanwhile.
            undo.close()


def _show_in_scene(scene: bpy.types.Scene, outline: Outline, names: set[str], undo: ExitStack) -> None:
    # The eyes are read first: after any change, reaching one makes Blender go through all objects again.
    view_layer = outline.view_layer
    for obj in [obj for name in names if (obj := outline.objects[name]).hide_get(view_layer=view_layer)]:
        obj.hide_set(False, view_layer=view_layer)
        undo.callback(obj.hide_set, True, view_layer=view_layer)
    for name in sorted(names):
        obj = outline.objects[name]
        if name not in outline.in_shown_collection:
            scene.collection.objects.link(obj)
            undo.callback(scene.collection.objects.unlink, obj)
        _set_hidden(obj, False, undo)


def _show_in_prefabs(
    prefabs: set[bpy.types.Collection],
    members: Mapping[str, bpy.types.Object],
    colliders: Mapping[str, Part],
    undo: ExitStack,
) -> None:
    wanted = {
        members[name]
        for name, part in colliders.items()
        if name in members and not any(members[mesh].hide_viewport for mesh in part.replaces if mesh in members)
    }
    for obj in wanted:
        _set_hidden(obj, False, undo)
    for collection in {child for prefab in prefabs for child in prefab.children_recursive if child.hide_viewport}:
        objects = set(collection.all_objects)
        if objects & wanted:
            _set_hidden(collection, False, undo)
            for obj in objects - wanted:
                _set_hidden(obj, True, undo)


def _set_hidden(block: bpy.types.Object | bpy.types.Collection, hidden: bool, undo: ExitStack) -> None:
    if block.hide_viewport != hidden:
        block.hide_viewport = hidden
        undo.callback(setattr, block, "hide_viewport", not hidden)
