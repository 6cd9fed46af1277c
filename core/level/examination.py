"""One batch of pairs, taken from contact through evidence to a verdict."""

from collections.abc import Generator

import numpy as np

from .. import dispatch
from ..base.arrays import Bools, Floats, Ints, argmax_by_group, mask_of, weighted_chunks
from ..base.vectors import unit
from ..mesh.closest_points import closest_points
from ..mesh.containment import is_duplicate, is_enclosed
from ..mesh.convexity import as_convex, is_convex, is_proxy
from ..mesh.coplanar import CoplanarPolygons
from ..mesh.depth import depth_of
from ..mesh.intersection import IntersectionCurves, SurfaceContact, find_contact, find_curves
from ..mesh.pairs import MeshPairs, PenetrationBound
from ..mesh.penetration import penetration_bound
from ..shapes.results import Contacts
from .findings import Kind, Marks
from .verdicts import CLEAR, CODE, Verdicts, draw

_SEGMENTS_AT_ONCE = 60_000
# Past this many pairs of close triangles, `CrowdedError` asks for a smaller batch.
_MOST_CLOSE = 600_000


def convex_contacts(pairs: MeshPairs, box_overlap: Floats) -> Contacts:
    """The exact signed distance of the convex pairs that need one. The other rows are left undecided."""
    # The surface of a round stand-in is only near the shape, so its gaps are taken from the shape too.
    needed = (box_overlap > pairs.tolerance) | is_proxy(pairs.a) | is_proxy(pairs.b)
    found = Contacts.undecided(len(pairs))
    if len(rows := np.flatnonzero(needed & is_convex(pairs.a) & is_convex(pairs.b))):
        found[rows] = dispatch.contacts(as_convex(pairs.a[rows]), as_convex(pairs.b[rows]))
    return found


def examine(pairs: MeshPairs, box_overlap: Floats, reach: Floats) -> Generator[None, None, Verdicts]:
    """Judge pairs whose a is the smaller. Gaps up to `reach` are measured; none are where it is negative."""
    exact = convex_contacts(pairs, box_overlap)
    narrow = pairs.narrowed()
    contact = yield from find_contact(narrow, _MOST_CLOSE)
    same = _find_duplicates(pairs, contact)
    # A flush duplicate needs no depth, and all of it is in contact, which makes evidence slow to look for.
    unsettled = ~(same & (contact.patches.area > 0))
    bound = penetration_bound(narrow, contact, unsettled & ~exact.decided & (box_overlap > pairs.tolerance))
    rows = np.flatnonzero(exact.decided)
    bound.add(rows, -exact.distance[rows], (exact.point_a[rows] + exact.point_b[rows]).T / 2)
    yield
    verdicts = Verdicts.clear(len(pairs))
    sunk = unsettled & (bound.depth > np.where(exact.decided, pairs.tolerance, narrow.tolerance))
    shallow = unsettled & mask_of(contact.close.row, len(pairs)) & (box_overlap > pairs.flush)
    buried = _find_buried(verdicts, narrow, contact, sunk, shallow)
    curves = find_curves(narrow, contact.segments, sunk)
    yield
    yield from _measure_depths(verdicts, narrow, curves.of(~buried), bound, exact, sunk | buried)
    # Where the tolerance was narrowed, the depth has the last word. What is out of sight is buried, however shallow.
    deep = (verdicts.depth > pairs.tolerance) | (buried & (verdicts.depth > pairs.flush))
    _name_faults(verdicts, pairs, contact, same, deep, buried)
    draw(verdicts, pairs, contact, curves.of(deep))
    _measure_gaps(verdicts, pairs, contact, exact, np.flatnonzero((verdicts.kind == CLEAR) & (reach >= 0)), reach)
    return verdicts


def quick_depths(pairs: MeshPairs, box_overlap: Floats) -> Generator[None, None, PenetrationBound]:
    """For each pair that overlaps by more than the tolerance, some depth above that, and its place."""
    exact = convex_contacts(pairs, box_overlap)
    found = PenetrationBound(np.maximum(-exact.distance, 0), (exact.point_a + exact.point_b).T / 2)
    if len(rows := np.flatnonzero(~exact.decided)):
        narrow = pairs[rows].narrowed()
        contact = yield from find_contact(narrow, _MOST_CLOSE)
        bound = penetration_bound(narrow, contact, np.ones(len(rows), dtype=bool))
        if (unsure := (bound.depth > narrow.tolerance) & (bound.depth <= pairs.tolerance[rows])).any():
            depths = depth_of(narrow, find_curves(narrow, contact.segments, unsure), bound, unsure)
            bound.add(depths.row, depths.depth, depths.point)
        found.add(rows, bound.depth, bound.point)
    return found


