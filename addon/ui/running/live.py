"""Keeping a review in step with its scene: checking again what changed, or else noting that it did."""

import time
from dataclasses import replace

import bpy
import numpy as np

from ....core.base.arrays import Ints
from ....core.level.bodies import Level
from ....core.level.changes import changed_bodies
from ....core.level.check import PAIRS, Update, check_level, quick_checks, recheck_level
from ....core.level.findings import Finding, Kind
from ....core.level.verdict import SWEEP
from ....core.tasks import Task, finish
from ....core.triage.matching import apply_acceptances
from ....core.triage.rules import apply_rules
from ...scene.placements import scene_objects
from ...scene.reader import read_level
from ...scene.refresh import refresh_level
from ..results.changes import Changes
from ..results.review import Review, conditions_of, identities_in


def catch_up(review: Review, *, live: bool) -> Task[None]:
    """Process the review's changes. The scene is read before the first pause, so it may change again after that."""
    review.problem = ""
    review.apply_triage()
    if SWEEP in review.parts:
        review.parts[SWEEP].edited |= review.changes.keys
    # Going to a sweep's finding changes the frame, and that puts nothing out of date.
    by_time = review.swept and not (review.changes.by_user or review.differs)
    if review.options.sweep:
        yield from _follow_sweep(review)
    elif (live or by_time) and review.can_follow:
        yield from _recheck(review, by_time=by_time)
        review.overlapping = (yield from _overlapping(review, review.level)) if review.swept else {}
    else:
        _note_differences(review)


def _refresh(review: Review, changes: Changes, *, same_objects: bool = False) -> tuple[Level, Ints] | None:
    scene, view_layer = review.subject.scene, review.subject.view_layer
    refreshed = refresh_level(
        review.level, scene, view_layer, review.options, changes.moved, changes.edited, same_objects=same_objects
    )
    if refreshed:
        refreshed[0].frame = scene.frame_float if scene.frame_subframe else scene.frame_current
    return refreshed


def _read(review: Review) -> Level:
    subject = review.subject
    return finish(read_level(subject.scene, subject.view_layer, review.options, subject.scope, meshes=review.meshes))


def _take_changes(review: Review) -> None:
    """Take the pending changes. They count as differences until a comparison clears them."""
    changes, review.changes = review.changes, Changes()
    review.differences.moved |= changes.moved
    review.differences.edited |= changes.edited
    review.differences.rearranged |= changes.rearranged or changes.by_time or not changes.names


def _note_differences(review: Review) -> None:
    _take_changes(review)
    refreshed = _refresh(review, review.differences)
    review.reshuffled = refreshed is None
    if refreshed is None:
        review.differences.moved |= _missing(review)
        return
    level, rows = refreshed
    views = [(review.level, level, rows)]
    if level.other and review.level.other:
        views.append((review.level.other, level.other, changed_bodies(review.level.other, level.other)[0]))
    bodies = [(old.bodies[row], new.bodies[row]) for old, new, rows in views for row in rows]
    review.differences = Changes(
        {new.object for _, new in bodies}, {new.object for old, new in bodies if new is not old}
    )


def _missing(review: Review) -> set[str]:
    """The listed objects that were deleted, renamed or hidden."""
    present, view_layer = scene_objects(review.subject.scene), review.subject.view_layer
    bodies = {side.body.object: side.body for f in review.result.findings for side in (f.a, f.b) if side}
    return {
        name
        for name, body in bodies.items()
        if name not in present or not (body.collider_of or present[name].visible_get(view_layer=view_layer))
    }


