"""Rows of meshes in their poses: what every mesh kernel takes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, gather, take_runs
from ..base.vectors import cross, dot, length, mul, ratio, unit
from ..shapes.posed import matrices_of
from .store import MeshStore

# A pose that flattens a mesh is left this fraction of its longest axis, so that it can be inverted.
_THINNEST = 1e-8
_ARRAYS = "mesh", "linear", "origin", "inverse", "handedness", "axis_scale"


@dataclass(frozen=True)
class MeshInstances:
    """Row i is mesh `mesh[i]` of the store in its pose. Vectors are component-major, and in world space."""

    store: MeshStore
    mesh: Ints
    linear: Floats  # (3, 3, n)
    origin: Floats  # (3, n)
    inverse: Floats  # (3, 3, n)
    handedness: Floats  # (n,) -1 where the pose mirrors.
    axis_scale: Floats  # (3, n) How far apart in the world two planes are that are one unit apart on a local axis.

    @classmethod
    def at(cls, store: MeshStore, mesh: Ints, poses: Floats) -> MeshInstances:
        """Place meshes by (n, 4, 4) matrices."""
        linear = np.array(poses[:, :3, :3].transpose(1, 2, 0), dtype=np.float64, order="C")
        origin = np.array(poses[:, :3, 3].T, dtype=np.float64, order="C")
        adjugate, determinant = _adjugate(linear)
        width = np.abs(adjugate).max(axis=(0, 1), initial=0) * np.abs(linear).max(axis=(0, 1), initial=0)
        flat = np.flatnonzero((np.abs(determinant) <= _THINNEST * width) | (width < _THINNEST**3))
        if len(flat):
            left, sizes, right = np.linalg.svd(poses[flat, :3, :3])
            sizes = np.maximum(sizes, _THINNEST * np.maximum(sizes[:, :1], _THINNEST))
            linear[:, :, flat] = ((left * sizes[:, None]) @ right).transpose(1, 2, 0)
            inverse = np.linalg.inv(linear.transpose(2, 0, 1))
            determinant = np.linalg.det(linear.transpose(2, 0, 1))
            adjugate = inverse.transpose(1, 2, 0) * determinant
        inverse = np.divide(adjugate, determinant, order="C")
        return cls(store, mesh, linear, origin, inverse, np.sign(determinant), 1 / length(inverse.swapaxes(0, 1)))

    def __len__(self) -> int:
        return len(self.mesh)

    def __getitem__(self, rows: Ints) -> MeshInstances:
        parts = self.linear, self.origin, self.inverse, self.handedness, self.axis_scale
        return MeshInstances(self.store, self.mesh[rows], *(part.take(rows, axis=-1) for part in parts))

    def joined(self, other: MeshInstances) -> MeshInstances:
        parts = (np.concatenate([getattr(self, name), getattr(other, name)], axis=-1) for name in _ARRAYS)
        return MeshInstances(self.store, *parts)

    @property
    def root(self) -> Ints:
        return self.store.tree.roots[self.mesh]

    @property
    def poses(self) -> Floats:
        return matrices_of(self.linear, self.origin)

    @property
    def shear_bound(self) -> Floats:
        """A vector is at least this fraction as long as its local components times `axis_scale`: 1 unless sheared."""
        x, y, z = self.inverse * self.axis_scale[:, None]
        xy, yz, zx = np.abs(dot(x, y)), np.abs(dot(y, z)), np.abs(dot(z, x))
        fraction: Floats = 1 / np.sqrt(1 + xy + yz + zx - np.minimum(np.minimum(xy, yz), zx))
        return fraction

    def box(self) -> tuple[Floats, Floats]:
        """The box around each mesh, turned with it: its centre, (3, n), and half edges, (3, 3, n) as columns."""
        low, high = self.store.low.take(self.mesh, axis=1), self.store.high.take(self.mesh, axis=1)
        return mul(self.linear, (low + high) / 2) + self.origin, self.linear * ((high - low) / 2)

    def radius(self) -> Floats:
        """Half the diagonal of `box`."""
        return length(length(self.box()[1]))

    def to_world(self, rows: Ints, points: Floats) -> Floats:
        """Place local points, (3, m) or (3, k, m)."""
        world = mul(take_runs(self.linear, rows), points)
        origin = take_runs(self.origin, rows)
        world += origin if points.ndim == 2 else origin[:, None]
        return world

    def to_local(self, rows: Ints, points: Floats) -> Floats:
        return mul(self.inverse.take(rows, axis=2), points - self.origin.take(rows, axis=1))

    def vertices(self, rows: Ints, vertices: Ints) -> Floats:
        return self.to_world(rows, gather(self.store.vertices, vertices))

    def corners(self, rows: Ints, triangles: Ints) -> Floats:
        """The triangles' corners, (3, 3, m): component, corner, triangle."""
        return self.vertices(rows, gather(self.store.corners, triangles))

    def normals(self, rows: Ints, corners: Floats) -> Floats:
        """The unit normals of these corners' triangles, which mirroring does not turn inward. Zero without area."""
        normals = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals *= ratio(self.handedness[rows], length(normals))
        return normals


def smaller_first(a: MeshInstances, b: MeshInstances) -> tuple[MeshInstances, MeshInstances, Bools]:
    """The smaller mesh of each pair, the larger, and where b is the smaller."""
    swapped = a.radius() > b.radius()
    small, large = (
        MeshInstances(a.store, *(np.where(swapped, getattr(other, name), getattr(own, name)) for name in _ARRAYS))
        for own, other in ((a, b), (b, a))
    )
    return small, large, swapped


def box_overlaps(a: MeshInstances, b: MeshInstances) -> tuple[Floats, Floats]:
    """Along each of the six axes of a pair's boxes: how far they overlap, (6, n), and a's way out, (3, 6, n)."""
    (centre_a, edges_a), (centre_b, edges_b) = a.box(), b.box()
    axes = unit(np.concatenate([a.inverse, b.inverse]).swapaxes(0, 1))
    extents = np.abs(dot(axes[:, :, None], np.concatenate([edges_a, edges_b], axis=1)[:, None])).sum(axis=1)
    apart = dot(axes, centre_a - centre_b)
    return extents - np.abs(apart), np.where(apart < 0, -axes, axes)


def box_overlap(a: MeshInstances, b: MeshInstances) -> Floats:
    """The least of `box_overlaps`: no overlap of the meshes is deeper, and no gap narrower than minus this."""
    overlap: Floats = box_overlaps(a, b)[0].min(axis=0)
    return overlap


def _adjugate(linear: Floats) -> tuple[Floats, Floats]:
    x, y, z = linear.swapaxes(0, 1)
    adjugate = np.array([cross(y, z), cross(z, x), cross(x, y)])
    return adjugate, dot(adjugate[0], x)
