"""Triangle against triangle (Möller's interval test): the segments and curves along which two surfaces meet."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    columns,
    components,
    expand,
    gather,
    hash_rows,
    mask_of,
    offsets,
    run_starts,
    unique_inverse,
)
from ..base.tolerances import GRID_SHIFT, PARALLEL
from ..base.vectors import cross, dot, length, mul_transposed
from .coplanar import CoplanarOverlap
from .instances import MeshInstances
from .pairs import MeshPairs
from .triangle_pairs import triangle_pairs
from .triangles import shared_line

_SHORTEST_SEGMENT = 1e-3  # As a fraction of the flush distance. Anything shorter is a point.
_PARALLEL_PLANES = 1e-12  # The sine below which two planes meet in no line.


@dataclass(frozen=True)
class NearTriangles(Table):
    """Pairs of triangles that may be within the tolerance."""

    row: Ints
    triangles: Ints  # (2, m) Of a, and of b.
    behind: Bools  # (2, m) Whether each goes well behind the other's plane.
    parallel: Bools  # Whether they face the same way.

    def swapped(self) -> NearTriangles:
        return NearTriangles(self.row, self.triangles[::-1], self.behind[::-1], self.parallel)


@dataclass(frozen=True)
class IntersectionSegments(Table):
    """Lines that a triangle of each mesh has in common. They run so that a's surface is behind b's on one hand."""

    row: Ints
    triangles: Ints  # (2, m)
    ends: Floats  # (3, 2, m)
    normals: Floats  # (3, 2, m) Of a's triangle, and of b's.
    behind: Floats  # (2, m) How far each goes behind the other's plane; zero if it is flush with it.
    ahead: Floats  # (2, m) How far in front.

    def swapped(self) -> IntersectionSegments:
        flipped = {
            name: getattr(self, name)[..., ::-1, :] for name in ("triangles", "ends", "normals", "behind", "ahead")
        }
        return replace(self, **flipped)

    @property
    def middles(self) -> Floats:
        return (self.ends[:, 0] + self.ends[:, 1]) / 2

    @property
    def steps(self) -> Floats:
        return self.ends[:, 1] - self.ends[:, 0]

    @property
    def straddle(self) -> Floats:
        """The shortest move along either triangle's normal that would part them."""
        moves: Floats = np.minimum(self.behind, self.ahead).min(axis=0)
        return moves


@dataclass(frozen=True)
class SurfaceContact:
    close: NearTriangles
    segments: IntersectionSegments
    patches: CoplanarOverlap


class CrowdedError(Exception):
    """These pairs have too many triangles in contact to hold at once: take fewer pairs."""


def find_contact(
    pairs: MeshPairs, most: float = np.inf, rows: Ints | None = None, *, sampled: bool = False
) -> Generator[None, None, SurfaceContact]:
    """Test the triangles that the trees bring together. Yields between chunks.

    Several pairs may have at `most` so many close triangles among them. A single pair has as many as it has.
    Only the pairs in `rows` are tested, if it is given. `sampled` is as in `triangle_pairs`.
    """
    patches, held = CoplanarOverlap(pairs), 0
    parts = [_test(pairs, np.zeros((3, 0), dtype=np.intp), patches)]
    rows, some = (np.arange(len(pairs)), pairs) if rows is None else (rows, pairs[rows])
    for items in triangle_pairs(some.a, some.b, np.maximum(some.tolerance, some.flush), sampled=sampled):
        items[0] = rows[items[0]]
        parts.append(_test(pairs, items, patches))
        held += len(parts[-1][0])
        if held > most and len(pairs) > 1:
            raise CrowdedError
        yield
    close, segments = zip(*parts, strict=True)
    return SurfaceContact(NearTriangles.joined(close), IntersectionSegments.joined(segments), patches)


