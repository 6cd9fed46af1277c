"""Moves that are really made, to correct a depth that the rays have overrated.

A ray from the far side of a ring passes through a pole that only bites its near side. No overlap is deeper than a move
that frees it, so where an overlap is much thinner than it is said to be deep, shorter moves are tried.
"""

from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, columns, mask_of, max_by_group
from ..base.vectors import dot, length, unit
from ..tasks import finish
from .containment import sample_triangles
from .intersection import SAME_DIRECTION, IntersectionCurves, find_contact
from .pairs import Depths, MeshPairs, PenetrationBound
from .penetration import penetration_bound
from .queries import ray_cast, sunk

_SLENDER = 2  # A ball that is half sunk is as deep as its line is wide, from the middle to the edge.
_WELL_SHORT = 0.6  # Of the depth.
_RUNGS = _WELL_SHORT * 0.5 ** np.arange(8)  # The shares of the depth that are tried first.
_STEPS, _ROUNDS = 4, 3  # The rung that frees a pair is then cut this fine, this often.
_SAME_WAY = np.cos(np.radians(1))
_SAMPLES = 12
# Each move costs as much as the pair's whole check, and a tangle such as foliage has no short way out.
_MOST_SEGMENTS, _MOST_CURVES = 1000, 3


def corrected(
    pairs: MeshPairs, curves: IntersectionCurves, depths: Depths, bounded: Bools, bound: PenetrationBound
) -> Depths:
    """From the depth of each curve, that of each pair: its deepest curve's, or a much shorter move that frees it.

    `bounded` marks the depths that no ray bears out.
    """
    curve = argmax_by_group(depths.row, depths.depth, len(pairs))
    found = depths[curve]
    depth = np.minimum(found.depth, 2 * pairs.a.radius()[found.row])
    least = np.maximum(bound.depth, pairs.tolerance)[found.row]
    width = max_by_group(curves.row, 2 * length(curves.axis()) / curves.total(curves.lengths), len(pairs))[found.row]
    # A move can take what pokes out of a room right out of it, which does not mend it.
    in_room = pairs.in_room()[found.row]
    simple = ((np.bincount(curves.segments.row) <= _MOST_SEGMENTS) & (np.bincount(curves.row) <= _MOST_CURVES))[
        found.row
    ]
    odd = ((depth > _SLENDER * width) | bounded[curve]) & curves.is_loop()[curve] & (length(found.direction) > 0)
    doubted = np.flatnonzero(odd & (least < _WELL_SHORT * depth) & simple & ~in_room)
    if len(doubted):
        thickness = _thickness(pairs, curves, curve[doubted], found.direction[:, doubted], depth[doubted])
        doubted = doubted[(thickness < _WELL_SHORT * depth[doubted]) | np.isinf(thickness)]
    if len(doubted):
        directions = _directions(curves, depths, curve[doubted])
        freed, move = _shortest_rungs(pairs, found.row[doubted], directions, least[doubted], depth[doubted])
        if len(doubted := doubted[freed]):
            refined = _refined(pairs, found.row[doubted], directions[:, :, freed], move)
            found.depth[doubted], found.direction[:, doubted] = refined
    return found


def _thickness(pairs: MeshPairs, curves: IntersectionCurves, chosen: Ints, direction: Floats, depth: Floats) -> Floats:
    """How far it is from a's surface up to b's through each curve's centre. Infinite if either is missed."""
    starts = curves.centre[:, chosen] - direction * depth
    of_b, of_a = (ray_cast(side, curves.row[chosen], starts, direction, 2 * depth) for side in (pairs.b, pairs.a))
    of_b = of_b[argmax_by_group(of_b.ray, -np.abs(of_b.distance - depth[of_b.ray]), len(chosen))]
    top = max_by_group(of_b.ray, of_b.distance, len(chosen), 0)
    of_a = of_a[of_a.distance < top[of_a.ray]]
    return top - max_by_group(of_a.ray, of_a.distance, len(chosen))


