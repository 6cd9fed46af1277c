"""How far points on one view's surfaces are from the other view, and which of them a player could ever get to."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...base.arrays import Bools, Floats, Ints, columns, groups, hash_rows, unique_inverse
from ...base.vectors import cross, dot, length, perpendicular, unit
from ...bvh.broad_phase import BoxTree
from ...bvh.tree import gathered
from ...mesh.convexity import is_convex
from ...mesh.winding import Interior
from ...shapes import Mesh
from ...world import World
from .hausdorff import Readings

# Nearly vertical, since a level's walls are exactly so and a ray should not run within one.
_UP = np.array([1.3e-4, 0.7e-4, 1.0])
_FLOOR = 0.5  # The cosine of the steepest face that something can be sunk in.
_BESIDE = 0.01  # How far to each side of a nearest point the surface is looked at, as a fraction of the fit.
_AROUND = 0.4 + np.arange(5)[:, None] * 2 * np.pi / 5  # In which directions. One of them is within any square corner.
_SQUARELY = 0.5  # A cosine. From outside the corner of a room, one of its three faces is seen at least so.
_NEAR, _BEHIND, _BURIED = range(3)  # The sorts of region.
_AHEAD = 0.9  # Of a point's distance from every surface: how far in front of it the inside must go on.
_MOST_SCALES = 8  # At which one mesh's interior is kept.
_interiors: WeakKeyDictionary[Mesh, dict[bytes, Interior]] = WeakKeyDictionary()


class Surfaces(NamedTuple):
    """Some of a world's bodies."""

    world: World
    mask: Bools


@dataclass(frozen=True)
class Exposure:
    """A `Measure` of some `bodies` of `own` against `other`.

    A point does not count if it is inside a solid of `other`, behind one of its one-sided faces, or under one of its
    floors that the body is sunk in. With `burying`, nor does it if it is in or against another of its own view, or
    faces the inside of an open mesh of `other`.
    """

    own: Surfaces
    bodies: Ints
    other: Surfaces
    fit: float
    one_sided: Bools  # For each of `bodies`: whether what is behind a face of `other` is out of play.
    burying: bool

    def __call__(self, rows: Ints, points: Floats, normals: Floats, nearest: bool) -> tuple[Readings, Floats]:
        once, again = unique_inverse(hash_rows(rows, *points, *normals[: 3 * self.burying]))
        rows, points, normals = rows[once], points[:, once], normals[:, once]
        world, mask = self.other
        near = world.closest_point(points.T, mask=mask)
        found = Readings(near.distance, near.distance.copy(), _regions(world, _NEAR, near.body, near.triangle))
        far: Ints = np.flatnonzero(near.distance > self.fit)
        found.region[far] = -1

        def excuse(chosen: Bools, room: Floats, regions: Ints | int = -1) -> Ints:
            found.counted[far[chosen]], found.region[far[chosen]] = -room[chosen], regions
            return far[~chosen]

        if len(far):
            holder = world.contains(points[:, far].T, mask=mask)
            far = excuse(holder >= 0, near.distance[far], _regions(world, _NEAR, holder[holder >= 0]))
        if len(far) and self.burying:
            holder, depth = self._burial(points[:, far], normals[:, far])
            far = excuse(holder >= 0, depth, _regions(self.own.world, _BURIED, holder[holder >= 0]))
        if len(far):
            behind = self.one_sided[rows[far]] & ~_is_closed(world, near.body[far])
            behind[behind] = self._is_behind(points[:, far[behind]], near.point[far[behind]].T)
            regions = _named(_BEHIND, near.body[far[behind]], near.triangle[far[behind]])
            far = excuse(behind, near.distance[far] / 2, regions)
        if len(far):
            depth = self._depth_underground(self.bodies[rows[far]], points[:, far])
            far = excuse(depth > 0, depth / 2)
        if len(far) and self.burying:
            excuse(self._is_enclosed(points[:, far], normals[:, far] * near.distance[far]), near.distance[far] / 2)
        return found[again], _corners(world, near.body, near.triangle)[..., again] if nearest else points[:, :0]

    def _burial(self, points: Floats, normals: Floats) -> tuple[Ints, Floats]:
        """The body of the same view that leaves no room in front of each point, or -1, and how deep in it that is."""
        (world, mask), step = self.own, self.fit / 2
        ahead = (points + step * normals).T
        holder = world.contains(ahead, mask=mask)
        near = world.closest_point(ahead, np.where(holder >= 0, np.inf, step / 2), mask=mask)
        return np.where(holder >= 0, holder, near.body), np.where(holder >= 0, near.distance, 0)

    @cached_property
    def _boxes(self) -> BoxTree:
        return BoxTree(self.other.world.low, self.other.world.high, self.other.mask)

    def _is_enclosed(self, points: Floats, clear: Floats) -> Bools:
        """Whether each point is inside an open mesh, and so is the `clear` way in front of it.

        A face across a doorway may be just inside, but what it faces is not.
        """
        world, enclosed = self.other.world, np.zeros(points.shape[1], dtype=bool)
        rows, bodies = gathered(self._boxes.overlapping(points, points), 2)
        rows, bodies = columns(np.flatnonzero(~_is_closed(world, bodies)), rows, bodies)
        for body, own in groups(bodies):
            interior, turn = _interior(world.surfaces[body], world.poses[body, :3, :3])
            at = points[:, rows[own]] - world.poses[body, :3, 3:]
            ends = turn.T @ np.hstack([at, at + _AHEAD * clear[:, rows[own]]])
            enclosed[rows[own]] |= interior.contains(ends).reshape(2, -1).all(axis=0)
        return enclosed

    def _is_behind(self, points: Floats, feet: Floats) -> Bools:
        """Whether each point sees only the backs of the faces around its nearest point, and one of them squarely."""
        if not points.size:
            return np.zeros(0, dtype=bool)
        (world, mask), offsets = self.other, feet - points
        first = perpendicular(offsets)
        aside = first[:, None] * np.cos(_AROUND) + cross(unit(offsets), first)[:, None] * np.sin(_AROUND)
        aims = (offsets[:, None] + _BESIDE * self.fit * aside).reshape(3, -1)
        hits = world.ray_cast(np.tile(points, len(_AROUND)).T, aims.T, length(aims) + self.fit, mask=mask)
        square = -dot(hits.normal.T, unit(aims)) >= _SQUARELY
        back, front = (
            each.reshape(len(_AROUND), -1).any(axis=0) for each in (hits.back_face & square, ~hits.back_face & square)
        )
        return np.asarray(back & ~front)

    def _depth_underground(self, bodies: Ints, points: Floats) -> Floats:
        """How far each point is under an open floor that its body reaches up to, with no other floor below. Else 0."""
        (world, mask), count = self.other, len(bodies)
        top, bottom = self.own.world.high[bodies, 2] + self.fit, self.own.world.low[bodies, 2] - self.fit
        above = world.ray_cast_all(points.T, _UP, mask=mask)
        # A ray leaves every solid that it enters, so one back face more is that of an open surface.
        covered = np.bincount(above.ray, np.where(above.back_face, 1, -1), count) > 0
        floors = above.back_face & (above.normal[:, 2] < -_FLOOR) & (above.distance <= (top - points[2])[above.ray])
        depth = np.full(count, np.inf)
        np.minimum.at(depth, above.ray[floors], above.distance[floors])
        under = np.flatnonzero(covered & np.isfinite(depth))
        if len(under):
            below = world.ray_cast(points[:, under].T, -_UP, np.maximum(points[2] - bottom, 0)[under], mask=mask)
            under = under[below.body < 0]
        sunk = np.zeros(count)
        sunk[under] = depth[under]
        return sunk


