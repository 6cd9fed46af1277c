"""Axis-aligned boxes around shapes, without building their trees."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Floats, offsets, weighted_chunks
from ..base.validation import LARGEST
from . import Convex, Mesh, Shape
from .table import ShapeTable

_VERTICES_AT_ONCE = 100_000
_known: WeakKeyDictionary[Shape, Floats] = WeakKeyDictionary()


def local_boxes(shapes: Sequence[Shape]) -> Floats:
    """The centre and the half size of the box around each shape, in its own frame, (n, 6)."""
    places = {shape: place for place, shape in enumerate(dict.fromkeys(shapes))}
    new = [shape for shape in places if shape not in _known]
    if convex := [shape for shape in new if not isinstance(shape, Mesh)]:
        table = ShapeTable(convex)
        halves = np.where(table.is_a(Convex), table.size + table.radius, LARGEST)  # Other kinds may lie anywhere.
        _known.update(zip(convex, np.vstack([table.centre, halves]).T, strict=True))
    meshes = [shape for shape in new if isinstance(shape, Mesh)]
    counts = np.array([len(mesh.vertices) for mesh in meshes], dtype=np.intp)
    for part in weighted_chunks(counts, _VERTICES_AT_ONCE):
        vertices = np.ascontiguousarray(np.concatenate([mesh.vertices for mesh in meshes[part]]).T)
        low, high = (end.reduceat(vertices, offsets(counts[part])[:-1], axis=1) for end in (np.minimum, np.maximum))
        _known.update(zip(meshes[part], np.vstack([low + high, high - low]).T / 2, strict=True))
    boxes: Floats = np.array([_known[shape] for shape in places]).reshape(-1, 6)[[places[shape] for shape in shapes]]
    return boxes


def world_boxes(local: Floats, poses: Floats) -> tuple[Floats, Floats]:
    """The low and the high corner of a box around each of `local_boxes` in its pose, (n, 3)."""
    centres = np.einsum("nij,nj->ni", poses[:, :3, :3], local[:, :3]) + poses[:, :3, 3]
    halves = np.einsum("nij,nj->ni", np.abs(poses[:, :3, :3]), local[:, 3:])
    return centres - halves, centres + halves
