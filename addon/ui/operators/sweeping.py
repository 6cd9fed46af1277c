# mypy: disable-error-code="valid-type"
"""What follows from a sweep: a finding's deepest frame and its clip, and the volume that a mover sweeps."""

from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty

from ....core.base.arrays import offsets
from ....core.convex.hull import Surface
from ....core.level.errors import CheckError
from ....core.level.filters import escape
from ....core.level.findings import Finding, Kind, Layer
from ....core.level.rules import Effect, Rule, Selector
from ....core.tasks import finish
from ... import settings
from ...scene.placements import object_namer
from ...settings.properties import option
from ...units import metres_per_unit
from ..actions import navigation
from ..geometry.strokes import VOLUME_LAYER
from ..results.review import names_of, review_of
from ..screen import redraw
from ..stubs import Context
from ..text.wording import tr
from .base import FindingOperator, Operator, active_row, current_review, take_up_settings, unless_object_mode


class COLLISION_CHECK_OT_go_to_deepest(FindingOperator, bpy.types.Operator):
    """Go to the frame on which this overlap is deepest"""

    bl_idname = "collision_check.go_to_deepest"
    bl_label = "Deepest Frame"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        return tr("This finding has no deepest frame") if active_row(context).finding.deepest_frame is None else None

    def run(self, context: Context) -> None:
        from ...scene.animation.frames import go_to

        frame = active_row(context).finding.deepest_frame
        assert frame is not None
        go_to(context.scene, frame)
        redraw()


class COLLISION_CHECK_OT_play_clip(FindingOperator, bpy.types.Operator):
    """Assign the clip in which this was found, and go to its moment"""

    bl_idname = "collision_check.play_clip"
    bl_label = "Play Clip"
    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        return None if active_row(context).finding.clip else tr("This finding names no clip")

    def run(self, context: Context) -> None:
        from ...scene.animation.actions import assign_clip

        assign_clip(active_row(context).finding.clip or "", context.scene)
        navigation.visit(context, current_review(context))


def _swept_finding(context: Context) -> Finding | None:
    review = review_of(context)
    row = review.listed(context).active if review else None
    return row.finding if row and (row.finding.stretch or row.finding.closest_frame is not None) else None


class VolumeOperator(Operator):
    """Acts on the selected objects with their children, or without any on the active finding's."""

    of_finding: option(BoolProperty, "Finding", "Take the mover of the active finding", options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return None if context.selected_objects or _swept_finding(context) else tr("Select something that moves first")

    def volume(self, context: Context) -> tuple[list[str], list[Surface]]:
        """The movers' names, and the hulls that hold them, in metres."""
        from ...scene.animation import scene_volume

        finding = _swept_finding(context) if self.of_finding or not context.selected_objects else None
        objects, changes = list(context.selected_objects), {}
        if finding:
            objects = current_review(context).objects_named(
                names_of([finding.a, finding.b][: 2 - bool(finding.stretch)])
            )
            changes = {"action": finding.clip} if finding.clip else {}
        objects += [child for obj in objects for child in obj.children_recursive if not finding]
        names = list(dict.fromkeys(map(object_namer(), objects)))
        options = settings.options_of(context.scene, sweep=True, **changes)
        names, hulls = finish(scene_volume(context.scene, context.view_layer, options, frozenset(names)))
        if not hulls:
            raise CheckError(tr("None of these objects moves within the range"))
        return names, hulls


def shows_volume(context: Context) -> bool:
    review = review_of(context)
    return bool(review and VOLUME_LAYER in review.result.layers)


class COLLISION_CHECK_OT_show_swept_volume(VolumeOperator, bpy.types.Operator):
    """Draw all the space that a moving object passes through, or hide it again"""

    bl_idname = "collision_check.show_swept_volume"
    bl_label = "Show Swept Volume"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if review_of(context) is None:
            return tr("Press Check or Sweep first")
        return None if shows_volume(context) else super().poll_reason(context)

    def run(self, context: Context) -> None:
        from ....core.level.sweep.volume import outer_triangles

        review = current_review(context)
        layers = dict(review.result.layers)
        if layers.pop(VOLUME_LAYER, None) is None:
            layers[VOLUME_LAYER] = Layer(Kind.TUNNELING.traits.color, outer_triangles(self.volume(context)[1]))
        review.measured.layers = review.result.layers = layers
        redraw()


class COLLISION_CHECK_OT_make_swept_volume(VolumeOperator, bpy.types.Operator):
    """Make a mesh of all the space that a moving object passes through, to dress a room around it"""

    bl_idname = "collision_check.make_swept_volume"
    bl_label = "Swept Volume to Mesh"
    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return unless_object_mode(context) or super().poll_reason(context)

    def run(self, context: Context) -> None:
        names, hulls = self.volume(context)
        firsts = offsets(np.array([len(hull.vertices) for hull in hulls]))
        triangles = np.vstack([hull.triangles + first for hull, first in zip(hulls, firsts, strict=False)])
        vertices = np.vstack([hull.vertices for hull in hulls]) / metres_per_unit(context.scene)
        origin = vertices.mean(axis=0).astype(np.float32)
        mesh = bpy.data.meshes.new(f"{names[0]} Swept Volume")
        mesh.from_pydata((vertices - origin).tolist(), [], triangles.tolist())
        obj = bpy.data.objects.new(mesh.name, mesh)
        obj.location, obj.display_type, obj.hide_render = origin.tolist(), "WIRE", True
        context.scene.collection.objects.link(obj)
        # So that a check finds what stands in the way, and not the mover in its own volume.
        movers = Selector(", ".join(map(escape, names)))
        settings.add_rule(context.scene, Rule(Effect.IGNORE, Selector(escape(obj.name)), movers))
        take_up_settings(context)
        navigation.select_only(context, [obj])
