"""The cells of the dispatch table that hold a mesh.

Gaps are exact. So are depths where the mesh is a convex solid; other depths are the estimate of `core.mesh.depth`.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, mask_of
from ..base.vectors import direction_of, dot, length, mul, unit
from ..convex.distance import gjk_epa
from ..convex.surface import tessellate
from ..shapes import Mesh
from ..shapes.posed import Posed
from ..shapes.results import Contacts
from ..shapes.table import UNIT_TRIANGLE
from ..tasks import finish
from .closest_points import closest_points
from .convexity import Proxy, as_convex, is_convex
from .depth import depth_of
from .instances import MeshInstances, smaller_first
from .intersection import find_contact, find_curves
from .pairs import MeshPairs
from .penetration import penetration_bound
from .queries import box_test, closest_point, contains, descend, shell_points
from .store import MeshStore

# As shares of the smaller shape's radius: a gap that is only rounding, the least depth that is told from a touch,
# and how closely a curved shape is followed when its depth in a concave mesh is estimated.
_ROUNDING = 1e-11
_LEAST_DEPTH = 1e-6
_SAG = 1e-3
_TRIANGLES_AT_ONCE = 4096


def mesh_mesh(a: Posed, b: Posed) -> Contacts:
    first, second = _placed(a, b)
    gaps = closest_points(first, second, np.full(len(a), np.inf))
    found = Contacts.along(direction_of(gaps.on_b - gaps.on_a), gaps.distance, gaps.on_a)
    met = np.flatnonzero((gaps.distance <= _rounding(first, second)) | _one_holds_the_other(first, second))
    found.distance[met], found.point_b[met] = 0.0, found.point_a[met]
    _deepen(found, met, first[met], second[met])
    return found


def mesh_mesh_intersects(a: Posed, b: Posed) -> Bools:
    first, second = _placed(a, b)
    touch = np.isfinite(closest_points(first, second, _rounding(first, second)).distance)
    return touch | _one_holds_the_other(first, second)


def mesh_convex(a: Posed, b: Posed) -> Contacts:
    (meshes,) = _placed(a)
    found = _nearest_triangles(meshes, b)
    buried = _holds(meshes, b) & (found.distance > 0)
    found.distance[buried], found.point_b[buried] = 0.0, found.point_a[buried]
    if len(met := np.flatnonzero(found.distance <= 0)):
        shapes = b[met].shapes
        sizes = length(b[met].size) + b.table.radius[b.ids[met]]
        surfaces = {
            shape: Proxy(shape, *tessellate(shape, _SAG * size))
            for shape, size in dict(zip(shapes, sizes, strict=True)).items()
        }
        numbers = meshes.store.add(surfaces[shape] for shape in shapes)
        _deepen(found, met, meshes[met], MeshInstances.at(meshes.store, numbers, b[met].poses))
    return found


def mesh_convex_intersects(a: Posed, b: Posed) -> Bools:
    (meshes,) = _placed(a)
    return _holds(meshes, b) | meets_surface(meshes, b)


def meets_surface(meshes: MeshInstances, convex: Posed) -> Bools:
    """Whether each convex shape touches one of its mesh's triangles."""
    hit = np.zeros(len(meshes), dtype=bool)
    for rows, triangles in _triangles_near(meshes, convex, np.zeros(len(meshes))):
        rows, triangles = rows[~hit[rows]], triangles[~hit[rows]]
        hit[rows[_against_triangles(meshes, convex, rows, triangles).hits()]] = True
    return hit


def _placed(*sides: Posed) -> list[MeshInstances]:
    store = MeshStore()
    return [MeshInstances.at(store, store.add(cast(list[Mesh], side.shapes)), side.poses) for side in sides]


def _rounding(a: MeshInstances, b: MeshInstances) -> Floats:
    far = np.maximum(np.abs(a.origin), np.abs(b.origin)).max(axis=0) + np.maximum(a.radius(), b.radius())
    rounding: Floats = _ROUNDING * np.minimum(a.radius(), b.radius()) + 16 * np.spacing(far)
    return rounding


def _one_holds_the_other(a: MeshInstances, b: MeshInstances) -> Bools:
    held = np.zeros(len(a), dtype=bool)
    for inner, outer in (a, b), (b, a):
        rows, points = shell_points(inner, np.arange(len(a)), outer)
        held[rows[contains(outer, rows, points)]] = True
    return held


