"""Columns on a square lattice, with the spans in which the feet are free. It is built tile by tile, as it is needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints, chunks, components, max_by_group, run_starts, weighted_chunks
from ..tasks import Work
from .ground import Ground
from .player import Player
from .spans import MAX_BINS, Spans, bin_height, free_spans

CELLS_PER_RADIUS, SIDE = 3, 32  # Of the walk's own lattice, whose tiles have SIDE columns each way.
HALF_DIAGONAL = 0.5**0.5  # In cells: no point is farther from a column.
WAYS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
ROUNDING = 2e-4  # Metres: heights that differ by less are the same.
_HALF = 1 << 30
_TILES_AT_ONCE, _COLUMNS_AT_ONCE, _BINS_AT_ONCE, _FACES_AT_ONCE = 256, 64_000, 3_000_000, 16_000


def pack(cells: Ints) -> Ints:
    """One number for each pair of integers, (..., 2)."""
    keys: Ints = (cells[..., 0].astype(np.int64) + _HALF << 31) + cells[..., 1] + _HALF
    return keys


def unpack(keys: Ints) -> Ints:
    return np.stack([(keys >> 31) - _HALF, (keys & 2 * _HALF - 1) - _HALF], axis=-1)


def square(reach: int) -> Ints:
    """The offsets, (k, 2), of up to `reach` along each axis."""
    offsets: Ints = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    return offsets


def dilated(cells: Ints, reach: int) -> Ints:
    """Each cell, (n, 2), that is within `reach` of one of these, once."""
    return unpack(np.unique(pack(unpack(np.unique(pack(cells)))[:, None] + square(reach))))


def lookup(keys: Ints, wanted: Ints) -> Ints:
    """The place of each wanted key among sorted ones, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)


def most_central(points: Floats) -> int:
    return int(np.square(points - points.mean(axis=0)).sum(axis=1).round(6).argmin())


def touching(blocks: Ints, labels: Ints | None = None) -> Ints:
    """A label for each block, (n, 3), that it shares with its 26 neighbours and with those of the same `labels`."""
    blocks = blocks - blocks.min(axis=0, initial=1 << 40) + 1
    strides = np.cumprod([1, *(blocks.max(axis=0, initial=0)[:2] + 2)])
    keys, number = np.unique(blocks @ strides, return_inverse=True)
    others = lookup(keys, keys[:, None] + (np.indices((3, 3, 3)).reshape(3, -1).T[:13] - 1) @ strides)
    first, side = np.nonzero(others >= 0)
    second = others[first, side]
    if labels is not None:
        _, one, same = np.unique(labels, return_index=True, return_inverse=True)
        first, second = np.append(first, number), np.append(second, number[one[same]])
    return components(len(keys), first, second)[number]


