"""The narrow phase for meshes: from the triangles in contact, through bounds on penetration, to a verdict and a depth.

The dispatch table, `signed_distance`, the level check and the sweep all come here.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, mask_of, offsets, weighted_chunks
from ..base.batching import Batches
from ..base.tolerances import MAX_NUDGE
from ..base.vectors import cross, dot, length, unit
from ..shapes.results import Contacts
from ..tasks import Progress, Task, Work
from .collisions import NO_LINES, NO_TRIANGLES, Collisions, ContactGeometry, Verdict
from .containment import is_duplicate, is_enclosed, is_nudged_duplicate, sample_triangles
from .coplanar import MAX_DRAWN, CoplanarPolygons
from .depth import depth_of
from .extremes import Region
from .instances import box_overlap, smaller_first
from .intersection import CrowdedError, IntersectionCurves, SurfaceContact, find_curves
from .pairs import MeshPairs, PenetrationBound
from .penetration import penetration_bound
from .queries import within
from .tangles import sampled_contact, tangle_depths
from .triangle_pairs import closest_points
from .triangles import pick

# Given pairs and how far their boxes overlap: the signed distance of those that another kernel serves, as convex
# pairs are. The other rows are left undecided.
ExactContacts: TypeAlias = Callable[[MeshPairs, Floats], Contacts]

# A batch holds pairs whose smaller meshes have about this many triangles together.
_BATCH_TRIANGLES = 2_500_000
_PAIR_OVERHEAD = 400
_DEPTH_SEGMENTS = 100_000  # Measured at once.
# Past this many pairs of close triangles, `CrowdedError` asks for a smaller batch.
_MOST_CLOSE = 600_000
_EXACT = 0.01  # A gap that is known to this fraction of the flush distance needs no search.


def collide(pairs: MeshPairs, exact: ExactContacts, max_gap: Floats) -> Task[Collisions]:
    """Each pair's verdict. Gaps up to `max_gap` are measured; where it is negative, a touch counts as clear."""
    small, large, swapped = smaller_first(pairs.a, pairs.b)
    pairs = MeshPairs(small, large, pairs.tolerance, pairs.flush)
    overlap, rests = pairs.box_overlaps[0].min(axis=0), pairs.only_rest()
    reach = np.maximum(np.maximum(pairs.tolerance, pairs.flush), np.maximum(max_gap, MAX_NUDGE))
    close = np.flatnonzero((-overlap <= reach) & ~(rests & (max_gap < 0)))
    distinct, alike = pairs[close].distinct(max_gap[close])
    found = Collisions.clear(len(pairs))

    def run(rows: Ints) -> Work[None]:
        if len(same := rows[pairs[rows].coincident()]):
            found[same] = _whole_duplicates(pairs[same])
            yield
        if len(resting := rows[rests[rows]]):
            found[resting] = _plain_touches(pairs[resting])
        if len(rows := rows[found.verdict[rows] == Verdict.CLEAR]):
            found[rows] = yield from _narrow_phase(pairs[rows], exact, overlap[rows], max_gap[rows])

    yield from in_batches(pairs, np.sort(close[distinct]), run)
    found.copy_to(close, close[distinct][alike], small)
    found.tolerance[:] = pairs.tolerance
    found.swapped[swapped] ^= True
    found.normal[:, swapped] *= -1
    return found


