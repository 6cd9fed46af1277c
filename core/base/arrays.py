"""Array types, and the ragged-array idioms that stand in for Python loops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

GOLDEN = (5**0.5 - 1) / 2  # The fractional parts of its multiples spread evenly over 0..1.

_WORTH_RUNS, _SHORTEST_RUN = 2000, 6
_RADIX_COUNTS = range(1000, 1_000_000)


def offsets(counts: Ints) -> Ints:
    """Where each of n runs of these lengths starts, then where the last one ends: (n + 1,)."""
    starts = np.zeros(len(counts) + 1, dtype=np.intp)
    np.cumsum(counts, out=starts[1:])
    return starts


def expand(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Unroll the ranges `start .. start + count`. Returns each item's range and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(starts - offsets(counts)[:-1], counts)


def gather(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """`values[..., places]`, but quicker. An index out of range raises `IndexError`."""
    return values.take(places, axis=-1)


def columns(places: Ints, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """The same places on the last axis of each array."""
    return [gather(array, places) for array in arrays]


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


def mask_of(rows: Ints, count: int) -> Bools:
    """Which of `count` rows are named."""
    marks = np.zeros(count, dtype=bool)
    marks[rows] = True
    return marks


def max_by_group(rows: Ints, values: Floats, count: int, default: float = -np.inf) -> Floats:
    """For each of `count` rows, the greatest of `default` and the values that name it."""
    best = np.full(count, default, dtype=values.dtype)
    np.maximum.at(best, rows, values)
    return best


def argmax_by_group(rows: Ints, values: Floats, count: int) -> Ints:
    """For each row that is named, in order, the place of its greatest value."""
    if not len(rows):
        return np.arange(0)
    tops = np.flatnonzero(values == max_by_group(rows, values, count)[rows])
    places = np.full(count, -1)
    places[rows[tops]] = tops
    return places[places >= 0]


def rank_in_group(rows: Ints, values: Floats) -> Ints:
    """For each value, how many that name the same row come before it in rising order."""
    order, ranks = np.lexsort([values, rows]), np.empty(len(rows), dtype=np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    return ranks


def sort_keys(keys: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """The order that sorts the keys, and the sorted keys."""
    if keys.dtype.kind not in "iu" or len(keys) not in _RADIX_COUNTS or keys.min() < 0:
        order = np.argsort(keys, kind="stable" if len(keys) < _RADIX_COUNTS.start else None)
        return order, keys[order]
    # NumPy has a radix sort for 16 bits alone. A pass for each 16 is quicker than its sort of whole keys.
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    for shift in range(16, int(keys.max()).bit_length(), 16):
        order = order[np.argsort((keys >> keys.dtype.type(shift)).astype(np.uint16)[order], kind="stable")]
    return order, keys[order]


def unique_inverse(keys: NDArray[Any]) -> tuple[Ints, Ints]:
    """Number the distinct keys in rising order. Returns a place of each, and each place's number."""
    order, keys = sort_keys(keys)
    changes = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    numbers = np.empty(len(keys), dtype=np.intp)
    numbers[order] = np.cumsum(changes) - 1
    return order[changes], numbers


def take_runs(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """`values.take(rows, axis=-1)`, and a few times quicker where the rows come in long runs."""
    if len(rows) < _WORTH_RUNS or len(starts := run_starts(rows)) * _SHORTEST_RUN > len(rows):
        return values.take(rows, axis=-1)
    return values.take(rows[starts], axis=-1).repeat(np.diff(starts, append=len(rows)), axis=-1)


def hash_rows(*columns: NDArray[Any]) -> Ints:
    """One 64-bit hash for each row of these columns. Equal numbers hash alike, the two zeros included."""
    mixed = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        mixed ^= np.add(column, 0.0, dtype=np.float64).view(np.uint64)
        for odd in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
            mixed ^= mixed >> np.uint64(31)
            mixed *= np.uint64(odd)
    return mixed


def components(count: int, first: Ints, second: Ints) -> Ints:
    """Label each of `count` nodes with the lowest node that the links `first`, `second` connect it to."""
    labels = np.arange(count)
    while len(first):
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(above := labels[labels], labels):
            labels = above
        first, second = labels[first], labels[second]
        apart = np.flatnonzero(first != second)
        first, second = first[apart], second[apart]
    return labels


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, in rising order, with the rows that hold it."""
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    bounds = [*run_starts(ranked).tolist(), len(keys)]
    return ((int(ranked[start]), order[start:stop]) for start, stop in pairwise(bounds))


@dataclass(frozen=True)
class Table:
    """A base for records whose fields are all arrays, with one item at each place on their last axis."""

    def __len__(self) -> int:
        return int(next(iter(vars(self).values())).shape[-1])

    def __getitem__(self, places: Ints | Bools) -> Self:
        chosen = places.nonzero()[0] if places.dtype == bool else places
        return type(self)(*[array.take(chosen, axis=-1) for array in vars(self).values()])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts], axis=-1) for field in fields(cls)))


def put_columns(target: NDArray[Any], columns: Ints | slice, values: NDArray[Any]) -> None:
    """`target[:, columns] = values`, which NumPy does several times faster one row at a time."""
    for row, row_values in zip(target, values, strict=True):
        row[columns] = row_values
