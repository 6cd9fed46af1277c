"""Capsules as bounding volumes (Larsen et al., 2000), for long thin triangles whose boxes all overlap, as in cables."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, expand, gather, offsets
from ..base.validation import LARGEST
from ..base.vectors import cross, dot, length, mul, rejection, unit
from ..bvh.traverse import Groups
from ..bvh.tree import ITEMS_AT_ONCE
from .instances import MeshInstances
from .store import MeshStore
from .triangles import edges_of, pick

_MOST_LEAVES = 512  # A node with more is seldom one bundle, and slow to fit.
_PARALLEL = 1e-3  # Radians. At less, rounding may turn the axis across two strands.
_ROUNDING = 1e-8  # As a fraction of the coordinates. It also covers the slack that rays give a triangle.


class Capsules:
    """Those around the nodes of a store. Each is fitted once, when it is first asked for."""

    def __init__(self, store: MeshStore) -> None:
        self._store = store
        self._places = np.zeros(2 * store.triangle_count, dtype=np.intp)  # Each node's among the fitted.
        self._fitted: Floats = np.array([[0.0]] * 6 + [[LARGEST]])  # The first serves every node that is no strand.

    def local(self, meshes: Ints, nodes: Ints) -> Floats:
        """Each node's centre, half axis and radius in its mesh's frame: (7, k, n) for (k, n) nodes."""
        first, end = self._store.tree.span_of(nodes)
        missing = (end - first <= _MOST_LEAVES) & self._store.slender[meshes] & (self._places[nodes] == 0)
        if len(new := np.unique(nodes[missing])):
            self._places[new] = self._fitted.shape[1] + np.arange(len(new))
            self._fitted = np.hstack([self._fitted, _fit(self._store, new)])
        return gather(self._fitted, self._places[nodes])

    def placed(self, instances: MeshInstances, groups: Groups) -> Floats:
        """The same in the world."""
        local, linear = self.local(instances.mesh[groups.rows], groups.nodes), gather(instances.linear, groups.rows)
        middle, half = instances.to_world(groups.rows, local[:3]), mul(linear, local[3:6])
        stretch = np.sqrt(np.abs(dot(linear[:, :, None], linear[:, None])).sum(axis=0).max(axis=0))  # At most.
        return np.vstack([middle, half, [local[6] * stretch + _ROUNDING * (length(middle) + length(half))]])


def lines_meet(capsules: Floats, starts: Floats, directions: Floats) -> Bools:
    """False where an endless line is sure to miss its capsule."""
    return _within_reach(capsules[:3] - starts, capsules[3:6], directions, capsules[6])


def capsules_meet(of_a: Floats, of_b: Floats, pairs: Ints, margin: Floats) -> Bools:
    """For a test of `query_pairs`: False where two nodes are sure to be farther apart than their pair's margin."""
    meet = np.empty((of_a.shape[1], of_b.shape[1], len(margin)), dtype=bool)
    for part in chunks(len(margin), ITEMS_AT_ONCE // (2 * len(meet) ** 2) + 1):
        first, second = gather(of_a, pairs[0, part])[:, :, None], gather(of_b, pairs[1, part])[:, None]
        between, reach = second[:3] - first[:3], first[6] + second[6] + margin[part]
        half_a, half_b = first[3:6], second[3:6]
        near = _within_reach(between, half_a, half_b, reach)
        # A second axis serves strands that are parallel.
        aside = rejection(between, half_a)
        distance = length(aside)
        meet[..., part] = near & (distance * (distance - reach) <= np.abs(dot(aside, half_b)))
    return meet


def _within_reach(between: Floats, along_a: Floats, along_b: Floats, reach: Floats) -> Bools:
    """Whether two lines, through points so far apart, may come that near. Parallel ones always may."""
    across = cross(along_a, along_b)
    size = dot(across, across)
    near: Bools = (dot(across, between) ** 2 <= reach**2 * size) | (size <= (_PARALLEL * dot(along_a, along_b)) ** 2)
    return near


def _fit(store: MeshStore, nodes: Ints) -> Floats:
    """A capsule around each node, (7, n), along the longest edge of its first triangle."""
    first, end = store.tree.span_of(nodes)
    (owner, triangles), starts = expand(first, end - first), offsets(end - first)[:-1]
    corners = gather(store.vertices, gather(store.corners, triangles))
    low, high = (side.reduceat(side.reduce(corners, axis=1), starts, axis=1) for side in (np.minimum, np.maximum))
    edges, middle = edges_of(corners[:, :, starts]), (low + high) / 2
    along = unit(pick(edges, dot(edges, edges).argmax(axis=0)))
    arms, direction = corners - gather(middle, owner)[:, None], gather(along, owner)[:, None]
    half = np.maximum.reduceat(np.abs(dot(arms, direction)).max(axis=0), starts)
    radius = np.maximum.reduceat(length(rejection(arms, direction)).max(axis=0), starts)
    return np.vstack([middle, along * half, radius + _ROUNDING * (length(middle) + half)])
