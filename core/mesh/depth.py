"""Penetration depth of two meshes: how far one reaches into the other, whatever the size of their triangles.

Each intersection curve gets a direction in which `a`, the smaller mesh, would leave `b`: the axis of a closed curve, or
else the best of a few trial moves. Rays along it, from the deepest vertices of each mesh to where they come out of the
other, give the curve's depth. A pair is as deep as its deepest curve, unless a much shorter move frees it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    columns,
    expand,
    gather,
    hash_rows,
    mask_of,
    max_by_group,
    offsets,
    rank_in_group,
    run_starts,
    unique_inverse,
)
from ..base.vectors import cross, dot, length, ratio, unit
from ..tasks import Work
from .containment import sample_triangles
from .depenetrate import shortened
from .extremes import Region
from .instances import MeshInstances, box_overlaps
from .intersection import SAME_DIRECTION, IntersectionCurves
from .pairs import Depths, MeshPairs, PenetrationBound
from .queries import RayHits, closest_point, first_hits, ray_cast, shell_points, slant
from .solids import contains
from .thickness import is_hollow, thinned
from .triangles import pick

_FLARE = 2  # How much steeper than at the crossing b may rise within it.
_FIRST_RAYS = 2  # So many of each mesh's lowest points go first, and rule out most of the rest.


@dataclass(frozen=True)
class _Rays(Table):
    """Rays from one mesh of a pair toward a curve. Heights are along `up`."""

    place: Ints  # Of the curve, among those that are measured.
    target: Ints  # The other mesh's row in `MeshPairs.both`.
    start: Floats
    up: Floats
    low: Floats  # How low and how high the curve goes.
    high: Floats
    longest: Floats  # From the start to the top of the other mesh.


class DepthRays:
    """Measures curves along directions. Heights are along the direction in which a moves."""

    def __init__(self, pairs: MeshPairs, curves: IntersectionCurves) -> None:
        self.pairs, self.curves = pairs, curves
        rows = curves.row[run_starts(curves.row)]
        self.of_a = Region.whole(pairs.a)
        self.of_b = Region.around(pairs.b, rows, pairs.a.box()[0][:, rows], pairs.a.radius()[rows])

    def floor_of_a(self, chosen: Ints, directions: Floats) -> Floats:
        owner, points = self.of_a.lowest(self.curves.row[chosen], directions)
        return -max_by_group(owner, -dot(points, directions[:, owner]), len(chosen))

    def ceiling_of_b(self, chosen: Ints, directions: Floats) -> Floats:
        """Of the part around a, with the whole of the triangles that it crosses."""
        curves = self.curves
        owner, points = self.of_b.lowest(curves.row[chosen], -directions)
        near = max_by_group(owner, dot(points, directions[:, owner]), len(chosen))
        starts, corners = self._crossed_corners
        owner, places = expand(starts[chosen], np.diff(starts)[chosen])
        return np.maximum(
            near, max_by_group(owner, dot(gather(corners, places), gather(directions, owner)).max(axis=0), len(chosen))
        )

    @cached_property
    def _crossed_corners(self) -> tuple[Ints, Floats]:
        """The corners of b's triangles on each curve, each once: where each curve's run starts, and the points."""
        curves, store = self.curves, self.pairs.b.store
        triangles = curves.segments.triangles[1]
        # Where the line follows an edge of b, the triangle on its far side is in no segment.
        along = np.flatnonzero(curves.segments.ahead[1] == 0)
        across = store.neighbours[:, triangles[along]]
        edge, beside = np.nonzero(across >= 0)
        curve = np.concatenate([curves.of_segment, curves.of_segment[along[beside]]])
        triangles = np.concatenate([triangles, across[edge, beside]])
        curve, triangles = columns(unique_inverse(curve * store.triangle_count + triangles)[0], curve, triangles)
        corners = self.pairs.b.corners(curves.row[curve], triangles)
        return offsets(np.bincount(curve, minlength=len(curves.starts))), corners

    def depth_along(self, chosen: Ints, directions: Floats, *, squarely: bool) -> Floats:
        """Each curve's depth: infinite if that way leads deeper for ever, or if no ray tells.

        `squarely` takes each ray's depth at right angles to the face that it leaves by, rather than its length.
        """
        if not len(chosen):
            return np.zeros(0)
        depths: Floats = np.full(len(chosen), -np.inf)
        for rays in self._rays(chosen, directions):
            if len(rays := rays[rays.longest > depths[rays.place]]):
                hits = self._ways_out(chosen, rays)
                rays, lengths = rays[hits.ray], hits.distance
                if squarely:
                    cosines = np.abs(slant(self.pairs.both, rays.target, hits.triangle, rays.up))
                    lengths = lengths * np.where(np.isinf(lengths), 1, cosines)
                np.maximum.at(depths, rays.place, lengths)
        depths[np.isinf(depths)] = np.inf
        return depths

    def _rays(self, chosen: Ints, directions: Floats) -> tuple[_Rays, _Rays]:
        """From the points of each mesh that are sunk below a curve: the lowest few, and the rest."""
        low, high = self.curves.extent(chosen, directions)
        # What is far above a floor that a crosses at a low slope is something else, such as a shelf.
        ceiling = high + _FLARE * self.curves.radius[chosen] * self._steepness(chosen, directions)
        # Each curve has two sides: first come all of a's, and then b's, for which up is down.
        count, rows, up = len(chosen), self.pairs.on_both(self.curves.row[chosen]), np.hstack([directions, -directions])
        floor, low, high = np.hstack([[np.full(count, -np.inf), low, high], [-ceiling, -high, -low]])
        side, starts = self._low_points(np.tile(chosen, 2), rows, up)
        place, opposite, heights = side % count, (side + count) % (2 * count), dot(starts, up[:, side])
        top = np.maximum(max_by_group(opposite, -heights, 2 * count), high)
        rays = _Rays(place, rows[opposite], starts, up[:, side], low[side], high[side], top[side] - heights)

        tolerance = self.pairs.tolerance[rows[place]]
        sunk = np.flatnonzero((heights < rays.high - tolerance / 2) & (heights >= floor[side] - tolerance))
        lowest = rank_in_group(side[sunk], heights[sunk]) < _FIRST_RAYS
        return rays[sunk[lowest]], rays[sunk[~lowest]]

    def _steepness(self, chosen: Ints, directions: Floats) -> Floats:
        owner, places = expand(self.curves.starts[chosen], self.curves.counts[chosen])
        cosines = np.abs(dot(self.curves.segments.normals[:, 1].take(places, axis=1), directions.take(owner, axis=1)))
        least = np.clip(np.minimum.reduceat(cosines, run_starts(owner)), 1e-6, 1)
        return ratio(np.sqrt(1 - least**2), least)

    def _low_points(self, curves: Ints, rows: Ints, up: Floats) -> tuple[Ints, Floats]:
        """Low points of a for the first half of these curves, and of b for the second, each with its curve's place."""
        half, centres = len(curves) // 2, self.curves.centre[:, curves]
        (of_a, on_a), (of_b, on_b) = (
            self.of_a.lowest(rows[:half], up[:, :half]),
            self.of_b.lowest(rows[:half], up[:, half:]),
        )
        # Long triangles, as of two pipes that cross, have no vertex in the overlap: take the point under its centre.
        under = first_hits(ray_cast(self.pairs.both, rows, centres, -up, self.curves.radius[curves]), len(curves))
        points = np.hstack([on_a, on_b, centres[:, under.ray] - up[:, under.ray] * under.distance])
        return np.concatenate([of_a, of_b + half, under.ray]), points

    def _ways_out(self, chosen: Ints, rays: _Rays) -> RayHits:
        """Where each ray comes out of the other mesh, if that is at its curve."""
        other, rows, starts, up, curves = self.pairs.both, rays.target, rays.start, rays.up, chosen[rays.place]
        radius, tolerance = self.curves.radius[curves], self.pairs.tolerance[self.curves.row[curves]]
        heights = dot(starts, up)
        hits = ray_cast(other, rows, starts, up, rays.high + radius - heights)
        reached = heights[hits.ray] + hits.distance
        off_curve = np.maximum(rays.low[hits.ray] - reached, reached - rays.high[hits.ray])
        leeway = np.where(_enters(other, hits), tolerance[hits.ray], radius[hits.ray])
        hits = first_hits(hits[off_curve <= leeway], len(rows))

        # A ray that enters a solid at the curve must go on until it leaves.
        if len(entering := np.flatnonzero(_enters(other, hits))):
            own, onward = hits.ray[entering], np.full(len(entering), np.inf)
            exits = ray_cast(
                other, rows[own], starts[:, own] + up[:, own] * hits.distance[entering], up[:, own], onward
            )
            exits = first_hits(exits[exits.from_behind], len(entering))
            onward[exits.ray], hits.triangle[entering[exits.ray]] = exits.distance, exits.triangle
            hits.distance[entering] += onward
        return hits


