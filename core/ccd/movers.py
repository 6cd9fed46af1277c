"""Shapes on paths: what the searches for a time of impact take, one row for each pair."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import dot, length
from ..shapes.posed import Cores, Posed
from ..shapes.table import UNIT_TRIANGLE, ShapeTable
from .paths import Paths
from .swept import Capsules, box_corners, largest_stretch, swept_capsules


@dataclass(frozen=True)
class Movers:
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

    def seen_from(self, other: "Movers") -> Self:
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
    def cage(self) -> Floats:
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

    def swept_capsules(self) -> Capsules:
        """What the sphere around each convex shape sweeps."""
        radius = length(self.table.size[:, self.ids]) + self.table.radius[self.ids]
        return swept_capsules(self.paths, self.table.centre[:, self.ids], radius)

    def swept_bounds(self) -> tuple[Floats, Floats]:
        """The (3, n) corners of the world boxes that hold each convex shape all the way. Tight unless it turns."""
        if not len(self):
            return self.paths.origin, self.paths.origin
        lower, upper = (np.maximum(self._heights(0.0, sign), self._heights(1.0, sign)) for sign in (-1, 1))
        stray = np.array([self.paths.stray(self.cage, axis[:, None]) for axis in np.eye(3)])
        return -lower - stray, upper + stray

    def _heights(self, time: float, sign: int) -> Floats:
        """How far each shape reaches along the world's axes, or against them: (3, n)."""
        local = np.array([self.local_height(sign * row) for row in self.paths.linear_at(time)])
        return local + sign * self.paths.origin_at(time)


def round_margin(posed: Posed) -> Floats:
    """The radius that GJK leaves out of each shape, rounded up where the pose is not quite even."""
    if not posed.radii[0].any():
        return posed.radii[0]
    return np.where(posed.radii[0] > 0, posed.table.radius[posed.ids] * largest_stretch(posed.linear), 0.0)
