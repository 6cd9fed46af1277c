"""Cutting spans until every change between clear and overlapping is pinned between two snapshots.

Continuous detection proves that nothing happens in a span, or chooses the moments at which something may.
The verdict at rest alone says whether it does.
"""

from dataclasses import replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints, expand, mask_of
from ...base.vectors import ratio
from .broad_phase import too_brief
from .contacts import ContactIntervals, meet
from .convex import convex_misses, deepest_reach, rolls_clear, round_pairs
from .motion_bounds import indivisible
from .overlaps import Crossings
from .pair_motion import PairMotion, pair_motion, unchanged
from .precision import FINE, FINE_FRAMES, SHORTEST_SPAN, SLACK
from .samples import Samples
from .snapshots import Snapshots
from .spans import Intervals, Spans, pair_keys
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
_MAX_SPANS, _MAX_SPANS_A_STEP = 5000, 1000


class Search:
    """Works through the spans of one block of time. What it finds is in `snapshots` and in these lists."""

    def __init__(self, samples: Samples, snapshots: Snapshots, tolerance: float) -> None:
        self._samples, self._snapshots, self._tolerance = samples, snapshots, tolerance
        self.moved: list[Spans] = []  # Whole steps in which a pair does not keep its relative pose and shape.
        self.crossings: list[Crossings] = []
        self.topology_changes: list[
            Spans
        ] = []  # Only their ends were tested. The body whose topology changes comes first.
        self.undecided: list[Spans] = []
        self.widest_tolerance = tolerance
        self.rushed = False  # Some appearances were timed only roughly.

    def run(self, spans: Spans) -> Work[None]:
        keys, steps = np.unique(pair_keys(spans.bodies), return_counts=True)
        budget = _MAX_SPANS + _MAX_SPANS_A_STEP * steps
        whole_steps = True
        while len(spans):
            pairs = np.searchsorted(keys, pair_keys(spans.bodies))
            budget -= np.bincount(pairs, minlength=len(keys))
            self.undecided.append(spans[budget[pairs] < 0])
            spans = spans[budget[pairs] >= 0]
            pieces = [spans[np.arange(0)]]
            for first in range(0, len(spans), _SPANS_AT_ONCE):
                batch = spans[np.arange(first, min(first + _SPANS_AT_ONCE, len(spans)))]
                pieces += yield from self._examine(batch, whole_steps=whole_steps)
            spans, whole_steps = Spans.joined(pieces), False

    def _examine(self, spans: Spans, *, whole_steps: bool) -> Work[list[Spans]]:
        """Settle some spans, and return the pieces of the rest."""
        motion = yield from pair_motion(self._samples, spans, self._tolerance)
        spans = replace(spans, fitted=motion.fitted)
        live = ~motion.absent
        if whole_steps:
            live &= ~unchanged(self._samples, spans, motion)
            self.moved.append(spans[live])
            self.widest_tolerance = float(motion.tolerance[live].max(initial=self.widest_tolerance))
        apart = live & motion.boxes_apart()
        self._snapshots.note_clear(spans.bodies[:, apart], spans.times[:, apart].mean(axis=0))
        live &= ~apart & (spans.times[1] - spans.times[0] > SHORTEST_SPAN)
        spans, motion = spans[live], motion[np.flatnonzero(live)]
        rounded = (yield from round_pairs(self._samples.animated, spans, motion)) & ~motion.discontinuous
        discontinuous, exact, smooth = map(
            np.flatnonzero, (motion.discontinuous, rounded, ~motion.discontinuous & ~rounded)
        )
        smooth = smooth[~(yield from rolls_clear(self._samples, spans[smooth], motion[smooth]))]
        return [
            (yield from self._examine_broken(spans[discontinuous], motion[discontinuous])),
            *(yield from self._examine_round(spans[exact], motion[exact])),
            *(yield from self._examine_smooth(spans[smooth], motion[smooth])),
        ]

    def _examine_broken(self, spans: Spans, motion: PairMotion) -> Work[Spans]:
        """Close in on a jump. Nothing travels during one, so only its ends are tested."""
        rushed = too_brief(spans.times[0], spans.times[1], motion.visibility_changes)
        final = indivisible(*spans.times) | spans.fitted | motion.topology_changes | rushed
        self.rushed |= bool(rushed.any())
        self.topology_changes.append(
            replace(spans, bodies=np.where(motion.a.topology_changes, spans.bodies, spans.bodies[::-1]))[
                motion.topology_changes
            ]
        )
        yield from self._judge_ends(spans, final)
        return motion.thirds(spans, ~final)

    def _examine_round(self, spans: Spans, motion: PairMotion) -> Work[list[Spans]]:
        """Convex pairs are cut until their swept hulls part, or until snapshots show an overlap."""
        if not len(spans):
            return []
        animated = self._samples.animated
        reach = yield from deepest_reach(animated, spans, motion)
        close = reach > motion.tolerance
        self._snapshots.note_clear(spans.bodies[:, ~close], spans.times[:, ~close].mean(axis=0))
        yield from self._judge_ends(spans, close)
        may_meet = (spans.depths == 0).all(axis=0) & (reach > SLACK * motion.tolerance) & motion.divisible
        # Along a straight line, convex shapes overlap only once.
        may_part = _may_part(spans, motion) & ~motion.translating(animated.halves[:, spans.bodies])
        may_part &= ~(spans.fitted & _short(spans, motion, _SHORT_TRAVEL_IF_SIMPLE))
        return (yield from self._narrow(spans, motion, close & (may_meet | may_part)))

    def _examine_smooth(self, spans: Spans, motion: PairMotion) -> Work[list[Spans]]:
        """A short walk first: where it gives up, snapshots may show an overlap, and spare the rest of it."""
        simple = (self._samples.animated.triangle_counts[spans.bodies].min(axis=0) <= _SIMPLE) & ~motion.deformed
        walked = np.flatnonzero(~_changes(spans) & (_may_part(spans, motion) | ~(spans.depths > 0).all(axis=0)))
        fraction = np.where(simple, _SHORT_TRAVEL_IF_SIMPLE, _SHORT_TRAVEL)
        thorough = motion.deformed | simple & (motion.travel <= fraction * motion.size)
        visits = np.where((spans.depths == 0).all(axis=0), np.inf, np.where(thorough, _MANY_VISITS, _VISITS))
        contacts = yield from self._meet(spans, motion, walked, visits)
        in_contact = contacts.crowded | mask_of(contacts.contact.rows, len(spans))
        # A snapshot of a deforming body costs more than a closer look at its path.
        vague = motion.deformed & ~spans.fitted & (motion.deviation > _SLIGHT_BEND * motion.size)
        vague &= ~contacts.crowded & mask_of(contacts.piercing.rows, len(spans))
        in_contact &= ~vague
        yield from self._judge_ends(spans, in_contact)

        may_part = in_contact & _may_part(spans, motion)
        short = _short(spans, motion, fraction)
        # Where triangles pierce each other, so do the bodies. Windows are exact for a translation, and nearly if short.
        trusted = ~contacts.crowded & (short | motion.translating(self._samples.animated.halves[:, spans.bodies]))
        gaps = contacts.piercing.gaps(np.flatnonzero(may_part & trusted))
        lulled = mask_of(gaps.rows, len(spans))
        unsure = vague | may_part & ~short & (lulled | ~trusted) | lulled & ~spans.fitted
        return [
            *(yield from self._narrow(spans, motion, unsure)),
            (yield from self._cut_at_gaps(spans, gaps[~unsure[gaps.rows]])),
            *(yield from self._examine_clear(spans, motion, contacts, in_contact & (spans.depths == 0).all(axis=0))),
        ]

    def _narrow(self, spans: Spans, motion: PairMotion, unsure: Bools) -> Work[list[Spans]]:
        """Cut the spans that are unsure, and close in on each change between clear and overlapping."""
        changes = _changes(spans)
        halved, pinned = np.flatnonzero(unsure & spans.fitted), np.flatnonzero(changes & spans.fitted)
        return [
            motion.thirds(spans, (unsure | changes) & ~spans.fitted),
            spans.cut(halved, spans.times[:, halved].mean(axis=0)),
            *(yield from bisect_contact_time(self._snapshots, spans[pinned], motion[pinned])),
        ]

    def _cut_at_gaps(self, spans: Spans, gaps: Intervals) -> Work[Spans]:
        """Where no triangles pierce, the bodies have parted or one is within the other."""
        times = spans.times_at(gaps.rows, (gaps.enter + gaps.leave) / 2)
        clear = (yield from self._snapshots.take(spans.bodies[:, gaps.rows], times)) == 0
        return spans.cut(gaps.rows[clear], times[clear])

    def _examine_clear(
        self, spans: Spans, motion: PairMotion, contacts: ContactIntervals, clear: Bools
    ) -> Work[list[Spans]]:
        """Prove that nothing happens between two clear snapshots, or find where it may."""
        looks = [(contacts, clear & ~contacts.crowded)]
        if (rows := np.flatnonzero(clear & contacts.crowded)).size:
            rows = rows[~(yield from convex_misses(self._samples.animated, spans[rows], motion[rows]))]
            in_full = yield from self._meet(spans, motion, rows, np.full(len(spans), np.inf))
            looks.append((in_full, mask_of(rows, len(spans))))
        pieces = []
        for found, chosen in looks:
            own, crossings = yield from look_inside(self._snapshots, spans, motion, found, chosen)
            pieces += own
            self.crossings.append(crossings)
        return pieces

    def _meet(self, spans: Spans, motion: PairMotion, rows: Ints, visits: Floats) -> Work[ContactIntervals]:
        found = yield from meet(self._samples, spans[rows], motion[rows], visits[rows])
        contact, piercing = (
            replace(intervals, rows=rows[intervals.rows]) for intervals in (found.contact, found.piercing)
        )
        doubtful, crowded = (mask_of(rows[flags], len(spans)) for flags in (found.doubtful, found.crowded))
        return ContactIntervals(contact, piercing, found.crossings, rows[found.crossing_rows], doubtful, crowded)

    def _judge_ends(self, spans: Spans, chosen: Bools) -> Work[None]:
        ends, rows = np.nonzero(np.isnan(spans.depths) & chosen)
        spans.depths[ends, rows] = yield from self._snapshots.take(spans.bodies[:, rows], spans.times[ends, rows])


