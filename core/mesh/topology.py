"""Which triangles adjoin, which shells they form, and which of those are solid. Many meshes go through together.

Vertices are (3, v) and corners are (3, t). Edge `k` of a triangle runs from its corner `k` to the next.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, components, hash_rows, mask_of, sort_keys, unique_inverse
from ..base.tolerances import FLAT_CLOSED, FLAT_OPEN, LARGEST_HOLES
from ..base.vectors import cross, dot, length, ratio
from .boundary import NEXT as NEXT
from .boundary import Edges, Rims, find_rims, hairline_weld, surplus_triangles, t_junctions


@dataclass(frozen=True)
class Topology:
    corners: Ints  # With stray flipped faces turned to follow the majority.
    weld: Ints  # (v,) One vertex for all that miss each other by a hair.
    neighbours: Ints  # (3, t) The one triangle across each edge, or -1 at a rim or where more than two meet.
    normals: Floats  # (3, t) As long as the triangles' areas.
    areas: Floats
    surplus: Bools  # (t,) Fins and inner faces, which bound nothing.
    shell: Ints  # (t,) Shells are numbered in the order of their first triangles.
    first: Ints  # (s,) Each shell's first triangle.
    capped: Floats  # (s,) The volume with the holes capped: positive if it faces outward, and zero if it is flat.
    volume: Floats  # (s,) The same if it is closed to the eye, as a solid, a room or a cavity is; else zero.
    thickness: Floats  # (s,) The mean thickness of a closed shell, and infinity for any other.
    oriented: Bools  # (s,) Whether its faces agree at every edge, so that winding numbers hold.
    watertight: Bools  # (s,) It has no hole, and no seam that a ray could slip through.
    rims: Rims  # Of the shells that have a capped volume.


def welded(vertices: Floats, owners: Ints, corners: Ints) -> tuple[Ints, Bools]:
    """Corners that name one vertex for each position in each owner, and which triangles to keep.

    Left out are triangles that weld to a line, and repeats of a triangle that face its way.
    """
    first, numbers = unique_inverse(hash_rows(*vertices, owners))
    corners = first[numbers].take(corners)
    keep = (corners != corners[NEXT]).all(axis=0)
    # A sum over directed edges is the same whichever corner comes first.
    scrambled = hash_rows(np.arange(len(owners))).take(corners)
    faces = (scrambled * (scrambled[NEXT] >> np.uint64(7))).sum(axis=0)
    # Fewer bits are quicker to sort, and enough to show that most meshes have no repeat.
    if not np.diff(sort_keys(faces >> np.uint64(62 - 2 * len(faces).bit_length()))[1]).all():
        keep &= mask_of(unique_inverse(faces)[0], len(keep))
    return corners, keep


def topology(vertices: Floats, owners: Ints, corners: Ints) -> Topology:
    """Find the shells of welded triangles. `owners` has each vertex's mesh."""
    count, edges = corners.shape[1], Edges.of(corners, vertices.shape[1])
    weld = hairline_weld(vertices, owners, edges)
    if (seamed := weld != np.arange(len(weld))).any():
        edges = Edges.of(weld[corners], len(weld))
    paired = np.flatnonzero(edges.uses == 2)
    one, other = edges.sides[edges.starts[paired]], edges.sides[edges.starts[paired] + 1]
    rising = edges.tails < edges.heads
    clash, first, second = rising[one] == rising[other], one // 3, other // 3
    patch = components(count, first[~clash], second[~clash])

    a, b, c = (vertices.take(corner, axis=1) for corner in corners)
    normals = cross(b - a, c - a) / 2
    areas = length(normals)
    flipped = _minority(patch, first[clash], second[clash], areas)
    patch = components(count, patch[first[clash]], patch[second[clash]])[patch]

    # Only the edges that are not between two agreeing faces can be on a boundary.
    loose = edges.loose(~mask_of(paired[~clash], len(edges.uses)))
    links = np.hstack([[loose.triangle, loose.triangle[loose.first[loose.edge]]], t_junctions(vertices, loose)])
    root = components(count, *patch[links])[patch]
    firsts = np.flatnonzero(root == np.arange(count))
    shell, shells = (np.cumsum(mask_of(firsts, count)) - 1)[root], len(firsts)
    closed = ~mask_of(shell[loose.triangle[loose.uses[loose.edge] & 1 == 1]], shells)
    oriented = ~(closed & mask_of(shell[loose.triangle[loose.turned(flipped).net()[loose.edge] != 0]], shells))
    origins, loose = a.take(firsts, axis=1), loose.among(~closed[shell[loose.triangle]])
    cones = dot(a - origins.take(shell, axis=1), normals) / 3

    def capping(flipped: Bools, surplus: Bools) -> _Capping:
        rims = find_rims(loose.turned(flipped).among(~surplus[loose.triangle]), shell, len(weld))
        caps, holes, wide = rims.measure(vertices, origins)
        area = np.bincount(shell, areas * ~surplus, shells).astype(np.float64)
        volume = np.bincount(shell, np.where(flipped, -cones, cones) * ~surplus, shells) + caps
        return _Capping(rims[wide], area, volume, ratio(holes, area + holes))

    # A T-junction at an edge of four faces makes sound faces look flipped or surplus. Each repair must close holes.
    none = np.zeros(count, dtype=bool)
    if (flipped & ~closed[shell]).any():
        as_given = capping(none, none).holes
        flipped &= (closed | (as_given > LARGEST_HOLES) | (capping(flipped, none).holes <= as_given))[shell]
    normals[:, flipped] *= -1
    surplus = surplus_triangles(loose.turned(flipped), patch, normals, areas)
    if surplus.any():
        before, after = capping(flipped, none), capping(flipped, surplus)
        # What is solid already must not lose a whole part for the sake of a small hole in it.
        slight = (before.holes > LARGEST_HOLES) | (after.area > (1 - 4 * before.holes) * before.area)
        surplus &= ((after.holes < before.holes) & slight)[shell]
    rims, area, volume, holes = capping(flipped, surplus)
    solid = holes <= LARGEST_HOLES
    capped = volume * (np.abs(volume) > np.where(solid, FLAT_CLOSED, FLAT_OPEN) * area**1.5)

    across = np.full(3 * count, -1)
    agree = clash == (flipped[first] != flipped[second])
    across[one], across[other] = np.where(agree, second, -1), np.where(agree, first, -1)
    neighbours = across.reshape(count, 3).T
    if flipped.any():
        corners = np.where(flipped, corners[[0, 2, 1]], corners)
        neighbours = np.where(flipped, neighbours[::-1], neighbours)
    watertight = closed & ~mask_of(shell[seamed[corners].any(axis=0)], shells) if seamed.any() else closed
    thickness = np.where(solid, ratio(2 * np.abs(volume), area), np.inf)
    rims = rims[capped[rims.shell] != 0]
    shells_found = shell, firsts, capped, capped * solid, thickness, oriented, watertight, rims
    return Topology(corners, weld, neighbours, normals, areas, surplus, *shells_found)


class _Capping(NamedTuple):
    """Each shell with its holes capped."""

    rims: Rims
    area: Floats
    volume: Floats
    holes: Floats  # As a fraction of the area with them.


def _minority(patch: Ints, first: Ints, second: Ints, areas: Floats) -> Bools:
    """The triangles to flip, given patches that agree within themselves and the neighbours that clash."""
    count = len(patch)
    if not len(first):
        return np.zeros(count, dtype=bool)
    # Node p is a patch as it is, and node p + count is that patch flipped.
    first, second = patch[first], patch[second]
    camp = components(2 * count, np.concatenate([first, first + count]), np.concatenate([second + count, second]))
    own, rival = camp[patch], camp[patch + count]
    weight = np.bincount(own, areas, 2 * count)
    flipped: Bools = (weight[own] < weight[rival]) | ((weight[own] == weight[rival]) & (own > rival))
    return flipped
