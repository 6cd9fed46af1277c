"""Measuring how deep a site is along a given direction, with rays from each mesh's deepest vertices."""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, columns, expand, gather, greatest, numbered, offsets, run_starts
from ..vectors import dot, ratio
from .extremes import Region
from .pairs import Pairs
from .placed import Placed
from .points import Hits, cast, first_hits, slant
from .sites import Sites

_FLARE = 2  # How much steeper than at the crossing b may rise within it.


class Gauge:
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
        starts, corners = self._crossed_corners
        owner, places = expand(starts[chosen], np.diff(starts)[chosen])
        return np.maximum(
            near, greatest(owner, dot(gather(corners, places), gather(directions, owner)).max(axis=0), len(chosen))
        )

    @cached_property
    def _crossed_corners(self) -> tuple[Ints, Floats]:
        """The corners of b's triangles on each site's line, each once: where each site's run starts, and the points."""
        sites, forest = self.sites, self.pairs.b.forest
        triangles = sites.seams.triangles[1]
        # Where the line follows an edge of b, the triangle on its far side is in no seam.
        along = np.flatnonzero(sites.seams.ahead[1] == 0)
        across = forest.neighbours[:, triangles[along]]
        edge, beside = np.nonzero(across >= 0)
        site = np.concatenate([sites.of_seam, sites.of_seam[along[beside]]])
        triangles = np.concatenate([triangles, across[edge, beside]])
        site, triangles = columns(numbered(site * forest.triangle_count + triangles)[0], site, triangles)
        corners = self.pairs.b.corners(sites.row[site], triangles)
        return offsets(np.bincount(site, minlength=len(sites.starts))), corners

    def measure(self, chosen: Ints, directions: Floats, *, squarely: bool) -> Floats:
        """Each site's depth: infinite if that way leads deeper for ever, or if no ray tells.

        `squarely` takes each ray's depth at right angles to the face that it leaves by, rather than its length.
        """
        if not len(chosen):
            return np.zeros(0)
        low, high = self.sites.extent(chosen, directions)
        # What is far above a floor that a crosses at a low slope is something else, such as a shelf.
        ceiling = high + _FLARE * self.sites.radius[chosen] * self._steepness(chosen, directions)
        depths: Floats = np.full(len(chosen), -np.inf)
        for own, other, up, span, floor in (
            (self.of_a, self.pairs.b, directions, (low, high), np.full(len(chosen), -np.inf)),
            (self.of_b, self.pairs.a, -directions, (-high, -low), -ceiling),
        ):
            site, starts = self._sunk_points(own, chosen, up, floor, span[1])
            hits = self._ways_out(other, chosen[site], starts, up[:, site], span[0][site], span[1][site])
            site, lengths = site[hits.ray], hits.distance
            if squarely:
                cosines = np.abs(slant(other, self.sites.row[chosen[site]], hits.triangle, up[:, site]))
                lengths = lengths * np.where(np.isinf(lengths), 1, cosines)
            np.maximum.at(depths, site, lengths)
        depths[np.isinf(depths)] = np.inf
        return depths

    def _steepness(self, chosen: Ints, directions: Floats) -> Floats:
        owner, places = expand(self.sites.starts[chosen], self.sites.counts[chosen])
        cosines = np.abs(dot(self.sites.seams.normals[:, 1].take(places, axis=1), directions.take(owner, axis=1)))
        least = np.clip(np.minimum.reduceat(cosines, run_starts(owner)), 1e-6, 1)
        return ratio(np.sqrt(1 - least**2), least)

    def _sunk_points(self, own: Region, chosen: Ints, up: Floats, floor: Floats, top: Floats) -> tuple[Ints, Floats]:
        """Low points of one mesh, between the heights `floor` and `top`, each with the place of its site."""
        rows, centres = self.sites.row[chosen], self.sites.centre[:, chosen]
        site, points = own.lowest(rows, up)
        # Long triangles, as of two pipes that cross, have no vertex in the overlap: take the point under its centre.
        under = first_hits(cast(own.placed, rows, centres, -up, self.sites.radius[chosen]), len(chosen))
        site = np.concatenate([site, under.ray])
        points = np.hstack([points, centres[:, under.ray] - up[:, under.ray] * under.distance])
        heights, tolerance = dot(points, up[:, site]), self.pairs.tolerance[rows]
        kept = (heights < (top - tolerance / 2)[site]) & (heights >= (floor - tolerance)[site])
        return site[kept], points[:, kept]

    def _ways_out(self, other: Placed, sites: Ints, starts: Floats, up: Floats, low: Floats, high: Floats) -> Hits:
        """Where each ray comes out of the other mesh, if that is at its site, which spans `low` to `high`."""
        rows, radius, heights = self.sites.row[sites], self.sites.radius[sites], dot(starts, up)
        hits = cast(other, rows, starts, up, high + radius - heights)
        reached = heights[hits.ray] + hits.distance
        off_site = np.maximum(low[hits.ray] - reached, reached - high[hits.ray])
        leeway = np.where(_enters(other, hits), self.pairs.tolerance[rows[hits.ray]], radius[hits.ray])
        hits = first_hits(hits[off_site <= leeway], len(rows))

        # A ray that enters a solid at the site must go on until it leaves.
        if len(entering := np.flatnonzero(_enters(other, hits))):
            rays, onward = hits.ray[entering], np.full(len(entering), np.inf)
            exits = cast(
                other, rows[rays], starts[:, rays] + up[:, rays] * hits.distance[entering], up[:, rays], onward
            )
            exits = first_hits(exits[exits.from_behind], len(entering))
            onward[exits.ray], hits.triangle[entering[exits.ray]] = exits.distance, exits.triangle
            hits.distance[entering] += onward
        return hits


def _enters(placed: Placed, hits: Hits) -> Bools:
    return placed.forest.encloses(hits.triangle) & ~hits.from_behind
