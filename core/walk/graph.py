"""All moves on a lattice, as a directed graph that grows with what is reached."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, components, expand, mask_of, sort_keys
from ..base.messages import Message
from ..tasks import Work
from .lattice import Lattice, dilated, with_room
from .moves import NO_MOVES, NO_NODES, Moves, jump_range, jumps, scrambles, walks
from .player import Player, WalkError

MAX_AREA = 1_300_000  # In squares of the player's radius: 160,000 square metres at 35 cm.
NODES_AT_ONCE = 12_000
_ROOM = 16  # Nodes.

Chooser = Callable[[Ints], Bools]  # Which of some nodes are in a set.


def _too_large(player: Player) -> WalkError:
    return WalkError(
        Message(
            "The player can get to more than {area:,.0f} m², which is the most that is walked at "
            "a radius of {radius:g} m. Wall in the playable area, or walk a part of the level.",
            area=MAX_AREA * player.radius**2,
            radius=player.radius,
        )
    )


class Arcs:
    """Directed links between numbers, sorted so that those from any of them are found quickly."""

    def __init__(self, sources: Ints) -> None:
        self._order, self._sources = sort_keys(sources)

    def leaving(self, nodes: Ints) -> Ints:
        nodes = nodes.astype(self._sources.dtype)
        starts = np.searchsorted(self._sources, nodes)
        return self._order[expand(starts, np.searchsorted(self._sources, nodes, side="right") - starts)[1]]


def spread(marks: Bools, sources: Ints, targets: Ints) -> Work[None]:
    """Mark all that the links lead to from what is marked."""
    useful = np.flatnonzero(~marks[targets] & (sources != targets))
    sources, targets = sources[useful], targets[useful]
    front = targets[marks[sources]]
    yield
    arcs = Arcs(sources if len(front) else NO_NODES)
    while len(front := np.unique(front[~marks[front]])):
        marks[front] = True
        yield
        front = targets[arcs.leaving(front)]


class Graph:
    """Nodes that are linked both ways, and were built together, form a region, which is named by its first node.

    A set of nodes is given as `marks`: one flag for each node, of which only those of the regions' names count.
    """

    def __init__(self, lattice: Lattice, player: Player) -> None:
        self.lattice, self.player = lattice, player
        self.links: Ints = np.zeros((4, 0), np.int32)  # See `Walks`.
        self.region: Ints = np.zeros(0, np.int32)
        self.size: Ints = np.zeros(0, np.int32)  # How many nodes each region has.
        self.border = NO_NODES  # The nodes with a floor that are not `inner`.
        self.routes: list[Floats] = []  # Where the feet go in each passage.
        self._moves = [NO_MOVES]
        self.unfinished = self._grounded = NO_NODES

    @property
    def moves(self) -> Moves:
        """All but the links within a region."""
        if len(self._moves) > 1:
            self._moves = [Moves.joined(self._moves)]
        return self._moves[0]

    def add_moves(self, moves: Moves) -> None:
        self._moves.append(moves)

    def add(self, tiles: Ints, highest: Floats | None = None, *, limited: bool = True) -> Work[None]:
        """Build these tiles, with their moves on foot."""
        lattice, player, first = self.lattice, self.player, self.lattice.count
        new_area = (lattice.tile_at(tiles) < 0).sum() * (lattice.side * lattice.cell) ** 2
        if limited and lattice.area + new_area > 1.2 * MAX_AREA * player.radius**2:
            raise _too_large(player)
        yield from lattice.add(tiles, highest)
        if first == lattice.count:
            return
        self.links = with_room(self.links, lattice.count, -1)
        self.region, self.size = with_room(self.region, lattice.count), with_room(self.size, lattice.count)
        new = np.arange(first, lattice.count)
        new = new[~lattice.is_void(new)]
        fits = lattice.fits(new, player)
        nodes = np.concatenate([self.unfinished, new[fits]])
        inner, unfinished = np.zeros((2, len(nodes)), dtype=bool)
        for part in chunks(len(nodes), NODES_AT_ONCE):
            self.links[:, nodes[part]], moves, inner[part], unfinished[part] = walks(lattice, player, nodes[part])
            self._moves.append(moves)
            yield
        settled = mask_of(nodes[inner & (nodes < first)], first)
        fresh = nodes[~inner & (nodes >= first)]
        self.border = np.concatenate([self.border[~settled[self.border]], fresh, new[~fits]])
        self._grounded = np.concatenate([self._grounded[~settled[self._grounded]], fresh])
        old, self.unfinished = self.unfinished, nodes[unfinished]

        links = self.links[:, first : lattice.count]
        way, own = np.nonzero(links[:2] >= first)
        labels = components(lattice.count - first, own, links[way, own] - first)
        self.region[first : lattice.count] = labels + first
        self.size[first : lattice.count] = np.bincount(labels, minlength=len(labels))
        way, own = np.nonzero(self.links[:, old] >= first)
        here, there = old[own], self.links[way, old[own]]
        self._moves += [Moves.of(here, there), Moves.of(there, here)]

    def add_around(self, nodes: Ints) -> Work[None]:
        return self.add(dilated(self.lattice.tiles_of(nodes), 1))

    def chooser(self, marks: Bools) -> Chooser:
        """A test for being in a set, which also takes nodes that are built later."""
        flags = np.append(marks, False)
        return lambda nodes: flags.take(self.region[nodes], mode="clip")

    def is_room(self, nodes: Ints, goals: Ints) -> Bools:
        """Whether each node's region holds a goal, or is more than a nook between props."""
        region = self.region[nodes]
        room: Bools = (self.size[region] >= _ROOM) | np.isin(region, self.region[goals])
        return room

    def marks(self, nodes: Ints) -> Bools:
        return mask_of(self.region[nodes], self.lattice.count)

    def padded(self, marks: Bools) -> Bools:
        """A copy of marks from when there were fewer nodes."""
        return np.concatenate([marks, np.zeros(self.lattice.count - len(marks), dtype=bool)])

    def members(self, marks: Bools) -> Bools:
        """Which nodes are in a set."""
        return self.padded(marks)[self.region[: self.lattice.count]]

    def flood(self, marks: Bools, extra: Sequence[Moves] = ()) -> Work[Bools]:
        """What the known moves lead to from a set."""
        yield from spread(marks := self.padded(marks), *self._arcs(extra))
        return marks

    def _arcs(self, extra: Sequence[Moves]) -> tuple[Ints, Ints]:
        """The regions that each move, and each of these, leads from and to."""
        moves = Moves.joined([self.moves, *extra]) if extra else self.moves
        return self.region.take(moves.source), self.region.take(moves.target)

    def stuck(self, marks: Bools, exits: Ints, extra: Sequence[Moves] = ()) -> Work[Bools]:
        """The part of a flooded set from which no moves lead to these nodes."""
        free, (sources, targets) = ~self.padded(marks) | self.marks(exits), self._arcs(extra)
        yield from spread(free, targets, sources)
        return ~free

    def explore(self, marks: Bools, extra: Sequence[Moves] = ()) -> Work[Bools]:
        """Flood, and on the way build the tiles and find the jumps that are needed."""
        lattice, player = self.lattice, self.player
        while True:
            marks = yield from self.flood(marks, extra)
            if len(edge := self.unfinished[marks[self.region[self.unfinished]]]):
                yield from self.add_around(edge)
                continue
            ready = marks[self.region[self._grounded]]
            nodes, self._grounded = self._grounded[ready], self._grounded[~ready]
            if not len(nodes):
                return marks
            self._moves.append((yield from scrambles(lattice, player, nodes)))
            if player.jump > 0:
                reach = jump_range(player, float(lattice.floor[nodes].max() - lattice.ground.low[2]))
                yield from self.add(dilated(lattice.tiles_of(nodes), math.ceil(reach / (lattice.side * lattice.cell))))
                self._moves.append((yield from jumps(lattice, player, nodes, self.links)))

    def clusters(self, marks: Bools, extra: Sequence[Moves] = ()) -> Ints:
        """For each region of a set, a label that it shares with those that any move within the set joins it to."""
        (first, second), names = self._arcs(extra), np.flatnonzero(marks)
        within = marks[first] & marks[second]
        labels = np.full(len(marks), -1, np.int32)
        labels[names] = components(len(names), *np.searchsorted(names, [first[within], second[within]]))
        return labels

    def floor_areas(self, nodes: Ints) -> Floats:
        """The floor that each node stands for: with the strip along a wall, and none where it overhangs an edge."""
        lattice, player = self.lattice, self.player
        areas, rows = np.zeros(len(nodes)), np.flatnonzero(lattice.stands(nodes, player) & lattice.on_face[nodes])
        areas[rows] = lattice.cell * (lattice.cell + player.radius * (self.links[:, nodes[rows]] < 0).any(axis=0))
        return areas
