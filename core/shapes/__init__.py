"""The shapes that queries take. Round ones are centred on the origin and lie along Z."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Floats, Ints
from . import support

# Trees keep their boxes in float32. Whatever Blender can store is allowed.
LARGEST_VERTEX = float(np.finfo(np.float32).max)


class Shape:
    """A shape in its own frame. Shapes never change, and are equal only to themselves."""


class Convex(Shape, ABC):
    """A convex solid. To add a kind of your own, subclass this and write `support`."""

    @abstractmethod
    def support(self, directions: Floats) -> Floats:
        """For each unit direction, (n, 3), a point of the shape that lies farthest along it, (n, 3)."""


class Sphere(Convex):
    """A ball; under an uneven scale, an ellipsoid."""

    def __init__(self, radius: float) -> None:
        self.radius = validation.size("radius", radius)

    def support(self, directions: Floats) -> Floats:
        return support.ball(self.radius, directions.T).T

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.radius})"


class Box(Convex):
    """A box from `-half_extents` to `half_extents`."""

    def __init__(self, half_extents: ArrayLike) -> None:
        if (shape := validation.numbers("half_extents", half_extents).shape) != (3,):
            raise ValueError(f"half_extents must have shape (3,), not {shape}")
        self.half_extents: Floats = validation.sizes("half_extents", half_extents).copy()

    def support(self, directions: Floats) -> Floats:
        return support.box(self.half_extents[:, None], directions.T).T

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.half_extents.tolist()})"


class Axial(Convex):
    """A shape of revolution about Z."""

    def __init__(self, radius: float, half_height: float) -> None:
        self.radius = validation.size("radius", radius)
        self.half_height = validation.size("half_height", half_height)

    @property
    def half_extents(self) -> Floats:
        """Half the size of the box around the shape, leaving out a capsule's caps."""
        return np.array([self.radius, self.radius, self.half_height])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.radius}, {self.half_height})"


class Capsule(Axial):
    """All within `radius` of the segment from `-half_height` to `half_height`: the caps add to its height."""

    def support(self, directions: Floats) -> Floats:
        ends = support.box(np.array([[0.0], [0.0], [self.half_height]]), directions.T)
        return (ends + support.ball(self.radius, directions.T)).T


class Cylinder(Axial):
    """A cylinder with flat ends at `-half_height` and `half_height`."""

    def support(self, directions: Floats) -> Floats:
        return support.cylinder(self.half_extents[:, None], directions.T).T


class Cone(Axial):
    """A cone with its base at `-half_height` and its tip at `half_height`."""

    def support(self, directions: Floats) -> Floats:
        return support.cone(self.half_extents[:, None], directions.T).T


class Hull(Convex):
    """The convex hull of some points, which may be flat, collinear or repeated. Inner points only cost time."""

    def __init__(self, points: ArrayLike) -> None:
        self.points: Floats = validation.points("points", points).copy()
        self.cloud = support.Cloud(self.points)

    def support(self, directions: Floats) -> Floats:
        return self.points[self.cloud.farthest(directions.T)]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.points)} points>"


class Mesh(Shape):
    """A triangle surface: concave, open or unwelded. Its closed, outward-facing shells are solid."""

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike) -> None:
        self.vertices: Floats = validation.points("vertices", vertices, LARGEST_VERTEX).copy()
        self.triangles: Ints = validation.triangles("triangles", triangles, len(self.vertices))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.vertices)} vertices and {len(self.triangles)} triangles>"
