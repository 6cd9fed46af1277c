"""Listing the meshes of an evaluated scene, each under a name that is the same on every frame."""

from collections import Counter
from collections.abc import Callable, Container, Iterator
from itertools import compress, islice
from operator import attrgetter
from typing import NamedTuple

import bpy
import numpy as np

from ...core.base.arrays import Bools, Floats

# Fills the levels of `persistent_id` that an instance does not use.
UNUSED_LEVEL = 2**31 - 1


class Placement(NamedTuple):
    object: str  # For an instance, its instancer.
    instance: str | None
    source: str | None
    index: int  # type: ignore[assignment]  # Its row in `world_matrices`.
    evaluated: bpy.types.Object  # Blender reuses this for the next instance: do not keep it.


def active_scene() -> bpy.types.Scene:
    assert bpy.context.scene is not None
    return bpy.context.scene


def active_view_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    """The scene's active view layer, or its first if no window shows the scene."""
    return (scene == bpy.context.scene and bpy.context.view_layer) or scene.view_layers[0]


def evaluated(view_layer: bpy.types.ViewLayer) -> bpy.types.Depsgraph:
    """The view layer's up-to-date depsgraph, whether or not a window shows it."""
    view_layer.update()
    assert view_layer.depsgraph is not None
    return view_layer.depsgraph


def object_namer() -> Callable[[bpy.types.Object], str]:
    """Gives objects unique names: a linked one that shares its name becomes "Crate [props.blend]"."""
    names = bpy.data.objects.keys() if bpy.data.libraries else []
    shared = {name for name, count in Counter(names).items() if count > 1}
    if not shared:
        return attrgetter("name")
    return lambda obj: obj.name_full if obj.name in shared else obj.name


def object_name(obj: bpy.types.Object) -> str:
    """The name that findings use for one object. For many, take an `object_namer`."""
    return obj.name if obj.library is None else object_namer()(obj)


def background_sets(scene: bpy.types.Scene) -> Iterator[bpy.types.Scene]:
    """The scene's background set, that one's own, and so on. Blender allows no cycle."""
    while scene.background_set:
        yield (scene := scene.background_set)


def shown_layers(view_layer: bpy.types.ViewLayer) -> list[bpy.types.ViewLayer]:
    """The view layer, and the one that Blender shows of each background set: its first that is rendered."""
    assert isinstance(view_layer.id_data, bpy.types.Scene)
    sets = background_sets(view_layer.id_data)
    return [view_layer, *(max(scene.view_layers, key=attrgetter("use")) for scene in sets)]


def scene_objects(scene: bpy.types.Scene) -> dict[str, bpy.types.Object]:
    """The objects of the scene and of its background sets."""
    name_of = object_namer()
    return {name_of(obj): obj for each in (scene, *background_sets(scene)) for obj in each.objects}


def world_matrices(depsgraph: bpy.types.Depsgraph, count: int | None = None) -> Floats:
    """The matrix of everything that the depsgraph lists, (n, 4, 4), in Blender units. Counting them is a whole walk."""
    items = depsgraph.object_instances
    columns = np.empty((len(items) if count is None else count, 4, 4), dtype=np.float32)
    items.foreach_get("matrix_world", columns.ravel())
    return columns.transpose(0, 2, 1)


def placements(
    depsgraph: bpy.types.Depsgraph, only: Container[str] | None = None, rows: Bools | None = None
) -> Iterator[Placement]:
    """Every mesh that the depsgraph shows, or that the objects named in `only` make; among its `rows`, if given.

    The scene must not change until the walk is over.
    """
    name_of = object_namer()
    parent, namer = None, None
    items: Iterator[tuple[int, bpy.types.DepsgraphObjectInstance]] = enumerate(depsgraph.object_instances)
    if rows is not None:
        items = compress(islice(items, np.flatnonzero(rows).max(initial=-1) + 1), rows.tolist())
    for index, item in items:
        obj = item.object
        if obj is None or obj.type != "MESH" or not item.show_self:
            continue
        if not item.is_instance:
            name = name_of(obj)
            if only is None or name in only:
                yield Placement(name, None, None, index, obj)
            continue
        if namer is None or item.parent != parent:
            parent = item.parent
            assert parent is not None
            namer = _InstanceNamer(parent, name_of(parent))
        if only is None or namer.instancer in only:
            source = obj.name
            instance = namer.name(item, source)
            yield Placement(namer.instancer, instance, instance and source, index, obj)


class _InstanceNamer:
    """Names the instances of one object, which the depsgraph lists in a row."""

    def __init__(self, instancer: bpy.types.Object, name: str) -> None:
        self.instancer = name
        self._matrix = instancer.matrix_world
        self._is_prefab = instancer.instance_type == "COLLECTION"
        self._has_particles = bool(instancer.particle_systems)
        # Curves, text and metaballs show their own surface as their first instance.
        self._surface_pending = instancer.type not in ("MESH", "EMPTY")
        self._counts: dict[str, int] = {}

    def name(self, item: bpy.types.DepsgraphObjectInstance, source: str) -> str | None:
        if self._surface_pending and source == self.instancer and item.matrix_world == self._matrix:
            self._surface_pending = False
            return None
        if self._is_prefab:
            # Counting each source apart keeps the names when the collection gains or loses a member.
            return f"{source}[{self._count(source)}]"
        # Particles and points keep their number while others come and go.
        path = item.persistent_id[:]
        depth = path.index(UNUSED_LEVEL) if path[-1] == UNUSED_LEVEL else len(path)
        # The mesh of a geometry-nodes instance is its part 0, which says nothing.
        steps = path[1:depth] if depth > 1 and path[0] == 0 and not self._has_particles else path[:depth]
        name = f"{source}[{steps[0] if len(steps) == 1 else '.'.join(map(str, steps[::-1]))}]"
        repeats = self._count(name)
        return f"{name}[{repeats}]" if repeats else name

    def _count(self, key: str) -> int:
        count = self._counts[key] = self._counts.get(key, -1) + 1
        return count
