"""The unit of a sweep's work: one pair of bodies during one span of time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, mask_of, run_starts


@dataclass(frozen=True)
class Spans(Table):
    bodies: Ints  # (2, n) The smaller body first.
    times: Floats  # (2, n) The start and the end.
    depths: Floats  # (2, n) At least this deep then; zero if they do not overlap, and NaN if nobody has asked.
    fitted: Bools  # The samples follow both bodies closely enough here: no more are needed.

    @classmethod
    def new(cls, bodies: Ints, times: Floats) -> Self:
        return cls(bodies, times, np.full(times.shape, np.nan), np.zeros(times.shape[1], dtype=bool))

    @property
    def duration(self) -> Floats:
        return np.diff(self.times, axis=0).ravel()

    @property
    def clear(self) -> Bools:
        """Which are known not to overlap at either end."""
        return np.asarray((self.depths == 0).all(axis=0))

    @property
    def overlapping(self) -> Bools:
        """Which are known to overlap at both ends."""
        return np.asarray((self.depths > 0).all(axis=0))

    def cut_around(self, inner: "Intervals", *outer: "Intervals") -> Self:
        """Cut at the ends of all these intervals, and in the middle of the inner ones."""
        every = Intervals.joined([inner, *outer])
        rows = np.concatenate([every.rows, every.rows, inner.rows])
        return self.cut(rows, self.times_at(rows, np.concatenate([every.enter, every.leave, inner.middle])))

    def cropped(self, intervals: "Intervals") -> Self:
        """Each span that has intervals, from the start of its first to the end of its last. Depths are kept."""
        firsts = run_starts(intervals.rows)
        rows, leave = intervals.rows[firsts], np.maximum.reduceat(intervals.leave, firsts)
        return replace(self[rows], times=self.times_at(rows, np.array([intervals.enter[firsts], leave])))

    def times_at(self, rows: Ints, fractions: Floats) -> Floats:
        start, end = self.times[:, rows]
        times: Floats = np.minimum(start + fractions * (end - start), end)
        return times

    def cut(self, rows: Ints, times: Floats) -> Self:
        """The pieces of the spans that `rows` name, cut at these times. A span that is not truly cut gives none."""
        inside = (times > self.times[0, rows]) & (times < self.times[1, rows])
        rows, times = rows[inside], times[inside]
        parents = np.unique(rows)
        depths = np.concatenate([np.full(len(rows), np.nan), self.depths[:, parents].ravel()])
        rows, times = np.concatenate([rows, parents, parents]), np.concatenate([times, self.times[:, parents].ravel()])
        order = np.lexsort([times, rows])
        rows, times, depths = rows[order], times[order], depths[order]
        left = np.flatnonzero((rows[1:] == rows[:-1]) & (times[1:] > times[:-1]))
        ends = np.array([left, left + 1])
        return replace(self[rows[left]], times=times[ends], depths=depths[ends])


@dataclass(frozen=True)
class SpanItems(Table):
    """Things that each belong to a span."""

    rows: Ints

    def any(self, count: int) -> Bools:
        """Which of `count` spans have an item."""
        return mask_of(self.rows, count)

    def of_spans(self, chosen: Bools) -> Self:
        """The items of `spans[chosen]`."""
        own = self[chosen[self.rows]]
        return replace(own, rows=(np.cumsum(chosen) - 1)[own.rows])


@dataclass(frozen=True)
class Intervals(SpanItems):
    """Parts of spans, as fractions of them."""

    enter: Floats
    leave: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))

    @property
    def middle(self) -> Floats:
        return (self.enter + self.leave) / 2

    def total(self, count: int) -> Floats:
        """How much of each of `count` spans merged intervals cover."""
        return np.bincount(self.rows, self.leave - self.enter, count).astype(np.float64)

    def merged_with(self, other: Self) -> Self:
        """The union with those of `other` that are not empty. Intervals that overlap become one."""
        both = self.joined([self, other[other.enter <= other.leave]])
        if not len(both):
            return both
        both = both[np.argsort(2 * both.rows + both.enter)]
        reached = np.maximum.accumulate(2 * both.rows + both.leave)
        firsts = np.flatnonzero(np.append(True, (2 * both.rows + both.enter)[1:] > reached[:-1]))
        return replace(both[firsts], leave=np.maximum.reduceat(both.leave, firsts))

    def gaps(self, rows: Ints) -> Self:
        """What merged intervals leave uncovered of these spans."""
        own = self[np.isin(self.rows, rows)]
        owners = np.concatenate([rows, own.rows])
        opens, closes = np.append(np.zeros(len(rows)), own.leave), np.append(np.ones(len(rows)), own.enter)
        by_opening, by_closing = np.lexsort([opens, owners]), np.lexsort([closes, owners])
        gaps = type(self)(owners[by_opening], opens[by_opening], closes[by_closing])
        return gaps[gaps.enter < gaps.leave]


def pair_keys(bodies: Ints) -> Ints:
    """One number for each of (2, n) pairs, whichever body is named first."""
    keys: Ints = bodies.min(axis=0).astype(np.int64) << 32 | bodies.max(axis=0)
    return keys
