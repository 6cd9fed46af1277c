"""Bounding primitives: the smallest ball by pivoting (Gärtner 1999), and boxes by rotating calipers on a coarse hull.

Each fit gives a shape that contains every point, and its rigid pose, (4, 4).
The sphere is the smallest there is. The others are the least in volume over a set of likely axes.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Floats, Ints
from ..base.vectors import TINY, cross, direction_of, dot, normal_to, perpendicular, rejection
from ..shapes import Box, Capsule, Cylinder, Sphere
from ..shapes.support import Cloud
from .surface import SPREAD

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
    offsets, middle = _centred(points)
    centre, radius = smallest_ball(offsets)
    return Sphere(radius), _pose(np.eye(3), centre, middle)


def fit_box(points: ArrayLike) -> tuple[Box, Floats]:
    """A box around `points`, (n, 3). It keeps to their own axes unless a rotation makes it smaller."""
    offsets, middle = _centred(points)
    frame = box_frame(offsets)
    local = frame @ offsets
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
    offsets, middle = _centred(points)
    best = fit(offsets)
    best_frame: Floats = np.eye(3)
    for frame in map(frame_about, _other_axes(offsets)):
        local = frame @ offsets
        # No fit is narrower than the points, and a ball fills two thirds of its cylinder.
        width, depth, height = np.ptp(local, axis=1)
        if math.pi / 6 * max(width, depth) ** 2 * height >= best.volume:
            continue
        trial = fit(local)
        if trial.volume < best.volume * (1 - MIN_SAVING):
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


# Sides count as at least this fraction of the longest, so that flat boxes are compared by area.
LEAST_SIDE = 1e-9
# The points' own axes win unless others save this fraction of the volume: noise in a mesh must not rotate its fit.
MIN_SAVING = 1e-4
LARGEST_FACES = 48
MAX_ROTATIONS = 6
# Directions all round an outline. They start a little off its axes, along which corners would tie.
FAN_ANGLES = np.arange(48) * np.pi / 24 + 0.01
FAN = np.array([np.cos(FAN_ANGLES), np.sin(FAN_ANGLES)])


def principal_frame(points: Floats) -> Floats:
    """The axes along which points, (3, n), spread least to most."""
    offsets = points - points.mean(axis=1, keepdims=True)
    frame: Floats = np.linalg.eigh(offsets @ offsets.T)[1].T
    frame[0] *= np.sign(np.linalg.det(frame))
    return frame


def box_frame(points: Floats) -> Floats:
    """The best of the frames that lie along a face and an edge of a coarse hull, then rotated about each axis."""
    principal = principal_frame(points)
    sides = _padded(np.ptp(principal @ points, axis=1))
    # Looking from all round the cloud as if it were as thick as it is long finds the corners of a plank too.
    extremes = Cloud(points.T).farthest(principal.T @ (SPREAD.vertices / sides).T)
    outline = points[:, np.unique(extremes)]
    frames = np.concatenate([[np.eye(3), principal], _face_frames(points, extremes[SPREAD.triangles])])
    volumes = _volumes(frames, outline)
    frame, volume = frames[volumes.argmin()], volumes.min()
    for _ in range(MAX_ROTATIONS):
        frames = _rotated_frames(frame, outline)
        volumes = _volumes(frames, outline)
        if volumes.min() >= volume * (1 - LEAST_SIDE):
            break
        frame, volume = frames[volumes.argmin()], volumes.min()
    finalists = np.array([np.eye(3), _upright(frame), _upright(principal)])
    volumes = np.concatenate([_volumes(finalist[None], points) for finalist in finalists])
    best: Floats = finalists[(volumes * [1 - MIN_SAVING, 1, 1 + MIN_SAVING]).argmin()]
    return best


def frame_about(axis: Floats) -> Floats:
    """A frame whose Z is this unit vector or its opposite, rotated as little as possible."""
    x, y, z = axis if axis[2] >= 0 else -axis
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])


def _padded(sides: Floats) -> Floats:
    longest = sides.max(axis=-1, keepdims=True)
    padded: Floats = sides + LEAST_SIDE * longest + (longest**2 <= TINY)
    return padded


def _volumes(frames: Floats, points: Floats) -> Floats:
    if points.shape[1] > len(frames):
        sides = np.ptp(frames.reshape(-1, 3) @ points, axis=1)
    else:
        sides = np.ptp(points.T @ frames.reshape(-1, 3).T, axis=0)
    volumes: Floats = _padded(sides.reshape(-1, 3)).prod(axis=1)
    return volumes


def _face_frames(points: Floats, triangles: Ints) -> Floats:
    corners = points.take(triangles.T, axis=1)
    edges = np.roll(corners, -1, axis=1) - corners
    normals = normal_to(edges[:, 0], edges[:, 1])
    areas = dot(normals, normals)
    largest = np.argsort(-areas, kind="stable")[: min(LARGEST_FACES, np.count_nonzero(areas))]
    up = np.tile(direction_of(normals[:, largest]), 3)
    along = direction_of(rejection(edges[..., largest].reshape(3, -1), up))
    along = np.where(np.abs(dot(along, up)) < LEAST_SIDE, along, perpendicular(up))
    return np.array([along, cross(up, along), up]).transpose(2, 0, 1)


def _rotated_frames(frame: Floats, points: Floats) -> Floats:
    """The frame rotated about each of its axes, to lie along each edge of the outline seen from that axis."""
    frames = [frame[None]]
    for x, y, z in frame, frame[[1, 2, 0]], frame[[2, 0, 1]]:
        flat = np.array([x, y]) @ points
        ring = flat[:, ((FAN.T / _padded(np.ptp(flat, axis=1))) @ flat).argmax(axis=1)]
        edges = ring - np.roll(ring, 1, axis=1)
        angles = np.arctan2(edges[1], edges[0])[edges.any(axis=0), None]
        cos, sin = np.cos(angles), np.sin(angles)
        frames.append(np.stack([cos * x + sin * y, cos * y - sin * x, np.broadcast_to(z, (len(angles), 3))], axis=1))
    return np.concatenate(frames)


def _upright(frame: Floats) -> Floats:
    """The same box's frame, with its axes named so that they are nearest to X, Y and Z."""
    up = np.abs(frame[:, 2]).argmax()
    level = np.delete(frame, up, axis=0)
    x, z = level[np.abs(level[:, 0]).argmax()], frame[up]
    x, z = x * np.copysign(1, x[0]), z * np.copysign(1, z[2])
    return np.array([x, np.cross(z, x), z])


