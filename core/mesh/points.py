"""Points and rays against meshes: the nearest point, inside or outside, and the first hit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints, Table, marked, numbered, winners
from ..vectors import dot, length, turned
from .placed import Placed
from .search import along_rays, nearest_to_points
from .triangles import nearest_on_triangles, ray_hits

# No level is built along this direction, so a ray along it does not meet an edge exactly.
_ASKEW = np.array([[0.1373209154067], [0.2190841735921], [0.9659942871353]])
_EDGE_SLACK = 1e-9  # A ray along the border of two triangles must hit one of them.


@dataclass(frozen=True)
class Nearest(Table):
    distance: Floats  # Infinite where nothing is within the radius.
    point: Floats
    triangle: Ints


@dataclass(frozen=True)
class Hits(Table):
    ray: Ints
    distance: Floats
    triangle: Ints
    from_behind: Bools


def nearest(placed: Placed, rows: Ints, points: Floats, radius: Floats | None = None) -> Nearest:
    """The nearest point of the surface to each point, (3, m), which asks the mesh in its own one of `rows`."""
    radius = np.full(len(rows), np.inf) if radius is None else radius
    return nearest_among(placed, rows, points, radius, nearest_to_points(placed, rows, points, radius))


def nearest_among(placed: Placed, rows: Ints, points: Floats, radius: Floats, candidates: Iterator[Ints]) -> Nearest:
    """As `nearest`, among chunks of (point, triangle)."""
    found = Nearest(np.full(len(rows), np.inf), points.copy(), np.zeros(len(rows), dtype=np.intp))
    for queries, triangles in candidates:
        own = points.take(queries, axis=1)
        feet = nearest_on_triangles(placed.corners(rows[queries], triangles), own)
        distances = length(feet - own)
        best = winners(queries, -distances, len(rows))
        best = best[distances[best] <= np.minimum(found.distance, radius)[queries[best]]]
        found.distance[queries[best]], found.triangle[queries[best]] = distances[best], triangles[best]
        found.point[:, queries[best]] = feet[:, best]
    return found


def cast(placed: Placed, rows: Ints, starts: Floats, directions: Floats, reach: Floats) -> Hits:
    """Every hit of each ray, in no order. The directions are unit vectors in the world."""
    local = turned(placed.inverse.take(rows, axis=2), directions)
    return _cast_locally(placed, rows, placed.to_local(rows, starts), local, reach, _EDGE_SLACK)


def first_hits(hits: Hits, rays: int) -> Hits:
    """The nearest hit of each ray that has one."""
    return hits[winners(hits.ray, -hits.distance, rays)]


def inside(placed: Placed, rows: Ints, points: Floats) -> Bools:
    """Whether each point is in its mesh's solid. A point on the surface may fall either way."""
    forest, mesh, local = placed.forest, placed.mesh[rows], placed.to_local(rows, points)
    boxed = ((local >= forest.low.take(mesh, axis=1)) & (local <= forest.high.take(mesh, axis=1))).all(axis=0)
    asked = np.flatnonzero(boxed & forest.solid[mesh])
    directions = np.repeat(_ASKEW, len(asked), axis=1)
    hits = _cast_locally(placed, rows[asked], local[:, asked], directions, np.full(len(asked), np.inf), 0.0)

    # The winding number of each shell about each point.
    first, numbers = numbered(hits.ray * forest.shell_count + forest.shell[hits.triangle])
    winding = np.bincount(numbers, np.where(hits.from_behind, 1, -1), len(first))
    ray, shell = hits.ray[first], forest.shell[hits.triangle[first]]
    holds = (forest.shell_volume[shell] != 0) & np.where(forest.shell_oriented[shell], winding != 0, winding % 2 == 1)
    ray, volume = ray[holds], forest.shell_volume[shell[holds]]
    # A cavity cancels the solid around it, but a room does not cancel a pillar that stands in it.
    innermost = winners(ray, -np.abs(volume), len(asked))
    solid = np.bincount(ray, np.sign(volume), len(asked)) > 0
    solid[ray[innermost]] |= volume[innermost] > 0
    return marked(asked[solid], len(rows))


def slant(placed: Placed, rows: Ints, triangles: Ints, directions: Floats) -> Floats:
    """The cosine between each direction and a triangle's normal."""
    return dot(placed.normals(rows, placed.corners(rows, triangles)), directions)


def _cast_locally(placed: Placed, rows: Ints, starts: Floats, directions: Floats, reach: Floats, slack: float) -> Hits:
    forest = placed.forest
    parts = [Hits(rows[:0], reach[:0], rows[:0], np.zeros(0, dtype=bool))]
    for rays, triangles in along_rays(forest, placed.root[rows], starts, directions, reach):
        corners = forest.vertices.take(forest.corners.take(triangles, axis=1), axis=1)
        hit, distance, from_behind = ray_hits(corners, starts.take(rays, axis=1), directions.take(rays, axis=1), slack)
        parts.append(Hits(rays, distance, triangles, from_behind)[hit & (distance >= 0) & (distance <= reach[rays])])
    return Hits.joined(parts)