def _is_closed(world: World, bodies: Ints) -> Bools:
    meshes = world.instances(bodies).mesh
    closed: Bools = world.store.solid[meshes] & world.store.watertight[meshes] & ~world.store.room[meshes]
    return closed


def _interior(mesh: Mesh, linear: Floats) -> tuple[Interior, Floats]:
    """That of the mesh as it is stretched, which changes winding numbers, and the turn or mirroring that is left."""
    left, scales, right = np.linalg.svd(linear)
    stretch, known = right.T * scales @ right, _interiors.setdefault(mesh, {})
    key = np.rint(1e4 * np.append(stretch / scales[0], np.log(scales[0]))).astype(np.int64).tobytes()
    if key not in known:
        if len(known) >= _MOST_SCALES:
            known.clear()
        known[key] = Interior(Mesh(mesh.vertices @ stretch, mesh.triangles))
    return known[key], left @ right


def _named(sort: int, bodies: Ints, triangles: Ints | int) -> Ints:
    return ((bodies.astype(np.int64) * 4 + sort) << 32) + triangles + 1


def _regions(world: World, sort: int, bodies: Ints, triangles: Ints | None = None) -> Ints:
    """The surroundings of each body if it is convex, or else those of its triangle if there is one."""
    convex = is_convex(world.instances(bodies))
    return np.where(convex, _named(sort, bodies, -1), -1 if triangles is None else _named(sort, bodies, triangles))


def _corners(world: World, bodies: Ints, triangles: Ints) -> Floats:
    """The triangles that a query names, in the world."""
    instances, local = world.instances(bodies), np.zeros((3, 3, len(bodies)))
    for number, rows in groups(instances.mesh):
        mesh = world.store.meshes[number]
        local[..., rows] = mesh.vertices[mesh.triangles[triangles[rows]]].T
    return instances.to_world(np.arange(len(bodies)), local)
