"""GJK's distance subalgorithm, by Gram-Schmidt projection: the point of a simplex closest to the origin.

A simplex always keeps three corners. Those that carry no weight are still points of the shape, and may repeat.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints
from ..base.vectors import TINY, closest_fraction, direction_of, dot, length, rejection

NEXT = np.array([1, 2, 0])
PREVIOUS = np.array([2, 0, 1])
# A weight may be negative by rounding alone. A face gives a more accurate direction than its edge, so it wins.
WEIGHT_ROUNDING = 4e-15


class Simplex(NamedTuple):
    corners: Floats  # (k, 3, n): coordinates, then any extra rows. The new point is the first corner.
    weights: Floats  # (3, n), of the corners.
    nearest: Floats  # (3, n)
    encloses: Bools  # Whether the origin is surely within the cone from the new point through the old triangle.


class _Faces(NamedTuple):
    """The nearest point of three faces, (3, n) each. Face i joins the new point to the corners i and i + 1."""

    edge: Floats  # From the new point to corner i.
    across: Floats  # To corner i + 1, perpendicular to `edge`.
    first: Floats  # The weight of corner i.
    second: Floats
    within: Bools  # Whether the nearest point is inside the face. If not, only `edge` is searched.
    nearest: Floats

    def each(self, select: Callable[[NDArray[Any]], NDArray[Any]]) -> "_Faces":
        return _Faces(*map(select, self))


def segment(first: Floats, second: Floats) -> Simplex:
    """The simplex of just two points, (k, n)."""
    edge = first[:3] - second[:3]
    along = closest_fraction(-second, edge)
    nearest = rejection(second[:3] + along * edge, edge * ((along > 0) & (along < 1)))
    weights = np.array([1 - along, along, np.zeros(len(along))])
    return Simplex(np.stack([second, first, first], axis=1), weights, nearest, np.zeros(len(along), dtype=bool))


def grow(corners: Floats, new: Floats, distance: Floats, noise: Floats) -> Simplex:
    """Add `new`, (k, n), to `corners`, (k, 3, n), which are `distance` from the origin, and drop the least useful."""
    faces, encloses = _search_faces(corners[:3], new[:3, None], noise)
    distances = length(faces.nearest)
    least = distances.min(axis=0)
    choice = (distances[0] > least) * (1 + (distances[1] > least))
    # Distance changes with the square of a small angle, so near the end it can no longer tell faces apart.
    ambiguous = np.flatnonzero((least > distance - noise) & ~encloses)
    if ambiguous.size:
        tied = distances[:, ambiguous] <= (least + noise)[ambiguous]
        choice[ambiguous] = _most_supporting(faces.each(lambda part: part[..., ambiguous]), new[:3, ambiguous], tied)

    count = len(choice)
    columns = np.arange(count)
    chosen = choice * count + columns
    face = faces.each(lambda part: _pick(part, chosen))
    kept = _pick(corners, np.array([columns, chosen, NEXT[choice] * count + columns]))
    kept[:, 0] = new
    weights = np.array([1 - face.first - face.second, face.first, face.second])
    return Simplex(kept, weights, _reprojected(face), encloses)


def _pick(array: Floats, chosen: Ints) -> Floats:
    return array.reshape(*array.shape[:-2], -1).take(chosen, axis=-1)


def _search_faces(corners: Floats, apex: Floats, noise: Floats) -> tuple[_Faces, Bools]:
    """Project by Gram-Schmidt, which unlike Cramer's rule stays accurate on slivers."""
    edge = corners - apex
    following = edge.take(NEXT, axis=1)
    squares = _dot(edge, edge) + TINY
    along = -dot(edge, apex) / squares
    on_line = apex + along * edge
    lean = _dot(edge, following) / squares
    across = following - lean * edge
    second = -_dot(on_line, across) / (_dot(across, across) + TINY)
    first = along - second * lean
    within = (np.minimum(first, second) > -WEIGHT_ROUNDING) & (first + second < 1 + WEIGHT_ROUNDING) & (second != 0)

    on_line += second * across
    inward = _dot(on_line, edge.take(PREVIOUS, axis=1))
    encloses = inward.max(axis=0) < -noise * np.sqrt(squares.max(axis=0))

    first = np.where(within, first, np.minimum(np.maximum(along, 0.0), 1.0))
    second *= within
    nearest = first * edge
    nearest += apex
    following *= second
    nearest += following
    return _Faces(edge, across, first, second, within, nearest), encloses


def _dot(a: Floats, b: Floats) -> Floats:
    product: Floats = np.einsum("i...,i...->...", a, b)
    return product


def _reprojected(face: _Faces) -> Floats:
    """The nearest point, rid of the rounding along its face or edge that would tilt a short vector."""
    on_edge = face.within | ((face.first > 0) & (face.first < 1))
    return rejection(rejection(face.nearest, face.edge * on_edge), face.across * face.within)


def _most_supporting(faces: _Faces, apex: Floats, allowed: Bools) -> Ints:
    """The face whose plane through its nearest point has the least of the simplex on the origin's side."""
    outward = direction_of(_reprojected(faces))
    lowest = np.minimum(dot(outward[:, :, None], faces.edge[:, None]).min(axis=1), 0.0) + dot(outward, apex[:, None])
    choice: Ints = np.where(allowed, lowest, -np.inf).argmax(axis=0)
    return choice
