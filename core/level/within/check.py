"""The check within meshes: each is examined once, and its faults are shown on one of the bodies that use it."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ...base.arrays import Bools, Floats, Ints, groups, weighted_chunks
from ...base.messages import Message
from ...mesh.instances import MeshInstances
from ...mesh.subdivision import areas_of
from ...shapes import Mesh
from ...tasks import Task, part
from ..bodies import Level, Unchecked
from ..errors import IN_PARTS, MAX_TRIANGLES, require_within
from ..filters import wanted_pairs
from ..findings import Finding, Marks, Outcome, Side, as_point, rank
from ..sight import sight_depends_on
from ..swallowed import with_swallowed
from ..visibility import with_visible_areas
from ..world import LevelWorld, Subset
from .faults import Faults, find_faults
from .modelling import SMALLEST_SEEN, with_modelling

MAX_MESH_TRIANGLES = 5_000_000
MAX_LOOKS = 10_000  # A mesh's hidden patches, times the copies on which they are looked for.
_TRIANGLES_AT_ONCE = 100_000

_known: WeakKeyDictionary[Mesh, tuple[object, Faults]] = WeakKeyDictionary()


def outdated_within(scene: LevelWorld, before: Level, changed: Bools) -> Bools:
    """All copies of a mesh, if one of them changed, or something did that may hide its faults or hold up its parts."""
    bodies, world, change = scene.level.bodies, scene.world, scene.change
    assert change is not None
    faulty = {mesh for mesh in set(world.surfaces) if mesh in _known and _has_faults(_known[mesh][1])}
    rows = np.flatnonzero([mesh in faulty for mesh in world.surfaces])
    rows = rows[sight_depends_on(world.low[rows], world.high[rows], change.low, change.high)]
    meshes = {bodies[row].mesh for row in [*rows.tolist(), *np.flatnonzero(changed).tolist()]}
    meshes |= {before.bodies[row].mesh for row in np.flatnonzero(change.successor < 0).tolist()}
    return np.array([body.mesh in meshes for body in bodies], dtype=bool)


def _has_faults(faults: Faults) -> bool:
    return bool(faults.flicker or faults.certain)


def check_within(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    outcome, level = Outcome(), scene.level
    copies = _copies(scene, subset)
    for mesh in [mesh for mesh in copies if len(mesh.triangles) > MAX_MESH_TRIANGLES]:
        reason = Message("it has more than {limit:,} triangles, too many to look within", limit=MAX_MESH_TRIANGLES)
        outcome.unchecked.append(Unchecked(level.bodies[copies.pop(mesh)[0]].object, reason))
    require_within(sum(len(mesh.triangles) for mesh in copies), MAX_TRIANGLES, "triangles in distinct meshes", IN_PARTS)
    faults = yield from part(_examined(scene, np.array([rows[0] for rows in copies.values()], dtype=np.intp)), 0, 0.8)

    found: list[tuple[Ints, Finding]] = []
    hidden: list[tuple[Ints, Faults, list[Finding]]] = []
    for rows, own in zip(copies.values(), faults, strict=True):
        if own.unchecked:
            outcome.unchecked.append(Unchecked(level.bodies[rows[0]].object, own.unchecked))
        found += [(rows, each) for each in _placed(scene, own.certain, own.pose, rows[0])]
        if patches := [each for each in own.flicker if (each.area or 0) > SMALLEST_SEEN]:
            hidden.append((rows, own, patches))
    seen = yield from part(with_visible_areas(scene.world, with_swallowed([each for _, each in found])), 0.8, 0.9)
    users = [rows for rows, _ in found]
    found = list(zip(users, with_modelling(scene.world, seen, users), strict=True))
    found += yield from part(_in_sight(scene, hidden, outcome), 0.9, 1)

    shared: dict[object, list[Finding]] = {}
    for place, (rows, finding) in enumerate(found):
        shared.setdefault((rows[0], finding.kind, finding.reason) if len(rows) > 1 else place, []).append(finding)
    outcome.findings = [_merged(each) for each in shared.values()]
    return outcome


def _copies(scene: LevelWorld, subset: Subset) -> dict[Mesh, Ints]:
    """The bodies of each mesh that is asked about: the largest first, and then by name."""
    level, world = scene.level, scene.world
    rows = np.flatnonzero(scene.asked(subset))
    rows = rows[wanted_pairs(level.bodies, rows, rows, replace(scene.options, check_parts=True))]
    rows = np.array(sorted(rows.tolist(), key=lambda row: level.bodies[row].label), dtype=np.intp)
    rows = rows[np.argsort(-np.log((world.poses[rows, :3, :3] ** 2).sum(axis=(1, 2))).round(3), kind="stable")]
    numbers: dict[Mesh, int] = {}
    own = np.array([numbers.setdefault(world.surfaces[row], len(numbers)) for row in rows.tolist()], dtype=np.intp)
    return {mesh: rows[places] for mesh, (_, places) in zip(numbers, groups(own), strict=True)}


def _examined(scene: LevelWorld, bodies: Ints) -> Task[list[Faults]]:
    """The faults of these bodies' meshes at their scales. Moving or turning a body does not call for a new search."""
    world, options = scene.world, scene.options
    yield from part(world.prepare(bodies), 0, 0.2)
    placed = world.instances(bodies)
    stretches = np.linalg.cholesky(np.einsum("ijn,ikn->njk", placed.linear, placed.linear) * (1 + 1e-12 * np.eye(3)))
    poses = np.tile(np.eye(4), (len(bodies), 1, 1))
    poses[:, :3, :3] = stretches.swapaxes(1, 2)
    settings = options.within, options.tolerance, options.flush, options.clearance, options.touching
    meshes = [world.surfaces[body] for body in bodies.tolist()]

    def is_known(mesh: Mesh, pose: Floats) -> bool:
        used, faults = _known.get(mesh, (None, None))
        return bool(faults and used == settings and np.abs(faults.pose - pose).max() <= 1e-6 * pose[:3].max())

    new = np.flatnonzero([not is_known(mesh, pose) for mesh, pose in zip(meshes, poses, strict=True)])
    for some in weighted_chunks(world.store.ranges[1, placed.mesh[new]], _TRIANGLES_AT_ONCE):
        rows, done = new[some], (0.2 + 0.8 * end / len(new) for end in (some.start, some.stop))
        found = yield from part(
            find_faults(MeshInstances.at(world.store, placed.mesh[rows], poses[rows]), options), *done
        )
        _known.update((meshes[row], (settings, faults)) for row, faults in zip(rows.tolist(), found, strict=True))
    return [_known[mesh][1] for mesh in meshes]


