"""The main panel: the actions, the list, and the active finding."""

from typing import Any

import bpy

from ....core.level.findings import Finding, Kind, Status
from ....core.level.prop import prop_first
from ....core.level.verdict import VERDICT, WALK
from ...settings import settings_of
from ..actions import navigation
from ..actions.pushing import can_push_out
from ..layout import Menu, Panel, badged_icon_of, icon_of, is_narrow, paragraph, say, with_side_button
from ..operators.mending import mendable
from ..operators.sweeping import shows_volume
from ..results.listing import Listing, Row
from ..results.review import Review, is_following, review_of
from ..results.view import view_of
from ..running import watch
from ..running.jobs import Job
from ..stubs import Context
from ..text import summary, wording
from ..text.wording import tr
from .rows import draw_list
from .verdict import draw_verdict

ACTION_HEIGHT = 1.6
VERDICT_HEIGHT = 1.2

MENU_SECTIONS = (
    ("next", "previous", "frame", "select", "isolate"),
    ("mend", "push_out", "accept", "must_fix", "make_rule", "tick_all"),
    ("add_start", "add_goal", "pass_through"),
    ("go_to_deepest", "play_clip", "show_swept_volume", "make_swept_volume"),
    ("create_colliders",),
)


class COLLISION_CHECK_PT_main(Panel, bpy.types.Panel):
    bl_label = "Collision Check"

    def draw(self, context: Any) -> None:
        layout, review = self.layout, review_of(context)
        if Job.running:
            _draw_progress(layout, context, Job.running)
            return
        _draw_actions(layout, context)
        if review is None:
            _draw_welcome(layout, context)
            return
        listing = review.listed(context)
        _draw_status(layout, context, review)
        _draw_counts(layout, context, review, listing)
        if listing.counts or listing.shown or view_of(context).search:
            _draw_findings(layout, context, listing)
            _draw_verdicts(layout.column(align=True), listing)
        for words in review.remarks[1] if review.remarks and review.remarks[0] is review.result else ():
            paragraph(layout, context, words)
        if listing.active:
            _draw_active(layout.box(), context, listing.active)


def _draw_actions(layout: bpy.types.UILayout, context: Context) -> None:
    settings = settings_of(context.scene)
    column = layout.column(align=True)
    column.prop(settings, "engine", text="")
    row = column.row(align=True)
    row.scale_y = ACTION_HEIGHT
    row.operator("collision_check.check_all", icon="CHECKMARK")
    _draw_checks(column.row(align=True), icons=not is_narrow(context))
    row = with_side_button(layout, context)
    row.prop(settings, "scope", text="")
    _draw_live(row, context)
    if settings.scope == "COLLECTION":
        layout.prop(settings, "collection", text="")


def _draw_checks(layout: bpy.types.UILayout, *, icons: bool = True) -> None:
    layout.operator("collision_check.check", icon="VIEWZOOM" if icons else "NONE")
    layout.operator("collision_check.sweep", icon="PLAY" if icons else "NONE")
    layout.operator("collision_check.walk", icon="ARMATURE_DATA" if icons else "NONE")


def _draw_live(layout: bpy.types.UILayout, context: Context) -> None:
    live = is_following(context)
    layout.operator("collision_check.live", icon="RADIOBUT_ON" if live else "RADIOBUT_OFF", depress=live)


def _draw_progress(layout: bpy.types.UILayout, context: Context, job: Job) -> None:
    """Only labels may replace the buttons that start a check: under the mouse, any other widget outlives it."""
    row, progress = with_side_button(layout, context), job.progress
    row.progress(text=f"{progress.fraction:.0%}", factor=progress.fraction, translate=False)
    say(row, f"  {tr('Esc: Stop')}")
    say(layout, tr(progress.stage))
    column = layout.column(align=True)
    for finding in job.found:
        prop, other = prop_first(finding)
        names = wording.pair(prop.body.label, other.body.label if other else None)
        column.label(text=names, icon_value=badged_icon_of(finding), translate=False)


def _draw_welcome(layout: bpy.types.UILayout, context: Context) -> None:
    paragraph(layout, context, tr("Choose your engine, and press Check All."))
    layout.operator("collision_check.demo", icon="SCENE_DATA")


def _draw_status(layout: bpy.types.UILayout, context: Context, review: Review) -> None:
    result, outdated = review.result, _draw_updates(layout, context, review)
    row, advice = layout.row(), summary.way_inside(result)
    if review.is_live(context) and watch.is_behind(review):
        say(row, tr("Checking again"), "SORTTIME")
    else:
        clean = result.clean and not advice and bool(result.level.bodies) and not outdated
        say(row, summary.verdict(result), "CHECKMARK" if clean else "ERROR" if result.unchecked or advice else "NONE")
    view = view_of(context)
    if VERDICT in result.summaries:
        row.prop(view, "verdict", text="", icon="DOWNARROW_HLT" if view.verdict else "RIGHTARROW", emboss=False)
    row.operator("collision_check.clear", text="", icon="X", emboss=False)
    if VERDICT in result.summaries:
        if not view.verdict:
            return
        draw_verdict(layout, context, result)
    elif advice:
        paragraph(layout, context, advice)
    if not result.new_faults:
        paragraph(layout, context, summary.coverage(result))
    if WALK in result.summaries:
        _draw_walked(layout, context, review)


