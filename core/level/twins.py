"""A mesh that is placed twice in one pose is a duplicate, with no need to compare each triangle with its neighbours."""

import numpy as np

from ..arrays import Bools, offsets, winners
from ..mesh.flush import MAX_DRAWN
from ..mesh.pairs import Pairs
from ..vectors import cross, length, turned
from .findings import Kind, Marks
from .verdicts import CODE, Verdicts


def are_twins(pairs: Pairs) -> Bools:
    """Whether each pair is one mesh, with no point farther from its copy than half the flush distance."""
    a, b = pairs.a, pairs.b
    extent = a.forest.extent(a.mesh)
    apart = length(turned(np.abs(a.linear - b.linear), extent) + np.abs(a.origin - b.origin))
    twins: Bools = (a.mesh == b.mesh) & (a.handedness == b.handedness) & (apart <= pairs.flush / 2)
    return twins


def twin_verdicts(pairs: Pairs) -> Verdicts:
    """All of the surface is the patch. A mesh without area is left clear."""
    rows, triangles = pairs.a.forest.triangles_of(pairs.a.mesh)
    corners = pairs.a.corners(rows, triangles)
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    largest = winners(rows, areas, len(pairs))
    largest = largest[areas[largest] > 0]
    found, verdicts = rows[largest], Verdicts.clear(len(pairs))
    verdicts.kind[found], verdicts.area[found] = CODE[Kind.DUPLICATE], np.bincount(rows, areas)[found]
    verdicts.point[:, found] = corners[:, :, largest].mean(axis=1)
    verdicts.normal[:, found] = -pairs.a.normals(found, corners[:, :, largest])
    patches = np.split(corners.T, offsets(np.bincount(rows))[1:-1])
    verdicts.marks[found] = [Marks(patch=patches[row][:MAX_DRAWN].astype(np.float32, order="C")) for row in found]
    return verdicts
