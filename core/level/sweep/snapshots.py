"""Pairs at single moments, put before the judge of levels at rest."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from ...base.arrays import Floats, Ints, chunk_from
from ...mesh.instances import MeshInstances
from ...tasks import finish
from ..verdicts import Verdicts
from .overlaps import OverlapSamples
from .samples import Samples
from .spans import pair_keys
from .work import Work

# A pair weighs as much as the triangles of its smaller mesh and some more, and a deformed mesh as much as its own.
_A_PAIR = 250
# What a pair really costs varies a hundredfold, so batches grow from the first weight to the last as time allows.
_FIRST_BATCH, _LARGEST_BATCH = 30_000, 400_000
_SECONDS_A_BATCH = 0.15


class Snapshots:
    def __init__(self, samples: Samples, tolerance: float) -> None:
        self._samples, self._tolerance = samples, tolerance
        self._taken = [OverlapSamples(np.empty((2, 0), dtype=np.intp), np.empty(0), np.empty(0))]

    @property
    def sampled(self) -> OverlapSamples:
        return OverlapSamples.joined(self._taken)

    def note_clear(self, bodies: Ints, times: Floats) -> None:
        self._taken.append(OverlapSamples(bodies, times, np.zeros(len(times))))

    def take(self, bodies: Ints, times: Floats) -> Work[Floats]:
        """A depth that each of (2, n) pairs has at least, or zero if it does not overlap by more than the tolerance."""
        if not len(times):
            return np.empty(0)
        keys = pair_keys(bodies)
        order = np.lexsort([times, keys])
        fresh = (np.diff(keys[order], prepend=-1) != 0) | (np.diff(times[order], prepend=np.nan) != 0)
        bodies, times = bodies[:, order[fresh]], times[order[fresh]]
        depths = np.zeros(len(times))

        def judge(rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
            overlap = self._samples.animated.judge.overlapping(a, b, self._tolerance)
            depths[rows] = overlap.depth * overlap.deep

        yield from self._in_batches(bodies, times, judge)
        self._taken.append(OverlapSamples(bodies, times, depths))
        asked = np.empty(len(order))
        asked[order] = depths[np.cumsum(fresh) - 1]
        return asked

    def verdicts(self, bodies: Ints, times: Floats, *, touching: bool = False) -> Work[Verdicts]:
        verdicts = Verdicts.clear(len(times))

        def judge(rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
            verdicts[rows] = finish(self._samples.animated.judge.verdicts(a, b, self._tolerance, touching=touching))

        yield from self._in_batches(bodies, times, judge)
        return verdicts

    def _in_batches(
        self, bodies: Ints, times: Floats, judge: Callable[[Ints, MeshInstances, MeshInstances], None]
    ) -> Work[None]:
        """Hidden bodies are passed over. A deformed one gets a tree for each time, which lasts only for its batch."""
        samples, animated = self._samples, self._samples.animated
        shown, deformed = (flags.reshape(2, -1) for flags in samples.flags(bodies.ravel(), np.tile(times, 2)))
        order = np.flatnonzero(shown.all(axis=0))
        order = order[np.argsort(times[order], kind="stable")]
        numbers = np.zeros(bodies.shape, dtype=np.intp)
        numbers[~deformed] = yield from animated.mesh_numbers(bodies[~deformed])
        counts = animated.triangle_counts[bodies[:, order]]
        new = (counts * deformed[:, order]).sum(axis=0) * (np.diff(times[order], prepend=np.nan) != 0)
        for part in _timed_chunks(counts.min(axis=0) + _A_PAIR + new):
            rows, store = order[part], animated.judge.store
            poses, own_numbers = (
                np.array([samples.poses(own, times[rows]) for own in bodies[:, rows]]),
                numbers[:, rows],
            )
            places = np.nonzero(deformed[:, rows])
            moments = list(zip(bodies[:, rows][places].tolist(), times[rows][places[1]].tolist(), strict=True))
            sides = {moment: samples.side(*moment) for moment in dict.fromkeys(moments)}
            refit_sources = {
                side.mesh: animated.refit_sources.find(animated.meshes[body], side.mesh)
                for (body, _), side in sides.items()
            }
            with store.scratch():
                for mesh, source in refit_sources.items():
                    if source:
                        source.refit(mesh)
                if moments:
                    own_numbers[places] = store.add(sides[moment].mesh for moment in moments)
                    poses[places] = [sides[moment].pose[:3] for moment in moments]
                judge(
                    rows,
                    MeshInstances.at(store, own_numbers[0], poses[0]),
                    MeshInstances.at(store, own_numbers[1], poses[1]),
                )
            yield


def _timed_chunks(weights: Ints) -> Iterator[slice]:
    start, budget = 0, _FIRST_BATCH
    while start < len(weights):
        part = chunk_from(start, weights, budget, _A_PAIR)
        began = time.process_time()
        yield part
        growth = _SECONDS_A_BATCH / max(time.process_time() - began, _SECONDS_A_BATCH / 3)
        start, budget = part.stop, min(int(budget * growth) + 1, _LARGEST_BATCH)
