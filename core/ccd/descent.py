"""The earliest impact between the leaves of two moving trees.

The walk goes down both trees and, where a turn makes boxes loose, down a binary tree of time as well.
It visits early meetings first, and drops all that begin after the best impact so far.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..bvh.tree import ITEMS_AT_ONCE, split_pairs, traverse
from ..shapes.results import Impacts

# Placing nodes and leaves in a slice of time rounds them by less than this share of the pair's extent.
PLACING_ERROR = 1e-13
# Every impact is set back by this much time, which spares all that tie with it, as when a grid lands flat.
_TIE = 1e-10
# Slice k of time has the halves 2k and 2k + 1. Halving quarters the stray, so this depth leaves a millionth of it.
_WHOLE_TIME, _FINEST_SLICE = 1, 1 << 10
# Few enough that an early impact spares most of a chunk, and enough to hide the cost of a search's steps.
_LEAF_PAIRS_AT_ONCE = 1024


class Meeting(NamedTuple):
    """When pairs of nodes may be in contact, as shares of their slice of time. Never, if `enter` is the later."""

    enter: Floats
    leave: Floats
    sizes: tuple[Floats, Floats]
    loose: Bools  # Where a shorter slice would tighten the boxes more than smaller nodes would.


class MovingTrees(Protocol):
    """Both trees of every row, numbered as in `core.tree`."""

    @property
    def roots(self) -> Ints:
        """(2, n)"""

    @property
    def children(self) -> Ints: ...

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        """For (2, m) nodes."""

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        """For (2, m) leaves, with times as shares of their stretch."""


def earliest_impacts(trees: MovingTrees) -> Impacts:
    """The first contact between any two leaves of each row."""
    count = trees.roots.shape[1]
    found = Impacts.none(count)

    def step(items: Ints) -> tuple[Ints, Ints]:
        meeting = _meeting(trees, items)
        alive = np.flatnonzero((meeting.enter <= meeting.leave) & (meeting.enter < found.time[items[0]]))
        loose = (meeting.loose & (items[1] < _FINEST_SLICE))[alive]
        halves = np.repeat(items[:, alive[loose]], 2, axis=1)
        halves[1] = 2 * halves[1] + np.arange(halves.shape[1]) % 2
        # Each item carries its column down, so that its children can be ranked by when it begins.
        tight = alive[~loose]
        sizes = meeting.sizes[0][tight], meeting.sizes[1][tight]
        leaves, opened = split_pairs(np.vstack([tight, items[:, tight]]), sizes, trees.children)
        below = np.hstack([halves, opened[1:]])
        if below.shape[1] > ITEMS_AT_ONCE:
            below = below[:, np.argsort(meeting.enter[np.concatenate([np.repeat(alive[loose], 2), opened[0]])])]
        return leaves[1:], below

    for items in traverse(np.vstack([np.arange(count), np.full(count, _WHOLE_TIME), trees.roots]), step):
        _search_leaves(trees, items, found)
    return found


def _meeting(trees: MovingTrees, items: Ints) -> Meeting:
    """For columns of row, slice and two nodes, in the time of the whole motion."""
    fraction, depth = np.frexp(items[1])
    begin, span = 2 * fraction - 1, np.ldexp(2.0, -depth)
    meeting = trees.meeting(items[0], items[2:], begin, begin + span)
    return meeting._replace(enter=begin + span * meeting.enter, leave=begin + span * meeting.leave)


def _search_leaves(trees: MovingTrees, items: Ints, found: Impacts) -> None:
    meeting = _meeting(trees, items)
    waiting = np.argsort(meeting.enter)
    while (waiting := waiting[meeting.enter[waiting] < found.time[items[0, waiting]]]).size:
        now, waiting = waiting[:_LEAF_PAIRS_AT_ONCE], waiting[_LEAF_PAIRS_AT_ONCE:]
        rows, begin = items[0, now], meeting.enter[now]
        end = np.minimum(meeting.leave[now], found.time[rows])
        impacts = trees.impacts(rows, items[2:, now] >> 1, begin, end)
        time = np.where(np.isfinite(impacts.time), begin + (end - begin) * np.minimum(impacts.time, 1), np.inf)
        found.keep_earliest(rows, Impacts(np.maximum(time - _TIE, 0), impacts.decided))
