"""How a check uses each object: as scenery, as a collider, or not at all."""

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
class Usage:
    left_out: str | None = None
    collider_of: str | None = None
    replaces: tuple[str, ...] = ()
    counts_hidden: bool = False
    stand_in: StandIn | None = None
    rigid_shape: str | None = None  # Blender's name for it.
    must_be_convex: bool = False


SCENERY = Usage()


def classify_objects(outline: Outline, options: Options) -> dict[str, Usage]:
    """The usage of every object that is not plain scenery, in the whole file: any of them may be instanced."""
    reader, everything = RoleReader(options.naming), bpy.data.objects.items()
    roles = {outline.name_of(obj): role for name, obj in everything if (role := reader.role_of(name))}
    if options.geometry is Geometry.VISIBLE:
        return {name: Usage(role.left_out or COLLIDER) for name, role in roles.items() if not role.drawn}
    objects = {outline.name_of(obj): obj for _, obj in everything}
    drawn = {name: obj for name, obj in objects.items() if name not in roles or roles[name].drawn}
    finder = OwnerFinder(drawn, reader, outline)
    named = {name: _usage_by_name(name, objects[name], role, finder) for name, role in roles.items()}
    rigid = _rigid_body_usages(drawn, outline)
    replaced = {mesh for usage in (rigid | named).values() for mesh in usage.replaces}
    return rigid | dict.fromkeys(replaced, Usage(REPLACED)) | named


def _usage_by_name(name: str, obj: bpy.types.Object, role: Role, finder: OwnerFinder) -> Usage:
    if role.left_out:
        return Usage(role.left_out)
    if role.drawn:
        return Usage(collider_of=name, stand_in=role.shape)
    owner = finder.find(obj, role)
    return Usage(
        collider_of=owner.name,
        replaces=owner.meshes,
        counts_hidden=True,
        stand_in=role.shape,
        must_be_convex=role.prefixed and role.shape is StandIn.HULL,
    )


def _rigid_body_usages(drawn: Mapping[str, bpy.types.Object], outline: Outline) -> dict[str, Usage]:
    usages = {}
    for name, obj in drawn.items():
        if obj.rigid_body is None:
            continue
        usage, whole = Usage(rigid_shape=obj.rigid_body.collision_shape), obj
        while whole.parent and whole.parent.rigid_body and whole.parent.rigid_body.collision_shape == "COMPOUND":
            whole = whole.parent
        if whole != obj:
            owner = outline.name_of(whole)
            usage = replace(usage, collider_of=owner, replaces=(owner,), counts_hidden=True)
        usages[name] = usage
    return usages
