"""The trees and shells of many meshes, each in its own frame, in one set of flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..base.arrays import Bools, Floats, Ints, columns, expand, offsets, weighted_chunks
from ..base.vectors import cross, dot, length
from ..bvh.tree import FLOAT32_STEP as FLOAT32_STEP
from ..bvh.tree import Bvh, build_bvh, with_room
from ..shapes import Mesh
from .topology import NEXT, topology, welded

TRIANGLES_AT_ONCE = 30_000
# Over more triangles than this, bends as slight as rounding could add up to a real hollow, so less is forgiven.
_FORGIVEN_TRIANGLES = 1000


_shared: ContextVar["MeshStore | None"] = ContextVar("shared", default=None)


def _empty(dtype: DTypeLike, *rows: int) -> NDArray[Any]:
    return np.zeros((*rows, 0), dtype=dtype)


class _Template(NamedTuple):
    """What the deformed copies of a mesh share."""

    twins: Ints  # For each of the mesh's vertices, the first one that it is welded to.
    sources: Ints  # For each of the store's vertices, the mesh's.
    corners: Ints
    tree: Bvh


class MeshStore:
    """Meshes are numbered as they are added. Their triangles are welded, and stand in the order of the leaves.

    Mesh i has tree i of `tree`, whose leaf t is triangle t. The arrays have spare room at their ends.
    """

    def __init__(self) -> None:
        self.meshes: list[Mesh] = []
        self._numbers: dict[Mesh, int] = {}
        self._templates: dict[Mesh, _Template] = {}
        self.tree = Bvh.empty()
        self.vertex_count = self.triangle_count = self.shell_count = 0

        self.vertices: Floats = _empty(np.float64, 3)  # In the order in which the triangles first use them.
        self.corners: Ints = _empty(np.int32, 3)
        self.neighbours: Ints = _empty(np.int32, 3)
        self.source: Ints = _empty(np.int32)  # Each triangle's number in its own `Mesh`.
        self.flipped: Bools = _empty(bool)  # It was turned over to agree with its neighbours.
        self.shell: Ints = _empty(np.int32)
        self.vertices_before: Ints = _empty(np.int32)  # For each triangle, those that earlier ones use.

        self.shell_first: Ints = _empty(np.int32)
        self.shell_volume: Floats = _empty(np.float64)
        self.shell_oriented: Bools = _empty(bool)

        self.ranges: Ints = _empty(np.intp, 2)  # For each mesh, its first triangle and how many it has.
        self.low: Floats = _empty(np.float64, 3)
        self.high: Floats = _empty(np.float64, 3)
        self.grain: Floats = _empty(np.float64)  # Half the size of a typical triangle.
        self.solid: Bools = _empty(bool)  # It has a closed shell that faces outward.
        self.room: Bools = _empty(bool)  # Its closed shells face inward, on the whole.
        self.convex: Bools = _empty(bool)  # It is one convex solid.

    @property
    def root(self) -> Ints:
        return self.tree.roots

    @property
    def boxes(self) -> Floats:
        return self.tree.boxes

    @property
    def children(self) -> Ints:
        return self.tree.children

    @property
    def spans(self) -> Ints:
        return self.tree.spans

    def add_like(self, number: int, mesh: Mesh, *_: Floats) -> int:
        return self.refit(self.meshes[number], mesh)

    def add(self, meshes: Iterable[Mesh]) -> Ints:
        """Each mesh's number. Those not seen before are built together."""
        meshes = list(meshes)
        for batch in self.batches(meshes):
            self._build(batch)
        return np.array([self._numbers[mesh] for mesh in meshes], dtype=np.intp)

    def can_refit(self, template: Mesh, mesh: Mesh) -> bool:
        """Whether the mesh has the template's triangles, and every vertex that is welded there is welded here."""
        if len(mesh.vertices) != len(template.vertices) or not np.array_equal(mesh.triangles, template.triangles):
            return False
        return np.array_equal(mesh.vertices.take(self._template(template).twins, axis=0), mesh.vertices)

    def refit(self, template: Mesh, mesh: Mesh) -> int:
        """Add a deformed copy that `can_refit` accepts, reusing the template's tree and shells. Returns its number."""
        _, sources, corners, tree = self._template(template)
        vertices = mesh.vertices.T.take(sources, axis=1)
        points = vertices.astype(np.float32).take(corners, axis=1)
        tree.fit(points.min(axis=1), points.max(axis=1))
        self.batches([mesh])
        number, new = self._numbers[template], len(self.meshes)
        first, count = self.ranges[:, number].tolist()
        own = slice(first, first + count)
        shells = slice(self.shell[first], self.shell[own].max() + 1)
        shift, vertex_shift = self.triangle_count - first, self.vertex_count - self.vertices_before[first]
        self._write(self.vertex_count, vertices=vertices)
        self._write(
            self.triangle_count,
            corners=self.corners[:, own] + vertex_shift,
            source=self.source[own],
            flipped=self.flipped[own],
            neighbours=np.where(self.neighbours[:, own] < 0, -1, self.neighbours[:, own] + shift),
            shell=self.shell[own] + (self.shell_count - shells.start),
            vertices_before=np.append(self.vertices_before[own] + vertex_shift, self.vertex_count + vertices.shape[1]),
        )
        self.tree.put(new, self.triangle_count, tree)
        kept = {name: getattr(self, name)[shells] for name in ("shell_volume", "shell_oriented")}
        self._write(self.shell_count, shell_first=self.shell_first[shells] + shift, **kept)
        self._write(
            new,
            ranges=np.array([[self.triangle_count], [count]]),
            low=vertices.min(axis=1, keepdims=True),
            high=vertices.max(axis=1, keepdims=True),
            grain=self.grain[[number]],
            solid=self.solid[[number]],
            room=self.room[[number]],
            convex=np.array([False]),
        )
        self.vertex_count += vertices.shape[1]
        self.triangle_count += count
        self.shell_count += int(shells.stop - shells.start)
        self._numbers[mesh] = new
        self.meshes.append(mesh)
        return new

    def batches(self, meshes: Iterable[Mesh]) -> list[list[Mesh]]:
        """Make room for the meshes that are new, and part them into batches that each take a moment to `add`."""
        new = [mesh for mesh in dict.fromkeys(meshes) if mesh not in self._numbers]
        sizes = np.array([len(mesh.triangles) + 1 for mesh in new], dtype=np.intp)
        triangles = self.triangle_count + int(sizes.sum())
        for name in "corners", "neighbours", "source", "flipped", "shell", "vertices_before":
            self._reserve(name, triangles + 1)
        self.tree.reserve(triangles)
        self._reserve("vertices", self.vertex_count + sum(len(mesh.vertices) for mesh in new))
        return [new[part] for part in weighted_chunks(sizes, TRIANGLES_AT_ONCE)]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """On leaving, forget the meshes that were added meanwhile, and reuse their room."""
        known, counts = len(self.meshes), (self.vertex_count, self.triangle_count, self.shell_count)
        try:
            yield
        finally:
            for mesh in self.meshes[known:]:
                self._numbers.pop(mesh, None)
                self._templates.pop(mesh, None)
            del self.meshes[known:]
            self.vertex_count, self.triangle_count, self.shell_count = counts

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Meanwhile the dispatch table's kernels find their trees here, and what they add is `scratch`."""
        token = _shared.set(self)
        try:
            with self.scratch():
                yield
        finally:
            _shared.reset(token)

    @staticmethod
    def current() -> "MeshStore":
        """The store that is being `shared`, or a new one."""
        return _shared.get() or MeshStore()

    def encloses(self, triangles: Ints) -> Bools:
        """Whether each triangle belongs to a closed shell: a solid or a room."""
        closed: Bools = self.shell_volume[self.shell[triangles]] != 0
        return closed

    def extent(self, numbers: Ints) -> Floats:
        """How far each of these meshes reaches from its own origin along each axis, (3, n)."""
        return np.maximum(self.high[:, numbers], -self.low[:, numbers])

    def vertices_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The first of the vertices that each node is the first to use, and their number. A root has all its mesh's."""
        first, end = (self.vertices_before[triangle].astype(np.intp) for triangle in self.tree.span_of(nodes))
        return first, end - first

    def triangles_of(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Every triangle of these meshes, as its mesh's place in `numbers` and its own number."""
        return expand(self.ranges[0, numbers], self.ranges[1, numbers])

    def _template(self, mesh: Mesh) -> _Template:
        if mesh not in self._templates:
            number = int(self.add([mesh])[0])
            first, count = self.ranges[:, number].tolist()
            start, corners = self.vertices_before[first], self.corners[:, first : first + count]
            # Welding renumbers the vertices, but keeps their positions to the last bit.
            positions = np.vstack([mesh.vertices, self.vertices[:, start : corners.max() + 1].T]) + 0.0
            _, firsts, numbers = np.unique(positions.view("V24").ravel(), return_index=True, return_inverse=True)
            twins, sources = np.split(firsts[numbers], [len(mesh.vertices)])
            self._templates[mesh] = _Template(twins, sources, corners - start, self.tree.extract(number))
        return self._templates[mesh]

    def _build(self, meshes: Sequence[Mesh]) -> None:
        vertices, corners, source, counts = _welded_together(meshes)
        points = vertices.astype(np.float32).take(corners, axis=1)
        low, high = points.min(axis=1), points.max(axis=1)
        trees = build_bvh(low + high, counts)
        low, high = columns(trees.order, low, high)
        trees.fit(low, high)
        vertices, corners, vertices_before = _in_order_of_use(vertices, corners.take(trees.order, axis=1))
        shape = topology(vertices, corners)

        mesh, vertex, triangle, shell = len(self.meshes), self.vertex_count, self.triangle_count, self.shell_count
        starts = offsets(counts)
        first_shells = shape.shell[starts[:-1]]
        solid = np.logical_or.reduceat(shape.volume > 0, first_shells)
        sizes = np.maximum((high - low).max(axis=0), np.finfo(np.float32).tiny)
        single = solid & (np.diff(first_shells, append=len(shape.first)) == 1)
        self._write(vertex, vertices=vertices)
        self._write(
            triangle,
            corners=shape.corners + vertex,
            source=source[trees.order],
            flipped=shape.corners[1] != corners[1],
            neighbours=np.where(shape.neighbours < 0, -1, shape.neighbours + triangle),
            shell=shape.shell + shell,
            vertices_before=vertices_before + vertex,
        )
        self.tree.put(mesh, triangle, trees)
        self._write(shell, shell_first=shape.first + triangle, shell_volume=shape.volume, shell_oriented=shape.oriented)
        self._write(
            mesh,
            ranges=np.array([starts[:-1] + triangle, counts]),
            low=np.minimum.reduceat(vertices, vertices_before[starts[:-1]], axis=1),
            high=np.maximum.reduceat(vertices, vertices_before[starts[:-1]], axis=1),
            grain=np.exp(np.add.reduceat(np.log(sizes), starts[:-1]) / counts) / 2,
            solid=solid,
            room=np.add.reduceat(shape.volume, first_shells) < 0,
            convex=single,
        )
        self.vertex_count += vertices.shape[1]
        self.triangle_count += corners.shape[1]
        self.shell_count += len(shape.first)
        self._numbers.update({each: mesh + place for place, each in enumerate(meshes)})
        self.meshes += meshes
        # Most meshes that are not convex show it within a sample of their edges.
        for stride in 16, 1:
            numbers = mesh + np.flatnonzero(self.convex[mesh : len(self.meshes)])
            owner, triangles = (each[::stride] for each in self.triangles_of(numbers))
            self.convex[numbers[owner[self._is_reflex(numbers[owner], triangles)]]] = False

    def _is_reflex(self, numbers: Ints, triangles: Ints) -> Bools:
        """Whether each triangle has a neighbour that rises above it by more than rounding, or lacks one."""
        own = self.corners.take(triangles, axis=1)
        across = self.neighbours.take(triangles, axis=1)
        tips = np.clip(self.corners.take(across, axis=1).sum(axis=0) - own - own[NEXT], 0, self.vertex_count - 1)
        corners = self.vertices.take(own, axis=1)
        edges = corners[:, NEXT] - corners
        normals = cross(edges[:, 0], edges[:, 1])
        arms = self.vertices.take(tips, axis=1)[:, None] - corners[:, :, None]
        # Rounding a corner lifts a tip by the tip's barycentric weight for that corner.
        lever = length(normals) + length(cross(edges[:, :, None], arms)).sum(axis=0)
        rounding = FLOAT32_STEP * self.extent(numbers).max(axis=0)
        rounding *= np.minimum(_FORGIVEN_TRIANGLES / self.ranges[1, numbers], 1)
        reflex: Bools = ((dot(arms[:, 0], normals) > rounding * lever) | (across < 0)).any(axis=0)
        return reflex

    def _write(self, start: int, **arrays: NDArray[Any]) -> None:
        for name, values in arrays.items():
            self._reserve(name, start + values.shape[-1])
            getattr(self, name)[..., start : start + values.shape[-1]] = values

    def _reserve(self, name: str, size: int) -> None:
        setattr(self, name, with_room(getattr(self, name), size))


def _welded_together(meshes: Sequence[Mesh]) -> tuple[Floats, Ints, Ints, Ints]:
    """All the vertices and corners, each triangle's number in its mesh, and how many each mesh has: at least one."""
    faces = [mesh.triangles if len(mesh.triangles) else np.zeros((1, 3), dtype=np.int32) for mesh in meshes]
    vertex_counts = np.array([len(mesh.vertices) for mesh in meshes])
    counts = np.array([len(each) for each in faces])
    vertices = np.ascontiguousarray(np.concatenate([mesh.vertices for mesh in meshes]).T)
    corners = np.add(np.concatenate(faces).T, np.repeat(offsets(vertex_counts)[:-1], counts), order="C")
    corners, keep = welded(vertices, np.repeat(np.arange(len(meshes)), vertex_counts), corners)
    starts = offsets(counts)[:-1]
    keep[starts[~np.logical_or.reduceat(keep, starts)]] = True
    source = np.arange(len(keep)) - np.repeat(starts, counts)
    return vertices, corners.compress(keep, axis=1), source[keep], np.add.reduceat(keep, starts, dtype=np.intp)


def _in_order_of_use(vertices: Floats, corners: Ints) -> tuple[Floats, Ints, Ints]:
    """Renumber the vertices, so that each node's are one run. Also counts those used before each triangle."""
    uses = corners.T.ravel()
    first_use = np.full(vertices.shape[1], len(uses))
    first_use[uses[::-1]] = np.arange(len(uses) - 1, -1, -1)
    is_first = np.zeros(len(uses) + 1, dtype=bool)
    is_first[first_use] = True
    before = offsets(is_first[:-1].view(np.int8))
    return vertices.take(uses[is_first[:-1]], axis=1), before[first_use].take(corners), before[::3]
