"""The unit of a sweep's work: one pair of bodies during one span of time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, run_starts


@dataclass(frozen=True)
class Spans(Table):
    bodies: Ints  # (2, n) The smaller body first.
    times: Floats  # (2, n) The start and the end.
    depths: Floats  # (2, n) At least this deep then; zero if they do not overlap, and NaN if nobody has asked.
    fitted: Bools  # The samples follow both bodies closely enough here: no more are needed.

    @classmethod
    def new(cls, bodies: Ints, times: Floats) -> Self:
        return cls(bodies, times, np.full(times.shape, np.nan), np.zeros(times.shape[1], dtype=bool))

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
class Intervals(Table):
    """Parts of spans, as shares of them."""

    rows: Ints
    enter: Floats
    leave: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))

    def merged(self) -> Self:
        """Those that overlap become one."""
        if not len(self):
            return self
        ordered = self[np.argsort(2 * self.rows + self.enter)]
        reached = np.maximum.accumulate(2 * ordered.rows + ordered.leave)
        gaps = np.concatenate([[True], (2 * ordered.rows + ordered.enter)[1:] > reached[:-1]])
        firsts = run_starts(np.cumsum(gaps))
        return replace(ordered[firsts], leave=np.maximum.reduceat(ordered.leave, firsts))

    def gaps(self, rows: Ints) -> "Intervals":
        """What merged windows leave uncovered of these spans."""
        own = self[np.isin(self.rows, rows)]
        owners = np.concatenate([rows, own.rows])
        opens, closes = np.append(np.zeros(len(rows)), own.leave), np.append(np.ones(len(rows)), own.enter)
        by_opening, by_closing = np.lexsort([opens, owners]), np.lexsort([closes, owners])
        gaps = Intervals(owners[by_opening], opens[by_opening], closes[by_closing])
        return gaps[gaps.enter < gaps.leave]


def pair_keys(bodies: Ints) -> Ints:
    """One number for each of (2, n) pairs, whichever body is named first."""
    keys: Ints = bodies.min(axis=0).astype(np.int64) << 32 | bodies.max(axis=0)
    return keys
