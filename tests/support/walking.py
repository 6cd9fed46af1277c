"""Worlds of boxes to walk in, with answers that are known by construction. They need no Blender."""

from itertools import pairwise

import numpy as np

from collision_check import core
from collision_check.core.tasks import finish
from collision_check.core.walk.player import Player
from collision_check.core.walk.routes import SKIN
from collision_check.core.walk.run import walk

ON_FOOT = Player(radius=0.35, height=1.8, step=0.35, slope=45)
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
FACES = np.vstack([_QUADS[:, :3], _QUADS[:, [0, 2, 3]]])


def block(xs, ys, zs):
    """The corners of a box."""
    return np.array([xs, ys, zs], dtype=float)[np.arange(3), _CORNERS]


def yard(width, depth, floor=True):
    """Walls around x = 0..width and y = 0..depth, and a floor at z = 0."""
    xs, ys, zs = (-0.3, width + 0.3), (-0.3, depth + 0.3), (-4, 8)
    walls = [block(x, ys, zs) for x in ((-0.3, 0), (width, width + 0.3))]
    walls += [block(xs, y, zs) for y in ((-0.3, 0), (depth, depth + 0.3))]
    return [*walls, block(xs, ys, (-0.3, 0))] if floor else walls


class Site:
    """Boxes, turned and moved in their very vertices, so that the walk cannot lay its columns along them."""

    def __init__(self, boxes, degrees=0.0, shift=(0, 0, 0), joined=False):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        self.rotation, self.shift = np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)]), np.array(shift)
        meshes = [core.Mesh(self.placed(box), FACES) for box in boxes]
        if joined:
            faces = FACES + 8 * np.arange(len(boxes))[:, None, None]
            meshes = [core.Mesh(self.placed(np.concatenate(boxes)), faces.reshape(-1, 3))]
        self.world = core.World(meshes, np.eye(4))

    @classmethod
    def anywhere(cls, boxes, random):
        return cls(boxes, random.uniform(0, 360), random.uniform(-300, 300, 3), joined=random.random() < 0.5)

    def placed(self, points):
        return np.reshape(points, (-1, 3)) @ self.rotation.T + self.shift

    def own(self, points):
        return (points - self.shift) @ self.rotation

    def walk(self, start, goals=(), player=ON_FOOT):
        """The walk, which must be decided, and all of whose paths must be borne out."""
        found = finish(walk(self.world, player, self.placed(start), self.placed(goals)))
        assert not found.undecided and not found.bad_starts
        for fault in found.faults:
            assert np.linalg.norm(fault.path[0] - found.starts, axis=1).min() < 1e-6
            assert_clear(self.world, player, fault.path)
        return found


def assert_clear(world, player, path):
    """By the distance of the capsule's axis from all surfaces, which shares no code with the walk or with casts."""
    feet = [np.linspace(a, b, int(np.linalg.norm(b - a) / 0.05) + 2) for a, b in pairwise(path)]
    heights = np.linspace(player.radius, player.height - player.radius, 4)[:, None, None] * (0, 0, 1)
    points = (np.concatenate([path, *feet]) + heights).reshape(-1, 3)
    assert (world.closest_point(points, player.radius * (1 - SKIN)).body < 0).all()
    poses = np.tile(np.eye(4), (len(path), 1, 1))
    poses[:, :3, 3] = path + np.array([0, 0, player.height / 2])
    if len(path) > 1:
        assert (
            world.shape_cast(player.capsule(SKIN * player.radius), poses[:-1], poses[1:], solid=False).body < 0
        ).all()


def kinds(found):
    return sorted(fault.reason or fault.kind for fault in found.faults)


def town(size, seed=0):
    """A walled town of houses with a door, a flat roof and crates, one on each 10 m square: shapes and poses."""
    random, rows = np.random.default_rng(seed), round(size / 10)
    parts = [block((0, 0.2), (0, 6), (0, 3)), block((5.8, 6), (0, 6), (0, 3)), block((0, 6), (5.8, 6), (0, 3))]
    parts += [block((0, 2.5), (0, 0.2), (0, 3)), block((3.5, 6), (0, 0.2), (0, 3)), block((0, 6), (0, 6), (3, 3.2))]
    parts += [block((6, 7), (0.3 * k, 6), (0.2 * k, 0.2 * k + 0.2)) for k in range(16)]
    house = core.Mesh(
        np.concatenate(parts) - (3.5, 3, 0), (FACES + 8 * np.arange(len(parts))[:, None, None]).reshape(-1, 3)
    )
    crate = core.Mesh(block((-0.4, 0.4), (-0.4, 0.4), (0, 0.8)), FACES)
    shapes = [core.Mesh(box, FACES) for box in yard(10 * rows, 10 * rows)]
    poses = [np.eye(4)] * len(shapes)
    for centre in np.indices((rows, rows)).reshape(2, -1).T * 10 + 5:
        for shape, spread, turn in (house, 0.3, 0.15), (crate, 1.2, 3), (crate, 4.5, 3):
            pose, angle = np.eye(4), random.uniform(-turn, turn)
            pose[:2, :2] = [(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))]
            pose[:2, 3] = centre + random.uniform(-spread, spread, 2)
            shapes.append(shape)
            poses.append(pose)
    return shapes, np.array(poses)
