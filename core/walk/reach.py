"""All that the player gets to: the flood from the starts, with the ways that lie between the columns."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..tasks import Work
from .graph import Chooser, Graph
from .lattice import CELLS_PER_RADIUS, dilated, pack
from .moves import NO_NODES, Moves
from .passages import Gap, Passages


class Reach:
    def __init__(self, graph: Graph, starts: Ints, goals: list[Ints]) -> None:
        self.graph, self.passages = graph, Passages(graph)
        self.starts, self.goals = starts, goals  # A goal has several nodes, any of which will do.
        self.goal_nodes = np.concatenate([NO_NODES, *goals])
        self.marks = graph.marks(starts)
        self.gaps: list[Gap] = []  # Where the thin capsule got through, whether or not the player did.
        self.doubts: list[tuple[int, Floats, str]] = []  # As `Walk.undecided`, but in the ground's frame.

    def holds(self, nodes: Ints) -> Bools:
        return self.graph.chooser(self.marks)(nodes)

    def is_room(self, nodes: Ints) -> Bools:
        return self.graph.is_room(nodes, self.goal_nodes)

    def flood(self) -> Work[None]:
        graph, passages, seen = self.graph, self.passages, np.zeros(0, dtype=bool)
        while True:
            self.marks = yield from graph.explore(self.marks)
            fresh = graph.border[(self.marks & ~graph.padded(seen))[graph.region[graph.border]]]
            seen, is_reached = self.marks, graph.chooser(self.marks)
            if not len(fresh):
                return

            def is_new(nodes: Ints, is_reached: Chooser = is_reached) -> Bools:
                return ~is_reached(nodes) & self.is_room(nodes)

            falls = pack(dilated(graph.lattice.cells(self.falls().target), CELLS_PER_RADIUS + 1))
            gaps = yield from passages.gaps(fresh, is_reached, is_new, falls)
            passages.open((yield from passages.cross(gaps, is_reached, is_new, falls)))
            self.gaps += gaps

    def falls(self) -> Moves:
        """The moves by which the player leaves the level."""
        moves = self.graph.moves
        return moves[self.graph.lattice.is_void(moves.target) & self.holds(moves.source)]
