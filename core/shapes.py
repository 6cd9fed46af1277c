"""The shapes that queries take."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, Ints


class Shape:
    """A shape in its own frame. Shapes never change, and are equal only to themselves."""


class Mesh(Shape):
    """A triangle surface: concave, open or unwelded. Its closed, outward-facing shells are solid."""

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike) -> None:
        self.vertices: Floats = np.array(vertices, dtype=np.float64)
        self.triangles: Ints = np.array(triangles, dtype=np.int32)
