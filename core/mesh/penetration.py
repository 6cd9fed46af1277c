"""Lower bounds on penetration. Each proves that no move within the tolerance frees a pair, so it is no touch."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, mask_of, unique_inverse
from ..base.vectors import dot, length
from ..convex.sat import crossing_depths
from ..tasks import Work
from .coplanar import CoplanarPolygons
from .instances import box_overlaps
from .intersection import IntersectionSegments, NearTriangles, SurfaceContact
from .pairs import MeshPairs, PenetrationBound
from .pass_through import passes_through
from .queries import closest_point, first_hits, probes_on, ray_cast, shell_points
from .solids import caps_of, sunk
from .triangles import pick

SEGMENTS_AT_ONCE = 5000


def penetration_bound(pairs: MeshPairs, contact: SurfaceContact, asked: Bools) -> Work[PenetrationBound]:
    """Look, for the pairs that are `asked`, until a depth above the tolerance is shown. The cheapest comes first."""
    bound = PenetrationBound.none(len(pairs))

    def undecided() -> Bools:
        return asked & (bound.depth <= pairs.tolerance)

    segments = contact.segments
    promise = np.minimum(segments.straddle, length(segments.steps))
    asked_segments = np.flatnonzero(asked[segments.row])
    yield from _pierce(
        pairs,
        segments,
        asked_segments[argmax_by_group(segments.row[asked_segments], promise[asked_segments], len(pairs))],
        bound,
    )
    yield from _pierce(
        pairs,
        segments,
        np.flatnonzero(undecided()[segments.row] & (segments.straddle > pairs.tolerance[segments.row])),
        bound,
    )

    views = (pairs, contact.close), (pairs.swapped(), contact.close.swapped())
    for sides, _ in views:
        if len(rows := np.flatnonzero(undecided())):
            yield from _probe_shells(sides, rows, bound)
    meet = mask_of(segments.row, len(pairs))
    for follow, possible in (_probe_contacts, asked), (passes_through, meet):
        for sides, close in views:
            wanted = (undecided() & possible)[close.row]
            if (wanted & close.behind[0]).any():
                yield from follow(sides, close[wanted], bound)
    pieces = CoplanarPolygons.joined(contact.patches.samples)
    if len(pieces := pieces[undecided()[pieces.row]]):
        _probe_under_patches(pairs, pieces, bound)
    store, close = pairs.a.store, contact.close
    bounded = store.bounded[pairs.a.mesh] & store.bounded[pairs.b.mesh]
    holed = store.rim_ranges[1, pairs.a.mesh] + store.rim_ranges[1, pairs.b.mesh] > 0
    if (slid := undecided() & bounded & holed & mask_of(close.row[close.parallel], len(pairs))).any():
        yield from _probe_open_shells(pairs, close, slid, bound)
    return bound


def _pierce(pairs: MeshPairs, segments: IntersectionSegments, places: Ints, bound: PenetrationBound) -> Work[None]:
    """The depth by which single triangles cross. It needs no solid."""
    for part in chunks(len(places), SEGMENTS_AT_ONCE):
        own = segments[places[part]]
        bound.add(own.row, pierce_depths(pairs, own), own.middles)
        yield


def pierce_depths(pairs: MeshPairs, segments: IntersectionSegments) -> Floats:
    """The shortest move that would part the two triangles of each segment."""
    rows, (of_a, of_b) = segments.row, segments.triangles
    return crossing_depths(pairs.a.corners(rows, of_a), pairs.b.corners(rows, of_b))


_PROBES_AT_ONCE = 20_000
# A ball of this many tolerances' radius is wider than the tolerance, yet fits in an overlap that is not much more.
_BALL = 0.6


def _probe_contacts(pairs: MeshPairs, close: NearTriangles, bound: PenetrationBound) -> Work[None]:
    """Probe the corners and centres of a's triangles that go behind b's. This finds boxes slid into each other."""
    close = close[close.behind[0] & pairs.b.store.solid[pairs.b.mesh[close.row]]]
    rows, points = probes_on(pairs.a, close.row, close.triangles[0])
    yield from _probe(pairs, rows, points, bound)


def _probe_shells(pairs: MeshPairs, rows: Ints, bound: PenetrationBound) -> Work[None]:
    """Probe a point of each of a's shells. This finds a shell that is buried without touching anything."""
    rows = rows[pairs.b.store.solid[pairs.b.mesh[rows]]]
    yield from _probe(pairs, *shell_points(pairs.a, rows, pairs.b), bound)


