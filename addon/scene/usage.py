"""How a check uses each object: as scenery, as a collider, or not at all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace

import bpy

from ...core import shapes
from ...core.base.messages import Message
from ...core.level.bodies import ColliderRole
from ...core.level.options import Geometry, Options, StandIn
from .colliders import RigidBody, compound_of, rigid_body_of
from .cutters import cutters_among
from .declared import Collision, Declared, authored_name, declared_of
from .outline import Outline, has_geometry
from .owners import OwnerFinder
from .roles import LOWER_LOD, NEVER_DRAWN, Role, RoleReader

# Why an object is left out.
HIDDEN = "hidden"
NO_FACES = "without faces"
COLLIDER = "collision only"
REPLACED = "replaced by colliders"
NO_COLLISION = "without collision"
CUTTER = "Boolean cutter"

_EMPTY_COLLIDER = Message("it is an empty, which Godot turns into a collider only from a Collada file")


@dataclass(frozen=True, slots=True)
class Usage:
    left_out: str | None = None
    collider_of: str | None = None
    replaces: tuple[str, ...] = ()
    counts_hidden: bool = False
    stand_in: StandIn | shapes.Shape | None = None
    rigid_body: RigidBody | None = None
    must_be_convex: bool = False
    collider: ColliderRole | None = None
    unreadable: str | None = None  # Why the collider that it is meant to be cannot be checked.


SCENERY = Usage()


def classify_objects(outline: Outline, options: Options) -> dict[str, Usage]:
    """The usage of every object that is not plain scenery, in the whole file: any of them may be instanced."""
    reader = RoleReader(options.naming)
    objects = {outline.name_of(obj): obj for obj in bpy.data.objects}
    declared = {name: facts for name, obj in objects.items() if (facts := declared_of(obj))}
    roles = _roles(objects, declared.keys(), reader, outline)
    unseen = {name: Usage(role.left_out or COLLIDER) for name, role in roles.items() if not role.drawn}
    unseen |= {name: Usage(_why_unseen(facts)) for name, facts in declared.items() if not facts.drawn}
    cutters = map(outline.name_of, cutters_among(objects.values()))
    unseen = dict.fromkeys(cutters, Usage(CUTTER)) | unseen
    if options.geometry is Geometry.VISIBLE:
        return unseen
    drawn = {name: obj for name, obj in objects.items() if name not in unseen}
    for name, obj in drawn.items():
        if name not in roles and obj.type == "MESH" and obj.data and (role := reader.role_of_data(obj.data.name)):
            roles[name] = role
    finder = OwnerFinder(drawn, reader, outline)
    named = {name: _usage_by_name(name, objects[name], role, finder) for name, role in roles.items()}
    named |= _declared_usages(declared, named)
    rigid = _rigid_body_usages(drawn, outline)
    replaced = {mesh for usage in (rigid | named).values() for mesh in usage.replaces}
    return unseen | rigid | dict.fromkeys(replaced, Usage(REPLACED)) | named


def _why_unseen(facts: Declared) -> str:
    return NEVER_DRAWN if facts.collides_as in (None, Collision.NONE) else COLLIDER


def _roles(
    objects: Mapping[str, bpy.types.Object], declared: Set[str], reader: RoleReader, outline: Outline
) -> dict[str, Role]:
    marked = {name: authored_name(obj) for name, obj in objects.items() if name in declared or reader.has_mark(name)}
    # An exporter may have named the object after its mesh data, where the mark was.
    read = ((name, reader.role_of(own) or reader.role_of(objects[name].name)) for name, own in marked.items())
    roles = {name: role for name, role in read if role}
    if dropped := {objects[name] for name, role in roles.items() if role.drops_children}:
        roles |= dict.fromkeys(map(outline.name_of, _descendants(dropped)), Role(left_out=NEVER_DRAWN))
    if not any(reader.lod_of(own)[1] for own in marked.values()):
        return roles
    # A level of detail is drawn if there is no finer one.
    drawn = (name for name in objects if name not in roles or roles[name].drawn)
    levels = {name: reader.lod_of(authored_name(objects[name])) for name in drawn}
    finest = {stem: level for stem, level in levels.values() if level}
    for name, (stem, level) in levels.items():
        if stem in finest and has_geometry(objects[name]):
            finest[stem] = min(finest[stem], level)
    coarser = (name for name, (stem, level) in levels.items() if level > finest.get(stem, 0))
    return roles | dict.fromkeys(coarser, Role(left_out=LOWER_LOD))


def _descendants(roots: set[bpy.types.Object]) -> list[bpy.types.Object]:
    """`children_recursive` would search the whole file for each."""
    children = defaultdict(list)
    for obj in bpy.data.objects:
        children[obj.parent].append(obj)
    found = [child for root in roots for child in children.pop(root, ())]
    for obj in found:
        found += children.pop(obj, ())
    return found


def _usage_by_name(name: str, obj: bpy.types.Object, role: Role, finder: OwnerFinder) -> Usage:
    if role.left_out:
        return Usage(role.left_out)
    if role.drawn:
        return Usage(collider_of=name, stand_in=role.shape, collider=ColliderRole((name,)))
    if not has_geometry(obj):
        return Usage(COLLIDER, unreadable=_EMPTY_COLLIDER if role.mark.endswith("colonly") else None)
    owner = finder.find(obj, role)
    return Usage(
        collider_of=owner.name,
        replaces=owner.meshes,
        counts_hidden=True,
        stand_in=role.shape,
        must_be_convex=role.prefixed and role.shape is StandIn.HULL,
        collider=ColliderRole(owner.meshes, role.prefixed, role.prefixed and not owner.by_name, not owner.by_name),
    )


def _declared_usages(declared: Mapping[str, Declared], named: Mapping[str, Usage]) -> Iterator[tuple[str, Usage]]:
    primitives: dict[str, shapes.Shape] = {}
    for name, facts in declared.items():
        shape = facts.collides_as
        if facts.unreadable:
            usage = named.get(name, SCENERY if facts.drawn else Usage(COLLIDER))
            yield name, replace(usage, unreadable=facts.unreadable)
        elif shape == Collision.NONE:
            yield name, Usage(NO_COLLISION)
        elif shape is not None:
            if isinstance(shape, str):
                shape = StandIn(shape)
            else:
                shape = primitives.setdefault(str(shape), getattr(shapes, shape[0])(*shape[1:]))
            role = ColliderRole((name,) * facts.drawn + tuple(facts.replaces))
            usage = Usage(collider_of=facts.owner or name, replaces=tuple(facts.replaces), collider=role)
            yield name, replace(usage, stand_in=None if shape is StandIn.MESH else shape)


def _rigid_body_usages(drawn: Mapping[str, bpy.types.Object], outline: Outline) -> dict[str, Usage]:
    usages = {}
    for name, obj in drawn.items():
        if obj.rigid_body is None:
            continue
        if obj.rigid_body.collision_shape == "COMPOUND":
            usages[name] = Usage(NO_COLLISION)  # Unless children replace it.
            continue
        owner = outline.name_of(compound_of(obj))
        usage = Usage(rigid_body=rigid_body_of(obj), collider=ColliderRole(tuple(dict.fromkeys((owner, name)))))
        if owner != name:
            usage = replace(usage, collider_of=owner, replaces=(owner,), counts_hidden=True)
        usages[name] = usage
    return usages
