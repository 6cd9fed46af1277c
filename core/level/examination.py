"""One batch of pairs, taken from contact through evidence to a verdict."""

from collections.abc import Generator

import numpy as np

from .. import dispatch
from ..arrays import Bools, Floats, Ints, marked, winners
from ..contacts import Contacts
from ..mesh.contacts import Contact, find_contact
from ..mesh.convexity import as_convex, is_convex, is_proxy
from ..mesh.depth import depth_of
from ..mesh.enclosure import is_duplicate, is_enclosed
from ..mesh.flush import Pieces
from ..mesh.gaps import surface_gaps
from ..mesh.overlap import gather_evidence
from ..mesh.pairs import Evidence, Pairs
from ..mesh.sites import Sites, find_sites
from ..vectors import unit
from .findings import Kind, Marks
from .verdicts import CLEAR, CODE, Verdicts, draw


def convex_contacts(pairs: Pairs, box_overlap: Floats) -> Contacts:
    """The exact signed distance of the convex pairs that need one. The other rows are left undecided."""
    # The surface of a round stand-in is only near the shape, so its gaps are taken from the shape too.
    needed = (box_overlap > pairs.tolerance) | is_proxy(pairs.a) | is_proxy(pairs.b)
    found = Contacts.undecided(len(pairs))
    if len(rows := np.flatnonzero(needed & is_convex(pairs.a) & is_convex(pairs.b))):
        found[rows] = dispatch.contacts(as_convex(pairs.a[rows]), as_convex(pairs.b[rows]))
    return found


def examine(pairs: Pairs, box_overlap: Floats, reach: Floats) -> Generator[None, None, Verdicts]:
    """Judge pairs whose a is the smaller. Gaps up to `reach` are measured; none are where it is negative."""
    exact = convex_contacts(pairs, box_overlap)
    contact = yield from find_contact(pairs)
    evidence = gather_evidence(pairs, contact, ~exact.decided & (box_overlap > pairs.tolerance))
    rows = np.flatnonzero(exact.decided)
    evidence.add(rows, -exact.distance[rows], (exact.point_a[rows] + exact.point_b[rows]).T / 2)
    yield
    deep = evidence.depth > pairs.tolerance
    verdicts = Verdicts.clear(len(pairs))
    _name_faults(verdicts, pairs, contact, deep)
    sites = find_sites(pairs, contact.seams, deep)
    yield
    _measure_depths(verdicts, pairs, sites, evidence, exact)
    draw(verdicts, pairs, contact, sites)
    _measure_gaps(verdicts, pairs, contact, exact, np.flatnonzero((verdicts.kind == CLEAR) & (reach >= 0)), reach)
    return verdicts


def _name_faults(verdicts: Verdicts, pairs: Pairs, contact: Contact, deep: Bools) -> None:
    """A pair gets the first verdict that fits, so they are written from the last to the first."""
    patches = contact.patches
    fights = patches.fights()
    pieces = Pieces.joined(patches.samples)
    largest = pieces[winners(pieces.row, pieces.area, len(pairs))]
    verdicts.point[:, largest.row] = largest.centre
    verdicts.normal[:, largest.row] = -largest.normal * fights[largest.row]
    verdicts.area[fights] = patches.area[fights]
    verdicts.kind[fights] = CODE[Kind.Z_FIGHTING]
    verdicts.kind[deep] = CODE[Kind.INTERSECTING]

    if deep.any():
        buried = is_enclosed(pairs, contact, np.flatnonzero(deep))
        verdicts.swapped[:] = is_enclosed(pairs, contact, np.flatnonzero(deep & ~buried), swap=True)
        verdicts.kind[buried | verdicts.swapped] = CODE[Kind.CONTAINED]

    # Two sheets back to back are the two sides of a wall, not one surface twice.
    solid = pairs.a.forest.solid
    candidates = (patches.area > 0) | ((solid[pairs.a.mesh] != solid[pairs.b.mesh]) & _meet(pairs, contact))
    if candidates.any():
        same = is_duplicate(pairs, np.flatnonzero(candidates))
        verdicts.kind[same] = CODE[Kind.DUPLICATE]
        verdicts.area[same & (patches.area > 0)] = patches.area[same & (patches.area > 0)]


def _meet(pairs: Pairs, contact: Contact) -> Bools:
    return marked(contact.seams.row, len(pairs)) | (contact.patches.area > 0)


def _measure_depths(verdicts: Verdicts, pairs: Pairs, sites: Sites, evidence: Evidence, exact: Contacts) -> None:
    sunk = (verdicts.kind == CODE[Kind.INTERSECTING]) | (verdicts.kind == CODE[Kind.CONTAINED])
    verdicts.depth[sunk], verdicts.point[:, sunk] = evidence.depth[sunk], evidence.point[:, sunk]
    verdicts.normal[:, sunk & exact.decided] = exact.normal[sunk & exact.decided].T
    crossing = verdicts.kind == CODE[Kind.INTERSECTING]
    if len(on_line := np.flatnonzero((crossing & exact.decided)[sites.row])):
        verdicts.point[:, sites.row[on_line]] = sites.point()[:, on_line]

    if (estimated := sunk & ~exact.decided).any():
        found = depth_of(pairs, sites.of(estimated & crossing), evidence, estimated)
        verdicts.depth[found.row], verdicts.point[:, found.row] = found.depth, found.point
        verdicts.normal[:, found.row] = -found.way_out


def _measure_gaps(
    verdicts: Verdicts, pairs: Pairs, contact: Contact, exact: Contacts, rows: Ints, reach: Floats
) -> None:
    if not len(rows):
        return
    distance = np.where(exact.decided, np.maximum(exact.distance, 0), np.inf)
    on_a, on_b = exact.point_a.T.copy(), exact.point_b.T.copy()
    # Surfaces that share a line or a patch have no gap to search for.
    meet = _meet(pairs, contact) & ~exact.decided
    on_a[:, meet] = verdicts.point[:, meet]
    seams = contact.seams[meet[contact.seams.row]]
    on_a[:, seams.row] = seams.middles
    distance[meet], on_b[:, meet] = 0, on_a[:, meet]

    reach = np.maximum(reach, pairs.tolerance)
    apart = rows[~meet[rows] & ~exact.decided[rows]]
    gaps = surface_gaps(pairs.a[apart], pairs.b[apart], reach[apart])
    distance[apart], on_a[:, apart], on_b[:, apart] = gaps.distance, gaps.on_a, gaps.on_b

    rows = rows[distance[rows] <= reach[rows]]
    near = distance[rows] > pairs.tolerance[rows]
    verdicts.kind[rows] = np.where(near, CODE[Kind.NEAR], CODE[Kind.TOUCHING])
    verdicts.distance[rows], verdicts.point[:, rows] = distance[rows], (on_a + on_b)[:, rows] / 2
    rows = rows[near]
    verdicts.normal[:, rows] = unit((on_b - on_a)[:, rows])
    verdicts.marks[rows] = [Marks(lines=line[None]) for line in np.stack([on_a.T[rows], on_b.T[rows]], axis=1)]
