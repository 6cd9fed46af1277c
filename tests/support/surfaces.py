"""Meshes and small levels built without Blender."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from collision_check.core import Mesh
from collision_check.core.level.bodies import Body, Level
from collision_check.core.level.check import check_level
from collision_check.core.level.options import Options
from collision_check.core.tasks import finish


def pose(at=(0, 0, 0), turn=(0, 0, 0), scale=1):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", turn).as_matrix() * scale
    matrix[:3, 3] = at
    return matrix


def random_pose(rng, spread=1.0, mirror=False):
    matrix = pose(rng.uniform(-spread, spread, 3))
    matrix[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix() * (-1 if mirror else 1, 1, 1)
    return matrix


def from_quads(points, quads):
    quads = np.asarray(quads)
    return Mesh(points, np.vstack([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]))


def blocks(xs, ys, zs, without=()):
    """The outward skin of the grid cut at `xs`, `ys` and `zs`, less the cells `without`."""
    cuts = xs, ys, zs
    cells = set(itertools.product(*(range(len(cut) - 1) for cut in cuts))) - set(without)
    numbers, quads = {}, []
    for cell, axis, side in itertools.product(sorted(cells), range(3), (0, 1)):
        if tuple(c + (2 * side - 1) * (k == axis) for k, c in enumerate(cell)) in cells:
            continue
        steps = (np.roll((side, u, v), axis) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1)))
        quad = [numbers.setdefault(tuple(cell + step), len(numbers)) for step in steps]
        quads.append(quad if side else quad[::-1])
    return from_quads([[cut[i] for cut, i in zip(cuts, corner, strict=True)] for corner in numbers], quads)


def box(x=1, y=1, z=1):
    return blocks((-x / 2, x / 2), (-y / 2, y / 2), (-z / 2, z / 2))


def grid(points):
    """A sheet through points of shape (rows, columns, 3)."""
    rows, columns, _ = points.shape
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return from_quads(points.reshape(-1, 3), corner + np.array([0, columns, columns + 1, 1]))


def sheet(x=20, y=None, cuts=1, height=lambda x, y: 0 * x):
    """An open sheet that faces up."""
    xs, ys = np.meshgrid(*(np.linspace(-size / 2, size / 2, cuts + 1) for size in (x, y or x)), indexing="ij")
    return grid(np.stack([xs, ys, height(xs, ys)], axis=2))


def lathe(profile, sides=16):
    """Turn (radius, z) points, listed from the top down, about Z. It is closed where the radius is zero."""
    radius, z = np.array(profile, dtype=float).T
    angles = np.arange(sides + 1) % sides * 2 * np.pi / sides
    return grid(
        np.stack(np.broadcast_arrays(np.outer(radius, np.cos(angles)), np.outer(radius, np.sin(angles)), z[:, None]), 2)
    )


def ball(radius=1, rings=16, dent=0.0):
    """With a `dent` in its top, it is not convex."""
    angles = np.linspace(0, np.pi, rings + 1)
    profile = radius * np.c_[np.sin(angles).round(12), np.cos(angles)]
    profile[0, 1] -= dent
    return lathe(profile, 2 * rings)


def flipped(mesh):
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1])


def unwelded(mesh):
    return Mesh(mesh.vertices[mesh.triangles].reshape(-1, 3), np.arange(mesh.triangles.size).reshape(-1, 3))


def bottomless(mesh):
    heights = mesh.vertices[:, 2]
    return Mesh(mesh.vertices, mesh.triangles[(heights[mesh.triangles] > heights.min()).any(axis=1)])


def moved(mesh, matrix):
    return Mesh(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3], mesh.triangles)


def joined(*meshes):
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(triangles))


def subdivided(mesh, times=1):
    """The same surface in four times as many triangles, unwelded."""
    corners = mesh.vertices[mesh.triangles]
    for _ in range(times):
        points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
        corners = points[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]].reshape(-1, 3, 3)
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))


def shuffled(mesh, rng):
    order = rng.permutation(len(mesh.vertices))
    return Mesh(mesh.vertices[order], np.roll(np.argsort(order)[rng.permutation(mesh.triangles)], 1, axis=1))


def level_of(**placed):
    """Each keyword names a mesh, or a mesh and its pose."""
    items = {name: item if isinstance(item, tuple) else (item, np.eye(4)) for name, item in placed.items()}
    poses = np.array([matrix for _, matrix in items.values()]).reshape(-1, 4, 4)
    return Level([Body(name, mesh) for name, (mesh, _) in items.items()], poses)


def checked(level, **options):
    return finish(check_level(level, Options(**options)))
