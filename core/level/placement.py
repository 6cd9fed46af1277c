"""Where a prop can be put, judged against all its neighbours: set on its floor, let down, or slid clear."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import dispatch
from ..base.arrays import Bools, Floats, Ints, argmax_by_group
from ..base.vectors import unit
from ..mesh.collisions import Verdict
from ..mesh.instances import box_overlap
from ..mesh.queries import ray_cast
from ..tasks import finish
from ..world import World
from .pushout import leaves_no_fault, shortest_move

UP = np.array([0.0, 0.0, 1.0])
RESTING = 0.01  # Metres. What is no further than this above a surface stands on it.
_SAMPLES = np.linspace(-0.8, 0.8, 5)  # Across a footprint, each way.
_FOOT = 0.15  # The fraction of a prop's height that gives its footprint.
_COVERING = 0.05  # Metres. A rug or a plate that is this thick is stepped on to.
_STEPS = 6


class Ground(NamedTuple):
    """For each sample of a footprint that has one, the lowest upward surface that is not below the prop."""

    body: Ints
    height: Floats  # Above the prop's lowest point.


class Placement:
    """The bodies `moving` of a world, which move as one. The first `own` of them are the prop; the rest ride on it."""

    def __init__(self, world: World, moving: Ints, own: int, tolerance: float) -> None:
        self.world, self.moving, self.tolerance = world, moving, tolerance
        self.others = world.enabled.copy()
        self.others[moving] = False
        poses = world.poses
        points = np.vstack([world.surfaces[b].vertices @ poses[b, :3, :3].T + poses[b, :3, 3] for b in moving[:own]])
        self.bottom, self.height = float(points[:, 2].min()), float(np.ptp(points[:, 2]))
        self.width = float(np.ptp(points[:, :2], axis=0).max())
        self.axes = _level_axes(poses[moving[0]])
        foot = points[points[:, 2] <= self.bottom + _FOOT * self.height + tolerance] @ self.axes.T
        steps = np.stack(np.meshgrid(_SAMPLES, _SAMPLES), axis=-1).reshape(-1, 2)
        middle, half = (foot.max(axis=0) + foot.min(axis=0)) / 2, np.ptp(foot, axis=0) / 2
        self._spread = 2 * float(np.hypot(*half))
        self.footprint: Floats = (middle + steps * half) @ self.axes + self.bottom * UP

    @cached_property
    def contacts(self) -> tuple[Ints, Floats]:
        """The pairs, (2, k), that it is in contact with, and how deep each fault is at least. NaN where it has none."""
        pairs = self.pairs_along(np.zeros((1, 3)), RESTING)[1]
        if not pairs.size:
            return pairs, np.zeros(0)
        # A verdict on a deep overlap costs far more than this bound, and adds nothing here.
        depth = dispatch.penetration(
            self.world.instances(pairs[0]), self.world.instances(pairs[1]), self.tolerance
        ).depth.copy()
        met, rest = depth > 0, np.flatnonzero(depth == 0)
        if len(rest):
            verdict = finish(self.world.collide(pairs[:, rest], self.tolerance, RESTING, touching=True)).verdict
            met[rest], depth[rest] = verdict != Verdict.CLEAR, np.where(verdict > Verdict.TOUCHING, 0, np.nan)
        return pairs[:, met], depth[met]

    @property
    def touched(self) -> Ints:
        return np.unique(self.contacts[0][1])

    @property
    def overlapped(self) -> Ints:
        pairs, depth = self.contacts
        return np.unique(pairs[1, ~np.isnan(depth)])

    def pairs_along(self, moves: Floats, margin: float) -> tuple[Ints, Ints]:
        """The pairs, (2, k), whose boxes meet after each move, (m, 3), and first the row of that move."""
        world = self.world
        low, high = world.low[self.moving] + moves[:, None] - margin, world.high[self.moving] + moves[:, None] + margin
        near = (world.low <= high.max(axis=(0, 1))) & (world.high >= low.min(axis=(0, 1)))
        others = np.flatnonzero(self.others & near.all(axis=1))
        meet = (world.low[others] <= high[:, :, None]) & (world.high[others] >= low[:, :, None])
        row, own, other = np.nonzero(meet.all(axis=3))
        return row, np.array([self.moving[own], others[other]])

    def ground(self, bodies: Ints, move: Floats | float = 0.0, *, either_side: bool = False) -> Ground:
        """What these bodies have at or above the footprint. `either_side` also takes faces that look down."""
        count, footprint = len(self.footprint), self.footprint + move
        if not len(bodies):
            return Ground(bodies, np.zeros(0))
        rows, starts = np.repeat(np.arange(len(bodies)), count), np.tile(footprint - RESTING * UP, (len(bodies), 1)).T
        ways = np.repeat(UP[:, None], len(rows), axis=1)
        hits = ray_cast(self.world.instances(bodies), rows, starts, ways, np.full(len(rows), np.inf))
        hits = hits[hits.from_behind | either_side]
        hits = hits[argmax_by_group(hits.ray % count, -hits.distance, count)]
        # Where the footprint hangs over an edge, a ray may meet something far overhead.
        hits = hits[hits.distance <= hits.distance.min(initial=np.inf) + self._spread + RESTING]
        return Ground(bodies[hits.ray // count], hits.distance - RESTING)

    @cached_property
    def has_ground_below(self) -> bool:
        return bool((self.world.ray_cast(self.footprint - RESTING * UP, -UP, mask=self.others).body >= 0).any())

    @cached_property
    def floor(self) -> Ground | None:
        """What it is sunk in, if it is sunk rather than pushed into a wall, a ceiling or another prop."""
        ground = self.ground(self.touched)
        if not len(ground.body) and not self.has_ground_below:
            ground = self.ground(self.overlapped, either_side=True)
        sunk = (ground.height > self.tolerance) & np.isin(ground.body, self.overlapped)
        if 2 * sunk.sum() <= len(sunk):
            return None
        # A floor is wider than what is sunk in it is deep. The top of a wall is not, unless it holds most of the prop.
        bodies, own = np.unique(ground.body, return_inverse=True)
        wide = ground.height <= np.array([self._narrow_side(body) for body in bodies])[own]
        showing = (
            sunk & (ground.height < self.height - self.tolerance) & (wide | (2 * sunk.sum() > len(self.footprint)))
        )
        if showing.any():
            return Ground(ground.body[showing], ground.height[showing])
        # Nothing of it shows above that surface, which may be a roof.
        if (sunk & wide).sum() < len(self.footprint):
            return None
        inside = self.world.contains(self.footprint + self.tolerance * UP, mask=self.others) >= 0
        return ground if inside.all() or not self.has_ground_below else None

    def lift(self, *, alone: bool = False) -> Floats | None:
        """The move that sets a sunk prop on its floor. `alone` heeds nothing but that floor."""
        assert self.floor is not None
        estimate, overlapped = float(self.floor.height.max()), self.overlapped
        level = overlapped[self.world.high[overlapped, 2] <= self.bottom + estimate + _COVERING]
        floors = np.union1d(self.floor.body, level)
        heeded = np.zeros_like(self.others) if alone else self.others.copy()
        heeded[self.overlapped], heeded[floors] = False, True

        def is_free(moves: Floats) -> Bools:
            return self.is_free(moves, heeded)

        # On a level floor, the rays have the answer.
        if is_free(np.outer([estimate - 2 * self.tolerance, estimate], UP)).tolist() == [False, True]:
            return np.array([0, 0, estimate])
        pairs, depth = self.contacts
        limit = estimate + _COVERING + max(2 * float(np.nanmax(depth[np.isin(pairs[1], floors)])), self._spread / 2)
        # Any lower, it may be free because it is under the floor.
        least = float(self.floor.height.min()) * UP / 2
        found = shortest_move(is_free, least, UP[None], np.linspace(0, limit - least[2], _STEPS), self.tolerance)
        if found is not None:
            return self._just_clear(found, UP, heeded)
        # One mesh may be both its floor and a wall that it reaches into.
        walls = floors[self._hit(estimate * UP, floors)]
        return self.slide(int(walls[0]), UP, estimate * UP) if len(walls) else None

    def drop(self) -> Floats | None:
        """The move that lets it down on to the first thing below."""
        world, others = self.world, self.others
        fall = float(world.high[self.moving, 2].max() - world.low[others, 2].min(initial=np.inf))
        if not fall > 0:
            return None
        start = world.poses[self.moving]
        end = start.copy()
        end[:, 2, 3] -= fall
        time = world.shape_cast([world.surfaces[body] for body in self.moving], start, end, mask=others).time.min()
        return -time * fall * UP if 0 < time < np.inf else None

    def slide(self, other: int, hint: Floats, base: Floats | None = None) -> Floats | None:
        """The shortest move out of `other` that makes no overlap new or deeper, and keeps its ground under it."""
        base = np.zeros(3) if base is None else base
        if not base.any() and (rise := self.world.high[other, 2] - self.bottom) <= _COVERING:
            # It stands on a floor's pebbles, or on the edge of a rug.
            ladder = np.linspace(0, max(rise, 0) + self.tolerance, _STEPS)
            heeded = self.others.copy()
            heeded[self.overlapped], heeded[other] = False, True
            found = shortest_move(lambda moves: self.is_free(moves, heeded), base, UP[None], ladder, self.tolerance)
            if found is not None and self._stands(base):
                return self._just_clear(found, UP, heeded)
        axes = np.vstack([_level_axes(self.world.poses[other]), self.axes])
        ways = unit(np.vstack([hint, hint * (1 - UP), UP, axes, -axes, -UP]).T).T
        stands = self._stands(base)
        if stands:
            ways = ways[(np.abs(ways[:, 2]) < 1e-6) | (ways[:, 2] == 1)]
        elif not self.has_ground_below:
            ways = ways[ways[:, 2] > -0.5]
        copies = np.full(len(self.moving), other)
        enough = box_overlap(self.world.instances(self.moving), self.world.instances(copies)).max() + 2 * self.tolerance
        enough = min(max(enough, 2 * self.tolerance), max(self.width, self.height))
        # It is not stacked on what it ran into.
        highest = base[2] + max(self.height / 2, 2 * self.tolerance)

        def is_free(moves: Floats) -> Bools:
            free: Bools = self.is_free(moves, self.others, other) & (moves[:, 2] <= highest)
            return free

        ladder = np.array([0, *np.geomspace(min(self.tolerance, enough / 2), enough, _STEPS), 1.5 * enough, 2 * enough])
        found = shortest_move(is_free, base, ways, ladder, self.tolerance)
        if found is None:
            return None
        move = self._just_clear(found, unit(found - base), self.others, other)
        return move if not stands or move[2] > base[2] or self._stands(move) else None

    def is_free(self, moves: Floats, heeded: Bools, leaving: int | None = None) -> Bools:
        """Whether each move leaves no fault with the heeded bodies. With `leaving`, others may stay as they are."""
        row, pairs = self.pairs_along(moves, self.tolerance)
        row, pairs = row[heeded[pairs[1]]], pairs[:, heeded[pairs[1]]]
        poses = self.world.poses[pairs[0]]
        poses[:, :3, 3] += moves[row]
        allowed = np.zeros(len(row))
        if leaving is not None:
            before, depth = self.contacts
            same = (pairs[:, :, None] == before[:, None]).all(axis=0) & (before[1] != leaving)
            allowed = np.where(same, np.nan_to_num(depth + self.tolerance), 0).sum(axis=1)
        a, b = self.world.instances(pairs[0], poses), self.world.instances(pairs[1])
        # Most moves fail on what is being left, and need not be tried against the rest.
        failed = np.zeros(len(moves), dtype=bool)
        for part in pairs[1] == leaving, pairs[1] != leaving:
            own = np.flatnonzero(part & ~failed[row])
            failed[row[own[~leaves_no_fault(a[own], b[own], self.tolerance, allowed[own])]]] = True
        return ~failed

    def _narrow_side(self, body: int) -> float:
        edges = self.world.instances(np.array([body])).box()[1][:, :, 0]
        return float(2 * np.abs(_level_axes(self.world.poses[body]) @ edges).sum(axis=1).min())

    def _hit(self, move: Floats, bodies: Ints) -> Bools:
        rows = np.arange(len(self.world))
        return np.array([not self.is_free(move[None], rows == body)[0] for body in bodies], dtype=bool)

    def _stands(self, move: Floats) -> bool:
        """Whether a quarter or more of its footprint has ground at its foot."""
        near = np.unique(self.pairs_along(move[None], RESTING)[1][1])
        return bool(4 * (self.ground(near, move).height < _FOOT * self.height + RESTING).sum() >= len(self.footprint))

    def _just_clear(self, found: Floats, way: Floats, heeded: Bools, leaving: int | None = None) -> Floats:
        """A search stops with an overlap of up to the tolerance. What was only flush is left half of that off."""
        further = found + way * self.tolerance * (1 if np.linalg.norm(found) > self.tolerance else 0.5)
        return further if self.is_free(further[None], heeded, leaving)[0] else found


def _level_axes(pose: Floats) -> Floats:
    """Two horizontal directions, (2, 3), that follow a body's own axes."""
    flat = unit(pose[:3, :3]).T * (1 - UP)
    first = unit(flat[np.linalg.norm(flat, axis=1).argmax()])
    return np.array([first, np.cross(UP, first)])
