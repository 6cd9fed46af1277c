"""Closed-form closest points of primitives (Ericson 2005, chapter 5), and overlap tests on plain arrays.

A kernel takes any affine poses. Rows that its formula does not hold for, such as ellipsoids, go to GJK and EPA.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats
from ..base.vectors import TINY, direction_of, dot, length, mul, mul_transposed, perpendicular, rejection
from ..shapes.posed import Posed
from ..shapes.results import Contacts
from .difference import PRECISION
from .distance import gjk_intersects, with_gjk_fallback

# Axes whose cosine is below this are perpendicular, and scales this near are equal: a float64 rotation's rounding.
ORTHOGONAL_ROUNDING = 1e-14
# The line between cores nearer than this fraction of their size has too few digits to serve as the normal.
SHORTEST_NORMAL = 1e-6


def point_in_sphere(points: ArrayLike, centres: ArrayLike, radii: ArrayLike) -> Bools:
    """Whether each point, (n, 3), is in or on its sphere. Any argument may be a single row."""
    point, centre = validation.rows("points", points, (3,)), validation.rows("centres", centres, (3,))
    radius = validation.sizes("radii", radii)
    validation.common_length(points=len(point), centres=len(centre), radii=len(radius))
    return _within((point - centre).T, radius)


def spheres_overlap(centres_a: ArrayLike, radii_a: ArrayLike, centres_b: ArrayLike, radii_b: ArrayLike) -> Bools:
    """Whether each two spheres share a point. Any argument may be a single row."""
    a, b = validation.rows("centres_a", centres_a, (3,)), validation.rows("centres_b", centres_b, (3,))
    radius_a, radius_b = validation.sizes("radii_a", radii_a), validation.sizes("radii_b", radii_b)
    validation.common_length(centres_a=len(a), radii_a=len(radius_a), centres_b=len(b), radii_b=len(radius_b))
    return _within((b - a).T, radius_a + radius_b)


def aabbs_overlap(low_a: ArrayLike, high_a: ArrayLike, low_b: ArrayLike, high_b: ArrayLike) -> Bools:
    """Whether each two axis-aligned boxes, given by their corners, (n, 3), share a point."""
    given = {"low_a": low_a, "high_a": high_a, "low_b": low_b, "high_b": high_b}
    corners = {name: validation.rows(name, value, (3,)) for name, value in given.items()}
    validation.common_length(**{name: len(value) for name, value in corners.items()})
    for side in "ab":
        validation.reject(f"high_{side}", corners[f"high_{side}"] < corners[f"low_{side}"], f"is below low_{side}")
    return boxes_meet(*(value.T for value in corners.values()))


def boxes_meet(low_a: Floats, high_a: Floats, low_b: Floats, high_b: Floats) -> Bools:
    """`aabbs_overlap` for component-major corners, (3, ...), that are known to be valid."""
    x, y, z = (low_a <= high_b) & (low_b <= high_a)
    meet: Bools = x & y & z
    return meet


def _within(offset: Floats, radius: Floats) -> Bools:
    return dot(offset, offset) <= radius * radius


def sphere_sphere_intersects(a: Posed, b: Posed) -> Bools:
    """By squared lengths, with no root."""
    hits = _within(b.origin - a.origin, (a.radii[0] + b.radii[0]) * (1 + PRECISION))
    stretched = np.flatnonzero(~_round(a, b))
    if stretched.size:
        hits[stretched] = gjk_intersects(a[stretched], b[stretched])
    return hits


def sphere_sphere(a: Posed, b: Posed) -> Contacts:
    """Along the line between the centres."""
    offset = b.origin - a.origin
    return with_gjk_fallback(_with_radii(a, b, a.origin, direction_of(offset), length(offset), 0.0), _round(a, b), a, b)


def sphere_capsule(a: Posed, b: Posed) -> Contacts:
    """From the centre to the nearest point of the capsule's segment."""
    axis, offset = _half_segment(b), b.origin - a.origin
    along = _nearest_along(axis, -offset)
    between = rejection(offset + along * axis, axis * (np.abs(along) < 1))
    gap, size = length(between), length(axis)
    normal = np.where(gap > PRECISION * size, direction_of(between), perpendicular(axis))
    return with_gjk_fallback(_with_radii(a, b, a.origin, normal, gap, size), _round(a, b), a, b)


