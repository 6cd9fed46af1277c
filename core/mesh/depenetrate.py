"""Depenetration: the search for the shortest move that frees a pair, by moves that are really made."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, columns, mask_of, max_by_group, run_starts
from ..base.vectors import dot, length, unit
from ..tasks import finish
from .containment import sample_triangles
from .intersection import IntersectionCurves, find_contact
from .pairs import Depths, MeshPairs, PenetrationBound
from .penetration import penetration_bound
from .queries import ray_cast
from .solids import sunk

_SLENDER = 2  # A ball that is half sunk is as deep as its line is wide, from the middle to the edge.
_WELL_SHORT = 0.6  # Of the depth.
_RUNGS = _WELL_SHORT * 0.5 ** np.arange(8, -1, -1)  # The fractions of the depth that are tried first.
_STEPS = 4  # Each round cuts the interval in which a pair comes free into this many.
_ROUNDS = 4
_BEST_FEW = 3  # Directions that are followed after the first round.
_SAME_WAY = np.cos(np.radians(1))
_SAMPLES = 12
# Each move costs as much as the pair's whole check, and a tangle such as foliage has no short way out.
_MOST_SEGMENTS, _MOST_CURVES = 1000, 3


def depenetrate(
    is_free: Callable[[Ints, Floats], Bools], directions: Floats, ladder: Floats, precision: Floats, rounds: int
) -> tuple[Floats, Floats]:
    """For each of n pairs, the length of the shortest freeing move that is found, or inf, and its direction, (3, n).

    `is_free` takes rows and a move for each. `directions`, (3, k, n), are unit vectors or zero, the favourite first.
    `ladder`, (j, n), holds the rising lengths to try in the first round, after one that is known to be too short.
    """
    count = directions.shape[2]
    alike = np.moveaxis(dot(directions[:, :, None], directions[:, None]), 2, 0) > _SAME_WAY
    owner, way = np.nonzero((length(directions).T > 0) & ~np.triu(alike, 1).any(axis=1))
    ways, lengths = directions[:, way, owner], ladder[:, owner]
    shortest, best = np.full(count, np.inf), np.zeros((3, count))
    for round_ in range(rounds):
        free, untried = np.zeros((len(lengths) - 1, len(owner)), dtype=bool), np.diff(lengths, axis=0) > 0
        if round_:
            free[-1], untried[-1] = True, False
        step, column = np.nonzero(untried)
        free[step, column] = is_free(owner[column], ways[:, column] * lengths[step + 1, column])
        column = np.flatnonzero(free.any(axis=0))
        step = free.argmax(axis=0)[column]
        owner, ways, low, high = owner[column], ways[:, column], lengths[step, column], lengths[step + 1, column]

        # Directions that are as good, to the precision, keep their order.
        least = -max_by_group(owner, -high, count)[owner]
        order = np.lexsort((np.ceil((high - least) / precision[owner] - 0.5), owner))
        owner, ways, low, high = columns(order[(low < least)[order]], owner, ways, low, high)
        first = run_starts(owner)
        shortest[owner[first]], best[:, owner[first]] = high[first], ways[:, first]
        rank = np.arange(len(owner)) - np.repeat(first, np.diff(first, append=len(owner)))
        coarse = max_by_group(owner, high - low, count)[owner] > precision[owner]
        owner, ways, low, high = columns(
            np.flatnonzero(coarse & ((rank < _BEST_FEW) | (round_ == 0))), owner, ways, low, high
        )
        if not len(owner):
            break
        lengths = np.linspace(low, high, _STEPS + 1)
    return shortest, best


def shortened(
    pairs: MeshPairs, curves: IntersectionCurves, depths: Depths, bounded: Bools, hollow: Bools, bound: PenetrationBound
) -> Depths:
    """From the depth of each curve, that of each pair: its deepest curve's, or a much shorter move that frees it.

    A ray from the far side of a ring passes through a pole that only bites its near side. No overlap is deeper than a
    move that frees it, so where one is much thinner than it is said to be deep, shorter moves are tried.
    `bounded` marks the depths that no ray bears out, and `hollow` is as `thickness.is_hollow` gives it.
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
    doubted = np.flatnonzero(odd & hollow[curve] & (least < _WELL_SHORT * depth) & simple & ~in_room)
    if len(doubted):
        directions = _directions(curves, depths, curve[doubted])
        rows = found.row[doubted]
        lengths, directions = depenetrate(
            lambda own, moves: _is_free(pairs, rows[own], moves),
            directions,
            np.maximum(np.outer(_RUNGS, depth[doubted]), least[doubted]),
            2 * pairs.flush[rows],
            _ROUNDS,
        )
        freed = np.isfinite(lengths)
        found.depth[doubted[freed]], found.direction[:, doubted[freed]] = lengths[freed], directions[:, freed]
    return found


def _directions(curves: IntersectionCurves, depths: Depths, chosen: Ints) -> Floats:
    """Ways worth trying, (3, k, n): each curve's own and its opposite, the longest curve's, and the mean normals."""
    longest = argmax_by_group(curves.row, curves.total(curves.lengths), curves.row[-1] + 1)
    longest = longest[np.searchsorted(curves.row[longest], curves.row[chosen])]
    own, main = depths.direction[:, chosen], depths.direction[:, longest]
    normals = unit(curves.total(curves.segments.normals * curves.lengths)[:, :, chosen])
    return np.stack([own, -own, main, normals[:, 1], -normals[:, 0]], axis=1)


def _is_free(pairs: MeshPairs, rows: Ints, moves: Floats) -> Bools:
    """Whether each move of a leaves the two no more than flush."""
    own = pairs[rows]
    moved = replace(
        own, a=replace(own.a, origin=own.a.origin + moves), tolerance=np.minimum(own.tolerance, 2 * own.flush)
    )
    free = ~_plainly_overlap(moved)
    if len(rest := moved[np.flatnonzero(free)]):
        bound = finish(penetration_bound(rest, finish(find_contact(rest)), np.ones(len(rest), dtype=bool)))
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
