"""Z-fighting at another flush distance than the one by which touches, duplicates and depths are told."""

from collections.abc import Generator

import numpy as np

from ..base.arrays import Floats, Ints, argmax_by_group, gather, max_by_group, unique_inverse
from ..base.tolerances import PARALLEL
from ..base.vectors import cross, dot, unit
from ..tasks import Task
from .collide import in_batches
from .collisions import NO_LINES, NO_TRIANGLES, Collisions, ContactGeometry, Verdict, by_row
from .coplanar import CoplanarOverlap, CoplanarPolygons
from .instances import MeshInstances, box_overlaps, smaller_first
from .intersection import near_each_others_planes
from .pairs import MeshPairs
from .triangle_pairs import triangle_pairs

_MOST_TRIANGLES = 2000  # Reading all the faces of a larger mesh takes longer than testing those in contact.
_ALIGNED = 1e-5  # Radians.


def z_fighting(pairs: MeshPairs) -> Task[Collisions]:
    """Each pair as `Z_FIGHTING`, with its area and patch, or else as clear. Nothing else about it is looked into."""
    small, large, swapped = smaller_first(pairs.a, pairs.b)
    pairs = MeshPairs(small, large, pairs.tolerance, pairs.flush)
    overlaps, ways = box_overlaps(small, large)
    overlap, way = overlaps.min(axis=0), ways[:, overlaps.argmin(axis=0), np.arange(len(pairs))]
    room = np.minimum(_thickness(small, way), _thickness(large, -way))
    stacked = (overlap <= pairs.tolerance / 2) & (room > 2 * (pairs.flush + pairs.tolerance))
    close = np.flatnonzero((-overlap <= pairs.flush) & ~stacked)
    # Rounding, and not this flush distance, says which pairs are alike.
    distinct, alike = MeshPairs.of(small[close], large[close], pairs.tolerance[close]).distinct(pairs.flush[close])
    found = Collisions.clear(len(pairs))

    def run(rows: Ints) -> Generator[None, None, None]:
        found[rows] = yield from _patches(pairs[rows])

    yield from in_batches(pairs, np.sort(close[distinct]), run)
    found.copy_to(close, close[distinct][alike], small)
    found.tolerance[:], found.swapped[:] = pairs.tolerance, swapped
    found.normal[:, swapped] *= -1
    return found


def _thickness(instances: MeshInstances, ways: Floats) -> Floats:
    """How far along each way, from the back of a mesh's box, its first face is that looks that way at all.

    Where one mesh stands on another, only such a face can be flush with the other's. It is zero if that is not known.
    """
    store, (distinct, place) = instances.store, unique_inverse(instances.mesh)
    meshes = instances.mesh[distinct]
    simple = np.flatnonzero(store.ranges[1, meshes] <= _MOST_TRIANGLES)
    owner, triangles = store.triangles_of(meshes[simple])
    owner, corners = simple[owner], gather(store.vertices, gather(store.corners, triangles))
    normals = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    depths = np.vstack(
        [corners.min(axis=1) - store.low[:, meshes[owner]], store.high[:, meshes[owner]] - corners.max(axis=1)]
    )
    least = np.zeros((6, len(meshes)))
    for side, (depth, facing) in enumerate(zip(depths, np.vstack([normals, -normals]) > _ALIGNED, strict=True)):
        least[side, simple] = -max_by_group(owner[facing], -depth[facing], len(meshes))[simple]
    along = dot(unit(instances.linear), ways[:, None])
    along = np.vstack([along, -along])
    side, rows = along.argmax(axis=0), np.arange(len(instances))
    aligned = (along[side, rows] > 1 - _ALIGNED**2) & (instances.shear_bound > 1 - _ALIGNED)
    return np.where(aligned, least[side, place] * instances.axis_scale[side % 3, rows], 0)


def _patches(pairs: MeshPairs) -> Generator[None, None, Collisions]:
    patches = CoplanarOverlap(pairs)
    for near in triangle_pairs(pairs.a, pairs.b, pairs.flush):
        items, a, b, normals = near_each_others_planes(pairs, near)
        alike = dot(normals[:, 0], normals[:, 1]) > PARALLEL
        if alike.any():
            patches.add(items[:, alike], a[..., alike], b[..., alike], normals[:, 1, alike])
        yield
    found, fights = Collisions.clear(len(pairs)), patches.fights(pairs.tolerance)
    if not fights.any():
        return found
    found.verdict[fights], found.area[fights] = Verdict.Z_FIGHTING, patches.area[fights]
    pieces = CoplanarPolygons.joined(patches.samples)
    largest = pieces[argmax_by_group(pieces.row, pieces.area, len(pairs))]
    found.point[:, largest.row], found.normal[:, largest.row] = largest.centre, -largest.normal
    for row, patch in by_row(*map(list, zip(*patches.drawn, strict=True))).items():
        found.geometry[row] = ContactGeometry(NO_LINES, NO_TRIANGLES, patch)
    return found
