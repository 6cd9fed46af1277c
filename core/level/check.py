"""The list of checks, and running them on a level: all of it, or again after a change."""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Ints, mask_of
from ..base.messages import Message, message_of
from ..tasks import Task, part
from .audit import check_importable, check_invisible_walls, check_uncovered
from .bodies import Level, Unchecked
from .cache import WorldCache
from .changes import Change, bodies_near, changed_bodies
from .coverage import check_coverage
from .errors import IN_PARTS, MAX_BODIES, MAX_FINDINGS, CheckError, require_within
from .findings import Finding, Marks, Outcome, Result, rank
from .floating import check_floating
from .options import Geometry, Options, Within
from .pairs import check_pairs, outdated_pairs
from .seams.check import check_seams, outdated_seams
from .sight import sight_depends_on
from .swallowed import Boxes
from .thin import check_thin, influence
from .verdict import NO_COLLIDERS, ONLY_A_PART, WALK, Skipped
from .visibility import with_visible_areas
from .walk import check_walk, player_of, walked_view
from .within.check import check_within, outdated_within
from .world import LevelWorld, Subset

_SETUP_FRACTION = 0.05  # Of the progress bar.


class Check(NamedTuple):
    name: str
    applies: Callable[[Options], object]
    run: Callable[[LevelWorld, Subset], Task[Outcome]]
    # Given the level as it was and the bodies that have changed since: the bodies whose findings are outdated, and are
    # to be checked again. None, as by default, is all of them.
    outdated: Callable[[LevelWorld, Level, Bools], Bools | None] = lambda scene, before, changed: None
    cost: float = 1.0  # Its share of the progress bar, against the others'.
    # The view that it is given, and that its `Subset` and `outdated` are about.
    view: Callable[[Options], Geometry] = lambda options: options.geometry
    both_views: bool = False  # It also asks that for the other.
    # In place of `outdated`: a finding depends only on what lies this near its `a`, beyond its own `distance`.
    radius: Callable[[Options], float] | None = None
    # Why it makes no sense on this level, if so. With `Options.all` it is then skipped.
    pointless: Callable[[LevelWorld], str | None] = lambda scene: None


def _without_colliders(scene: LevelWorld) -> str | None:
    return None if any(body.collider for body in scene.view(Geometry.COLLIDERS).level.bodies) else NO_COLLIDERS


def _unwalkable(scene: LevelWorld) -> str | None:
    player_of(scene.options)  # A player that makes no sense is an error on any level.
    return ONLY_A_PART if scene.level.partial else None


def _audit(name: str, run: Callable[[LevelWorld, Subset], Task[Outcome]], view: Geometry) -> Check:
    return Check(
        name,
        lambda options: options.audit_colliders,
        run,
        view=lambda _: view,
        both_views=True,
        radius=lambda options: options.fit,
        pointless=_without_colliders,
    )


PAIRS = Check("pairs", lambda options: options.sweep or not options.walk, check_pairs, outdated_pairs)
WALKING = Check(WALK, lambda options: options.walks, check_walk, cost=3, view=walked_view, pointless=_unwalkable)
CHECKS = [
    PAIRS,
    Check("within", lambda options: options.within is not Within.OFF, check_within, outdated_within),
    Check("seams", lambda options: options.seams, check_seams, outdated_seams, cost=0.5),
    Check("floating", lambda options: options.floating, check_floating, cost=0.2),
    _audit("invisible walls", check_invisible_walls, Geometry.COLLIDERS),
    _audit("uncovered", check_uncovered, Geometry.VISIBLE),
    _audit("bad colliders", check_importable, Geometry.COLLIDERS)._replace(cost=0.1),
    Check("thin", lambda options: options.projectile, check_thin, view=lambda _: Geometry.COLLIDERS, radius=influence),
    WALKING,
    Check("coverage", lambda options: True, check_coverage, cost=0.02),
]


def quick_checks(options: Options) -> list[Check]:
    """Without the walk, where that is one of all checks: it then has its own result, which changes do not renew."""
    return [check for check in CHECKS if check is not WALKING or not options.all]


def needs_other_view(options: Options) -> bool:
    """Whether a level that is checked with these options should have its `other` view."""
    options = options.in_effect()
    return any(c.both_views or c.view(options) is not options.geometry for c in CHECKS if c.applies(options))


