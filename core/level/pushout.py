"""The shortest move that can be found to turn a fault into a touch."""

import numpy as np

from ..base.arrays import Bools, Floats
from ..base.vectors import unit
from ..mesh.instances import box_overlap
from ..tasks import finish
from .findings import Finding, Side
from .judge import Judge
from .precision import paired
from .verdicts import CLEAR

_STEPS = 5  # Moves tried along a direction in each round.
_PRECISION = 0.02  # Of the tolerance.
_MAX_ROUNDS = 16
_BEST_FEW = 3
_WORTH_A_BEND = 0.98  # A move that is shortened axis by axis must come to less than this share of the straight one.
_SAME_WAY = 1 - 1e-9


def push_out(finding: Finding, name: str, tolerance: float, judge: Judge | None = None) -> Floats | None:
    """A move, in metres, for the finding's object `name`, after which the pair touches. None if none is found."""
    if finding.b is None:
        return None
    mover, other, sign = (finding.a, finding.b, -1) if finding.a.body.object == name else (finding.b, finding.a, 1)
    search = _Search(mover, other, tolerance, judge or Judge())
    slack = search.slack
    # The depth is about the least that can do, and parting the boxes is sure to.
    depth, enough = finding.depth or slack, max(search.box_overlap, 0) + 2 * slack
    lengths = np.sort([0, depth, *np.geomspace(min(depth, enough) / 2, enough, _STEPS)])
    found = search.shortest(np.zeros(3), search.directions(np.multiply(finding.normal or (0, 0, 1), sign)), lengths)
    if found is None:
        return None

    # A search stops once the overlap is within the tolerance, so going on by that much leaves none. A surface that
    # was only flush is left half the tolerance off.
    distance = float(np.linalg.norm(found))
    straight = found * (1 + (slack if finding.depth or distance > slack else slack / 2) / distance)
    bent = search.shortened(found)
    moves = np.array([*([bent] if np.linalg.norm(bent) < _WORTH_A_BEND * distance else []), straight, found])
    move: Floats = moves[search.is_free(moves).argmax()]
    return move


class _Search:
    def __init__(self, mover: Side, other: Side, tolerance: float, judge: Judge) -> None:
        self.judge, self.tolerance = judge, tolerance
        self.mover, self.other = (judge.place([side.mesh], side.pose[None]) for side in (mover, other))
        self.slack = float(paired(self.mover, self.other, tolerance).tolerance[0])
        self.box_overlap = float(box_overlap(self.mover, self.other)[0])
        self.own_axes, self.other_axes = (unit(side.inverse[:, :, 0].T).T for side in (self.mover, self.other))

    def directions(self, hint: Floats) -> Floats:
        """The hint, then both ways along the world's axes and those of each box, (k, 3), without repeats."""
        axes = np.vstack([np.eye(3)[::-1], self.other_axes, self.own_axes])
        directions: Floats = np.vstack([hint, axes, -axes])
        return directions[np.flatnonzero(~np.triu(directions @ directions.T > _SAME_WAY, 1).any(axis=0))]

    def is_free(self, moves: Floats) -> Bools:
        """Whether each move, (..., 3), leaves no fault."""
        copies = np.zeros(moves.size // 3, dtype=np.intp)
        a, b = self.mover[copies], self.other[copies]
        a.origin[:] += moves.reshape(-1, 3).T
        free = ~self.judge.overlapping(a, b, self.tolerance).deep
        rows = np.flatnonzero(free)
        free[rows] = finish(self.judge.verdicts(a[rows], b[rows], self.tolerance)).kind == CLEAR
        return free.reshape(moves.shape[:-1])

    def shortest(self, base: Floats, directions: Floats, ladder: Floats) -> Floats | None:
        """The first free move from `base` along the best of the directions. `ladder` holds the lengths to try first."""
        lengths, precision = np.tile(ladder, (len(directions), 1)), _PRECISION * self.slack
        for round_ in range(_MAX_ROUNDS):
            free = self.is_free(base + directions[:, None] * lengths[:, 1:, None])
            if not len(rows := np.flatnonzero(free.any(axis=1))):
                return None
            first = free[rows].argmax(axis=1)
            low, high = lengths[rows, first], lengths[rows, first + 1]
            # Directions that are as good keep their order: the finding's own, then up.
            order = np.argsort(np.ceil((high - high.min()) / precision - 0.5), kind="stable")
            order = order[low[order] < high.min()][: _BEST_FEW if round_ else None]
            directions, low, high = directions[rows[order]], low[order], high[order]
            if (high - low).max() < precision:
                break
            lengths = np.linspace(low, high, _STEPS + 1, axis=1)
        move: Floats = base + directions[0] * high[0]
        return move

    def shortened(self, move: Floats) -> Floats:
        """The move with as little as will do along each of the other's axes: out of a floor and a wall at once."""
        axes = [axis * np.sign(axis @ move) for axis in self.other_axes if abs(axis @ move) > 2 * self.slack]
        if len(axes) < 2:
            return move
        for axis in axes:
            along = max(float(axis @ move), 0)
            found = self.shortest(move - along * axis, axis[None], np.linspace(0, along, _STEPS + 1))
            move = move if found is None else found + self.slack * axis
        return move
