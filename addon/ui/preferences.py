"""The colours, and the shortcuts."""

from typing import Any, cast

import bpy
from bpy.props import FloatVectorProperty

from ...core.level.findings import Kind
from ..settings.properties import option
from .keymap import draw_shortcuts
from .stubs import Color, current_context
from .text.wording import KIND_MEANINGS, KIND_NAMES

ADDON = __package__.removesuffix(".addon.ui")
STAND_IN = "stand_in"

# They stay apart under simulated protanopia, deuteranopia and tritanopia.
DEFAULT_COLORS: dict[str, Color] = {
    Kind.TUNNELING: (0.25, 0.85, 1.0),
    Kind.DUPLICATE: (0.85, 0.45, 1.0),
    Kind.Z_FIGHTING: (1.0, 0.95, 0.25),
    Kind.CONTAINED: (0.1, 0.42, 1.0),
    Kind.COLLISION: (1.0, 0.6, 0.0),
    Kind.INTERSECTING: (1.0, 0.16, 0.22),
    Kind.FLOATING: (0.0, 0.7, 0.45),
    Kind.NEAR: (1.0, 0.8, 0.85),
    Kind.TOUCHING: (0.6, 0.6, 0.6),
    STAND_IN: (0.55, 1.0, 0.55),
}


def color_of(kind: Kind | None) -> Color:
    """The colour of a kind of finding, or with None of the stand-ins."""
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

    __annotations__ = {kind.value: _color(kind, KIND_NAMES[kind], KIND_MEANINGS[kind]) for kind in Kind} | {
        STAND_IN: _color(STAND_IN, "Stand-Ins", "The hulls and primitives that are checked in place of meshes")
    }

    def draw(self, context: Any) -> None:
        grid = self.layout.grid_flow(columns=2, even_columns=True)
        grid.use_property_split = True
        for key in DEFAULT_COLORS:
            grid.prop(self, str(key))
        self.layout.separator()
        draw_shortcuts(self.layout, context)
