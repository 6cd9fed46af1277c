"""Evidence from following a surface: it passes through another although no two triangles pierce.

That happens where an edge loop lies in the other surface, and where triangles are small beside the tolerance. The
parts of a's edges that stay within the tolerance of b are joined into bands. A band that a's surface leaves both in
front of b and behind it, away from b's rim, cannot be pulled free by a move of the tolerance.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, chunks, components, hash_rows, mask_of, unique_inverse
from ..base.vectors import dot, length, ratio
from ..bvh.tree import ITEMS_AT_ONCE
from ..tasks import Work
from .boundary import direction_cells
from .coplanar import bends
from .intersection import NearTriangles, sector
from .pairs import MeshPairs, PenetrationBound
from .queries import closest_among, near_points, slant, within
from .topology import NEXT
from .triangles import clip, edges_of, inward_normals, nearest_on_edges

_PROBE = 1.5  # In tolerances: how far from b the surface is probed where it leaves a band.
_BEYOND = 1.0  # In tolerances: how far past an open edge the surface is looked for.
_SQUARELY = 0.9  # The least cosine between b's normal and the way from b to a probe.
_OPPOSED = -0.5  # Faces with a lower cosine are the two sides of something thin, and an edge between them is a rim.
_ABUTTING = 1e-6  # As a fraction of an edge.


@dataclass(frozen=True)
class _Anchors(Table):
    """Stretches of a's edges that are within the tolerance of one of b's triangles."""

    row: Ints
    triangle: Ints  # Of a.
    edge: Ints  # (2, m) Its vertices, the lower number first.
    stretch: Floats  # (2, m) From where to where, as fractions of the edge.
    point: Floats
    normal: Floats  # Of b's triangle.
    heights: Floats  # (4, m) Over that triangle: of the corners of a's, and of `point`.


def passes_through(pairs: MeshPairs, close: NearTriangles, bound: PenetrationBound) -> Work[None]:
    """Add the places where a passes through b."""
    # Most pairs that touch never leave a band on b's far side, so that is asked first, of the few edges that could.
    anchors = yield from _anchors(pairs, close[close.behind[0]])
    suspects = mask_of(anchors.row[(yield from _picked(anchors, lambda own: _leaves(pairs, own, -1)))], len(pairs))
    if not suspects.any():
        return

    def is_on_surface(own: _Anchors) -> Bools:
        near = within(pairs.b, own.row, own.point, _PROBE * pairs.tolerance[own.row])
        return near & ~_near_rim(pairs, own.row, own.point)

    anchors = yield from _anchors(pairs, close[suspects[close.row]])
    anchors = anchors[(yield from _picked(anchors, is_on_surface))]
    band = _bands(anchors, pairs.a.store.vertices)
    for side in -1, 1:
        leaving = yield from _picked(anchors, partial(_leaves, pairs, side=side))
        kept = mask_of(band[leaving], len(band) and band.max() + 1)[band]
        anchors, band = anchors[kept], band[kept]
    bound.add(anchors.row, np.nextafter(pairs.tolerance[anchors.row], np.inf), anchors.point)


def _anchors(pairs: MeshPairs, close: NearTriangles) -> Work[_Anchors]:
    places, parts = np.arange(len(close)), []
    for part in [*chunks(len(close), ITEMS_AT_ONCE // 2)] or [slice(0)]:
        parts.append(_clip_edges(pairs, close[places[part]]))
        yield
    return _Anchors.joined(parts)


def _picked(anchors: _Anchors, test: Callable[[_Anchors], Bools]) -> Work[Bools]:
    """A test's answer for each anchor, a chunk at a time."""
    places, picked = np.arange(len(anchors)), np.zeros(len(anchors), dtype=bool)
    for part in chunks(len(anchors), ITEMS_AT_ONCE // 2):
        picked[part] = test(anchors[places[part]])
        yield
    return picked


def _clip_edges(pairs: MeshPairs, close: NearTriangles) -> _Anchors:
    rows, tolerance = close.row, pairs.tolerance[close.row]
    a, b = pairs.a.corners(rows, close.triangles[0]), pairs.b.corners(rows, close.triangles[1])
    normals = pairs.b.normals(rows, b)
    heights = dot(a - b[:, :1], normals)
    over = dot(a[:, None] - b[:, :, None], inward_normals(b)[:, :, None])
    room = np.concatenate([over, [heights, -heights]]) + tolerance
    first, last = clip(room, room[:, NEXT])
    edge, place = np.nonzero((first <= last) & normals.any(axis=0))
    first, last, middle = first[edge, place], last[edge, place], (first + last)[edge, place] / 2
    point = a[:, edge, place] + edges_of(a)[:, edge, place] * middle
    vertices = pairs.a.store.weld[pairs.a.store.corners.take(close.triangles[0], axis=1)]
    tail, head = vertices[edge, place], vertices[NEXT][edge, place]
    return _Anchors(
        rows[place],
        close.triangles[0, place],
        np.sort([tail, head], axis=0),
        np.where(tail < head, [first, last], [1 - last, 1 - first]),
        point,
        normals[:, place],
        np.vstack([heights[:, place], dot(point - b[:, 0, place], normals[:, place])]),
    )


def _leaves(pairs: MeshPairs, anchors: _Anchors, side: int) -> Bools:
    """Which anchors' triangles go on to more than the tolerance in front of b (`side` 1) or behind it (-1)."""
    heights = side * anchors.heights
    corner, place = np.nonzero(heights[:3] > pairs.tolerance[anchors.row])
    rows, normals, start = anchors.row[place], anchors.normal[:, place], anchors.point[:, place]
    tolerance = pairs.tolerance[rows]
    target = pairs.a.vertices(rows, pairs.a.store.corners[corner, anchors.triangle[place]])
    fraction = ratio(_PROBE * tolerance - heights[3, place], heights[corner, place] - heights[3, place])
    probes = start + (target - start) * np.minimum(fraction, 1)
    radius = 2 * _PROBE * tolerance

    def on_this_side() -> Iterator[Ints]:
        for items in near_points(pairs.b, rows, probes, radius):
            yield items[:, slant(pairs.b, rows[items[0]], items[1], normals[:, items[0]]) > _OPPOSED]

    found = closest_among(pairs.b, rows, probes, radius, on_this_side())
    away = side * ratio(probes - found.point, found.distance)
    left = (found.distance > tolerance) & (dot(away, normals) > _SQUARELY)
    left[left] = slant(pairs.b, rows[left], found.triangle[left], away[:, left]) > _SQUARELY
    left[left] = ~_near_rim(pairs, rows[left], found.point[:, left])
    return mask_of(place[left], len(anchors))


def _near_rim(pairs: MeshPairs, rows: Ints, points: Floats) -> Bools:
    tolerance = pairs.tolerance[rows]
    near = np.zeros(len(rows), dtype=bool)
    for queries, triangles in near_points(pairs.b, rows, points, tolerance):
        own = points.take(queries, axis=1)
        corners = pairs.b.corners(rows[queries], triangles)
        feet = nearest_on_edges(corners, own)
        at_rim = (length(feet - own[:, None]) <= tolerance[queries]) & (
            bends(pairs.b, rows[queries], triangles) < _OPPOSED
        )
        # An open edge with more of the surface just beyond it is a seam.
        edge, place = np.nonzero(at_rim)
        queries = queries[place]
        beyond = feet[:, edge, place] - inward_normals(corners)[:, edge, place] * _BEYOND * tolerance[queries]
        near[queries[~within(pairs.b, rows[queries], beyond, tolerance[queries] / 2)]] = True
    return near


def _bands(anchors: _Anchors, vertices: Floats) -> Ints:
    """Label the anchors that abut along an edge or meet at a vertex, on faces of b that look the same way."""
    sheet = anchors.row, sector(anchors.normal)
    edge = unique_inverse(hash_rows(*sheet, *anchors.edge))[1]
    order = np.lexsort((anchors.stretch[0], edge))
    # Edges are laid out two apart on one line, so that a running maximum does not carry from one to the next.
    first, last = anchors.stretch[:, order] + 2 * edge[order]
    abuts = first[1:] <= np.maximum.accumulate(last)[:-1] + _ABUTTING

    end, place = np.nonzero([anchors.stretch[0] == 0, anchors.stretch[1] == 1])
    # Faces that have only a vertex in common are no one surface. At a vertex, the band goes on within a triangle, or
    # along another edge that runs the same way, as at a T-junction.
    links = [np.array([order[1:][abuts], order[:-1][abuts]])]
    vertex, far = anchors.edge[end, place], anchors.edge[1 - end, place]
    for keys in [anchors.triangle[place]], direction_cells(vertices[:, far] - vertices[:, vertex]):
        leaders, key = unique_inverse(hash_rows(sheet[0][place], sheet[1][place], vertex, *keys))
        links.append(np.array([place, place[leaders][key]]))
    return components(len(anchors), *np.hstack(links))
