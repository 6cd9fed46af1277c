"""The boundary of a mesh: which open edges are hairline seams, T-junctions or fins, and which are the rims of holes."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    components,
    hash_rows,
    mask_of,
    max_by_group,
    run_starts,
    sort_keys,
    unique_inverse,
)
from ..base.tolerances import GRID_SHIFT, HAIRLINE, HAIRLINE_FRACTIONS, resolution
from ..base.vectors import cross, dot, length, ratio, unit
from ..bvh.broad_phase import candidate_pairs

NEXT = [1, 2, 0]
_DIRECTION_STEPS = 32  # Edges from one vertex that round alike in this many steps to a unit run along each other.
_FLAT_PATCH = 0.9  # A patch whose area vector is this fraction of its area is flat, as fins and inner faces are.
_SLIT = 1e-5  # A hole with less area than this fraction of its radius squared is as good as shut.
_MOST_FINS = 3  # On one edge.


@dataclass(frozen=True)
class Edges:
    """Side `3 * t + k` is edge k of triangle t. An edge has one side for each triangle that uses it."""

    tails: Ints  # Of each side.
    heads: Ints
    sides: Ints  # In an order that puts those of one edge together.
    starts: Ints  # Where each edge's sides start in that order.
    uses: Ints

    @classmethod
    def of(cls, corners: Ints, vertex_count: int) -> Edges:
        tails, heads = corners.T.ravel(), corners[NEXT].T.ravel()
        sides, keys = sort_keys(np.minimum(tails, heads) * vertex_count + np.maximum(tails, heads))
        starts = run_starts(keys)
        return cls(tails, heads, sides, starts, np.diff(starts, append=len(sides)))

    def loose(self, chosen: Bools) -> LooseSides:
        """The sides of the chosen edges."""
        sides = self.sides[np.repeat(chosen, self.uses)] if chosen.any() else self.sides[:0]
        sides = sides[self.tails[sides] != self.heads[sides]]
        tails, heads = self.tails[sides], self.heads[sides]
        signs = np.where(tails < heads, 1, -1)
        return LooseSides(sides // 3, np.minimum(tails, heads), np.maximum(tails, heads), signs)


class LooseSides:
    """Sides that may be on a boundary, edge by edge. `sign` is 1 from vertex `low` to `high`, and -1 back."""

    def __init__(self, triangle: Ints, low: Ints, high: Ints, sign: Ints) -> None:
        self.triangle, self.low, self.high, self.sign = triangle, low, high, sign
        self.first = np.union1d(run_starts(low), run_starts(high))  # Each edge's first side.
        self.uses = np.diff(self.first, append=len(low))
        self.edge = np.repeat(np.arange(len(self.first)), self.uses)

    def among(self, chosen: Bools) -> LooseSides:
        return LooseSides(self.triangle[chosen], self.low[chosen], self.high[chosen], self.sign[chosen])

    def turned(self, flipped: Bools) -> LooseSides:
        """As they run once the `flipped` triangles are turned over."""
        turned = copy(self)
        turned.sign = np.where(flipped[self.triangle], -self.sign, self.sign)
        return turned

    def net(self) -> Ints:
        """For each edge, by how many its sides fail to cancel: it is on the boundary unless this is zero."""
        return np.bincount(self.edge, self.sign, len(self.first)).astype(np.intp)


@dataclass(frozen=True)
class Rims(Table):
    """The edges around holes, hole by hole. The triangles (apex, head, tail) cap a hole with a fan."""

    shell: Ints
    fan: Ints  # (3, m) Those three vertices.

    def measure(self, vertices: Floats, origins: Floats) -> tuple[Floats, Floats, Bools]:
        """For each shell, what its caps add to its volume about its origin, and about the area of its holes.

        Also gives which edges are around a real hole, and not a slit.
        """
        count = origins.shape[1]
        if not len(self):
            return np.zeros(count), np.zeros(count), np.zeros(0, dtype=bool)
        corners, starts = vertices.take(self.fan, axis=1), hole_starts(self.shell, self.fan[0])
        areas = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
        volume = np.bincount(self.shell, dot(corners[:, 0] - origins[:, self.shell], areas), count) / 3

        # Signed areas cancel along a slit, as they should, but also between the two ends of a tube that is slit from
        # end to end. Their moments do not. Less its trace, that tensor depends on the rim alone, and not on the fan.
        counts = np.diff(starts, append=len(self))
        corners -= np.repeat(np.add.reduceat(corners[:, 1], starts, axis=1) / counts, counts, axis=1)[:, None]
        moments = np.add.reduceat(areas[:, None] * corners.mean(axis=1), starts, axis=2)
        moments -= np.eye(3)[:, :, None] * np.trace(moments) / 3
        radius = np.maximum.reduceat(length(corners[:, 1]), starts)
        sizes = np.maximum(length(np.add.reduceat(areas, starts, axis=1)), ratio(length(length(moments)), radius))
        holes = np.bincount(self.shell[starts], sizes, count).astype(np.float64)
        return volume, holes, np.repeat(sizes > _SLIT * radius**2, counts)


def hole_starts(owner: Ints, apex: Ints) -> Ints:
    """Where each hole starts among rim edges that are grouped by `owner`."""
    return np.union1d(run_starts(owner), run_starts(apex))


def hairline_weld(vertices: Floats, owners: Ints, edges: Edges) -> Ints:
    """For each vertex, the lowest one that open edges miss it by a hair at. No vertex is moved."""
    count, sides = vertices.shape[1], edges.sides[edges.starts[edges.uses & 1 == 1]]
    if not len(sides):
        return np.arange(count)
    ends = np.concatenate([edges.tails[sides], edges.heads[sides]])
    lengths = length(vertices[:, edges.heads[sides]] - vertices[:, edges.tails[sides]])
    shortest = -max_by_group(ends, -np.tile(lengths, 2), count)
    chosen = np.flatnonzero(np.isfinite(shortest))
    points, owners = vertices.take(chosen, axis=1), owners[chosen]
    radius = np.clip(HAIRLINE, *np.outer(HAIRLINE_FRACTIONS, shortest[chosen]))
    radius = np.maximum(radius, resolution(np.abs(points).max(axis=0)))

    # Each mesh is scaled into a cell of its own along x, so that one search serves them all.
    size = max_by_group(owners, np.abs(points).max(axis=0) + radius, owners[-1] + 1)[owners]
    spread, halves = (points / size).T, (radius / size)[:, None] / 2
    spread[:, 0] += 3 * owners
    lowest = np.arange(count)
    for first, second in candidate_pairs(spread - halves, spread + halves):
        near = length(points[:, first] - points[:, second]) <= np.minimum(radius[first], radius[second])
        np.minimum.at(lowest, chosen[second[near]], chosen[first[near]])
    moved = np.flatnonzero(lowest != np.arange(count))
    return components(count, moved, lowest[moved])


def direction_cells(vectors: Floats) -> Floats:
    """Keys, (3, m), that are equal for vectors which point the same way."""
    cells: Floats = np.floor(unit(vectors) * _DIRECTION_STEPS + GRID_SHIFT)
    return cells


def t_junctions(vertices: Floats, loose: LooseSides) -> Ints:
    """Pairs of triangles, (2, k), whose open edges leave one vertex along each other."""
    sides = loose.first[loose.uses & 1 == 1]
    ends, triangles = np.concatenate([loose.low[sides], loose.high[sides]]), np.tile(loose.triangle[sides], 2)
    along = vertices[:, loose.high[sides]] - vertices[:, loose.low[sides]]
    leaders, key = unique_inverse(hash_rows(ends, *direction_cells(np.hstack([along, -along]))))
    return np.array([triangles, triangles[leaders][key]])


def surplus_triangles(loose: LooseSides, patch: Ints, normals: Floats, areas: Floats) -> Bools:
    """The fins and inner faces: patches that hang on an edge of three or more faces, and only add to the boundary.

    `patch` labels the triangles that edges of two faces connect. Of rivals on one edge the flat or smaller one goes.
    """
    count = len(patch)
    gone = np.zeros(count, dtype=bool)
    if not (loose.uses > 2).any():
        return gone
    area = np.bincount(patch, areas, count)
    flat = length(np.array([np.bincount(patch, normal, count) for normal in normals])) > _FLAT_PATCH * area
    preference = np.argsort(np.lexsort((-area, flat))).astype(np.float64)
    for _ in range(_MOST_FINS):
        leaders, place = unique_inverse(loose.edge * count + patch[loose.triangle])
        edge, own, own_net = loose.edge[leaders], patch[loose.triangle[leaders]], np.bincount(place, loose.sign)
        needed = mask_of(own[(own_net != 0) & (own_net * loose.net()[edge] <= 0)], count)
        rivals = (own_net != 0) & (loose.uses[edge] > 2) & ~needed[own]
        edge, own = edge[rivals], own[rivals]
        beaten = preference[own] < max_by_group(edge, preference[own], len(loose.first))[edge]
        gone |= mask_of(own, count) & ~mask_of(own[beaten], count)
        loose = loose.among(~gone[patch[loose.triangle]])
    return gone[patch]


def find_rims(loose: LooseSides, shell: Ints, vertex_count: int) -> Rims:
    """The edges whose sides do not cancel, grouped into the connected rims of each shell."""
    net = loose.net()
    sides, rising = (np.repeat(each, np.abs(net)) for each in (loose.first, net > 0))
    ends = np.where(rising, [loose.high[sides], loose.low[sides]], [loose.low[sides], loose.high[sides]])
    owner = shell[loose.triangle[sides]]
    leaders, nodes = unique_inverse((owner * vertex_count + ends).ravel())
    hole = components(len(leaders), *nodes.reshape(2, -1))[nodes[: len(sides)]]
    return Rims(owner, np.vstack([ends.ravel()[leaders[hole]], ends]))[np.argsort(hole, kind="stable")]