def _enters(instances: MeshInstances, hits: RayHits) -> Bools:
    return instances.store.encloses(hits.triangle) & ~hits.from_behind


_FACES_TRIED = 4  # Of each mesh, at a curve.
_NORMAL_STEPS = 6  # Normals that round alike in this many steps to a unit are one face.
_BURIED_FACES, _BURIED_VERTICES = 12, 3  # Sampled of a buried mesh.
_UNLIKE = 1.5  # Rays that are this much longer than a move that clears their curve have hit something else.
_FLAT_LOOP = 0.2  # A loop that keeps this fraction of its radius from a plane leaves no doubt of the way out.


def depth_of(pairs: MeshPairs, curves: IntersectionCurves, bound: PenetrationBound, asked: Bools) -> Work[Depths]:
    """The depth of each pair that is `asked`: that of its deepest curve, or without one, of what is buried."""
    rows = np.flatnonzero(asked)
    found = [Depths(rows, np.full(len(rows), -1.0), np.zeros((3, len(rows))), bound.point[:, rows])]
    if len(curves.starts):
        depths, bounded = _depth_of_curves(pairs, curves)
        yield
        hollow = is_hollow(pairs, curves, depths)
        depths = thinned(pairs, curves, depths, hollow)
        yield
        found.append(shortened(pairs, curves, depths, bounded, hollow, bound))
    if len(buried := np.flatnonzero(asked & ~mask_of(curves.row, len(pairs)))):
        of_b = _depth_of_buried(pairs.swapped(), buried)
        found += [_depth_of_buried(pairs, buried), replace(of_b, direction=-of_b.direction)]
    deepest = Depths.joined(found)
    deepest = deepest[argmax_by_group(deepest.row, deepest.depth, len(pairs))]
    # No overlap is deeper than that of the boxes around the two. But leaving a room does not free what pokes out of it.
    overlaps, directions = box_overlaps(pairs.a[rows], pairs.b[rows])
    cap = np.where(pairs.in_room()[rows], np.inf, overlaps.min(axis=0))
    direction = np.where(cap < deepest.depth, pick(directions, overlaps.argmin(axis=0)), deepest.direction)
    return Depths(rows, np.maximum(np.minimum(deepest.depth, cap), bound.depth[rows]), direction, deepest.point)


