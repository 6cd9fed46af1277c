"""Traversal of many trees at once: queries against a tree, and one tree against another.

Callers test nodes, which they use only as indices and as arguments to `Bvh`, and get leaves back.
An item is a column of integers: the caller's payload, such as a row and a slice of time, and then its nodes.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns, gather
from .tree import Bvh, gathered, traverse

NodeTest: TypeAlias = Callable[[Ints, Ints], Bools]  # Takes queries and a node for each.

# With fewer items a step costs only its calls, so it goes down several levels at once.
_FEW_NODES, _FEW_BLOCKS = 600, 400
_MAX_LEVELS = 6
_OUTGROWN = 8  # A node waits unopened while the other is this many times its size.
_MISSING = -2  # Even, so it is never opened.


class Overlapping(NamedTuple):
    """The items that pass a test of pairs, in the order in which to visit them."""

    items: Ints
    sizes: Floats  # (2, m) Of each item's two nodes. One that is far smaller than the other is not opened yet.


def query(tree: Bvh, roots: Ints, meets: NodeTest) -> Iterator[Ints]:
    """Yield chunks of (query, leaf) for the leaves that `meets` accepts with all their ancestors.

    Query i starts at `roots[i]`. The test may grow stricter between chunks, as a nearest hit is found.
    """
    for items in _descend(tree, roots, meets, None):
        items[1] >>= 1
        yield items


def dive(tree: Bvh, roots: Ints, cost: Callable[[Ints, Ints], Floats]) -> Ints:
    """The leaf that each query reaches by always taking the child of less cost: a first guess at its nearest."""
    nodes, rows = roots.copy(), np.flatnonzero(roots & 1)
    while len(rows):
        left, right = gather(tree.children, nodes[rows] >> 1)
        nodes[rows] = np.where(cost(rows, left) <= cost(rows, right), left, right)
        rows = rows[nodes[rows] & 1 == 1]
    return nodes >> 1


def query_subtrees(tree: Bvh, roots: Ints, meets: NodeTest, stops: NodeTest) -> Ints:
    """As `query`, but stop at the nodes that `stops` picks. Returns all (query, node), as (2, k)."""
    return gathered(_descend(tree, roots, meets, stops), 2)


def query_pairs(a: Bvh, b: Bvh, items: Ints, test: Callable[[Ints], Overlapping]) -> Iterator[Ints]:
    """Yield chunks of (*payload, leaf of a, leaf of b), starting from items (*payload, node of a, node of b)."""

    def step(items: Ints) -> tuple[Ints, Ints]:
        items, sizes = test(items)
        done, blocks = _open_pairs(a, b, items[:-2], items[-2:], sizes)
        payload, nodes = blocks[:-4], blocks[-4:].reshape(2, 2, -1)
        item, places = _chosen_pairs(nodes, np.ones(nodes.shape, dtype=bool))
        return done, np.vstack([gather(payload, item), gather(nodes.ravel(), places)])

    return traverse(items, step)


def query_blocks(a: Bvh, b: Bvh, items: Ints, test: Callable[[Ints, Ints], tuple[Bools, Floats]]) -> Iterator[Ints]:
    """As `query_pairs`, for a test that saves work by taking two nodes of each tree at once.

    It gets the payload and the nodes, (tree, 2, n). It returns which of the four pairs overlap, (of a, of b, n), and
    the nodes' sizes. Where a tree offers one node only, the second is a valid index whose results are ignored.
    """

    def step(items: Ints) -> tuple[Ints, Ints]:
        payload, nodes = items[:-4], items[-4:].reshape(2, 2, -1)
        overlap, sizes = test(payload, nodes)
        item, places = _chosen_pairs(nodes, overlap)
        chosen = gather(payload, item), gather(nodes.ravel(), places), gather(sizes.ravel(), places)
        return _open_pairs(a, b, *chosen, _levels(len(item), 4 * _FEW_BLOCKS, 4))

    missing = np.full(items.shape[1], _MISSING)
    return traverse(np.vstack([items[:-1], missing, items[-1], missing]), step)


def _descend(tree: Bvh, roots: Ints, meets: NodeTest, stops: NodeTest | None) -> Iterator[Ints]:
    def opened(items: Ints) -> Ints:
        levels = 1 if stops else _levels(items.shape[1], _FEW_NODES, 2)
        if levels == 1:
            below = np.empty((*items.shape, 2), dtype=items.dtype)
            below[0, :, 0] = below[0, :, 1] = items[0]
            below[1, :, 0], below[1, :, 1] = gather(tree.children, items[1] >> 1)
            return below.reshape(2, -1)
        nodes = _descendants(tree, items[1], levels).T.ravel()
        (places,) = (nodes != _MISSING).nonzero()
        return np.array([items[0].take(places >> levels), nodes.take(places)])

    def step(items: Ints) -> tuple[Ints, Ints]:
        items = items.compress(meets(items[0], items[1]), axis=1)
        done = (items[1] & 1) == 0
        if stops:
            done |= stops(items[0], items[1])
        return items.compress(done, axis=1), opened(items.compress(~done, axis=1))

    items = np.array([np.arange(len(roots)), roots])
    if not len(roots):
        return iter(())
    return traverse(opened(items) if not stops and _levels(len(roots), _FEW_NODES, 2) > 1 else items, step)


def _levels(count: int, few: int, growth: int) -> int:
    """How many levels to go down, each of which multiplies `count` by `growth`, while that leaves only a `few`."""
    return min(max(int(math.log(few / count, growth)), 1), _MAX_LEVELS) if count else 1


def _descendants(tree: Bvh, nodes: Ints, levels: int) -> Ints:
    """The nodes so far down, with a new first axis for each level. A leaf is its own first child, and has no second."""
    for _ in range(levels):
        children, leaves = gather(tree.children, nodes >> 1), (nodes & 1) == 0
        np.copyto(children[0], nodes, where=leaves)
        np.copyto(children[1], _MISSING, where=leaves)
        nodes = children
    return nodes


def _chosen_pairs(nodes: Ints, chosen: Bools) -> tuple[Ints, Ints]:
    """For each chosen pair of a block: the block, and its two places in the flattened nodes."""
    chosen[1] &= nodes[0, 1] != _MISSING
    chosen[:, 1] &= nodes[1, 1] != _MISSING
    found = np.flatnonzero(chosen.reshape(4, -1).T)  # Block by block, which keeps the payload in runs.
    item, count = found >> 2, nodes.shape[2]
    return item, np.array([item + (found >> 1 & 1) * count, item + (2 + (found & 1)) * count])


def _open_pairs(a: Bvh, b: Bvh, payload: Ints, nodes: Ints, sizes: Floats, levels: int = 1) -> tuple[Ints, Ints]:
    """Split pairs of nodes, (2, n), into finished pairs of leaves, and the blocks so many levels under the rest."""
    opens = (nodes & 1).astype(bool)
    unfinished = opens[0] | opens[1]
    done, leaves = columns((~unfinished).nonzero()[0], payload, nodes)
    payload, nodes, sizes, opens = columns(unfinished.nonzero()[0], payload, nodes, sizes, opens)
    sizes *= opens
    waits = ~opens | (sizes * _OUTGROWN < sizes[::-1])
    below = []
    for tree, own, (waiting,) in zip((a, b), nodes, map(np.nonzero, waits), strict=True):
        under = gather(tree.children, own >> 1) if levels == 1 else _descendants(tree, own, levels)
        under = under.reshape(2**levels, -1)
        under[0, waiting], under[1:, waiting] = own[waiting], _MISSING
        below.append(under)
    if levels > 1:
        first, second = (under.reshape(2, 2 ** (levels - 1), -1) for under in below)
        item, i, j = ((first[0] != _MISSING).T[:, :, None] & (second[0] != _MISSING).T[:, None]).nonzero()
        payload, below = gather(payload, item), [first[:, i, item], second[:, j, item]]
    return np.concatenate([done, leaves >> 1]), np.concatenate([payload, *below])
