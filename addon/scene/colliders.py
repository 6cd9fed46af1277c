"""The shapes that a physics engine makes of a mesh."""

import numpy as np

from ...core import shapes
from ...core.base.arrays import Floats, chunks
from ...core.level.options import StandIn
from ...core.shapes import Mesh, Shape

# A face thinner than this share of its length has a normal that is mostly rounding error.
SLIVER = 1e-3
# Dents shallower than this share of the mesh's size come from rounding, or from quads that are not quite flat.
DENT = 1e-3
# Distances from vertices to faces, worked out at once and in all. Past that, an even sample of faces is tried.
CHUNK_DISTANCES = 500_000
MAX_DISTANCES = 50_000_000


def rigid_body_shape(kind: str, mesh: Mesh) -> StandIn | Shape:
    """Blender sizes a primitive from the mesh's bounds, but centres it on the object's origin."""
    half = np.ptp(mesh.vertices, axis=0) / 2
    radius, half_height = float(half[:2].max()), float(half[2])
    match kind:
        case "BOX":
            return shapes.Box(half)
        case "SPHERE":
            return shapes.Sphere(float(half.max()))
        case "CAPSULE":
            return shapes.Capsule(radius, max(half_height - radius, 0.0))
        case "CYLINDER":
            return shapes.Cylinder(radius, half_height)
        case "CONE":
            return shapes.Cone(radius, half_height)
        case "CONVEX_HULL":
            return StandIn.HULL
    return StandIn.MESH


def is_convex(mesh: Mesh) -> bool:
    """Whether no face has vertices on both of its sides, whichever way it is wound."""
    points = mesh.vertices[np.unique(mesh.triangles)]
    stride = len(points) * len(mesh.triangles) // MAX_DISTANCES + 1
    normals, levels = _planes(mesh.vertices[mesh.triangles[::stride]])
    dent = DENT * np.ptp(points, axis=0).max()
    for rows in chunks(len(normals), CHUNK_DISTANCES // len(points) + 1):
        heights = points @ normals[rows].T - levels[rows]
        if ((heights.max(axis=0) > dent) & (heights.min(axis=0) < -dent)).any():
            return False
    return True


def _planes(corners: Floats) -> tuple[Floats, Floats]:
    edges = corners - np.roll(corners, 1, axis=1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    lengths = np.linalg.norm(normals, axis=1)
    sound = lengths > SLIVER * np.square(edges).sum(axis=2).max(axis=1)
    normals = normals[sound] / lengths[sound, None]
    return normals, (normals * corners[sound, 0]).sum(axis=1)
