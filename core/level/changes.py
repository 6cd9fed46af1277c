"""What has changed in a level since it was last checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import is_

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mask_of
from ..bvh.broad_phase import BoxTree
from ..world import World
from .bodies import Body, Level
from .findings import Finding, Outcome, Result


@dataclass(frozen=True)
class Change:
    bodies: Bools  # (n,) Those that are new or different.
    successor: Ints  # For each body of the earlier level, its row now; -1 if it has changed or is gone.
    low: Floats  # (k, 3) The boxes that have been left, and those that have been taken up.
    high: Floats
    outcomes: Mapping[str, Outcome]  # What each check gave before, without its findings.

    @classmethod
    def since(cls, old: Result, level: Level, world: World, changed: Ints, *, other: bool = False) -> Change:
        """With `other`, the arguments are those of the level's other view."""
        rows_before = slice(len(old.level.bodies), None) if other else slice(len(old.level.bodies))
        bodies, before = mask_of(changed, len(level.bodies)), old.level.all_bodies[rows_before]
        if before == level.bodies:
            successor = np.arange(len(before))
        else:
            rows = {body.label: row for row, body in enumerate(level.bodies)}
            successor = np.array([rows.get(body.label, -1) for body in before], dtype=np.intp)
        successor[np.append(bodies, True)[successor]] = -1
        low, high = np.concatenate(
            [old.boxes[:, rows_before][:, successor < 0], [world.low[bodies], world.high[bodies]]], axis=1
        )
        return cls(bodies, successor, low, high, old.outcomes)


def changed_bodies(old: Level, new: Level) -> tuple[Ints, set[str]]:
    """Compare two readings: the new one's bodies that are not as they were, and the labels of those that are gone."""
    if len(old.bodies) == len(new.bodies) and all(map(is_, old.bodies, new.bodies)):
        rows, same, gone = np.arange(len(new.bodies)), np.ones(len(new.bodies), dtype=bool), set()
    else:
        old_rows = {body.label: row for row, body in enumerate(old.bodies)}
        rows = np.array([old_rows.pop(body.label, -1) for body in new.bodies], dtype=np.intp)
        pairs = zip(rows.tolist(), new.bodies, strict=True)
        same = np.array([row >= 0 and _alike(old.bodies[row], body) for row, body in pairs], dtype=bool)
        gone = set(old_rows)
    same[same] = (old.poses[rows[same]] == new.poses[same]).all(axis=(1, 2))
    if old.focus is not None and new.focus is not None:
        same[same] = old.focus[rows[same]] == new.focus[same]
    return np.flatnonzero(~same), gone


def _alike(old: Body, new: Body) -> bool:
    if old is new:
        return True
    values = ((getattr(old, name), getattr(new, name)) for name in Body.__slots__)
    return all(np.array_equal(a, b) if np.ndarray in (type(a), type(b)) else a == b for a, b in values)


def bodies_near(
    changes: Sequence[Change], level: Level, world: World, radius: float, found: Sequence[Finding]
) -> Bools:
    """The bodies that some change comes within `radius` of, beyond the `distance` of a finding whose `a` they are."""
    distances = {finding.a.body.label: finding.distance or 0.0 for finding in found}
    labels = [body.label for body in level.bodies] if found else []
    radii = radius + np.reshape([distances.get(label, 0.0) for label in labels] or 0.0, (-1, 1))
    low, high = (np.concatenate(each) for each in zip(*((change.low, change.high) for change in changes), strict=True))
    near = np.zeros(len(world), dtype=bool)
    if len(low):
        tree = BoxTree(low, high, np.ones(len(low), dtype=bool))
        for bodies, _ in tree.overlapping((world.low - radii).T.copy(), (world.high + radii).T.copy()):
            near[bodies] = True
    # A finding goes when its `b` is checked again, so its `a` must be too.
    again = {label for label, chosen in zip(labels, near.tolist(), strict=False) if chosen}
    again = {finding.a.body.label for finding in found if finding.b and finding.b.body.label in again}
    return near | np.array([label in again for label in labels], dtype=bool) if again else near
