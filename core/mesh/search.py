"""Searches down the forest, for all rows at once: triangles near triangles, near points, and along rays.

Each yields chunks whose first row says which query a column answers.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ..arrays import Bools, Floats, Ints, columns, gather, spread
from ..tree import opened, split_pairs, walk
from ..vectors import dot, length, turned
from .bvh import FLOAT32_STEP, Forest
from .placed import Placed

# Boxes are compared in single precision; this many steps cover the rounding of a transform.
_ROUNDING = 8 * FLOAT32_STEP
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
        return length(gaps) <= radius[queries] * (1 + _ROUNDING)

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


def near_triangles(a: Placed, b: Placed, margin: Floats, *, nearest: bool = False) -> Iterator[Ints]:
    """Yield (row, triangle of a, triangle of b) for all triangles within `margin`, and some a little farther apart.

    With `nearest`, each row's margin shrinks as the search goes, and only its nearest pair is sure to come.
    """
    forest = a.forest
    views = np.array([_view(a, b), _view(b, a)])
    margin = margin.astype(np.float32)
    scales = np.array([length(side.linear).max(axis=0) for side in (a, b)], dtype=np.float32)
    squeezes = a.squeeze, b.squeeze

    def step(items: Ints) -> tuple[Ints, Ints]:
        if nearest:
            samples = forest.corners[0].take(items[1:] >> 1)
            apart = length(a.vertices(items[0], samples[0]) - b.vertices(items[0], samples[1]))
            np.minimum.at(margin, items[0], (apart * (1 + _ROUNDING)).astype(np.float32))
        boxes = gather(forest.boxes, items[1:])
        rows = items[0]
        gaps = [_gaps(view, boxes[:, side], boxes[:, 1 - side]) for side, view in enumerate(spread(views, rows))]
        if nearest:
            least = np.maximum(*(length(np.maximum(gaps[k], 0, dtype=np.float64)) * squeezes[k][rows] for k in (0, 1)))
        else:
            least = np.maximum(*gaps).max(axis=0)
        items, sizes = columns(np.flatnonzero(least <= margin[rows]), items, boxes[3:].max(axis=0))
        sizes *= gather(scales, items[0])
        return split_pairs(items, (sizes[0], sizes[1]), forest.children)

    for items in walk(np.array([np.arange(len(a)), a.root, b.root]), step):
        items[1:] >>= 1
        yield items


def _view(own: Placed, other: Placed) -> Floats:
    """How `other`'s frame looks from `own`'s, in metres along its axes: (6, 3, n).

    The rows are the three columns of the matrix, the shift, the pitch, and what rounding may add to a gap.
    """
    axes = own.inverse * own.pitch[:, None]
    matrix, shift = turned(axes, other.linear), turned(axes, other.origin - own.origin)
    extents = [np.maximum(side.forest.high[:, side.mesh], -side.forest.low[:, side.mesh]) for side in (own, other)]
    rounding = _ROUNDING * (np.abs(shift) + extents[0] * own.pitch + turned(np.abs(matrix), extents[1]))
    return np.array([*matrix.swapaxes(0, 1), shift, own.pitch, rounding], dtype=np.float32)


def _gaps(view: Floats, own: Floats, other: Floats) -> Floats:
    """The gap in metres between two boxes along each axis of the first."""
    gaps = dot(view[:3], other[:3, None])
    gaps += view[3]
    gaps -= own[:3] * view[4]
    np.abs(gaps, out=gaps)
    gaps -= dot(np.abs(view[:3]), other[3:, None])
    gaps -= own[3:] * view[4]
    gaps -= view[5]
    return gaps