def _depth_of_curves(pairs: MeshPairs, curves: IntersectionCurves) -> tuple[Depths, Bools]:
    """The depth of each curve, and whether that is only a bound which no ray bears out."""
    rays = DepthRays(pairs, curves)
    depth, axis = np.full(len(curves.starts), np.inf), curves.axis()
    direction, bounded = unit(axis), np.zeros(len(depth), dtype=bool)

    loops = np.flatnonzero(curves.is_loop() & (length(axis) > pairs.flush[curves.row] ** 2))
    depth[loops] = rays.depth_along(loops, direction[:, loops], squarely=True)
    low, high = curves.extent(loops, direction[:, loops])
    flat = loops[high - low < _FLAT_LOOP * curves.radius[loops]]
    # A pole through a floor leaves by its shorter end, whichever of the floor's sides this loop is on.
    loops = loops[-rays.floor_of_a(loops, -direction[:, loops]) - high < depth[loops]]
    backward = rays.depth_along(loops, -direction[:, loops], squarely=True)
    direction[:, loops[backward < depth[loops]]] *= -1
    depth[loops] = np.minimum(depth[loops], backward)

    if len(rest := np.flatnonzero(np.isinf(depth) | ~mask_of(flat, len(depth)))):
        freed, directions, moves = _best_trials(rays, rest, depth, direction)
        direction[:, freed] = directions
        measured = rays.depth_along(freed, directions, squarely=False)
        depth[freed], bounded[freed] = np.minimum(measured, moves), measured > _UNLIKE * moves

    # Open surfaces that cross along their edges can seem free one way. The lower bound says not, so try the rest.
    tolerance = pairs.tolerance[curves.row]
    if len(rest := np.flatnonzero(max_by_group(curves.row, depth, len(pairs))[curves.row] <= tolerance)):
        freed, directions, moves = _best_trials(rays, rest, np.full(len(depth), np.inf), direction, tolerance)
        direction[:, freed], depth[freed] = directions, moves
    return Depths(curves.row, depth, direction, curves.point()), bounded


