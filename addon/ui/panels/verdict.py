"""The verdict of Check All: what is fine, and what was not looked at, each with the click that would look."""

from typing import Any

import bpy

from ....core.level.coverage import NOT_COMPARED, WITHIN
from ....core.level.findings import Result
from ....core.level.verdict import FAULTS, FINE, NO_COLLIDERS, NO_PROJECTILE, ONLY_A_PART, STOPPED, SWEEP, VERDICT, WALK
from ..layout import paragraph, say, with_side_button
from ..stubs import Context
from ..text.wording import tr


def draw_verdict(layout: bpy.types.UILayout, context: Context, result: Result) -> None:
    lines, column = result.summaries[VERDICT], layout.column(align=True)
    for state, heading in (FAULTS, tr("Not fine: {checks}")), (FINE, tr("Fine: {checks}")):
        if titles := [tr(line["title"]) for line in lines if line["state"] == state]:
            paragraph(column, context, heading.format(checks=", ".join(titles)))
    if skipped := [line for line in lines if "why" in line]:
        box = layout.box().column(align=True)
        say(box, tr("Not looked at"), "HIDE_ON")
        for line in skipped:
            row = with_side_button(box, context)
            say(row, tr(line["title"]))
            _draw_remedy(row, context, line, result)
            why = box.column()
            why.active = False
            paragraph(why, context, tr(line["why"]))


def _draw_remedy(layout: bpy.types.UILayout, context: Context, line: dict[str, Any], result: Result) -> None:
    def button(name: str, text: str) -> Any:
        return layout.operator(f"collision_check.{name}", text=text, translate=False)

    if line["why"] == NO_COLLIDERS and not any(obj.type == "MESH" for obj in context.selected_objects):
        layout.operator("object.select_all", text=tr("Select All"), translate=False).action = "SELECT"
    elif line["why"] == NO_COLLIDERS:
        button("create_colliders", tr("Create"))
    elif line["why"] == NO_PROJECTILE:
        button("check_all", tr("Look")).turn_on = "PROJECTILE"
    elif line["why"] == ONLY_A_PART:
        button("check_all", tr("Look")).turn_on = "SCENE"
    elif line["check"] == WALK and line["why"] == STOPPED:
        button("walk", tr("Walk"))
    elif line["check"] == WALK:
        button("add_start", tr("Add Start"))
    elif line["check"] == SWEEP and line["how"]:
        button("sweep", tr("Sweep"))
    elif line["check"] == "pairs" and line["how"] and NOT_COMPARED in result.summaries:
        button("check_all", tr("Look")).turn_on = "WITHIN" if line["how"] == WITHIN else "PARTS"
