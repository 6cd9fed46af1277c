"""One-sided Hausdorff distance by branch and bound (Tang, Lee and Kim 2009), over the part of a surface that counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, argmax_by_group, columns, groups, rank_in_group
from ...base.vectors import length
from ...mesh.instances import MeshInstances
from ...mesh.refinement import SurfaceCells, refine
from ...mesh.subdivision import longest_edges, split_triangles
from ...mesh.triangles import nearest_on_triangles
from ...tasks import Task

ACCURACY, RELATIVE_ACCURACY = 1 / 40, 0.01  # Of the limit, and of the distance found. The two add up.
# As fractions of a body's size: the largest cell that is tinted whole, and the largest on the border of a tint.
_WHOLE, _BORDER = 1 / 3, 1 / 16
# Once so many bodies are off, one that is off and has had so many cells is searched only around its few worst cells.
MANY_OFF, _ENOUGH_CELLS, _BEAM = 16, 200, 4


@dataclass(frozen=True)
class Readings(Table):
    """What is known at some points."""

    distance: Floats  # To the other surface.
    counted: Floats  # The same where the point counts. Where it does not: minus how far around it that also holds.
    region: Ints  # Names a convex region around the point in which nothing is off, or is -1.


# Given rows, points and the normals there: the readings, and if asked for the nearest triangle's corners.
Measure = Callable[[Ints, Floats, Floats, bool], tuple[Readings, Floats]]


class Deviations:
    """How far each of some surfaces is from another, where that is more than a limit.

    `distance` is never too great, and unless `gave_up` it is too small by no more than the accuracy.
    When more than `MANY_OFF` are off, a beam search measures them, which may stop at a lesser peak.
    """

    def __init__(self, surfaces: MeshInstances, measure: Measure, limit: float) -> None:
        self._surfaces, self._measure, self._limit = surfaces, measure, limit
        self._sizes, self._cells_seen = 2 * surfaces.radius(), np.zeros(len(surfaces), dtype=np.intp)
        self.gave_up: Bools = np.zeros(len(surfaces), dtype=bool)
        self._tints: list[tuple[Ints, Floats]] = [(np.zeros(0, dtype=np.intp), np.zeros((3, 3, 0)))]
        self.distance: Floats = np.full(len(surfaces), limit)
        self.point: Floats = np.zeros((3, len(surfaces)))

    @property
    def off(self) -> Bools:
        return self.distance > self._limit

    def tints(self) -> dict[int, Floats]:
        """For each row, the triangles that are off, (k, 3, 3)."""
        rows, corners = (np.concatenate(each, axis=-1) for each in zip(*self._tints, strict=True))
        return {row: corners[..., own].T for row, own in groups(rows)}

    def search(self, stage: str, *, verdict_only: bool = False) -> Task[None]:
        def split(cells: SurfaceCells, record: bool) -> SurfaceCells:
            cells = cells[~(self.off & verdict_only)[cells.row]]
            return self._refined(cells, tinting=record) if len(cells) else cells

        self.gave_up = yield from refine(self._surfaces, split, stage)

    def _read(self, rows: Ints, points: Floats, normals: Floats, nearest: bool = False) -> tuple[Readings, Floats]:
        readings, triangles = self._measure(rows, points, normals, nearest)
        best = argmax_by_group(rows, readings.counted, len(self.distance))
        best = best[readings.counted[best] > self.distance[rows[best]]]
        self.distance[rows[best]], self.point[:, rows[best]] = readings.counted[best], points[:, best]
        return readings, triangles

    def _refined(self, cells: SurfaceCells, *, tinting: bool) -> SurfaceCells:
        """The pieces of those cells that may hold a worse place than the worst known, or the border of the tint.

        A cell is `marked` once its tint has been taken, from itself or from one that holds it.
        """
        limit, slack, size = self._limit, self._limit * ACCURACY, longest_edges(cells.corners)
        at = self._read(np.tile(cells.row, 3), cells.corners.reshape(3, -1), np.tile(cells.normal, 3))[0]
        distance, counted, region = (each.reshape(3, -1) for each in (at.distance, at.counted, at.region))
        radius = size / np.sqrt(3)  # No point of a triangle is farther from its nearest corner.
        in_one_region = (region[0] >= 0) & (region == region[0]).all(axis=0)
        if not len(left := np.flatnonzero(~in_one_region & (counted.max(axis=0) + radius > limit))):
            return cells[left]
        cells, (size, upper, counted) = cells[left], columns(left, size, distance.max(axis=0) + radius, counted)

        centres, corners = cells.corners.mean(axis=1), cells.corners.swapaxes(0, 1)
        middle, nearest = self._read(cells.row, centres, cells.normal, nearest=True)
        # The distance to one triangle is convex, so over a cell it is greatest at a corner.
        upper = np.minimum(upper, np.max([length(nearest_on_triangles(nearest, each) - each) for each in corners], 0))
        off = np.vstack([counted, middle.counted]) > limit
        some, every = off.any(axis=0), off.all(axis=0)
        around = length(cells.corners - centres[:, None]).max(axis=0)
        doubtful = some | ((upper > limit + slack) & (middle.counted + around > limit))

        finest = np.maximum(self._sizes[cells.row] * np.where(every, _WHOLE, _BORDER), 1.5 * limit)
        self._cells_seen += np.bincount(cells.row, minlength=len(self._cells_seen))
        hurried = (self.off & (self._cells_seen > _ENOUGH_CELLS) & (self.off.sum() > MANY_OFF))[cells.row]
        finest = np.where(hurried, np.maximum(finest, size), finest)
        tint = some & (size <= finest) & ~cells.marked
        # Where only the centre is off, the whole cell shows it.
        excess = np.where(off[:3].any(axis=0), np.maximum(counted, 0) - limit, 1)
        if tinting:
            triangles, whose, sides = split_triangles(cells.corners[..., tint], excess[:, tint])
            self._tints.append((cells.row[tint][whose[sides > 0]], triangles[..., sides > 0]))

        worst = self.distance[cells.row]
        worse = upper > worst + slack + RELATIVE_ACCURACY * worst * (worst > limit)
        promise = np.where(worse, np.vstack([counted, middle.counted]).mean(axis=0), -np.inf)
        worse &= ~hurried | (rank_in_group(cells.row, -promise) < _BEAM)
        split = doubtful & (size > slack) & (worse | ((size > finest) & ~cells.marked))
        return replace(cells, marked=cells.marked | tint)[split].bisected(np.where(worse, size / 6, finest)[split])
