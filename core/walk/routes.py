"""The way from a start to a node, as the points that the feet pass: breadth-first search, then string pulling."""

from itertools import pairwise

import numpy as np

from ..base.arrays import Bools, Floats, Ints, expand, offsets, weighted_chunks
from ..base.vectors import closest_fraction, length
from ..tasks import Work
from .graph import Arcs, Graph
from .lattice import Lattice
from .moves import Flights, How, Moves
from .player import Player

SKIN = 0.045  # Of the radius. A route cuts the corners between columns by less than this.
_DELAYS = 3  # A node at a border is left this much later, so that routes keep off walls and edges.
# In columns walked. A route goes some 40 m round rather than jump, so that each jump that it shows is needed.
_SCRAMBLE_DELAY, _JUMP_DELAY = 40, 400
_COLUMNS_AT_ONCE = 100_000


class Search:
    """A tree of the shortest routes from some nodes."""

    def __init__(self, graph: Graph, moves: Moves) -> None:
        self._graph, self._moves = graph, moves
        self.parent = np.full(graph.lattice.count, -1, np.int32)  # A root is its own.
        self._by = np.full(graph.lattice.count, -1, np.int32)  # The move that led here, or -1 for a link.
        self.depth = np.zeros(graph.lattice.count, np.int32)

    def run(self, roots: Ints, wanted: Ints | None = None, stops: Bools | None = None) -> Work[None]:
        """Search until all that are `wanted` are found, or else everywhere, but not onward from `stops`."""
        graph, moves, parent = self._graph, self._moves, self.parent
        arcs, slow = Arcs(moves.source), np.zeros(len(parent), dtype=bool)
        slow[graph.border] = slow[moves.source] = True
        queue: dict[int, list[Ints]] = {0: [np.array([roots, roots, np.full(len(roots), -1)])]}
        while queue and (wanted is None or (parent[wanted] < 0).any()):
            time = min(queue)
            nodes, sources, by = (found := np.hstack(queue.pop(time))).compress(parent[found[0]] < 0, axis=1)
            self._by[nodes] = order = np.arange(len(nodes))
            once = self._by[nodes] == order
            nodes = nodes[once]
            parent[nodes], self._by[nodes], self.depth[nodes] = sources[once], by[once], time
            if stops is not None:
                nodes = nodes[~stops[nodes]]
            targets = graph.links.take(nodes, axis=1).ravel()
            rows = np.flatnonzero((targets >= 0) & (parent[targets] < 0))
            found = np.array([targets[rows], nodes[rows % max(len(nodes), 1)], np.full(len(rows), -1)])
            later = [(1, found[:, ~(late := slow[found[0]])]), (_DELAYS, found[:, late])]
            if len(edge := nodes[slow[nodes]]):
                own = arcs.leaving(edge)
                own = own[parent[moves.target[own]] < 0]
                found, how = np.array([moves.target[own], moves.source[own], own]), moves.how[own]
                near, jump = how < How.SCRAMBLE, how == How.JUMP
                later += [(2 * _DELAYS, found[:, near]), (_SCRAMBLE_DELAY, found[:, ~near & ~jump])]
                later.append((_JUMP_DELAY, found[:, jump]))
            for delay, found in later:
                if found.size:
                    queue.setdefault(time + delay, []).append(found)
            yield

    def roots_of(self, nodes: Ints) -> Ints:
        while (nodes != self.parent[nodes]).any():
            nodes = self.parent[nodes]
        return nodes

    def chain(self, node: int) -> Ints:
        """The nodes from a root to this one."""
        nodes, parent = [node], self.parent.item
        while (node := parent(node)) != nodes[-1]:
            nodes.append(node)
        return np.array(nodes[::-1])

    def route(self, node: int) -> Floats:
        """Where the feet go, (k, 3). A fall into the void ends a player's height below its edge."""
        graph, moves, nodes = self._graph, self._moves, self.chain(node)
        lattice, by = graph.lattice, self._by[nodes]
        feet, parts, done = lattice.feet(nodes), [], 0
        if lattice.is_void(nodes[-1:])[0]:
            feet[-1, 2] = feet[-2, 2] - graph.player.height
        for place in np.flatnonzero(by >= 0).tolist():
            how, heading = How(moves.how[by[place]]), int(moves.heading[by[place]])
            if how is How.PASSAGE:
                between = graph.routes[heading]
                feet[place] = between[-1]
            elif how is not How.WALK:
                between = _flight(lattice, graph.player, how, nodes[place - 1 : place + 1], heading, feet[place])
            else:
                continue
            parts += [feet[done:place], between]
            done = place
        return _with_corners(np.concatenate([*parts, feet[done:]]), lattice.cell)


