"""What the queries return: contacts at rest, impacts of shapes that move, and hits in a world."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, put_columns


@dataclass(frozen=True, eq=False)
class Contacts:
    """One row for each pair.

    Attributes
    ----------
    distance : (n,) float
        The gap, or minus the length of the shortest move that frees the pair.
    point_a, point_b : (n, 3) float
        The nearest or deepest point of each shape: `point_b = point_a + distance * normal`.
    normal : (n, 3) float
        A unit vector from A to B. Moving B by `-distance * normal` leaves the two touching.
    decided : (n,) bool
        False where the search did not converge. The true distance is then no less than `distance`.
    """

    distance: Floats
    point_a: Floats
    point_b: Floats
    normal: Floats
    decided: Bools

    @classmethod
    def along(cls, normal: Floats, distance: Floats, point_a: Floats, decided: Bools | None = None) -> Contacts:
        """From component-major vectors, (3, n). Every row is decided unless told otherwise."""
        decided = np.ones(len(distance), dtype=bool) if decided is None else decided
        return cls(distance, point_a.T, (point_a + distance * normal).T, normal.T, decided)

    @classmethod
    def undecided(cls, count: int) -> Contacts:
        """Rows to be filled in, which meanwhile count as hits."""
        point_a, point_b, normal = np.zeros((3, 3, count))
        normal[2] = 1.0
        return cls(np.zeros(count), point_a.T, point_b.T, normal.T, np.zeros(count, dtype=bool))

    def __len__(self) -> int:
        return len(self.distance)

    def __setitem__(self, rows: Ints | slice, other: Contacts) -> None:
        self.distance[rows] = other.distance
        for own, given in (self.point_a, other.point_a), (self.point_b, other.point_b), (self.normal, other.normal):
            put_columns(own.T, rows, np.transpose(given))
        self.decided[rows] = other.decided

    def swapped(self) -> Contacts:
        """The same contacts, with A and B exchanged."""
        return Contacts(self.distance, self.point_b, self.point_a, -self.normal, self.decided)

    def hits(self) -> Bools:
        """Which pairs touch, overlap or are undecided."""
        return ~((self.distance > 0) & self.decided)


@dataclass(frozen=True, eq=False)
class Impacts:
    """The first contact of each of n pairs.

    Attributes
    ----------
    time : (n,) float
        In 0..1 and never later than the true time; inf where there is no contact.
    decided : (n,) bool
        False where the search ran out of steps. `time` is then the last one known to be safe.
    """

    time: Floats
    decided: Bools

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, np.inf), np.ones(count, dtype=bool))

    def __len__(self) -> int:
        return len(self.time)

    def __setitem__(self, rows: Ints | slice, other: Impacts) -> None:
        self.time[rows], self.decided[rows] = other.time, other.decided

    def keep_earliest(self, rows: Ints, found: Impacts) -> None:
        """Take each of `found` that is earlier than its row's time. Rows may repeat."""
        earlier = found.time < self.time[rows]
        rows, time, decided = rows[earlier], found.time[earlier], found.decided[earlier]
        np.minimum.at(self.time, rows, time)
        first = time == self.time[rows]
        self.decided[rows[first]] = False
        self.decided[rows[first & decided]] = True


@dataclass(frozen=True, eq=False)
class SurfaceHits:
    """What each query of a `World` met. A row that met nothing has body -1, and zero vectors.

    Attributes
    ----------
    body : (n,) int
    triangle : (n,) int
        Its place in the mesh's `triangles`; -1 on a convex shape.
    point : (n, 3) float
        On the body's surface.
    normal : (n, 3) float
        A unit vector from there, on the side of the query.
    """

    body: Ints
    triangle: Ints
    point: Floats
    normal: Floats

    def __len__(self) -> int:
        return len(self.body)

    def keep(self, rows: Ints, order: Floats, best: Floats, **found: NDArray[Any]) -> None:
        """Take the candidate of each row that is least in `order`, and lower `best` to it. Rows may repeat."""
        first = argmax_by_group(rows, -order, len(best))
        first = first[(order[first] <= best[rows[first]]) & np.isfinite(order[first])]
        best[rows[first]] = order[first]
        for name, values in found.items():
            getattr(self, name)[rows[first]] = values[..., first].T

    def part(self, rows: slice | Ints) -> Self:
        """Some rows. A slice shares these arrays."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class RayCasts(SurfaceHits):
    """With the `distance` along each ray, inf for a miss, and whether it met a `back_face`: the inner side."""

    distance: Floats
    back_face: Bools


@dataclass(frozen=True, eq=False)
class RayCrossings(RayCasts):
    """A row for each hit, with the `ray` that it is on."""

    ray: Ints


@dataclass(frozen=True, eq=False)
class NearestPoints(SurfaceHits):
    """With the `distance` to the surface from either side, inf where none is near enough."""

    distance: Floats


@dataclass(frozen=True, eq=False)
class ShapeCasts(SurfaceHits):
    """With `time` and `decided` as in `Impacts`: an undecided cast is a hit at the last time known to be safe."""

    time: Floats
    decided: Bools


@dataclass(frozen=True, eq=False)
class WorldTriangles:
    """k triangles, each with the row of the `box` that it lies in, its `body`, and its place in that one's mesh.

    `corners`, (k, 3, 3), are in world space. They run anticlockwise seen from the front, also in a mirrored pose.
    """

    box: Ints
    body: Ints
    triangle: Ints
    corners: Floats
