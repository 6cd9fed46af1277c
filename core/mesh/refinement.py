"""Adaptive refinement of surfaces, with a limit on its cells and an early estimate of their number (Knuth 1975)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, chunks, weighted_chunks
from ..base.vectors import ratio
from ..tasks import Progress, Task, Work, paced
from .instances import MeshInstances
from .subdivision import areas_of, bisected

MAX_CELLS = 2_000_000  # That one surface is cut into.
ESTIMATE_AFTER = 100_000  # Cells. The many searches that end sooner are spared the estimate.
CELLS_AT_ONCE = 20_000
_SAMPLE = 1000  # Cells in each round of an estimate.
_MARGIN = 1.25  # An estimate must be this many times the limit. Any closer, and the search itself decides.


@dataclass(frozen=True)
class Cells(Table):
    """Triangles that surfaces are cut into."""

    row: Ints  # Whose surface it is on.
    corners: Floats
    weight: Floats  # How many cells it stands for in a sample.


@dataclass(frozen=True)
class SurfaceCells(Cells):
    triangle: Ints  # The store's, which it was cut from.
    normal: Floats
    marked: Bools  # A flag for the search's own use, which its pieces inherit.

    def bisected(self, floor: Floats) -> Self:
        """Their halves, or smaller pieces of those that are longer than their `floor`."""
        whose, pieces = bisected(self.corners, floor)
        return replace(self[whose], corners=pieces)


AnyCells = TypeVar("AnyCells", bound=Cells)


def refine(surfaces: MeshInstances, split: Callable[[SurfaceCells, bool], SurfaceCells], stage: str) -> Task[Bools]:
    """Pass every triangle to `split`, and then the pieces that it returns, depth first, until it returns none.

    Its second argument is false for the samples of an estimate, whose results it must not record.
    Returns which surfaces were given up, since they take more than `MAX_CELLS`.
    """
    made, estimated = np.zeros(len(surfaces)), np.zeros(len(surfaces), dtype=bool)
    for triangles in _triangles(surfaces, np.arange(len(surfaces))):
        stack, done = [triangles], triangles.row[0] / len(surfaces)
        while stack:
            cells = stack.pop()
            if len(cells := cells[made[cells.row] <= MAX_CELLS]):
                cells = split(cells, True)
                made += np.bincount(cells.row, minlength=len(made))
                stack += [cells[np.arange(part.start, part.stop)] for part in chunks(len(cells), CELLS_AT_ONCE)]
            for row in np.flatnonzero((made > ESTIMATE_AFTER) & ~estimated).tolist():
                work = will_exceed(_triangles(surfaces, np.array([row])), lambda some: split(some, False), MAX_CELLS)
                estimated[row] = True
                if (yield from paced(work, stage, done, done)):
                    made[row] = np.inf
            yield Progress(stage, done)
    return made > MAX_CELLS


def will_exceed(parts: Iterable[AnyCells], split: Callable[[AnyCells], AnyCells], most: float) -> Work[bool]:
    """Whether splitting these cells to the end would make well over `most`, by following a sample of each round."""
    random, total = np.random.default_rng(0), 0.0
    samples = [_sampled(cells, random) for cells in parts]
    cells = type(samples[0]).joined(samples)
    while len(cells) and total <= _MARGIN * most:
        cells = split(_sampled(cells, random))
        total += float(cells.weight.sum())
        yield
    return total > _MARGIN * most


def _sampled(cells: AnyCells, random: np.random.Generator) -> AnyCells:
    """Half of the sample is drawn by area, so that no large cell stands for many small ones."""
    areas = cells.weight * areas_of(cells.corners)
    chance = np.minimum(_SAMPLE * (ratio(areas, areas.sum()) + cells.weight / cells.weight.sum()) / 2, 1)
    chance = chance if len(cells) > _SAMPLE else np.ones(len(cells))
    return replace(cells, weight=cells.weight / chance)[random.random(len(cells)) < chance]


def _triangles(surfaces: MeshInstances, rows: Ints) -> Iterator[SurfaceCells]:
    """Chunks of these rows' triangles, less those without area."""
    store = surfaces.store
    for some in weighted_chunks(store.ranges[1, surfaces.mesh[rows]], CELLS_AT_ONCE):
        owners, triangles = store.triangles_of(surfaces.mesh[rows[some]])
        for part in chunks(len(owners), CELLS_AT_ONCE):
            own = rows[some][owners[part]]
            corners = surfaces.corners(own, triangles[part])
            normals = surfaces.normals(own, corners)
            cells = SurfaceCells(own, corners, np.ones(len(own)), triangles[part], normals, np.zeros(len(own), bool))
            if len(cells := cells[np.flatnonzero(normals.any(axis=0))]):
                yield cells
