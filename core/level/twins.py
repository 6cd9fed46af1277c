"""A mesh that is placed twice in one pose is a duplicate, with no need to compare each triangle with its neighbours."""

import numpy as np

from ..base.arrays import Bools, argmax_by_group, offsets
from ..base.vectors import cross, length, mul
from ..mesh.coplanar import MAX_DRAWN
from ..mesh.pairs import MeshPairs
from .findings import Kind, Marks
from .verdicts import CODE, Verdicts


def are_twins(pairs: MeshPairs) -> Bools:
    """Whether each pair is one mesh, with no point farther from its copy than half the flush distance."""
    a, b = pairs.a, pairs.b
    extent = a.store.extent(a.mesh)
    apart = length(mul(np.abs(a.linear - b.linear), extent) + np.abs(a.origin - b.origin))
    twins: Bools = (a.mesh == b.mesh) & (a.handedness == b.handedness) & (apart <= pairs.flush / 2)
    return twins


def twin_verdicts(pairs: MeshPairs) -> Verdicts:
    """All of the surface is the patch. A mesh without area is left clear."""
    rows, triangles = pairs.a.store.triangles_of(pairs.a.mesh)
    corners = pairs.a.corners(rows, triangles)
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    largest = argmax_by_group(rows, areas, len(pairs))
    largest = largest[areas[largest] > 0]
    found, verdicts = rows[largest], Verdicts.clear(len(pairs))
    verdicts.kind[found], verdicts.area[found] = CODE[Kind.DUPLICATE], np.bincount(rows, areas)[found]
    verdicts.point[:, found] = corners[:, :, largest].mean(axis=1)
    verdicts.normal[:, found] = -pairs.a.normals(found, corners[:, :, largest])
    patches = np.split(corners.T, offsets(np.bincount(rows))[1:-1])
    verdicts.marks[found] = [Marks(patch=patches[row][:MAX_DRAWN].astype(np.float32, order="C")) for row in found]
    return verdicts
