"""The Select Faces operator."""

from typing import Any

import bpy

from ..actions import faces
from ..stubs import Context
from ..text.wording import tr
from .base import FindingOperator, active_row, current_review


class COLLISION_CHECK_OT_select_faces(FindingOperator, bpy.types.Operator):
    """Enter Edit Mode, and select the faces of this finding"""

    bl_idname = "collision_check.select_faces"
    bl_label = "Select Faces"
    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        if reason := super().poll_reason(context):
            return reason
        return tr("This finding is not within one mesh") if active_row(context).finding.triangles is None else None

    def run(self, context: Context) -> None:
        faces.edit_faces(context, current_review(context), active_row(context).finding)