def _changes(spans: Spans) -> Bools:
    changes: Bools = (spans.depths == 0).any(axis=0) & (spans.depths > 0).any(axis=0)
    return changes


def _may_part(spans: Spans, motion: PairMotion) -> Bools:
    """Which overlap at both ends, and have the time to part between."""
    spare = np.maximum((spans.depths - motion.tolerance).sum(axis=0), motion.tolerance)
    may_part: Bools = (spans.depths > 0).all(axis=0) & (motion.travel + 2 * motion.deviation > spare)
    return may_part


def _short(spans: Spans, motion: PairMotion, fraction: Floats | float) -> Bools:
    """Which travel no more than this share of the smaller body's size, and nearly straight."""
    travel, bend = (np.maximum(part * motion.size, motion.tolerance) for part in (fraction, _SLIGHT_BEND))
    bend = np.maximum(bend, spans.depths.min(axis=0) - motion.tolerance)
    short: Bools = (motion.travel <= travel) & (motion.deviation <= bend)
    return short


# While surfaces slide, a snapshot is taken this often, as a share of the smaller body: up to this many in a span.
_SLIDE, _MOST_SLIDE_SNAPSHOTS = 1 / 2, 16


def look_inside(
    snapshots: Snapshots, spans: Spans, motion: PairMotion, contacts: ContactIntervals, chosen: Bools
) -> Work[tuple[list[Spans], Crossings]]:
    """The pieces of the chosen spans that may yet hold an overlap, and the crossings in those that do not pierce."""
    contact, piercing = (intervals[chosen[intervals.rows]] for intervals in (contacts.contact, contacts.piercing))
    piercing = piercing[motion.divisible[piercing.rows]]
    pierced = mask_of(piercing.rows, len(spans))
    rows, fractions = _slide_moments(contact[~pierced[contact.rows]], motion)
    unsure = chosen & ~spans.fitted & (pierced | contacts.doubtful | mask_of(rows, len(spans)))

    sliding = chosen & spans.fitted & ~pierced
    crossed, slid = sliding[contacts.crossing_rows], sliding[rows]
    times = np.concatenate([spans.times_at(rows[slid], fractions[slid]), contacts.crossings.times[crossed]])
    rows = np.concatenate([rows[slid], contacts.crossing_rows[crossed]])
    # All the faces of a flat side cross at once.
    _, distinct = np.unique([rows, np.round(times / finest_step(spans, motion)[rows])], axis=1, return_index=True)
    rows, times = rows[distinct], times[distinct]
    deep = (yield from snapshots.take(spans.bodies[:, rows], times)) > 0

    around = _cut_around(spans, piercing[spans.fitted[piercing.rows]], contact[(spans.fitted & pierced)[contact.rows]])
    return [motion.thirds(spans, unsure), spans.cut(rows[deep], times[deep]), around], contacts.crossings[crossed]


