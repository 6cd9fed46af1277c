"""How far one mesh reaches into another, whatever the size of their triangles.

Each site gets a direction in which `a`, the smaller mesh, would leave `b`: the axis of a closed line, or else the
best of a few trial moves. Rays along it, from the deepest vertices of each mesh to where they come out of the other,
give the site's depth. A pair is as deep as its deepest site.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints, Table, expand, fingerprints, greatest, marked, numbered, run_starts, winners
from ..vectors import cross, dot, length, ratio, unit
from .enclosure import sample_triangles
from .extremes import Region
from .pairs import Evidence, Pairs
from .placed import Placed
from .points import cast, first_hits, inside, nearest, slant
from .sites import Sites

_FACES_TRIED = 4  # Of each mesh, at a site.
_NORMAL_STEPS = 6  # Normals that round alike in this many steps to a unit are one face.
_BURIED_SAMPLES = 64
_FLARE = 2  # How much steeper than at the crossing b may rise within it.


@dataclass(frozen=True)
class Depths(Table):
    row: Ints
    depth: Floats
    way_out: Floats  # For a.
    point: Floats


def depth_of(pairs: Pairs, sites: Sites, evidence: Evidence, asked: Bools) -> Depths:
    """The depth of each pair that is `asked`: that of its deepest site, or without one, of what is buried."""
    rows = np.flatnonzero(asked)
    found = [Depths(rows, np.full(len(rows), -1.0), np.zeros((3, len(rows))), evidence.point[:, rows])]
    if len(sites.starts):
        found.append(_depth_of_sites(pairs, sites))
    if len(buried := np.flatnonzero(asked & ~marked(sites.row, len(pairs)))):
        of_b = _depth_of_buried(pairs.swapped(), buried)
        found += [_depth_of_buried(pairs, buried), replace(of_b, way_out=-of_b.way_out)]
    deepest = Depths.joined(found)
    deepest = deepest[winners(deepest.row, deepest.depth, len(pairs))]
    return replace(deepest, depth=np.maximum(deepest.depth, evidence.depth[rows]))


def _depth_of_sites(pairs: Pairs, sites: Sites) -> Depths:
    gauge = _Gauge(pairs, sites)
    count = len(sites.starts)
    depth, axis = np.full(count, np.inf), sites.axis()
    way_out = unit(axis)

    loops = np.flatnonzero(sites.is_loop() & (length(axis) > pairs.flush[sites.row] ** 2))
    depth[loops] = gauge.measure(loops, way_out[:, loops])
    # A pole through a floor leaves by its shorter end, whichever of the floor's sides this loop is on.
    back = -way_out[:, loops]
    loops = loops[sites.extent(loops, back)[0] - gauge.floor_of_a(loops, back) < np.abs(depth[loops])]
    backward = gauge.measure(loops, -way_out[:, loops])
    better = np.abs(backward) < np.abs(depth[loops])
    depth[loops[better]] = backward[better]
    way_out[:, loops[better]] *= -1

    if len(rest := np.flatnonzero(np.isinf(depth))):
        way_out[:, rest], bound = _best_trial(gauge, rest)
        depth[rest] = np.minimum(np.abs(gauge.measure(rest, way_out[:, rest])), bound)
    return Depths(sites.row, depth, way_out, sites.point())


def _depth_of_buried(pairs: Pairs, rows: Ints) -> Depths:
    """How far a's deepest vertex or face is from the surface of b's solid, for those of `rows` that have one in it."""
    rows = rows[pairs.b.forest.solid[pairs.b.mesh[rows]]]
    owner, points = Region.whole(pairs.a).lowest(
        np.repeat(rows, 6), np.tile(np.hstack([np.eye(3), -np.eye(3)]), len(rows))
    )
    face_rows, corners = sample_triangles(pairs.a, rows, _BURIED_SAMPLES)
    rows, points = np.concatenate([rows[owner // 6], face_rows]), np.hstack([points, corners.mean(axis=1)])
    buried = inside(pairs.b, rows, points)
    rows, points = rows[buried], points[:, buried]
    found = nearest(pairs.b, rows, points)
    return Depths(rows, found.distance, unit(found.point - points), points)


class _Gauge:
    """Measures sites along directions. Heights are along the direction in which a moves."""

    def __init__(self, pairs: Pairs, sites: Sites) -> None:
        self.pairs, self.sites = pairs, sites
        rows = sites.row[run_starts(sites.row)]
        self.of_a = Region.whole(pairs.a)
        self.of_b = Region.around(pairs.b, rows, pairs.a.box()[0][:, rows], pairs.a.radius()[rows])

    def floor_of_a(self, chosen: Ints, directions: Floats) -> Floats:
        owner, points = self.of_a.lowest(self.sites.row[chosen], directions)
        return -greatest(owner, -dot(points, directions[:, owner]), len(chosen))

    def ceiling_of_b(self, chosen: Ints, directions: Floats) -> Floats:
        """Of the part around a, with the whole of the triangles that it crosses."""
        sites = self.sites
        owner, points = self.of_b.lowest(sites.row[chosen], -directions)
        near = greatest(owner, dot(points, directions[:, owner]), len(chosen))
        owner, places = expand(sites.starts[chosen], sites.counts[chosen])
        corners = self.pairs.b.corners(sites.seams.row[places], sites.seams.triangles[1, places])
        return np.maximum(near, greatest(owner, dot(corners, directions[:, owner]).max(axis=0), len(chosen)))

    def measure(self, chosen: Ints, directions: Floats) -> Floats:
        """Each site's depth: infinite if that way leads deeper for ever, and minus infinity if no ray tells."""
        if not len(chosen):
            return np.zeros(0)
        low, high = self.sites.extent(chosen, directions)
        of_a = self._rise(self.of_a, self.pairs.b, chosen, directions, low, high, np.full(len(chosen), -np.inf))
        # What is far above a floor that a crosses at a low slope is something else, such as a shelf.
        lowest = -high - _FLARE * self.sites.radius[chosen] * self._steepness(chosen, directions)
        return np.maximum(of_a, self._rise(self.of_b, self.pairs.a, chosen, -directions, -high, -low, lowest))

    def _steepness(self, chosen: Ints, directions: Floats) -> Floats:
        owner, places = expand(self.sites.starts[chosen], self.sites.counts[chosen])
        cosines = np.abs(dot(self.sites.seams.normals[:, 1].take(places, axis=1), directions.take(owner, axis=1)))
        least = np.clip(np.minimum.reduceat(cosines, run_starts(owner)), 1e-6, 1)
        return ratio(np.sqrt(1 - least**2), least)

    def _rise(
        self, own: Region, other: Placed, chosen: Ints, up: Floats, low: Floats, high: Floats, lowest: Floats
    ) -> Floats:
        """How far one mesh, down to the height `lowest`, is under the other. The site spans `low` to `high`."""
        rows, radius = self.sites.row[chosen], self.sites.radius[chosen]
        tolerance = self.pairs.tolerance[rows]
        owner, points = own.lowest(rows, up)
        # Long triangles, as of two pipes that cross, have no vertex in the overlap: take the point under its centre.
        centres = self.sites.centre[:, chosen]
        under = first_hits(cast(own.placed, rows, centres, -up, radius), len(chosen))
        owner = np.concatenate([owner, under.ray])
        points = np.hstack([points, centres[:, under.ray] - up[:, under.ray] * under.distance])
        heights = dot(points, up[:, owner])
        kept = (heights < (high - tolerance / 2)[owner]) & (heights >= (lowest - tolerance)[owner])
        owner, points, heights = owner[kept], points[:, kept], heights[kept]

        hits = cast(other, rows[owner], points, up[:, owner], (high + radius)[owner] - heights)
        site = owner[hits.ray]
        off_site = np.maximum(
            low[site] - heights[hits.ray] - hits.distance, heights[hits.ray] + hits.distance - high[site]
        )
        hits = first_hits(
            hits[off_site <= np.where(_enters(other, hits.triangle, hits.from_behind), tolerance[site], radius[site])],
            len(owner),
        )
        site, distance, triangle = owner[hits.ray], hits.distance, hits.triangle

        # A ray that enters a solid at the site must go on until it leaves.
        if len(entering := np.flatnonzero(_enters(other, triangle, hits.from_behind))):
            ahead = up[:, site[entering]]
            starts = points[:, hits.ray[entering]] + ahead * distance[entering]
            exits = cast(other, rows[site[entering]], starts, ahead, np.full(len(entering), np.inf))
            exits = first_hits(exits[exits.from_behind], len(entering))
            onward = np.full(len(entering), np.inf)
            onward[exits.ray], triangle[entering[exits.ray]] = exits.distance, exits.triangle
            distance[entering] += onward
        squarely = np.abs(slant(other, rows[site], triangle, up[:, site]))
        return greatest(site, distance * np.where(np.isinf(distance), 1, squarely), len(chosen))


