"""Capsules as bounding volumes (Larsen et al., 2000), for long thin triangles whose boxes all overlap, as in cables."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, expand, gather, offsets
from ..base.validation import LARGEST
from ..base.vectors import cross, dot, largest_stretch, length, mul, rejection, unit
from ..bvh.traverse import Groups
from ..bvh.tree import ITEMS_AT_ONCE, with_room
from .instances import MeshInstances
from .store import MeshStore
from .triangles import edges_of, pick

_MOST_LEAVES = 512  # A node with more is seldom one bundle, and slow to fit.
_PARALLEL = 1e-3  # Radians. At less, rounding may turn the axis across two strands.
_ROUNDING = 1e-8  # As a fraction of the coordinates. It also covers the slack that rays give a triangle.


def lines_meet(store: MeshStore, meshes: Ints, nodes: Ints, starts: Floats, directions: Floats) -> Bools:
    """For a test of `query`: False where an endless line, in its mesh's frame, is sure to miss a node."""
    capsules = _local(store, meshes, nodes)
    return _within_reach(capsules[:3] - starts, capsules[3:6], directions, capsules[6])


def capsules_meet(a: MeshInstances, b: MeshInstances, own: Groups, other: Groups, pairs: Ints, margin: Floats) -> Bools:
    """For a test of `query_pairs`: False where two nodes are sure to be farther apart than their row's margin."""
    of_a, of_b, margin = _placed(a, own), _placed(b, other), margin[own.rows.take(pairs[0])]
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


def _placed(instances: MeshInstances, groups: Groups) -> Floats:
    """As `_local`, in the world."""
    local = _local(instances.store, instances.mesh[groups.rows], groups.nodes)
    linear = gather(instances.linear, groups.rows)
    middle, half = instances.to_world(groups.rows, local[:3]), mul(linear, local[3:6])
    radius = local[6] * largest_stretch(linear) + _ROUNDING * (length(middle) + length(half))
    return np.vstack([middle, half, [radius]])


def _local(store: MeshStore, meshes: Ints, nodes: Ints) -> Floats:
    """The centre, half axis and radius of (k, n) nodes in their mesh's frame, (7, k, n). The store keeps them."""
    store.node_capsule = with_room(store.node_capsule, 2 * store.triangle_count)
    first, end = store.tree.span_of(nodes)
    new = np.unique(nodes[(end - first <= _MOST_LEAVES) & store.slender[meshes] & (store.node_capsule[nodes] == 0)])
    store.capsules = with_room(store.capsules, 1 + store.capsule_count + len(new))
    store.capsules[6, 0] = LARGEST  # Number zero serves the nodes that get none, and meets everything.
    if len(new):
        numbers = 1 + store.capsule_count + np.arange(len(new))
        store.capsules[:, numbers], store.node_capsule[new] = _fit(store, new), numbers
        store.capsule_count += len(new)
    return gather(store.capsules, store.node_capsule[nodes])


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
