"""The starts and goals of a walk, which are objects known by their names."""

from collections.abc import Iterator

import bpy
import numpy as np

from ...core.level.bodies import Marker
from ...core.level.filters import matching
from ...core.level.findings import as_point
from ...core.level.options import Options
from ..units import in_metres
from .placements import evaluated, object_namer


def read_markers(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, options: Options) -> list[Marker]:
    """The view layer's empties and meshes with such names, hidden or not, and those in its prefabs."""
    names = bpy.data.objects.keys()
    starts, goals = (matching(pattern, names) for pattern in (options.start_names, options.goal_names))
    markers = []
    for name, own, obj, matrix in _placed(view_layer, starts | goals):
        box = np.array(obj.bound_box) if obj.type == "MESH" else np.zeros((1, 3))
        low, high = box.min(axis=0), box.max(axis=0)
        # An importer may leave a mesh's origin at that of the world.
        local = np.zeros(3) if ((low <= 1e-6) & (high >= -1e-6)).all() else (low + high) / 2
        point = in_metres(np.array(matrix), scene)[:3] @ np.append(local, 1)
        if np.isfinite(point).all():
            markers.append(Marker(name, as_point(point), obj.name not in starts, own))
    return sorted(markers)


def _placed(view_layer: bpy.types.ViewLayer, names: set[str]) -> Iterator[tuple[str, str, bpy.types.Object, object]]:
    """For each placement of these objects: its name, its object's name, the object and its matrix."""
    depsgraph, name_of = evaluated(view_layer), object_namer()
    wanted = [obj for obj in bpy.data.objects if obj.name in names and obj.type in ("EMPTY", "MESH")] if names else []
    for obj in wanted:
        if view_layer.objects.get(obj.name) == obj:
            yield name_of(obj), name_of(obj), obj, obj.evaluated_get(depsgraph).matrix_world
    if any(collection.users_dupli_group for obj in wanted for collection in obj.users_collection):
        for item in depsgraph.object_instances:
            if item.is_instance and item.parent and item.object and (own := item.object.original) and own in wanted:
                yield f"{name_of(item.parent)} / {own.name}", name_of(own), item.object, item.matrix_world