MAX_PIVOTS = 64
# A point outside by less than this fraction of the squared radius is on the ball.
ON_BALL = 1e-12
# Added to the diagonal of a Gram matrix, relatively, so that dependent points give a useless answer and not an error.
RIDGE = 1e-14


def smallest_ball(points: Floats) -> tuple[Floats, float]:
    """The centre and radius for `points`, (d, n). The radius is measured, so the ball holds them all.

    The farthest point outside joins the ball's support set, until none is outside.
    """
    basis = points[:, :1]
    centre, held = points[:, 0], 0.0
    best_centre, best = centre, np.inf
    for _ in range(MAX_PIVOTS):
        offsets = points - centre[:, None]
        squares = np.einsum("ij,ij->j", offsets, offsets)
        farthest = squares.argmax()
        if squares[farthest] < best:
            best_centre, best = centre, squares[farthest]
        if best <= held * (1 + ON_BALL):
            break
        basis, centre, held = _pivot(basis, points[:, farthest])
    return best_centre, float(np.sqrt(best))


def _pivot(basis: Floats, new: Floats) -> tuple[Floats, Floats, float]:
    """The largest ball through `new` and some of `basis` whose centre lies among those points."""
    dimensions, count = basis.shape
    subsets = _subsets(count, dimensions)
    edges = np.vstack([basis.T - new, np.zeros(dimensions)])[subsets]
    gram = edges @ edges.transpose(0, 2, 1)
    squares = np.einsum("sii->si", gram)
    halves = squares / 2
    squares += RIDGE * squares + (squares == 0)
    weights = np.linalg.solve(gram, halves[..., None])[..., 0]
    offsets = np.einsum("si,sij->sj", weights, edges)
    among = (weights.min(axis=1) >= -ON_BALL) & (weights.sum(axis=1) <= 1 + ON_BALL)
    sizes = np.einsum("sj,sj->s", offsets, offsets) * among
    best = sizes.argmax()
    kept = subsets[best][subsets[best] < count]
    return np.column_stack([basis[:, kept], new]), new + offsets[best], float(sizes[best])


@cache
def _subsets(count: int, width: int) -> Ints:
    """Every choice of one to `width` of `count` items, padded with `count`."""
    choices = (choice for size in range(1, width + 1) for choice in combinations(range(count), size))
    return np.array([choice + (count,) * (width - len(choice)) for choice in choices])
