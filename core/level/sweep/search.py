"""The narrow phase of a sweep: spans are cut until two snapshots bracket each start and end of an overlap.

Continuous detection proves that nothing happens in a span, or chooses the moments at which something may. The verdict
at rest alone says whether it does. Each step below takes only the spans that it applies to, and queues their pieces.
"""

from dataclasses import replace

import numpy as np

from ...base.arrays import Bools, Floats, chunks, expand, mask_of
from ...base.tolerances import PIERCING, SHORTEST_SPAN, THIN
from ...tasks import Work
from .bisection import Changes, bisect_contact_time
from .contacts import ContactIntervals, contact_intervals, pierces_throughout
from .convex import ball_misses, cast_interval, convex_pairs, max_depth, min_depth
from .lasting import lasting_overlaps
from .motion_bounds import indivisible, too_brief
from .overlaps import Crossings
from .pair_motion import PairMotion, doubled, pair_motion, unchanged
from .revolution import spins_clear
from .samples import Samples
from .snapshots import Snapshots
from .spans import Intervals, Spans, pair_keys

_SPANS_AT_ONCE = 4096
# A pair is given up after this many spans, and this many for each step in which it is near.
_MAX_SPANS, _MAX_SPANS_A_STEP = 5000, 1000
# Pairs of meeting nodes that cost about as much as a snapshot, and as one that needs a deforming body's tree.
_VISITS, _MANY_VISITS = 200, 2000
# Before any snapshot, a traversal only has to dismiss what is far from contact.
_FIRST_VISITS = 60
# Snapshots of a rigid pair are cheap if either has no more triangles than this.
_SIMPLE = 200
# The rest are fractions of the smaller body's size. A span that overlaps at both ends is halved down to this travel...
_SHORT_TRAVEL, _SHORT_TRAVEL_IF_SIMPLE = 1 / 8, 1 / 48
# ...if its path deviates by less than this.
_SLIGHT_BEND = 1 / 128
# A convex pair that travels farther than this in a span is cast. Surfaces that slide this far get another snapshot.
_LONG_TRAVEL = 1 / 2
_MOST_SLIDE_SNAPSHOTS = 16


