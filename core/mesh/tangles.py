"""Meshes of many loose parts that cross in many places, as foliage does. A sample settles such a pair."""

from collections.abc import Generator

import numpy as np

from ..base.arrays import Bools, Ints, argmax_by_group, chunks, max_by_group
from ..base.vectors import dot, length, unit
from ..bvh.tree import ITEMS_AT_ONCE
from ..convex.sat import crossing_depths
from .instances import MeshInstances, box_overlaps
from .intersection import IntersectionSegments, NearTriangles, SurfaceContact, find_contact
from .pairs import Depths, MeshPairs
from .triangles import pick

_MANY_PARTS, _MANY_TRIANGLES = 16, 500
_CARD = 8  # A mesh whose parts have no more triangles than this, on average, is foliage.
# So many crossings in the sample make a tangle. Other meshes have a depth worth measuring, up to a greater number.
_FOLIAGE_CROSSINGS, _OTHER_CROSSINGS = 16, 64


def _parts(instances: MeshInstances) -> tuple[Ints, Ints]:
    """How many shells and triangles each row's mesh has."""
    store = instances.store
    first, count = store.ranges[:, instances.mesh]
    start, end = np.searchsorted(
        store.shell_first[: store.shell_count], np.array([first, first + count], dtype=np.int32)
    )
    return end - start, count


def are_foliage(pairs: MeshPairs) -> Bools:
    """Whether both meshes are made of many cards."""
    shells, triangles = np.array([_parts(pairs.a), _parts(pairs.b)]).swapaxes(0, 1)
    both: Bools = ((triangles >= _MANY_TRIANGLES) & (triangles <= _CARD * shells)).all(axis=0)
    return both


def sampled_contact(pairs: MeshPairs, most: float) -> Generator[None, None, tuple[SurfaceContact, Bools]]:
    """As `find_contact`, and which pairs are tangles, of which it holds only a sample.

    In a tangle, that sample of a's triangles passes through b's in many places, and lies flush in none.
    """
    shells, triangles = np.array([_parts(pairs.a), _parts(pairs.b)]).swapaxes(0, 1)
    tangled: Bools = ((shells >= _MANY_PARTS) & (triangles >= _MANY_TRIANGLES)).all(axis=0)
    if not tangled.any():
        return (yield from find_contact(pairs, most)), tangled
    sample = yield from find_contact(pairs, most, np.flatnonzero(tangled), sampled=True)
    crossings = np.zeros(len(pairs), dtype=np.intp)
    for part in chunks(len(sample.segments), ITEMS_AT_ONCE // 4):
        rows, (of_a, of_b) = sample.segments.row[part], sample.segments.triangles[:, part]
        deep = crossing_depths(pairs.a.corners(rows, of_a), pairs.b.corners(rows, of_b)) > pairs.tolerance[rows]
        crossings += np.bincount(rows[deep], minlength=len(pairs))
    tangled &= crossings >= np.where(are_foliage(pairs), _FOLIAGE_CROSSINGS, _OTHER_CROSSINGS)
    tangled &= sample.patches.area == 0
    rest = yield from find_contact(pairs, most, np.flatnonzero(~tangled))
    close = NearTriangles.joined([rest.close, sample.close[tangled[sample.close.row]]])
    segments = IntersectionSegments.joined([rest.segments, sample.segments[tangled[sample.segments.row]]])
    return SurfaceContact(close, segments, rest.patches), tangled


def tangle_depths(pairs: MeshPairs, segments: IntersectionSegments) -> Depths:
    """How thick the zone of each pair's crossings is: along the axes of their boxes, or the line between them."""
    rows, place = np.unique(segments.row, return_inverse=True)
    a, b = pairs.a[rows], pairs.b[rows]
    axes = np.concatenate([box_overlaps(a, b)[1], unit(a.box()[0] - b.box()[0])[:, None]], axis=1)
    heights = np.array([dot(axes.take(place, axis=2), end[:, None]) for end in segments.ends.swapaxes(0, 1)])
    high, low = (
        np.array([max_by_group(place, along, len(rows)) for along in side.max(axis=0)]) for side in (heights, -heights)
    )
    widths = np.where(length(axes) > 0, high + low, np.inf)
    middles = segments.middles
    centres = np.array([np.bincount(place, axis) for axis in middles]) / np.bincount(place)
    central = argmax_by_group(place, -length(middles - centres[:, place]), len(rows))
    return Depths(rows, widths.min(axis=0), pick(axes, widths.argmin(axis=0)), middles[:, central])
