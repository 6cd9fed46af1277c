"""Moves that are really made, to correct a depth that the rays have overrated.

A ray from the far side of a ring passes through a pole that only bites its near side. No overlap is deeper than a move
that frees it, so where an overlap is much thinner than it is said to be deep, shorter moves are tried.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats, Ints, columns, greatest, marked, winners
from ..tasks import finish
from ..vectors import dot, length, unit
from .contacts import find_contact
from .enclosure import sample_triangles
from .overlap import gather_evidence
from .pairs import Depths, Evidence, Pairs
from .points import cast
from .reach import sunk
from .sites import ANOTHER_WAY, Sites

_SLENDER = 2  # A ball that is half sunk is as deep as its line is wide, from the middle to the edge.
_WELL_SHORT = 0.6  # Of the depth.
_RUNGS = _WELL_SHORT * 0.5 ** np.arange(8)  # The shares of the depth that are tried first.
_STEPS, _ROUNDS = 4, 3  # The rung that frees a pair is then cut this fine, this often.
_SAME_WAY = np.cos(np.radians(1))
_SAMPLES = 12
# Each move costs as much as the pair's whole check, and a tangle such as foliage has no short way out.
_MOST_SEAMS, _MOST_SITES = 1000, 3


def corrected(pairs: Pairs, sites: Sites, depths: Depths, bounded: Bools, evidence: Evidence) -> Depths:
    """From the depth of each site, that of each pair: its deepest site's, or a much shorter move that frees it.

    `bounded` marks the depths that no ray bears out.
    """
    site = winners(depths.row, depths.depth, len(pairs))
    found = depths[site]
    depth = np.minimum(found.depth, 2 * pairs.a.radius()[found.row])
    least = np.maximum(evidence.depth, pairs.tolerance)[found.row]
    width = greatest(sites.row, 2 * length(sites.axis()) / sites.total(sites.lengths), len(pairs))[found.row]
    # A move can take what pokes out of a room right out of it, which does not mend it.
    in_room = pairs.in_room()[found.row]
    simple = ((np.bincount(sites.seams.row) <= _MOST_SEAMS) & (np.bincount(sites.row) <= _MOST_SITES))[found.row]
    odd = ((depth > _SLENDER * width) | bounded[site]) & sites.is_loop()[site] & (length(found.way_out) > 0)
    doubted = np.flatnonzero(odd & (least < _WELL_SHORT * depth) & simple & ~in_room)
    if len(doubted):
        thickness = _thickness(pairs, sites, site[doubted], found.way_out[:, doubted], depth[doubted])
        doubted = doubted[(thickness < _WELL_SHORT * depth[doubted]) | np.isinf(thickness)]
    if len(doubted):
        directions = _directions(sites, depths, site[doubted])
        freed, move = _shortest_rungs(pairs, found.row[doubted], directions, least[doubted], depth[doubted])
        if len(doubted := doubted[freed]):
            refined = _refined(pairs, found.row[doubted], directions[:, :, freed], move)
            found.depth[doubted], found.way_out[:, doubted] = refined
    return found


def _thickness(pairs: Pairs, sites: Sites, chosen: Ints, way_out: Floats, depth: Floats) -> Floats:
    """How far it is from a's surface up to b's through each site's centre. Infinite if either is missed."""
    starts = sites.centre[:, chosen] - way_out * depth
    of_b, of_a = (cast(side, sites.row[chosen], starts, way_out, 2 * depth) for side in (pairs.b, pairs.a))
    of_b = of_b[winners(of_b.ray, -np.abs(of_b.distance - depth[of_b.ray]), len(chosen))]
    top = greatest(of_b.ray, of_b.distance, len(chosen), 0)
    of_a = of_a[of_a.distance < top[of_a.ray]]
    return top - greatest(of_a.ray, of_a.distance, len(chosen))


def _directions(sites: Sites, depths: Depths, chosen: Ints) -> Floats:
    """Ways worth trying, (3, k, n): each site's own and its opposite, the longest site's, and the mean normals."""
    longest = winners(sites.row, sites.total(sites.lengths), sites.row[-1] + 1)
    longest = longest[np.searchsorted(sites.row[longest], sites.row[chosen])]
    own, main = depths.way_out[:, chosen], depths.way_out[:, longest]
    normals = unit(sites.total(sites.seams.normals * sites.lengths)[:, :, chosen])
    return np.stack([own, -own, main, normals[:, 1], -normals[:, 0]], axis=1)


