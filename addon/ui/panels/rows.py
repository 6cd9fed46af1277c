# mypy: disable-error-code="valid-type"
"""The list of findings. Its rows live in the review; Blender is given only as many blank items as it needs."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ....core.level.findings import Kind, Status
from ..actions import navigation
from ..results.jobs import Job
from ..results.listing import Listing, Row
from ..results.review import review_of
from ..stubs import Context, current_context
from ..text import wording
from ..text.wording import tr
from ..view import option, view_of
from .layout import fitted_pair, icon_of, say

FEWEST_ROWS, MOST_ROWS = 3, 10  # Before the user drags the list's grip.
MOST_REMOVALS = 100  # Each costs as much as the list is long, so past this it is quicker to start afresh.


def _listing() -> Listing:
    review = review_of(current_context())
    return review.listed(current_context()) if review else Listing()


def _choose(_: object, index: int) -> None:
    review = review_of(current_context())
    if review and not Job.running:
        review.listed(current_context()).choose(index)
        navigation.visit(current_context(), review)


def _tooltip(item: Any) -> str:
    rows = _listing().rows
    if item.index >= len(rows):
        return ""
    row = rows[item.index]
    return f"{wording.kind_name(row.finding.kind)}: {wording.pair(*_names(row))}"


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
        words = _figure(row, context.scene)
        title = fitted_pair(context, *_names(row), words, icons=3 if row.group else 1)
        if row.nested:
            say(line, title, "DOT")
        elif finding.status is Status.ACCEPTED:
            say(line, title, "CHECKMARK")
        else:
            line.label(text=title, icon_value=icon_of(finding.kind), translate=False)
        figure = line.row(align=True)
        figure.alignment = "RIGHT"
        if row.group:
            icon = "DOWNARROW_HLT" if row.group.key in listing.unfolded else "RIGHTARROW"
            fold = figure.operator("collision_check.fold", text=words, icon=icon, emboss=False)
            fold.row = item.index
        else:
            say(figure, words)

    def draw_filter(self, context: Any, layout: Any) -> None:
        draw_filters(layout, context)

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        """The rows are filtered and sorted already."""
        return [], []


def _names(row: Row) -> tuple[str, str]:
    finding, group = row.finding, row.group
    if group is None:
        return finding.a.body.label, finding.b.body.label if finding.b else ""
    return tr("{count} assets", count=len(group.parts)) if group.parts else group.a, group.b


def _figure(row: Row, scene: bpy.types.Scene) -> str:
    if row.group:
        return f"{len(row.findings):,}"
    if row.finding.kind in (Kind.COLLISION, Kind.TUNNELING):
        return tr("f {frame}", frame=f"{row.finding.frame:.1f}".removesuffix(".0"))
    return wording.size(row.finding, scene)


def draw_filters(layout: bpy.types.UILayout, context: Context) -> None:
    view = view_of(context)
    row = layout.row(align=True)
    row.prop(view, "order", text="")
    row.prop(view, "grouped", text="", icon="OUTLINER")
    row.prop(view, "accepted", text="", icon="CHECKMARK")


def draw_list(layout: bpy.types.UILayout, context: Context, listing: Listing) -> None:
    blanks = context.window_manager.collision_check_list
    # The window manager is one of the few things that may be written to while drawing.
    items = blanks.rows
    if len(items) > len(listing.rows) + MOST_REMOVALS:
        items.clear()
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
