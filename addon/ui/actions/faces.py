"""Selecting the faces of a finding that lies within one mesh."""

from typing import Any

import bpy  # isort: skip (bmesh and mathutils exist only once bpy is loaded)
import bmesh
import numpy as np
from mathutils.bvhtree import BVHTree

from ....core.base.arrays import Ints
from ....core.level.errors import CheckError
from ....core.level.findings import Finding
from ....core.shapes import Mesh
from ..results.review import Review
from ..stubs import Context
from ..text.wording import tr

_SAME_FACE = 0.1  # As a fraction of its longest side: how far a modifier may have moved a face that is still known.


def editable_object(review: Review, finding: Finding) -> bpy.types.Object | None:
    """The object whose mesh has the finding's faces. For an instance, that is what is instanced."""
    body = finding.a.body
    found = review.objects_named([body.source or body.object]) if finding.triangles is not None else []
    meshes = (obj for obj in found if isinstance(obj.data, bpy.types.Mesh) and not obj.data.library)
    return next((obj for obj in meshes if obj.visible_get()), None)


def follow_in_edit_mode(context: Context, review: Review, finding: Finding) -> None:
    """Select the finding's faces, if its mesh is being edited."""
    if (obj := editable_object(review, finding)) and obj.mode == "EDIT":
        select_faces(context, obj, finding)


def edit_faces(context: Context, review: Review, finding: Finding) -> None:
    """Enter Edit Mode on the finding's object alone, with only its faces selected."""
    obj = editable_object(review, finding)
    if obj is None:
        raise CheckError(tr("The mesh of this finding is hidden, linked or generated, and cannot be edited"))
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(context.view_layer.objects.selected):
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    if not select_faces(context, obj, finding):
        raise CheckError(tr("A modifier makes these faces, or they have changed since the check"))


def select_faces(context: Context, obj: bpy.types.Object, finding: Finding) -> int:
    """In an object that is in Edit Mode. Returns how many were found."""
    assert finding.triangles is not None
    data: Any = obj.data
    edited: Any = bmesh.from_edit_mesh(data)
    edited.faces.ensure_lookup_table()
    faces = _faces_of(edited, finding.a.body.mesh, finding.triangles)
    context.scene.tool_settings.mesh_select_mode = False, False, True
    edited.select_mode = {"FACE"}
    for elements in edited.faces, edited.edges, edited.verts:
        for element in elements:
            element.select = False
    for face in faces:
        edited.faces[face].hide_set(False)
        edited.faces[face].select_set(True)
    bmesh.update_edit_mesh(data, loop_triangles=False, destructive=False)
    return len(faces)


def _faces_of(edited: Any, checked: Mesh, triangles: Ints) -> set[int]:
    """By number while the mesh is the one that was checked, which tells doubled faces apart. Otherwise by place."""
    counts = [len(face.verts) - 2 for face in edited.faces]
    if (len(edited.verts), sum(counts)) == (len(checked.vertices), len(checked.triangles)):
        return set(np.repeat(np.arange(len(counts)), counts)[triangles].tolist())
    tree: Any = BVHTree.FromBMesh(edited)
    corners = checked.vertices[checked.triangles[triangles]]
    reaches = _SAME_FACE * np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    nearest = (tree.find_nearest(*place)[2] for place in zip(corners.mean(axis=1), reaches, strict=True))
    return {face for face in nearest if face is not None}
