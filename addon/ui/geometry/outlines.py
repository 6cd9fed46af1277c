"""The few edges that show a mesh's form."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ....core.base.arrays import Floats, Ints, run_starts
from ....core.convex.hull import Surface
from ....core.convex.surface import tessellate
from ....core.level.findings import Side
from ....core.mesh.convexity import Proxy
from ....core.shapes import Mesh, Shape

# An edge is drawn where its faces meet at more than the first of these angles that gives a readable outline.
CREASE_DEGREES = 25.0, 1.0
FEWEST_EDGES = 3
# Past this a mesh is outlined by its box: finding creases would stall the window, and they would read as a blot.
MAX_TRIANGLES = 30_000
ROUNDNESS = 0.02  # How far the faces of a round shape may lie inside it, as a fraction of its radius.

_CORNERS = np.array([[(corner >> axis) & 1 for axis in range(3)] for corner in range(8)], dtype=bool)
_BOX_EDGES = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])

_boxes: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()
_outlines: WeakKeyDictionary[Mesh, Floats] = WeakKeyDictionary()


def placed(points: Floats, pose: Floats) -> Floats:
    moved: Floats = points @ pose[:3, :3].T + pose[:3, 3]
    return moved


def box_of(mesh: Mesh) -> Floats:
    """The edges of a mesh's bounding box: (12, 2, 3)."""
    if mesh not in _boxes:
        _boxes[mesh] = np.where(_CORNERS, mesh.vertices.max(axis=0), mesh.vertices.min(axis=0))[_BOX_EDGES]
    return _boxes[mesh]


def coarse_surface(shape: Shape) -> Surface:
    return tessellate(shape, ROUNDNESS * getattr(shape, "radius", 1.0))


def outline_of(mesh: Mesh) -> Floats:
    """A mesh's rims and creases: (n, 2, 3)."""
    if mesh not in _outlines:
        if isinstance(mesh, Proxy):
            # A round stand-in may have been checked far more finely than is worth drawing.
            creases = _creases(*coarse_surface(mesh.shape), CREASE_DEGREES[-1:])
        else:
            creases = _creases(mesh.vertices, mesh.triangles, CREASE_DEGREES)
        _outlines[mesh] = box_of(mesh) if creases is None else creases
    return _outlines[mesh]


def outline(side: Side) -> Floats:
    return placed(outline_of(side.mesh), side.pose)


def surface(side: Side) -> Floats:
    """A body's triangles, or none if they are too many to shade: (n, 3, 3)."""
    if len(side.mesh.triangles) > MAX_TRIANGLES:
        return np.empty((0, 3, 3))
    return placed(side.mesh.vertices, side.pose)[side.mesh.triangles]


def _creases(vertices: Floats, triangles: Ints, angles: Sequence[float]) -> Floats | None:
    if len(triangles) > MAX_TRIANGLES:
        return None
    points, welded = np.unique(vertices, axis=0, return_inverse=True)
    edges, flatness = _edge_flatness(points, welded.reshape(-1)[triangles])
    for degrees in angles:
        sharp = edges[flatness < np.cos(np.radians(degrees))]
        if len(sharp) >= FEWEST_EDGES:
            creases: Floats = points[sharp]
            return creases
    return None


def _edge_flatness(points: Floats, triangles: Ints) -> tuple[Ints, Floats]:
    """Each distinct edge, and the cosine of the angle between its two faces; 0 unless it has just two."""
    corners = points[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    has_area = lengths > 0
    normals = normals[has_area] / lengths[has_area, None]

    ends = np.sort(triangles[has_area][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    keys = ends[:, 0] * len(points) + ends[:, 1]
    order = np.argsort(keys)
    starts = run_starts(keys[order])
    paired = np.diff(starts, append=len(keys)) == 2
    first, second = order[starts], order[starts + paired]
    # The absolute value overlooks flipped faces.
    cosines = np.abs(np.einsum("ij,ij->i", normals[first // 3], normals[second // 3]))
    return ends[first], np.where(paired, cosines, 0.0)
