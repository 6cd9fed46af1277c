"""What is hidden in a shell that is no solid: one whose openings are covered, or a prop that is inside out."""

import numpy as np

from .. import dispatch
from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    argmax_by_group,
    chunks,
    columns,
    expand,
    mask_of,
    max_by_group,
    unique_inverse,
)
from ..base.tolerances import LARGEST_COVER, SMALLEST_ROOM, TOLERANCE, UNSEEN_GAP
from ..base.vectors import length, mul, unit
from ..bvh.tree import gathered
from ..mesh.collisions import NO_GEOMETRY, Collisions, Verdict
from ..mesh.containment import sample_triangles
from ..mesh.instances import MeshInstances
from ..mesh.queries import closest_point, first_hits, ray_cast
from ..mesh.solids import caps_of
from ..tasks import finish
from ..world import World

_EYES = 4  # Points of the inner body from which rays start.
_GLANCE, _RAYS = 6, 48  # From each eye. The first few rule out nearly every pair.
_ENCLOSED = 1 / 3  # At least this fraction of an eye's rays meet the shell from within.
# Rays also aim at each triangle of a cap, and just past its rim. These weigh its apex and the ends of its rim edge.
_TARGETS = np.array([[-2, 51, 51], [2, 49, 49], [10, 80, 10], [10, 10, 80], [50, 25, 25]]) / 100
_MOST_CAPS = 64
_PAIRS_AT_ONCE = 256


def bury_out_of_sight(world: World, pairs: Ints, found: Collisions) -> None:
    """Call contained the pairs, (2, k), that are no fault, but in which one body hides the other wholly."""
    for swapped, (inner, outer) in enumerate((pairs, pairs[::-1])):
        rows = np.flatnonzero((found.verdict <= Verdict.TOUCHING) & _box_within(world, inner, outer))
        if not len(rows := rows[~world.store.convex[world.instances(outer[rows]).mesh]]):
            continue
        shells = world.instances(outer[rows])
        owner, eyes = _eyes(world.instances(inner[rows]), 1)
        from_behind = ~_is_inside_out_prop(world, outer[rows])
        rows, from_behind = columns(
            np.flatnonzero(_look(shells, owner, eyes, from_behind, _GLANCE)[0][0]), rows, from_behind
        )
        for part in chunks(len(rows), _PAIRS_AT_ONCE):
            own, behind = rows[part], from_behind[part]
            # Within a wide tolerance, a body may be half sunk and yet no fault.
            sunk = dispatch.penetration(world.instances(inner[own]), world.instances(outer[own]), TOLERANCE).depth > 0
            if not len(own := own[~sunk]):
                continue
            place, points = _hidden(world, inner[own], outer[own], behind[~sunk])
            near, own = closest_point(world.instances(outer[own]), place, points), own[place]
            best = argmax_by_group(place, near.distance, len(rows))
            own, near, points = own[best], near[best], points[:, best]
            found.verdict[own], found.swapped[own], found.geometry[own] = Verdict.CONTAINED, swapped, NO_GEOMETRY
            found.depth[own], found.distance[own], found.point[:, own] = near.distance, np.nan, points
            found.normal[:, own] = unit(points - near.point) * (1 - 2 * swapped)


def _box_within(world: World, inner: Ints, outer: Ints) -> Bools:
    room = np.minimum(world.low[inner] - world.low[outer], world.high[outer] - world.high[inner])
    within: Bools = room.min(axis=1) >= -UNSEEN_GAP
    return within


def _eyes(instances: MeshInstances, count: int) -> tuple[Ints, Floats]:
    """Points just under each row's surface, and so off whatever it rests on."""
    rows, corners = sample_triangles(instances, np.arange(len(instances)), count)
    return rows, 0.9 * corners.mean(axis=1) + 0.1 * instances.box()[0][:, rows]


def _is_inside_out_prop(world: World, bodies: Ints) -> Bools:
    """Whether each is an inward shell that is too small to be a room, and has nothing standing in it."""
    shells = world.instances(bodies)
    small: Bools = world.store.room[shells.mesh] & (2 * length(shells.box()[1]).max(axis=0) < SMALLEST_ROOM)
    if small.any():
        near = gathered(world.candidate_pairs(TOLERANCE, mask_of(bodies[small], len(world))), 2)
        near = np.hstack([near, near[::-1]])
        near = near[:, np.isin(near[1], bodies[small]) & _box_within(world, *near)]
        touches = finish(world.collide(near, TOLERANCE, touching=True)).verdict != Verdict.CLEAR
        small &= ~np.isin(bodies, near[1, touches])
    return small


