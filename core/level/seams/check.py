"""The check of seams: which joints between pieces are long enough, and show."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...base.arrays import (
    Bools,
    Floats,
    Ints,
    components,
    expand,
    groups,
    hash_rows,
    mask_of,
    offsets,
    unique_inverse,
    weighted_chunks,
)
from ...base.tolerances import inclusive
from ...base.vectors import dot, length, unit
from ...bvh.broad_phase import BoxTree, candidate_pairs
from ...bvh.tree import gathered
from ...mesh.instances import box_overlap
from ...mesh.pairs import MeshPairs
from ...mesh.parts import loose_parts
from ...shapes import Mesh
from ...tasks import Progress, Task, paced, part
from ...world import World
from ..bodies import Body, Level
from ..errors import IN_PARTS, MAX_PAIRS, require_within
from ..filters import wanted_pairs
from ..findings import Finding, Kind, Marks, Outcome, as_point
from ..kinds import MOVING
from ..world import LevelWorld, Subset
from .joints import DEEPEST, SPACING, Joints, find_joints
from .pieces import PIECE_SIZE, Pieces, are_heaped

SHORTEST_SEAM = 0.5
_COVER = 0.15  # What lies this close in front of a slit, or behind it, covers it.
_ROOM = 0.5  # A seam shows if there is this much free space on one side.
_HEADROOM = 1.5, 30.0  # An underside is a ceiling if something lies this far below it.
_BESIDE = 0.02  # How far to each side of a lip it is looked at.
_TABLE_HEIGHT = 1.2
_FACES_DOWN = -0.7
_EDGES_AT_ONCE, _JOINTS_AT_ONCE = 20_000, 50_000
_STAGE = "Following seams"


class _Parts(NamedTuple):
    """The loose parts that are large enough to be pieces, as the bodies of a world of their own."""

    world: World
    body: Ints
    part: Ints
    heaped: Bools


def outdated_seams(scene: LevelWorld, before: Level, changed: Bools) -> Bools:
    """Whatever comes or goes near a piece may cover one of its seams."""
    change, world, reach = scene.change, scene.world, DEEPEST + _ROOM
    if change is None or not len(change.low):
        return changed
    tree = BoxTree(change.low - reach, change.high + reach, np.ones(len(change.low), dtype=bool))
    return changed | mask_of(gathered(tree.overlapping(world.low.T, world.high.T), 2)[0], len(world))


def check_seams(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    most = float(inclusive(scene.options.seams or 0.0))
    asked = scene.world.enabled if subset.bodies is None else subset.bodies
    parts = yield from part(_large_parts(scene, asked, most), 0, 0.2)
    pairs = _wanted_pairs(scene, parts, asked, subset, most)
    if not pairs.size:
        return Outcome()
    used, pairs = np.unique(pairs.ravel(), return_inverse=True)
    yield from part(parts.world.prepare(used), 0.2, 0.3)
    pieces = Pieces(parts.world.instances(used), parts.heaped[used])
    placed, pairs = pieces.instances, pairs.reshape(2, -1)
    pairs = pairs[:, pieces.is_piece[pairs].all(axis=0)]
    size = placed.radius().round(4)
    pairs = np.where(size[pairs[0]] < size[pairs[1]], pairs[::-1], pairs)  # The second is the one to move.
    meshes = MeshPairs.of(placed[pairs[0]], placed[pairs[1]], scene.options.tolerance)
    distinct, alike = meshes.distinct()
    near = np.flatnonzero(box_overlap(meshes.a[distinct], meshes.b[distinct]) >= -most)

    findings: list[Finding] = []
    for batch in weighted_chunks(pieces.edge_counts[pairs[:, distinct[near]]].sum(axis=0), _EDGES_AT_ONCE):
        rows, done = distinct[near[batch]], [0.3 + 0.7 * end / len(near) for end in (batch.start, batch.stop)]
        work = find_joints(pieces, pairs[:, rows], meshes.tolerance[rows], meshes.flush[rows], most)
        joints = _long((yield from paced(work, _STAGE, *done)))
        joints = replace(joints, pair=near[batch][joints.pair])
        for copies in _copies(joints, meshes, distinct, alike):
            copies = copies[_show(scene, copies)]
            shown = _long(copies[~_between_tables(scene.world, parts, used[pairs[:, copies.pair]], copies)])
            for pair, own in groups(shown.pair):
                findings.append(_finding(scene, parts, used[pairs[:, pair]], shown[own]))
            yield Progress(_STAGE, done[1])
    return Outcome(findings=findings)


def _large_parts(scene: LevelWorld, asked: Bools, most: float) -> Task[_Parts]:
    """Of the bodies that are asked about, and of their neighbours."""
    world = scene.world
    wanted = world.enabled & _is_wide(world.high - world.low)
    if not asked[wanted].all():
        wanted &= asked | mask_of(gathered(world.candidate_pairs(scene.margins + most, asked & wanted), 2), len(world))
    bodies = np.flatnonzero(wanted)
    yield from world.prepare(bodies)
    placed = world.instances(bodies)
    meshes: list[Mesh] = []
    names = []
    for number, rows in groups(placed.mesh):
        mesh = world.store.meshes[number]
        loose = loose_parts(world.store, mesh)
        sizes, linear = loose.high - loose.low, np.abs(world.poses[bodies[rows], :3, :3])
        large = np.flatnonzero(_is_wide(sizes @ linear.max(axis=0).T))
        meshes += [mesh if len(loose) == 1 else loose.mesh(each) for each in large.tolist()] * len(rows)
        heaped = are_heaped(loose.low[large], loose.high[large])
        names.append(np.vstack([bodies[rows].repeat(len(large)), np.tile([large, heaped], len(rows))]))
        yield Progress(_STAGE, 1)
    body, own, in_heap = gathered(names, 3)
    return _Parts(World(meshes, world.poses[body], store=world.store, check=False), body, own, in_heap > 0)


def _is_wide(sizes: Floats) -> Bools:
    """Whether a piece, turned in any way, could have a box of this size."""
    longest = sizes.max(axis=1)
    wide: Bools = (longest >= PIECE_SIZE) & ((sizes**2).sum(axis=1) - longest**2 >= PIECE_SIZE**2 / 2)
    return wide


def _wanted_pairs(scene: LevelWorld, parts: _Parts, asked: Bools, subset: Subset, most: float) -> Ints:
    level, found, count = scene.level, [], 0
    for pairs in parts.world.candidate_pairs(scene.margins[parts.body] + most / 2, asked[parts.body]):
        found.append(pairs)
        count += pairs.shape[1]
        require_within(count, MAX_PAIRS, "pairs of floor, wall and ceiling pieces meet", IN_PARTS)
    pairs = gathered(found, 2)
    # In an order that does not depend on which other bodies were asked about.
    order = parts.body * (parts.part.max(initial=0) + 1) + parts.part
    pairs = np.where(order[pairs[0]] > order[pairs[1]], pairs[::-1], pairs)
    first, second = parts.body[pairs]
    # The instances of one object are a kit too, and are meant to meet.
    wanted = wanted_pairs(level.bodies, first, second, replace(scene.options, check_parts=True))
    if level.focus is not None:
        wanted &= level.focus[first] | level.focus[second]
    if subset.keep is not None:
        apart = first != second
        wanted[apart] &= subset.keep(first[apart], second[apart])
    return pairs[:, wanted]


def _copies(joints: Joints, pairs: MeshPairs, distinct: Ints, alike: Ints) -> Iterator[Joints]:
    """The joints of distinct pairs, put on every pair that is alike, some pairs at a time."""
    joints, counts = joints[np.argsort(joints.pair, kind="stable")], np.bincount(joints.pair, minlength=len(distinct))
    rows = np.flatnonzero(counts[alike])
    for some in weighted_chunks(counts[alike[rows]], _JOINTS_AT_ONCE):
        owner, own = expand(offsets(counts)[alike[rows[some]]], counts[alike[rows[some]]])
        pair = rows[some][owner]
        yield replace(joints[own], pair=pair).moved(pairs.a[distinct[alike[pair]]], pairs.a[pair])


def _long(joints: Joints) -> Joints:
    """The stretches that join up into seams of some length."""
    if not len(joints):
        return joints
    view = unique_inverse(hash_rows(joints.pair, joints.side, joints.is_lip))[1]
    # Seen face on, so that an outline may step forward and back. Each view lies in a plane of its own.
    flat = (joints.point - joints.normal * dot(joints.point, joints.normal)).T
    reach = np.abs(joints.step.T) / 2 + SPACING / 4
    low, high = np.zeros((2, view.max() + 1, 3)) + np.array([np.inf, -np.inf])[:, None, None]
    np.minimum.at(low, view, flat - reach)
    np.maximum.at(high, view, flat + reach)
    flat = flat - low[view]
    flat[:, 0] += (np.cumsum((high - low)[:, 0] + 1) - (high - low)[:, 0])[view]
    seam = components(len(joints), *gathered(candidate_pairs(flat - reach, flat + reach), 2))
    return joints[np.bincount(seam, _lengths(joints))[seam] >= SHORTEST_SEAM * 0.999]


def _lengths(joints: Joints) -> Floats:
    return length(joints.step - joints.normal * dot(joints.step, joints.normal))


def _show(scene: LevelWorld, joints: Joints) -> Bools:
    """Which stretches nothing covers."""
    shown = np.zeros(len(joints), dtype=bool)
    shown[~joints.is_lip] = _slits_show(scene.world, joints[~joints.is_lip])
    shown[joints.is_lip] = _lips_show(scene.world, joints[joints.is_lip])
    return shown


def _free(world: World, starts: Floats, directions: Floats, reach: float | Floats) -> Floats:
    return world.ray_cast(starts.T, directions.T, reach).distance if starts.size else np.zeros(0)


def _slits_show(world: World, slits: Joints) -> Bools:
    middle = slits.point - slits.normal * slits.depth / 2
    free = np.array([_free(world, middle, way * slits.normal, slits.depth / 2 + _ROOM) for way in (1, -1)])
    free -= slits.depth / 2
    shown: Bools = (free.min(axis=0) > _COVER) & (free.max(axis=0) > _ROOM)
    if shown.any():
        shown[shown] = world.contains(middle.T[shown]) < 0
    return shown


def _lips_show(world: World, lips: Joints) -> Bools:
    aside = lips.outward * (np.abs(lips.depth) / 2 + _BESIDE)
    low, high = lips.point + aside + lips.normal * lips.size / 2, lips.point - aside + lips.normal * lips.size * 1.5
    shown: Bools = np.minimum(*(_free(world, start, lips.normal, _ROOM) for start in (low, high))) > _ROOM
    if shown.any():
        shown[shown] = world.contains(low.T[shown]) < 0
    # A rug that ends at a joint lies on a floor that goes on at the lower level.
    rows = np.flatnonzero(shown)
    under = lips.point - lips.outward * (np.abs(lips.depth) / 2 + 10 * _BESIDE) - lips.normal * lips.size / 2
    shown[rows] = _free(world, under[:, rows], lips.normal[:, rows], lips.size[rows] * 0.6) == np.inf
    rows = np.flatnonzero(shown & (lips.normal[2] < _FACES_DOWN))
    below = _free(world, low[:, rows], lips.normal[:, rows], _HEADROOM[1])
    shown[rows] = (below >= _HEADROOM[0]) & (below <= _HEADROOM[1])
    return shown


def _between_tables(world: World, parts: _Parts, pairs: Ints, joints: Joints) -> Bools:
    """Which slits are in a top that stands on its own legs, on a floor just below. `pairs` are their parts."""
    rows = np.flatnonzero(np.abs(joints.normal[2]) > np.cos(np.radians(10)))
    bodies, tables = parts.body[pairs[:, rows]], np.zeros(len(joints), dtype=bool)
    feet = np.where(bodies[0] == bodies[1], parts.world.low[pairs[:, rows], 2], world.low[bodies, 2])
    height = (joints.point[2, rows] - feet).min(axis=0)
    low = (height > joints.depth[rows] + _COVER) & (height < _TABLE_HEIGHT) & ~joints.is_lip[rows]
    drop = _free(world, joints.point[:, rows[low]], np.array([[0.0], [0.0], [-1.0]]), _TABLE_HEIGHT + _BESIDE)
    tables[rows[low]] = np.abs(drop - height[low]) < _BESIDE
    return tables


def _move_apart(a: Body, b: Body) -> bool:
    """Whether they may need the gap, as a door or a lift does, and are not carried along together."""
    roots = {(body.object, *body.parents)[-1] for body in (a, b)}
    return a.moves != b.moves or (a.moves and len(roots) > 1)


def _finding(scene: LevelWorld, parts: _Parts, pair: Ints, joints: Joints) -> Finding:
    """One for the pair: a crack if it has one. Where it shows from several sides, the longest stands for it."""
    joints = joints[joints.is_lip == joints.is_lip.all()]
    # Of a lip's two faces, that which is walked on.
    merit = np.bincount(joints.side, _lengths(joints) * (1 + joints.is_lip * joints.normal[2] / 2)).round(3)
    joints = joints[joints.side == merit.argmax()]
    widest = np.flatnonzero(joints.size >= joints.size.max() * 0.999)
    worst = widest[length(joints.point[:, widest] - joints.point[:, widest].mean(axis=1, keepdims=True)).argmin()]
    across = joints.normal if joints.is_lip[0] else joints.outward
    start = joints.point - (0 if joints.is_lip[0] else across * joints.size / 2)
    edges = start, start + across * joints.size
    (near_from, near_to), (far_from, far_to) = ((edge - joints.step / 2, edge + joints.step / 2) for edge in edges)
    lines = np.concatenate([np.array(edges)[:, :, [worst]], [near_from, near_to], [far_from, far_to]], axis=2)
    tint = np.concatenate([[near_from, near_to, far_to], [near_from, far_to, far_from]], axis=2)

    first, second = parts.body[pair].tolist()
    a, b, triangles = scene.side(first), scene.side(second), None
    if first == second:
        triangles = loose_parts(scene.world.store, b.mesh).triangles(int(parts.part[pair[1]]))
        a, b = (replace(a, mesh=parts.world.surfaces[each]) for each in pair.tolist())
    return Finding(
        kind=Kind.LIP if joints.is_lip[0] else Kind.CRACK,
        a=a,
        b=b,
        frame=scene.level.frame,
        point=as_point(((edges[0] + edges[1]) / 2)[:, worst]),
        distance=float(joints.size.max()),
        length=float(_lengths(joints).sum()),
        reason=MOVING if _move_apart(a.body, b.body) else None,
        normal=as_point(unit(joints.opening[:, worst])),
        marks=Marks(lines=lines.transpose(2, 0, 1), tint=tint.transpose(2, 0, 1)),
        triangles=triangles,
    )
