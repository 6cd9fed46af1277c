"""Which triangles adjoin, which shells they form, and which of those are solid. Many meshes go through together.

Vertices are (3, v) and corners are (3, t). Edge `k` of a triangle runs from its corner `k` to the next.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, components, hash_rows, mask_of, run_starts, sort_keys, unique_inverse
from ..base.vectors import cross, dot, length

NEXT = [1, 2, 0]
# A closed shell with less volume than this fraction of a cube of its area is a sheet with two sides.
_FLAT_VOLUME = 1e-9


@dataclass(frozen=True)
class Topology:
    corners: Ints  # With stray flipped faces turned to follow the majority.
    neighbours: Ints  # (3, t) The one triangle across each edge, or -1 at a rim or where more than two meet.
    shell: Ints  # (t,) Shells are numbered in the order of their first triangles.
    first: Ints  # (s,) Each shell's first triangle.
    volume: Floats  # (s,) Positive for a solid, negative for a room or cavity, zero if it encloses nothing.
    oriented: Bools  # (s,) Whether its faces agree at every edge, so that winding numbers hold.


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


def topology(vertices: Floats, corners: Ints) -> Topology:
    """Find the shells of welded triangles."""
    count = corners.shape[1]
    tails, heads = corners.T.ravel(), corners[NEXT].T.ravel()
    keys = np.minimum(tails, heads) * vertices.shape[1] + np.maximum(tails, heads)
    sides, keys = sort_keys(keys)  # Side 3 * t + k is edge k of triangle t; now those of one edge are together.
    starts = run_starts(keys)
    uses = np.diff(starts, append=len(sides))
    rising = tails < heads

    paired = starts[uses == 2]
    one, other = sides[paired], sides[paired + 1]
    clash = rising[one] == rising[other]
    first, second = one // 3, other // 3
    patch = components(count, first[~clash], second[~clash])

    a, b, c = (vertices.take(corner, axis=1) for corner in corners)
    normals = cross(b - a, c - a)
    areas = length(normals)
    flipped = _minority(patch, first[clash], second[clash], areas)

    neighbours = np.full(3 * count, -1)
    agree = clash == (flipped[first] != flipped[second])
    neighbours[one], neighbours[other] = np.where(agree, second, -1), np.where(agree, first, -1)
    neighbours = neighbours.reshape(count, 3).T

    crowded = np.flatnonzero(np.repeat(uses > 2, uses))
    links = np.concatenate([first[clash], sides[crowded] // 3])
    partners = np.concatenate([second[clash], sides[np.repeat(starts[uses > 2], uses[uses > 2])] // 3])
    root = components(count, patch[links], patch[partners])[patch]
    is_root = root == np.arange(count)
    shell, shells = (np.cumsum(is_root) - 1)[root], int(is_root.sum())

    closed = ~mask_of(shell[sides[starts[uses & 1 == 1]] // 3], shells)
    forward = (rising[sides[crowded]] ^ flipped[sides[crowded] // 3]) * 2 - 1
    unbalanced = np.bincount(np.repeat(np.arange(np.count_nonzero(uses > 2)), uses[uses > 2]), forward) != 0
    volume = np.bincount(shell, np.where(flipped, -1, 1) * dot(a - a.take(root, axis=1), normals), shells) / 6
    encloses = closed & (np.abs(volume) > _FLAT_VOLUME * np.bincount(shell, areas, shells) ** 1.5)
    if flipped.any():
        corners = np.where(flipped, corners[[0, 2, 1]], corners)
        neighbours = np.where(flipped, neighbours[::-1], neighbours)
    oriented = ~mask_of(shell[np.concatenate([first[~agree], sides[starts[uses > 2][unbalanced]] // 3])], shells)
    return Topology(corners, neighbours, shell, np.flatnonzero(is_root), volume * encloses, oriented)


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
