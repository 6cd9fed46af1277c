"""Turning stretches of overlap into findings: where, how deep, how fast, and what a game's ticks see of them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.arrays import Floats, Ints, chunks
from ...base.tolerances import inclusive
from ...base.vectors import closest_fraction, dot, length, ratio
from ...mesh.collisions import Verdict
from ...tasks import Work
from ..findings import Finding, Kind, Side, Stretch
from ..pairs import finding_of
from .animation import Timeline, snapped
from .cropping import nearest_triangle
from .motion_bounds import indivisible
from .overlaps import OverlapRun
from .samples import MEMORY_BUDGET, Samples
from .snapshots import Snapshots

# Where in a stretch its depth is measured first. Each later round looks to both sides of the deepest, half as far.
_DEPTH_FRACTIONS = np.array([0.25, 0.5, 0.75])
_DEPTH_ROUNDS = 2
_FINDINGS_AT_ONCE = 64
_PATH_POINTS = 17
_ENDS_AND_PROBES = 4
_STRAIGHT = 0.002  # Of a path's length: a pixel or two when it is framed.
# A stretch that starts on a key starts at that key's float32 time, which may miss a tick by this fraction of a frame.
_ON_A_TICK = 1e-6


@dataclass(frozen=True)
class Ticks:
    """The moments at which a game would test for collisions."""

    origin: float
    period: float  # In frames.

    @classmethod
    def of(cls, timeline: Timeline, rate: float | None) -> Self:
        """Whole frames, or `rate` a second from the first frame."""
        return cls(0, 1) if rate is None else cls(timeline.first, timeline.fps / rate)

    def missed(self, start: float, end: float) -> tuple[float, float] | None:
        """The ticks on either side of a stretch, or None if one falls within it."""
        following = math.ceil((start - _ON_A_TICK - self.origin) / self.period)
        before, after = (self.origin + number * self.period for number in (following - 1, following))
        return None if after <= end + _ON_A_TICK else (before, after)


def first_findings(samples: Samples, snapshots: Snapshots, bodies: Ints, times: Floats) -> Work[list[Finding]]:
    """A finding for each pair as it is at its time, with the faster body first. Its stretch has no length yet."""
    verdicts = yield from snapshots.collide(bodies, times, touching=True)
    findings = []
    for part in chunks(len(times), _FINDINGS_AT_ONCE):
        sides = [samples.sides(own, times[part]) for own in bodies[:, part]]
        for row in np.flatnonzero(verdicts.verdict[part] == Verdict.CLEAR).tolist():
            verdicts.verdict[part][row], verdicts.point[:, part][:, row] = Verdict.INTERSECTING, _middle(sides[0][row])
        of_a, of_b = (
            _velocities(samples, own, times[part], seen, verdicts.point[:, part].T)
            for own, seen in zip(bodies[:, part], sides, strict=True)
        )
        verdicts.swapped[part] = length(of_b.T) > length(of_a.T)
        speeds = length((of_b - of_a).T) * samples.animated.timeline.fps
        normals = verdicts.normal[:, part]
        along = np.abs(dot((of_b - of_a).T, normals)) * samples.animated.timeline.fps
        closing = np.where(normals.any(axis=0), along, speeds)
        for row, (a, b, time, speed, closes) in enumerate(
            zip(*sides, times[part].tolist(), speeds.tolist(), closing.tolist(), strict=True), part.start
        ):
            finding, stretch = finding_of(verdicts, row, a, b, time), Stretch(time, time, speed, closing_speed=closes)
            findings.append(replace(finding, depth=finding.depth or 0.0, distance=None, area=None, stretch=stretch))
        yield
    return findings


def greatest_depths(samples: Samples, snapshots: Snapshots, overlaps: list[OverlapRun]) -> Work[tuple[Floats, Floats]]:
    """The greatest depth among the latest snapshots of each overlap and a few moments between them, and its time."""
    bodies = np.reshape([overlap.bodies for overlap in overlaps], (-1, 2)).T.astype(np.intp)
    summaries = [(o.times[0], o.times[-1], o.times[o.depths.argmax()], o.depths.max()) for o in overlaps]
    start, end, best, least = np.reshape(summaries, (-1, 4)).T
    columns, depths, step = np.arange(len(overlaps)), np.zeros(len(overlaps)), (end - start) / 4
    sampled = best
    times = np.vstack([best, start + _DEPTH_FRACTIONS[:, None] * (end - start)])
    for _ in range(_DEPTH_ROUNDS):
        times = np.clip(_onto_samples(samples, times, step / 4), start, end)
        pairs = np.tile(bodies, len(times))
        found, upper = yield from snapshots.bounds(pairs, times.ravel())
        least = np.maximum(least, np.maximum(depths, found.reshape(times.shape).max(axis=0)))
        # Only a moment that may be deeper than the deepest so far is worth measuring.
        rows = np.flatnonzero(upper > inclusive(np.tile(least, len(times))))
        found[rows] = np.nan_to_num((yield from snapshots.collide(pairs[:, rows], times.ravel()[rows])).depth)
        found = np.vstack([depths, found.reshape(times.shape)])
        deepest = found.argmax(axis=0)
        best, depths, step = np.vstack([best, times])[deepest, columns], found[deepest, columns], step / 2
        times = np.array([best - step, best + step])
    return np.maximum(depths, least), np.where(inclusive(depths) >= least, best, sampled)


def completed(samples: Samples, ticks: Ticks, finding: Finding, overlap: OverlapRun, *, deep: bool) -> Work[Finding]:
    """Give a first contact its stretch and its kind. No tick rate catches one that is never `deep`."""
    assert finding.stretch is not None and finding.b is not None
    start, end, animated = overlap.start, overlap.end, samples.animated
    stretch = replace(finding.stretch, start=start, end=end)
    if (missed := ticks.missed(start, end)) is None:
        return replace(finding, kind=Kind.COLLISION, stretch=stretch)
    bodies = sorted(overlap.bodies, key=lambda body: animated.level.bodies[body] is not finding.a.body)
    before, after = max(missed[0], animated.timeline.first), min(missed[1], animated.timeline.last)
    times = snapped(np.linspace(before, after, _PATH_POINTS))
    yield from samples.take(times[[0, -1]])
    # Each sample evaluates every mover, so a path that is known to be straight gets no more.
    known = samples.times[(samples.times >= times[0]) & (samples.times <= times[-1])]
    if samples.bytes < MEMORY_BUDGET and not _is_straight(_path(samples, bodies[0], finding, known)):
        yield from samples.take(times)
    ghosts = [
        samples.side(body, time)
        for body in bodies
        for time in (times[0], times[-1])
        if animated.column[body] >= 0 and samples.flags(np.array([body]), np.array([time]))[0][0]
    ]
    stretch = replace(
        stretch,
        tick_before=missed[0],
        tick_after=missed[1],
        safe_tick_rate=animated.timeline.fps / (end - start) if deep and end > start else None,
        ghosts=tuple(ghosts),
        path=_path(samples, bodies[0], finding, times),
    )
    return replace(finding, kind=Kind.TUNNELING, stretch=stretch)


def _path(samples: Samples, body: int, finding: Finding, times: Floats) -> Floats:
    shown, _ = samples.flags(np.full(len(times), body), times)
    return _track(samples, body, finding.a, np.array(finding.point), times[shown])


def _is_straight(path: Floats) -> bool:
    if len(path) < _ENDS_AND_PROBES:
        return False
    offsets, chord = (path - path[0]).T, (path[-1] - path[0])[:, None]
    astray = length(offsets - chord * closest_fraction(offsets, chord))
    return bool(astray.max() < _STRAIGHT * length(chord)[0])


def _onto_samples(samples: Samples, times: Floats, slack: Floats) -> Floats:
    """Move times onto nearby samples: during a long overlap the path is known exactly only at those."""
    following = samples.times[np.minimum(np.searchsorted(samples.times, times), len(samples.times) - 1)]
    return np.where(np.abs(following - times) <= slack, following, times)


def _middle(side: Side) -> Floats:
    middle: Floats = side.pose[:3, :3] @ side.mesh.vertices.mean(axis=0) + side.pose[:3, 3]
    return middle


def _velocities(samples: Samples, bodies: Ints, times: Floats, sides: list[Side], points: Floats) -> Floats:
    """The velocity, per frame, of the part of each body at its point, (n, 3): as it arrives, unless it jumped there."""
    places = np.searchsorted(samples.times, times) + np.array([[-1], [0], [1]])
    before, now, after = around = samples.times[np.clip(places, 0, len(samples.times) - 1)]
    shown, deformed = (flags.reshape(3, -1) for flags in samples.flags(np.tile(bodies, 3), around.ravel()))
    # Samples come that close only at a jump, or where they have to follow great speed.
    arrives = shown[0] & shown[1] & (before < now) & ~((now == times) & indivisible(before, now))
    ends = np.where(arrives, around[:2], around[1:])
    known = arrives | shown[1] & shown[2] & (now < after)

    poses = np.array([side.pose for side in sides])
    local = np.linalg.pinv(poses[:, :3, :3]) @ (points - poses[:, :3, 3])[..., None]
    change = samples.poses(bodies, ends[1]) - samples.poses(bodies, ends[0])
    moves = (change[..., :3] @ local)[..., 0] + change[..., 3]
    for row in np.flatnonzero(known & deformed.any(axis=0)).tolist():
        moves[row] = np.diff(_track(samples, bodies[row], sides[row], points[row], ends[:, row]), axis=0)[0]
    return ratio(moves, ((ends[1] - ends[0]) * known)[:, None])


def _track(samples: Samples, body: int, side: Side, point: Floats, times: Floats) -> Floats:
    """(k, 3): where the part of a body that is at `point` in `side` is at these times."""
    bodies = np.full(len(times), body)
    local = np.linalg.pinv(side.pose[:3, :3]) @ (point - side.pose[:3, 3])
    if side.mesh is samples.animated.meshes[body] and not samples.flags(bodies, times)[1].any():
        track: Floats = samples.poses(bodies, times) @ np.append(local, 1)
        return track
    triangle, nearest = nearest_triangle(side.mesh.vertices, side.mesh.triangles, local)
    first, *others = side.mesh.vertices[triangle]
    fractions = np.linalg.pinv(np.transpose(others - first)) @ (nearest - first)
    weights = np.append(1 - fractions.sum(), fractions)
    surfaces = [samples.surface(body, time).vertices for time in times.tolist()]
    alike = len(side.mesh.vertices)
    return np.reshape([weights @ each[triangle] if len(each) == alike else point for each in surfaces], (-1, 3))