def _look(shells: MeshInstances, rows: Ints, eyes: Floats, from_behind: Bools, count: int) -> tuple[Ints, Ints, Floats]:
    """How many of each eye's rays meet its shell from within and from without, (2, n); and each ray's eye and way."""
    steps = np.arange(count) + 0.5
    heights, angles = 1 - 2 * steps / count, steps * np.pi * (3 - np.sqrt(5))
    spiral = np.array([np.cos(angles) * np.sqrt(1 - heights**2), np.sin(angles) * np.sqrt(1 - heights**2), heights])
    eye, ways = np.repeat(np.arange(len(rows)), count), np.tile(spiral, len(rows))
    hits = first_hits(ray_cast(shells, rows[eye], eyes[:, eye], ways, np.full(len(eye), np.inf)), len(eye))
    within = hits.from_behind == from_behind[rows[eye[hits.ray]]]
    return np.array([np.bincount(eye[hits.ray[side]], minlength=len(rows)) for side in (within, ~within)]), eye, ways


def _hidden(world: World, inner: Ints, outer: Ints, from_behind: Bools) -> tuple[Ints, Floats]:
    """The eyes, with their rows, of the bodies from which no ray gets out of the shell."""
    shells = world.instances(outer)
    rows, eyes = _eyes(world.instances(inner), _EYES)
    (within, without), eye, ways = _look(shells, rows, eyes, from_behind, _RAYS)
    enclosed = (within >= _ENCLOSED * _RAYS) & (within > without)
    aimed, toward = _toward_holes(shells, rows, eyes)
    eye, ways = np.concatenate([eye, aimed]), np.hstack([ways, toward])
    eye, ways = columns(np.flatnonzero(~mask_of(rows[~enclosed], len(inner))[rows[eye]]), eye, ways)
    own, starts = rows[eye], eyes[:, eye]

    # Something must stop every ray before it leaves the shells that are met from within.
    hits = first_hits(ray_cast(shells, own, starts, ways, np.full(len(eye), np.inf)), len(eye))
    hits = hits[hits.from_behind == from_behind[own[hits.ray]]]
    low, high = _extent(shells, own[hits.ray], hits.triangle)
    gap = UNSEEN_GAP / shells.axis_scale
    local = mul(shells.inverse.take(own, axis=2), ways)
    walls = np.where(local > 0, (high + gap)[:, own], (low - gap)[:, own]) - shells.to_local(own, starts)
    limits = np.divide(walls, local, out=np.full(local.shape, np.inf), where=local != 0).min(axis=0)
    rest = np.flatnonzero(~mask_of(hits.ray, len(eye)))
    stopped = (
        world.ray_cast(starts[:, rest].T, ways[:, rest].T, limits[rest].clip(0), ignore=inner[own[rest]]).body >= 0
    )

    hidden = mask_of(own, len(inner)) & ~mask_of(own[rest[~stopped]], len(inner))
    hidden &= ((high - low) * shells.axis_scale).min(axis=0) < LARGEST_COVER
    return rows[hidden[rows]], eyes[:, hidden[rows]]


def _extent(shells: MeshInstances, rows: Ints, triangles: Ints) -> tuple[Floats, Floats]:
    """For each row, the local box around these triangles and the holes of their shells."""
    store = shells.store
    once = unique_inverse(rows * store.shell_count + store.shell[triangles])[0]
    owner, edges = expand(*store.shell_rims[:, store.shell[triangles[once]]])
    rows = np.concatenate([np.tile(rows, 3), rows[once][owner]])
    points = store.vertices[:, np.concatenate([store.corners[:, triangles].ravel(), store.rim_fans[1, edges]])]
    low, high = (np.array([max_by_group(rows, axis, len(shells)) for axis in side]) for side in (-points, points))
    return -low, high


def _toward_holes(shells: MeshInstances, rows: Ints, eyes: Floats) -> tuple[Ints, Floats]:
    """Rays from the first eye of each row at its shell's holes, which an even spread would miss if they are small."""
    owner, _, caps = caps_of(shells, np.arange(len(shells)))
    stride = np.bincount(owner, minlength=len(shells))[owner] // _MOST_CAPS + 1
    owner, caps = columns(np.flatnonzero(np.arange(len(owner)) % stride == 0), owner, caps)
    eye = np.searchsorted(rows, owner)
    ways = unit(np.einsum("tk,ikn->itn", _TARGETS, caps) - eyes[:, None, eye]).reshape(3, -1)
    eye = np.tile(eye, len(_TARGETS))
    return eye[ways.any(axis=0)], ways[:, ways.any(axis=0)]
