"""The shortest move that can be found to turn a fault into a touch."""

import numpy as np

from ..arrays import Bools, Floats
from ..mesh.placed import Placed
from ..vectors import unit
from .findings import Finding, Kind
from .judge import Judge
from .precision import paired
from .tasks import finish
from .verdicts import CLEAR

_LADDER = 14  # Moves tried along each direction at first, from the tolerance up to one that is sure to do.
_STEPS = 7  # Moves tried within a bracket in each later round.
_PRECISION = 0.02  # Of the tolerance.
_ROUNDS = 8
_BEST_FEW = 3


def push_out(finding: Finding, name: str, tolerance: float, judge: Judge | None = None) -> Floats | None:
    """A move, in metres, for the finding's object `name`, after which the pair touches. None if there is none."""
    if finding.b is None:
        return None
    mover, other, sign = (finding.a, finding.b, -1) if finding.a.body.object == name else (finding.b, finding.a, 1)
    judge = judge or Judge()
    both = judge.place([mover.mesh, other.mesh], np.array([mover.pose, other.pose]))
    slack = float(paired(both[np.array([0])], both[np.array([1])], tolerance).tolerance[0])

    def is_free(moves: Floats) -> Bools:
        a, b = (both[np.full(moves.size // 3, side)] for side in (0, 1))
        a.origin[:] += moves.reshape(-1, 3).T
        free = ~judge.overlapping(a, b, tolerance).deep
        rows = np.flatnonzero(free)
        free[rows] = finish(judge.verdicts(a[rows], b[rows], tolerance)).kind == CLEAR
        return free.reshape(moves.shape[:-1])

    directions = _directions(both, np.multiply(finding.normal or (0, 0, 1), sign))
    ladder = np.geomspace(slack / 4, 4 * both.radius().sum() + 4 * slack, _LADDER)
    lengths = np.tile(np.sort([0, *ladder, finding.depth or slack]), (len(directions), 1))
    low = high = np.zeros(0)
    for _ in range(_ROUNDS):
        free = is_free(directions[:, None] * lengths[:, 1:, None])
        if not free.any():
            return None
        rows = np.flatnonzero(free.any(axis=1))
        first = free[rows].argmax(axis=1)
        low, high = lengths[rows, first], lengths[rows, first + 1]
        # Directions that are as good to within the precision keep their order: the finding's own, then up.
        order = np.argsort(np.round(high / (_PRECISION * slack)), kind="stable")
        order = order[low[order] < high.min()]
        order = order[:_BEST_FEW] if (high - low).max() < high.min() / _STEPS else order
        directions, low, high = directions[rows[order]], low[order], high[order]
        if (high - low).max() < _PRECISION * slack:
            break
        lengths = np.linspace(low, high, _STEPS + 1, axis=1)

    # The search stops as soon as the overlap is within the tolerance; going on by that much leaves none.
    # A surface that was flush is left half the tolerance off.
    beyond = slack / 2 if finding.kind is Kind.Z_FIGHTING and high[0] < slack else slack
    moves = directions[0] * np.array([[low[0] + beyond], [high[0]]])
    move: Floats = moves[is_free(moves).argmax()]
    return move


def _directions(both: Placed, hint: Floats) -> Floats:
    """The hint, then both ways along the world's axes and the faces of each one's box, (k, 3), without repeats."""
    axes = np.vstack([np.eye(3)[::-1], unit(both.inverse.swapaxes(0, 1)).T.reshape(-1, 3)])
    directions: Floats = np.vstack([hint, axes, -axes])
    repeats = np.triu(directions @ directions.T > 1 - 1e-9, 1).any(axis=0)
    return directions[np.flatnonzero(~repeats)]
