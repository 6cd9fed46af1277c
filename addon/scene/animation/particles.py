"""Particles, read from their systems. Blender makes its list of instances anew for each look, which is far slower."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import bpy
import numpy as np

from ....core.base.arrays import Bools, Floats, Ints
from ....core.base.tolerances import resolution

# Two ways to compose a matrix in single precision differ by up to this many times what that resolves.
_ROUNDING = 8


@dataclass
class Particles:
    """One system, whose particles are copies of an object that never changes."""

    emitter: bpy.types.Object
    number: int  # Among the emitter's systems.
    rows: Ints  # Each particle's place among the movers, or -1.
    offset: Floats | None = None  # (3, 3) How the object is turned and scaled on its particle, once that is seen.

    @classmethod
    def of(
        cls, emitter: bpy.types.Object, number: int, name: str, rows: Mapping[tuple[str, str | None], int]
    ) -> Self | None:
        """None unless each particle simply carries the object from its birth to its death."""
        system = emitter.particle_systems[number]
        settings = system.settings
        if settings is None or settings.render_type != "OBJECT" or settings.instance_object is None:
            return None
        if (settings.type, settings.physics_type, settings.child_type) != ("EMITTER", "NEWTON", "NONE"):
            return None
        if (
            settings.show_unborn
            or settings.use_dead
            or settings.use_global_instance
            or system.point_cache.frame_step != 1
        ):
            return None
        # A death by collision is not known beforehand.
        if settings.use_die_on_collision or any(
            obj.collision and obj.collision.use_particle_kill for obj in bpy.data.objects
        ):
            return None
        instances = (f"{settings.instance_object.name}[{number}.{index}]" for index in range(settings.count))
        return cls(emitter, number, np.array([rows.get((name, each), -1) for each in instances], dtype=np.intp))

    def births(self, depsgraph: bpy.types.Depsgraph) -> Floats:
        return self._read(depsgraph, birth_time=1)[0].ravel()

    def at(self, depsgraph: bpy.types.Depsgraph, frame: float) -> tuple[Ints, Floats] | None:
        """The rows and the matrices of those that live, or None if only Blender's list can tell."""
        found = self._carriers(depsgraph, frame)
        if found is None or (self.offset is None and len(found[0])):
            return None
        rows, matrices = found
        if self.offset is not None:
            matrices[:3, :3] = self.offset.T @ matrices[:3, :3]
        return rows, matrices.transpose(2, 0, 1)

    def agree(self, depsgraph: bpy.types.Depsgraph, frame: float, poses: Floats, shown: Bools) -> bool:
        """Whether the system tells nothing but what Blender lists. The first particle seen shows the offset."""
        if self.offset is None and (first := self._carriers(depsgraph, frame)) and len(first[0]):
            self.offset = np.linalg.pinv(first[1][:3, :3, 0]) @ poses[first[0][0], :3, :3]
        if (found := self.at(depsgraph, frame)) is None:
            return True
        rows, matrices = found
        allowed = _ROUNDING * resolution(np.abs(poses[rows, :3]).max(axis=1, keepdims=True, initial=0))
        same = np.array_equal(rows, self.rows[(self.rows >= 0) & shown[self.rows]])
        return same and bool((np.abs(matrices - poses[rows])[:, :3] <= allowed).all())

    def _carriers(self, depsgraph: bpy.types.Depsgraph, frame: float) -> tuple[Ints, Floats] | None:
        """The rows of those that live, and their own matrices, (4, 4, n)."""
        born, dead, *fields = self._read(depsgraph, birth_time=1, die_time=1, location=3, rotation=4, size=1)
        alive = np.flatnonzero((born <= frame) & (frame < dead))
        # In its last frame, Blender draws a particle at another place than the system has for it.
        if len(born) != len(self.rows) or (self.rows[alive] < 0).any() or (dead[alive] <= frame + 1).any():
            return None
        place, turn, size = (field.take(alive, axis=0).T.astype(np.float64, order="C") for field in fields)
        w, x, y, z = turn / np.sqrt((turn * turn).sum(axis=0) / 2)
        matrices = np.zeros((4, 4, len(alive)))
        matrices[:3, :3] = size * np.array([
            [1 - y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, 1 - x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, 1 - x * x - y * y],
        ])  # fmt: skip
        matrices[:3, 3], matrices[3, 3] = place, 1
        return self.rows[alive], matrices

    def _read(self, depsgraph: bpy.types.Depsgraph, **widths: int) -> list[Floats]:
        """These properties of every particle, each (n, width)."""
        particles = self.emitter.evaluated_get(depsgraph).particle_systems[self.number].particles
        fields: list[Floats] = [np.empty((len(particles), width), dtype=np.float32) for width in widths.values()]
        for name, values in zip(widths, fields, strict=True):
            particles.foreach_get(name, values.ravel())
        return fields
