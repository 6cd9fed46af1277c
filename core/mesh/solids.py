"""Point containment by integer winding numbers, in shells that may have seams and small holes.

This is the inside that verdicts and `World.contains` use. A doubtful point is outside, so that no overlap is made up.
Colliders need the opposite bias, and use `winding.Interior`.
"""

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    argmax_by_group,
    expand,
    gather,
    mask_of,
    take_runs,
    unique_inverse,
    weighted_chunks,
)
from ..base.vectors import cross, dot, length, mul_transposed, ratio
from .boundary import hole_starts
from .instances import MeshInstances
from .queries import cast_locally, within
from .triangles import ray_hits

# No level is built along these directions, so a ray along one does not meet an edge exactly.
_ASKEW = np.array(
    [[0.1373209154067, 0.2190841735921, 0.9659942871353], [-0.2519746203311, -0.1637052948173, -0.9537863417029]]
).T
_BY_A_HOLE = 0.1  # A point is by a hole that takes up this fraction of its view.
_LONG_RIMS = 256  # With more edges around its holes, as a whole level has, a shell's caps only settle rays that differ.
_RIM_EDGES_AT_ONCE = 15_000


def contains(
    instances: MeshInstances,
    rows: Ints,
    points: Floats,
    margin: Floats | None = None,
    *,
    capped: bool = False,
) -> Bools:
    """Whether each point is in its mesh's solid. A point on the surface may fall either way.

    Where the surface would run across a hole is not known. A point there, or within `margin` of there, counts as
    outside, or as inside where the margin is negative. With `capped`, every outward shell is solid, however open.
    """
    if not len(rows):
        return np.zeros(0, dtype=bool)
    store, mesh, local = instances.store, instances.mesh[rows], instances.to_local(rows, points)
    margin = np.zeros(len(rows)) if margin is None else margin
    slack = np.minimum(margin, 0) / instances.axis_scale.take(rows, axis=1)
    boxed = (np.minimum(local - store.low.take(mesh, axis=1), store.high.take(mesh, axis=1) - local) >= slack).all(
        axis=0
    )
    asked = np.flatnonzero(boxed & (store.bounded if capped else store.solid)[mesh])
    if not len(asked):
        return np.zeros(len(rows), dtype=bool)
    # A ray may slip through a seam, or leave by a hole and meet nothing. A second one must then agree.
    point = np.concatenate([asked, asked[~store.watertight[mesh[asked]]]])
    second = (np.arange(len(point)) >= len(asked)).astype(np.intp)
    hits = cast_locally(instances, rows[point], local[:, point], _ASKEW[:, second], np.full(len(point), np.inf), 0.0)
    volumes = store.shell_capped if capped else store.shell_volume
    hits = hits[(volumes[store.shell[hits.triangle]] != 0) & ~store.surplus[hits.triangle]]

    # The winding number of each shell about each point, by each ray.
    first, place = unique_inverse(point[hits.ray] * store.shell_count + store.shell[hits.triangle])
    point, shell = point[hits.ray[first]], store.shell[hits.triangle[first]]
    winding = np.bincount(2 * place + second[hits.ray], np.where(hits.from_behind, 1, -1), 2 * len(first))
    winding = winding.reshape(-1, 2).T
    unsure = np.zeros(len(first), dtype=bool)
    # An inward shell only matters where it may cancel an outward one.
    matters = mask_of(point[volumes[shell] > 0], len(rows))[point]
    rims = store.shell_rims[1, shell]
    holed = np.flatnonzero(matters & (rims > 0) & ((rims <= _LONG_RIMS) | (winding[0] != winding[1])))
    for part in weighted_chunks(store.shell_rims[1, shell[holed]], _RIM_EDGES_AT_ONCE):
        own, at = holed[part], point[holed[part]]
        crossings, unsure[own] = _through_caps(instances, rows[at], shell[own], local[:, at], np.abs(margin[at]))
        winding[:, own] += crossings
    winds = np.where(store.shell_oriented[shell], winding != 0, winding % 2 == 1)
    holds = winds[0] & (winds[1] | store.watertight[mesh[point]])
    holds[unsure] = ((margin[point] < 0) == (volumes[shell] > 0))[unsure]

    # A cavity cancels the solid around it, but a room does not cancel a pillar that stands in it.
    point, volume = point[holds], volumes[shell[holds]]
    innermost = argmax_by_group(point, -np.abs(volume), len(rows))
    solid: Bools = np.bincount(point, np.sign(volume), len(rows)) > 0
    solid[point[innermost]] |= volume[innermost] > 0
    return solid


def sunk(instances: MeshInstances, rows: Ints, points: Floats, depth: Floats, *, capped: bool = False) -> Bools:
    """Whether each point is in its mesh's solid, and farther than `depth` from the surface and from its holes."""
    deep = contains(instances, rows, points, depth, capped=capped)
    deep[deep] = ~within(instances, rows[deep], points[:, deep], depth[deep])
    return deep


def caps_of(instances: MeshInstances, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """The fans that cap these rows' holes: each triangle's row, where each hole starts, and the corners, (3, 3, m)."""
    store = instances.store
    owner, edges = expand(*store.rim_ranges[:, instances.mesh[rows]])
    fans = store.rim_fans.take(edges, axis=1)
    return rows[owner], hole_starts(owner, fans[0]), instances.vertices(rows[owner], fans)


def _through_caps(
    instances: MeshInstances, rows: Ints, shells: Ints, points: Floats, margin: Floats
) -> tuple[Ints, Bools]:
    """What the caps of each local point's shell add to both winding numbers, and whether it is in one of the holes."""
    store = instances.store
    owner, edges = expand(*store.shell_rims[:, shells])
    fans = store.rim_fans.take(edges, axis=1)
    corners = store.vertices.take(fans, axis=1)
    corners -= take_runs(points, owner)[:, None]
    lengths, areas = length(corners), cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes, crossings = dot(corners[:, 0], areas), []
    for direction in _ASKEW.T[:, :, None]:
        # Few triangles lie across the plane through the ray and the x axis, and only those can be hit.
        sides = corners[1] * direction[2] - corners[2] * direction[1]
        near = np.flatnonzero((sides.min(axis=0) <= 0) & (sides.max(axis=0) >= 0))
        hit, distance, from_behind = ray_hits(gather(corners, near), np.zeros((3, 1)), direction, 0.0)
        crossings.append(np.bincount(owner[near], np.where(from_behind, 1, -1) * (hit & (distance >= 0)), len(rows)))

    # A hole is taken to be the slab that holds its rim, as far as the hole fills the view (Van Oosterom and Strackee).
    starts = hole_starts(owner, fans[0])
    spread = lengths.prod(axis=0) + sum(dot(corners[:, k - 1], corners[:, k - 2]) * lengths[k] for k in range(3))
    view = np.add.reduceat(np.arctan2(volumes, spread), starts) / (2 * np.pi)
    normals, owner = np.add.reduceat(areas, starts, axis=1), owner[starts]
    normals = ratio(normals, length(mul_transposed(instances.inverse.take(rows[owner], axis=2), normals)))
    heights = dot(corners[:, 1], np.repeat(normals, np.diff(starts, append=len(edges)), axis=1))
    in_slab = np.maximum(np.minimum.reduceat(heights, starts), -np.maximum.reduceat(heights, starts)) <= margin[owner]
    return np.array(crossings), mask_of(owner[in_slab & (np.abs(view - np.round(view)) > _BY_A_HOLE)], len(rows))
