"""Swept shapes that the queries at rest can take."""

import numpy as np

from ..base.arrays import Floats
from ..base.vectors import cross, direction_of, dot, length, perpendicular
from ..convex.hull import Surface, convex_hull
from ..convex.surface import CORNERS
from ..shapes import Box, Capsule, Convex, Hull, Sphere
from .moving_shapes import MovingShapes


class SweptHull(Convex):
    """The convex hull of a shape in two (4, 4) poses, grown by a margin."""

    def __init__(self, shape: Convex, start: Floats, end: Floats, margin: float) -> None:
        self.shape, self.start, self.end, self.margin = shape, start, end, margin

    def support(self, directions: Floats) -> Floats:
        first, last = (
            self.shape.support(direction_of((directions @ pose[:3, :3]).T).T) @ pose[:3, :3].T + pose[:3, 3]
            for pose in (self.start, self.end)
        )
        farthest: Floats = np.where((dot((last - first).T, directions.T) > 0)[:, None], last, first)
        return farthest + self.margin * directions


def swept_volumes(moving: MovingShapes) -> tuple[list[Convex], Floats]:
    """For convex movers: a shape that holds all that each one touches, and its (n, 4, 4) pose."""
    paths, balls = moving.paths, moving.is_a(Sphere)
    poses = np.tile(np.eye(4), (len(moving), 1, 1))
    first, last, radii = moving.swept_capsules()
    along = direction_of(last - first)
    across = perpendicular(along)
    poses[balls, :3] = np.stack([across, cross(along, across), along, (first + last) / 2]).T[balls]

    starts, ends, margins = paths.poses_at(0.0), paths.poses_at(1.0), paths.deviation(moving.hull_points)
    half_heights, polytopes = length(last - first) / 2, moving.is_a(Box, Hull) & (margins == 0)
    volumes: list[Convex] = []
    for row, shape in enumerate(moving.at(0.0).shapes):
        assert isinstance(shape, Convex)
        if balls[row]:
            volumes.append(Capsule(radii[row], half_heights[row]))
        elif polytopes[row]:
            volumes.append(_prism(shape, starts[row], ends[row]))
        else:
            volumes.append(SweptHull(shape, starts[row], ends[row], margins[row]))
    return volumes, poses


def swept_polytope(stations: Floats, margin: Floats) -> Surface:
    """The surface of a hull that holds points on their straight way through (k, v, 3) places, within a (3,) margin."""
    corners = convex_hull(stations.reshape(-1, 3)).vertices
    return convex_hull((corners[:, None] + CORNERS * margin).reshape(-1, 3))


def _prism(shape: Convex, start: Floats, end: Floats) -> Hull:
    if isinstance(shape, Box):
        points = CORNERS * shape.half_extents
    else:
        assert isinstance(shape, Hull)
        points = shape.points
    return Hull(np.vstack([points @ pose[:3, :3].T + pose[:3, 3] for pose in (start, end)]))
