"""Cutting spans until every change between clear and overlapping is pinned between two snapshots.

Continuous detection proves that nothing happens in a span, or chooses the moments at which something may.
The verdict at rest alone says whether it does.
"""

from dataclasses import replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints, mask_of
from .convex import convex_misses
from .courses import indivisible
from .ends import pin_ends
from .inside import look_inside
from .meetings import Meetings, meet
from .motions import Motions, follow, unchanged
from .passages import Crossings
from .precision import SHORTEST_SPAN, SLACK
from .reach import too_brief
from .rounds import deepest_reach, rolls_clear, round_pairs
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans, Windows, pair_keys
from .work import Work

_SPANS_AT_ONCE = 4096
# Pairs of nodes that cost about as much as a snapshot, and as one that needs a new tree for a deforming body.
# The last look for a gap between a simple pair gets as many as that.
_VISITS, _MANY_VISITS = 600, 4000
# A span that overlaps at both ends is halved down to this share of the smaller body's size, and then only searched
# where no triangles pierce...
_SHORT_TRAVEL, _SHORT_TRAVEL_IF_SIMPLE = 1 / 8, 1 / 48
# ...if the path strays by less than this share.
_SLIGHT_BEND = 1 / 128
# Snapshots of a rigid pair are cheap if either has no more triangles than this.
_SIMPLE = 200
# A pair is given up after this many spans, and this many for each step in which it is near.
_PATIENCE, _PATIENCE_A_STEP = 5000, 1000


