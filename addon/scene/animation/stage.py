"""A temporary scene that holds only what moves, where a frame change is a hundred times quicker."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import bpy

from ..placements import evaluated
from .curves import animated_blocks, drivers_of
from .state import go_to

_RENDER_SETTINGS = "fps", "fps_base", "frame_map_old", "frame_map_new", "use_simplify", "simplify_subdivision"


class Stage(NamedTuple):
    """Where the movers are evaluated: the user's scene, or a temporary one."""

    scene: bpy.types.Scene
    depsgraph: bpy.types.Depsgraph

    def at(self, frame: float) -> bpy.types.Depsgraph:
        go_to(self.scene, frame)
        return self.depsgraph


@contextmanager
def temporary_stage(like: bpy.types.Scene, objects: Iterable[bpy.types.Object]) -> Iterator[Stage]:
    """Parents, armatures and targets follow by themselves."""
    # The dot keeps it out of Blender's menus.
    scene = bpy.data.scenes.new(".Collision Check")
    try:
        for setting in _RENDER_SETTINGS:
            setattr(scene.render, setting, getattr(like.render, setting))
        scene.camera = like.camera
        linked = dict.fromkeys(objects)
        for obj in [obj for obj in linked if obj.instance_type in ("VERTS", "FACES")]:
            linked |= dict.fromkeys(obj.children)
        for obj in linked:
            scene.collection.objects.link(obj)
        yield Stage(scene, evaluated(scene.view_layers[0]))
    finally:
        with suppress(ReferenceError):
            bpy.data.scenes.remove(scene)


def needs_own_scene(stage: Stage) -> bool:
    """Whether a driver may read the user's scene, which stands still while another one plays."""
    for driver in (curve.driver for block in animated_blocks(stage.depsgraph) for curve in drivers_of(block)):
        if driver is None:
            continue
        if driver.type == "SCRIPTED" and not driver.is_simple_expression and "bpy" in driver.expression:
            return True
        for variable in driver.variables:
            if variable.type == "CONTEXT_PROP" or any(isinstance(t.id, bpy.types.Scene) for t in variable.targets):
                return True
    return False
