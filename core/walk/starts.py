"""Where the starts and the goals stand, and where a walk without a start begins."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Floats, Ints, components
from ..base.messages import Message
from ..tasks import Work
from . import floors
from .graph import MAX_AREA, Graph
from .lattice import SIDE, most_central, pack, square, unpack
from .moves import NO_NODES
from .player import WalkError

NO_FLOOR = Message("There is no floor to walk on: no face is level enough, with room above it for the player.")


def place_starts(graph: Graph, points: Floats) -> Work[tuple[Ints, dict[int, str]]]:
    """The nodes that the walk begins on, and why each other point could not be used."""
    lattice, ground, player = graph.lattice, graph.lattice.ground, graph.player
    starts, bad = NO_NODES, dict[int, str]()
    for number, (point, own) in enumerate(zip(points, (yield from dropped(graph, points)), strict=True)):
        if ground.solid_at(point[None] + (0, 0, player.height / 2))[0] >= 0:
            bad[number] = Message("the start is inside something")
        elif not len(own):
            bad[number] = Message("the player does not fit at the start, or has no floor below it")
        else:
            starts = np.append(starts, own[0])
    if not len(points):
        starts = yield from _largest_floor(graph)
    elif not _has_floor(graph):
        sparse = floors.sparse_graph(lattice, player, 4, SIDE)
        tiles, whole = floors.level_tiles(sparse.lattice, (ground.low + ground.high) / 2, 20)
        yield from sparse.add(tiles, limited=False)
        if whole and not _has_floor(sparse):
            raise WalkError(NO_FLOOR)
    if len(starts) and np.prod(ground.high[:2] - ground.low[:2]) > MAX_AREA * player.radius**2:
        # Sparse columns soon show a level that is far too large, and no wall slips between them.
        sparse = floors.sparse_graph(lattice, replace(player, jump=0), 5, SIDE)
        roots = yield from dropped(sparse, lattice.feet(starts))
        yield from sparse.explore(sparse.marks(np.concatenate(roots)))
    return starts, bad


def _has_floor(graph: Graph) -> bool:
    return bool(graph.lattice.on_face[floors.standing(graph)].any())


def dropped(graph: Graph, points: Floats) -> Work[list[Ints]]:
    """For each point, the nodes on the floor below it, nearest first. It may be as near a wall as it likes."""
    lattice, player, found = graph.lattice, graph.player, []
    around = square(round(player.radius / lattice.cell) + 1)
    low, high = lattice.ground.low - 2 * player.radius, lattice.ground.high + 2 * player.radius
    inside = ((points >= low) & (points <= high))[:, :2].all(axis=1)
    cells = np.rint(points[:, None, :2] * inside[:, None, None] / lattice.cell).astype(np.intp) + around
    yield from graph.add(unpack(np.unique(pack(cells[inside] // lattice.side))))
    for point, own, within in zip(points, cells, inside, strict=True):
        away = np.linalg.norm(own * lattice.cell - point[:2], axis=1)
        rows = np.argsort(away)[: int((away <= player.radius + lattice.cell).sum()) * within]
        nodes = lattice.find(lattice.column_at(own[rows]), np.full(len(rows), point[2] + player.radius))
        crown = lattice.top(nodes, player) + player.height
        free = lattice.fits(nodes, player) & (crown >= point[2])
        if len(high := np.flatnonzero(free & (crown - player.radius < point[2]))):
            # A point this near the ceiling may be on it or in it, and does not drop through.
            heads = np.column_stack([lattice.feet(nodes[high])[:, :2], crown[high] - player.radius])
            free[high] = lattice.ground.in_sight(point + np.array([0, 0, 0.01]), heads)
        nodes, away = nodes[free], away[rows[free]]
        if len(nodes) and not lattice.is_void(nodes[:1])[0]:
            level = np.abs(lattice.floor[nodes] - lattice.floor[nodes[0]]) <= player.radius
            found.append(nodes[level & (away <= away[0] + 1.1 * lattice.cell)])
        else:
            found.append(NO_NODES)
        yield
    return found


def _largest_floor(graph: Graph) -> Work[Ints]:
    lattice, player = graph.lattice, graph.player
    tiles, whole = floors.level_tiles(lattice, lattice.ground.low, 1000)
    most = MAX_AREA * player.radius**2
    if not whole or len(tiles) * (SIDE * lattice.cell) ** 2 > most:
        raise WalkError(
            Message(
                "The level covers more than {area:,.0f} m², too much to search for a floor. Add a start.", area=most
            )
        )
    yield from graph.add(tiles)
    nodes = floors.standing(graph)
    nodes = nodes[(yield from floors.in_the_open(graph, nodes))]
    areas = graph.floor_areas(nodes)
    if not areas.any():
        raise WalkError(NO_FLOOR)
    # Moves that stay within a step can be walked back.
    moves = graph.moves[lattice.stands(graph.moves.source, player)]
    moves = moves[lattice.contact[moves.source] - lattice.contact[moves.target] <= player.step + lattice.cell]
    moves = moves[lattice.stands(moves.target, player)]
    labels = components(lattice.count, graph.region[moves.source], graph.region[moves.target])[graph.region[nodes]]
    nodes = nodes[labels == np.bincount(labels, areas).argmax()]
    nodes = nodes[graph.region[nodes] == np.bincount(graph.region[nodes]).argmax()]
    return np.array([nodes[most_central(lattice.feet(nodes))]])
