"""The shapes that a physics engine makes of a mesh."""

import numpy as np

from ...core import shapes
from ...core.level.options import StandIn
from ...core.shapes import Mesh, Shape


def rigid_body_shape(kind: str, mesh: Mesh) -> StandIn | Shape:
    """A rigid body's shape. Blender sizes a primitive from the mesh's bounds, but centres it on the origin."""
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
