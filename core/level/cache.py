"""What is kept from one check of a level to the next."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Floats
from ..base.validation import LARGEST
from ..mesh.store import MeshStore
from ..shapes import Mesh
from ..world import World

_SPARE_TRIANGLES = 500_000


class WorldCache:
    """Keeps the last check's world of each view, and the tree of each mesh that it has seen."""

    def __init__(self) -> None:
        self.store = MeshStore()
        self._worlds: dict[bool, World] = {}

    def world(self, meshes: Sequence[Mesh], poses: Floats, *, other: bool = False) -> World:
        """A world of these meshes: the last one, moved, if it has the same. `other` is for that view."""
        poses = np.clip(poses, -LARGEST, LARGEST)  # What is that far away is reported, not refused.
        last = self._worlds.pop(other, None)
        if last is not None and last.shapes == meshes:
            moved = np.unique(np.flatnonzero(last.poses != poses) // 16)
            last.move(moved, poses[moved])
            return self._worlds.setdefault(other, last)
        # Start afresh once most of what is kept belongs to meshes that are gone, as after many edits.
        if (spare := self.store.triangle_count - _SPARE_TRIANGLES) > 0:
            in_use = [*meshes, *(mesh for world in self._worlds.values() for mesh in world.surfaces)]
            if spare > 2 * _triangles(in_use):
                self.store, self._worlds = MeshStore(), {}
        return self._worlds.setdefault(other, World(meshes, poses, store=self.store, check=False))


def _triangles(meshes: Sequence[Mesh]) -> int:
    return sum(len(mesh.triangles) for mesh in set(meshes))
