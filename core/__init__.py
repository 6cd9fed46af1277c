"""Collision detection on arrays of pairs, with NumPy alone."""

from .ccd.queries import (
    deforming_impact,
    edge_edge_impact,
    poses_between,
    snapshots,
    swept_bounds,
    swept_shapes,
    time_of_impact,
    vertex_face_impact,
)
from .convex.fit import fit_box, fit_capsule, fit_cylinder, fit_sphere
from .convex.hull import convex_hull, convex_hulls, limited_hull
from .convex.primitives import aabbs_overlap, point_in_sphere, spheres_overlap
from .convex.sat import Separation, separating_axis, triangle_separating_axis
from .convex.surface import tessellate
from .decomposition.search import Decomposition, decompose, decompose_task
from .dispatch import register
from .queries import intersects, signed_distance
from .shapes import Box, Capsule, Cone, Convex, Cylinder, Hull, Mesh, Shape, Sphere
from .shapes.posed import Posed
from .shapes.results import Contacts, Impacts, NearestPoints, RayCasts, ShapeCasts, WorldTriangles
from .world import World

__all__ = [
    "Box",
    "Capsule",
    "Cone",
    "Contacts",
    "Convex",
    "Cylinder",
    "Decomposition",
    "Hull",
    "Impacts",
    "Mesh",
    "NearestPoints",
    "Posed",
    "RayCasts",
    "Separation",
    "Shape",
    "ShapeCasts",
    "Sphere",
    "World",
    "WorldTriangles",
    "aabbs_overlap",
    "convex_hull",
    "convex_hulls",
    "decompose",
    "decompose_task",
    "deforming_impact",
    "edge_edge_impact",
    "fit_box",
    "fit_capsule",
    "fit_cylinder",
    "fit_sphere",
    "intersects",
    "limited_hull",
    "point_in_sphere",
    "poses_between",
    "register",
    "separating_axis",
    "signed_distance",
    "snapshots",
    "spheres_overlap",
    "swept_bounds",
    "swept_shapes",
    "tessellate",
    "time_of_impact",
    "triangle_separating_axis",
    "vertex_face_impact",
]
