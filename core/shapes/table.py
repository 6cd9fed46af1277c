"""The distinct shapes of a query as arrays, sorted into families that share one batched support function."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias, cast

import numpy as np

from ..base import validation
from ..base.arrays import Bools, Floats, Ints, groups
from ..base.vectors import dot, unit
from . import Axial, Box, Capsule, Cone, Convex, Cylinder, Hull, Shape, Sphere, support

# Takes each row's slot in its family, (n,), and a direction, (3, n). Gives points relative to the shape's centre.
FamilySupport: TypeAlias = Callable[[Ints, Floats], Floats]

BUILT_IN = (Sphere, Box, Capsule, Cylinder, Cone, Hull)
AXES = np.vstack([np.eye(3), -np.eye(3)])


def lineage(kind: type) -> tuple[type, ...]:
    """A class and its bases, less the built-in shapes whose support function it has replaced."""
    own = getattr(kind, "support", None)
    return tuple(base for base in kind.__mro__ if base not in BUILT_IN or vars(base)["support"] is own)


class ShapeTable:
    """Per-shape arrays, indexed by id. A shape is its core, grown by a radius (spheres and capsules only).

    Attributes
    ----------
    shapes : list of Shape
    kinds : list of type, and `kind`, (k,) int: each shape's class
    centre, size : (3, k) float
        The box around each core, in the shape's own frame: its middle and half extents.
    radius : (k,) float
    curved : (k,) bool
        Whether the core may be something other than a polytope.
    supports : list of FamilySupport, and `family`, `slot`, (k,) int: each shape's place among them
    """

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = list(shapes)
        count = len(self.shapes)
        numbering: dict[type, int] = {}
        self.kind = np.array([numbering.setdefault(type(shape), len(numbering)) for shape in shapes], dtype=np.intp)
        self.kinds = list(numbering)
        self.centre, self.size = np.zeros((2, 3, count))
        self.radius = np.zeros(count)
        self.curved = np.zeros(count, dtype=bool)
        self.supports: list[FamilySupport] = []
        self.family, self.slot = np.zeros((2, count), dtype=np.intp)
        for kind, ids in groups(self.kind):
            self._add(lineage(self.kinds[kind]), ids)
        self.off_centre = bool(self.centre.any())

    def is_a(self, *kinds: type) -> Bools:
        """Which shapes are of one of these kinds. A subclass with its own support function is a kind apart."""
        matches = np.array([not set(kinds).isdisjoint(lineage(own)) for own in self.kinds], dtype=bool)
        return matches[self.kind]

    def _add(self, bases: tuple[type, ...], ids: Ints) -> None:
        members = [self.shapes[index] for index in ids.tolist()]
        if Sphere in bases or Capsule in bases:
            self.radius[ids] = [shape.radius for shape in cast(list[Sphere | Capsule], members)]
            if Capsule in bases:
                self.size[2, ids] = [shape.half_height for shape in cast(list[Capsule], members)]
            self._add_primitives(support.box, ids)
        elif Box in bases or Cylinder in bases or Cone in bases:
            self.size[:, ids] = np.array([shape.half_extents for shape in cast(list[Box | Axial], members)]).T
            self.curved[ids] = Box not in bases
            self._add_primitives(
                support.box if Box in bases else support.cone if Cone in bases else support.cylinder, ids
            )
        elif Hull in bases:
            self._add_clouds([shape.cloud for shape in cast(list[Hull], members)], ids)
        elif Convex in bases:
            self._add_custom(cast(list[Convex], members), ids)
        else:
            self._add_family(_not_convex, ids)

    def _add_family(self, function: FamilySupport, ids: Ints) -> None:
        self.family[ids] = len(self.supports)
        self.slot[ids] = np.arange(len(ids))
        self.supports.append(function)

    def _add_primitives(self, function: Callable[[Floats, Floats], Floats], ids: Ints) -> None:
        sizes = self.size.take(ids, axis=1)
        self._add_family(partial(_sized, function, sizes), ids)

    def _add_clouds(self, clouds: list[support.Cloud], ids: Ints) -> None:
        self.centre[:, ids] = np.array([cloud.centre for cloud in clouds]).T
        self.size[:, ids] = np.array([cloud.half_extents for cloud in clouds]).T
        widths = np.array([cloud.points.shape[1] for cloud in clouds])
        for width, members in groups(np.minimum(widths, support.LARGEST_STACKED + 1)):
            alike = [clouds[index] for index in members.tolist()]
            if width > support.LARGEST_STACKED or len(alike) == 1:
                self._add_family(partial(_each_shape, [cloud.support for cloud in alike]), ids[members])
            else:
                stack = np.array([cloud.points for cloud in alike])
                self._add_family(partial(support.stacked_clouds, stack), ids[members])

    def _add_custom(self, shapes: list[Convex], ids: Ints) -> None:
        heights = np.array([dot(_custom(shape, np.zeros(3), AXES.T), AXES.T) for shape in shapes]).T
        centres = (heights[:3] - heights[3:]) / 2
        self.centre[:, ids] = centres
        self.size[:, ids] = np.abs(heights[:3] + heights[3:]) / 2
        self.curved[ids] = True
        functions = [partial(_custom, shape, centre) for shape, centre in zip(shapes, centres.T, strict=True)]
        self._add_family(partial(_each_shape, functions), ids)


def _sized(function: Callable[[Floats, Floats], Floats], sizes: Floats, slots: Ints, directions: Floats) -> Floats:
    return function(sizes if sizes.shape[1] == 1 else sizes.take(slots, axis=1), directions)


def _each_shape(functions: Sequence[Callable[[Floats], Floats]], slots: Ints, directions: Floats) -> Floats:
    """One call for each distinct shape: for those too large to stack, and for users' own."""
    if len(functions) == 1:
        return functions[0](directions)
    points = np.empty(directions.shape)
    for slot, rows in groups(slots):
        points[:, rows] = functions[slot](directions[:, rows])
    return points


def _custom(shape: Convex, centre: Floats, directions: Floats) -> Floats:
    along = unit(directions)
    along[0, ~along.any(axis=0)] = 1.0  # A pose that flattens the shape can cancel a direction: any will do.
    return (checked_support(shape, np.ascontiguousarray(along.T)) - centre).T


def checked_support(shape: Convex, directions: Floats) -> Floats:
    """A user's support function, (n, 3) to (n, 3), with a clear error for a wrong answer."""
    name = f"the result of {type(shape).__name__}.support"
    points = validation.rows(name, shape.support(directions), (3,))
    if len(points) != len(directions):
        raise ValueError(f"{name} must have one row for each direction: {len(directions)}, not {len(points)}")
    return points


def _not_convex(slots: Ints, directions: Floats) -> Floats:
    raise TypeError("only convex shapes have a support function")


# Any triangle is this one under the matrix whose columns are its corners.
UNIT_TRIANGLE = ShapeTable([Hull(np.eye(3))])
