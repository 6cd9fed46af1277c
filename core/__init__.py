"""Collision detection on arrays of pairs, with NumPy alone."""

from .contacts import Contacts
from .dispatch import register
from .motion.impacts import Impacts
from .motion.queries import (
    deforming_impact,
    edge_edge_impact,
    poses_between,
    snapshots,
    swept_bounds,
    swept_shapes,
    time_of_impact,
    vertex_face_impact,
)
from .posed import Posed
from .queries import intersects, signed_distance
from .shapes import Box, Capsule, Cone, Convex, Cylinder, Hull, Mesh, Shape, Sphere

__all__ = [
    "Box",
    "Capsule",
    "Cone",
    "Contacts",
    "Convex",
    "Cylinder",
    "Hull",
    "Impacts",
    "Mesh",
    "Posed",
    "Shape",
    "Sphere",
    "deforming_impact",
    "edge_edge_impact",
    "intersects",
    "poses_between",
    "register",
    "signed_distance",
    "snapshots",
    "swept_bounds",
    "swept_shapes",
    "time_of_impact",
    "vertex_face_impact",
]
