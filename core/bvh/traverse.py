"""Traversal of many trees at once: queries against a tree, and one tree against another.

Callers test nodes, which they use only as indices and as arguments to `Bvh`, and get leaves back. The work goes depth
first in chunks, so that memory stays bounded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, gather, mask_of
from .tree import ITEMS_AT_ONCE, Bvh, gathered

# Takes queries and nodes, which broadcast: they are both (n,), or (1, n) and (k, n).
NodeTest: TypeAlias = Callable[[Ints, Ints], Bools]

_FEW_TESTS = 1000  # Fewer cost only their calls, so a step then goes down more levels at once.
_MAX_LEVELS = 5
_PAIRS_AT_ONCE = 16_000
_OUTGROWN = 8  # A node waits unopened while the other is this many times its size.


class Groups(NamedTuple):
    """Groups of k nodes of one tree. A group meets several of the other's, so it pays to work on each only once."""

    rows: Ints  # (n,)
    nodes: Ints  # (k, n)
    distinct: Bools  # (k, n) The others only fill up their group, and what a test says of them is ignored.


# Takes groups of each tree, and pairs of them, (2, m). Says which nodes overlap, (k, k, m), and how large each is.
PairTest: TypeAlias = Callable[[Groups, Groups, Ints], tuple[Bools, Floats, Floats]]


def query(tree: Bvh, roots: Ints, meets: NodeTest) -> Iterator[Ints]:
    """Yield chunks of (query, leaf) for the leaves that `meets` accepts, and that lie under no node which it refused.

    Query i starts at `roots[i]`. The test may grow stricter between chunks, as a nearest hit is found.
    """
    for items in _in_chunks(_descend(tree, roots, meets)):
        items[1] >>= 1
        yield items


def dive(tree: Bvh, roots: Ints, cost: Callable[[Ints, Ints], Floats]) -> Ints:
    """The leaf that each query reaches by always taking the node of least cost: a first guess at its nearest."""
    nodes, rows = roots.copy(), np.flatnonzero(roots & 1)
    while len(rows):
        below = _descendants(tree, nodes[rows], _levels(len(rows)))[0]
        nodes[rows] = below[cost(rows[None], below).argmin(axis=0), np.arange(len(rows))]
        rows = rows[nodes[rows] & 1 == 1]
    return nodes >> 1


def query_subtrees(tree: Bvh, roots: Ints, meets: NodeTest, stops: NodeTest) -> Ints:
    """As `query`, but stop at the highest nodes that `stops` picks. Returns all (query, node), as (2, k)."""
    items, found = np.array([np.arange(len(roots)), roots]), []
    while items.shape[1]:
        items = items.compress(meets(*items), axis=1)
        done = (items[1] & 1 == 0) | stops(*items)
        found.append(items.compress(done, axis=1))
        queries, nodes = items.compress(~done, axis=1)
        items = np.array([queries.repeat(2), gather(tree.children, nodes).T.ravel()])
    return gathered(found, 2)


def query_pairs(a: Bvh, b: Bvh, roots: Ints, test: PairTest) -> Iterator[Ints]:
    """Yield chunks of (row, leaf of a, leaf of b) that `test` accepts. Row i starts at the nodes `roots[:, i]`."""
    return _in_chunks(_descend_pairs(a, b, roots, test))


def _descend(tree: Bvh, roots: Ints, meets: NodeTest) -> Iterator[Ints]:
    stack = [np.array([np.arange(len(roots)), roots])]
    if len(roots) > _FEW_TESTS:
        stack = [stack[0].compress(meets(*stack[0]), axis=1)]
    while stack:
        items = stack.pop()
        if items.shape[1] > ITEMS_AT_ONCE // 4:
            stack += np.array_split(items, 2, axis=1)[::-1]
        elif items.shape[1]:
            nodes, distinct = _descendants(tree, items[1], _levels(items.shape[1]))
            (met,) = (distinct & meets(items[:1], nodes)).ravel().nonzero()
            items = np.array([items[0].take(met, mode="wrap"), nodes.take(met)])
            branches = items[1] & 1 == 1
            yield items.compress(~branches, axis=1)
            items = items.compress(branches, axis=1)
            # A few stragglers ride along with the next chunk rather than take steps of their own.
            stack.append(np.hstack([items, stack.pop()]) if stack and items.shape[1] < _FEW_TESTS else items)


