"""What may have changed in a scene since it was read, and what really has."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import bpy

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
    # Objects may have come, gone, been renamed, hidden or shown. Finding that out takes a look at all of them.
    rearranged: bool = False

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
                flagged, known = edited or update.is_updated_transform, identities.get(name) == block.session_uid
                self.rearranged |= not (flagged and known) or _has_drivers(block)
                if flagged or not known:
                    (self.edited if edited else self.moved).add(name)
                    if not by_time:
                        self.handled.add(name)
            elif not isinstance(block, bpy.types.Mesh):
                self.rearranged = True
                self.keys |= isinstance(block, bpy.types.Action) and not by_time


def _has_drivers(obj: bpy.types.Object) -> bool:
    """One of them may hide it as it moves."""
    return bool(obj.animation_data and obj.animation_data.drivers)
