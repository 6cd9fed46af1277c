"""Long work as generators, so that a window can show progress and cancel without threads."""

import time
from collections.abc import Callable, Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_PAUSES = 0.05


class Progress(NamedTuple):
    stage: str
    fraction: float


# A task yields several times a second. `close()` cancels it, and runs its `finally` blocks.
Task: TypeAlias = Generator[Progress, None, T]
# Inner loops offer to pause far more often than that, and know no fraction: see `paced`.
Work: TypeAlias = Generator[None, None, T]


def finish(task: Generator[object, None, T]) -> T:
    """Run a task to its end."""
    while True:
        try:
            next(task)
        except StopIteration as stop:
            result: T = stop.value
            return result


def part(task: Task[T], start: float, end: float) -> Task[T]:
    """Run a task as the stretch from `start` to `end` of a larger one."""
    try:
        while True:
            stage, fraction = next(task)
            yield Progress(stage, start + fraction * (end - start))
    except StopIteration as stop:
        result: T = stop.value
        return result
    finally:
        task.close()


def until(stopped: Callable[[], bool], task: Task[T]) -> Task[T | None]:
    """Run a task, but cancel it and give None once `stopped` says so."""
    try:
        while not stopped():
            yield next(task)
    except StopIteration as stop:
        result: T = stop.value
        return result
    finally:
        task.close()
    return None


def paced(work: Work[T], stage: str, start: float, end: float) -> Task[T]:
    """Run work of unknown length as a task, whose progress creeps from `start` toward `end`."""
    next_pause, pauses = 0.0, 0
    try:
        while True:
            next(work)
            if time.monotonic() >= next_pause:
                yield Progress(stage, start + (end - start) * pauses / (pauses + 20))
                next_pause, pauses = time.monotonic() + _SECONDS_BETWEEN_PAUSES, pauses + 1
    except StopIteration as stop:
        result: T = stop.value
        return result
    finally:
        work.close()
