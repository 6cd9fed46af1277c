"""Convex pieces around points: hulls with few vertices that hold every point, and primitives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, chunks, max_by_group
from ..base.vectors import cross, dot, length, unit
from ..convex.fit import fit_box, fit_capsule, fit_sphere, principal_frame
from ..convex.hull import Surface, convex_hull, convex_hulls, limited_hull
from ..convex.surface import tessellate
from ..shapes import Box, Capsule, Sphere
from ..tasks import Work

MANY_POINTS = 1500  # Of a larger cloud, only the farthest points along `_FINE` are candidates for corners.
_FINE = tessellate(Sphere(1.0), 0.012).vertices
_POINTS_AT_ONCE = 4096
_PUSHES = 12
_STUBBY = 0.05  # A capsule whose straight part is no more of its radius than this has no clear axis.


class Primitive(NamedTuple):
    shape: Box | Sphere | Capsule
    pose: Floats

    def surface(self, sag: float) -> Surface:
        """A hull that holds the shape, and is no more than `sag` outside it."""
        shape = self.shape
        if not isinstance(shape, Box):
            radius = shape.radius + sag
            shape = Sphere(radius) if isinstance(shape, Sphere) else Capsule(radius, shape.half_height)
        vertices, triangles = tessellate(shape, sag)
        return Surface(vertices @ self.pose[:3, :3].T + self.pose[:3, 3], triangles)


def primitives_around(points: Floats, *, rounded: bool) -> list[Primitive]:
    """The box around the points, and before it a sphere or capsule if that is smaller."""
    box, pose = fit_box(points)
    if rounded:
        capsule, place = fit_capsule(points)
        if (
            math.pi * capsule.radius**2 * (2 * capsule.half_height + 4 / 3 * capsule.radius)
            < 8 * box.half_extents.prod()
        ):
            stubby = capsule.half_height <= _STUBBY * capsule.radius
            return [Primitive(*fit_sphere(points)) if stubby else Primitive(capsule, place), Primitive(box, pose)]
    return [Primitive(box, pose)]


def planes_of(hull: Surface) -> tuple[Floats, Floats]:
    """The outward unit normals, (3, t), of a hull's faces and their levels. A face without area has zeros."""
    a, b, c = hull.vertices[hull.triangles].transpose(1, 2, 0)
    normals = cross(b - a, c - a)
    normals = unit(normals) * (length(normals) > 1e-12 * dot(b - a, b - a))
    return normals, dot(normals, a)


def thickened(points: Floats, behind: Floats, thickness: float) -> Floats:
    """The points, (n, 3), and copies that give flat ones some thickness, since engines drop a hull without volume."""
    for axis in principal_frame(points.T):
        if np.ptp(points @ axis) < thickness / 4:
            points = np.vstack([points, points + np.copysign(thickness, axis @ behind) * axis])
    return points


def enclosing_hulls(clouds: Sequence[Floats], max_vertices: int) -> Work[tuple[list[Surface], list[Floats]]]:
    """For each cloud, a hull of at most `max_vertices` that holds it, and the cloud less points that are inside."""
    outlines = convex_hulls(cloud if len(cloud) <= MANY_POINTS else _outline(cloud) for cloud in clouds)
    hulls, kept = [], []
    for cloud, hull in zip(clouds, outlines, strict=True):
        kept.append(hull.vertices if len(cloud) <= MANY_POINTS else cloud)
        if len(hull.vertices) > max_vertices:
            hull = _pushed_out(Surface(*limited_hull(hull.vertices, max_vertices)[:2]), kept[-1])
        elif len(cloud) > MANY_POINTS:
            hull = _pushed_out(hull, cloud)
        hulls.append(hull)
        yield
    return hulls, kept


def _outline(cloud: Floats) -> Floats:
    frame = principal_frame(cloud.T)
    directions = _FINE / np.ptp(frame @ cloud.T, axis=1) @ frame
    sample = cloud[:: 1 + len(cloud) // (8 * _POINTS_AT_ONCE)]
    parts = (sample[part] for part in chunks(len(sample), _POINTS_AT_ONCE))
    # The whole cloud's extremes keep the outline from being flat where the sample is.
    found = np.vstack([part[(directions @ part.T).argmax(axis=1)] for part in parts])
    ends = np.vstack([frame, -frame]) @ cloud.T
    return np.vstack([found[(directions @ found.T).argmax(axis=1)], cloud[ends.argmax(axis=1)]])


def _pushed_out(hull: Surface, points: Floats) -> Surface:
    """Move each vertex until it is beyond all the points along the normal of each of its faces.

    The new hull then holds them, since every direction is a blend of the normals at some vertex.
    """
    normals, _ = planes_of(hull)
    reach = np.max([(normals.T @ points[part].T).max(axis=1) for part in chunks(len(points), _POINTS_AT_ONCE)], axis=0)
    vertex, count = hull.triangles.ravel(), len(hull.vertices)
    normals, reach, moved = normals.repeat(3, axis=1), reach.repeat(3), hull.vertices.T.copy()
    for _ in range(_PUSHES):
        short = reach - dot(normals, moved[:, vertex])
        worst = np.flatnonzero((short == max_by_group(vertex, short, count)[vertex]) & (short > 0))
        moved[:, vertex[worst]] += normals[:, worst] * short[worst]
    # Away from the middle is outward for all of a vertex's faces at once, and makes up what is left.
    arms = (hull.vertices - hull.vertices.mean(axis=0)).T
    rates = dot(normals, arms[:, vertex])
    short = (reach - dot(normals, moved[:, vertex])) / np.where(rates > 0, rates, np.inf)
    return convex_hull((moved + arms * max_by_group(vertex, short, count, 0)).T)