class SpanSearch:
    """Works through the spans of one block of time. What it finds is in `snapshots` and in these lists."""

    def __init__(self, samples: Samples, snapshots: Snapshots, tolerance: float) -> None:
        self._samples, self._snapshots, self._tolerance = samples, snapshots, tolerance
        self._queue: list[Spans] = []
        self._changes: list[Changes] = []  # They wait until nothing else is left, which makes one large batch.
        self.moved: list[Spans] = []  # Whole steps in which a pair does not keep its relative pose and shape.
        self.crossings: list[Crossings] = []
        self.flush: list[Spans] = []  # At their ends, faces may lie on each other.
        self.topology_changes: list[Spans] = []  # Only their ends were tested. The body that changes comes first.
        self.undecided: list[Spans] = []
        self.widest_tolerance = tolerance
        self.rough_visibility = False  # Some appearances were timed only roughly.

    def run(self, spans: Spans) -> Work[None]:
        keys, steps = np.unique(pair_keys(spans.bodies), return_counts=True)
        budget, whole_steps = _MAX_SPANS + _MAX_SPANS_A_STEP * steps, True
        while len(spans):
            pairs = np.searchsorted(keys, pair_keys(spans.bodies))
            budget -= np.bincount(pairs, minlength=len(keys))
            self.undecided.append(spans[budget[pairs] < 0])
            spans, self._queue = spans[budget[pairs] >= 0], [spans[np.arange(0)]]
            for part in chunks(len(spans), _SPANS_AT_ONCE):
                motion = yield from pair_motion(self._samples, spans[np.arange(part.start, part.stop)], self._tolerance)
                motion = motion[~motion.hidden]
                if whole_steps:
                    motion = motion[~unchanged(self._samples.animated, motion) & ~doubled(self._samples, motion)]
                    self.moved.append(motion.spans)
                    self.widest_tolerance = float(motion.tolerance.max(initial=self.widest_tolerance))
                motion = yield from self._dismiss_parted(motion)
                if whole_steps:
                    motion = motion[~(yield from spins_clear(self._samples, motion))]
                lasting = yield from lasting_overlaps(self._samples, self._snapshots, motion, whole_steps=whole_steps)
                yield from self._search(motion[~lasting], whole_steps=whole_steps)
            spans, whole_steps = Spans.joined(self._queue), False
            if not len(spans) and self._changes:
                changes, self._changes = Changes.joined(self._changes), []
                spans = yield from bisect_contact_time(self._samples, self._snapshots, changes)

    def _dismiss_parted(self, motion: PairMotion) -> Work[PairMotion]:
        """Dismiss the spans whose boxes stay apart, and return the rest."""
        apart, touching = motion.boxes_apart()
        # Thick solids that a plane parts can only meet face to face.
        spans = motion.spans[touching]
        solid = yield from self._samples.animated.thick_solids(spans.bodies, THIN * motion.tolerance[touching])
        self.flush.append(spans[~(solid[0] & solid[1])])
        return self._dismiss(motion, apart)

    def _search(self, motion: PairMotion, *, whole_steps: bool) -> Work[None]:
        """Hand each span to the search that suits it."""
        motion = motion[motion.spans.duration > SHORTEST_SPAN]
        yield from self._search_jumps(motion[motion.discontinuous])
        motion = motion[~motion.discontinuous]
        convex = yield from convex_pairs(self._samples.animated, motion)
        yield from self._search_convex(motion[convex])
        motion = motion[~convex]
        motion = motion[~(yield from ball_misses(self._samples, motion))]
        if not whole_steps:
            # Most whole steps are far from contact, but most pieces are not, and need their snapshots in any case.
            rigid = motion[~motion.deformed]
            yield from self._test_ends(rigid)
            yield from self._search_meshes(rigid[rigid.spans.clear | rigid.spans.overlapping])
            motion = motion[motion.deformed]
        yield from self._search_meshes(motion)

    def _search_jumps(self, motion: PairMotion) -> Work[None]:
        """Subdivide down to the instant of a jump. Nothing travels during one, so only its ends are tested."""
        spans, rough = motion.spans, too_brief(motion.spans.times[0], motion.spans.times[1], motion.visibility_changes)
        self.rough_visibility |= bool(rough.any())
        changing_first = np.where(motion.a.topology_changes, spans.bodies, spans.bodies[::-1])
        self.topology_changes.append(replace(spans, bodies=changing_first)[motion.topology_changes])
        final = indivisible(*spans.times) | spans.fitted | motion.topology_changes | rough
        self.flush.append(spans[final])
        yield from self._snapshots.test_ends(self.flush[-1])
        self._subdivide(motion[~final])

    def _search_convex(self, motion: PairMotion) -> Work[None]:
        """Subdivide until the swept hulls part, or until snapshots show an overlap. No triangle is looked at."""
        depth, unknown = np.full(len(motion), np.inf), np.flatnonzero(~(motion.spans.depths > 0).any(axis=0))
        depth[unknown] = yield from max_depth(self._samples.animated, motion[unknown])
        may_pierce = (depth > PIERCING * motion.tolerance)[depth > motion.tolerance]
        motion = self._dismiss(motion, depth <= motion.tolerance)
        yield from self._test_ends(motion)
        yield from self._find_convex_gaps(motion[motion.may_separate])
        yield from self._find_convex_overlaps(motion[motion.spans.clear & may_pierce & motion.divisible])

    def _find_convex_gaps(self, motion: PairMotion) -> Work[None]:
        """Between overlapping ends, subdivide until the depth is sure to last."""
        least_deep = (2 - PIERCING) * motion.tolerance
        # Under a translation the depth is concave in time, so it is least at an end.
        unsure = motion.spans.depths.min(axis=0) - motion.twist / 2 - motion.deviation < least_deep
        # In a short span the normal hardly changes, so that a spin about it costs nothing.
        short = unsure & _is_short(motion, _SHORT_TRAVEL_IF_SIMPLE)
        unsure[short] = (yield from min_depth(self._samples.animated, motion[short])) < least_deep[short]
        self._subdivide(motion[unsure])

    def _find_convex_overlaps(self, motion: PairMotion) -> Work[None]:
        """Between clear ends, a cast rules out a long span or finds its contact. Short ones are subdivided."""
        far = motion.travel > _LONG_TRAVEL * motion.size
        self._subdivide(motion[~far])
        motion = motion[far]
        contact = yield from cast_interval(self._samples.animated, motion)
        self._subdivide(motion[contact.rows[~motion.spans.fitted[contact.rows]]])
        contact = contact[motion.spans.fitted[contact.rows]]
        self._queue.append(motion.spans.cut_around(contact))

    def _search_meshes(self, motion: PairMotion) -> Work[None]:
        """Find when triangles are in contact, test the ends of the spans that have any, and look between those."""
        lasting = motion.spans.overlapping & ~motion.may_separate
        doubtful = motion.may_separate & self._needs_whole_traversal(motion)
        lasting[doubtful] = yield from pierces_throughout(self._samples, motion[doubtful])
        if not len(motion := motion[~lasting]):
            return
        # A short traversal first: where it gives up, snapshots may show an overlap, and spare the rest of it.
        short = self._is_simple(motion) & (motion.travel <= _SHORT_TRAVEL_IF_SIMPLE * motion.size)
        cases = [self._needs_whole_traversal(motion), motion.deformed | short, motion.spans.overlapping]
        visits = np.select(cases, [np.inf, _MANY_VISITS, _VISITS], _FIRST_VISITS)
        found = yield from contact_intervals(self._samples, motion, visits)

        # A snapshot of a deforming body costs more than a closer look at its path.
        vague = motion.deformed & ~motion.spans.fitted & (motion.deviation > _SLIGHT_BEND * motion.size)
        vague &= ~found.incomplete & found.piercing.any(len(motion))
        self._subdivide(motion[vague])
        touching = ~vague & (found.incomplete | found.contact.any(len(motion)))
        motion, found = motion[touching], found[touching]

        yield from self._test_ends(motion)
        self.flush.append(motion.spans[found.flush | found.incomplete])
        again = found.incomplete & self._needs_whole_traversal(motion)
        overlapping, clear = motion.may_separate & ~again, motion.spans.clear & ~again
        yield from self._find_gaps(motion[overlapping], found[overlapping])
        yield from self._find_overlaps(motion[clear], found[clear])
        yield from self._search_meshes(motion[again])

    def _needs_whole_traversal(self, motion: PairMotion) -> Bools:
        """Nothing else shows an overlap between clear ends, or a gap in a span that is too short to be cut again."""
        return motion.spans.clear | motion.may_separate & _is_short(motion, self._short_travel(motion))

    def _find_gaps(self, motion: PairMotion, found: ContactIntervals) -> Work[None]:
        """Between overlapping ends, test the times at which no triangles pierce: the bodies may have parted."""
        spans, fraction = motion.spans, self._short_travel(motion)
        short = _is_short(motion, fraction)
        # The intervals are exact for a translation, and nearly so in a short span.
        exact = ~found.incomplete & (short | motion.translating)
        gaps = Intervals.joined([each.gaps(np.flatnonzero(exact)) for each in (found.piercing, found.contact)])
        # Out of contact nothing changes, so a gap is only as long as the surfaces slide in it.
        sliding = found.contact.total(len(spans)) - found.piercing.total(len(spans))
        settled = spans.fitted & (short | (sliding * motion.travel <= fraction * motion.size))
        unsure = np.where(exact, gaps.any(len(spans)) & ~settled, ~short)
        self._subdivide(motion[unsure])
        gaps = gaps[~unsure[gaps.rows]]
        times = spans.times_at(gaps.rows, gaps.middle)
        clear = (yield from self._snapshots.take(spans.bodies[:, gaps.rows], times)) == 0
        self._queue.append(spans.cut(gaps.rows[clear], times[clear]))

    def _find_overlaps(self, motion: PairMotion, found: ContactIntervals) -> Work[None]:
        """Between clear ends, cut around the times at which triangles pierce. Elsewhere the surfaces only slide."""
        spans, piercing = motion.spans, found.piercing[motion.divisible[found.piercing.rows]]
        pierced = piercing.any(len(motion))
        self._subdivide(motion[pierced & ~spans.fitted])
        # On a curved path a piercing may only be the chord's margin, which shrinks with the span.
        cropped = spans.cropped(found.contact)
        vague = pierced & spans.fitted & ~motion.translating & (cropped.duration < spans.duration / 2)
        self._queue.append(cropped[vague])
        # An overlap is likeliest in the middle of a piercing, and its ends lie between those of piercing and contact.
        cut = pierced & spans.fitted & ~vague
        self._queue.append(spans.cut_around(piercing[cut[piercing.rows]], found.contact[cut[found.contact.rows]]))
        yield from self._test_sliding(motion[~pierced], found[~pierced])

    def _test_sliding(self, motion: PairMotion, found: ContactIntervals) -> Work[None]:
        """Take snapshots during contact and as faces cross, for overlaps in which triangles only meet edge on."""
        spans, contact, widths = motion.spans, found.contact, found.contact.leave - found.contact.enter
        slides = widths * (motion.travel / np.maximum(_LONG_TRAVEL * motion.size, motion.tolerance))[contact.rows]
        counts = np.clip(slides, (contact.enter > 0) & (contact.leave < 1), _MOST_SLIDE_SNAPSHOTS).astype(np.intp)
        self._subdivide(motion[~spans.fitted & (found.may_cross | mask_of(contact.rows[counts > 0], len(spans)))])
        self.crossings.append(found.crossings)

        interval, number = expand(np.ones_like(counts), counts * spans.fitted[contact.rows])
        fractions = contact.enter[interval] + widths[interval] * number / (counts[interval] + 1)
        times = np.append(spans.times_at(contact.rows[interval], fractions), found.crossings.times)
        rows = np.append(contact.rows[interval], found.crossings.rows)
        # All the faces of a flat side cross at once.
        _, distinct = np.unique([rows, np.round(times / motion.finest_step[rows])], axis=1, return_index=True)
        rows, times = rows[distinct], times[distinct]
        deep = (yield from self._snapshots.take(spans.bodies[:, rows], times)) > 0
        self._queue.append(spans.cut(rows[deep], times[deep]))

    def _test_ends(self, motion: PairMotion) -> Work[None]:
        """Fill in the depths at both ends, and deal with the spans that overlap at only one."""
        yield from self._snapshots.test_ends(motion.spans)
        changing = ~motion.spans.clear & ~motion.spans.overlapping
        self._subdivide(motion[changing & ~motion.spans.fitted])
        self._changes.append(Changes.of(motion[changing & motion.spans.fitted]))

    def _subdivide(self, motion: PairMotion) -> None:
        """Queue the halves of the spans whose path is known, and cut the others at their probes, which are sampled."""
        cuts = np.where(motion.spans.fitted, motion.spans.times.mean(axis=0), motion.times[:, 1:3].T)
        self._queue.append(motion.spans.cut(np.tile(np.arange(len(motion)), 2), cuts.ravel()))

    def _dismiss(self, motion: PairMotion, apart: Bools) -> PairMotion:
        """Record the spans that are `apart` as clear, and return the rest."""
        spans = motion.spans[apart]
        self._snapshots.note(spans.bodies, spans.times.mean(axis=0), np.zeros(len(spans)))
        return motion[~apart]

    def _short_travel(self, motion: PairMotion) -> Floats:
        return np.where(self._is_simple(motion), _SHORT_TRAVEL_IF_SIMPLE, _SHORT_TRAVEL)

    def _is_simple(self, motion: PairMotion) -> Bools:
        fewest = self._samples.animated.triangle_counts[motion.spans.bodies].min(axis=0)
        simple: Bools = (fewest <= _SIMPLE) & ~motion.deformed
        return simple


def _is_short(motion: PairMotion, fraction: Floats | float) -> Bools:
    """Which spans travel no more than this fraction of the smaller body's size, and nearly straight."""
    travel, bend = (np.maximum(part * motion.size, motion.tolerance) for part in (fraction, _SLIGHT_BEND))
    bend = np.maximum(bend, motion.spans.depths.min(axis=0) - motion.tolerance)
    short: Bools = (motion.travel <= travel) & (motion.deviation <= bend)
    return short
