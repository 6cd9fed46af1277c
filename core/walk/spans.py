"""Free spans of vertical lines among triangles, by the drop-cutter method of machining with a ball-nosed tool.

The heights at which a capsule on a vertical line meets a triangle are one interval, whose ends come in closed form
from the three edges and the face. What the intervals of a column leave free are its spans.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, chunks, columns, expand, groups, run_starts
from ..base.vectors import cross, dot, length, ratio
from ..tasks import Work
from .player import PERCH

MAX_BINS = 160
_PATCH = 9  # A triangle is tested against rectangles of at most this many columns a side.
_TESTS_AT_ONCE = 24_000  # So that the working arrays stay in the cache.
_EDGES = np.argsort(~np.arange(8) >> np.arange(3)[:, None] & 1, axis=0)  # For each set as bits, its members first.
_UPRIGHT = 1e-4  # The sine within which an edge or a face counts as vertical.
_FLATTER_WINS = 1e-3  # Metres. Of the faces that share the edge that holds the capsule, the flattest is stood on.


@dataclass(frozen=True)
class Spans(Table):
    """Sorted by column and then by height. Each column's first has no floor. Heights are those of the feet."""

    column: Ints
    floor: Floats
    ceiling: Floats
    contact: Floats  # The height of the point that holds the capsule on the floor.
    up: Floats  # The cosine of the slope that is stood on there.
    on_face: Bools  # The capsule rests on a face, rather than hanging over an edge.
    triangle: Ints


