"""Where a ball on a vertical line meets triangles, by the drop-cutter tests of machining with a ball-nosed tool.

Triangles that are grown by the ball are a prism on each face, and a capsule around each edge. A line passes through
either in one interval. The tests are made on rectangles of columns, where most of their terms are linear.
"""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, columns
from ..base.vectors import cross, dot, length, ratio
from .player import PERCH

FLATTER_WINS = 1e-3  # Metres. Of the faces that share the edge that holds the capsule, the flattest is stood on.
_UPRIGHT = 1e-4  # The sine within which an edge or a face counts as vertical.
_OVERLAP = 2e-5  # Metres by which a prism is wider than its face, so that no line slips between two in one plane.
_SLIVER = 5e-3  # Metres. A narrower face is left to its edges, since rounding would draw out the tips of its prism.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53], np.uint64)
_NEXT = [1, 2, 0]


@dataclass(frozen=True)
class Edges(Table):
    """Each has the flattest of its faces. An upright one is a point at its top, with a `drop`."""

    start: Floats  # (3, n)
    along: Floats  # (2, n) Its direction, seen from above,
    run: Floats  # and its length.
    gradient: Floats
    drop: Floats
    face: Ints
    up: Floats

    @classmethod
    def of(cls, start: Floats, side: Floats, face: Ints, up: Floats) -> "Edges":
        run = np.sqrt(side[0] * side[0] + side[1] * side[1])
        upright = run <= _UPRIGHT * np.abs(side[2])
        along, rise = side * (~upright / (run + upright)), side[2] * upright
        along[0] += upright
        start = np.array([start[0], start[1], start[2] + np.maximum(rise, 0)])
        return cls(start, along[:2], run * ~upright, along[2], np.abs(rise), face, up)

    @property
    def sine(self) -> Floats:
        sine: Floats = self.gradient / np.sqrt(1 + self.gradient * self.gradient) * (1 - 1e-6)
        return sine

    def offsets(self, points: Floats) -> tuple[Floats, Floats]:
        """How far each point, (2, n), is along its edge, and to the left of it."""
        x, y = points - self.start[:2]
        return x * self.along[0] + y * self.along[1], y * self.along[0] - x * self.along[1]

    def boxes(self, radius: float) -> tuple[Floats, Floats]:
        """The corners, (2, n), of what the ball can touch each edge from, seen from above."""
        start, end = self.start[:2], self.start[:2] + self.along * self.run
        return np.minimum(start, end) - radius, np.maximum(start, end) + radius

    def may_meet(self, centres: Floats, halves: Floats, radius: float) -> Bools:
        """Whether the ball can touch each edge from a rectangle that is within its box."""
        near: Bools = np.abs(self.offsets(centres)[1]) <= radius + (np.abs(self.along[::-1]) * halves).sum(axis=0)
        return near

    def heights(self, origins: Floats, grid: Floats, radius: float) -> tuple[Ints, Floats, Floats]:
        """The tests, of (m, n), in which the ball meets the edge, and its highest and lowest centre.

        `grid`, (m, 3), is 1 and the offsets from each edge's origin, so a product with it is a linear function.
        """
        (x, y), gradient, (along, aside), bonus = (
            self.along,
            self.gradient,
            self.offsets(origins),
            FLATTER_WINS * self.up,
        )
        room, behind, ahead, level = grid @ np.array(
            [
                (aside, -y, x),
                (-along, -x, -y),
                (self.run - along, -x, -y),
                (self.start[2] + bonus + along * gradient, x * gradient, y * gradient),
            ],
            dtype=np.float32,
        )
        slope, sine, drop = np.array([gradient, self.sine, self.drop + bonus], dtype=np.float32)
        np.subtract(np.float32(radius * radius), np.square(room, out=room), out=room)
        with np.errstate(invalid="ignore"):
            top, rise = np.sqrt(room), np.empty_like(room)
            top *= sine
            bottom = -top
            # Each is first the offset along the edge to the point that is touched.
            for ends, move in (top, np.add), (bottom, np.subtract):
                np.minimum(np.maximum(ends, behind, out=ends), ahead, out=ends)
                np.sqrt(np.subtract(room, np.square(ends, out=rise), out=rise), out=rise)
                ends *= slope
                ends += level
                move(ends, rise, out=ends)
        bottom -= drop
        met = np.flatnonzero(top >= bottom)
        return met, top.take(met), bottom.take(met)


