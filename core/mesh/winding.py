"""The inside of any mesh, by its generalized winding number (Jacobson, Kavan and Sorkine-Hornung 2013).

Colliders are made and audited by this: a hull may fill a bottomless crate, or one with flipped normals, without
sticking out. `solids.contains` calls both empty, since a verdict must not find an overlap with what may be a lid
or a room. It also takes many meshes in any poses at once, whereas this number changes when a mesh is stretched.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, unique_inverse
from ..base.vectors import unit
from ..convex.fit import frame_about
from ..shapes import Mesh
from .instances import MeshInstances
from .queries import ray_cast
from .store import MeshStore
from .subdivision import areas_of
from .topology import NEXT

# On a flat cap over an opening the winding number is a half. Such a cap counts as inside.
INSIDE = 0.42
# A closed shell that faces inward is a room if three times its volume over its area is this many metres: a cube 1.5 m
# wide. Anything smaller is a solid whose normals are flipped.
ROOM_INRADIUS = 0.75
# With more open edges than this, open shells count as sheets with nothing behind them, which errs toward more pieces.
MAX_RIM_EDGES = 4000

_RAY = unit(np.array([[0.3187410592], [0.1529073361], [0.9354208113]]))  # No level is built along it.
_ALONG_RAY = frame_about(_RAY[:, 0])
_ANGLES_AT_ONCE = 12_000


class Interior:
    """What a mesh encloses, even if it is open or its parts run into each other."""

    def __init__(self, mesh: Mesh) -> None:
        store = MeshStore()
        self._instances = MeshInstances.at(store, store.add([mesh]), np.eye(4)[None])
        corners, shell = store.corners[:, : store.triangle_count], store.shell[: store.triangle_count]
        triangles = store.vertices.take(corners, axis=1)
        self._triangles = triangles  # As the queries number and turn them.
        areas = areas_of(triangles)
        volume = store.shell_volume[: store.shell_count]
        turned = (volume < 0) & (-3 * volume < ROOM_INRADIUS * np.bincount(shell, areas, len(volume)))
        self._weights = np.where(turned[shell], -1.0, 1.0)
        self.triangles: Floats = np.where(turned[shell], triangles[:, ::-1], triangles)  # Facing outward.

        rim, self._rim_weights = _rim(corners, self._weights)
        self._closed = not rim.size
        if rim.shape[1] > MAX_RIM_EDGES:
            self._weights *= ~np.isin(shell, shell[np.isin(corners[0], rim) | np.isin(corners[1], rim)])
            rim, self._rim_weights = rim[:, :0], self._rim_weights[:0]
        self._rim = np.tensordot(_ALONG_RAY, store.vertices.take(rim, axis=1), 1)

    def contains(self, points: Floats) -> Bools:
        """Whether each point, (3, m), is inside.

        Strips from the open edges to infinity close the mesh. A ray counts the winding number of the whole, and the
        strips' solid angles are taken off it.
        """
        count = points.shape[1]
        hits = ray_cast(
            self._instances, np.zeros(count, np.intp), points, _RAY.repeat(count, 1), np.full(count, np.inf)
        )
        winding = np.zeros(count)
        winding += np.bincount(hits.ray, np.where(hits.from_behind, 1, -1) * self._weights[hits.triangle], count)
        if edges := self._rim.shape[2]:
            local = _ALONG_RAY @ points
            for part in chunks(count, _ANGLES_AT_ONCE // edges):
                # Van Oosterom and Strackee's formula, for a triangle with one corner at infinity.
                x, y, z = self._rim[:, :, None] - local[:, None, part, None]
                rise = np.sqrt(x * x + y * y + z * z) - z
                angles = np.arctan2(x[1] * y[0] - x[0] * y[1], rise[0] * rise[1] + x[0] * x[1] + y[0] * y[1])
                winding[part] += angles @ self._rim_weights / (2 * np.pi)
        return winding >= INSIDE


def _rim(corners: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The edges, (2, e), along which the faces do not cancel, and by how much."""
    tails, heads = corners.ravel().astype(np.int64), corners[NEXT].ravel().astype(np.int64)
    edges = np.array([np.minimum(tails, heads), np.maximum(tails, heads)])
    first, numbers = unique_inverse(edges[0] * (int(corners.max()) + 1) + edges[1])
    net = np.bincount(numbers, np.sign(heads - tails) * np.tile(weights, 3))
    return edges[:, first[net != 0]], net[net != 0]
