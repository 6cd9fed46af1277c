# mypy: disable-error-code="valid-type"
"""The list of findings. Its rows live in the review; Blender is given only as many blank items as it needs."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ....core.level.findings import Kind, Status
from .. import navigation, wording
from ..jobs import Job
from ..listing import Listing, Row
from ..review import review_of
from ..view import option, view_of
from ..wording import tr
from .layout import icon_of, say

FEWEST_ROWS, MOST_ROWS = 3, 10  # Before the user drags the list's grip.


def _listing() -> Listing:
    review = review_of(bpy.context)
    return review.listed(bpy.context) if review else Listing()


def _choose(_: object, index: int) -> None:
    review = review_of(bpy.context)
    if review and not Job.running:
        review.listed(bpy.context).choose(index)
        navigation.visit(bpy.context, review)


def _tooltip(item: Any) -> str:
    rows = _listing().rows
    if item.index >= len(rows):
        return ""
    row = rows[item.index]
    return f"{wording.kind_name(row.finding.kind)}: {title(row)}"


class CollisionCheckItem(bpy.types.PropertyGroup):
    index: option(IntProperty, "Row", "Its place in the list")
    tooltip: option(StringProperty, "Finding", "The row in full", get=_tooltip)


class CollisionCheckList(bpy.types.PropertyGroup):
    rows: option(CollectionProperty, "Findings", "The rows of the list", type=CollisionCheckItem)
    index: option(IntProperty, "Finding", "Click to go to it", get=lambda _: _listing().index, set=_choose)


class COLLISION_CHECK_UL_findings(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        review = review_of(context)
        if review is None:
            return
        listing = review.listing
        row = listing.rows[item.index]
        finding = row.finding
        line = layout.row(align=True)
        changed = not review.doubtful(context).isdisjoint(navigation.names_of((finding.a, finding.b)))
        line.active = finding.status is Status.NEW and not changed
        if row.nested:
            say(line, "", "BLANK1")
        if finding.status is Status.ACCEPTED:
            say(line, title(row), "CHECKMARK")
        else:
            line.label(text=title(row), icon_value=icon_of(finding.kind), translate=False)
        figure = line.row(align=True)
        figure.alignment = "RIGHT"
        if row.group:
            icon = "DOWNARROW_HLT" if row.group.key in listing.unfolded else "RIGHTARROW"
            fold = figure.operator("collision_check.fold", text=str(len(row.findings)), icon=icon, emboss=False)
            fold.row = item.index
        else:
            say(figure, _figure(row, context.scene))

    def draw_filter(self, context: Any, layout: Any) -> None:
        draw_filters(layout, context)

    def filter_items(self, context: Any, data: Any, property: Any) -> tuple[list[int], list[int]]:
        return [], []


def title(row: Row) -> str:
    return wording.pair(row.group.a, row.group.b) if row.group else wording.pair_of(row.finding)


def _figure(row: Row, scene: bpy.types.Scene) -> str:
    if row.finding.kind in (Kind.COLLISION, Kind.TUNNELING):
        return tr("f {frame}", frame=f"{row.finding.frame:.1f}".removesuffix(".0"))
    return wording.size(row.finding, scene)


def draw_filters(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    view = view_of(context)
    row = layout.row(align=True)
    row.prop(view, "order", text="")
    row.prop(view, "grouped", text="", icon="OUTLINER")
    row.prop(view, "accepted", text="", icon="CHECKMARK")


def draw_list(layout: bpy.types.UILayout, context: bpy.types.Context, listing: Listing) -> None:
    blanks = context.window_manager.collision_check_list  # type: ignore[attr-defined]
    # The window manager is one of the few things that may be written to while drawing.
    items = blanks.rows
    for index in reversed(range(len(listing.rows), len(items))):
        items.remove(index)
    for index in range(len(items), len(listing.rows)):
        items.add().index = index
    layout.template_list(
        COLLISION_CHECK_UL_findings.__name__,
        "",
        blanks,
        "rows",
        blanks,
        "index",
        item_dyntip_propname="tooltip",
        rows=min(max(len(items), FEWEST_ROWS), MOST_ROWS),
        maxrows=MOST_ROWS,
    )
