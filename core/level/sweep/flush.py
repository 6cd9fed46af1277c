"""Moving pairs that z-fight or are doubled on some frame. They do not overlap, so no stretch shows them."""

from collections.abc import Iterable

import numpy as np

from ...base.arrays import Floats
from ...mesh.collisions import Verdict
from ...tasks import Work
from ..findings import Finding, Kind, rank
from ..pairs import finding_of
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans

_FLUSH_KINDS = Kind.Z_FIGHTING, Kind.DUPLICATE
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


def _worse(earlier: Finding, later: Finding) -> Finding:
    if earlier.kind is not later.kind:
        return min(earlier, later, key=rank)
    return later if (later.area or 0) > _LARGER * (earlier.area or 0) else earlier


def without_repeats(findings: Iterable[Finding], stretches: Iterable[Finding]) -> list[Finding]:
    """Of findings on single frames, those outside their pair's stretches; and of the flush ones, each pair's worst."""
    during: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for finding in stretches:
        assert finding.stretch is not None
        during.setdefault(tuple(finding.labels), []).append((finding.stretch.start, finding.stretch.end))
    kept: dict[object, Finding] = {}
    for finding in findings:
        pair = tuple(finding.labels)
        if finding.is_local or not any(start <= finding.frame <= end for start, end in during.get(pair, ())):
            key = pair if finding.kind in _FLUSH_KINDS and not finding.is_local else finding
            kept[key] = _worse(kept.get(key, finding), finding)
    return list(kept.values())