def _levels(count: int) -> int:
    """How far to go down from so many nodes at once. Two levels take about as many tests as one and then another."""
    return min(max((_FEW_TESTS // count).bit_length(), 2), _MAX_LEVELS)


def _descendants(tree: Bvh, nodes: Ints, levels: int) -> tuple[Ints, Bools]:
    """The nodes so far under these, (k, n), and which of them are not repeats of a leaf that came earlier."""
    below, distinct = nodes[None], np.ones((1, len(nodes)), dtype=bool)
    for _ in range(levels):
        distinct = np.concatenate([distinct, distinct & (below & 1 == 1)])
        below = gather(tree.children, below).reshape(distinct.shape)
    return below, distinct


class _Front(NamedTuple):
    """Pairs of nodes that overlap, and are yet to be opened."""

    nodes: list[Ints]  # For each tree, (row, node).
    sizes: list[Floats]  # Of those nodes. Zero for a leaf.
    pairs: Ints  # (2, m) Places among them.

    def pruned(self) -> _Front:
        """Without the nodes that are in no pair."""
        nodes, sizes, pairs = [], [], np.empty_like(self.pairs)
        for side, places in enumerate(self.pairs):
            (used,) = mask_of(places, len(self.sizes[side])).nonzero()
            numbers = np.empty(len(self.sizes[side]), dtype=np.intp)
            numbers[used] = np.arange(len(used))
            pairs[side] = numbers.take(places)
            nodes.append(gather(self.nodes[side], used))
            sizes.append(self.sizes[side].take(used))
        return _Front(nodes, sizes, pairs)

    def joined(self, other: _Front) -> _Front:
        nodes = [np.hstack(both) for both in zip(self.nodes, other.nodes, strict=True)]
        sizes = [np.hstack(both) for both in zip(self.sizes, other.sizes, strict=True)]
        return _Front(nodes, sizes, np.hstack([self.pairs, other.pairs + [[len(own)] for own in self.sizes]]))

    def opened(self, side: int, tree: Bvh, levels: int) -> Groups:
        """What is under each node of one tree, as `_descendants` gives it. A node that waits stands for itself."""
        (rows, own), partner = self.nodes[side], np.empty_like(self.sizes[side])
        partner[self.pairs[side]] = self.sizes[1 - side].take(self.pairs[1 - side])
        (waiting,) = (self.sizes[side] * _OUTGROWN < partner).nonzero()
        below, distinct = _descendants(tree, own, levels)
        below[0, waiting], distinct[1:, waiting] = own[waiting], False
        return Groups(rows, below, distinct)


def _descend_pairs(a: Bvh, b: Bvh, roots: Ints, test: PairTest) -> Iterator[Ints]:
    def step(front: _Front, levels: int) -> tuple[Ints, _Front]:
        of_a, of_b = front.opened(0, a, levels), front.opened(1, b, levels)
        overlap, size_a, size_b = test(of_a, of_b, front.pairs)
        overlap &= gather(of_a.distinct, front.pairs[0])[:, None]
        overlap &= gather(of_b.distinct, front.pairs[1])
        # Pair by pair, which keeps the rows in runs.
        found, width = np.flatnonzero(overlap.reshape(4**levels, -1).T), 1 << levels
        pairs = gather(front.pairs << levels, found >> 2 * levels)
        pairs[0] += found >> levels & width - 1
        pairs[1] += found & width - 1
        nodes = [np.array([own.rows.repeat(width), own.nodes.T.ravel()]) for own in (of_a, of_b)]
        branches = [own[1] & 1 == 1 for own in nodes]
        unfinished = branches[0].take(pairs[0]) | branches[1].take(pairs[1])
        first, second = pairs.compress(~unfinished, axis=1)
        done = np.array([nodes[0][0].take(first), nodes[0][1].take(first) >> 1, nodes[1][1].take(second) >> 1])
        sizes = [size_a.T.ravel() * branches[0], size_b.T.ravel() * branches[1]]
        return done, _Front(nodes, sizes, pairs.compress(unfinished, axis=1))

    for part in chunks(roots.shape[1], 4 * _PAIRS_AT_ONCE):
        rows = np.arange(part.start, part.stop)
        nodes = [np.array([rows, own[part]]) for own in roots]
        stack = [_Front(nodes, [np.ones(len(rows))] * 2, np.array([rows, rows]) - part.start)]
        if len(rows) > _FEW_TESTS // 16:
            done, stack[0] = step(stack[0], 0)
            yield done
        while stack:
            front = stack.pop()
            if (count := front.pairs.shape[1]) > _PAIRS_AT_ONCE:
                stack += [front._replace(pairs=half) for half in np.array_split(front.pairs, 2, axis=1)[::-1]]
            elif 0 < count < _PAIRS_AT_ONCE // 4 and stack:
                stack.append(front.pruned().joined(stack.pop().pruned()))
            elif count:
                done, front = step(front.pruned(), max(_levels(count) - 1, 2))
                stack.append(front)
                yield done


def _in_chunks(parts: Iterable[Ints]) -> Iterator[Ints]:
    """The same columns, in chunks that are large enough to hide the cost of a call. None is empty."""
    held, count = [], 0
    for part in parts:
        held.append(part)
        if (count := count + part.shape[1]) >= ITEMS_AT_ONCE // 2:
            yield np.concatenate(held, axis=1)
            held, count = [], 0
    if count:
        yield np.concatenate(held, axis=1)
