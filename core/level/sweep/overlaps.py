"""From snapshots to stretches of overlap, which may run on from one block of time into the next."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, run_starts
from .spans import SpanItems, Spans, pair_keys


@dataclass(frozen=True)
class OverlapSamples(Table):
    """Snapshots. Between two of one pair that follow each other and agree, the pair does not change."""

    bodies: Ints  # (2, n)
    times: Floats
    depths: Floats  # At least; zero where the pair does not overlap.


@dataclass(eq=False)
class OverlapRun:
    """One stretch, as far as it is known."""

    bodies: tuple[int, int]
    start: float
    end: float
    # Its snapshots in the latest block.
    times: Floats = field(default_factory=lambda: np.empty(0))
    depths: Floats = field(default_factory=lambda: np.empty(0))

    def meets(self, other: "OverlapRun") -> bool:
        return self.start <= other.end and other.start <= self.end


class OverlapTracker:
    """Joins the snapshots of each pair into runs of overlap, block after block."""

    def __init__(self, first: float, last: float) -> None:
        self._first, self._last = first, last
        self._seen: Ints = np.empty(0, dtype=np.int64)
        self._open: dict[int, OverlapRun] = {}
        self._all: dict[int, list[OverlapRun]] = {}

    def knows(self, keys: Ints) -> Bools:
        return np.isin(keys, self._seen)

    def from_the_first(self) -> Ints:
        return np.array([key for key, runs in self._all.items() if runs[0].start == self._first], dtype=np.int64)

    def enter(self, sampled: OverlapSamples) -> tuple[list[OverlapRun], list[OverlapRun]]:
        """Take one block's snapshots. Returns the stretches that they show, and those that they end."""
        keys = pair_keys(sampled.bodies)
        order = np.lexsort([sampled.times, keys])
        sampled, keys = sampled[order], keys[order]
        deep = sampled.depths > 0
        starts = run_starts(2 * keys + deep)
        stops = np.append(starts[1:], len(keys))
        leading = np.diff(keys[starts], prepend=-1) != 0
        from_the_first = leading & ~self.knows(keys[starts])
        matters = deep[starts] | ~leading | np.isin(keys[starts], list(self._open))
        self._seen = np.union1d(self._seen, keys[starts])

        shown, ended = [], []
        for start, stop, always in zip(starts[matters], stops[matters], from_the_first[matters], strict=True):
            key, times = int(keys[start]), sampled.times[start:stop]
            if not deep[start]:
                ended.append(self._open.pop(key))
                continue
            a, b = sampled.bodies[:, start].tolist()
            if key not in self._open:
                self._open[key] = OverlapRun((a, b), self._first if always else float(times[0]), 0)
                self._all.setdefault(key, []).append(self._open[key])
            overlap = self._open[key]
            overlap.end, overlap.times, overlap.depths = float(times[-1]), times, sampled.depths[start:stop]
            shown.append(overlap)
        return shown, ended

    def outside_overlaps(self, spans: Spans) -> list[OverlapRun]:
        """Merge the spans of each pair that meet, and keep those that are no part of a stretch."""
        keys = pair_keys(spans.bodies)
        merged: list[tuple[int, OverlapRun]] = []
        for row in np.lexsort([spans.times[0], keys]).tolist():
            (a, b), (start, end) = spans.bodies[:, row].tolist(), spans.times[:, row].tolist()
            if merged and merged[-1][0] == keys[row] and start <= merged[-1][1].end:
                merged[-1][1].end = max(merged[-1][1].end, end)
            else:
                merged.append((int(keys[row]), OverlapRun((a, b), start, end)))
        return [own for key, own in merged if not any(own.meets(other) for other in self._all.get(key, ()))]

    def close(self) -> list[OverlapRun]:
        """The stretches that last to the end of the range."""
        for overlap in self._open.values():
            overlap.end = self._last
        return list(self._open.values())


@dataclass(frozen=True)
class Crossings(SpanItems):
    """A face arrives at another face, or leaves it."""

    bodies: Ints  # (2, n)
    faces: Ints  # One number for each pair of triangles.
    times: Floats
    above: Bools  # On which side.
    arrives: Bools

    @classmethod
    def none(cls) -> Self:
        numbers, flags = np.empty(0, dtype=np.int64), np.empty(0, dtype=bool)
        return cls(numbers, np.empty((2, 0), dtype=np.intp), numbers, np.empty(0), flags, flags)


def thin_crossings(crossings: Crossings) -> tuple[Spans, Crossings]:
    """The spans in which a face goes through another, and the arrivals that have not left yet.

    No snapshot of a sheet or a grain that goes through a sheet is deep, so it is told by the side on which it leaves.
    """
    keys = pair_keys(crossings.bodies)
    order = np.lexsort([~crossings.arrives, crossings.times, crossings.faces, keys])
    events, keys = crossings[order], keys[order]
    followed = np.zeros(len(events), dtype=bool)
    followed[:-1] = (keys[1:] == keys[:-1]) & (events.faces[1:] == events.faces[:-1])
    first = np.flatnonzero(followed & events.arrives)
    first = first[~events.arrives[first + 1] & (events.above[first] != events.above[first + 1])]
    return Spans.new(events.bodies[:, first], events.times[[first, first + 1]]), events[~followed & events.arrives]
