"""What is hidden in a shell that is no solid: one whose openings are covered, or a prop that is inside out."""

from typing import NamedTuple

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
from ..mesh.queries import RayHits, closest_point, first_hits, ray_cast
from ..mesh.solids import caps_of
from ..tasks import finish
from ..world import World
from .sight import Rays

_EYES = 4  # Points of the inner body from which rays start.
_GLANCE, _RAYS = 6, 48  # From each eye. The first few rule out nearly every pair.
_ENCLOSED = 1 / 3  # At least this fraction of an eye's rays meet the shell from within.
# Rays also aim at each triangle of a cap, and just past its rim. These weigh its apex and the ends of its rim edge.
_TARGETS = np.array([[-2, 51, 51], [2, 49, 49], [10, 80, 10], [10, 10, 80], [50, 25, 25]]) / 100
_MOST_CAPS = 64
_PAIRS_AT_ONCE = 256


class _Enclosure(NamedTuple):
    """For each row, the local box around some triangles that are met from within, and the holes of their shells."""

    shells: MeshInstances
    low: Floats
    high: Floats

    @classmethod
    def of(cls, shells: MeshInstances, rows: Ints, triangles: Ints) -> "_Enclosure":
        store = shells.store
        once, shell = unique_inverse(store.shell[triangles])
        owner, edges = expand(*store.shell_rims[:, store.shell[triangles[once]]])
        rims, corners = store.vertices[:, store.rim_fans[1, edges]], store.vertices[:, store.corners[:, triangles]]

        def farthest(sign: int) -> Floats:
            of_rims = np.array([max_by_group(owner, axis, len(once)) for axis in sign * rims])
            own = np.maximum(of_rims[:, shell], (sign * corners).max(axis=1))
            return sign * np.array([max_by_group(rows, axis, len(shells)) for axis in own])

        return cls(shells, farthest(-1), farthest(1))

    @classmethod
    def whole(cls, shells: MeshInstances) -> "_Enclosure":
        """That of all the triangles, which holds any other."""
        return cls(shells, shells.store.low[:, shells.mesh], shells.store.high[:, shells.mesh])

    @property
    def may_hide(self) -> Bools:
        """Whether there is one, and it is no sky or trigger."""
        narrowest = ((self.high - self.low) * self.shells.axis_scale).min(axis=0)
        small: Bools = (narrowest >= 0) & (narrowest < LARGEST_COVER)
        return small

    def exits(self, rows: Ints, rays: Rays) -> Floats:
        """How far each ray goes until it has left its row's box."""
        shells, gap = self.shells, UNSEEN_GAP / self.shells.axis_scale
        ways = mul(shells.inverse.take(rows, axis=2), rays.way)
        walls = np.where(ways > 0, (self.high + gap)[:, rows], (self.low - gap)[:, rows])
        walls = walls - shells.to_local(rows, rays.start)
        exits: Floats = np.divide(walls, ways, out=np.full(ways.shape, np.inf), where=ways != 0).min(axis=0).clip(0)
        return exits


def bury_out_of_sight(world: World, pairs: Ints, found: Collisions) -> Ints:
    """Call contained the pairs, (2, k), that are no fault, but in which one body hides the other wholly.

    Returns the bodies to look at again when a cover moves near them: what lies in a shell, and the shells that hide it.
    """
    watched = [pairs[0, :0]]
    for swapped, (inner, outer) in enumerate((pairs, pairs[::-1])):
        rows = np.flatnonzero((found.verdict <= Verdict.TOUCHING) & _box_within(world, inner, outer))
        if not len(rows := rows[~world.store.convex[world.instances(outer[rows]).mesh]]):
            continue
        from_behind = ~_is_inside_out_prop(world, outer[rows])
        inside, doubtful = _glance(world, inner[rows], outer[rows], from_behind)
        watched.append(inner[rows[inside & ~doubtful]])
        rows, from_behind = columns(np.flatnonzero(doubtful), rows, from_behind)
        for part in chunks(len(rows), _PAIRS_AT_ONCE):
            own = rows[part]
            enclosed, place, points = _hidden(world, inner[own], outer[own], from_behind[part])
            watched.append(inner[own[enclosed]])
            if not len(place):
                continue
            near = closest_point(world.instances(outer[own]), place, points)
            best = argmax_by_group(place, near.distance, len(own))
            # Within a wide tolerance, a body may be half sunk and yet no fault.
            thing, shell = (world.instances(bodies[own[place[best]]]) for bodies in (inner, outer))
            best = best[~(dispatch.penetration(thing, shell, TOLERANCE).depth > 0)]
            own, near, points = own[place[best]], near[best], points[:, best]
            found.verdict[own], found.swapped[own], found.geometry[own] = Verdict.CONTAINED, swapped, NO_GEOMETRY
            found.depth[own], found.distance[own], found.point[:, own] = near.distance, np.nan, points
            found.normal[:, own] = unit(points - near.point) * (1 - 2 * swapped)
            watched.append(outer[own])
    return np.concatenate(watched)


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


