# mypy: disable-error-code="valid-type"
"""Accepting findings, and making rules."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ....core.level.filters import asset_name, escape
from ....core.level.findings import Status
from ....core.level.rules import Effect
from ....core.triage.groups import rule_for
from ... import settings
from ...settings.properties import option
from ..stubs import Context
from ..text.wording import tr
from .base import FindingOperator, Operator, Outcome, active_row, current_review, take_up_settings

EFFECTS = [
    ("AUTO", "Automatic", "Allow this depth for what is only sunk, and ignore any other kind of finding"),
    ("IGNORE", "Ignore", "Hide findings of this kind between these objects, however deep"),
]


class Storing(Operator):
    """Changes what the scene stores."""

    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        linked = tr("This scene is linked from another file") if context.scene.library else None
        return linked or super().poll_reason(context)


class Triaging(Storing, FindingOperator):
    """Stores something about the active row. It would miss an object that has since been renamed or moved."""

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        stale = current_review(context).is_stale(context, active_row(context).findings)
        return tr("These objects have changed. Press Update first") if stale else None


class COLLISION_CHECK_OT_accept(Triaging, bpy.types.Operator):
    """Mark this finding or group as meant. It comes back if it gets worse"""

    bl_idname = "collision_check.accept"
    bl_label = "Accept"
    bl_property = "note"

    note: option(StringProperty, "Note", "Why this is meant. It may stay empty", options={"SKIP_SAVE"})

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        return None if active_row(context).finding.is_fault else tr("Touching is no fault")

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        return set(context.window_manager.invoke_props_dialog(self, confirm_text=tr("Accept"), translate=False))

    def run(self, context: Context) -> None:
        count = settings.accept(context.scene, active_row(context).findings, self.note)
        take_up_settings(context)
        self.report({"INFO"}, tr("Accepted: {count}", count=count))


class COLLISION_CHECK_OT_reopen(Triaging, bpy.types.Operator):
    """Withdraw the acceptance, so that this finding or group counts as a fault again"""

    bl_idname = "collision_check.reopen"
    bl_label = "Reopen"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        return None if active_row(context).finding.status is Status.ACCEPTED else tr("This finding is not accepted")

    def run(self, context: Context) -> None:
        settings.unaccept(context.scene, active_row(context).findings)
        take_up_settings(context)


class COLLISION_CHECK_OT_reopen_all(Storing, bpy.types.Operator):
    """Withdraw every acceptance in this scene, with its note"""

    bl_idname = "collision_check.reopen_all"
    bl_label = "Reopen All Accepted"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        nothing = None if settings.settings_of(context.scene).acceptances else tr("Nothing is accepted")
        return super().poll_reason(context) or nothing

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        return set(context.window_manager.invoke_confirm(self, event))

    def run(self, context: Context) -> None:
        settings.clear_acceptances(context.scene)
        take_up_settings(context)


class COLLISION_CHECK_OT_make_rule(Triaging, bpy.types.Operator):
    """Add a rule that hides findings like this one between all copies of these two assets"""

    bl_idname = "collision_check.make_rule"
    bl_label = "Make Rule"

    effect: option(EnumProperty, "Effect", "What the rule does", items=EFFECTS, options={"SKIP_SAVE"})
    assets: option(
        BoolProperty, "All Copies", "Cover every copy of the two assets", default=True, options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> None:
        review = current_review(context)
        before = review.result.hidden_by_rules
        effect = Effect.IGNORE if self.effect == "IGNORE" else None
        settings.add_rule(context.scene, rule_for(active_row(context).findings, effect, assets=self.assets))
        take_up_settings(context)
        self.report({"INFO"}, tr("Hidden by the new rule: {count}", count=review.result.hidden_by_rules - before))


class COLLISION_CHECK_OT_add_rule(Storing, bpy.types.Operator):
    """Add a rule for the selected objects, or an empty one to fill in"""

    bl_idname = "collision_check.add_rule"
    bl_label = "Add Rule"

    def run(self, context: Context) -> None:
        stored = settings.settings_of(context.scene)
        rule = stored.rules.add()
        stored.active_rule = len(stored.rules) - 1
        assets = list(dict.fromkeys(asset_name(obj.name) for obj in context.view_layer.objects.selected))
        # An empty pattern matches nothing, where two stars would hide every finding at once.
        rule.a.pattern = f"{escape(assets[0])}.*" if assets else ""
        rule.b.pattern = ", ".join(f"{escape(asset)}.*" for asset in assets[1:]) or "*"
        take_up_settings(context)


class COLLISION_CHECK_OT_remove_rule(Storing, bpy.types.Operator):
    """Remove the active rule"""

    bl_idname = "collision_check.remove_rule"
    bl_label = "Remove Rule"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        stored = settings.settings_of(context.scene)
        nothing = None if 0 <= stored.active_rule < len(stored.rules) else tr("Choose a rule in the list first")
        return super().poll_reason(context) or nothing

    def run(self, context: Context) -> None:
        stored = settings.settings_of(context.scene)
        stored.rules.remove(stored.active_rule)
        stored.active_rule = max(min(stored.active_rule, len(stored.rules) - 1), 0)
        take_up_settings(context)
