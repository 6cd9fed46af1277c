"""Operators whose work runs a slice at a time, with progress in the status bar and Esc to stop."""

import time
from typing import Any

import bpy

from ....core.level.errors import CheckError
from ..running.jobs import Job
from ..screen import redraw
from ..stubs import Context
from ..text.wording import tr
from .base import Operator, Outcome

SLICE_SECONDS = 0.1
# A slice is longer where the window is slow to draw, or most of the wait would be drawing.
WORK_TO_DRAWING, LONGEST_SLICE_SECONDS = 3, 1.0
TIMER_SECONDS = 0.005
# While a job runs, the user may look around but not edit.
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


class JobOperator(Operator):
    """Operators give `start` and `conclude`. `run` does it all at once, as scripts need."""

    _job: Job
    _paused: float | None = None  # When the last slice ended.

    def start(self, context: Context) -> Job:
        raise NotImplementedError

    def conclude(self, context: Context) -> None:
        """Act on what the job found, once it has finished."""
        raise NotImplementedError

    def stopped(self, context: Context) -> Outcome:
        """After Esc."""
        self.report({"WARNING"}, tr("Stopped. Nothing was changed"))
        return {"CANCELLED"}

    def run(self, context: Context) -> None:
        self._job = self.start(context)
        self._job.advance(float("inf"))
        self.conclude(context)

    def run_in_steps(self, context: Any) -> Outcome:
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        try:
            self._job = self.start(context)
        except CheckError as error:
            return self.refuse(error)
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
            try:
                self._job.stop()
            except CheckError as error:
                return self.refuse(error)
            if self._job.review is None:
                return self.stopped(context)
            self.conclude(context)
            return {"FINISHED"}
        if event.type == "TIMER":
            return self._advance(context)
        plain_zoom = event.type in ZOOM_EVENTS and not (event.alt or event.ctrl)
        return {"PASS_THROUGH"} if plain_zoom or event.type.startswith(LOOKING_EVENTS) else {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if Job.running is self._job:
            self._job.cancel()

    def _advance(self, context: Context) -> Outcome:
        drawing = time.monotonic() - self._paused if self._paused else 0
        try:
            self._job.advance(min(max(SLICE_SECONDS, WORK_TO_DRAWING * drawing), LONGEST_SLICE_SECONDS))
            if Job.running is not self._job:
                self.conclude(context)
                return {"FINISHED"}
        except CheckError as error:
            return self.refuse(error)
        progress = self._job.progress
        context.workspace.status_text_set(f"{tr(progress.stage)} {progress.fraction:.0%}    {tr('Esc: Stop')}")
        redraw(("UI",))
        self._paused = time.monotonic()
        return {"RUNNING_MODAL"}
