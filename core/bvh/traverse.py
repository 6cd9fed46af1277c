"""Traversal of many trees at once: queries against a tree, and one tree against another.

Callers test nodes, which they use only as indices and as arguments to `Bvh`, and get leaves back.
An item is a column of integers: the caller's payload, such as a row and a slice of time, and then its nodes.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns, gather
from .tree import Bvh, gathered, traverse

NodeTest: TypeAlias = Callable[[Ints, Ints], Bools]  # Takes queries and a node for each.

_FEW = 200  # With fewer items a step costs only its calls, so it goes down several levels at once.
_OUTGROWN = 8  # A node waits unopened while the other is this many times its size.
_MISSING = -1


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
        return _open_pairs(a, b, gather(payload, item), gather(nodes.ravel(), places), gather(sizes.ravel(), places))

    missing = np.full(items.shape[1], _MISSING)
    return traverse(np.vstack([items[:-1], missing, items[-1], missing]), step)


def _descend(tree: Bvh, roots: Ints, meets: NodeTest, stops: NodeTest | None) -> Iterator[Ints]:
    def opened(items: Ints) -> Ints:
        below = np.empty((*items.shape, 2), dtype=items.dtype)
        below[0, :, 0] = below[0, :, 1] = items[0]
        below[1, :, 0], below[1, :, 1] = gather(tree.children, items[1] >> 1)
        return below.reshape(2, -1)

    def step(items: Ints) -> tuple[Ints, Ints]:
        items = gather(items, np.flatnonzero(meets(items[0], items[1])))
        done = (items[1] & 1) == 0
        if stops:
            done |= stops(items[0], items[1])
        below = opened(gather(items, np.flatnonzero(~done)))
        while not stops and 0 < below.shape[1] < _FEW and (branches := (below[1] & 1) == 1).any():
            below = np.hstack([below[:, ~branches], opened(below[:, branches])])
        return gather(items, np.flatnonzero(done)), below

    return traverse(np.array([np.arange(len(roots)), roots]), step)


def _chosen_pairs(nodes: Ints, chosen: Bools) -> tuple[Ints, Ints]:
    """For each chosen pair of a block: the block, and its two places in the flattened nodes."""
    chosen[1] &= nodes[0, 1] != _MISSING
    chosen[:, 1] &= nodes[1, 1] != _MISSING
    found = np.flatnonzero(chosen.reshape(4, -1).T)  # Block by block, which keeps the payload in runs.
    item, count = found >> 2, nodes.shape[2]
    return item, np.array([item + (found >> 1 & 1) * count, item + (2 + (found & 1)) * count])


def _open_pairs(a: Bvh, b: Bvh, payload: Ints, nodes: Ints, sizes: Floats) -> tuple[Ints, Ints]:
    """Split pairs of nodes, (2, n), into finished pairs of leaves, and the blocks under the rest."""
    opens = (nodes & 1).astype(bool)
    unfinished = opens[0] | opens[1]
    done, leaves = columns(np.flatnonzero(~unfinished), payload, nodes)
    payload, nodes, sizes, opens = columns(np.flatnonzero(unfinished), payload, nodes, sizes, opens)
    sizes *= opens
    waits = ~opens | (sizes * _OUTGROWN < sizes[::-1])
    below = [gather(tree.children, own >> 1) for tree, own in zip((a, b), nodes, strict=True)]
    for children, own, waiting in zip(below, nodes, map(np.flatnonzero, waits), strict=True):
        children[0, waiting], children[1, waiting] = own[waiting], _MISSING
    return np.vstack([done, leaves >> 1]), np.vstack([payload, *below])