def near_each_others_planes(pairs: MeshPairs, items: Ints) -> tuple[Ints, Floats, Floats, Floats]:
    """Leave out most of the pairs that a plane parts. Returns the rest, with a's corners, b's, and both normals."""
    (a, normals_a, of_a), (b, normals_b, of_b) = _placed(pairs.a, *items[:2]), _placed(pairs.b, *items[::2])
    # Twice the margin, so that rounding leaves the last word to the exact heights.
    margin = 2 * np.maximum(pairs.tolerance, pairs.flush).take(items[0])
    kept = _near_planes(a, of_a, b, normals_b, of_b, margin)
    kept = kept.take(_near_planes(b, of_b.take(kept), a, normals_a, *columns(kept, of_a, margin)))
    items, of_a, of_b = columns(kept, items, of_a, of_b)
    (a, normals_a), (b, normals_b) = columns(of_a, a, normals_a), columns(of_b, b, normals_b)
    return items, a, b, np.stack([normals_a, normals_b], axis=1)


def _placed(side: MeshInstances, rows: Ints, triangles: Ints) -> tuple[Floats, Floats, Ints]:
    """The corners and normals of these triangles, without most repeats, and the place of each among those."""
    places, last_use = np.arange(len(rows)), np.empty(side.store.triangle_count, dtype=np.intp)
    last_use[triangles] = places
    leader = last_use[triangles]
    leader = np.where(rows[leader] == rows, leader, places)
    leaders = np.flatnonzero(leader == places)
    places[leaders] = np.arange(len(leaders))
    corners = side.corners(rows[leaders], triangles[leaders])
    return corners, side.normals(rows[leaders], corners), places[leader]


def _near_planes(own: Floats, of_own: Ints, other: Floats, normals: Floats, of_other: Ints, margin: Floats) -> Ints:
    heights = mul_transposed(gather(own, of_own), gather(normals, of_other))
    heights -= dot(other[:, 0], normals)[of_other]
    return np.flatnonzero(np.maximum(heights.min(axis=0), -heights.max(axis=0)) <= margin)


def _test(pairs: MeshPairs, items: Ints, patches: CoplanarOverlap) -> tuple[NearTriangles, IntersectionSegments]:
    items, a, b, normals = near_each_others_planes(pairs, items)
    rows = items[0]
    heights = np.array([dot(a - b[:, :1], normals[:, 1]), dot(b - a[:, :1], normals[:, 0])])
    low, high = heights.min(axis=1), heights.max(axis=1)
    tolerance, flush = pairs.tolerance[rows], pairs.flush[rows]
    gap = np.maximum(low, -high).max(axis=0)

    near, alike = np.flatnonzero(gap <= tolerance), dot(normals[:, 0], normals[:, 1]) > PARALLEL
    close = NearTriangles(*columns(near, rows, items[1:].astype(np.int32), low < -tolerance / 2, alike))

    parallel = np.flatnonzero((gap <= flush) & alike)
    if len(parallel):
        patches.add(*columns(parallel, items, a, b, normals[:, 1]))

    # A corner that is flush with a plane is put on it, so that rounding does not make a touch cross.
    snap = np.minimum(flush, tolerance / 2)
    meeting = np.flatnonzero((gap <= snap) & (np.maximum(high, -low).min(axis=0) > snap))
    items, a, b, normals, heights, snap = columns(meeting, items, a, b, normals, heights, snap)
    heights *= np.abs(heights) > snap
    along = cross(normals[:, 0], normals[:, 1])
    sines = length(along)
    shortest = np.where(sines > _PARALLEL_PLANES, _SHORTEST_SEGMENT * snap, np.inf)
    met, ends = shared_line(a, b, heights[0], heights[1], along / np.maximum(sines, _PARALLEL_PLANES), shortest)
    items, normals, heights = columns(met, items, normals, heights)
    return close, IntersectionSegments(items[0], items[1:], ends, normals, -heights.min(axis=1), heights.max(axis=1))


_OPEN = 0.03  # A line whose ends are farther apart than this fraction of its length is no loop.
SAME_DIRECTION = np.cos(np.radians(15))  # Ways out that are closer than this are tried as one.


