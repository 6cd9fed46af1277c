"""The colours, and the shortcuts."""

from typing import Any, cast

import bpy
from bpy.props import FloatVectorProperty

from ...core.level.findings import Kind
from ...core.level.kinds import Color
from ..settings.properties import option
from .keymap import draw_shortcuts
from .stubs import current_context

ADDON = __package__.removesuffix(".addon.ui")
STAND_IN = "stand_in"

DEFAULT_COLORS: dict[str, Color] = {kind.value: kind.traits.color for kind in Kind} | {STAND_IN: (0.55, 1.0, 0.55)}


def color_of(kind: Kind | Color | None) -> Color:
    """The colour of a kind of finding, or with None of the stand-ins. A colour stands for itself."""
    if isinstance(kind, tuple):
        return kind
    key = kind.value if kind else STAND_IN
    addon = current_context().preferences.addons.get(ADDON)
    # A package that a script registered has no preferences.
    return cast(Color, getattr(addon.preferences, key)[:]) if addon and addon.preferences else DEFAULT_COLORS[key]


def _color(key: str, name: str, description: str) -> Any:
    return option(
        FloatVectorProperty, name, description, subtype="COLOR_GAMMA", min=0, max=1, default=DEFAULT_COLORS[key]
    )


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    __annotations__ = {kind.value: _color(kind, kind.traits.label, kind.traits.meaning) for kind in Kind} | {
        STAND_IN: _color(STAND_IN, "Stand-Ins", "The hulls and primitives that are checked in place of meshes")
    }

    def draw(self, context: Any) -> None:
        grid = self.layout.grid_flow(columns=2, even_columns=True)
        grid.use_property_split = True
        for key in DEFAULT_COLORS:
            grid.prop(self, str(key))
        self.layout.separator()
        draw_shortcuts(self.layout, context)
