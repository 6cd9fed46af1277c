"""The separate places at which two surfaces cross."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import (
    Bools,
    Floats,
    Ints,
    components,
    expand,
    fingerprints,
    gather,
    marked,
    numbered,
    offsets,
    run_starts,
    winners,
)
from ..vectors import cross, dot, length
from .contacts import Seams
from .pairs import Pairs
from .sectors import sector

_GRID_SHIFT = 0.381966  # Keeps round coordinates off the borders of the cells in which ends are matched.
_OPEN = 0.03  # A line whose ends are farther apart than this share of its length is no loop.
ANOTHER_WAY = np.cos(np.radians(15))  # Ways out that are closer than this are tried as one.


@dataclass(frozen=True)
class Sites:
    """Runs of seams. A site is a connected line, or several of one pair that the same move would clear."""

    seams: Seams
    starts: Ints

    @cached_property
    def row(self) -> Ints:
        return self.seams.row[self.starts]

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.starts, append=len(self.seams))

    @cached_property
    def of_seam(self) -> Ints:
        return np.repeat(np.arange(len(self.starts)), self.counts)

    @cached_property
    def lengths(self) -> Floats:
        """Of each seam."""
        return length(self.seams.steps)

    @cached_property
    def centre(self) -> Floats:
        return self.total(self.seams.middles * self.lengths) / self.total(self.lengths)

    @cached_property
    def _offsets(self) -> Floats:
        return self.seams.ends - np.repeat(self.centre, self.counts, axis=1)[:, None]

    @cached_property
    def radius(self) -> Floats:
        return np.sqrt(np.maximum.reduceat(dot(self._offsets, self._offsets).max(axis=0), self.starts))

    @cached_property
    def chord(self) -> Floats:
        """From one end of the line to the other."""
        return self.total(self.seams.steps)

    def of(self, wanted: Bools) -> Sites:
        """The sites of the pairs that are wanted."""
        if wanted[self.row].all():
            return self
        return Sites(self.seams[wanted[self.seams.row]], offsets(self.counts[wanted[self.row]])[:-1])

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts, axis=-1)

    def is_loop(self) -> Bools:
        return length(self.chord) <= _OPEN * self.total(self.lengths)

    def axis(self) -> Floats:
        """The area that a loop spans, as a vector: for a prop sunk in a floor, straight up."""
        return self.total(cross(self._offsets[:, 1], self._offsets[:, 0])) / 2

    def point(self) -> Floats:
        """The place on each site's line that is nearest its centre."""
        middles = self._offsets[:, 0] + self._offsets[:, 1]
        return self.seams.middles[:, winners(self.of_seam, -dot(middles, middles), len(self.starts))]

    def extent(self, sites: Ints, directions: Floats) -> tuple[Floats, Floats]:
        """How low and how high the lines of these sites go along a direction each."""
        _, places = expand(self.starts[sites], self.counts[sites])
        heights = dot(gather(self.seams.ends, places), np.repeat(directions, self.counts[sites], axis=1))
        starts = offsets(self.counts[sites])[:-1]
        return np.minimum.reduceat(heights.min(axis=0), starts), np.maximum.reduceat(heights.max(axis=0), starts)


def find_sites(pairs: Pairs, seams: Seams, asked: Bools) -> Sites:
    """Group the seams at which each surface goes behind the other, for the pairs that are `asked`."""
    places = np.flatnonzero(asked[seams.row] & (seams.behind > 0).all(axis=0))
    # The order in which seams are found depends on the other pairs of the batch, and must not break ties.
    of_a, of_b = seams.triangles[:, places]
    seams = seams[places[np.argsort(of_a * pairs.a.forest.triangle_count + of_b)]]
    count = len(seams)
    cells = np.floor(seams.ends / pairs.flush[seams.row] + _GRID_SHIFT).reshape(3, -1)
    leaders, ends = numbered(fingerprints(np.tile(seams.row, 2), *cells))
    line = components(count, np.tile(np.arange(count), 2), leaders[ends] % max(count, 1))

    # Lines along which the surfaces only meet edge to face count if the pair has no others.
    crosses = seams.straddle > 0
    kept = marked(line[crosses], count)[line] | ~marked(seams.row[crosses], len(pairs))[seams.row]
    pushes = (seams.normals[:, 1] - seams.normals[:, 0]) * length(seams.steps)
    way_out = sector(np.array([np.bincount(line, push, count) for push in pushes]))
    keys = seams.row * 6 + way_out[line]
    order = np.flatnonzero(kept)
    order = order[np.argsort(keys[order], kind="stable")]
    return Sites(seams[order], run_starts(keys[order]))
