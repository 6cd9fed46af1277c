"""Quickhull (Barber, Dobkin and Huhdanpaa 1996) on many clouds at once, which may be flat, collinear or repeated.

Points are snapped to a grid, on which the side of a face that a point is on is decided exactly: every hull is closed.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats, Ints, expand, groups, offsets, run_starts, weighted_chunks
from ..base.vectors import cross, dot, length
from ..shapes import Hull, Sphere
from ..shapes.posed import posed_pairs
from .difference import Difference
from .gjk import gjk
from .polytopes import TETRAHEDRON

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
# Edge k of a face runs from its corner k to the next. Its twin is the face and the edge that run the other way.
TETRAHEDRON_TWINS = np.array([[[1, 0], [2, 0], [3, 0]], [[0, 0], [3, 2], [2, 1]],
                              [[0, 1], [1, 2], [3, 1]], [[0, 2], [2, 2], [1, 1]]])  # fmt: skip
EDGES = np.arange(3)
# With coordinates up to this, float64 gives a determinant within 2**60, and int64 gives it modulo 2**64.
GRID = 2.0**35
TRUSTED_DETERMINANT = 2.0**61
WRAP = 2.0**64
# A point no more grid steps than this above a face may have been on it before it was rounded.
SNAP = 3.0
# Of points equally far above a face, the one farthest from the middle is a corner: it counts as this much higher.
CORNER_BONUS = 1e-3
HEIGHTS_AT_ONCE = 1 << 16
# Knuth's multiplicative hash. Points are added in a scattered order, so that few of them are neighbours.
SCATTER = 2654435761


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


class Quickhull:
    """Adds many independent points in each round.

    Faces are only ever appended. Edge k of face f has the id `3 * f + k`, and runs from its corner k to the next."""

    def __init__(self, points: Floats, counts: Ints, tetrahedra: Ints) -> None:
        """`points`, (3, n), holds clouds of `counts` points, each with a tetrahedron as `TETRAHEDRON` wants it."""
        self.points = points
        self.cloud, within_cloud = expand(np.zeros_like(counts), counts)
        self.priority = within_cloud * SCATTER % 2**32
        self.face_count = 0
        self.starts, self.twins = np.empty((2, 0), dtype=np.intp)
        self.normals = np.empty((3, 0))
        self.alive = np.empty(0, dtype=bool)
        self.claim = np.empty(0, dtype=np.intp)
        self._append(tetrahedra[:, TETRAHEDRON].reshape(-1, 3))
        first_faces = 4 * np.arange(len(counts))
        twins = 3 * (first_faces[:, None, None] + TETRAHEDRON_TWINS[..., 0]) + TETRAHEDRON_TWINS[..., 1]
        self.twins[: twins.size] = twins.ravel()
        # The points that are still outside and the face that each is assigned to; the faces with a farthest such point.
        self.outside, self.above, self.open_faces, self.tips = np.empty((4, 0), dtype=np.intp)
        self.tip_heights = np.empty(0)
        self._assign(np.arange(len(self.cloud)), first_faces[self.cloud], np.full(len(self.cloud), 4))

    def triangles(self) -> Ints:
        """The outward faces of all hulls so far, (t, 3)."""
        return self.starts.reshape(-1, 3)[np.flatnonzero(self.alive[: self.face_count])]

    def complete(self) -> None:
        while self.tips.size:
            # Roughly the farthest first, or a point that is put off would see ever more faces and always lose.
            self._add(np.argsort(np.frexp(self.tip_heights)[1] * 2.0**32 + self.priority[self.tips], kind="stable"))

    def add_farthest(self) -> None:
        """Add the one point that is farthest outside, if any is."""
        if self.tips.size:
            self._add(self.tip_heights.argmax(axis=0, keepdims=True))

    def _add(self, candidates: Ints) -> None:
        """Add the tips of these open faces. Where two would touch the same faces, the later one goes first."""
        tips = self.tips[candidates]
        visible_owner, visible, horizon_owner, horizon, won = self._find_horizons(tips, self.open_faces[candidates])
        self.claim[visible] = -1
        visible_owner, visible = visible_owner[won[visible_owner]], visible[won[visible_owner]]
        order = np.flatnonzero(won[horizon_owner])
        order = order[np.argsort(horizon_owner[order], kind="stable")]
        first_face = self.face_count + offsets(np.bincount(horizon_owner[order], minlength=len(tips)))
        self._add_cones(horizon[order], tips[horizon_owner[order]])

        self.alive[visible] = False
        still_open = self.alive[self.open_faces]
        self.open_faces, self.tips = self.open_faces[still_open], self.tips[still_open]
        self.tip_heights = self.tip_heights[still_open]
        self.claim[visible] = visible_owner
        stays = self.alive[self.above]
        moved, new_owner = self.outside[~stays], self.claim[self.above[~stays]]
        self.outside, self.above = self.outside[stays], self.above[stays]
        self._assign(moved, first_face[new_owner], np.diff(first_face)[new_owner])

    def _find_horizons(self, tips: Ints, faces: Ints) -> tuple[Ints, Ints, Ints, Ints, Bools]:
        """Flood the faces visible from each tip. Returns (tip, face) and (tip, horizon edge) pairs, and who won."""
        won = np.ones(len(tips) + 1, dtype=bool)  # The spare entry takes the -1 of unclaimed faces.
        owner = np.arange(len(tips))
        self.claim[faces] = owner
        found = []
        while faces.size:
            edges = (3 * faces[:, None] + EDGES).ravel()
            viewer, beyond = np.repeat(owner, 3), self.twins[edges] // 3
            runner_up = self.claim[beyond]
            foreign = runner_up != viewer
            won[np.minimum(runner_up, viewer)[foreign]] = False
            fresh = np.flatnonzero(foreign & won[viewer])
            viewer, beyond, edges = viewer[fresh], beyond[fresh], edges[fresh]
            sees = self._sees(tips[viewer], beyond)
            found.append((owner, faces, viewer[~sees], edges[~sees]))

            # Of all tips that reach a face at once, by whichever edge, the last takes it.
            viewer, beyond = viewer[sees], beyond[sees]
            arrival = np.arange(len(viewer))
            self.claim[beyond] = arrival
            taker = self.claim[beyond]
            won[viewer[viewer[taker] != viewer]] = False
            owner, faces = viewer[taker == arrival], beyond[taker == arrival]
            self.claim[faces] = owner
        visible_owner, visible, horizon_owner, horizon = map(np.concatenate, zip(*found, strict=True))
        return visible_owner, visible, horizon_owner, horizon, won

    def _sees(self, points: Ints, faces: Ints) -> Bools:
        offset = self.points.take(points, axis=1) - self.points.take(self.starts[3 * faces], axis=1)
        volume = dot(self.normals.take(faces, axis=1), offset)
        close = np.flatnonzero(np.abs(volume) < TRUSTED_DETERMINANT)
        if close.size:
            corners = self.points.take(self.starts[3 * faces[close] + EDGES[:, None]], axis=1)
            volume[close] = dot(_normals(corners.astype(np.int64)), offset[:, close].astype(np.int64))
        return volume > 0

    def _add_cones(self, horizon: Ints, apexes: Ints) -> None:
        beyond = self.twins[horizon]
        start, end = self.starts[horizon], self.starts[beyond]
        base = 3 * (self.face_count + np.arange(len(horizon)))
        self._append(np.stack([start, end, apexes], axis=1))
        self.twins[base], self.twins[beyond] = beyond, base
        # Two cones may share a horizon vertex, so a face's neighbour is found by apex and vertex together.
        cone = apexes * len(self.cloud)
        starting, ending = base[np.argsort(cone + start)], base[np.argsort(cone + end)]
        self.twins[ending + 1], self.twins[starting + 2] = starting + 2, ending + 1

    def _append(self, triangles: Ints) -> None:
        first, self.face_count = self.face_count, self.face_count + len(triangles)
        if self.face_count > len(self.alive):
            spare = self.face_count + self.face_count // 2 + 256 - len(self.alive)
            self.starts = np.concatenate([self.starts, np.empty(3 * spare, dtype=np.intp)])
            self.twins = np.concatenate([self.twins, np.empty(3 * spare, dtype=np.intp)])
            self.normals = np.concatenate([self.normals, np.empty((3, spare))], axis=1)
            self.alive = np.concatenate([self.alive, np.ones(spare, dtype=bool)])
            self.claim = np.concatenate([self.claim, np.full(spare, -1)])
        self.starts[3 * first : 3 * self.face_count] = triangles.ravel()
        corners = self.points.take(triangles.T, axis=1)
        low_digits = _normals(corners.astype(np.int64))
        self.normals[:, first : self.face_count] = low_digits + WRAP * np.rint((_normals(corners) - low_digits) / WRAP)

    def _assign(self, points: Ints, first_face: Ints, face_counts: Ints) -> None:
        """Give each point to the highest of its run of new faces, or drop it if it is above none."""
        if not points.size:
            return
        base = int(first_face.min())
        units = self.normals[:, base : self.face_count]
        units = units / length(units)
        levels = dot(units, self.points.take(self.starts[3 * base : 3 * self.face_count : 3], axis=1))
        faces, heights = np.empty(len(points), dtype=np.intp), np.empty(len(points))
        for part in weighted_chunks(face_counts, HEIGHTS_AT_ONCE):
            counts = face_counts[part]
            owner, face = expand(first_face[part] - base, counts)
            height = dot(units.take(face, axis=1), np.repeat(self.points[:, points[part]], counts, axis=1))
            height -= levels[face]
            heights[part] = np.maximum.reduceat(height, offsets(counts)[:-1])
            highest = np.flatnonzero(height == heights[part][owner])
            faces[part][owner[highest]] = face[highest] + base
        outside = np.flatnonzero(heights > SNAP)
        points, faces, heights = points[outside], faces[outside], heights[outside]
        self.outside, self.above = np.concatenate([self.outside, points]), np.concatenate([self.above, faces])
        self._choose_tips(points, faces, heights)

    def _choose_tips(self, points: Ints, faces: Ints, heights: Floats) -> None:
        places = self.points.take(points, axis=1) / GRID
        heights = heights * (1 + CORNER_BONUS * dot(places, places))
        order = np.argsort(faces, kind="stable")
        runs = run_starts(faces[order])
        if runs.size:
            ranked = heights[order]
            tops = np.repeat(np.maximum.reduceat(ranked, runs), np.diff(runs, append=len(order)))
            best = order[ranked == tops]
            best = best[run_starts(faces[best])]
            self.open_faces = np.concatenate([self.open_faces, faces[best]])
            self.tips = np.concatenate([self.tips, points[best]])
            self.tip_heights = np.concatenate([self.tip_heights, heights[best]])


def _normals(corners: Floats) -> Floats:
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
