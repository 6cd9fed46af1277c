"""The first contact of meshes whose vertices each move in a straight line."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Floats, Ints
from ..bvh.tree import build_bvh
from ..shapes import Mesh
from ..shapes.results import Impacts
from .descent import PLACING_ERROR, Meeting, earliest_impacts
from .features import triangle_times
from .swept import meeting_times, prisms_apart


def deforming_impacts(motions: Sequence[tuple[Mesh, Mesh]], pairs: Ints, separation: Floats) -> Impacts:
    """When surfaces first come within the separation. Pairs that overlap at the start are the caller's to find.

    Each motion is a mesh at the start and at the end, with the same triangles. `pairs`, (2, n), index them.
    """
    return earliest_impacts(_DeformingTrees(motions, pairs, separation))


class _DeformingTrees:
    """One tree for each motion, fitted at both ends: any blend of a node's two boxes holds its triangles then."""

    def __init__(self, motions: Sequence[tuple[Mesh, Mesh]], pairs: Ints, separation: Floats) -> None:
        corners = np.concatenate([[mesh.vertices[mesh.triangles].T for mesh in ends] for ends in motions], axis=3)
        trees = build_bvh(corners.mean(axis=(0, 2)), np.array([len(start.triangles) for start, _ in motions]))
        self.corners = corners.take(trees.order, axis=3)
        self.boxes = np.array([trees.refit(points.min(axis=1), points.max(axis=1)) for points in self.corners])
        self.roots, self.children = trees.roots[pairs], trees.children
        self.separation = separation + PLACING_ERROR * np.abs(self.boxes[..., self.roots]).max(axis=(0, 1, 2, 3))

    def meeting(self, rows: Ints, nodes: Ints, begin: Floats, end: Floats) -> Meeting:
        """Straight lines leave no box loose, so the slice is always the whole time."""
        a, b = (self.boxes.take(node, axis=3) for node in nodes)
        size_a, size_b = ((boxes[:, 1] - boxes[:, 0]).max(axis=(0, 1)) for boxes in (a, b))
        return Meeting(*meeting_times(a, b, self.separation[rows]), (size_a, size_b), np.zeros(len(rows), dtype=bool))

    def impacts(self, rows: Ints, leaves: Ints, begin: Floats, end: Floats) -> Impacts:
        corners = np.array([self.corners.take(leaf, axis=3) for leaf in leaves])
        a0, a1, b0, b1 = (first + time * (last - first) for first, last in corners for time in (begin, end))
        near = np.flatnonzero(~prisms_apart(a0, a1, b0, b1, self.separation[rows]))
        found = Impacts.none(len(rows))
        found[near] = triangle_times(
            a0[..., near], a1[..., near], b0[..., near], b1[..., near], self.separation[rows[near]]
        )
        return found
