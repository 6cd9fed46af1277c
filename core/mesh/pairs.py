"""Pairs of meshes, with the tolerances that decide their verdicts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, argmax_by_group, hash_rows, unique_inverse
from ..base.tolerances import FARTHEST, FLUSH, GRID_SHIFT, MAX_NUDGE, inclusive, resolution
from ..base.vectors import dot, length, mul
from .instances import MeshInstances, box_overlaps
from .triangles import pick

_ALIKE = 1 / 32  # In flush distances: the most by which a number that describes a pair may move one of its points.
_ALIGNED = 1e-4  # Radians.
_EVEN_SCALE = 0.01  # A mesh that is squashed more than this has faces that no longer look as they did.


@dataclass(frozen=True)
class MeshPairs:
    a: MeshInstances
    b: MeshInstances
    tolerance: Floats  # (n,) An overlap up to this deep is a touch.
    flush: Floats  # (n,) Surfaces this close are one.

    @classmethod
    def of(cls, a: MeshInstances, b: MeshInstances, tolerance: float | Floats, flush: float = FLUSH) -> MeshPairs:
        """The pairs with their tolerance and flush distance, both widened to the rounding where the two meet.

        That is the rounding of the coordinates in the world, or in either mesh's own frame if that is coarser.
        """
        (centre_a, edges_a), (centre_b, edges_b) = a.box(), b.box()
        half_a, half_b = np.abs(edges_a).sum(axis=1), np.abs(edges_b).sum(axis=1)
        low, high = np.maximum(centre_a - half_a, centre_b - half_b), np.minimum(centre_a + half_a, centre_b + half_b)
        middle = (low + high) / 2
        local = [mul(side.inverse, middle - side.origin) * length(side.linear) for side in (a, b)]
        largest = np.abs([middle, *local]).max(axis=0) + np.abs(high - low) / 2
        least = resolution(np.minimum(largest.max(axis=0), FARTHEST))
        return cls(a, b, np.maximum(least, inclusive(tolerance)), np.maximum(least, flush))

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, rows: Ints) -> MeshPairs:
        return MeshPairs(self.a[rows], self.b[rows], self.tolerance[rows], self.flush[rows])

    @cached_property
    def both(self) -> MeshInstances:
        """The rows of a and then those of b, so that one query serves the two. `on_both` gives their numbers."""
        return self.a.joined(self.b)

    def on_both(self, rows: Ints) -> Ints:
        return np.concatenate([rows, rows + len(self)])

    @cached_property
    def box_overlaps(self) -> tuple[Floats, Floats]:
        """As the function of that name."""
        return box_overlaps(self.a, self.b)

    def only_rest(self) -> Bools:
        """Whether the boxes meet side to side, and neither mesh has a face there that looks away from the other.

        Such a pair, like a crate on a tile, can only touch: it has no depth, and no flush faces that look one way.
        """
        (overlaps, ways), margin = self.box_overlaps, MAX_NUDGE + 2 * self.flush
        of_a = overlaps[:3].argmin(axis=0)
        way = pick(ways, of_a)
        cosines = dot(ways[:, 3:], way)
        of_b, rows = cosines.argmax(axis=0), np.arange(len(self))
        rests: Bools = pick(overlaps, of_a) <= np.minimum(self.flush, self.tolerance / 2)
        rests &= pick(cosines, of_b) > np.cos(_ALIGNED)
        for side, axis, inward in (self.a, of_a, way), (self.b, of_b, -way):
            end = (dot(side.inverse[axis, :, rows].T, inward) < 0).astype(np.intp)
            depth = side.store.back_face_depth[end, axis, side.mesh] * side.axis_scale[axis, rows]
            rests &= depth > margin + 2 * _ALIGNED * self.a.radius()
            rests &= side.shear_bound * side.axis_scale.min(axis=0) > _EVEN_SCALE * side.axis_scale.max(axis=0)
        return rests

    def narrowed(self) -> MeshPairs:
        """With no tolerance wider than the triangles, each of which would then be in contact with countless others."""
        grain = np.minimum(
            *(side.store.grain[side.mesh] * length(side.linear).max(axis=0) for side in (self.a, self.b))
        )
        return MeshPairs(self.a, self.b, np.minimum(self.tolerance, np.maximum(grain, 2 * self.flush)), self.flush)

    def in_room(self) -> Bools:
        """Whether b is a room, and a is not."""
        room = self.a.store.room
        return room[self.b.mesh] & ~room[self.a.mesh]

    def swapped(self) -> MeshPairs:
        return MeshPairs(self.b, self.a, self.tolerance, self.flush)

    def distinct(self, *settings: Floats) -> tuple[Ints, Ints]:
        """One row of each set of pairs that are alike, and for every row the place of its set among those.

        Kit levels put the same two meshes in the same relative pose thousands of times.
        """
        a, b = self.a, self.b
        scales = length(a.linear)
        x, y, z = (a.linear / scales).swapaxes(0, 1)
        extent_a, extent_b = a.store.extent(a.mesh), b.store.extent(b.mesh)
        measures = [
            scales * extent_a,
            np.array([dot(x, y), dot(y, z), dot(z, x)]) * length(scales * extent_a),
            (mul(a.inverse, b.linear) * scales[:, None] * extent_b).reshape(9, -1),
            mul(a.inverse, b.origin - a.origin) * scales,
        ]
        cells = np.floor(np.vstack(measures) / (self.flush * _ALIKE) + GRID_SHIFT)
        mirrored = a.handedness * b.handedness  # It moves no point of a flat mesh, but turns its face.
        return unique_inverse(hash_rows(a.mesh, b.mesh, mirrored, self.tolerance, self.flush, *settings, *cells))

    def coincident(self) -> Bools:
        """Whether each pair is one mesh, with no point farther from its copy than half the flush distance."""
        a, b = self.a, self.b
        extent = a.store.extent(a.mesh)
        apart = length(mul(np.abs(a.linear - b.linear), extent) + np.abs(a.origin - b.origin))
        same: Bools = (a.mesh == b.mesh) & (a.handedness == b.handedness) & (apart <= self.flush / 2)
        return same


@dataclass(frozen=True)
class PenetrationBound(Table):
    """For each pair, a depth that its overlap is sure to have, and the place that shows it."""

    depth: Floats
    point: Floats

    @classmethod
    def none(cls, count: int) -> PenetrationBound:
        return cls(np.zeros(count), np.zeros((3, count)))

    def add(self, rows: Ints, depths: Floats, points: Floats) -> None:
        """Keep the deepest for each row."""
        best = argmax_by_group(rows, depths, len(self))
        best = best[depths[best] > self.depth[rows[best]]]
        self.depth[rows[best]], self.point[:, rows[best]] = depths[best], points[:, best]


@dataclass(frozen=True)
class Depths(Table):
    row: Ints
    depth: Floats
    direction: Floats  # For a.
    point: Floats
