"""How far one mesh reaches into another, whatever the size of their triangles.

Each site gets a direction in which `a`, the smaller mesh, would leave `b`: the axis of a closed line, or else the
best of a few trial moves. Rays along it, from the deepest vertices of each mesh to where they come out of the other,
give the site's depth. A pair is as deep as its deepest site, unless `moves` finds a much shorter way out.
"""

from dataclasses import replace

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    columns,
    expand,
    fingerprints,
    greatest,
    marked,
    numbered,
    run_starts,
    winners,
)
from ..vectors import cross, dot, length, unit
from .enclosure import sample_triangles
from .extremes import Region
from .gauge import Gauge
from .moves import corrected
from .pairs import Depths, Evidence, Pairs
from .placed import box_overlaps
from .points import inside, nearest
from .reach import shell_points
from .sites import ANOTHER_WAY, Sites
from .triangles import pick

_FACES_TRIED = 4  # Of each mesh, at a site.
_NORMAL_STEPS = 6  # Normals that round alike in this many steps to a unit are one face.
_BURIED_FACES, _BURIED_VERTICES = 12, 3  # Sampled of a buried mesh.
_UNLIKE = 1.5  # Rays that are this much longer than a move that clears their site have hit something else.
_FLAT_LOOP = 0.2  # A loop that keeps this share of its radius from a plane leaves no doubt of the way out.


def depth_of(pairs: Pairs, sites: Sites, evidence: Evidence, asked: Bools) -> Depths:
    """The depth of each pair that is `asked`: that of its deepest site, or without one, of what is buried."""
    rows = np.flatnonzero(asked)
    found = [Depths(rows, np.full(len(rows), -1.0), np.zeros((3, len(rows))), evidence.point[:, rows])]
    if len(sites.starts):
        found.append(corrected(pairs, sites, *_depth_of_sites(pairs, sites), evidence))
    if len(buried := np.flatnonzero(asked & ~marked(sites.row, len(pairs)))):
        of_b = _depth_of_buried(pairs.swapped(), buried)
        found += [_depth_of_buried(pairs, buried), replace(of_b, way_out=-of_b.way_out)]
    deepest = Depths.joined(found)
    deepest = deepest[winners(deepest.row, deepest.depth, len(pairs))]
    # No overlap is deeper than that of the boxes around the two. But leaving a room does not free what pokes out of it.
    overlaps, ways_out = box_overlaps(pairs.a[rows], pairs.b[rows])
    cap = np.where(pairs.in_room()[rows], np.inf, overlaps.min(axis=0))
    way_out = np.where(cap < deepest.depth, pick(ways_out, overlaps.argmin(axis=0)), deepest.way_out)
    return Depths(rows, np.maximum(np.minimum(deepest.depth, cap), evidence.depth[rows]), way_out, deepest.point)


def _depth_of_sites(pairs: Pairs, sites: Sites) -> tuple[Depths, Bools]:
    """The depth of each site, and whether that is only a bound which no ray bears out."""
    gauge = Gauge(pairs, sites)
    depth, axis = np.full(len(sites.starts), np.inf), sites.axis()
    way_out, bounded = unit(axis), np.zeros(len(depth), dtype=bool)

    loops = np.flatnonzero(sites.is_loop() & (length(axis) > pairs.flush[sites.row] ** 2))
    depth[loops] = gauge.measure(loops, way_out[:, loops], squarely=True)
    low, high = sites.extent(loops, way_out[:, loops])
    flat = loops[high - low < _FLAT_LOOP * sites.radius[loops]]
    # A pole through a floor leaves by its shorter end, whichever of the floor's sides this loop is on.
    loops = loops[-gauge.floor_of_a(loops, -way_out[:, loops]) - high < depth[loops]]
    backward = gauge.measure(loops, -way_out[:, loops], squarely=True)
    way_out[:, loops[backward < depth[loops]]] *= -1
    depth[loops] = np.minimum(depth[loops], backward)

    if len(rest := np.flatnonzero(np.isinf(depth) | ~marked(flat, len(depth)))):
        freed, directions, moves = _best_trials(gauge, rest, depth, way_out)
        way_out[:, freed] = directions
        measured = gauge.measure(freed, directions, squarely=False)
        depth[freed], bounded[freed] = np.minimum(measured, moves), measured > _UNLIKE * moves

    # Open surfaces that cross along their edges can seem free one way. The evidence knows better, so try the others.
    tolerance = pairs.tolerance[sites.row]
    if len(rest := np.flatnonzero(greatest(sites.row, depth, len(pairs))[sites.row] <= tolerance)):
        freed, directions, moves = _best_trials(gauge, rest, np.full(len(depth), np.inf), way_out, tolerance)
        way_out[:, freed], depth[freed] = directions, moves
    return Depths(sites.row, depth, way_out, sites.point()), bounded