def penetration(pairs: MeshPairs, exact: ExactContacts) -> Task[PenetrationBound]:
    """The early exit of `collide`: a depth that each pair has at least, or zero if it is within the tolerance."""
    overlap, found = box_overlap(pairs.a, pairs.b), PenetrationBound.none(len(pairs))

    def run(rows: Ints) -> Work[None]:
        known = exact(pairs[rows], overlap[rows])
        found.add(rows, -known.distance, (known.point_a + known.point_b).T / 2)
        if len(rows := rows[~known.decided]):
            narrow = pairs[rows].narrowed()
            contact, _ = yield from sampled_contact(narrow, _MOST_CLOSE)
            bound = yield from penetration_bound(narrow, contact, np.ones(len(rows), dtype=bool))
            if (unsure := (bound.depth > narrow.tolerance) & (bound.depth <= pairs.tolerance[rows])).any():
                depths = yield from depth_of(narrow, find_curves(narrow, contact.segments, unsure), bound, unsure)
                bound.add(depths.row, depths.depth, depths.point)
            found.add(rows, bound.depth, bound.point)
            # No point of an open shell lies within its own double, and yet they share all their volume.
            doubled = np.flatnonzero((found.depth <= pairs.tolerance)[rows] & narrow.a.store.bounded[narrow.a.mesh])
            doubled = np.flatnonzero((yield from is_nudged_duplicate(narrow, doubled)))
            found.add(rows[doubled], overlap[rows[doubled]], narrow.a.box()[0][:, doubled])

    yield from in_batches(pairs, np.flatnonzero(overlap > pairs.tolerance), run)
    found.depth[found.depth <= pairs.tolerance] = 0
    return found


def in_batches(pairs: MeshPairs, rows: Ints, run: Callable[[Ints], Work[None]]) -> Task[None]:
    """Foliage has many times more contacts than triangles, so after a crowded batch the rest are smaller."""
    triangles = pairs.a.store.ranges[1]
    weights = np.minimum(triangles[pairs.a.mesh[rows]], triangles[pairs.b.mesh[rows]]) + _PAIR_OVERHEAD
    batches = Batches(weights, _BATCH_TRIANGLES)
    for batch in batches:
        try:
            for _ in run(rows[batch]):
                yield Progress("Testing pairs", batch.start / len(rows))
        except CrowdedError:
            batches.retry()


def _whole_duplicates(pairs: MeshPairs) -> Collisions:
    """The verdict on coincident pairs, with no search: all of the surface is the patch."""
    rows, triangles = pairs.a.store.triangles_of(pairs.a.mesh)
    corners = pairs.a.corners(rows, triangles)
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    largest = argmax_by_group(rows, areas, len(pairs))
    largest = largest[areas[largest] > 0]
    hit, found = rows[largest], Collisions.clear(len(pairs))
    found.verdict[hit], found.area[hit] = Verdict.DUPLICATE, np.bincount(rows, areas)[hit]
    found.point[:, hit] = corners[:, :, largest].mean(axis=1)
    found.normal[:, hit] = -pairs.a.normals(hit, corners[:, :, largest])
    patches = np.split(
        np.where(pairs.a.handedness[rows] < 0, corners[:, ::-1], corners).T, offsets(np.bincount(rows))[1:-1]
    )
    drawn = (patches[row][:MAX_DRAWN].astype(np.float32, order="C") for row in hit)
    found.geometry[hit] = [ContactGeometry(NO_LINES, NO_TRIANGLES, patch) for patch in drawn]
    return found


def _plain_touches(pairs: MeshPairs) -> Collisions:
    """Of pairs that `only_rest`, those in which a's foremost vertex is on b. The others are left clear."""
    (overlaps, ways), rows, found = pairs.box_overlaps, np.arange(len(pairs)), Collisions.clear(len(pairs))
    overlap, way = overlaps.min(axis=0), pick(ways, overlaps.argmin(axis=0))
    owner, points = Region.whole(pairs.a).lowest(rows, way)
    points = points[:, argmax_by_group(owner, -dot(points, way[:, owner]), len(pairs))]
    touch = within(pairs.b, rows, points, np.minimum(np.abs(overlap) + _EXACT * pairs.flush, pairs.tolerance))
    found.verdict[touch], found.distance[touch] = Verdict.TOUCHING, np.maximum(-overlap[touch], 0)
    found.point[:, touch] = (points + way * overlap / 2)[:, touch]
    return found


