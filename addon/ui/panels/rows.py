# mypy: disable-error-code="valid-type"
"""The list of findings. Its rows live in the review; Blender is given only as many blank items as it needs."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from ....core.level.findings import Finding, Status
from ....core.level.prop import prop_first
from ...settings.properties import option
from ..actions import navigation
from ..layout import badged_icon_of, fitted, is_narrow, say
from ..results.listing import Listing, Row
from ..results.review import names_of, review_of
from ..results.view import view_of
from ..running.jobs import Job
from ..stubs import Context, current_context
from ..text import wording
from ..text.wording import tr

FEWEST_ROWS, MOST_ROWS = 2, 6  # Before the user drags the list's grip.
SECOND_LINE = 0.7  # Its height. Blender highlights only one full line of a row.
RIVALS = 15  # A name is told from those of this many rows above it and below.
FOLD_ARROW, SCROLL_BAR = 28, 14  # Their widths in pixels, before the interface's scale.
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
    kind = row.finding.kind
    return f"{wording.pair(*_names(row))}\n{wording.kind_name(kind)}: {tr(kind.traits.meaning)}"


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
        lines = layout.column(align=True)
        changed = not review.doubtful(context).isdisjoint(names_of((finding.a, finding.b)))
        lines.active = finding.status is Status.NEW and not changed
        first, second = _names(row)
        rivals = {n for near in listing.rows[max(item.index - RIVALS, 0) : item.index + RIVALS] for n in _names(near)}
        taken = SCROLL_BAR * (len(listing.rows) > MOST_ROWS)

        line, count = lines.row(align=True), f"{len(row.findings):,}" if row.group else ""
        title = fitted(context, first, rivals, count, taken + FOLD_ARROW * bool(row.group))
        if row.nested:
            say(line, title, "DOT")
        elif finding.status is Status.ACCEPTED or finding.must_fix:
            say(line, title, "BOOKMARKS" if finding.must_fix else "CHECKMARK")
        else:
            line.label(text=title, icon_value=badged_icon_of(finding), translate=False)
        if row.group:
            icon = "DOWNARROW_HLT" if row.group.key in listing.unfolded else "RIGHTARROW"
            _right_of(line).operator("collision_check.fold", text=count, icon=icon, emboss=False).row = item.index

        line, figure = lines.row(align=True), "" if is_narrow(context) else _figure(finding, context.scene)
        line.scale_y = SECOND_LINE
        icon = "CHECKBOX_HLT" if row.key in listing.ticked else "CHECKBOX_DEHLT"
        line.operator("collision_check.tick", text="", icon=icon, emboss=False).row = item.index
        line = line.row(align=True)
        line.active = False
        name = line.row()
        name.alignment = "LEFT"
        title = fitted(context, second, rivals, figure, taken) if second else wording.kind_name(finding.kind)
        name.operator("collision_check.go_to_row", text=title, emboss=False, translate=False).row = item.index
        if figure:
            say(_right_of(line), figure)

    def draw_filter(self, context: Any, layout: Any) -> None:
        """In place of Blender's own filters, which would do nothing."""
        row, view = layout.row(align=True), view_of(context)
        row.prop(view, "order", text="")
        row.prop(view, "grouped", text="", icon="OUTLINER")
        row.prop(view, "accepted", text="", icon="CHECKMARK")

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        """The rows are filtered and sorted already."""
        return [], []


def _right_of(line: Any) -> Any:
    end = line.row(align=True)
    end.alignment = "RIGHT"
    return end


def _names(row: Row) -> tuple[str, str]:
    group, (prop, other) = row.group, prop_first(row.finding)
    if other and other.body is prop.body and not (group and group.parts):  # The kind says more than its name again.
        return group.names[0] if group else prop.body.label, ""
    if group is None:
        return prop.body.label, other.body.label if other else ""
    if group.parts:
        return tr("{count} assets", count=len(group.parts)), group.b
    a, b = group.names
    return (a, b) if prop is row.finding.a else (b, a)


def _figure(finding: Finding, scene: bpy.types.Scene) -> str:
    if finding.stretch:
        return tr("f {frame}", frame=f"{finding.frame:.1f}".removesuffix(".0"))
    return wording.size(finding, scene)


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
