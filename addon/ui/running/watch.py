"""Blender's events. Nothing here is installed, and so nothing runs, until there is a result to keep up to date."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import bpy

from ....core.base.messages import message_of
from ....core.level.errors import CheckError
from ....core.tasks import Task, finish
from ..drawing import overlay
from ..results.changes import Changes
from ..results.review import Review, reviews
from ..results.subject import Subject
from ..results.view import view_of
from ..screen import redraw
from ..stubs import current_context
from ..text.wording import tr
from .live import catch_up

SLICE_SECONDS = 0.03  # Of catching up, before the window gets its turn.
PATIENCE_SECONDS = 0.4
REST_SECONDS = 0.15  # Without live mode, changes are looked into once they have stopped for this long.


@dataclass
class _State:
    muted: bool = False
    underway: dict[Review, tuple[Task[None], float]] = field(default_factory=dict)  # With the time that each began.
    awaited: tuple[Subject, Changes] | None = None  # A check that is running, and what has changed meanwhile.


_state = _State()


def publish(review: Review) -> None:
    """Make this its scene's review."""
    _drop_work()
    reviews[review.subject.scene_uid] = review
    if review.options.sweep:
        review.changes.by_time = True
    _install()
    wake()
    redraw()


def discard(review: Review) -> None:
    _drop_work()
    del reviews[review.subject.scene_uid]
    if not reviews:
        stop()
    redraw()


def stop() -> None:
    """Forget every review, and leave Blender alone."""
    _drop_work()
    reviews.clear()
    for handlers, handler in _HANDLERS:
        if handler in handlers:
            handlers.remove(handler)
    if bpy.app.timers.is_registered(work):
        bpy.app.timers.unregister(work)
    overlay.hide()


@contextmanager
def awaiting(subject: Subject) -> Iterator[Changes]:
    """While a check runs, put off other work, and gather what another window or a script does to its scene."""
    _drop_work()
    _state.awaited = subject, Changes()
    _install()
    try:
        yield _state.awaited[1]
    finally:
        _state.awaited = None
        if reviews:
            wake()
        else:
            stop()


@contextmanager
def muted(subject: Subject) -> Iterator[None]:
    """Ignore the updates that our own work causes within the block, such as showing hidden colliders."""
    _evaluate(subject)
    _state.muted = True
    try:
        yield
    finally:
        _evaluate(subject)
        _state.muted = False


def _evaluate(subject: Subject) -> None:
    if subject.exists:
        subject.view_layer.update()


def settle(review: Review, *, live: bool) -> None:
    """Catch up at once, as an operator must before and after it acts. With `live`, check again what has changed."""
    finish(settling(review, live=live))


def settling(review: Review, *, live: bool) -> Task[None]:
    """The same as a task, for a job that edits the scene."""
    _drop_work()
    try:
        with muted(review.subject):
            yield from _guarded(review, live=live)
    except GeneratorExit:
        review.changes.by_time = True  # So that it is taken up again.
        raise
    redraw()


def is_behind(review: Review) -> bool:
    """Whether catching up is taking long enough for the user to be told."""
    return review in _state.underway and time.monotonic() > _state.underway[review][1] + PATIENCE_SECONDS


def wake(delay: float = 0.0) -> None:
    if bpy.app.timers.is_registered(work):
        bpy.app.timers.unregister(work)
    bpy.app.timers.register(work, first_interval=delay)


def _guarded(review: Review, *, live: bool) -> Task[None]:
    try:
        yield from catch_up(review, live=live)
    except CheckError as error:
        review.problem, review.changes = tr(message_of(error)), Changes()


def _drop_work() -> None:
    while _state.underway:
        review, (task, _) = _state.underway.popitem()
        task.close()
        review.changes.by_time = True  # So that it is taken up again.


def work() -> float | None:
    if _state.awaited:
        return None
    for review in list(reviews.values()):
        if not review.subject.exists:
            discard(review)
        elif review.changes or review in _state.underway:
            _work_on(review)
    redraw()
    return 0.0 if _state.underway or any(review.changes for review in reviews.values()) else None


def _work_on(review: Review) -> None:
    now = time.monotonic()
    if review not in _state.underway:
        _state.underway[review] = _guarded(review, live=view_of(current_context()).live), now
    task, began = _state.underway.pop(review)
    with muted(review.subject):
        for _ in task:
            if time.monotonic() > now + SLICE_SECONDS:
                _state.underway[review] = task, began
                break


def _note(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None, *, by_time: bool) -> None:
    if _state.muted or depsgraph is None or depsgraph.view_layer is None or depsgraph.mode != "VIEWPORT":
        return
    place = scene.session_uid, depsgraph.view_layer.name
    if _state.awaited and place == (_state.awaited[0].scene_uid, _state.awaited[0].layer_name):
        _state.awaited[1].note(depsgraph, {}, by_time=by_time)
    review = reviews.get(scene.session_uid)
    if review and review.subject.layer_name == depsgraph.view_layer.name:
        review.changes.note(depsgraph, review.identities, by_time=by_time)
        wake(0.0 if (review.swept and by_time) or view_of(current_context()).live else REST_SECONDS)


def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    _note(scene, depsgraph, by_time=False)


def _after_frame(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    _note(scene, depsgraph, by_time=True)


def _after_undo(*_: object) -> None:
    """An undo may change only the rules or the acceptances, of which the depsgraph says nothing."""
    for review in reviews.values():
        review.changes.by_user = review.changes.rearranged = True
    wake()


_HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _after_update),
    (bpy.app.handlers.frame_change_post, _after_frame),
    (bpy.app.handlers.undo_post, _after_undo),
    (bpy.app.handlers.redo_post, _after_undo),
)


def _install() -> None:
    for handlers, handler in _HANDLERS:
        if handler not in handlers:
            handlers.append(handler)
    overlay.show()
