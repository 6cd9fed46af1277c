"""The queries on shapes at rest.

Each of `a` and `b` is one shape or a sequence of n, of any mix of kinds. Each pose is (4, 4) or (n, 4, 4): any
affine matrix, with its translation in the last column. Bad input raises a `ValueError` that names argument and row.
"""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from . import dispatch
from .base.arrays import Bools
from .shapes import Shape
from .shapes.posed import posed_pairs
from .shapes.results import Contacts


def intersects(a: Shape | Iterable[Shape], pose_a: ArrayLike, b: Shape | Iterable[Shape], pose_b: ArrayLike) -> Bools:
    """Whether each pair shares a point, (n,). A pair that cannot be decided gives true."""
    return dispatch.hits(*posed_pairs(a, pose_a, b, pose_b))


def signed_distance(
    a: Shape | Iterable[Shape], pose_a: ArrayLike, b: Shape | Iterable[Shape], pose_b: ArrayLike
) -> Contacts:
    """Each pair's gap, or minus the depth of its overlap, with the points and the normal that go with it."""
    return dispatch.contacts(*posed_pairs(a, pose_a, b, pose_b))
