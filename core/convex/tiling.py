"""EPA by whole hulls, for finely faceted polytopes that are nearly concentric.

Thousands of faces are then almost as near as the nearest. Pushing them all out at once takes a few rounds.
"""

import numpy as np

from ..base.arrays import Floats, Ints, chunks, groups
from ..base.vectors import direction_of, dot, normal_to
from .difference import Difference
from .epa import Depth
from .hull import convex_hulls
from .surface import SPREAD

MAX_ROUNDS = 24
MAX_VERTICES = 60_000
ROWS_AT_ONCE = 16


def tile(pairs: Difference, rows: Ints, depth: Depth, slack: Floats) -> None:
    """Narrow these rows' bounds on `depth` until they are within `slack`, (n,), or the limits are reached."""
    for part in chunks(len(rows), ROWS_AT_ONCE):
        running = rows[part]
        seeds = pairs[np.repeat(running, len(SPREAD.vertices))].support(np.tile(SPREAD.vertices.T, len(running)))
        clouds = dict(zip(running.tolist(), np.split(seeds[:3].T, len(running)), strict=True))
        for _ in range(MAX_ROUNDS):
            if not clouds:
                break
            clouds = _push_out(pairs, clouds, depth, slack)


def _push_out(pairs: Difference, clouds: dict[int, Floats], depth: Depth, slack: Floats) -> dict[int, Floats]:
    """One round. Returns the grown clouds of the rows that need another."""
    hulls = dict(zip(clouds, convex_hulls(clouds.values()), strict=True))
    owner = np.repeat(list(hulls), [len(hull.triangles) for hull in hulls.values()])
    first, second, third = np.concatenate([hull.vertices[hull.triangles] for hull in hulls.values()]).transpose(1, 2, 0)
    normals = direction_of(normal_to(second - first, third - first))
    heights = dot(normals, first)
    grown = {}
    for row, faces in groups(owner):
        low = faces[heights[faces] <= max(depth.upper[row], heights[faces].min())]
        beyond = pairs[owner[low]].support(normals[:, low])[:3]
        reach = dot(beyond, normals[:, low])
        best = reach.argmin(axis=0, keepdims=True)
        depth.offer(np.array([row]), normals[:, low[best]], reach[best])
        depth.lower[row] = max(depth.lower[row], heights[low].min())
        if depth.upper[row] - depth.lower[row] > slack[row] and len(hulls[row].vertices) < MAX_VERTICES:
            grown[row] = np.vstack([hulls[row].vertices, beyond.T])
    return grown
