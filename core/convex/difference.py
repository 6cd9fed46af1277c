"""The Minkowski difference of two batches of convex shapes, which contains the origin where they intersect."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import length
from ..shapes.posed import Cores, Posed

# As fractions of a pair's size: a point's rounding error, and the gap between bounds that counts as converged.
ROUNDING = 1e-15
PRECISION = 1e-12
# The same for curved surfaces, which converge only in the limit. As a fraction of the smaller shape's size.
CURVED_PRECISION = 1e-10


@dataclass(frozen=True, slots=True)
class Difference:
    """The core of A minus the core of B. Points are relative to A's centre, for precision far from the origin."""

    a: Cores
    b: Cores
    offset: Floats  # (3, n), from A's centre to B's.
    scale: Floats  # (n,), no coordinate is larger.
    tolerance: Floats  # (n,)

    @classmethod
    def of(cls, a: Posed, b: Posed) -> Difference:
        offset = (b.origin - a.origin) + (b.centre_offset - a.centre_offset)
        scale = a.bounding_radius + b.bounding_radius + length(offset)
        curved = sum(side.bounding_radius * (side.table.curved[side.ids] | (side.radii[1] > 0)) for side in (a, b))
        curved = np.clip(
            np.minimum(a.bounding_radius, b.bounding_radius), curved * (PRECISION / CURVED_PRECISION), curved
        )
        return cls(a.cores, b.cores, offset, scale, PRECISION * scale + CURVED_PRECISION * curved)

    @property
    def curved(self) -> Bools:
        """Where the difference may be something other than a polytope."""
        return self.tolerance > PRECISION * self.scale

    def __len__(self) -> int:
        return len(self.scale)

    def __getitem__(self, rows: Ints) -> Difference:
        return Difference(
            self.a[rows], self.b[rows], self.offset.take(rows, axis=1), self.scale[rows], self.tolerance[rows]
        )

    def moved(self, step: Floats) -> Difference:
        """With B moved by `step`, (3, n)."""
        return Difference(self.a, self.b, self.offset + step, self.scale, self.tolerance)

    def support(self, directions: Floats) -> Floats:
        """(6, n): the farthest point along each direction, then the point of A that it comes from."""
        points = np.empty((6, len(self)))
        points[3:] = self.a.support(directions)
        np.subtract(points[3:], self.b.support(-directions), out=points[:3])
        points[:3] -= self.offset
        return points