def _narrow_phase(
    pairs: MeshPairs, exact_contacts: ExactContacts, overlap: Floats, max_gap: Floats
) -> Work[Collisions]:
    """One batch of pairs whose a is the smaller, and whose boxes `overlap` by so much."""
    narrow = pairs.narrowed()
    contact, tangled = yield from sampled_contact(narrow, _MOST_CLOSE)
    same = yield from _find_duplicates(pairs, contact)
    nudged = yield from is_nudged_duplicate(pairs, np.flatnonzero(~same))
    # A duplicate needs no depth, and all of it is in contact, which makes a bound slow to find.
    same, unsettled = same | nudged, ~(same & (contact.patches.area > 0)) & ~nudged
    exact, rows = Contacts.undecided(len(pairs)), np.flatnonzero(unsettled)
    exact[rows] = exact_contacts(pairs[rows], overlap[rows])
    bound = yield from penetration_bound(narrow, contact, unsettled & ~exact.decided & (overlap > pairs.tolerance))
    rows = np.flatnonzero(exact.decided)
    bound.add(rows, -exact.distance[rows], (exact.point_a[rows] + exact.point_b[rows]).T / 2)
    yield
    found = Collisions.clear(len(pairs))
    doubled, corners = sample_triangles(pairs.a, np.flatnonzero(nudged), 1)
    found.point[:, doubled] = corners.mean(axis=1)
    sunk = unsettled & (bound.depth > np.where(exact.decided, pairs.tolerance, narrow.tolerance))
    shallow = unsettled & mask_of(contact.close.row, len(pairs)) & (overlap > pairs.flush)
    buried = _find_buried(found, narrow, contact, sunk, shallow)
    curves = find_curves(narrow, contact.segments, sunk)
    yield
    yield from _measure_depths(found, narrow, curves.of(~buried), bound, exact, sunk | buried, tangled & ~buried)
    # Where the tolerance was narrowed, the depth has the last word. What is out of sight is buried, however shallow.
    deep = (found.depth > pairs.tolerance) | (buried & (found.depth > pairs.flush))
    _classify(found, pairs, contact, same, deep, buried)
    found.add_geometry(pairs, contact, curves.of(deep))
    _measure_gaps(
        found, pairs, contact, exact, np.flatnonzero((found.verdict == Verdict.CLEAR) & (max_gap >= 0)), max_gap
    )
    return found


def _find_buried(found: Collisions, pairs: MeshPairs, contact: SurfaceContact, sunk: Bools, shallow: Bools) -> Bools:
    if not (sunk | shallow).any():
        return sunk
    buried = is_enclosed(pairs, contact, np.flatnonzero(sunk | shallow))
    found.swapped[:] = is_enclosed(pairs, contact, np.flatnonzero(sunk & ~buried), swap=True)
    return buried | found.swapped


def _find_duplicates(pairs: MeshPairs, contact: SurfaceContact) -> Work[Bools]:
    solid = pairs.a.store.solid
    # Two sheets back to back are the two sides of a wall, not one surface twice.
    alike = (contact.patches.area > 0) | ((solid[pairs.a.mesh] != solid[pairs.b.mesh]) & _meet(pairs, contact))
    return is_duplicate(pairs, np.flatnonzero(alike))


def _classify(
    found: Collisions, pairs: MeshPairs, contact: SurfaceContact, same: Bools, deep: Bools, buried: Bools
) -> None:
    """Write the verdicts that are faults, the milder first."""
    patches = contact.patches
    fights = patches.fights(pairs.tolerance)
    found.verdict[fights] = Verdict.Z_FIGHTING
    found.verdict[deep] = np.where(buried[deep], Verdict.CONTAINED, Verdict.INTERSECTING)
    found.verdict[same] = Verdict.DUPLICATE

    flickers = fights | (same & (patches.area > 0))
    found.area[flickers] = patches.area[flickers]
    found.depth[same | ~deep], found.normal[:, ~deep] = np.nan, 0
    pieces = CoplanarPolygons.joined(patches.samples)
    largest = pieces[argmax_by_group(pieces.row, pieces.area, len(pairs))]
    largest = largest[(same | ~deep)[largest.row]]
    found.point[:, largest.row], found.normal[:, largest.row] = (
        largest.centre,
        -largest.normal * fights[largest.row],
    )


