"""A sweep goes through time in blocks, so that its memory stays bounded however long the range is."""

from dataclasses import replace

import numpy as np

from ...base.arrays import Floats, Ints, mask_of
from ...triage.rules import body_clearances
from ..bodies import Unchecked
from ..findings import Finding
from ..limits import MAX_FINDINGS, require_within
from ..options import Options
from .ledger import Ledger, Overlap
from .passages import Crossings, passages
from .precision import THIN
from .reach import BRIEF, near_spans, reach_of
from .samples import MEMORY_BUDGET, Samples
from .search import Search
from .snapshots import Snapshots
from .spans import Spans, pair_keys
from .stretches import completed, first_contacts, greatest_depths
from .ticks import Ticks
from .troupe import Troupe
from .work import Work

REBUILT = "its topology changes, so it was tested on frames and keys only"
UNDECIDED = "the search for a first overlap ran out of steps"


class Sweeper:
    """Takes the blocks in order, and carries over what one leaves unfinished."""

    def __init__(self, troupe: Troupe, options: Options) -> None:
        self._troupe, self._options = troupe, options
        self._margins = body_clearances(troupe.level.bodies, options)
        self._ticks = Ticks.of(troupe.timeline, options.tick_rate)
        self._ledger = Ledger(troupe.timeline.first, troupe.timeline.last)
        self._arrivals = Crossings.none()
        self._begun: dict[Overlap, Finding] = {}
        self._gaps: dict[tuple[str, str, str], tuple[float, float]] = {}
        self.findings: list[Finding] = []
        self.warnings: set[str] = set()
        self.moved_pairs: Ints = np.empty(0, dtype=np.int64)
        self.moved_bodies = np.zeros(len(troupe.level.bodies), dtype=bool)
        self.widest_tolerance = options.tolerance

    @property
    def unchecked(self) -> list[Unchecked]:
        return [Unchecked(name, why, other or None, *times) for (name, other, why), times in sorted(self._gaps.items())]

    def sweep(self, steps: Floats) -> Work[int]:
        """Returns the bytes that the samples took. After an `OverBudgetError` nothing has changed."""
        samples = Samples(self._troupe)
        yield from samples.take(steps, MEMORY_BUDGET)
        reach = yield from reach_of(samples, steps, self._options)
        spans = yield from near_spans(samples, steps, reach, self._margins, self._options)
        snapshots = Snapshots(samples, self._options.tolerance)
        search = Search(samples, snapshots, self._options.tolerance)
        yield from search.run(spans)

        self.moved_bodies |= mask_of(self._troupe.movers[reach.active.any(axis=1)], len(self.moved_bodies))
        self.widest_tolerance = max(self.widest_tolerance, search.widest_tolerance)
        if search.moved:
            yield from self._look_once(snapshots, Spans.joined(search.moved))
            yield from self._follow_overlaps(samples, snapshots)
            yield from self._follow_passages(samples, snapshots, Crossings.joined([self._arrivals, *search.crossings]))
            self._admit(search)
        require_within(len(self.findings), MAX_FINDINGS, "findings", "Sweep a shorter range, or a selection.")
        return samples.bytes

    def give_up(self, steps: Floats) -> None:
        """Admit that these steps take more memory than there is."""
        for name in {self._troupe.level.bodies[body].object for body in self._troupe.movers}:
            self._note_gap(name, "", "following the motion takes too much memory", steps[0], steps[-1])

    def finish(self) -> Work[None]:
        yield from self._complete(Samples(self._troupe), self._ledger.close())

    def _look_once(self, snapshots: Snapshots, moved: Spans) -> Work[None]:
        """A pair whose surfaces never meet is either apart or one inside the other all along."""
        keys, firsts = np.unique(pair_keys(moved.bodies), return_index=True)
        self.moved_pairs = np.union1d(self.moved_pairs, keys)
        unseen = firsts[~self._ledger.knows(keys) & ~np.isin(keys, pair_keys(snapshots.sightings.bodies))]
        yield from snapshots.take(moved.bodies[:, unseen], moved.times[0, unseen])

    def _follow_overlaps(self, samples: Samples, snapshots: Snapshots) -> Work[None]:
        shown, ended = self._ledger.enter(snapshots.sightings)
        new = [overlap for overlap in shown if overlap not in self._begun]
        starts = np.array([overlap.start for overlap in new])
        yield from samples.take(starts[starts < samples.times[0]])
        contacts = yield from first_contacts(samples, snapshots, _bodies_of(new), starts)
        self._begun.update(zip(new, contacts, strict=True))
        depths = yield from greatest_depths(samples, snapshots, shown)
        for overlap, depth in zip(shown, depths.tolist(), strict=True):
            self._begun[overlap] = replace(self._begun[overlap], depth=max(depth, self._begun[overlap].depth or 0))
        yield from self._complete(samples, ended)

    def _follow_passages(self, samples: Samples, snapshots: Snapshots, crossings: Crossings) -> Work[None]:
        """A passage during a true overlap is no finding of its own, and two stout solids have no other kind."""
        stout = yield from self._troupe.stout(crossings.bodies.ravel(), THIN * self._options.tolerance)
        spans, self._arrivals = passages(crossings[~(stout[: len(crossings)] & stout[len(crossings) :])])
        alone = self._ledger.alone(spans)
        middles = np.array([max((each.start + each.end) / 2, samples.times[0]) for each in alone])
        contacts = yield from first_contacts(samples, snapshots, _bodies_of(alone), middles)
        for overlap, contact in zip(alone, contacts, strict=True):
            self.findings.append((yield from completed(samples, self._ticks, contact, overlap, deep=False)))

    def _complete(self, samples: Samples, overlaps: list[Overlap]) -> Work[None]:
        for overlap in overlaps:
            contact = self._begun.pop(overlap)
            self.findings.append((yield from completed(samples, self._ticks, contact, overlap, deep=True)))

    def _admit(self, search: Search) -> None:
        bodies = self._troupe.level.bodies
        for why, parts in (REBUILT, search.rebuilt), (UNDECIDED, search.undecided):
            for spans in parts:
                for (a, b), (start, end) in zip(spans.bodies.T.tolist(), spans.times.T.tolist(), strict=True):
                    self._note_gap(bodies[a].object, bodies[b].object, why, start, end)
        if self._margins.any() and len(self.moved_pairs):
            self.warnings.add("Clearance is checked only between things that keep their places towards each other.")
        if search.rushed:
            self.warnings.add(
                f"So many things appear or vanish between frames that their first and last {BRIEF} frames "
                "were tested at single moments only."
            )

    def _note_gap(self, name: str, other: str, why: str, start: float, end: float) -> None:
        earlier = self._gaps.get((name, other, why), (start, end))
        self._gaps[name, other, why] = min(earlier[0], float(start)), max(earlier[1], float(end))


def _bodies_of(overlaps: list[Overlap]) -> Ints:
    return np.array([overlap.bodies for overlap in overlaps], dtype=np.intp).reshape(-1, 2).T
