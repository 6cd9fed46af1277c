"""Unit vectors that stay well defined, and accurate, when what they come from is degenerate."""

import numpy as np

from ..arrays import Floats
from ..vectors import cross, dot

# Added to squared lengths before dividing by them: too small to matter, too large to overflow a quotient.
TINY = 1e-240


def direction_of(vectors: Floats) -> Floats:
    """Unit vectors; Z for a vector too short to have a direction."""
    squares = dot(vectors, vectors)
    null = squares <= TINY
    if null.any():
        vectors = vectors * ~null
        vectors[2] += null
        squares = squares + null
    return vectors / np.sqrt(squares)


def rejection(vectors: Floats, axis: Floats) -> Floats:
    """The part of each vector that is square to `axis`."""
    return vectors - axis * (dot(vectors, axis) / (dot(axis, axis) + TINY))


def normal_to(first: Floats, second: Floats) -> Floats:
    """The cross product, but square to both vectors within rounding even when they are nearly parallel."""
    return cross(first, rejection(second, first))


def perpendicular(vectors: Floats) -> Floats:
    """Some unit vector square to each vector."""
    x, y, z = vectors
    zero = np.zeros_like(x)
    return direction_of(np.where(np.abs(x) > np.abs(z), [-y, x, zero], [zero, -z, y]))
