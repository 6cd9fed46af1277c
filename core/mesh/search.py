"""Searches down the forest, for all rows at once: triangles in boxes, near points, and along rays.

Each yields chunks whose first row says which query a column answers.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..arrays import Bools, Floats, Ints, gather
from ..tree import opened, walk
from ..vectors import length, turned
from .bvh import FLOAT32_STEP, Forest
from .placed import Placed

# Boxes are compared in single precision; this many steps cover the rounding of a transform.
ROUNDING = 8 * FLOAT32_STEP
_FEW = 200  # With fewer items a step costs only its calls, so it goes down several levels at once.


def descend(
    forest: Forest,
    roots: Ints,
    meets: Callable[[Ints, Ints], Bools],
    stops: Callable[[Ints, Ints], Bools] | None = None,
) -> Iterator[Ints]:
    """Yield (query, node) for the leaves, or the nodes that `stops` picks, on whose way down `meets` always holds."""

    def step(items: Ints) -> tuple[Ints, Ints]:
        items = gather(items, np.flatnonzero(meets(items[0], items[1])))
        done = (items[1] & 1) == 0
        if stops:
            done |= stops(items[0], items[1])
        below = opened(items.take(np.flatnonzero(~done), axis=1), 1, forest.children)
        while not stops and 0 < below.shape[1] < _FEW and (branches := (below[1] & 1) == 1).any():
            below = np.hstack([below[:, ~branches], opened(below[:, branches], 1, forest.children)])
        return items.take(np.flatnonzero(done), axis=1), below

    return walk(np.array([np.arange(len(roots)), roots]), step)


def box_test(placed: Placed, rows: Ints, centres: Floats, halves: Floats) -> Callable[[Ints, Ints], Bools]:
    """A test for `descend`: whether a node meets a box, given by its world centre and its local half size."""
    query = np.vstack([placed.to_local(rows, centres), halves])

    def meets(queries: Ints, nodes: Ints) -> Bools:
        own, box = query.take(queries, axis=1), placed.forest.boxes.take(nodes, axis=1)
        inside: Bools = (np.abs(own[:3] - box[:3]) - own[3:] - box[3:]).max(axis=0) <= 0
        return inside

    return meets


def near_points(placed: Placed, rows: Ints, points: Floats, radius: Floats) -> Iterator[Ints]:
    """Yield (point, triangle) for every triangle within `radius` of a point, and some that are a little farther."""
    meets = box_test(placed, rows, points, radius / placed.pitch.take(rows, axis=1))
    for queries, nodes in descend(placed.forest, placed.root[rows], meets):
        yield np.array([queries, nodes >> 1])


def nearest_to_points(placed: Placed, rows: Ints, points: Floats, radius: Floats) -> Iterator[Ints]:
    """Yield (point, triangle) for some triangles, among them each point's nearest if that is within `radius`."""
    forest, local, radius = placed.forest, placed.to_local(rows, points), radius.copy()
    scale = (placed.pitch * placed.squeeze).take(rows, axis=1)

    def meets(queries: Ints, nodes: Ints) -> Bools:
        own, box = local.take(queries, axis=1), forest.boxes.take(nodes, axis=1)
        sample = forest.vertices.take(forest.corners[0].take(nodes >> 1), axis=1)
        np.minimum.at(radius, queries, length(turned(placed.linear.take(rows[queries], axis=2), sample - own)))
        gaps = np.maximum(np.abs(own - box[:3]) - box[3:], 0) * scale.take(queries, axis=1)
        return length(gaps) <= radius[queries] * (1 + ROUNDING)

    for queries, nodes in descend(forest, placed.root[rows], meets):
        yield np.array([queries, nodes >> 1])


def along_rays(forest: Forest, roots: Ints, starts: Floats, directions: Floats, reach: Floats) -> Iterator[Ints]:
    """Yield (ray, triangle) for the triangles whose boxes a local ray meets within `reach` of its directions."""
    tiny = np.abs(directions).max(axis=0) * 1e-20
    rays = np.vstack([starts, 1 / np.where(np.abs(directions) < tiny, tiny, directions), reach[None]])

    def meets(queries: Ints, nodes: Ints) -> Bools:
        ray, box = gather(rays, queries), gather(forest.boxes, nodes)
        middle, half = (box[:3] - ray[:3]) * ray[3:6], box[3:] * np.abs(ray[3:6])
        crossed: Bools = np.maximum((middle - half).max(axis=0), 0) <= np.minimum((middle + half).min(axis=0), ray[6])
        return crossed

    for queries, nodes in descend(forest, roots, meets):
        yield np.array([queries, nodes >> 1])
