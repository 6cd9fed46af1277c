"""The fixes for what the audit of colliders finds."""

import itertools

import bpy
import numpy as np

from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Kind
from ....core.level.options import Geometry
from ....core.level.prop import corners
from ....core.shapes.bounds import local_boxes, world_boxes
from ....core.tasks import Task
from ...scene.placements import object_namer
from ...scene.roles import RoleReader
from ..results.review import Review
from ..stubs import current_context
from ..text.wording import tr
from .colliders import MAX_NAME_BYTES, remake_colliders

_LEAST_OVERLAP = 0.05  # Of the box around both, for a mesh to be taken for an orphan's.


def mesh_of(review: Review, finding: Finding) -> str | None:
    """The name of the drawn object that a finding's collider is for, or should be."""
    body = (finding.b or finding.a).body
    if finding.kind is Kind.UNCOVERED or finding.b:
        return body.source or body.object
    if body.collider and len(body.collider.meshes) == 1:
        return body.collider.meshes[0]
    drawn = review.level if review.options.geometry is Geometry.VISIBLE else review.level.other
    if drawn is None or not drawn.bodies:
        return None
    own = corners(finding.a)
    low, high = world_boxes(local_boxes([each.mesh for each in drawn.bodies]), drawn.poses)
    shared = np.minimum(high, own.max(axis=0)) - np.maximum(low, own.min(axis=0)) + review.options.fit
    around = np.maximum(high, own.max(axis=0)) - np.minimum(low, own.min(axis=0)) + review.options.fit
    overlaps = (np.maximum(shared, 0) / around).prod(axis=1)
    best = drawn.bodies[int(overlaps.argmax())]
    return (best.source or best.object) if overlaps.max() >= _LEAST_OVERLAP else None


def refit(review: Review, finding: Finding, mesh: str | None) -> Task[None]:
    """Name an orphan after its mesh. For any other fault, make the mesh's colliders again, well within the fit."""
    if mesh is None:
        raise CheckError(tr("No mesh is where it is"))
    owner, body = _object(review, mesh), finding.a.body
    if finding.reason == "orphan":
        _name_after(review, _object(review, body.source or body.object), owner)
    elif body.collider and mesh == (body.source or body.object):
        _collide_as_drawn(review, owner)
    else:
        yield from remake_colliders(current_context(), owner, review.options.fit / 2)


def _object(review: Review, name: str) -> bpy.types.Object:
    name_of = object_namer()
    found = review.objects_named([name]) or [obj for obj in bpy.data.objects if name_of(obj) == name]
    if not found or found[0].library:
        raise CheckError(tr("It is linked from another file, or gone"))
    return found[0]


def _name_after(review: Review, collider: bpy.types.Object, owner: bpy.types.Object) -> None:
    role = RoleReader(review.options.naming).role_of(collider.name)
    prefix = collider.name[: collider.name.index(role.stem)] if role and role.stem else collider.name
    # UCX_Wall_01 would go to a mesh that is called Wall_01.
    stems = (f"{owner.name}_{number:02}" for number in itertools.count())
    name = next(
        prefix + stem for stem in stems if stem not in bpy.data.objects and prefix + stem not in bpy.data.objects
    )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise CheckError(tr("Shorten the name of {name}: its colliders must hold all of it", name=owner.name))
    collider.name = name


def _collide_as_drawn(review: Review, obj: bpy.types.Object) -> None:
    """For a mesh that is its own collider: have the engine take its triangles, and not a simpler shape."""
    naming = review.options.naming
    role = RoleReader(naming).role_of(obj.name)
    if role and role.mark != "rigid" and naming.mesh_suffixes:
        obj.name = role.stem + naming.mesh_suffixes[0] + role.number
    elif role is None and obj.rigid_body and obj.rigid_body.type == "PASSIVE":
        obj.rigid_body.collision_shape = "MESH"
    else:
        raise CheckError(tr("It is its own collider: choose another shape for it"))
