"""The player's moves from one node of a lattice to another: walking, sliding, stepping over, scrambling and jumping."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from ..base.arrays import Bools, Ints, Table, chunks
from ..tasks import Work
from .lattice import ROUNDING, WAYS, Lattice
from .player import Player

_TURNS = 16
_HEADINGS = np.array([np.cos(angles := np.arange(_TURNS) * 2 * np.pi / _TURNS), np.sin(angles)]).round(12)
_SLIDE = 0.35  # A slide goes down by at least this fraction of the slope limit, so that none follows a contour.
_HANGING = 0.7  # Where the contact is less upward than this, a hole may lie between the columns.
_CREASE = 0.3  # The steepest gradient at which the player gets up a crease between steep faces.
_LONGEST_JUMP = 3  # In leaps. One that goes down carries farther than one on the flat.
_FLIGHTS_AT_ONCE = 40_000


class How(IntEnum):
    WALK = 0  # To the next column: level, up a step, or down any drop.
    STEP = 1  # Over a short steep stretch, such as a bevel or the rim of a step.
    SCRAMBLE = 2  # Out of a shallow dip between steep faces.
    JUMP = 3
    PASSAGE = 4  # By a way that only finer columns show.


@dataclass(frozen=True)
class Moves(Table):
    source: Ints
    target: Ints
    how: Ints
    heading: Ints  # In sixteenths of a turn. For a passage, its number.

    @classmethod
    def of(cls, source: Ints, target: Ints, how: How = How.WALK, heading: Ints | int = 0) -> Self:
        count = len(source)
        return cls(
            source.astype(np.int32),
            target.astype(np.int32),
            np.full(count, how, np.int8),
            np.full(count, heading, np.int32),
        )


NO_NODES: Ints = np.zeros(0, np.intp)
NO_MOVES = Moves.of(NO_NODES, NO_NODES)


class Neighbours(NamedTuple):
    """What is in the next column from each of some nodes."""

    built: Bools
    below: Ints  # The node that the feet enter without rising,
    open_below: Bools  # if there is room.
    open_above: Bools  # Whether there is room to rise to the floor of the node after it.


def neighbours(lattice: Lattice, player: Player, nodes: Ints, columns: Ints) -> Neighbours:
    floor, built = lattice.floor.take(nodes), columns >= 0
    below = lattice.find(np.maximum(columns, 0), floor + np.float32(ROUNDING))
    above = lattice.floor.take(below + 1)
    room = np.minimum(lattice.top(nodes, player), lattice.top(below + 1, player))
    return Neighbours(
        built, below, built & (lattice.top(below, player) >= floor), built & (above > floor) & (above <= room)
    )


def within_step(lattice: Lattice, player: Player, nodes: Ints, others: Ints) -> Bools:
    """Whether the player, standing on each node, can stand on its neighbour and walk back."""
    stands = lattice.stands(others, player)
    near: Bools = np.abs(lattice.contact.take(others) - lattice.contact.take(nodes)) <= player.step + ROUNDING
    # Whatever its step, a capsule walks up slopes, and rolls over edges that it meets no more steeply.
    rows = np.flatnonzero(stands & ~near)
    nodes, others = nodes[rows], others[rows]
    gentle = np.minimum(lattice.contact_up(nodes), lattice.contact_up(others)) >= player.least_up - 1e-3
    rise = np.abs(lattice.floor[others] - lattice.floor[nodes])
    near[rows] = gentle & (rise <= lattice.cell * player.gradient + ROUNDING)
    return stands & near


def _least_slide(lattice: Lattice, player: Player) -> float:
    """On the small patches of fine columns a slide may be level, so that it follows a crease at any angle."""
    return _SLIDE * lattice.cell * player.gradient if lattice.cell > player.radius / 5 else -ROUNDING


class Walks(NamedTuple):
    links: Ints  # (4, n): the node in each way to which the player can walk and return, or -1.
    moves: Moves  # The others.
    inner: Bools  # There is nothing to do here but follow the four links.
    unfinished: Bools  # A move leads to a column that is not built.

    def all_moves(self, nodes: Ints) -> Moves:
        way, row = np.nonzero(self.links >= 0)
        return Moves.joined([self.moves, Moves.of(nodes[row], self.links[way, row])])


def walks(lattice: Lattice, player: Player, nodes: Ints) -> Walks:
    """Every move on foot from these nodes, in which the player must fit."""
    count = len(nodes)
    stands = np.tile(lattice.stands(nodes, player), 4)
    source, columns = np.tile(nodes, 4), lattice.beside.take(lattice.column.take(nodes), axis=1).ravel()
    built, below, open_below, open_above = neighbours(lattice, player, source, columns)
    links = np.where(stands & open_below & within_step(lattice, player, source, below), below, -1)
    rows = np.flatnonzero(stands & open_above & (links < 0))
    rows = rows[within_step(lattice, player, source[rows], below[rows] + 1)]
    links[rows], open_above[rows] = below[rows] + 1, False
    inner = np.logical_and.reduce(((links >= 0) & ~open_above).reshape(4, count))
    inner &= lattice.contact_up(nodes) >= _HANGING

    rows = np.flatnonzero(open_below & (links != below))
    drop = lattice.floor[source[rows]] - lattice.floor[below[rows]]
    down = rows[stands[rows] | (drop >= _least_slide(lattice, player)) | lattice.stands(below[rows], player)]
    moves = [Moves.of(source[down], below[down])]

    rows = np.flatnonzero(stands & (links < 0) & (open_below | open_above))
    unfinished = ~built
    flights = Flights(lattice, player, How.STEP, source[rows], rows // max(count, 1) * (_TURNS // 4))
    while flights.advance():
        landed = lattice.stands(flights.node, player)
        held = lattice.floor[flights.node] >= lattice.floor[flights.origin] - lattice.radius - player.step
        if flights.steps > 1:
            moves.append(flights.moves(landed & held))
        flights.keep(held & ~landed)
    unfinished[rows[flights.lost]] = True
    return Walks(
        links.reshape(4, count), Moves.joined(moves), inner, np.logical_or.reduce(unfinished.reshape(4, count))
    )


def is_wedged(lattice: Lattice, player: Player, nodes: Ints) -> Bools:
    """Whether the player can neither stand on each node nor slide off it."""
    wedged = ~lattice.stands(nodes, player) & ~lattice.is_void(nodes)
    for way in range(4):
        own = nodes[rows := np.flatnonzero(wedged)]
        near = neighbours(lattice, player, own, lattice.beside[way, lattice.column[own]])
        drop = lattice.floor[own] - lattice.floor[near.below]
        wedged[rows] = ~near.open_below | (drop < _least_slide(lattice, player))
    return wedged


def scramble_range(player: Player, cell: float) -> tuple[float, float]:
    """How high and how far the player gets from where it is wedged, among columns that are `cell` apart."""
    return max(player.step, 2 * cell), 3 * player.radius


def scrambles(lattice: Lattice, player: Player, nodes: Ints) -> Work[Moves]:
    """From those nodes where the player is wedged: to a floor within a step, downhill, or along a gentle crease."""
    nodes, moves = nodes[is_wedged(lattice, player, nodes)], [NO_MOVES]
    for part in chunks(len(nodes), _FLIGHTS_AT_ONCE // _TURNS):
        origins = np.repeat(nodes[part], _TURNS)
        flights = Flights(lattice, player, How.SCRAMBLE, origins, np.arange(len(origins)) % _TURNS)
        while flights.advance():
            rise = lattice.floor[flights.node] - lattice.floor[flights.origin]
            out = lattice.stands(flights.node, player) | (rise < -lattice.cell)
            along = ~out & (rise <= _CREASE * flights.distance)
            along[along] = (rise[along] < -ROUNDING) | is_wedged(lattice, player, flights.node[along])
            moves.append(flights.moves(out | along))
            flights.keep(~out)
            yield
    return Moves.joined(moves)


def leap_of(player: Player) -> float:
    """Even a jump on the spot gets the player onto the ledge before it."""
    return max(player.leap, 2 * player.radius)


def jump_range(player: Player, drop: float) -> float:
    return leap_of(player) * min((1 + math.sqrt(1 + max(drop, 0) / player.jump)) / 2, _LONGEST_JUMP)


def jumps(lattice: Lattice, player: Player, nodes: Ints, links: Ints, *, everywhere: bool = False) -> Work[Moves]:
    """The jumps from these nodes: outward from a brink and onto what is ahead, or `everywhere`."""
    nodes, moves = nodes[lattice.stands(nodes, player)], [NO_MOVES]
    outward = np.full((len(nodes), _TURNS), everywhere)
    for way in range(4):
        _, below, open_below, open_above = neighbours(
            lattice, player, nodes, lattice.beside[way, lattice.column[nodes]]
        )
        link, within = links[way, nodes], lattice.contact[below + 1] <= lattice.contact[nodes] + player.jump + ROUNDING
        brink = (open_below & (link < 0)) | (open_above & within & (link != below + 1))
        outward |= brink[:, None] & (WAYS[way] @ _HEADINGS > 0.3)
    rows, headings = np.nonzero(outward)
    for part in chunks(len(rows), _FLIGHTS_AT_ONCE):
        flights = Flights(lattice, player, How.JUMP, nodes[rows[part]], headings[part])
        while flights.advance():
            # The player can drop anywhere on the way, so a move is needed only where walking on would not do.
            linked = links[flights.way, flights.before] == flights.node
            moves.append(flights.moves(~linked & ~(lattice.is_void(flights.node) & lattice.is_void(flights.before))))
            yield
    return Moves.joined(moves)


def hops(lattice: Lattice, player: Player, nodes: Ints, rise: float, distance: float) -> Work[Moves]:
    """Moves through the air that are steered at will: to any node within `distance` that needs no more than `rise`.

    Each node is landed on from the highest origin that gets there, and of those from one of the nearest.
    """
    origin, limit = np.full(lattice.count, -1), np.full(lattice.count, -np.inf)
    origin[nodes], limit[nodes], front = nodes, lattice.contact[nodes] + rise + ROUNDING, nodes
    moves = [NO_MOVES]
    while len(front):
        source, columns = np.tile(front, 4), lattice.beside[:, lattice.column[front]].ravel()
        near = neighbours(lattice, player, source, columns)
        rows = np.flatnonzero(np.concatenate([near.open_below, near.open_above]))
        source, target = np.tile(source, 2)[rows], np.concatenate([near.below, near.below + 1])[rows]
        away = np.linalg.norm(lattice.cells(target) - lattice.cells(origin[source]), axis=1) * lattice.cell
        wanted = (limit[source] >= lattice.contact[target]) & (away <= distance)
        rows = np.flatnonzero(wanted & (limit[source] > limit[target] + lattice.cell / 4))
        rows = rows[np.argsort(-limit[source[rows]], kind="stable")]
        front, first = np.unique(target[rows], return_index=True)
        origin[front], limit[front] = origin[source[rows[first]]], limit[source[rows[first]]]
        moves.append(Moves.of(origin[front], front, How.JUMP))
        yield
    return Moves.joined(moves)


class Flights:
    """Moves through the air along straight headings, column by column, each as high as the player can be there.

    A jump may be taken at any speed up to the fastest. So the player can be at its top up to half a leap away, and on
    the fastest arc beyond. A ceiling starts the descent early.
    """

    def __init__(self, lattice: Lattice, player: Player, how: How, origins: Ints, headings: Ints) -> None:
        self._lattice, self._player, self._how = lattice, player, how
        rise, self._range, level, self._curve = player.step, 2 * player.radius + lattice.cell, np.inf, 0.0
        if how is How.SCRAMBLE:
            rise, self._range = scramble_range(player, lattice.cell)
        elif how is How.JUMP:
            rise, level = player.jump, leap_of(player) / 2
            self._range, self._curve = jump_range(player, np.inf), rise / level**2
        count, limit = len(origins), lattice.contact[origins] + rise + ROUNDING
        apex = np.minimum(limit, lattice.top(origins, player))
        zeros = np.zeros(count, np.intp)
        # Row, origin, heading, node, the node before, the way from that, and the columns passed along x and y.
        self._whole = np.array([np.arange(count), origins, headings, origins, origins, zeros, zeros, zeros])
        # The highest contact, the top of the arc, the distance at which it starts down, the height and the distance.
        self._real = np.array([limit, apex, np.where(apex < limit, level / 2, level), apex, zeros])
        self.lost = np.zeros(count, dtype=bool)  # Which ran into a column that is not built.
        self.steps = 0

    origin = property(lambda self: self._whole[1])
    node = property(lambda self: self._whole[3])
    before = property(lambda self: self._whole[4])
    way = property(lambda self: self._whole[5])
    height = property(lambda self: self._real[3])
    distance = property(lambda self: self._real[4])

    def keep(self, wanted: Bools) -> None:
        rows = np.flatnonzero(wanted)
        self._whole, self._real = self._whole.take(rows, axis=1), self._real.take(rows, axis=1)

    def moves(self, wanted: Bools) -> Moves:
        _, origin, heading, node = self._whole[:4, wanted]
        return Moves.of(origin, node, self._how, heading)

    def advance(self) -> bool:
        """Go on by one column, and drop those that cannot. Returns whether any is left."""
        if not self._whole.shape[1]:
            return False
        lattice, self.steps = self._lattice, self.steps + 1
        row, _, heading, node, before, way, di, dj = self._whole
        limit, apex, level, height, distance = self._real
        x, y = _HEADINGS.take(heading, axis=1)
        along_x = (di + 0.5) * np.abs(y) < (dj + 0.5) * np.abs(x)
        di += along_x
        dj += ~along_x
        way[:], before[:] = np.where(along_x, 2 * (x < 0), 1 + 2 * (y < 0)), node
        distance[:] = np.sqrt(di * di + dj * dj) * lattice.cell
        column = lattice.beside[way, lattice.column.take(before)]
        height[:] = apex - self._curve * np.square(np.maximum(distance - level, 0))
        node[:] = lattice.find(np.maximum(column, 0), height)
        top = lattice.top(node, self._player)
        bumped = np.flatnonzero(top < height)
        height[bumped] = apex[bumped] = top[bumped]
        level[bumped] = distance[bumped]
        self.lost[row[column < 0]] = True
        lowest = np.maximum(np.maximum(lattice.floor.take(before), lattice.floor.take(node)), lattice.ground.low[2] - 1)
        self.keep(
            (column >= 0) & (height >= lowest) & (lattice.contact.take(node) <= limit) & (distance <= self._range)
        )
        return bool(self._whole.shape[1])
