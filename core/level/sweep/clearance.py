"""The closest approach of moving pairs, by branch and bound over time."""

from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, chunks, unique_inverse
from ...base.tolerances import PATH_FIT, inclusive
from ...base.vectors import length
from ...mesh.collisions import Verdict
from ...tasks import Work
from ..filters import pair_clearances, required_clearances
from ..findings import Finding, Kind
from ..options import Options
from ..pairs import finding_of
from .motion_bounds import (
    SAFETY,
    bound_deforming,
    bound_motion,
    bound_rigid,
    indivisible,
    probe_times,
    seen_from,
    too_brief,
)
from .samples import MEMORY_BUDGET, Samples
from .snapshots import Snapshots
from .spans import Spans, pair_keys

# Once a pair is known to be too near, another approach counts if it is closer by this fraction of the clearance.
_CLOSER = 0.01
_MOST_SPANS = 20_000  # For one pair in one block, besides its whole steps.
_SPANS_AT_ONCE = 8192
_SAME_GAP = 1e-6  # Metres. Of gaps that differ by less, the earliest is the closest.


@dataclass(frozen=True)
class _Approaches(Table):
    """Spans in which a pair may come closer than it has."""

    pair: Ints
    times: Floats  # (2, n)
    gaps: Floats  # (2, n) At least this wide then; NaN if not yet measured.
    fitted: Bools  # The samples follow both bodies closely enough.


@dataclass(frozen=True)
class _Bounds(Table):
    travel: Floats  # No two points close in by more along their chords.
    margin: Floats  # How far the true paths may be from those.
    box_gap: Floats  # The bodies are never closer.
    unbounded: Bools
    fitted: Bools
    hidden: Bools
    visibility_changes: Bools
    topology_changes: Bools


