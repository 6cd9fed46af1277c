"""Cutting spans until every change between clear and overlapping is pinned between two snapshots.

Continuous detection proves that nothing happens in a span, or chooses the moments at which something may.
The verdict at rest alone says whether it does.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints, expand, marked, numbered
from .courses import indivisible
from .meetings import Meetings, meet
from .motions import Motions, follow, unchanged
from .passages import Crossings
from .precision import FINE, FINE_FRAMES, FIT, SHORTEST_SPAN
from .reach import too_brief
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans, Windows, pair_keys
from .work import Work

_SPANS_AT_ONCE = 4096
# Pairs of nodes that cost about as much as a snapshot, which for a deforming body needs a new tree.
_VISITS, _VISITS_DEFORMING = 600, 4000
# Between two snapshots that overlap, no gap is looked for within this share of the smaller body's size...
_SHORTEST_GAP = 1 / 8
# ...if the path strays by less than this share.
_SLIGHT_BEND = 1 / 128
# While surfaces slide, a snapshot is taken this often, as a share of that size: up to this many in a span.
_SLIDE, _MOST_SLIDE_SNAPSHOTS = 1 / 2, 16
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
        return _thirds(spans, motions, ~final)

    def _examine_smooth(self, spans: Spans, motions: Motions) -> Work[list[Spans]]:
        walked = np.flatnonzero(~_changes(spans) & ~_lasts(spans, motions))
        visits = np.zeros(len(spans))
        visits[walked] = np.where(motions.deformed[walked], _VISITS_DEFORMING, _VISITS)
        visits[(spans.depths == 0).all(axis=0)] = np.inf
        meetings = yield from self._meet(spans, motions, walked, visits[walked])
        in_contact = meetings.crowded | marked(meetings.contact.rows, len(spans))
        # A snapshot of a deforming body costs more than a closer look at its path.
        vague = in_contact & ~meetings.crowded & motions.deformed & (motions.stray > _SLIGHT_BEND * motions.size)
        vague &= ~spans.fitted & marked(meetings.piercing.rows, len(spans))
        yield from self._judge_ends(spans, in_contact & ~vague)

        clear = in_contact & ~vague & (spans.depths == 0).all(axis=0)
        again = np.flatnonzero(clear & meetings.crowded)
        in_full = yield from self._meet(spans, motions, again, np.full(len(again), np.inf))
        pieces = [_thirds(spans, motions, vague)]
        pieces += yield from self._probe(spans, motions, meetings, clear & ~meetings.crowded)
        pieces += yield from self._probe(spans, motions, in_full, clear & meetings.crowded)

        # Where triangles pierce each other all the way, so do the bodies.
        whole = meetings.piercing[(meetings.piercing.enter == 0) & (meetings.piercing.leave == 1)]
        proven = marked(whole.rows, len(spans)) & spans.fitted & ~meetings.crowded
        may_part = in_contact & ~vague & (spans.depths > 0).all(axis=0) & ~_lasts(spans, motions) & ~proven
        rough = (motions.travel > FINE * motions.tolerance) | (spans.times[1] - spans.times[0] > FINE_FRAMES)
        split = may_part | _changes(spans) & (rough | ~spans.fitted)
        halved = np.flatnonzero(split & spans.fitted)
        return [
            *pieces,
            _thirds(spans, motions, split & ~spans.fitted),
            spans.cut(halved, spans.times[:, halved].mean(axis=0)),
        ]

    def _probe(self, spans: Spans, motions: Motions, meetings: Meetings, clear: Bools) -> Work[list[Spans]]:
        """Look inside spans in which there is contact, but no overlap at either end."""
        contact, piercing = (windows[clear[windows.rows]] for windows in (meetings.contact, meetings.piercing))
        piercing = piercing[(~spans.fitted | (motions.travel + motions.stray > FIT * motions.tolerance))[piercing.rows]]
        pierced = marked(piercing.rows, len(spans))
        rows, shares = _slide_moments(contact[~pierced[contact.rows]], motions)
        unsure = clear & ~spans.fitted & (pierced | meetings.doubtful | marked(rows, len(spans)))

        sliding = clear & spans.fitted & ~pierced
        crossings = meetings.crossings[sliding[meetings.crossing_rows]]
        self.crossings.append(crossings)
        times = np.concatenate([spans.times_at(rows, shares)[sliding[rows]], crossings.times])
        rows = np.concatenate([rows[sliding[rows]], meetings.crossing_rows[sliding[meetings.crossing_rows]]])
        # The faces of a flat side all cross at once.
        distinct, _ = numbered(rows + 1j * np.round((times - spans.times[0, rows]) * _finesse(spans, motions)[rows]))
        rows, times = rows[distinct], times[distinct]
        depths = yield from self._snapshots.take(spans.bodies[:, rows], times)

        piercing, contact = piercing[spans.fitted[piercing.rows]], contact[(spans.fitted & pierced)[contact.rows]]
        cut_rows = np.concatenate([np.tile(piercing.rows, 3), np.tile(contact.rows, 2)])
        cuts = piercing.enter, piercing.leave, (piercing.enter + piercing.leave) / 2, contact.enter, contact.leave
        return [
            _thirds(spans, motions, unsure),
            spans.cut(rows[depths > 0], times[depths > 0]),
            spans.cut(cut_rows, spans.times_at(cut_rows, np.concatenate(cuts))),
        ]

    def _meet(self, spans: Spans, motions: Motions, rows: Ints, visits: Floats) -> Work[Meetings]:
        found = yield from meet(self._samples, spans[rows], motions[rows], visits)
        contact, piercing = (replace(windows, rows=rows[windows.rows]) for windows in (found.contact, found.piercing))
        doubtful, crowded = (marked(rows[flags], len(spans)) for flags in (found.doubtful, found.crowded))
        return Meetings(contact, piercing, found.crossings, rows[found.crossing_rows], doubtful, crowded)

    def _judge_ends(self, spans: Spans, chosen: Bools) -> Work[None]:
        ends, rows = np.nonzero(np.isnan(spans.depths) & chosen)
        spans.depths[ends, rows] = yield from self._snapshots.take(spans.bodies[:, rows], spans.times[ends, rows])


def _changes(spans: Spans) -> Bools:
    changes: Bools = (spans.depths == 0).any(axis=0) & (spans.depths > 0).any(axis=0)
    return changes


def _lasts(spans: Spans, motions: Motions) -> Bools:
    """Which overlap at both ends, and either have no time to part between or could only part very briefly."""
    spare = spans.depths - motions.tolerance
    no_time = motions.travel + 2 * motions.stray <= spare.sum(axis=0)
    bend = np.maximum(np.maximum(spare.min(axis=0), _SLIGHT_BEND * motions.size), motions.tolerance)
    short = (motions.travel <= np.maximum(_SHORTEST_GAP * motions.size, motions.tolerance)) & (motions.stray <= bend)
    lasts: Bools = (spans.depths > 0).all(axis=0) & (no_time | short)
    return lasts


def _thirds(spans: Spans, motions: Motions, chosen: Bools) -> Spans:
    """Cut at the probes, which have been sampled."""
    rows = np.flatnonzero(chosen)
    return spans.cut(np.tile(rows, 2), motions.times[1:3, rows].ravel())


def _finesse(spans: Spans, motions: Motions) -> Floats:
    """How many moments a frame are worth telling apart."""
    return motions.travel / (FINE * motions.tolerance * (spans.times[1] - spans.times[0]))


def _slide_moments(contact: Windows, motions: Motions) -> tuple[Ints, Floats]:
    """Snapshots during contact, for overlaps in which every pair of triangles only meets edge on."""
    widths, rows = contact.leave - contact.enter, contact.rows
    slides = widths * motions.travel[rows] / np.maximum(_SLIDE * motions.size, motions.tolerance)[rows]
    counts = np.clip(slides, (contact.enter > 0) & (contact.leave < 1), _MOST_SLIDE_SNAPSHOTS).astype(np.intp)
    window, number = expand(np.ones_like(counts), counts)
    return rows[window], contact.enter[window] + widths[window] * number / (counts[window] + 1)
