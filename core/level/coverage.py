"""What a check of pairs cannot see: into a level that is one object, and that a mesh is inside out."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Bools, Ints, mask_of, offsets, weighted_chunks
from ..base.messages import Message
from ..base.vectors import cross, dot, length
from ..mesh.queries import first_hits, ray_cast
from ..shapes import Mesh
from ..tasks import Progress, Task
from .bodies import Body
from .findings import Outcome
from .options import Within
from .world import LevelWorld, Subset

NOT_COMPARED = "not_compared"  # The key of its summary.
WITHIN, CHECK_PARTS = "--within all", "--check-parts"

_PROP_WIDTH, _LEVEL_WIDTH = 3.0, 10.0  # What is narrower than the first is a prop; what is wider than the second, not.
_FEW_OBJECTS = 3
_SAMPLE = 24  # Triangles of each mesh.
_TRIANGLES_AT_ONCE = 100_000
_OPENING = 0.1  # The net area of a mesh's holes, as a fraction of its own, above which it is plainly open.
_PROTRUSION = 0.1  # How much of a thing may stick out of the room that holds it.
_SKEW = np.array([[0.48], [0.6], [0.64]])  # A direction that follows no usual edge.
_NAMED = 3

_inward: WeakKeyDictionary[Mesh, bool] = WeakKeyDictionary()


def check_coverage(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """Gives no findings, only warnings."""
    census = scene.change and scene.change.outcomes["coverage"].memory
    if not census or census.bodies != scene.level.bodies:
        census = _Census.of(scene.level.bodies)
    outcome = Outcome(warnings=(yield from _inside_out_warnings(scene)), memory=census)
    if whole := _not_compared(scene, census):
        outcome.warnings.insert(0, whole.message)
        outcome.summaries[NOT_COMPARED] = {"object": whole.name, "option": whole.option, "message": str(whole.message)}
    return outcome


class _Census(NamedTuple):
    """What holds for as long as bodies only move."""

    bodies: list[Body]
    objects: int
    owners: Ints  # For each body, the number of its object.
    triangles: Ints

    @classmethod
    def of(cls, bodies: list[Body]) -> "_Census":
        numbers: dict[str, int] = {}
        owners = np.array([numbers.setdefault(body.object, len(numbers)) for body in bodies])
        return cls(bodies.copy(), len(numbers), owners, np.array([len(body.mesh.triangles) for body in bodies]))


class _Whole(NamedTuple):
    name: str | None
    option: str | None
    message: str


def _not_compared(scene: LevelWorld, census: _Census) -> _Whole | None:
    bodies, options = scene.level.bodies, scene.options
    if len(bodies) < 2 <= len(scene.level.all_bodies) and not options.all:
        return None  # A mesh and its colliders were compared.
    if not bodies:
        return _Whole(None, None, Message("Nothing to compare: fewer than two meshes are shown."))
    if options.walk and not (options.sweep or options.all):
        return None  # A walk asks for no pairs.
    rows = _main_object(scene, census)
    name = bodies[rows[0]].object if len(rows) else ""
    inside = options.within is Within.ALL or (options.within is Within.FLICKER and not options.all)
    if not len(rows) or (options.check_parts if len(rows) > 1 else inside):
        return None
    option = CHECK_PARTS if len(rows) > 1 else WITHIN
    advice = Message('{option} looks inside "{name}".', option=option, name=name)
    if len(bodies) == 1:
        return _Whole(
            name, option, Message("Nothing to compare: fewer than two meshes are shown. {advice}", advice=advice)
        )
    if census.objects == 1:
        return _Whole(
            name,
            option,
            Message(
                "Nothing to compare: all {count:,} meshes belong to one object. {advice}",
                count=len(rows),
                advice=advice,
            ),
        )
    # The copies in a scatter are no level, however many they are.
    parts = len({bodies[row].source for row in rows.tolist()}) if len(rows) > 1 else _shell_count(scene, rows)
    others = census.objects - 1
    if parts < max(2, others) or (parts <= 2 * others and _has_neighbours(scene, rows)):
        return None
    return _Whole(
        name,
        option,
        Message(
            "Nothing was compared among the {count:,} parts of most of the level. {advice}", count=parts, advice=advice
        ),
    )


def _main_object(scene: LevelWorld, census: _Census) -> Ints:
    """The bodies of the object that may be the level itself. Usually there is none."""
    world, owners, others = scene.world, census.owners, census.objects - 1
    if not others:
        return np.arange(len(owners))
    if scene.level.partial or scene.level.focus is not None:
        return np.arange(0)
    triangles = np.bincount(owners, census.triangles * world.enabled)
    if others > _FEW_OBJECTS and 2 * triangles.max() <= triangles.sum():
        return np.arange(0)
    candidates = np.argsort(-triangles, kind="stable")[: others + 1 if others <= _FEW_OBJECTS else 1]
    # Among a few objects, a detailed prop may have more triangles than the level, and a ground may be wider.
    widest = np.sort((world.high - world.low)[world.enabled], axis=1)[:, 1].max(initial=0)
    least = np.clip(widest, _PROP_WIDTH, _LEVEL_WIDTH) if others <= _FEW_OBJECTS else max(widest / 2, _PROP_WIDTH)
    for owner in candidates.tolist():
        rows = np.flatnonzero((owners == owner) & world.enabled)
        if len(rows) and np.sort(world.high[rows].max(axis=0) - world.low[rows].min(axis=0))[1] >= least:
            return rows
    return np.arange(0)


def _shell_count(scene: LevelWorld, rows: Ints) -> int:
    mesh, store = scene.world.instances(rows).mesh[0], scene.world.store
    first, count = store.ranges[:, mesh]
    return int(np.ptp(store.shell[first : first + count])) + 1


def _has_neighbours(scene: LevelWorld, rows: Ints) -> bool:
    own = mask_of(rows, len(scene.world))
    return any(not own[pairs].all() for pairs in scene.world.candidate_pairs(scene.margins, own))


def _inside_out_warnings(scene: LevelWorld) -> Task[list[str]]:
    world, focus = scene.world, scene.level.focus
    suspects = yield from _facing_inward(list(dict.fromkeys(world.surfaces)))
    if not suspects:
        return []
    rows = np.flatnonzero([mesh in suspects for mesh in world.surfaces] & world.enabled & (focus is None or focus))
    yield from world.prepare(rows)
    meshes = world.instances(rows).mesh
    rooms = mask_of(rows[world.store.room[meshes] & ~world.store.solid[meshes]], len(world))
    # What is left out of a part of the level may well be inside.
    empty = rooms & ~_holding(scene, rooms) & (not scene.level.partial)
    names = list(dict.fromkeys(scene.level.bodies[row].label for row in np.flatnonzero(empty).tolist()))
    if not names:
        return []
    listed = ", ".join(f'"{name}"' for name in sorted(names)[:_NAMED])
    if len(names) > _NAMED:
        listed = Message("{names} and {count:,} more", names=listed, count=len(names) - _NAMED)
    if len(names) == 1:
        state = Message("{name} is inside out and holds nothing, so it is checked as a room", name=listed)
    else:
        state = Message("{names} are inside out and hold nothing, so each is checked as a room", names=listed)
    return [Message("{state}, not a solid. Recalculate the normals.", state=state)]


def _facing_inward(meshes: list[Mesh]) -> Task[set[Mesh]]:
    """The meshes that may be rooms, found without building them. A sample of triangles clears most others."""
    new = [mesh for mesh in meshes if mesh not in _inward and len(mesh.triangles)]
    for sampled in True, False:
        faces = [mesh.triangles[:: len(mesh.triangles) // _SAMPLE + 1 if sampled else 1] for mesh in new]
        counts = np.array([len(each) for each in faces], dtype=np.intp)
        for some in weighted_chunks(counts, _TRIANGLES_AT_ONCE):
            corners = [mesh.vertices.take(own, axis=0) for mesh, own in zip(new[some], faces[some], strict=True)]
            a, b, c = np.ascontiguousarray(np.concatenate(corners).transpose(1, 2, 0))
            starts, areas = offsets(counts[some])[:-1], cross(b - a, c - a)
            centres = np.add.reduceat(a + b + c, starts, axis=1) / (3 * counts[some])
            volumes = dot(a - np.repeat(centres, counts[some], axis=1), areas)
            total = np.add.reduceat(volumes, starts)
            if sampled:
                outward = total >= 0.9 * np.add.reduceat(np.abs(volumes), starts)
                _inward.update((mesh, False) for mesh, clear in zip(new[some], outward.tolist(), strict=True) if clear)
            else:
                closed = length(np.add.reduceat(areas, starts, axis=1)) <= _OPENING * np.add.reduceat(
                    length(areas), starts
                )
                _inward.update(zip(new[some], (closed & (total < 0)).tolist(), strict=True))
            yield Progress("Finding neighbours", 0)
        new = [mesh for mesh in new if mesh not in _inward]
    return {mesh for mesh in meshes if _inward.get(mesh)}


def _holding(scene: LevelWorld, rooms: Bools) -> Bools:
    """Which rooms have another body in them, and not merely sunk into their walls."""
    world, holding = scene.world, np.zeros(len(rooms), dtype=bool)
    for pairs in world.candidate_pairs(0.0, rooms) if rooms.any() else ():
        room, thing = np.hstack([pairs, pairs[::-1]])
        size = world.high[thing] - world.low[thing]
        beyond = np.maximum(world.low[room] - world.low[thing], world.high[thing] - world.high[room])
        fits = (beyond <= _PROTRUSION * size + scene.margins[room, None]).all(axis=1)
        asked = rooms[room] & ~holding[room] & fits & (beyond.min(axis=1) < -scene.margins[room])
        room, thing = room[asked], thing[asked]
        instances, rows = world.instances(room), np.arange(len(room))
        centres, up = (world.low[thing] + world.high[thing]).T / 2, np.repeat(_SKEW, len(room), axis=1)
        hits = first_hits(ray_cast(instances, rows, centres, up, np.full(len(room), np.inf)), len(room))
        holding[room[hits.ray[~hits.from_behind]]] = True
    return holding
