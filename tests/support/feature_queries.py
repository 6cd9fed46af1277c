"""Degenerate vertex-face and edge-edge queries, (n, 8, 3), with answers that need no floating-point search."""

from fractions import Fraction

import numpy as np

KINDS = "vertex_face", "edge_edge"
FIRST_FEATURE = {"vertex_face": 1, "edge_edge": 2}


def lattice(rng, count, reach=2):
    """Small whole numbers, often confined to a plane or a line, so that most queries are degenerate."""
    points = rng.integers(-reach, reach + 1, (count, 8, 3)).astype(float)
    return points * (np.arange(3) < rng.integers(1, 4, (count, 1, 1)))


def sheared(rng, queries):
    """The same queries under whole-number maps that can be undone, which keep every time of impact."""
    lower, upper = (part(rng.integers(-1, 2, (len(queries), 3, 3)), k) for part, k in ((np.tril, -1), (np.triu, 1)))
    return queries @ ((lower + np.eye(3)) @ (upper + np.eye(3)))


def planted_hits(rng, kind, count):
    """Every point moves its own way, and the features share a point, often on a rim, at the returned times."""
    points = lattice(rng, count)
    meeting, velocities = points[:, :4], points[:, 4:]
    u, v = rng.integers(0, 5, (2, count, 1)) / 4
    if kind == "vertex_face":
        meeting[:, 0] = (1 - u) * meeting[:, 1] + u * ((1 - v) * meeting[:, 2] + v * meeting[:, 3])
    else:
        on_a, on_b = (1 - u) * meeting[:, 0] + u * meeting[:, 1], (1 - v) * meeting[:, 2] + v * meeting[:, 3]
        meeting[:, :2] += (on_b - on_a)[:, None]
    times = rng.integers(0, 17, count) / 16
    start = meeting - times[:, None, None] * velocities
    return sheared(rng, np.concatenate([start, start + velocities], axis=1)), times


def planted_misses(rng, kind, count, gap):
    """Both features deform within planes that tilt as they go, and stay `gap`, a power of two, apart in height."""
    points = lattice(rng, count)
    points[:, 4:, 0] = points[:, :4, 0]
    slopes = np.repeat(rng.integers(-2, 3, (count, 2)), 4, axis=1)
    points[..., 2] = slopes * points[..., 0] + gap * (np.arange(8) % 4 < FIRST_FEATURE[kind])
    return points


def translations(rng, kind, count):
    """One feature slides past a still one. Half are nudged off the lattice by about a rounding error."""
    points = sheared(rng, lattice(rng, count, reach=1))
    start, travel = points[:, :4], points[:, 4:5]
    start += rng.integers(-1, 2, start.shape) * rng.integers(0, 2, (count, 1, 1)) * 2.0**-48
    return np.concatenate([start, start + travel * (np.arange(4) < FIRST_FEATURE[kind])[:, None]], axis=1)


def rational_time(kind, query):
    """The first contact of one of `translations`: a linear programme in (u, v, t), solved by elimination."""
    p = np.array([[Fraction(value) for value in point] for point in query])
    limits = [(-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, -1, 0), (0, 0, 1, 1)]  # a u + b v + c t <= d
    if kind == "vertex_face":
        columns = p[2] - p[1], p[3] - p[1], p[0] - p[4], p[0] - p[1]
        limits += [(1, 1, 0, 1)]
    else:
        columns = p[0] - p[1], p[3] - p[2], p[0] - p[4], p[0] - p[2]
        limits += [(1, 0, 0, 1), (0, 1, 0, 1)]
    rows = {tuple(sign * value for value in row) for row in zip(*columns, strict=True) for sign in (1, -1)}
    rows |= set(limits)
    for _ in "uv":
        above, below = [row for row in rows if row[0] > 0], [row for row in rows if row[0] < 0]
        rows = {row[1:] for row in rows if row[0] == 0}
        rows |= {tuple(a[0] * b[i] - b[0] * a[i] for i in range(1, len(a))) for a in above for b in below}
    first = max(Fraction(d) / c for c, d in rows if c < 0)
    return first if all(c * first <= d for c, d in rows) else np.inf
