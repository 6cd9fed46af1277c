"""Which loose parts are pieces of floor, wall or ceiling, and their outlines: silhouette edges, seen face on."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Table, expand, hash_rows, offsets, unique_inverse
from ...base.tolerances import GRID_SHIFT
from ...base.vectors import cross, dot, length, mul, perpendicular, unit
from ...bvh.broad_phase import candidate_pairs
from ...mesh.instances import MeshInstances
from ...mesh.store import MeshStore
from ...mesh.topology import NEXT
from ...shapes import Mesh

PIECE_SIZE = 1.75  # Metres in two directions: a 2 m module, less what its posts and bevels take.
_SOLID_FRACTION, _AMPLE_AREA = 0.45, 8.0  # A piece fills this much of its rectangle, or has this many square metres.
_PLUMB, _MAIN_SHARE = np.radians(1.5), 0.25
_MAX_FACINGS = 12
_CONE = np.cos(np.radians(25))  # Faces within this of one direction are seen face on together.
_NORMAL_CELL = 0.02
_FLAT_FRACTION = 0.25  # So much of a cone's area lies in one plane's direction, unless it is a landscape or a boulder.
_LANDSCAPE_FRACTION = 0.5  # And so much of a landscape lies in one cone.
_EDGE_ON = 0.05  # The cosine below which a face is seen edge on.
_HEAP = 3
_TURNS = np.radians(np.arange(0, 180, 15))


@dataclass(frozen=True)
class Facings(Table):
    """The directions in which a mesh has much flat surface, in its own frame."""

    normal: Floats
    area: Floats  # As seen from the side that shows more.
    share: Floats  # Of the whole surface, on both sides.
    spans: Floats  # (3, k, n) Vectors across that surface, in k directions that go half way round.
    edge_count: Ints


@dataclass(frozen=True)
class Outlines(Table):
    """Edges of pieces in the world, each with the direction from which it is part of a silhouette."""

    piece: Ints
    facing: Ints  # Unique within the piece.
    ends: Floats  # (3, 2, m)
    normal: Floats  # Unit, and square to the face. Its sign means nothing.
    outward: Floats  # Unit, square to the normal and the edge, and away from the face.


_known: WeakKeyDictionary[Mesh, tuple[Facings, Floats]] = WeakKeyDictionary()


class Pieces:
    """Some placed meshes, with the facings of each that are large enough at its scale."""

    def __init__(self, instances: MeshInstances, heaped: Bools) -> None:
        """Those that are `heaped`, like the leaves of a tree, are pieces only where they are plumb or level."""
        self.instances, store = instances, instances.store
        numbers, own = np.unique(instances.mesh, return_inverse=True)
        tables, edges = zip(*(_facings_of(store, number) for number in numbers.tolist()), strict=True)
        self._facings, self._edges = Facings.joined(tables), np.concatenate(edges, axis=2)
        counts = np.array([len(each) for each in tables])
        row, facing = expand(offsets(counts)[own], counts[own])
        linear = instances.linear.take(row, axis=2)
        normals = np.einsum("ijn,in->jn", instances.inverse.take(row, axis=2), self._facings.normal[:, facing])
        stretch = np.abs(dot(linear[:, 0], cross(linear[:, 1], linear[:, 2]))) * length(normals)
        area, spans = self._facings.area[facing] * stretch, length(mul(linear, self._facings.spans[:, :, facing]))
        rectangle = (spans * np.roll(spans, len(_TURNS) // 2, axis=0)).min(axis=0)
        large = (spans.min(axis=0) >= PIECE_SIZE) & (area >= np.minimum(_SOLID_FRACTION * rectangle, _AMPLE_AREA))
        # The facets of a boulder or a tree's crown are flat too, but each is a small part of it, and lies askew.
        normals = unit(normals)
        upright = (np.abs(normals[2]) > np.cos(_PLUMB)) | (np.abs(normals[2]) < np.sin(_PLUMB))
        large &= upright | (self._facings.share[facing] >= _MAIN_SHARE) & ~heaped[row]
        self._facing, self._normals = facing[large], normals[:, large]
        self._counts = np.bincount(row[large], minlength=len(instances))
        self.is_piece = self._counts > 0
        weights = self._facings.edge_count[self._facing]
        self.edge_counts = np.bincount(row[large], weights, len(instances)).astype(np.intp)

    def outlines(self, rows: Ints) -> Outlines:
        """Of these rows; `piece` is a place in `rows`."""
        piece, placed = expand(offsets(self._counts)[rows], self._counts[rows])
        counts, facing = self._facings.edge_count, self._facing[placed]
        owner, edge = expand(offsets(counts)[facing], counts[facing])
        piece, normal = piece[owner], self._normals[:, placed[owner]]
        corners = self.instances.to_world(rows[piece], self._edges[:, :, edge])
        outward = unit(cross(corners[:, 1] - corners[:, 0], normal))
        outward *= -np.sign(dot(outward, corners[:, 2] - corners[:, 0]))
        return Outlines(piece, facing[owner], corners[:, :2], normal, outward)[length(outward) > 0]


def are_heaped(low: Floats, high: Floats) -> Bools:
    """Which of these boxes, (n, 3), reach the middle of several others of about their size."""
    sizes, middles, counts = length((high - low).T), (low + high) / 2, np.zeros(len(low), dtype=np.intp)
    for pairs in candidate_pairs(low, high) if len(low) > _HEAP else ():
        own, other = np.hstack([pairs, pairs[::-1]])
        holds = ((low[own] <= middles[other]) & (middles[other] <= high[own])).all(axis=1)
        alike = np.maximum(sizes[own], sizes[other]) <= 2 * np.minimum(sizes[own], sizes[other])
        counts += np.bincount(own[holds & alike], minlength=len(low))
        if (counts >= _HEAP).all():
            break
    return counts >= _HEAP


def _facings_of(store: MeshStore, number: int) -> tuple[Facings, Floats]:
    """And the silhouette edges of each in turn, (3, 3, m): two ends, and the third corner of the edge's triangle."""
    mesh = store.meshes[number]
    if mesh in _known:
        return _known[mesh]
    _, triangles = store.triangles_of(np.array([number]))
    corners = store.vertices[:, store.corners[:, triangles]]
    across = store.neighbours[:, triangles]
    normals = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas, normals = length(normals) / 2, unit(normals)
    x, y, z = normals  # Their products are the same for both sides of a slab.
    cell = unique_inverse(
        hash_rows(*np.floor(np.array([x * x, y * y, x * y, y * z, z * x]) / _NORMAL_CELL + GRID_SHIFT))
    )[1]

    tables = [Facings(np.zeros((3, 0)), np.zeros(0), np.zeros(0), np.zeros((3, len(_TURNS), 0)), triangles[:0])]
    edges: list[Floats] = [np.zeros((3, 3, 0))]
    left = areas.copy()
    for _ in range(_MAX_FACINGS):
        if not left.any():
            break
        flat = left * (cell == np.bincount(cell, left).argmax())
        normal = normals[:, flat.argmax()]
        cone = np.abs(normal @ normals) > _CONE
        if flat.sum() < _FLAT_FRACTION * left[cone].sum():
            normal = np.linalg.eigh((normals * left) @ normals.T)[1][:, -1]
            cone = np.abs(normal @ normals) > _CONE
            if left[cone].sum() < _LANDSCAPE_FRACTION * areas.sum():
                break
        left[cone] = 0
        cosines = normal @ normals
        area = max((side * cosines * areas)[cone].clip(0).sum() for side in (-1, 1))
        side = np.sign(cosines) * (np.abs(cosines) > _EDGE_ON)
        edge, own = np.nonzero((side != 0) & ((across < 0) | (side[(across - triangles[0]).clip(0)] != side)))
        edges.append(corners[:, (edge + np.arange(3)[:, None]) % 3, own])
        spans = _spans(corners[:, :, cone], store.vertices[:, np.unique(store.corners[:, triangles[cone]])], normal)
        share = np.array([areas[cone].sum() / areas.sum()])
        tables.append(Facings(normal[:, None], np.array([area]), share, spans[:, :, None], np.array([len(own)])))
    _known[mesh] = Facings.joined(tables), np.concatenate(edges, axis=2)
    return _known[mesh]


def _spans(corners: Floats, vertices: Floats, normal: Floats) -> Floats:
    """Vectors as long as the triangles are wide, starting along a side of a rectangle, at whatever angle it lies."""
    first = perpendicular(normal[:, None])
    plane = np.hstack([first, cross(normal[:, None], first)]).T
    points = np.tensordot(plane, corners, 1)
    steps = (points[:, NEXT] - points).reshape(2, -1)
    # The two shorter edges of each half of a rectangle are its sides. At four times their angle, all sides agree.
    sizes = np.hypot(*steps).reshape(3, -1)
    weights = (sizes * (sizes < sizes.max(axis=0))).ravel()
    turns = np.angle(weights @ np.exp(4j * np.arctan2(steps[1], steps[0]))) / 4 + _TURNS
    ways = np.array([np.cos(turns), np.sin(turns)])
    spans: Floats = plane.T @ ways * np.ptp(ways.T @ plane @ vertices, axis=1)
    return spans
