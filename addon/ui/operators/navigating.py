# mypy: disable-error-code="valid-type"
"""Working through the list."""

from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ....core.level.errors import CheckError
from ....core.level.findings import Side
from ....core.level.prop import prop_first
from ...settings.properties import option
from ..actions import navigation
from ..results.review import names_of, review_of
from ..screen import redraw
from ..stubs import Context
from ..text.wording import tr
from .base import FindingOperator, Operator, Outcome, ReviewOperator, active_row, current_review, unless_object_mode

SIDES = [("A", "First", "The first object of the pair"), ("B", "Second", "The second object of the pair")]
BOTH = ("BOTH", "Both", "The pair, or every object of a group")


class Stepper(Operator):
    by: ClassVar[int]

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        review = review_of(context)
        return None if review and review.listed(context).rows else tr("There are no findings in the list")

    def run(self, context: Context) -> None:
        review = current_review(context)
        review.listed(context).step(self.by)
        navigation.visit(context, review)


class COLLISION_CHECK_OT_next(Stepper, bpy.types.Operator):
    """Go to the next row of the list"""

    bl_idname = "collision_check.next"
    bl_label = "Next Finding"
    by = 1


class COLLISION_CHECK_OT_previous(Stepper, bpy.types.Operator):
    """Go to the previous row of the list"""

    bl_idname = "collision_check.previous"
    bl_label = "Previous Finding"
    by = -1


class COLLISION_CHECK_OT_fold(ReviewOperator, bpy.types.Operator):
    """Show or hide the findings in this group"""

    bl_idname = "collision_check.fold"
    bl_label = "Fold or Unfold Group"
    bl_options: set[Any] = {"INTERNAL"}

    row: option(IntProperty, "Row", "The group's place in the list", options={"HIDDEN"})

    def run(self, context: Context) -> None:
        current_review(context).listed(context).fold(self.row)


class COLLISION_CHECK_OT_go_to_row(ReviewOperator, bpy.types.Operator):
    """Click to go to it"""

    bl_idname = "collision_check.go_to_row"
    bl_label = "Finding"
    bl_options: set[Any] = {"INTERNAL"}

    row: option(IntProperty, "Row", "Its place in the list", options={"HIDDEN"})

    def run(self, context: Context) -> None:
        current_review(context).listed(context).choose(self.row)
        navigation.visit(context, current_review(context))


class COLLISION_CHECK_OT_tick(ReviewOperator, bpy.types.Operator):
    """Choose this row as one of several. With Shift, choose all rows up to it"""

    bl_idname = "collision_check.tick"
    bl_label = "Choose Row"
    bl_options: set[Any] = {"INTERNAL"}

    row: option(IntProperty, "Row", "Its place in the list", options={"HIDDEN"})
    extend: option(BoolProperty, "Extend", "Choose all rows up to it", options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        self.extend = self.extend or event.shift
        return self.execute(context)

    def run(self, context: Context) -> None:
        current_review(context).listed(context).tick(self.row, extend=self.extend)
        redraw()


class COLLISION_CHECK_OT_tick_all(ReviewOperator, bpy.types.Operator):
    """Choose every row of the list, or none if some are chosen"""

    bl_idname = "collision_check.tick_all"
    bl_label = "Choose All or None"

    def run(self, context: Context) -> None:
        listing = current_review(context).listed(context)
        listing.tick_all(not listing.ticked)
        redraw()


class COLLISION_CHECK_OT_frame(FindingOperator, bpy.types.Operator):
    """Bring the finding into view, and go to its moment"""

    bl_idname = "collision_check.frame"
    bl_label = "Frame Finding"

    def run(self, context: Context) -> None:
        navigation.visit(context, current_review(context))


class ObjectOperator(FindingOperator):
    """Acts on the active row's objects."""

    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return super().poll_reason(context) or unless_object_mode(context)


def sides_of(context: Context, which: str) -> list[Side | None]:
    row = active_row(context)
    if which == "BOTH":
        chosen = current_review(context).listed(context).chosen
        first = [row.finding] if row.finding in chosen else []
        return [side for finding in (*first, *chosen) for side in prop_first(finding)]
    return [row.finding.a if which == "A" else row.finding.b]


def visible_objects(context: Context, which: str) -> list[bpy.types.Object]:
    names = names_of(sides_of(context, which))
    objects = [obj for obj in current_review(context).objects_named(names) if obj.visible_get()]
    if not objects:
        raise CheckError(current_review(context).why_out_of_reach(names))
    return objects


class COLLISION_CHECK_OT_select(ObjectOperator, bpy.types.Operator):
    """Select the objects of this finding"""

    bl_idname = "collision_check.select"
    bl_label = "Select Objects"

    side: option(EnumProperty, "Object", "Which to select", items=[BOTH, *SIDES], options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        """An empty one leaves Blender with the docstring."""
        return "" if properties.side == "BOTH" else tr("Select this object alone")

    def run(self, context: Context) -> None:
        navigation.select_only(context, visible_objects(context, self.side))


class COLLISION_CHECK_OT_isolate(ObjectOperator, bpy.types.Operator):
    """Show only the objects of this finding, in local view, or show everything again"""

    bl_idname = "collision_check.isolate"
    bl_label = "Isolate Objects"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        area = navigation.viewport_of(context)
        if area is None:
            return tr("Open a 3D viewport first")
        return None if navigation.is_isolated(area) else super().poll_reason(context)

    def run(self, context: Context) -> None:
        area = navigation.viewport_of(context)
        assert area is not None
        entering = not navigation.is_isolated(area)
        if entering:
            navigation.select_only(context, visible_objects(context, "BOTH"))
        if review := review_of(context):
            review.isolating = entering
        region = next(region for region in area.regions if region.type == "WINDOW")
        with context.temp_override(area=area, region=region):
            bpy.ops.view3d.localview(frame_selected=False)
