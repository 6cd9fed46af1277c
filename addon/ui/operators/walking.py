# mypy: disable-error-code="valid-type"
"""Walking the level, and adding its starts and goals."""

import re
from typing import Any, ClassVar

import bpy
import numpy as np
from bpy.props import BoolProperty

from ....core.level.errors import CheckError
from ....core.level.filters import alternatives, asset_name, escape, matching
from ....core.level.findings import Kind, as_point
from ....core.level.walk import player_of
from ...settings import options_of, settings_of
from ...settings.properties import option
from ...units import metres_per_unit
from ..actions.navigation import select_only
from ..results.review import review_of
from ..running.jobs import Job
from ..stubs import Context
from ..text.wording import tr
from .base import Operator, take_up_settings, unless_object_mode
from .checking import Checker
from .triaging import Triaging, chosen


class COLLISION_CHECK_OT_walk(Checker, bpy.types.Operator):
    """Find where a player falls out, gets stuck or cannot get through. With no start, begin at the 3D cursor"""

    bl_idname = "collision_check.walk"
    bl_label = "Walk"

    again: option(BoolProperty, "Again", "Begin where the cursor was last time", options={"HIDDEN", "SKIP_SAVE"})

    def start(self, context: Context) -> Job:
        last = review_of(context) if self.again else None
        cursor = as_point(np.array(context.scene.cursor.location) * metres_per_unit(context.scene))
        return Job(context, walk=True, cursor=(last and last.walk_cursor) or cursor)


class COLLISION_CHECK_OT_pass_through(Triaging, bpy.types.Operator):
    """Let the player pass through what is in the way here, and its copies, as through foliage or a door"""

    bl_idname = "collision_check.pass_through"
    bl_label = "Pass Through"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        blocked = all(finding.kind is Kind.BLOCKED for finding in chosen(context))
        return super().poll_reason(context) or (None if blocked else tr("Choose a place where the player is blocked"))

    def run(self, context: Context) -> None:
        settings, bodies = settings_of(context.scene), [finding.a.body for finding in chosen(context)]
        names = (f"{escape(asset_name(body.collider_of or body.source or body.object))}.*" for body in bodies)
        settings.pass_through = ", ".join(dict.fromkeys([*alternatives(settings.pass_through), *names]))
        take_up_settings(context)


class MarkerAdder(Operator):
    """Adds an empty with a name that makes it a start or a goal."""

    bl_options: set[Any] = {"UNDO"}
    names: ClassVar[str]  # The option that holds the pattern.
    shape: ClassVar[Any]
    fraction: ClassVar[float]  # Its size, of the player's height.

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return unless_object_mode(context)

    def run(self, context: Context) -> None:
        scene, options = context.scene, options_of(context.scene)
        pattern, height = getattr(options, self.names), player_of(options).height
        for part in alternatives(pattern):
            marker = bpy.data.objects.new(re.sub(r"\.?\*", "", part).replace("?", "1"), None)
            if matching(pattern, [marker.name]):
                break
            bpy.data.objects.remove(marker)
        else:
            raise CheckError(tr('No free name matches "{pattern}". End that pattern with *', pattern=pattern))
        marker.location, marker.show_name = scene.cursor.location, True
        marker.empty_display_type, marker.empty_display_size = (
            self.shape,
            self.fraction * height / metres_per_unit(scene),
        )
        scene.collection.objects.link(marker)
        select_only(context, [marker])


class COLLISION_CHECK_OT_add_start(MarkerAdder, bpy.types.Operator):
    """Add a place where the player starts, at the 3D cursor"""

    bl_idname = "collision_check.add_start"
    bl_label = "Add Start"
    names, shape, fraction = "start_names", "SINGLE_ARROW", 1.0


class COLLISION_CHECK_OT_add_goal(MarkerAdder, bpy.types.Operator):
    """Add a place that the player must get to, at the 3D cursor"""

    bl_idname = "collision_check.add_goal"
    bl_label = "Add Goal"
    names, shape, fraction = "goal_names", "SPHERE", 0.2
