"""Free spans of vertical lines among triangles: what is left between the intervals in which a capsule meets them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, chunks, columns, expand, groups, run_starts
from ..tasks import Work
from .cutter import FLATTER_WINS, Edges, Faces

MAX_BINS = 160
_PATCH = 9  # A face or an edge is tested against rectangles of at most this many columns a side.
_TESTS_AT_ONCE = 32_000  # So that the working arrays stay in the cache.
_TESTS_PER_CHUNK = 8_000  # A chunk's NumPy calls take as long as so many tests, however few it holds.


@dataclass(frozen=True)
class Spans(Table):
    """Sorted by column and then by height. Each column's first has no floor. Heights are those of the feet."""

    column: Ints
    floor: Floats
    ceiling: Floats
    contact: Floats  # The height of the point that holds the capsule on the floor.
    up: Floats  # The cosine of the slope that is stood on there.
    on_face: Bools  # The capsule rests on a face, rather than hanging over an edge.
    face: Ints


def bin_height(radius: float, height: float) -> float:
    """Intervals whose tops are closer than this overlap, since each is at least as long as the capsule's axis."""
    return max(height - 2 * radius, radius / 2)


def free_spans(
    corners: Floats, tile: Ints, tiles: int, side: int, cell: float, radius: float, height: float
) -> Work[Spans]:
    """The spans of square tiles of `side` columns, which are `cell` apart, numbered along y, then x, then by tile.

    `corners`, (3, 3, n), are relative to the first column of each face's `tile`, and above zero.
    """
    faces, count = Faces.of(corners), tiles * side * side
    size = bin_height(radius, height)
    intervals = _Intervals(count, size, int((corners[2].max(initial=0) + radius) / size) + 2)
    needed = faces.needed(height - 2 * radius)
    for parts in faces[needed], faces.edges(tile, needed):
        for rows, first, wide, deep in _patches(parts, side, cell, radius):
            own, (i, j) = parts[rows], np.divmod(np.arange(wide * deep), deep)
            grid = np.array([np.ones(len(i)), i * cell, j * cell], dtype=np.float32).T
            met, top, bottom = own.heights(first * cell, grid, radius)
            start = ((tile.take(own.face) * side + first[0]) * side + first[1]).astype(np.int32)
            tested = (i * side + j).astype(np.int32)[:, None] + start
            intervals.add(tested.take(met), top, bottom, own.face, met)
            yield
    column, top, bottom, face = intervals.sorted()
    yield

    # The lowest bottom from each interval upward. The offsets keep the columns apart.
    apart = column * (float(top.max(initial=0)) + 4 * radius + 1)
    lowest = np.minimum.accumulate((bottom + apart)[::-1])[::-1] - apart - (height - radius)
    firsts, ceiling = run_starts(column), np.roll(lowest, -1)
    ceiling[firsts - 1] = np.inf
    free = np.flatnonzero(ceiling >= top - radius - FLATTER_WINS)
    lowest_ceiling = np.full(count, np.inf, np.float32)
    lowest_ceiling[column[firsts]] = lowest[firsts]
    column, face = column[free], face[free]
    centre = top[free] - FLATTER_WINS * faces.up[face]
    points = np.tile(np.indices((side, side)).reshape(2, -1) * cell, tiles).take(column, axis=1)
    contact, up, on_face = faces.contacts(face, points, centre, radius)

    counts = np.bincount(column, minlength=count) + 1
    total, places = count + len(free), np.arange(len(free)) + column + 1
    floor = np.full(total, -np.inf, np.float32)
    spans = Spans(
        np.repeat(np.arange(count), counts),
        floor,
        np.repeat(lowest_ceiling, counts),
        floor.copy(),
        np.full(total, -1, np.float32),
        np.zeros(total, dtype=bool),
        np.full(total, -1),
    )
    spans.floor[places], spans.ceiling[places], spans.face[places] = centre - radius, ceiling[free], face
    spans.contact[places], spans.up[places], spans.on_face[places] = contact, up, on_face
    return spans


