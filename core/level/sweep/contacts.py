"""The walk down two moving trees to the triangles that come near each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ...base.arrays import Bools, Floats, Ints, groups, mask_of, weighted_chunks
from ...base.vectors import cross, dot, length, mul, ratio, unit
from ...bvh.tree import build_bvh, split_pairs, traverse
from ...ccd.bounds import meeting_times, prisms_apart
from ...ccd.features import triangle_times
from ...mesh.store import FLOAT32_STEP, MeshStore
from ...mesh.triangles import edges_of
from .motion_bounds import MotionBounds, VertexMotion, vertex_motion
from .overlaps import Crossings
from .pair_motion import PairMotion, beyond_noise
from .precision import BAND, PASSAGE, SLACK, THIN
from .samples import Samples
from .spans import Intervals, Spans
from .work import Work

# A walk takes on this many deforming triangles, which bounds its memory and its time. Each span counts as some.
_TRIANGLES_AT_ONCE, _A_SPAN = 300_000, 300
# Cropping to more boxes than this costs more than it saves.
_MOST_BOXES = 40
_ROUNDING = 8 * FLOAT32_STEP


class Triangles(NamedTuple):
    """One side of m pairs of triangles."""

    numbers: Ints  # Each keeps its number from one span to the next.
    corners: Floats  # (start or end, 3, 3, m)
    margin: Floats  # (3, m)

    def chosen(self, places: Ints) -> "Triangles":
        return Triangles(self.numbers[places], self.corners.take(places, axis=3), self.margin.take(places, axis=1))


class Leaves(NamedTuple):
    rows: Ints
    enter: Floats  # When their boxes meet, as shares of the span.
    leave: Floats
    a: Triangles
    b: Triangles


class _Side(Protocol):
    roots: Ints

    def boxes(self, rows: Ints, nodes: Ints) -> Floats:
        """(start or end, lower or upper, 3, m). Any blend of the two holds the node's triangles at that time."""

    def triangles(self, rows: Ints, leaves: Ints) -> Triangles: ...


def near_leaves(samples: Samples, spans: Spans, motion: PairMotion, visits: Floats) -> Iterator[Leaves | None]:
    """Yields None where it could pause. Counts `visits` down, and leaves a span alone once they run out."""
    animated = samples.animated
    deformed = np.array([motion.a.deformed, motion.b.deformed])
    for _, rows in groups(2 * deformed[0] + deformed[1]):
        # Spans with the same body and times lie together, and share its fitted tree.
        bodies = np.where(deformed[:, rows], spans.bodies[:, rows], -1)
        keys = np.vstack([spans.times[:, rows], bodies])
        order = np.lexsort(keys)
        fresh = np.diff(keys[:, order], prepend=np.nan).any(axis=0)
        weights = (animated.triangle_counts[bodies] * (bodies >= 0)).sum(axis=0)[order] * fresh
        for part in weighted_chunks(weights + _A_SPAN, _TRIANGLES_AT_ONCE):
            yield from _walk(samples, rows[order[part]], spans, motion, visits)
            yield None


