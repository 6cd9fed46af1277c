"""What a check is about, held by identities that outlive an undo and a rename."""

from dataclasses import dataclass
from typing import Self

import bpy

from ....core.level.errors import CheckError
from ...scene.placements import object_namer
from ...scene.scope import WHOLE_SCENE, Scope
from ...settings import settings_of
from ..text.wording import tr


@dataclass(frozen=True)
class Subject:
    scene_uid: int
    layer_name: str
    selection: frozenset[int] | None = None
    against_scene: bool = False
    collection_uid: int | None = None

    @classmethod
    def chosen(cls, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer) -> Self:
        """What the scene's Scope setting stands for at this moment."""
        settings = settings_of(scene)
        selection = frozenset(obj.session_uid for obj in view_layer.objects.selected)
        return cls(
            scene.session_uid,
            view_layer.name,
            selection if settings.scope in ("SELECTED", "SELECTED_SCENE") else None,
            settings.scope == "SELECTED_SCENE",
            settings.collection.session_uid if settings.scope == "COLLECTION" else None,
        )

    @property
    def exists(self) -> bool:
        return any(scene.session_uid == self.scene_uid and self.layer_name in scene.view_layers for scene in _scenes())

    @property
    def scene(self) -> bpy.types.Scene:
        return next(scene for scene in _scenes() if scene.session_uid == self.scene_uid)

    @property
    def view_layer(self) -> bpy.types.ViewLayer:
        return self.scene.view_layers[self.layer_name]

    @property
    def scope(self) -> Scope:
        if self.selection is not None:
            objects = (obj for obj in self.scene.objects if obj.session_uid in self.selection)
            return Scope(frozenset(map(object_namer(), objects)), self.against_scene)
        if self.collection_uid is None:
            return WHOLE_SCENE
        for collection in bpy.data.collections:
            if collection.session_uid == self.collection_uid:
                return Scope.collection(collection)
        raise CheckError(tr("The collection that was checked is gone"))


def _scenes() -> list[bpy.types.Scene]:
    return list(bpy.data.scenes)
