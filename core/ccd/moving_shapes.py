"""Shapes on paths: what the searches for a time of impact take, one row for each pair."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import cross, dot, largest_stretch, length, mul
from ..convex.difference import CURVED_PRECISION, PRECISION
from ..convex.surface import CORNERS
from ..shapes import Capsule, Cone, Cylinder, Sphere
from ..shapes.posed import Cores, Posed
from ..shapes.table import UNIT_TRIANGLE, ShapeTable
from .paths import Paths


@dataclass(frozen=True)
class MovingShapes:
    """Row i holds `table.shapes[ids[i]]`, carried by path i."""

    table: ShapeTable
    ids: Ints
    paths: Paths

    @classmethod
    def triangles(cls, paths: Paths, corners: Floats) -> Self:
        """Triangles with (3, 3, n) local corners, as convex shapes."""
        return cls(UNIT_TRIANGLE, np.zeros(len(paths), dtype=np.intp), paths.after(corners))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.table, self.ids[rows], self.paths[rows])

    def along(self, paths: Paths) -> Self:
        return replace(self, paths=paths)

    def seen_from(self, other: "MovingShapes") -> Self:
        """Measured from the moving origin of `other`, so that pairs far from the world's keep their digits."""
        return self.along(self.paths.seen_from(other.paths))

    def at(self, time: Floats | float) -> Posed:
        return Posed(self.table, self.ids, self.paths.linear_at(time), self.paths.origin_at(time))

    def is_a(self, *kinds: type) -> Bools:
        return self.table.is_a(*kinds)[self.ids]

    @property
    def local_box(self) -> tuple[Floats, Floats]:
        """The (3, n) lower and upper corners of each convex shape's box, in its own frame."""
        centre = self.table.centre[:, self.ids]
        half = self.table.size[:, self.ids] + self.table.radius[self.ids]
        return centre - half, centre + half

    @property
    def hull_points(self) -> Floats:
        """(3, k, n) local points whose hull holds each convex shape."""
        if self.table is UNIT_TRIANGLE:
            return np.broadcast_to(np.eye(3)[..., None], (3, 3, len(self)))
        return box_corners(*self.local_box)

    def local_height(self, directions: Floats) -> Floats:
        """The greatest product of each (3, n) direction with a point of its convex shape, in the shape's frame."""
        identity = np.broadcast_to(np.eye(3)[..., None], (3, 3, len(self)))
        radius = self.table.radius[self.ids]
        farthest = Cores(self.table, self.ids, identity, radius if radius.any() else None).support(directions)
        return dot(farthest + self.table.centre[:, self.ids], directions)

    def swept_capsules(self) -> tuple[Floats, Floats, Floats]:
        """The capsule that the sphere around each convex shape sweeps: both ends, (3, n), and the radius."""
        paths, centres = self.paths, self.table.centre[:, None, self.ids]
        radius = length(self.table.size[:, self.ids]) + self.table.radius[self.ids]
        scale = np.maximum(largest_stretch(paths.linear), largest_stretch(paths.linear + paths.growth))
        start, end = (paths.points_at(time, centres)[:, 0] for time in (0.0, 1.0))
        return start, end, radius * scale + paths.deviation(centres)

    def swept_bounds(self) -> tuple[Floats, Floats]:
        """The (3, n) corners of the world boxes that hold each convex shape all the way. Tight unless it turns."""
        if not len(self):
            return self.paths.origin, self.paths.origin
        lower, upper = (np.maximum(self._heights(0.0, sign), self._heights(1.0, sign)) for sign in (-1, 1))
        deviation = self.paths.deviation(self.hull_points, np.eye(3)[..., None])
        return -lower - deviation, upper + deviation

    def _heights(self, time: float, sign: int) -> Floats:
        """How far each shape reaches along the world's axes, or against them: (3, n)."""
        local = np.array([self.local_height(sign * row) for row in self.paths.linear_at(time)])
        return local + sign * self.paths.origin_at(time)


def round_margin(posed: Posed) -> Floats:
    """The radius that GJK leaves out of each shape, rounded up where the pose is not quite even."""
    if not posed.radii[0].any():
        return posed.radii[0]
    return np.where(posed.radii[0] > 0, posed.table.radius[posed.ids] * largest_stretch(posed.linear), 0.0)


# Steps aim at half the contact gap, which must stay well clear of what GJK can resolve.
_HEADROOM = 10
# Where rounding keeps the two bounds on a distance apart, this many contact gaps still decide a hit.
ACCEPTED_GAPS = 1000


def contact_gap(a: MovingShapes, b: MovingShapes) -> Floats:
    """The gap that counts as contact: a fraction of the pair's extent, and more of a curved shape's size."""
    offset, travel = b.paths.origin - a.paths.origin, b.paths.travel - a.paths.travel
    gap = PRECISION * np.maximum(length(offset), length(offset + travel))
    for side in a, b:
        curved = side.table.curved[side.ids] | (side.table.radius[side.ids] > 0)
        own_size = (
            side.paths.max_radius(side.hull_points - side.table.centre[:, None, side.ids]) if curved.any() else 0.0
        )
        gap += PRECISION * side.paths.max_radius(side.hull_points) + CURVED_PRECISION * own_size * curved
    return _HEADROOM * gap


# A rotation may be dropped if that moves nothing by more than this fraction of its size, which is rounding.
_IDLE = 2e-14


def without_idle_rotations(a: MovingShapes, b: MovingShapes) -> tuple[MovingShapes, MovingShapes]:
    """Drop the rotations that change no distance, so that a rolling ball or a rider only translates."""
    if not (a.paths.angle.any() or b.paths.angle.any()):
        return a, b
    together = _rotate_together(a.paths, b.paths)
    return _unrotated(a, together | _spins_in_place(a)), _unrotated(b, together | _spins_in_place(b))


def _rotate_together(a: Paths, b: Paths) -> Bools:
    """Both make the same rotation, and each origin stays on the other's axis."""
    together = length(a.axis * a.angle - b.axis * b.angle) <= _IDLE
    for time in 0.0, 1.0:
        offset = b.origin_at(time) - a.origin_at(time)
        together &= length(cross(a.axis, offset)) <= _IDLE * length(offset)
    return together


def _spins_in_place(moving: MovingShapes) -> Bools:
    """The shape is round about the axis of its rotation, however it is stretched on the way."""
    paths, ball = moving.paths, moving.is_a(Sphere)
    spins = ball | moving.is_a(Capsule, Cylinder, Cone)
    for time in 0.0, 0.5, 1.0:  # The conditions are quadratic in time.
        linear = paths.linear + time * paths.growth
        size = np.abs(linear).max(axis=(0, 1))
        swirl = mul(cross(paths.axis[:, None], linear), linear.transpose(1, 0, 2))
        spins &= np.abs(swirl + swirl.transpose(1, 0, 2)).max(axis=(0, 1)) <= _IDLE * size**2
        spins &= ball | (length(cross(paths.axis, linear[:, 2])) <= _IDLE * size)
    return spins


def _unrotated(moving: MovingShapes, idle: Bools) -> MovingShapes:
    paths = moving.paths
    return moving.along(replace(paths, axis=paths.axis * ~idle, angle=paths.angle * ~idle))


def box_corners(lower: Floats, upper: Floats) -> Floats:
    """The (3, 8, n) corners of (3, n) boxes."""
    return np.where(CORNERS.T[..., None] < 0, lower[:, None], upper[:, None])
