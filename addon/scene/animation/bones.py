"""Which bone moves the place of a finding."""

from dataclasses import replace

import bpy
import numpy as np

from ....core.base.arrays import Floats
from ....core.base.vectors import length
from ....core.level.findings import Finding, Result, Side
from ....core.level.sweep.cropping import nearest_triangle
from ....core.tasks import Progress, Task
from ...units import metres_per_unit
from ..meshes import mesh_of, read_triangles, read_vertices
from ..placements import scene_objects
from .frames import EvaluatedScene


def name_bones(result: Result, scene: bpy.types.Scene, source: EvaluatedScene) -> Task[None]:
    """Name the bone of each side that is skinned, or that hangs on one. `source` plays the scene's movers."""
    objects, metres = scene_objects(scene), metres_per_unit(scene)

    def bone_of(finding: Finding, side: Side | None) -> str | None:
        obj = objects.get(side.body.object) if side and side.body.instance is None else None
        if obj is None:
            return None
        if bones := _deforming_bones(obj):
            moving = obj.evaluated_get(source.at(finding.frame))
            if name := _heaviest_at(moving, np.array(finding.point) / metres, bones):
                return name
        while obj.parent and obj.parent_type != "BONE":
            obj = obj.parent
        return obj.parent_bone or None if obj.parent else None

    for row, finding in enumerate(result.findings):
        a_bone, b_bone = bone_of(finding, finding.a), bone_of(finding, finding.b)
        if a_bone or b_bone:
            result.findings[row] = replace(finding, a_bone=a_bone, b_bone=b_bone)
            yield Progress("Sweeping", row / len(result.findings))


def _deforming_bones(obj: bpy.types.Object) -> dict[int, str]:
    """By the number of their vertex groups."""
    rigs = [each.object for each in obj.modifiers if isinstance(each, bpy.types.ArmatureModifier)]
    rigs += [obj.parent] if obj.parent_type == "ARMATURE" else []
    armatures = [rig.data for rig in rigs if rig and isinstance(rig.data, bpy.types.Armature)]
    names = {bone.name for armature in armatures for bone in armature.bones if bone.use_deform}
    return {group.index: group.name for group in obj.vertex_groups if group.name in names} if names else {}


def _heaviest_at(evaluated: bpy.types.Object, point: Floats, bones: dict[int, str]) -> str | None:
    """The bone with the most weight at the nearest corner of the nearest triangle."""
    triangles, pose = read_triangles(evaluated), np.array(evaluated.matrix_world)
    if not len(triangles):
        return None
    offsets = read_vertices(evaluated) @ pose[:3, :3].T + pose[:3, 3] - point
    nearest, _ = nearest_triangle(offsets, triangles, np.zeros(3))
    with mesh_of(evaluated) as data:
        groups = data.vertices[int(nearest[length(offsets[nearest].T).argmin()])].groups
        weights = {bones[each.group]: each.weight for each in groups if each.group in bones and each.weight > 0}
    return max(weights, key=weights.__getitem__, default=None)
