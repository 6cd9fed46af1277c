# mypy: disable-error-code="valid-type"
"""The Push Out operator."""

import bpy
from bpy.props import EnumProperty

from ....core.level.errors import CheckError
from ....core.level.findings import Side
from ....core.level.mending import owner_of
from ....core.level.prop import prop_first
from ...settings.properties import option
from ..actions import navigation
from ..actions.pushing import can_push_out, push
from ..geometry.strokes import extent
from ..results.review import Review, names_of
from ..stubs import Context
from ..text import wording
from ..text.wording import tr
from .base import active_row, current_review
from .navigating import SIDES, ObjectOperator


class COLLISION_CHECK_OT_push_out(ObjectOperator, bpy.types.Operator):
    """Move this object the shortest way found that leaves it touching the other, and check it again"""

    bl_idname = "collision_check.push_out"
    bl_label = "Push Out"

    side: option(EnumProperty, "Object", "Which to move", items=SIDES, options={"SKIP_SAVE"})

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        if not can_push_out(active_row(context).finding) or current_review(context).options.sweep:
            return tr("Push Out mends the overlaps that Check finds")
        return None

    def run(self, context: Context) -> None:
        review, finding = current_review(context), active_row(context).finding
        # A menu or a shortcut names no side, so there the selection chooses.
        prop, other = prop_first(finding)
        side = other if _is_selected(review, other) and not _is_selected(review, prop) else prop
        if self.properties.is_property_set("side"):
            side = finding.b if self.side == "B" else finding.a
        assert side is not None
        body = side.body
        if not all(navigation.is_shown(context, obj) for obj in review.objects_named([owner_of(body)])):
            raise CheckError(tr("The objects of this finding are hidden or deleted"))
        pushed = push(review, finding.labels, body)
        navigation.reveal(context, extent(finding))
        distance = wording.length(pushed.distance, context.scene)
        warnings = []
        if pushed.hits:
            warnings.append(tr("It now hits {names}", names=wording.some(pushed.hits, len(pushed.hits))))
        if pushed.instances > 1:
            warnings.append(tr("All {count} of its instances moved", count=f"{pushed.instances:,}"))
        if pushed.off_grid:
            warnings.append(tr("It is now off the grid of its neighbours"))
        if pushed.animated:
            warnings.append(tr("It is animated, so set a key to keep the move"))
        moved = tr("Moved {name} by {distance}", name=body.object, distance=distance)
        self.report({"WARNING" if warnings else "INFO"}, ". ".join([moved, *warnings]))


def _is_selected(review: Review, side: Side | None) -> bool:
    return any(obj.select_get() for obj in review.objects_named(names_of([side])))
