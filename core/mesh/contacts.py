"""Where two surfaces come within the tolerance: the triangles, the lines they share, and the flush patches."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints, Table, columns
from ..vectors import cross, dot, length
from .flush import PARALLEL, Patches
from .pairs import Pairs
from .search import near_triangles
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


def find_contact(pairs: Pairs) -> Generator[None, None, Contact]:
    """Test the triangles that the trees bring together. Yields between chunks."""
    patches = Patches(pairs)
    parts = [_test(pairs, np.zeros((3, 0), dtype=np.intp), patches)]
    for items in near_triangles(pairs.a, pairs.b, np.maximum(pairs.tolerance, pairs.flush)):
        parts.append(_test(pairs, items, patches))
        yield
    close, seams = zip(*parts, strict=True)
    return Contact(Close.joined(close), Seams.joined(seams), patches)


def _test(pairs: Pairs, items: Ints, patches: Patches) -> tuple[Close, Seams]:
    rows = items[0]
    a, b = pairs.a.corners(rows, items[1]), pairs.b.corners(rows, items[2])
    normals = np.stack([pairs.a.normals(rows, a), pairs.b.normals(rows, b)], axis=1)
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
