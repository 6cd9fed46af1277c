"""Tunneling that only a baked rotation causes, by going the long way round between two frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.arrays import Ints
from ...base.messages import Message
from ...ccd.paths import Paths
from ...tasks import Task
from ..bodies import Body, Level
from ..cache import WorldCache
from ..findings import Finding, Kind, Result
from ..options import Options
from .animation import Animation, Moment, Surface, Timeline
from .run import sweep_level

WRAPPED_TURN = "wrapped_turn"


class Wrap(NamedTuple):
    """Between two keys, an object or one of its bones turns by more than half a turn: 179° to -179°, or q to -q."""

    object: str
    start: float
    end: float


def explain_wraps(
    result: Result, animation: Animation, wraps: Sequence[Wrap], options: Options, judge: WorldCache | None = None
) -> Task[None]:
    """Give its reason to each tunneling during a wrap that is gone when the pair is swept the short way."""
    tunneling = [row for row, finding in enumerate(result.findings) if finding.kind is Kind.TUNNELING]
    frames = np.array([result.findings[row].frame for row in tunneling])
    culprits: dict[str, Wrap] = {}
    for wrap in wraps:
        rows = [tunneling[place] for place in np.flatnonzero((frames >= wrap.start) & (frames < wrap.end))]
        if not (rows := [row for row in rows if _follows(result.findings[row], wrap.object)]):
            continue
        involved = {body for row in rows for body in _bodies(result.findings[row])}
        short = _ShortWay(result.level, np.flatnonzero([b in involved for b in result.level.bodies]), animation, wrap)
        swept = yield from sweep_level(short.level, short, options, judge=judge)
        remaining = [finding.labels for finding in swept.findings if finding.stretch]
        for row in rows:
            if result.findings[row].labels not in remaining and not swept.unchecked:
                result.findings[row] = replace(result.findings[row], reason=WRAPPED_TURN)
                culprits.setdefault(wrap.object, wrap)
    result.warnings += [
        Message(
            'The baked rotation of "{name}" wraps between frames {start:g} and {end:g}, so Blender turns it the long '
            "way round. An engine would take the short way, and not tunnel there",
            name=name,
            start=start,
            end=end,
        )
        for name, start, end in culprits.values()
    ]


def _bodies(finding: Finding) -> list[Body]:
    return [side.body for side in (finding.a, finding.b) if side]


def _follows(finding: Finding, name: str) -> bool:
    return any(name == body.object or name in body.parents for body in _bodies(finding))


class _ShortWay:
    """Some bodies of a level, which go from one end of a wrap to the other by the shortest arc."""

    def __init__(self, level: Level, bodies: Ints, animation: Animation, wrap: Wrap) -> None:
        whole = animation.timeline
        self.timeline = Timeline(max(wrap.start, whole.first), min(wrap.end, whole.last), whole.fps)
        self.movers: Ints = np.flatnonzero(np.isin(bodies, animation.movers))
        self._start, self._duration = wrap.start, wrap.end - wrap.start
        columns = np.flatnonzero(np.isin(animation.movers, bodies))
        ends = animation.at(wrap.start), animation.at(wrap.end)
        self._paths = Paths.between(*(end.poses[columns] for end in ends))
        self._shown = (ends[0].shown & ends[1].shown)[columns]
        self._surfaces = {
            row: [end.surfaces.get(body) or _at_rest(level.bodies[body]) for end in ends]
            for row, body in enumerate(bodies.tolist())
            if any(body in end.surfaces for end in ends)
        }
        poses = level.poses[bodies]
        poses[self.movers] = self.at(self.timeline.first).poses
        self.level = Level([level.bodies[body] for body in bodies], poses, frame=self.timeline.first)

    def at(self, frame: float) -> Moment:
        fraction = (frame - self._start) / self._duration
        surfaces = {
            row: Surface(start.vertices + fraction * (end.vertices - start.vertices), start.triangles)
            if start.triangles is end.triangles
            else start
            for row, (start, end) in self._surfaces.items()
        }
        return Moment(self._paths.poses_at(fraction), self._shown, surfaces)


def _at_rest(body: Body) -> Surface:
    return Surface(body.mesh.vertices, body.mesh.triangles)
