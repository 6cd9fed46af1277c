"""Mend: the table of fixes, and applying them to many findings at once."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import bpy
import numpy as np
from mathutils import Vector

from ....core.base.arrays import Floats
from ....core.level.bodies import Body
from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Kind
from ....core.level.mending import Plan, Step
from ....core.level.prop import corners, prop_first
from ....core.tasks import Progress, Task, Work, part
from ...units import metres_per_unit
from ..results.review import Review
from ..running import watch
from ..text.wording import tr
from .duplicates import delete_duplicates
from .moving import is_animated, shifts
from .refitting import mesh_of, refit

STAGE = "Mending"
_PLANNING, _TRIES = 0.8, 1.5  # For the progress bar: the share of planning, and its usual steps for one finding.


@dataclass
class Mending:
    """One press of Mend, and what it has done so far. Objects are named as they were checked."""

    review: Review
    in_view: Callable[[bpy.types.Object], bool] = lambda obj: True
    moved: dict[str, None] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    animated: list[str] = field(default_factory=list)  # Their keys or drivers will put them back.
    refused: dict[str, str] = field(default_factory=dict)  # Why, in the user's language.
    places: list[Floats] = field(default_factory=list)  # The corners of all that was mended, in metres.
    touched: bool = False  # Whether the scene may differ from what it was.
    mended: int = 0
    left: int = 0

    def run(self, findings: Sequence[Finding]) -> Task[None]:
        """Apply each fix in the table's order, to these findings as they are by then.

        If it is stopped, moves that have not been checked yet are taken back, and what was finished stays.
        """
        wanted, done = set(map(_key, findings)), 0.0
        with watch.awaiting(self.review.subject):
            before = left = yield from part(self._open(wanted), 0, 0)
            for fix in dict.fromkeys(FIXES.values()):
                if own := [f for f in self.review.result.new_faults if _key(f) in wanted and fix_for(f) is fix]:
                    start, done = done, min(done + len(own) / len(before), 1)
                    yield from part(fix.apply(self, own), start, done)
                    left = yield from part(self._open(wanted), done, done)
        self.mended, self.left = len(before.keys() - left.keys()), len(left)
        self.places += [corners(prop_first(finding)[0]) for key, finding in before.items() if key not in left]
        unmended = {
            name for f in left.values() for s in (f.a, f.b) if s for name in (s.body.object, s.body.collider_of)
        }
        self.refused = {name: reason for name, reason in self.refused.items() if name in unmended}

    def _open(self, wanted: set[Hashable]) -> Task[dict[Hashable, Finding]]:
        yield from watch.settling(self.review, live=True)
        if self.review.problem:
            raise CheckError(self.review.problem)
        return {key: finding for finding in self.review.result.new_faults if (key := _key(finding)) in wanted}


Apply: TypeAlias = Callable[[Mending, Sequence[Finding]], Task[None]]
Planner: TypeAlias = Callable[[Plan, Sequence[Finding]], Work[None]]


class Fix(NamedTuple):
    meaning: str  # What Mend does, for its tooltip.
    apply: Apply


def _key(finding: Finding) -> Hashable:
    """What stays the same while other fixes change a finding's depth, or its kind within its family."""
    return finding.id if finding.is_local else (finding.kind.family, *finding.labels)


def _delete(mending: Mending, findings: Sequence[Finding]) -> Task[None]:
    yield Progress(STAGE, 0)
    deleted, refused = delete_duplicates(mending.review, findings, mending.in_view)
    mending.deleted += deleted
    mending.touched |= bool(deleted)
    mending.refused |= refused


def _refit(mending: Mending, findings: Sequence[Finding]) -> Task[None]:
    """Each orphan is renamed. Then a mesh's colliders are made once, however many findings they have."""
    jobs: dict[object, tuple[Finding, str | None]] = {}
    for finding in sorted(findings, key=lambda finding: finding.reason != "orphan"):
        mesh, body = mesh_of(mending.review, finding), finding.a.body
        jobs.setdefault((mesh, body.source or body.object) if finding.reason == "orphan" else mesh, (finding, mesh))
    meshes = dict(jobs.values())
    for number, (finding, mesh) in enumerate(meshes.items()):
        try:
            yield from part(refit(mending.review, finding, mesh), number / len(meshes), (number + 1) / len(meshes))
            mending.touched = True
        except CheckError as error:
            mending.refused[finding.a.body.object] = str(error)


def _planned(how: Planner) -> Apply:
    return lambda mending, findings: _Mover(mending).carry_out(how, findings)


