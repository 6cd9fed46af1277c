"""The queries on a world: rays, points, overlaps and shape casts."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import dispatch
from ..base import validation
from ..base.arrays import Bools, Floats, Ints, columns
from ..base.vectors import direction_of, dot, unit
from ..bvh.broad_phase import BoxTree
from ..bvh.tree import gathered
from ..ccd.methods import first_impacts
from ..ccd.moving_shapes import MovingShapes
from ..ccd.paths import Paths
from ..ccd.ray_cast import convex_ray_cast, translating
from ..convex.surface import CORNERS
from ..mesh.capsule_cast import capsule_cast, is_round
from ..mesh.distance import against_triangles
from ..mesh.queries import closest_point, first_hits, ray_cast, triangles_in
from ..mesh.solids import contains
from ..shapes import Convex, Mesh, Shape
from ..shapes.bounds import local_boxes, world_boxes
from ..shapes.posed import Posed, shape_table
from ..shapes.results import Contacts, Impacts, NearestPoints, RayCasts, RayCrossings, ShapeCasts, WorldTriangles
from .bodies import Bodies

# As fractions of the coordinates: a distance that is only rounding, and more than any kernel counts as contact.
_ROUNDING, _CONTACT = 1e-12, 1e-7
_JUST_BEFORE = 1e-7  # An impact's normal is taken this much earlier, while there is a gap to give it a direction.


class World(Bodies):
    """n shapes of any kind, each in its pose, (n, 4, 4). A mesh's tree is built once, when it is first needed.

    Worlds that are given one `store` share their trees. `check=False` takes lists that are known to be sound.
    Each query passes over the bodies that `mask`, (n,) bool, leaves out, and the body to `ignore` in each row.

    Attributes
    ----------
    shapes : list of Shape
    poses : (n, 4, 4) float
    low, high : (n, 3) float
        The corners of the box around each body.
    enabled : (n,) bool
        Queries pass over the other bodies.
    """

    def ray_cast(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: ArrayLike = np.inf,
        *,
        mask: ArrayLike | None = None,
        ignore: ArrayLike = -1,
    ) -> RayCasts:
        """The first surface that each ray meets, from either side. Directions may have any length but zero."""
        count, parts = self._rays(origins, directions, max_distance, mask, ignore)
        found = RayCasts(*_misses(count), np.zeros(count, dtype=bool))
        for tree, place, (ignored, start, way, limit) in parts:
            way = unit(way / np.abs(way).max(axis=0))
            hits = found.part(place)
            for rows, body, is_mesh in self._by_kind(tree.along(start, way, limit), ignored):
                if is_mesh:
                    meshes, own = self._distinct(body)
                    met = first_hits(ray_cast(meshes, own, *columns(rows, start, way, limit)), len(rows))
                    rows, body, own = columns(met.ray, rows, body, own)
                    distance, triangle = met.distance, self.store.source[met.triangle]
                    normal = meshes.normals(own, meshes.corners(own, met.triangle))
                    back = met.from_behind ^ self.store.flipped[met.triangle]
                else:
                    distance, normal, back = convex_ray_cast(self._posed(body), start[:, rows], way[:, rows])
                    triangle = np.full(len(rows), -1)
                normal = np.where(dot(normal, way[:, rows]) > 0, -normal, normal)
                hits.keep(
                    rows,
                    distance,
                    limit,
                    body=body,
                    triangle=triangle,
                    normal=normal,
                    distance=distance,
                    back_face=back,
                )
            rows = np.flatnonzero(hits.body >= 0)
            hits.point[rows] = (start[:, rows] + hits.distance[rows] * way[:, rows]).T
        return found

    def ray_cast_all(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: ArrayLike = np.inf,
        *,
        mask: ArrayLike | None = None,
        ignore: ArrayLike = -1,
    ) -> RayCrossings:
        """Every face that each ray crosses, in order along it. A convex body is met as its `surfaces`."""
        parts, found = self._rays(origins, directions, max_distance, mask, ignore)[1], []
        for tree, place, (ignored, start, way, limit) in parts:
            way = unit(way / np.abs(way).max(axis=0))
            for rows, body, _ in self._by_kind(tree.along(start, way, limit), ignored):
                meshes, own = self._distinct(body)
                met = ray_cast(meshes, own, *columns(rows, start, way, limit))
                rows, body, own = columns(met.ray, rows, body, own)
                normal = meshes.normals(own, meshes.corners(own, met.triangle)) * np.where(met.from_behind, -1, 1)
                point, back = (
                    start[:, rows] + met.distance * way[:, rows],
                    met.from_behind ^ self.store.flipped[met.triangle],
                )
                found.append(
                    (body, self.store.source[met.triangle], point.T, normal.T, met.distance, back, rows + place.start)
                )
        none = *_misses(0), np.zeros(0, dtype=bool), np.zeros(0, dtype=np.intp)
        hits = RayCrossings(*map(np.concatenate, zip(none, *found, strict=True)))
        hits = hits.part(np.lexsort((hits.body, hits.distance, hits.ray)))
        # A ray through an edge meets the triangles on both sides of it.
        order = np.lexsort((hits.distance, hits.back_face, hits.body, hits.ray))
        alike = np.all([np.diff(each[order]) == 0 for each in (hits.ray, hits.body, hits.back_face)], axis=0)
        alike &= np.diff(hits.distance[order]) <= _ROUNDING * np.abs(hits.point[order[1:]]).max(axis=1, initial=1)
        return hits.part(np.delete(np.arange(len(hits)), order[1:][alike]))

    def closest_point(
        self,
        points: ArrayLike,
        max_distance: ArrayLike = np.inf,
        *,
        mask: ArrayLike | None = None,
        ignore: ArrayLike = -1,
    ) -> NearestPoints:
        """The nearest point on any body's surface, also from inside a solid."""
        given, limits = validation.rows("points", points, (3,)), validation.limits("max_distance", max_distance)
        count, parts = self._parts(mask, ignore, points=given, max_distance=limits)
        found = NearestPoints(*_misses(count))
        for tree, place, (ignored, asked, limit) in parts:
            for rows, body, is_mesh in self._by_kind(tree.around(asked, limit, ignored), ignored):
                own = asked[:, rows]
                if is_mesh:
                    meshes, placed = self._distinct(body)
                    near = closest_point(meshes, placed, own, limit[rows])
                    distance, point, triangle = near.distance, near.point, self.store.source[near.triangle]
                    normal = direction_of(own - point)
                    on = np.flatnonzero(distance <= _ROUNDING * np.abs(own).max(axis=0))
                    normal[:, on] = meshes.normals(placed[on], meshes.corners(placed[on], near.triangle[on]))
                else:
                    gaps = dispatch.contacts(self._posed(body), Posed.points(own))
                    distance, point, triangle = np.abs(gaps.distance), gaps.point_a.T, np.full(len(rows), -1)
                    normal = np.where(gaps.distance < 0, -1, 1) * gaps.normal.T
                found.part(place).keep(
                    rows, distance, limit, body=body, triangle=triangle, point=point, normal=normal, distance=distance
                )
        return found

    def contains(self, points: ArrayLike, *, mask: ArrayLike | None = None, ignore: ArrayLike = -1) -> Ints:
        """The first body whose solid holds each point, or -1. A point on a surface may fall either way."""
        count, parts = self._parts(mask, ignore, points=validation.rows("points", points, (3,)))
        found = np.full(count, len(self))
        for tree, place, (ignored, asked) in parts:
            for rows, body, is_mesh in self._by_kind(tree.overlapping(asked, asked), ignored):
                if is_mesh:
                    holds = contains(*self._distinct(body), asked[:, rows])
                else:
                    holds = dispatch.hits(self._posed(body), Posed.points(asked[:, rows]))
                np.minimum.at(found[place], rows[holds], body[holds])
        return np.where(found < len(self), found, -1)

    def overlap(
        self, shape: Shape | Iterable[Shape], poses: ArrayLike, *, mask: ArrayLike | None = None, ignore: ArrayLike = -1
    ) -> Ints:
        """Each row of `poses` with each body that the shape `intersects` there, in order, as (k, 2)."""
        table, given = shape_table("shape", shape)
        boxes, found = local_boxes(table.shapes), []
        for tree, place, (ignored, ids, matrices) in self._parts(
            mask, ignore, shape=given, poses=validation.poses("poses", poses)
        )[1]:
            shapes = Posed(table, ids, matrices[:3, :3].swapaxes(0, 1), matrices[3, :3])
            for rows, body, is_mesh in self._by_kind(
                tree.overlapping(*_padded(*world_boxes(boxes[ids], matrices.T))), ignored
            ):
                with self._kept_trees(body, is_mesh):
                    met = dispatch.hits(self._posed(body), shapes[rows])
                found.append(np.array([rows[met] + place.start, body[met]]))
        pairs = gathered(found, 2)
        return pairs[:, np.lexsort(pairs[::-1])].T

    def shape_cast(
        self,
        shape: Shape | Iterable[Shape],
        start: ArrayLike,
        end: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        ignore: ArrayLike = -1,
        solid: bool = True,
    ) -> ShapeCasts:
        """The first impact of a shape that moves as in `time_of_impact`: at 0 if it starts in contact or inside.

        Without `solid`, a sphere or capsule that only translates may move about inside a closed mesh.
        """
        table, given = shape_table("shape", shape)
        validation.reject("shape", ~table.is_a(Convex, Mesh)[given], "is neither a convex shape nor a mesh")
        count, parts = self._parts(
            mask, ignore, shape=given, start=validation.poses("start", start), end=validation.poses("end", end)
        )
        self._require_castable(mask)
        found, boxes = ShapeCasts(*_misses(count), np.ones(count, dtype=bool)), local_boxes(table.shapes)
        for tree, place, (ignored, ids, first, last) in parts:
            paths, hits, limit = Paths.between(first.T, last.T), found.part(place), np.ones(len(ids))
            moving, (low, high) = MovingShapes(table, ids, paths), world_boxes(boxes[ids], first.T)
            if len(turning := np.flatnonzero(~paths.translating)):
                centre, half = np.split(boxes[ids[turning]].T, 2)
                radius = paths[turning].max_radius(centre[:, None] + CORNERS.T[..., None] * half[:, None])
                low[turning], high[turning] = ((paths.origin[:, turning] + side * radius).T for side in (-1, 1))
            low, high = _padded(low, high)
            for rows, body, is_mesh in self._by_kind(
                tree.along((low + high) / 2, paths.travel, limit, (high - low) / 2), ignored
            ):
                time, decided, triangle = self._impacts(moving[rows], body, is_mesh, limit[rows], solid=solid)
                hits.keep(rows, time, limit, body=body, triangle=triangle, time=time, decided=decided)
            self._describe_impacts(moving, hits)
        return found

    def triangles_in(
        self, low: ArrayLike, high: ArrayLike, *, mask: ArrayLike | None = None, ignore: ArrayLike = -1
    ) -> WorldTriangles:
        """Every triangle that meets a box, (n, 3), and some whose own box does. A convex body gives its `surfaces`."""
        lows, highs = validation.rows("low", low, (3,)), validation.rows("high", high, (3,))
        parts = self._parts(mask, ignore, low=lows, high=highs)[1]
        validation.reject("high", highs < lows, "is below low")
        names: list[Ints] = []
        corners: list[Floats] = [np.zeros((3, 3, 0))]
        for tree, place, (ignored, lower, upper) in parts:
            for rows, body, _ in self._by_kind(tree.overlapping(lower, upper), ignored):
                meshes, own = self._distinct(body)
                for pair, triangle, points in triangles_in(meshes, own, lower[:, rows], upper[:, rows]):
                    names.append(np.array([rows[pair] + place.start, body[pair], self.store.source[triangle]]))
                    corners.append(points)
        named = gathered(names, 3)
        order = np.lexsort(named[::-1])
        box, body, triangle = named[:, order]
        return WorldTriangles(box, body, triangle, np.concatenate(corners, axis=2).T[order])

    def _rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: ArrayLike,
        mask: ArrayLike | None,
        ignore: ArrayLike,
    ) -> tuple[int, Iterator[tuple[BoxTree, slice, list[NDArray[Any]]]]]:
        starts, ways = validation.rows("origins", origins, (3,)), validation.rows("directions", directions, (3,))
        validation.reject("directions", np.abs(ways).max(axis=1) == 0, "is zero")
        limits = validation.limits("max_distance", max_distance)
        count, parts = self._parts(mask, ignore, origins=starts, directions=ways, max_distance=limits)
        self._require_castable(mask)
        return count, parts

    def _require_castable(self, mask: ArrayLike | None) -> None:
        if self._other_kinds.any():
            met = self._other_kinds & self.enabled & np.asarray(True if mask is None else mask)
            validation.reject("shapes", met, "is neither a convex shape nor a mesh, so a cast must mask it out")

    @cached_property
    def _other_kinds(self) -> Bools:
        return np.array([not isinstance(shape, Mesh | Convex) for shape in self.shapes], dtype=bool)

    def _impacts(
        self, moving: MovingShapes, bodies: Ints, is_mesh: bool, limit: Floats, *, solid: bool
    ) -> tuple[Floats, Bools, Ints]:
        """Each pair's time, whether it is decided, and the store's triangle if the search tells it."""
        found, triangle = Impacts.none(len(bodies)), np.full(len(bodies), -1)
        shapes, still = moving.at(0.0), self._posed(bodies)
        direct = is_round(shapes) & moving.paths.translating & is_mesh & ~dispatch.is_registered(still, shapes)
        if len(rows := np.flatnonzero(direct)):
            meshes, own = self.instances(bodies[rows]), shapes[rows]
            found.time[rows], triangle[rows] = capsule_cast(meshes, own, moving.paths.travel[:, rows], limit[rows])
            if solid:
                buried = rows[contains(meshes, np.arange(len(rows)), own.origin)]
                found.time[buried], triangle[buried] = 0, -1
        if len(rows := np.flatnonzero(~direct)):
            with self._kept_trees(bodies, is_mesh):
                found[rows] = first_impacts(moving[rows], translating(still[rows]), np.zeros(len(rows)), "auto")
        return found.time, found.decided, triangle

    def _describe_impacts(self, moving: MovingShapes, hits: ShapeCasts) -> None:
        """Fill in the points and normals, and turn the store's triangles into the meshes' own."""
        met = np.flatnonzero(hits.body >= 0)
        for rows, body, is_mesh in self._by_kind(iter([np.array([met, hits.body[met]])]), np.full(len(hits), -1)):
            shapes = moving[rows].at(np.maximum(hits.time[rows] - _JUST_BEFORE, 0))
            found, triangle = Contacts.undecided(len(rows)), hits.triangle[rows]
            if len(rest := np.flatnonzero(triangle < 0)):
                with self._kept_trees(body, is_mesh):
                    found[rest] = dispatch.contacts(self._posed(body[rest]), shapes[rest])
            if is_mesh:
                meshes, known = self.instances(body), np.flatnonzero(triangle >= 0)
                found[known] = against_triangles(meshes, shapes, known, triangle[known])
                triangle[rest] = closest_point(meshes, rest, found.point_a[rest].T).triangle
                hits.triangle[rows] = self.store.source[triangle]
            hits.point[rows], hits.normal[rows] = found.point_a, found.normal


def _misses(count: int) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    return np.full(count, -1), np.full(count, -1), np.zeros((count, 3)), np.zeros((count, 3)), np.full(count, np.inf)


def _padded(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The corners, (n, 3), as (3, n), with room for all that the kernels count as contact."""
    room = _CONTACT * np.maximum(high, -low).max(axis=1)
    return low.T - room, high.T + room
