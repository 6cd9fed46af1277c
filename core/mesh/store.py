"""The trees and shells of many meshes, each in its own frame, in one set of flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..base.arrays import Bools, Floats, Ints, columns, expand, offsets, weighted_chunks
from ..base.vectors import cross, dot, length
from ..bvh.tree import FLOAT32_STEP as FLOAT32_STEP
from ..bvh.tree import Bvh, build_bvh, with_room
from ..shapes import Mesh
from .topology import NEXT, Topology, topology, welded

TRIANGLES_AT_ONCE = 30_000
# Over more triangles than this, bends as slight as rounding could add up to a real hollow, so less is forgiven.
_FORGIVEN_TRIANGLES = 1000
_SLENDER = 60  # Three sides of a triangle's box have at most this many times its area, or they fit it badly.
_UPRIGHT = 1e-4  # Radians. A face that leans less looks neither up nor down.


_shared: ContextVar["MeshStore | None"] = ContextVar("shared", default=None)


def _empty(dtype: DTypeLike, *rows: int) -> NDArray[Any]:
    return np.zeros((*rows, 0), dtype=dtype)


class _Built(NamedTuple):
    """Some meshes, ready to be appended to a store. All numbers count from the first of them."""

    vertices: Floats
    vertices_before: Ints
    source: Ints
    flipped: Bools
    topology: Topology
    tree: Bvh
    counts: Ints  # Of each mesh's triangles.
    grain: Floats
    back_face_depth: Floats
    slender: Bools


class _Template(NamedTuple):
    """What the deformed copies of a mesh share."""

    twins: Ints  # For each of the mesh's vertices, the first one that it is welded to.
    sources: Ints  # For each of the built vertices, the mesh's.
    built: _Built


class MeshStore:
    """Meshes are numbered as they are added. Their triangles are welded, and stand in the order of the leaves.

    Mesh i has tree i of `tree`, whose leaf t is triangle t. The arrays have spare room at their ends.
    """

    def __init__(self) -> None:
        self.meshes: list[Mesh] = []
        self._numbers: dict[Mesh, int] = {}
        self._templates: WeakKeyDictionary[Mesh, _Template] = WeakKeyDictionary()
        self.tree = Bvh.empty()
        self.vertex_count = self.triangle_count = self.shell_count = self.rim_count = 0

        self.vertices: Floats = _empty(np.float64, 3)  # In the order in which the triangles first use them.
        self.weld: Ints = _empty(np.int32)  # These, and the shells' arrays, are as in `Topology`.
        self.corners: Ints = _empty(np.int32, 3)
        self.neighbours: Ints = _empty(np.int32, 3)
        self.source: Ints = _empty(np.int32)  # Each triangle's number in its own `Mesh`.
        self.flipped: Bools = _empty(bool)  # It was turned over to agree with its neighbours.
        self.surplus: Bools = _empty(bool)
        self.shell: Ints = _empty(np.int32)
        self.vertices_before: Ints = _empty(np.int32)  # For each triangle, those that earlier ones use.

        self.shell_first: Ints = _empty(np.int32)
        self.shell_volume: Floats = _empty(np.float64)
        self.shell_capped: Floats = _empty(np.float64)
        self.shell_thickness: Floats = _empty(np.float64)
        self.shell_oriented: Bools = _empty(bool)
        self.shell_rims: Ints = _empty(np.intp, 2)  # Each shell's first column of `rim_fans`, and how many it has.
        self.rim_fans: Ints = _empty(np.int32, 3)

        self.ranges: Ints = _empty(np.intp, 2)  # For each mesh, its first triangle and how many it has.
        self.rim_ranges: Ints = _empty(np.intp, 2)  # The same for `rim_fans`.
        self.low: Floats = _empty(np.float64, 3)
        self.high: Floats = _empty(np.float64, 3)
        self.grain: Floats = _empty(np.float64)  # Half the size of a typical triangle.
        # (low or high, axis, n) How far within each side of its box the first face is that looks away from that side.
        self.back_face_depth: Floats = _empty(np.float32, 2, 3)
        self.slender: Bools = _empty(bool)  # Its triangles are long, thin and askew, so that boxes fit them badly.
        self.solid: Bools = _empty(bool)  # It has a shell that is closed to the eye and faces outward.
        self.bounded: Bools = _empty(bool)  # It has a shell that would be solid with its holes capped.
        self.watertight: Bools = _empty(bool)  # No shell with a volume has a hole or a seam.
        self.room: Bools = _empty(bool)  # Its closed shells face inward, on the whole.
        self.convex: Bools = _empty(bool)  # It is one convex solid.

        # Around the nodes of slender meshes, fitted as they are needed. Each node has its capsule's number, or zero.
        self.capsules: Floats = _empty(np.float64, 7)
        self.node_capsule: Ints = _empty(np.int32)
        self.capsule_count = 0

    @property
    def root(self) -> Ints:
        return self.tree.roots

    def add(self, meshes: Iterable[Mesh]) -> Ints:
        """Each mesh's number. Those not seen before are built together."""
        meshes = list(meshes)
        for batch in self.batches(meshes):
            first = self._append(batch, _build(batch))
            self._find_convex(first)
        return np.array([self._numbers[mesh] for mesh in meshes], dtype=np.intp)

    def can_refit(self, template: Mesh, mesh: Mesh) -> bool:
        """Whether the mesh has the template's triangles, and every vertex that is welded there is welded here."""
        if len(mesh.vertices) != len(template.vertices) or not np.array_equal(mesh.triangles, template.triangles):
            return False
        return np.array_equal(mesh.vertices.take(self._template(template).twins, axis=0), mesh.vertices)

    def refit(self, template: Mesh, mesh: Mesh) -> int:
        """Add a deformed copy that `can_refit` accepts, reusing the template's tree and shells. Returns its number."""
        _, sources, built = self._template(template)
        vertices = mesh.vertices.T.take(sources, axis=1)
        built.tree.fit(*_triangle_boxes(vertices, built.topology.corners))
        return self._append([mesh], built._replace(vertices=vertices, back_face_depth=np.zeros((2, 3, 1))))

    def batches(self, meshes: Iterable[Mesh]) -> list[list[Mesh]]:
        """Make room for the meshes that are new, and part them into batches that each take a moment to `add`."""
        new = [mesh for mesh in dict.fromkeys(meshes) if mesh not in self._numbers]
        sizes = np.array([len(mesh.triangles) + 1 for mesh in new], dtype=np.intp)
        triangles = self.triangle_count + int(sizes.sum())
        for name in "corners", "neighbours", "source", "flipped", "surplus", "shell", "vertices_before":
            self._reserve(name, triangles + 1)
        self.tree.reserve(triangles)
        for name in "vertices", "weld":
            self._reserve(name, self.vertex_count + sum(len(mesh.vertices) for mesh in new))
        return [new[part] for part in weighted_chunks(sizes, TRIANGLES_AT_ONCE)]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """On leaving, forget the meshes that were added meanwhile, and reuse their room."""
        known, counts = len(self.meshes), (self.vertex_count, self.triangle_count, self.shell_count, self.rim_count)
        try:
            yield
        finally:
            if self.slender[known : len(self.meshes)].any():
                self.node_capsule, self.capsule_count = _empty(np.int32), 0
            for mesh in self.meshes[known:]:
                self._numbers.pop(mesh, None)
            del self.meshes[known:]
            self.vertex_count, self.triangle_count, self.shell_count, self.rim_count = counts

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
        """Whether each triangle belongs to a shell that is closed to the eye: a solid or a room."""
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
            built = _build([mesh])
            # Welding renumbers the vertices, but keeps their positions to the last bit.
            positions = np.vstack([mesh.vertices, built.vertices.T]) + 0.0
            _, firsts, numbers = np.unique(positions.view("V24").ravel(), return_index=True, return_inverse=True)
            twins, sources = np.split(firsts[numbers], [len(mesh.vertices)])
            self._templates[mesh] = _Template(twins, sources, built)
        return self._templates[mesh]

    def _append(self, meshes: Sequence[Mesh], built: _Built) -> int:
        """Returns the number of the first mesh. None of them is yet marked convex."""
        mesh, vertex, triangle, shell = len(self.meshes), self.vertex_count, self.triangle_count, self.shell_count
        shape, starts = built.topology, offsets(built.counts)[:-1]
        shells, rims = shape.shell[starts], np.bincount(shape.rims.shell, minlength=len(shape.first))
        first_rims = offsets(rims)[:-1] + self.rim_count
        self._write(vertex, vertices=built.vertices, weld=shape.weld + vertex)
        self._write(
            triangle,
            corners=shape.corners + vertex,
            source=built.source,
            flipped=built.flipped,
            surplus=shape.surplus,
            neighbours=np.where(shape.neighbours < 0, -1, shape.neighbours + triangle),
            shell=shape.shell + shell,
            vertices_before=built.vertices_before + vertex,
        )
        self.tree.put(mesh, triangle, built.tree)
        self._write(self.rim_count, rim_fans=shape.rims.fan + vertex)
        self._write(
            shell,
            shell_first=shape.first + triangle,
            shell_volume=shape.volume,
            shell_capped=shape.capped,
            shell_thickness=shape.thickness,
            shell_oriented=shape.oriented,
            shell_rims=np.array([first_rims, rims]),
        )
        self._write(
            mesh,
            ranges=np.array([starts + triangle, built.counts]),
            rim_ranges=np.array([first_rims[shells], np.add.reduceat(rims, shells)]),
            low=np.minimum.reduceat(built.vertices, built.vertices_before[starts], axis=1),
            high=np.maximum.reduceat(built.vertices, built.vertices_before[starts], axis=1),
            grain=built.grain,
            back_face_depth=built.back_face_depth,
            slender=built.slender,
            solid=np.logical_or.reduceat(shape.volume > 0, shells),
            bounded=np.logical_or.reduceat(shape.capped > 0, shells),
            watertight=np.logical_and.reduceat(shape.watertight | (shape.capped == 0), shells),
            room=np.add.reduceat(shape.volume, shells) < 0,
            convex=np.zeros(len(meshes), dtype=bool),
        )
        self.vertex_count += built.vertices.shape[1]
        self.triangle_count += len(built.source)
        self.shell_count += len(shape.first)
        self.rim_count += len(shape.rims)
        self._numbers.update({each: mesh + place for place, each in enumerate(meshes)})
        self.meshes += meshes
        return mesh

    def _find_convex(self, first: int) -> None:
        """Mark the meshes from number `first` on that are one watertight solid without a reflex edge."""
        numbers = np.arange(first, len(self.meshes))
        shells = np.diff(self.shell[self.ranges[0, numbers]], append=self.shell_count)
        numbers = numbers[self.solid[numbers] & self.watertight[numbers] & (shells == 1)]
        # Most meshes that are not convex show it within a sample of their edges.
        for stride in 16, 1:
            owner, triangles = (each[::stride] for each in self.triangles_of(numbers))
            numbers = np.delete(numbers, owner[self._is_reflex(numbers[owner], triangles)])
        self.convex[numbers] = True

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


