"""The queries on shapes in motion, over t = 0..1.

Shapes and poses are as for the queries at rest. Between two poses the origin moves in a straight line, the
rotation turns about it by the shortest arc at a steady rate, and the stretch that remains changes linearly.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import dispatch
from ..base import validation
from ..base.arrays import Bools, Floats, Ints
from ..mesh.convexity import hull_of
from ..shapes import Convex, Mesh, Shape
from ..shapes.posed import Posed, shape_table
from ..shapes.results import Impacts
from ..shapes.table import ShapeTable
from . import features
from .meshes import deforming_impacts
from .methods import Method, first_impacts
from .moving_shapes import MovingShapes
from .paths import Paths
from .swept_shapes import swept_volumes

Shapes: TypeAlias = Shape | Iterable[Shape]
Meshes: TypeAlias = Mesh | Iterable[Mesh]


def time_of_impact(
    a: Shapes,
    start_a: ArrayLike,
    end_a: ArrayLike,
    b: Shapes,
    start_b: ArrayLike,
    end_b: ArrayLike,
    method: Method = "auto",
    *,
    separation: ArrayLike = 0.0,
) -> Impacts:
    """When each pair first touches: never later than the true time, and 0 if it starts in contact or inside.

    Parameters
    ----------
    method : "auto", "raycast", "advancement" or "features"
        "raycast" needs pairs that only translate, and "features" boxes, hulls or meshes. "auto" takes
        features for two meshes, else the ray cast where it applies, else advancement.
    separation : float or (n,) float
        A gap that already counts as contact.
    """
    gaps = validation.sizes("separation", separation)
    count, moving = _movers({"a": (a, start_a, end_a), "b": (b, start_b, end_b)}, separation=len(gaps))
    return first_impacts(moving[0], moving[1], np.broadcast_to(gaps, count), method)


def deforming_impact(
    start_a: Meshes, end_a: Meshes, start_b: Meshes, end_b: Meshes, *, separation: ArrayLike = 0.0
) -> Impacts:
    """Like `time_of_impact`, for meshes in world space whose vertices each go straight from start to end.

    The two ends of a mesh must have the same triangles. One that stays still is given twice.
    """
    given = {"start_a": start_a, "end_a": end_a, "start_b": start_b, "end_b": end_b}
    listed = {name: shape_table(name, meshes) for name, meshes in given.items()}
    gaps = validation.sizes("separation", separation)
    count = validation.common_length(**{name: len(ids) for name, (_, ids) in listed.items()}, separation=len(gaps))
    identity = np.eye(3)[..., None], np.zeros((3, 1))
    ends = {name: Posed.of(known, ids, *identity, count) for name, (known, ids) in listed.items()}
    for name, posed in ends.items():
        validation.reject(name, ~posed.is_a(Mesh), "is not a Mesh")
    motions: list[tuple[Mesh, Mesh]] = []
    pairs = np.array([_number_motions(side, ends[f"start_{side}"], ends[f"end_{side}"], motions) for side in "ab"])

    found = Impacts.none(count)
    found.time[dispatch.hits(ends["start_a"], ends["start_b"])] = 0
    if (rows := np.flatnonzero(found.time > 0)).size:
        found[rows] = deforming_impacts(motions, pairs[:, rows], np.broadcast_to(gaps, count)[rows])
    return found


def vertex_face_impact(queries: ArrayLike, *, separation: ArrayLike = 0.0) -> Floats:
    """When a vertex first meets a triangle: (n,) times, never later than the true ones, or inf.

    `queries` is (n, 8, 3): the vertex and the three corners at t = 0, then at t = 1. Each moves in a straight line.
    """
    return _feature_impact(features.vertex_face_times, queries, separation)


def edge_edge_impact(queries: ArrayLike, *, separation: ArrayLike = 0.0) -> Floats:
    """Like `vertex_face_impact`, for the two ends of one edge and then of another."""
    return _feature_impact(features.edge_edge_times, queries, separation)


def snapshots(
    a: Shapes, start_a: ArrayLike, end_a: ArrayLike, b: Shapes, start_b: ArrayLike, end_b: ArrayLike, times: ArrayLike
) -> Bools:
    """Whether each pair intersects at each of k times, (n, k). A pair that has an impact and none of these tunnels."""
    moments = _times("times", times)
    count, moving = _movers({"a": (a, start_a, end_a), "b": (b, start_b, end_b)})
    rows, when = np.repeat(np.arange(count), len(moments)), np.tile(moments, count)
    return dispatch.hits(moving[0][rows].at(when), moving[1][rows].at(when)).reshape(count, len(moments))


def poses_between(start: ArrayLike, end: ArrayLike, time: ArrayLike) -> Floats:
    """The (n, 4, 4) poses on the way from `start` to `end`, at one time or at one for each row."""
    first, last, moments = validation.poses("start", start), validation.poses("end", end), _times("time", time)
    count = validation.common_length(start=len(first), end=len(last), time=len(moments))
    return _paths(first, last, count).poses_at(np.broadcast_to(moments, count))


def swept_shapes(shapes: Shapes, start: ArrayLike, end: ArrayLike) -> tuple[list[Convex], Floats]:
    """Convex shapes that hold all that the given ones touch on their way, and their (n, 4, 4) poses.

    A sphere sweeps a capsule, a triangle a prism, and anything else the hull of its two ends, grown if it turns.
    """
    return swept_volumes(_convex_movers(shapes, start, end))


def swept_bounds(shapes: Shapes, start: ArrayLike, end: ArrayLike) -> tuple[Floats, Floats]:
    """The (n, 3) lower and upper corners of boxes along the world's axes that hold the shapes all the way."""
    lower, upper = _convex_movers(shapes, start, end).swept_bounds()
    return lower.T, upper.T


