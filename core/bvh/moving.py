"""Trees whose boxes move during t = 0..1, and the traversal of one against another.

A moving box is (start or end, lower or upper, k, ...): its extent along k axes at both ends. At any time between, the
same blend of the two holds what is in the box.
"""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self, TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints, gather, take_runs
from ..base.vectors import mul
from .traverse import Groups, query_pairs
from .tree import Bvh, build_bvh

_ROUNDING_STEPS = 8


class CarriedTrees:
    """For each of n rows, a fitted tree that an affine map carries.

    `maps` are (start or end, k, 4, n), or have the start alone where nothing moves. The boxes are grown by `margin`,
    (k, n), and by what `dtype` may round away. Single precision is twice as quick.
    """

    def __init__(self, tree: Bvh, roots: Ints, maps: Floats, margin: Floats, dtype: type[np.floating]) -> None:
        self.tree, self.roots, self._ends = tree, roots, len(maps)
        extent = np.abs(tree.boxes[:3, roots]) + tree.boxes[3:, roots]
        largest = np.max([mul(np.abs(end[:, :3]), extent) + np.abs(end[:, 3]) for end in maps], axis=0)
        margin = margin + _ROUNDING_STEPS * np.finfo(dtype).eps * largest
        self._view: Floats = np.concatenate([*maps, margin[:, None]], axis=1, dtype=dtype)

    def boxes(self, rows: Ints, nodes: Ints) -> Floats:
        local, view = self.tree.boxes.take(nodes, axis=1), take_runs(self._view, rows)
        boxes = np.empty((self._ends, 2, len(view), *nodes.shape), dtype=view.dtype)
        for end, box in enumerate(boxes):
            linear = view[:, 4 * end : 4 * end + 3]
            middle, extent = mul(linear, local[:3]), mul(np.abs(linear), local[3:])
            middle += view[:, 4 * end + 3, None]
            extent += view[:, -1, None]
            np.subtract(middle, extent, out=box[0])
            np.add(middle, extent, out=box[1])
        return np.broadcast_to(boxes, (2, *boxes.shape[1:]))


class RefitTrees:
    """Trees over items that each move in their own way, built once and refit at both ends.

    Tree i has the next `counts[i]` of the items' moving `boxes`, and `trees` names each row's. Leaf j holds item
    `tree.order[j]`.
    """

    def __init__(self, boxes: Floats, counts: Ints, trees: Ints) -> None:
        self.tree = build_bvh(boxes.sum(axis=(0, 1)), counts)
        self.roots = self.tree.roots[trees]
        self._boxes = np.array([self.tree.refit(*end) for end in boxes.take(self.tree.order, axis=3)])

    def of_trees(self, trees: Ints) -> Self:
        """The same trees, for rows that name others of them."""
        other = copy(self)
        other.roots = self.tree.roots[trees]
        return other

    def boxes(self, rows: Ints, nodes: Ints) -> Floats:
        return self._boxes.take(nodes, axis=3)


MovingTrees: TypeAlias = CarriedTrees | RefitTrees


def moving_pairs(
    a: MovingTrees, b: MovingTrees, margin: Floats, wanted: Callable[[Ints, Floats], Bools]
) -> Iterator[Ints]:
    """Yield chunks of (row, leaf of a, leaf of b) for the leaves whose boxes come within their row's margin.

    `wanted` takes the rows of pairs of nodes that meet, and the times at which they first do. It says which to descend.
    """

    def test(own: Groups, other: Groups, pairs: Ints) -> tuple[Bools, Floats, Floats]:
        boxes, rows = (a.boxes(own.rows, own.nodes), b.boxes(other.rows, other.nodes)), own.rows.take(pairs[0])
        first, second = gather(boxes[0], pairs[0])[..., None, :], gather(boxes[1], pairs[1])[..., None, :, :]
        enter, leave = overlap_interval(first, second, margin.take(rows))
        meet = (enter <= leave) & gather(own.distinct, pairs[0])[:, None] & gather(other.distinct, pairs[1])
        meet[meet] = wanted(np.broadcast_to(rows, meet.shape)[meet], enter[meet])
        size_a, size_b = ((box[0, 1] - box[0, 0]).sum(axis=0) for box in boxes)
        return meet, size_a, size_b

    return query_pairs(a.tree, b.tree, np.array([a.roots, b.roots]), test)


def overlap_interval(a: Floats, b: Floats, margin: Floats | float = 0.0) -> tuple[Floats, Floats]:
    """From when to when two moving boxes are within the margin. If never, the first time is the later."""
    waits = []
    for gaps in a[:, 0] - b[:, 1], b[:, 0] - a[:, 1]:
        gaps -= margin
        # The time that each gap takes to close, forward from the start and backward from the end.
        change = np.abs(gaps[0] - gaps[1])
        with np.errstate(over="ignore"):
            gaps /= np.maximum(change, np.finfo(gaps.dtype).tiny, out=change)
        waits.append(gaps.max(axis=1))
    enter, before_end = np.maximum(waits[0], waits[1]).clip(0, 2)
    return enter, 1 - before_end
