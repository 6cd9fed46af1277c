"""The search for the axes of a tight box. A frame is a rotation, (3, 3), whose rows are the axes."""

import numpy as np

from ..arrays import Floats, Ints
from ..vectors import cross, dot
from .directions import TINY, direction_of, normal_to, perpendicular, rejection
from .support import Cloud
from .surface import SPREAD

# Sides count as at least this share of the longest, so that flat boxes are compared by area.
LEAST_SIDE = 1e-9
# The points' own axes win unless others save this share of the volume: noise in a mesh must not turn its fit.
WORTH_TURNING = 1e-4
LARGEST_FACES = 48
MAX_TURNS = 6
# Directions all round an outline. They start a little off its axes, along which corners would tie.
FAN_ANGLES = np.arange(48) * np.pi / 24 + 0.01
FAN = np.array([np.cos(FAN_ANGLES), np.sin(FAN_ANGLES)])


def principal_frame(points: Floats) -> Floats:
    """The axes along which points, (3, n), spread least to most."""
    arms = points - points.mean(axis=1, keepdims=True)
    frame: Floats = np.linalg.eigh(arms @ arms.T)[1].T
    frame[0] *= np.sign(np.linalg.det(frame))
    return frame


def box_frame(points: Floats) -> Floats:
    """The best of the frames that lie along a face and an edge of a coarse hull, improved by turning."""
    principal = principal_frame(points)
    sides = _padded(np.ptp(principal @ points, axis=1))
    # Looking from all round the cloud as if it were as thick as it is long finds the corners of a plank too.
    extremes = Cloud(points.T).farthest(principal.T @ (SPREAD.vertices / sides).T)
    outline = points[:, np.unique(extremes)]
    frames = np.concatenate([[np.eye(3), principal], _face_frames(points, extremes[SPREAD.triangles])])
    volumes = _volumes(frames, outline)
    frame, volume = frames[volumes.argmin()], volumes.min()
    for _ in range(MAX_TURNS):
        frames = _turned(frame, outline)
        volumes = _volumes(frames, outline)
        if volumes.min() >= volume * (1 - LEAST_SIDE):
            break
        frame, volume = frames[volumes.argmin()], volumes.min()
    finalists = np.array([np.eye(3), _upright(frame), _upright(principal)])
    volumes = np.concatenate([_volumes(finalist[None], points) for finalist in finalists])
    best: Floats = finalists[(volumes * [1 - WORTH_TURNING, 1, 1 + WORTH_TURNING]).argmin()]
    return best


def frame_about(axis: Floats) -> Floats:
    """A frame whose Z is this unit vector or its opposite, turned as little as can be."""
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


def _turned(frame: Floats, points: Floats) -> Floats:
    """The frame turned about each of its axes, to lie along each edge of the outline seen from that axis."""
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
