"""GJK (Gilbert, Johnson and Keerthi 1988): the point of a Minkowski difference closest to the origin."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, put_columns
from ..base.vectors import direction_of, dot, length, mul
from . import simplex
from .difference import ROUNDING, Difference

# Polytopes take about five steps, and curved shapes about thirty.
MAX_STEPS = 200
# A search has stalled on rounding after this many steps in a row that improve neither bound.
MAX_STALLED_STEPS = 6


@dataclass(frozen=True)
class GjkResult:
    """Bounds on the distance between cores. Both hold however the search ended."""

    lower: Floats  # (n,), the gap along `normal`; negative where no separating plane was found.
    upper: Floats  # (n,)
    normal: Floats  # (3, n), from A to B.
    point_a: Floats  # (3, n), from A's centre; within `upper` of B, unless `enclosed`.
    enclosed: Bools  # Where the cores surely overlap...
    tetrahedron: Floats  # ...four support points around the origin, (6, 4, n).


@dataclass(slots=True)
class _GjkState:
    """The rows that are still running."""

    rows: Ints
    corners: Floats
    weights: Floats
    upper: Floats
    normal: Floats
    lower: Floats
    best_normal: Floats
    stalled: Ints

    def __getitem__(self, keep: Ints) -> "_GjkState":
        return _GjkState(*(getattr(self, name).take(keep, axis=-1) for name in self.__slots__))


def gjk(pairs: Difference, start: Floats | None = None, margin: Floats | None = None) -> GjkResult:
    """Narrow the bounds until they meet, or the origin is enclosed.

    Parameters
    ----------
    start : (3, n) float, optional
        A guess at the normal.
    margin : (n,) float, optional
        Stop as soon as the distance is known to be above this, or not to be.
    """
    count = len(pairs)
    found = GjkResult(
        lower=np.zeros(count),
        upper=np.zeros(count),
        normal=np.zeros((3, count)),
        point_a=np.zeros((3, count)),
        enclosed=np.zeros(count, dtype=bool),
        tetrahedron=np.empty((6, 4, count)),
    )
    search = _begin(pairs, direction_of(pairs.offset) if start is None else start)
    for steps_left in reversed(range(MAX_STEPS)):
        new = pairs.support(search.normal)
        gap = -dot(new, search.normal)
        met = search.upper - gap <= pairs.tolerance
        better = (gap > search.lower) | met
        search.stalled *= ~better
        search.lower = np.where(better, gap, search.lower)
        search.best_normal = np.where(better, search.normal, search.best_normal)
        done = met | (search.upper <= pairs.tolerance) | (search.stalled >= MAX_STALLED_STEPS) | (steps_left == 0)
        if margin is not None:
            limit = margin[search.rows] + pairs.tolerance
            done |= (search.lower > limit) | (search.upper <= limit)
        done |= found.enclosed[search.rows]
        if done.any():
            _record(found, search, np.flatnonzero(done))
            keep = np.flatnonzero(~done)
            if not keep.size:
                break
            search, pairs, new, gap = search[keep], pairs[keep], new.take(keep, axis=1), gap[keep]
        _advance(search, new, gap < 0, ROUNDING * pairs.scale, found)
    return found


def _begin(pairs: Difference, normal: Floats) -> _GjkState:
    """Take the first two steps, which need only a segment."""
    first = pairs.support(normal)
    inward = direction_of(-first[:3])
    second = pairs.support(inward)
    gaps = -dot(first, normal), -dot(second, inward)
    step = simplex.segment(first, second)
    return _GjkState(
        rows=np.arange(len(pairs)),
        corners=step.corners,
        weights=step.weights,
        upper=length(step.nearest),
        normal=direction_of(-step.nearest),
        lower=np.maximum(*gaps),
        best_normal=np.where(gaps[0] > gaps[1], normal, inward),
        stalled=np.zeros(len(pairs), dtype=np.intp),
    )


def _advance(search: _GjkState, new: Floats, passed_origin: Bools, noise: Floats, found: GjkResult) -> None:
    step = simplex.grow(search.corners, new, search.upper, noise)
    inside = np.flatnonzero(step.encloses & passed_origin)
    if inside.size:
        rows = search.rows[inside]
        found.enclosed[rows] = True
        found.tetrahedron[:, :3, rows] = search.corners.take(inside, axis=2)
        found.tetrahedron[:, 3, rows] = new.take(inside, axis=1)

    distance = length(step.nearest)
    search.stalled = (search.stalled + 1) * ~(distance < search.upper - noise)
    worse = np.flatnonzero(~(distance <= search.upper + 2 * noise))
    if worse.size:  # Keep the last good simplex, from which nothing more can be gained.
        step.corners[..., worse], step.weights[:, worse] = search.corners[..., worse], search.weights[:, worse]
        distance[worse], search.stalled[worse] = search.upper[worse], MAX_STALLED_STEPS
    search.corners, search.weights, search.upper = step.corners, step.weights, distance
    search.normal = direction_of(-step.nearest)


def _record(found: GjkResult, search: _GjkState, ended: Ints) -> None:
    rows = search.rows[ended]
    found.lower[rows] = search.lower[ended]
    found.upper[rows] = search.upper[ended]
    put_columns(found.normal, rows, search.best_normal.take(ended, axis=1))
    corners_a, weights = search.corners[3:].take(ended, axis=2), search.weights.take(ended, axis=1)
    put_columns(found.point_a, rows, mul(corners_a, weights))
