"""Objects that nothing joins to the ground, with the gap to what is below them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    chunks,
    components,
    mask_of,
    max_by_group,
    rank_in_group,
    unique_inverse,
)
from ..bvh.broad_phase import candidate_pairs
from ..bvh.tree import gathered
from ..mesh.collisions import Verdict
from ..mesh.extremes import Region
from ..mesh.instances import MeshInstances
from ..mesh.queries import first_hits, ray_cast
from ..tasks import Progress, Task, part
from ..world import World
from .findings import Finding, Kind, Marks, Outcome, as_point
from .kinds import HOVERING, MOVING
from .swallowed import BROAD, Boxes
from .world import LevelWorld, Subset

_UP = np.array([[0.0], [0.0], [1.0]])
_UNTESTED, _APART, _MEETING = range(3)
_TRIED_AT_ONCE = 2, 8, np.inf  # In each round, so many pairs of each cluster or body are tested.
_PAIRS_AT_ONCE = 2000
_SUPPORTING = 1 / 4  # A broad cluster does not hover over one that covers less than this fraction as much.
_ALOFT = 1.0  # Most of a level, this high over something, is a level over water or under a sky, and not a mistake.
# Copies hover by design if so many do, and such a fraction of them: by so many metres, and this much of their height.
_FEWEST_HOVERING, _MOST_HOVER, _HOVER_GAP, _HOVER_FRACTION = 3, 3 / 4, 0.1, 1 / 4


@dataclass(frozen=True)
class _Neighbours(Table):
    bodies: Ints  # (2, k) Of different objects, whose boxes meet.
    state: Ints


@dataclass(frozen=True)
class _Drops(Table):
    bodies: Ints  # (2, k) One, and another that may be below it.
    gap: Floats  # Infinite if it is not.
    foot: Floats  # The gap's upper end.


class _Memory(NamedTuple):
    neighbours: _Neighbours
    drops: _Drops


def check_floating(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """Objects that touch form a cluster, whatever the rules say of such pairs. Each but the ground is one finding.

    What one object makes holds together: a lamp's shade does not float because only its foot touches the floor.
    """
    level, world = scene.level, scene.world
    if not world.enabled.any():
        return Outcome()
    numbers: dict[str, int] = {}
    owner = np.array([numbers.setdefault(body.object, len(numbers)) for body in level.bodies], dtype=np.intp)
    neighbours, known = _recalled(scene, owner)
    of_object = yield from part(_clusters(scene, owner, neighbours), 0, 0.8)
    cluster, count = of_object[owner], len(numbers)
    boxes = Boxes.around(world.shapes, world.poses)
    covered = np.bincount(cluster[world.enabled], boxes.footprint[world.enabled], count).astype(float)
    drops = yield from part(_drops(scene, cluster, _one_over_another(scene, cluster, covered), known), 0.8, 1)
    memory, drops = _Memory(neighbours, drops), drops[np.isfinite(drops.gap)]

    ground = _is_ground(cluster, covered, np.bincount(of_object, minlength=count), drops)
    gaps = np.where(ground, 0, -max_by_group(cluster[drops.bodies[0]], -drops.gap, count))
    hovering, asked = _hover_by_design(world, boxes, gaps[cluster]), world.enabled & ~ground[cluster]
    for wanted in level.focus, subset.bodies:
        if wanted is not None:
            asked &= mask_of(cluster[wanted], count)[cluster]
    lowest = yield from _lowest_bodies(scene, cluster, np.flatnonzero(asked))
    # The gap is the lowest object's own, if it has one.
    own = mask_of(owner[lowest], count)[owner[drops.bodies[0]]]
    usable = np.flatnonzero(own | ~mask_of(cluster[drops.bodies[0, own]], count)[cluster[drops.bodies[0]]])
    shortest = usable[argmax_by_group(cluster[drops.bodies[0, usable]], -drops.gap[usable], count)]
    drop_of = dict(zip(cluster[drops.bodies[0, shortest]].tolist(), shortest.tolist(), strict=True))
    findings = []
    for body in lowest.tolist():
        if (row := drop_of.get(int(cluster[body]))) is None:
            centre = as_point((world.low[body] + world.high[body]) / 2)
            findings.append(Finding(kind=Kind.FLOATING, a=scene.side(body), b=None, frame=level.frame, point=centre))
            continue
        (prop, below), gap, foot = drops.bodies[:, row], float(drops.gap[row]), drops.foot[:, row]
        reason = MOVING if level.bodies[body].moves else HOVERING if hovering[body] else None
        findings.append(
            Finding(
                kind=Kind.FLOATING,
                a=scene.side(prop if own[row] else body),
                b=scene.side(below),
                frame=level.frame,
                point=as_point(foot),
                distance=gap,
                reason=reason,
                normal=(0.0, 0.0, -1.0),
                marks=Marks(lines=np.array([[foot, foot - (0, 0, gap)]])),
            )
        )
    return Outcome(findings=findings, memory=memory)


def _recalled(scene: LevelWorld, owner: Ints) -> tuple[_Neighbours, _Drops]:
    """All neighbours, and what is still known of them and of the drops since the last check."""
    change, none = scene.change, np.zeros((2, 0), dtype=np.intp)
    memory: _Memory | None = change.outcomes["floating"].memory if change else None
    pairs = gathered(scene.world.candidate_pairs(scene.margins, change.bodies if change and memory else None), 2)
    pairs = pairs[:, owner[pairs[0]] != owner[pairs[1]]]
    new, keys = _Neighbours(pairs, np.full(pairs.shape[1], _UNTESTED)), _keys(pairs)
    for tested, meet in scene.contacts:
        new.state[np.isin(keys, _keys(tested))] = _APART
        new.state[np.isin(keys, _keys(tested[:, meet]))] = _MEETING
    if not (change and memory):
        return new, _Drops(none, np.zeros(0), np.zeros((3, 0)))
    old = _Neighbours(change.successor[memory.neighbours.bodies], memory.neighbours.state)
    drops = _Drops(change.successor[memory.drops.bodies], memory.drops.gap, memory.drops.foot)
    return _Neighbours.joined([old[old.bodies.min(axis=0) >= 0], new]), drops[drops.bodies.min(axis=0) >= 0]


def _clusters(scene: LevelWorld, owner: Ints, neighbours: _Neighbours) -> Task[Ints]:
    """Each object's cluster. As in Borůvka's method, only the likeliest pairs between clusters are ever tested."""
    world, count, objects, state = scene.world, int(owner.max()) + 1, owner[neighbours.bodies], neighbours.state
    cluster = components(count, *objects[:, state == _MEETING])
    for done, most in enumerate(_TRIED_AT_ONCE):
        rows = np.flatnonzero((state == _UNTESTED) & (cluster[objects[0]] != cluster[objects[1]]))
        if not len(rows):
            break
        pairs = neighbours.bodies[:, rows]
        shared = world.high[pairs].min(axis=0) - world.low[pairs].max(axis=0)
        likely = np.sort(shared, axis=1)[:, 1:].prod(axis=1)
        ends = cluster[objects[:, rows]].ravel()
        rows = rows[(rank_in_group(ends, -np.tile(likely, 2)) < most).reshape(2, -1).any(axis=0)]
        task = scene.collide(neighbours.bodies[:, rows], touching=True)
        found = yield from part(task, done / len(_TRIED_AT_ONCE), (done + 1) / len(_TRIED_AT_ONCE))
        state[rows] = np.where(found.verdict == Verdict.CLEAR, _APART, _MEETING)
        cluster = components(count, *cluster[objects[:, rows[state[rows] == _MEETING]]])[cluster]
    return cluster


def _one_over_another(scene: LevelWorld, cluster: Ints, covered: Floats) -> Ints:
    """The pairs of a body, and one of another cluster that it may hover over."""
    world, largest = scene.world, int(covered.argmax())
    usable = np.flatnonzero(world.enabled)
    low, high = (corner[usable] * (1, 1, 0) for corner in (world.low, world.high))
    found = (usable[pairs] for pairs in candidate_pairs(low, high, cluster[usable] != largest))
    pairs = gathered((pairs[:, cluster[pairs[0]] != cluster[pairs[1]]] for pairs in found), 2)
    pairs = np.hstack([pairs, pairs[::-1]])
    upper, lower = cluster[pairs]
    bottom = -max_by_group(cluster[usable], -world.low[usable, 2], len(covered))
    supports = (covered[lower] >= _SUPPORTING * covered[upper]) & (bottom[lower] < bottom[upper])
    small = (covered[upper] < BROAD) & (upper != largest)
    return pairs[:, (world.high[pairs[0], 2] > world.low[pairs[1], 2]) & (small | supports)]


def _is_ground(cluster: Ints, covered: Floats, objects: Ints, drops: _Drops) -> Bools:
    """The ground has nothing below, and is two of these: the largest such cluster, broad, and in use.

    So is a cluster that has no other beside it, as in the file of one prop.
    """
    upper, lower = cluster[drops.bodies]
    gap = -max_by_group(upper, -drops.gap, len(covered))
    bottom, broad = np.isinf(gap), covered >= BROAD
    largest = covered >= covered[bottom].max(initial=0)
    used = (objects > 1) | mask_of(lower, len(covered))
    aloft = (gap > _ALOFT) & (covered >= 4 * BROAD) & (2 * objects > objects.sum())
    ground: Bools = bottom & (np.sum([largest, broad, used], axis=0) >= 2) | aloft | (np.count_nonzero(objects) == 1)
    return ground


def _hover_by_design(world: World, boxes: Boxes, gaps: Floats) -> Bools:
    """Which bodies have a mesh whose copies are mostly well clear of what is below: pickups, or platforms."""
    placed = world.enabled & np.isfinite(gaps)
    clear = placed & (gaps >= np.maximum(_HOVER_GAP, _HOVER_FRACTION * (world.high - world.low)[:, 2]))
    if np.count_nonzero(clear) < _FEWEST_HOVERING:
        return np.zeros_like(clear)
    numbers: dict[object, int] = {}
    mesh = np.array([numbers.setdefault(shape, len(numbers)) for shape in world.shapes], dtype=np.intp)
    use = 2 * mesh + boxes.is_flat  # One slab may serve as a wall and as a platform.
    usual = np.bincount(use, clear) >= np.maximum(_FEWEST_HOVERING, _MOST_HOVER * np.bincount(use, placed))
    hovering: Bools = usual[use]
    return hovering


def _lowest_bodies(scene: LevelWorld, cluster: Ints, bodies: Ints) -> Task[Ints]:
    """Of these bodies, the lowest in each cluster. Of those that are level, it is the first."""
    heights = scene.world.low[bodies, 2]
    if len(rows := np.flatnonzero(np.bincount(cluster[bodies])[cluster[bodies]] > 1)):
        yield from part(scene.world.prepare(bodies[rows]), 1, 1)
        region = Region.whole(scene.world.instances(bodies[rows]))
        run, points = region.lowest(np.arange(len(rows)), np.repeat(_UP, len(rows), axis=1))
        heights[rows] = -max_by_group(run, -points[2], len(rows))
    level = heights <= scene.margins[bodies] - max_by_group(cluster[bodies], -heights, len(cluster))[cluster[bodies]]
    lowest: Ints = bodies[level][np.unique(cluster[bodies[level]], return_index=True)[1]]
    return lowest


def _drops(scene: LevelWorld, cluster: Ints, pairs: Ints, known: _Drops) -> Task[_Drops]:
    """The vertical gaps within pairs, among them each body's least to each cluster. The `known` are not measured again.

    The pairs whose boxes are nearest go first, and in a tall stack rule out the rest.
    """
    world, keys = scene.world, _keys(pairs)
    _, measured, kept = np.intersect1d(keys, _keys(known.bodies), return_indices=True)
    found, rows = [known[kept]], np.delete(np.arange(len(keys)), measured)
    group = unique_inverse(_keys(np.array([pairs[0], cluster[pairs[1]]])))[1]
    least = -max_by_group(group[measured], -known.gap[kept], len(keys))
    box_gaps = world.low[pairs[0], 2] - world.high[pairs[1], 2]
    for most in _TRIED_AT_ONCE:
        rows = rows[box_gaps[rows] <= least[group[rows]] + scene.margins[pairs[0, rows]]]
        first = rank_in_group(group[rows], box_gaps[rows]) < most
        now, rows = rows[first], rows[~first]
        for some in chunks(len(now), _PAIRS_AT_ONCE):
            found.append((yield from _measured(world, pairs[:, now[some]])))
            np.minimum.at(least, group[now[some]], found[-1].gap)
    drops = _Drops.joined(found)
    return drops[np.lexsort(drops.bodies)]


def _measured(world: World, pairs: Ints) -> Task[_Drops]:
    yield from world.prepare(pairs.ravel())
    found = _Drops(pairs, np.full(pairs.shape[1], np.inf), np.zeros((3, pairs.shape[1])))
    rows, gaps, feet = _gaps(world.instances(pairs[0]), world.instances(pairs[1]))
    least = argmax_by_group(rows, -gaps, len(found))
    found.gap[rows[least]], found.foot[:, rows[least]] = gaps[least], feet[:, least]
    yield Progress("Testing pairs", 1)
    return found


def _keys(pairs: Ints) -> Ints:
    keys: Ints = pairs[0].astype(np.int64) << 32 | pairs[1]
    return keys


def _gaps(props: MeshInstances, grounds: MeshInstances) -> tuple[Ints, Floats, Floats]:
    """Vertical gaps from props to what is under them: the row, the gap, and its upper end."""
    rows = np.arange(len(props))
    centres, edges = props.box()
    # A narrow post under a wide prop is under none of its vertices, so rays also go up from the ground's.
    beneath = Region.around(grounds, rows, centres - _UP * np.abs(edges[2]).sum(axis=0), props.radius())
    found = []
    for region, target, way in (Region.whole(props), grounds, -1), (beneath, props, 1):
        owner, starts = region.lowest(rows, np.repeat(-way * _UP, len(rows), axis=1))
        ahead = np.repeat(way * _UP, len(owner), axis=1)
        hits = first_hits(ray_cast(target, owner, starts, ahead, np.full(len(owner), np.inf)), len(owner))
        found.append((owner[hits.ray], hits.distance, starts[:, hits.ray] + (way > 0) * _UP * hits.distance))
    owners, gaps, feet = zip(*found, strict=True)
    return np.concatenate(owners), np.concatenate(gaps), np.hstack(feet)
