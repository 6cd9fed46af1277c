"""The loose parts of a mesh, by connected components: what were objects before they were joined."""

from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Bools, Floats, Ints, components, hash_rows, offsets, run_starts, unique_inverse
from ..shapes import Mesh
from .store import MeshStore
from .topology import NEXT


class LooseParts:
    """A part is one of the store's shells, with two exceptions.

    A surface that is closed by itself is a part, also where welding joins it to a neighbour. And the triangles that
    exactly repeat those of a part, which the store leaves out, are another.

    Attributes
    ----------
    part : (t,) int
        For each of the mesh's triangles, its part, or -1 if it is collapsed.
    original : (t,) int
        The triangle that the store keeps in its place, or -1.
    low, high : (n, 3) float
        The box around each part.
    """

    def __init__(self, store: MeshStore, mesh: Mesh) -> None:
        self._vertices, self._triangles = mesh.vertices, mesh.triangles
        self._meshes: dict[int, Mesh] = {}
        self.part, self.original = _label(store, mesh)
        self._order = np.argsort(self.part, kind="stable")[np.count_nonzero(self.part < 0) :]
        self._starts = offsets(np.bincount(self.part[self._order]))
        corners = mesh.vertices[mesh.triangles[self._order].ravel()]
        self.low, self.high = (end.reduceat(corners, 3 * self._starts[:-1]) for end in (np.minimum, np.maximum))

    def __len__(self) -> int:
        return len(self.low)

    def triangles(self, part: int) -> Ints:
        """The part's rows in the mesh's `triangles`."""
        return self._order[self._starts[part] : self._starts[part + 1]]

    def mesh(self, part: int) -> Mesh:
        """The part alone, in the mesh's frame. It is the same `Mesh` each time, so its tree is built once."""
        if part not in self._meshes:
            self._meshes[part] = submesh(self._vertices, self._triangles[self.triangles(part)])
        return self._meshes[part]


_known: WeakKeyDictionary[Mesh, LooseParts] = WeakKeyDictionary()


def loose_parts(store: MeshStore, mesh: Mesh) -> LooseParts:
    """Worked out once, for as long as the mesh lasts."""
    if mesh not in _known:
        _known[mesh] = LooseParts(store, mesh)
    return _known[mesh]


def submesh(vertices: Floats, triangles: Ints) -> Mesh:
    """These triangles, with only the vertices that they use."""
    used, corners = np.unique(triangles.ravel(), return_inverse=True)
    return Mesh(vertices[used], corners.reshape(-1, 3))


def _label(store: MeshStore, mesh: Mesh) -> tuple[Ints, Ints]:
    count = len(mesh.triangles)
    part, original = np.full((2, count), -1)
    if not count:
        return part, original
    _, stored = store.triangles_of(store.add([mesh]))
    kept, corners = store.source[stored], mesh.triangles.T
    places = hash_rows(*mesh.vertices.T).take(corners)
    edges = places * (places[NEXT] >> np.uint64(7))
    # Sums over directed edges. One names a face whichever corner is first; the other cancels over a closed surface.
    face = unique_inverse(edges.sum(axis=0))[1]
    rim = (edges - places[NEXT] * (places >> np.uint64(7))).sum(axis=0)
    original[face[kept]] = kept
    original = original[face]
    rows = np.flatnonzero(original >= 0)

    across = store.neighbours[:, stored]
    patch = components(len(stored), np.nonzero(across >= 0)[1], across[across >= 0] - stored[0])
    part[kept] = np.where(_is_closed(patch, rim[kept]), patch, count + store.shell[stored] - store.shell[stored].min())
    linked = components(len(mesh.vertices), corners[:2].ravel(), corners[1:].ravel())[corners[0, rows]]
    whole = np.where(_is_closed(linked, rim[rows]), 2 * count + linked, part[original[rows]])

    order = np.lexsort((original[rows] != rows, face[rows], whole))
    starts = run_starts(whole[order] * count + face[rows[order]])
    copy = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    part[:] = -1
    part[rows[order]] = unique_inverse(whole[order] * count + copy)[1]
    return part, original


def _is_closed(group: Ints, rim: Ints) -> Bools:
    total = np.zeros(group.max() + 1, dtype=np.uint64)
    np.add.at(total, group, rim)
    closed: Bools = total[group] == 0
    return closed
