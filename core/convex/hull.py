"""Convex hulls by Quickhull, of points that may be flat, collinear or repeated."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Floats, Ints, groups, offsets, weighted_chunks
from ..base.vectors import dot, length
from ..shapes import Hull, Sphere
from ..shapes.posed import posed_pairs
from .difference import Difference
from .gjk import gjk
from .quickhull import GRID, Quickhull

# A cloud is flat, or a line, if it is no thicker than this fraction of its length...
THIN = 1e-10
# ...or than the rounding of its coordinates.
COORDINATE_ROUNDING = 2e-15
# Points are pushed outward by this fraction of their distance cubed. Faces and edges then sag, so that the points
# along them fall inside and only corners remain. A point that sticks out by less may be lost.
SAG = 2.0**-29
# An enlarged hull is measured on the sagged points, so it gets this much to spare.
ENLARGED_MARGIN = 16 * SAG
POINTS_AT_ONCE = 200_000
NO_TRIANGLES = np.empty((0, 3), dtype=np.int32)


class Surface(NamedTuple):
    vertices: Floats  # (v, 3)
    triangles: Ints  # (t, 3), anticlockwise from outside.


class LimitedHull(NamedTuple):
    vertices: Floats
    triangles: Ints
    overhang: float  # How far the worst point is left outside. Zero when the hull holds every point.


class _Start(NamedTuple):
    grid: Floats  # (3, n), and for a flat cloud one more point, above it, that makes it a pyramid.
    corners: list[int]  # A tetrahedron, or the one or two points that span all the others.


def convex_hull(points: ArrayLike) -> Surface:
    """The corners of the hull of `points`, (n, 3), in their given order, and its outward triangles.

    Flat points give an open polygon; collinear ones give their ends, and no triangles.
    No point is outside by more than a hundred-millionth of the hull's size.
    """
    return _hulls([validation.points("points", points)])[0]


def convex_hulls(clouds: Iterable[ArrayLike]) -> list[Surface]:
    """`convex_hull` of each cloud. They are built together, which for small ones is many times quicker."""
    if not isinstance(clouds, Iterable):
        raise ValueError(f"clouds must be a sequence of arrays of points, not {type(clouds).__name__}")
    checked = [validation.points(f"clouds[{index}]", cloud) for index, cloud in enumerate(clouds)]
    sizes = np.array([len(cloud) for cloud in checked], dtype=np.intp)
    return [surface for part in weighted_chunks(sizes, POINTS_AT_ONCE) for surface in _hulls(checked[part])]


def limited_hull(points: ArrayLike, max_vertices: int, *, enclose: bool = False) -> LimitedHull:
    """A hull of at most `max_vertices` of the points, chosen farthest first, as engines want for colliders.

    It lies within the true hull. With `enclose` it is instead enlarged about its middle until it holds every point.
    """
    cloud = validation.points("points", points)
    if not isinstance(max_vertices, int | np.integer) or max_vertices < 4:
        raise ValueError(f"max_vertices must be a whole number, at least 4, not {max_vertices!r}")
    start = _start(cloud)
    if len(start.corners) < 4:
        return LimitedHull(cloud[start.corners], NO_TRIANGLES, 0.0)
    growing = _quickhull([start])
    allowed = max_vertices + start.grid.shape[1] - len(cloud)
    while growing.tips.size and len(growing.triangles()) < 2 * allowed - 4:  # Euler's formula.
        growing.add_farthest()
    vertices, triangles = _surface(cloud, growing.triangles())
    if not growing.outside.size:
        return LimitedHull(vertices, triangles, 0.0)
    if enclose:
        return LimitedHull(_enlarged(vertices, start.grid, growing), triangles, 0.0)
    return LimitedHull(vertices, triangles, _overhang(vertices, cloud[growing.outside]))


def _hulls(clouds: list[Floats]) -> list[Surface]:
    starts = [_start(cloud) for cloud in clouds]
    surfaces = [Surface(cloud[start.corners[:2]], NO_TRIANGLES) for cloud, start in zip(clouds, starts, strict=True)]
    wide = [index for index, start in enumerate(starts) if len(start.corners) == 4]
    if wide:
        growing = _quickhull([starts[index] for index in wide])
        growing.complete()
        triangles = growing.triangles()
        first_point = offsets(np.bincount(growing.cloud))
        for slot, rows in groups(growing.cloud[triangles[:, 0]]):
            surfaces[wide[slot]] = _surface(clouds[wide[slot]], triangles[rows] - first_point[slot])
    return surfaces


def _quickhull(starts: list[_Start]) -> Quickhull:
    counts = np.array([start.grid.shape[1] for start in starts])
    tetrahedra = np.array([start.corners for start in starts]) + offsets(counts)[:-1, None]
    return Quickhull(np.concatenate([start.grid for start in starts], axis=1), counts, tetrahedra)


def _surface(cloud: Floats, triangles: Ints) -> Surface:
    triangles = triangles[triangles.max(axis=1) < len(cloud)]  # Leaves a pyramid's base.
    used, renumbered = np.unique(triangles.ravel(), return_inverse=True)
    return Surface(cloud[used], renumbered.reshape(-1, 3).astype(np.int32))


def _start(cloud: Floats) -> _Start:
    """Span the cloud with its extreme points, and put it on the grid, stretched to be as thick as it is long."""
    points = np.ascontiguousarray(cloud.T)
    rest = points - points[:, :1]
    corners = [int(dot(rest, rest).argmax())]
    rest = points - points[:, corners]
    spans = length(rest)
    thin = max(THIN * spans.max(), COORDINATE_ROUNDING * np.abs(points).max())
    coordinates, axes = np.zeros(points.shape), np.zeros((3, 3))
    for dimension in range(3):
        distances = length(rest)
        if distances.max() <= thin:
            break
        # Among equally far points, the one farthest from the first corner is itself a corner.
        corners.append(int(np.where(distances >= distances.max() - thin / 2, spans, -1.0).argmax()))
        axis = rest[:, corners[-1]] - axes.T @ (axes @ rest[:, corners[-1]])
        axes[dimension] = axis / np.linalg.norm(axis)
        along = axes[dimension] @ rest
        rest -= axes[dimension, :, None] * along
        coordinates[dimension] = along / along[corners[-1]]
    if len(corners) < 3:
        return _Start(coordinates, sorted(corners))

    coordinates -= coordinates[:, corners].mean(axis=1, keepdims=True)
    coordinates /= np.abs(coordinates).max()
    coordinates *= 1 - SAG * (3 - dot(coordinates, coordinates))
    if len(corners) == 3:
        coordinates = np.column_stack([coordinates, [0.0, 0.0, 1.0]])
        corners.append(len(cloud))
    elif np.linalg.det(axes) < 0:  # Mirror it back, or the triangles would face inward.
        return _Start(np.rint(coordinates * [[GRID], [GRID], [-GRID]]), corners)
    return _Start(np.rint(coordinates * GRID), [corners[1], corners[0], *corners[2:]])


def _overhang(vertices: Floats, points: Floats) -> float:
    poses = np.tile(np.eye(4), (len(points), 1, 1))
    poses[:, :3, 3] = points
    return float(gjk(Difference.of(*posed_pairs(Hull(vertices), np.eye(4), Sphere(0), poses))).upper.max())


def _enlarged(vertices: Floats, grid: Floats, growing: Quickhull) -> Floats:
    """Scale the hull about the mean of its vertices. The factor is found on the grid, where flat hulls have sides."""
    triangles = growing.triangles()
    middle = grid[:, np.unique(triangles)[: len(vertices)]].mean(axis=1, keepdims=True)
    normals = growing.normals[:, np.flatnonzero(growing.alive[: growing.face_count])]
    heights = dot(normals, grid[:, triangles[:, 0]] - middle)
    sides = heights > 0
    farthest = Hull(grid[:, growing.outside].T).support(normals[:, sides].T).T
    factor = (dot(normals[:, sides], farthest - middle) / heights[sides]).max() * (1 + ENLARGED_MARGIN)
    centre = vertices.mean(axis=0)
    enlarged: Floats = centre + (vertices - centre) * factor
    return enlarged
