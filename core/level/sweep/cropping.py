"""The triangles at one place of a mesh that has no tree, because it deforms (Cohen and Sutherland's outcodes)."""

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.vectors import length
from ...mesh.triangles import nearest_on_triangles


def triangles_in_box(triangles: Ints, least: Floats, most: Floats, low: Floats, high: Floats) -> Ints:
    """Those that may get into a box. Each vertex stays between its `least` and its `most`, (3, n)."""
    beyond = np.zeros(least.shape[1], dtype=np.uint8)  # A bit for each side of the box.
    for axis in range(3):
        for outside in most[axis] < float(low[axis]), least[axis] > float(high[axis]):
            beyond += beyond + outside
    first, second, third = beyond.take(triangles).T
    return np.flatnonzero(first & second & third == 0)


def nearest_triangle(vertices: Floats, triangles: Ints, point: Floats) -> tuple[Ints, Floats]:
    """The vertex numbers of the triangle that is nearest a point, and the nearest point on it."""
    offsets = np.subtract(vertices.T, point[:, None], order="C")
    bound = np.full(3, length(offsets).take(triangles[:, 0]).min())
    near = triangles[triangles_in_box(triangles, offsets, offsets, -bound, bound)]
    feet = nearest_on_triangles(offsets.take(near.T, axis=1), np.zeros((3, len(near))))
    best = length(feet).argmin()
    return near[best], point + feet[:, best]
