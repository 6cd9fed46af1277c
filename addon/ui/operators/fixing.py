# mypy: disable-error-code="valid-type"
"""The two operators that change the level."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ....core.level.errors import CheckError
from ....core.level.findings import Side
from ....core.level.mending import owner_of
from ....core.level.options import StandIn
from ....core.level.prop import prop_first
from ...scene.roles import RoleReader
from ...settings import choices, options_of
from ...settings.properties import option
from ..actions import navigation
from ..actions.colliders import FITS, Recipe, create_collider
from ..actions.pushing import can_push_out, push
from ..geometry.strokes import extent
from ..layout import form
from ..results.review import Review, names_of
from ..stubs import Context
from ..text import wording
from ..text.wording import tr
from .base import Operator, Outcome, active_row, current_review, unless_object_mode
from .navigating import SIDES, ObjectOperator

SHAPES = [item[:3] for item in choices.items_of(StandIn) if StandIn[item[0]] in (StandIn.HULL, *FITS)]
ENGINES = [
    ("UNREAL", "Unreal", "Names such as UCX_Crate_00"),
    ("GODOT", "Godot", "Names such as Crate-convcolonly"),
]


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


class COLLISION_CHECK_OT_create_colliders(Operator, bpy.types.Operator):
    """Give each selected mesh a child that is its collider, named for the engine"""

    bl_idname = "collision_check.create_colliders"
    bl_label = "Create Colliders"
    bl_options: set[Any] = {"REGISTER", "UNDO"}

    shape: option(EnumProperty, "Shape", "The shape of each collider", items=SHAPES)
    engine: option(EnumProperty, "Engine", "Whose names to use", items=ENGINES)
    max_vertices: option(IntProperty, "Vertex Limit", "The most vertices in a hull", default=32, min=4, soft_max=255)
    enclose: option(BoolProperty, "Enclose Mesh", "Enlarge a hull that the limit leaves smaller than its mesh")

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := unless_object_mode(context):
            return reason
        return None if any(obj.type == "MESH" for obj in context.selected_objects) else tr("Select some meshes first")

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        return set(context.window_manager.invoke_props_dialog(self))

    def draw(self, context: Any) -> None:
        layout = form(self.layout)
        layout.row().prop(self, "engine", expand=True)
        layout.prop(self, "shape")
        hull = layout.column()
        hull.active = self.shape == "HULL"
        hull.prop(self, "max_vertices")
        hull.prop(self, "enclose")

    def run(self, context: Context) -> None:
        naming = options_of(context.scene).naming
        recipe = Recipe(StandIn[self.shape], self.engine == "UNREAL", self.max_vertices, self.enclose, naming)
        roles, depsgraph = RoleReader(naming), context.evaluated_depsgraph_get()
        made, problems = 0, []
        for obj in context.selected_objects:
            role = roles.role_of(obj.name)
            if obj.type == "MESH" and (role is None or role.drawn):
                try:
                    create_collider(obj, context.scene, depsgraph, recipe)
                    made += 1
                except CheckError as error:
                    problems.append(str(error))
        if not made:
            raise CheckError(
                wording.some(problems, len(problems)) or tr("The selected meshes are colliders, or are never drawn")
            )
        words = tr("Colliders created: {count}", count=made), wording.some(problems, len(problems))
        self.report({"WARNING" if problems else "INFO"}, ". ".join(filter(None, words)))