def _draw_updates(layout: bpy.types.UILayout, context: Context, review: Review) -> bool:
    """A button for each check that is out of date, if there are any."""
    options = review.options
    checks = {name: tr("Walk") if name == WALK else tr("Sweep") for name, part in review.parts.items() if part.outdated}
    if review.differs and not review.is_live(context):
        checks = {"walk" if options.walk else "sweep" if options.sweep else "check": tr("Out of date")}
    if checks and options.all:
        checks = {"check_all": tr("Out of date")}
    for name, text in checks.items():
        box = layout.box()
        row = box.row()
        say(row, text, "ERROR")
        button = row.operator(f"collision_check.{name}", text=tr("Update"), icon="FILE_REFRESH", translate=False)
        if name == WALK:
            button.again = True
        if review.problem:
            paragraph(box, context, review.problem)
    return bool(checks)


def _draw_walked(layout: bpy.types.UILayout, context: Context, review: Review) -> None:
    """The area is also the switch for its tint."""
    walked = review.parts[WALK].measured if WALK in review.parts else review.measured
    _switch(layout, view_of(context), "floor", summary.reached(review.result, context.scene), icon="MESH_GRID")
    if review.walk_cursor:
        paragraph(layout, context, tr("It began at the 3D cursor."))
    elif not review.options.start and all(marker.is_goal for marker in walked.level.markers):
        paragraph(layout, context, tr("There is no start, so it began on the largest floor."))
        layout.operator("collision_check.add_start", icon="ADD")


def _draw_counts(layout: bpy.types.UILayout, context: Context, review: Review, listing: Listing) -> None:
    """Each count is also the switch that shows or hides what it counts."""
    view = view_of(context)
    grid = layout.grid_flow(row_major=True, columns=1 if is_narrow(context) else 2, align=True)
    for kind in Kind:
        if count := listing.counts[kind]:
            _switch(grid, view.kinds, kind.value, f"{count:,} {wording.kind_name(kind)}", icon_value=icon_of(kind))
    if listing.accepted:
        _switch(grid, view, "accepted", tr("{count} Accepted", count=f"{listing.accepted:,}"), icon="CHECKMARK")
    if (hidden := review.result.hidden_by_rules) or view.hidden:
        _switch(layout, view, "hidden", tr("{count} hidden by rules", count=f"{hidden:,}"), icon="FILTER")


def _switch(layout: bpy.types.UILayout, owner: Any, name: str, text: str, **icon: Any) -> None:
    row = layout.row()
    row.alignment, row.active = "LEFT", getattr(owner, name)
    row.prop(owner, name, text=text, emboss=False, translate=False, **icon)


def _draw_findings(layout: bpy.types.UILayout, context: Context, listing: Listing) -> None:
    column = layout.column()
    row = column.row(align=True)
    row.operator("collision_check.tick_all", text="", icon="CHECKBOX_HLT" if listing.ticked else "CHECKBOX_DEHLT")
    row.prop(view_of(context), "search", text="", icon="VIEWZOOM")
    row.popover("COLLISION_CHECK_PT_filter", text="", icon="FILTER")
    draw_list(column, context, listing)
    row = column.row()
    steps = row.row(align=True)
    steps.operator("collision_check.previous", text="", icon="TRIA_UP")
    steps.operator("collision_check.next", text="", icon="TRIA_DOWN")
    looks, isolated = row.row(align=True), navigation.is_isolated(context.area)
    for name, text, icon in (
        ("frame", tr("Frame"), "ZOOM_SELECTED"),
        ("select", tr("Select"), "RESTRICT_SELECT_OFF"),
        ("isolate", tr("Isolate"), "SOLO_OFF"),
    ):
        face: Any = {"text": "", "icon": icon} if is_narrow(context) else {"text": text}
        looks.operator(f"collision_check.{name}", translate=False, depress=isolated and name == "isolate", **face)


def _draw_active(layout: bpy.types.UILayout, context: Context, row: Row) -> None:
    _draw_facts(layout, context, row)
    _draw_motion(layout.column(align=True), context, row.finding)
    _draw_objects(layout.column(align=True), context, row.finding)


def _draw_facts(layout: bpy.types.UILayout, context: Context, row: Row) -> None:
    finding = row.finding
    name = wording.kind_name(finding.kind)
    heading = tr("{kind}, one of {count}", kind=name, count=len(row.findings)) if row.group else name
    facts = layout.column(align=True)
    facts.label(text=heading, icon_value=badged_icon_of(finding), translate=False)
    for title, value in summary.facts(finding, context.scene, row.findings):
        line = facts.split(factor=0.5)
        line.scale_y = 0.85
        left = line.row()
        left.alignment, left.active = "RIGHT", False
        say(left, title)
        say(line, value)
    if finding.must_fix:
        say(facts, tr("Must Fix"), "BOOKMARKS")
    if finding.note:
        paragraph(facts, context, wording.translated_if_ours(finding.note))


