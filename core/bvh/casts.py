"""Rays and moving boxes against a tree, by the slab test (Kay and Kajiya, 1986), and visiting leaves nearest first."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from ..base.arrays import Floats, Ints, expand, gather, run_starts
from ..base.vectors import length
from .traverse import query
from .tree import Bvh, gathered

LowerBound: TypeAlias = Callable[[Ints, Ints], Floats]  # For queries and a node each: no hit under it is nearer.

_SORTED_AT_ONCE = 100_000


def entry_times(tree: Bvh, starts: Floats, directions: Floats, halves: Floats | None = None) -> LowerBound:
    """When rays, (3, n), or boxes of these half sizes that move along them, enter a node. Infinite if never."""
    tiny = np.maximum(np.abs(directions).max(axis=0) * 1e-20, 1e-100)
    inverse = 1 / np.where(np.abs(directions) < tiny, tiny, directions)
    rays = np.vstack([starts, inverse] if halves is None else [starts, inverse, halves])

    def entry(queries: Ints, nodes: Ints) -> Floats:
        ray, box = gather(rays, queries), gather(tree.boxes, nodes).astype(np.float64, copy=False)
        middle, half = box[:3], box[3:]
        middle -= ray[:3]
        middle *= ray[3:6]
        if halves is not None:
            half += ray[6:]
        half *= np.abs(ray[3:6])
        enter = (middle - half).max(axis=0, initial=0)
        middle += half
        return np.where(enter <= middle.min(axis=0), enter, np.inf)

    return entry


def box_distances(tree: Bvh, points: Floats, scale: Floats | None = None) -> LowerBound:
    """How far points, (3, n), are from a node's box, with each point's own `scale` along the axes."""
    asked = points if scale is None else np.vstack([points, scale])

    def distance(queries: Ints, nodes: Ints) -> Floats:
        own, box = gather(asked, queries), gather(tree.boxes, nodes)
        gaps = own[:3] - box[:3]
        np.abs(gaps, out=gaps)
        gaps -= box[3:]
        np.maximum(gaps, 0, out=gaps)
        if scale is not None:
            gaps *= own[3:]
        return length(gaps)

    return distance


def within_limit(tree: Bvh, roots: Ints, bound: LowerBound, limit: Floats) -> Iterator[Ints]:
    """Yield chunks of (query, leaf) whose bound is finite and within the query's limit, which may shrink meanwhile."""
    return query(tree, roots, lambda rows, nodes: bound(rows, nodes) <= np.minimum(limit[rows], 1e300))


def nearest_first(tree: Bvh, roots: Ints, bound: LowerBound, limit: Floats) -> Iterator[Ints]:
    """As `within_limit`, but each query's nearest leaf comes first, then its next two, its next four, and so on.

    The caller lowers `limit` as it finds hits, and so is spared the leaves behind them.
    """
    chunks = within_limit(tree, roots, bound, limit)
    while (items := gathered(_up_to(chunks, _SORTED_AT_ONCE), 2)).size:
        bounds = bound(items[0], tree.node_of(items[1]))
        order = np.argsort(items[0] + bounds / (2 * bounds.max() or 1))
        items, bounds = gather(items, order), bounds[order]
        first = run_starts(items[0])
        left, width = np.diff(first, append=len(order)), 1
        while len(first):
            places = expand(first, np.minimum(left, width))[1]
            if len(places := places[bounds[places] <= limit[items[0, places]]]):
                yield gather(items, places)
            first, left, width = first[left > width] + width, left[left > width] - width, 2 * width


def _up_to(chunks: Iterator[Ints], count: int) -> Iterator[Ints]:
    while count > 0 and (chunk := next(chunks, None)) is not None:
        count -= chunk.shape[1]
        yield chunk
