"""The check of a level at rest."""

from collections.abc import Callable, Sequence

import numpy as np

from ..base.arrays import Bools, Ints, chunks, mask_of
from ..tasks import Progress, Task, part
from ..triage.rules import body_clearances, pair_clearances, required_clearances
from .bodies import Level
from .findings import Finding, Kind, Result, rank
from .floating import find_floating
from .judge import Judge
from .limits import MAX_BODIES, MAX_FINDINGS, require_within
from .options import Options
from .precision import inclusive, resolution
from .stage import Stage
from .verdicts import CLEAR, CODE, Verdicts

_PAIRS_AT_ONCE = 100_000
_FINDINGS_AT_ONCE = 5_000
_IN_PARTS = "Check a part of the level at a time."


def check_level(
    level: Level,
    options: Options,
    *,
    judge: Judge | None = None,
    only: Ints | Sequence[int] | None = None,
    keep: Callable[[Ints, Ints], Bools] | None = None,
) -> Task[Result]:
    """Every finding at rest, worst first, before rules and acceptances.

    `judge` keeps trees for the next check. `only` limits the check to pairs with one of these bodies, and `keep`, given
    the two bodies of each pair, to those that it picks.
    """
    require_within(len(level.bodies), MAX_BODIES, "objects and instances", _IN_PARTS)
    stage = yield from part(Stage.of(level, options, judge or Judge()), 0, 0.05)
    if keep is None:
        stage.judge.tidy(stage.meshes)
    changed = None if only is None else mask_of(np.asarray(only, dtype=np.intp), len(level.bodies))
    margins = inclusive(body_clearances(level.bodies, options))
    pairs = yield from part(stage.close_pairs(level.focus if changed is None else changed, margins), 0.05, 0.1)
    if level.focus is not None:
        pairs = pairs[:, level.focus[pairs].any(axis=0)]
    if keep is not None:
        pairs = pairs[:, keep(pairs[0], pairs[1])]

    found = [(pairs[:, :0], Verdicts.clear(0))]
    for some in chunks(pairs.shape[1], _PAIRS_AT_ONCE):
        start, end = (0.1 + 0.8 * done / pairs.shape[1] for done in (some.start, some.stop))
        found.append((yield from part(_judged(stage, pairs[:, some]), start, end)))
        require_within(sum(len(verdicts) for _, verdicts in found), MAX_FINDINGS, "findings", _IN_PARTS)
    listed, verdicts = zip(*found, strict=True)
    findings = yield from part(_findings(stage, np.hstack(listed), Verdicts.joined(verdicts)), 0.9, 0.95)
    if options.floating:
        findings += yield from part(find_floating(stage, changed), 0.95, 1)
    return Result(
        level=level,
        findings=sorted(findings, key=rank),
        unchecked=[*level.unchecked, *stage.unchecked],
        warnings=[*level.warnings, *stage.warnings, *_precision_warnings(stage, pairs)],
        pairs=pairs.shape[1],
    )


def _judged(stage: Stage, pairs: Ints) -> Task[tuple[Ints, Verdicts]]:
    """The pairs that are to be listed, and their verdicts."""
    bodies, options, (first, second) = stage.level.bodies, stage.options, pairs
    a, b = yield from part(stage.place(first, second), 0, 0.3)
    clearances = pair_clearances(bodies, first, second, options)
    verdicts = yield from part(stage.judge.verdicts(a, b, options.tolerance, clearances, options.touching), 0.3, 1)
    touching = verdicts.kind == CODE[Kind.TOUCHING]
    if not options.touching:
        verdicts.kind[touching] = CLEAR
    verdicts.kind[touching & (required_clearances(bodies, first, second, options) > 0)] = CODE[Kind.NEAR]
    return pairs[:, verdicts.kind != CLEAR], verdicts[verdicts.kind != CLEAR]


def _findings(stage: Stage, pairs: Ints, verdicts: Verdicts) -> Task[list[Finding]]:
    sides = {body: stage.side(body) for body in np.unique(pairs).tolist()}
    findings = []
    for row, (first, second) in enumerate(pairs.T.tolist()):
        findings.append(verdicts.finding(row, sides[first], sides[second], stage.level.frame))
        if len(findings) % _FINDINGS_AT_ONCE == 0:
            yield Progress("Listing findings", row / len(verdicts))
    return findings


def _precision_warnings(stage: Stage, pairs: Ints) -> list[str]:
    bodies = pairs.ravel()
    widths = resolution(np.maximum(-stage.low[bodies], stage.high[bodies]).max(axis=1, initial=0))
    if not (widths > stage.options.tolerance).any():
        return []
    farthest = stage.level.bodies[bodies[widths.argmax()]].object
    return [
        f'The tolerance was widened to as much as {widths.max() * 1000:.3g} mm, at "{farthest}": '
        "that far from the origin, positions are no more precise"
    ]
