"""The vertices of a mesh, or of a part of one, that lie farthest back along a direction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, expand, gather, offsets, run_starts, weighted_chunks
from ..base.vectors import dot, mul
from ..bvh.traverse import query_subtrees
from .instances import MeshInstances
from .queries import box_test

_PATCHES = 24  # A mesh is cut into about this many, and each offers its lowest vertex.
_VERTICES_AT_ONCE = 32_768


@dataclass(frozen=True)
class Region:
    """For each row of `instances`, some runs of its vertices. A run is a patch of the surface, being in tree order."""

    instances: MeshInstances
    starts: Ints  # (n + 1,) Where each row's runs start.
    first: Ints  # Each run's first vertex.
    count: Ints

    @classmethod
    def whole(cls, instances: MeshInstances) -> Region:
        first, count = instances.store.vertices_of(instances.root)
        runs = np.minimum(count, _PATCHES)
        row, run = expand(np.zeros_like(runs), runs)
        begins, ends = (step * count[row] // runs[row] for step in (run, run + 1))
        return cls(instances, offsets(runs), first[row] + begins, ends - begins)

    @classmethod
    def around(cls, instances: MeshInstances, rows: Ints, centres: Floats, radius: Floats) -> Region:
        """For these rows, every vertex within `radius` of a centre, and some more. Other rows get none."""
        store = instances.store
        halves = radius / instances.axis_scale.take(rows, axis=1)

        def is_patch(queries: Ints, nodes: Ints) -> Bools:
            small: Bools = (3 * store.tree.boxes.take(nodes, axis=1)[3:] - halves[:, queries]).max(axis=0) <= 0
            return small

        meets = box_test(instances, rows, centres, halves)
        queries, nodes = query_subtrees(store.tree, instances.root[rows], meets, is_patch)
        first, count = store.vertices_of(nodes)
        order = np.flatnonzero(count)
        order = order[np.argsort(rows[queries[order]], kind="stable")]
        return cls(
            instances, offsets(np.bincount(rows[queries[order]], minlength=len(instances))), first[order], count[order]
        )

    def lowest(self, rows: Ints, directions: Floats) -> tuple[Ints, Floats]:
        """For each run of these rows: the place of its row in `rows`, and its lowest vertex along that direction."""
        instances = self.instances
        owner, runs = expand(self.starts[rows], np.diff(self.starts)[rows])
        local = mul(instances.linear.take(rows, axis=2).swapaxes(0, 1), directions).take(owner, axis=1)
        first, count = self.first[runs], self.count[runs]
        chosen = np.zeros(len(runs), dtype=np.intp)
        for part in weighted_chunks(count, _VERTICES_AT_ONCE):
            run, vertices = expand(first[part], count[part])
            heights = dot(gather(instances.store.vertices, vertices), np.repeat(local[:, part], count[part], axis=1))
            lows = np.flatnonzero(heights == np.minimum.reduceat(heights, offsets(count[part])[:-1])[run])
            chosen[part] = vertices[lows[run_starts(run[lows])]]
        return owner, instances.vertices(rows[owner], chosen)
