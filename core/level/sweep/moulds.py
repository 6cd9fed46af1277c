"""A deforming mesh is judged in many poses. Each reuses the tree and the shells of one that was built in full."""

import numpy as np

from ...base.arrays import Floats, Ints
from ...bvh.tree import Bvh
from ...mesh.store import MeshStore
from ...shapes import Mesh

# Seams that open and close make new moulds, up to this many for a mesh. After that each pose is built in full.
_MOST_MOULDS = 4


class Mould:
    def __init__(self, store: MeshStore, mesh: Mesh) -> None:
        self._store, self._triangles = store, mesh.triangles
        self._number = int(store.add([mesh])[0])
        first, count = store.ranges[:, self._number].tolist()
        start, stop = store.vertices_before[first], store.corners[:, first : first + count].max() + 1
        # The store has welded and renumbered the vertices, but kept their positions to the last bit.
        positions = np.vstack([mesh.vertices, store.vertices[:, start:stop].T]) + 0.0
        _, firsts, numbers = np.unique(positions.view("V24").ravel(), return_index=True, return_inverse=True)
        self._twins, self._sources = np.split(firsts[numbers], [len(mesh.vertices)])
        self._corners = store.corners[:, first : first + count] - start
        children, root = store.children[:, first : first + count] - 2 * first, store.root[[self._number]] - 2 * first
        self._tree = Bvh(np.arange(count), children, store.spans[:, :0], root, _layers(children, root))

    def fits(self, mesh: Mesh) -> bool:
        """Whether the mesh has the same triangles, and none of its welds has come apart."""
        if len(mesh.vertices) != len(self._twins) or not np.array_equal(mesh.triangles, self._triangles):
            return False
        return np.array_equal(mesh.vertices.take(self._twins, axis=0), mesh.vertices)

    def cast(self, mesh: Mesh) -> int:
        """Add a mesh that fits to the store."""
        vertices: Floats = mesh.vertices.T.take(self._sources, axis=1)
        points = vertices.astype(np.float32).take(self._corners, axis=1)
        return self._store.add_like(
            self._number, mesh, vertices, *self._tree.refit(points.min(axis=1), points.max(axis=1))
        )


class Moulds:
    def __init__(self, store: MeshStore) -> None:
        self._store = store
        self._by_base: dict[Mesh, list[Mould]] = {}

    def find(self, base: Mesh, mesh: Mesh) -> Mould | None:
        """This may add the mesh to the store for good, so call it outside `MeshStore.scratch`."""
        known = self._by_base.setdefault(base, [])
        mould = next((mould for mould in known if mould.fits(mesh)), None)
        if mould is None and len(known) < _MOST_MOULDS:
            known.append(mould := Mould(self._store, Mesh(mesh.vertices, mesh.triangles)))
        return mould


def _layers(children: Ints, root: Ints) -> list[Ints]:
    """The branches by their depth, the deepest first."""
    layers, nodes = [], root
    while (branches := nodes[nodes & 1 == 1] >> 1).size:
        layers.append(branches)
        nodes = children[:, branches].ravel()
    return layers[::-1]
