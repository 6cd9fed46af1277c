"""The bodies that are walked on, seen from the frame in which the walk lays its columns."""

import math

import numpy as np

from ..base.arrays import Bools, Floats, Ints, columns
from ..shapes import Capsule
from ..shapes.results import ShapeCasts
from ..world import World

_PROBES = np.array([(0.1, 0.07, 1), (1, 0.13, 0.05), (-1, -0.11, 0.05), (-0.12, 1, 0.05), (0.14, -1, 0.05)])
# Columns keep off the round coordinates at which walls and edges are built.
_OFF_GRID = np.array([0.01371, 0.02113, 0.0])


class Ground:
    """The frame turns about Z and moves with the largest body, so a level that is moved or turned walks the same.

    Points are (n, 3), and in that frame unless they are said to be in the world.
    """

    def __init__(self, world: World, mask: Bools) -> None:
        self.world, self.mask = world, mask & world.enabled
        bodies = np.flatnonzero(self.mask)
        sizes = {mesh: np.ptp(mesh.vertices, axis=0) for mesh in {world.surfaces[body] for body in bodies.tolist()}}
        axes = world.poses[bodies, :3, :3] * np.array([sizes[world.surfaces[body]] for body in bodies])[:, None]
        spread = np.sqrt(np.square(axes[:, :2]).sum(axis=(1, 2)))
        largest = bodies[np.argmax(spread >= spread.max() * (1 - 1e-4))]
        pose = world.poses[largest]
        x, y = pose[:2, int(math.hypot(*pose[:2, 0]) < 0.5 * math.hypot(*pose[:2, 1]))]
        cos, sin = math.cos(math.atan2(y, x)), math.sin(math.atan2(y, x))
        self.rotation = np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])
        anchor = pose[:3, :3] @ world.surfaces[largest].vertices[0] + pose[:3, 3]
        self.origin = anchor + self.rotation @ _OFF_GRID
        self.origin[2] = np.median(world.low[bodies, 2])
        centres = self.from_world((world.low[bodies] + world.high[bodies]) / 2)
        halves = (world.high[bodies] - world.low[bodies]) / 2 @ np.abs(self.rotation)
        self.boxes = np.array([centres - halves, centres + halves])
        self.low, self.high = self.boxes[0].min(axis=0), self.boxes[1].max(axis=0)

    def from_world(self, points: Floats) -> Floats:
        moved: Floats = (points - self.origin) @ self.rotation
        return moved

    def to_world(self, points: Floats) -> Floats:
        moved: Floats = points @ self.rotation.T + self.origin
        return moved

    def triangles(self, low: Floats, high: Floats) -> tuple[Ints, Ints, Floats]:
        """The box, the body and the corners, (3, 3, n), of each triangle whose own box meets one of these."""
        centres, halves = self.to_world((low + high) / 2), (high - low) / 2 @ np.abs(self.rotation.T)
        found = self.world.triangles_in(centres - halves, centres + halves, mask=self.mask)
        corners = (self.rotation.T @ (found.corners.T - self.origin[:, None, None]).reshape(3, -1)).reshape(3, 3, -1)
        low, high = columns(found.box, low.T, high.T)
        meets = (corners.min(axis=1) <= high) & (corners.max(axis=1) >= low)
        rows = np.flatnonzero(meets.all(axis=0))
        return found.box[rows], found.body[rows], corners.take(rows, axis=2)

    def cast(self, capsule: Capsule, starts: Floats, ends: Floats) -> ShapeCasts:
        """Move a capsule's centre. Only surfaces stop it, since a room may be the inside of a closed mesh."""
        poses = np.tile(np.eye(4), (2, len(starts), 1, 1))
        poses[0, :, :3, 3], poses[1, :, :3, 3] = self.to_world(starts), self.to_world(ends)
        return self.world.shape_cast(capsule, poses[0], poses[1], mask=self.mask, solid=False)

    def in_sight(self, point: Floats, others: Floats) -> Bools:
        """Whether no surface is between a point and each of the others."""
        origins = self.to_world(others)
        ways = self.to_world(point) - origins
        clear: Bools = self.world.ray_cast(origins, ways, np.linalg.norm(ways, axis=1), mask=self.mask).body < 0
        return clear

    def nearest_body(self, point: Floats) -> int:
        return int(self.world.closest_point(self.to_world(point), mask=self.mask).body[0])

    def solid_at(self, points: Floats) -> Ints:
        """The body that holds each point, or -1. A closed mesh whose faces look inward is a room, and holds nothing."""
        points = self.to_world(points)
        body = self.world.contains(points, mask=self.mask)
        if len(held := np.flatnonzero(body >= 0)):
            origins, ways = np.repeat(points[held], len(_PROBES), axis=0), np.tile(_PROBES, (len(held), 1))
            backs = self.world.ray_cast(origins, ways, mask=self.mask).back_face.reshape(len(held), -1)
            body[held[backs.sum(axis=1) < 2]] = -1
        return body
