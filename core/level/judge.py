"""Verdicts at rest on any number of pairs, with the trees kept from one call to the next."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, chunk_from
from ..mesh.instances import MeshInstances, box_overlap, smaller_first
from ..mesh.intersection import CrowdedError
from ..mesh.pairs import MeshPairs
from ..mesh.store import MeshStore
from ..shapes import Mesh
from ..tasks import Progress, Task, finish
from .examination import examine, quick_depths
from .precision import inclusive, paired
from .repeats import distinct_pairs
from .twins import are_twins, twin_verdicts
from .verdicts import CLEAR, Verdicts

# A batch holds pairs whose smaller meshes have about this many triangles together, and takes a fraction of a second.
_BATCH_TRIANGLES = 1_200_000
_PAIR_OVERHEAD = 400
_SPARE_TRIANGLES = 500_000


@dataclass(frozen=True)
class Overlap(Table):
    deep: Bools  # By more than the tolerance.
    depth: Floats  # At least this deep.
    point: Floats  # (3, n) Where, if it is deep.


class Judge:
    """Keeps the tree and the shells of each mesh that it has seen."""

    def __init__(self) -> None:
        self.store = MeshStore()

    def prepare(self, meshes: Sequence[Mesh]) -> Task[None]:
        """Build the trees that `place` would, a batch at a time."""
        batches = self.store.batches(meshes)
        for done, batch in enumerate(batches):
            self.store.add(batch)
            yield Progress("Preparing meshes", (done + 1) / len(batches))

    def tidy(self, in_use: Sequence[Mesh]) -> None:
        """Start afresh once most of what is kept belongs to meshes that are gone, as after many edits."""
        if self.store.triangle_count > _SPARE_TRIANGLES:
            needed = sum(len(mesh.triangles) for mesh in set(in_use))
            if self.store.triangle_count > 2 * needed + _SPARE_TRIANGLES:
                self.store = MeshStore()

    def place(self, meshes: Sequence[Mesh], poses: Floats) -> MeshInstances:
        return MeshInstances.at(self.store, self.store.add(meshes), poses)

    def overlapping(self, a: MeshInstances, b: MeshInstances, tolerance: float | Floats) -> Overlap:
        """Only whether each pair overlaps by more than the tolerance, which is much quicker than its verdict."""
        pairs = paired(a, b, tolerance)
        overlaps = box_overlap(a, b)
        depth, point = np.zeros(len(a)), np.zeros((3, len(a)))

        def judge(rows: Ints) -> Generator[None, None, None]:
            found = yield from quick_depths(pairs[rows], overlaps[rows])
            depth[rows], point[:, rows] = found.depth, found.point

        finish(_in_batches(pairs, np.flatnonzero(overlaps > pairs.tolerance), judge))
        return Overlap(depth > pairs.tolerance, depth, point)

    def verdicts(
        self,
        a: MeshInstances,
        b: MeshInstances,
        tolerance: float | Floats,
        clearance: float | Floats = 0.0,
        touching: bool = False,
    ) -> Task[Verdicts]:
        """Each pair's verdict. `touching` is told from clear only if it, or a clearance, is asked for."""
        small, large, swapped = smaller_first(a, b)
        pairs = paired(small, large, tolerance)
        clearance = np.broadcast_to(inclusive(clearance), len(a))
        reach = np.where((clearance > 0) | touching, clearance, -1.0)
        overlaps = box_overlap(pairs.a, pairs.b)
        close = np.flatnonzero(-overlaps <= np.maximum(np.maximum(pairs.tolerance, pairs.flush), reach))
        distinct, kind = distinct_pairs(pairs[close], reach[close])
        source = close[distinct][kind]

        verdicts = Verdicts.clear(len(a))

        def judge(rows: Ints) -> Generator[None, None, None]:
            if len(twins := rows[are_twins(pairs[rows])]):
                verdicts[twins] = twin_verdicts(pairs[twins])
                yield
            if len(rows := rows[verdicts.kind[rows] == CLEAR]):
                verdicts[rows] = yield from examine(pairs[rows], overlaps[rows], reach[rows])

        yield from _in_batches(pairs, np.sort(close[distinct]), judge)
        copied = (source != close) & (verdicts.kind[source] != CLEAR)
        verdicts[close[copied]] = verdicts[source[copied]]
        verdicts.carry(close[copied], pairs.a[source[copied]], pairs.a[close[copied]])
        verdicts.swapped[swapped] ^= True
        verdicts.normal[:, swapped] *= -1
        return verdicts


def _in_batches(pairs: MeshPairs, rows: Ints, judge: Callable[[Ints], Generator[None, None, None]]) -> Task[None]:
    """Foliage has many times more contacts than triangles, so after a crowded batch the rest are smaller."""
    triangles = pairs.a.store.ranges[1]
    weights = np.minimum(triangles[pairs.a.mesh[rows]], triangles[pairs.b.mesh[rows]]) + _PAIR_OVERHEAD
    done, budget = 0, _BATCH_TRIANGLES
    while done < len(rows):
        batch = chunk_from(done, weights, budget, _PAIR_OVERHEAD)
        try:
            for _ in judge(rows[batch]):
                yield Progress("Testing pairs", done / len(rows))
        except CrowdedError:
            budget = int(weights[batch].sum()) // 4
        else:
            done = batch.stop