def capsule_capsule(a: Posed, b: Posed) -> Contacts:
    """Between the nearest points of the two segments. Segments that cross go to GJK and EPA."""
    axis_a, axis_b, offset = _half_segment(a), _half_segment(b), b.origin - a.origin
    on_a = _nearest_along(rejection(axis_a, axis_b), rejection(offset, axis_b)) * axis_a
    on_b = offset + _nearest_along(axis_b, on_a - offset) * axis_b
    on_a = _nearest_along(axis_a, on_b) * axis_a
    gap, size = length(on_b - on_a), length(axis_a) + length(axis_b)
    found = _with_radii(a, b, a.origin + on_a, direction_of(on_b - on_a), gap, size)
    return with_gjk_fallback(found, _round(a, b) & (gap >= SHORTEST_NORMAL * size), a, b)


def sphere_box(a: Posed, b: Posed) -> Contacts:
    """Clamp the centre to the box, in the box's own frame."""
    axes, scales, orthogonal = _frame(b)
    half = b.size * scales
    outward, gap = out_of_box(mul_transposed(axes, a.origin - b.origin), half)
    found = _with_radii(a, b, a.origin, -mul(axes, outward), gap, length(half))
    return with_gjk_fallback(found, _round(a, b) & orthogonal, a, b)


def sphere_cylinder(a: Posed, b: Posed) -> Contacts:
    """Clamp the centre to a rectangle, in the plane through it and the cylinder's axis."""
    axes, scales, orthogonal = _frame(b)
    half = b.size * scales
    x, y, z = mul_transposed(axes, a.origin - b.origin)
    (across, _, up), gap = out_of_box(np.array([np.hypot(x, y), 0 * z, z]), half + np.array([[0], [np.inf], [0]]))
    angle = np.arctan2(y, x)
    outward = np.array([across * np.cos(angle), across * np.sin(angle), up])
    found = _with_radii(a, b, a.origin, -mul(axes, outward), gap, length(half))
    circular = np.abs(scales[0] - scales[1]) <= ORTHOGONAL_ROUNDING * scales[0]
    return with_gjk_fallback(found, _round(a, b) & orthogonal & circular, a, b)


def out_of_box(point: Floats, half: Floats) -> tuple[Floats, Floats]:
    """The outward normal, (3, n), where a centred box is nearest each point, and the point's signed distance."""
    excess = np.abs(point) - half
    most = excess.max(axis=0)
    beyond = np.maximum(excess, 0.0)
    gap = length(beyond)
    inside = gap * gap <= TINY
    nearest_face = excess == most
    nearest_face[1] &= ~nearest_face[0]
    nearest_face[2] &= ~(nearest_face[0] | nearest_face[1])
    return np.copysign((beyond + (nearest_face & inside)) / (gap + inside), point), gap + np.minimum(most, 0.0)


def _round(a: Posed, b: Posed) -> Bools:
    is_round: Bools = (a.radii[1] == 0) & (b.radii[1] == 0)
    return is_round


def _half_segment(capsules: Posed) -> Floats:
    half: Floats = capsules.linear[:, 2] * capsules.size[2]
    return half


def _nearest_along(axis: Floats, point: Floats) -> Floats:
    """The multiple of `axis`, from -1 to 1, that is nearest each point."""
    return np.clip(dot(point, axis) / (dot(axis, axis) + TINY), -1.0, 1.0)


def _frame(shapes: Posed) -> tuple[Floats, Floats, Bools]:
    """Each pose's unit axes and scales, and whether it is free of shear and of zero scales."""
    scales = np.sqrt(dot(shapes.linear, shapes.linear))
    axes = shapes.linear / (scales + TINY)
    shear = np.abs(dot(axes, np.roll(axes, 1, axis=1))).max(axis=0)
    return axes, scales, (shear <= ORTHOGONAL_ROUNDING) & (scales.min(axis=0) ** 2 > TINY)


def _with_radii(a: Posed, b: Posed, on_core_a: Floats, normal: Floats, gap: Floats, size: Floats | float) -> Contacts:
    """Add the radii to the contact between two cores of this size."""
    radii = a.radii[0] + b.radii[0]
    distance = gap - radii
    distance[np.abs(distance) <= PRECISION * (radii + size)] = 0.0
    return Contacts.along(normal, distance, on_core_a + a.radii[0] * normal)