def _patches(parts: Faces | Edges, side: int, cell: float, radius: float) -> Iterator[tuple[Ints, Ints, int, int]]:
    """Chunks of equal rectangles that cover what each part can reach: the parts, the first columns, and the size."""
    low, high = parts.boxes(radius)
    large = (high - low).max(axis=0) > 4 * radius
    low = np.clip(np.ceil(low / cell), 0, side)
    size = np.clip(np.floor(high / cell) + 1, 0, side) - low
    counts = np.ceil(size / _PATCH)
    size = np.ceil(size / np.maximum(counts, 1))
    rows, number = expand(np.zeros(len(parts), np.intp), (counts[0] * counts[1]).astype(np.intp))
    first, size, counts = columns(rows, low, size, counts)
    across = np.floor(number / counts[1])
    first += np.array([across, number - across * counts[1]]) * size
    own, near = np.flatnonzero(large[rows]), np.ones(len(rows), dtype=bool)
    halves = (size.take(own, axis=1) - 1) * (cell / 2)
    near[own] = parts[rows[own]].may_meet(first.take(own, axis=1) * cell + halves, halves, radius)
    rows, first, sizes = columns(np.flatnonzero(near), rows, first.astype(np.intp), size.astype(np.intp))
    for form, members in groups(_shared_forms(sizes[0] * (_PATCH + 1) + sizes[1])):
        wide, deep = divmod(form, _PATCH + 1)
        for part in chunks(len(members), _TESTS_AT_ONCE // (wide * deep)):
            chosen = members[part]
            yield rows[chosen], np.minimum(first.take(chosen, axis=1), [[side - wide], [side - deep]]), wide, deep


def _shared_forms(forms: Ints) -> Ints:
    """The form, or size, that each rectangle is tested in. A rare one joins a larger."""
    counts = np.bincount(forms)
    sizes = [divmod(form, _PATCH + 1) for form in np.flatnonzero(counts).tolist()]
    shared, kept = np.arange(len(counts), dtype=np.int8), [tuple(map(max, zip(*sizes, strict=True)))]
    for wide, deep in sorted(sizes, key=lambda size: -size[0] * size[1]):
        form = wide * (_PATCH + 1) + deep
        tests, larger = min((x * y, x * (_PATCH + 1) + y) for x, y in kept if x >= wide and y >= deep)
        if (tests - wide * deep) * counts[form] < _TESTS_PER_CHUNK:
            shared[form] = larger
        else:
            kept.append((wide, deep))
    return shared[forms]


class _Intervals:
    """Collects intervals. Unless the tiles are too tall for it, those whose tops share a bin merge as they come."""

    def __init__(self, columns: int, size: float, bins: int) -> None:
        self._columns, self._size, self._bins = columns, size, bins if bins <= MAX_BINS else 0
        self._top = np.full(self._bins * columns, -np.inf, np.float32)
        self._bottom, self._face = -self._top, np.zeros(len(self._top), np.int32)
        self._parts = [(self._face[:0], self._top[:0], self._top[:0], self._face[:0])]

    def add(self, column: Ints, top: Floats, bottom: Floats, faces: Ints, tests: Ints) -> None:
        """The numbers of the tests cycle through `faces`."""
        if not self._bins:
            self._parts.append((column, top, bottom, faces[tests % len(faces)]))  # type: ignore[arg-type]
            return
        key = ((top * np.float32(1 / self._size)).astype(np.int32) * self._columns + column).astype(np.intp)
        # The keys are in range, and `take` is quicker if it need not raise.
        lower = np.flatnonzero(bottom < self._bottom.take(key, mode="wrap"))
        np.minimum.at(self._bottom, key.take(lower), bottom.take(lower))
        higher = np.flatnonzero(top > self._top.take(key, mode="wrap"))
        key, top = key.take(higher), top.take(higher)
        np.maximum.at(self._top, key, top)
        best = np.flatnonzero(top == self._top.take(key))
        tests = tests.take(higher.take(best))
        self._face[key.take(best)] = faces.take(tests - tests // len(faces) * len(faces))  # Quicker than `%`.

    def sorted(self) -> tuple[Ints, Floats, Floats, Ints]:
        """Column, top, bottom and face, in order of column and top."""
        if self._bins:
            places = np.flatnonzero((self._top > -np.inf).reshape(self._bins, -1).T)
            column = places // self._bins
            key = (places - column * self._bins) * self._columns + column
            return column, self._top[key], self._bottom[key], self._face[key]
        column, top, bottom, face = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((top, column))
        return column[order].astype(np.intp), top[order], bottom[order], face[order]