def _walk(samples: Samples, chosen: Ints, spans: Spans, motion: PairMotion, visits: Floats) -> Iterator[Leaves | None]:
    motion, store = motion[chosen], samples.animated.judge.store
    pairs = list(zip(spans.bodies[:, chosen], (motion.a, motion.b), strict=True))
    sides: dict[int, _Side] = {}
    for place, (bodies, bounds) in enumerate(pairs):
        if not bounds.deformed[0]:
            numbers = yield from samples.animated.mesh_numbers(bodies)
            sides[place] = _Rigid(store, numbers, bounds, motion.margin(bounds.deviation))
    children = store.children[:, : store.triangle_count]
    for place, (bodies, bounds) in enumerate(pairs):
        if bounds.deformed[0]:
            side = sides[place] = _Deforming(samples, bodies, motion, pairs[1 - place][1], children.shape[1])
            children = np.hstack([children, side.children])
            yield None
    a, b, band = sides[0], sides[1], (BAND * motion.tolerance).astype(np.float32)

    def meeting(items: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        boxes = a.boxes(items[0], items[1]), b.boxes(items[0], items[2])
        size_a, size_b = ((box[0, 1] - box[0, 0]).sum(axis=0) for box in boxes)
        return *meeting_times(*boxes, band.take(items[0])), size_a, size_b

    def step(items: Ints) -> tuple[Ints, Ints]:
        visits[chosen] -= np.bincount(items[0], minlength=len(chosen))
        items = items.compress(visits[chosen][items[0]] >= 0, axis=1)
        enter, leave, size_a, size_b = meeting(items)
        met = np.flatnonzero(enter <= leave)
        return split_pairs(items.take(met, axis=1), (size_a[met], size_b[met]), children)

    for items in traverse(np.array([np.arange(len(chosen)), a.roots, b.roots]), step):
        items = items.compress(visits[chosen][items[0]] >= 0, axis=1)
        rows, (enter, leave) = items[0], np.array(meeting(items)[:2], dtype=np.float64)
        yield Leaves(chosen[rows], enter, leave, a.triangles(rows, items[1] >> 1), b.triangles(rows, items[2] >> 1))


class _Rigid:
    def __init__(self, store: MeshStore, meshes: Ints, bounds: MotionBounds, margin: Floats) -> None:
        self.roots = store.root[meshes]
        self._store, self._margin = store, margin
        # Seen from itself, the larger body stands still unless it stretches.
        self._maps = bounds.maps if bounds.travel.any() else bounds.maps[:1]
        # Boxes are tested in single precision, which is twice as quick, and grown by what that may round away.
        reach = store.extent(meshes)
        largest = np.maximum(*(mul(np.abs(maps[:, :3]), reach) + np.abs(maps[:, 3]) for maps in bounds.maps))
        self._view = np.concatenate([*self._maps, (margin + _ROUNDING * largest)[:, None]], axis=1, dtype=np.float32)

    def boxes(self, rows: Ints, nodes: Ints) -> Floats:
        own, view = self._store.boxes.take(nodes, axis=1), self._view.take(rows, axis=2)
        boxes = np.empty((len(self._maps), 2, 3, len(rows)), dtype=np.float32)
        for end, box in enumerate(boxes):
            linear = view[:, 4 * end : 4 * end + 3]
            middle, extent = mul(linear, own[:3]), mul(np.abs(linear), own[3:])
            middle += view[:, 4 * end + 3]
            extent += view[:, -1]
            np.subtract(middle, extent, out=box[0])
            np.add(middle, extent, out=box[1])
        return np.broadcast_to(boxes, (2, *boxes.shape[1:]))

    def triangles(self, rows: Ints, leaves: Ints) -> Triangles:
        local = self._store.vertices.take(self._store.corners.take(leaves, axis=1), axis=1)
        corners = np.array([mul(maps[:, :3], local) + maps[:, 3, None] for maps in self._maps.take(rows, axis=3)])
        return Triangles(leaves, np.broadcast_to(corners, (2, *local.shape)), self._margin.take(rows, axis=1))


class _Deforming:
    """For each distinct body and span, a tree of only those triangles that come near what the body is paired with.

    The leaves are numbered on from `first_leaf`.
    """

    def __init__(
        self, samples: Samples, bodies: Ints, motion: PairMotion, other: MotionBounds, first_leaf: int
    ) -> None:
        _, numbers = np.unique(np.vstack([bodies, motion.times.T[::3]]), axis=1, return_inverse=True)
        room = motion.margin(other.deviation) + BAND * motion.tolerance
        lower, upper = other.boxes[:, 0].min(axis=0) - room, other.boxes[:, 1].max(axis=0) + room
        parts = []
        for _, rows in groups(numbers.ravel()):
            moving = vertex_motion(samples, int(bodies[rows[0]]), motion.times[rows[0]])
            assert moving is not None
            margin = beyond_noise(moving.deviation, motion.noise[rows].min())
            parts.append(_cropped(moving, margin, lower[:, rows], upper[:, rows]))
        numbered, corners, margins = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
        trees = build_bvh(corners.sum(axis=(0, 2)), np.array([len(part.numbers) for part in parts]))
        self._leaves = Triangles(numbered, corners, margins).chosen(trees.order)
        _, corners, margins = self._leaves
        self._boxes = np.array([trees.refit(end.min(axis=1) - margins, end.max(axis=1) + margins) for end in corners])
        self._first_leaf = first_leaf
        self.roots, self.children = trees.roots[numbers.ravel()] + 2 * first_leaf, trees.children + 2 * first_leaf

    def boxes(self, rows: Ints, nodes: Ints) -> Floats:
        return self._boxes.take(nodes - 2 * self._first_leaf, axis=3)

    def triangles(self, rows: Ints, leaves: Ints) -> Triangles:
        return self._leaves.chosen(leaves - self._first_leaf)


def _cropped(moving: VertexMotion, margin: Floats, lower: Floats, upper: Floats) -> Triangles:
    """The triangles that may get into one of some (3, k) boxes, and always at least one."""
    wanted = np.arange(len(moving.triangles)) == 0
    if lower.shape[1] > _MOST_BOXES:
        lower, upper = lower.min(axis=1, keepdims=True), upper.max(axis=1, keepdims=True)
    for triangles_near in moving.triangles_near(margin, lower, upper):
        wanted |= triangles_near
    numbers = np.flatnonzero(wanted)
    corners = moving.triangles[numbers].T
    return Triangles(numbers, moving.ends.take(corners, axis=2), margin.take(corners, axis=1).max(axis=1))


# A grain that lands exactly on the edge between two faces counts for both, by this share of the tolerance.
_ON_THE_EDGE = 1e-3
# A face is clear of a plane while its lowest corner is above the first, or its highest below the second.
_LEVELS = np.array([[PASSAGE], [-PASSAGE]])
_PAIRS_A_SNAPSHOT = 60


@dataclass(frozen=True)
class ContactIntervals:
    contact: Intervals
    piercing: Intervals
    crossings: Crossings
    crossing_rows: Ints
    doubtful: Bools  # A face may cross another, but the path is not known well enough to say when.
    crowded: Bools  # So many triangles are near each other that the search gave up: the rest says nothing.


def meet(samples: Samples, spans: Spans, motion: PairMotion, visits: Floats) -> Work[ContactIntervals]:
    """`visits` is how many pairs of nodes each span may cost."""
    contact, piercing, crossings = Intervals.none(), Intervals.none(), [Crossings.none()]
    rows: list[Ints] = [np.empty(0, dtype=np.intp)]
    doubtful, slender = np.zeros(len(spans), dtype=bool), motion.slender
    for leaves in near_leaves(samples, spans, motion, visits):
        if leaves is not None:
            tolerance = motion.tolerance[leaves.rows]
            pairs = _Pairs(leaves)
            near, deep = _windows(pairs, leaves, tolerance)
            if motion.deformed[leaves.rows].any():
                # A span that pierces or overlaps anywhere gets its snapshots anyway.
                settled = mask_of(np.append(piercing.rows, leaves.rows[deep.rows]), len(spans))
                near = _closer_look(leaves, near, settled | (spans.depths > 0).any(axis=0), tolerance)
            near, deep = (replace(intervals, rows=leaves.rows[intervals.rows]) for intervals in (near, deep))
            contact, piercing = Intervals.joined([contact, near]).merged(), Intervals.joined([piercing, deep]).merged()
            for side in 0, 1:
                passing = _passing(pairs, side, tolerance, slender[leaves.rows])
                doubtful[leaves.rows[passing.places]] = True
                found, found_rows = _crossings(passing, side, leaves, spans, motion)
                crossings.append(found)
                rows.append(found_rows)
        yield
    return ContactIntervals(contact, piercing, Crossings.joined(crossings), np.concatenate(rows), doubtful, visits < 0)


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

    def projections(self, places: Ints, axes: Floats) -> tuple[Floats, Floats]:
        """Both triangles along (3, k, m) unit axes, as boxes in k dimensions. A zero axis parts nothing."""
        a, b = (_projection(side, places, axes) for side in self.sides)
        margin = np.where(axes.any(axis=0), dot(np.abs(axes), self.margin.take(places, axis=1)), 1e30)
        a[:, 0] -= margin
        a[:, 1] += margin
        return a, b


def _projection(triangles: Triangles, places: Ints, axes: Floats) -> Floats:
    projection = np.empty((2, 2, *axes.shape[1:]))
    for end, corners in enumerate(triangles.corners):
        first, second, third = dot(corners.take(places, axis=2)[:, :, None], axes[:, None])
        np.minimum(np.minimum(first, second), third, out=projection[end, 0])
        np.maximum(np.maximum(first, second), third, out=projection[end, 1])
    return projection


def _windows(pairs: _Pairs, leaves: Leaves, tolerance: Floats) -> tuple[Intervals, Intervals]:
    """By pair: contact, which errs toward more, and piercing. Further axes are tried only while a pair may pierce."""
    near, deep = np.array([[leaves.enter, leaves.leave]] * 2)
    places = np.arange(len(tolerance))
    for axes_of in (lambda places: pairs.normals), pairs.in_plane_axes, pairs.edge_axes:
        projections = pairs.projections(places, axes_of(places))
        for window, gap in (near, BAND), (deep, -SLACK):
            enter, leave = meeting_times(*projections, gap * tolerance[places])
            window[:, places] = np.maximum(window[0, places], enter), np.minimum(window[1, places], leave)
        places = places[deep[0, places] <= deep[1, places]]
    every = np.arange(len(tolerance))
    return Intervals(every, *near)[near[0] <= near[1]], Intervals(every, *deep)[places]


def _closer_look(leaves: Leaves, near: Intervals, settled: Bools, tolerance: Floats) -> Intervals:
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
    fraction = np.clip(ratio(before, before - after), 0, 1)
    thin = np.ptp(rises[0] + fraction * (rises[1] - rises[0]), axis=0) <= THIN * tolerance + 2 * margin
    places = np.flatnonzero(crosses & thin & normals[0].any(axis=0) & normals[1].any(axis=0))
    overlap = np.where(slender[places], -_ON_THE_EDGE, SLACK) * tolerance[places]
    axes = pairs.in_plane_axes(places)
    # A grain's own faces point anywhere, so only the other's edges say whether it is over that.
    axes[:, 3 * side : 3 * side + 3] *= ~slender[places]
    over = np.array(meeting_times(*pairs.projections(places, axes), -overlap))
    kept = np.flatnonzero(over[0] <= over[1])
    return _Passing(places[kept], heights[..., places[kept]], over[:, kept])


def _crossings(
    passing: _Passing, side: int, leaves: Leaves, spans: Spans, motion: PairMotion
) -> tuple[Crossings, Ints]:
    """The times at which faces come within `PASSAGE` of each other, or leave, in spans whose path is known."""
    (start, end), rows = passing.heights, leaves.rows[passing.places]
    levels = _LEVELS * motion.tolerance[rows]
    fractions = ratio(levels - start, end - start)
    crossed = ((start > levels) != (end > levels)) & motion.fitted[rows]
    # A slanting path may be over this triangle only while it goes through.
    tested = np.where(crossed.all(axis=0), fractions.mean(axis=0), fractions)
    level, place = np.nonzero(crossed & (tested >= passing.over[0]) & (tested <= passing.over[1]))
    triangles = np.array([leaves.a.numbers, leaves.b.numbers])[:, passing.places[place]]
    rows, above = rows[place], level == 0
    times = spans.times_at(rows, fractions[level, place])
    faces = (triangles[0].astype(np.int64) << 32 | triangles[1]) * 2 + side
    return Crossings(spans.bodies[:, rows], faces, times, above, above == (end < start)[level, place]), rows