def _directions(curves: IntersectionCurves, depths: Depths, chosen: Ints) -> Floats:
    """Ways worth trying, (3, k, n): each curve's own and its opposite, the longest curve's, and the mean normals."""
    longest = argmax_by_group(curves.row, curves.total(curves.lengths), curves.row[-1] + 1)
    longest = longest[np.searchsorted(curves.row[longest], curves.row[chosen])]
    own, main = depths.direction[:, chosen], depths.direction[:, longest]
    normals = unit(curves.total(curves.segments.normals * curves.lengths)[:, :, chosen])
    return np.stack([own, -own, main, normals[:, 1], -normals[:, 0]], axis=1)


def _distinct(directions: Floats, cosine: float) -> Bools:
    alike = np.moveaxis(dot(directions[:, :, None], directions[:, None]), 2, 0) > cosine
    distinct: Bools = (length(directions) > 0) & (np.triu(alike, 1).sum(axis=1).T == 0)
    return distinct


def _shortest_rungs(
    pairs: MeshPairs, rows: Ints, directions: Floats, least: Floats, depth: Floats
) -> tuple[Ints, Floats]:
    """The places of the pairs that some move longer than `least` frees, and the length of the shortest."""
    lengths = np.outer(_RUNGS, depth)
    rung, way, owner = np.nonzero((lengths > least)[:, None] & _distinct(directions, SAME_DIRECTION))
    lengths = lengths[rung, owner]
    free = np.flatnonzero(_is_free(pairs, rows[owner], directions[:, way, owner] * lengths))
    best = free[argmax_by_group(owner[free], -lengths[free], len(rows))]
    return owner[best], lengths[best]


def _refined(pairs: MeshPairs, rows: Ints, directions: Floats, enough: Floats) -> tuple[Floats, Floats]:
    """The shortest move and its direction, where a length that is `enough` frees each pair in some direction."""
    way, owner = np.nonzero(_distinct(directions, _SAME_WAY))
    ways, step = directions[:, way, owner], enough / 2 / _STEPS
    moves, direction = enough.copy(), np.zeros((3, len(rows)))
    for round_ in range(_ROUNDS):
        # After the first round, the ways that are left are known to free the pair at its move.
        lengths = moves[owner] - np.outer(np.arange(1 if round_ else 0, _STEPS), step[owner])
        free = _is_free(pairs, np.tile(rows[owner], len(lengths)), (ways[:, None] * lengths).reshape(3, -1))
        shortest = np.where(free.reshape(lengths.shape), lengths, moves[owner] if round_ else np.inf).min(axis=0)
        np.minimum.at(moves, owner, shortest)
        owner, ways = columns(np.flatnonzero(shortest == moves[owner]), owner, ways)
        direction[:, owner[::-1]] = ways[:, ::-1]
        owner, ways = columns(np.flatnonzero(step[owner] > 2 * pairs.flush[rows[owner]]), owner, ways)
        if not len(owner):
            break
        step /= _STEPS
    return moves, direction


def _is_free(pairs: MeshPairs, rows: Ints, moves: Floats) -> Bools:
    """Whether each move of a leaves the two no more than flush."""
    own = pairs[rows]
    moved = replace(
        own, a=replace(own.a, origin=own.a.origin + moves), tolerance=np.minimum(own.tolerance, 2 * own.flush)
    )
    free = ~_plainly_overlap(moved)
    if len(rest := moved[np.flatnonzero(free)]):
        bound = penetration_bound(rest, finish(find_contact(rest)), np.ones(len(rest), dtype=bool))
        free[free] = bound.depth <= rest.tolerance
    return free


def _plainly_overlap(pairs: MeshPairs) -> Bools:
    """A few points of one surface in the other's solid show a deep overlap, whose contact is the slowest to find."""
    rows, corners = sample_triangles(pairs.a, np.arange(len(pairs)), _SAMPLES)
    points = corners.mean(axis=1)
    deep = mask_of(rows[sunk(pairs.b, rows, points, pairs.tolerance[rows])], len(pairs))
    # Of b, which may be a whole terrain, take the points that lie between those and a's middle.
    inward = pairs.a.box()[0][:, rows] - points
    rows, points, inward = columns(np.flatnonzero(~deep[rows] & (length(inward) > 0)), rows, points, inward)
    hits = ray_cast(pairs.b, rows, points, unit(inward), length(inward))
    rows, points = rows[hits.ray], points[:, hits.ray] + unit(inward[:, hits.ray]) * hits.distance
    return deep | mask_of(rows[sunk(pairs.a, rows, points, pairs.tolerance[rows])], len(pairs))