def _in_sight(
    scene: LevelWorld, hidden: list[tuple[Ints, Faults, list[Finding]]], outcome: Outcome
) -> Task[list[tuple[Ints, Finding]]]:
    """Each patch on the first copy that shows it. Every round tries as many copies again as all before it."""
    found: list[tuple[Ints, Finding]] = []
    start, stop = 0, 1
    while hidden:
        placed = [
            each
            for rows, faults, patches in hidden
            for body in rows[start:stop].tolist()
            for each in _placed(scene, patches, faults.pose, body)
        ]
        looked, remaining = iter((yield from with_visible_areas(scene.world, placed))), []
        for rows, faults, patches in hidden:
            shown: dict[int, Finding] = {}
            for _ in rows[start:stop]:
                for place in range(len(patches)):
                    if ((each := next(looked)).visible_area or 0) > SMALLEST_SEEN:
                        shown.setdefault(place, each)
            found += [(rows, each) for each in shown.values()]
            if (left := [each for place, each in enumerate(patches) if place not in shown]) and stop < len(rows):
                if len(left) * min(2 * stop, len(rows)) <= MAX_LOOKS:
                    remaining.append((rows, faults, left))
                else:
                    outcome.warnings.append(
                        Message(
                            'Faces of "{name}" lie on each other. They are out of sight on '
                            "{count:,} of its {copies:,} copies, and the others were not looked at",
                            name=scene.level.bodies[rows[0]].object,
                            count=stop,
                            copies=len(rows),
                        )
                    )
        hidden, start, stop = remaining, stop, 2 * stop
    return found


def _placed(scene: LevelWorld, findings: Sequence[Finding], examined: Floats, row: int) -> list[Finding]:
    """The findings, taken from the pose in which their mesh was `examined` to this body."""
    if not findings:
        return []
    body, pose = scene.level.bodies[row], scene.world.poses[row].copy()
    linear, shift = (pose[:3, :3] @ np.linalg.inv(examined[:3, :3])).T, pose[:3, 3]
    winding = -1 if np.linalg.det(linear) < 0 else 1
    found = []
    for each in findings:
        assert each.b is not None
        lines, faces, patch = (own @ linear + shift for own in (each.marks.lines, each.marks.faces, each.marks.patch))
        before, after = (areas_of(own.T).sum() for own in (each.marks.patch, patch))
        found.append(
            replace(
                each,
                a=Side(body, each.a.mesh, pose),
                b=Side(body, each.b.mesh, pose),
                frame=scene.level.frame,
                point=as_point(each.point @ linear + shift),
                normal=each.normal and as_point(each.normal @ linear),
                area=each.area and each.area * (float(after / (before or np.inf)) or 1),
                marks=Marks(lines=lines, faces=faces, patch=patch[:, ::winding]),
            )
        )
    return found


def _merged(findings: list[Finding]) -> Finding:
    """One finding for those of one kind in a shared mesh, which is mended once: the worst, with the faces of all."""
    if len(findings) == 1:
        return findings[0]
    worst = min(findings, key=lambda each: (rank(each), each.point))
    here = [each for each in findings if each.a.body is worst.a.body]
    drawn = [(each.marks.lines, each.marks.faces, each.marks.patch) for each in here]
    lines, faces, patch = map(np.concatenate, zip(*drawn, strict=True))
    return replace(
        worst,
        area=sum(each.area or 0 for each in here) or worst.area,
        visible_area=sum(each.visible_area or 0 for each in here) or worst.visible_area,
        marks=Marks(lines=lines, faces=faces, patch=patch),
        triangles=np.unique(np.concatenate([each.triangles for each in findings if each.triangles is not None])),
    )
