"""The flush distance as an option. It decides what z-fights, and no other verdict."""

import math
from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Ints
from ..base.tolerances import FLUSH, inclusive
from ..mesh.collisions import NO_GEOMETRY, Collisions, Verdict
from ..mesh.flush import z_fighting
from ..mesh.pairs import MeshPairs
from ..tasks import Task, part
from .visibility import visible_fractions
from .world import LevelWorld


def is_usual(flush: float) -> bool:
    return math.isclose(flush, FLUSH, rel_tol=1e-3)


def apply_flush(scene: LevelWorld, pairs: Ints, found: Collisions) -> Task[Bools]:
    """Change what z-fights among these verdicts to what does at the level's flush distance.

    A pair that is no fault otherwise becomes one only if some of its patch is in sight: the underside of a crate is
    near that of the thin mat on which it stands. Returns which pairs depend on that.
    """
    world, flush, depends = scene.world, scene.options.flush, np.zeros(len(found), dtype=bool)
    if is_usual(flush):
        return depends
    wider, before = flush > FLUSH, np.nan_to_num(found.area)
    rows = np.flatnonzero(((before > 0) | wider) & ((found.verdict != Verdict.DUPLICATE) | (before == 0)))
    a, b = (world.instances(bodies) for bodies in pairs[:, rows])
    other = yield from part(z_fighting(MeshPairs.of(a, b, scene.options.tolerance, float(inclusive(flush)))), 0, 0.9)
    differs = np.nan_to_num(other.area) > before[rows] if wider else np.ones(len(rows), dtype=bool)

    new = np.flatnonzero(differs & (found.verdict[rows] < Verdict.Z_FIGHTING))
    depends[rows[new]] = True
    differs[new] = (yield from part(visible_fractions(world, [own.patch for own in other.geometry[new]]), 0.9, 1)) > 0
    rows, other = rows[differs], other[differs]

    fights, worse = other.verdict == Verdict.Z_FIGHTING, found.verdict[rows] > Verdict.Z_FIGHTING
    found[rows[fights & ~worse]] = other[fights & ~worse]
    found.area[rows] = other.area
    for row, own in zip(rows[worse].tolist(), other.geometry[worse], strict=True):
        found.geometry[row] = replace(found.geometry[row], patch=own.patch)
    rows = rows[~fights & ~worse]
    found.verdict[rows], found.distance[rows], found.geometry[rows] = Verdict.TOUCHING, 0, NO_GEOMETRY
    return depends
