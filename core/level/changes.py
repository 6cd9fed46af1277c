"""What has changed in a level since it was last checked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, mask_of
from ..world import World
from .bodies import Level
from .findings import Outcome, Result


@dataclass(frozen=True)
class Change:
    bodies: Bools  # (n,) Those that are new or different.
    successor: Ints  # For each body of the earlier level, its row now; -1 if it has changed or is gone.
    low: Floats  # (k, 3) The boxes that have been left, and those that have been taken up.
    high: Floats
    outcomes: Mapping[str, Outcome]  # What each check gave before, without its findings.

    @classmethod
    def since(cls, old: Result, level: Level, world: World, changed: Ints) -> Change:
        bodies, before = mask_of(changed, len(level.bodies)), old.level.bodies
        if before == level.bodies:
            successor = np.arange(len(before))
        else:
            rows = {body.label: row for row, body in enumerate(level.bodies)}
            successor = np.array([rows.get(body.label, -1) for body in before], dtype=np.intp)
        successor[np.append(bodies, True)[successor]] = -1
        low, high = np.concatenate([old.boxes[:, successor < 0], [world.low[bodies], world.high[bodies]]], axis=1)
        return cls(bodies, successor, low, high, old.outcomes)
