"""Batches whose size adapts to what the work turns out to cost."""

import time
from collections.abc import Iterator

import numpy as np

from .arrays import Ints

_MAX_GROWTH = 3


class Batches:
    """Iterate for slices of consecutive rows whose weights add up to about `budget`. A heavier row stands alone.

    The budget never exceeds `largest`, by default its first value. With `seconds`, it follows the processor time
    that each batch took, toward that length.
    """

    def __init__(self, weights: Ints, budget: int, *, largest: int | None = None, seconds: float | None = None) -> None:
        self._before = np.concatenate([[0], np.cumsum(weights)])
        self._budget, self._largest, self._seconds = budget, largest or budget, seconds
        self._start = self._stop = 0

    def __iter__(self) -> Iterator[slice]:
        while self._stop < len(self._before) - 1:
            self._start = self._stop
            fitting = np.searchsorted(self._before, self._before[self._start] + self._budget, side="right") - 1
            self._stop = max(self._start + 1, int(fitting))
            began = time.process_time()
            yield slice(self._start, self._stop)
            if self._seconds and self._stop > self._start:
                self.scale(self._seconds / max(time.process_time() - began, self._seconds / _MAX_GROWTH))

    def scale(self, factor: float) -> None:
        """Change the budget for the batches to come."""
        self._budget = min(int(self._budget * factor) + 1, self._largest)

    def retry(self) -> None:
        """The present batch was too large: take its rows again, a quarter at a time."""
        self._budget = int(self._before[self._stop] - self._before[self._start]) // 4
        self._stop = self._start
