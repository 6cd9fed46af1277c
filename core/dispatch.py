"""Double dispatch: one table, keyed by the kinds of both shapes, says which kernel serves a pair."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np

from .base import validation
from .base.arrays import Bools, Floats, Ints, chunks, groups
from .base.tolerances import inclusive
from .convex import primitives
from .convex.boxes import box_box, box_box_intersects
from .convex.distance import gjk_epa, gjk_intersects
from .mesh import collide as narrow_phase
from .mesh import distance
from .mesh.collisions import Collisions
from .mesh.convexity import as_convex, as_posed, is_convex, is_proxy
from .mesh.instances import MeshInstances
from .mesh.pairs import MeshPairs, PenetrationBound
from .shapes import Box, Capsule, Convex, Cylinder, Mesh, Shape, Sphere
from .shapes.posed import Posed
from .shapes.results import Contacts
from .shapes.table import lineage
from .tasks import Task, finish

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
    registered: bool = False

    def hits(self, a: Posed, b: Posed) -> Bools:
        return self.intersects(a, b) if self.intersects else self.signed_distance(a, b).hits()

    def mirrored(self) -> Cell:
        """The same kernels for the same kinds in the other order."""
        return replace(
            self,
            signed_distance=lambda a, b: self.signed_distance(b, a).swapped(),
            intersects=lambda a, b: self.hits(b, a),
        )


def _convex_contacts(pairs: MeshPairs, box_overlap: Floats) -> Contacts:
    """The signed distance of the pairs of convex meshes that need one. The other rows are left undecided."""
    # The surface of a round shape is only near it, so its gaps are taken from the shape too.
    needed = (box_overlap > pairs.tolerance) | is_proxy(pairs.a) | is_proxy(pairs.b)
    found = Contacts.undecided(len(pairs))
    if len(rows := np.flatnonzero(needed & is_convex(pairs.a) & is_convex(pairs.b))):
        found[rows] = contacts(as_convex(pairs.a[rows]), as_convex(pairs.b[rows]))
    return found


TABLE: dict[tuple[type, type], Cell] = {
    (Sphere, Sphere): Cell(primitives.sphere_sphere, primitives.sphere_sphere_intersects, MANY_ROWS),
    (Sphere, Capsule): Cell(primitives.sphere_capsule),
    (Sphere, Box): Cell(primitives.sphere_box),
    (Sphere, Cylinder): Cell(primitives.sphere_cylinder),
    (Capsule, Capsule): Cell(primitives.capsule_capsule),
    (Box, Box): Cell(box_box, box_box_intersects, MANY_ROWS),
    (Mesh, Mesh): Cell(partial(distance.mesh_mesh, _convex_contacts), distance.mesh_mesh_intersects),
    (Mesh, Convex): Cell(partial(distance.mesh_convex, _convex_contacts), distance.mesh_convex_intersects),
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
        partial(_checked_contacts, signed_distance), intersects and partial(_checked_hits, intersects), registered=True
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


def is_registered(a: Posed, b: Posed) -> Bools:
    """Which rows a user's kernel serves."""
    found = np.zeros(len(a), dtype=bool)
    for cell, rows in _batches(a, b):
        found[rows] = cell.registered
    return found


def hits(a: Posed, b: Posed) -> Bools:
    """Whether each row's pair touches, overlaps or is undecided."""
    found = np.ones(len(a), dtype=bool)
    for cell, rows in _batches(a, b):
        found[rows] = cell.hits(a[rows], b[rows])
    return found


def collide(
    a: MeshInstances,
    b: MeshInstances,
    tolerance: float | Floats,
    clearance: float | Floats = 0.0,
    touching: bool = False,
) -> Task[Collisions]:
    """Each pair's verdict. A touch is told from clear only if `touching`, or a clearance, is asked for."""
    clearance = np.broadcast_to(inclusive(clearance), len(a))
    max_gap = np.where((clearance > 0) | touching, clearance, -1.0)
    return narrow_phase.collide(MeshPairs.of(a, b, tolerance), _exact_contacts, max_gap)


def penetration(a: MeshInstances, b: MeshInstances, tolerance: float | Floats) -> PenetrationBound:
    """A depth that each pair has at least, or zero if it is within the tolerance. Much quicker than its verdict."""
    return finish(narrow_phase.penetration(MeshPairs.of(a, b, tolerance), _exact_contacts))


def _exact_contacts(pairs: MeshPairs, box_overlap: Floats) -> Contacts:
    """As `_convex_contacts`, and the answers of registered kernels for the pairs that they serve."""
    found = _convex_contacts(pairs, box_overlap)
    if any(cell.registered for cell in TABLE.values()):
        a, b = as_posed(pairs.a), as_posed(pairs.b)
        for cell, rows in _batches(a, b):
            if cell.registered:
                found[rows] = cell.signed_distance(a[rows], b[rows])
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
