# mypy: disable-error-code="valid-type"
"""How results are shown. It lives on the window manager, so undo leaves it alone."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ....core.level.findings import Kind
from ...settings.properties import option
from ..stubs import Context
from .listing import Filters

ORDER_ITEMS = [
    ("SEVERITY", "Worst First", "By kind, and within a kind by size"),
    ("SIZE", "Deepest First", "By depth or gap, whatever the kind"),
    ("NAME", "By Name", "By the name of the first object"),
    ("TIME", "By Frame", "By the moment at which it begins"),
]


class CollisionCheckKinds(bpy.types.PropertyGroup):
    __annotations__ = {
        kind.value: option(BoolProperty, kind.traits.label, kind.traits.meaning, default=True) for kind in Kind
    }


class CollisionCheckView(bpy.types.PropertyGroup):
    live: option(BoolProperty, "Live", "Check again whatever changes, while you drag it")
    verdict: option(BoolProperty, "Verdict", "Show what is fine, what is not, and what was not looked at", default=True)

    search: option(StringProperty, "Search", "Show only the findings with these words", options={"TEXTEDIT_UPDATE"})
    order: option(EnumProperty, "Sort", "The order of the list", items=ORDER_ITEMS)
    grouped: option(
        BoolProperty, "Group by Asset", "Fold findings of one kind between the same two assets", default=True
    )
    accepted: option(BoolProperty, "Show Accepted", "Also list and draw the findings that were accepted")
    hidden: option(BoolProperty, "Hidden by Rules", "List what the rules hide, in place of the other findings")
    kinds: option(bpy.props.PointerProperty, "Kinds", "The kinds of finding to show", type=CollisionCheckKinds)

    overlay: option(BoolProperty, "Show Findings", "Draw the findings in the viewport", default=True)
    through: option(BoolProperty, "Through Walls", "Also draw the findings that other objects hide")
    faces: option(BoolProperty, "Crossing Faces", "Tint the faces that cross", default=True)
    floor: option(BoolProperty, "Floor Reached", "Tint the floor by whether the player reaches it", default=True)
    labels: option(BoolProperty, "Labels", "Label the active finding with its size", default=True)
    bands: option(
        BoolProperty, "Timeline Bands", "Show a sweep's findings in the Timeline and Dope Sheet", default=True
    )
    stand_ins: option(BoolProperty, "Stand-Ins", "Draw the hulls, primitives and colliders that were checked")


def view_of(context: Context) -> Any:
    return context.window_manager.collision_check


def filters_of(context: Context) -> Filters:
    view = view_of(context)
    hidden = frozenset(kind for kind in Kind if not getattr(view.kinds, kind.value))
    return Filters(view.search, hidden, view.accepted, view.grouped, view.order)
