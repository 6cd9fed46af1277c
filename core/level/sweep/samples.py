"""The moments sampled so far, and every body's pose between them."""

from collections.abc import Iterable
from functools import lru_cache, partial
from weakref import WeakValueDictionary

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.vectors import dot
from ...shapes import Mesh
from ...tasks import Work
from ..findings import Side
from .animation import Surface
from .bodies import AnimatedBodies

MEMORY_BUDGET = 400 * 2**20
# Surfaces that were placed in the world are kept, up to about this many triangles: some 100 MB.
_RECENT_TRIANGLES, _FEWEST_RECENT = 12_000_000, 8


class OverBudgetError(Exception):
    """These samples take too much memory: sweep fewer steps at a time."""


class Samples:
    """Between two samples each vertex moves in a straight line."""

    def __init__(self, animated: AnimatedBodies) -> None:
        self.animated = animated
        self.times: Floats = np.empty(0)  # Ascending.
        self.bytes = 0
        self._slots: Ints = np.empty(0, dtype=np.intp)  # Where each time's moment is kept.
        self._poses: Floats = np.empty((0, len(animated.movers), 3, 4))
        self._shown: Bools = np.empty((0, len(animated.movers)), dtype=bool)
        self._deformed: Bools = self._shown.copy()
        self._surfaces: list[dict[int, Surface]] = []
        self._meshes: WeakValueDictionary[tuple[int, float], Mesh] = WeakValueDictionary()
        largest = int(animated.triangle_counts[animated.movers].max(initial=1))
        self._in_world = lru_cache(max(_RECENT_TRIANGLES // largest, _FEWEST_RECENT))(
            partial(_placed, animated, self._surfaces)
        )

    def take(self, times: Floats, budget: float = np.inf) -> Work[None]:
        """Sample those of the times that have not been yet. After an `OverBudgetError`, start afresh."""
        fresh = np.setdiff1d(times, self.times)
        kept = len(self.times)
        if not fresh.size:
            return
        self._reserve(kept + len(fresh))
        for slot, time in enumerate(fresh.tolist(), kept):
            if self.bytes * (kept + len(fresh)) > budget * max(slot, 1):
                raise OverBudgetError
            moment = self.animated.at(time)
            self._poses[slot], self._shown[slot] = moment.poses[:, :3], moment.shown
            self._surfaces.append(dict(moment.surfaces))
            if moment.surfaces:
                self._deformed[slot, self.animated.column[list(moment.surfaces)]] = True
            self.bytes += self._poses[slot].nbytes + _bytes_of(moment.surfaces.values())
            yield
        times = np.concatenate([self.times, fresh])
        order = np.argsort(times, kind="stable")
        self.times, self._slots = times[order], np.concatenate([self._slots, kept + np.arange(len(fresh))])[order]

    def poses(self, bodies: Ints, times: Floats) -> Floats:
        """Each body's pose at its time, (n, 3, 4)."""
        poses = self.animated.poses[bodies, :3]
        rows, columns, before, after, fraction = self._locate(bodies, times)
        moving = self._poses[before, columns]
        if (between := np.flatnonzero(fraction)).size:
            moving[between] += fraction[between, None, None] * (
                self._poses[after[between], columns[between]] - moving[between]
            )
        poses[rows] = moving
        return poses

    def maps(self, bodies: Ints, times: Floats) -> Floats:
        """The poses at (k, n) times, component-major: (k, 3, 4, n)."""
        poses = self.poses(np.tile(bodies, len(times)), times.ravel())
        return np.ascontiguousarray(poses.reshape(*times.shape, 3, 4).transpose(0, 2, 3, 1))

    def flags(self, bodies: Ints, times: Floats) -> tuple[Bools, Bools]:
        """Which bodies show, and which differ from their mesh."""
        shown, deformed = np.ones(len(bodies), dtype=bool), np.zeros(len(bodies), dtype=bool)
        rows, columns, before, after, _ = self._locate(bodies, times)
        shown[rows] = self._shown[before, columns] & self._shown[after, columns]
        deformed[rows] = self._deformed[before, columns] | self._deformed[after, columns]
        return shown, deformed

    def surface(self, body: int, time: float) -> Surface:
        """In the world. Where the topology changes, the earlier sample holds."""
        before = int(np.searchsorted(self.times, time, side="right")) - 1
        earlier = self._surface(body, before)
        if self.times[before] == time:
            return earlier
        later = self._surface(body, before + 1)
        if later.triangles is not earlier.triangles:
            return earlier
        fraction = float((time - self.times[before]) / (self.times[before + 1] - self.times[before]))
        return Surface(earlier.vertices + fraction * (later.vertices - earlier.vertices), earlier.triangles)

    def side(self, body: int, time: float) -> Side:
        return self.sides(np.array([body]), np.array([time]))[0]

    def sides(self, bodies: Ints, times: Floats) -> list[Side]:
        """Each body as a snapshot sees it. One that has deformed gets a new mesh."""
        poses, sides = np.tile(np.eye(4), (len(bodies), 1, 1)), []
        poses[:, :3] = self.poses(bodies, times)
        for body, time, pose, deformed in zip(
            bodies.tolist(), times.tolist(), poses, self.flags(bodies, times)[1], strict=True
        ):
            mesh = self.animated.meshes[body]
            if deformed:
                # A mirror stays in the pose: in the vertices it would turn a solid inside out.
                pose[:] = np.diag([-1.0 if np.linalg.det(pose) < 0 else 1.0, 1, 1, 1])
                if (known := self._meshes.get((body, time))) is None:
                    vertices, triangles = self.surface(body, time)
                    known = self._meshes[body, time] = Mesh(vertices * pose.diagonal()[:3], triangles)
                mesh = known
            sides.append(Side(self.animated.level.bodies[body], mesh, pose))
        return sides

    def _surface(self, body: int, place: int) -> Surface:
        slot, column = int(self._slots[place]), self.animated.column[body]
        pose = self._poses[slot, column] if column >= 0 else self.animated.poses[body, :3]
        return self._in_world(body, slot, tuple(map(tuple, pose.tolist())))

    def _locate(self, bodies: Ints, times: Floats) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """The rows that are movers, their columns, the slots around their times, and how far between those are."""
        rows = np.flatnonzero(self.animated.column[bodies] >= 0)
        times = times[rows]
        before = np.searchsorted(self.times, times, side="right") - 1
        past = times - self.times[before]
        after = before + (past > 0)
        fraction = past / np.where(past > 0, self.times[after] - self.times[before], 1)
        return rows, self.animated.column[bodies[rows]], self._slots[before], self._slots[after], fraction

    def _reserve(self, count: int) -> None:
        if count > len(self._poses):
            kept, count = len(self.times), max(count, 2 * len(self._poses))
            for name in "_poses", "_shown", "_deformed":
                known = getattr(self, name)
                setattr(self, name, np.zeros((count, *known.shape[1:]), dtype=known.dtype))
                getattr(self, name)[:kept] = known[:kept]


def _placed(
    animated: AnimatedBodies,
    surfaces: list[dict[int, Surface]],
    body: int,
    slot: int,
    pose: tuple[tuple[float, ...], ...],
) -> Surface:
    mesh = animated.meshes[body]
    vertices, triangles = surfaces[slot].get(body) or (mesh.vertices, mesh.triangles)
    # Single precision is what Blender has, and halves every pass over the mesh.
    local, matrix = np.ascontiguousarray(vertices.T, dtype=np.float32), np.array(pose, dtype=np.float32)
    # Unlike a matrix product, this rounds equal vertices alike, so that they still weld.
    world = dot(matrix.T[:, :, None], local)
    world += matrix[:, 3:]
    return Surface(world.T, triangles)


def _bytes_of(surfaces: Iterable[Surface]) -> int:
    """Instances share their arrays."""
    return sum({id(surface.vertices): surface.vertices.nbytes for surface in surfaces}.values())
