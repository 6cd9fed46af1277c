"""The verdict at rest on each of many pairs, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints, Table, run_starts, unique_inverse
from ..base.vectors import mul
from ..mesh.instances import MeshInstances
from ..mesh.intersection import IntersectionCurves, SurfaceContact
from ..mesh.pairs import MeshPairs
from .findings import Finding, Kind, Marks, Point, Side

KINDS = tuple(Kind)
CODE = {kind: code for code, kind in enumerate(KINDS)}
CLEAR = -1
_NO_MARKS = Marks()


@dataclass(frozen=True)
class Verdicts(Table):
    """Vectors are (3, n). A number that does not apply to a kind is NaN."""

    kind: Ints  # A place in `KINDS`, or `CLEAR`.
    swapped: Bools  # The pair's b is the buried or the smaller one, and goes first in a finding.
    depth: Floats
    distance: Floats
    area: Floats
    point: Floats
    normal: Floats  # From a to b.
    marks: NDArray[np.object_]

    @classmethod
    def clear(cls, count: int) -> Verdicts:
        kind, swapped, marks = np.full(count, CLEAR), np.zeros(count, dtype=bool), np.full(count, _NO_MARKS)
        (depth, distance, area), (point, normal) = np.full((3, count), np.nan), np.zeros((2, 3, count))
        return cls(kind, swapped, depth, distance, area, point, normal, marks)

    def __setitem__(self, rows: Ints, other: Verdicts) -> None:
        for field in fields(self):
            getattr(self, field.name)[..., rows] = getattr(other, field.name)

    def carry(self, rows: Ints, source: MeshInstances, target: MeshInstances) -> None:
        """Move the places in these rows from where `source` has its meshes to where `target` has the same."""
        motion = mul(target.linear, source.inverse)
        shift = target.origin - mul(motion, source.origin)
        self.point[:, rows] = mul(motion, self.point[:, rows]) + shift
        self.normal[:, rows] = mul(motion, self.normal[:, rows])
        for place, marks in enumerate(self.marks[rows]):
            if marks is not _NO_MARKS:
                parts = marks.lines, marks.faces, marks.patch
                self.marks[rows[place]] = Marks(*(part @ motion[:, :, place].T + shift[:, place] for part in parts))

    def finding(self, row: int, a: Side, b: Side, frame: float) -> Finding:
        """The finding for a row that is not clear."""
        swapped = self.swapped[row]
        normal = self.normal[:, row]
        return Finding(
            kind=KINDS[self.kind[row]],
            a=b if swapped else a,
            b=a if swapped else b,
            frame=frame,
            point=as_point(self.point[:, row]),
            depth=_number(self.depth[row]),
            distance=_number(self.distance[row]),
            area=_number(self.area[row]),
            normal=as_point(-normal if swapped else normal) if normal.any() else None,
            marks=self.marks[row],
        )


def as_point(vector: Floats) -> Point:
    x, y, z = vector.tolist()
    return x, y, z


def _number(value: float) -> float | None:
    return float(value) if value == value else None


def draw(verdicts: Verdicts, pairs: MeshPairs, contact: SurfaceContact, curves: IntersectionCurves) -> None:
    """Give each fault its crossing lines, the triangles that cross, and its z-fighting patch."""
    segments = curves.segments
    face_rows, faces = [], []
    for instances, triangles in zip((pairs.a, pairs.b), segments.triangles, strict=True):
        once = unique_inverse(segments.row * instances.store.triangle_count + triangles)[0]
        face_rows.append(segments.row[once])
        faces.append(instances.corners(segments.row[once], triangles[once]).astype(np.float32))
    fights = verdicts.area > 0
    drawn = [(rows[fights[rows]], fans[:, :, fights[rows]]) for rows, fans in contact.patches.drawn]
    lines = _by_row([segments.row], [segments.ends])
    crossed = _by_row(face_rows, faces)
    patches = _by_row([rows for rows, _ in drawn], [fans for _, fans in drawn]) if drawn else {}
    for row in lines.keys() | patches.keys():
        verdicts.marks[row] = Marks(
            lines.get(row, _NO_MARKS.lines), crossed.get(row, _NO_MARKS.faces), patches.get(row, _NO_MARKS.patch)
        )


def _by_row(rows: list[Ints], parts: list[Floats]) -> dict[int, Floats]:
    """Component-major parts, (3, k, m), as one array (j, k, 3) for each row."""
    owner = np.concatenate(rows)
    order = np.argsort(owner, kind="stable")
    starts = run_starts(owner[order])
    items = np.ascontiguousarray(np.concatenate(parts, axis=2).take(order, axis=2).T)
    return dict(zip(owner[order[starts]].tolist(), np.split(items, starts[1:]), strict=False))
