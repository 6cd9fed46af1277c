"""Placements to bodies."""

import time
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

import bpy
import numpy as np

from ...core.base.arrays import Floats
from ...core.base.messages import Message, message_of
from ...core.base.tolerances import DENT
from ...core.level.bodies import Body, Unchecked
from ...core.level.errors import MAX_BODIES, MAX_TRIANGLES, require_within
from ...core.mesh.convexity import concavity
from ...core.shapes import Mesh
from ...core.tasks import Progress, Task
from ..units import in_metres
from .colliders import rigid_body_shape, source_mesh
from .meshes import BrokenMeshError, MeshPool
from .placements import Placement, evaluated, object_namer, placements, world_matrices
from .survey import Survey
from .usage import NO_FACES, REPLACED, SCENERY, Usage

STAGE = "Reading the scene"
PAUSE_SECONDS = 0.1
BODIES_PER_PAUSE = 50_000
SMALLER_SCOPE = Message("Hide some objects, or check a collection or a selection.")

# A placement's index, object, instance and source, the address of its mesh in one evaluation, and its usage.
Row = tuple[int, str, str | None, str | None, int, Usage]


@dataclass(eq=False)
class Gathered:
    bodies: list[Body] = field(default_factory=list)
    poses: Floats = field(default_factory=lambda: np.empty((0, 4, 4)))
    unchecked: list[Unchecked] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


class BodyMaker:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._rigid_shape = cache(rigid_body_shape)

    def make(
        self, name: str, instance: str | None, source: str | None, mesh: Mesh, part: Usage, base: Mesh | None = None
    ) -> Body:
        """`base` is the mesh that a rigid body is made of, if not `mesh`."""
        collections, parents, stand_in, data, moves = self._survey.entries[name]
        if part is SCENERY:
            data = None if source else data
            return Body(name, mesh, instance, source, collections, parents, None, stand_in, data=data, moves=moves)
        shape, pose = stand_in or part.stand_in, None
        if part.rigid_body and not stand_in:
            shape, pose = self._rigid_shape(part.rigid_body, mesh, base)
        return Body(
            name,
            mesh,
            instance,
            source,
            collections,
            parents,
            part.collider_of,
            shape,
            part.collider,
            pose,
            moves=moves,
        )


