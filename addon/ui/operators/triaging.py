# mypy: disable-error-code="valid-type"
"""Accepting findings, and making rules."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty

from ....core.level.filters import asset_name, escape
from ....core.level.findings import Finding, Status
from ....core.level.rules import Effect
from ....core.triage.groups import rules_for
from ... import settings
from ...settings.properties import option
from ..actions import navigation
from ..results.review import review_of
from ..stubs import Context
from ..text.wording import tr
from .base import Operator, Outcome, current_review, take_up_settings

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


class Triaging(Storing):
    """Stores something about the chosen rows. It would miss an object that has since been renamed or moved."""

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        if not (findings := chosen(context)):
            return tr("Choose a finding in the list first")
        stale = current_review(context).is_stale(context, findings)
        return tr("These objects have changed. Press Update first") if stale else None


class Verdict(Triaging):
    """Deals with the chosen rows. From a button or a key it then goes to the next row, which a script does itself."""

    go_on = False

    def store(self, context: Context, findings: list[Finding]) -> None:
        raise NotImplementedError

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        self.go_on = True
        if getattr(self, "ask", False):
            return set(context.window_manager.invoke_props_dialog(self))
        return self.execute(context)

    def run(self, context: Context) -> None:
        review = current_review(context)
        following = review.listed(context).following()
        self.store(context, chosen(context))
        take_up_settings(context)
        listing = review.listed(context)
        listing.tick_all(False)
        if self.go_on and following:
            listing.go_to(following)
            navigation.visit(context, review)


def chosen(context: Context) -> list[Finding]:
    review = review_of(context)
    return review.listed(context).chosen if review else []


def _unless_fault(context: Context) -> str | None:
    return None if any(finding.is_fault for finding in chosen(context)) else tr("Touching is no fault")


class COLLISION_CHECK_OT_accept(Verdict, bpy.types.Operator):
    """Mark the chosen rows as meant, and go to the next. A finding comes back if it gets worse"""

    bl_idname = "collision_check.accept"
    bl_label = "Accept"
    bl_property = "note"

    note: option(StringProperty, "Note", "Why this is meant. It may stay empty", options={"SKIP_SAVE"})
    ask: option(BoolProperty, "With a Note", "Ask for a note first", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return super().poll_reason(context) or _unless_fault(context)

    def store(self, context: Context, findings: list[Finding]) -> None:
        # Accepting all that is left does not take back a decision.
        findings = [finding for finding in findings if not finding.must_fix] or findings
        self.report({"INFO"}, tr("Accepted: {count}", count=settings.accept(context.scene, findings, self.note)))


class COLLISION_CHECK_OT_must_fix(Verdict, bpy.types.Operator):
    """Mark the chosen rows as faults that must be fixed. They stay open, whatever rules and baselines say"""

    bl_idname = "collision_check.must_fix"
    bl_label = "Must Fix"
    bl_property = "note"

    note: option(StringProperty, "Note", "What is to be done. It may stay empty", options={"SKIP_SAVE"})
    ask: option(BoolProperty, "With a Note", "Ask for a note first", default=True, options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return super().poll_reason(context) or _unless_fault(context)

    def store(self, context: Context, findings: list[Finding]) -> None:
        self.report({"INFO"}, tr("Must fix: {count}", count=settings.mark_must_fix(context.scene, findings, self.note)))


class COLLISION_CHECK_OT_reopen(Triaging, bpy.types.Operator):
    """Withdraw the acceptance, or the mark Must Fix, so that the chosen rows count as new faults again"""

    bl_idname = "collision_check.reopen"
    bl_label = "Reopen"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        judged = any(finding.status is Status.ACCEPTED or finding.must_fix for finding in chosen(context))
        return super().poll_reason(context) or (None if judged else tr("This finding is not accepted"))

    def run(self, context: Context) -> None:
        settings.unaccept(context.scene, chosen(context))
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


class COLLISION_CHECK_OT_make_rule(Verdict, bpy.types.Operator):
    """Add rules that hide findings like these between all copies of their assets. Each asset gets its own depth"""

    bl_idname = "collision_check.make_rule"
    bl_label = "Make Rule"

    effect: option(EnumProperty, "Effect", "What the rule does", items=EFFECTS, options={"SKIP_SAVE"})
    assets: option(
        BoolProperty, "All Copies", "Cover every copy of the two assets", default=True, options={"SKIP_SAVE"}
    )

    def store(self, context: Context, findings: list[Finding]) -> None:
        review = current_review(context)
        before = review.result.hidden_by_rules
        effect = Effect.IGNORE if self.effect == "IGNORE" else None
        for rule in rules_for(findings, effect, assets=self.assets):
            settings.add_rule(context.scene, rule)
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
