"""The motion between two affine poses, and bounds on how fast and how crookedly it moves a point.

The origin moves in a straight line, the rotation turns about it by the shortest arc at a steady rate,
and the stretch that remains changes linearly. Arrays are component-major, with the path last: vectors
are (3, n), sets of k points (3, k, n), matrices (3, 3, n). A bound for a set of points holds for their hull.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import cross, dot, length, mul, ratio
from ..shapes.posed import matrices_of

# A matrix that changes by less than this fraction of its size has only been rounded differently.
_SAME_MATRIX = 1e-14


@dataclass(frozen=True)
class Paths:
    """n motions over t = 0..1. A local point x is at `origin + t travel + rotate(t angle) (linear + t growth) x`."""

    origin: Floats
    travel: Floats
    axis: Floats  # Unit, in world space; zero where nothing turns.
    angle: Floats  # 0..pi
    linear: Floats
    growth: Floats

    @classmethod
    def between(cls, start: Floats, end: Floats) -> Self:
        """From finite (n, 4, 4) poses. Both ends are met to rounding, whether mirrored, sheared or singular."""
        first, last = (np.ascontiguousarray(np.moveaxis(pose[:, :3], 0, -1), np.float64) for pose in (start, end))
        linear = first[:, :3]
        axis, angle, growth = np.zeros((3, len(start))), np.zeros(len(start)), np.zeros_like(linear)
        rounding = _SAME_MATRIX * np.abs(linear).max(axis=(0, 1))
        rows = np.flatnonzero(np.abs(last[:, :3] - linear).max(axis=(0, 1)) > rounding)
        if rows.size:
            axis[:, rows], angle[rows] = rotation_between(start[rows, :3, :3], end[rows, :3, :3])
            growth[..., rows] = rotate(axis[:, rows], -angle[rows], last[:, :3, rows]) - linear[..., rows]
            growth *= np.abs(growth).max(axis=(0, 1)) > rounding
        return cls(first[:, 3], last[:, 3] - first[:, 3], axis, angle, linear, growth)

    def __len__(self) -> int:
        return len(self.angle)

    def __getitem__(self, rows: Ints) -> Self:
        fields = self.origin, self.travel, self.axis, self.angle, self.linear, self.growth
        return type(self)(*(field.take(rows, axis=-1) for field in fields))

    @property
    def translating(self) -> Bools:
        """Which paths neither turn nor stretch."""
        still: Bools = (self.angle == 0) & ~self.growth.any(axis=(0, 1))
        return still

    def during(self, begin: Floats, end: Floats) -> Self:
        """The part of each path from `begin` to `end`, as a path over 0..1."""
        span = end - begin
        growth = rotate(self.axis, begin * self.angle, span * self.growth)
        return type(self)(
            self.origin_at(begin), span * self.travel, self.axis, span * self.angle, self.linear_at(begin), growth
        )

    def seen_from(self, other: "Paths") -> Self:
        """The same motion, measured from the moving origin of `other` along the world's axes."""
        return replace(self, origin=self.origin - other.origin, travel=self.travel - other.travel)

    def after(self, matrices: Floats) -> Self:
        """The motion of shapes that are first mapped into this one's local space by (3, 3, n) matrices."""
        return replace(self, linear=mul(self.linear, matrices), growth=mul(self.growth, matrices))

    def origin_at(self, time: Floats | float) -> Floats:
        return self.origin + time * self.travel

    def linear_at(self, time: Floats | float) -> Floats:
        return rotate(self.axis, time * self.angle, self.linear + time * self.growth)

    def linear_rate_at(self, time: Floats | float) -> Floats:
        """The derivative of `linear_at`."""
        spin = cross((self.axis * self.angle)[:, None], self.linear + time * self.growth)
        return rotate(self.axis, time * self.angle, spin + self.growth)

    def poses_at(self, time: Floats | float) -> Floats:
        """(n, 4, 4)"""
        return matrices_of(self.linear_at(time), self.origin_at(time))

    def points_at(self, time: Floats | float, points: Floats) -> Floats:
        """Where (3, k, n) local points are."""
        return mul(self.linear_at(time), points) + self.origin_at(time)[:, None]

    def velocities_at(self, time: Floats | float, points: Floats) -> Floats:
        return mul(self.linear_rate_at(time), points) + self.travel[:, None]

    def max_radius(self, points: Floats) -> Floats:
        """The farthest that any of the points ever is from the origin: (n,)."""
        ends = (length(mul(linear, points)).max(axis=0) for linear in (self.linear, self.linear + self.growth))
        farthest: Floats = np.maximum(*ends)
        return farthest

    def speed_along(self, direction: Floats, points: Floats) -> Floats:
        """No point ever moves faster than this in the unit `direction`. Negative where all retreat."""
        swing, _ = self._axis_distance(points)
        stretching = length(mul(self.growth, points)).max(axis=0)
        turning: Floats = self.angle * swing * length(cross(self.axis, direction))
        speed: Floats = dot(self.travel, direction) + turning + stretching
        return speed

    def bend(self, points: Floats) -> Floats:
        """A (3, n) vector w such that no point ever accelerates along a direction d by more than |w x d|.

        Every acceleration is at right angles to the axis, so spinning on a floor brings nothing nearer to it.
        """
        swing, spreading = self._axis_distance(points)
        bend: Floats = self.axis * (self.angle * (self.angle * swing + 2 * spreading))
        return bend

    def deviation(self, points: Floats, axes: Floats | None = None) -> Floats:
        """How far a point can be from where steady travel along its chord would have it at the same time: (n,).

        With (3, k, n) unit `axes`, how far along each: (k, n).
        """
        bend = self.bend(points)
        return length(bend if axes is None else cross(bend[:, None], axes)) / 8

    def _axis_distance(self, points: Floats) -> tuple[Floats, Floats]:
        """The points' greatest distance from the axis, and the greatest speed across it that stretching gives."""
        axis = self.axis[:, None]
        arm, change = (mul(cross(axis, matrices), points) for matrices in (self.linear, self.growth))
        return np.maximum(length(arm), length(arm + change)).max(axis=0), length(change).max(axis=0)


