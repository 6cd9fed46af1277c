"""A batch of shapes with their poses: what every kernel takes, one row for each pair."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats, Ints, groups
from ..base.vectors import dot, mul, mul_transposed
from . import Mesh, Shape, Sphere, support
from .table import ShapeTable

# A pose whose squared scales and shears differ by less than this, relatively, keeps a sphere round.
# It is the rounding of a float32 rotation, and changes a radius by half as much.
ROUND_ENOUGH = 4e-7
_POINT = ShapeTable([Sphere(0.0)])


class Posed:
    """n shapes and their poses. Taking rows and changing poses are cheap: both share the table of shapes.

    Attributes
    ----------
    table : ShapeTable
    ids : (n,) int
        Row i holds `table.shapes[ids[i]]`.
    linear, origin : (3, 3, n) and (3, n) float
        The poses, component-major: `linear[:, j]` is where a shape's axis j goes.
    """

    def __init__(self, table: ShapeTable, ids: Ints, linear: Floats, origin: Floats) -> None:
        self.table, self.ids, self.linear, self.origin = table, ids, linear, origin

    @classmethod
    def of(cls, table: ShapeTable, ids: Ints, linear: Floats, origin: Floats, count: int) -> Posed:
        """From arrays with one row or `count`. They are not copied until rows are taken."""
        linear, origin = np.broadcast_to(linear, (3, 3, count)), np.broadcast_to(origin, (3, count))
        return cls(table, np.broadcast_to(ids, count), linear, origin)

    @classmethod
    def points(cls, positions: Floats) -> Posed:
        """Spheres without a radius, at (3, n) places."""
        return cls.of(_POINT, np.zeros(1, dtype=np.intp), np.eye(3)[..., None], positions, positions.shape[1])

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | slice) -> Posed:
        """Some rows, by slice or index array."""
        return Posed(self.table, self.ids[rows], _columns(self.linear, rows), _columns(self.origin, rows))

    @property
    def shapes(self) -> list[Shape]:
        """Each row's shape."""
        return [self.table.shapes[index] for index in self.ids.tolist()]

    @property
    def poses(self) -> Floats:
        """Each row's pose, (n, 4, 4)."""
        return matrices_of(self.linear, self.origin)

    @property
    def distinct_linear(self) -> Floats:
        """`linear`, or its first row alone if all rows share it: (3, 3, n) or (3, 3, 1)."""
        return self.linear[..., :1] if _is_shared(self.linear) else self.linear

    def is_a(self, *kinds: type) -> Bools:
        """Which rows hold one of these kinds."""
        return self.table.is_a(*kinds)[self.ids]

    @property
    def size(self) -> Floats:
        """Half extents of each convex shape's core in its own frame, (3, n)."""
        return self.table.size.take(self.ids, axis=1)

    @cached_property
    def centre(self) -> Floats:
        """The middle of the box around each convex shape, (3, n)."""
        return self.origin + self.centre_offset

    @property
    def centre_offset(self) -> Floats:
        """From each origin to `centre`."""
        if not self.table.off_centre:
            return np.zeros(self.origin.shape)
        return mul(self.linear, self.table.centre.take(self.ids, axis=1))

    @cached_property
    def bounding_radius(self) -> Floats:
        """No point of a convex shape is farther than this from its `centre`, (n,)."""
        extents = self.size + self.table.radius[self.ids]
        return dot(np.sqrt(dot(self.linear, self.linear)), extents)

    @cached_property
    def radii(self) -> tuple[Floats, Floats]:
        """The radius of spheres and capsules: in the world where it stays round, else in their own frame."""
        radius = self.table.radius.take(self.ids)
        if not radius.any():
            return radius, radius
        linear = self.distinct_linear
        x, y, z = linear.transpose(1, 0, 2)
        squares = np.einsum("ijn,ijn->jn", linear, linear)
        mean = (squares[0] + squares[1] + squares[2]) / 3
        uneven = squares.max(axis=0) - squares.min(axis=0)
        for first, second in (x, y), (y, z), (z, x):
            np.maximum(uneven, np.abs(np.einsum("in,in->n", first, second)), out=uneven)
        is_round = uneven <= ROUND_ENOUGH * mean
        return radius * (np.sqrt(mean) * is_round), radius * ~is_round

    @cached_property
    def cores(self) -> Cores:
        """The shapes about their centres, less the radius `radii[0]`."""
        stretched = self.radii[1]
        return Cores(self.table, self.ids, self.linear, stretched if stretched.any() else None)

    def support(self, directions: Floats) -> Floats:
        """The farthest point of each convex shape along its direction, in the world: (3, n) to (3, n)."""
        return self.centre + self.cores.support(directions) + support.ball(self.radii[0], directions)


