"""A translating sphere or capsule against a mesh: a ray cast at its Minkowski sum with each triangle, in closed form.

The sum is a prism, the triangle swept along the capsule's axis, grown by the radius. So it is bounded by a sphere at
each corner, a cylinder along each edge and a slab over each face (Ericson, Real-Time Collision Detection, 5.5).
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, columns
from ..base.vectors import cross, dot, length, mul, ratio
from ..bvh.casts import entry_times, nearest_first
from ..shapes import Capsule, Sphere
from ..shapes.posed import Posed
from .instances import MeshInstances
from .triangles import edges_of, ray_hits

_ROUNDING = 1e-12  # The radius grows by this fraction of the pair's size, so that no time is late.
_SLIVER = 1e-9  # A face with a smaller sine between its edges has no reliable normal, and its edges cover it.
_TRIANGLES_AT_ONCE = 4096


def is_round(shapes: Posed) -> Bools:
    """Which rows are spheres or capsules that their pose leaves round."""
    round_: Bools = shapes.is_a(Sphere, Capsule) & (shapes.radii[1] == 0)
    return round_


def capsule_cast(meshes: MeshInstances, shapes: Posed, travel: Floats, limit: Floats) -> tuple[Floats, Ints]:
    """The first time up to `limit` at which each round shape touches its mesh's surface, or inf, and the triangle."""
    tree, everyone = meshes.store.tree, np.arange(len(meshes))
    axis, radius = shapes.linear[:, 2] * shapes.size[2], shapes.radii[0]
    size = length(travel) + meshes.radius() + radius + length(axis)
    radius = radius + _ROUNDING * size + 4 * np.spacing(length(shapes.origin) + size)
    halves = np.abs(mul(meshes.inverse, axis)) + radius / meshes.axis_scale
    entry = entry_times(tree, meshes.to_local(everyone, shapes.origin), mul(meshes.inverse, travel), halves)
    best, found = limit.copy(), np.full(len(meshes), -1)
    for items in nearest_first(tree, meshes.root, entry, best):
        for part in chunks(items.shape[1], _TRIANGLES_AT_ONCE):
            rows, triangles = items[:, part]
            corners = meshes.corners(rows, triangles) - shapes.origin[:, None, rows]
            times = _triangle_times(corners, *columns(rows, axis, radius, travel))
            first = argmax_by_group(rows, -times, len(meshes))
            first = first[times[first] <= best[rows[first]]]
            # Nothing comes before the start, so a hit there ends its row's search.
            best[rows[first]], found[rows[first]] = np.where(times[first] > 0, times[first], -1), triangles[first]
    return np.where(found < 0, np.inf, np.maximum(best, 0)), found


def _triangle_times(corners: Floats, axis: Floats, radius: Floats, travel: Floats) -> Floats:
    """For capsules from `-axis` to `axis` that start at the origin."""
    edges, way = edges_of(corners), travel[:, None]
    if not axis.any():
        face = _slab_times(corners[:, :1], edges[:, :1], -edges[:, 2:], way, radius, triangular=True)
        first: Floats = np.vstack(
            [face, _ball_times(corners, way, radius), _rod_times(corners, edges, way, radius)]
        ).min(axis=0)
        return first
    ends, up = np.hstack([corners - axis[:, None], corners + axis[:, None]]), 2 * axis[:, None]
    times = [
        _ball_times(ends, way, radius),
        _rod_times(ends, np.hstack([edges, edges]), way, radius),
        _rod_times(ends[:, :3], up, way, radius),
        _slab_times(ends[:, ::3], edges[:, :1], -edges[:, 2:], way, radius, triangular=True),
        _slab_times(ends[:, :3], edges, up, way, radius, triangular=False),
    ]
    crosses, place, _ = ray_hits(corners, np.zeros_like(axis), axis, 0.0)
    sizes = length(edges[:, 0]) * length(edges[:, 1]) * length(axis)
    slanted = np.abs(dot(cross(edges[:, 0], edges[:, 1]), axis)) > _SLIVER * sizes
    return np.where(crosses & slanted & (np.abs(place) <= 1), 0.0, np.vstack(times).min(axis=0))


def _ball_times(centres: Floats, travel: Floats, radius: Floats) -> Floats:
    """When a point from the origin is first within the radius of each centre. Like the next two, inf if never."""
    speed = dot(travel, travel)
    nearest = ratio(dot(centres, travel), speed)
    miss = centres - nearest * travel
    room = radius * radius - dot(miss, miss)
    half = np.sqrt(ratio(np.maximum(room, 0), speed))
    return np.where((room >= 0) & (nearest + half >= 0), np.maximum(nearest - half, 0), np.inf)


def _rod_times(starts: Floats, edges: Floats, travel: Floats, radius: Floats) -> Floats:
    squares = dot(edges, edges)
    offset, rate = ratio(dot(starts, edges), squares), ratio(dot(travel, edges), squares)
    times = _ball_times(starts - offset * edges, travel - rate * edges, radius)
    along = np.minimum(times, 2) * rate - offset
    return np.where((along >= 0) & (along <= 1), times, np.inf)


def _slab_times(base: Floats, u: Floats, v: Floats, travel: Floats, radius: Floats, *, triangular: bool) -> Floats:
    """For the triangle or the parallelogram that `u` and `v` span."""
    normal = cross(u, v)
    area = length(normal)
    height = dot(base, normal)
    gap, closing = np.abs(height) - radius * area, np.sign(height) * dot(travel, normal)
    times = np.clip(ratio(gap, closing), 0, 2) * (gap > 0)
    sideways = cross(normal, times * travel - base)
    s, t = dot(sideways, v), -dot(sideways, u)
    inside = (np.minimum(s, t) >= 0) & ((s + t if triangular else np.maximum(s, t)) <= area * area)
    return np.where(inside & ((gap <= 0) | (closing > 0)) & (area > _SLIVER * length(u) * length(v)), times, np.inf)
