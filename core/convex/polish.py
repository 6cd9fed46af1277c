"""A pattern search on the direction out of an overlap, for round shapes that are nearly concentric.

There a whole circle or sphere of directions is almost as good as the best, and EPA would have to tile all of it.
"""

import numpy as np

from ..base.arrays import Floats, chunks
from ..base.vectors import cross, direction_of, dot, perpendicular
from .difference import Difference
from .gjk import gjk

MAX_ROUNDS = 40
ROWS_AT_ONCE = 512
# Turns, in radians. Depth varies by a hundredth at most here, and by the square of a turn: the last is worth 1e-9.
FIRST_TURN = 1.0
LAST_TURN = 5e-4
BEARINGS = np.arange(6) * np.pi / 3
GOLDEN_ANGLE = 2.399963
# How far past touching B is moved, as a share of the pair's size, for GJK to find the true normal there.
STAND_OFF = 0.01


def polish(pairs: Difference, normal: Floats, depth: Floats, rival: Floats) -> tuple[Floats, Floats]:
    """Turn each normal, (3, n), while that shortens the move along it that frees the pair, (n,)."""
    normal, depth = normal.copy(), depth.copy()
    for part in chunks(len(depth), ROWS_AT_ONCE):
        rows = np.arange(part.start, part.stop)
        # Such shapes have a second way out, near `rival`, that is almost as good: either may be the better.
        starts = np.hstack([normal[:, rows], rival[:, rows]]), np.append(depth[rows], np.full(len(rows), np.inf))
        normals, depths = _descend(pairs[np.tile(rows, 2)], *starts)
        better = depths.reshape(2, -1).argmin(axis=0) * len(rows) + np.arange(len(rows))
        normal[:, rows], depth[rows] = normals[:, better], depths[better]
    return normal, depth


def _descend(pairs: Difference, normal: Floats, depth: Floats) -> tuple[Floats, Floats]:
    turn = np.full(len(depth), FIRST_TURN)
    rows = np.arange(len(depth))
    for number in range(MAX_ROUNDS):
        trials = _around(normal[:, rows], turn[rows], BEARINGS + number * GOLDEN_ANGLE)
        trials, depths = _settled(pairs[np.tile(rows, trials.shape[1])], trials.reshape(3, -1))
        best = depths.reshape(-1, len(rows)).argmin(axis=0) * len(rows) + np.arange(len(rows))
        gain = depth[rows] - depths[best]
        normal[:, rows[gain > 0]], depth[rows[gain > 0]] = trials[:, best[gain > 0]], depths[best[gain > 0]]
        # Where no turn helps, a shorter one may.
        turn[rows[(gain <= pairs.tolerance[rows]) | (best < len(rows))]] /= 3
        rows = rows[turn[rows] >= LAST_TURN]
        if not rows.size:
            break
    return normal, depth


def _around(normal: Floats, turn: Floats, bearings: Floats) -> Floats:
    """Each normal itself, then turned toward each bearing: (3, 1 + k, n)."""
    u = perpendicular(normal)
    v = cross(normal, u)
    aside = np.cos(bearings)[:, None] * u[:, None] + np.sin(bearings)[:, None] * v[:, None]
    return np.concatenate([normal[:, None], direction_of(normal[:, None] + turn * aside)], axis=1)


def _settled(pairs: Difference, normal: Floats) -> tuple[Floats, Floats]:
    """Leave along each normal and look back. What is seen is no worse, and is square to any straight side there."""
    move = normal * (dot(pairs.support(normal), normal) + STAND_OFF * pairs.scale)
    nearest = gjk(pairs.moved(move), start=normal)
    return nearest.normal, dot(move, nearest.normal) - nearest.lower
