"""The shapes that Blender's physics, which is Bullet, gives to rigid bodies."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import shapes
from ...core.base.arrays import Floats
from ...core.level.options import StandIn
from ...core.mesh.convexity import hull_of
from ...core.shapes import Mesh, Shape
from .meshes import BrokenMeshError, MeshPool

# The modifiers that only move vertices. The Deform source stops at the first of any other type.
DEFORMING = frozenset({
    "ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM",
    "LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE", "MESH_DEFORM", "PARTICLE_SYSTEM", "SHRINKWRAP", "SIMPLE_DEFORM",
    "SMOOTH", "SOFT_BODY", "SURFACE", "SURFACE_DEFORM", "WARP", "WAVE",
})  # fmt: skip
_SAME = 1e-5  # Scales and matrices that differ by less are equal but for rounding.


class RigidBody(NamedTuple):
    """Plain data, equal for objects whose shapes are the same."""

    kind: str  # Blender's name for the shape.
    scale: tuple[float, ...]  # What Bullet scales the shape by.
    # From the object's frame to the unscaled one in which Bullet places the shape. None if that only undoes `scale`.
    offset: tuple[float, ...] | None
    source: str  # Which mesh a hull or a mesh is made of.


def compound_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The outermost compound that the object is a part of, or else the object."""
    while obj.parent and obj.parent.rigid_body and obj.parent.rigid_body.collision_shape == "COMPOUND":
        obj = obj.parent
    return obj


def rigid_body_of(obj: bpy.types.Object) -> RigidBody:
    """A compound passes its own scale to each child, along the child's axes, and drops the child's."""
    assert obj.rigid_body is not None
    whole = compound_of(obj)
    scale = np.linalg.norm(np.array(whole.matrix_world)[:3, :3], axis=0)
    own, placed, child = np.eye(4), np.eye(4), obj
    while child != whole and child.parent:
        local = np.array(child.matrix_parent_inverse @ child.matrix_basis)
        rigid = np.eye(4)
        rigid[:3, :3] = local[:3, :3] / np.maximum(np.linalg.norm(local[:3, :3], axis=0), _SAME)
        rigid[:3, 3] = local[:3, 3] * scale
        own, placed, child = local @ own, rigid @ placed, child.parent
    offset = None
    if not (np.isfinite(scale).all() and scale.min() > 0 and np.isfinite(own).all()):
        scale = np.ones(3)
    elif whole != obj:
        offset = tuple((np.linalg.pinv(np.diag([*scale, 1]) @ own) @ placed).ravel().tolist())
    # Only the proportions matter to a body of its own, whose pose applies the rest.
    scale = scale if offset else np.round(scale / scale.max() / _SAME).clip(1) / round(1 / _SAME)
    return RigidBody(obj.rigid_body.collision_shape, tuple(scale.tolist()), offset, obj.rigid_body.mesh_source)


def source_mesh(evaluated: bpy.types.Object, depsgraph: bpy.types.Depsgraph, pool: MeshPool) -> Mesh | None:
    """The mesh that a rigid body's Source setting chooses, if that is not the one that is drawn."""
    original: Any = evaluated.original
    body = original.rigid_body
    if body.collision_shape not in ("CONVEX_HULL", "MESH") or body.mesh_source == "FINAL" or original.type != "MESH":
        return None
    shown = [modifier.show_viewport for modifier in evaluated.modifiers]
    last = next((k for k, step in enumerate(evaluated.modifiers) if shown[k] and step.type not in DEFORMING), None)
    try:
        if body.mesh_source == "BASE":
            return pool.read(original) if any(shown) or original.data.shape_keys else None
        if last is None:
            return None
        # Only the depsgraph's copy changes, and in bulk, so that Blender does not take it for an edit.
        evaluated.modifiers.foreach_set("show_viewport", [on and k < last for k, on in enumerate(shown)])
        try:
            return pool.read_data(evaluated.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph))
        finally:
            evaluated.to_mesh_clear()
            evaluated.modifiers.foreach_set("show_viewport", shown)
    except BrokenMeshError:
        return None


def rigid_body_shape(body: RigidBody, mesh: Mesh, source: Mesh | None) -> tuple[StandIn | Shape, Floats | None]:
    """A rigid body's shape, and its pose in the object's frame."""
    scale = np.array(body.scale)
    pose = np.diag([*1 / scale, 1]) if body.offset is None else np.reshape(body.offset, (4, 4))
    if primitive := _primitive(body.kind, np.ptp(mesh.vertices, axis=0) / 2, scale):
        return primitive, None if np.allclose(pose, np.eye(4), rtol=0, atol=_SAME) else pose
    pose = pose * (*scale, 1)
    if not np.allclose(pose, np.eye(4), rtol=0, atol=_SAME):
        source = source or mesh
        source = Mesh(source.vertices @ pose[:3, :3].T + pose[:3, 3], source.triangles)
    if source is None or source is mesh:
        return StandIn.HULL if body.kind == "CONVEX_HULL" else StandIn.MESH, None
    return hull_of(source) if body.kind == "CONVEX_HULL" else source, None


def _primitive(kind: str, half: Floats, scale: Floats) -> Shape | None:
    """Blender sizes a primitive from the mesh's bounds, but centres it on the origin. Bullet keeps it round."""
    radius, half_height = float(half[:2].max()), float(half[2])
    x, y, z = scale.tolist()
    match kind:
        case "BOX":
            return shapes.Box(half * scale)
        case "SPHERE":
            return shapes.Sphere(float(half.max()) * x)
        case "CAPSULE":
            return shapes.Capsule(radius * y, max(half_height - radius, 0.0) * z)
        case "CYLINDER":
            return shapes.Cylinder(radius * x, half_height * z)
        case "CONE":
            return shapes.Cone(radius * (x + y) / 2, half_height * z)
    return None
