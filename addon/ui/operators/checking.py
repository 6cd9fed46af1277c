"""Starting, stopping and clearing checks."""

from typing import Any, ClassVar

import bpy

from ....core.level.errors import CheckError
from ...demo import build_demo
from ...settings import settings_of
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

SLICE_SECONDS = 0.1
TIMER_SECONDS = 0.005
# While a check runs, the user may look around but not edit.
LOOKING_EVENTS = (
    "MOUSEMOVE",
    "INBETWEEN_MOUSEMOVE",
    "MIDDLEMOUSE",
    "TRACKPAD",
    "MOUSEROTATE",
    "NDOF_MOTION",
    "TIMER",
    "WINDOW_DEACTIVATE",
)
ZOOM_EVENTS = "WHEELUPMOUSE", "WHEELDOWNMOUSE"  # With a modifier, they change frames and values instead.


class Checker(Operator):
    sweep: ClassVar[bool]
    _job: Job

    @classmethod
    def poll_reason(cls, context: Context) -> str | None:
        settings = settings_of(context.scene)
        if settings.scope == "COLLECTION":
            return None if settings.collection else tr("Choose a collection, or set the scope to Scene")
        if settings.scope != "SCENE" and next(iter(context.view_layer.objects.selected), None) is None:
            return tr("Select some objects, or set the scope to Scene")
        return None

    def run(self, context: Context) -> None:
        self._job = Job(context, sweep=self.sweep)
        self._job.advance(float("inf"))
        self._tell()

    def invoke(self, context: Any, event: bpy.types.Event) -> Outcome:
        if bpy.app.background:
            return self.execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._job = Job(context, sweep=self.sweep)
        outcome = self._advance(context)
        if outcome != {"RUNNING_MODAL"}:
            return outcome
        manager, workspace = context.window_manager, context.workspace
        timer = manager.event_timer_add(TIMER_SECONDS, window=context.window)

        def tidy() -> None:
            manager.event_timer_remove(timer)
            workspace.status_text_set(None)
            redraw()

        self._job.on_end = tidy
        manager.modal_handler_add(self)
        return outcome

    def modal(self, context: Any, event: bpy.types.Event) -> Outcome:
        if Job.running is not self._job:
            return {"CANCELLED"}
        if event.type == "ESC" and event.value == "PRESS":
            self._job.cancel()
            self.report({"WARNING"}, tr("Stopped. Nothing was changed"))
            return {"CANCELLED"}
        if event.type == "TIMER":
            return self._advance(context)
        plain_zoom = event.type in ZOOM_EVENTS and not (event.alt or event.ctrl)
        return {"PASS_THROUGH"} if plain_zoom or event.type.startswith(LOOKING_EVENTS) else {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if Job.running is self._job:
            self._job.cancel()

    def _advance(self, context: Context) -> Outcome:
        try:
            self._job.advance(SLICE_SECONDS)
        except CheckError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if Job.running is not self._job:
            self._tell()
            return {"FINISHED"}
        progress = self._job.progress
        context.workspace.status_text_set(f"{tr(progress.stage)} {progress.fraction:.0%}    {tr('Esc: Stop')}")
        redraw(("UI",))
        return {"RUNNING_MODAL"}

    def _tell(self) -> None:
        if review := self._job.review:
            self.report({"WARNING" if review.result.unchecked else "INFO"}, summary.verdict(review.result))


class COLLISION_CHECK_OT_check(Checker, bpy.types.Operator):
    """Find what clips, is buried or is doubled on this frame"""

    bl_idname = "collision_check.check"
    bl_label = "Check"
    sweep = False


class COLLISION_CHECK_OT_sweep(Checker, bpy.types.Operator):
    """Follow the animation, and find what collides or tunnels, even between frames"""

    bl_idname = "collision_check.sweep"
    bl_label = "Sweep"
    sweep = True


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
        if review and not review.options.sweep:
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