@dataclass(frozen=True)
class Faces(Table):
    corners: Floats  # (3, 3, n)
    normal: Floats  # (3, n) Upward, or zero where there is no area.
    inward: Floats  # (3, 3, n) In the plane, from the edge that begins at each corner.
    overlap: Floats  # Less for a narrow face, whose tip would grow long, and zero for a sliver.
    face: Ints

    @classmethod
    def of(cls, corners: Floats) -> "Faces":
        sides = corners.take(_NEXT, axis=1) - corners
        normal, lengths = cross(sides[:, 0], sides[:, 1]), length(sides)
        area = length(normal)
        normal *= ratio(np.ones_like(area), area)
        inward = cross(normal[:, None], sides) / (lengths + 1e-300)
        width = ratio(area, longest := lengths.max(axis=0))
        overlap = np.minimum(_OVERLAP, 3e-4 * ratio(width, longest)) * (width > _SLIVER)
        return cls(corners, normal * np.copysign(1, normal[2]), inward, overlap, np.arange(len(area)))

    @property
    def up(self) -> Floats:
        up: Floats = self.normal[2]
        return up

    def edges(self, group: Ints, tested: Bools) -> Edges:
        """Those that faces of one group share come once, or not at all where two `tested` faces go on in one plane."""
        count, bits = len(self), (self.corners + 0.0).view(np.uint64)
        names = group.astype(np.uint64) * _MIXERS[3]
        for axis in range(3):
            names = (names ^ bits[axis]) * _MIXERS[axis]
            names ^= names >> np.uint64(29)
        keys, own = (names + names[_NEXT]).ravel(), np.arange(3 * count)
        # A hash table. An edge that loses its slot to another is merely tested once for each face.
        size = (8 * len(keys)).bit_length()
        slots, table = (keys >> np.uint64(64 - size)).astype(np.intp), np.empty(1 << size, np.int32)
        table[slots] = own
        first = table.take(slots).astype(np.intp)
        kept = (keys.take(first) != keys) | (first == own)
        copies = np.flatnonzero(~kept)
        first, inward = first.take(copies), (self.inward * (tested & (self.overlap == _OVERLAP))).reshape(3, -1)
        kept[first[dot(inward.take(first, axis=1), inward.take(copies, axis=1)) < 5e-9 - 1]] = False
        face, up = np.tile(self.face, 3), np.tile(self.up, 3)
        first, copies = columns(np.flatnonzero(up.take(copies) > up.take(first)), first, copies)
        np.maximum.at(up, first, up.take(copies))
        flattest = up.take(copies) == up.take(first)
        face[first[flattest]] = face[copies[flattest]]
        own, points = np.flatnonzero(kept), self.corners.reshape(3, -1)
        start = points.take(own, axis=1)
        return Edges.of(start, points.take(own + count, axis=1, mode="wrap") - start, face.take(own), up.take(own))

    def needed(self, axis: float) -> Bools:
        """Which add anything to their edges. An upright face that is no taller than the capsule's axis does not."""
        needed: Bools = (self.overlap > 0) & ((self.up > _UPRIGHT) | (np.ptp(self.corners[2], axis=0) > axis))
        return needed

    def boxes(self, radius: float) -> tuple[Floats, Floats]:
        """As `Edges.boxes`."""
        reach = radius * np.abs(self.normal[:2]) + _OVERLAP
        return self.corners[:2].min(axis=1) - reach, self.corners[:2].max(axis=1) + reach

    def may_meet(self, centres: Floats, halves: Floats, radius: float) -> Bools:
        """As `Edges.may_meet`: no edge has the rectangle on one side and the prism on the other."""
        x, y = self.corners[:2].take(_NEXT, axis=1) - self.corners[:2]
        sides = [
            (points[1] - self.corners[1]) * x - (points[0] - self.corners[0]) * y
            for points in (centres, self.corners[:, [2, 0, 1]])
        ]
        reach = np.abs(y) * halves[0] + np.abs(x) * halves[1] + (np.abs(x) + np.abs(y)) * _OVERLAP
        reach += radius * np.abs(self.normal[1] * x - self.normal[0] * y)
        near: Bools = (
            (sides[0] >= np.minimum(sides[1], 0) - reach) & (sides[0] <= np.maximum(sides[1], 0) + reach)
        ).all(axis=0)
        return near

    def heights(self, origins: Floats, grid: Floats, radius: float) -> tuple[Ints, Floats, Floats]:
        """As `Edges.heights`, by clipping the line to the prism's five planes."""
        (x, y), z = origins[:, None] - self.corners[:2], self.corners[2]
        (nx, ny), steep = self.normal[:2], 1 / np.maximum(self.up, 1e-9)
        level, per_x, per_y = z[0] - (x[0] * nx + y[0] * ny) * steep, -nx * steep, -ny * steep
        ends = [(level + radius * steep, per_x, per_y), (level - radius * steep, per_x, per_y)]
        top, bottom = grid @ np.array(ends, dtype=np.float32)
        nx, ny, nz = self.inward
        steep = -1 / np.copysign(np.maximum(np.abs(nz), 1e-9), nz)
        sides = np.array([z + (x * nx + y * ny + self.overlap) * steep, nx * steep, ny * steep], dtype=np.float32)
        below = steep < 0
        for side, is_below in zip(sides.swapaxes(0, 1), below, strict=True):
            for heights, tighter, idle, far in (
                (top, np.minimum, is_below, 1e30),
                (bottom, np.maximum, ~is_below, -1e30),
            ):
                plane = side.copy()
                plane[0] += idle * np.float32(far)
                tighter(heights, grid @ plane, out=heights)
        met = np.flatnonzero(top >= bottom)
        top += (FLATTER_WINS * self.up).astype(np.float32)
        return met, top.take(met), bottom.take(met)

    def contacts(self, rows: Ints, points: Floats, centre: Floats, radius: float) -> tuple[Floats, Floats, Bools]:
        """The `contact`, `up` and `on_face` of `Spans`, for balls that rest on these faces over points, (2, n)."""
        up = self.up.take(rows)
        contact = np.where(up > 1 - 1e-12, self.corners[2, 0].take(rows), centre - radius * up)
        if len(sloped := np.flatnonzero(up <= 1 - 1e-12)):
            own, points = self[rows[sloped]], points.take(sloped, axis=1)
            edges = Edges.of(own.corners, own.corners.take(_NEXT, axis=1) - own.corners, own.face, own.up)
            along, aside = edges.offsets(points[:, None])
            room = radius * radius - aside * aside
            offset = np.clip(np.sqrt(np.maximum(room, 0)) * edges.sine, -along, edges.run - along)
            room -= offset * offset
            heights = edges.start[2] + (along + offset) * edges.gradient
            holding = np.where(room > -1e-6 * radius, heights + np.sqrt(np.abs(room)), -np.inf).argmax(axis=0)
            within = dot(np.array([*points, centre[sloped]])[:, None] - own.corners, own.inward) >= -2 * _OVERLAP
            on_face = within.all(axis=0) & (own.up > _UPRIGHT)
            contact[sloped] = np.where(on_face, contact[sloped], heights[holding, np.arange(len(sloped))])
        normal = np.clip((centre - contact) / radius, 0, 1)
        held = np.where(1 - normal * normal <= PERCH * PERCH, np.maximum(normal, up), normal)
        return contact, held, np.abs(normal - up) <= 0.01