def with_room(array: NDArray[Any], count: int, fill: float = 0) -> NDArray[Any]:
    """The array, or a longer copy, with at least `count` places on its last axis."""
    if array.shape[-1] >= count:
        return array
    longer = np.full((*array.shape[:-1], count + count // 3), fill, dtype=array.dtype)
    longer[..., : array.shape[-1]] = array
    return longer


class Lattice:
    """Column (i, j) stands at `cell * (i, j)`. A node is one span of a column, for a capsule of this size.

    The nodes of a column are numbered upward, from one that has no floor: the void. The arrays, which `Spans`
    describes, have spare places at their ends that read as void.
    """

    def __init__(self, ground: Ground, cell: float, side: int, radius: float, height: float) -> None:
        self.ground, self.cell, self.side, self.radius, self.height = ground, cell, side, radius, height
        self.count = 0
        self.tiles: Ints = np.zeros((0, 2), np.intp)
        self._keys: Ints = np.zeros(0, np.int64)
        self._order: Ints = np.zeros(0, np.intp)
        self.beside: Ints = np.zeros((4, 0), np.int32)  # The next column in each of `WAYS`, or -1.
        self.last: Ints = np.zeros(0, np.int32)  # Each column's highest node.
        self.on_face: Bools = np.zeros(0, dtype=bool)
        self.column, self.body = np.zeros((2, 0), np.int32)
        self.floor, self.ceiling, self.contact, self.up = np.full((4, 1), -np.inf, np.float32)

    @property
    def area(self) -> float:
        return len(self.tiles) * (self.side * self.cell) ** 2

    def tile_at(self, tiles: Ints) -> Ints:
        places = lookup(self._keys, pack(tiles))
        return np.where(places < 0, -1, self._order[places]) if len(self._keys) else places

    def column_at(self, cells: Ints) -> Ints:
        tiles, within = np.divmod(cells, self.side)
        tile = self.tile_at(tiles)
        return np.where(tile < 0, -1, (tile * self.side + within[..., 0]) * self.side + within[..., 1])

    def cells(self, nodes: Ints) -> Ints:
        tile, within = np.divmod(self.column[nodes], self.side * self.side)
        cells: Ints = self.tiles[tile] * self.side + np.stack(np.divmod(within, self.side), axis=-1)
        return cells

    def tiles_of(self, nodes: Ints) -> Ints:
        tiles: Ints = self.tiles[np.unique(self.column[nodes] // self.side**2)]
        return tiles

    def feet(self, nodes: Ints) -> Floats:
        return np.concatenate([self.cells(nodes) * self.cell, self.floor[nodes][..., None]], axis=-1)

    def find(self, columns: Ints, heights: Floats) -> Ints:
        """In each column, the highest node whose floor is at or below the height."""
        nodes = self.last.take(columns).astype(np.intp)
        rows = np.flatnonzero(self.floor.take(nodes) > heights)
        while len(rows):
            nodes[rows] -= 1
            rows = rows[self.floor.take(nodes[rows]) > heights[rows]]
        return nodes

    def is_void(self, nodes: Ints) -> Bools:
        void: Bools = self.floor.take(nodes) == -np.inf
        return void

    def top(self, nodes: Ints, player: Player) -> Floats:
        """The highest that this player's feet can be."""
        top: Floats = self.ceiling.take(nodes) - np.float32(player.height - self.height - ROUNDING)
        return top

    def fits(self, nodes: Ints, player: Player) -> Bools:
        return self.top(nodes, player) >= self.floor.take(nodes)

    def stands(self, nodes: Ints, player: Player) -> Bools:
        stands: Bools = (self.up.take(nodes) >= player.least_up) & self.fits(nodes, player)
        return stands

    def contact_up(self, nodes: Ints) -> Floats:
        """The upward part of the contact's normal. On an edge it is less than that of the face stood on."""
        up: Floats = 1 + (self.floor.take(nodes) - self.contact.take(nodes)) / self.radius
        return up

    def add(self, tiles: Ints, highest: Floats | None = None) -> Work[None]:
        """Build those of these tiles, (n, 2), that are missing. The feet then get no higher in each than `highest`."""
        keys, number = np.unique(pack(tiles), return_inverse=True)
        limits = np.full(len(keys), np.inf) if highest is None else max_by_group(number, highest, len(keys))
        new = np.flatnonzero(lookup(self._keys, keys) < 0)
        first = len(self.tiles)
        for part in chunks(len(new), min(_COLUMNS_AT_ONCE // self.side**2 + 1, _TILES_AT_ONCE)):
            yield from self._build(unpack(keys[new[part]]), limits[new[part]])
        if len(new):
            keys = pack(self.tiles)
            self._order = np.argsort(keys)
            self._keys = keys[self._order]
            self._join(np.arange(first, len(self.tiles)))

    def _build(self, tiles: Ints, highest: Floats) -> Work[None]:
        ground, radius, count = self.ground, self.radius, len(tiles)
        origins = np.column_stack([tiles * (self.side * self.cell), np.full(count, ground.low[2] - 1)])
        high = origins + (self.side - 1) * self.cell + radius
        high[:, 2] = np.clip(highest + self.height, origins[:, 2], ground.high[2] + 1)
        tile, body, corners = ground.triangles(origins - radius, high)
        yield
        origins[:, 2], tall = 0, np.zeros(count)
        if len(starts := run_starts(tile)):
            origins[tile[starts], 2] = np.minimum.reduceat(corners[2].min(axis=0), starts) - radius
            tall[tile[starts]] = np.maximum.reduceat(corners[2].max(axis=0), starts) - origins[tile[starts], 2]
        corners -= origins.T.take(tile, axis=1)[:, None]
        bounds = np.searchsorted(tile, np.arange(count + 1))
        bins = min(tall.max() / bin_height(radius, self.height) + 3, MAX_BINS) * self.side**2
        weights = np.diff(bounds) + int(bins * _FACES_AT_ONCE / _BINS_AT_ONCE)
        for part in weighted_chunks(weights, _FACES_AT_ONCE):
            own = slice(bounds[part.start], bounds[part.stop])
            spans = yield from free_spans(
                corners[..., own], tile[own] - part.start, len(tiles[part]), self.side, self.cell, radius, self.height
            )
            self._append(tiles[part], spans, np.append(body[own], -1), origins[part, 2], highest[part])

    def _append(self, tiles: Ints, spans: Spans, bodies: Ints, base: Floats, highest: Floats) -> None:
        area = self.side**2
        tile, first = spans.column // area, len(self.tiles) * area
        rows, base = slice(self.count, self.count + len(spans)), base.astype(np.float32)[tile]
        for name in "floor", "ceiling", "contact", "up":
            setattr(self, name, with_room(getattr(self, name), rows.stop + 1, -np.inf))
        self.column, self.body = with_room(self.column, rows.stop), with_room(self.body, rows.stop)
        self.floor[rows], self.contact[rows], self.up[rows] = spans.floor + base, spans.contact + base, spans.up
        self.ceiling[rows] = np.minimum(spans.ceiling + base, highest.astype(np.float32)[tile])
        self.column[rows], self.body[rows] = spans.column + first, bodies[spans.face]
        self.on_face = with_room(self.on_face, rows.stop)
        self.on_face[rows] = spans.on_face
        self.tiles = np.concatenate([self.tiles, tiles])
        self.last = with_room(self.last, len(self.tiles) * area)
        self.last[first : len(self.tiles) * area] = np.append(run_starts(spans.column)[1:], len(spans)) + self.count - 1
        self.count = rows.stop

    def _join(self, new: Ints) -> None:
        side, area = self.side, self.side**2
        self.beside = with_room(self.beside, len(self.tiles) * area)
        own, line = slice(new[0] * area, (new[-1] + 1) * area), np.arange(side)
        rims = (side - 1) * side + line, line * side + side - 1, line, line * side
        for way, (di, dj) in enumerate(WAYS.tolist()):
            self.beside[way, own] = np.arange(own.start, own.stop) + di * side + dj
        for way in range(4):
            other, back = self.tile_at(self.tiles[new] + WAYS[way]), (way + 2) % 4
            here, there = new[:, None] * area + rims[way], other[:, None] * area + rims[back]
            self.beside[way, here] = np.where(other[:, None] < 0, -1, there)
            self.beside[back, there[other >= 0]] = here[other >= 0]
