"""Moving pairs that z-fight, are doubled or hide one another on some frame. No stretch shows them: none overlaps."""

from collections.abc import Iterable

import numpy as np

from ...base.arrays import Floats
from ...base.tolerances import UNSEEN_GAP
from ...mesh.collisions import Collisions, Verdict
from ...mesh.convexity import is_convex
from ...tasks import Work
from ..findings import Finding, Kind, rank
from ..out_of_sight import bury_out_of_sight
from ..pairs import finding_of
from .motion_bounds import transformed_box
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans, pair_keys

_ONCE_A_PAIR = Kind.Z_FIGHTING, Kind.DUPLICATE, Kind.CONTAINED
_LARGER = 1.01  # Rounding must not make a later frame the worst.


def flush_findings(samples: Samples, snapshots: Snapshots, spans: Spans, steps: Floats) -> Work[list[Finding]]:
    """Judge the ends of these spans that are frames or keys and do not overlap. Each pair gives its worst."""
    ends, rows = np.nonzero(np.isin(spans.times, steps) & ~(spans.depths > 0))
    bodies, times = spans.bodies[:, rows], spans.times[ends, rows]
    _, distinct = np.unique(np.vstack([bodies, times]), axis=1, return_index=True)
    bodies, times = bodies[:, distinct], times[distinct]
    found = yield from snapshots.collide(bodies, times)
    flush = np.flatnonzero(np.isin(found.verdict, [Verdict.Z_FIGHTING, Verdict.DUPLICATE]))
    findings: dict[tuple[int, int], Finding] = {}
    for row in flush.tolist():
        (a, b), time = bodies[:, row].tolist(), float(times[row])
        finding = finding_of(found, row, samples.side(a, time), samples.side(b, time), time)
        findings[a, b] = _worse(findings.get((a, b), finding), finding)
        yield
    return list(findings.values())


def hidden_findings(samples: Samples, moved: Spans) -> Work[list[Finding]]:
    """What is out of sight in an open shell where a rigid pair comes to rest, as a coin under a lowered cover is."""
    animated, keys = samples.animated, pair_keys(moved.bodies)
    order = np.lexsort([moved.times[0], keys])
    moved, keys = moved[order], keys[order]
    rests = moved[(np.diff(keys, append=-1) != 0) | (moved.times[1] != np.roll(moved.times[0], -1))]
    shown, deformed = (f.reshape(2, -1) for f in samples.flags(rests.bodies.ravel(), np.tile(rests.times[1], 2)))
    (low, high), (outer_low, outer_high) = (
        transformed_box(samples.maps(own, rests.times[1:])[0], animated.centres[:, own], animated.halves[:, own])
        for own in rests.bodies
    )
    within = np.minimum(low - outer_low, outer_high - high).min(axis=0) >= -UNSEEN_GAP
    rests = rests[within & shown[0] & shown[1] & ~deformed[0] & ~deformed[1]]
    rests = rests[~is_convex((yield from animated.instances(rests.bodies[1])))]

    findings = []
    for time in np.unique(rests.times[1]).tolist():
        pairs, times = rests.bodies[:, rests.times[1] == time], np.full(len(animated.movers), time)
        found = Collisions.clear(pairs.shape[1])
        with animated.placed(samples.poses(animated.movers, times), samples.flags(animated.movers, times)[0]) as world:
            bury_out_of_sight(world, pairs, found)
        for row in np.flatnonzero(found.verdict).tolist():
            a, b = samples.sides(pairs[:, row], np.full(2, time))
            findings.append(finding_of(found, row, a, b, time))
        yield
    return findings


def _worse(earlier: Finding, later: Finding) -> Finding:
    if earlier.kind is not later.kind:
        return min(earlier, later, key=rank)
    return later if (later.area or 0) > _LARGER * (earlier.area or 0) else earlier


def without_repeats(findings: Iterable[Finding], stretches: Iterable[Finding]) -> list[Finding]:
    """Of findings on single frames, those outside their pair's stretches; and only the worst of each pair."""
    during: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for finding in stretches:
        assert finding.stretch is not None
        during.setdefault(tuple(finding.labels), []).append((finding.stretch.start, finding.stretch.end))
    kept: dict[object, Finding] = {}
    for finding in findings:
        pair = tuple(finding.labels)
        if finding.is_local or not any(start <= finding.frame <= end for start, end in during.get(pair, ())):
            key = pair if finding.kind in _ONCE_A_PAIR and not finding.is_local else finding
            kept[key] = _worse(kept.get(key, finding), finding)
    return list(kept.values())
