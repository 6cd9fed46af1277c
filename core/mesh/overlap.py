"""Touching or intersecting. Each kind of evidence proves that no move within the tolerance frees a pair."""

import numpy as np

from ..arrays import Bools, Ints, chunks, marked, winners
from ..convex.sat import crossing_depths
from ..tree import ITEMS_AT_ONCE
from ..vectors import length
from .contacts import Contact, Seams
from .flush import Pieces
from .pairs import Evidence, Pairs
from .reach import reach_of_contacts, reach_of_shells, reach_under_patches
from .through import passes_through


def gather_evidence(pairs: Pairs, contact: Contact, asked: Bools) -> Evidence:
    """Look, for the pairs that are `asked`, until a depth above the tolerance is shown. The cheapest comes first."""
    evidence = Evidence.none(len(pairs))

    def undecided() -> Bools:
        return asked & (evidence.depth <= pairs.tolerance)

    seams = contact.seams
    promise = np.minimum(seams.straddle, length(seams.steps))
    asked_seams = np.flatnonzero(asked[seams.row])
    _pierce(pairs, seams, asked_seams[winners(seams.row[asked_seams], promise[asked_seams], len(pairs))], evidence)
    _pierce(
        pairs, seams, np.flatnonzero(undecided()[seams.row] & (seams.straddle > pairs.tolerance[seams.row])), evidence
    )

    views = (pairs, contact.close), (pairs.swapped(), contact.close.swapped())
    for sides, _ in views:
        if len(rows := np.flatnonzero(undecided())):
            reach_of_shells(sides, rows, evidence)
    meet = marked(seams.row, len(pairs))
    for follow, possible in (reach_of_contacts, asked), (passes_through, meet):
        for sides, close in views:
            wanted = (undecided() & possible)[close.row]
            if (wanted & close.behind[0]).any():
                follow(sides, close[wanted], evidence)
    pieces = Pieces.joined(contact.patches.samples)
    if len(pieces := pieces[undecided()[pieces.row]]):
        reach_under_patches(pairs, pieces, evidence)
    return evidence


def _pierce(pairs: Pairs, seams: Seams, places: Ints, evidence: Evidence) -> None:
    """The depth by which single triangles cross. It needs no solid."""
    for part in chunks(len(places), ITEMS_AT_ONCE // 4):
        own = seams[places[part]]
        a, b = pairs.a.corners(own.row, own.triangles[0]), pairs.b.corners(own.row, own.triangles[1])
        evidence.add(own.row, crossing_depths(a, b), own.middles)