def _is_closed(placed: Placed, triangles: Ints) -> Bools:
    closed: Bools = placed.forest.shell_volume[placed.forest.shell[triangles]] != 0
    return closed


def _enters(placed: Placed, triangles: Ints, from_behind: Bools) -> Bools:
    return _is_closed(placed, triangles) & ~from_behind


def _best_trial(gauge: _Gauge, chosen: Ints) -> tuple[Floats, Floats]:
    """For each site, the trial direction with the shortest move that is sure to clear it, and that move."""
    sites = gauge.sites
    (owner_a, along_a), (owner_b, along_b) = (_main_faces(gauge, chosen, side) for side in (0, 1))
    # Where a line ends on a rim, it can leave sideways over that.
    normals = sites.total(sites.seams.normals * sites.lengths)[:, :, chosen]
    sideways = unit(cross(sites.chord[:, None, chosen], normals)).reshape(3, -1)
    real = np.flatnonzero(sideways.any(axis=0))
    owner_s, along_s = np.tile(real % len(chosen), 2), np.hstack([sideways[:, real], -sideways[:, real]])

    owner = np.concatenate([owner_b, owner_s, owner_a])
    directions = np.hstack([along_b, along_s, -along_a])
    low, high = sites.extent(chosen[owner], directions)
    # Along one mesh's normal it is the other that must pass the line. Sideways, each must pass the other.
    a_passes, b_passes = slice(len(owner) - len(owner_a)), slice(len(owner_b), None)
    low[a_passes] = np.minimum(low[a_passes], gauge.floor_of_a(chosen[owner[a_passes]], directions[:, a_passes]))
    high[b_passes] = np.maximum(high[b_passes], gauge.ceiling_of_b(chosen[owner[b_passes]], directions[:, b_passes]))
    best = winners(owner, low - high, len(chosen))
    return directions[:, best], (high - low)[best]


def _main_faces(gauge: _Gauge, chosen: Ints, side: int) -> tuple[Ints, Floats]:
    """The normals of the faces of one mesh that carry most of each site's line; both ways for an open surface."""
    sites = gauge.sites
    owner, places = expand(sites.starts[chosen], sites.counts[chosen])
    normals, lengths = sites.seams.normals[:, side, places], sites.lengths[places]
    leaders, face = numbered(fingerprints(owner, *np.round(normals * _NORMAL_STEPS)))
    longest = winners(face, lengths, len(leaders))
    longest = longest[np.lexsort((-np.bincount(face, lengths), owner[longest]))]
    starts = run_starts(owner[longest])
    longest = longest[np.arange(len(longest)) - starts[owner[longest]] < _FACES_TRIED]
    two_way = longest[~_is_closed(gauge.pairs.a, sites.seams.triangles[side, places[longest]])]
    return np.concatenate([owner[longest], owner[two_way]]), np.hstack([normals[:, longest], -normals[:, two_way]])