def _slide_moments(contact: Intervals, motion: PairMotion) -> tuple[Ints, Floats]:
    """Snapshots during contact, for overlaps in which every pair of triangles only meets edge on."""
    widths, rows = contact.leave - contact.enter, contact.rows
    slides = widths * motion.travel[rows] / np.maximum(_SLIDE * motion.size, motion.tolerance)[rows]
    counts = np.clip(slides, (contact.enter > 0) & (contact.leave < 1), _MOST_SLIDE_SNAPSHOTS).astype(np.intp)
    window, number = expand(np.ones_like(counts), counts)
    return rows[window], contact.enter[window] + widths[window] * number / (counts[window] + 1)


def _cut_around(spans: Spans, piercing: Intervals, contact: Intervals) -> Spans:
    """An overlap is likeliest in the middle of a piercing, and its ends lie between those of piercing and contact."""
    rows = np.concatenate([np.tile(piercing.rows, 3), np.tile(contact.rows, 2)])
    fractions = piercing.enter, piercing.leave, (piercing.enter + piercing.leave) / 2, contact.enter, contact.leave
    return spans.cut(rows, spans.times_at(rows, np.concatenate(fractions)))


# A round costs as much as this many snapshots of rigid pairs, so a few spans are each cut into many parts.
_SNAPSHOTS_A_ROUND, _MOST_PARTS = 48, 12


