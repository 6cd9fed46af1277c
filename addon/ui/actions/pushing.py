"""Push Out: moving an object until it only touches the other, and checking that it does."""

from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ....core.level.bodies import Body
from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Kind
from ....core.level.mending import Plan, owner_of
from ....core.level.pushout import push_out
from ...units import metres_per_unit
from ..results.review import Review
from ..running import watch
from ..text.wording import tr
from .moving import descends, is_animated, shifts

OVERLAPS = Kind.INTERSECTING, Kind.CONTAINED, Kind.DUPLICATE, Kind.Z_FIGHTING


class Pushed(NamedTuple):
    distance: float  # Metres.
    hits: list[str]  # What it overlaps now, and did not before.
    instances: int  # How many came along, since an instance moves only with its instancer.
    animated: bool  # Its keys or drivers will put it back.
    off_grid: bool  # It is a kit's piece that was in step with its neighbours.


def can_push_out(finding: Finding) -> bool:
    return finding.kind in OVERLAPS and not finding.is_local


def push(review: Review, labels: Sequence[str], body: Body) -> Pushed:
    """Free the pair with these labels by moving this body's object. If that fails, nothing has moved."""
    movers = _objects(review, body)
    watch.settle(review, live=True)
    finding = _overlap(review, labels)
    if finding is None:
        raise CheckError(review.problem or tr("These two have changed since the check; choose a finding again"))
    for other in review.objects_named(side.body.object for side in (finding.a, finding.b) if side):
        if other.name != body.object and descends(other, movers):
            raise CheckError(
                tr("{child} is a child of {name}, and would move with it", child=other.name, name=body.object)
            )
    assert finding.b is not None
    side, obstacle = (finding.a, finding.b) if finding.a.body.label == body.label else (finding.b, finding.a)
    plan = Plan(review.level, review.options, review.judge.store)
    # The shortest way out of a floor may lead under it, or beside it.
    move = plan.lift_from(side, obstacle)
    move = push_out(finding, body.object, review.options.tolerance, review.judge) if move is None else move
    failure = tr("Found no move that frees {name}", name=body.object)
    if move is None:
        raise CheckError(failure)

    before = {tuple(each.labels) for each in review.result.findings if can_push_out(each)}
    moves = shifts(movers, move / metres_per_unit(review.subject.scene))
    homes = [(obj, obj.location.copy()) for obj, _ in moves]
    _place(review, [(obj, obj.location + shift) for obj, shift in moves])
    undecided = any(sorted([item.object, item.other or ""]) == list(labels) for item in review.result.unchecked)
    if undecided or review.problem or _overlap(review, labels):
        _place(review, homes)
        raise CheckError(failure)
    new = [each for each in review.result.findings if can_push_out(each) and tuple(each.labels) not in before]
    hits = {label for each in new for label in each.labels} - {body.label}
    instances = sum(each.object == body.object and each.instance is not None for each in review.level.bodies)
    animated = any(is_animated(obj) for obj, _ in moves)
    return Pushed(float(np.linalg.norm(move)), sorted(hits), instances, animated, plan.leaves_grid(side, move))


def _overlap(review: Review, labels: Sequence[str]) -> Finding | None:
    return next((f for f in review.measured.findings if can_push_out(f) and f.labels == list(labels)), None)


def _objects(review: Review, body: Body) -> list[bpy.types.Object]:
    """A collider goes with its mesh and its siblings."""
    family = (each.object for each in review.level.bodies if owner_of(each) == owner_of(body))
    objects = review.objects_named([body.object, owner_of(body), *family])
    if not objects:
        raise CheckError(review.why_out_of_reach([body.object]))
    return objects


def _place(review: Review, places: Sequence[tuple[bpy.types.Object, Vector]]) -> None:
    for obj, location in places:
        obj.location = location
    watch.settle(review, live=True)