def _meet(pairs: MeshPairs, contact: SurfaceContact) -> Bools:
    return mask_of(contact.segments.row, len(pairs)) | (contact.patches.area > 0)


def _measure_depths(
    found: Collisions,
    pairs: MeshPairs,
    curves: IntersectionCurves,
    bound: PenetrationBound,
    exact: Contacts,
    sunk: Bools,
    tangled: Bools,
) -> Work[None]:
    found.depth[sunk], found.point[:, sunk] = bound.depth[sunk], bound.point[:, sunk]
    found.normal[:, sunk & exact.decided] = exact.normal[sunk & exact.decided].T
    if len(on_line := np.flatnonzero(exact.decided[curves.row])):
        found.point[:, curves.row[on_line]] = curves.point()[:, on_line]
    # A tangle has no way out to measure along.
    if len(crossings := curves.segments[(tangled & ~exact.decided)[curves.segments.row]]):
        zones = tangle_depths(pairs, crossings)
        found.depth[zones.row] = np.maximum(zones.depth, bound.depth[zones.row])
        found.point[:, zones.row], found.normal[:, zones.row] = zones.point, -zones.direction
    rows = np.flatnonzero(sunk & ~exact.decided & ~mask_of(crossings.row, len(pairs)))
    for part in weighted_chunks(np.bincount(curves.segments.row, minlength=len(pairs))[rows], _DEPTH_SEGMENTS):
        estimated = mask_of(rows[part], len(pairs))
        depths = yield from depth_of(pairs, curves.of(estimated), bound, estimated)
        found.depth[depths.row], found.point[:, depths.row] = depths.depth, depths.point
        found.normal[:, depths.row] = -depths.direction
        yield


def _measure_gaps(
    found: Collisions, pairs: MeshPairs, contact: SurfaceContact, exact: Contacts, rows: Ints, max_gap: Floats
) -> None:
    if not len(rows):
        return
    distance = np.where(exact.decided, np.maximum(exact.distance, 0), np.inf)
    on_a, on_b = exact.point_a.T.copy(), exact.point_b.T.copy()
    # Surfaces that share a line or a patch have no gap to search for.
    meet = _meet(pairs, contact) & ~exact.decided
    on_a[:, meet] = found.point[:, meet]
    segments = contact.segments[meet[contact.segments.row]]
    on_a[:, segments.row] = segments.middles
    distance[meet], on_b[:, meet] = 0, on_a[:, meet]

    max_gap = np.maximum(max_gap, pairs.tolerance)
    apart = rows[~meet[rows] & ~exact.decided[rows]]
    gaps = closest_points(pairs.a[apart], pairs.b[apart], max_gap[apart])
    distance[apart], on_a[:, apart], on_b[:, apart] = gaps.distance, gaps.on_a, gaps.on_b

    rows = rows[distance[rows] <= max_gap[rows]]
    near = distance[rows] > pairs.tolerance[rows]
    found.verdict[rows] = np.where(near, Verdict.NEAR, Verdict.TOUCHING)
    found.distance[rows], found.point[:, rows] = distance[rows], (on_a + on_b)[:, rows] / 2
    rows = rows[near]
    found.normal[:, rows] = unit((on_b - on_a)[:, rows])
    lines = np.stack([on_a.T[rows], on_b.T[rows]], axis=1)
    found.geometry[rows] = [ContactGeometry(line[None], NO_TRIANGLES, NO_TRIANGLES) for line in lines]
