"""What the narrow phase says of each of many pairs, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints, Table, run_starts, unique_inverse
from ..base.vectors import mul
from .instances import MeshInstances
from .intersection import IntersectionCurves, SurfaceContact
from .pairs import MeshPairs


class Verdict(IntEnum):
    """A pair gets the last of these that fits."""

    CLEAR = 0
    NEAR = 1
    TOUCHING = 2
    Z_FIGHTING = 3
    INTERSECTING = 4
    CONTAINED = 5
    DUPLICATE = 6


@dataclass(frozen=True, slots=True, eq=False)
class ContactGeometry:
    """Where one pair meets, in the world."""

    lines: Floats  # (k, 2, 3) Where the surfaces cross, or the gap.
    faces: Floats  # (k, 3, 3) The triangles that cross.
    patch: Floats  # (k, 3, 3) The area that z-fights, counter-clockwise as seen from its front.


NO_LINES, NO_TRIANGLES = np.empty((0, 2, 3)), np.empty((0, 3, 3))
NO_GEOMETRY = ContactGeometry(NO_LINES, NO_TRIANGLES, NO_TRIANGLES)


@dataclass(frozen=True)
class Collisions(Table):
    """Vectors are (3, n). A number that does not apply to a verdict is NaN."""

    verdict: Ints
    swapped: Bools  # The pair's b is the buried one, or else the smaller.
    depth: Floats
    distance: Floats
    area: Floats  # That z-fights.
    tolerance: Floats  # As rounding widened it.
    point: Floats
    normal: Floats  # From a to b.
    geometry: NDArray[np.object_]

    @classmethod
    def clear(cls, count: int) -> Collisions:
        verdict, swapped = np.zeros(count, dtype=np.int8), np.zeros(count, dtype=bool)
        (depth, distance, area, tolerance), (point, normal) = np.full((4, count), np.nan), np.zeros((2, 3, count))
        return cls(verdict, swapped, depth, distance, area, tolerance, point, normal, np.full(count, NO_GEOMETRY))

    def __setitem__(self, rows: Ints, other: Collisions) -> None:
        for field in fields(self):
            getattr(self, field.name)[..., rows] = getattr(other, field.name)

    def copy_to(self, rows: Ints, sources: Ints, a: MeshInstances) -> None:
        """Give these rows the verdicts of other rows that are alike, with the places moved to their own `a`."""
        copied = (sources != rows) & (self.verdict[sources] != Verdict.CLEAR)
        rows, source, target = rows[copied], a[sources[copied]], a[rows[copied]]
        self[rows] = self[sources[copied]]
        mirrored = (source.handedness != target.handedness).tolist()
        motion = mul(target.linear, source.inverse)
        shift = target.origin - mul(motion, source.origin)
        self.point[:, rows] = mul(motion, self.point[:, rows]) + shift
        self.normal[:, rows] = mul(motion, self.normal[:, rows])
        for place, own in enumerate(self.geometry[rows]):
            if own is not NO_GEOMETRY:
                patch = own.patch[:, [0, 2, 1]] if mirrored[place] else own.patch
                parts = (part @ motion[:, :, place].T + shift[:, place] for part in (own.lines, own.faces, patch))
                self.geometry[rows[place]] = ContactGeometry(*parts)

    def add_geometry(self, pairs: MeshPairs, contact: SurfaceContact, curves: IntersectionCurves) -> None:
        """Give each fault its crossing lines, the triangles that cross, and its z-fighting patch."""
        segments = curves.segments
        face_rows, faces = [], []
        for instances, triangles in zip((pairs.a, pairs.b), segments.triangles, strict=True):
            once = unique_inverse(segments.row * instances.store.triangle_count + triangles)[0]
            face_rows.append(segments.row[once])
            faces.append(instances.corners(segments.row[once], triangles[once]).astype(np.float32))
        fights = self.area > 0
        drawn = [(rows[fights[rows]], fans[:, :, fights[rows]]) for rows, fans in contact.patches.drawn]
        lines = by_row([segments.row], [segments.ends])
        crossed = by_row(face_rows, faces)
        patches = by_row([rows for rows, _ in drawn], [fans for _, fans in drawn]) if drawn else {}
        for row in lines.keys() | patches.keys():
            self.geometry[row] = ContactGeometry(
                lines.get(row, NO_LINES), crossed.get(row, NO_TRIANGLES), patches.get(row, NO_TRIANGLES)
            )


def by_row(rows: list[Ints], parts: list[Floats]) -> dict[int, Floats]:
    """Component-major parts, (3, k, m), as one array (j, k, 3) for each row."""
    owner = np.concatenate(rows)
    order = np.argsort(owner, kind="stable")
    starts = run_starts(owner[order])
    items = np.ascontiguousarray(np.concatenate(parts, axis=2).take(order, axis=2).T)
    return dict(zip(owner[order[starts]].tolist(), np.split(items, starts[1:]), strict=False))
