"""What the panels share."""

from collections.abc import Iterator
from typing import Any

import bpy

from ...core.level.findings import Finding, Kind
from .drawing.icons import icons
from .drawing.labels import FONT
from .preferences import color_of
from .screen import ui_scale
from .stubs import Context, blf
from .text import wording
from .text.wording import CONTEXT

# In pixels, before the interface's scale: what the tabs, the margins and a button take of the sidebar's width.
MARGINS = 62
LIST_MARGINS = 48
SIDE_BUTTON = 74
NARROW = 270  # Below this, the panels leave out what they can.

# In a shortened name.
FEWEST_LETTERS = 6
TAIL = len("001")


class Menu:
    bl_translation_context = CONTEXT
    layout: bpy.types.UILayout


class Panel(Menu):
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "Collision"


class SubPanel(Panel):
    bl_parent_id = "COLLISION_CHECK_PT_main"
    bl_options: set[Any] = {"DEFAULT_CLOSED"}


def icon_of(kind: Kind) -> int:
    return icons.get(kind, color_of(kind))


def badged_icon_of(finding: Finding) -> int:
    """A badge shows that it z-fights as well, which is why it ranks above deeper ones."""
    flickers = finding.ranks_as is not finding.kind
    return icons.get(finding.kind, color_of(finding.kind), color_of(Kind.Z_FIGHTING) if flickers else None)


def with_side_button(layout: bpy.types.UILayout, context: Context) -> bpy.types.UILayout:
    """A row of two, whose second keeps its width in a narrow sidebar."""
    share = SIDE_BUTTON / max(context.region.width / ui_scale() - MARGINS, 2 * SIDE_BUTTON)
    return layout.split(factor=1 - share, align=True)


def form(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """A column with the names on the left."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def say(layout: bpy.types.UILayout, text: str, icon: str = "NONE") -> None:
    """A label that is translated already, or is the user's own."""
    layout.label(text=text, icon=icon, translate=False)  # type: ignore[arg-type]


def paragraph(layout: bpy.types.UILayout, context: Context, text: str) -> None:
    """Draw text wrapped to the sidebar's width, since Blender does not wrap labels."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in _lines(text, _room(context, MARGINS)):
        say(column, line)


def is_narrow(context: Context) -> bool:
    return context.region.width < NARROW * ui_scale()


def fitted_pair(context: Context, first: str, second: str, beside: str, taken: float) -> str:
    """Shorten the longer name in its middle until both fit a row of the list. Blender would cut one of them away."""
    room = _room(context, MARGINS + LIST_MARGINS + taken) - _width(beside)
    names, kept = (first, second), max(len(first), len(second))
    while kept > FEWEST_LETTERS and _width(wording.pair(*names)) > room:
        kept -= 1
        names = _shortened(first, kept), _shortened(second, kept)
    return wording.pair(*names)


def _shortened(name: str, letters: int) -> str:
    tail = name[-TAIL:] if letters >= 3 * TAIL or name[-TAIL:].isdigit() else ""
    return name if len(name) <= letters + 1 else f"{name[: letters - len(tail)]}\N{HORIZONTAL ELLIPSIS}{tail}"


def _room(context: Context, taken: float) -> float:
    """The width available for text, in pixels. Also sets the font that `_width` measures."""
    blf.size(FONT, context.preferences.ui_styles[0].widget.points * ui_scale())
    return context.region.width - taken * ui_scale()


def _width(text: str) -> float:
    return float(blf.dimensions(FONT, text)[0])


def _lines(text: str, room: float) -> Iterator[str]:
    """Break at spaces, or anywhere in Chinese and in a long name."""
    line = ""
    for letter in text:
        if line and letter.isalnum() and _width(line + letter) > room:
            head, _, tail = line.rpartition(" ")
            whole, line = (head, tail) if head and letter.isascii() else (line, "")
            yield whole
        line += letter
    yield line