def check_level(
    level: Level,
    options: Options,
    *,
    judge: WorldCache | None = None,
    only: Ints | Sequence[int] | None = None,
    keep: Callable[[Ints, Ints], Bools] | None = None,
    checks: Sequence[Check] = CHECKS,
    on_found: Callable[[list[Finding]], None] | None = None,
) -> Task[Result]:
    """Every finding at rest, worst first, before rules and acceptances.

    `judge` keeps trees for the next check. `only` limits the check to pairs with one of these bodies, and `keep`, given
    the two bodies of each pair, to those that it picks. Neither limits a check of the other view.
    `on_found` is given findings while the check runs, for a first look.
    """
    options = options.in_effect()
    subset = Subset(None if only is None else mask_of(np.asarray(only, dtype=np.intp), len(level.bodies)), keep)
    scene = replace((yield from _prepare(level, options, judge)), on_found=on_found)
    subsets = {c: Subset() if _has_other_view(c, scene) else subset for c in checks if c.applies(options)}
    outcomes = yield from _run(scene, subsets)
    return _result(scene, outcomes, sorted((f for outcome in outcomes.values() for f in outcome.findings), key=rank))


class Update(NamedTuple):
    """What a change did to a result."""

    result: Result
    found: list[Finding]  # Those of its findings that are new.
    outdated: Mapping[str, Set[str] | None]  # For each check, the labels whose old findings are gone. None: all.
    reviewed: Set[Marks] = frozenset()  # Those of the findings that are gone too, since more or less of them is seen.

    def applied(self, findings: Sequence[Finding], found: Sequence[Finding]) -> list[Finding]:
        """A ranked list, without what is outdated and with what was found."""
        stale = self.outdated
        kept = [
            f
            for f in findings
            if (labels := stale[f.check]) is not None
            if f.a.body.label not in labels and not (f.b and f.b.body.label in labels) and f.marks not in self.reviewed
        ]
        if len(found) * math.log2(len(kept) + 1) > len(kept):
            return sorted([*kept, *found], key=rank)
        for finding in found:
            bisect.insort(kept, finding, key=rank)
        return kept


def recheck_level(
    old: Result, level: Level, options: Options, changed: Ints, gone: Set[str], *, judge: WorldCache | None = None
) -> Task[Update]:
    """Bring what `check_level` gave with the same options up to date, with only the work that the change calls for.

    `changed` are the bodies of `level` that are new or different, and `gone` the labels of those that it has lost.
    """
    options = options.in_effect()
    scene = yield from _prepare(level, options, judge)
    change = Change.since(old, level, scene.world, changed)
    scene = replace(scene, change=change)
    changes, lost = [change], [gone]  # For the level's own view, and for its other.
    if scene.other and old.level.other:
        rows, missing = changed_bodies(old.level.other, scene.other.level)
        changes.append(Change.since(old, scene.other.level, scene.other.world, rows, other=True))
        lost.append(missing)
        scene = replace(scene, other=replace(scene.other, change=changes[1]))
    subsets = {check: Subset(_outdated(check, scene, old, changes)) for check in CHECKS if check.name in old.outcomes}
    outcomes = yield from _run(scene, subsets)
    found = [finding for outcome in outcomes.values() for finding in outcome.findings]
    outdated: dict[str, Set[str] | None] = dict.fromkeys(outcomes)
    for check, (bodies, _) in subsets.items():
        if bodies is not None and not isinstance(outcomes[check.name], Skipped):
            view, gone = scene.view(check.view(options)), lost[_has_other_view(check, scene)]
            stale = [view.level.bodies[row] for row in np.flatnonzero(bodies).tolist()]
            outdated[check.name] = gone | {body.label for body in stale}
            names = gone | {body.object for body in stale}
            before, now = old.outcomes[check.name], outcomes[check.name]
            now.unchecked += [item for item in before.unchecked if names.isdisjoint((item.object, item.other))]
            now.warnings, now.pairs = [*now.warnings, *before.warnings], before.pairs
            now.unchecked, now.warnings = list(dict.fromkeys(now.unchecked)), list(dict.fromkeys(now.warnings))
            now.summaries, now.layers = before.summaries | now.summaries, before.layers | now.layers
    flickering = [finding for finding in old.findings if finding.area and finding.check == PAIRS.name]
    again = yield from _remeasure_visibility(scene, change, Update(old, [], outdated).applied(flickering, []))
    update = Update(old, sorted(found + again, key=rank), outdated, {finding.marks for finding in again})
    result = _result(scene, outcomes, update.applied(old.findings, update.found))
    return update._replace(result=replace(result, seconds=old.seconds))


