"""Random poses, and the path between two of them worked out with SciPy."""

import numpy as np
from scipy.linalg import polar
from scipy.spatial.transform import Rotation, Slerp

from .surfaces import blocks


def block(lower, upper):
    """A box as a closed mesh."""
    return blocks(*zip(lower, upper, strict=True))


def pose(at=(0, 0, 0), turn=(0, 0, 0), scale=1.0):
    """`turn` is a rotation vector."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(turn).as_matrix() * scale
    matrix[:3, 3] = at
    return matrix


def random_poses(rng, count, spread=2.0, stretch=0.0):
    """Turned every way; with `stretch`, also scaled unevenly and sheared."""
    turns, axes = (Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix() for _ in range(2))
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = turns * np.exp(stretch * rng.uniform(-1, 1, (count, 1, 3))) @ axes
    poses[:, :3, 3] = rng.uniform(-spread, spread, (count, 3))
    return poses


def random_motions(rng, count, spread=2.0, stretch=0.0, turning=True):
    """Start and end poses. Every third pair is mirrored."""
    start, end = (random_poses(rng, count, spread, stretch) for _ in range(2))
    if not turning:
        end[:, :3, :3] = start[:, :3, :3]
    start[::3, :3, 0] *= -1
    end[::3, :3, 0] *= -1
    return start, end


def poses_between(start, end, times):
    """One motion at each of the times."""
    times = np.asarray(times, dtype=float)
    sign = np.sign(np.linalg.det(start[:3, :3]))
    (first_turn, first_stretch), (last_turn, last_stretch) = (polar(sign * ends[:3, :3]) for ends in (start, end))
    turns = Slerp([0, 1], Rotation.from_matrix([first_turn, last_turn]))(times).as_matrix()
    poses = start + times[:, None, None] * (end - start)
    poses[:, :3, :3] = sign * turns @ (first_stretch + times[:, None, None] * (last_stretch - first_stretch))
    return poses
