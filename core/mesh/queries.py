"""Ray casts and closest points: points and rays against meshes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    columns,
    gather,
    unique_inverse,
)
from ..base.vectors import dot, length, mul
from ..bvh.casts import box_distances, entry_times, within_limit
from ..bvh.traverse import NodeTest, dive, query, query_subtrees
from ..bvh.tree import FLOAT32_STEP
from .instances import MeshInstances
from .slender import lines_meet
from .triangles import nearest_on_triangles, ray_hits

_EDGE_SLACK = 1e-9  # A ray along the border of two triangles must hit one of them.


@dataclass(frozen=True)
class SurfacePoints(Table):
    distance: Floats  # Infinite where nothing is within the radius.
    point: Floats
    triangle: Ints


@dataclass(frozen=True)
class RayHits(Table):
    ray: Ints
    distance: Floats
    triangle: Ints
    from_behind: Bools


def closest_point(instances: MeshInstances, rows: Ints, points: Floats, radius: Floats | None = None) -> SurfacePoints:
    """The nearest point of the surface to each point, (3, m), which asks the mesh in its own one of `rows`."""
    radius = np.full(len(rows), np.inf) if radius is None else radius.copy()
    return closest_among(instances, rows, points, radius, nearest_to_points(instances, rows, points, radius))


def closest_among(
    instances: MeshInstances, rows: Ints, points: Floats, radius: Floats, candidates: Iterator[Ints]
) -> SurfacePoints:
    """As `closest_point`, among chunks of (point, triangle). `radius` is lowered to each distance that is found."""
    found = SurfacePoints(np.full(len(rows), np.inf), points.copy(), np.zeros(len(rows), dtype=np.intp))
    for queries, triangles in candidates:
        own = points.take(queries, axis=1)
        feet = nearest_on_triangles(instances.corners(rows[queries], triangles), own)
        distances = length(feet - own)
        best = argmax_by_group(queries, -distances, len(rows))
        best = best[distances[best] <= radius[queries[best]]]
        found.distance[queries[best]], found.triangle[queries[best]] = distances[best], triangles[best]
        found.point[:, queries[best]] = feet[:, best]
        radius[queries[best]] = distances[best]
    return found


def ray_cast(instances: MeshInstances, rows: Ints, starts: Floats, directions: Floats, reach: Floats) -> RayHits:
    """Every hit of each ray, in no order. The directions are unit vectors in the world."""
    local = mul(instances.inverse.take(rows, axis=2), directions)
    return cast_locally(instances, rows, instances.to_local(rows, starts), local, reach, _EDGE_SLACK)


def first_hits(hits: RayHits, rays: int) -> RayHits:
    """The nearest hit of each ray that has one."""
    return hits[argmax_by_group(hits.ray, -hits.distance, rays)]


def slant(instances: MeshInstances, rows: Ints, triangles: Ints, directions: Floats) -> Floats:
    """The cosine between each direction and a triangle's normal."""
    return dot(instances.normals(rows, instances.corners(rows, triangles)), directions)


def cast_locally(
    instances: MeshInstances, rows: Ints, starts: Floats, directions: Floats, reach: Floats, slack: float
) -> RayHits:
    """Every hit of rays that are given in their meshes' own frames, on triangles grown by the fraction `slack`."""
    store = instances.store
    parts = [RayHits(rows[:0], reach[:0], rows[:0], np.zeros(0, dtype=bool))]
    if not len(rows):
        return parts[0]
    meshes, entry = instances.mesh[rows], entry_times(store.tree, starts, directions)
    slender = store.slender[meshes].any()

    def bound(rays: Ints, nodes: Ints) -> Floats:
        times = entry(rays, nodes)
        if slender:
            times[~lines_meet(store, meshes[rays], nodes, *columns(rays, starts, directions))] = np.inf
        return times

    for rays, triangles in within_limit(store.tree, instances.root[rows], bound, reach):
        corners = store.vertices.take(store.corners.take(triangles, axis=1), axis=1)
        hit, distance, from_behind = ray_hits(corners, starts.take(rays, axis=1), directions.take(rays, axis=1), slack)
        parts.append(RayHits(rays, distance, triangles, from_behind)[hit & (distance >= 0) & (distance <= reach[rays])])
    return RayHits.joined(parts)


# Boxes are compared in single precision; this many steps cover the rounding of a transform.
ROUNDING = 8 * FLOAT32_STEP


def box_test(instances: MeshInstances, rows: Ints, centres: Floats, halves: Floats) -> NodeTest:
    """A test for `query`: whether a node meets a box, given by its world centre and its local half size."""
    boxes = np.vstack([instances.to_local(rows, centres), halves])

    def meets(queries: Ints, nodes: Ints) -> Bools:
        own, box = boxes.take(queries, axis=1), instances.store.tree.boxes.take(nodes, axis=1)
        inside: Bools = (np.abs(own[:3] - box[:3]) - own[3:] - box[3:]).max(axis=0) <= 0
        return inside

    return meets