def _depth_of_buried(pairs: MeshPairs, rows: Ints) -> Depths:
    """How far a's deepest vertex or face is from the surface of b's solid, for those of `rows` that have one in it."""
    rows = rows[pairs.b.store.solid[pairs.b.mesh[rows]]]
    (face_rows, corners), (shell_rows, shells) = (
        sample_triangles(pairs.a, rows, _BURIED_FACES),
        shell_points(pairs.a, rows, pairs.b),
    )
    faces = _deepest_buried(pairs, np.concatenate([face_rows, shell_rows]), np.hstack([corners.mean(axis=1), shells]))
    # Under a flat surface, the deepest vertex is the one that is farthest from the way out of the deepest face.
    owner, points = Region.whole(pairs.a).lowest(faces.row, faces.direction)
    order = np.lexsort((dot(points, faces.direction[:, owner]), owner))
    order = order[np.arange(len(order)) - run_starts(owner)[owner] < _BURIED_VERTICES]
    return Depths.joined([faces, _deepest_buried(pairs, faces.row[owner[order]], points[:, order])])


def _deepest_buried(pairs: MeshPairs, rows: Ints, points: Floats) -> Depths:
    rows, points = columns(np.flatnonzero(contains(pairs.b, rows, points)), rows, points)
    found = closest_point(pairs.b, rows, points)
    return Depths(rows, found.distance, unit(found.point - points), points)[
        argmax_by_group(rows, found.distance, len(pairs))
    ]


def _best_trials(
    rays: DepthRays, chosen: Ints, depth: Floats, direction: Floats, least: Floats | None = None
) -> tuple[Ints, Floats, Floats]:
    """The curves that some trial move clears in less than their `depth`, and more than `least`; the moves too."""
    curves = rays.curves
    (owner_a, along_a), (owner_b, along_b) = (_main_faces(rays, chosen, side) for side in (0, 1))
    # Where a line ends on a rim, it can leave sideways over that.
    lines = np.flatnonzero(~curves.is_loop()[chosen])
    normals = curves.total(curves.segments.normals * curves.lengths)[:, :, chosen[lines]]
    sideways = unit(cross(curves.chord[:, None, chosen[lines]], normals)).reshape(3, -1)

    curve = chosen[np.concatenate([owner_b, np.tile(lines, 4), owner_a])]
    directions = np.hstack([along_b, sideways, -sideways, -along_a])
    # Along one mesh's normal it is the other that must pass the line. Sideways, each must pass the other.
    a_passes, b_passes = np.arange(len(curve)) < len(curve) - len(owner_a), np.arange(len(curve)) >= len(owner_b)
    new = directions.any(axis=0) & (np.isinf(depth[curve]) | (dot(directions, direction[:, curve]) < SAME_DIRECTION))
    curve, directions, a_passes, b_passes = columns(np.flatnonzero(new), curve, directions, a_passes, b_passes)
    low, high = curves.extent(curve, directions)
    rows = np.flatnonzero(a_passes & (high - low < depth[curve]))
    low[rows] = np.minimum(low[rows], rays.floor_of_a(curve[rows], directions[:, rows]))
    rows = np.flatnonzero(b_passes & (high - low < depth[curve]))
    high[rows] = np.maximum(high[rows], rays.ceiling_of_b(curve[rows], directions[:, rows]))
    moves = high - low if least is None else np.where(high - low > least[curve], high - low, np.inf)
    best = argmax_by_group(curve, -moves, len(depth))
    best = best[moves[best] < depth[curve[best]]]
    return curve[best], directions[:, best], moves[best]


def _main_faces(rays: DepthRays, chosen: Ints, side: int) -> tuple[Ints, Floats]:
    """The normals of the faces of one mesh that carry most of each curve's line; both ways for an open surface."""
    curves = rays.curves
    owner, places = expand(curves.starts[chosen], curves.counts[chosen])
    normals, lengths = curves.segments.normals[:, side, places], curves.lengths[places]
    leaders, face = unique_inverse(hash_rows(owner, *np.round(normals * _NORMAL_STEPS)))
    longest = argmax_by_group(face, lengths, len(leaders))
    longest = longest[np.lexsort((-np.bincount(face, lengths), owner[longest]))]
    starts = run_starts(owner[longest])
    longest = longest[np.arange(len(longest)) - starts[owner[longest]] < _FACES_TRIED]
    two_way = longest[~rays.pairs.a.store.encloses(curves.segments.triangles[side, places[longest]])]
    return np.concatenate([owner[longest], owner[two_way]]), np.hstack([normals[:, longest], -normals[:, two_way]])
