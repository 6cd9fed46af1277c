"""Closing in on the moments at which overlaps begin and end, for all pairs at once."""

from dataclasses import replace

import numpy as np

from ...base.arrays import Floats
from ...base.vectors import ratio
from .motions import Motions
from .precision import FINE, FINE_FRAMES, SHORTEST_SPAN
from .snapshots import Snapshots
from .spans import Spans
from .work import Work

# A round costs as much as this many snapshots of rigid pairs, so a few spans are each cut into many parts.
_SNAPSHOTS_A_ROUND, _MOST_PARTS = 48, 12


def finest_step(spans: Spans, motions: Motions) -> Floats:
    """For each span, the frames within which moments are not told apart."""
    speed = (motions.travel + 2 * motions.stray) / (spans.times[1] - spans.times[0])
    return np.maximum(1 / np.maximum(ratio(speed, FINE * motions.tolerance), 1 / FINE_FRAMES), SHORTEST_SPAN)


def pin_ends(snapshots: Snapshots, spans: Spans, motions: Motions) -> Work[list[Spans]]:
    """Find a change in each span that overlaps at one end only. Returns what is left to either side of it."""
    leaves, finest = spans.depths[0] > 0, finest_step(spans, motions)
    clear, deep = np.where(leaves, spans.times[::-1], spans.times)
    depth, most_parts = spans.depths.max(axis=0), 2 if motions.deformed.any() else _MOST_PARTS
    gaps = np.full(len(spans), np.nan)  # A clear moment beyond the first deep one: that span changes more than once.
    while (rows := np.flatnonzero((np.abs(deep - clear) > finest) & np.isnan(gaps))).size:
        parts = int(np.clip(1 + _SNAPSHOTS_A_ROUND // len(rows), 2, most_parts))
        times, columns = np.linspace(clear[rows], deep[rows], parts + 1), np.arange(len(rows))
        found = yield from snapshots.take(np.tile(spans.bodies[:, rows], parts - 1), times[1:-1].ravel())
        depths = np.vstack([np.zeros(len(rows)), found.reshape(-1, len(rows)), depth[rows]])
        first, last_clear = (depths > 0).argmax(axis=0), parts - (depths[::-1] == 0).argmax(axis=0)
        clear[rows], deep[rows], depth[rows] = times[first - 1, columns], times[first, columns], depths[first, columns]
        gaps[rows] = np.where(last_clear > first, times[last_clear, columns], np.nan)

    inner = np.where(leaves, [deep, clear], [clear, deep]), np.where(leaves, [depth, 0 * depth], [0 * depth, depth])
    sides = (
        replace(spans, times=np.array([spans.times[0], inner[0][0]]), depths=np.array([spans.depths[0], inner[1][0]])),
        replace(spans, times=np.array([inner[0][1], spans.times[1]]), depths=np.array([inner[1][1], spans.depths[1]])),
    )
    torn = np.flatnonzero(~np.isnan(gaps))
    return [spans.cut(torn, gaps[torn]), *(side[np.isnan(gaps) & (side.times[1] > side.times[0])] for side in sides)]
