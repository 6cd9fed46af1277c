"""The verdict at rest on pairs at single moments."""

from collections.abc import Callable

import numpy as np

from ... import dispatch
from ...base.arrays import Floats, Ints, rank_in_group
from ...base.batching import Batches
from ...mesh.collide import in_batches
from ...mesh.collisions import Collisions
from ...mesh.instances import MeshInstances
from ...mesh.pairs import MeshPairs
from ...mesh.tangles import sampled_contact
from ...tasks import Work, finish
from .depth_bounds import DepthBounds, depth_bounds
from .overlaps import OverlapSamples
from .samples import Samples
from .spans import Spans, pair_keys

# A pair weighs as much as the triangles of its smaller mesh and some more, and a deformed mesh twice its own.
_A_PAIR = 250
# What a pair really costs varies a hundredfold, so batches grow from the first weight to the last as time allows.
_FIRST_BATCH, _LARGEST_BATCH = 60_000, 1_000_000
_SECONDS_A_BATCH = 0.35
# Pairs of triangles that are kept of one pair of bodies, and that a batch may hold while it looks for them.
_MOST_CROSSING, _MOST_CLOSE = 64, 600_000


class Snapshots:
    """Tests pairs, and keeps what it has seen in `taken`."""

    def __init__(self, samples: Samples, tolerance: float) -> None:
        self._samples, self._tolerance = samples, tolerance
        self.taken = [OverlapSamples(np.empty((2, 0), dtype=np.intp), np.empty(0), np.empty(0))]

    def note(self, bodies: Ints, times: Floats, depths: Floats) -> None:
        self.taken.append(OverlapSamples(bodies, times.copy(), depths.copy()))

    def test_ends(self, spans: Spans) -> Work[None]:
        """Fill in the depths that these spans lack."""
        ends, rows = np.nonzero(np.isnan(spans.depths))
        spans.depths[ends, rows] = yield from self.take(spans.bodies[:, rows], spans.times[ends, rows])

    def take(self, bodies: Ints, times: Floats) -> Work[Floats]:
        """As `depths`, and keep them."""
        depths = yield from self.depths(bodies, times)
        self.note(bodies, times, depths)
        return depths

    def depths(self, bodies: Ints, times: Floats) -> Work[Floats]:
        """A depth that each of (2, n) pairs has at least, or zero if it does not overlap by more than the tolerance."""
        if not len(times):
            return np.empty(0)
        keys = pair_keys(bodies)
        order = np.lexsort([times, keys])
        fresh = (np.diff(keys[order], prepend=-1) != 0) | (np.diff(times[order], prepend=np.nan) != 0)
        bodies, times = bodies[:, order[fresh]], times[order[fresh]]
        depths, upper = yield from self.bounds(bodies, times)
        unsure = np.flatnonzero((depths == 0) & (upper > self._tolerance))

        def test(rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
            depths[unsure[rows]] = dispatch.penetration(a, b, self._tolerance).depth

        yield from self._in_batches(bodies[:, unsure], times[unsure], test)
        asked: Floats = depths[np.cumsum(fresh) - 1][np.argsort(order)]
        return asked

    def bounds(self, bodies: Ints, times: Floats) -> Work[DepthBounds]:
        return depth_bounds(self._samples, bodies, times, self._tolerance)

    def crossing_triangles(self, bodies: Ints, times: Floats) -> Work[Ints]:
        """Some of the triangles that cross deepest, (3, k): the pair's row, and their numbers in the two surfaces."""
        found: list[Ints] = [np.empty((3, 0), dtype=np.intp)]

        def test(rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
            pairs = MeshPairs.of(a, b, self._tolerance).narrowed()

            def run(batch: Ints) -> Work[None]:
                segments = (yield from sampled_contact(pairs[batch], _MOST_CLOSE))[0].segments
                segments = segments[rank_in_group(segments.row, -segments.straddle) < _MOST_CROSSING]
                found.append(np.vstack([rows[batch[segments.row]], a.store.source[segments.triangles]]))

            finish(in_batches(pairs, np.arange(len(rows)), run))

        yield from self._in_batches(bodies, times, test)
        return np.hstack(found)

    def collide(
        self, bodies: Ints, times: Floats, *, touching: bool = False, clearance: Floats | None = None
    ) -> Work[Collisions]:
        found = Collisions.clear(len(times))

        def test(rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
            found[rows] = finish(
                dispatch.collide(a, b, self._tolerance, 0.0 if clearance is None else clearance[rows], touching)
            )

        yield from self._in_batches(bodies, times, test)
        return found

    def _in_batches(
        self, bodies: Ints, times: Floats, test: Callable[[Ints, MeshInstances, MeshInstances], None]
    ) -> Work[None]:
        """Hidden bodies are passed over. A deformed one gets a tree for each time, which lasts only for its batch."""
        samples, animated, store = self._samples, self._samples.animated, self._samples.animated.world.store
        shown, deformed = (flags.reshape(2, -1) for flags in samples.flags(bodies.ravel(), np.tile(times, 2)))
        order = np.flatnonzero(shown.all(axis=0))
        order = order[np.argsort(times[order], kind="stable")]
        numbers = np.zeros(bodies.shape, dtype=np.intp)
        numbers[~deformed] = (yield from animated.instances(bodies[~deformed])).mesh
        counts = animated.triangle_counts[bodies[:, order]]
        new = (counts * deformed[:, order]).sum(axis=0) * (np.diff(times[order], prepend=np.nan) != 0)
        weights = counts.min(axis=0) + _A_PAIR + 2 * new
        for part in Batches(weights, _FIRST_BATCH, largest=_LARGEST_BATCH, seconds=_SECONDS_A_BATCH):
            rows = order[part]
            meshes, poses = numbers[:, rows], np.array([samples.poses(own, times[rows]) for own in bodies[:, rows]])
            places = np.nonzero(deformed[:, rows])
            moments = list(zip(bodies[:, rows][places].tolist(), times[rows][places[1]].tolist(), strict=True))
            sides = {moment: samples.side(*moment) for moment in dict.fromkeys(moments)}
            templates = {side.mesh: animated.refit_template(body, side.mesh) for (body, _), side in sides.items()}
            with store.scratch():
                for mesh, template in templates.items():
                    if template:
                        store.refit(template, mesh)
                if moments:
                    meshes[places] = store.add(sides[moment].mesh for moment in moments)
                    poses[places] = [sides[moment].pose[:3] for moment in moments]
                test(rows, MeshInstances.at(store, meshes[0], poses[0]), MeshInstances.at(store, meshes[1], poses[1]))
            yield
