# mypy: disable-error-code="valid-type"
"""The Create Colliders operator and its dialog."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ....core.decomposition.colliders import Fitting
from ....core.decomposition.search import DEFAULT_ERROR, DEFAULT_PIECES, DEFAULT_VERTICES, MOST_PIECES
from ....core.level.options import StandIn
from ...settings import settings_of
from ...settings.properties import option
from ...units import metres_per_unit
from ..actions.colliders import Plan, Recipe, create_colliders, plan_colliders
from ..layout import form
from ..running.jobs import Job
from ..stubs import Context, current_context
from ..text.wording import tr
from .base import Outcome, unless_object_mode
from .stepping import JobOperator

_SINGLE = StandIn.HULL, StandIn.BOX, StandIn.SPHERE, StandIn.CAPSULE
SHAPES = [
    ("AUTO", "Automatic", "The fewest, simplest shapes that stay within the error. Openings stay open", 4),
    *((shape.name, *shape.item[:2], number) for number, shape in enumerate(_SINGLE)),
    ("MESH", "Triangle Mesh", "A copy of the mesh, for scenery that never moves. Not for Unreal", 5),
]
ENGINES = [
    ("UNREAL", "Unreal", "Names such as UCX_Crate_00"),
    ("GODOT", "Godot", "Names such as Crate-convcolonly"),
    ("UNITY", "Unity", "Unreal's names, and UMC_Crate_00 for a mesh, as import scripts for Unity read them"),
]


def _error_in_units(properties: Any) -> float:
    return float(properties.max_error / metres_per_unit(current_context().scene))


def _set_error_in_units(properties: Any, value: float) -> None:
    properties.max_error = value * metres_per_unit(current_context().scene)


class COLLISION_CHECK_OT_create_colliders(JobOperator, bpy.types.Operator):
    """Give each selected mesh children that are its colliders, named for the engine"""

    bl_idname = "collision_check.create_colliders"
    bl_label = "Create Colliders"
    bl_options: set[Any] = {"REGISTER", "UNDO"}

    # fmt: off
    shape: option(EnumProperty, "Shape", "The shape of each collider", items=SHAPES, default="HULL")
    engine: option(EnumProperty, "Engine", "Whose names to use", items=ENGINES)
    max_vertices: option(
        IntProperty, "Vertex Limit", "The most vertices in a hull", default=DEFAULT_VERTICES, min=4, soft_max=255)
    enclose: option(BoolProperty, "Enclose Mesh", "Enlarge a hull that the limit leaves smaller than its mesh")
    max_error: option(
        FloatProperty, "Error", "How far a collider may stick out, in metres", default=DEFAULT_ERROR, min=0,
        options={"HIDDEN"})
    max_error_in_units: option(
        FloatProperty, "Error", "How far a collider may stick out of its mesh", subtype="DISTANCE", min=0, step=1,
        precision=3, get=_error_in_units, set=_set_error_in_units, options={"SKIP_SAVE"})
    max_pieces: option(
        IntProperty, "Piece Limit", "The most colliders for one mesh", default=DEFAULT_PIECES, min=1, max=MOST_PIECES)
    replace: option(BoolProperty, "Replace Old Colliders", "Delete the colliders that these meshes already have")
    # fmt: on

    _plan: Plan
    _from_dialog = False

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := unless_object_mode(context):
            return reason
        return None if any(obj.type == "MESH" for obj in context.selected_objects) else tr("Select some meshes first")

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        # The properties' own defaults are those that scripts rely on.
        for name, offered in ("shape", "AUTO"), ("replace", True):
            if not self.properties.is_property_set(name, ghost=False):
                setattr(self, name, offered)
        self._follow_scene(context)
        self._from_dialog = True
        return set(context.window_manager.invoke_props_dialog(self))

    def _follow_scene(self, context: Context) -> None:
        engine = settings_of(context.scene).engine
        if engine != "NONE" and not self.properties.is_property_set("engine", ghost=False):
            self.engine = engine

    def draw(self, context: Any) -> None:
        layout = form(self.layout)
        layout.row().prop(self, "engine", expand=True)
        layout.prop(self, "shape")
        shown = {"AUTO": ("max_error_in_units", "max_pieces", "max_vertices"), "HULL": ("max_vertices", "enclose")}
        for name in *shown.get(self.shape, ()), "replace":
            layout.prop(self, name)

    def execute(self, context: Any) -> Outcome:
        # Scripts and the Adjust Last Operation panel need the result when this returns.
        in_steps, self._from_dialog = self._from_dialog and not bpy.app.background, False
        return self.run_in_steps(context) if in_steps else super().execute(context)

    def start(self, context: Context) -> Job:
        self._follow_scene(context)
        shape = None if self.shape == "AUTO" else self.shape.lower()
        fitting = Fitting(shape, self.max_error, self.max_pieces, self.max_vertices, self.enclose)
        self._plan = Plan(Recipe(self.engine, fitting, self.replace))
        return Job(context, task=plan_colliders(context, list(context.selected_objects), self._plan))

    def conclude(self, context: Context) -> None:
        made = create_colliders(context, self._plan)
        self.report({"WARNING" if made.warned else "INFO"}, made.summary)
