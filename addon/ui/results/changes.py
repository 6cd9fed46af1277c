"""What may have changed in a scene since it was read, and what really has."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import bpy
import numpy as np

from ....core.base.arrays import Ints
from ....core.level.bodies import Body, Level
from ...scene.placements import object_namer


@dataclass
class Changes:
    """What Blender has flagged. It flags much that turns out to be as it was."""

    moved: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)
    handled: set[str] = field(default_factory=set)  # Those of them that the user changed.
    by_user: bool = False  # Not merely by going to another frame.
    by_time: bool = False
    keys: bool = False  # An action was edited.

    def __bool__(self) -> bool:
        return self.by_user or self.by_time

    @property
    def names(self) -> set[str]:
        return self.moved | self.edited

    def note(self, depsgraph: bpy.types.Depsgraph, identities: Mapping[str, int], *, by_time: bool) -> None:
        self.by_time |= by_time
        self.by_user |= not by_time
        name_of = object_namer()
        for update in depsgraph.updates:
            block = update.id and update.id.original
            if isinstance(block, bpy.types.Object):
                name, edited = name_of(block), update.is_updated_geometry
                # A renamed object comes with neither flag, but so do all objects when one is added or deleted.
                if edited or update.is_updated_transform or identities.get(name) != block.session_uid:
                    (self.edited if edited else self.moved).add(name)
                    if not by_time:
                        self.handled.add(name)
            elif isinstance(block, bpy.types.Action) and not by_time:
                self.keys = True


def changed_bodies(old: Level, new: Level) -> tuple[Ints, set[str]]:
    """Compare two readings: the new one's bodies that are not as they were, and the labels of those that are gone."""
    old_rows = {body.label: row for row, body in enumerate(old.bodies)}
    rows = np.array([old_rows.pop(body.label, -1) for body in new.bodies], dtype=np.intp)
    same = np.array(
        [row >= 0 and _alike(old.bodies[row], body) for row, body in zip(rows.tolist(), new.bodies, strict=True)],
        dtype=bool,
    )
    same[same] = (old.poses[rows[same]] == new.poses[same]).all(axis=(1, 2))
    if old.focus is not None and new.focus is not None:
        same[same] = old.focus[rows[same]] == new.focus[same]
    return np.flatnonzero(~same), set(old_rows)


def _alike(old: Body, new: Body) -> bool:
    return all(getattr(old, name) == getattr(new, name) for name in Body.__slots__)