def _remeasure_visibility(scene: LevelWorld, change: Change, findings: Sequence[Finding]) -> Task[list[Finding]]:
    """Those of these z-fighting pairs that the change has covered or uncovered, with their new visible areas."""
    boxes = Boxes.of([finding.a for finding in findings])
    low, high = (boxes.centre - boxes.halves).T, (boxes.centre + boxes.halves).T
    near = [findings[row] for row in np.flatnonzero(sight_depends_on(low, high, change.low, change.high)).tolist()]
    again = yield from part(with_visible_areas(scene.world, near), 1, 1)
    return [now for then, now in zip(near, again, strict=True) if now.visible_area != then.visible_area]


def _outdated(check: Check, scene: LevelWorld, old: Result, changes: Sequence[Change]) -> Bools | None:
    view, other = scene.view(check.view(scene.options)), _has_other_view(check, scene)
    if isinstance(old.outcomes[check.name], Skipped):
        return None
    if check.radius is None:
        return check.outdated(view, (other and old.level.other) or old.level, changes[other].bodies)
    unchecked = {item.object for item in old.outcomes[check.name].unchecked}
    if unchecked and not unchecked <= {body.object for body in view.level.bodies}:
        return None  # That was said of the level as a whole.
    found = [finding for finding in old.findings if finding.check == check.name]
    causes = changes if check.both_views else [changes[other]]
    return bodies_near(causes, view.level, view.world, check.radius(scene.options), found)


def _has_other_view(check: Check, scene: LevelWorld) -> bool:
    return scene.other is not None and check.view(scene.options) is not scene.options.geometry


def _prepare(level: Level, options: Options, judge: WorldCache | None) -> Task[LevelWorld]:
    require_within(
        max(len(level.bodies), len((level.other or level).bodies)), MAX_BODIES, "objects and instances", IN_PARTS
    )
    return part(LevelWorld.of(level, options, judge), 0, _SETUP_FRACTION)


def _run(scene: LevelWorld, subsets: Mapping[Check, Subset]) -> Task[dict[str, Outcome]]:
    outcomes: dict[str, Outcome] = {}
    start, total = _SETUP_FRACTION, sum(check.cost for check in subsets)
    for check, subset in subsets.items():
        end = start + (1 - _SETUP_FRACTION) * check.cost / total
        outcome = yield from part(_outcome(check, scene.view(check.view(scene.options)), subset), start, min(end, 1))
        outcome.findings = [f if f.check == check.name else replace(f, check=check.name) for f in outcome.findings]
        outcomes[check.name], start = outcome, end
        require_within(sum(len(each.findings) for each in outcomes.values()), MAX_FINDINGS, "findings", IN_PARTS)
    return outcomes


def _outcome(check: Check, scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """Among all checks, one that cannot run does not stop the others."""
    if scene.options.all and (why := check.pointless(scene)):
        return Skipped(why=why)
    try:
        return (yield from check.run(scene, subset))
    except CheckError as error:
        if not scene.options.all:
            raise
        # So many pairs overlap that the level cannot be called clean.
        why = message_of(error)
        return Skipped(why=why, unchecked=[Unchecked(Message("Pairs"), why)] if check is PAIRS else [])


def _result(scene: LevelWorld, outcomes: Mapping[str, Outcome], findings: list[Finding]) -> Result:
    level, parts = scene.level, outcomes.values()
    views = [view for view in (scene, scene.other) if view]
    sources: list[Level | LevelWorld | Outcome] = [*(each for view in views for each in (view.level, view)), *parts]
    return Result(
        level=level,
        findings=findings,
        unchecked=list(dict.fromkeys(item for each in sources for item in each.unchecked)),
        warnings=list(dict.fromkeys(line for each in sources for line in each.warnings)),
        pairs=sum(each.pairs for each in parts),
        summaries={key: value for each in parts for key, value in each.summaries.items()},
        layers={key: layer for each in parts for key, layer in each.layers.items()},
        outcomes={name: replace(each, findings=[]) for name, each in outcomes.items()},
        boxes=np.concatenate([[view.world.low, view.world.high] for view in views], axis=1),
    )
