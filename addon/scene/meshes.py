"""Evaluated meshes as arrays, in their own frame and in Blender units."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ...core.base.arrays import Floats, Ints
from ...core.base.messages import Message
from ...core.shapes import Mesh

NAN_MESH = Message("its mesh has coordinates that are NaN or infinite")


class BrokenMeshError(ValueError):
    """The mesh cannot be checked. The message completes "could not check it, since ..."."""


class MeshPool:
    """Gives equal geometry the same `Mesh`, for as long as that is in use, so that its tree is built once."""

    def __init__(self) -> None:
        self._meshes: WeakValueDictionary[tuple[int, bytes], Mesh] = WeakValueDictionary()

    def read(self, evaluated: bpy.types.Object) -> Mesh | None:
        """The surface of an evaluated mesh object, or None if it has no faces."""
        with mesh_of(evaluated) as data:
            return self.read_data(data)

    def read_data(self, data: bpy.types.Mesh) -> Mesh | None:
        if not data.polygons:
            return None
        vertices, triangles = _vertices(data), _triangles(data)
        digest = hashlib.sha1(vertices.data, usedforsecurity=False)
        digest.update(triangles.data)
        key = len(vertices), digest.digest()
        mesh = self._meshes.get(key)
        if mesh is None:
            mesh = self._meshes[key] = _checked(vertices, triangles)
        return mesh


def read_vertices(evaluated: bpy.types.Object) -> Floats:
    """(n, 3) float32."""
    with mesh_of(evaluated) as data:
        return _vertices(data)


def read_triangles(evaluated: bpy.types.Object) -> Ints:
    """(n, 3) int32."""
    with mesh_of(evaluated) as data:
        return _triangles(data)


def _checked(vertices: Floats, triangles: Ints) -> Mesh:
    try:
        return Mesh(vertices, triangles)
    except ValueError:
        if np.isfinite(vertices).all():
            raise BrokenMeshError(Message("its faces use vertices that do not exist")) from None
        raise BrokenMeshError(NAN_MESH) from None


@contextmanager
def mesh_of(evaluated: bpy.types.Object) -> Iterator[bpy.types.Mesh]:
    data = evaluated.data
    if isinstance(data, bpy.types.Mesh) and not data.is_editmode:
        yield data
        return
    # In Edit Mode the evaluated mesh is only a wrapper, and its arrays are empty.
    try:
        yield evaluated.to_mesh()
    finally:
        evaluated.to_mesh_clear()


def _vertices(data: bpy.types.Mesh) -> Floats:
    vertices = np.empty((len(data.vertices), 3), dtype=np.float32)
    if len(vertices):
        data.attributes["position"].data.foreach_get("vector", vertices.ravel())  # type: ignore[attr-defined]
    return vertices


def _triangles(data: bpy.types.Mesh) -> Ints:
    corners, faces = len(data.loops), len(data.polygons)
    triangles = np.empty((corners - 2 * faces, 3), dtype=np.int32)
    if faces and corners == 3 * faces:
        # All faces are triangles already, and an attribute is read a hundred times faster.
        data.attributes[".corner_vert"].data.foreach_get("value", triangles.ravel())  # type: ignore[attr-defined]
    elif faces:
        data.loop_triangles.foreach_get("vertices", triangles.ravel())
    return triangles