def finest_step(spans: Spans, motion: PairMotion) -> Floats:
    """For each span, the frames within which moments are not told apart."""
    speed = (motion.travel + 2 * motion.deviation) / (spans.times[1] - spans.times[0])
    return np.maximum(1 / np.maximum(ratio(speed, FINE * motion.tolerance), 1 / FINE_FRAMES), SHORTEST_SPAN)


def bisect_contact_time(snapshots: Snapshots, spans: Spans, motion: PairMotion) -> Work[list[Spans]]:
    """Find a change in each span that overlaps at one end only. Returns what is left to either side of it."""
    leaves, finest = spans.depths[0] > 0, finest_step(spans, motion)
    clear, deep = np.where(leaves, spans.times[::-1], spans.times)
    depth, most_parts = spans.depths.max(axis=0), 2 if motion.deformed.any() else _MOST_PARTS
    gaps = np.full(len(spans), np.nan)  # A clear moment beyond the first deep one: that span changes more than once.
    while (rows := np.flatnonzero((np.abs(deep - clear) > finest) & np.isnan(gaps))).size:
        parts = int(np.clip(1 + _SNAPSHOTS_A_ROUND // len(rows), 2, most_parts))
        times, columns = np.linspace(clear[rows], deep[rows], parts + 1), np.arange(len(rows))
        found = yield from snapshots.take(np.tile(spans.bodies[:, rows], parts - 1), times[1:-1].ravel())
        depths = np.vstack([np.zeros(len(rows)), found.reshape(-1, len(rows)), depth[rows]])
        first, last_clear = (depths > 0).argmax(axis=0), parts - (depths[::-1] == 0).argmax(axis=0)
        clear[rows], deep[rows], depth[rows] = times[first - 1, columns], times[first, columns], depths[first, columns]
        gaps[rows] = np.where(last_clear > first, times[last_clear, columns], np.nan)

    inner = np.where(leaves, [deep, clear], [clear, deep]), np.where(leaves, [depth, 0 * depth], [0 * depth, depth])
    sides = (
        replace(spans, times=np.array([spans.times[0], inner[0][0]]), depths=np.array([spans.depths[0], inner[1][0]])),
        replace(spans, times=np.array([inner[0][1], spans.times[1]]), depths=np.array([inner[1][1], spans.depths[1]])),
    )
    torn = np.flatnonzero(~np.isnan(gaps))
    return [spans.cut(torn, gaps[torn]), *(side[np.isnan(gaps) & (side.times[1] > side.times[0])] for side in sides)]
