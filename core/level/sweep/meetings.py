"""When within a span two surfaces are in contact, when they pierce each other, and when a face goes through a face.

Along any one axis the gap between two triangles is never less than the blend of its values at the span's ends. So each
axis gives the only window of time in which they can overlap along it, and they can meet only where all windows do.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats, Ints, mask_of
from ...base.vectors import cross, dot, length, ratio, unit
from ...ccd.features import triangle_times
from ...ccd.swept import meeting_times, prisms_apart
from ...mesh.triangles import edges_of
from .descent import Leaves, Triangles, near_leaves
from .motions import Motions
from .passages import Crossings
from .precision import BAND, PASSAGE, SLACK, THIN
from .samples import Samples
from .spans import Spans, Windows
from .work import Work

# A grain that lands exactly on the edge between two faces counts for both, by this share of the tolerance.
_ON_THE_EDGE = 1e-3
# A face is clear of a plane while its lowest corner is above the first, or its highest below the second.
_LEVELS = np.array([[PASSAGE], [-PASSAGE]])
_PAIRS_A_SNAPSHOT = 60


@dataclass(frozen=True)
class Meetings:
    contact: Windows
    piercing: Windows
    crossings: Crossings
    crossing_rows: Ints
    doubtful: Bools  # A face may cross another, but the path is not known well enough to say when.
    crowded: Bools  # So many triangles are near each other that the search gave up: the rest says nothing.


def meet(samples: Samples, spans: Spans, motions: Motions, visits: Floats) -> Work[Meetings]:
    """`visits` is how many pairs of nodes each span may cost."""
    contact, piercing, crossings = Windows.none(), Windows.none(), [Crossings.none()]
    rows: list[Ints] = [np.empty(0, dtype=np.intp)]
    doubtful, slender = np.zeros(len(spans), dtype=bool), motions.slender
    for leaves in near_leaves(samples, spans, motions, visits):
        if leaves is not None:
            tolerance = motions.tolerance[leaves.rows]
            pairs = _Pairs(leaves)
            near, deep = _windows(pairs, leaves, tolerance)
            if motions.deformed[leaves.rows].any():
                # A span that pierces or overlaps anywhere gets its snapshots anyway.
                settled = mask_of(np.append(piercing.rows, leaves.rows[deep.rows]), len(spans))
                near = _closer_look(leaves, near, settled | (spans.depths > 0).any(axis=0), tolerance)
            near, deep = (replace(windows, rows=leaves.rows[windows.rows]) for windows in (near, deep))
            contact, piercing = Windows.joined([contact, near]).merged(), Windows.joined([piercing, deep]).merged()
            for side in 0, 1:
                passing = _passing(pairs, side, tolerance, slender[leaves.rows])
                doubtful[leaves.rows[passing.places]] = True
                found, found_rows = _crossings(passing, side, leaves, spans, motions)
                crossings.append(found)
                rows.append(found_rows)
        yield
    return Meetings(contact, piercing, Crossings.joined(crossings), np.concatenate(rows), doubtful, visits < 0)


class _Pairs:
    """Pairs of triangles, with their edges and normals as they are when their boxes meet."""

    def __init__(self, leaves: Leaves) -> None:
        self.sides, self.margin = (leaves.a, leaves.b), leaves.a.margin + leaves.b.margin
        middle = (leaves.enter + leaves.leave) / 2
        self.edges = [edges_of(side.corners[0] + middle * (side.corners[1] - side.corners[0])) for side in self.sides]
        self.normals = np.stack([unit(cross(edges[:, 0], edges[:, 1])) for edges in self.edges], axis=1)

    def in_plane_axes(self, places: Ints) -> Floats:
        normals, edges = self.normals.take(places, axis=2), [each.take(places, axis=2) for each in self.edges]
        return unit(np.concatenate([cross(normals[:, side, None], edges[side]) for side in (0, 1)], axis=1))

    def edge_axes(self, places: Ints) -> Floats:
        a, b = (each.take(places, axis=2) for each in self.edges)
        return unit(cross(a[:, :, None], b[:, None]).reshape(3, 9, len(places)))

    def shadows(self, places: Ints, axes: Floats) -> tuple[Floats, Floats]:
        """Both triangles along (3, k, m) unit axes, as boxes in k dimensions. A zero axis parts nothing."""
        a, b = (_shadow(side, places, axes) for side in self.sides)
        margin = np.where(axes.any(axis=0), dot(np.abs(axes), self.margin.take(places, axis=1)), 1e30)
        a[:, 0] -= margin
        a[:, 1] += margin
        return a, b


def _shadow(triangles: Triangles, places: Ints, axes: Floats) -> Floats:
    shadow = np.empty((2, 2, *axes.shape[1:]))
    for end, corners in enumerate(triangles.corners):
        first, second, third = dot(corners.take(places, axis=2)[:, :, None], axes[:, None])
        np.minimum(np.minimum(first, second), third, out=shadow[end, 0])
        np.maximum(np.maximum(first, second), third, out=shadow[end, 1])
    return shadow


def _windows(pairs: _Pairs, leaves: Leaves, tolerance: Floats) -> tuple[Windows, Windows]:
    """By pair: contact, which errs toward more, and piercing. Further axes are tried only while a pair may pierce."""
    near, deep = np.array([[leaves.enter, leaves.leave]] * 2)
    places = np.arange(len(tolerance))
    for axes_of in (lambda places: pairs.normals), pairs.in_plane_axes, pairs.edge_axes:
        shadows = pairs.shadows(places, axes_of(places))
        for window, gap in (near, BAND), (deep, -SLACK):
            enter, leave = meeting_times(*shadows, gap * tolerance[places])
            window[:, places] = np.maximum(window[0, places], enter), np.minimum(window[1, places], leave)
        places = places[deep[0, places] <= deep[1, places]]
    every = np.arange(len(tolerance))
    return Windows(every, *near)[near[0] <= near[1]], Windows(every, *deep)[places]


def _closer_look(leaves: Leaves, near: Windows, settled: Bools, tolerance: Floats) -> Windows:
    """Contact costs a snapshot, and those of a deforming body are dear: worth a look at the features of a few pairs."""
    rows = leaves.rows[near.rows]
    asked = ~settled[rows] & (np.bincount(rows)[rows] <= _PAIRS_A_SNAPSHOT)
    if not asked.any():
        return near
    places = near.rows[asked]
    (a0, a1), (b0, b1) = (side.corners.take(places, axis=3) for side in (leaves.a, leaves.b))
    gaps = BAND * tolerance[places] + length(leaves.a.margin[:, places] + leaves.b.margin[:, places])
    close = np.flatnonzero(~prisms_apart(a0, a1, b0, b1, gaps))
    first = np.where(asked, np.inf, 0.0)
    impacts = triangle_times(a0[..., close], a1[..., close], b0[..., close], b1[..., close], gaps[close])
    first[np.flatnonzero(asked)[close]] = impacts.time
    return replace(near, enter=np.maximum(near.enter, first))[first <= near.leave]


class _Passing(NamedTuple):
    """Triangles that lie face on to the other of their pair, over it, and may get `PASSAGE` away from its plane."""

    places: Ints
    heights: Floats  # (start or end, lowest or highest corner, m) Above that plane.
    over: Floats  # (enter or leave, m) When they are over the other triangle.


def _passing(pairs: _Pairs, side: int, tolerance: Floats, slender: Bools) -> _Passing:
    own, other = pairs.sides[side].corners, pairs.sides[1 - side].corners
    # The plane is taken anew at each end, so that a height there is the same for the spans on both sides.
    normals = [unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) for corners in other]
    rises = np.array([dot(own[end] - other[end][:, :1], normals[end]) for end in (0, 1)])
    heights = np.stack([rises.min(axis=1), rises.max(axis=1)], axis=1)
    margin, levels = dot(np.abs(pairs.normals[:, 1 - side]), pairs.margin), _LEVELS * tolerance
    crosses = ((heights.min(axis=0) - margin <= levels) & (heights.max(axis=0) + margin >= levels)).any(axis=0)
    before, after = heights.mean(axis=1)
    share = np.clip(ratio(before, before - after), 0, 1)
    thin = np.ptp(rises[0] + share * (rises[1] - rises[0]), axis=0) <= THIN * tolerance + 2 * margin
    places = np.flatnonzero(crosses & thin & normals[0].any(axis=0) & normals[1].any(axis=0))
    overlap = np.where(slender[places], -_ON_THE_EDGE, SLACK) * tolerance[places]
    axes = pairs.in_plane_axes(places)
    # A grain's own faces point anywhere, so only the other's edges say whether it is over that.
    axes[:, 3 * side : 3 * side + 3] *= ~slender[places]
    over = np.array(meeting_times(*pairs.shadows(places, axes), -overlap))
    kept = np.flatnonzero(over[0] <= over[1])
    return _Passing(places[kept], heights[..., places[kept]], over[:, kept])


def _crossings(passing: _Passing, side: int, leaves: Leaves, spans: Spans, motions: Motions) -> tuple[Crossings, Ints]:
    """The times at which faces come within `PASSAGE` of each other, or leave, in spans whose path is known."""
    (start, end), rows = passing.heights, leaves.rows[passing.places]
    levels = _LEVELS * motions.tolerance[rows]
    shares = ratio(levels - start, end - start)
    crossed = ((start > levels) != (end > levels)) & motions.fitted[rows]
    # A slanting path may be over this triangle only while it goes through.
    tested = np.where(crossed.all(axis=0), shares.mean(axis=0), shares)
    level, place = np.nonzero(crossed & (tested >= passing.over[0]) & (tested <= passing.over[1]))
    triangles = np.array([leaves.a.numbers, leaves.b.numbers])[:, passing.places[place]]
    rows, above = rows[place], level == 0
    times = spans.times_at(rows, shares[level, place])
    faces = (triangles[0].astype(np.int64) << 32 | triangles[1]) * 2 + side
    return Crossings(spans.bodies[:, rows], faces, times, above, above == (end < start)[level, place]), rows
