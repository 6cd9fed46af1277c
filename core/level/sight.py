"""What can be seen, by ray casting: a point is, if one of the rays from it gets out to a place for a camera."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Bools, Floats, Ints, Table, mask_of, weighted_chunks
from ..base.tolerances import CREASE, FLUSH, resolution
from ..base.vectors import cross, dot, unit
from ..mesh.triangles import ray_hits
from ..world import World

CAMERA_ROOM = 0.25  # A camera needs this much space in front of what it looks at.
SIGHT = 3.0  # Rays go this far. The back of a face that is nearer is the inside of something, and not a roof or a sky.
_TILT, _TILTED_RAYS = np.radians(60), 6
_LEVEL = -0.1  # A ray whose direction is no lower does not lead under the level.


@dataclass(frozen=True)
class Rays(Table):
    eye: Ints  # The point that each is from.
    start: Floats  # (3, m)
    way: Floats  # Unit.

    @classmethod
    def all_round(cls, eyes: Floats, count: int) -> "Rays":
        """So many from each eye, on a Fibonacci lattice."""
        steps = np.arange(count) + 0.5
        heights, angles = 1 - 2 * steps / count, steps * np.pi * (3 - np.sqrt(5))
        ways = np.vstack([np.array([np.cos(angles), np.sin(angles)]) * np.sqrt(1 - heights**2), heights])
        eye = np.arange(eyes.shape[1]).repeat(count)
        return cls(eye, eyes[:, eye], np.tile(ways, eyes.shape[1]))

    def tilted(self, tangents: Floats) -> "Rays":
        """A cone of rays about each of these."""
        rows = np.arange(len(self)).repeat(_TILTED_RAYS)
        turns = np.arange(len(rows)) % _TILTED_RAYS * (2 * np.pi / _TILTED_RAYS)
        cone, along = self[rows], tangents[:, rows]
        aside = np.cos(turns) * along + np.sin(turns) * cross(cone.way, along)
        return Rays(cone.eye, cone.start, np.cos(_TILT) * cone.way + np.sin(_TILT) * aside)

    def clear_run(self, world: World, room: float | Floats, sight: float = 0.0, ignore: ArrayLike = -1) -> Floats:
        """How far each gets out: up to its `room` or to `sight`, whichever is farther.

        It is NaN for one that meets a face within its `room`, or the back of one within `sight`.
        """
        if not len(self):
            return np.zeros(0)
        reach = np.maximum(room, sight)
        hits = world.ray_cast(self.start.T, self.way.T, reach, ignore=ignore)
        return np.where((hits.distance > room) & ~hits.back_face, np.minimum(hits.distance, reach), np.nan)


def in_sight(world: World, points: Floats, normals: Floats, tangents: Floats) -> Bools:
    """Whether a camera could see each point, (3, n), of a surface in the world. `normals` and `tangents` are unit."""
    lift = 2 * np.maximum(FLUSH, resolution(np.abs(points).max(axis=0)))
    rays = Rays(np.arange(len(lift)), points + lift * normals, normals)
    rays = rays[world.contains(rays.start.T) < 0]
    seen = mask_of(_with_a_view(world, rays), len(lift))
    rays = rays[~seen[rays.eye]]
    seen[_with_a_view(world, rays.tilted(tangents[:, rays.eye]))] = True

    rows = np.flatnonzero(seen)
    seen[rows[_lies_against_a_face(world, points[:, rows], normals[:, rows], lift[rows])]] = False
    return seen


def sight_depends_on(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Bools:
    """For each box, (n, 3): whether what is in one of the other boxes may decide what is `in_sight` in it."""
    low, high = low - (SIGHT, SIGHT, np.inf), high + SIGHT
    depends = np.zeros(len(low), dtype=bool)
    for some in weighted_chunks(np.full(len(low), len(other_low)), 1_000_000):
        meets = (low[some, None] <= other_high) & (high[some, None] >= other_low)
        depends[some] = np.any(meets[..., 0] & meets[..., 1] & meets[..., 2], axis=1)
    return depends


def _with_a_view(world: World, rays: Rays) -> Ints:
    """The eyes of the rays that lead to a place for a camera: with room, and not in something or under the level."""
    run = rays.clear_run(world, CAMERA_ROOM, SIGHT)
    free = ~np.isnan(run)
    if len(down := np.flatnonzero(free & (rays.way[2] < _LEVEL))):
        cameras = rays.start[:, down] + rays.way[:, down] * (run[down] - CAMERA_ROOM / 2)
        free[down] = world.ray_cast(cameras.T, (0, 0, -1)).body >= 0
    eyes: Ints = rays.eye[free]
    return eyes


def _lies_against_a_face(world: World, points: Floats, normals: Floats, lift: Floats) -> Bools:
    """Whether each point is on a solid that stands flush against a sheet. Two sheets back to back hide nothing."""
    if not len(lift):
        return np.zeros(0, dtype=bool)
    near = world.triangles_in((points - lift).T, (points + lift).T)
    rows, corners, behind = near.box, near.corners.T, points - lift * normals
    hit, distance, _ = ray_hits(corners, behind[:, rows], normals[:, rows], 1e-9)
    facing = dot(unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])), normals[:, rows])
    flush, owners = hit & (distance >= 0) & (distance <= 2 * lift[rows]), rows * len(world) + near.body
    # The back of a two-sided decal does not hide the decal's own fight with another body.
    fronts = np.unique(owners[flush & (facing > CREASE)])
    own_back = np.isin(owners, fronts) & (np.bincount(fronts // len(world), minlength=len(lift))[rows] > 1)
    against = mask_of(rows[flush & (facing < -CREASE) & ~own_back], len(lift))
    if against.any():
        against[against] = world.contains(behind[:, against].T) >= 0
    return against
