"""Turns what a caller passed into arrays, or says which argument and row are wrong."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Floats, Ints

# Kernels raise a size times a scale to the fourth power, which must not overflow.
LARGEST = 1e30
# Inverting or composing poses leaves rounding, at worst float32's, in their last row.
LAST_ROW_ROUNDING = 1e-6
LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])


def reject(name: str, wrong: Bools, fault: str) -> None:
    """Raise for the first row of `wrong`, (n, ...), that holds a true value."""
    if wrong.any():
        raise ValueError(f"{name}: row {np.argwhere(wrong)[0, 0]} {fault}")


def numbers(name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a regular array of numbers") from error
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name} values")
    return array


def rows(name: str, value: ArrayLike, shape: tuple[int, ...], largest: float = LARGEST) -> Floats:
    """Finite float64 rows, (n, *shape). An array of just `shape` is one row."""
    with np.errstate(over="ignore"):  # A wider float may become infinite, which is reported below.
        array = numbers(name, value).astype(np.float64, copy=False)
    if array.shape in (shape, (0,)):
        array = array.reshape(-1, *shape)
    if array.shape[1:] != shape or array.ndim == 0:
        raise ValueError(f"{name} must have shape ({', '.join(map(str, ('n', *shape)))}), not {array.shape}")
    # One pass clears nearly all input: no number is larger than the root of the sum of squares.
    flat = array.ravel("K")
    if not math.sqrt(np.einsum("i,i", flat, flat)) <= largest:
        reject(name, ~np.isfinite(array), "holds NaN or infinity")
        reject(name, np.abs(array) > largest, f"holds a number beyond {largest:g}")
    return array


def points(name: str, value: ArrayLike, largest: float = LARGEST) -> Floats:
    """At least one point, (n, 3)."""
    array = rows(name, value, (3,), largest)
    if not len(array):
        raise ValueError(f"{name} is empty: at least one point is needed")
    return array


def sizes(name: str, value: ArrayLike) -> Floats:
    """Lengths that are not negative, (n,)."""
    array = rows(name, value, ())
    reject(name, array < 0, "is negative")
    return array


def limits(name: str, value: ArrayLike) -> Floats:
    """As `sizes`, but infinity is allowed."""
    array = numbers(name, value).astype(np.float64)
    return np.where(array > LARGEST, np.inf, sizes(name, np.minimum(array, LARGEST)))


def size(name: str, value: float) -> float:
    array = numbers(name, value)
    if array.ndim or not 0 <= float(array) <= LARGEST:
        raise ValueError(f"{name} must be one finite number that is not negative (at most {LARGEST:g}), not {value}")
    return float(array)


def poses(name: str, value: ArrayLike) -> Floats:
    """Affine matrices, (n, 4, 4)."""
    return _affine(name, value)[0]


def split_poses(name: str, value: ArrayLike) -> tuple[Floats, Floats]:
    """Views of the linear parts, (3, 3, n), and origins, (3, n). Poses that only translate share one linear part."""
    array, varies = _affine(name, value)
    matrix = array.transpose(1, 2, 0)
    return matrix[:3, :3] if varies[:3, :3].any() else matrix[:3, :3, :1], matrix[:3, 3]


def _affine(name: str, value: ArrayLike) -> tuple[Floats, Bools]:
    """The matrices, and which of their (4, 4) entries are not the same in all."""
    array = rows(name, value, (4, 4))
    # Sixteen flags are two words, and NumPy merges words many times faster than it does short rows of flags.
    words = np.not_equal(array[1:], array[:-1], order="C").reshape(-1, 16).view(np.uint64)
    varies = np.array([np.bitwise_or.reduce(half) for half in words.T]).view(bool).reshape(4, 4)
    last_rows = array[:, 3] if varies[3].any() else array[:1, 3]
    fault = "is not affine: a pose ends in the row (0, 0, 0, 1), with its translation in the last column"
    reject(name, np.abs(last_rows - LAST_ROW) > LAST_ROW_ROUNDING, fault)
    return array, varies


def triangles(name: str, value: ArrayLike, vertex_count: int) -> Ints:
    """At least one triple of vertex indices, (t, 3) int32, as a copy."""
    array = numbers(name, value)
    if not array.size:
        raise ValueError(f"{name} is empty: at least one triangle is needed")
    if array.ndim != 2 or array.shape[1] != 3:
        raise ValueError(f"{name} must have shape (n, 3), not {array.shape}")
    if array.dtype.kind == "f":
        reject(name, array != np.floor(array), "holds an index that is not a whole number")
    if array.min() < 0 or array.max() >= vertex_count:
        reject(name, (array < 0) | (array >= vertex_count), f"holds an index out of range for {vertex_count} vertices")
    return np.array(array, dtype=np.int32, order="C")


def common_length(**lengths: int) -> int:
    """The number of rows in a query whose arguments have these lengths. One row serves every pair."""
    several = {name: length for name, length in lengths.items() if length != 1}
    if len(set(several.values())) > 1:
        listed = ", ".join(f"{name} has {length}" for name, length in several.items())
        raise ValueError(f"the arguments must have one row, or the same number of rows: {listed}")
    return next(iter(several.values()), 1)
