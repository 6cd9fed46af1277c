"""The stretches of edge at which the player leaves the level."""

from collections.abc import Iterator

import numpy as np

from ..base.arrays import groups
from .lattice import CELLS_PER_RADIUS, most_central, pack, touching
from .moves import How
from .reach import Reach
from .results import Candidate, Fault


def find_falls(reach: Reach) -> Iterator[Candidate]:
    graph, lattice, moves = reach.graph, reach.graph.lattice, reach.falls()
    moves = moves[np.argsort(moves.how, kind="stable")]  # So that a stretch is shown where one can walk off it.
    cells, edge = lattice.cells(moves.target), lattice.feet(moves.source)
    edge[:, 2] = lattice.contact[moves.source]
    for row in np.flatnonzero(moves.how == How.PASSAGE).tolist():
        edge[row] = graph.routes[moves.heading[row]][-2] + (0, 0, graph.player.radius)
    for _, rows in groups(touching(np.column_stack([cells // CELLS_PER_RADIUS, 0 * cells[:, 0]]))):
        rows = rows[moves.how[rows] == moves.how[rows[0]]]
        ways = np.sign(cells[rows] - lattice.cells(moves.source[rows])) * (moves.how[rows[0]] == How.WALK)
        # Each column counts once from each side, from however many storeys it is entered.
        once = np.unique(np.column_stack([cells[rows], ways]), axis=0, return_index=True)[1]
        rows, ways = rows[once], ways[once]
        block = np.unique(pack(cells[rows] // 6), return_inverse=True)[1]
        length = np.hypot(*(np.bincount(block, np.abs(way)) for way in ways.T)).sum() * lattice.cell
        half = np.column_stack([-ways[:, 1], ways[:, 0], 0 * ways[:, 0]]) * (lattice.cell / 2)
        middle = edge[rows] + np.column_stack([ways, 0 * ways[:, 0]]) * (lattice.cell / 2)
        # It is shown at its usual height, and so is not named after a fence or a rock that stands on it.
        heights = edge[rows, 2]
        usual = rows[np.abs(heights - np.sort(heights)[len(heights) // 2]) <= lattice.cell]
        row = usual[most_central(edge[usual])]
        fault = Fault(
            kind="fall",
            point=edge[row],
            body=int(lattice.body[moves.source[row]]),
            length=max(float(length), lattice.cell),
            lines=np.stack([middle - half, middle + half], axis=1),
        )
        yield Candidate(fault, int(moves.target[row]))
