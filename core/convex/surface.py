"""Tessellation: triangle surfaces for shapes, within a given error."""

import math
from itertools import product
from typing import cast

import numpy as np

from ..base import validation
from ..base.arrays import Floats
from ..base.vectors import direction_of, dot, normal_to
from ..shapes import Box, Capsule, Cone, Convex, Cylinder, Hull, Mesh, Shape, Sphere
from ..shapes.table import checked_support, lineage
from .hull import Surface, convex_hull

# The least error, as a fraction of a shape's radius. It keeps a sphere to half a million triangles.
FINEST = 1e-5
CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
BOX_TRIANGLES = convex_hull(CORNERS).triangles
# Each refinement of a user's shape at least halves the error.
MAX_REFINEMENTS = 24


def tessellate(shape: Shape, max_error: float) -> Surface:
    """A closed, outward surface with its vertices on the shape, and nowhere deeper inside it than `max_error`.

    The error is never made smaller than `FINEST` of the radius. Flat shapes give open polygons, and a mesh itself.
    """
    max_error = validation.size("max_error", max_error)
    if isinstance(shape, Mesh):
        return Surface(shape.vertices, shape.triangles)
    if not isinstance(shape, Convex):
        raise ValueError(f"shape must be a Mesh or a convex shape, not {type(shape).__name__}")
    kinds = lineage(type(shape))
    if Hull in kinds:
        return convex_hull(cast(Hull, shape).points)
    if Box in kinds:
        corners = CORNERS * cast(Box, shape).half_extents
        return Surface(corners, BOX_TRIANGLES.copy()) if corners.all() else convex_hull(corners)
    if not {Sphere, Capsule, Cylinder, Cone}.isdisjoint(kinds):
        return _round(cast(Sphere | Capsule | Cylinder | Cone, shape), max_error)
    return _refined(shape, max_error)


def _round(shape: Sphere | Capsule | Cylinder | Cone, max_error: float) -> Surface:
    radius, half_height = shape.radius, 0.0 if isinstance(shape, Sphere) else shape.half_height
    if radius == 0:
        return convex_hull([[0, 0, -half_height], [0, 0, half_height]])
    fraction = min(max(max_error / radius, FINEST), 1.0)
    if isinstance(shape, Cylinder | Cone):
        rings = [(radius, -half_height)] if isinstance(shape, Cone) else [(radius, -half_height), (radius, half_height)]
        surface = _revolved(np.array(rings), half_height, 4 * _steps_per_quarter(fraction))
        return surface if half_height else convex_hull(surface.vertices)
    steps = _steps_per_quarter(fraction / 2)  # A patch sags both along the ring and across it.
    latitudes = np.arange(steps) * (math.pi / 2 / steps)
    upper = np.column_stack([radius * np.cos(latitudes), radius * np.sin(latitudes) + half_height])
    lower = (upper if half_height else upper[1:])[::-1] * [1, -1]
    return _revolved(np.vstack([lower, upper]), half_height + radius, 4 * steps)


def _steps_per_quarter(fraction: float) -> int:
    """How many chords a quarter circle needs to sag by no more than this fraction of its radius."""
    return math.ceil(math.pi / 4 / math.acos(1 - fraction))


def _revolved(rings: Floats, pole: float, segments: int) -> Surface:
    """Join rings, (r, 2) as radius and rising height, and close them at the heights `-pole` and `pole`."""
    angles = np.arange(segments) * (2 * math.pi / segments)
    radii, heights = rings[:, :1], rings[:, 1:]
    vertices = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=2)
    here = np.arange(len(rings) * segments).reshape(-1, segments)
    ahead = np.roll(here, -1, axis=1)
    bottom, top = np.full(segments, here.size), np.full(segments, here.size + 1)
    strips = (
        (here[:-1], ahead[:-1], ahead[1:]),
        (here[:-1], ahead[1:], here[1:]),
        (bottom, ahead[0], here[0]),
        (top, here[-1], ahead[-1]),
    )
    triangles = np.vstack([np.stack(strip, axis=-1).reshape(-1, 3) for strip in strips])
    return Surface(np.vstack([vertices.reshape(-1, 3), [0, 0, -pole], [0, 0, pole]]), triangles.astype(np.int32))


def _refined(shape: Convex, max_error: float) -> Surface:
    """Add the support point beyond each face that is too deep, until none is."""
    surface = convex_hull(checked_support(shape, SPREAD.vertices.copy()))
    max_error = max(max_error, FINEST * float(np.ptp(surface.vertices, axis=0).max()))
    for _ in range(MAX_REFINEMENTS):
        first, second, third = surface.vertices[surface.triangles].transpose(1, 2, 0)
        normals = direction_of(normal_to(second - first, third - first))
        beyond = checked_support(shape, normals.T.copy())
        deep = dot(beyond.T - first, normals) > max_error
        if not deep.any():
            break
        surface = convex_hull(np.vstack([surface.vertices, beyond[deep]]))
    return surface


# Unit directions all round, and the triangles between neighbours.
SPREAD = _round(Sphere(1.0), 0.04)
