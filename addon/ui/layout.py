"""What the panels share."""

from collections.abc import Collection, Iterator
from typing import Any

import bpy

from ...core.level.findings import Finding, Kind
from .drawing.icons import icons
from .drawing.labels import FONT
from .preferences import color_of
from .screen import ui_scale
from .stubs import Context, blf
from .text.wording import CONTEXT

# In pixels, before the interface's scale: what the tabs, the margins and a button take of the sidebar's width.
MARGINS = 62
LIST_MARGINS = 48
SIDE_BUTTON = 74
NARROW = 270  # Below this, the panels leave out what they can.

# In a shortened name.
FEWEST_LETTERS = 6
DOTS = "\N{HORIZONTAL ELLIPSIS}"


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


def fitted(context: Context, name: str, others: Collection[str], beside: str, taken: float) -> str:
    """Shorten a name until it fits a row of the list, keeping what tells it from the others."""
    room = _room(context, MARGINS + LIST_MARGINS + taken) - _width(beside)
    shown, kept = name, len(name)
    while kept > FEWEST_LETTERS and _width(shown) > room:
        kept -= 1
        shown = shortened(name, kept, others)
    return shown


def shortened(name: str, letters: int, others: Collection[str]) -> str:
    """So many letters of a name: its two ends, or else its middle, whichever fewest others would be shown as."""
    rivals = [other for other in others if other != name]
    heads = sorted(range(letters + 1), key=lambda head: abs(head - letters // 2))
    ends = [(name[:head], name[len(name) - letters + head :]) for head in heads]
    forms = [
        (sum(o.startswith(head) and o.endswith(tail) for o in rivals), f"{head}{DOTS}{tail}") for head, tail in ends
    ]
    if min(forms)[0]:
        middles = (name[start : start + letters - 1] for start in range(1, len(name) - letters + 1))
        forms += [(sum(middle in other for other in rivals), f"{DOTS}{middle}{DOTS}") for middle in middles]
    return min(forms, key=lambda form: form[0])[1]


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
