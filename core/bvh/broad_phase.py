"""The broad phase: which of many axis-aligned boxes overlap, by traversing a tree against itself."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns, offsets
from ..convex.primitives import boxes_meet
from .traverse import Overlapping, query_pairs
from .tree import build_bvh, gathered

# Up to this many comparisons, making them all is quicker than building a tree.
_ALL_AT_ONCE = 400_000


def candidate_pairs(low: Floats, high: Floats, focus: Bools | None = None) -> Iterator[Ints]:
    """Yield, in chunks of shape (2, k), each pair of boxes that touch or overlap, once, with the lower index first.

    `low` and `high` are the corners, (n, 3). With `focus`, (n,), only pairs with a box in focus are found.
    """
    focus = np.ones(len(low), dtype=bool) if focus is None else focus
    chosen = np.flatnonzero(focus)
    if len(chosen) * len(low) <= _ALL_AT_ONCE:
        meets = ~focus | (chosen[:, None] < np.arange(len(low)))
        for lows, highs in zip(low.T, high.T, strict=True):
            meets &= (lows[chosen, None] <= highs) & (highs[chosen, None] >= lows)
        rows, others = np.nonzero(meets)
        yield np.sort([chosen[rows], others], axis=0)
        return

    tree = build_bvh((low + high).T, np.array([len(low)]))
    lows, highs = tree.refit(low[tree.order].T, high[tree.order].T)
    sizes = (highs - lows).sum(axis=0)
    first, end = tree.span_of(np.arange(len(sizes)))
    focused_before = offsets(focus[tree.order].view(np.int8))
    has_focus = focused_before[end] > focused_before[first]

    def test(nodes: Ints) -> Overlapping:
        first, second = nodes
        meets = boxes_meet(*columns(first, lows, highs), *columns(second, lows, highs))
        nodes = nodes.take(np.flatnonzero(meets & (has_focus.take(first) | has_focus.take(second))), axis=1)
        return Overlapping(nodes, sizes.take(nodes))

    for leaves in query_pairs(tree, tree, tree.siblings(), test):
        yield np.sort(tree.order[leaves], axis=0)


def overlapping_boxes(low: Floats, high: Floats, focus: Bools | None = None) -> Ints:
    """All of `candidate_pairs` at once, in order, as (k, 2)."""
    pairs = gathered(candidate_pairs(low, high, focus), 2)
    return pairs[:, np.lexsort(pairs[::-1])].T
