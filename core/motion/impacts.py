"""What every search for a first contact returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Impacts:
    """The first contact of each of n pairs.

    Attributes
    ----------
    time : (n,) float
        In 0..1 and never later than the true time; inf where there is no contact.
    decided : (n,) bool
        False where the search ran out of steps. `time` is then the last one known to be safe.
    """

    time: Floats
    decided: Bools

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, np.inf), np.ones(count, dtype=bool))

    def __len__(self) -> int:
        return len(self.time)

    def __setitem__(self, rows: Ints | slice, other: "Impacts") -> None:
        self.time[rows], self.decided[rows] = other.time, other.decided

    def keep_earliest(self, rows: Ints, found: "Impacts") -> None:
        """Take each of `found` that is earlier than its row's time. Rows may repeat."""
        earlier = found.time < self.time[rows]
        rows, time, decided = rows[earlier], found.time[earlier], found.decided[earlier]
        np.minimum.at(self.time, rows, time)
        first = time == self.time[rows]
        self.decided[rows[first]] = False
        self.decided[rows[first & decided]] = True
