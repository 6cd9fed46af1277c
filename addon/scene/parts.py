"""The part that each object plays in a check: scenery, a collider, or none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import bpy

from ...core.level.options import Geometry, Options, StandIn
from .outline import Outline
from .owners import OwnerFinder
from .roles import Role, RoleReader

# Why an object is left out.
HIDDEN = "hidden"
NO_FACES = "without faces"
COLLIDER = "collision only"
REPLACED = "replaced by colliders"


@dataclass(frozen=True, slots=True)
class Part:
    left_out: str | None = None
    collider_of: str | None = None
    replaces: tuple[str, ...] = ()
    counts_hidden: bool = False
    stand_in: StandIn | None = None
    rigid_shape: str | None = None  # Blender's name for it.
    must_be_convex: bool = False


SCENERY = Part()


def assign_parts(outline: Outline, options: Options) -> dict[str, Part]:
    """The part of every object that is not plain scenery, in the whole file: any of them may be instanced."""
    reader, everything = RoleReader(options.naming), bpy.data.objects.items()
    roles = {outline.name_of(obj): role for name, obj in everything if (role := reader.role_of(name))}
    if options.geometry is Geometry.VISIBLE:
        return {name: Part(role.left_out or COLLIDER) for name, role in roles.items() if not role.drawn}
    objects = {outline.name_of(obj): obj for _, obj in everything}
    drawn = {name: obj for name, obj in objects.items() if name not in roles or roles[name].drawn}
    finder = OwnerFinder(drawn, reader, outline)
    named = {name: _named_part(name, objects[name], role, finder) for name, role in roles.items()}
    rigid = _rigid_body_parts(drawn, outline)
    replaced = {mesh for part in (rigid | named).values() for mesh in part.replaces}
    return rigid | dict.fromkeys(replaced, Part(REPLACED)) | named


def _named_part(name: str, obj: bpy.types.Object, role: Role, finder: OwnerFinder) -> Part:
    if role.left_out:
        return Part(role.left_out)
    if role.drawn:
        return Part(collider_of=name, stand_in=role.shape)
    owner = finder.find(obj, role)
    return Part(
        collider_of=owner.name,
        replaces=owner.meshes,
        counts_hidden=True,
        stand_in=role.shape,
        must_be_convex=role.prefixed and role.shape is StandIn.HULL,
    )


def _rigid_body_parts(drawn: Mapping[str, bpy.types.Object], outline: Outline) -> dict[str, Part]:
    parts = {}
    for name, obj in drawn.items():
        if obj.rigid_body is None:
            continue
        part, whole = Part(rigid_shape=obj.rigid_body.collision_shape), obj
        while whole.parent and whole.parent.rigid_body and whole.parent.rigid_body.collision_shape == "COMPOUND":
            whole = whole.parent
        if whole != obj:
            owner = outline.name_of(whole)
            part = replace(part, collider_of=owner, replaces=(owner,), counts_hidden=True)
        parts[name] = part
    return parts
