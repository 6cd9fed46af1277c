"""The movers of a scene at any time, as Blender evaluates them."""

from collections.abc import Set

import bpy
import numpy as np

from ....core.base.arrays import Bools, Ints
from ....core.base.messages import Message, message_of
from ....core.level.bodies import Body, Unchecked
from ....core.level.sweep.animation import Moment, Surface, Timeline
from ....core.shapes import Mesh
from ...units import metres_per_unit
from ..meshes import BrokenMeshError
from ..placements import object_namer, placements, world_matrices
from .frames import EvaluatedScene
from .movers import Movers
from .surfaces import SurfaceReader, has_faces

# A body's object and instance.
Key = tuple[str, str | None]


class Sampler:
    """An `Animation` of these bodies. A body that Blender does not list at some time is hidden then."""

    def __init__(
        self, source: EvaluatedScene, bodies: list[Body], movers: Movers, timeline: Timeline, scene: bpy.types.Scene
    ):
        self.timeline = timeline
        self.movers: Ints = np.flatnonzero([body.object in movers.moving for body in bodies])
        self.unchecked: dict[str, Unchecked] = {}
        self.unknown: dict[Key, float] = {}  # Placements with faces that are no body, and when each was first seen.
        self._source, self._names, self._metres = source, movers, metres_per_unit(scene)
        self._bodies = [bodies[index] for index in self.movers]
        self._rows = {(body.object, body.instance): row for row, body in enumerate(self._bodies)}
        objects, name_of = bpy.data.objects, object_namer()
        # The members of a collection are named by counting, which needs all of them.
        self._scatters = {body.object for body in self._bodies if body.source} - {
            name_of(obj) for obj in objects if obj.instance_type == "COLLECTION"
        }
        changing = {obj.name for obj in objects if name_of(obj) in movers.reshaping} if self._scatters else set()
        self._sources = {body.source for body in self._bodies} - changing
        self._reader = SurfaceReader()
        self._steady = not (movers.reshaping if source.scene == scene else movers.deforming or movers.toggling)
        self._listing: Ints | None = None
        self._count = 0  # Of all that the depsgraph lists.
        self._numbered: dict[
            int, int
        ] = {}  # The rows of instances that need no look, by the number Blender gives them.

    def at(self, frame: float) -> Moment:
        depsgraph = self._source.at(frame)
        listing, surfaces = self._listing, dict[int, Surface]()
        if listing is None:
            listing = self._walk(depsgraph, frame, surfaces)
            if self._steady:
                self._listing = listing  # The same things in the same order: from now on matrices are enough.
        shown = listing >= 0
        poses = np.zeros((len(listing), 4, 4))
        poses[shown] = world_matrices(depsgraph, self._count)[listing[shown]]
        if not np.isfinite(poses).all():
            shown &= ~self._report_broken(np.logical_not(np.isfinite(poses).all(axis=(1, 2))), frame)
            poses[~shown] = 0
        poses[:, :3] *= self._metres
        return Moment(poses, shown, surfaces)

    def report_unknown(self, left_out: Set[Key]) -> None:
        """Report as unchecked the geometry that appeared only between the frames that were searched for bodies."""
        for key, frame in self.unknown.items():
            if key not in left_out:
                self._report_unchecked(key[0], Message("some of its geometry exists only between two frames"), frame)

    def _walk(self, depsgraph: bpy.types.Depsgraph, frame: float, surfaces: dict[int, Surface]) -> Ints:
        """Each mover's row among the depsgraph's matrices, or -1. Fills in the surfaces."""
        listing = np.full(len(self.movers), -1)
        read: dict[tuple[int, Mesh], Surface | None] = {}
        numbers = self._numbers(depsgraph)
        known = np.array([self._numbered.get(number, -1) for number in numbers], dtype=np.intp)
        listing[known[known >= 0]] = np.flatnonzero(known >= 0)
        for name, instance, source, index, obj in placements(depsgraph, self._names.moving, known < 0):
            row = self._rows.get((name, instance))
            if row is None:
                if (name, instance) not in self.unknown and has_faces(obj):
                    self.unknown[name, instance] = frame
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
            listing[row] = index
            if numbers[index] and source and int(self.movers[row]) not in surfaces and self._is_copy(name, source):
                self._numbered[numbers[index]] = row
        return listing

    def _numbers(self, depsgraph: bpy.types.Depsgraph) -> list[int]:
        """A number for each thing listed that stays the same from frame to frame; 0 where none tells it apart."""
        self._count = len(depsgraph.object_instances)
        numbers = np.zeros(self._count, dtype=np.int32)
        if self._scatters:
            depsgraph.object_instances.foreach_get("random_id", numbers)
        _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        distinct: list[int] = (numbers * (counts[places] == 1)).tolist()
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
