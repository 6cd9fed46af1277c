"""Meshes that are convex shapes, and so have exact answers."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Bools, Floats, Ints, max_by_group
from ..base.vectors import length
from ..convex.hull import convex_hulls
from ..convex.surface import tessellate
from ..shapes import Hull, Mesh, Shape
from ..shapes.posed import Posed, shape_table
from ..shapes.table import ShapeTable
from .instances import MeshInstances
from .queries import closest_point
from .store import MeshStore

_SAG = 1e-3  # How closely `surfaces_of` follows a curved shape, as a fraction of its size.
_hulls: WeakKeyDictionary[Mesh, Hull] = WeakKeyDictionary()


class Proxy(Mesh):
    """The surface of a convex shape, in the same frame."""

    def __init__(self, shape: Shape, vertices: Floats, triangles: Ints) -> None:
        # A line or a point has no faces, and a mesh needs one.
        super().__init__(vertices, triangles if np.size(triangles) else [[0, len(vertices) - 1, 0]])
        self.shape = shape


def surfaces_of(shapes: Sequence[Shape]) -> list[Mesh]:
    """Each mesh as it is, and each convex shape as a `Proxy`, which its copies share."""
    convex = ShapeTable([shape for shape in dict.fromkeys(shapes) if not isinstance(shape, Mesh)])
    sags = _SAG * (length(convex.size) + convex.radius)
    made = {shape: Proxy(shape, *tessellate(shape, sag)) for shape, sag in zip(convex.shapes, sags, strict=True)}
    return [shape if isinstance(shape, Mesh) else made[shape] for shape in shapes]


def used_vertices(mesh: Mesh) -> Floats:
    """The vertices less the loose ones, which are not drawn."""
    return mesh.vertices[np.bincount(mesh.triangles.ravel(), minlength=len(mesh.vertices)) > 0]


def hull_of(mesh: Mesh) -> Hull:
    return _hulls.get(mesh) or _hulls.setdefault(mesh, Hull(used_vertices(mesh)))


def is_proxy(instances: MeshInstances) -> Bools:
    numbers, rows = np.unique(instances.mesh, return_inverse=True)
    return np.array([isinstance(instances.store.meshes[number], Proxy) for number in numbers.tolist()], dtype=bool)[
        rows
    ]


def is_convex(instances: MeshInstances) -> Bools:
    return instances.store.convex[instances.mesh] | is_proxy(instances)


def concavity(meshes: Sequence[Mesh]) -> Floats:
    """How far each mesh's faces lie within its convex hull at most: zero for a convex solid."""
    store, depths = MeshStore(), np.zeros(len(meshes))
    numbers = store.add(meshes)
    rows = np.flatnonzero(~store.convex[numbers])
    concave = [meshes[row] for row in rows.tolist()]
    hulls = [Proxy(mesh, *hull) for mesh, hull in zip(concave, convex_hulls(map(used_vertices, concave)), strict=True)]
    unmoved = np.broadcast_to(np.eye(4), (len(rows), 4, 4))
    own, around = (MeshInstances.at(store, each, unmoved) for each in (numbers[rows], store.add(hulls)))
    owner, triangles = store.triangles_of(own.mesh)
    gaps = closest_point(around, owner, own.corners(owner, triangles).mean(axis=1)).distance
    depths[rows] = max_by_group(owner, gaps, len(rows), 0)
    return depths


def as_convex(instances: MeshInstances) -> Posed:
    """The same rows as convex shapes, for the dispatch table."""
    return as_posed(instances, hulls=True)


def as_posed(instances: MeshInstances, *, hulls: bool = False) -> Posed:
    """The same rows for the dispatch table: a proxy as its shape, and a mesh as itself or its hull."""
    numbers, rows = np.unique(instances.mesh, return_inverse=True)
    meshes = [instances.store.meshes[number] for number in numbers.tolist()]
    shapes = [mesh.shape if isinstance(mesh, Proxy) else hull_of(mesh) if hulls else mesh for mesh in meshes]
    table, ids = shape_table("meshes", shapes)
    return Posed(table, ids[rows], instances.linear, instances.origin)
