"""Where Blender's type stubs fall short: they let every member of the context be None, and drawing return nothing."""

from typing import Any, Protocol, cast

import blf as _blf
import bpy
import gpu as _gpu

blf: Any = _blf
gpu: Any = _gpu


class Context(Protocol):
    """The context of a window. In the background, `area`, `screen` and `window` may be None after all."""

    scene: bpy.types.Scene
    view_layer: bpy.types.ViewLayer
    preferences: bpy.types.Preferences
    window_manager: Any  # It has our own properties.
    window: bpy.types.Window
    workspace: bpy.types.WorkSpace
    screen: bpy.types.Screen
    area: bpy.types.Area
    region: bpy.types.Region
    region_data: bpy.types.RegionView3D
    space_data: Any
    mode: str
    selected_objects: list[bpy.types.Object]
    visible_objects: list[bpy.types.Object]

    def evaluated_depsgraph_get(self) -> bpy.types.Depsgraph: ...

    def temp_override(self, **members: object) -> Any: ...


def current_context() -> Context:
    return cast(Context, bpy.context)
