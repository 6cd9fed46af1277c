"""The walk down two moving trees to the triangles that come near each other."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ...base.arrays import Floats, Ints, groups, weighted_chunks
from ...base.vectors import mul
from ...bvh.tree import build_bvh, split_pairs, traverse
from ...ccd.swept import meeting_times
from ...mesh.store import FLOAT32_STEP, MeshStore
from .courses import Courses, Flow, flow
from .motions import Motions, beyond_noise
from .precision import BAND
from .samples import Samples
from .spans import Spans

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


def near_leaves(samples: Samples, spans: Spans, motions: Motions, visits: Floats) -> Iterator[Leaves | None]:
    """Yields None where it could pause. Counts `visits` down, and leaves a span alone once they run out."""
    troupe = samples.troupe
    deformed = np.array([motions.a.deformed, motions.b.deformed])
    for _, rows in groups(2 * deformed[0] + deformed[1]):
        # Spans with the same body and times lie together, and share its fitted tree.
        bodies = np.where(deformed[:, rows], spans.bodies[:, rows], -1)
        keys = np.vstack([spans.times[:, rows], bodies])
        order = np.lexsort(keys)
        fresh = np.diff(keys[:, order], prepend=np.nan).any(axis=0)
        weights = (troupe.triangle_counts[bodies] * (bodies >= 0)).sum(axis=0)[order] * fresh
        for part in weighted_chunks(weights + _A_SPAN, _TRIANGLES_AT_ONCE):
            yield from _walk(samples, rows[order[part]], spans, motions, visits)
            yield None


def _walk(samples: Samples, chosen: Ints, spans: Spans, motions: Motions, visits: Floats) -> Iterator[Leaves | None]:
    motions, store = motions[chosen], samples.troupe.judge.store
    pairs = list(zip(spans.bodies[:, chosen], (motions.a, motions.b), strict=True))
    sides: dict[int, _Side] = {}
    for place, (bodies, courses) in enumerate(pairs):
        if not courses.deformed[0]:
            numbers = yield from samples.troupe.plant(bodies)
            sides[place] = _Rigid(store, numbers, courses, motions.margin(courses.stray))
    children = store.children[:, : store.triangle_count]
    for place, (bodies, courses) in enumerate(pairs):
        if courses.deformed[0]:
            side = sides[place] = _Deforming(samples, bodies, motions, pairs[1 - place][1], children.shape[1])
            children = np.hstack([children, side.children])
            yield None
    a, b, band = sides[0], sides[1], (BAND * motions.tolerance).astype(np.float32)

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
    def __init__(self, store: MeshStore, meshes: Ints, courses: Courses, margin: Floats) -> None:
        self.roots = store.root[meshes]
        self._store, self._margin = store, margin
        # Seen from itself, the larger body stands still unless it stretches.
        self._maps = courses.maps if courses.travel.any() else courses.maps[:1]
        # Boxes are tested in single precision, which is twice as quick, and grown by what that may round away.
        reach = store.extent(meshes)
        largest = np.maximum(*(mul(np.abs(maps[:, :3]), reach) + np.abs(maps[:, 3]) for maps in courses.maps))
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

    def __init__(self, samples: Samples, bodies: Ints, motions: Motions, other: Courses, first_leaf: int) -> None:
        _, numbers = np.unique(np.vstack([bodies, motions.times.T[::3]]), axis=1, return_inverse=True)
        room = motions.margin(other.stray) + BAND * motions.tolerance
        lower, upper = other.boxes[:, 0].min(axis=0) - room, other.boxes[:, 1].max(axis=0) + room
        parts = []
        for _, rows in groups(numbers.ravel()):
            moving = flow(samples, int(bodies[rows[0]]), motions.times[rows[0]])
            assert moving is not None
            margin = beyond_noise(moving.stray, motions.noise[rows].min())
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


def _cropped(moving: Flow, margin: Floats, lower: Floats, upper: Floats) -> Triangles:
    """The triangles that may get into one of some (3, k) boxes, and always at least one."""
    wanted = np.arange(len(moving.triangles)) == 0
    if lower.shape[1] > _MOST_BOXES:
        lower, upper = lower.min(axis=1, keepdims=True), upper.max(axis=1, keepdims=True)
    for reaching in moving.reaching(margin, lower, upper):
        wanted |= reaching
    numbers = np.flatnonzero(wanted)
    corners = moving.triangles[numbers].T
    return Triangles(numbers, moving.ends.take(corners, axis=2), margin.take(corners, axis=1).max(axis=1))
