"""Faces that lie in one plane and face the same way: the patch that z-fights."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, columns, max_by_group
from ..base.tolerances import CREASE, FLICKERING_SLOPE
from ..base.vectors import cross, dot, length, ratio, unit
from .instances import MeshInstances
from .pairs import MeshPairs
from .topology import NEXT
from .triangles import clip, edges_of, inward_normals

# One of two triangles is shrunk by this fraction, so that an edge which they have in common counts once.
_TIE_BREAK = 1e-9
MAX_DRAWN = 100_000  # Triangles of one pair's patch.


@dataclass(frozen=True)
class CoplanarPolygons(Table):
    """Where single triangles overlap."""

    row: Ints
    area: Floats
    width: Floats  # About that of the widest circle in it.
    border: Floats  # How much of its outline is also the outline of the whole patch.
    centre: Floats
    normal: Floats


class CoplanarOverlap:
    """The flush area of each pair, added up piece by piece."""

    def __init__(self, pairs: MeshPairs) -> None:
        self._pairs = pairs
        self.area, self._width, self._border, self._drawn_count = np.zeros((4, len(pairs)))
        self.samples = [CoplanarPolygons(pairs.a.mesh[:0], *np.zeros((3, 0)), *np.zeros((2, 3, 0)))]
        self.drawn: list[tuple[Ints, Floats]] = []  # Rows, and triangles as (3, 3, k).

    def fights(self, tolerance: Floats) -> Bools:
        """More than a sliver: wider than the tolerance in one piece or, for small triangles, as a whole."""
        return (self._width > tolerance) | (2 * self.area > tolerance * np.maximum(self._border, 4 * tolerance))

    def add(self, items: Ints, a: Floats, b: Floats, normals: Floats) -> None:
        """Take in (row, triangle, triangle) that are parallel, with their corners and the normals of `b`."""
        origin = b[:, :1]
        b = b - origin
        heights = dot(a - origin, normals)
        a = a - origin - normals[:, None] * heights
        b += _TIE_BREAK * (b.mean(axis=1, keepdims=True) - b)
        # How far each corner is within each edge of the other triangle: (edge, corner, m).
        a_in_b, b_in_a = (dot(x[:, None] - y[:, :, None], inward_normals(y)[:, :, None]) for x, y in ((a, b), (b, a)))
        width = np.minimum(a_in_b.max(axis=1), b_in_a.max(axis=1)).min(axis=0)
        kept = np.flatnonzero((width > 0) & ~_rests_on_two_sided(self._pairs, items))
        items, origin, a, b, heights, normals, a_in_b, b_in_a, width = columns(
            kept, items, origin, a, b, heights, normals, a_in_b, b_in_a, width
        )
        rows = items[0]

        # The outline of the overlap is made of each triangle's edges, cut to the other.
        first, last = np.concatenate([clip(within, within[:, NEXT]) for within in (a_in_b, b_in_a)], axis=1)
        used = first < last
        corners, edges = np.concatenate([a, b], axis=1), np.concatenate([edges_of(a), edges_of(b)], axis=1)
        starts, ends = corners + edges * first, corners + edges * last
        centre = ratio(((starts + ends) * used).sum(axis=1), 2.0 * used.sum(axis=0))
        areas = length(cross(starts - centre[:, None], ends - centre[:, None])) / 2 * used

        gradient = _gradient(a, heights)
        rises = heights[0] + dot(starts - a[:, :1], gradient)
        fraction, strip = _flush_part(rises, length(gradient), used, self._pairs.flush[rows])
        creases = np.vstack([bends(self._pairs.a, rows, items[1]), bends(self._pairs.b, rows, items[2])]) < CREASE
        sides, area = length(ends - starts) * used, areas.sum(axis=0)
        width = np.minimum(np.minimum(width, strip), ratio(4 * area, sides.sum(axis=0)))
        pieces = CoplanarPolygons(
            rows, area * fraction, width, (sides * creases).sum(axis=0), centre + origin[:, 0], normals
        )
        self._count(pieces[pieces.area > 0])

        # What is drawn lies on whichever face is in front, and runs counter-clockwise as seen from there.
        backward = dot(cross(starts - centre[:, None], ends - centre[:, None]), normals) < 0
        rim = np.where(backward, ends, starts), np.where(backward, starts, ends)
        fans = np.stack([np.broadcast_to(centre[:, None], starts.shape), *rim], axis=1)
        lifts = np.maximum(heights[0] + dot(fans - a[:, None, :1], gradient), 0)
        fans = fans + lifts * normals[:, None, None] + origin[:, None]
        shown = (areas > 0) & (fraction > 0) & (self._drawn_count[rows] < MAX_DRAWN)
        self.drawn.append((np.broadcast_to(rows, shown.shape)[shown], fans[:, :, shown].astype(np.float32)))
        self._drawn_count += np.bincount(self.drawn[-1][0], minlength=len(self.area))

    def _count(self, pieces: CoplanarPolygons) -> None:
        count = len(self.area)
        self.area += np.bincount(pieces.row, pieces.area, count)
        self._border += np.bincount(pieces.row, pieces.border, count)
        np.maximum(self._width, max_by_group(pieces.row, pieces.width, count), out=self._width)
        # The larger pieces stand for the patch when a place on it is wanted.
        self.samples.append(pieces[pieces.area >= max_by_group(pieces.row, pieces.area, count)[pieces.row] / 4])


def _rests_on_two_sided(pairs: MeshPairs, items: Ints) -> Bools:
    """Where a has a volume and b has two sides: a's face then lies against the near side, and hides nothing."""
    rows, store = items[0], pairs.a.store
    thin_a, thin_b = is_two_sided(pairs, rows, items[1]), is_two_sided(pairs.swapped(), rows, items[2])
    rests: Bools = thin_b & ~thin_a & (store.shell_capped[store.shell[items[1]]] > 0)
    return rests


