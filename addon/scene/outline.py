"""Where each object stands in the Outliner: its collections and parents, and whether it shows."""

from collections.abc import Callable, Iterable

import bpy

from .placements import object_namer, shown_layers

GEOMETRY_TYPES = frozenset({"MESH", "CURVE", "CURVES", "SURFACE", "FONT", "META", "POINTCLOUD"})


class Outline:
    """The objects of a view layer and its background sets, by name. `users_collection` would search the whole file."""

    def __init__(self, view_layer: bpy.types.ViewLayer) -> None:
        self.view_layer = view_layer
        self.name_of = object_namer()
        self.objects: dict[str, bpy.types.Object] = {}
        self.collections: dict[str, tuple[str, ...]] = {}
        self.in_shown_collection: set[str] = set()
        self._set_layers: dict[str, bpy.types.ViewLayer] = {}
        self._visit(view_layer.layer_collection, (), shown=True)
        for layer in shown_layers(view_layer)[1:]:
            before = set(self.in_shown_collection)
            self._visit(layer.layer_collection, (), shown=True)
            self._set_layers |= dict.fromkeys(self.in_shown_collection - before, layer)

    def layer_of(self, name: str) -> bpy.types.ViewLayer:
        """The view layer that shows or hides the object."""
        return self._set_layers.get(name, self.view_layer)

    def shows(self, name: str) -> bool:
        """Whether the object is visible. Unlike `object.visible_get()`, this ignores local view."""
        if name not in self.in_shown_collection:
            return False
        obj = self.objects[name]
        return not (obj.hide_viewport or obj.hide_get(view_layer=self.layer_of(name)))

    def _visit(self, layer: bpy.types.LayerCollection, path: tuple[str, ...], *, shown: bool) -> None:
        members = {self.name_of(obj): obj for obj in layer.collection.objects}
        for name in members:
            known = self.collections.get(name)
            self.collections[name] = tuple(dict.fromkeys(known + path)) if known else path
        self.objects.update(members)
        if shown and not layer.exclude:
            self.in_shown_collection.update(members)
        for child in layer.children:
            hidden = child.hide_viewport or child.collection.hide_viewport
            self._visit(child, (*path, child.collection.name), shown=shown and not hidden)


def parents_of(obj: bpy.types.Object, name_of: Callable[[bpy.types.Object], str]) -> tuple[str, ...]:
    """The names of the object's ancestors, nearest first."""
    names: tuple[str, ...] = ()
    parent = obj.parent
    while parent is not None:
        names += (name_of(parent),)
        parent = parent.parent
    return names


def has_geometry(obj: bpy.types.Object) -> bool:
    return obj.type in GEOMETRY_TYPES or (obj.instance_type == "COLLECTION" and obj.instance_collection is not None)


def may_instance(obj: bpy.types.Object) -> bool:
    makers = "NODES", "PARTICLE_SYSTEM"
    return obj.type != "MESH" or obj.instance_type != "NONE" or any(step.type in makers for step in obj.modifiers)


def prefabs_of(objects: Iterable[bpy.types.Object]) -> set[bpy.types.Collection]:
    """The collections that these objects instance, however deeply."""
    prefabs: set[bpy.types.Collection] = set()
    while found := {obj.instance_collection for obj in objects if obj.instance_collection} - prefabs:
        prefabs |= found
        objects = [obj for prefab in found for obj in prefab.all_objects]
    return prefabs
