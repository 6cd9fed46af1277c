"""Which objects a check is about."""

from dataclasses import dataclass
from typing import Self

import bpy

from .placements import object_namer


@dataclass(frozen=True)
class Scope:
    objects: frozenset[str] | None = None  # Their names. None is the whole scene.
    against_scene: bool = False  # Check them against everything, not only against each other.

    @classmethod
    def selected(cls, view_layer: bpy.types.ViewLayer, *, against_scene: bool = False) -> Self:
        return cls(frozenset(map(object_namer(), view_layer.objects.selected)), against_scene)

    @classmethod
    def collection(cls, collection: bpy.types.Collection, *, against_scene: bool = False) -> Self:
        return cls(frozenset(map(object_namer(), collection.all_objects)), against_scene)


WHOLE_SCENE = Scope()