def is_two_sided(pairs: MeshPairs, rows: Ints, triangles: Ints) -> Bools:
    """Whether each of a's triangles belongs to a closed shell whose two sides are flush."""
    store = pairs.a.store
    thin: Bools = (
        store.shell_thickness[store.shell[triangles]] * pairs.a.axis_scale.min(axis=0)[rows] < pairs.flush[rows]
    )
    return thin


def _gradient(a: Floats, heights: Floats) -> Floats:
    """How a height changes over each triangle, given its values at the corners."""
    edges = edges_of(a)
    normals = cross(edges[:, 0], edges[:, 1])
    return ratio(cross(normals, (edges[:, NEXT] * heights).sum(axis=1)), dot(normals, normals))


def _flush_part(rises: Floats, slope: Floats, used: Bools, flush: Floats) -> tuple[Floats, Floats]:
    """The fraction of each overlap that is flush, and how wide that strip is, from the heights of its outline."""
    low, high = np.where(used, rises, np.inf).min(axis=0), np.where(used, rises, -np.inf).max(axis=0)
    whole = (low >= -flush) & (high <= flush)
    band = np.maximum(np.minimum(high, flush) - np.maximum(low, -flush), 0) * (slope < FLICKERING_SLOPE)
    return np.where(whole, 1.0, ratio(band, high - low)), np.where(whole, np.inf, ratio(band, slope))


def bends(instances: MeshInstances, rows: Ints, triangles: Ints) -> Floats:
    """For each edge, (3, m), the cosine of the angle by which the surface bends there; -1 at a rim."""
    store = instances.store
    across = store.neighbours.take(triangles, axis=1)
    corners = instances.corners(np.tile(rows, 4), np.concatenate([triangles, across.ravel()]).clip(0))
    normals = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])).reshape(3, 4, len(rows))
    return np.where(across < 0, -1.0, dot(normals[:, 1:], normals[:, 0]))
