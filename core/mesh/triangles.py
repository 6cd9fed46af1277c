"""Kernels on triangles, given as (3, 3, m): component, corner, triangle. Edge `k` runs from corner `k` to the next."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns
from ..base.vectors import closest_fraction, cross, dot, ratio, unit
from .topology import NEXT


def edges_of(corners: Floats) -> Floats:
    return corners.take(NEXT, axis=1) - corners


def pick(values: Floats, choices: Ints) -> Floats:
    """From (..., k, m), the one of k that each of the m columns chooses."""
    count = len(choices)
    return values.reshape(*values.shape[:-2], values.shape[-2] * count).take(
        choices * count + np.arange(count), axis=-1
    )


def inward_normals(corners: Floats) -> Floats:
    """For each edge, the unit vector in the triangle's plane that points from it into the triangle."""
    edges = edges_of(corners)
    return unit(cross(cross(edges[:, 0], edges[:, 1])[:, None], edges))


def nearest_on_edges(corners: Floats, points: Floats) -> Floats:
    """For each edge, its point nearest to the triangle's own one of `points`, (3, m)."""
    edges = edges_of(corners)
    return corners + edges * closest_fraction(points[:, None] - corners, edges)


def nearest_on_triangles(corners: Floats, points: Floats) -> Floats:
    edges, offsets = edges_of(corners), points[:, None] - corners
    normals = cross(edges[:, 0], edges[:, 1])
    above = (dot(cross(edges, offsets), normals) > 0).all(axis=0)
    on_edges = nearest_on_edges(corners, points)
    gaps = on_edges - points[:, None]
    feet = points - normals * ratio(dot(offsets[:, 0], normals), dot(normals, normals))
    return np.where(above, feet, pick(on_edges, dot(gaps, gaps).argmin(axis=0)))


def nearest_between(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The nearest points of each pair of triangles; one point, twice, where they meet."""
    on_a: list[Floats] = []
    on_b: list[Floats] = []
    edges_a, edges_b = edges_of(a), edges_of(b)
    for k in range(3):
        # Where an edge meets the other's plane covers the pairs that cross; its ends cover the rest.
        for own, edges, other, mine, theirs in (a, edges_a, b, on_a, on_b), (b, edges_b, a, on_b, on_a):
            normals = cross(other[:, 1] - other[:, 0], other[:, 2] - other[:, 0])
            fraction = np.clip(ratio(dot(other[:, 0] - own[:, k], normals), dot(edges[:, k], normals)), 0, 1)
            for point in own[:, k], own[:, k] + fraction * edges[:, k]:
                mine.append(point)
                theirs.append(nearest_on_triangles(other, point))
        common = cross(edges_a[:, k, None], edges_b)
        fraction = ratio(dot(cross(b - a[:, k, None], edges_b), common), dot(common, common))
        points = a[:, k, None] + np.clip(fraction, 0, 1) * edges_a[:, k, None]
        fraction = closest_fraction(points - b, edges_b)
        on_a += list(points.swapaxes(0, 1))
        on_b += list((b + fraction * edges_b).swapaxes(0, 1))
    first, second = np.stack(on_a, axis=1), np.stack(on_b, axis=1)
    best = dot(first - second, first - second).argmin(axis=0)
    return pick(first, best), pick(second, best)


def ray_hits(corners: Floats, starts: Floats, directions: Floats, slack: float) -> tuple[Bools, Floats, Bools]:
    """Whether each line meets its triangle, grown by the fraction `slack`; where; and whether from behind."""
    offsets = corners - starts[:, None]
    weights = dot(cross(offsets, offsets[:, NEXT]), directions)
    total = weights.sum(axis=0)
    normals = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    hit = (total != 0) & (ratio(weights, total) >= -slack).all(axis=0)
    return hit, ratio(dot(offsets[:, 0], normals), dot(directions, normals)), total > 0


def shared_line(
    a: Floats, b: Floats, heights_a: Floats, heights_b: Floats, along: Floats, shortest: Floats
) -> tuple[Ints, Floats]:
    """Of triangles that each reach the other's plane: those that meet over more than `shortest`, and the ends.

    The heights are those of each one's corners over that plane, and `along` is the unit direction in which the planes
    meet. The ends, (3, 2, k), follow it.
    """
    (fractions, lows, highs), (_, lows_b, highs_b) = _cut(a, heights_a, along), _cut(b, heights_b, along)
    low, high = lows.min(axis=0), highs.max(axis=0)
    ends = np.array([np.maximum(low, lows_b.min(axis=0)), np.minimum(high, highs_b.max(axis=0))])
    met = np.flatnonzero(ends[1] > ends[0] + shortest)
    a, fractions, lows, highs, low, high, ends = columns(met, a, fractions, lows, highs, low, high, ends)
    points = a + edges_of(a) * fractions
    first, last = (pick(points, (own[0] != end) * (1 + (own[1] != end))) for own, end in ((lows, low), (highs, high)))
    return met, first[:, None] + ((last - first) / (high - low))[:, None] * (ends - low)


def _cut(corners: Floats, heights: Floats, along: Floats) -> tuple[Floats, Floats, Floats]:
    """Where each edge meets the plane: as a fraction of it, and as a place along the line.

    The places come twice, for taking their least and their greatest: an edge that does not meet it has inf and -inf.
    """
    following, places = heights.take(NEXT, axis=0), dot(corners, along)
    fractions = ratio(heights, heights - following)
    places += (places.take(NEXT, axis=0) - places) * fractions
    cuts = (heights * following <= 0) & (heights != following)
    return fractions, np.where(cuts, places, np.inf), np.where(cuts, places, -np.inf)


def clip(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """The stretch of 0..1 in which some linear functions are all at least zero. It is empty if it runs backward.

    The functions lie along the first axis, and are given by their values at 0 and at 1.
    """
    zeros = ratio(starts, starts - ends)
    first = np.where(starts < 0, np.where(ends < 0, 2.0, zeros), 0.0).max(axis=0)
    return first, np.where(ends < 0, zeros, 1.0).min(axis=0)
