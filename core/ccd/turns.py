"""The shortest turn between the rotations of two matrices, by polar decomposition."""

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.vectors import cross, dot, length, ratio

# A matrix is singular when it squashes one direction to this share of another.
_SINGULAR = 1e-12
# The weight of the other end's rotation in a singular matrix: far above rounding, far below any real stretch.
_HINT = 1e-9
# Radians. The decomposition of a pure stretch leaves a turn of a few rounding errors.
_NO_TURN = 1e-14


def turn(axis: Floats, angle: Floats, vectors: Floats) -> Floats:
    """Turn (3, k, n) vectors about (3, n) unit axes."""
    if not angle.any():
        return vectors
    sideways = cross(axis[:, None], vectors)
    turned: Floats = vectors + np.sin(angle) * sideways + 2 * np.sin(angle / 2) ** 2 * cross(axis[:, None], sideways)
    return turned


def turn_between(start: Floats, end: Floats) -> tuple[Floats, Floats]:
    """The (3, n) axes and (n,) angles that carry the rotations of (n, 3, 3) matrices to those of others.

    Where the decomposition leaves a choice, the turn is the least: a singular matrix borrows the missing
    part of its rotation from the other end, and a mirror at one end only counts as stretch, through zero.
    """
    (first, first_singular), (last, last_singular) = _orthogonal_factor(start), _orthogonal_factor(end)
    for factor, singular, matrices, other in (first, first_singular, start, last), (last, last_singular, end, first):
        if singular.any():
            factor[singular] = _completed_factor(matrices[singular], other[singular])
    relative = last @ first.transpose(0, 2, 1)
    mirrored = np.linalg.det(relative) < 0
    axis, angle = _axis_and_angle(np.where(mirrored[:, None, None], -relative, relative))
    # Negating a turn that mirrors along its own axis gives a plain turn, half a circle farther.
    axis, angle = np.where(mirrored, -axis, axis), np.where(mirrored, np.pi - angle, angle)
    turning = angle > _NO_TURN
    return axis * turning, angle * turning


def _orthogonal_factor(matrices: Floats) -> tuple[Floats, Bools]:
    left, stretch, right = np.linalg.svd(matrices)
    return left @ right, stretch[:, 2] <= _SINGULAR * stretch[:, 0]


def _completed_factor(singular: Floats, other: Floats) -> Floats:
    """The orthogonal factor of each singular matrix that is nearest to `other`, and as mirrored."""
    size = np.abs(singular).max(axis=(1, 2), keepdims=True)
    left, _, right = np.linalg.svd(ratio(singular, size) + _HINT * other)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right @ other))[:, None]
    factor: Floats = left @ right
    return factor


def _axis_and_angle(rotations: Floats) -> tuple[Floats, Floats]:
    """By way of the quaternion q, read from the largest row of 4 q qT so that no angle loses precision."""
    count = len(rotations)
    trace = np.trace(rotations, axis1=1, axis2=2)
    outer = np.empty((count, 4, 4))
    outer[:, :3, :3] = rotations + rotations.transpose(0, 2, 1) + (1 - trace)[:, None, None] * np.eye(3)
    outer[:, 3, :3] = outer[:, :3, 3] = rotations[:, [2, 0, 1], [1, 2, 0]] - rotations[:, [1, 2, 0], [2, 0, 1]]
    outer[:, 3, 3] = 1 + trace
    quaternion = outer[np.arange(count), outer.diagonal(axis1=1, axis2=2).argmax(axis=1)].T
    vector = quaternion[:3] * np.where(quaternion[3] < 0, -1, 1)
    sine = length(vector)
    axis = ratio(vector, sine)
    axis[2, dot(axis, axis) == 0] = 1
    return axis, 2 * np.arctan2(sine, np.abs(quaternion[3]))
