"""Triangles of one mesh that lie on each other: the broad phase over their boxes, then separating axes in the plane."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, columns, gather, offsets
from ..base.tolerances import PARALLEL
from ..base.vectors import cross, dot, length, ratio, unit
from ..bvh.broad_phase import candidate_pairs
from ..bvh.tree import ITEMS_AT_ONCE, gathered
from ..tasks import Work
from .instances import MeshInstances
from .pairs import MeshPairs
from .triangles import edges_of, inward_normals

# Triangles are shrunk by this fraction of their inner radius at most, so that neighbours no longer touch.
_INSET = 0.1
# A mesh is given up after so many pairs of boxes, or of overlapping triangles: this many, and that many a triangle.
MAX_NEAR, MAX_OVERLAPS = (5_000_000, 100), (200_000, 2)


def drawn_corners(instances: MeshInstances, rows: Ints, triangles: Ints) -> Floats:
    """The triangles as they are drawn, counter-clockwise from the front, whichever way the store has turned them."""
    corners = instances.corners(rows, triangles)
    turned = np.flatnonzero(instances.store.flipped[triangles] ^ (instances.handedness[rows] < 0))
    corners[:, 1:, turned] = corners[:, :0:-1, turned]
    return corners


def self_overlaps(meshes: MeshPairs) -> Work[tuple[Ints, Bools]]:
    """Each row pairs a mesh with itself. Returns (row, triangle, triangle), and which rows are too crowded to finish.

    The triangles of each column face the same way, come within the flush distance, and overlap in their plane.
    """
    store, count = meshes.a.store, len(meshes)
    rows, triangles = store.triangles_of(meshes.a.mesh)
    corners, normals, flush = np.empty((3, 3, len(rows))), np.empty((3, len(rows))), meshes.flush[rows]
    for part in chunks(len(rows), ITEMS_AT_ONCE):
        drawn = drawn_corners(meshes.a, rows[part], triangles[part])
        corners[:, :, part], normals[:, part] = _inset(drawn, meshes.tolerance[rows[part]] / 4)
        yield

    low, high = corners.min(axis=1) - np.abs(normals) * flush / 2, corners.max(axis=1) + np.abs(normals) * flush / 2
    sizes = store.ranges[1, meshes.a.mesh]
    # One tree serves all meshes, with each fitted into its own cell of a lattice.
    origin = np.minimum.reduceat(low, offsets(sizes)[:-1], axis=1)
    scale = 2 * (np.maximum.reduceat(high, offsets(sizes)[:-1], axis=1) - origin).max(axis=0)
    cells = np.array(np.unravel_index(np.arange(count), (int(np.cbrt(count)) + 1,) * 3))
    usable = np.flatnonzero(normals.any(axis=0))
    low, high = ((ratio(end - origin[:, rows], scale[rows]) + cells[:, rows]).T[usable] for end in (low, high))

    found: list[Ints] = []
    room = np.array([fixed + each * sizes for fixed, each in (MAX_NEAR, MAX_OVERLAPS)])
    for pairs in candidate_pairs(low, high):
        pairs = usable[pairs]
        room[0] -= np.bincount(rows[pairs[0]], minlength=count)
        pairs = pairs[:, dot(gather(normals, pairs[0]), gather(normals, pairs[1])) > PARALLEL]
        for _ in range(2):
            pairs = _not_parted(pairs, corners, normals, flush)[::-1]
        found.append(np.vstack([rows[pairs[0]], triangles[pairs]]))
        room[1] -= np.bincount(found[-1][0], minlength=count)
        if (room < 0).any():
            return gathered([], 3), room.min(axis=0) < 0
        yield
    return gathered(found, 3), np.zeros(count, dtype=bool)


def _inset(corners: Floats, most: Floats) -> tuple[Floats, Floats]:
    """The triangles with their edges moved inward by up to `most`, and their unit normals."""
    normals, sides = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), length(edges_of(corners))
    radius = ratio(length(normals), sides.sum(axis=0))
    centres = ratio((corners * sides[[1, 2, 0]]).sum(axis=1), sides.sum(axis=0))
    return corners + (centres[:, None] - corners) * np.minimum(ratio(most, radius), _INSET), unit(normals)


def _not_parted(pairs: Ints, corners: Floats, normals: Floats, flush: Floats) -> Ints:
    """The pairs that neither the plane nor an edge of the first triangle parts."""
    own = gather(corners, pairs[0])
    other = gather(corners, pairs[1]) - own[:, :1]
    heights = dot(other, gather(normals, pairs[0]))
    near = np.flatnonzero(np.maximum(heights.min(axis=0), -heights.max(axis=0)) <= flush[pairs[0]])
    pairs, own, other = columns(near, pairs, own - own[:, :1], other)
    inward = inward_normals(own)
    reach = dot(other[:, None], inward[:, :, None]).max(axis=1) - dot(own, inward)
    return pairs[:, reach.min(axis=0) > 0]
