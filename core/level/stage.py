"""A level made ready to be checked: stand-ins, boxes, and the pairs that come close."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mask_of
from ..bvh.broad_phase import candidate_pairs
from ..mesh.instances import MeshInstances
from ..shapes import Mesh
from ..tasks import Progress, Task
from ..triage.rules import wanted_pairs
from .bodies import Level, Unchecked
from .bounds import world_boxes
from .findings import Side
from .judge import Judge
from .limits import MAX_PAIRS, MAX_TRIANGLES, require_within
from .options import Options
from .precision import FLUSH, resolution
from .standins import stand_ins

FARTHEST = 1e9  # Metres. Single precision has steps of 64 m there.
_MAX_UNWANTED = 20 * MAX_PAIRS  # Parts of one object, and the like, are cheap to pass over, but not free.


@dataclass(frozen=True)
class Stage:
    level: Level
    options: Options
    judge: Judge
    meshes: list[Mesh]
    poses: Floats
    low: Floats  # (n, 3) With room for the tolerance.
    high: Floats
    usable: Bools
    unchecked: list[Unchecked]
    warnings: list[str]

    @classmethod
    def of(cls, level: Level, options: Options, judge: Judge) -> Task[Stage]:
        shapes = yield from stand_ins(level, options)
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = world_boxes(shapes.meshes, shapes.poses)
        largest = np.maximum(-low, high)
        largest = np.maximum(np.maximum(largest[:, 0], largest[:, 1]), largest[:, 2])
        in_range = largest < FARTHEST
        lost = dict.fromkeys(level.bodies[row].object for row in np.flatnonzero(~in_range).tolist())
        unchecked = [Unchecked(name, f"it reaches beyond {FARTHEST / 1000:,.0f} km from the origin") for name in lost]
        low[~in_range] = high[~in_range] = largest[~in_range] = 0
        # What is scaled to a point is not drawn, and a game does not collide it.
        size = high - low
        usable = size[:, 0] + size[:, 1] + size[:, 2] > 0
        room = np.maximum(resolution(largest), max(options.tolerance, FLUSH))[:, None]
        return cls(
            level,
            options,
            judge,
            shapes.meshes,
            shapes.poses,
            low - room,
            high + room,
            usable,
            unchecked,
            shapes.warnings,
        )

    def side(self, row: int) -> Side:
        return Side(self.level.bodies[row], self.meshes[row], self.poses[row].copy())

    def close_pairs(self, focus: Bools | None, margins: Floats | float = 0.0) -> Task[Ints]:
        """The wanted pairs, (2, k), with a body in `focus`, whose boxes meet when grown by their `margins`."""
        rows = np.flatnonzero(self.usable)
        margins = np.reshape(margins, (-1, 1))
        low, high = (self.low - margins).take(rows, axis=0), (self.high + margins).take(rows, axis=0)
        parts, wanted, seen = [np.zeros((2, 0), dtype=np.intp)], 0, 0
        for found in candidate_pairs(low, high, None if focus is None else focus[rows]):
            first, second = pairs = rows[found]
            parts.append(pairs[:, wanted_pairs(self.level.bodies, first, second, self.options)])
            wanted, seen = wanted + parts[-1].shape[1], seen + len(first)
            if wanted > MAX_PAIRS or seen > _MAX_UNWANTED:
                busiest = self.level.bodies[int(np.bincount(pairs.ravel()).argmax())].object
                advice = f'Many are piled up around "{busiest}": remove the copies, or check a part of the level.'
                require_within(np.inf, MAX_PAIRS, "pairs of objects overlap", advice)
            yield Progress("Finding neighbours", 0)
        pairs = np.hstack(parts)
        return pairs[:, np.lexsort(pairs[::-1])]

    def place(self, *groups: Ints) -> Task[list[MeshInstances]]:
        """For each array of bodies, their stand-ins in place. Only these get trees."""
        involved = mask_of(np.concatenate(groups), len(self.meshes))
        meshes = [self.meshes[row] for row in np.flatnonzero(involved).tolist()]
        triangles = sum(len(mesh.triangles) for mesh in set(meshes))
        require_within(triangles, MAX_TRIANGLES, "triangles in distinct meshes", "Check a part of the level at a time.")
        yield from self.judge.prepare(meshes)
        instances, place = self.judge.place(meshes, self.poses[involved]), np.cumsum(involved) - 1
        return [instances[place[rows]] for rows in groups]
