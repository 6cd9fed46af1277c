"""Vertex-face and edge-edge tests (Provot, 1997): the earliest impact of one such pair, or of two triangles' fifteen.

Points are component-major, (3, k, n). A contact is a gap of at most the separation plus a millionth of a
millionth of the pair's extent. No contact is missed, and no time is later than the true one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Floats, Ints, chunks
from ..base.vectors import ratio
from ..shapes.results import Impacts
from .exact import exact_times
from .paths import Paths
from .polygons import first_contacts, plainly_cross

# Rows whose working arrays fit the cache.
_CHUNK = 4096

# A feature pair is a polygon of differences. These are the points that each corner runs from, and to.
_VERTEX_FACE = np.array([[0, 0, 0], [1, 2, 3]])
_EDGE_EDGE = np.array([[0, 0, 1, 1], [2, 3, 3, 2]])

# The same for all features of triangles 0 1 2 and 3 4 5: (feature, from or to, corner).
_SIDES = (0, 1), (1, 2), (2, 0)
_TRIANGLE_FEATURES = (
    np.array([[i, 3, 4, 5] for i in range(3)] + [[i, 0, 1, 2] for i in range(3, 6)])[:, _VERTEX_FACE],
    np.array([[i, j, 3 + k, 3 + m] for i, j in _SIDES for k, m in _SIDES])[:, _EDGE_EDGE],
)


def vertex_face_times(start: Floats, end: Floats, separation: Floats | float = 0.0, *, exact: bool = False) -> Impacts:
    """`start` and `end` are (3, 4, n): the vertex, then the face's corners. Each moves in a straight line.

    With `exact`, pairs without a separation must truly touch: the doubtful ones are settled in integers.
    """
    return _feature_times(start, end, _VERTEX_FACE, separation, exact)


def edge_edge_times(start: Floats, end: Floats, separation: Floats | float = 0.0, *, exact: bool = False) -> Impacts:
    """Like `vertex_face_times`, for the ends of one edge and then of the other."""
    return _feature_times(start, end, _EDGE_EDGE, separation, exact)


def triangle_times(
    start_a: Floats, end_a: Floats, start_b: Floats, end_b: Floats, separation: Floats | float = 0.0
) -> Impacts:
    """When triangles whose (3, 3, n) corners move in straight lines first come within the separation.

    Triangles that already cross at the start are the caller's to find: none of their features need touch.
    """
    start, end = np.concatenate([start_a, start_b], axis=1), np.concatenate([end_a, end_b], axis=1)
    separations = np.broadcast_to(separation, start.shape[-1])

    def search(rows: Ints, ends: Ints) -> Impacts:
        first, last = (points[:, ends[1], rows] - points[:, ends[0], rows] for points in (start, end))
        return _straight_times(first, last, separations[rows])

    return _earliest_feature(start.shape[-1], search)


def carried_triangle_times(
    paths_a: Paths, corners_a: Floats, paths_b: Paths, corners_b: Floats, separation: Floats
) -> Impacts:
    """Like `triangle_times`, for (3, 3, n) local corners that paths carry along curves."""
    paths_a, paths_b = paths_a.seen_from(paths_b), paths_b.seen_from(paths_b)
    if not (paths_a.angle.any() or paths_b.angle.any()):
        a0, a1, b0, b1 = (p.points_at(t, c) for p, c in ((paths_a, corners_a), (paths_b, corners_b)) for t in (0, 1))
        return triangle_times(a0, a1, b0, b1, separation)
    size = paths_a.max_radius(corners_a) + paths_b.max_radius(corners_b)
    size += np.maximum(np.abs(paths_a.origin), np.abs(paths_a.origin_at(1))).max(axis=0) + separation
    separations = ratio(separation, size)
    bends = ratio(np.stack([paths_a.bend(corners_a), paths_b.bend(corners_b)], axis=1), size)

    def search(rows: Ints, ends: Ints) -> Impacts:
        motion = _Carried((paths_a, paths_b), (corners_a, corners_b), rows, ends, size[rows], bends[..., rows])
        return first_contacts(motion, separations[rows])

    return _earliest_feature(len(size), search)


def _earliest_feature(count: int, search: Callable[[Ints, Ints], Impacts]) -> Impacts:
    """`search` takes m triangle pairs and the (2, k, m) points that their polygons' corners run from and to."""
    found = Impacts.none(count)
    for features in _TRIANGLE_FEATURES:
        for part in chunks(count * len(features), _CHUNK):
            rows, feature = np.divmod(np.arange(part.start, part.stop), len(features))
            found.keep_earliest(rows, search(rows, np.moveaxis(features[feature], 0, -1)))
    return found


def _feature_times(start: Floats, end: Floats, ends: Ints, separation: Floats | float, exact: bool) -> Impacts:
    first, last = (points[:, ends[1]] - points[:, ends[0]] for points in (start, end))
    found = _straight_times(first, last, separation)
    if exact:
        hits = np.flatnonzero(np.isfinite(found.time) & (separation == 0))
        time, size = found.time[hits], _extent(first, last)[hits]
        corners, velocities = ratio(first[..., hits], size), ratio((last - first)[..., hits], size)
        doubtful = hits[(time == 0) | ~plainly_cross(corners + time * velocities, velocities, 1 - time)]
        for part in chunks(len(doubtful), _CHUNK):
            rows = doubtful[part]
            found.time[rows] = exact_times(start[..., rows], end[..., rows], ends, found.time[rows])
        found.decided[np.isinf(found.time)] = True
    return found


def _extent(start: Floats, end: Floats) -> Floats:
    extent: Floats = np.maximum(np.abs(start), np.abs(end)).max(axis=(0, 1))
    return extent


def _straight_times(start: Floats, end: Floats, separation: Floats | float) -> Impacts:
    size = _extent(start, end) + separation
    start, end, separations = ratio(start, size), ratio(end, size), ratio(separation + np.zeros_like(size), size)
    found = Impacts.none(len(size))
    for part in chunks(len(size), _CHUNK):
        motion = _Straight(start[..., part], end[..., part] - start[..., part])
        found[part] = first_contacts(motion, separations[part])
    return found


@dataclass(frozen=True)
class _Straight:
    corners: Floats
    velocities: Floats

    @property
    def bends(self) -> Floats:
        return np.empty((3, 0, self.corners.shape[-1]))

    def at(self, rows: Ints, time: Floats) -> tuple[Floats, Floats]:
        velocities = self.velocities.take(rows, axis=-1)
        return self.corners.take(rows, axis=-1) + time * velocities, velocities


@dataclass(frozen=True)
class _Carried:
    paths: tuple[Paths, Paths]
    triangles: tuple[Floats, Floats]
    pairs: Ints
    ends: Ints
    size: Floats
    bends: Floats

    def at(self, rows: Ints, time: Floats) -> tuple[Floats, Floats]:
        pairs, ends, columns = self.pairs[rows], self.ends[..., rows], np.arange(len(rows))
        sides = [(paths[pairs], corners[..., pairs]) for paths, corners in zip(self.paths, self.triangles, strict=True)]
        points = np.concatenate([paths.points_at(time, corners) for paths, corners in sides], axis=1)
        rates = np.concatenate([paths.velocities_at(time, corners) for paths, corners in sides], axis=1)
        corners, velocities = (
            ratio(values[:, ends[1], columns] - values[:, ends[0], columns], self.size[rows])
            for values in (points, rates)
        )
        return corners, velocities