class Cores:
    """The input of GJK and EPA: convex shapes relative to their centres, without their rounding radii."""

    def __init__(self, table: ShapeTable, ids: Ints, linear: Floats, stretched_radius: Floats | None) -> None:
        self.table, self.ids, self.linear, self.stretched_radius = table, ids, linear, stretched_radius
        self.slots = table.slot[ids]
        self.families = list(groups(table.family[ids])) if len(table.supports) > 1 else [(0, ids)]

    def __getitem__(self, rows: Ints) -> Cores:
        radius = None if self.stretched_radius is None else self.stretched_radius[rows]
        return Cores(self.table, self.ids[rows], _columns(self.linear, rows), radius)

    def support(self, directions: Floats) -> Floats:
        local = mul_transposed(self.linear, directions)
        if len(self.families) == 1:
            points = self.table.supports[self.families[0][0]](self.slots, local)
        else:
            points = np.empty(local.shape)
            for family, rows in self.families:
                points[:, rows] = self.table.supports[family](self.slots[rows], local.take(rows, axis=1))
        if self.stretched_radius is not None:
            points = points + support.ball(self.stretched_radius, local)
        return mul(self.linear, points)


def matrices_of(linear: Floats, origin: Floats) -> Floats:
    """The (n, 4, 4) poses with these linear parts, (3, 3, n), and origins, (3, n)."""
    poses = np.zeros((origin.shape[1], 4, 4))
    poses[:, :3, :3], poses[:, :3, 3], poses[:, 3, 3] = linear.transpose(2, 0, 1), origin.T, 1.0
    return poses


def _is_shared(array: Floats) -> bool:
    return array.strides[-1] == 0


def _columns(array: Floats, rows: Ints | slice) -> Floats:
    if isinstance(rows, slice) and _is_shared(array):
        return array[..., rows]
    # `take` is the quicker, but would first copy the whole of an array that is not contiguous.
    if isinstance(rows, slice) or not array.flags.c_contiguous:
        return np.ascontiguousarray(array[..., rows])
    return array.take(rows, axis=-1)


def shape_table(name: str, shapes: Shape | Iterable[Shape]) -> tuple[ShapeTable, Ints]:
    """The distinct shapes in a query's argument, and each row's id."""
    ids: Ints
    if isinstance(shapes, Shape):
        distinct, ids = [shapes], np.zeros(1, dtype=np.intp)
    else:
        distinct, ids = _distinct(name, shapes)
    table = ShapeTable(distinct)
    if any(issubclass(kind, Mesh) for kind in table.kinds):
        # A mesh may hold whatever Blender can store, so that a level can name it, but kernels square coordinates.
        huge = [isinstance(shape, Mesh) and np.abs(shape.vertices).max() > validation.LARGEST for shape in distinct]
        validation.reject(name, np.array(huge)[ids], f"has a vertex beyond {validation.LARGEST:g}")
    return table, ids


def _distinct(name: str, shapes: Iterable[Shape]) -> tuple[list[Shape], Ints]:
    if not isinstance(shapes, Iterable):
        raise ValueError(f"{name} must be a shape or a sequence of shapes, not {type(shapes).__name__}")
    listed = list(shapes)
    identities = np.fromiter(map(id, listed), dtype=np.uintp, count=len(listed))
    _, first, ids = np.unique(identities, return_index=True, return_inverse=True)
    order = np.argsort(first)  # By first appearance, so that nothing depends on addresses in memory.
    distinct = [listed[row] for row in first[order].tolist()]
    ids = np.argsort(order)[ids]
    if not all(issubclass(kind, Shape) for kind in set(map(type, distinct))):
        validation.reject(
            name,
            np.array([not isinstance(shape, Shape) for shape in listed]),
            "is not a shape (one of your own must subclass Convex)",
        )
    return distinct, ids


def posed_pairs(
    a: Shape | Iterable[Shape], pose_a: ArrayLike, b: Shape | Iterable[Shape], pose_b: ArrayLike
) -> tuple[Posed, Posed]:
    """Check a query's arguments, and bring them to the same number of rows."""
    (table_a, ids_a), (table_b, ids_b) = shape_table("a", a), shape_table("b", b)
    linear_a, origin_a = validation.split_poses("pose_a", pose_a)
    linear_b, origin_b = validation.split_poses("pose_b", pose_b)
    count = validation.common_length(a=len(ids_a), pose_a=origin_a.shape[1], b=len(ids_b), pose_b=origin_b.shape[1])
    return (
        Posed.of(table_a, ids_a, linear_a, origin_a, count),
        Posed.of(table_b, ids_b, linear_b, origin_b, count),
    )
