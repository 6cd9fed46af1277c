"""EPA's fallbacks for nearly concentric shapes: expansion by whole hulls, and a pattern search on the normal.

Thousands of faces of a fine polytope, or a whole circle of a round shape's normals, are then almost as good as the
best, and EPA would visit them one at a time.
"""

import numpy as np

from ..base.arrays import Floats, Ints, chunks, groups
from ..base.vectors import cross, direction_of, dot, normal_to, perpendicular
from .difference import Difference
from .epa import EpaResult
from .gjk import gjk
from .hull import convex_hulls
from .surface import SPREAD

MAX_HULL_ROUNDS = 24
MAX_VERTICES = 60_000
HULLS_AT_ONCE = 16


def expand_by_hulls(pairs: Difference, rows: Ints, depth: EpaResult, slack: Floats) -> None:
    """Expand all close faces at once: narrow these rows' bounds on `depth` to `slack`, (n,), if the limits allow."""
    for part in chunks(len(rows), HULLS_AT_ONCE):
        running = rows[part]
        seeds = pairs[np.repeat(running, len(SPREAD.vertices))].support(np.tile(SPREAD.vertices.T, len(running)))
        clouds = dict(zip(running.tolist(), np.split(seeds[:3].T, len(running)), strict=True))
        for _ in range(MAX_HULL_ROUNDS):
            if not clouds:
                break
            clouds = _expand_once(pairs, clouds, depth, slack)


def _expand_once(pairs: Difference, clouds: dict[int, Floats], depth: EpaResult, slack: Floats) -> dict[int, Floats]:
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
        extent = dot(beyond, normals[:, low])
        best = extent.argmin(axis=0, keepdims=True)
        depth.keep_shallower(np.array([row]), normals[:, low[best]], extent[best])
        depth.lower[row] = max(depth.lower[row], heights[low].min())
        if depth.upper[row] - depth.lower[row] > slack[row] and len(hulls[row].vertices) < MAX_VERTICES:
            grown[row] = np.vstack([hulls[row].vertices, beyond.T])
    return grown


MAX_ROUNDS = 40
ROWS_AT_ONCE = 512
# Step angles, in radians. Depth varies by 1% at most here, and with the angle squared: the last is worth 1e-9.
FIRST_ANGLE = 1.0
LAST_ANGLE = 5e-4
BEARINGS = np.arange(6) * np.pi / 3
GOLDEN_ANGLE = 2.399963
# How far past touching B is moved, as a fraction of the pair's size, for GJK to find the true normal there.
SEPARATION = 0.01


def refine_normal(pairs: Difference, normal: Floats, depth: Floats, runner_up: Floats) -> tuple[Floats, Floats]:
    """Pattern search: rotate each normal, (3, n), while that reduces the depth along it, (n,)."""
    normal, depth = normal.copy(), depth.copy()
    for part in chunks(len(depth), ROWS_AT_ONCE):
        rows = np.arange(part.start, part.stop)
        # Such shapes have a second minimum, near `runner_up`, that is almost as good: either may be the better.
        starts = np.hstack([normal[:, rows], runner_up[:, rows]]), np.append(depth[rows], np.full(len(rows), np.inf))
        normals, depths = _descend(pairs[np.tile(rows, 2)], *starts)
        better = depths.reshape(2, -1).argmin(axis=0) * len(rows) + np.arange(len(rows))
        normal[:, rows], depth[rows] = normals[:, better], depths[better]
    return normal, depth


def _descend(pairs: Difference, normal: Floats, depth: Floats) -> tuple[Floats, Floats]:
    angle = np.full(len(depth), FIRST_ANGLE)
    rows = np.arange(len(depth))
    for number in range(MAX_ROUNDS):
        trials = _around(normal[:, rows], angle[rows], BEARINGS + number * GOLDEN_ANGLE)
        trials, depths = _normal_from_outside(pairs[np.tile(rows, trials.shape[1])], trials.reshape(3, -1))
        best = depths.reshape(-1, len(rows)).argmin(axis=0) * len(rows) + np.arange(len(rows))
        gain = depth[rows] - depths[best]
        normal[:, rows[gain > 0]], depth[rows[gain > 0]] = trials[:, best[gain > 0]], depths[best[gain > 0]]
        # Where no step helps, a smaller one may.
        angle[rows[(gain <= pairs.tolerance[rows]) | (best < len(rows))]] /= 3
        rows = rows[angle[rows] >= LAST_ANGLE]
        if not rows.size:
            break
    return normal, depth


def _around(normal: Floats, angle: Floats, bearings: Floats) -> Floats:
    """Each normal itself, then rotated toward each bearing: (3, 1 + k, n)."""
    u = perpendicular(normal)
    v = cross(normal, u)
    aside = np.cos(bearings)[:, None] * u[:, None] + np.sin(bearings)[:, None] * v[:, None]
    return np.concatenate([normal[:, None], direction_of(normal[:, None] + angle * aside)], axis=1)


def _normal_from_outside(pairs: Difference, normal: Floats) -> tuple[Floats, Floats]:
    """Separate each pair along its normal, and return GJK's normal from there and its depth, which is no greater."""
    move = normal * (dot(pairs.support(normal), normal) + SEPARATION * pairs.scale)
    nearest = gjk(pairs.moved(move), start=normal)
    return nearest.normal, dot(move, nearest.normal) - nearest.lower
