"""Sweeping each clip in turn, into one result."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import bpy

from ....core.base.messages import Message
from ....core.level.errors import MAX_FINDINGS, require_within
from ....core.level.findings import Finding, Result, rank
from ....core.level.options import Options
from ....core.level.verdict import SWEEP, Swept
from ....core.tasks import Task, part
from ..placements import scene_objects
from ..scope import Scope
from .actions import every_clip
from .ranges import with_influences


def sweep_clips(
    sweep: Callable[[Options], Task[Result]], scene: bpy.types.Scene, options: Options, scope: Scope
) -> Task[Result]:
    """Sweep every clip that moves something in the scope. What no clip moves is listed once."""
    clips, ownerless = every_clip(scene)
    influences = {name: with_influences([obj]) for name, obj in scene_objects(scene).items()}
    moved = {
        clip: {name for name, blocks in influences.items() if not blocks.isdisjoint(players)}
        for clip, players in clips.items()
    }
    moved = {clip: names for clip, names in moved.items() if scope.objects is None or names & scope.objects}
    options = replace(options, all_clips=False)
    results: dict[str, Result] = {}
    for number, clip in enumerate(moved):
        results[clip] = yield from part(
            sweep(replace(options, action=clip)), number / len(moved), (number + 1) / len(moved)
        )
        require_within(
            sum(len(each.findings) for each in results.values()), MAX_FINDINGS, "findings", "Sweep one clip."
        )
    result = _joined(results, moved) if results else (yield from sweep(replace(options, action=None)))
    result.warnings += [
        Message(
            'The action "{name}" was not swept, since nothing says which object plays it. Stash it in the NLA.',
            name=name,
        )
        for name in ownerless
    ]
    return result


def _joined(results: dict[str, Result], moved: dict[str, set[str]]) -> Result:
    runs = list(results.values())
    ends = [end for run in runs for end in run.frames or ()]
    unchecked = [
        entry
        if entry.start is None
        else replace(entry, reason=Message("{reason} (in {source})", reason=entry.reason, source=clip))
        for clip, run in results.items()
        for entry in run.unchecked
    ]
    swept = [outcome.moved for run in runs if isinstance(outcome := run.outcomes[SWEEP], Swept)]
    clips = {"clips": list(results)}
    return replace(
        runs[0],
        findings=sorted(_findings(results, moved), key=rank),
        unchecked=list(dict.fromkeys(unchecked)),
        warnings=list(dict.fromkeys(warning for run in runs for warning in run.warnings)),
        pairs=max(run.pairs for run in runs),
        frames=(min(ends), max(ends)),
        summaries=runs[0].summaries | clips,
        outcomes=runs[0].outcomes | {SWEEP: Swept(moved=frozenset[str]().union(*swept), summaries=clips)},
    )


def _findings(results: dict[str, Result], moved: dict[str, set[str]]) -> Iterator[Finding]:
    in_some_clip, seen = set[str]().union(*moved.values()), set[str]()
    for clip, result in results.items():
        earlier = set(seen)
        for finding in result.findings:
            objects = {side.body.object for side in (finding.a, finding.b) if side}
            if objects & moved[clip]:
                yield replace(finding, clip=clip)
            elif objects.isdisjoint(in_some_clip) and finding.id not in earlier:
                seen.add(finding.id)
                # What moves may follow the clip all the same, through a driver.
                yield replace(finding, clip=clip) if finding.stretch or finding.closest_frame is not None else finding
