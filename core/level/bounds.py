"""World boxes around bodies, without building their trees."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats, offsets, weighted_chunks
from ..shapes import Mesh

_VERTICES_AT_ONCE = 100_000
_known: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()


def world_boxes(meshes: Sequence[Mesh], poses: Floats) -> tuple[Floats, Floats]:
    """The low and the high corner of a box around each mesh in its pose, (n, 3)."""
    places = {mesh: place for place, mesh in enumerate(dict.fromkeys(meshes))}
    new = [mesh for mesh in places if mesh not in _known]
    counts = np.array([len(mesh.vertices) for mesh in new], dtype=np.intp)
    for part in weighted_chunks(counts, _VERTICES_AT_ONCE):
        vertices = np.ascontiguousarray(np.concatenate([mesh.vertices for mesh in new[part]]).T)
        low, high = (end.reduceat(vertices, offsets(counts[part])[:-1], axis=1) for end in (np.minimum, np.maximum))
        _known.update(zip(new[part], np.vstack([low + high, high - low]).T / 2, strict=True))
    local = np.array([_known[mesh] for mesh in places]).reshape(-1, 6)[[places[mesh] for mesh in meshes]]
    centres = np.einsum("nij,nj->ni", poses[:, :3, :3], local[:, :3]) + poses[:, :3, 3]
    halves = np.einsum("nij,nj->ni", np.abs(poses[:, :3, :3]), local[:, 3:])
    return centres - halves, centres + halves
