"""Swept shapes: simple volumes that hold everything a moving shape touches, for cheap and safe dismissals.

Arrays are component-major. A `margin` grows the volume: for a curved path, pass its `deviation`.
"""

from typing import TypeAlias

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.vectors import closest_fraction, cross, dot, length, mul, ratio, unit
from ..convex.surface import CORNERS
from .paths import Paths

Capsules: TypeAlias = tuple[Floats, Floats, Floats]  # Both ends, (3, n), and the radii.

_CORNER_SIGNS = CORNERS.T[..., None]
_WORLD_AXES = np.eye(3)[..., None]


def box_corners(lower: Floats, upper: Floats) -> Floats:
    """The (3, 8, n) corners of (3, n) boxes."""
    return np.where(_CORNER_SIGNS < 0, lower[:, None], upper[:, None])


def end_boxes(paths: Paths, lower: Floats, upper: Floats, axes: Floats = _WORLD_AXES) -> Floats:
    """The extents of carried local boxes along (3, k, n) unit axes: (start or end, lower or upper, k, n).

    They are grown so that, at any time, the same blend of the two holds the local box.
    """
    centre, half = (lower + upper) / 2, (upper - lower) / 2
    margin: Floats | float = 0.0
    if paths.angle.any():
        margin = length(cross(paths.bend(box_corners(lower, upper))[:, None], axes)) / 8
    boxes = np.empty((2, 2, axes.shape[1], len(paths)))
    for time, linear in enumerate((paths.linear, paths.linear_at(1.0))):
        local_axes = dot(linear[:, :, None], axes[:, None])
        middle = dot(local_axes, centre) + dot(axes, paths.origin_at(time))
        extent = dot(np.abs(local_axes), half) + margin
        boxes[time] = middle - extent, middle + extent
    return boxes


def meeting_times(boxes_a: Floats, boxes_b: Floats, margin: Floats | float = 0.0) -> tuple[Floats, Floats]:
    """From when to when in 0..1 two blends of `end_boxes` are within the margin. If never, the first is the later."""
    gaps = np.concatenate([boxes_a[:, 0] - boxes_b[:, 1], boxes_b[:, 0] - boxes_a[:, 1]], axis=1) - margin
    apart_first, apart_last = gaps > 0
    crossing = ratio(gaps[0], np.where(apart_first != apart_last, gaps[0] - gaps[1], 0))
    enter = np.where(apart_first, np.where(apart_last, np.inf, crossing), 0).max(axis=0)
    return enter, np.where(apart_last, crossing, 1).min(axis=0)


def swept_capsules(paths: Paths, centre: Floats, radius: Floats) -> Capsules:
    """The capsules that hold carried local spheres all the way."""
    centres = centre[:, None]
    scale = np.maximum(largest_stretch(paths.linear), largest_stretch(paths.linear + paths.growth))
    start, end = (paths.points_at(time, centres)[:, 0] for time in (0.0, 1.0))
    return start, end, radius * scale + paths.deviation(centres)


def capsules_apart(a: Capsules, b: Capsules, margin: Floats | float = 0.0) -> Bools:
    """Which pairs hold spheres that stay more than the margin apart: one's capsule, seen from the other, misses."""
    offset = b[0] - a[0]
    travel = b[1] - a[1] - offset
    nearest = offset + closest_fraction(-offset, travel) * travel
    return length(nearest) > a[2] + b[2] + margin


def swept_gap(direction: Floats, start_a: Floats, end_a: Floats, start_b: Floats, end_b: Floats) -> Floats:
    """The least gap from hull A to hull B along unit directions, as their (3, k, n) points move in straight lines."""
    first, last = (
        dot(b, direction).min(axis=0) - dot(a, direction).max(axis=0) for a, b in ((start_a, start_b), (end_a, end_b))
    )
    gap: Floats = np.minimum(first, last)
    return gap


def prisms_apart(start_a: Floats, end_a: Floats, start_b: Floats, end_b: Floats, margin: Floats | float = 0.0) -> Bools:
    """Which pairs of triangles, with (3, 3, n) corners, sweep prisms that a plane keeps more than the margin apart.

    The planes tried are those of the faces, and those that an edge sweeps as one triangle passes the other.
    A negative margin also dismisses triangles that slide on each other, no deeper than that.
    """
    ends = start_a, end_a, start_b, end_b
    margins = np.broadcast_to(margin, start_a.shape[-1])
    travel = (end_b - start_b - end_a + start_a).sum(axis=1)
    sides = [corners[:, (i + 1) % 3] - corners[:, i] for corners in (start_a, start_b) for i in range(3)]
    rows = np.arange(len(margins))
    for first, second in (sides[0], sides[1]), (sides[3], sides[4]), *((side, travel) for side in sides):
        direction = unit(cross(first[:, rows], second[:, rows]))
        points = [corners.take(rows, axis=-1) for corners in ends]
        gap = np.maximum(swept_gap(direction, *points), swept_gap(-direction, *points))
        rows = rows[~((gap > margins[rows]) & direction.any(axis=0))]
    apart = np.ones(len(margins), dtype=bool)
    apart[rows] = False
    return apart


def largest_stretch(matrices: Floats) -> Floats:
    """At least the largest singular value, by Gershgorin's bound; exactly that where there is no shear."""
    gram = mul(matrices.transpose(1, 0, 2), matrices)
    stretch: Floats = np.sqrt(np.abs(gram).sum(axis=0).max(axis=0))
    return stretch