def _movers(sides: dict[str, tuple[Shapes, ArrayLike, ArrayLike]], **lengths: int) -> tuple[int, list[MovingShapes]]:
    """Check each side's shapes and poses, and bring all to the same number of rows."""
    checked = []
    for name, (shapes, start, end) in sides.items():
        start_name, end_name = (f"start_{name}", f"end_{name}") if len(sides) > 1 else ("start", "end")
        table, ids = shape_table(name, shapes)
        first, last = validation.poses(start_name, start), validation.poses(end_name, end)
        lengths |= {name: len(ids), start_name: len(first), end_name: len(last)}
        checked.append((table, ids, first, last))
    count = validation.common_length(**lengths)
    return count, [
        MovingShapes(known, np.broadcast_to(ids, count), _paths(first, last, count))
        for known, ids, first, last in checked
    ]


def _convex_movers(shapes: Shapes, start: ArrayLike, end: ArrayLike) -> MovingShapes:
    """With each mesh replaced by its hull."""
    _, (moving,) = _movers({"shapes": (shapes, start, end)})
    validation.reject("shapes", ~moving.is_a(Convex, Mesh), "is neither a convex shape nor a mesh")
    convex = [hull_of(shape) if isinstance(shape, Mesh) else shape for shape in moving.table.shapes]
    return MovingShapes(ShapeTable(convex), moving.ids, moving.paths)


def _paths(start: Floats, end: Floats, count: int) -> Paths:
    paths = Paths.between(*np.broadcast_arrays(start, end))
    return paths if len(paths) == count else paths[np.zeros(count, dtype=np.intp)]


def _times(name: str, value: ArrayLike) -> Floats:
    times = validation.rows(name, value, ())
    validation.reject(name, (times < 0) | (times > 1), "is not between 0 and 1")
    return times


def _number_motions(side: str, start: Posed, end: Posed, motions: list[tuple[Mesh, Mesh]]) -> Ints:
    """Add the distinct pairs of ends to `motions`, and give each row's place there."""
    codes = start.ids * len(end.table.shapes) + end.ids
    _, rows, numbers = np.unique(codes, return_index=True, return_inverse=True)
    new = list(zip(cast(list[Mesh], start[rows].shapes), cast(list[Mesh], end[rows].shapes), strict=True))
    differs = np.array([not np.array_equal(first.triangles, last.triangles) for first, last in new], dtype=bool)
    validation.reject(f"end_{side}", differs[numbers], f"does not have the triangles of start_{side}")
    motions += new
    return numbers + (len(motions) - len(new))


def _feature_impact(search: Callable[..., Impacts], queries: ArrayLike, separation: ArrayLike) -> Floats:
    points, gaps = validation.rows("queries", queries, (8, 3)), validation.sizes("separation", separation)
    count = validation.common_length(queries=len(points), separation=len(gaps))
    points = np.ascontiguousarray(np.broadcast_to(points, (count, 8, 3)).T)
    return search(points[:, :4], points[:, 4:], np.broadcast_to(gaps, count), exact=True).time
