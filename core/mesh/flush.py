"""Z-fighting at another flush distance than the one by which touches, duplicates and depths are told."""

from collections.abc import Generator

import numpy as np

from ..base.arrays import Ints, argmax_by_group
from ..base.tolerances import PARALLEL
from ..base.vectors import dot
from ..tasks import Task
from .collide import in_batches
from .collisions import NO_LINES, NO_TRIANGLES, Collisions, ContactGeometry, Verdict, by_row
from .coplanar import CoplanarOverlap, CoplanarPolygons
from .instances import smaller_first
from .intersection import near_each_others_planes
from .pairs import MeshPairs
from .triangle_pairs import triangle_pairs


def z_fighting(pairs: MeshPairs) -> Task[Collisions]:
    """Each pair as `Z_FIGHTING`, with its area and patch, or else as clear. Nothing else about it is looked into."""
    small, large, swapped = smaller_first(pairs.a, pairs.b)
    pairs = MeshPairs(small, large, pairs.tolerance, pairs.flush)
    close = np.flatnonzero((-pairs.box_overlaps[0].min(axis=0) <= pairs.flush) & ~pairs.only_rest())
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
