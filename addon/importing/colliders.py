"""The colliders that a file declares, as objects. Blender's importers ignore them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import shapes
from ...core.base.arrays import Floats
from ...core.convex.hull import convex_hull
from ...core.convex.surface import tessellate
from ..scene.declared import Collision, declare, declared_of
from ..scene.outline import has_geometry
from ..scene.placements import active_scene

_SAG = 2e-3  # How closely a mesh follows a round shape, as a fraction of its radius.
_MARGIN = 0.01  # Of a mesh's size, around its bounds, so that a flat one has some.


class Form(NamedTuple):
    """What a collider is made of. Round shapes lie along Z."""

    mesh: bpy.types.Mesh
    collides_as: Any  # As in `Declared`.


class Collider(NamedTuple):
    obj: bpy.types.Object  # The carrier itself, if that collides as it is drawn.
    carrier: bpy.types.Object | None  # The object that the file gives it to.
    body: bpy.types.Object | None  # The rigid body that it is a part of.


def mesh_form(points: Floats, faces: Sequence[Sequence[int]], collides_as: Any) -> Form:
    """Raises `ValueError` if the faces make no mesh."""
    if not len(faces) or not all(len(face) > 2 and min(face) >= 0 and max(face) < len(points) for face in faces):
        raise ValueError("its mesh has no faces, or broken ones")
    mesh = bpy.data.meshes.new("Collider")
    mesh.from_pydata(points.tolist(), [], list(faces))
    return Form(mesh, collides_as)


def primitive_form(kind: str, *sizes: Any) -> Form:
    """`kind` names a class of `core.shapes`, which raises `ValueError` for sizes that make no sense."""
    shape = getattr(shapes, kind)(*sizes)
    vertices, triangles = tessellate(shape, _SAG * getattr(shape, "radius", 1))
    return mesh_form(vertices, triangles.tolist(), [kind, *sizes])


def tapered_form(kind: str, bottom: float, top: float, height: float) -> Form:
    """A "Capsule" or a "Cylinder" whose ends, `height` apart, may differ in radius."""
    if bottom == top:
        return primitive_form(kind, top, height / 2)
    ends = (shapes.Sphere(radius) if kind == "Capsule" else shapes.Cylinder(radius, 0) for radius in (bottom, top))
    points = [
        np.add(tessellate(end, _SAG * end.radius).vertices, (0, 0, z))
        for end, z in zip(ends, (-height / 2, height / 2), strict=True)
    ]
    vertices, triangles = convex_hull(np.vstack(points))
    return mesh_form(vertices, triangles.tolist(), Collision.HULL)


def add_collider(name: str, form: Form | str, parent: bpy.types.Object | None) -> bpy.types.Object:
    """An unseen object at its parent's origin. A text in place of a form says why the collider cannot be read."""
    obj = bpy.data.objects.new(name, None if isinstance(form, str) else form.mesh)
    obj.parent = parent
    for collection in parent.users_collection if parent else [active_scene().collection]:
        collection.objects.link(obj)
    if isinstance(form, str):
        declare(obj, drawn=False, unreadable=f"its collider cannot be read: {form}")
    else:
        declare(obj, drawn=False, collides_as=form.collides_as)
    return obj


def assign_owners(colliders: Iterable[Collider], bodies: Iterable[bpy.types.Object]) -> None:
    """Note which drawn meshes each collider stands for."""
    for scene in bpy.data.scenes:
        scene.view_layers[0].update()
    under, bounds = _meshes_under(set(bodies)), dict[bpy.types.Object | None, Floats]()
    for obj, carrier, body in colliders:
        meshes = [carrier] if carrier in under.get(carrier, ())[:1] else under.get(body or carrier, [])
        if not (body or (carrier and meshes)):
            folder = carrier.parent if carrier else obj.parent
            meshes = under.get(folder, [])
            if folder is None or len(meshes) != 1:
                while folder and not under.get(folder):
                    folder = folder.parent
                meshes = _in_same_place(obj, under.get(folder, []), folder, bounds)
        owner = body or (meshes[0] if len(meshes) == 1 else carrier) or obj
        declare(obj, owner=owner.name, replaces=[mesh.name for mesh in meshes if mesh and mesh != obj])


def _meshes_under(bodies: set[bpy.types.Object]) -> Mapping[bpy.types.Object | None, list[bpy.types.Object]]:
    """The drawn meshes at or under each object, itself first, less those of other bodies. None is the root."""
    under: defaultdict[bpy.types.Object | None, list[bpy.types.Object]] = defaultdict(list)
    drawn = [obj for obj in bpy.data.objects if has_geometry(obj) and getattr(declared_of(obj), "drawn", True)]
    for obj in drawn:
        under[obj].append(obj)
    for obj in drawn:
        above: bpy.types.Object | None = obj
        while above and above not in bodies:
            above = above.parent
            under[above].append(obj)
    return under


def _in_same_place(
    collider: bpy.types.Object,
    meshes: list[bpy.types.Object],
    folder: bpy.types.Object | None,
    known: dict[bpy.types.Object | None, Floats],
) -> list[bpy.types.Object]:
    """Of the meshes whose bounds hold the collider's centre, the one whose bounds are most like its own."""
    if folder not in known:
        known[folder] = np.array([_bounds(mesh) for mesh in meshes]).reshape(-1, 2, 3)
    boxes, own = known[folder], _bounds(collider)
    sizes = boxes[:, 1] - boxes[:, 0]
    outside = np.abs(own.mean(axis=0) - boxes.mean(axis=1)) - sizes / 2
    holding = np.flatnonzero(outside.max(axis=1) <= _MARGIN * sizes.max(axis=1))
    return [meshes[holding[np.abs(boxes[holding] - own).sum(axis=(1, 2)).argmin()]]] if len(holding) else []


def _bounds(obj: bpy.types.Object) -> Floats:
    matrix = np.array(obj.matrix_world)
    corners = np.array(obj.bound_box) @ matrix[:3, :3].T + matrix[:3, 3]
    return np.array([corners.min(axis=0), corners.max(axis=0)])
