"""A deforming mesh is judged in many poses. Each reuses the tree and the shells of one that was built in full."""

import numpy as np

from ...arrays import Floats, Ints
from ...mesh.bvh import Forest
from ...shapes import Mesh
from ...tree import Trees

# Seams that open and close make new moulds, up to this many for a mesh. After that each pose is built in full.
_MOST_MOULDS = 4


class Mould:
    def __init__(self, forest: Forest, mesh: Mesh) -> None:
        self._forest, self._triangles = forest, mesh.triangles
        self._number = int(forest.add([mesh])[0])
        first, count = forest.ranges[:, self._number].tolist()
        start, stop = forest.vertices_before[first], forest.corners[:, first : first + count].max() + 1
        # The forest has welded and renumbered the vertices, but kept their positions to the last bit.
        positions = np.vstack([mesh.vertices, forest.vertices[:, start:stop].T]) + 0.0
        _, firsts, numbers = np.unique(positions.view("V24").ravel(), return_index=True, return_inverse=True)
        self._twins, self._sources = np.split(firsts[numbers], [len(mesh.vertices)])
        self._corners = forest.corners[:, first : first + count] - start
        children, root = forest.children[:, first : first + count] - 2 * first, forest.root[[self._number]] - 2 * first
        self._tree = Trees(np.arange(count), children, forest.spans[:, :0], root, _layers(children, root))

    def fits(self, mesh: Mesh) -> bool:
        """Whether the mesh has the same triangles, and none of its welds has come apart."""
        if len(mesh.vertices) != len(self._twins) or not np.array_equal(mesh.triangles, self._triangles):
            return False
        return np.array_equal(mesh.vertices.take(self._twins, axis=0), mesh.vertices)

    def cast(self, mesh: Mesh) -> int:
        """Add a mesh that fits to the forest."""
        vertices: Floats = mesh.vertices.T.take(self._sources, axis=1)
        points = vertices.astype(np.float32).take(self._corners, axis=1)
        return self._forest.add_like(
            self._number, mesh, vertices, *self._tree.fitted(points.min(axis=1), points.max(axis=1))
        )


class Moulds:
    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._by_base: dict[Mesh, list[Mould]] = {}

    def find(self, base: Mesh, mesh: Mesh) -> Mould | None:
        """This may add the mesh to the forest for good, so call it outside `Forest.scratch`."""
        known = self._by_base.setdefault(base, [])
        mould = next((mould for mould in known if mould.fits(mesh)), None)
        if mould is None and len(known) < _MOST_MOULDS:
            known.append(mould := Mould(self._forest, Mesh(mesh.vertices, mesh.triangles)))
        return mould


def _layers(children: Ints, root: Ints) -> list[Ints]:
    """The branches by their depth, the deepest first."""
    layers, nodes = [], root
    while (branches := nodes[nodes & 1 == 1] >> 1).size:
        layers.append(branches)
        nodes = children[:, branches].ravel()
    return layers[::-1]
