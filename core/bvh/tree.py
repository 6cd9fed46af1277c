"""Linear bounding volume hierarchies (Karras, 2012), built and refit many at a time.

Leaves lie along a Morton curve. Node `2 * i` is leaf `i`, and node `2 * i + 1` is the branch that parts leaf `i` from
leaf `i + 1`. So leaves are the even nodes, and `node >> 1` is always one of a node's own leaves.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Floats, Ints, expand, run_starts, sort_keys
from ..base.vectors import ratio

# Enough items to hide the cost of a NumPy call, and few enough for a step's arrays to stay in the cache.
ITEMS_AT_ONCE = 20_000

FLOAT32_STEP = float(np.finfo(np.float32).eps)

_CELL_BITS = 12
_SPREAD = sum(((np.arange(1 << _CELL_BITS) >> bit) & 1) << (3 * bit) for bit in range(_CELL_BITS))
_CROWDED = 8  # Leaves in one cell past which the cell is cut again, as when an outlier stretches the grid.
_MAX_CUTS = 6


@dataclass
class Bvh:
    """One or more trees. Outside this package, a node is only an index into `boxes` or into the result of `refit`."""

    order: Ints  # (n,) The item at each leaf.
    children: Ints  # (2, 2n) The two nodes under each node. Under a leaf is the leaf itself, twice.
    spans: Ints  # (2, n) The first and the last leaf under branch `2 * i + 1`.
    roots: Ints
    layers: Sequence[Ints]  # The `i` of every branch, each layer above those before it.
    boxes: Floats = field(default_factory=lambda: np.zeros((6, 0), dtype=np.float32))  # As `fit` leaves them.

    @staticmethod
    def empty() -> "Bvh":
        """A Bvh to `put` trees into. It keeps no order or layers: to refit one of its trees, `extract` that."""
        none = np.zeros(0, dtype=np.intp)
        return Bvh(none, np.zeros((2, 0), dtype=np.int32), np.zeros((2, 0), dtype=np.int32), none, [])

    def reserve(self, leaves: int) -> None:
        self.children, self.spans = with_room(self.children, 2 * leaves), with_room(self.spans, leaves)
        self.boxes = with_room(self.boxes, 2 * leaves)

    def put(self, first_tree: int, first_leaf: int, other: "Bvh") -> None:
        """Copy fitted trees in, numbering them and their leaves from these places on."""
        end, last_tree = first_leaf + len(other.order), first_tree + len(other.roots)
        self.reserve(end)
        self.children[:, 2 * first_leaf : 2 * end] = other.children + 2 * first_leaf
        self.spans[:, first_leaf:end] = other.spans + first_leaf
        self.boxes[:, 2 * first_leaf : 2 * end] = other.boxes
        self.roots = with_room(self.roots, last_tree)
        self.roots[first_tree:last_tree] = other.roots + 2 * first_leaf

    def span_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Each node's first leaf, and the one after its last."""
        first, last = np.where(nodes & 1, self.spans.take(nodes >> 1, axis=1), nodes >> 1)
        return first, last + 1

    @staticmethod
    def leaf_under(nodes: Ints) -> Ints:
        """One of each node's leaves, from about its middle."""
        return nodes >> 1

    @staticmethod
    def node_of(leaves: Ints) -> Ints:
        return 2 * leaves

    def siblings(self) -> Ints:
        """The two children of every branch, (2, k). Any two leaves of a tree lie under exactly one such pair."""
        return self.children[:, 2 * np.concatenate(self.layers) + 1]

    def fit(self, low: Floats, high: Floats) -> None:
        """Refit, and keep each node's centre and half size in `boxes`, (6, 2n), grown to cover single precision."""
        low, high = self.refit(low, high)
        self.boxes = np.vstack([(low + high) / 2, (high - low) / 2 + 2 * FLOAT32_STEP * np.maximum(high, -low)])

    def refit(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The corners of every node's box, (3, 2n), from those of the leaves in leaf order, (3, n)."""
        # With its low corner negated, a box around two others is their maximum.
        boxes = np.zeros((2 * low.shape[1], 6), dtype=low.dtype)
        boxes[::2, :3], boxes[::2, 3:] = -low.T, high.T
        for layer in self.layers:
            left, right = self.children.take(2 * layer + 1, axis=1)
            boxes[2 * layer + 1] = np.maximum(boxes.take(left, axis=0), boxes.take(right, axis=0))
        return np.negative(boxes.T[:3], order="C"), np.ascontiguousarray(boxes.T[3:])


def with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array, or a copy at least twice as long if its last axis is shorter than `size`."""
    if size <= array.shape[-1]:
        return array
    larger = np.zeros((*array.shape[:-1], max(size, 2 * array.shape[-1])), dtype=array.dtype)
    larger[..., : array.shape[-1]] = array
    return larger


def build_bvh(centres: Floats, counts: Ints) -> Bvh:
    """One tree for each run of `counts` items, which are placed by their centres, (3, n). No run is empty."""
    total = centres.shape[1]
    starts = np.cumsum(counts) - counts
    order, heights = _morton_order(centres, starts, counts)
    inner = np.ones(total, dtype=bool)
    inner[starts + counts - 1] = False
    branches = np.flatnonzero(inner)
    branches = branches[np.argsort(heights[branches], kind="stable")]
    layers = np.split(branches, run_starts(heights[branches])[1:])

    # Join neighbouring runs of leaves from the bottom up. Each end of a run knows the other, and the run's node.
    far_end, node_at = np.arange(total), 2 * np.arange(total)
    children, spans = np.tile(np.arange(2 * total), (2, 1)), np.zeros((2, total), dtype=np.intp)
    for layer in layers:
        first, last = far_end[layer], far_end[layer + 1]
        nodes = 2 * layer + 1
        children[0, nodes], children[1, nodes] = node_at[layer], node_at[layer + 1]
        spans[0, layer], spans[1, layer] = first, last
        far_end[first], far_end[last] = last, first
        node_at[first] = node_at[last] = nodes
    return Bvh(order, children, spans, node_at[starts], layers)


def _morton_order(centres: Floats, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Sort each run. Returns the order, and how high in its tree each leaf is parted from the next."""
    order = np.arange(centres.shape[1])
    heights = _top_bit(order ^ (order + 1))  # Items that no cut parts are halved by their number.
    for cut in range(_MAX_CUTS):
        run, places = expand(starts, counts)
        points, firsts = centres.take(order[places], axis=1), np.cumsum(counts) - counts
        low = np.minimum.reduceat(points, firsts, axis=1)
        size = (np.maximum.reduceat(points, firsts, axis=1) - low).max(axis=0)
        cells = ratio(points - np.repeat(low, counts, axis=1), size[run]) * ((1 << _CELL_BITS) - 1)
        x, y, z = np.take(_SPREAD, cells.astype(np.intp))
        codes = run << 3 * _CELL_BITS | x << 2 | y << 1 | z
        ranks, codes = sort_keys(codes)
        order[places] = order[places[ranks]]
        parted = np.flatnonzero((codes[1:] != codes[:-1]) & (run[1:] == run[:-1]))
        heights[places[parted]] = _top_bit(codes[parted] ^ codes[parted + 1]) + 64 * (_MAX_CUTS - cut)

        leaders = run_starts(codes)
        counts = np.diff(leaders, append=len(codes))
        crowded = (counts > _CROWDED) & (size[run[leaders]] > 0)
        if not crowded.any():
            break
        starts, counts = places[leaders[crowded]], counts[crowded]
    return order, heights


def _top_bit(numbers: Ints) -> Ints:
    return np.frexp(numbers)[1].astype(np.int16)


def gathered(parts: Iterable[Ints], width: int) -> Ints:
    """All that a walk yields, as one array of `width` rows."""
    return np.hstack([np.empty((width, 0), dtype=np.intp), *parts])
