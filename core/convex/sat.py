"""The separating axis test (SAT), for boxes, convex polyhedra and triangles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats, Ints, chunks, groups
from ..base.vectors import direction_of, normal_to, perpendicular, rejection
from ..shapes import Box, Hull, Shape
from ..shapes.posed import Posed, posed_pairs
from .boxes import fifteen_axes, spans_space
from .difference import PRECISION
from .hull import convex_hulls
from .simplex import NEXT
from .surface import CORNERS

# Axes times vertices projected in one go.
PROJECTIONS_AT_ONCE = 1 << 17
# Few enough that the nine edge pairs of each, times its six corners, go in one go.
TRIANGLES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Separation:
    """One row for each pair.

    Attributes
    ----------
    axis : (n, 3) float
        A unit vector from A to B: a separating axis if there is one, or else the axis of least overlap.
    gap : (n,) float
        Along that axis. If positive it is at most the distance; if negative it is exactly minus the depth.
    """

    axis: Floats
    gap: Floats

    @property
    def separated(self) -> Bools:
        return self.gap > 0


class _Polyhedra(NamedTuple):
    """Vertices, edge directions, and two directions along each face: each (3, k, n)."""

    vertices: Floats
    edges: Floats
    face_firsts: Floats
    face_seconds: Floats


def separating_axis(
    a: Shape | Iterable[Shape], pose_a: ArrayLike, b: Shape | Iterable[Shape], pose_b: ArrayLike
) -> Separation:
    """Test boxes and hulls along their face normals and the normals to their pairs of edges.

    Other shapes are refused: a curved one has infinitely many axes, and no plane need separate concave ones.
    """
    first, second = posed_pairs(a, pose_a, b, pose_b)
    for name, side in ("a", first), ("b", second):
        validation.reject(
            name, ~side.is_a(Box, Hull), "is not a Box or a Hull, which is all that separating axes can judge"
        )
    axis, gap = np.empty((3, len(first))), np.empty(len(first))
    boxes = first.is_a(Box) & second.is_a(Box) & spans_space(first, second)
    rows = np.flatnonzero(boxes)
    axis[:, rows], gap[rows], _ = fifteen_axes(first[rows], second[rows])
    if (rows := np.flatnonzero(~boxes)).size:
        axis[:, rows], gap[rows] = _posed_polyhedra(first[rows], second[rows])
    gap[np.abs(gap) <= PRECISION * (first.bounding_radius + second.bounding_radius)] = 0.0
    return Separation(axis.T, gap)


def triangle_separating_axis(triangles_a: ArrayLike, triangles_b: ArrayLike) -> Separation:
    """Test triangles, (n, 3, 3) as three corners each. They may be coplanar, or have no area."""
    a, b = validation.rows("triangles_a", triangles_a, (3, 3)), validation.rows("triangles_b", triangles_b, (3, 3))
    count = validation.common_length(triangles_a=len(a), triangles_b=len(b))
    corners_a, corners_b = (np.broadcast_to(side - a[:, :1], (count, 3, 3)).T for side in (a, b))
    axis, gap = np.empty((3, count)), np.empty(count)
    for part in chunks(count, TRIANGLES_AT_ONCE):
        axis[:, part], gap[part] = _best_axis(_triangles(corners_a[..., part]), _triangles(corners_b[..., part]))
    gap[np.abs(gap) <= PRECISION * np.abs([corners_a, corners_b]).max(axis=(0, 1, 2))] = 0.0
    return Separation(axis.T, gap)


def crossing_depths(a: Floats, b: Floats) -> Floats:
    """The penetration depth of triangles that are known to intersect. Corners are (3, 3, n): component, corner, row."""
    first, second = _triangles(a - a[:, :1]), _triangles(b - a[:, :1])
    axes = np.concatenate(list(_solid_axes(first, second)), axis=1)
    ahead, behind = _gaps_along(direction_of(axes), first.vertices, second.vertices)
    depths: Floats = -np.maximum(ahead, behind).max(axis=0)
    return depths


def _triangles(corners: Floats) -> _Polyhedra:
    edges = corners[:, NEXT] - corners
    return _Polyhedra(corners, edges, edges[:, :1], edges[:, 1:2])


def _posed_polyhedra(a: Posed, b: Posed) -> tuple[Floats, Floats]:
    """Rows whose shapes have the same numbers of vertices, edges and faces are tested together."""
    (models_a, counts_a), (models_b, counts_b) = _models(a), _models(b)
    counts, alike = np.unique(np.hstack([counts_a, counts_b]), axis=0, return_inverse=True)
    axis, gap = np.empty((3, len(a))), np.empty(len(a))
    for group, members in groups(alike.ravel()):
        vertices, edges = counts[group, [0, 4]].sum(), counts[group, [1, 5]].prod()
        for part in chunks(len(members), max(1, PROJECTIONS_AT_ONCE // int(vertices * edges))):
            rows = members[part]
            some_a, some_b = a[rows], b[rows]
            axis[:, rows], gap[rows] = _best_axis(
                _placed(models_a, some_a, np.zeros((3, 1))), _placed(models_b, some_b, some_b.origin - some_a.origin)
            )
    return axis, gap


def _models(posed: Posed) -> tuple[dict[int, _Polyhedra], Ints]:
    """Each distinct shape's features in its own frame, (3, k), and for each row how many it has of each."""
    ids, index = np.unique(posed.ids, return_inverse=True)
    shapes = {number: posed.table.shapes[number] for number in ids.tolist()}
    hulls = iter(convex_hulls(shape.points for shape in shapes.values() if isinstance(shape, Hull)))
    models = {
        number: _hull_model(*next(hulls)) if isinstance(shape, Hull) else _box_model(cast(Box, shape))
        for number, shape in shapes.items()
    }
    return models, np.array([[part.shape[1] for part in model] for model in models.values()])[index]


