"""What the panels share."""

from collections.abc import Iterator
from typing import Any, ClassVar

import blf
import bpy

from ....core.level.findings import Kind
from ..drawing.icons import icons
from ..drawing.paint import ui_scale
from ..preferences import color_of
from ..wording import CONTEXT

MAIN = "COLLISION_CHECK_PT_main"
# In pixels, before the interface's scale: what the tabs, the margins and an icon take of the sidebar's width.
MARGINS = 62
ICON_WIDTH = 22


class Panel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Collision"
    bl_translation_context = CONTEXT


class SubPanel(Panel):
    bl_parent_id = MAIN
    bl_options: ClassVar[set[Any]] = {"DEFAULT_CLOSED"}


def icon_of(kind: Kind) -> int:
    return icons.get(kind, color_of(kind))


def form(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """A column with the names on the left."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def say(layout: bpy.types.UILayout, text: str, icon: str = "NONE") -> None:
    """A label that is translated already, or is the user's own."""
    layout.label(text=text, icon=icon, translate=False)  # type: ignore[arg-type]


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "NONE") -> None:
    """Blender does not wrap labels."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    blf.size(0, context.preferences.ui_styles[0].widget.points * ui_scale())
    room = context.region.width - (MARGINS + ICON_WIDTH * (icon != "NONE")) * ui_scale()
    for number, line in enumerate(_lines(text, room)):
        say(column, line, "BLANK1" if number and icon != "NONE" else icon)


def _lines(text: str, room: float) -> Iterator[str]:
    """Break at spaces, or anywhere in Chinese and in a long name."""
    line = ""
    for letter in text:
        if line and letter.isalnum() and blf.dimensions(0, line + letter)[0] > room:
            head, _, tail = line.rpartition(" ")
            whole, line = (head, tail) if head and letter.isascii() else (line, "")
            yield whole
        line += letter
    yield line