def _flight(lattice: Lattice, player: Player, how: How, ends: Ints, heading: int, last: Floats) -> Floats:
    """One point in each column passed: on an arc, as far as floors and ceilings allow."""
    flights = Flights(lattice, player, how, ends[:1], np.array([heading]))
    passed = [(ends[0], flights.height[0])]
    while passed[-1][0] != ends[1] and flights.advance():
        passed.append((flights.node[0], flights.height[0]))
    nodes, highest = map(np.array, zip(*passed, strict=True))
    points, part = lattice.feet(nodes), np.linspace(0, 1, len(nodes))
    floors = np.pad(points[:, 2], 1, mode="edge")
    arc = points[0, 2] + part * (last[2] - points[0, 2]) + 3 * player.jump * (how is How.JUMP) * part * (1 - part)
    points[:, 2] = np.minimum(highest, np.max([arc, floors[:-2], floors[1:-1], floors[2:]], axis=0))
    # Go up or down in whichever of two columns has the room.
    level = np.clip(points[:-1, 2], points[1:, 2].clip(max=floors[2:-1]), highest[1:])
    level = np.maximum(level, floors[1:-2])
    doubled = np.repeat(points, 2, axis=0)
    doubled[1:-1, 2] = np.repeat(level, 2)
    return doubled[1:-1]


def _with_corners(points: Floats, cell: float) -> Floats:
    """Rise before going on, and go on before dropping, wherever the slant would cut through an edge."""
    steps = np.diff(points, axis=0)
    rows = np.flatnonzero((np.abs(steps[:, 2]) > 0.7 * cell) & steps[:, :2].any(axis=1))
    corners = np.where(steps[rows, 2:] > 0, points[rows], points[rows + 1])
    corners[:, 2] = np.maximum(points[rows, 2], points[rows + 1, 2])
    return np.insert(points, rows + 1, corners, axis=0)


def straightened(lattice: Lattice, player: Player, routes: list[Floats]) -> Work[list[Floats]]:
    """Leave out the points that a straight line over free columns can do without."""
    points = np.concatenate([np.zeros((0, 3)), *routes])
    owner = np.repeat(np.arange(len(routes)), [len(route) for route in routes])
    needed = np.zeros(len(points), dtype=bool)  # Between the neighbours that it has now.
    turn = idle = 0
    while idle < 2:
        rows = np.arange(1 + turn % 2, len(points) - 1, 2)
        rows = rows[(owner[rows - 1] == owner[rows + 1]) & ~needed[rows]]
        start, line = points[rows - 1].T, (points[rows + 1] - points[rows - 1]).T
        offset = points[rows].T - start
        aside = length(offset - line * closest_fraction(offset, line))
        needed[rows] = aside >= 1e-4
        bent = np.flatnonzero(needed[rows])
        for part in weighted_chunks((length(line[:, bent]) / lattice.cell).astype(np.intp) + 1, _COLUMNS_AT_ONCE):
            own = bent[part]
            free, grounded = _over_columns(lattice, player, start.T[own], line.T[own])
            needed[rows[own]] = ~(free & (grounded | (aside[own] < lattice.cell)))
            yield
        gone = rows[~needed[rows]]
        needed[gone - 1] = needed[gone + 1] = False
        points, owner, needed = (np.delete(each, gone, axis=0) for each in (points, owner, needed))
        turn, idle = turn + 1, 0 if len(gone) else idle + 1
        yield
    return [points[start:stop] for start, stop in pairwise(np.searchsorted(owner, np.arange(len(routes) + 1)))]


def _over_columns(lattice: Lattice, player: Player, starts: Floats, lines: Floats) -> tuple[Bools, Bools]:
    """Whether each line is in the free spans of the columns around it, and whether it also keeps near their floors."""
    counts = (2 * length(lines.T) / lattice.cell).astype(np.intp) + 1
    line, step = expand(np.zeros_like(counts), counts)
    points = starts[line] + lines[line] * ((step + 0.5) / counts[line])[:, None]
    cells, part = np.divmod(points[:, :2] / lattice.cell, 1)
    z, floor = points[:, 2], np.zeros(len(points))
    free, stands = np.ones((2, len(points)), dtype=bool)
    for corner in (0, 0), (0, 1), (1, 0), (1, 1):
        weight = np.where(corner, part, 1 - part).prod(axis=1)
        column = lattice.column_at(cells.astype(np.intp) + corner)
        nodes, unused = lattice.find(np.maximum(column, 0), z + lattice.cell), weight < 1e-6
        free &= unused | ((column >= 0) & (lattice.top(nodes, player) >= z))
        stands &= unused | lattice.stands(nodes, player)
        floor += weight * np.maximum(lattice.floor[nodes], z - player.height)
    free &= floor <= z + SKIN / 3 * player.radius
    stands &= floor >= z - player.radius / 2
    firsts = offsets(counts)[:-1]
    return np.logical_and.reduceat(free, firsts), np.logical_and.reduceat(stands, firsts)


def are_clear(lattice: Lattice, player: Player, routes: list[Floats]) -> Work[Bools]:
    """Whether real casts of the capsule, less its skin, get along each route."""
    lines = np.concatenate([np.zeros((0, 6)), *(np.hstack([route[:-1], route[1:]]) for route in routes)])
    owner = np.repeat(np.arange(len(routes)), [len(route) - 1 for route in routes])
    lines, number = np.unique(lines, axis=0, return_inverse=True)
    centres, hit = lines.reshape(-1, 2, 3) + np.array([0, 0, player.height / 2]), np.zeros(len(lines), dtype=bool)
    for first in range(0, len(lines), 500):
        own = slice(first, first + 500)
        hit[own] = lattice.ground.cast(player.capsule(SKIN * player.radius), centres[own, 0], centres[own, 1]).body >= 0
        yield
    clear: Bools = np.bincount(owner, hit[number.ravel()], len(routes)) == 0
    return clear