class ClearanceTracker:
    """Keeps each moving pair's closest approach within its clearance, block after block."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._closest: dict[int, Finding] = {}

    def findings(self, overlapping: Set[int]) -> list[Finding]:
        """As at rest, a pair that overlaps is not also near, and one that touches is near only if a rule says so."""
        return [f for key, f in self._closest.items() if key not in overlapping and f.kind is Kind.NEAR]

    def enter(self, samples: Samples, snapshots: Snapshots, spans: Spans, overlapping: Set[int]) -> Work[Spans]:
        """Search the steps in which pairs move, but for the pairs with these keys. Returns what stays undecided."""
        bodies, options = samples.animated.level.bodies, self._options
        wanted = pair_clearances(bodies, spans.bodies[0], spans.bodies[1], options) > 0
        spans = spans[wanted & ~np.isin(pair_keys(spans.bodies), list(overlapping))]
        if not len(spans):
            return spans
        firsts, numbers = unique_inverse(pair_keys(spans.bodies))
        pairs = spans.bodies[:, firsts]
        keys, clearances = pair_keys(pairs).tolist(), pair_clearances(bodies, pairs[0], pairs[1], options)
        earlier = np.array([self._closest[key].distance if key in self._closest else np.inf for key in keys])
        search = _Search(samples, snapshots, pairs, clearances, earlier, options.tolerance)
        undecided = yield from search.run(numbers, spans.times)

        rows = np.flatnonzero(np.isfinite(search.when))
        pairs, times = pairs[:, rows], search.when[rows]
        found = yield from snapshots.collide(pairs, times, clearance=clearances[rows])
        required = required_clearances(bodies, pairs[0], pairs[1], options) > 0
        for row in np.flatnonzero(found.verdict != Verdict.CLEAR).tolist():
            time, near = float(times[row]), found.verdict[row] == Verdict.NEAR or required[row]
            a, b = (samples.side(body, time) for body in pairs[:, row].tolist())
            self._closest[keys[rows[row]]] = replace(
                finding_of(found, row, a, b, time),
                kind=Kind.NEAR if near else Kind.TOUCHING,
                distance=float(search.best[rows[row]]),
                depth=None,
                area=None,
                closest_frame=time,
            )
        return undecided


class _Search:
    """Cuts spans at their probes until none can hold a closer approach than the `best`, which is at `when`."""

    def __init__(
        self, samples: Samples, snapshots: Snapshots, pairs: Ints, clearances: Floats, earlier: Floats, tolerance: float
    ) -> None:
        self._samples, self._snapshots, self._tolerance = samples, snapshots, tolerance
        self._pairs, self._clearances = pairs, clearances
        self.best, self.when = earlier.copy(), np.full(len(earlier), -np.inf)

    def run(self, numbers: Ints, times: Floats) -> Work[Spans]:
        spans = _Approaches(numbers, times, np.full(times.shape, np.nan), np.zeros(len(numbers), dtype=bool))
        budget = np.bincount(numbers) + _MOST_SPANS
        undecided = [spans[np.arange(0)]]
        while len(spans):
            budget -= np.bincount(spans.pair, minlength=len(budget))
            spent = (budget[spans.pair] < 0) | (~spans.fitted & (self._samples.bytes > 2 * MEMORY_BUDGET))
            undecided.append(spans[spent])
            spans, pieces = spans[~spent], [spans[np.arange(0)]]
            for part in chunks(len(spans), _SPANS_AT_ONCE):
                cut, unknown = yield from self._refine(spans[np.arange(part.start, part.stop)])
                pieces.append(cut)
                undecided.append(unknown)
            spans = _Approaches.joined(pieces)
        left = _Approaches.joined(undecided)
        left = left[np.isinf(self.best[left.pair])]
        return Spans.new(self._pairs[:, left.pair], left.times)

    def _refine(self, spans: _Approaches) -> Work[tuple[_Approaches, _Approaches]]:
        """The thirds of the spans that may hold a closer approach, and the spans that nothing bounds."""
        divisible = ~indivisible(*spans.times)
        times = probe_times(spans.times[0], spans.times[1], divisible & ~spans.fitted)
        yield from self._samples.take(times[1:3, divisible & ~spans.fitted].ravel())
        bounds = yield from _bound(self._samples, self._pairs[:, spans.pair], times, self._tolerance)
        possible = ~bounds.hidden & (bounds.unbounded | (bounds.box_gap < self._worth_finding(spans)))
        yield from self._measure(spans, possible, bounds.travel + bounds.margin)

        least = np.maximum((spans.gaps.sum(axis=0) - bounds.travel) / 2 - bounds.margin, bounds.box_gap)
        least = np.where(bounds.unbounded, 0, np.maximum(least, 0))
        possible &= least < self._worth_finding(spans)
        # Within an instant, a body goes straight or jumps: either way there is no time that could be asked about.
        cuttable = (divisible | spans.fitted) & (bounds.unbounded | (bounds.travel + bounds.margin > self._tolerance))
        cuttable &= ~too_brief(spans.times[0], spans.times[1], bounds.visibility_changes)
        cuttable &= divisible | ~bounds.unbounded
        rows = np.flatnonzero(possible & cuttable & ~bounds.topology_changes)
        unknown = np.full((2, len(rows)), np.nan)
        gaps = np.vstack([spans.gaps[0, rows], unknown, spans.gaps[1, rows]])
        thirds = _Approaches(
            np.tile(spans.pair[rows], 3),
            np.array([times[:3, rows].ravel(), times[1:, rows].ravel()]),
            np.array([gaps[:3].ravel(), gaps[1:].ravel()]),
            np.tile((spans.fitted | bounds.fitted)[rows], 3),
        )
        return thirds, spans[possible & bounds.topology_changes]

    def _worth_finding(self, spans: _Approaches) -> Floats:
        """The gap below which an approach in each span would change the answer."""
        best, clearance = self.best[spans.pair], self._clearances[spans.pair]
        beside_best = (spans.times == self.when[spans.pair]).any(axis=0)
        slack = np.where(beside_best, self._tolerance, np.maximum(self._tolerance, _CLOSER * clearance))
        # A pair that has not been measured yet counts up to the clearance itself.
        first = np.where(np.isnan(spans.gaps).any(axis=0), inclusive(clearance), clearance - self._tolerance)
        return np.where(np.isinf(best), first, best - slack)

    def _measure(self, spans: _Approaches, wanted: Bools, reach: Floats) -> Work[None]:
        """Fill in the gaps that the wanted spans lack, as far as `reach` beyond the clearance."""
        ends, rows = np.nonzero(np.isnan(spans.gaps) & wanted)
        if not len(rows):
            return
        (pair, times), places = np.unique([spans.pair[rows], spans.times[ends, rows]], axis=1, return_inverse=True)
        pair, places = pair.astype(np.intp), places.ravel()
        limit = np.zeros(len(pair))
        np.maximum.at(limit, places, self._clearances[spans.pair[rows]] + reach[rows])
        found = yield from self._snapshots.collide(self._pairs[:, pair], times, clearance=limit)
        clear = found.verdict == Verdict.CLEAR
        gaps = np.where(clear, limit, np.where(found.verdict > Verdict.TOUCHING, 0, np.nan_to_num(found.distance)))
        spans.gaps[ends, rows] = gaps[places]

        # The rows are in order of pair and time.
        near = np.flatnonzero(~clear & (gaps <= inclusive(self._clearances[pair])))
        least = self.best.copy()
        np.minimum.at(least, pair[near], gaps[near] + _SAME_GAP)
        near = near[(gaps[near] <= least[pair[near]]) & (least < self.best)[pair[near]]]
        closest = near[np.unique(pair[near], return_index=True)[1]]
        self.best[pair[closest]], self.when[pair[closest]] = gaps[closest], times[closest]


def _bound(samples: Samples, bodies: Ints, times: Floats, tolerance: float) -> Work[_Bounds]:
    """Bound (2, n) pairs over (4, n) times. Rigid ones are seen from the larger body, whose box then fits."""
    world, seen = [], []
    for own in bodies:
        world.append((yield from bound_motion(samples, own, times)))
    maps, rigid = [samples.maps(own, times) for own in bodies], ~(world[0].deformed | world[1].deformed)
    shown = world[0].shown & world[1].shown
    for own, own_maps, like in zip(bodies, maps, world, strict=True):
        seen.append(bound_rigid(samples, own, times, seen_from(maps[1], own_maps, rigid & shown.all(axis=0)), like))
        yield from bound_deforming(samples, own, times, seen[-1])
    (a, b), fit = seen, PATH_FIT * tolerance
    (low_a, high_a), (low_b, high_b) = a.swept_box(), b.swept_box()
    changes, reshaped = shown.any(axis=0) & ~shown.all(axis=0), a.topology_changes | b.topology_changes
    unbounded = a.unbounded(fit) | b.unbounded(fit) | changes | reshaped
    return _Bounds(
        travel=a.travel + b.travel,
        margin=SAFETY * (length(a.deviation) + length(b.deviation)),
        box_gap=length(np.maximum(np.maximum(low_a - high_b, low_b - high_a), 0)),
        unbounded=unbounded,
        fitted=~unbounded & (np.maximum(length(world[0].deviation), length(world[1].deviation)) <= fit),
        hidden=np.asarray(~shown.any(axis=0)),
        visibility_changes=np.asarray(changes),
        topology_changes=reshaped,
    )
