"""Changing frames, in the user's scene or a quicker temporary one, and restoring what that overwrites."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import bpy

from ..placements import evaluated
from .curves import animated_blocks, drivers_of, keyed_curves


def go_to(scene: bpy.types.Scene, frame: float) -> None:
    whole = math.floor(frame)
    scene.frame_set(whole, subframe=frame - whole)


class SavedValues:
    """The values of keyed properties, which may differ from what their keys say until the frame changes."""

    def __init__(self) -> None:
        self._values: dict[tuple[bpy.types.ID, str], Any] = {}

    def keep(self, block: bpy.types.ID, curves: Iterable[bpy.types.FCurve]) -> None:
        for path in {curve.data_path for curve in curves}:
            if (block, path) not in self._values:
                with suppress(ValueError):  # The curve is for a property that is gone.
                    self._values[block, path] = _read(block, path)

    def restore(self) -> None:
        for (block, path), value in self._values.items():
            # Writing an equal value would still mark simulation caches as out of date.
            if _read(block, path) != value:
                _write(block, path, value)


@contextmanager
def restoring(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> Iterator[SavedValues]:
    """Put back the frame and un-keyed changes afterwards, whatever happens."""
    frame = scene.frame_current + scene.frame_subframe
    saved = SavedValues()
    # A frame change evaluates every view layer of the scene.
    for layer in scene.view_layers:
        for block in animated_blocks(evaluated(layer)):
            saved.keep(block, keyed_curves(block))
    try:
        yield saved
    finally:
        with suppress(ReferenceError):  # Another file was loaded meanwhile.
            go_to(scene, frame)
            saved.restore()
            view_layer.update()


def _read(block: bpy.types.ID, path: str) -> Any:
    value = _resolve(block, path)
    return tuple(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _write(block: bpy.types.ID, path: str, value: Any) -> None:
    if path.endswith('"]'):
        owner, _, name = path[:-2].rpartition('["')
        _resolve(block, owner)[bpy.utils.unescape_identifier(name)] = value
        block.update_tag()
    else:
        owner, _, name = path.rpartition(".")
        setattr(_resolve(block, owner), name, value)


def _resolve(block: Any, path: str) -> Any:
    return block.path_resolve(path) if path else block


_RENDER_SETTINGS = "fps", "fps_base", "frame_map_old", "frame_map_new", "use_simplify", "simplify_subdivision"


class EvaluatedScene(NamedTuple):
    """Where the movers are evaluated: the user's scene, or a temporary one."""

    scene: bpy.types.Scene
    depsgraph: bpy.types.Depsgraph

    def at(self, frame: float) -> bpy.types.Depsgraph:
        go_to(self.scene, frame)
        return self.depsgraph


@contextmanager
def temporary_scene(like: bpy.types.Scene, objects: Iterable[bpy.types.Object]) -> Iterator[EvaluatedScene]:
    """A scene with only these objects, where a frame change is a hundred times quicker. Dependencies come too."""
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
        yield EvaluatedScene(scene, evaluated(scene.view_layers[0]))
    finally:
        with suppress(ReferenceError):
            bpy.data.scenes.remove(scene)


def needs_own_scene(source: EvaluatedScene) -> bool:
    """Whether a driver may read the user's scene, which stands still while another one plays."""
    for driver in (curve.driver for block in animated_blocks(source.depsgraph) for curve in drivers_of(block)):
        if driver is None:
            continue
        if driver.type == "SCRIPTED" and not driver.is_simple_expression and "bpy" in driver.expression:
            return True
        for variable in driver.variables:
            if variable.type == "CONTEXT_PROP" or any(isinstance(t.id, bpy.types.Scene) for t in variable.targets):
                return True
    return False
