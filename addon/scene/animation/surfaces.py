"""The changing meshes of deforming objects."""

import zlib
from weakref import WeakValueDictionary

import bpy
import numpy as np

from ....core.base.arrays import Ints
from ....core.base.messages import Message
from ....core.level.sweep.animation import Surface
from ....core.shapes import Mesh
from ..meshes import BrokenMeshError, mesh_of, read_triangles, read_vertices


class SurfaceReader:
    """Keeps one triangulation while the faces stay the same: Blender's own changes as a polygon bends."""

    def __init__(self) -> None:
        self._triangulations: WeakValueDictionary[tuple[Mesh, int, int, int], Ints] = WeakValueDictionary()

    def read(self, evaluated: bpy.types.Object, base: Mesh) -> Surface | None:
        """The object's surface now, or None if that is `base`. The first call for a base must see it unchanged."""
        vertices = read_vertices(evaluated)
        if not np.isfinite(vertices).all():
            raise BrokenMeshError(Message("its mesh gets coordinates that are NaN or infinite"))
        key = base, len(vertices), *_fingerprint(evaluated)
        triangles = self._triangulations.get(key)
        if triangles is None:
            triangles = read_triangles(evaluated)
            if len(vertices) == len(base.vertices) and np.array_equal(triangles, base.triangles):
                triangles = base.triangles
            self._triangulations[key] = triangles
        if triangles is base.triangles and np.array_equal(vertices, base.vertices):
            return None
        return Surface(vertices, triangles)


def has_faces(evaluated: bpy.types.Object) -> bool:
    with mesh_of(evaluated) as data:
        return bool(data.polygons)


def _fingerprint(evaluated: bpy.types.Object) -> tuple[int, int]:
    with mesh_of(evaluated) as data:
        corners = np.empty(len(data.loops), dtype=np.int32)
        if len(corners):
            data.attributes[".corner_vert"].data.foreach_get("value", corners)  # type: ignore[attr-defined]
        return len(data.polygons), zlib.crc32(corners.data)
