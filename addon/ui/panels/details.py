"""The sub-panels, which are closed until they are wanted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import bpy

from ....core.level.bodies import Unchecked
from ....core.level.findings import Kind
from ....core.level.options import SETTINGS, Naming, Options
from ....core.level.walk import PRESETS
from ...settings import settings_of
from ..layout import SubPanel, form, paragraph, say
from ..operators.files import REPORTS
from ..operators.sweeping import shows_volume
from ..results.review import review_of
from ..results.view import view_of
from ..text import summary, wording
from ..text.wording import tr

OWN_PANELS = "Sweep", "Walk"  # Sections of the options that are not in Settings.
MAX_NOTES = 8  # Of each sort; the reports have them all.


class COLLISION_CHECK_PT_report(SubPanel, bpy.types.Panel):
    bl_label = "Report"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return review_of(context) is not None

    def draw_header_preset(self, context: Any) -> None:
        review = review_of(context)
        if review and (count := len(review.result.unchecked) + len(review.result.warnings)):
            say(self.layout, f"{count:,}  ", "ERROR")

    def draw(self, context: Any) -> None:
        layout, review = self.layout, review_of(context)
        if review is None:
            return
        result = review.result
        column = layout.column(align=True)
        paragraph(column, context, summary.coverage(result))
        say(
            column,
            tr("Close pairs: {count}, in {seconds} s", count=f"{result.pairs:,}", seconds=f"{result.seconds:.2f}"),
        )
        left_out = [f"{count:,} {tr(reason)}" for reason, count in result.level.left_out.items()]
        for heading, icon, notes in (
            (tr("Not Checked"), "ERROR", _by_reason(result.unchecked)),
            (tr("Warnings"), "INFO", [tr(warning) for warning in result.warnings]),
            (tr("Left Out"), "HIDE_ON", left_out),
        ):
            if notes:
                box = layout.box()
                say(box, heading, icon)
                for note in notes[:MAX_NOTES]:
                    paragraph(box, context, note)
                if len(notes) > MAX_NOTES:
                    paragraph(box, context, tr("Export a report to see the rest."))
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for key, name, _ in REPORTS:
            grid.operator("collision_check.export_report", text=name, icon="EXPORT", translate=False).format = key


def _by_reason(unchecked: Sequence[Unchecked]) -> list[str]:
    """Group what is unchecked by reason: one missing library may cause hundreds of entries."""
    items = defaultdict(list)
    for item in unchecked:
        items[item.reason].append(item)
    return [f"{wording.some(map(_name, own), len(own))}: {tr(reason)}" for reason, own in items.items()]


def _name(item: Unchecked) -> str:
    when = "" if item.start is None or item.end is None else f" ({wording.frames(item.start, item.end)})"
    return wording.pair(wording.translated_if_ours(item.object), item.other) + when


def draw_section(layout: bpy.types.UILayout, settings: Any, section: str) -> None:
    """The saved options under one heading."""
    for name, setting in SETTINGS.items():
        if setting.section != section or not setting.saved or name == "engine":  # That heads the main panel.
            continue
        shown = f"{name}_shown" if setting.form == "length" else name
        if name == "action":
            row = layout.row()
            row.active = not settings.all_clips
            row.prop_search(settings, name, bpy.data, "actions")
        elif name == "projectile":
            layout.prop(settings, "use_projectile")
            if settings.use_projectile:
                for index, text in enumerate((tr("Speed (m/s)"), tr("Diameter (m)"))):
                    layout.prop(settings, name, index=index, text=text, translate=False)
                _draw_optional(layout, settings, "tick_rate", "tick_rate")
        elif name.startswith("player_"):
            player = Options(engine=settings.engine, player=settings.player).in_effect().player
            value = getattr(PRESETS[player], name.removeprefix("player_"))
            preset = wording.quantity(value, "m" if setting.form == "length" else "degrees", settings.id_data)
            _draw_optional(layout, settings, name, shown, preset)
        elif setting.offered is None:
            layout.prop(settings, shown)
        else:
            _draw_optional(layout, settings, name, shown)


def _draw_optional(layout: bpy.types.UILayout, settings: Any, name: str, shown: str, otherwise: str = "") -> None:
    """A value with its switch. `otherwise` is what holds while that is off."""
    row = layout.row(align=True, heading=tr(SETTINGS[name].label), translate=False)
    row.prop(settings, f"use_{name}", text="")
    value = row.row(align=True)
    value.active = getattr(settings, f"use_{name}")
    if otherwise and not value.active:
        say(value, otherwise)
    else:
        value.prop(settings, shown, text="")


class COLLISION_CHECK_PT_settings(SubPanel, bpy.types.Panel):
    bl_label = "Settings"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), settings_of(context.scene)
        first, *sections = dict.fromkeys(each.section for each in SETTINGS.values() if each.section not in OWN_PANELS)
        draw_section(layout, settings, first)
        if context.object:
            layout.prop(context.object, "collision_check_shape", text=tr("Active Object"), translate=False)
        for section in sections:
            column = self.layout.column(align=True)
            say(column, tr(section))
            draw_section(column, settings, section)
            if section == SETTINGS["check_parts"].section:
                column.prop(settings, "use_sets")
                if settings.use_sets:
                    _draw_selectors(self.layout, settings.set_a, settings.set_b)
        row = self.layout.row(align=True)
        row.operator("collision_check.import_settings", text=tr("Import"), icon="IMPORT", translate=False)
        row.operator("collision_check.export_settings", text=tr("Export"), icon="EXPORT", translate=False)


class COLLISION_CHECK_PT_sweep(SubPanel, bpy.types.Panel):
    bl_label = "Sweep"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), settings_of(context.scene)
        layout.prop(settings, "frame_range")
        if settings.frame_range == "CUSTOM":
            column = layout.column(align=True)
            column.prop(settings, "frame_start")
            column.prop(settings, "frame_end")
        draw_section(layout, settings, "Sweep")
        column = self.layout.column(align=True)
        column.operator("collision_check.show_swept_volume", depress=shows_volume(context))
        column.operator("collision_check.make_swept_volume")


class COLLISION_CHECK_PT_walk(SubPanel, bpy.types.Panel):
    bl_label = "Walk"

    def draw(self, context: Any) -> None:
        row = self.layout.row(align=True)
        row.operator("collision_check.add_start", icon="EMPTY_SINGLE_ARROW")
        row.operator("collision_check.add_goal", icon="SPHERE")
        draw_section(form(self.layout), settings_of(context.scene), "Walk")


class COLLISION_CHECK_UL_rules(bpy.types.UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, rule: Any, icon: Any, active_data: Any, active_property: Any
    ) -> None:
        row = layout.row(align=True)
        text = row.row()
        text.active = rule.enabled
        icon = {"IGNORE": "HIDE_ON", "ALLOW": "IMPORT", "CLEARANCE": "ARROW_LEFTRIGHT"}[rule.effect]
        say(text, wording.pair(rule.a.pattern, rule.b.pattern), icon)
        row.prop(rule, "enabled", text="", icon="CHECKBOX_HLT" if rule.enabled else "CHECKBOX_DEHLT", emboss=False)


class COLLISION_CHECK_PT_rules(SubPanel, bpy.types.Panel):
    bl_label = "Rules"

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, settings_of(context.scene)
        row = layout.row()
        row.template_list(COLLISION_CHECK_UL_rules.__name__, "", settings, "rules", settings, "active_rule", rows=3)
        buttons = row.column(align=True)
        buttons.operator("collision_check.add_rule", text="", icon="ADD")
        buttons.operator("collision_check.remove_rule", text="", icon="REMOVE")
        if 0 <= settings.active_rule < len(settings.rules):
            rule = settings.rules[settings.active_rule]
            _draw_selectors(layout, rule.a, rule.b)
            column = form(layout)
            column.prop(rule, "effect")
            if rule.effect != "IGNORE":
                column.prop(rule, "length_shown")
            if rule.effect != "CLEARANCE":
                _draw_kinds(column, rule)
            column.prop(rule, "note")
        if not settings.rules:
            paragraph(layout, context, tr("Rules hide what is meant, such as trees that are sunk into the ground."))
        if settings.acceptances:
            layout.operator("collision_check.reopen_all", icon="LOOP_BACK")


def _draw_kinds(layout: bpy.types.UILayout, rule: Any) -> None:
    row = layout.split(factor=0.4)
    name = row.row()
    name.alignment = "RIGHT"
    say(name, tr("Only"))
    kinds = ", ".join(wording.kind_name(kind) for kind in Kind if kind.name in rule.kinds)
    row.prop_menu_enum(rule, "kinds", text=kinds or tr("Usual Kinds"), translate=False)


def _draw_selectors(layout: bpy.types.UILayout, *selectors: Any) -> None:
    column = layout.column(align=True)
    for selector in selectors:
        row = column.row(align=True)
        icon = "OUTLINER_COLLECTION" if selector.match == "COLLECTION" else "OBJECT_DATA"
        row.prop(selector, "match", text="", icon=icon, icon_only=True)  # type: ignore[arg-type]
        row.prop(selector, "pattern", text="")


class COLLISION_CHECK_PT_overlay(SubPanel, bpy.types.Panel):
    bl_label = "Overlay"

    def draw_header(self, context: Any) -> None:
        self.layout.prop(view_of(context), "overlay", text="")

    def draw(self, context: Any) -> None:
        view, column = view_of(context), self.layout.column(align=True)
        column.active = view.overlay
        for name in "through", "faces", "floor", "labels", "stand_ins", "bands":
            column.prop(view, name)


class COLLISION_CHECK_PT_colliders(SubPanel, bpy.types.Panel):
    bl_label = "Colliders"

    def draw(self, context: Any) -> None:
        self.layout.operator("collision_check.create_colliders", icon="MESH_ICOSPHERE")


class COLLISION_CHECK_PT_naming(SubPanel, bpy.types.Panel):
    bl_label = "Name Patterns"
    bl_parent_id = COLLISION_CHECK_PT_colliders.__name__

    def draw(self, context: Any) -> None:
        naming, column = settings_of(context.scene).naming, self.layout.column(align=True)
        for field in fields(Naming):
            row = column.split(factor=0.5, align=True)
            say(row, tr(naming.bl_rna.properties[field.name].name))
            row.prop(naming, field.name, text="")
