"""The clips of an imported file. Blender exports each object's action as a clip, and plays only the first on import."""

import bpy

from ..scene.animation.actions import Assignment, assign, stashed_clips
from ..scene.animation.curves import animation_of, clips_of
from .loading import fit_range_to_keys

CLIP_FORMATS = ".gltf", ".glb", ".fbx"


def play_every_object(scene: bpy.types.Scene) -> list[str]:
    """Start each clip that moves only what nothing else does. Returns a warning if others remain."""
    for assignments in stashed_clips(scene).values():
        if not any(map(_plays, assignments)):
            for assignment in assignments:
                assign(
                    animation_of(assignment.block), {"action": assignment.action, "action_slot": assignment.action_slot}
                )
    if bpy.data.actions:
        fit_range_to_keys(scene)
    blocks = (*bpy.data.objects, *bpy.data.shape_keys)
    played = {data.action for block in blocks if (data := animation_of(block))}
    idle = sorted(action.name for action in bpy.data.actions if action not in played)
    return [f'{len(idle)} of its actions were not played, such as "{idle[0]}"; --action chooses one.'] if idle else []


def _plays(assignment: Assignment) -> bool:
    return any(clip.curves for clip in clips_of(assignment.block))