def _recheck(review: Review, *, by_time: bool) -> Task[None]:
    """One step of live mode: read the changed objects and check them again."""
    scene, options, began = review.subject.scene, review.options, time.perf_counter()
    _take_changes(review)
    conditions = conditions_of(scene, options) if review.resettled else review.conditions
    identities, same_objects = review.identities, not (review.differences.rearranged or review.reshuffled)
    refreshed = None if review.resettled else _refresh(review, review.differences, same_objects=same_objects)
    gone: set[str] = set()
    if refreshed:
        level, rows = refreshed
    else:
        level, identities = _read(review), identities_in(scene)
        rows, gone = changed_bodies(review.level, level)
    changed = bool(len(rows) or not refreshed or level.other is not review.level.other)
    for each in review.parts.values():
        each.edited |= changed and not by_time
    if review.resettled:
        review.measured = yield from check_level(level, options, judge=review.judge, checks=quick_checks(options))
        review.measured.seconds = time.perf_counter() - began
        review.result = review.triaged()
    elif changed:
        _take_up(review, (yield from recheck_level(review.measured, level, options, rows, gone, judge=review.judge)))
    review.level, review.identities, review.conditions = level, identities, conditions
    review.differences, review.reshuffled, review.resettled = Changes(), False, False


def _take_up(review: Review, update: Update) -> None:
    """Only what was found anew goes through the rules and acceptances."""
    if review.parts or review.options.all:
        review.measured = update.result
        review.result = review.triaged()
        return
    measured, findings = update.result, update.result.findings
    if review.options.rules or review.acceptances:
        shown = apply_rules(replace(measured, findings=update.found), review.options, warn=False)
        findings = update.applied(review.result.findings, apply_acceptances(shown, review.acceptances).findings)
    about_rules = [line for line in review.result.warnings if line not in review.measured.warnings]
    review.measured = measured
    review.result = replace(
        measured,
        findings=findings,
        warnings=list(dict.fromkeys([*measured.warnings, *about_rules])),
        hidden_by_rules=len(measured.findings) - len(findings),
    )


def _follow_sweep(review: Review) -> Task[None]:
    """Mark a sweep out of date for the user's edits, but not for a change of frame."""
    changes, review.changes = review.changes, Changes()
    refreshed = _refresh(review, changes)
    level = refreshed[0] if refreshed else _read(review)
    if changes.by_user:
        rows, gone = (refreshed[1], set()) if refreshed else changed_bodies(review.level, level)
        names = {level.bodies[row].object for row in rows}
        if level.other and review.level.other:
            rows, lost = changed_bodies(review.level.other, level.other)
            names, gone = names | {level.other.bodies[row].object for row in rows}, gone | lost
        names |= {body.object for body in review.level.all_bodies if body.label in gone}
        review.differences.moved |= _changed_by_user(review, changes, names)
        review.reshuffled |= changes.keys
    review.level = level
    review.overlapping = yield from _overlapping(review, level)


def _changed_by_user(review: Review, changes: Changes, different: set[str]) -> set[str]:
    if not (changes.handled or different):
        return set()
    present = scene_objects(review.subject.scene)
    if changes.by_time:
        different = (different & changes.handled) | (different - present.keys())
    # A path or a driver may have changed on other frames only.
    handled = changes.handled & {body.object for body in review.level.bodies} & present.keys()
    return different | {name for name in handled if _may_move(present[name])}


def _may_move(obj: bpy.types.Object) -> bool:
    rigged = any(modifier.type == "ARMATURE" for modifier in obj.modifiers)
    return bool(obj.animation_data or obj.constraints or rigged or (obj.parent and _may_move(obj.parent)))


def _overlapping(review: Review, level: Level) -> Task[dict[Finding, Finding]]:
    """Each collision that covers the level's frame, with the marks that it has on that frame."""
    current = {
        tuple(finding.labels): finding
        for finding in review.result.findings
        if finding.stretch and finding.stretch.start <= level.frame <= finding.stretch.end
        if finding.kind is Kind.COLLISION
    }
    if not current:
        return {}
    movers = {finding.a.body.label for finding in current.values()}
    rows = np.flatnonzero([body.label in movers for body in level.bodies])
    found = yield from check_level(level, review.options, judge=review.judge, only=rows, checks=[PAIRS])
    return {
        current[key]: replace(finding, kind=Kind.COLLISION)
        for finding in found.findings
        if (key := tuple(finding.labels)) in current
    }
