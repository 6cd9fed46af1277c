"""A batch of shapes with their poses: what every kernel takes, one row for each pair."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from . import validation
from .arrays import Bools, Floats, Ints, groups
from .catalogue import Catalogue
from .convex import support
from .shapes import Shape
from .vectors import dot

# A pose whose squared scales and shears differ by less than this, relatively, keeps a sphere round.
# It is the rounding of a float32 rotation, and changes a radius by half as much.
ROUND_ENOUGH = 4e-7


class Posed:
    """n shapes in place. Taking rows and posing anew are cheap: both share the catalogue of shapes.

    Attributes
    ----------
    catalogue : Catalogue
    ids : (n,) int
        Row i holds `catalogue.shapes[ids[i]]`.
    linear, origin : (3, 3, n) and (3, n) float
        The poses, component-major: `linear[:, j]` is where a shape's axis j goes.
    """

    def __init__(self, catalogue: Catalogue, ids: Ints, linear: Floats, origin: Floats) -> None:
        self.catalogue, self.ids, self.linear, self.origin = catalogue, ids, linear, origin

    @classmethod
    def of(cls, catalogue: Catalogue, ids: Ints, poses: Floats) -> Posed:
        """From poses that are known to be sound, (n, 4, 4). They are not copied until rows are taken."""
        matrix = poses.transpose(1, 2, 0)
        return cls(catalogue, ids, matrix[:3, :3], matrix[:3, 3])

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | slice) -> Posed:
        """Some rows, by slice or index array."""
        return Posed(self.catalogue, self.ids[rows], _columns(self.linear, rows), _columns(self.origin, rows))

    def at(self, linear: Floats, origin: Floats) -> Posed:
        """The same shapes in other poses."""
        return Posed(self.catalogue, self.ids, linear, origin)

    @property
    def shapes(self) -> list[Shape]:
        """Each row's shape."""
        return [self.catalogue.shapes[index] for index in self.ids.tolist()]

    @property
    def poses(self) -> Floats:
        """Each row's pose, (n, 4, 4)."""
        poses = np.zeros((len(self), 4, 4))
        poses[:, :3, :3] = self.linear.transpose(2, 0, 1)
        poses[:, :3, 3] = self.origin.T
        poses[:, 3, 3] = 1.0
        return poses

    def is_a(self, kind: type) -> Bools:
        """Which rows hold an instance of this class."""
        matches = np.array([issubclass(own, kind) for own in self.catalogue.kinds], dtype=bool)
        return matches[self.catalogue.kind[self.ids]]

    @property
    def size(self) -> Floats:
        """Half extents of each convex shape's core in its own frame, (3, n)."""
        return self.catalogue.size.take(self.ids, axis=1)

    @cached_property
    def centre(self) -> Floats:
        """The middle of the box around each convex shape, (3, n)."""
        return self.origin + self.centre_offset

    @property
    def centre_offset(self) -> Floats:
        """From each origin to `centre`."""
        if not self.catalogue.off_centre:
            return np.zeros(self.origin.shape)
        return transform(self.linear, self.catalogue.centre.take(self.ids, axis=1))

    @cached_property
    def reach(self) -> Floats:
        """No point of a convex shape is farther than this from its `centre`, (n,)."""
        extents = self.size + self.catalogue.radius[self.ids]
        return dot(np.sqrt(dot(self.linear, self.linear)), extents)

    @cached_property
    def radii(self) -> tuple[Floats, Floats]:
        """The radius of spheres and capsules: in the world where it stays round, else in their own frame."""
        radius = self.catalogue.radius[self.ids]
        if not radius.any():
            return radius, radius
        x, y, z = self.linear.transpose(1, 0, 2)
        squares = np.einsum("ijn,ijn->jn", self.linear, self.linear)
        mean = (squares[0] + squares[1] + squares[2]) / 3
        uneven = squares.max(axis=0) - squares.min(axis=0)
        for first, second in (x, y), (y, z), (z, x):
            np.maximum(uneven, np.abs(np.einsum("in,in->n", first, second)), out=uneven)
        is_round = uneven <= ROUND_ENOUGH * mean
        return radius * np.sqrt(mean) * is_round, radius * ~is_round

    @cached_property
    def cores(self) -> Cores:
        """The shapes about their centres, less the radius `radii[0]`."""
        stretched = self.radii[1]
        return Cores(self.catalogue, self.ids, self.linear, stretched if stretched.any() else None)

    def support(self, directions: Floats) -> Floats:
        """The farthest point of each convex shape along its direction, in the world: (3, n) to (3, n)."""
        return self.centre + self.cores.support(directions) + support.ball(self.radii[0], directions)


