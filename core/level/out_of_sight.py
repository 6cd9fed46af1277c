"""What is hidden in a shell that is no solid: one whose openings are covered, or a prop that is inside out."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, columns, mask_of
from ..base.tolerances import LARGEST_COVER, SMALLEST_ROOM, TOLERANCE, UNSEEN_GAP
from ..base.vectors import cross, dot, length, unit
from ..bvh.tree import gathered
from ..mesh.collisions import NO_GEOMETRY, Collisions, Verdict
from ..mesh.containment import sample_triangles
from ..mesh.instances import MeshInstances
from ..mesh.queries import closest_point
from ..mesh.solids import caps_of, contains, sunk
from ..tasks import finish
from ..world import World

_SAMPLES = 32  # Triangles of the inner body.
# Where rays aim on each triangle of a cap, as weights of its apex and the two ends of its rim edge.
_TARGETS = np.array([[2, 49, 49], [2, 88, 10], [2, 10, 88], [34, 33, 33], [70, 15, 15]]) / 100
_MOST_CAPS = 256  # Triangles of one shell's caps that are aimed at.
_GRAZING = 0.05


def bury_out_of_sight(world: World, pairs: Ints, found: Collisions) -> None:
    """Call contained the pairs, (2, k), that are no fault, but in which one body hides the other wholly."""
    store = world.store
    for swapped, (inner, outer) in enumerate((pairs, pairs[::-1])):
        rows = np.flatnonzero((found.verdict <= Verdict.TOUCHING) & _box_within(world, inner, outer))
        shells = world.instances(outer[rows])
        sizes = 2 * length(shells.box()[1])
        is_open = (
            store.bounded[shells.mesh] & (store.rim_ranges[1, shells.mesh] > 0) & (sizes.min(axis=0) < LARGEST_COVER)
        )
        is_small = store.room[shells.mesh] & (sizes.max(axis=0) < SMALLEST_ROOM)
        for own, hidden in (rows[is_open], _under_cover), (rows[is_small], _in_inside_out_prop):
            if not len(own):
                continue
            place, points = hidden(world, inner[own], outer[own])
            near, own = closest_point(world.instances(outer[own]), place, points), own[place]
            found.verdict[own], found.swapped[own], found.geometry[own] = Verdict.CONTAINED, swapped, NO_GEOMETRY
            found.depth[own], found.distance[own], found.point[:, own] = near.distance, np.nan, points
            found.normal[:, own] = unit(points - near.point) * (1 - 2 * swapped)


def _box_within(world: World, inner: Ints, outer: Ints) -> Bools:
    room = np.minimum(world.low[inner] - world.low[outer], world.high[outer] - world.high[inner])
    within: Bools = room.min(axis=1) >= -UNSEEN_GAP
    return within


def _under_cover(world: World, inner: Ints, outer: Ints) -> tuple[Ints, Floats]:
    """The rows in which an open shell holds a body and has its holes covered, each with that body's deepest point."""
    shells = world.instances(outer)
    rows, corners = sample_triangles(world.instances(inner), np.arange(len(inner)), _SAMPLES)
    rows, points = np.tile(rows, 2), np.hstack([corners[:, 0], corners.mean(axis=1)])
    outside = ~contains(shells, rows, points, np.full(len(rows), -UNSEEN_GAP), capped=True)
    rows, points = columns(np.flatnonzero(~mask_of(rows[outside], len(inner))[rows]), rows, points)
    # Some of it must lie well within the shell, and not only across the opening, as a lid does.
    deep = sunk(shells, rows, points, np.full(len(rows), TOLERANCE), capped=True)
    rows, points = columns(np.flatnonzero(deep), rows, points)
    rows, points = columns(
        argmax_by_group(rows, closest_point(shells, rows, points).distance, len(inner)), rows, points
    )
    covered = _is_covered(world, shells[rows], points, inner[rows])
    return rows[covered], points[:, covered]


def _in_inside_out_prop(world: World, inner: Ints, outer: Ints) -> tuple[Ints, Floats]:
    """The rows in which a small inward shell holds a body, each with a point of it. A furnished one is a room."""
    near = gathered(world.candidate_pairs(TOLERANCE, mask_of(outer, len(world))), 2)
    near = np.hstack([near, near[::-1]])
    near = near[:, np.isin(near[1], outer) & _box_within(world, *near)]
    furnished = near[1, finish(world.collide(near, TOLERANCE, touching=True)).verdict != Verdict.CLEAR]
    rows, corners = sample_triangles(world.instances(inner), np.flatnonzero(~np.isin(outer, furnished)), 1)
    points = corners.mean(axis=1)
    inside = contains(world.instances(outer), rows, points, inside_out=True)
    return rows[inside], points[:, inside]


def _is_covered(world: World, shells: MeshInstances, eyes: Floats, inner: Ints) -> Bools:
    """Whether every ray from each eye toward its shell's holes is stopped there, or before."""
    rows, _, caps = caps_of(shells, np.arange(len(shells)))
    stride = np.bincount(rows, minlength=len(shells))[rows] // _MOST_CAPS + 1
    normals = cross(caps[:, 1] - caps[:, 0], caps[:, 2] - caps[:, 0])
    rows, caps, normals = columns(
        np.flatnonzero((np.arange(len(rows)) % stride == 0) & normals.any(axis=0)), rows, caps, normals
    )
    ways = np.einsum("tk,ikn->itn", _TARGETS, caps) - eyes[:, None, rows]
    past = UNSEEN_GAP / np.maximum(np.abs(dot(unit(ways), unit(normals))), _GRAZING)
    rows, limits = np.tile(rows, len(_TARGETS)), (length(ways) + past).ravel()
    hits = world.ray_cast(eyes[:, rows].T, ways.reshape(3, -1).T, limits, ignore=inner[rows])
    return ~mask_of(rows[hits.body < 0], len(shells))
