"""Double dispatch: one table, keyed by the kinds of both shapes, says which kernel serves a pair."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np

from .base import validation
from .base.arrays import Bools, Ints, chunks, groups
from .convex import primitives
from .convex.boxes import box_box, box_box_intersects
from .convex.distance import gjk_epa, gjk_intersects
from .mesh import distance
from .shapes import Box, Capsule, Convex, Cylinder, Mesh, Shape, Sphere
from .shapes.posed import Posed
from .shapes.results import Contacts
from .shapes.table import lineage

ContactKernel: TypeAlias = Callable[[Posed, Posed], Contacts]
OverlapKernel: TypeAlias = Callable[[Posed, Posed], Bools]

# Enough rows to hide the cost of a NumPy call, and few enough for a kernel's arrays to stay in the cache.
ROWS_AT_ONCE = 4096
# Fewer batches pay where a kernel has few arrays, or iterates: its last few rows cost as much as its first thousand.
MANY_ROWS = 12288


@dataclass(frozen=True)
class Cell:
    """The kernels for one pair of kinds. Without `intersects`, the sign of the distance answers that."""

    signed_distance: ContactKernel
    intersects: OverlapKernel | None = None
    rows_at_once: int = ROWS_AT_ONCE

    def hits(self, a: Posed, b: Posed) -> Bools:
        return self.intersects(a, b) if self.intersects else self.signed_distance(a, b).hits()

    def mirrored(self) -> Cell:
        """The same kernels for the same kinds in the other order."""
        return Cell(lambda a, b: self.signed_distance(b, a).swapped(), lambda a, b: self.hits(b, a), self.rows_at_once)


TABLE: dict[tuple[type, type], Cell] = {
    (Sphere, Sphere): Cell(primitives.sphere_sphere, primitives.sphere_sphere_intersects, MANY_ROWS),
    (Sphere, Capsule): Cell(primitives.sphere_capsule),
    (Sphere, Box): Cell(primitives.sphere_box),
    (Sphere, Cylinder): Cell(primitives.sphere_cylinder),
    (Capsule, Capsule): Cell(primitives.capsule_capsule),
    (Box, Box): Cell(box_box, box_box_intersects, MANY_ROWS),
    (Mesh, Mesh): Cell(distance.mesh_mesh, distance.mesh_mesh_intersects),
    (Mesh, Convex): Cell(distance.mesh_convex, distance.mesh_convex_intersects),
    (Convex, Convex): Cell(gjk_epa, gjk_intersects, MANY_ROWS),
}


def register(
    kind_a: type[Shape], kind_b: type[Shape], signed_distance: ContactKernel, intersects: OverlapKernel | None = None
) -> None:
    """Serve pairs of these kinds, in either order and subclasses included, with kernels of your own.

    Each takes two `Posed` batches of equal length, `kind_a` first. An earlier entry for the pair is replaced.
    """
    for name, kind in ("kind_a", kind_a), ("kind_b", kind_b):
        if not (isinstance(kind, type) and issubclass(kind, Shape)):
            raise ValueError(f"{name} must be a subclass of Shape, not {kind!r}")
    if not callable(signed_distance) or not (intersects is None or callable(intersects)):
        raise ValueError("signed_distance and intersects must be functions of two batches")
    TABLE.pop((kind_b, kind_a), None)
    TABLE[kind_a, kind_b] = Cell(
        partial(_checked_contacts, signed_distance), intersects and partial(_checked_hits, intersects)
    )


def _checked_contacts(kernel: ContactKernel, a: Posed, b: Posed) -> Contacts:
    """A user's kernel is held to the promise that results have a row for each pair, and no NaN."""
    found = kernel(a, b)
    if not isinstance(found, Contacts):
        raise ValueError(f"a registered signed_distance must give Contacts, not {type(found).__name__}")
    for field in fields(found):
        name, values = f"{field.name} from a registered signed_distance", getattr(found, field.name)
        _require_shape(name, values, (len(a),) if field.name in ("distance", "decided") else (len(a), 3))
        validation.reject(name, np.isnan(values), "holds NaN")
    return found


def _checked_hits(kernel: OverlapKernel, a: Posed, b: Posed) -> Bools:
    found = kernel(a, b)
    _require_shape("the result of a registered intersects", found, (len(a),))
    return found


def _require_shape(name: str, values: object, shape: tuple[int, ...]) -> None:
    if not isinstance(values, np.ndarray) or values.shape != shape:
        raise ValueError(f"{name} must be an array of shape {shape}")


def cell_for(kind_a: type, kind_b: type) -> Cell:
    """The entry for the nearest base classes that have one."""
    bases = product(enumerate(lineage(kind_a)), enumerate(lineage(kind_b)))
    entries = [(i + j, a, b) for (i, a), (j, b) in bases if (a, b) in TABLE or (b, a) in TABLE]
    if not entries:
        raise ValueError(
            f"no method serves a {kind_a.__name__} against a {kind_b.__name__}: subclass Convex, or register one"
        )
    _, a, b = min(entries, key=lambda entry: entry[0])
    return TABLE[a, b] if (a, b) in TABLE else TABLE[b, a].mirrored()


def contacts(a: Posed, b: Posed) -> Contacts:
    """The signed distance of each row's pair."""
    found = Contacts.undecided(len(a))
    for cell, rows in _batches(a, b):
        found[rows] = cell.signed_distance(a[rows], b[rows])
    return found


def hits(a: Posed, b: Posed) -> Bools:
    """Whether each row's pair touches, overlaps or is undecided."""
    found = np.ones(len(a), dtype=bool)
    for cell, rows in _batches(a, b):
        found[rows] = cell.hits(a[rows], b[rows])
    return found


def _batches(a: Posed, b: Posed) -> Iterator[tuple[Cell, Ints | slice]]:
    """Group the rows by the cell that serves them, so that all which fall back on GJK run together."""
    kinds_a, kinds_b = a.table.kinds, b.table.kinds
    if len(kinds_a) == len(kinds_b) == 1:
        cell = cell_for(kinds_a[0], kinds_b[0])
        yield from ((cell, part) for part in chunks(len(a), cell.rows_at_once))
        return
    served: dict[Cell, list[Ints]] = {}
    for code, rows in groups(a.table.kind[a.ids] * len(kinds_b) + b.table.kind[b.ids]):
        served.setdefault(cell_for(kinds_a[code // len(kinds_b)], kinds_b[code % len(kinds_b)]), []).append(rows)
    for cell, parts in served.items():
        rows = np.concatenate(parts)
        yield from ((cell, rows[part]) for part in chunks(len(rows), cell.rows_at_once))