def _find_buried(verdicts: Verdicts, pairs: MeshPairs, contact: SurfaceContact, sunk: Bools, shallow: Bools) -> Bools:
    if not (sunk | shallow).any():
        return sunk
    buried = is_enclosed(pairs, contact, np.flatnonzero(sunk | shallow))
    verdicts.swapped[:] = is_enclosed(pairs, contact, np.flatnonzero(sunk & ~buried), swap=True)
    return buried | verdicts.swapped


def _find_duplicates(pairs: MeshPairs, contact: SurfaceContact) -> Bools:
    solid = pairs.a.store.solid
    # Two sheets back to back are the two sides of a wall, not one surface twice.
    alike = (contact.patches.area > 0) | ((solid[pairs.a.mesh] != solid[pairs.b.mesh]) & _meet(pairs, contact))
    return is_duplicate(pairs, np.flatnonzero(alike)) if alike.any() else alike


def _name_faults(
    verdicts: Verdicts, pairs: MeshPairs, contact: SurfaceContact, same: Bools, deep: Bools, buried: Bools
) -> None:
    """A pair gets the first verdict that fits, so they are written from the last to the first."""
    patches = contact.patches
    fights = patches.fights(pairs.tolerance)
    verdicts.kind[fights] = CODE[Kind.Z_FIGHTING]
    verdicts.kind[deep] = np.where(buried[deep], CODE[Kind.CONTAINED], CODE[Kind.INTERSECTING])
    verdicts.kind[same] = CODE[Kind.DUPLICATE]

    flickers = fights | (same & (patches.area > 0))
    verdicts.area[flickers] = patches.area[flickers]
    verdicts.depth[same | ~deep], verdicts.normal[:, ~deep] = np.nan, 0
    pieces = CoplanarPolygons.joined(patches.samples)
    largest = pieces[argmax_by_group(pieces.row, pieces.area, len(pairs))]
    largest = largest[(same | ~deep)[largest.row]]
    verdicts.point[:, largest.row], verdicts.normal[:, largest.row] = (
        largest.centre,
        -largest.normal * fights[largest.row],
    )


def _meet(pairs: MeshPairs, contact: SurfaceContact) -> Bools:
    return mask_of(contact.segments.row, len(pairs)) | (contact.patches.area > 0)


def _measure_depths(
    verdicts: Verdicts,
    pairs: MeshPairs,
    curves: IntersectionCurves,
    bound: PenetrationBound,
    exact: Contacts,
    sunk: Bools,
) -> Generator[None, None, None]:
    verdicts.depth[sunk], verdicts.point[:, sunk] = bound.depth[sunk], bound.point[:, sunk]
    verdicts.normal[:, sunk & exact.decided] = exact.normal[sunk & exact.decided].T
    if len(on_line := np.flatnonzero(exact.decided[curves.row])):
        verdicts.point[:, curves.row[on_line]] = curves.point()[:, on_line]
    rows = np.flatnonzero(sunk & ~exact.decided)
    for part in weighted_chunks(np.bincount(curves.segments.row, minlength=len(pairs))[rows], _SEGMENTS_AT_ONCE):
        estimated = mask_of(rows[part], len(pairs))
        found = depth_of(pairs, curves.of(estimated), bound, estimated)
        verdicts.depth[found.row], verdicts.point[:, found.row] = found.depth, found.point
        verdicts.normal[:, found.row] = -found.direction
        yield


def _measure_gaps(
    verdicts: Verdicts, pairs: MeshPairs, contact: SurfaceContact, exact: Contacts, rows: Ints, reach: Floats
) -> None:
    if not len(rows):
        return
    distance = np.where(exact.decided, np.maximum(exact.distance, 0), np.inf)
    on_a, on_b = exact.point_a.T.copy(), exact.point_b.T.copy()
    # Surfaces that share a line or a patch have no gap to search for.
    meet = _meet(pairs, contact) & ~exact.decided
    on_a[:, meet] = verdicts.point[:, meet]
    segments = contact.segments[meet[contact.segments.row]]
    on_a[:, segments.row] = segments.middles
    distance[meet], on_b[:, meet] = 0, on_a[:, meet]

    reach = np.maximum(reach, pairs.tolerance)
    apart = rows[~meet[rows] & ~exact.decided[rows]]
    gaps = closest_points(pairs.a[apart], pairs.b[apart], reach[apart])
    distance[apart], on_a[:, apart], on_b[:, apart] = gaps.distance, gaps.on_a, gaps.on_b

    rows = rows[distance[rows] <= reach[rows]]
    near = distance[rows] > pairs.tolerance[rows]
    verdicts.kind[rows] = np.where(near, CODE[Kind.NEAR], CODE[Kind.TOUCHING])
    verdicts.distance[rows], verdicts.point[:, rows] = distance[rows], (on_a + on_b)[:, rows] / 2
    rows = rows[near]
    verdicts.normal[:, rows] = unit((on_b - on_a)[:, rows])
    verdicts.marks[rows] = [Marks(lines=line[None]) for line in np.stack([on_a.T[rows], on_b.T[rows]], axis=1)]
