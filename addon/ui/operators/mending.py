# mypy: disable-error-code="valid-type"
"""The Mend button."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty

from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Status
from ....core.level.prop import is_floor, prop_first
from ...settings.properties import option
from ..actions import navigation
from ..actions.mending import Mending, fix_for
from ..results.review import Review, names_of, review_of
from ..running import watch
from ..running.jobs import Job
from ..stubs import Context, current_context
from ..text import summary, wording
from ..text.wording import tr
from .base import Outcome, ReviewOperator, current_review, unless_object_mode
from .stepping import JobOperator


def mendable(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.status is Status.NEW and fix_for(finding)]


class COLLISION_CHECK_OT_mend(ReviewOperator, JobOperator, bpy.types.Operator):
    """Apply the right fix to each finding of the chosen rows, and say what is left"""

    bl_idname = "collision_check.mend"
    bl_label = "Mend"
    bl_options: set[Any] = {"UNDO"}

    selected: option(
        BoolProperty, "Selected Objects", "Mend the faults of the selected objects, not the rows", options={"SKIP_SAVE"}
    )

    _mending: Mending

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.selected:
            return tr("Mend the faults of the selected objects, not the rows")
        review = review_of(context)
        fixes = map(fix_for, review.listed(context).chosen if review else ())
        return ".\n".join(dict.fromkeys(tr(fix.meaning) for fix in fixes if fix))

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context) or unless_object_mode(context):
            return reason
        return tr("Mend works on what Check finds") if current_review(context).options.sweep else None

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        return self.execute(context) if bpy.app.background else self.run_in_steps(context)

    def start(self, context: Context) -> Job:
        review = current_review(context)
        findings = mendable(_of_selected(context, review) if self.selected else review.listed(context).chosen)
        if not findings:
            raise CheckError(tr("Choose rows or select objects with a fault that Mend has a fix for"))
        self._mending = Mending(review, lambda obj: navigation.is_shown(current_context(), obj))
        return Job(context, task=self._mending.run(findings), edits=True)

    def stopped(self, context: Context) -> Outcome:
        if not self._mending.touched:
            return super().stopped(context)
        self.report({"WARNING"}, tr("Stopped. What was already mended stays, until you undo it"))
        return {"FINISHED"}

    def conclude(self, context: Context) -> None:
        mending, review = self._mending, self._mending.review
        words = list(_outcome(mending))
        if not (mending.mended or mending.moved or mending.deleted):
            raise CheckError(". ".join(words))
        review.listed(context).tick_all(False)
        if mending.places:
            navigation.reveal(context, np.concatenate(mending.places))
        review.remarks = review.result, words
        warned = mending.left or mending.animated
        self.report({"WARNING" if warned else "INFO"}, ". ".join([*words, summary.verdict(review.result)]))


def _of_selected(context: Context, review: Review) -> list[Finding]:
    """A selected floor does not stand for all that is sunk in it."""
    watch.settle(review, live=True)
    uids = {obj.session_uid for obj in context.view_layer.objects.selected}
    names = {name for name, uid in review.identities.items() if uid in uids}
    found = []
    for finding in review.result.new_faults:
        prop, other = prop_first(finding)
        ground = other is not None and (finding.kind.traits.single or (is_floor(other) and not is_floor(prop)))
        if not names.isdisjoint(names_of([prop] if ground else [prop, other])):
            found.append(finding)
    return found


def _outcome(mending: Mending) -> Iterator[str]:
    yield tr("Mended {count} of {total}", count=f"{mending.mended:,}", total=f"{mending.mended + mending.left:,}")
    by_reason = defaultdict(list)
    for name, reason in mending.refused.items():
        by_reason[reason].append(name)
    for words, names in (
        (tr("Moved"), list(mending.moved)),
        (tr("Deleted"), mending.deleted),
        (tr("Animated, so set a key to keep the move"), mending.animated),
        *by_reason.items(),
    ):
        if names:
            yield f"{words}: {wording.some(names, len(names))}"