def _depth_of_buried(pairs: Pairs, rows: Ints) -> Depths:
    """How far a's deepest vertex or face is from the surface of b's solid, for those of `rows` that have one in it."""
    rows = rows[pairs.b.forest.solid[pairs.b.mesh[rows]]]
    (face_rows, corners), (shell_rows, shells) = (
        sample_triangles(pairs.a, rows, _BURIED_FACES),
        shell_points(pairs.a, rows, pairs.b),
    )
    faces = _deepest_buried(pairs, np.concatenate([face_rows, shell_rows]), np.hstack([corners.mean(axis=1), shells]))
    # Under a flat surface, the deepest vertex is the one that is farthest from the way out of the deepest face.
    owner, points = Region.whole(pairs.a).lowest(faces.row, faces.way_out)
    order = np.lexsort((dot(points, faces.way_out[:, owner]), owner))
    order = order[np.arange(len(order)) - run_starts(owner)[owner] < _BURIED_VERTICES]
    return Depths.joined([faces, _deepest_buried(pairs, faces.row[owner[order]], points[:, order])])


def _deepest_buried(pairs: Pairs, rows: Ints, points: Floats) -> Depths:
    rows, points = columns(np.flatnonzero(inside(pairs.b, rows, points)), rows, points)
    found = nearest(pairs.b, rows, points)
    return Depths(rows, found.distance, unit(found.point - points), points)[winners(rows, found.distance, len(pairs))]


def _best_trials(
    gauge: Gauge, chosen: Ints, depth: Floats, way_out: Floats, least: Floats | None = None
) -> tuple[Ints, Floats, Floats]:
    """The sites that some trial move clears in less than their `depth`, and more than `least`; the moves too."""
    sites = gauge.sites
    (owner_a, along_a), (owner_b, along_b) = (_main_faces(gauge, chosen, side) for side in (0, 1))
    # Where a line ends on a rim, it can leave sideways over that.
    lines = np.flatnonzero(~sites.is_loop()[chosen])
    normals = sites.total(sites.seams.normals * sites.lengths)[:, :, chosen[lines]]
    sideways = unit(cross(sites.chord[:, None, chosen[lines]], normals)).reshape(3, -1)

    site = chosen[np.concatenate([owner_b, np.tile(lines, 4), owner_a])]
    directions = np.hstack([along_b, sideways, -sideways, -along_a])
    # Along one mesh's normal it is the other that must pass the line. Sideways, each must pass the other.
    a_passes, b_passes = np.arange(len(site)) < len(site) - len(owner_a), np.arange(len(site)) >= len(owner_b)
    new = directions.any(axis=0) & (np.isinf(depth[site]) | (dot(directions, way_out[:, site]) < ANOTHER_WAY))
    site, directions, a_passes, b_passes = columns(np.flatnonzero(new), site, directions, a_passes, b_passes)
    low, high = sites.extent(site, directions)
    rows = np.flatnonzero(a_passes & (high - low < depth[site]))
    low[rows] = np.minimum(low[rows], gauge.floor_of_a(site[rows], directions[:, rows]))
    rows = np.flatnonzero(b_passes & (high - low < depth[site]))
    high[rows] = np.maximum(high[rows], gauge.ceiling_of_b(site[rows], directions[:, rows]))
    moves = high - low if least is None else np.where(high - low > least[site], high - low, np.inf)
    best = winners(site, -moves, len(depth))
    best = best[moves[best] < depth[site[best]]]
    return site[best], directions[:, best], moves[best]


def _main_faces(gauge: Gauge, chosen: Ints, side: int) -> tuple[Ints, Floats]:
    """The normals of the faces of one mesh that carry most of each site's line; both ways for an open surface."""
    sites = gauge.sites
    owner, places = expand(sites.starts[chosen], sites.counts[chosen])
    normals, lengths = sites.seams.normals[:, side, places], sites.lengths[places]
    leaders, face = numbered(fingerprints(owner, *np.round(normals * _NORMAL_STEPS)))
    longest = winners(face, lengths, len(leaders))
    longest = longest[np.lexsort((-np.bincount(face, lengths), owner[longest]))]
    starts = run_starts(owner[longest])
    longest = longest[np.arange(len(longest)) - starts[owner[longest]] < _FACES_TRIED]
    two_way = longest[~gauge.pairs.a.forest.encloses(sites.seams.triangles[side, places[longest]])]
    return np.concatenate([owner[longest], owner[two_way]]), np.hstack([normals[:, longest], -normals[:, two_way]])
