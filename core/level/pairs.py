"""The check of pairs at rest: what clips, is buried, doubled or too near."""

import math

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mask_of
from ..base.batching import Batches
from ..base.messages import Message
from ..base.tolerances import inclusive
from ..mesh.collisions import Collisions, Verdict
from ..tasks import Progress, Task, part
from .bodies import Level
from .errors import IN_PARTS, MAX_FINDINGS, require_within
from .filters import body_clearances, pair_clearances, required_clearances
from .findings import Finding, Kind, Marks, Outcome, Side, as_point
from .flush import apply_flush, is_usual
from .out_of_sight import bury_out_of_sight
from .sight import sight_depends_on
from .swallowed import with_swallowed
from .visibility import with_visible_areas
from .world import LevelWorld, Subset

_FIRST_PAIRS, _GROWTH, _PAIRS_AT_ONCE = 50, 8, 100_000
_FINDINGS_AT_ONCE = 5_000


def check_pairs(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    level, options, (changed, keep) = scene.level, scene.options, subset
    flush = 0 if is_usual(options.flush) else options.flush
    margins = inclusive(np.maximum(body_clearances(level.bodies, options), flush))
    pairs = yield from part(scene.candidate_pairs(level.focus if changed is None else changed, margins), 0, 0.05)
    if level.focus is not None:
        pairs = pairs[:, level.focus[pairs].any(axis=0)]
    if keep is not None:
        pairs = pairs[:, keep(pairs[0], pairs[1])]

    findings: list[Finding] = []
    tolerances, watched = np.zeros(pairs.shape[1]), _watched(scene)
    # Small batches cost more in all, so they are only for someone who waits for the first rows.
    batches = Batches(
        np.ones(len(tolerances), dtype=np.intp),
        _FIRST_PAIRS if scene.on_found else _PAIRS_AT_ONCE,
        largest=_PAIRS_AT_ONCE,
    )
    for some in batches:
        start, end = (0.05 + 0.92 * done / pairs.shape[1] for done in (some.start, some.stop))
        verdicts, to_watch = yield from part(_verdicts(scene, pairs[:, some]), start, end)
        watched[to_watch] = True
        tolerances[some], listed = verdicts.tolerance, verdicts.verdict != Verdict.CLEAR
        require_within(len(findings) + int(listed.sum()), MAX_FINDINGS, "findings", IN_PARTS)
        found = yield from part(_findings(scene, pairs[:, some][:, listed], verdicts[listed]), end, end)
        findings += found
        if scene.on_found:
            scene.on_found(found)
        batches.scale(_GROWTH)
    findings = yield from part(with_visible_areas(scene.world, with_swallowed(findings)), 0.97, 1)
    warnings = _precision_warnings(scene, pairs, tolerances)
    return Outcome(findings=findings, warnings=warnings, pairs=pairs.shape[1], memory=np.flatnonzero(watched))


def outdated_pairs(scene: LevelWorld, before: Level, changed: Bools) -> Bools:
    """What has changed, and the `_watched` bodies that it may have covered or uncovered."""
    outdated, rows, world = changed.copy(), np.flatnonzero(_watched(scene)), scene.world
    if scene.change:
        outdated[rows] |= sight_depends_on(world.low[rows], world.high[rows], scene.change.low, scene.change.high)
    return outdated


def _watched(scene: LevelWorld) -> Bools:
    """A body of each pair whose verdict, at the last check, depended on what could be seen."""
    if not scene.change:
        return np.zeros(len(scene.world), dtype=bool)
    rows = scene.change.successor[scene.change.outcomes["pairs"].memory]
    return mask_of(rows[rows >= 0], len(scene.world))


def _smaller(scene: LevelWorld, pairs: Ints) -> Ints:
    first, second = (scene.world.high[pairs] - scene.world.low[pairs]).sum(axis=2)
    smaller: Ints = np.where(first < second, pairs[0], pairs[1])
    return smaller


def _verdicts(scene: LevelWorld, pairs: Ints) -> Task[tuple[Collisions, Ints]]:
    """The verdict on each pair, which is clear unless it is to be listed, and the bodies that are to be `_watched`."""
    bodies, options, (first, second) = scene.level.bodies, scene.options, pairs
    split = 1 if is_usual(options.flush) else 0.7
    task = scene.collide(pairs, pair_clearances(bodies, first, second, options), options.touching or options.floating)
    found = yield from part(task, 0, split)
    if options.floating:
        scene.contacts.append((pairs, found.verdict >= Verdict.TOUCHING))
    enclosed = bury_out_of_sight(scene.world, pairs, found)
    if_seen = yield from part(apply_flush(scene, pairs, found), split, 1)
    touching = found.verdict == Verdict.TOUCHING
    if not options.touching:
        found.verdict[touching] = Verdict.CLEAR
    found.verdict[touching & (required_clearances(bodies, first, second, options) > 0)] = Verdict.NEAR
    return found, np.concatenate([enclosed, _smaller(scene, pairs[:, if_seen])])


def _findings(scene: LevelWorld, pairs: Ints, found: Collisions) -> Task[list[Finding]]:
    sides = {body: scene.side(body) for body in np.unique(pairs).tolist()}
    findings = []
    for row, (first, second) in enumerate(pairs.T.tolist()):
        findings.append(finding_of(found, row, sides[first], sides[second], scene.level.frame))
        if len(findings) % _FINDINGS_AT_ONCE == 0:
            yield Progress("Listing findings", row / len(found))
    return findings


def finding_of(found: Collisions, row: int, a: Side, b: Side, frame: float) -> Finding:
    """The finding for a row that is not clear."""
    swapped, normal, geometry = found.swapped[row], found.normal[:, row], found.geometry[row]
    depth, distance, area = (
        None if math.isnan(own[row]) else float(own[row]) for own in (found.depth, found.distance, found.area)
    )
    return Finding(
        kind=Kind[Verdict(found.verdict[row]).name],
        a=b if swapped else a,
        b=a if swapped else b,
        frame=frame,
        point=as_point(found.point[:, row]),
        depth=depth,
        distance=distance,
        area=area,
        normal=as_point(-normal if swapped else normal) if normal.any() else None,
        marks=Marks(lines=geometry.lines, faces=geometry.faces, patch=geometry.patch),
    )


def _precision_warnings(scene: LevelWorld, pairs: Ints, widths: Floats) -> list[str]:
    if not (widths > inclusive(scene.options.tolerance)).any():
        return []
    farthest = scene.level.bodies[pairs[0, widths.argmax()]].object
    return [
        Message(
            'The tolerance was widened to as much as {width:.3g} mm, at "{name}": '
            "that far from the origin, positions are no more precise",
            width=widths.max() * 1000,
            name=farthest,
        )
    ]
