"""The inner loops of a sweep offer to pause far more often than a task should."""

import time
from collections.abc import Generator
from typing import TypeAlias, TypeVar

from ...tasks import Progress, Task

T = TypeVar("T")
Work: TypeAlias = Generator[None, None, T]

_SECONDS_BETWEEN_PAUSES = 0.05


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
