"""Cutting spans until every change between clear and overlapping is pinned between two snapshots.

Continuous detection proves that nothing happens in a span, or chooses the moments at which something may.
The verdict at rest alone says whether it does.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints, marked
from .convex import convex_misses
from .courses import indivisible
from .ends import pin_ends
from .inside import look_inside
from .meetings import Meetings, meet
from .motions import Motions, follow, unchanged
from .passages import Crossings
from .precision import SHORTEST_SPAN
from .reach import too_brief
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans, pair_keys
from .work import Work

_SPANS_AT_ONCE = 4096
# Pairs of nodes that cost about as much as a snapshot, which for a deforming body needs a new tree.
_VISITS, _VISITS_DEFORMING = 600, 4000
# Between two snapshots that overlap, no gap is looked for within this share of the smaller body's size...
_SHORTEST_GAP, _SHORTEST_GAP_IF_SIMPLE = 1 / 8, 1 / 48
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
        broken, smooth = np.flatnonzero(live & motions.broken), np.flatnonzero(live & ~motions.broken)
        return [
            (yield from self._examine_broken(spans[broken], motions[broken])),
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

    def _examine_smooth(self, spans: Spans, motions: Motions) -> Work[list[Spans]]:
        """A short walk first: where it gives up, snapshots may show an overlap, and spare the rest of it."""
        simple = (self._samples.troupe.triangle_counts[spans.bodies].min(axis=0) <= _SIMPLE) & ~motions.deformed
        gap = np.where(simple, _SHORTEST_GAP_IF_SIMPLE, _SHORTEST_GAP) * motions.size
        walked = np.flatnonzero(~_changes(spans) & ~_lasts(spans, motions, gap))
        visits = np.where(
            (spans.depths == 0).all(axis=0), np.inf, np.where(motions.deformed, _VISITS_DEFORMING, _VISITS)
        )
        meetings = yield from self._meet(spans, motions, walked, visits)
        in_contact = meetings.crowded | marked(meetings.contact.rows, len(spans))
        # A snapshot of a deforming body costs more than a closer look at its path.
        vague = motions.deformed & ~spans.fitted & (motions.stray > _SLIGHT_BEND * motions.size)
        vague &= ~meetings.crowded & marked(meetings.piercing.rows, len(spans))
        in_contact &= ~vague
        yield from self._judge_ends(spans, in_contact)

        changes, may_part = _changes(spans), in_contact & (spans.depths > 0).all(axis=0) & ~_lasts(spans, motions, gap)
        # Windows are exact for a translation: where triangles pierce each other all the way, so do the bodies.
        whole = meetings.piercing[(meetings.piercing.enter == 0) & (meetings.piercing.leave == 1)]
        proven = marked(whole.rows, len(spans)) & motions.translating(self._samples.troupe.halves[:, spans.bodies])
        halved = np.flatnonzero(may_part & spans.fitted & (meetings.crowded | ~proven))
        pinned = np.flatnonzero(changes & spans.fitted)
        return [
            motions.thirds(spans, vague | (changes | may_part) & ~spans.fitted),
            spans.cut(halved, spans.times[:, halved].mean(axis=0)),
            *(yield from pin_ends(self._snapshots, spans[pinned], motions[pinned])),
            *(yield from self._examine_clear(spans, motions, meetings, in_contact & (spans.depths == 0).all(axis=0))),
        ]

    def _examine_clear(self, spans: Spans, motions: Motions, meetings: Meetings, clear: Bools) -> Work[list[Spans]]:
        """Prove that nothing happens between two clear snapshots, or find where it may."""
        looks = [(meetings, clear & ~meetings.crowded)]
        if (rows := np.flatnonzero(clear & meetings.crowded)).size:
            rows = rows[~(yield from convex_misses(self._samples.troupe, spans[rows], motions[rows]))]
            in_full = yield from self._meet(spans, motions, rows, np.full(len(spans), np.inf))
            looks.append((in_full, marked(rows, len(spans))))
        pieces = []
        for found, chosen in looks:
            own, crossings = yield from look_inside(self._snapshots, spans, motions, found, chosen)
            pieces += own
            self.crossings.append(crossings)
        return pieces

    def _meet(self, spans: Spans, motions: Motions, rows: Ints, visits: Floats) -> Work[Meetings]:
        found = yield from meet(self._samples, spans[rows], motions[rows], visits[rows])
        contact, piercing = (replace(windows, rows=rows[windows.rows]) for windows in (found.contact, found.piercing))
        doubtful, crowded = (marked(rows[flags], len(spans)) for flags in (found.doubtful, found.crowded))
        return Meetings(contact, piercing, found.crossings, rows[found.crossing_rows], doubtful, crowded)

    def _judge_ends(self, spans: Spans, chosen: Bools) -> Work[None]:
        ends, rows = np.nonzero(np.isnan(spans.depths) & chosen)
        spans.depths[ends, rows] = yield from self._snapshots.take(spans.bodies[:, rows], spans.times[ends, rows])


def _changes(spans: Spans) -> Bools:
    changes: Bools = (spans.depths == 0).any(axis=0) & (spans.depths > 0).any(axis=0)
    return changes


def _lasts(spans: Spans, motions: Motions, shortest_gap: Floats) -> Bools:
    """Which overlap at both ends, and either have no time to part between or could only part very briefly."""
    spare = spans.depths - motions.tolerance
    no_time = motions.travel + 2 * motions.stray <= spare.sum(axis=0)
    bend = np.maximum(np.maximum(spare.min(axis=0), _SLIGHT_BEND * motions.size), motions.tolerance)
    short = (motions.travel <= np.maximum(shortest_gap, motions.tolerance)) & (motions.stray <= bend)
    lasts: Bools = (spans.depths > 0).all(axis=0) & (no_time | short)
    return lasts