def near_points(instances: MeshInstances, rows: Ints, points: Floats, radius: Floats) -> Iterator[Ints]:
    """Yield (point, triangle) for every triangle within `radius` of a point, and some that are a little farther."""
    meets = box_test(instances, rows, points, radius / instances.axis_scale.take(rows, axis=1))
    return query(instances.store.tree, instances.root[rows], meets)


def nearest_to_points(instances: MeshInstances, rows: Ints, points: Floats, radius: Floats) -> Iterator[Ints]:
    """Yield (point, triangle) for some triangles, among them each point's nearest within `radius`, which may shrink."""
    if not len(rows):
        return
    store, local, bound = instances.store, instances.to_local(rows, points), radius.copy()
    scale = (instances.axis_scale * instances.shear_bound).take(rows, axis=1) / (1 + ROUNDING)
    distance, roots = box_distances(store.tree, local, scale), instances.root[rows]

    def meets(queries: Ints, nodes: Ints) -> Bools:
        gaps = distance(queries, nodes)
        # Where the first guess was poor, many nodes are near enough, and a vertex of every third bounds the rest.
        near = np.flatnonzero(gaps <= bound[queries])[::3]
        asked, nodes = queries.take(near, mode="wrap"), nodes.take(near)
        arms = gather(store.vertices, store.corners[0].take(store.tree.leaf_under(nodes))) - gather(local, asked)
        np.minimum.at(bound, asked, length(mul(gather(instances.linear, rows[asked]), arms)))
        return gaps <= bound[queries]

    yield np.array([np.arange(len(rows)), dive(store.tree, roots, distance)])
    np.minimum(bound, radius, out=bound)
    for items in query(store.tree, roots, meets):
        yield items[:, distance(items[0], store.tree.node_of(items[1])) <= bound[items[0]]]
        np.minimum(bound, radius, out=bound)


def triangles_in(
    instances: MeshInstances, rows: Ints, low: Floats, high: Floats
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Yield (box, triangle, corners) for the triangles in each world box, and some near it, in their own winding."""
    halves = mul(np.abs(instances.inverse.take(rows, axis=2)), (high - low) / 2)
    meets = box_test(instances, rows, (low + high) / 2, halves)
    for boxes, triangles in query(instances.store.tree, instances.root[rows], meets):
        corners = instances.corners(rows[boxes], triangles)
        inside = ((corners.min(axis=1) <= high[:, boxes]) & (corners.max(axis=1) >= low[:, boxes])).all(axis=0)
        boxes, triangles, corners = columns(np.flatnonzero(inside), boxes, triangles, corners)
        turned = instances.store.flipped[triangles] ^ (instances.handedness[rows[boxes]] < 0)
        yield boxes, triangles, np.where(turned, corners[:, [0, 2, 1]], corners)


def within(instances: MeshInstances, rows: Ints, points: Floats, radius: Floats) -> Bools:
    """Whether each point is within `radius` of its mesh's surface."""
    found = closest_among(instances, rows, points, radius.copy(), near_points(instances, rows, points, radius))
    return np.isfinite(found.distance)


def probes_on(instances: MeshInstances, rows: Ints, triangles: Ints) -> tuple[Ints, Floats]:
    """The corners and the centres of these triangles, each once in each row."""
    store = instances.store
    once = unique_inverse(rows * store.triangle_count + triangles)[0]
    rows, corners = rows[once], store.corners.take(triangles[once], axis=1)
    corner_rows = np.tile(rows, 3)
    once = unique_inverse(corner_rows * store.vertex_count + corners.ravel())[0]
    points = [store.vertices.take(corners.ravel()[once], axis=1), store.vertices.take(corners, axis=1).mean(axis=1)]
    rows = np.concatenate([corner_rows[once], rows])
    return rows, instances.to_world(rows, np.hstack(points))


def shell_points(
    instances: MeshInstances, rows: Ints, around: MeshInstances | None = None, *, cavities: bool = False
) -> tuple[Ints, Floats]:
    """A point on each shell of these rows' meshes. With `around`, those outside its boxes may be left out.

    With `cavities`, only the closed shells that face inward.
    """
    store = instances.store
    firsts = store.shell_first[: store.shell_count]
    centres, edges = (instances if around is None else around)[rows].box()
    halves = np.abs(mul(instances.inverse.take(rows, axis=2), edges)).sum(axis=1)
    in_box = box_test(instances, rows, centres, halves)

    def shells_in(nodes: Ints) -> Ints:
        first, end = np.searchsorted(firsts, np.array(store.tree.span_of(nodes), dtype=firsts.dtype))
        return np.array([first, end - first])

    queries, nodes = query_subtrees(
        store.tree,
        instances.root[rows],
        lambda queries, nodes: in_box(queries, nodes) & (shells_in(nodes)[1] > 0),
        lambda _, nodes: shells_in(nodes)[1] == 1,
    )
    rows, shells = rows[queries], shells_in(nodes)[0]
    if cavities:
        rows, shells = columns(np.flatnonzero(store.shell_volume[shells] < 0), rows, shells)
    return rows, instances.corners(rows, firsts[shells]).mean(axis=1)
