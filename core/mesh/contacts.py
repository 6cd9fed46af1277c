"""Where two surfaces come within the tolerance: the triangles, the lines they share, and the flush patches."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints, Table, columns, gather
from ..vectors import cross, dot, length, turned_back
from .flush import PARALLEL, Patches
from .pairs import Pairs
from .placed import Placed
from .tandem import near_triangles
from .triangles import shared_line

_SHORTEST_SEAM = 1e-3  # As a share of the flush distance. Anything shorter is a point.
_PARALLEL_PLANES = 1e-12  # The sine below which two planes meet in no line.


@dataclass(frozen=True)
class Close(Table):
    """Pairs of triangles that may be within the tolerance."""

    row: Ints
    triangles: Ints  # (2, m) Of a, and of b.
    behind: Bools  # (2, m) Whether each goes well behind the other's plane.

    def swapped(self) -> Close:
        return Close(self.row, self.triangles[::-1], self.behind[::-1])


@dataclass(frozen=True)
class Seams(Table):
    """Lines that a triangle of each mesh has in common. They run so that a's surface is behind b's on one hand."""

    row: Ints
    triangles: Ints  # (2, m)
    ends: Floats  # (3, 2, m)
    normals: Floats  # (3, 2, m) Of a's triangle, and of b's.
    behind: Floats  # (2, m) How far each goes behind the other's plane; zero if it is flush with it.
    ahead: Floats  # (2, m) How far in front.

    def swapped(self) -> Seams:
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
class Contact:
    close: Close
    seams: Seams
    patches: Patches


class CrowdedError(Exception):
    """These pairs have too many triangles in contact to hold at once: take fewer pairs."""


def find_contact(pairs: Pairs, most: float = np.inf) -> Generator[None, None, Contact]:
    """Test the triangles that the trees bring together. Yields between chunks.

    Several pairs may have at `most` so many close triangles among them. A single pair has as many as it has.
    """
    patches, held = Patches(pairs), 0
    parts = [_test(pairs, np.zeros((3, 0), dtype=np.intp), patches)]
    for items in near_triangles(pairs.a, pairs.b, np.maximum(pairs.tolerance, pairs.flush)):
        parts.append(_test(pairs, items, patches))
        held += len(parts[-1][0])
        if held > most and len(pairs) > 1:
            raise CrowdedError
        yield
    close, seams = zip(*parts, strict=True)
    return Contact(Close.joined(close), Seams.joined(seams), patches)


def _near_each_others_planes(pairs: Pairs, items: Ints) -> tuple[Ints, Floats, Floats, Floats]:
    """Leave out most of the pairs that a plane parts. Returns the rest, with a's corners, b's, and both normals."""
    (a, normals_a, of_a), (b, normals_b, of_b) = _placed(pairs.a, *items[:2]), _placed(pairs.b, *items[::2])
    # Twice the reach, so that rounding leaves the last word to the exact heights.
    reach = 2 * np.maximum(pairs.tolerance, pairs.flush)
    kept = _near_planes(a, of_a, b, normals_b, of_b, reach[items[0]])
    items, of_a, of_b = columns(kept, items, of_a, of_b)
    items, of_a, of_b = columns(_near_planes(b, of_b, a, normals_a, of_a, reach[items[0]]), items, of_a, of_b)
    (a, normals_a), (b, normals_b) = columns(of_a, a, normals_a), columns(of_b, b, normals_b)
    return items, a, b, np.stack([normals_a, normals_b], axis=1)


def _placed(side: Placed, rows: Ints, triangles: Ints) -> tuple[Floats, Floats, Ints]:
    """The corners and normals of these triangles, without most repeats, and the place of each among those."""
    places, last_use = np.arange(len(rows)), np.empty(side.forest.triangle_count, dtype=np.intp)
    last_use[triangles] = places
    leader = last_use[triangles]
    leader = np.where(rows[leader] == rows, leader, places)
    leaders = np.flatnonzero(leader == places)
    places[leaders] = np.arange(len(leaders))
    corners = side.corners(rows[leaders], triangles[leaders])
    return corners, side.normals(rows[leaders], corners), places[leader]


def _near_planes(own: Floats, of_own: Ints, other: Floats, normals: Floats, of_other: Ints, reach: Floats) -> Ints:
    heights = turned_back(gather(own, of_own), gather(normals, of_other))
    heights -= dot(other[:, 0], normals)[of_other]
    return np.flatnonzero(np.maximum(heights.min(axis=0), -heights.max(axis=0)) <= reach)


def _test(pairs: Pairs, items: Ints, patches: Patches) -> tuple[Close, Seams]:
    items, a, b, normals = _near_each_others_planes(pairs, items)
    rows = items[0]
    heights = np.array([dot(a - b[:, :1], normals[:, 1]), dot(b - a[:, :1], normals[:, 0])])
    low, high = heights.min(axis=1), heights.max(axis=1)
    tolerance, flush = pairs.tolerance[rows], pairs.flush[rows]
    gap = np.maximum(low, -high).max(axis=0)

    near = np.flatnonzero(gap <= tolerance)
    close = Close(*columns(near, rows, items[1:].astype(np.int32), low < -tolerance / 2))

    parallel = np.flatnonzero((gap <= flush) & (dot(normals[:, 0], normals[:, 1]) > PARALLEL))
    if len(parallel):
        patches.add(*columns(parallel, items, a, b, normals[:, 1]))

    # A corner that is flush with a plane is put on it, so that rounding does not make a touch cross.
    snap = np.minimum(flush, tolerance / 2)
    meeting = np.flatnonzero((gap <= snap) & (np.maximum(high, -low).min(axis=0) > snap))
    items, a, b, normals, heights, snap = columns(meeting, items, a, b, normals, heights, snap)
    heights *= np.abs(heights) > snap
    along = cross(normals[:, 0], normals[:, 1])
    sines = length(along)
    ends, shared = shared_line(a, b, heights[0], heights[1], along / np.maximum(sines, _PARALLEL_PLANES))
    seams = Seams(items[0], items[1:], ends, normals, -heights.min(axis=1), heights.max(axis=1))
    return close, seams[(shared > _SHORTEST_SEAM * snap) & (sines > _PARALLEL_PLANES)]