def _build(meshes: Sequence[Mesh]) -> _Built:
    vertices, corners, source, counts = _welded_together(meshes)
    low, high = _triangle_boxes(vertices, corners)
    tree = build_bvh(low + high, counts)
    low, high = columns(tree.order, low, high)
    tree.fit(low, high)
    vertices, corners, vertices_before = _in_order_of_use(vertices, corners.take(tree.order, axis=1))
    starts = offsets(counts)
    shape = topology(vertices, np.repeat(np.arange(len(meshes)), np.diff(vertices_before[starts])), corners)
    sizes = np.maximum((high - low).max(axis=0), np.finfo(np.float32).tiny)
    grain = np.exp(np.add.reduceat(np.log(sizes), starts[:-1]) / counts) / 2
    flipped = shape.corners[1] != corners[1]
    least = _UPRIGHT * shape.areas
    depths = [
        _first_facing(*side, starts[:-1]) for side in ((low, shape.normals > least), (-high, shape.normals < -least))
    ]
    x, y, z = high - low
    slender = np.add.reduceat(x * y + y * z + z * x - _SLENDER * shape.areas, starts[:-1]) > 0
    measures = grain, np.array(depths), slender
    return _Built(vertices, vertices_before, source[tree.order], flipped, shape, tree, counts, *measures)


def _first_facing(low: Floats, upward: Bools, starts: Ints) -> Floats:
    """For each mesh and axis, (3, n): how far above its lowest point the lowest of the `upward` triangles starts."""
    first, lowest = (np.minimum.reduceat(each, starts, axis=1) for each in (np.where(upward, low, np.inf), low))
    depths: Floats = first - lowest
    return depths


def _triangle_boxes(vertices: Floats, corners: Ints) -> tuple[Floats, Floats]:
    points = vertices.astype(np.float32).take(corners, axis=1)
    return points.min(axis=1), points.max(axis=1)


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
