"""Tight primitives around points. Each fit gives a shape that holds every point, and its rigid pose, (4, 4).

The sphere is the smallest there is. The others are the least in volume over a set of likely axes.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import validation
from ..arrays import Floats
from ..shapes import Box, Capsule, Cylinder, Sphere
from .ball import smallest_ball
from .frames import LEAST_SIDE, WORTH_TURNING, box_frame, frame_about, principal_frame

# Axes whose cosine is nearer to one than this are the same.
SAME_AXIS = 1e-14
# Enough to find a capsule's best radius within a percent, and so its volume much nearer than that.
RADIUS_HALVINGS = 6


class _Upright(NamedTuple):
    """A cylinder or capsule along the Z of some frame."""

    volume: float
    radius: float
    half_height: float
    centre: Floats


def fit_sphere(points: ArrayLike) -> tuple[Sphere, Floats]:
    """The smallest sphere around `points`, (n, 3)."""
    arms, middle = _centred(points)
    centre, radius = smallest_ball(arms)
    return Sphere(radius), _pose(np.eye(3), centre, middle)


def fit_box(points: ArrayLike) -> tuple[Box, Floats]:
    """A box around `points`, (n, 3). It keeps to their own axes unless turning makes it smaller."""
    arms, middle = _centred(points)
    frame = box_frame(arms)
    local = frame @ arms
    low, high = local.min(axis=1), local.max(axis=1)
    return Box((high - low) / 2), _pose(frame, (low + high) / 2, middle)


def fit_cylinder(points: ArrayLike) -> tuple[Cylinder, Floats]:
    """A cylinder around `points`, (n, 3). It stands along their Z unless another axis makes it smaller."""
    best, pose = _best_upright(points, _cylinder)
    return Cylinder(best.radius, best.half_height), pose


def fit_capsule(points: ArrayLike) -> tuple[Capsule, Floats]:
    """A capsule around `points`, (n, 3). It stands along their Z unless another axis makes it smaller."""
    best, pose = _best_upright(points, _capsule)
    sphere, sphere_pose = fit_sphere(points)
    if 4 / 3 * math.pi * sphere.radius**3 < best.volume:
        return Capsule(sphere.radius, 0.0), sphere_pose
    return Capsule(best.radius, best.half_height), pose


def _centred(points: ArrayLike) -> tuple[Floats, Floats]:
    cloud = np.ascontiguousarray(validation.points("points", points).T)
    middle = (cloud.min(axis=1) + cloud.max(axis=1)) / 2
    return cloud - middle[:, None], middle


def _pose(frame: Floats, centre: Floats, middle: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3] = frame.T
    pose[:3, 3] = middle + centre @ frame
    return pose


def _best_upright(points: ArrayLike, fit: Callable[[Floats], _Upright]) -> tuple[_Upright, Floats]:
    arms, middle = _centred(points)
    best = fit(arms)
    best_frame: Floats = np.eye(3)
    for frame in map(frame_about, _other_axes(arms)):
        local = frame @ arms
        # No fit is narrower than the points, and a ball fills two thirds of its cylinder.
        width, depth, height = np.ptp(local, axis=1)
        if math.pi / 6 * max(width, depth) ** 2 * height >= best.volume:
            continue
        trial = fit(local)
        if trial.volume < best.volume * (1 - WORTH_TURNING):
            best, best_frame = trial, frame
    return best, _pose(best_frame, best.centre, middle)


def _other_axes(points: Floats) -> Iterator[Floats]:
    tried = np.eye(3)[2:]
    for axis in np.vstack([box_frame(points), principal_frame(points)[::-1]]):
        if np.abs(tried @ axis).max() < 1 - SAME_AXIS:
            tried = np.vstack([tried, axis])
            yield axis


def _cylinder(points: Floats) -> _Upright:
    centre, radius = smallest_ball(points[:2])
    low, high = float(points[2].min()), float(points[2].max())
    least = LEAST_SIDE * max(radius, high - low)
    volume = math.pi * (radius + least) ** 2 * (high - low + least)
    return _Upright(volume, radius, (high - low) / 2, np.append(centre, (low + high) / 2))


def _capsule(points: Floats) -> _Upright:
    """A wider capsule than the points need can be so much shorter that it is smaller."""
    centre, narrowest = smallest_ball(points[:2])
    off_axis = ((points[:2] - centre[:, None]) ** 2).sum(axis=0)

    def with_radius(radius: float) -> _Upright:
        cap = np.sqrt(np.maximum(radius**2 - off_axis, 0.0))
        low, high = float((points[2] + cap).min()), float((points[2] - cap).max())
        half_height = max(high - low, 0.0) / 2
        volume = math.pi * radius**2 * (2 * half_height + 4 / 3 * radius)
        return _Upright(volume, radius, half_height, np.array([*centre, (low + high) / 2]))

    best = with_radius(narrowest)
    for halvings in range(2, 2 + RADIUS_HALVINGS):
        radii = best.radius - narrowest / 2**halvings, best.radius + narrowest / 2**halvings
        best = min([best, *(with_radius(r) for r in radii if r > narrowest)], key=lambda fit: fit.volume)
    return best
