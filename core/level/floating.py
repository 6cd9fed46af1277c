"""Objects that touch nothing, with the gap to what is below them."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, mask_of
from ..bvh.broad_phase import candidate_pairs
from ..bvh.tree import gathered
from ..mesh.collisions import Verdict
from ..mesh.extremes import Region
from ..mesh.instances import MeshInstances
from ..mesh.queries import first_hits, ray_cast
from ..tasks import Task
from .findings import Finding, Kind, Marks, Outcome, as_point
from .world import LevelWorld, Subset

_UP = np.array([[0.0], [0.0], [1.0]])


def check_floating(scene: LevelWorld, subset: Subset) -> Task[Outcome]:
    """An object floats if none of its bodies touches another object, whatever the rules say of such pairs.

    What one object makes holds together: a lamp's shade does not float because only its foot touches the floor.
    """
    level, world = scene.level, scene.world
    numbers: dict[str, int] = {}
    owner = np.array([numbers.setdefault(body.object, len(numbers)) for body in level.bodies], dtype=np.intp)
    asked = world.enabled.copy()
    for wanted in level.focus, subset.bodies:
        if wanted is not None:
            asked &= mask_of(owner[wanted], len(numbers))[owner]

    pairs = _neighbours(scene, owner, world.low, asked)
    met = (yield from scene.collide(pairs, touching=True)).verdict != Verdict.CLEAR
    loose = asked & ~mask_of(owner[pairs[:, met].ravel()], len(numbers))[owner]
    if not loose.any():
        return Outcome()

    shafts = world.low.copy()
    shafts[loose, 2] = world.low[world.enabled, 2].min()
    pairs = _neighbours(scene, owner, shafts, loose)
    pairs = np.hstack([pairs, pairs[::-1]])
    prop, ground = pairs[:, loose[pairs[0]]]
    yield from world.prepare(np.concatenate([prop, ground]))
    rows, gaps, feet = _drops(world.instances(prop), world.instances(ground))
    findings = []
    for place in argmax_by_group(owner[prop[rows]], -gaps, len(numbers)).tolist():
        row, gap, foot = rows[place], float(gaps[place]), feet[:, place]
        findings.append(
            Finding(
                kind=Kind.FLOATING,
                a=scene.side(prop[row]),
                b=scene.side(ground[row]),
                frame=level.frame,
                point=as_point(foot),
                distance=gap,
                normal=(0.0, 0.0, -1.0),
                marks=Marks(lines=np.array([[foot, foot - (0, 0, gap)]])),
            )
        )
    adrift = np.flatnonzero(loose & ~mask_of(owner[prop[rows]], len(numbers))[owner])
    for body in adrift[argmax_by_group(owner[adrift], -world.low[adrift, 2], len(numbers))].tolist():
        centre = as_point((world.low[body] + world.high[body]) / 2)
        findings.append(Finding(kind=Kind.FLOATING, a=scene.side(body), b=None, frame=level.frame, point=centre))
    return Outcome(findings=findings)


def _neighbours(scene: LevelWorld, owner: Ints, low: Floats, focus: Bools) -> Ints:
    usable = np.flatnonzero(scene.world.enabled)
    margins = scene.margins[usable, None]
    found = (
        usable[pairs]
        for pairs in candidate_pairs(low[usable] - margins, scene.world.high[usable] + margins, focus[usable])
    )
    return gathered((pairs[:, owner[pairs[0]] != owner[pairs[1]]] for pairs in found), 2)


def _drops(props: MeshInstances, grounds: MeshInstances) -> tuple[Ints, Floats, Floats]:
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
