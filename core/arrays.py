"""Array types, and the ragged-array idioms that stand in for Python loops."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def offsets(counts: Ints) -> Ints:
    """Where each of n runs of these lengths starts, then where the last one ends: (n + 1,)."""
    starts = np.zeros(len(counts) + 1, dtype=np.intp)
    np.cumsum(counts, out=starts[1:])
    return starts


def expand(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Unroll the ranges `start .. start + count`. Returns each item's range and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(starts - offsets(counts)[:-1], counts)


def run_starts(keys: NDArray[Any]) -> Ints:
    """Where each run of equal keys starts."""
    changes = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    return np.flatnonzero(changes)


def chunks(count: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` rows that cover `count` rows."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def weighted_chunks(weights: Ints, budget: int) -> Iterator[slice]:
    """Slices of consecutive rows whose weights add up to about `budget`. A heavier row stands alone."""
    ends = np.cumsum(weights)
    start = 0
    while start < len(ends):
        spent = ends[start - 1] if start else 0
        stop = max(start + 1, int(np.searchsorted(ends, spent + budget, side="right")))
        yield slice(start, stop)
        start = stop