def _distinct(directions: Floats, cosine: float) -> Bools:
    alike = np.moveaxis(dot(directions[:, :, None], directions[:, None]), 2, 0) > cosine
    distinct: Bools = (length(directions) > 0) & (np.triu(alike, 1).sum(axis=1).T == 0)
    return distinct


def _shortest_rungs(pairs: Pairs, rows: Ints, directions: Floats, least: Floats, depth: Floats) -> tuple[Ints, Floats]:
    """The places of the pairs that some move longer than `least` frees, and the length of the shortest."""
    lengths = np.outer(_RUNGS, depth)
    rung, way, owner = np.nonzero((lengths > least)[:, None] & _distinct(directions, ANOTHER_WAY))
    lengths = lengths[rung, owner]
    free = np.flatnonzero(_is_free(pairs, rows[owner], directions[:, way, owner] * lengths))
    best = free[winners(owner[free], -lengths[free], len(rows))]
    return owner[best], lengths[best]


def _refined(pairs: Pairs, rows: Ints, directions: Floats, enough: Floats) -> tuple[Floats, Floats]:
    """The shortest move and its direction, where a length that is `enough` frees each pair in some direction."""
    way, owner = np.nonzero(_distinct(directions, _SAME_WAY))
    ways, step = directions[:, way, owner], enough / 2 / _STEPS
    moves, way_out = enough.copy(), np.zeros((3, len(rows)))
    for round_ in range(_ROUNDS):
        # After the first round, the ways that are left are known to free the pair at its move.
        lengths = moves[owner] - np.outer(np.arange(1 if round_ else 0, _STEPS), step[owner])
        free = _is_free(pairs, np.tile(rows[owner], len(lengths)), (ways[:, None] * lengths).reshape(3, -1))
        shortest = np.where(free.reshape(lengths.shape), lengths, moves[owner] if round_ else np.inf).min(axis=0)
        np.minimum.at(moves, owner, shortest)
        owner, ways = columns(np.flatnonzero(shortest == moves[owner]), owner, ways)
        way_out[:, owner[::-1]] = ways[:, ::-1]
        owner, ways = columns(np.flatnonzero(step[owner] > 2 * pairs.flush[rows[owner]]), owner, ways)
        if not len(owner):
            break
        step /= _STEPS
    return moves, way_out


def _is_free(pairs: Pairs, rows: Ints, moves: Floats) -> Bools:
    """Whether each move of a leaves the two no more than flush."""
    own = pairs[rows]
    moved = replace(
        own, a=replace(own.a, origin=own.a.origin + moves), tolerance=np.minimum(own.tolerance, 2 * own.flush)
    )
    free = ~_plainly_overlap(moved)
    if len(rest := moved[np.flatnonzero(free)]):
        evidence = gather_evidence(rest, finish(find_contact(rest)), np.ones(len(rest), dtype=bool))
        free[free] = evidence.depth <= rest.tolerance
    return free


def _plainly_overlap(pairs: Pairs) -> Bools:
    """A few points of one surface in the other's solid show a deep overlap, whose contact is the slowest to find."""
    rows, corners = sample_triangles(pairs.a, np.arange(len(pairs)), _SAMPLES)
    points = corners.mean(axis=1)
    deep = marked(rows[sunk(pairs.b, rows, points, pairs.tolerance[rows])], len(pairs))
    # Of b, which may be a whole terrain, take the points that lie between those and a's middle.
    inward = pairs.a.box()[0][:, rows] - points
    rows, points, inward = columns(np.flatnonzero(~deep[rows] & (length(inward) > 0)), rows, points, inward)
    hits = cast(pairs.b, rows, points, unit(inward), length(inward))
    rows, points = rows[hits.ray], points[:, hits.ray] + unit(inward[:, hits.ray]) * hits.distance
    return deep | marked(rows[sunk(pairs.a, rows, points, pairs.tolerance[rows])], len(pairs))
