# mypy: disable-error-code="valid-type"
"""Starting, stopping and clearing checks."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...demo import build_demo
from ...settings import settings_of
from ...settings.properties import option
from ..actions import navigation
from ..results.review import is_following, review_of
from ..results.view import view_of
from ..running import watch
from ..running.jobs import Job
from ..screen import redraw
from ..stubs import Context
from ..text import summary
from ..text.wording import tr
from .base import Operator, Outcome, ReviewOperator, current_review, unless_object_mode
from .stepping import JobOperator

# What Check All may be asked to set first, so that it looks at more.
_SWITCHES = {
    "PROJECTILE": ("use_projectile", True),
    "WITHIN": ("within", "ALL"),
    "PARTS": ("check_parts", True),
    "SCENE": ("scope", "SCENE"),
}


class Checker(JobOperator):
    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        settings = settings_of(context.scene)
        if settings.scope == "COLLECTION":
            return None if settings.collection else tr("Choose a collection, or set the scope to Scene")
        if settings.scope != "SCENE" and next(iter(context.view_layer.objects.selected), None) is None:
            return tr("Select some objects, or set the scope to Scene")
        return None

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        return self.execute(context) if bpy.app.background else self.run_in_steps(context)

    def conclude(self, context: Context) -> None:
        if review := self._job.review:
            self.report({"WARNING" if review.result.unchecked else "INFO"}, summary.verdict(review.result))


class COLLISION_CHECK_OT_check_all(Checker, bpy.types.Operator):
    """Run every check that applies to this level, and list what they find, worst first"""

    bl_idname = "collision_check.check_all"
    bl_label = "Check All"

    turn_on: option(StringProperty, "Turn On", "A setting to turn on first", options={"HIDDEN", "SKIP_SAVE"})

    def start(self, context: Context) -> Job:
        if self.turn_on in _SWITCHES:
            setattr(settings_of(context.scene), *_SWITCHES[self.turn_on])
        return Job(context, everything=True)


class COLLISION_CHECK_OT_check(Checker, bpy.types.Operator):
    """Find what clips, is buried or is doubled on this frame"""

    bl_idname = "collision_check.check"
    bl_label = "Check"

    keep_sweep: option(BoolProperty, "Keep Sweep", "Keep what the last sweep found", options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        self.keep_sweep = True  # A script that checks after a sweep, and exports, expects the check alone.
        return super().invoke(context, event)

    def start(self, context: Context) -> Job:
        return Job(context, everything=settings_of(context.scene).all, keep_sweep=self.keep_sweep)


class COLLISION_CHECK_OT_sweep(Checker, bpy.types.Operator):
    """Follow the animation, and find what collides or tunnels, even between frames"""

    bl_idname = "collision_check.sweep"
    bl_label = "Sweep"

    def start(self, context: Context) -> Job:
        return Job(context, sweep=True)


class COLLISION_CHECK_OT_live(Operator, bpy.types.Operator):
    """Check again whatever changes, while you drag it"""

    bl_idname = "collision_check.live"
    bl_label = "Live"

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return None if review_of(context) else Checker.poll_reason(context)

    def run(self, context: Context) -> None:
        view, review = view_of(context), review_of(context)
        view.live = not is_following(context)
        operators: Any = bpy.ops
        if review and review.can_follow:
            review.changes.by_user = True
            watch.wake()
        elif operators.collision_check.check.poll():
            operators.collision_check.check("INVOKE_DEFAULT")
        redraw()


class COLLISION_CHECK_OT_clear(ReviewOperator, bpy.types.Operator):
    """Forget this result, and stop drawing it"""

    bl_idname = "collision_check.clear"
    bl_label = "Clear Result"

    def run(self, context: Context) -> None:
        view_of(context).live = False
        watch.discard(current_review(context))


class COLLISION_CHECK_OT_demo(Operator, bpy.types.Operator):
    """Open a small level with a few faults to find, in a new scene. Your own scene stays as it is"""

    bl_idname = "collision_check.demo"
    bl_label = "Try the Demo Level"
    bl_options: set[Any] = {"UNDO"}

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        return unless_object_mode(context)

    def run(self, context: Context) -> None:
        scene = bpy.data.scenes.new("Collision Check Demo")
        build_demo(scene)
        (context.window or context.window_manager.windows[0]).scene = scene
        navigation.look_over(context, scene)
