"""Long work as generators, so that a window can show progress and cancel without threads."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    stage: str
    fraction: float


# A task yields several times a second. `close()` cancels it, and runs its `finally` blocks.
Task: TypeAlias = Generator[Progress, None, T]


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
