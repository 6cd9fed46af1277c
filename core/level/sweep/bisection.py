"""The start or end of an overlap, by bisection, with guesses from the secant method or from crossing triangles."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, mask_of
from ...base.tolerances import inclusive
from ...base.vectors import mul, ratio
from ...convex.sat import crossing_depths
from ...mesh.convexity import is_convex
from ...tasks import Work
from .pair_motion import PairMotion
from .samples import Samples
from .snapshots import Snapshots
from .spans import Spans

# A round of bisection costs as much as this many snapshots of rigid pairs, so a few spans are each cut into many parts.
_SNAPSHOTS_A_ROUND, _MOST_PARTS = 24, 6
# In this many rounds, snapshots go where the change is guessed to be. Later ones are evenly spaced.
_GUESSED_ROUNDS = 5


@dataclass(frozen=True)
class Changes(Table):
    """Spans whose path is known, and that overlap at one end only."""

    bodies: Ints
    times: Floats
    depths: Floats
    finest_step: Floats
    tolerance: Floats
    deformed: Bools

    @classmethod
    def of(cls, motion: PairMotion) -> Self:
        spans = motion.spans
        return cls(spans.bodies, spans.times, spans.depths, motion.finest_step, motion.tolerance, motion.deformed)


def bisect_contact_time(samples: Samples, snapshots: Snapshots, changes: Changes) -> Work[Spans]:
    """Find a change in each span, and return what is left to either side of it."""
    spans = Spans(changes.bodies, changes.times, changes.depths, np.ones(len(changes), dtype=bool))
    leaves, depth, finest = spans.depths[0] > 0, spans.depths.max(axis=0), changes.finest_step
    clear, deep = np.where(leaves, spans.times[::-1], spans.times)
    gaps = np.full(len(spans), np.nan)  # A clear moment beyond the first deep one: that span changes again.
    guess, rounds = np.full(len(spans), np.nan), 0  # Where the depths so far say that the change is.
    convex = is_convex((yield from samples.animated.instances(spans.bodies.ravel()))).reshape(2, -1).all(axis=0)
    while (rows := np.flatnonzero((np.abs(deep - clear) > finest) & np.isnan(gaps))).size:
        parts = int(np.clip(1 + _SNAPSHOTS_A_ROUND // len(rows), 3, 3 if changes.deformed.any() else _MOST_PARTS))
        times, each = np.linspace(clear[rows], deep[rows], parts + 1), np.arange(len(rows))
        if (rounds := rounds + 1) <= _GUESSED_ROUNDS:
            # The depths of rigid meshes are loose lower bounds, through which a secant points anywhere.
            own = rows[~(convex | changes.deformed)[rows] & (np.abs(deep - clear) > parts * finest)[rows]]
            guess[own] = yield from _piercing_times(samples, snapshots, changes[own], clear[own], deep[own])
            _gather_about(times, guess[rows], finest[rows])
        found = yield from snapshots.depths(np.tile(spans.bodies[:, rows], parts - 1), times[1:-1].ravel())
        depths = np.vstack([np.zeros(len(rows)), found.reshape(-1, len(rows)), depth[rows]])
        first, last_clear = (depths > 0).argmax(axis=0), parts - (depths[::-1] == 0).argmax(axis=0)
        clear[rows], deep[rows], depth[rows] = times[first - 1, each], times[first, each], depths[first, each]
        after = np.minimum(first + 1, parts)
        slope = ratio(depths[after, each] - depth[rows], times[after, each] - deep[rows])
        guess[rows] = deep[rows] - ratio(depth[rows] - changes.tolerance[rows], slope)
        gaps[rows] = np.where(last_clear > first, times[last_clear, each], np.nan)

    # Only the brackets are kept: later samples refine the path, and may contradict a snapshot that was close.
    snapshots.note(np.tile(spans.bodies, 2), np.append(clear, deep), np.append(np.zeros(len(spans)), depth))
    once = np.isnan(gaps)
    left = [spans.cut(np.flatnonzero(~once), gaps[~once])]
    for end, overlaps in enumerate((leaves, ~leaves)):
        rest = spans[once]
        rest.times[1 - end], rest.depths[1 - end] = np.where(overlaps, deep, clear)[once], (depth * overlaps)[once]
        left.append(rest[rest.duration > 0])
    return Spans.joined(left)


def _piercing_times(
    samples: Samples, snapshots: Snapshots, changes: Changes, clear: Floats, deep: Floats
) -> Work[Floats]:
    """Follow the triangles that cross at the `deep` times, to when the last is no deeper than the tolerance."""
    crossing = yield from snapshots.crossing_triangles(changes.bodies, deep)
    rows, start = crossing[0], deep
    corners = np.array(
        [samples.animated.corners(*side) for side in zip(changes.bodies[:, rows], crossing[1:], strict=True)]
    )
    while (np.abs(deep - clear) > changes.finest_step / 4)[rows].any():
        middle = (clear + deep) / 2
        maps = [samples.maps(bodies, middle[None])[0].take(rows, axis=2) for bodies in changes.bodies]
        a, b = (mul(own[:, :3], local) + own[:, 3, None] for own, local in zip(maps, corners, strict=True))
        pierces = crossing_depths(a, b) > inclusive(changes.tolerance[rows])
        lasts = mask_of(rows[pierces], len(changes))
        clear, deep = np.where(lasts, clear, middle), np.where(lasts, middle, deep)
        kept = pierces | ~lasts[rows]
        rows, corners = rows[kept], corners[..., kept]
        yield
    return np.where(deep == start, np.nan, (clear + deep) / 2)


def _gather_about(times: Floats, guess: Floats, finest: Floats) -> None:
    """Put the inner ones of (k, n) evenly spaced times just under `finest` apart, about each guess between the ends."""
    offsets = (np.arange(1, len(times) - 1)[:, None] - (len(times) - 1) / 2) * np.copysign(finest, times[-1] - times[0])
    gathered = guess + 0.95 * offsets
    within = ((gathered - times[0]) * (times[-1] - gathered) > 0).all(axis=0)
    times[1:-1, within] = gathered[:, within]