def _probe_under_patches(pairs: MeshPairs, pieces: CoplanarPolygons, bound: PenetrationBound) -> None:
    """Probe beneath flush faces. Two solids share the volume there, even if neither surface enters the other."""
    solid = pairs.a.store.solid
    pieces = pieces[solid[pairs.a.mesh[pieces.row]] & solid[pairs.b.mesh[pieces.row]]]
    rows, tolerance = pieces.row, pairs.tolerance[pieces.row]
    centres = pieces.centre - pieces.normal * (_BALL * tolerance + pairs.flush[rows])
    held = np.ones(len(rows), dtype=bool)
    for side in pairs.a, pairs.b:
        held[held] = sunk(side, rows[held], centres[:, held], _BALL * tolerance[held])
    rows, centres = rows[held], centres[:, held]
    inward, best = -pieces.normal[:, held], argmax_by_group(rows, pieces.area[held], len(pairs))
    rows, centres, inward = rows[best], centres[:, best], inward[:, best]
    # They share the volume down to where the first of them ends.
    depth = np.full(len(rows), np.inf)
    for side in pairs.a, pairs.b:
        exits = first_hits(ray_cast(side, rows, centres, inward, depth), len(rows))
        depth[exits.ray] = exits.distance
    bound.add(rows, np.where(np.isinf(depth), 0, depth) + _BALL * pairs.tolerance[rows] + pairs.flush[rows], centres)


def _probe_open_shells(pairs: MeshPairs, close: NearTriangles, asked: Bools, bound: PenetrationBound) -> Work[None]:
    """Find open pieces that are slid into each other: with their holes capped, each has a point within the other.

    One alone proves nothing. An apple is within its bucket, and the middle of a label within its bottle.
    """
    found = []
    for sides, near in (pairs, close), (pairs.swapped(), close.swapped()):
        near = near[asked[near.row] & near.behind[0]]
        rows, points = probes_on(sides.a, near.row, near.triangles[0])
        cap_rows, holes, caps = caps_of(sides.a, np.flatnonzero(asked))
        if len(holes):
            middles = np.add.reduceat(caps[:, 1], holes, axis=1) / np.diff(holes, append=len(cap_rows))
            rows, points = np.concatenate([rows, cap_rows[holes]]), np.hstack([points, middles])
        found.append(PenetrationBound.none(len(pairs)))
        yield from _probe(sides, rows, points, found[-1], capped=True)
        asked = found[-1].depth > 0
    rows = np.flatnonzero(asked)
    # The two points are at the ends of the overlap, which runs along the axis on which the boxes overlap least.
    overlaps, axes = box_overlaps(pairs.a[rows], pairs.b[rows])
    between = np.abs(dot(pick(axes, overlaps.argmin(axis=0)), (found[0].point - found[1].point)[:, rows]))
    bound.add(rows, np.maximum(between, np.nextafter(pairs.tolerance[rows], np.inf)), found[0].point[:, rows])


def _probe(
    pairs: MeshPairs, rows: Ints, points: Floats, bound: PenetrationBound, *, capped: bool = False
) -> Work[None]:
    for part in chunks(len(rows), _PROBES_AT_ONCE):
        own, places = rows[part], points[:, part]
        deep = np.flatnonzero(sunk(pairs.b, own, places, pairs.tolerance[own], capped=capped))
        deep = deep[unique_inverse(own[deep])[0]]  # One in a row is proof enough.
        bound.add(own[deep], closest_point(pairs.b, own[deep], places[:, deep]).distance, places[:, deep])
        yield
