"""Rays against convex shapes, as the shape cast of a point."""

import numpy as np

from .. import dispatch
from ..base.arrays import Bools, Floats
from ..base.vectors import dot
from ..shapes.posed import Posed
from .methods import first_impacts
from .moving_shapes import MovingShapes
from .paths import Paths

# The normal is taken this fraction of the shape's size outside it, where the nearest point is not only rounding.
_OUTSIDE = 1e-7


def convex_ray_cast(shapes: Posed, starts: Floats, directions: Floats) -> tuple[Floats, Floats, Bools]:
    """How far each ray goes to its shape's surface, or inf; the outward normal there; and whether it starts inside."""
    # Only the part of a ray within the shape's bounding sphere is cast, so that far rays keep their digits.
    middle, radius = dot(shapes.centre - starts, directions), 1.01 * shapes.bounding_radius
    near, far = np.maximum(middle - radius, 0), np.maximum(middle + radius, 0)
    time = _first_time(shapes, starts + near * directions, (far - near) * directions)
    # A ray that starts on the surface and heads inward meets it at once, as it does a mesh.
    inside = (time == 0) & (near == 0)
    rows = np.flatnonzero(inside)
    inside[rows] = dispatch.hits(shapes[rows], Posed.points((starts - _OUTSIDE * radius * directions)[:, rows]))
    if len(rows := np.flatnonzero(inside)):
        way = (far * directions)[:, rows]
        time[rows] = np.maximum(1 - _first_time(shapes[rows], starts[:, rows] + way, -way), 0)
    distance, normal = np.full(len(shapes), np.inf), np.zeros(starts.shape)
    if len(rows := np.flatnonzero(np.isfinite(time))):
        distance[rows] = near[rows] + time[rows] * (far - near)[rows]
        outside = distance[rows] + _OUTSIDE * np.where(inside, radius, -radius)[rows]
        points = Posed.points(starts[:, rows] + outside * directions[:, rows])
        normal[:, rows] = dispatch.contacts(shapes[rows], points).normal.T
    return distance, normal, inside


def translating(shapes: Posed, travel: Floats | None = None) -> MovingShapes:
    """The shapes on straight paths, or at rest."""
    zero, linear = np.zeros((3, len(shapes))), np.ascontiguousarray(shapes.linear)
    paths = Paths(shapes.origin, zero if travel is None else travel, zero, zero[0], linear, np.zeros(linear.shape))
    return MovingShapes(shapes.table, shapes.ids, paths)


def _first_time(shapes: Posed, starts: Floats, travel: Floats) -> Floats:
    points = translating(Posed.points(starts), travel)
    return first_impacts(points, translating(shapes), np.zeros(len(shapes)), "auto").time
