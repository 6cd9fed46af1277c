"""Arithmetic on component-major vectors, (3, ...), which NumPy handles faster than (..., 3)."""

from functools import reduce
from operator import iadd

import numpy as np

from .arrays import Floats

_MANY = 500  # Vectors. For fewer, `einsum` saves calls; for more, its loops are the slower.


def dot(a: Floats, b: Floats) -> Floats:
    product: Floats = a[0] * b[0]
    product += a[1] * b[1]
    product += a[2] * b[2]
    return product


def cross(a: Floats, b: Floats) -> Floats:
    first = a[1] * b[2]
    product = np.empty((3, *first.shape), dtype=first.dtype)
    np.subtract(first, a[2] * b[1], out=product[0])
    np.subtract(a[2] * b[0], a[0] * b[2], out=product[1])
    np.subtract(a[0] * b[1], a[1] * b[0], out=product[2])
    return product


def length(a: Floats) -> Floats:
    return np.sqrt(dot(a, a))


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and zero where `bottom` is."""
    return top / np.where(bottom == 0, np.inf, bottom)


def unit(a: Floats) -> Floats:
    """Unit vectors; a zero vector stays zero."""
    return ratio(a, length(a))


def mul(matrices: Floats, vectors: Floats) -> Floats:
    """Each vector times its matrix. Matrices are (3, j, n); vectors are (j, n), or (j, k, n) for k to a matrix."""
    if vectors.shape[-1] < _MANY:
        product: Floats = np.einsum("ijn,jn->in" if vectors.ndim == 2 else "ijn,jkn->ikn", matrices, vectors)
        return product
    columns = matrices.swapaxes(0, 1) if vectors.ndim == 2 else matrices.swapaxes(0, 1)[:, :, None]
    return reduce(iadd, map(np.multiply, columns, vectors))


def mul_transposed(matrices: Floats, vectors: Floats) -> Floats:
    """Each vector, (3, n), times the transpose of its matrix: a world direction in a shape's frame."""
    return mul(matrices.swapaxes(0, 1), vectors)


def largest_stretch(matrices: Floats) -> Floats:
    """At least the largest singular value, by Gershgorin's bound; exactly that where there is no shear."""
    gram = mul(matrices.transpose(1, 0, 2), matrices)
    stretch: Floats = np.sqrt(np.abs(gram).sum(axis=0).max(axis=0))
    return stretch


def closest_fraction(offsets: Floats, edges: Floats) -> Floats:
    """The closest point on each edge, as a fraction of it, to a point at this offset from its start."""
    return np.minimum(np.maximum(ratio(dot(offsets, edges), dot(edges, edges)), 0.0), 1.0)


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
    """The part of each vector that is perpendicular to `axis`."""
    return vectors - axis * (dot(vectors, axis) / (dot(axis, axis) + TINY))


def normal_to(first: Floats, second: Floats) -> Floats:
    """The cross product, perpendicular to both vectors within rounding even when they are nearly parallel."""
    return cross(first, rejection(second, first))


def perpendicular(vectors: Floats) -> Floats:
    """Some unit vector perpendicular to each vector."""
    x, y, z = vectors
    zero = np.zeros_like(x)
    return direction_of(np.where(np.abs(x) > np.abs(z), [-y, x, zero], [zero, -z, y]))
