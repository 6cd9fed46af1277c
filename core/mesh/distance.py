"""The cells of the dispatch table that hold a mesh.

Gaps are exact. So are depths where the mesh is a convex solid; other depths are those of `collide`.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, mask_of
from ..base.tolerances import TOLERANCE
from ..base.vectors import direction_of, dot, mul, unit
from ..bvh.traverse import query
from ..convex.distance import gjk_epa
from ..shapes import Mesh
from ..shapes.posed import Posed
from ..shapes.results import Contacts
from ..shapes.table import UNIT_TRIANGLE
from ..tasks import finish
from .capsule_cast import capsule_cast, is_round
from .collide import ExactContacts, collide, penetration
from .collisions import Verdict
from .convexity import surfaces_of
from .instances import MeshInstances, box_overlap
from .pairs import MeshPairs
from .queries import box_test, closest_point, shell_points
from .solids import contains
from .store import MeshStore
from .triangle_pairs import closest_points

# As fractions of the smaller shape's radius: a gap that is only rounding, and the least depth told from a touch.
_ROUNDING = 1e-11
_LEAST_DEPTH = 1e-6
_TRIANGLES_AT_ONCE = 4096


def mesh_mesh(exact: ExactContacts, a: Posed, b: Posed) -> Contacts:
    first, second = _placed(a, b)
    gaps = closest_points(first, second, np.full(len(a), np.inf))
    found = Contacts.along(direction_of(gaps.on_b - gaps.on_a), gaps.distance, gaps.on_a)
    met = np.flatnonzero((gaps.distance <= _rounding(first, second)) | _one_holds_the_other(first, second))
    found.distance[met], found.point_b[met] = 0.0, found.point_a[met]
    _deepen(found, met, first[met], second[met], exact)
    return found


def mesh_mesh_intersects(a: Posed, b: Posed) -> Bools:
    first, second = _placed(a, b)
    touch = np.isfinite(closest_points(first, second, _rounding(first, second)).distance)
    return touch | _one_holds_the_other(first, second)


def mesh_convex(exact: ExactContacts, a: Posed, b: Posed) -> Contacts:
    (meshes,) = _placed(a)
    found = _nearest_triangles(meshes, b)
    buried = _holds(meshes, b) & (found.distance > 0)
    found.distance[buried], found.point_b[buried] = 0.0, found.point_a[buried]
    if len(met := np.flatnonzero(found.distance <= 0)):
        numbers = meshes.store.add(surfaces_of(b[met].shapes))
        _deepen(found, met, meshes[met], MeshInstances.at(meshes.store, numbers, b[met].poses), exact)
    return found


def mesh_convex_intersects(a: Posed, b: Posed) -> Bools:
    (meshes,) = _placed(a)
    return _holds(meshes, b) | meets_surface(meshes, b)


def meets_surface(meshes: MeshInstances, convex: Posed) -> Bools:
    """Whether each convex shape touches one of its mesh's triangles."""
    if is_round(convex).all():
        return capsule_cast(meshes, convex, np.zeros((3, len(meshes))), np.zeros(len(meshes)))[1] >= 0
    hit = np.zeros(len(meshes), dtype=bool)
    for rows, triangles in _triangles_near(meshes, convex, np.zeros(len(meshes))):
        rows, triangles = rows[~hit[rows]], triangles[~hit[rows]]
        hit[rows[against_triangles(meshes, convex, rows, triangles).hits()]] = True
    return hit


def _placed(*sides: Posed) -> list[MeshInstances]:
    store = MeshStore.current()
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


def _deepen(found: Contacts, rows: Ints, a: MeshInstances, b: MeshInstances, exact: ExactContacts) -> None:
    """Give the rows that meet their depth, where it is greater than the one they have."""
    size, rounding = np.minimum(a.radius(), b.radius()), _rounding(a, b)
    least = _LEAST_DEPTH * size + rounding
    fine, usual = MeshPairs(a, b, least, least / 4), MeshPairs.of(a, b, TOLERANCE)
    convex = exact(fine, np.full(len(a), np.inf))
    known = np.flatnonzero(convex.decided)
    found[rows[known]] = Contacts.along(convex.normal[known].T, convex.distance[known], convex.point_a[known].T)

    # A level's own tolerances come first, so that both give one depth. What they call a touch is measured finely.
    overlap, left = box_overlap(a, b), ~convex.decided & (size > rounding)
    for pairs in usual, fine:
        if not len(asked := np.flatnonzero(left & (overlap > pairs.tolerance))):
            continue
        hit = finish(collide(pairs[asked], exact, np.full(len(asked), -1.0)))
        if len(same := np.flatnonzero(hit.verdict == Verdict.DUPLICATE)):
            hit.depth[same] = finish(penetration(pairs[asked[same]], exact)).depth
        left[asked[hit.depth > 0]] = False
        deeper = hit.depth > -found.distance[rows[asked]]
        hit, normals = hit[deeper], direction_of(hit.normal[:, deeper])
        found[rows[asked[deeper]]] = Contacts.along(normals, -hit.depth, hit.point + normals * hit.depth / 2)


def _nearest_triangles(meshes: MeshInstances, convex: Posed) -> Contacts:
    """The signed distance of each shape from the triangle that it is nearest to, or deepest in."""
    everyone = np.arange(len(meshes))
    found = against_triangles(meshes, convex, everyone, closest_point(meshes, everyone, convex.centre).triangle)
    for rows, triangles in _triangles_near(meshes, convex, np.maximum(found.distance, 0)):
        some = against_triangles(meshes, convex, rows, triangles)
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

    def meets(queries: Ints, nodes: Ints) -> Bools:
        near = in_box(queries, nodes)
        rows, box = np.broadcast_to(queries, near.shape)[near], meshes.store.tree.boxes.take(nodes[near], axis=1)
        centres = meshes.to_world(rows, box[:3])
        toward = direction_of(centres - convex.centre[:, rows])
        extent = dot(np.abs(mul(meshes.linear.take(rows, axis=2).swapaxes(0, 1), toward)), box[3:])
        near[near] = dot(centres - convex[rows].support(toward), toward) - extent <= margin[rows]
        return near

    for rows, triangles in query(meshes.store.tree, meshes.root, meets):
        yield from ((rows[part], triangles[part]) for part in chunks(len(rows), _TRIANGLES_AT_ONCE))


def against_triangles(meshes: MeshInstances, convex: Posed, rows: Ints, triangles: Ints) -> Contacts:
    """A triangle is the unit triangle in an affine pose."""
    if not len(rows):
        return Contacts.undecided(0)
    corners = meshes.corners(rows, triangles)
    linear = corners - corners[:, :1]
    return gjk_epa(Posed(UNIT_TRIANGLE, np.zeros(len(rows), dtype=np.intp), linear, corners[:, 0]), convex[rows])
