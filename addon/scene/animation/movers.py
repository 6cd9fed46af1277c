"""Which objects depend on time. Blender reports that only during a frame change."""

from collections.abc import Set
from dataclasses import dataclass, field

import bpy

from ....core.level.bodies import Body
from ..colliders import DEFORMING
from ..placements import evaluated, object_namer, scene_objects
from .curves import animated_blocks, drivers_of, keyed_curves
from .frames import go_to

_VISIBILITY = ("hide_viewport", "show_instancer_for_viewport", "instance_type")


@dataclass
class Movers:
    """Objects by name. An instancer counts for what it instances."""

    moving: set[str] = field(default_factory=set)  # All of them.
    deforming: set[str] = field(default_factory=set)  # Those whose mesh or instances may change.
    toggling: set[str] = field(default_factory=set)  # Those that may come and go.
    reshaping: frozenset[str] = frozenset()  # The whole scene's deforming and toggling objects, kept here or not.
    animated: frozenset[str] = frozenset()  # The whole scene's movers, kept here or not.

    def keep(self, names: Set[str]) -> None:
        self.animated = frozenset(self.moving)
        self.reshaping = frozenset(self.deforming | self.toggling)
        for own in self.moving, self.deforming, self.toggling:
            own.intersection_update(names)

    def inherit(self, name: str, sources: set[str]) -> None:
        for names in self.moving, self.deforming, self.toggling:
            if not names.isdisjoint(sources):
                names.add(name)


def only_bends(obj: bpy.types.Object) -> bool:
    """Whether it is a mesh that makes no new faces, and no instances other than particles."""
    return obj.type == "MESH" and obj.instance_type == "NONE" and all(each.type in DEFORMING for each in obj.modifiers)


def time_dependent(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, frame: float) -> Movers:
    """Find the objects that a frame change updates. Leaves the scene on `frame`."""
    movers, name_of = Movers(), object_namer()

    def listen(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        for update in depsgraph.updates if depsgraph.view_layer == view_layer else ():
            if isinstance(update.id, bpy.types.Object) and (update.is_updated_transform or update.is_updated_geometry):
                name = name_of(update.id.original or update.id)
                movers.moving.add(name)
                if update.is_updated_geometry and update.id.type != "ARMATURE":
                    movers.deforming.add(name)

    # The first change after an edit also lists what was edited.
    go_to(scene, frame)
    bpy.app.handlers.frame_change_post.append(listen)  # type: ignore[arg-type]
    try:
        go_to(scene, frame)
    finally:
        bpy.app.handlers.frame_change_post.remove(listen)  # type: ignore[arg-type]
    for block in animated_blocks(evaluated(view_layer)):
        curves = (*keyed_curves(block), *drivers_of(block))
        if isinstance(block, bpy.types.Object) and any(curve.data_path in _VISIBILITY for curve in curves):
            movers.toggling.add(name_of(block))
            # Blender does not evaluate a hidden object's geometry, so it cannot have said whether that changes.
            if block.type != "MESH" or block.modifiers or getattr(block.data, "shape_keys", None):
                movers.deforming.add(name_of(block))
    movers.moving |= movers.toggling
    return movers


def add_instancers(movers: Movers, scene: bpy.types.Scene, bodies: list[Body]) -> None:
    if not movers.moving:
        return
    name_of = object_namer()
    members: dict[bpy.types.Collection, set[str]] = {}

    def members_of(collection: bpy.types.Collection) -> set[str]:
        if collection not in members:
            names = members[collection] = set(map(name_of, collection.all_objects))
            for inner in filter(None, (obj.instance_collection for obj in collection.all_objects)):
                names |= members_of(inner)
        return members[collection]

    for name, obj in scene_objects(scene).items():
        if obj.instance_collection:
            movers.inherit(name, members_of(obj.instance_collection))
    # A source has its plain name, which objects from several libraries may share.
    namesakes: dict[str, set[str]] = {}
    for obj in bpy.data.objects:
        namesakes.setdefault(obj.name, set()).add(name_of(obj))
    for instancer, source in {(body.object, body.source) for body in bodies if body.source}:
        movers.inherit(instancer, namesakes[source])
