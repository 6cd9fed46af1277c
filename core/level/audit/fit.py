"""Colliders against what is drawn: invisible walls one way, and uncovered surfaces the other."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ...base.arrays import Bools, Floats, Ints, mask_of
from ...base.messages import Message
from ...base.tolerances import inclusive
from ...mesh.solids import contains
from ...shapes import Mesh
from ...tasks import Task, part
from ...world import World
from ..bodies import Body, ColliderRole, Unchecked
from ..findings import Finding, Kind, Marks, Outcome, Side, as_point
from ..options import Geometry
from ..world import LevelWorld, Subset
from .exposure import Exposure, Surfaces
from .hausdorff import ACCURACY, Deviations

_STAGE = "Comparing colliders"
NO_COLLIDERS = Unchecked(Message("Colliders"), Message("there are none to compare with what is drawn"))
_GAVE_UP = Message("it is too large or too detailed to compare at this fit")
_MOST_PARTNERS = 256  # With more, as in a scatter, no two bodies are laid out alike.
_extents: WeakKeyDictionary[Mesh, float] = WeakKeyDictionary()


def check_invisible_walls(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """Each collider whose surface is farther than the fit from all that is drawn."""
    audit = _Audit(scene)
    meshes = {row: own for row, own in audit.meshes_of.items() if not audit.role(row).orphan}
    asked = scene.asked(subset) & mask_of(np.array([*meshes], dtype=np.intp), len(scene.world))
    bodies, found = yield from _deviations(audit.colliders, asked, audit.drawn, meshes, audit.fit, colliders=True)
    outcome = _outcome(Kind.INVISIBLE_WALL, scene, audit.colliders.world, bodies, found)
    owners = (audit.nearest_mesh(body) for body in bodies[found.off].tolist())
    outcome.findings = [replace(finding, b=owner) for finding, owner in zip(outcome.findings, owners, strict=True)]
    return outcome


def check_uncovered(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """Each drawn mesh that is farther than the fit outside all colliders."""
    audit = _Audit(scene)
    if not audit.colliders.mask.any():
        return Outcome(unchecked=[NO_COLLIDERS])
    colliders = defaultdict(list)
    for collider, meshes in audit.meshes_of.items():
        for mesh in meshes:
            colliders[mesh].append(collider)
    asked = scene.asked(subset)
    bodies, found = yield from _deviations(audit.drawn, asked, audit.colliders, colliders, audit.fit, colliders=False)
    return _outcome(Kind.UNCOVERED, scene, audit.drawn.world, bodies, found)


class _Audit:
    def __init__(self, scene: LevelWorld) -> None:
        self._drawn, self._colliding = scene.view(Geometry.VISIBLE), scene.view(Geometry.COLLIDERS)
        self.fit = float(inclusive(scene.options.fit))
        world, level = self._drawn.world, self._drawn.level
        if (meshes := [body.mesh for body in level.bodies]) != world.shapes:  # What is drawn has no stand-in.
            world = World(meshes, level.poses, store=world.store, check=False)
        self.drawn = Surfaces(world, self._drawn.world.enabled)
        marked = np.array([body.collider is not None for body in self._colliding.level.bodies], dtype=bool)
        self.colliders = Surfaces(self._colliding.world, marked & self._colliding.world.enabled)

    @cached_property
    def meshes_of(self) -> dict[int, list[int]]:
        """The drawn bodies that each collider stands for, if there are any."""
        rows: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
        for row in np.flatnonzero(self.drawn.mask).tolist():
            body = self._drawn.level.bodies[row]
            rows[None, body.object].append(row)
            if body.source:
                rows[body.object, body.source].append(row)

        def meshes(body: Body) -> list[int]:
            # Each instancer has its own copy of an instanced mesh and its colliders.
            lists = [
                (body.source and rows.get((body.object, name))) or rows.get((None, name), [])
                for name in (body.collider.meshes if body.collider else ())
            ]
            return lists[0] if len(lists) == 1 else [row for each in lists for row in each]

        bodies = self._colliding.level.bodies
        found = {row: own for row in np.flatnonzero(self.colliders.mask).tolist() if (own := meshes(bodies[row]))}
        return {row: own for row, own in found.items() if not self.role(row).guessed or self._lies_with(row, own)}

    def role(self, collider: int) -> ColliderRole:
        return self._colliding.level.bodies[collider].collider or ColliderRole()

    def _lies_with(self, collider: int, meshes: list[int]) -> bool:
        """Whether it is around these meshes or within them. If not, it is a blocker that merely shares their parent."""
        low, high = self.drawn.world.low[meshes].min(axis=0), self.drawn.world.high[meshes].max(axis=0)
        own_low, own_high = self.colliders.world.low[collider], self.colliders.world.high[collider]
        shared = np.minimum(high, own_high) - np.maximum(low, own_low) + self.fit
        return bool(np.all(shared >= (own_high - own_low) / 2)) or _holds(
            self.colliders.world, collider, (low + high) / 2
        )

    def nearest_mesh(self, collider: int) -> Side | None:
        """Of those that it stands for. None where it is its own."""
        rows, world, own = self.meshes_of[collider], self.drawn.world, self.colliders.world
        offsets = world.low[rows] + world.high[rows] - own.low[collider] - own.high[collider]
        row = rows[int(np.linalg.norm(offsets, axis=1).argmin())]
        body = self._drawn.level.bodies[row]
        is_own = body.label == self._colliding.level.bodies[collider].label
        return None if is_own else Side(body, body.mesh, world.poses[row].copy())


def _deviations(
    own: Surfaces, asked: Bools, other: Surfaces, partners: dict[int, list[int]], fit: float, *, colliders: bool
) -> Task[tuple[Ints, Deviations]]:
    """Those of the bodies that need measuring, and how far they are off. `partners` are their own of the `other`."""
    asked = asked.copy()
    copies: defaultdict[object, list[int]] = defaultdict(list)
    for body in np.flatnonzero(asked).tolist():
        theirs = partners.get(body, [])
        if len(theirs) == 1 and _coincide(own.world, body, other.world, theirs[0]):
            asked[body] = False
        elif 0 < len(theirs) <= _MOST_PARTNERS:
            copies[_layout(own.world, body, other.world, theirs, fit * ACCURACY / 4)].append(body)
    yield from part(own.world.prepare(np.flatnonzero(asked)), 0, 0.1)
    if shared := [bodies for bodies in copies.values() if len(bodies) > 1]:
        firsts = [bodies[0] for bodies in shared]
        fitting = yield from part(_fit_alone(own.world, firsts, other.world, partners, fit), 0.1, 0.3)
        asked[[body for bodies, fits in zip(shared, fitting, strict=True) if fits for body in bodies]] = False

    bodies = np.flatnonzero(asked)
    one_sided = np.array(
        [_is_one_sided(own.world, body, other.world, partners) for body in bodies.tolist()], dtype=bool
    )
    found = Deviations(own.world.instances(bodies), Exposure(own, bodies, other, fit, one_sided, colliders), fit)
    yield from part(found.search(_STAGE), 0.3, 1)
    return bodies, found


def _coincide(own: World, body: int, other: World, partner: int) -> bool:
    return own.shapes[body] is other.shapes[partner] and np.array_equal(own.poses[body], other.poses[partner])


def _is_one_sided(own: World, body: int, other: World, partners: dict[int, list[int]]) -> bool:
    """Whether the backs of faces tell what is out of play. Not around a prop that is inside out, like a room."""
    theirs = partners.get(body, [])
    if len(theirs) != 1:
        return bool(theirs)
    number = other.store.add([other.surfaces[theirs[0]]])[0]
    return not (other.store.room[number] and _holds(own, body, (other.low[theirs[0]] + other.high[theirs[0]]) / 2))


def _holds(world: World, body: int, point: Floats) -> bool:
    return bool(contains(world.instances(np.array([body])), np.zeros(1, dtype=np.intp), point[:, None])[0])


def _layout(own: World, body: int, other: World, partners: list[int], step: float) -> object:
    """The same for each copy of a body with its partners, wherever it stands and however it is turned or mirrored."""
    poses = np.concatenate([own.poses[None, body, :3], other.poses[partners, :3]])
    poses[:, :, 3] -= own.poses[body, :3, 3]
    turn, rest = np.linalg.qr(poses[0, :, :3])
    poses = (turn * np.where(rest.diagonal() < 0, -1, 1)).T @ poses
    meshes: list[Mesh] = [own.surfaces[body], *(other.surfaces[row] for row in partners)]
    poses[:, :, :3] *= np.array([_extent(mesh) for mesh in meshes])[:, None, None]
    return *meshes, np.round(poses / step + 0.37).astype(np.int64).tobytes()  # Round lengths are not on a border.


def _extent(mesh: Mesh) -> float:
    return _extents.get(mesh) or _extents.setdefault(mesh, float(np.abs(mesh.vertices).max(initial=0)))


def _fit_alone(own: World, bodies: list[int], other: World, partners: dict[int, list[int]], fit: float) -> Task[Bools]:
    """Whether each body is within the fit of its own partners, and so needs nothing that is around it."""
    group = np.repeat(np.arange(len(bodies)), [len(partners[body]) for body in bodies])
    theirs = [row for body in bodies for row in partners[body]]
    low, high = own.low[bodies], own.high[bodies]
    np.minimum.at(low, group, other.low[theirs])
    np.maximum.at(high, group, other.high[theirs])
    # They stand in a row, so far apart that each is nearest to its own.
    room = 3 * (np.linalg.norm(high - low, axis=1) + fit)
    shifts: Floats = (np.cumsum(room) - room / 2)[:, None] * (1, 0, 0) - (low + high) / 2

    def moved(world: World, rows: list[int], by: Floats) -> Surfaces:
        poses = world.poses[rows]
        poses[:, :3, 3] += by
        row = World([world.shapes[each] for each in rows], poses, store=world.store, check=False)
        return Surfaces(row, row.enabled)

    mine, rows = moved(own, bodies, shifts), np.arange(len(bodies))
    one_sided = np.array([_is_one_sided(own, body, other, partners) for body in bodies])
    exposure = Exposure(mine, rows, moved(other, theirs, shifts[group]), fit, one_sided, burying=False)
    found = Deviations(mine.world.instances(rows), exposure, fit)
    yield from found.search(_STAGE, verdict_only=True)
    return ~(found.off | found.gave_up)


def _outcome(kind: Kind, scene: LevelWorld, world: World, bodies: Ints, found: Deviations) -> Outcome:
    level, tints, findings = scene.level, found.tints(), []
    for row in np.flatnonzero(found.off).tolist():
        body, tint = bodies[row], tints.get(row, np.zeros((0, 3, 3)))
        findings.append(
            Finding(
                kind=kind,
                a=Side(level.bodies[body], world.surfaces[body], world.poses[body].copy()),
                b=None,
                frame=level.frame,
                point=as_point(found.point[:, row]),
                distance=float(found.distance[row]),
                marks=Marks(tint=tint),
            )
        )
    names = dict.fromkeys(level.bodies[body].object for body in bodies[found.gave_up].tolist())
    return Outcome(findings=findings, unchecked=[Unchecked(name, _GAVE_UP) for name in names])