class _Mover:
    """Makes a plan's moves, checks again, and takes back each that did not arrive or made a new fault."""

    def __init__(self, mending: Mending) -> None:
        self.mending, self.review = mending, mending.review
        self.by_uid = {obj.session_uid: obj for obj in self.review.subject.scene.objects}
        self.unit = metres_per_unit(self.review.subject.scene)

    def carry_out(self, how: Planner, findings: Sequence[Finding]) -> Task[None]:
        mending, review = self.mending, self.review
        plan = Plan(review.level, review.options, review.judge.store, self._veto)
        for tried, _ in enumerate(how(plan, findings)):
            yield Progress(STAGE, _PLANNING * min(tried / len(findings) / _TRIES, 1))
        mending.refused |= {name: tr(str(reason)) for name, reason in plan.refused.items()}
        moves = [(step, shifts(self._objects(step.objects), step.move / self.unit)) for step in plan.steps]
        homes = {obj: obj.location.copy() for _, own in moves for obj, _ in own}
        origins = {body.label: pose[:3, 3].copy() for body, pose in zip(*self._level(), strict=True)}
        known = {_key(finding) for finding in (*review.measured.findings, *review.result.findings) if finding.is_fault}
        while homes:
            _place(homes, (shift for _, own in moves for shift in own))
            try:
                yield from part(watch.settling(review, live=True), _PLANNING, 1)
            except GeneratorExit:
                _place(homes, ())
                raise
            failed = self._astray([step for step, _ in moves], origins)
            failed |= {
                side.body.object: tr("It would make another fault")
                for finding in review.result.new_faults
                for side in (finding.a, finding.b)
                if side and _key(finding) not in known
            }
            undone = {step.name: failed[name] for step, _ in moves for name in step.objects if name in failed}
            if not undone:
                break
            mending.refused |= undone
            moves = [move for move in moves if move[0].name not in undone]
        mending.moved |= dict.fromkeys(step.name for step, _ in moves)
        mending.touched |= bool(moves)
        mending.animated += [obj.name for _, own in moves for obj, _ in own if is_animated(obj)]

    def _level(self) -> tuple[Sequence[Body], Floats]:
        return self.review.level.bodies, self.review.level.poses

    def _objects(self, names: Iterable[str]) -> list[bpy.types.Object]:
        return [self.by_uid[uid] for name in names if (uid := self.review.identities.get(name)) in self.by_uid]

    def _veto(self, step: Step) -> str | None:
        props = self._objects(step.props)
        if len(props) < len(step.props) or not all(map(self.mending.in_view, props)):
            return tr("Hidden, or linked from another file")
        try:
            shifts(self._objects(step.objects), step.move / self.unit)
        except CheckError as error:
            return str(error)
        return None

    def _astray(self, steps: Sequence[Step], origins: dict[str, Floats]) -> dict[str, str]:
        """The objects that a constraint or a driver has kept from where they were sent."""
        planned: dict[str, Floats] = {}
        for step in steps:
            planned |= {name: planned.get(name, 0) + step.move for name in step.objects}
        return {
            body.object: tr("Held by a constraint")
            for body, pose in zip(*self._level(), strict=True)
            if body.object in planned and body.label in origins
            if not np.allclose(
                pose[:3, 3], origins[body.label] + planned[body.object], 1e-6, self.review.options.tolerance
            )
        }


def _place(homes: dict[bpy.types.Object, Vector], moves: Iterable[tuple[bpy.types.Object, Vector]]) -> None:
    for obj, home in homes.items():
        obj.location = home
    for obj, shift in moves:
        obj.location += shift


_DELETE = Fix("Delete the copy, and give its children to the one that stays", _delete)
_SNAP = Fix("Close the seam by moving the piece that is out of place", _planned(Plan.snap))
_SEPARATE = Fix("Set the prop on its floor, or slide it clear, with what stands on it", _planned(Plan.separate))
_LET_DOWN = Fix("Let it down on to what is below, with what stands on it", _planned(Plan.let_down))
_REFIT = Fix("Make the mesh's colliders again, or name the collider after its mesh", _refit)

# In the order of applying: what is deleted need not be moved, and a floor is put right before what stands on it.
FIXES: dict[Kind, Fix] = {
    Kind.DUPLICATE: _DELETE,
    Kind.CRACK: _SNAP,
    Kind.LIP: _SNAP,
    Kind.INTERSECTING: _SEPARATE,
    Kind.CONTAINED: _SEPARATE,
    Kind.Z_FIGHTING: _SEPARATE,
    Kind.FLOATING: _LET_DOWN,
    Kind.BAD_COLLIDER: _REFIT,
    Kind.INVISIBLE_WALL: _REFIT,
    Kind.UNCOVERED: _REFIT,
}


def fix_for(finding: Finding) -> Fix | None:
    """None also for a fault within one mesh, which no move or deletion mends."""
    return None if finding.is_local else FIXES.get(finding.kind)