def _box_model(box: Box) -> _Polyhedra:
    return _Polyhedra((CORNERS * box.half_extents).T, np.eye(3), np.eye(3), np.roll(np.eye(3), 1, axis=1))


def _hull_model(vertices: Floats, triangles: Ints) -> _Polyhedra:
    sides = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2)
    ends = np.unique(np.sort(sides, axis=1), axis=0) if len(sides) else np.array([[0, -1]])
    first, second, third = vertices[triangles].transpose(1, 2, 0)
    return _Polyhedra(vertices.T, (vertices[ends[:, 1]] - vertices[ends[:, 0]]).T, second - first, third - first)


def _placed(models: dict[int, _Polyhedra], posed: Posed, origin: Floats) -> _Polyhedra:
    ids, index = np.unique(posed.ids, return_inverse=True)
    parts = zip(*(models[number] for number in ids.tolist()), strict=True)
    vertices, *directions = (np.einsum("ijn,njk->ikn", posed.linear, np.array(part)[index]) for part in parts)
    return _Polyhedra(vertices + origin[:, None], *directions)


def _solid_axes(a: _Polyhedra, b: _Polyhedra) -> Iterator[Floats]:
    """The normals to the faces and to the pairs of edges, (3, k, n) at a time: all that matter off a common plane."""
    count = a.vertices.shape[2]
    for side in a, b:
        yield normal_to(side.face_firsts, side.face_seconds)
    for part in chunks(a.edges.shape[1], max(1, PROJECTIONS_AT_ONCE // (b.edges.shape[1] * count))):
        yield normal_to(a.edges[:, part, None], b.edges[:, None]).reshape(3, -1, count)


def _gaps_along(units: Floats, vertices_a: Floats, vertices_b: Floats) -> tuple[Floats, Floats]:
    """How far B's projection on each unit axis, (3, k, n), is ahead of A's, and how far behind it."""
    a, b = (np.einsum("ivn,ikn->vkn", vertices, units) for vertices in (vertices_a, vertices_b))
    return b.min(axis=0) - a.max(axis=0), a.min(axis=0) - b.max(axis=0)


def _best_axis(a: _Polyhedra, b: _Polyhedra) -> tuple[Floats, Floats]:
    trial = _AxisSearch(a.vertices, b.vertices)
    offset = b.vertices[:, :1] - a.vertices[:, :1]
    trial.add(offset)
    for axes in _solid_axes(a, b):
        trial.add(axes)
    # Shapes that lie in one plane, or along one line, can be apart within it.
    edges = np.concatenate([a.edges, b.edges], axis=1)
    for axes in normal_to(edges, trial.thinnest[:, None]), edges, rejection(offset, edges), perpendicular(edges):
        trial.add(axes)
    return trial.axis, trial.gap


class _AxisSearch:
    """Keeps the axis with the greatest gap, and the one along which the two shapes are thinnest."""

    def __init__(self, vertices_a: Floats, vertices_b: Floats) -> None:
        self.vertices = vertices_a, vertices_b
        count = vertices_a.shape[2]
        self.axis, self.thinnest = np.zeros((2, 3, count))
        self.gap, self.width = np.full(count, -np.inf), np.full(count, np.inf)

    def add(self, axes: Floats) -> None:
        """Try these axes, (3, k, n), of any length."""
        columns = np.arange(len(self.gap))
        projections = len(columns) * sum(vertices.shape[1] for vertices in self.vertices)
        for part in chunks(axes.shape[1], max(1, PROJECTIONS_AT_ONCE // projections)):
            units = direction_of(axes[:, part])
            ahead, behind = _gaps_along(units, *self.vertices)
            gaps, widths = np.maximum(ahead, behind), -(ahead + behind)
            best, thin = (gaps.argmax(axis=0), columns), (widths.argmin(axis=0), columns)
            forward = units[:, *best] * np.where(ahead[best] >= behind[best], 1.0, -1.0)
            self.axis, self.gap = np.where(gaps[best] > self.gap, forward, self.axis), np.maximum(gaps[best], self.gap)
            self.thinnest = np.where(widths[thin] < self.width, units[:, *thin], self.thinnest)
            self.width = np.minimum(widths[thin], self.width)