def _draw_motion(layout: bpy.types.UILayout, context: Context, finding: Finding) -> None:
    if finding.clip:
        layout.operator("collision_check.play_clip", icon="ACTION")
    if finding.deepest_frame is not None:
        layout.operator("collision_check.go_to_deepest", icon="TIME")
    if finding.stretch or finding.closest_frame is not None:
        row = layout.row(align=True)
        row.operator("collision_check.show_swept_volume", depress=shows_volume(context)).of_finding = True
        row.operator("collision_check.make_swept_volume", text="", icon="MESH_DATA").of_finding = True


def _draw_objects(layout: bpy.types.UILayout, context: Context, finding: Finding) -> None:
    icon: Any = "NONE" if is_narrow(context) else "RESTRICT_SELECT_OFF"
    within = finding.triangles is not None
    for side in (finding.a,) if within else prop_first(finding):
        if side:
            key = "A" if side is finding.a else "B"
            line = with_side_button(layout, context) if can_push_out(finding) else layout
            line.operator("collision_check.select", text=side.body.label, icon=icon, translate=False).side = key
            if can_push_out(finding):
                line.operator("collision_check.push_out").side = key
    if finding.kind is Kind.BLOCKED:
        layout.operator("collision_check.pass_through", icon="GHOST_ENABLED")
    if within:
        layout.operator("collision_check.select_faces", icon="FACESEL")


def _draw_verdicts(layout: bpy.types.UILayout, listing: Listing) -> None:
    """They keep their place from one row to the next, so that the mouse can."""
    chosen = listing.chosen
    fixable, open_ = len(mendable(chosen)), sum(f.status is Status.NEW and not f.must_fix for f in chosen)
    row = layout.row(align=True)
    row.scale_y = VERDICT_HEIGHT
    mend = row.row(align=True)
    mend.enabled = fixable > 0
    text = tr("Mend {count}", count=f"{fixable:,}") if fixable > 1 else tr("Mend")
    mend.operator("collision_check.mend", text=text, translate=False)
    text = tr("Accept {count}", count=f"{open_:,}") if open_ > 1 else tr("Accept")
    if chosen and all(finding.status is Status.ACCEPTED for finding in chosen):
        row.operator("collision_check.reopen")
    else:
        row.operator("collision_check.accept", text=text, translate=False)
    row.operator("collision_check.mend", text="", icon="RESTRICT_SELECT_OFF").selected = True
    row = layout.row(align=True)
    marked = bool(chosen) and all(finding.must_fix for finding in chosen)
    row.operator("collision_check.reopen" if marked else "collision_check.must_fix")
    row.operator("collision_check.make_rule")
    row.menu("COLLISION_CHECK_MT_make_rule", text="", icon="DOWNARROW_HLT")


class COLLISION_CHECK_PT_filter(Panel, bpy.types.Panel):
    """Sort and filter the list"""

    bl_label = "Sort and Filter"
    bl_region_type = "HEADER"
    bl_category = ""

    def draw(self, context: Any) -> None:
        layout, view = self.layout, view_of(context)
        layout.column(align=True).prop(view, "order", expand=True)
        column = layout.column(align=True)
        column.prop(view, "grouped")
        column.prop(view, "accepted")
        layout.separator()
        column = layout.column(align=True)
        for kind in Kind:
            row = column.row()
            row.prop(view.kinds, kind.value)
            row.label(icon_value=icon_of(kind))


class COLLISION_CHECK_MT_object(Menu, bpy.types.Menu):
    """Find and mend what clips"""

    bl_label = "Collision Check"

    def draw(self, context: Any) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("collision_check.check_all", icon="CHECKMARK")
        _draw_checks(layout)
        _draw_live(layout, context)
        for names in MENU_SECTIONS:
            layout.separator()
            for name in names:
                layout.operator(f"collision_check.{name}")


def add_to_object_menu(menu: Any, context: Any) -> None:
    """Blender's search finds only what is in a menu."""
    menu.layout.menu(COLLISION_CHECK_MT_object.__name__)


class COLLISION_CHECK_MT_make_rule(Menu, bpy.types.Menu):
    """Accept with a note, or make other rules that would hide this finding"""

    bl_label = "Make Rule"

    def draw(self, context: Any) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        self.layout.operator("collision_check.accept", text=tr("Accept with a Note"), translate=False).ask = True
        self.layout.separator()
        for text, effect, assets in (
            (tr("Rule for Just These Objects"), "AUTO", False),
            (tr("Rule to Ignore at Any Depth"), "IGNORE", True),
        ):
            button = self.layout.operator("collision_check.make_rule", text=text, translate=False)
            button.effect, button.assets = effect, assets
