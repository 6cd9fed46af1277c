"""The shortest move that can be found to turn a fault into a touch."""

from collections.abc import Callable

import numpy as np

from .. import dispatch
from ..base.arrays import Bools, Floats
from ..base.vectors import unit
from ..mesh.collisions import Verdict
from ..mesh.depenetrate import depenetrate
from ..mesh.instances import MeshInstances, box_overlap
from ..mesh.pairs import MeshPairs
from ..tasks import finish
from ..world import World
from .cache import WorldCache
from .findings import Finding, Side

_STEPS = 5  # Moves tried along a direction in the first round.
_PRECISION = 0.02  # Of the tolerance.
_ROUNDS = 18
_WORTH_A_BEND = 0.98  # A move that is shortened axis by axis must come to less than this fraction of the straight one.


def push_out(finding: Finding, name: str, tolerance: float, cache: WorldCache | None = None) -> Floats | None:
    """A move, in metres, for the finding's object `name`, after which the pair touches. None if none is found."""
    if finding.b is None:
        return None
    mover, other, sign = (finding.a, finding.b, -1) if finding.a.body.object == name else (finding.b, finding.a, 1)
    search = _Search(mover, other, tolerance, cache or WorldCache())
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


def leaves_no_fault(a: MeshInstances, b: MeshInstances, tolerance: float, allowed: Floats | float = 0.0) -> Bools:
    """Whether each pair is free of faults. One that is `allowed` a depth need only keep its `penetration` to that."""
    if not len(a):
        return np.zeros(0, dtype=bool)
    free: Bools = dispatch.penetration(a, b, tolerance).depth <= allowed
    if len(rows := np.flatnonzero(free & (allowed == 0))):
        free[rows] = finish(dispatch.collide(a[rows], b[rows], tolerance)).verdict == Verdict.CLEAR
    return free


def shortest_move(
    is_free: Callable[[Floats], Bools], base: Floats, directions: Floats, ladder: Floats, tolerance: float
) -> Floats | None:
    """The first free move from `base` along the best of the directions, (k, 3), trying the `ladder`'s lengths first."""
    precision = np.array([_PRECISION * tolerance])
    (length,), direction = depenetrate(
        lambda _, moves: is_free(base + moves.T), directions.T[:, :, None], ladder[:, None], precision, _ROUNDS
    )
    return base + direction[:, 0] * length if np.isfinite(length) else None


class _Search:
    def __init__(self, mover: Side, other: Side, tolerance: float, cache: WorldCache) -> None:
        self.tolerance = tolerance
        world = World([mover.mesh, other.mesh], [mover.pose, other.pose], store=cache.store)
        self.mover, self.other = (world.instances(np.array([body])) for body in (0, 1))
        self.slack = float(MeshPairs.of(self.mover, self.other, tolerance).tolerance[0])
        self.box_overlap = float(box_overlap(self.mover, self.other)[0])
        self.own_axes, self.other_axes = (unit(side.inverse[:, :, 0].T).T for side in (self.mover, self.other))

    def directions(self, hint: Floats) -> Floats:
        """The hint, then both ways along the world's axes and those of each box, (k, 3)."""
        axes = np.vstack([np.eye(3)[::-1], self.other_axes, self.own_axes])
        return np.vstack([hint, axes, -axes])

    def is_free(self, moves: Floats) -> Bools:
        """Whether each move, (..., 3), leaves no fault."""
        copies = np.zeros(moves.size // 3, dtype=np.intp)
        a, b = self.mover[copies], self.other[copies]
        a.origin[:] += moves.reshape(-1, 3).T
        return leaves_no_fault(a, b, self.tolerance).reshape(moves.shape[:-1])

    def shortest(self, base: Floats, directions: Floats, ladder: Floats) -> Floats | None:
        return shortest_move(self.is_free, base, directions, ladder, self.slack)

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
