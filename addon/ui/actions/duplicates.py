"""Deleting one of two objects that are the same surface twice."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import bpy

from ....core.level.findings import Finding, Side
from ...scene.roles import RoleReader
from ..results.review import Review
from ..text.wording import tr
from .moving import is_animated


def delete_duplicates(
    review: Review, findings: Sequence[Finding], in_view: Callable[[bpy.types.Object], bool]
) -> tuple[list[str], dict[str, str]]:
    """The names of the objects that were deleted, and why each of some others was not."""
    names = list(dict.fromkeys(side.body.object for f in findings for side in (f.a, f.b) if side))
    by_uid = {obj.session_uid: obj for obj in review.objects_named(names)}
    objects = {name: by_uid[uid] for name in names if (uid := review.identities.get(name)) in by_uid}
    twins: dict[str, set[str]] = defaultdict(set)  # For each body, the other objects that have the same.
    refused = {}
    for finding in findings:
        a, b = finding.a, finding.b
        if b and a.body.object != b.body.object and _interchangeable(a, b):
            twins[a.body.label].add(b.body.object)
            twins[b.body.label].add(a.body.object)
        refused[a.body.object] = tr("Not a whole copy")
    labels, colliders = defaultdict(list), defaultdict(list)
    for body in review.level.bodies:
        labels[body.object].append(body.label)
    for obj in objects.values():
        colliders[obj] = [child for child in obj.children if _is_collider(review, child)]

    users = bpy.data.user_map(subset=list(objects.values()), key_types={"OBJECT"}, value_types={"OBJECT"})
    gone: dict[str, str] = {}  # With the object that takes its place.
    for name in sorted(objects, key=lambda name: _worth(objects[name], users[objects[name]])):
        left = [(twins[label] & objects.keys()) - gone.keys() for label in labels[name]]
        if left and all(left):
            if objects[name].library or objects[name].override_library or not in_view(objects[name]):
                refused[name] = tr("Hidden, or linked from another file")
            else:
                gone[name] = min(left[0])
    for name, heir in gone.items():
        while heir in gone:
            heir = gone[heir]
        refused.pop(name, None)
        refused.pop(heir, None)
        for collider in colliders[objects[name]] if colliders[objects[heir]] else ():
            if collider not in objects.values():
                _delete(collider, objects[heir], review.subject.scene)
        _delete(objects[name], objects[heir], review.subject.scene)
    return list(gone), refused


def _interchangeable(a: Side, b: Side) -> bool:
    """Equal stand-ins or colliders do not show that what is drawn is the same."""
    own = a.mesh is a.body.mesh and b.mesh is b.body.mesh
    return (own or a.body.mesh is b.body.mesh) and a.body.collider_of == b.body.collider_of


def _is_collider(review: Review, obj: bpy.types.Object) -> bool:
    role = RoleReader(review.options.naming).role_of(obj.name)
    return role is not None and not role.drawn


def _worth(obj: bpy.types.Object, users: set[bpy.types.ID]) -> tuple[object, ...]:
    """The greater is kept: what cannot go, or carries more work, or else has the name of an original."""
    named_by_others = any(user not in obj.children for user in users)
    materials = any(slot.material for slot in obj.material_slots)
    extras = len(obj.modifiers) + len(obj.constraints) + bool(obj.rigid_body)
    linked = bool(obj.library or obj.override_library)
    return linked, named_by_others, is_animated(obj), materials, extras, -len(obj.name), [-ord(c) for c in obj.name]


def _delete(obj: bpy.types.Object, heir: bpy.types.Object, scene: bpy.types.Scene) -> None:
    """Its children go to the heir, and stay where they are. Another scene keeps an object that it also holds."""
    for child in obj.children:
        parent = obj.parent if child == heir or heir in child.children_recursive else heir
        frame = obj.matrix_world @ child.matrix_parent_inverse
        child.parent = parent
        child.matrix_parent_inverse = parent.matrix_world.inverted_safe() @ frame if parent else frame
        if parent is None:
            child.matrix_basis = frame @ child.matrix_basis
    for collection in obj.users_collection:
        if collection == scene.collection or collection in scene.collection.children_recursive:
            collection.objects.unlink(obj)
    if not obj.users_scene:
        bpy.data.objects.remove(obj)
