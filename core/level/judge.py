"""What is kept from one check of a level to the next."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Floats
from ..base.validation import LARGEST
from ..mesh.store import MeshStore
from ..shapes import Mesh
from ..world import World

_SPARE_TRIANGLES = 500_000


class Judge:
    """Keeps the last check's world, and the tree of each mesh that it has seen."""

    def __init__(self) -> None:
        self.store = MeshStore()
        self._world: World | None = None

    def world(self, meshes: Sequence[Mesh], poses: Floats) -> World:
        """A world of these meshes: the last one, moved, if it has the same."""
        poses = np.clip(poses, -LARGEST, LARGEST)  # What is that far away is reported, not refused.
        if self._world is not None and self._world.shapes == meshes:
            moved = np.flatnonzero((self._world.poses != poses).any(axis=(1, 2)))
            self._world.move(moved, poses[moved])
            return self._world
        # Start afresh once most of what is kept belongs to meshes that are gone, as after many edits.
        if (spare := self.store.triangle_count - _SPARE_TRIANGLES) > 0 and spare > 2 * _triangles(meshes):
            self.store = MeshStore()
        self._world = World(meshes, poses, store=self.store, check=False)
        return self._world


def _triangles(meshes: Sequence[Mesh]) -> int:
    return sum(len(mesh.triangles) for mesh in set(meshes))
