"""Pairs of meshes, with the lengths by which they are judged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, argmax_by_group
from ..base.vectors import length
from .instances import MeshInstances


@dataclass(frozen=True)
class MeshPairs:
    a: MeshInstances
    b: MeshInstances
    tolerance: Floats  # (n,) An overlap up to this deep is a touch.
    flush: Floats  # (n,) Surfaces this close are one.

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, rows: Ints) -> MeshPairs:
        return MeshPairs(self.a[rows], self.b[rows], self.tolerance[rows], self.flush[rows])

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
