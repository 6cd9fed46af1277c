"""The polytopes that EPA grows inside Minkowski differences, one for each row, all in step.

Every vertex is a support point, so none is ever swallowed: a step adds one vertex and two faces to each row.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, put_columns
from ..base.vectors import TINY, cross, direction_of, dot, length, normal_to

# A tetrahedron whose last vertex is behind its first face. Edge k of a face runs from its corner k to the next.
TETRAHEDRON = np.array([[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]])
TETRAHEDRON_TWINS = np.array([[[1, 0], [2, 0], [3, 0]], [[0, 0], [3, 2], [2, 1]],
                              [[0, 1], [1, 2], [3, 1]], [[0, 2], [2, 2], [1, 1]]])  # fmt: skip
EDGES = np.arange(3)


class Polytopes:
    """Vertex v of row r has the id `v * count + r`, and likewise a face; edge k of face f has the id `3 * f + k`.

    Those ids last. Only `planes`, which every step reads in full, is cut down to the running `rows`.
    """

    def __init__(self, tetrahedra: Floats, max_steps: int) -> None:
        """Start from four support points for each row, (6, 4, n), that span a volume."""
        self.count = count = tetrahedra.shape[2]
        self.rows = np.arange(count)
        self.vertex_count, self.max_steps = 4, max_steps
        self.vertices = np.empty((6, (4 + max_steps) * count))
        self.starts, self.twins = np.empty((2, (4 + 2 * max_steps) * count * 3), dtype=np.intp)
        self._face_from = np.empty((4 + max_steps) * count, dtype=np.intp)

        edges = tetrahedra[:3, 1:] - tetrahedra[:3, :1]
        inverted = dot(normal_to(edges[:, 0], edges[:, 1]), edges[:, 2]) > 0
        self.vertices[:, : 4 * count] = np.where(inverted, tetrahedra[:, [1, 0, 2, 3]], tetrahedra).reshape(6, -1)
        starts = TETRAHEDRON[:, None] * count + self.rows[:, None]
        twins = 3 * (TETRAHEDRON_TWINS[:, None, :, 0] * count + self.rows[:, None]) + TETRAHEDRON_TWINS[:, None, :, 1]
        self.starts[: 12 * count], self.twins[: 12 * count] = starts.ravel(), twins.ravel()
        # Outward normal and height, (4, faces, running rows).
        self.planes = _planes(*(self.vertices[:3].take(starts[..., corner], axis=1) for corner in range(3)))

    def lowest(self) -> tuple[Ints, Floats]:
        """For each running row, the id of the face of least height, and its plane, (4, m)."""
        face = self.planes[3].argmin(axis=0)
        running = len(self.rows)
        plane = self.planes.reshape(4, -1).take(face * running + np.arange(running), axis=1)
        return face * self.count + self.rows, plane

    def next_lowest(self, running: Ints, lowest: Ints) -> Ints:
        """For these running rows, the id of the face of least height other than `lowest`."""
        heights = self.planes[3].take(running, axis=1)
        heights[lowest // self.count, np.arange(len(running))] = np.inf
        faces: Ints = heights.argmin(axis=0) * self.count + self.rows[running]
        return faces

    def most_opposed(self, normal: Floats, ceiling: Floats) -> Floats:
        """For each running row, of the faces lower than `ceiling`, the normal that is turned most from `normal`."""
        cosines = np.where(self.planes[3] < ceiling, dot(self.planes, normal[:, None]), np.inf)
        return self.planes[:3, cosines.argmin(axis=0), np.arange(len(self.rows))]

    def corners(self, faces: Ints) -> Floats:
        """The support points at the corners of these faces, (6, 3, m)."""
        corners: Floats = self.vertices.take(self.starts.take(3 * faces + EDGES[:, None]), axis=1)
        return corners

    def add(self, keep: Ints, points: Floats, noise: Floats, *, wary: bool) -> Bools:
        """Drop all running rows but `keep`, and join a point, (6, m), to each. False where rounding tore the polytope.

        A face is replaced if the point is more than `noise` above it; if `wary`, more than a sliver makes of `noise`.
        """
        self._make_room(keep)
        running, face_count = len(keep), self.planes.shape[1] - 2
        visible, owner, face = self._visible(points[:3], noise, wary)
        twins = self.twins.reshape(-1, 3).take(face * self.count + self.rows[owner], axis=0).ravel()
        edge_owner = np.repeat(owner, 3)
        on_horizon = np.flatnonzero(~visible.take(twins // (3 * self.count) * running + edge_owner))
        outside, edge_owner = twins[on_horizon], edge_owner[on_horizon]
        # A disc of k triangles with no vertex inside it has k + 2 edges on its rim.
        seen = np.bincount(owner, minlength=running)
        sound: Bools = np.bincount(edge_owner, minlength=running) == seen + 2
        if not sound.all():
            outside, edge_owner = outside[sound[edge_owner]], edge_owner[sound[edge_owner]]
            face, owner, seen = face[sound[owner]], owner[sound[owner]], seen * sound

        # The new faces take the slots of those they replace, and two more.
        before = 2 * (np.cumsum(sound) - 1)
        slots = np.empty(len(edge_owner), dtype=np.intp)
        slots[np.arange(len(face)) + before[owner]] = face
        ends = (np.cumsum(seen) + before)[sound]
        slots[ends], slots[ends + 1] = face_count, face_count + 1

        apexes = self.vertex_count * self.count + self.rows
        put_columns(self.vertices, apexes, points)
        self.vertex_count += 1
        start, end, pinched = self._stitch(slots * self.count + self.rows[edge_owner], outside, apexes[edge_owner])
        sound[edge_owner[pinched]] = False
        spatial = self.vertices[:3]
        planes = _planes(spatial.take(start, axis=1), spatial.take(end, axis=1), points[:3].take(edge_owner, axis=1))
        put_columns(self.planes.reshape(4, -1), slots * running + edge_owner, planes)
        return sound

    def _make_room(self, keep: Ints) -> None:
        planes = np.empty((4, self.planes.shape[1] + 2, len(keep)))
        for old, new in zip(self.planes, planes, strict=True):
            old.take(keep, axis=1, out=new[:-2], mode="clip")  # The default mode would copy twice.
        planes[:, -2:] = 0.0
        self.rows, self.planes = self.rows[keep], planes

    def _visible(self, points: Floats, noise: Floats, wary: bool) -> tuple[Bools, Ints, Ints]:
        """Which faces see their row's point, (faces, m); and the same as (row, face) pairs, sorted by row."""
        heights = np.einsum("ifn,in->fn", self.planes[:3], points)
        heights -= self.planes[3]
        visible = heights > noise
        places = np.flatnonzero(visible.T)
        owner = places // len(visible)
        face = places - owner * len(visible)
        if wary:
            corners = self.corners(face * self.count + self.rows[owner])[:3]
            sure = heights[face, owner] > noise[owner] * _leverage(corners, points[:, owner])
            visible[face, owner] = sure
            owner, face = owner[sure], face[sure]
        return visible, owner, face

    def _stitch(self, faces: Ints, outside: Ints, apexes: Ints) -> tuple[Ints, Ints, Bools]:
        """Raise a face on each edge beyond the horizon. Returns the edges' ends, and where a horizon meets itself."""
        start, end = self.starts.take(self.twins.take(outside)), self.starts.take(outside)
        base = 3 * faces
        self.starts[base], self.starts[base + 1], self.starts[base + 2] = start, end, apexes
        self.twins[base], self.twins[outside] = outside, base
        self._face_from[start] = base
        following = self._face_from.take(end)
        self.twins[base + 1], self.twins[following + 2] = following + 2, base + 1
        return start, end, self._face_from.take(start) != base


def _planes(first: Floats, second: Floats, third: Floats) -> Floats:
    planes = np.empty((4, *first.shape[1:]))
    planes[:3] = direction_of(normal_to(second - first, third - first))
    planes[3] = dot(planes, first)
    return planes


def _leverage(corners: Floats, points: Floats) -> Floats:
    """How many times an error in a triangle's corners is magnified in its plane, out by each point."""
    edges = np.roll(corners, 1, axis=1) - corners
    areas: Floats = length(cross(edges, points[:, None] - corners)).sum(axis=0)
    return areas / (length(cross(edges[:, 0], edges[:, 1])) + TINY)
