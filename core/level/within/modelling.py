"""Which overlaps between loose parts are how one model is put together, and which are between the things of a level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...base.arrays import Bools, Ints, argmax_by_group, groups, hash_rows, mask_of, unique_inverse
from ...base.tolerances import GRID_SHIFT
from ...base.vectors import length
from ...mesh.parts import loose_parts
from ...shapes import Mesh
from ...shapes.results import RayCrossings
from ...world import World
from ..findings import Finding, Kind, Side
from ..kinds import MODELLING
from ..swallowed import BROAD, Boxes

SMALLEST_SEEN = 5e-4  # Square metres of flicker.
_LARGEST_MODEL = 1 / 4  # As a fraction of the level's triangles.
_NARROWEST_LEVEL = 10.0
_RECURRING, _ALIKE = 3, 0.001  # So many overlaps, whose lengths agree to so many metres.
_RESTING = 0.05  # A part whose foot is no higher above the ground stands on it.
_WALKABLE = 0.7  # The upward part of the normal of ground.


def with_modelling(world: World, findings: Sequence[Finding], copies: Sequence[Ints]) -> list[Finding]:
    """The findings, with that `reason` for each overlap that is probably modelling. `copies` use each one's mesh.

    It is, unless its mesh is a joined level, it does not recur there, and its two parts are separate things.
    Flicker that shows is never meant.
    """
    meant = np.array([MODELLING in f.kind.traits.reasons and f.flicker <= SMALLEST_SEEN for f in findings], dtype=bool)
    bodies = np.array([each[0] if len(each) == 1 else -1 for each in copies], dtype=np.intp)
    rows = np.flatnonzero(meant & (bodies >= 0))
    for test in _in_joined_level, _is_rare, _are_separate:
        if len(rows):
            rows = rows[test(world, [findings[row] for row in rows.tolist()], bodies[rows])]
    meant[rows] = False
    return [replace(f, reason=MODELLING) if own else f for f, own in zip(findings, meant.tolist(), strict=True)]


def _in_joined_level(world: World, findings: Sequence[Finding], bodies: Ints) -> Bools:
    """A model is a small part of its level, and is narrow or stands on something else."""
    distinct, own = np.unique(bodies, return_inverse=True)
    triangles = np.array([len(mesh.triangles) for mesh in world.surfaces]) * world.enabled
    boxes = Boxes.around([world.shapes[body] for body in distinct.tolist()], world.poses[distinct])
    hits, wide = _floors_under(world, boxes), 2 * length(boxes.edges).max(axis=0) >= _NARROWEST_LEVEL
    stands = mask_of(hits.ray[hits.body != distinct[hits.ray]], len(distinct))
    joined: Bools = wide & ~stands | (triangles[distinct] >= _LARGEST_MODEL * triangles.sum())
    return joined[own]


def _is_rare(world: World, findings: Sequence[Finding], bodies: Ints) -> Bools:
    """Two parts that overlap in the same way again and again belong to a model whose copies were joined."""
    sides = [(each.a, each.b or each.a) for each in findings]
    sizes = np.array([sorted(len(side.mesh.triangles) for side in pair) for pair in sides]).T
    apart = [np.linalg.norm(a.pose[:3, :3] @ (a.mesh.vertices.mean(0) - b.mesh.vertices.mean(0))) for a, b in sides]
    lengths = np.floor(np.array([apart, [each.depth or 0.0 for each in findings]]) / _ALIKE + GRID_SHIFT)
    way = unique_inverse(hash_rows(bodies, *sizes, *lengths))[1]
    rare: Bools = np.bincount(way)[way] < _RECURRING
    return rare


def _are_separate(world: World, findings: Sequence[Finding], bodies: Ints) -> Bools:
    """Two parts are separate things if each stands on the ground or is ground, unlike a table's top and its leg."""
    sides = [side for each in findings for side in (each.a, each.b or each.a)]
    grounds, flat = _grounds(world, sides), Boxes.of(sides).is_flat.reshape(-1, 2)
    stands = np.array([ground is not None for ground in grounds]).reshape(-1, 2)
    in_other = np.array([ground is sides[row ^ 1].mesh for row, ground in enumerate(grounds)]).reshape(-1, 2)
    separate = np.array(stands.all(axis=1) | in_other.any(axis=1) | flat.all(axis=1))
    # What is buried stands on nothing. A whole solid is a thing that was lost there, and a scrap of surface is not.
    buried = np.flatnonzero([each.kind is Kind.CONTAINED for each in findings])
    numbers = world.store.add([findings[row].a.mesh for row in buried.tolist()])
    separate[buried] = world.store.solid[numbers] & (stands | flat)[buried, 1]
    return separate


def _grounds(world: World, parts: Sequence[Side]) -> list[Mesh | None]:
    """For each part, the other that it stands on or is sunk in: the lowest, if any."""
    hits = _floors_under(world, Boxes.of(parts))
    meshes = _parts_at(world, hits.body, hits.triangle)
    under = Boxes.around(meshes, world.poses[hits.body])
    other = np.array([mesh is not parts[ray].mesh for mesh, ray in zip(meshes, hits.ray.tolist(), strict=True)], bool)
    rows = np.flatnonzero(other & (under.is_flat | (under.footprint >= BROAD)))
    lowest = rows[argmax_by_group(hits.ray[rows], hits.distance[rows], len(parts))]
    found = {int(hits.ray[row]): meshes[row] for row in lowest.tolist()}
    return [found.get(row) for row in range(len(parts))]


def _floors_under(world: World, boxes: Boxes) -> RayCrossings:
    """The faces that one could stand on, in the middle of each box or just below it."""
    tops = boxes.centre + boxes.halves * [[0], [0], [1]]
    hits = world.ray_cast_all(tops.T, (0, 0, -1), 2 * boxes.halves[2] + _RESTING)
    return hits.part(np.flatnonzero(~hits.back_face & (hits.normal[:, 2] > _WALKABLE)))


def _parts_at(world: World, bodies: Ints, triangles: Ints) -> list[Mesh]:
    """The loose part that holds each of these bodies' triangles."""
    meshes = [world.surfaces[body] for body in bodies.tolist()]
    for body, rows in groups(bodies):
        if len(loose := loose_parts(world.store, world.surfaces[body])) > 1:
            for row, part in zip(rows.tolist(), loose.part[triangles[rows]].tolist(), strict=True):
                meshes[row] = loose.mesh(part)
    return meshes
