"""Collision detection on arrays of pairs, with NumPy alone."""

from .contacts import Contacts
from .dispatch import register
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
    "Mesh",
    "Posed",
    "Shape",
    "Sphere",
    "intersects",
    "register",
    "signed_distance",
]