class Gatherer:
    """Reads the bodies that some objects make, in one evaluation of the scene."""

    def __init__(self, view_layer: bpy.types.ViewLayer, survey: Survey, pool: MeshPool) -> None:
        self._view_layer, self._pool, self._maker = view_layer, pool, BodyMaker(survey)
        self._parts, self._found = survey.usages, Gathered()
        self._hulls: dict[str, Mesh] = {}
        self._meshes: dict[int, Mesh | BrokenMeshError | None] = {}
        self._unread: dict[int, bpy.types.Object] = {}
        self._rigid_bodies: dict[int, bpy.types.Object] = {}  # By the index of their placement.
        self._sources: dict[int, Mesh | None] = {}
        self._distinct: set[Mesh] = set()
        self._triangles = 0

    def gather(
        self, scene: bpy.types.Scene, names: Container[str], unlisted: Mapping[str, bpy.types.Object] | None = None
    ) -> Task[Gathered]:
        """Read these objects' bodies. `unlisted` are plain meshes that Blender evaluates without showing them."""
        depsgraph = evaluated(self._view_layer)
        extra = {name: obj.evaluated_get(depsgraph) for name, obj in (unlisted or {}).items() if name in names}
        extra_matrices = np.array([obj.matrix_world for obj in extra.values()], dtype=np.float32).reshape(-1, 4, 4)
        matrices = np.concatenate([world_matrices(depsgraph), extra_matrices])
        first = len(matrices) - len(extra)
        unseen = (Placement(name, None, None, index, obj) for index, (name, obj) in enumerate(extra.items(), first))
        rows = self._walk(chain(placements(depsgraph, names), unseen))
        with np.errstate(invalid="ignore"):
            poses = in_metres(matrices[[row[0] for row in rows]], scene)
        self._read_sources(depsgraph)
        yield from self._read_remaining_meshes()
        kept, sound = [], np.asarray(np.isfinite(poses).all(axis=(1, 2))).tolist()
        for number, (row, finite) in enumerate(zip(rows, sound, strict=True)):
            if number % BODIES_PER_PAUSE == 0:
                yield Progress(STAGE, 0.8 + 0.2 * number / len(rows))
            if self._add_body(row, finite=finite):
                kept.append(number)
        self._found.poses = poses[kept]
        self._found.unchecked = list(dict.fromkeys(self._found.unchecked))
        self._found.warnings = list(self._convexity_warnings())
        return self._found

    def _walk(self, found: Iterable[Placement]) -> list[Row]:
        """List the placements, without pausing: Blender frees them when it next evaluates the scene."""
        rows: list[Row] = []
        usages, name_of = self._parts, object_namer()
        replaced: set[tuple[str, str]] = set()
        replaceable: dict[int, tuple[str, str]] = {}
        for name, instance, source, index, obj in found:
            part = usages.get(name, SCENERY)
            if usages and source is not None and (own := usages.get(key := name_of(obj))):
                replaced.update((name, mesh) for mesh in own.replaces)
                if own.left_out == REPLACED:
                    replaceable[index] = name, key
                elif own.left_out:
                    self._found.left_out[own.left_out] += 1
                    continue
                else:
                    part = own
            address = obj.data.as_pointer()  # type: ignore[union-attr]
            if address not in self._meshes:
                self._meshes[address] = None
                if obj.is_from_instancer:
                    self._read(address, obj)
                else:
                    self._unread[address] = obj.original or obj
            if part.rigid_body and obj.original and obj.original.rigid_body:
                self._rigid_bodies[index] = obj.original
            rows.append((index, name, instance, source, address, part))
            if len(rows) > MAX_BODIES:
                break
        require_within(len(rows), MAX_BODIES, "objects and instances", SMALLER_SCOPE)
        # An instance that comes without its colliders is checked by its own mesh.
        dropped = {index for index, key in replaceable.items() if key in replaced}
        self._found.left_out[REPLACED] += len(dropped)
        return [row for row in rows if row[0] not in dropped]

    def _read_sources(self, depsgraph: bpy.types.Depsgraph) -> None:
        originals = set(self._rigid_bodies.values())
        sources = {obj: source_mesh(obj.evaluated_get(depsgraph), depsgraph, self._pool) for obj in originals}
        self._sources = {index: sources[obj] for index, obj in self._rigid_bodies.items()}

    def _read_remaining_meshes(self) -> Task[None]:
        next_pause = 0.0
        for number, (address, obj) in enumerate(self._unread.items()):
            if time.monotonic() > next_pause:
                yield Progress(STAGE, 0.2 + 0.6 * number / len(self._unread))
                depsgraph = evaluated(self._view_layer)
                next_pause = time.monotonic() + PAUSE_SECONDS
            self._read(address, obj.evaluated_get(depsgraph))

    def _read(self, address: int, obj: bpy.types.Object) -> None:
        try:
            mesh = self._meshes[address] = self._pool.read(obj)
        except BrokenMeshError as error:
            self._meshes[address] = error
            return
        if mesh is not None and mesh not in self._distinct:
            self._distinct.add(mesh)
            self._triangles += len(mesh.triangles)
            require_within(self._triangles, MAX_TRIANGLES, "triangles in distinct meshes", SMALLER_SCOPE)

    def _add_body(self, row: Row, *, finite: bool) -> bool:
        index, name, instance, source, address, part = row
        mesh = self._meshes[address]
        if mesh is None:
            self._found.left_out[NO_FACES] += 1
        elif finite and isinstance(mesh, Mesh):
            self._found.bodies.append(self._maker.make(name, instance, source, mesh, part, self._sources.get(index)))
            if part.must_be_convex:
                self._hulls[source or name] = mesh
            return True
        else:
            reason = (
                message_of(mesh)
                if finite and isinstance(mesh, BrokenMeshError)
                else Message("its transform is NaN or infinite")
            )
            reason = Message("{reason} (in {source})", reason=reason, source=source) if source else reason
            self._found.unchecked.append(Unchecked(name, reason))
        return False

    def _convexity_warnings(self) -> Iterator[str]:
        meshes = list(dict.fromkeys(self._hulls.values()))
        depths = zip(meshes, concavity(meshes), strict=True)
        concave = {mesh for mesh, depth in depths if depth > DENT * np.ptp(mesh.vertices, axis=0).max()}
        for name in sorted(self._hulls):
            if self._hulls[name] in concave:
                yield Message(
                    "{name} is not convex. The engine collides with its hull, and so does this check.", name=name
                )
