"""What all operators share: errors for users become reports, and a disabled button says why."""

from typing import Any, TypeAlias

import bpy

from ....core.base.messages import message_of
from ....core.level.errors import CheckError
from ..results.listing import Row
from ..results.review import Review, review_of
from ..running import watch
from ..running.jobs import Job
from ..stubs import Context
from ..text.wording import CONTEXT, tr

Outcome: TypeAlias = set[Any]


class Operator:
    """Blender looks for `poll` and `execute` here; operators give `poll_reason` and `run`."""

    bl_translation_context = CONTEXT
    layout: bpy.types.UILayout
    report: Any

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        """Why the operator cannot run now."""
        return None

    def run(self, context: Context) -> None:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        reason = tr("A check is running. Press Esc to stop it") if Job.running else cls.poll_reason(context)
        if reason:
            cls.poll_message_set(reason)  # type: ignore[attr-defined]
        return not reason

    def execute(self, context: Any) -> Outcome:
        try:
            self.run(context)
        except CheckError as error:
            return self.refuse(error)
        return {"FINISHED"}

    def refuse(self, error: CheckError) -> Outcome:
        self.report({"ERROR"}, tr(message_of(error)))
        return {"CANCELLED"}


class ReviewOperator(Operator):
    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return None if review_of(context) else tr("Press Check or Sweep first")


class FindingOperator(Operator):
    """Acts on the active row."""

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        review = review_of(context)
        return None if review and review.listed(context).active else tr("Choose a finding in the list first")


def unless_object_mode(context: Context) -> str | None:
    return None if context.mode == "OBJECT" else tr("Switch to Object Mode first")


def current_review(context: Context) -> Review:
    review = review_of(context)
    assert review is not None, "The operator's poll requires one"
    return review


def active_row(context: Context) -> Row:
    row = current_review(context).listed(context).active
    assert row is not None, "The operator's poll requires one"
    return row


def take_up_settings(context: Context) -> None:
    """Show the effect of changed rules and acceptances, for which Blender sends no update."""
    if review := review_of(context):
        review.apply_triage()
        review.changes.by_user = True
        watch.wake()
