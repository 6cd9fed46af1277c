"""Bounds on the depth of pairs at single moments, from their boxes and from one point that lies deep in a solid.

They settle most snapshots without a pair of triangles being tested, and without a tree for a deforming body.
"""

from typing import NamedTuple

import numpy as np

from ... import dispatch
from ...base.arrays import Floats, Ints, chunks, mask_of
from ...base.tolerances import inclusive, resolution
from ...base.vectors import length
from ...mesh.convexity import is_convex, is_proxy
from ...mesh.instances import MeshInstances, box_overlap
from ...mesh.queries import closest_point
from ...mesh.solids import contains
from ...tasks import Work
from .animation import Surface
from .samples import Samples

_ROWS_AT_ONCE, _DEFORMED_AT_ONCE = 2048, 128


class DepthBounds(NamedTuple):
    lower: Floats  # Zero unless it is above the tolerance.
    upper: Floats


def depth_bounds(samples: Samples, bodies: Ints, times: Floats, tolerance: float) -> Work[DepthBounds]:
    """For (2, n) pairs. Both bounds are zero where a body is hidden."""
    showing, deformed = (flags.reshape(2, -1) for flags in samples.flags(bodies.ravel(), np.tile(times, 2)))
    shown = showing[0] & showing[1]
    lower, upper = np.zeros(len(times)), np.where(shown, np.inf, 0)

    rigid = np.flatnonzero(shown & ~deformed.any(axis=0))
    for rows in (rigid[part] for part in chunks(len(rigid), _ROWS_AT_ONCE)):
        a = yield from placed(samples, bodies[0, rows], times[rows])
        b = yield from placed(samples, bodies[1, rows], times[rows])
        lower[rows], upper[rows] = _of_rigid(a, b, tolerance)
        yield

    mixed = np.flatnonzero(shown & (deformed[0] != deformed[1]))
    mixed = mixed[np.argsort(times[mixed], kind="stable")]
    for rows in (mixed[part] for part in chunks(len(mixed), _DEFORMED_AT_ONCE)):
        soft, hard = np.where(deformed[0, rows], bodies[:, rows], bodies[::-1, rows])
        other = yield from placed(samples, hard, times[rows])
        lower[rows], upper[rows] = yield from _of_deformed(samples, soft, times[rows], other, tolerance)
    return DepthBounds(lower, upper)


def placed(samples: Samples, bodies: Ints, times: Floats) -> Work[MeshInstances]:
    return samples.animated.instances(bodies, samples.poses(bodies, times).transpose(1, 2, 0))


def _of_rigid(a: MeshInstances, b: MeshInstances, tolerance: float) -> DepthBounds:
    """Convex pairs are exact. Of others, the point of each surface that is nearest the other's middle is tried."""
    store = a.store
    lower, upper = np.zeros(len(a)), box_overlap(a, b)
    convex = is_convex(a) & is_convex(b)
    if len(rows := np.flatnonzero(convex)):
        lower[rows] = upper[rows] = dispatch.penetration(a[rows], b[rows], tolerance).depth
    for solid, other in (a, b), (b, a):
        if len(rows := np.flatnonzero(~convex & (upper > tolerance) & (lower == 0) & store.solid[solid.mesh])):
            nearest = closest_point(other, rows, solid.box()[0][:, rows], solid.radius()[rows])
            found = np.isfinite(nearest.distance)
            lower[rows[found]] = depth_in(solid, rows[found], nearest.point[:, found], other.origin, tolerance)
    # Leaving a room does not free what pokes out of it.
    upper[(store.room[a.mesh] | store.room[b.mesh]) & (upper > tolerance)] = np.inf
    return DepthBounds(lower, upper)


def _of_deformed(
    samples: Samples, bodies: Ints, times: Floats, other: MeshInstances, tolerance: float
) -> Work[DepthBounds]:
    """The vertices are put in the other's frame. The one that is deepest in its box is tried."""
    store, count = other.store, len(other)
    upper, points = np.empty(count), np.empty((3, count))
    for row, (body, time) in enumerate(zip(bodies.tolist(), times.tolist(), strict=True)):
        surface = samples.surface(body, time)
        depths, upper[row] = depths_in_box(other, row, surface.vertices)
        points[:, row] = surface.vertices[deepest(surface, depths)]
        yield
    upper[store.room[other.mesh] & (upper > tolerance)] = np.inf
    return DepthBounds(depth_in(other, np.arange(count), points, np.zeros((3, count)), tolerance), upper)


def depths_in_box(instances: MeshInstances, row: int, points: Floats) -> tuple[Floats, float]:
    """How deep each of (m, 3) points is in the box around one row's mesh, and how far their own box overlaps it."""
    store, mesh, scale = instances.store, instances.mesh[row], instances.axis_scale[:, row]
    low, high, axes = (
        store.low[:, mesh] * scale,
        store.high[:, mesh] * scale,
        instances.inverse[..., row] * scale[:, None],
    )
    # Taken from one of the points, the others are near enough for their own precision.
    local = axes.astype(points.dtype) @ (points.T - points[0, :, None])
    low, high = np.array([low, high]) - axes @ (points[0] - instances.origin[:, row])
    overlap = np.minimum(local.max(axis=1) - low, high - local.min(axis=1)).min()
    low, high = np.array([low, high], dtype=points.dtype)[..., None]
    return np.minimum(local - low, high - local).min(axis=0), overlap


def deepest(surface: Surface, depths: Floats) -> int:
    """The vertex of the greatest depth, other than a loose one."""
    if (best := int(depths.argmax())) in surface.triangles:
        return best
    return int(np.where(mask_of(surface.triangles.ravel(), len(depths)), depths, -np.inf).argmax())


def depth_in(solid: MeshInstances, rows: Ints, points: Floats, origins: Floats, tolerance: float) -> Floats:
    """How deep points of other meshes, whose origins are these, lie in the solids. Zero within the tolerance."""
    depths = np.zeros(len(rows))
    inside = np.flatnonzero(contains(solid, rows, points) & ~is_proxy(solid)[rows])
    if len(inside):
        rows, points = rows[inside], points[:, inside]
        found = closest_point(solid, rows, points).distance
        # No less than the rounding that the verdict allows, in any of the three frames.
        arms = np.array([points, points - solid.origin[:, rows], points - origins[:, rows]])
        least = resolution(length(arms.swapaxes(0, 1)).max(axis=0) + 2 * solid.radius()[rows])
        deep = found > np.maximum(inclusive(tolerance), least)
        holed = np.flatnonzero(deep & ~solid.store.watertight[solid.mesh[rows]])
        deep[holed] = contains(solid, rows[holed], points[:, holed], found[holed])
        depths[inside] = found * deep
    return depths
