"""The motion between two affine poses, and bounds on how fast and how crookedly it moves a point.

The origin moves in a straight line, the rotation turns about it by the shortest arc at a steady rate,
and the stretch that remains changes linearly. Arrays are component-major, with the path last: vectors
are (3, n), sets of k points (3, k, n), matrices (3, 3, n). A bound for a set of points holds for their hull.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import cross, dot, length, mul
from ..shapes.posed import matrices_of
from .turns import turn, turn_between

# A matrix that changes by less than this share of its size has only been rounded differently.
_SAME_MATRIX = 1e-14


@dataclass(frozen=True)
class Paths:
    """n motions over t = 0..1. A local point x is at `origin + t travel + turn(t angle) (linear + t growth) x`."""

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
            axis[:, rows], angle[rows] = turn_between(start[rows, :3, :3], end[rows, :3, :3])
            growth[..., rows] = turn(axis[:, rows], -angle[rows], last[:, :3, rows]) - linear[..., rows]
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
        growth = turn(self.axis, begin * self.angle, span * self.growth)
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
        return turn(self.axis, time * self.angle, self.linear + time * self.growth)

    def linear_rate_at(self, time: Floats | float) -> Floats:
        """The derivative of `linear_at`."""
        spin = cross((self.axis * self.angle)[:, None], self.linear + time * self.growth)
        return turn(self.axis, time * self.angle, spin + self.growth)

    def poses_at(self, time: Floats | float) -> Floats:
        """(n, 4, 4)"""
        return matrices_of(self.linear_at(time), self.origin_at(time))

    def points_at(self, time: Floats | float, points: Floats) -> Floats:
        """Where (3, k, n) local points are."""
        return mul(self.linear_at(time), points) + self.origin_at(time)[:, None]

    def velocities_at(self, time: Floats | float, points: Floats) -> Floats:
        return mul(self.linear_rate_at(time), points) + self.travel[:, None]

    def reach(self, points: Floats) -> Floats:
        """The farthest that any of the points ever is from the origin: (n,)."""
        ends = (length(mul(linear, points)).max(axis=0) for linear in (self.linear, self.linear + self.growth))
        farthest: Floats = np.maximum(*ends)
        return farthest

    def speed_along(self, direction: Floats, points: Floats) -> Floats:
        """No point ever moves faster than this in the unit `direction`. Negative where all retreat."""
        swing, _ = self._swing(points)
        stretching = length(mul(self.growth, points)).max(axis=0)
        turning: Floats = self.angle * swing * length(cross(self.axis, direction))
        speed: Floats = dot(self.travel, direction) + turning + stretching
        return speed

    def bend(self, points: Floats) -> Floats:
        """A (3, n) vector w such that no point ever accelerates along a direction d by more than |w x d|.

        Every acceleration is at right angles to the axis, so spinning on a floor brings nothing nearer to it.
        """
        swing, spreading = self._swing(points)
        bend: Floats = self.axis * (self.angle * (self.angle * swing + 2 * spreading))
        return bend

    def stray(self, points: Floats, direction: Floats | None = None) -> Floats:
        """How far a point can be from where steady travel along its chord would have it at the same time: (n,).

        With a unit `direction`, how far along that.
        """
        bend = self.bend(points)
        return length(bend if direction is None else cross(bend, direction)) / 8

    def _swing(self, points: Floats) -> tuple[Floats, Floats]:
        """The points' greatest distance from the axis, and the greatest speed across it that stretching gives."""
        axis = self.axis[:, None]
        arm, change = (mul(cross(axis, matrices), points) for matrices in (self.linear, self.growth))
        return np.maximum(length(arm), length(arm + change)).max(axis=0), length(change).max(axis=0)