def _holds(meshes: MeshInstances, convex: Posed) -> Bools:
    return contains(meshes, np.arange(len(meshes)), convex.support(direction_of(np.zeros((3, len(meshes))))))


def _deepen(found: Contacts, rows: Ints, a: MeshInstances, b: MeshInstances) -> None:
    """Give the rows that meet their depth, where it is greater than the one they have."""
    convex = is_convex(a) & is_convex(b)
    if len(exact := np.flatnonzero(convex)):
        found[rows[exact]] = gjk_epa(as_convex(a[exact]), as_convex(b[exact]))
    # What is no larger than rounding has no depth to find.
    if not len(rest := np.flatnonzero(~convex & (np.minimum(a.radius(), b.radius()) > _rounding(a, b)))):
        return
    small, large, swapped = smaller_first(a[rest], b[rest])
    least = _LEAST_DEPTH * small.radius() + _rounding(small, large)
    pairs = MeshPairs(small, large, least, least / 4)
    contact = finish(find_contact(pairs))
    bound = penetration_bound(pairs, contact, np.ones(len(pairs), dtype=bool))
    deep = bound.depth > least
    depths = depth_of(pairs, find_curves(pairs, contact.segments, deep), bound, deep)
    depths = depths[depths.depth > -found.distance[rows[rest[depths.row]]]]
    normals = direction_of(depths.direction * np.where(swapped[depths.row], 1, -1))
    found[rows[rest[depths.row]]] = Contacts.along(normals, -depths.depth, depths.point + normals * depths.depth / 2)


def _nearest_triangles(meshes: MeshInstances, convex: Posed) -> Contacts:
    """The signed distance of each shape from the triangle that it is nearest to, or deepest in."""
    everyone = np.arange(len(meshes))
    found = _against_triangles(meshes, convex, everyone, closest_point(meshes, everyone, convex.centre).triangle)
    for rows, triangles in _triangles_near(meshes, convex, np.maximum(found.distance, 0)):
        some = _against_triangles(meshes, convex, rows, triangles)
        decided = found.decided & ~mask_of(rows[~some.decided], len(meshes))
        best = argmax_by_group(rows, -some.distance, len(meshes))
        best = best[some.distance[best] < found.distance[rows[best]]]
        found[rows[best]] = Contacts.along(some.normal[best].T, some.distance[best], some.point_a[best].T)
        found.decided[:] = decided
    return found


def _triangles_near(meshes: MeshInstances, convex: Posed, margin: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Chunks of rows and triangles, among them all that are within `margin` of the row's shape."""
    everyone = np.arange(len(meshes))
    # The shape's box in the mesh's frame.
    low, high = (
        np.array([dot(axis, convex.support(side * unit(axis)) - meshes.origin) for axis in meshes.inverse])
        for side in (-1, 1)
    )
    in_box = box_test(
        meshes, everyone, meshes.to_world(everyone, (low + high) / 2), (high - low) / 2 + margin / meshes.axis_scale
    )

    def meets(rows: Ints, nodes: Ints) -> Bools:
        box = meshes.store.boxes.take(nodes, axis=1)
        centres = meshes.to_world(rows, box[:3])
        toward = direction_of(centres - convex.centre[:, rows])
        extent = dot(np.abs(mul(meshes.linear.take(rows, axis=2).swapaxes(0, 1), toward)), box[3:])
        return in_box(rows, nodes) & (dot(centres - convex[rows].support(toward), toward) - extent <= margin[rows])

    for rows, nodes in descend(meshes.store, meshes.root, meets):
        yield from ((rows[part], nodes[part] >> 1) for part in chunks(len(rows), _TRIANGLES_AT_ONCE))


def _against_triangles(meshes: MeshInstances, convex: Posed, rows: Ints, triangles: Ints) -> Contacts:
    """A triangle is the unit triangle in an affine pose."""
    if not len(rows):
        return Contacts.undecided(0)
    corners = meshes.corners(rows, triangles)
    linear = corners - corners[:, :1]
    return gjk_epa(Posed(UNIT_TRIANGLE, np.zeros(len(rows), dtype=np.intp), linear, corners[:, 0]), convex[rows])
