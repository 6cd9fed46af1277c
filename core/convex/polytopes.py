"""Incremental convex hulls by beneath-beyond (Kallay, 1984), many at once: the polytopes that EPA expands."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, gather, mask_of, put_columns
from ..base.vectors import TINY, cross, direction_of, dot, length, normal_to

# A tetrahedron whose last vertex is behind its first face.
TETRAHEDRON = np.array([[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]])

_BITS = 10  # Of a vertex's number. A face's three corners are packed in one integer, which is moved at once.
_SHIFTS = _BITS * np.array([[0], [1], [2], [0]], dtype=np.int32)


class Polytopes:
    """One polytope for each row. A step adds one vertex and two faces to each.

    `keep` cuts the faces down to some of the rows. `vertices` stay where they are: vertex v of what was at first row r
    has the id `v * count + r`.
    """

    def __init__(self, tetrahedra: Floats, max_steps: int) -> None:
        """Start from four support points for each row, (6, 4, n), that span a volume."""
        self.count = count = tetrahedra.shape[2]
        self.max_steps, self._vertex_count, self._face_count = max_steps, 4, 4
        self._rows = np.arange(count)
        edges = tetrahedra[:3, 1:] - tetrahedra[:3, :1]
        inverted = dot(normal_to(edges[:, 0], edges[:, 1]), edges[:, 2]) > 0
        tetrahedra = np.where(inverted, tetrahedra[:, [1, 0, 2, 3]], tetrahedra)
        self.vertices = np.empty((6, (4 + max_steps) * count))
        self.vertices[:, : 4 * count] = tetrahedra.reshape(6, -1)

        self._planes = np.empty((4, 4 + 2 * max_steps, count))  # Outward normal and height.
        self._corners = np.empty(self._planes.shape[1:], dtype=np.int32)
        self._planes[:, :4] = _planes(*(tetrahedra[:3, corner] for corner in TETRAHEDRON.T))
        self._corners[:4] = _packed(*TETRAHEDRON.T)[:, None]

    @property
    def planes(self) -> Floats:
        """(4, faces, rows)"""
        return self._planes[:, : self._face_count]

    def keep(self, rows: Ints) -> None:
        planes, corners = self.planes, self._corners[: self._face_count]
        self._planes = np.empty((*self._planes.shape[:2], len(rows)))
        self._corners, self._rows = np.empty(self._planes.shape[1:], dtype=np.int32), self._rows[rows]
        for old, new in zip((*planes, corners), (*self._planes, self._corners), strict=True):
            old.take(rows, axis=1, out=new[: len(old)], mode="clip")  # The default mode would copy twice.

    def lowest(self) -> tuple[Ints, Floats]:
        """For each row, the face of least height, and its plane, (4, n)."""
        faces, count = _first_least(self.planes[3]), len(self._rows)
        return faces, gather(self._planes.reshape(4, -1), faces * count + np.arange(count))

    def lowest_corners(self, rows: Ints, lowest: Ints) -> list[Ints]:
        """The ids of the corners, (3, m), of these rows' `lowest` faces, and of their next lowest."""
        heights = gather(self.planes[3], rows)
        heights[lowest, np.arange(len(rows))] = np.inf
        return [self._ids(_unpacked(self._corners[faces, rows])[:3], rows) for faces in (lowest, _first_least(heights))]

    def most_opposed(self, normal: Floats, ceiling: Floats) -> Floats:
        """For each row, of the faces lower than `ceiling`, the normal at the widest angle to `normal`."""
        cosines = np.where(self.planes[3] < ceiling, dot(self.planes, normal[:, None]), np.inf)
        return self.planes[:3, cosines.argmin(axis=0), np.arange(len(self._rows))]

    def add(self, points: Floats, noise: Floats, *, robust: bool) -> Bools:
        """Add a point, (6, n), to each row. False where rounding broke the topology.

        A face is replaced if the point is more than `noise` above it; `robust` allows for a sliver's larger error.
        """
        count, apex = len(self._rows), self._vertex_count
        put_columns(self.vertices, apex * self.count + self._rows, points)
        # A disc of k faces has k + 2 edges around it. So two blank faces that any point sees make up the slots.
        blank = slice(self._face_count, self._face_count + 2)
        self._planes[:3, blank], self._planes[3, blank], self._corners[blank] = 0.0, -np.inf, 0
        self._vertex_count, self._face_count = apex + 1, blank.stop

        owner, slots = self._visible(points[:3], noise, robust)
        edge_owner, start, end = self._horizon(owner, slots)
        valid = np.ones(count, dtype=bool)
        if not np.array_equal(edge_owner, owner):
            valid = np.bincount(edge_owner, minlength=count) == np.bincount(owner, minlength=count)
            slots, (owner, start, end) = slots[valid[owner]], np.array([edge_owner, start, end])[:, valid[edge_owner]]
        # Nor may the horizon meet itself.
        starts = owner * apex + start
        if np.count_nonzero(mask_of(starts, count * apex)) < len(starts):
            valid[owner[np.bincount(starts)[starts] > 1]] = False

        first, second = gather(self.vertices[:3], self._ids(np.array([start, end]), owner)).swapaxes(0, 1)
        put_columns(self._planes.reshape(4, -1), slots, _planes(first, second, gather(points[:3], owner)))
        self._corners.ravel()[slots] = _packed(start, end, apex)
        return valid

    def _ids(self, vertices: Ints, rows: Ints) -> Ints:
        ids: Ints = vertices * self.count + self._rows.take(rows)
        return ids

    def _visible(self, points: Floats, noise: Floats, robust: bool) -> tuple[Ints, Ints]:
        """The faces that see their row's point, sorted by row: the row, and the place in (faces, rows)."""
        heights = np.einsum("ifn,in->fn", self.planes, np.concatenate([points, np.full((1, len(noise)), -1.0)]))
        places = np.flatnonzero((heights > noise).T)
        owner = places // len(heights)
        slots = (places - owner * len(heights)) * len(noise) + owner
        if robust:
            corners = gather(self.vertices[:3], self._ids(_unpacked(self._corners.take(slots))[:3], owner))
            sure = heights.take(slots) > noise[owner] * _error_gain(corners, points[:, owner])
            owner, slots = owner[sure], slots[sure]
        return owner, slots

    def _horizon(self, owner: Ints, slots: Ints) -> tuple[Ints, Ints, Ints]:
        """The edges of these faces along which none of them runs back, sorted by row: the row, the start, the end."""
        corners, size = _unpacked(self._corners.take(slots)), self._vertex_count
        starts, ends, table = corners[:3], corners[1:], owner * size**2
        present = mask_of(starts * size + ends + table, len(self._rows) * size**2)
        places = np.flatnonzero(~present.take(ends * size + starts + table).T)
        face = places // 3
        places = (places - 3 * face) * len(owner) + face
        return owner.take(face), starts.take(places), ends.take(places)


