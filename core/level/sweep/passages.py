"""Sheets and grains that go through a sheet: no snapshot is deep, yet one has passed through the other."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table
from .spans import Spans, pair_keys


@dataclass(frozen=True)
class Crossings(Table):
    """A face arrives at another face, or leaves it."""

    bodies: Ints  # (2, n)
    faces: Ints  # One number for each pair of triangles.
    times: Floats
    above: Bools  # On which side.
    arrives: Bools

    @classmethod
    def none(cls) -> Self:
        numbers, flags = np.empty(0, dtype=np.int64), np.empty(0, dtype=bool)
        return cls(np.empty((2, 0), dtype=np.intp), numbers, np.empty(0), flags, flags)


def passages(crossings: Crossings) -> tuple[Spans, Crossings]:
    """The spans from arriving on one side to leaving on the other, and the arrivals that have not left yet."""
    keys = pair_keys(crossings.bodies)
    order = np.lexsort([~crossings.arrives, crossings.times, crossings.faces, keys])
    events, keys = crossings[order], keys[order]
    followed = np.zeros(len(events), dtype=bool)
    followed[:-1] = (keys[1:] == keys[:-1]) & (events.faces[1:] == events.faces[:-1])
    first = np.flatnonzero(followed & events.arrives)
    first = first[~events.arrives[first + 1] & (events.above[first] != events.above[first + 1])]
    return Spans.new(events.bodies[:, first], events.times[[first, first + 1]]), events[~followed & events.arrives]
