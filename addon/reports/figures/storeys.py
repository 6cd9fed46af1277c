"""The heights at which to cut a level to see its rooms: depth peeling from above, and greedy interval stabbing."""

from dataclasses import replace

import numpy as np

from ....core.base.arrays import Bools, Floats, Ints
from .raster import Camera

MAX_STOREYS = 6
_COARSE = 5  # Pixels of the map along one of the grid on which rooms are looked for.
_MAX_LAYERS = 24
_MIN_FRACTION = 0.04  # Of all the floor that is under a roof, for a storey.
# Metres.
_SAME_SURFACE = 0.5
_HEADROOM = 1.6  # What is lower than this is furniture, and no roof.
_EYE = 1.3  # Above the floor, a cut goes through doors and windows.
_NARROWEST = 1.0  # The floor under a wall or a beam is no room.
_MIN_AREA = 2.0


class Storeys:
    """The storeys of projected triangles that face up. With `reached`, only that floor counts.

    `floors` and `cuts` are heights in the camera's pixels, lowest first. A level without rooms has none.
    """

    def __init__(self, camera: Camera, facing: Floats, reached: Floats | None) -> None:
        self._camera, self._metre = camera, 1 / camera.pixel
        self._surfaces = self._peel(facing)
        floors = self._surfaces if reached is None else self._peel(reached)
        roofs = np.array([self._roofs(self._surfaces, floor) for floor in floors])
        covered = np.isfinite(floors) & np.isfinite(roofs)
        covered &= _eroded(covered.any(axis=0), int(_NARROWEST * self._metre / _COARSE / 2))
        found = sorted(self._stab(floors[covered], roofs[covered]))
        self.cuts, self.floors = [cut for cut, _ in found], [floor for _, floor in found]

    def seen_on(self, points: Floats) -> Ints:
        """For points in the world, a bit for each cut that shows them, and a last one for the whole level."""
        x, y, z = self._camera.project(points).T
        _, height, width = self._surfaces.shape
        rows, columns = ((at / _COARSE).clip(0, size - 1).astype(np.intp) for at, size in ((y, height), (x, width)))
        surfaces, cuts = self._surfaces[:, rows, columns], np.array([*self.cuts, np.inf])[:, None]
        floor = np.where(surfaces <= z + _SAME_SURFACE * self._metre, surfaces, -np.inf).max(axis=0)
        # What is high on a wall belongs to the floor below, but a point over nothing to its own height.
        floor = np.where(np.isfinite(floor), floor, z)
        roof = np.where(surfaces > np.maximum(z, floor + _HEADROOM * self._metre), surfaces, np.inf).min(axis=0)
        seen = (cuts >= floor) & (cuts <= roof)
        seen[(cuts >= floor).argmax(axis=0), np.arange(len(z))] = True
        bits: Ints = (1 << np.arange(len(cuts))) @ seen
        return bits

    def _peel(self, corners: Floats) -> Floats:
        """The surfaces' heights in each coarse pixel, from the top down and then -inf: (layers, rows, columns)."""
        camera = self._camera
        coarse = replace(camera, width=camera.width // _COARSE, height=camera.height // _COARSE)
        corners = corners / (_COARSE, _COARSE, 1)
        layers = [coarse.draw(corners).nearness]
        while len(layers) < _MAX_LAYERS and np.isfinite(layers[-1]).any():
            layers.append(coarse.draw(corners, layers[-1] - _SAME_SURFACE * self._metre).nearness)
        return np.array(layers)

    def _roofs(self, surfaces: Floats, floor: Floats) -> Floats:
        roofs: Floats = np.where(surfaces > floor + _HEADROOM * self._metre, surfaces, np.inf).min(axis=0)
        return roofs

    def _stab(self, floors: Floats, roofs: Floats) -> list[tuple[float, float]]:
        """Cuts, each with its usual floor. Each lies between the floor and the roof of the most that is left."""
        least = max(_MIN_FRACTION * len(floors), _MIN_AREA * (self._metre / _COARSE) ** 2, 1)
        lows, highs = floors + _SAME_SURFACE * self._metre, roofs - _SAME_SURFACE * self._metre
        found: list[tuple[float, float]] = []
        while len(lows) >= least and len(found) < MAX_STOREYS:
            starts = np.sort(lows)
            lowest = starts[(np.arange(len(starts)) - np.searchsorted(np.sort(highs), starts)).argmax()]
            shown = (lows <= lowest) & (highs >= lowest)
            if shown.sum() < least:
                break
            floor = float(np.median(lows[shown])) - _SAME_SURFACE * self._metre
            found.append((float(np.clip(floor + _EYE * self._metre, lowest, highs[shown].min())), floor))
            lows, highs = lows[~shown], highs[~shown]
        return found


def section(corners: Floats, height: float) -> Floats:
    """The lines, (n, 2, 3), in which projected triangles cross a height."""
    above = corners[:, :, 2] > height
    rows = np.flatnonzero(above.any(axis=1) & ~above.all(axis=1))
    crossed = above[rows] != np.roll(above[rows], 1, axis=1)
    first, last = corners[rows][crossed], np.roll(corners[rows], 1, axis=1)[crossed]
    points: Floats = first + (last - first) * ((height - first[:, 2:]) / (last - first)[:, 2:])
    return points.reshape(-1, 2, 3)


def _eroded(mask: Bools, radius: int) -> Bools:
    """The pixels that have the mask all around them, so far."""
    radius = min(max(radius, 1), max(mask.shape))
    for _ in range(2):
        sums = np.pad(mask, ((radius + 1, radius), (0, 0))).cumsum(axis=0)
        mask = (sums[2 * radius + 1 :] - sums[: -2 * radius - 1] > 2 * radius).T
    return mask