@dataclass(frozen=True)
class IntersectionCurves:
    """Runs of segments. A curve is a connected line, or several of one pair that the same move would clear."""

    segments: IntersectionSegments
    starts: Ints

    @cached_property
    def row(self) -> Ints:
        return self.segments.row[self.starts]

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.starts, append=len(self.segments))

    @cached_property
    def of_segment(self) -> Ints:
        return np.repeat(np.arange(len(self.starts)), self.counts)

    @cached_property
    def lengths(self) -> Floats:
        """Of each segment."""
        return length(self.segments.steps)

    @cached_property
    def centre(self) -> Floats:
        return self.total(self.segments.middles * self.lengths) / self.total(self.lengths)

    @cached_property
    def _offsets(self) -> Floats:
        return self.segments.ends - np.repeat(self.centre, self.counts, axis=1)[:, None]

    @cached_property
    def radius(self) -> Floats:
        return np.sqrt(np.maximum.reduceat(dot(self._offsets, self._offsets).max(axis=0), self.starts))

    @cached_property
    def chord(self) -> Floats:
        """From one end of the line to the other."""
        return self.total(self.segments.steps)

    def of(self, wanted: Bools) -> IntersectionCurves:
        """The curves of the pairs that are wanted."""
        if wanted[self.row].all():
            return self
        return IntersectionCurves(self.segments[wanted[self.segments.row]], offsets(self.counts[wanted[self.row]])[:-1])

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def is_loop(self) -> Bools:
        return length(self.chord) <= _OPEN * self.total(self.lengths)

    def axis(self) -> Floats:
        """The area that a loop spans, as a vector: for a prop sunk in a floor, straight up."""
        return self.total(cross(self._offsets[:, 1], self._offsets[:, 0])) / 2

    def point(self) -> Floats:
        """The place on each curve's line that is nearest its centre."""
        middles = self._offsets[:, 0] + self._offsets[:, 1]
        return self.segments.middles[:, argmax_by_group(self.of_segment, -dot(middles, middles), len(self.starts))]

    def extent(self, curves: Ints, directions: Floats) -> tuple[Floats, Floats]:
        """How low and how high the lines of these curves go along a direction each."""
        _, places = expand(self.starts[curves], self.counts[curves])
        heights = dot(gather(self.segments.ends, places), np.repeat(directions, self.counts[curves], axis=1))
        starts = offsets(self.counts[curves])[:-1]
        return np.minimum.reduceat(heights.min(axis=0), starts), np.maximum.reduceat(heights.max(axis=0), starts)


def find_curves(pairs: MeshPairs, segments: IntersectionSegments, asked: Bools) -> IntersectionCurves:
    """Group the segments at which each surface goes behind the other, for the pairs that are `asked`."""
    places = np.flatnonzero(asked[segments.row] & (segments.behind > 0).all(axis=0))
    # The order in which segments are found depends on the other pairs of the batch, and must not break ties.
    of_a, of_b = segments.triangles[:, places]
    segments = segments[places[np.argsort(of_a * pairs.a.store.triangle_count + of_b)]]
    count = len(segments)
    cells = np.floor(segments.ends / pairs.flush[segments.row] + GRID_SHIFT).reshape(3, -1)
    leaders, ends = unique_inverse(hash_rows(np.tile(segments.row, 2), *cells))
    line = components(count, np.tile(np.arange(count), 2), leaders[ends] % max(count, 1))

    # Lines along which the surfaces only meet edge to face count if the pair has no others.
    crosses = segments.straddle > 0
    kept = mask_of(line[crosses], count)[line] | ~mask_of(segments.row[crosses], len(pairs))[segments.row]
    pushes = (segments.normals[:, 1] - segments.normals[:, 0]) * length(segments.steps)
    direction = sector(np.array([np.bincount(line, push, count) for push in pushes]))
    keys = segments.row * 6 + direction[line]
    order = np.flatnonzero(kept)
    order = order[np.argsort(keys[order], kind="stable")]
    return IntersectionCurves(segments[order], run_starts(keys[order]))


# Turned off the world's axes, so that no floor, wall or 45° ramp lies on the border between two sectors.
_AXES = np.array([[0.9762, 0.1843, -0.1143], [-0.1674, 0.9755, 0.1428], [0.1378, -0.1203, 0.9831]])


def sector(directions: Floats) -> Ints:
    """Which of six sectors each direction, (3, m), points into. Two in one sector are under 110° apart."""
    along = _AXES @ directions
    sectors: Ints = np.vstack([along, -along]).argmax(axis=0)
    return sectors