class Search:
    """Works through the spans of one block of time. What it finds is in `snapshots` and in these lists."""

    def __init__(self, samples: Samples, snapshots: Snapshots, tolerance: float) -> None:
        self._samples, self._snapshots, self._tolerance = samples, snapshots, tolerance
        self.moved: list[Spans] = []  # Whole steps in which a pair does not keep its relative pose and shape.
        self.crossings: list[Crossings] = []
        self.rebuilt: list[Spans] = []  # Only their ends were tested. The body whose topology changes comes first.
        self.undecided: list[Spans] = []
        self.widest_tolerance = tolerance
        self.rushed = False  # Some appearances were timed only roughly.

    def run(self, spans: Spans) -> Work[None]:
        keys, steps = np.unique(pair_keys(spans.bodies), return_counts=True)
        patience = _PATIENCE + _PATIENCE_A_STEP * steps
        whole_steps = True
        while len(spans):
            pairs = np.searchsorted(keys, pair_keys(spans.bodies))
            patience -= np.bincount(pairs, minlength=len(keys))
            self.undecided.append(spans[patience[pairs] < 0])
            spans = spans[patience[pairs] >= 0]
            pieces = [spans[np.arange(0)]]
            for first in range(0, len(spans), _SPANS_AT_ONCE):
                batch = spans[np.arange(first, min(first + _SPANS_AT_ONCE, len(spans)))]
                pieces += yield from self._examine(batch, whole_steps=whole_steps)
            spans, whole_steps = Spans.joined(pieces), False

    def _examine(self, spans: Spans, *, whole_steps: bool) -> Work[list[Spans]]:
        """Settle some spans, and return the pieces of the rest."""
        motions = yield from follow(self._samples, spans, self._tolerance)
        spans = replace(spans, fitted=motions.fitted)
        live = ~motions.absent
        if whole_steps:
            live &= ~unchanged(self._samples, spans, motions)
            self.moved.append(spans[live])
            self.widest_tolerance = float(motions.tolerance[live].max(initial=self.widest_tolerance))
        apart = live & motions.kept_apart()
        self._snapshots.note_clear(spans.bodies[:, apart], spans.times[:, apart].mean(axis=0))
        live &= ~apart & (spans.times[1] - spans.times[0] > SHORTEST_SPAN)
        spans, motions = spans[live], motions[np.flatnonzero(live)]
        rounded = (yield from round_pairs(self._samples.troupe, spans, motions)) & ~motions.broken
        broken, exact, smooth = map(np.flatnonzero, (motions.broken, rounded, ~motions.broken & ~rounded))
        smooth = smooth[~(yield from rolls_clear(self._samples, spans[smooth], motions[smooth]))]
        return [
            (yield from self._examine_broken(spans[broken], motions[broken])),
            *(yield from self._examine_round(spans[exact], motions[exact])),
            *(yield from self._examine_smooth(spans[smooth], motions[smooth])),
        ]

    def _examine_broken(self, spans: Spans, motions: Motions) -> Work[Spans]:
        """Close in on a jump. Nothing travels during one, so only its ends are tested."""
        rushed = too_brief(spans.times[0], spans.times[1], motions.blinks)
        final = indivisible(*spans.times) | spans.fitted | motions.rebuilt | rushed
        self.rushed |= bool(rushed.any())
        self.rebuilt.append(
            replace(spans, bodies=np.where(motions.a.rebuilt, spans.bodies, spans.bodies[::-1]))[motions.rebuilt]
        )
        yield from self._judge_ends(spans, final)
        return motions.thirds(spans, ~final)

    def _examine_round(self, spans: Spans, motions: Motions) -> Work[list[Spans]]:
        """Convex pairs are cut until their swept hulls part, or until snapshots show an overlap."""
        if not len(spans):
            return []
        troupe = self._samples.troupe
        reach = yield from deepest_reach(troupe, spans, motions)
        close = reach > motions.tolerance
        self._snapshots.note_clear(spans.bodies[:, ~close], spans.times[:, ~close].mean(axis=0))
        yield from self._judge_ends(spans, close)
        may_meet = (spans.depths == 0).all(axis=0) & (reach > SLACK * motions.tolerance) & motions.divisible
        # Along a straight line, convex shapes overlap only once.
        may_part = _may_part(spans, motions) & ~motions.translating(troupe.halves[:, spans.bodies])
        may_part &= ~(spans.fitted & _short(spans, motions, _SHORT_TRAVEL_IF_SIMPLE))
        return (yield from self._narrow(spans, motions, close & (may_meet | may_part)))

    def _examine_smooth(self, spans: Spans, motions: Motions) -> Work[list[Spans]]:
        """A short walk first: where it gives up, snapshots may show an overlap, and spare the rest of it."""
        simple = (self._samples.troupe.triangle_counts[spans.bodies].min(axis=0) <= _SIMPLE) & ~motions.deformed
        walked = np.flatnonzero(~_changes(spans) & (_may_part(spans, motions) | ~(spans.depths > 0).all(axis=0)))
        share = np.where(simple, _SHORT_TRAVEL_IF_SIMPLE, _SHORT_TRAVEL)
        thorough = motions.deformed | simple & (motions.travel <= share * motions.size)
        visits = np.where((spans.depths == 0).all(axis=0), np.inf, np.where(thorough, _MANY_VISITS, _VISITS))
        meetings = yield from self._meet(spans, motions, walked, visits)
        in_contact = meetings.crowded | mask_of(meetings.contact.rows, len(spans))
        # A snapshot of a deforming body costs more than a closer look at its path.
        vague = motions.deformed & ~spans.fitted & (motions.stray > _SLIGHT_BEND * motions.size)
        vague &= ~meetings.crowded & mask_of(meetings.piercing.rows, len(spans))
        in_contact &= ~vague
        yield from self._judge_ends(spans, in_contact)

        may_part = in_contact & _may_part(spans, motions)
        short = _short(spans, motions, share)
        # Where triangles pierce each other, so do the bodies. Windows are exact for a translation, and nearly if short.
        trusted = ~meetings.crowded & (short | motions.translating(self._samples.troupe.halves[:, spans.bodies]))
        lulls = meetings.piercing.lulls(np.flatnonzero(may_part & trusted))
        lulled = mask_of(lulls.rows, len(spans))
        unsure = vague | may_part & ~short & (lulled | ~trusted) | lulled & ~spans.fitted
        return [
            *(yield from self._narrow(spans, motions, unsure)),
            (yield from self._cut_at_gaps(spans, lulls[~unsure[lulls.rows]])),
            *(yield from self._examine_clear(spans, motions, meetings, in_contact & (spans.depths == 0).all(axis=0))),
        ]

    def _narrow(self, spans: Spans, motions: Motions, unsure: Bools) -> Work[list[Spans]]:
        """Cut the spans that are unsure, and close in on each change between clear and overlapping."""
        changes = _changes(spans)
        halved, pinned = np.flatnonzero(unsure & spans.fitted), np.flatnonzero(changes & spans.fitted)
        return [
            motions.thirds(spans, (unsure | changes) & ~spans.fitted),
            spans.cut(halved, spans.times[:, halved].mean(axis=0)),
            *(yield from pin_ends(self._snapshots, spans[pinned], motions[pinned])),
        ]

    def _cut_at_gaps(self, spans: Spans, lulls: Windows) -> Work[Spans]:
        """Where no triangles pierce, the bodies have parted or one is within the other."""
        times = spans.times_at(lulls.rows, (lulls.enter + lulls.leave) / 2)
        clear = (yield from self._snapshots.take(spans.bodies[:, lulls.rows], times)) == 0
        return spans.cut(lulls.rows[clear], times[clear])

    def _examine_clear(self, spans: Spans, motions: Motions, meetings: Meetings, clear: Bools) -> Work[list[Spans]]:
        """Prove that nothing happens between two clear snapshots, or find where it may."""
        looks = [(meetings, clear & ~meetings.crowded)]
        if (rows := np.flatnonzero(clear & meetings.crowded)).size:
            rows = rows[~(yield from convex_misses(self._samples.troupe, spans[rows], motions[rows]))]
            in_full = yield from self._meet(spans, motions, rows, np.full(len(spans), np.inf))
            looks.append((in_full, mask_of(rows, len(spans))))
        pieces = []
        for found, chosen in looks:
            own, crossings = yield from look_inside(self._snapshots, spans, motions, found, chosen)
            pieces += own
            self.crossings.append(crossings)
        return pieces

    def _meet(self, spans: Spans, motions: Motions, rows: Ints, visits: Floats) -> Work[Meetings]:
        found = yield from meet(self._samples, spans[rows], motions[rows], visits[rows])
        contact, piercing = (replace(windows, rows=rows[windows.rows]) for windows in (found.contact, found.piercing))
        doubtful, crowded = (mask_of(rows[flags], len(spans)) for flags in (found.doubtful, found.crowded))
        return Meetings(contact, piercing, found.crossings, rows[found.crossing_rows], doubtful, crowded)

    def _judge_ends(self, spans: Spans, chosen: Bools) -> Work[None]:
        ends, rows = np.nonzero(np.isnan(spans.depths) & chosen)
        spans.depths[ends, rows] = yield from self._snapshots.take(spans.bodies[:, rows], spans.times[ends, rows])


def _changes(spans: Spans) -> Bools:
    changes: Bools = (spans.depths == 0).any(axis=0) & (spans.depths > 0).any(axis=0)
    return changes


def _may_part(spans: Spans, motions: Motions) -> Bools:
    """Which overlap at both ends, and have the time to part between."""
    spare = np.maximum((spans.depths - motions.tolerance).sum(axis=0), motions.tolerance)
    may_part: Bools = (spans.depths > 0).all(axis=0) & (motions.travel + 2 * motions.stray > spare)
    return may_part


def _short(spans: Spans, motions: Motions, share: Floats | float) -> Bools:
    """Which travel no more than this share of the smaller body's size, and nearly straight."""
    travel, bend = (np.maximum(part * motions.size, motions.tolerance) for part in (share, _SLIGHT_BEND))
    bend = np.maximum(bend, spans.depths.min(axis=0) - motions.tolerance)
    short: Bools = (motions.travel <= travel) & (motions.stray <= bend)
    return short
