"""Capsules as bounding volumes (Larsen et al., 2000), for long thin triangles whose boxes all overlap, as in cables."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, expand, gather, offsets
from ..base.validation import LARGEST
from ..base.vectors import cross, dot, length, rejection, unit
from ..bvh.traverse import Groups
from .instances import MeshInstances
from .triangles import edges_of, pick

_MOST_LEAVES = 24  # A node with more is not one strand.
_PARALLEL = 1e-3  # Radians. At less, rounding may turn the axis across two strands.
_ROUNDING = 1e-12  # As a fraction of the coordinates.


def capsules_meet(a: MeshInstances, b: MeshInstances, own: Groups, other: Groups, pairs: Ints, margin: Floats) -> Bools:
    """For a test of `query_pairs`: False where two nodes are sure to be farther apart than their row's margin."""
    first, second = gather(_capsules(a, own), pairs[0])[:, :, None], gather(_capsules(b, other), pairs[1])[:, None]
    between, reach = second[:3] - first[:3], first[6] + second[6] + margin[own.rows.take(pairs[0])]
    half_a, half_b = first[3:6], second[3:6]
    across = cross(half_a, half_b)
    size = dot(across, across)
    meet: Bools = (dot(across, between) ** 2 <= reach**2 * size) | (size <= (_PARALLEL * dot(half_a, half_b)) ** 2)
    # A second axis serves strands that are parallel.
    aside = rejection(between, half_a)
    distance = length(aside)
    meet &= distance * (distance - reach) <= np.abs(dot(aside, half_b))
    return meet


def _capsules(instances: MeshInstances, groups: Groups) -> Floats:
    """Each node's centre, half axis and radius in the world, (7, k, n). One that is no strand has a vast radius."""
    store, capsules = instances.store, np.zeros((7, *groups.nodes.shape))
    first, end = store.tree.span_of(groups.nodes)
    strands = (end - first <= _MOST_LEAVES) & store.slender[instances.mesh[groups.rows]]
    capsules[6] = LARGEST
    if strands.any():
        counts = (end - first)[strands]
        (owner, triangles), starts = expand(first[strands], counts), offsets(counts)[:-1]
        corners = instances.corners(groups.rows[strands.nonzero()[1]][owner], triangles)
        low, high = (side.reduceat(side.reduce(corners, axis=1), starts, axis=1) for side in (np.minimum, np.maximum))
        edges, middle = edges_of(corners[:, :, starts]), (low + high) / 2
        along = unit(pick(edges, dot(edges, edges).argmax(axis=0)))
        arms, direction = corners - gather(middle, owner)[:, None], gather(along, owner)[:, None]
        half = np.maximum.reduceat(np.abs(dot(arms, direction)).max(axis=0), starts)
        radius = np.maximum.reduceat(length(rejection(arms, direction)).max(axis=0), starts)
        capsules[:, strands] = np.vstack([middle, along * half, radius + _ROUNDING * (length(middle) + half)])
    return capsules
