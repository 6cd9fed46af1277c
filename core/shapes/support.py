"""Support functions in a shape's own frame: directions (3, n) of any length in, farthest points (3, n) out.

A primitive's size is the half extents of its box, (3, n) or (3, 1).
"""

import numpy as np

from ..base.arrays import Floats, Ints, chunks
from ..base.vectors import dot, ratio, unit

# Points are projected on directions this many at a time, to stay in the cache.
HEIGHTS_AT_ONCE = 1 << 16
# Clouds up to this size are padded to a power of two, so that those of like size can be stacked.
LARGEST_STACKED = 512
SMALLEST_STACKED = 8


def ball(radius: Floats | float, directions: Floats) -> Floats:
    return radius * unit(directions)


def box(size: Floats, directions: Floats) -> Floats:
    return np.copysign(size, directions)


def cylinder(size: Floats, directions: Floats) -> Floats:
    across = np.hypot(directions[0], directions[1])
    points = np.empty_like(directions, dtype=np.float64)
    points[:2] = ratio(directions[:2], across) * size[0]
    points[2] = np.copysign(size[2], directions[2])
    return points


def cone(size: Floats, directions: Floats) -> Floats:
    points = cylinder(size, directions)
    points[2] = -size[2]
    tip = size[2] * directions[2] >= dot(points, directions)
    points[:2] *= ~tip
    points[2] = np.where(tip, size[2], -size[2])
    return points


class Cloud:
    """A hull's points, (3, width), relative to the centre of their box, for precision far from the origin."""

    def __init__(self, points: Floats) -> None:
        count = len(points)
        width = count if count > LARGEST_STACKED else max(SMALLEST_STACKED, 1 << (count - 1).bit_length())
        self.points = np.empty((3, width))
        self.points[:, :count] = points.T
        self.points[:, count:] = points[0, :, None]
        self.centre: Floats = (self.points.min(axis=1) + self.points.max(axis=1)) / 2
        self.points -= self.centre[:, None]
        self.half_extents: Floats = self.points.max(axis=1)

    def farthest(self, directions: Floats) -> Ints:
        """The index of the farthest point along each direction."""
        found = np.empty(directions.shape[1], dtype=np.intp)
        for part in chunks(len(found), max(1, HEIGHTS_AT_ONCE // self.points.shape[1])):
            (directions[:, part].T @ self.points).argmax(axis=1, out=found[part])
        return found

    def support(self, directions: Floats) -> Floats:
        return self.points.take(self.farthest(directions), axis=1)


def stacked_clouds(stack: Floats, slots: Ints, directions: Floats) -> Floats:
    """Support of the clouds `stack[slots]`, where `stack` is (k, 3, width)."""
    width = stack.shape[2]
    found = np.empty(len(slots), dtype=np.intp)
    along = np.ascontiguousarray(directions.T)[:, None]
    for part in chunks(len(slots), HEIGHTS_AT_ONCE // (4 * width)):
        (along[part] @ stack.take(slots[part], axis=0))[:, 0].argmax(axis=1, out=found[part])
    points: Floats = stack.take(slots * (3 * width) + found + np.array([[0], [width], [2 * width]]))
    return points