@dataclass(frozen=True)
class _Triangles(Table):
    """Anticlockwise from above. Each field but the last two has a row for each edge."""

    x: Floats
    y: Floats
    z: Floats
    along_x: Floats
    along_y: Floats
    run: Floats
    gradient: Floats
    sine: Floats
    lean: Floats  # How far inward of the contact with the face the axis of a capsule on top of it is.
    plane: Floats  # (4, n), or NaN if upright: the gradients, a resting ball's centre above it, and its height at 0.
    up: Floats

    @classmethod
    def of(cls, corners: Floats, radius: float) -> "_Triangles":
        normal = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        corners = np.ascontiguousarray(np.where(normal[2] < 0, corners[:, ::-1], corners))
        normal = ratio(normal, np.copysign(length(normal), normal[2]))
        dx, dy, dz = corners.take([1, 2, 0], axis=1) - corners
        run = np.sqrt(dx * dx + dy * dy)
        slanted = run > _UPRIGHT * np.abs(dz)
        inverse = slanted / np.where(slanted, run, 1)
        along_x, along_y, gradient = dx * inverse + ~slanted, dy * inverse, dz * inverse
        sine = gradient / np.sqrt(1 + gradient * gradient) * (1 - 1e-6)
        lean = radius * (normal[1] * along_x - normal[0] * along_y)
        plane = np.array([-normal[0], -normal[1], np.full(run.shape[1], radius), dot(normal, corners[:, 0])])
        plane /= np.where(normal[2] > _UPRIGHT, normal[2], np.nan)
        return cls(*corners, along_x, along_y, run * slanted, gradient, sine, lean, plane, normal[2])  # type: ignore[call-arg]

    def near(self, rows: Ints, edges: Ints) -> "_Triangles":
        """These triangles with only some of their edges, (k, n)."""
        places = edges * len(self) + rows
        *by_edge, plane, up = vars(self).values()
        return _Triangles(*(array.take(places) for array in by_edge), plane.take(rows, axis=1), up[rows])  # type: ignore[call-arg]

    def offsets(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """How far each point is along each edge of its triangle, and inward from it."""
        x, y = x - self.x, y - self.y
        return x * self.along_x + y * self.along_y, y * self.along_x - x * self.along_y

    def plane_at(self, x: Floats, y: Floats) -> Floats:
        height: Floats = self.plane[3] + x * self.plane[0] + y * self.plane[1]
        return height


def bin_height(radius: float, height: float) -> float:
    """Intervals whose tops are closer than this overlap, since each is at least as long as the capsule's axis."""
    return max(height - 2 * radius, radius / 2)


def free_spans(
    corners: Floats, tile: Ints, tiles: int, side: int, cell: float, radius: float, height: float
) -> Work[Spans]:
    """The spans of square tiles of `side` columns, which are `cell` apart, numbered along y, then x, then by tile.

    `corners`, (3, 3, n), are relative to the first column of each triangle's `tile`, and above zero.
    """
    triangles, count = _Triangles.of(corners, radius), tiles * side * side
    size = bin_height(radius, height)
    intervals = _Intervals(count, size, int((corners[2].max(initial=0) + radius) / size) + 2)
    for rows, edges, i, j, wide, deep in _patches(triangles, side, cell, radius):
        top, bottom = _ball_heights(triangles.near(rows, edges), i * cell, j * cell, wide, deep, cell, radius)
        top += (_FLATTER_WINS * triangles.up[rows]).astype(np.float32)
        within = (np.arange(wide)[:, None] * side + np.arange(deep)).astype(np.int32)
        tested = within[..., None] + ((tile[rows] * side + i) * side + j).astype(np.int32)
        intervals.add(tested.ravel(), top.ravel(), bottom.ravel(), rows)
        yield
    column, top, bottom, triangle = intervals.sorted()
    yield

    # The lowest bottom from each interval upward. The offsets keep the columns apart.
    apart = column * (float(top.max(initial=0)) + 4 * radius + 1)
    lowest = np.minimum.accumulate((bottom + apart)[::-1])[::-1] - apart - (height - radius)
    firsts, ceiling = run_starts(column), np.roll(lowest, -1)
    ceiling[firsts - 1] = np.inf
    free = np.flatnonzero(ceiling >= top - radius - _FLATTER_WINS)
    lowest_ceiling = np.full(count, np.inf)
    lowest_ceiling[column[firsts]] = lowest[firsts]
    column, triangle = column[free], triangle[free]
    centre = top[free] - _FLATTER_WINS * triangles.up[triangle]
    contact, up, on_face = _contacts(
        triangles, triangle, column // side % side * cell, column % side * cell, centre, radius
    )

    counts = np.bincount(column, minlength=count) + 1
    total, places = count + len(free), np.arange(len(free)) + column + 1
    floor = np.full(total, -np.inf, np.float32)
    spans = Spans(
        np.repeat(np.arange(count), counts),
        floor,
        np.repeat(lowest_ceiling.astype(np.float32), counts),
        floor.copy(),
        np.full(total, -1, np.float32),
        np.zeros(total, dtype=bool),
        np.full(total, -1),
    )
    spans.floor[places], spans.ceiling[places], spans.triangle[places] = centre - radius, ceiling[free], triangle
    spans.contact[places], spans.up[places], spans.on_face[places] = contact, up, on_face
    return spans


def _patches(
    triangles: _Triangles, side: int, cell: float, radius: float
) -> Iterator[tuple[Ints, Ints, Ints, Ints, int, int]]:
    """Chunks of equal rectangles that cover what each triangle can reach.

    Each is the triangles, their edges that are within reach, their first columns along x and y, and the size.
    """
    flat = np.array([triangles.x, triangles.y])
    low = np.clip(np.ceil((flat.min(axis=1) - radius) / cell), 0, side).astype(np.intp)
    size = np.clip(np.floor((flat.max(axis=1) + radius) / cell) + 1, 0, side).astype(np.intp) - low
    parts = -(-size // _PATCH)
    size = np.minimum(-(-size // np.maximum(parts, 1)) | 1, side)  # Odd sizes alone make fewer, longer chunks.
    rows, number = expand(np.zeros(len(triangles), np.intp), parts[0] * parts[1])
    low, size = low.take(rows, axis=1), size.take(rows, axis=1)
    first = np.minimum(low + np.array(np.divmod(number, parts[1, rows])) * size, side - size)
    (x, y), (half_x, half_y) = (first + (size - 1) / 2) * cell, (size - 1) * (cell / 2)
    x0, y0, along_x, along_y, run = columns(
        rows, triangles.x, triangles.y, triangles.along_x, triangles.along_y, triangles.run
    )
    inward = (y - y0) * along_x - (x - x0) * along_y
    reach = radius + np.abs(along_y) * half_x + np.abs(along_x) * half_y
    near = np.flatnonzero(((inward >= -reach) | (run == 0)).all(axis=0))
    # An upright edge is only its first corner, which the edge before it covers unless that is upright too.
    needed = (inward <= reach) & ((run > 0) | (run[[2, 0, 1]] == 0))
    which = needed[0] + 2 * needed[1] + 4 * needed[2]
    for form, members in groups(((size[0] * 16 + size[1]) * 4 + needed.sum(axis=0))[near]):
        wide, deep = divmod(form // 4, 16)
        for part in chunks(len(members), _TESTS_AT_ONCE // (wide * deep)):
            own = near[members[part]]
            yield rows[own], _EDGES[: form % 4].take(which[own], axis=1), first[0, own], first[1, own], wide, deep


def _ball_heights(
    triangles: _Triangles, x: Floats, y: Floats, wide: int, deep: int, cell: float, radius: float
) -> tuple[Floats, Floats]:
    """The highest and lowest centre of a ball that touches each triangle, (wide, deep, n). NaN where none does."""
    dx, dy = ((np.arange(count, dtype=np.float32) * np.float32(cell))[:, None] for count in (wide, deep))

    def linear(start: Floats, per_x: Floats, per_y: Floats) -> Floats:
        start, per_x, per_y = np.array([start, per_x, per_y], dtype=np.float32)
        values: Floats = (start + dx * per_x)[:, None] + dy * per_y
        return values

    plane, lift = linear(triangles.plane_at(x, y), *triangles.plane[:2]), triangles.plane[2].astype(np.float32)
    top, bottom = plane + lift, plane - lift
    starts, edges = triangles.offsets(x, y), range(len(triangles.x))
    inward = [linear(starts[1][k], -triangles.along_y[k], triangles.along_x[k]) for k in edges]
    z, run, gradient, sine, lean = np.array(
        [triangles.z, triangles.run, triangles.gradient, triangles.sine, triangles.lean], dtype=np.float32
    )
    with np.errstate(invalid="ignore"):
        for ends, sign in (top, 1), (bottom, -1):
            inside = np.zeros_like(ends)
            for k in edges:
                np.minimum(inside, inward[k] - sign * lean[k], out=inside)
            ends += np.sqrt(inside, out=inside)  # NaN outside the triangle, and nothing within it.
        for k in edges:
            behind = linear(-starts[0][k], -triangles.along_x[k], -triangles.along_y[k])
            room = np.subtract(np.float32(radius * radius), np.square(inward[k], out=inward[k]), out=inward[k])
            shift, ahead, level = np.sqrt(room) * sine[k], behind + run[k], z[k] - behind * gradient[k]
            for ends, move, better in (top, np.add, np.fmax), (bottom, np.subtract, np.fmin):
                offset = np.minimum(np.maximum(shift, behind), ahead)
                rise = np.square(offset)
                np.sqrt(np.subtract(room, rise, out=rise), out=rise)
                offset *= gradient[k]
                offset += level
                better(ends, move(offset, rise, out=offset), out=ends)
                np.negative(shift, out=shift)
    return top, bottom


def _contacts(
    triangles: _Triangles, rows: Ints, x: Floats, y: Floats, centre: Floats, radius: float
) -> tuple[Floats, Floats, Bools]:
    """The `contact`, `up` and `on_face` of `Spans`, for balls that rest on these triangles."""
    up, level = triangles.up[rows], triangles.z[0, rows]
    contact = np.where(up > 1 - 1e-12, level, centre - radius * up)
    if len(sloped := np.flatnonzero(up <= 1 - 1e-12)):
        own = triangles[rows[sloped]]
        along, inward = own.offsets(x[sloped], y[sloped])
        room = radius * radius - inward * inward
        offset = np.clip(np.sqrt(np.maximum(room, 0)) * own.sine, -along, own.run - along)
        room -= offset * offset
        heights = own.z + (along + offset) * own.gradient
        holding = np.where(room > -1e-6 * radius, heights + np.sqrt(np.abs(room)), -np.inf).argmax(axis=0)
        on_face: Bools = (inward >= own.lean).all(axis=0) & (own.up > _UPRIGHT)
        contact[sloped] = np.where(on_face, contact[sloped], heights[holding, np.arange(len(sloped))])
    normal = np.clip((centre - contact) / radius, 0, 1)
    held = np.where(1 - normal * normal <= PERCH * PERCH, np.maximum(normal, up), normal)
    return contact, held, np.abs(normal - up) <= 0.01


class _Intervals:
    """Collects intervals. Unless the tiles are too tall for it, those whose tops share a bin merge as they come."""

    def __init__(self, columns: int, size: float, bins: int) -> None:
        self._size, self._bins = size, bins if bins <= MAX_BINS else 0
        self._top = np.full(columns * self._bins, -np.inf, np.float32)
        self._bottom, self._triangle = -self._top, np.zeros(len(self._top), np.int32)
        self._parts = [(self._triangle[:0], self._top[:0], self._top[:0], self._triangle[:0])]

    def add(self, column: Ints, top: Floats, bottom: Floats, triangles: Ints) -> None:
        """The arrays cycle through `triangles`."""
        met = np.flatnonzero(top >= bottom)
        column, top, bottom = column.take(met), top.take(met), bottom.take(met)
        if not self._bins:
            self._parts.append((column, top, bottom, triangles[met % len(triangles)]))  # type: ignore[arg-type]
            return
        key = (column * self._bins + (top * np.float32(1 / self._size)).astype(np.int32)).astype(np.intp)
        lower = np.flatnonzero(bottom < self._bottom.take(key))
        np.minimum.at(self._bottom, key.take(lower), bottom.take(lower))
        higher = np.flatnonzero(top > self._top.take(key))
        key, top = key.take(higher), top.take(higher)
        np.maximum.at(self._top, key, top)
        best = np.flatnonzero(top == self._top.take(key))
        self._triangle[key.take(best)] = triangles.take(met.take(higher.take(best)) % len(triangles))

    def sorted(self) -> tuple[Ints, Floats, Floats, Ints]:
        """Column, top, bottom and triangle, in order of column and top."""
        if self._bins:
            key = np.flatnonzero(self._top > -np.inf)
            return key // self._bins, self._top[key], self._bottom[key], self._triangle[key]
        column, top, bottom, triangle = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((top, column))
        return column[order].astype(np.intp), top[order], bottom[order], triangle[order]
