"""What a press of a check's button does: it renews its own part of the scene's review, and keeps the others."""

import time
from collections.abc import Callable

from ....core.level.findings import Finding, Point
from ....core.level.verdict import STOPPED, SWEEP, WALK
from ....core.tasks import Task, part
from ...scene.slow_checks import QUICK_FRACTION, measure_slow
from ..results.review import Part, Review, make_review, reviews
from ..results.subject import Subject
from ..stubs import current_context
from .live import catch_up


def review_scene(
    subject: Subject,
    *,
    sweep: bool = False,
    walk: bool = False,
    everything: bool = False,
    cursor: Point | None = None,
    keep_sweep: bool = False,
    on_found: Callable[[list[Finding]], None] | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Task[Review]:
    """The scene's last review with this check's result in it, or a new one with what still belongs beside that."""
    last = reviews.get(subject.scene_uid)
    last = last if last and last.subject == subject else None
    if last:
        yield from catch_up(last, live=False)
    if last and ((walk and not last.options.walk) or (sweep and (last.options.all or SWEEP in last.parts))):
        yield from part(catch_up(last, live=True), 0, 0)
        alone = yield from make_review(subject, sweep=sweep, walk=walk, cursor=cursor)
        last.set_parts({WALK if walk else SWEEP: Part.of(alone)})
        last.listed(current_context()).choose(0)  # What was just found is most often the worst.
        return last

    at_rest = not (sweep or walk)
    all_checks = everything or bool(at_rest and last and last.options.all)
    share = QUICK_FRACTION if everything else 1
    if last and at_rest and last.options.all == all_checks and _only_objects_changed(last):
        review, began = last, time.perf_counter()
        yield from part(catch_up(review, live=True), 0, share)
        review.measured.seconds = review.result.seconds = time.perf_counter() - began
    else:
        task = make_review(subject, sweep=sweep, walk=walk, all_checks=all_checks, cursor=cursor, on_found=on_found)
        review = yield from part(task, 0, share)
        kept = {WALK: not walk, SWEEP: at_rest and (keep_sweep or all_checks)}
        if last and not everything:
            review.set_parts({name: each for name, each in last.as_parts().items() if kept[name]})
    if everything:
        scene, view_layer = subject.scene, subject.view_layer
        slow = measure_slow(
            scene, view_layer, review.options, subject.scope, review.level,
            judge=review.judge, meshes=review.meshes, stopped=stopped,
        )  # fmt: skip
        results = yield from part(slow, share, 1)
        parts = {name: Part(result, Part.conditions_for(scene, name)) for name, result in results.items()}
        for name, earlier in (last.as_parts() if last else {}).items():
            if name in results and getattr(results[name].outcomes[name], "why", None) == STOPPED:
                parts[name] = earlier
        review.set_parts(parts)
    return review


def _only_objects_changed(review: Review) -> bool:
    """With nothing changed the user has asked for a fresh look, and under other conditions nothing can be kept."""
    same_frame = review.level.frame == review.subject.scene.frame_float
    return review.can_follow and review.differs and same_frame and not review.resettled