class Cores:
    """What GJK and EPA see of a batch: convex shapes about their centres, without their round margins."""

    def __init__(self, catalogue: Catalogue, ids: Ints, linear: Floats, stretched_radius: Floats | None) -> None:
        self.catalogue, self.ids, self.linear, self.stretched_radius = catalogue, ids, linear, stretched_radius
        self.slots = catalogue.slot[ids]
        self.families = list(groups(catalogue.family[ids])) if len(catalogue.supports) > 1 else [(0, ids)]

    def __getitem__(self, rows: Ints) -> Cores:
        radius = None if self.stretched_radius is None else self.stretched_radius[rows]
        return Cores(self.catalogue, self.ids[rows], _columns(self.linear, rows), radius)

    def support(self, directions: Floats) -> Floats:
        local: Floats = np.einsum("ijn,in->jn", self.linear, directions)
        if len(self.families) == 1:
            points = self.catalogue.supports[self.families[0][0]](self.slots, local)
        else:
            points = np.empty(local.shape)
            for family, rows in self.families:
                points[:, rows] = self.catalogue.supports[family](self.slots[rows], local.take(rows, axis=1))
        if self.stretched_radius is not None:
            points = points + support.ball(self.stretched_radius, local)
        return transform(self.linear, points)


def transform(linear: Floats, vectors: Floats) -> Floats:
    """Each matrix, (3, 3, n), times its vector, (3, n)."""
    product: Floats = np.einsum("ijn,jn->in", linear, vectors)
    return product


def _columns(array: Floats, rows: Ints | slice) -> Floats:
    # `take` is the quicker, but would first copy the whole of an array that is not contiguous.
    if isinstance(rows, slice) or not array.flags.c_contiguous:
        return np.ascontiguousarray(array[..., rows])
    return array.take(rows, axis=-1)


def catalogue_of(name: str, shapes: Shape | Iterable[Shape]) -> tuple[Catalogue, Ints]:
    """The distinct shapes in a query's argument, and each row's id."""
    if isinstance(shapes, Shape):
        return Catalogue([shapes]), np.zeros(1, dtype=np.intp)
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
    return Catalogue(distinct), ids


def posed_pairs(
    a: Shape | Iterable[Shape], pose_a: ArrayLike, b: Shape | Iterable[Shape], pose_b: ArrayLike
) -> tuple[Posed, Posed]:
    """Check a query's arguments, and bring them to the same number of rows."""
    (catalogue_a, ids_a), (catalogue_b, ids_b) = catalogue_of("a", a), catalogue_of("b", b)
    poses_a, poses_b = validation.poses("pose_a", pose_a), validation.poses("pose_b", pose_b)
    count = validation.common_length(a=len(ids_a), pose_a=len(poses_a), b=len(ids_b), pose_b=len(poses_b))
    return (
        Posed.of(catalogue_a, np.broadcast_to(ids_a, count), np.broadcast_to(poses_a, (count, 4, 4))),
        Posed.of(catalogue_b, np.broadcast_to(ids_b, count), np.broadcast_to(poses_b, (count, 4, 4))),
    )
