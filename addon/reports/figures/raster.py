"""An orthographic camera with a depth buffer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....core.base.arrays import Bools, Floats, Ints, expand, weighted_chunks
from ....core.base.vectors import cross, ratio, unit

FINEST_PIXEL = 1e-9  # Metres. What has no size at all still needs a camera.
_CHUNK = 1 << 16  # Rows of triangles, or pixels, that are worked on at once.
# Triangles are drawn nearest first, and only until the image has been covered this many times.
_MAX_OVERDRAW = 40
_DEPTH_STEPS = 2.0**30
_NUMBER_BITS = 32
_NUDGE = 1e-6  # Pixels. It gives a direction to a line that is seen end on.


class Layer(NamedTuple):
    """What is nearest to the camera in each pixel, (height, width)."""

    triangle: Ints  # -1 where there is none.
    nearness: Floats  # In pixels towards the camera; -inf where there is nothing.


@dataclass(frozen=True)
class Camera:
    centre: Floats
    axes: Floats  # Rows: right, up, and towards the camera.
    pixel: float  # Metres.
    width: int
    height: int

    def project(self, points: Floats) -> Floats:
        """(..., 3) metres to pixels: right, down, and towards the camera."""
        seen = (points.reshape(-1, 3) - self.centre) @ (self.axes.T * [1, -1, 1] / self.pixel)
        projected: Floats = (seen + np.array([self.width / 2, self.height / 2, 0])).reshape(points.shape)
        return projected

    def draw(self, corners: Floats, nearest: float | Floats = np.inf) -> Layer:
        """Fill projected triangles, (n, 3, 3), cutting away whatever is nearer than `nearest`, or its pixel there."""
        limit = np.ravel(nearest)
        low, high = _extremes(corners)
        top, bottom = _first_pixel(low[:, 1], self.height), _first_pixel(high[:, 1], self.height)
        widths = _first_pixel(high[:, 0], self.width) - _first_pixel(low[:, 0], self.width)
        shown = np.flatnonzero((bottom > top) & (widths > 0) & (low[:, 2] < limit.max()))
        if not len(shown):
            return Layer(np.full((self.height, self.width), -1), np.full((self.height, self.width), -np.inf))
        shown = shown[np.argsort(-high[shown, 2], kind="stable")]
        keys = np.full(self.height * self.width, -1, dtype=np.int64)
        back = low[shown, 2].min(initial=0)
        step = max(high[shown, 2].max(initial=0) - back, 1) / _DEPTH_STEPS
        budget = _MAX_OVERDRAW * len(keys)
        for chunk in weighted_chunks((bottom - top)[shown], _CHUNK):
            numbers = shown[chunk]
            owner, y = expand(top[numbers], (bottom - top)[numbers])
            left, counts, start, slope = _spans(corners[numbers], owner, y, self.width)
            for rows in weighted_chunks(counts, _CHUNK):
                if budget < 0:
                    break
                span, x = expand(np.zeros_like(counts[rows]), counts[rows])
                nearness = start[rows][span] + slope[rows][span] * x
                # One integer holds the depth and the triangle, so that a maximum picks both.
                key = np.clip((nearness - back) / step, 0, _DEPTH_STEPS).astype(np.int64) << _NUMBER_BITS
                key |= numbers[owner[rows]][span]
                pixels = (y[rows] * self.width + left[rows])[span] + x
                key[nearness > (limit[pixels] if len(limit) > 1 else limit)] = -1
                np.maximum.at(keys, pixels, key)
                budget -= len(key)
        image = keys.reshape(self.height, self.width)
        triangle = np.where(image < 0, -1, image & ((1 << _NUMBER_BITS) - 1))
        return Layer(triangle, np.where(image < 0, -np.inf, (image >> _NUMBER_BITS) * step + back))

    def stroke(self, ends: Floats, width: float) -> Bools:
        """The pixels under projected lines, (n, 2, 3)."""
        along = unit(((ends[:, 1] - ends[:, 0]) * [1, 1, 0]).T + np.array([[_NUDGE], [0], [0]])).T * (width / 2)
        across = along[:, [1, 0, 2]] * [-1, 1, 0]
        first, last = ends[:, 0] - along, ends[:, 1] + along
        quads = np.stack([first - across, first + across, last + across, last - across], axis=1)
        return self.draw(np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]])).triangle >= 0


def place(points: Floats, pose: Floats) -> Floats:
    placed: Floats = points @ pose[:3, :3].T + pose[:3, 3]
    return placed


def normals(corners: Floats) -> Floats:
    """Of projected triangles, (3, n), turned towards the camera."""
    found = unit(cross((corners[:, 1] - corners[:, 0]).T, (corners[:, 2] - corners[:, 0]).T))
    return np.where(found[2] < 0, -found, found)


def borders(regions: Ints | Bools) -> Bools:
    """The pixels whose right or lower neighbour is of another region."""
    border = np.zeros(regions.shape, dtype=bool)
    border[:, :-1] = regions[:, 1:] != regions[:, :-1]
    border[:-1] |= regions[1:] != regions[:-1]
    return border


def _extremes(corners: Floats) -> tuple[Floats, Floats]:
    a, b, c = corners.transpose(1, 0, 2)
    return np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)


def _first_pixel(coordinates: Floats, size: int) -> Ints:
    """The first pixel whose centre is at or after each coordinate."""
    first: Ints = np.clip(np.ceil(coordinates - 0.5), 0, size).astype(np.intp)
    return first


def _spans(corners: Floats, owner: Ints, y: Ints, width: int) -> tuple[Ints, Ints, Floats, Floats]:
    """Where rows of pixels cross their triangles: the first pixel, how many, the first's nearness, and its step."""
    ordered = np.take_along_axis(corners, np.argsort(corners[:, :, 1], axis=1)[:, :, None], axis=1)
    top, middle, bottom = ordered.transpose(1, 2, 0)[:, :, owner]
    height = y + 0.5

    def crossing(first: Floats, last: Floats) -> Floats:
        point: Floats = first + (last - first) * ratio(height - first[1], last[1] - first[1])
        return point

    upper = height < middle[1]
    long, short = crossing(top, bottom), crossing(np.where(upper, top, middle), np.where(upper, middle, bottom))
    left = _first_pixel(np.minimum(long[0], short[0]), width)
    counts = _first_pixel(np.maximum(long[0], short[0]), width) - left
    slope = ratio(long[2] - short[2], long[0] - short[0])
    return left, counts, long[2] + slope * (left + 0.5 - long[0]), slope
