"""Push Out: moving an object until it only touches the other, and checking that it does."""

from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.arrays import Floats
from ....core.level.bodies import Body
from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Kind
from ....core.level.pushout import push_out
from ...units import metres_per_unit
from ..results.review import Review
from ..running import watch
from ..text.wording import tr

OVERLAPS = Kind.INTERSECTING, Kind.CONTAINED, Kind.DUPLICATE, Kind.Z_FIGHTING
LOCK_SLACK = 1e-5  # The fraction of a move along a locked axis that is only rounding.


class Pushed(NamedTuple):
    distance: float  # Metres.
    hits: list[str]  # What it overlaps now, and did not before.
    instances: int  # How many came along, since an instance moves only with its instancer.
    animated: bool  # Its keys or drivers will put it back.


def can_push_out(finding: Finding) -> bool:
    return finding.kind in OVERLAPS and not finding.is_local


def push(review: Review, labels: Sequence[str], body: Body) -> Pushed:
    """Free the pair with these labels by moving this body's object. If that fails, nothing has moved."""
    movers = _movers(review, body)
    watch.settle(review, live=True)
    finding = _overlap(review, labels)
    if finding is None:
        raise CheckError(review.problem or tr("These two have changed since the check; choose a finding again"))
    for other in review.objects_named(side.body.object for side in (finding.a, finding.b) if side):
        if other.name != body.object and _descends(other, movers):
            raise CheckError(
                tr("{child} is a child of {name}, and would move with it", child=other.name, name=body.object)
            )
    move = push_out(finding, body.object, review.options.tolerance, review.judge)
    failure = tr("Found no move that frees {name}", name=body.object)
    if move is None:
        raise CheckError(failure)

    before = {tuple(each.labels) for each in review.result.findings if can_push_out(each)}
    homes = [(obj, obj.location.copy()) for obj in movers]
    _place(review, [(obj, obj.location + _step(obj, move / metres_per_unit(review.subject.scene))) for obj in movers])
    undecided = any(sorted([item.object, item.other or ""]) == list(labels) for item in review.result.unchecked)
    if undecided or review.problem or _overlap(review, labels):
        _place(review, homes)
        raise CheckError(failure)
    new = [each for each in review.result.findings if can_push_out(each) and tuple(each.labels) not in before]
    hits = {label for each in new for label in each.labels} - {body.label}
    instances = sum(each.object == body.object and each.instance is not None for each in review.level.bodies)
    return Pushed(float(np.linalg.norm(move)), sorted(hits), instances, any(map(_is_animated, movers)))


def _overlap(review: Review, labels: Sequence[str]) -> Finding | None:
    return next((f for f in review.measured.findings if can_push_out(f) and f.labels == list(labels)), None)


def _movers(review: Review, body: Body) -> list[bpy.types.Object]:
    """The objects to move: a collider goes with its mesh and its siblings. Children follow by themselves."""
    names = [body.object]
    if body.collider_of and body.instance is None:
        siblings = (each for each in review.level.bodies if each.collider_of == body.collider_of and not each.instance)
        names += [body.collider_of, *(each.object for each in siblings)]
    objects = review.objects_named(names)
    if not objects:
        raise CheckError(tr("The objects of this finding are hidden or deleted"))
    movers = [obj for obj in objects if not _descends(obj, objects)]
    for obj in movers:
        if obj.library or obj.is_property_readonly("location"):
            raise CheckError(tr("{name} is linked from another file, and cannot be moved", name=obj.name))
    return movers


def _descends(obj: bpy.types.Object, others: Sequence[bpy.types.Object]) -> bool:
    return obj.parent is not None and (obj.parent in others or _descends(obj.parent, others))


def _step(obj: bpy.types.Object, move: Floats) -> Vector:
    """A move in the world as a change of `location`. Setting the world matrix would also rewrite rotation and scale."""
    step = Vector(move.tolist())
    if obj.parent or any(each.type == "CHILD_OF" and each.enabled for each in obj.constraints):
        step = obj.matrix_basis.to_3x3() @ obj.matrix_world.to_3x3().inverted_safe() @ step
    if (np.abs(step[:])[list(obj.lock_location)] > LOCK_SLACK * step.length).any():
        raise CheckError(tr("The location of {name} is locked", name=obj.name))
    return step


def _place(review: Review, places: Sequence[tuple[bpy.types.Object, Vector]]) -> None:
    for obj, location in places:
        obj.location = location
    watch.settle(review, live=True)


def _is_animated(obj: bpy.types.Object) -> bool:
    data = obj.animation_data
    return data is not None and bool(data.action or data.drivers or data.nla_tracks)