def _packed(first: Ints, second: Ints, third: Ints | int) -> Ints:
    return first | second << _BITS | third << 2 * _BITS


def _unpacked(faces: Ints) -> Ints:
    """The corners, and the first once more: (4, n)."""
    return (faces >> _SHIFTS) & ((1 << _BITS) - 1)


def _first_least(heights: Floats) -> Ints:
    """`argmin(axis=0)`, for which NumPy would transpose the array."""
    ranks = np.arange(len(heights), 0, -1, dtype=np.int16)[:, None]
    first: Ints = len(heights) - (~(heights > heights.min(axis=0)) * ranks).max(axis=0).astype(np.intp)
    return first


def _planes(first: Floats, second: Floats, third: Floats) -> Floats:
    planes = np.empty((4, *first.shape[1:]))
    planes[:3] = direction_of(normal_to(second - first, third - first))
    planes[3] = dot(planes, first)
    return planes


def _error_gain(corners: Floats, points: Floats) -> Floats:
    """How many times an error in a triangle's corners is magnified in its plane, out by each point."""
    edges = np.roll(corners, 1, axis=1) - corners
    areas: Floats = length(cross(edges, points[:, None] - corners)).sum(axis=0)
    return areas / (length(cross(edges[:, 0], edges[:, 1])) + TINY)
