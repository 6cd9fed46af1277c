"""The broad phase: which of many axis-aligned boxes overlap each other, or lie in the way of a query."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns, gather, offsets
from ..convex.primitives import boxes_meet
from .casts import box_distances, entry_times, nearest_first
from .traverse import Groups, dive, query, query_pairs
from .tree import build_bvh

# Up to this many comparisons, making them all is quicker than building a tree.
_ALL_AT_ONCE = 400_000


class BoxTree:
    """A tree over the boxes, (n, 3), that `members` picks: at least one. Queries yield chunks of (query, box)."""

    def __init__(self, low: Floats, high: Floats, members: Bools) -> None:
        self.members, self._cost = members, -1.0
        self.refit(low, high)

    def refit(self, low: Floats, high: Floats) -> None:
        """Follow boxes that have moved. Once that leaves the nodes twice as large as they were, build anew."""
        if self._cost >= 0 and self._fit(low, high) <= 2 * self._cost:
            return
        rows = np.flatnonzero(self.members)
        self._tree = build_bvh((low + high)[rows].T, np.array([len(rows)]))
        self._rows = rows[self._tree.order]
        self._cost = self._fit(low, high)

    def overlapping(self, low: Floats, high: Floats) -> Iterator[Ints]:
        """The boxes that meet each of these, (3, m)."""
        centres, halves = (low + high) / 2, (high - low) / 2

        def meets(queries: Ints, nodes: Ints) -> Bools:
            box = gather(self._tree.boxes, nodes)
            inside: Bools = (np.abs(gather(centres, queries) - box[:3]) <= gather(halves, queries) + box[3:]).all(
                axis=0
            )
            return inside

        return self._named(query(self._tree, self._tree.roots.repeat(low.shape[1]), meets))

    def along(self, starts: Floats, directions: Floats, limit: Floats, halves: Floats | None = None) -> Iterator[Ints]:
        """The boxes that rays or moving boxes enter, nearest first, up to a `limit` that the caller may lower."""
        entry = entry_times(self._tree, starts, directions, halves)
        return self._named(nearest_first(self._tree, self._tree.roots.repeat(len(limit)), entry, limit))

    def around(self, points: Floats, limit: Floats, avoid: Ints) -> Iterator[Ints]:
        """As `along`, by distance from points. A guess other than `avoid` comes first, so that `limit` falls early."""
        tree, rows = self._tree, np.arange(len(limit))
        distance, roots = box_distances(tree, points), tree.roots.repeat(len(limit))
        node_of = np.full(len(self.members) + 1, -1)
        node_of[self._rows] = tree.node_of(np.arange(len(self._rows)))
        guess = dive(
            tree, roots, lambda rows, nodes: np.where(nodes == node_of[avoid[rows]], np.inf, distance(rows, nodes))
        )
        yield np.array([rows, self._rows[guess]])[:, distance(rows, tree.node_of(guess)) <= limit]
        yield from self._named(
            items[:, items[1] != guess[items[0]]] for items in nearest_first(tree, roots, distance, limit)
        )

    def _fit(self, low: Floats, high: Floats) -> float:
        self._tree.fit(low[self._rows].T, high[self._rows].T)
        return float(self._tree.boxes[3:].sum())

    def _named(self, found: Iterator[Ints]) -> Iterator[Ints]:
        return (np.array([queries, self._rows[leaves]]) for queries, leaves in found)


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

    def test(own: Groups, other: Groups, pairs: Ints) -> tuple[Bools, Floats, Floats]:
        first, second = gather(own.nodes, pairs[0])[:, None], gather(other.nodes, pairs[1])[None]
        meets = boxes_meet(*columns(first, lows, highs), *columns(second, lows, highs))
        return meets & (has_focus.take(first) | has_focus.take(second)), sizes.take(own.nodes), sizes.take(other.nodes)

    for items in query_pairs(tree, tree, tree.siblings(), test):
        yield np.sort(tree.order[items[1:]], axis=0)