def _shell_hits(shells: MeshInstances, rows: Ints, rays: Rays, from_behind: Bools) -> tuple[RayHits, RayHits]:
    """Where each ray first meets its row's shell: those that do so from within, and those that do from without."""
    hits = first_hits(ray_cast(shells, rows, rays.start, rays.way, np.full(len(rays), np.inf)), len(rays))
    within = hits.from_behind == from_behind[rows[hits.ray]]
    return hits[within], hits[~within]


def _glance(world: World, inner: Ints, outer: Ints, from_behind: Bools) -> tuple[Bools, Bools]:
    """By a few rays: which bodies may lie within their shell, and which of those may also be hidden by it."""
    shells = world.instances(outer)
    rows, eyes = _eyes(world.instances(inner), 1)
    rays = Rays.all_round(eyes, _GLANCE)
    own = rows[rays.eye]
    walls = _shell_hits(shells, own, rays, from_behind)[0]
    inside = _Enclosure.of(shells, own[walls.ray], walls.triangle).may_hide
    rest, whole = inside[own] & ~mask_of(walls.ray, len(rays)), _Enclosure.whole(shells)
    doubtful = inside & ~_escapes(world, inner, whole, own[rest], rays[rest])

    # One eye may be in a neighbour that the others are clear of.
    left = np.flatnonzero(doubtful)
    rows, eyes = _eyes(world.instances(inner[left]), _EYES)
    rows = left[rows]
    doubtful &= ~_in_a_smaller_solid(world, inner, outer, rows, eyes)
    rays = Rays.all_round(eyes, _GLANCE)
    rays = rays[doubtful[rows[rays.eye]]]
    return inside, doubtful & ~_escapes(world, inner, whole, rows[rays.eye], rays)


def _in_a_smaller_solid(world: World, inner: Ints, outer: Ints, rows: Ints, eyes: Floats) -> Bools:
    """Which bodies have all these eyes in solids smaller than their shell, as a pebble in a rock under a terrain."""
    holders = world.contains(eyes.T, ignore=inner[rows])
    held = holders >= 0
    held[held] = world.instances(holders[held]).radius() < world.instances(outer[rows[held]]).radius()
    return ~mask_of(rows[~held], len(inner))


def _hidden(world: World, inner: Ints, outer: Ints, from_behind: Bools) -> tuple[Bools, Ints, Floats]:
    """Which bodies lie within their shell; and the eyes, with their rows, of those from which no ray gets out."""
    shells = world.instances(outer)
    rows, eyes = _eyes(world.instances(inner), _EYES)
    rays = Rays.joined([Rays.all_round(eyes, _RAYS), _toward_holes(shells, rows, eyes)])
    own = rows[rays.eye]
    walls, outsides = _shell_hits(shells, own, rays, from_behind)
    within, without = (
        np.bincount(rays.eye[hits.ray[hits.ray < _RAYS * len(rows)]], minlength=len(rows)) for hits in (walls, outsides)
    )
    enclosure = _Enclosure.of(shells, own[walls.ray], walls.triangle)
    enclosed = enclosure.may_hide & ~mask_of(rows[(within < _ENCLOSED * _RAYS) | (within <= without)], len(inner))

    # Something else must stop each of the other rays before it leaves the enclosure.
    rest = enclosed[own] & ~mask_of(walls.ray, len(rays))
    hidden = (enclosed & ~_escapes(world, inner, enclosure, own[rest], rays[rest]))[rows]
    return enclosed, rows[hidden], eyes[:, hidden]


def _escapes(world: World, inner: Ints, enclosure: _Enclosure, rows: Ints, rays: Rays) -> Bools:
    """Which bodies have a ray that nothing stops before it leaves their enclosure."""
    runs = rays.clear_run(world, enclosure.exits(rows, rays), ignore=inner[rows])
    return mask_of(rows[~np.isnan(runs)], len(inner))


def _toward_holes(shells: MeshInstances, rows: Ints, eyes: Floats) -> Rays:
    """Rays from the first eye of each row at its shell's holes, which an even spread would miss if they are small."""
    owner, _, caps = caps_of(shells, np.arange(len(shells)))
    stride = np.bincount(owner, minlength=len(shells))[owner] // _MOST_CAPS + 1
    owner, caps = columns(np.flatnonzero(np.arange(len(owner)) % stride == 0), owner, caps)
    eye = np.searchsorted(rows, owner)
    ways = unit(np.einsum("tk,ikn->itn", _TARGETS, caps) - eyes[:, None, eye]).reshape(3, -1)
    eye = np.tile(eye, len(_TARGETS))
    return Rays(eye, eyes[:, eye], ways)[length(ways) > 0]
