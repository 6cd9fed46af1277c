"""A check, or another task, that runs a slice at a time, so that the window stays alive."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import bpy
import numpy as np

from ....core.level.bodies import Level
from ....core.level.errors import CheckError
from ....core.level.findings import Finding, Result, rank
from ....core.tasks import Progress, Task
from ....core.triage.matching import apply_acceptances
from ....core.triage.rules import apply_rules
from ...settings import acceptances_of, options_of
from ..results.review import Review
from ..results.subject import Subject
from ..results.view import view_of
from ..stubs import Context, current_context
from ..text.wording import tr
from . import watch
from .reviewing import review_scene

FIRST_ROWS = 6

# An undo from another window would free what the check is reading.
_BEFORE_UNDO = bpy.app.handlers.undo_pre, bpy.app.handlers.redo_pre


class Job:
    running: ClassVar["Job | None"] = None

    def __init__(self, context: Context, *, task: Task[None] | None = None, edits: bool = False, **how: Any) -> None:
        """Without a task, it makes a review, and `how` is for `review_scene`. `edits` are changes that last."""
        self._edits = edits
        self.progress = Progress("", 0.0)
        self.review: Review | None = None  # Once it has finished.
        self.found: list[Finding] = []  # The first few new faults, while it runs.
        self.on_end: Callable[[], None] | None = None
        self._subject = Subject.chosen(context.scene, context.view_layer)
        self._can_end_early, self._stopped = bool(how.get("everything")), False
        self._task = task or self._run(
            review_scene(self._subject, on_found=self._note_found, stopped=lambda: self._stopped, **how)
        )
        Job.running = self
        for handlers in _BEFORE_UNDO:
            handlers.append(cancel_job)

    def advance(self, seconds: float) -> None:
        """Work for about so long. Afterwards the job is still `running`, or has ended."""
        deadline = time.monotonic() + seconds
        try:
            with self._muted():
                for self.progress in self._task:  # noqa: B020
                    if time.monotonic() > deadline:
                        return
        except BaseException as error:
            self.cancel()
            if isinstance(error, ReferenceError) or not self._subject.exists:
                raise CheckError(tr("Part of the scene was deleted during the check")) from error
            raise
        self._end()

    def stop(self) -> None:
        """As `cancel`, but a Check All that has got to the walk or the sweep ends with the `review` of the rest."""
        if self._can_end_early:
            self._stopped = True
            self.advance(0)
        if Job.running is self:
            self.cancel()

    def cancel(self) -> None:
        """Stop, and put back whatever the check had changed in the scene."""
        try:
            with self._muted():
                self._task.close()
        finally:
            self._end()

    def _muted(self) -> AbstractContextManager[None]:
        return nullcontext() if self._edits else watch.muted(self._subject)

    def _note_found(self, findings: list[Finding]) -> None:
        if len(self.found) < FIRST_ROWS:
            scene, some = self._subject.scene, Result(level=Level([], np.empty((0, 4, 4))), findings=findings)
            some = apply_acceptances(apply_rules(some, options_of(scene), warn=False), acceptances_of(scene))
            self.found += sorted(some.new_faults, key=rank)[: FIRST_ROWS - len(self.found)]

    def _run(self, reviewing: Task[Review]) -> Task[None]:
        with watch.awaiting(self._subject) as changes:
            review = yield from reviewing
            review.changes = changes
            if not review.can_follow:
                view_of(current_context()).live = False
            listing = review.listed(current_context())
            listing.choose(max(listing.index, 0))
            watch.publish(review)
        self.review = review

    def _end(self) -> None:
        Job.running = None
        for handlers in _BEFORE_UNDO:
            if cancel_job in handlers:
                handlers.remove(cancel_job)
        on_end, self.on_end = self.on_end, None
        if on_end:
            on_end()


def cancel_job(*_: object) -> None:
    if Job.running:
        Job.running.cancel()
