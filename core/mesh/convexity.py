"""Meshes that are convex shapes, and so have exact answers."""

from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..shapes import Hull, Mesh, Shape
from ..shapes.posed import Posed, shape_table
from .instances import MeshInstances

_hulls: WeakKeyDictionary[Mesh, Hull] = WeakKeyDictionary()


class Proxy(Mesh):
    """The surface of a convex shape, in the same frame."""

    def __init__(self, shape: Shape, vertices: Floats, triangles: Ints) -> None:
        # A line or a point has no faces, and a mesh needs one.
        super().__init__(vertices, triangles if np.size(triangles) else [[0, len(vertices) - 1, 0]])
        self.shape = shape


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


def as_convex(instances: MeshInstances) -> Posed:
    """The same rows as convex shapes, for the dispatch table."""
    numbers, rows = np.unique(instances.mesh, return_inverse=True)
    table, ids = shape_table("meshes", [_shape_of(instances.store.meshes[number]) for number in numbers.tolist()])
    return Posed(table, ids[rows], instances.linear, instances.origin)


def _shape_of(mesh: Mesh) -> Shape:
    if isinstance(mesh, Proxy):
        return mesh.shape
    return hull_of(mesh)
