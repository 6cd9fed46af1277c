"""The movers of a scene at any time, as Blender evaluates them."""

from collections.abc import Iterable, Iterator, Mapping, Set

import bpy
import numpy as np

from ....core.base.arrays import Bools, Floats, Ints
from ....core.base.messages import Message, message_of
from ....core.level.bodies import Body, Unchecked
from ....core.level.sweep.animation import Moment, Surface, Timeline, snapped
from ....core.shapes import Mesh
from ...units import metres_per_unit
from ..meshes import BrokenMeshError
from ..placements import Placement, object_namer, placements, world_matrices
from .frames import EvaluatedScene
from .movers import Movers, only_bends
from .particles import Particles
from .surfaces import SurfaceReader, has_faces

# A body's object and instance.
Key = tuple[str, str | None]
# Each mover's row among some (n, 4, 4) matrices, or -1; and those matrices.
Listed = tuple[Ints, Floats]

# Where in the range a quicker way to sample must agree with the plain one.
COMPARED_AT = np.array([0, 0.23, 0.47, 0.79, 1])
_NO_BODY = -2
_NEWBORN = 0.01  # Frames after a particle's birth.


class Sampler:
    """An `Animation` of these bodies. A body that Blender does not list at some time is hidden then."""

    def __init__(
        self, source: EvaluatedScene, bodies: list[Body], movers: Movers, timeline: Timeline, scene: bpy.types.Scene
    ):
        self.timeline = timeline
        self.movers: Ints = np.flatnonzero([body.object in movers.moving for body in bodies])
        self.unchecked: dict[str, Unchecked] = {}
        self.unknown: dict[Key, float] = {}  # Placements with faces that are no body, and when each was first seen.
        self._source, self._names = source, movers
        self._scale = np.outer([*[metres_per_unit(scene)] * 3, 1], np.ones(4))  # From Blender's matrices to metres.
        self._bodies = [bodies[index] for index in self.movers]
        self._rows = {(body.object, body.instance): row for row, body in enumerate(self._bodies)}
        objects, name_of = bpy.data.objects, object_namer()
        # The members of a collection are named by counting, which needs all of them.
        self._scatters = {body.object for body in self._bodies if body.source} - {
            name_of(obj) for obj in objects if obj.instance_type == "COLLECTION"
        }
        self._scatters |= {name_of(obj) for obj in objects if obj.particle_systems and only_bends(obj)} & movers.moving
        changing = {obj.name for obj in objects if name_of(obj) in movers.reshaping} if self._scatters else set()
        self._sources = {body.source for body in self._bodies} - changing
        self._reader = SurfaceReader()
        self._steady = not (movers.reshaping if source.scene == scene else movers.deforming or movers.toggling)
        self._listing: Ints | None = None
        self._systems: list[Particles] = []
        self._plain: list[tuple[str, bpy.types.Object]] = []  # The other movers, while `_systems` are read.
        self._count = 0  # Of all that the depsgraph lists.
        # The numbers that Blender gives the instances that need no look, ascending, and their rows.
        self._numbered: Ints = np.array([[0], [-1]])

    def at(self, frame: float) -> Moment:
        depsgraph, surfaces = self._source.at(frame), dict[int, Surface]()
        listing, matrices = self._read_directly(depsgraph, frame, surfaces) or self._walk(depsgraph, frame, surfaces)
        shown = listing >= 0
        poses = np.concatenate([matrices, np.zeros((1, 4, 4))]).take(listing, axis=0)
        if not np.isfinite(poses).all():
            shown &= ~self._report_broken(np.logical_not(np.isfinite(poses).all(axis=(1, 2))), frame)
            poses[~shown] = 0
        return Moment(poses * self._scale, shown, surfaces)

    def try_particle_systems(self, objects: Mapping[str, bpy.types.Object]) -> None:
        """From now on read particles from their systems, if these moving objects make no other instances.

        That must give what Blender lists throughout the range, also just after births.
        """
        if self._names.toggling or not all(map(only_bends, objects.values())):
            return
        found = [
            Particles.of(obj, k, name, self._rows)
            for name, obj in objects.items()
            for k in range(len(obj.particle_systems))
        ]
        systems = [system for system in found if system]
        sources = {body.source for body in self._bodies if body.source}
        read = sum(np.count_nonzero(system.rows >= 0) for system in systems)
        if (
            not systems
            or None in found
            or sources & self._names.animated
            or read != sum(bool(b.instance) for b in self._bodies)
        ):
            return
        first, last = self.timeline.first, self.timeline.last
        births = np.hstack([system.births(self._source.at(last)) for system in systems]) + _NEWBORN
        births = np.quantile(births.clip(first, last), COMPARED_AT, method="nearest")
        for frame in snapped(np.append(births, first + COMPARED_AT * (last - first))).tolist():
            moment = self.at(frame)
            if not all(
                system.agree(self._source.depsgraph, frame, moment.poses / self._scale, moment.shown)
                for system in systems
            ):
                return
        self._systems = systems
        self._plain = [(body.object, objects[body.object]) for body in self._bodies if not body.instance]

    def report_unknown(self, left_out: Set[Key]) -> None:
        """Report as unchecked the geometry that appeared only between the frames that were searched for bodies."""
        for key, frame in self.unknown.items():
            if key not in left_out:
                self._report_unchecked(key[0], Message("some of its geometry exists only between two frames"), frame)

    def _read_directly(
        self, depsgraph: bpy.types.Depsgraph, frame: float, surfaces: dict[int, Surface]
    ) -> Listed | None:
        """As `_walk`, without the depsgraph's list. None unless the particle systems can tell."""
        found = [each for system in self._systems if (each := system.at(depsgraph, frame))]
        if not found or len(found) < len(self._systems):
            return None
        plain = [
            Placement(name, None, None, k, obj.evaluated_get(depsgraph)) for k, (name, obj) in enumerate(self._plain)
        ]
        listing, rows = np.full(len(self.movers), -1), np.concatenate([rows for rows, _ in found])
        listing[rows] = len(plain) + np.arange(len(rows))
        for row, placement in self._with_surfaces(plain, frame, surfaces):
            listing[row] = placement.index
        own = np.reshape([placement.evaluated.matrix_world for placement in plain], (-1, 4, 4))
        return listing, np.concatenate([own, *(matrices for _, matrices in found)])

    def _walk(self, depsgraph: bpy.types.Depsgraph, frame: float, surfaces: dict[int, Surface]) -> Listed:
        """Go through the depsgraph's list. Fills in the surfaces."""
        if self._listing is not None:
            return self._listing, world_matrices(depsgraph, self._count)
        numbers = self._numbers(depsgraph)
        places = np.searchsorted(self._numbered[0], numbers, side="right") - 1
        known, copies = np.where(self._numbered[0, places] == numbers, self._numbered[1, places], -1), []
        listing = np.full(len(self.movers), -1)
        listing[known[known >= 0]] = np.flatnonzero(known >= 0)
        others = placements(depsgraph, self._names.moving, known == -1)
        for row, (name, _, source, index, _) in self._with_surfaces(others, frame, surfaces):
            if row == _NO_BODY:
                copies += [(numbers[index], row)] if numbers[index] and name in self._scatters else []
                continue
            listing[row] = index
            if numbers[index] and source and int(self.movers[row]) not in surfaces and self._is_copy(name, source):
                copies.append((numbers[index], row))
        if copies:
            numbered = np.hstack([self._numbered, np.transpose(copies)])
            self._numbered = numbered[:, np.argsort(numbered[0])]
        if self._steady:
            self._listing = listing  # The same things in the same order: from now on matrices are enough.
        return listing, world_matrices(depsgraph, self._count)

    def _with_surfaces(
        self, found: Iterable[Placement], frame: float, surfaces: dict[int, Surface]
    ) -> Iterator[tuple[int, Placement]]:
        """Those that have faces, each with its row among the movers or `_NO_BODY`. Fills in their surfaces."""
        read: dict[tuple[int, Mesh], Surface | None] = {}
        for placement in found:
            name, instance, _, _, obj = placement
            row = self._rows.get((name, instance))
            if row is None:
                if (name, instance) in self.unknown or has_faces(obj):
                    self.unknown.setdefault((name, instance), frame)
                    yield _NO_BODY, placement
                continue
            if name in self._names.deforming and obj.data:
                key = obj.data.as_pointer(), self._bodies[row].mesh
                try:
                    surface = read[key] = read[key] if key in read else self._reader.read(obj, key[1])
                except BrokenMeshError as error:
                    self._report_unchecked(name, message_of(error), frame)
                    continue
                if surface and not len(surface.triangles):
                    continue
                if surface:
                    surfaces[int(self.movers[row])] = surface
            yield row, placement

    def _numbers(self, depsgraph: bpy.types.Depsgraph) -> Ints:
        """A number for each thing listed that stays the same from frame to frame; 0 where none tells it apart."""
        self._count = len(depsgraph.object_instances)
        numbers = np.zeros(self._count, dtype=np.uint32)
        if not self._scatters:
            return numbers
        depsgraph.object_instances.foreach_get("random_id", numbers)
        ranked = np.sort(numbers)
        distinct: Ints = np.where(np.isin(numbers, ranked[1:][ranked[1:] == ranked[:-1]]), 0, numbers.astype(np.int64))
        return distinct

    def _is_copy(self, instancer: str, source: str) -> bool:
        """Whether an instance is a particle or the like, of an object whose mesh never changes."""
        return instancer in self._scatters and source in self._sources

    def _report_broken(self, broken: Bools, frame: float) -> Bools:
        for row in np.flatnonzero(broken):
            self._report_unchecked(self._bodies[row].object, Message("its transform becomes NaN or infinite"), frame)
        return broken

    def _report_unchecked(self, name: str, reason: str, frame: float) -> None:
        known = self.unchecked.get(name)
        frames = [frame, *(time for time in (known.start, known.end) if time is not None)] if known else [frame]
        self.unchecked[name] = Unchecked(name, reason, start=min(frames), end=max(frames))


def agree(one: Moment, other: Moment) -> bool:
    """Whether two samples are exactly equal, as they are unless one scene lacks a dependency."""
    return (
        np.array_equal(one.poses, other.poses)
        and one.surfaces.keys() == other.surfaces.keys()
        and all(np.array_equal(mine.vertices, other.surfaces[body].vertices) for body, mine in one.surfaces.items())
    )
