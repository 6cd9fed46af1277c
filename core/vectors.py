"""Arithmetic on component-major vectors, (3, ...), which NumPy handles faster than (..., 3)."""

import numpy as np

from .arrays import Floats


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


def turned(matrices: Floats, vectors: Floats) -> Floats:
    """Each vector times its matrix. Matrices are (3, 3, n); vectors are (3, n), or (3, k, n) for k to a matrix."""
    if vectors.ndim == 3:
        matrices = matrices[:, :, None]
    return dot(matrices.swapaxes(0, 1), vectors)