# A matrix is singular when it squashes one direction to this fraction of another.
_SINGULAR = 1e-12
# The weight of the other end's rotation in a singular matrix: far above rounding, far below any real stretch.
_HINT = 1e-9
# Radians. The decomposition of a pure stretch leaves a rotation of a few rounding errors.
_NO_ROTATION = 1e-14


def rotate(axis: Floats, angle: Floats, vectors: Floats) -> Floats:
    """Rotate (3, k, n) vectors about (3, n) unit axes."""
    if not angle.any():
        return vectors
    sideways = cross(axis[:, None], vectors)
    rotated: Floats = vectors + np.sin(angle) * sideways + 2 * np.sin(angle / 2) ** 2 * cross(axis[:, None], sideways)
    return rotated


def rotation_between(start: Floats, end: Floats) -> tuple[Floats, Floats]:
    """The (3, n) axes and (n,) angles that carry the rotations of (n, 3, 3) matrices to those of others.

    Where the decomposition leaves a choice, the angle is the least: a singular matrix borrows the missing
    part of its rotation from the other end, and a mirror at one end only counts as stretch, through zero.
    """
    (first, first_singular), (last, last_singular) = _orthogonal_factor(start), _orthogonal_factor(end)
    for factor, singular, matrices, other in (first, first_singular, start, last), (last, last_singular, end, first):
        if singular.any():
            factor[singular] = _completed_factor(matrices[singular], other[singular])
    relative = last @ first.transpose(0, 2, 1)
    mirrored = np.linalg.det(relative) < 0
    axis, angle = _axis_and_angle(np.where(mirrored[:, None, None], -relative, relative))
    # Negating a rotation that mirrors along its own axis gives a plain one, half a circle farther.
    axis, angle = np.where(mirrored, -axis, axis), np.where(mirrored, np.pi - angle, angle)
    turning = angle > _NO_ROTATION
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


def first_root(gap: Floats, rate: Floats, curve: Floats | float) -> Floats:
    """The first s >= 0 at which `gap + rate s + curve s^2` is not positive; inf if never. NaN gives 0."""
    with np.errstate(all="ignore"):
        discriminant = rate * rate - 4 * gap * curve
        # Of the two forms of the root, each is free of cancellation for one sign of the rate.
        total = np.sqrt(discriminant) + np.abs(rate)
        root = np.where(rate < 0, 2 * gap / total, total / (-2 * curve))
    never = (discriminant < 0) | ((rate >= 0) & (curve >= 0))
    return np.where((gap > 0) & np.isfinite(discriminant), np.where(never, np.inf, root), 0.0)
