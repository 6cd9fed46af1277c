"""Quickhull (Barber, Dobkin and Huhdanpaa 1996) on many clouds at once, adding many independent points a round.

Coordinates are whole numbers, and which side of a face a point is on is decided exactly, so every hull is closed.
"""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, expand, offsets, run_starts, weighted_chunks
from ..base.vectors import cross, dot, length
from .epa import EDGES, TETRAHEDRON, TETRAHEDRON_TWINS

# With coordinates up to this, float64 gives a determinant within 2**60, and int64 gives it modulo 2**64.
GRID = 2.0**35
TRUSTED_DETERMINANT = 2.0**61
WRAP = 2.0**64
# A point no more grid steps than this above a face may have been on it before it was rounded.
SNAP = 3.0
# Of points equally far above a face, the one farthest from the middle is a corner: it counts as this much higher.
CORNER_BONUS = 1e-3
HEIGHTS_AT_ONCE = 1 << 16
# Knuth's multiplicative hash. Points are added in a scattered order, so that few of them are neighbours.
SCATTER = 2654435761


class Quickhull:
    """Faces are only ever appended. Edge k of face f has the id `3 * f + k`, and runs from its corner k to the next."""

    def __init__(self, points: Floats, counts: Ints, tetrahedra: Ints) -> None:
        """`points`, (3, n), holds clouds of `counts` points, each with a tetrahedron as `TETRAHEDRON` wants it."""
        self.points = points
        self.cloud, within_cloud = expand(np.zeros_like(counts), counts)
        self.priority = within_cloud * SCATTER % 2**32
        self.face_count = 0
        self.starts, self.twins = np.empty((2, 0), dtype=np.intp)
        self.normals = np.empty((3, 0))
        self.alive = np.empty(0, dtype=bool)
        self.claim = np.empty(0, dtype=np.intp)
        self._append(tetrahedra[:, TETRAHEDRON].reshape(-1, 3))
        first_faces = 4 * np.arange(len(counts))
        twins = 3 * (first_faces[:, None, None] + TETRAHEDRON_TWINS[..., 0]) + TETRAHEDRON_TWINS[..., 1]
        self.twins[: twins.size] = twins.ravel()
        # The points that are still outside and the face that each is assigned to; the faces with a farthest such point.
        self.outside, self.above, self.open_faces, self.tips = np.empty((4, 0), dtype=np.intp)
        self.tip_heights = np.empty(0)
        self._assign(np.arange(len(self.cloud)), first_faces[self.cloud], np.full(len(self.cloud), 4))

    def triangles(self) -> Ints:
        """The outward faces of all hulls so far, (t, 3)."""
        return self.starts.reshape(-1, 3)[np.flatnonzero(self.alive[: self.face_count])]

    def complete(self) -> None:
        while self.tips.size:
            # Roughly the farthest first, or a point that is put off would see ever more faces and always lose.
            self._add(np.argsort(np.frexp(self.tip_heights)[1] * 2.0**32 + self.priority[self.tips], kind="stable"))

    def add_farthest(self) -> None:
        """Add the one point that is farthest outside, if any is."""
        if self.tips.size:
            self._add(self.tip_heights.argmax(axis=0, keepdims=True))

    def _add(self, candidates: Ints) -> None:
        """Add the tips of these open faces. Where two would touch the same faces, the later one goes first."""
        tips = self.tips[candidates]
        visible_owner, visible, horizon_owner, horizon, won = self._find_horizons(tips, self.open_faces[candidates])
        self.claim[visible] = -1
        visible_owner, visible = visible_owner[won[visible_owner]], visible[won[visible_owner]]
        order = np.flatnonzero(won[horizon_owner])
        order = order[np.argsort(horizon_owner[order], kind="stable")]
        first_face = self.face_count + offsets(np.bincount(horizon_owner[order], minlength=len(tips)))
        self._add_cones(horizon[order], tips[horizon_owner[order]])

        self.alive[visible] = False
        still_open = self.alive[self.open_faces]
        self.open_faces, self.tips = self.open_faces[still_open], self.tips[still_open]
        self.tip_heights = self.tip_heights[still_open]
        self.claim[visible] = visible_owner
        stays = self.alive[self.above]
        moved, new_owner = self.outside[~stays], self.claim[self.above[~stays]]
        self.outside, self.above = self.outside[stays], self.above[stays]
        self._assign(moved, first_face[new_owner], np.diff(first_face)[new_owner])

    def _find_horizons(self, tips: Ints, faces: Ints) -> tuple[Ints, Ints, Ints, Ints, Bools]:
        """Flood the faces visible from each tip. Returns (tip, face) and (tip, horizon edge) pairs, and who won."""
        won = np.ones(len(tips) + 1, dtype=bool)  # The spare entry takes the -1 of unclaimed faces.
        owner = np.arange(len(tips))
        self.claim[faces] = owner
        found = []
        while faces.size:
            edges = (3 * faces[:, None] + EDGES).ravel()
            viewer, beyond = np.repeat(owner, 3), self.twins[edges] // 3
            runner_up = self.claim[beyond]
            foreign = runner_up != viewer
            won[np.minimum(runner_up, viewer)[foreign]] = False
            fresh = np.flatnonzero(foreign & won[viewer])
            viewer, beyond, edges = viewer[fresh], beyond[fresh], edges[fresh]
            sees = self._sees(tips[viewer], beyond)
            found.append((owner, faces, viewer[~sees], edges[~sees]))

            # Of all tips that reach a face at once, by whichever edge, the last takes it.
            viewer, beyond = viewer[sees], beyond[sees]
            arrival = np.arange(len(viewer))
            self.claim[beyond] = arrival
            taker = self.claim[beyond]
            won[viewer[viewer[taker] != viewer]] = False
            owner, faces = viewer[taker == arrival], beyond[taker == arrival]
            self.claim[faces] = owner
        visible_owner, visible, horizon_owner, horizon = map(np.concatenate, zip(*found, strict=True))
        return visible_owner, visible, horizon_owner, horizon, won

    def _sees(self, points: Ints, faces: Ints) -> Bools:
        offset = self.points.take(points, axis=1) - self.points.take(self.starts[3 * faces], axis=1)
        volume = dot(self.normals.take(faces, axis=1), offset)
        close = np.flatnonzero(np.abs(volume) < TRUSTED_DETERMINANT)
        if close.size:
            corners = self.points.take(self.starts[3 * faces[close] + EDGES[:, None]], axis=1)
            volume[close] = dot(_normals(corners.astype(np.int64)), offset[:, close].astype(np.int64))
        return volume > 0

    def _add_cones(self, horizon: Ints, apexes: Ints) -> None:
        beyond = self.twins[horizon]
        start, end = self.starts[horizon], self.starts[beyond]
        base = 3 * (self.face_count + np.arange(len(horizon)))
        self._append(np.stack([start, end, apexes], axis=1))
        self.twins[base], self.twins[beyond] = beyond, base
        # Two cones may share a horizon vertex, so a face's neighbour is found by apex and vertex together.
        cone = apexes * len(self.cloud)
        starting, ending = base[np.argsort(cone + start)], base[np.argsort(cone + end)]
        self.twins[ending + 1], self.twins[starting + 2] = starting + 2, ending + 1

    def _append(self, triangles: Ints) -> None:
        first, self.face_count = self.face_count, self.face_count + len(triangles)
        if self.face_count > len(self.alive):
            spare = self.face_count + self.face_count // 2 + 256 - len(self.alive)
            self.starts = np.concatenate([self.starts, np.empty(3 * spare, dtype=np.intp)])
            self.twins = np.concatenate([self.twins, np.empty(3 * spare, dtype=np.intp)])
            self.normals = np.concatenate([self.normals, np.empty((3, spare))], axis=1)
            self.alive = np.concatenate([self.alive, np.ones(spare, dtype=bool)])
            self.claim = np.concatenate([self.claim, np.full(spare, -1)])
        self.starts[3 * first : 3 * self.face_count] = triangles.ravel()
        corners = self.points.take(triangles.T, axis=1)
        low_digits = _normals(corners.astype(np.int64))
        self.normals[:, first : self.face_count] = low_digits + WRAP * np.rint((_normals(corners) - low_digits) / WRAP)

    def _assign(self, points: Ints, first_face: Ints, face_counts: Ints) -> None:
        """Give each point to the highest of its run of new faces, or drop it if it is above none."""
        if not points.size:
            return
        base = int(first_face.min())
        units = self.normals[:, base : self.face_count]
        units = units / length(units)
        levels = dot(units, self.points.take(self.starts[3 * base : 3 * self.face_count : 3], axis=1))
        faces, heights = np.empty(len(points), dtype=np.intp), np.empty(len(points))
        for part in weighted_chunks(face_counts, HEIGHTS_AT_ONCE):
            counts = face_counts[part]
            owner, face = expand(first_face[part] - base, counts)
            height = dot(units.take(face, axis=1), np.repeat(self.points[:, points[part]], counts, axis=1))
            height -= levels[face]
            heights[part] = np.maximum.reduceat(height, offsets(counts)[:-1])
            highest = np.flatnonzero(height == heights[part][owner])
            faces[part][owner[highest]] = face[highest] + base
        outside = np.flatnonzero(heights > SNAP)
        points, faces, heights = points[outside], faces[outside], heights[outside]
        self.outside, self.above = np.concatenate([self.outside, points]), np.concatenate([self.above, faces])
        self._choose_tips(points, faces, heights)

    def _choose_tips(self, points: Ints, faces: Ints, heights: Floats) -> None:
        places = self.points.take(points, axis=1) / GRID
        heights = heights * (1 + CORNER_BONUS * dot(places, places))
        order = np.argsort(faces, kind="stable")
        runs = run_starts(faces[order])
        if runs.size:
            ranked = heights[order]
            tops = np.repeat(np.maximum.reduceat(ranked, runs), np.diff(runs, append=len(order)))
            best = order[ranked == tops]
            best = best[run_starts(faces[best])]
            self.open_faces = np.concatenate([self.open_faces, faces[best]])
            self.tips = np.concatenate([self.tips, points[best]])
            self.tip_heights = np.concatenate([self.tip_heights, heights[best]])


def _normals(corners: Floats) -> Floats:
    return cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
