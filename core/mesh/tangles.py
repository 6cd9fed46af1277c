"""Meshes of many loose parts that cross in many places, as foliage does. A sample settles such a pair."""

import numpy as np

from ..base.arrays import Bools, Ints, argmax_by_group, chunks, max_by_group
from ..base.vectors import dot, length, unit
from ..tasks import Work
from .instances import box_overlaps
from .intersection import IntersectionSegments, NearTriangles, SurfaceContact, find_contact
from .pairs import Depths, MeshPairs
from .penetration import SEGMENTS_AT_ONCE, pierce_depths
from .triangles import pick

_MANY_PARTS, _MANY_TRIANGLES = 16, 500
_CARD = 8  # A mesh whose parts have no more triangles than this, on average, is foliage.
# So many crossings in the sample make a tangle. Other meshes have a depth worth measuring, up to a greater number.
_FOLIAGE_CROSSINGS, _OTHER_CROSSINGS = 16, 64


def _count_parts(pairs: MeshPairs) -> Ints:
    """How many shells each row's two meshes have, and how many triangles: (2, 2, n)."""
    store = pairs.a.store
    first, count = store.ranges[:, [pairs.a.mesh, pairs.b.mesh]]
    start, end = np.searchsorted(store.shell_first[: store.shell_count], np.array([first, first + count], np.int32))
    return np.array([end - start, count])


def sampled_contact(pairs: MeshPairs, most: float) -> Work[tuple[SurfaceContact, Bools]]:
    """As `find_contact`, and which pairs are tangles: two meshes of foliage, or two of which it holds only a sample.

    The sample stands if its triangles pass through b's in many places, and lie flush in none.
    """
    shells, triangles = _count_parts(pairs)
    large = (triangles >= _MANY_TRIANGLES).all(axis=0)
    tangled, foliage = (large & test.all(axis=0) for test in (shells >= _MANY_PARTS, triangles <= _CARD * shells))
    if not tangled.any():
        return (yield from find_contact(pairs, most)), foliage
    sample = yield from find_contact(pairs, most, np.flatnonzero(tangled), sampled=True)
    crossings = np.zeros(len(pairs), dtype=np.intp)
    for part in chunks(len(sample.segments), SEGMENTS_AT_ONCE):
        own = sample.segments[np.arange(part.start, part.stop)]
        crossings += np.bincount(own.row[pierce_depths(pairs, own) > pairs.tolerance[own.row]], minlength=len(pairs))
    tangled &= crossings >= np.where(foliage, _FOLIAGE_CROSSINGS, _OTHER_CROSSINGS)
    tangled &= sample.patches.area == 0
    rest = yield from find_contact(pairs, most, np.flatnonzero(~tangled))
    close = NearTriangles.joined([rest.close, sample.close[tangled[sample.close.row]]])
    segments = IntersectionSegments.joined([rest.segments, sample.segments[tangled[sample.segments.row]]])
    return SurfaceContact(close, segments, rest.patches), tangled | foliage


def tangle_depths(pairs: MeshPairs, segments: IntersectionSegments) -> Depths:
    """How thick the zone of each pair's crossings is.

    That is the least along the axes of their boxes, the line between them, and the zone's own narrowest axis.
    """
    rows, place = np.unique(segments.row, return_inverse=True)
    a, b, middles = pairs.a[rows], pairs.b[rows], segments.middles
    arms = middles - (np.array([np.bincount(place, axis) for axis in middles]) / np.bincount(place))[:, place]
    scatter = np.array([[np.bincount(place, one * other) for one in arms] for other in arms])
    apart, narrowest = unit(a.box()[0] - b.box()[0]), np.linalg.eigh(scatter.T)[1][:, :, 0].T
    # A few crossings lie in a plane by chance.
    narrowest *= np.where(dot(narrowest, apart) < 0, -1, 1) * (np.bincount(place) >= _FOLIAGE_CROSSINGS)
    axes = np.concatenate([box_overlaps(a, b)[1], apart[:, None], narrowest[:, None]], axis=1)
    heights = np.array([dot(axes.take(place, axis=2), end[:, None]) for end in segments.ends.swapaxes(0, 1)])
    high, low = (
        np.array([max_by_group(place, along, len(rows)) for along in side.max(axis=0)]) for side in (heights, -heights)
    )
    widths = np.where(length(axes) > 0, high + low, np.inf)
    central = argmax_by_group(place, -length(arms), len(rows))
    return Depths(rows, widths.min(axis=0), pick(axes, widths.argmin(axis=0)), middles[:, central])
