"""Which frames a sweep covers."""

from collections.abc import Iterable

import bpy
import numpy as np

from ....core.level.errors import CheckError
from ....core.level.options import FrameRange, Options
from ..placements import scene_objects
from ..scope import Scope
from .curves import clips_of, frames_per_animation_frame, key_points


def frame_range(
    scene: bpy.types.Scene, options: Options, scope: Scope, players: list[bpy.types.ID]
) -> tuple[float, float]:
    """The first and last frame to sweep. `players` play the action that was asked for, if any."""
    if options.frames is not None:
        return options.frames
    kind = options.frame_range
    if players and kind in (FrameRange.AUTO, FrameRange.KEYS):
        return _key_range(players, scene)
    if kind is FrameRange.KEYS:
        objects = [obj for name, obj in scene_objects(scene).items() if scope.objects is None or name in scope.objects]
        return _key_range(with_influences(objects), scene)
    if kind is FrameRange.PREVIEW and not scene.use_preview_range:
        raise CheckError("The scene has no preview range. Set one, or sweep another range.")
    if kind is not FrameRange.SCENE and scene.use_preview_range:
        return scene.frame_preview_start, scene.frame_preview_end
    return scene.frame_start, scene.frame_end


def _key_range(blocks: Iterable[bpy.types.ID], scene: bpy.types.Scene) -> tuple[float, float]:
    clips = [clip for block in blocks for clip in clips_of(block)]
    keys = [clip.scene_times(key_points(curve)[:, 0]) for clip in clips for curve in clip.curves]
    times = np.concatenate([np.empty(0), *keys]) * frames_per_animation_frame(scene)
    if not times.size:
        raise CheckError("Nothing that is checked has keyframes. Sweep another range.")
    return float(times.min()), float(times.max())


def with_influences(objects: list[bpy.types.Object]) -> set[bpy.types.ID]:
    """The objects and whatever moves them: a character's keys are on its armature."""
    found: set[bpy.types.ID] = set()
    pending: list[bpy.types.ID | None] = list(objects)
    while pending:
        block = pending.pop()
        if block is None or block in found:
            continue
        found.add(block)
        pending.append(getattr(block, "shape_keys", None))
        if isinstance(block, bpy.types.Object):
            pending += [block.parent, block.data]
            pending += [getattr(constraint, "target", None) for constraint in block.constraints]
            pending += [getattr(modifier, "object", None) for modifier in block.modifiers]
            pending += block.instance_collection.all_objects if block.instance_collection else []
    return found
