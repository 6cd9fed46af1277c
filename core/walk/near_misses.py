"""Where a player who is a quarter better in one measure gets to a goal, or to a room's worth of floor, more."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, groups, mask_of, max_by_group
from ..base.messages import Message
from ..shapes import Capsule
from ..tasks import Work, finish
from .floors import tint
from .graph import NODES_AT_ONCE, Graph, spread
from .lattice import ROUNDING, most_central
from .moves import NO_MOVES, NO_NODES, Moves, walks
from .passages import THIRD, Crossing, thinner
from .player import NEAR_MISS, Player
from .reach import Reach
from .results import Candidate, Fault

_LOST_FLOOR = 4.0  # Square metres.
_WIDTH_TURNS = 12
_MAX_MEASURED = 6  # Of the gaps into one room.


class _NearMiss(NamedTuple):
    reason: str
    measured: float
    needed: float
    area: float
    node: int  # The last that the player gets to.
    point: Floats
    body: int
    line: Floats  # (k, 2, 3): the measurement.
    beyond: Ints  # The nodes that are cut off.


def find_near_misses(reach: Reach) -> Work[list[Candidate]]:
    """Of those that cut off the same floor, the closest."""
    graph, lattice = reach.graph, reach.graph.lattice
    # A goal that is reached on one of its nodes is not cut off by way of another.
    goals = np.concatenate([NO_NODES, *(nodes for nodes in reach.goals if not reach.holds(nodes).any())])
    misses = yield from _too_narrow(reach, goals)
    for reason, better in _better_players(graph.player).items():
        misses += yield from _on_foot(graph, reach.marks, goals, reason, better)
    kept: list[Ints] = []
    found = []
    for miss in sorted(misses, key=lambda miss: abs(miss.measured / miss.needed - 1)):
        if miss.reason == "narrow" and miss.measured >= miss.needed:
            reach.doubts.append((miss.body, miss.point, Message("a gap leaves the player less than 1 cm on each side")))
        elif not any(np.isin(miss.beyond, other).mean() > 0.5 for other in kept):
            kept.append(miss.beyond)
            fault = Fault(
                kind="blocked",
                point=miss.point,
                body=miss.body,
                area=miss.area,
                reason=miss.reason,
                measured=miss.measured,
                needed=miss.needed,
                lines=miss.line,
                floor=tint(lattice, miss.beyond[lattice.stands(miss.beyond, graph.player)]),
            )
            found.append(Candidate(fault, miss.node))
        yield
    return found


def _better_players(player: Player) -> dict[str, Player]:
    better = {
        "step": replace(player, step=player.step * (1 + NEAR_MISS)),
        "low": replace(player, height=player.least_height),
        "slope": replace(player, slope=min(player.slope * (1 + NEAR_MISS), 90)),
    }
    return {reason: other for reason, other in better.items() if other != player}


class _Beyond(NamedTuple):
    """A connected part of what is cut off."""

    nodes: Ints
    areas: Floats
    is_goal: Bools

    def matters(self, chosen: Bools | slice = slice(None)) -> bool:
        return bool(self.areas[chosen].sum() >= _LOST_FLOOR or self.is_goal[chosen].any())


def _parts(graph: Graph, gained: Bools, extra: list[Moves], goals: Ints) -> Iterator[_Beyond]:
    nodes = np.flatnonzero(graph.members(gained))
    nodes = nodes[~graph.lattice.is_void(nodes)]
    labels = graph.clusters(graph.marks(nodes), extra)[graph.region[nodes]]
    areas, is_goal = graph.floor_areas(nodes), np.isin(nodes, goals)
    rows = np.flatnonzero(np.bincount(labels, areas + _LOST_FLOOR * is_goal)[labels] >= _LOST_FLOOR)
    for _, own in groups(labels[rows]):
        yield _Beyond(nodes[rows[own]], areas[rows[own]], is_goal[rows[own]])


def _on_foot(graph: Graph, reached: Bools, goals: Ints, reason: str, better: Player) -> Work[list[_NearMiss]]:
    """The near misses by step, headroom or slope. The columns are the same for the better player: only moves differ."""
    lattice, extra, marks, done = graph.lattice, [NO_MOVES], reached, np.zeros(0, dtype=bool)
    while True:
        marks, reached, done = (yield from graph.explore(marks, extra)), graph.padded(reached), graph.padded(done)
        nodes = graph.border[~done[graph.border]]
        # Those near the marked ones are taken early, to save rounds.
        tile, floor, marked = lattice.column[nodes] // lattice.side**2, lattice.floor[nodes], marks[graph.region[nodes]]
        high, low = (max_by_group(tile[marked], each[marked], len(lattice.tiles))[tile] for each in (floor, -floor))
        nodes = nodes[(floor <= high + lattice.radius) & (-floor <= low + lattice.radius)]
        if not len(nodes):
            break
        done[nodes] = True
        # Who cannot stand only slides, whatever the step or the slope.
        nodes = nodes[lattice.fits(nodes, better) if reason == "low" else lattice.stands(nodes, better)]
        for own in (nodes[part] for part in chunks(len(nodes), NODES_AT_ONCE)):
            step = walks(lattice, better, own)
            moves = step.all_moves(own)
            if len(own := own[step.unfinished]):
                yield from graph.add_around(own[marks[graph.region[own]]])
                moves = Moves.joined([moves, walks(lattice, better, own).all_moves(own)])
                reached, done = graph.padded(reached), graph.padded(done)
            source, target = graph.region[moves.source], graph.region[moves.target]
            extra.append(moves[~reached[target] & (source != target)])
            yield
        marks = graph.padded(marks)

    moves = Moves.joined([graph.moves, *extra])
    excess = _excess(graph, moves, reason)
    excess[: len(graph.moves)] = 0
    yield
    source, target = graph.region[moves.source], graph.region[moves.target]
    useful = np.flatnonzero(marks[source] & ~reached[target] & ~lattice.is_void(moves.target))
    found = []
    yield
    for beyond in _parts(graph, marks & ~reached, extra, goals):
        names, number = np.unique(graph.region[beyond.nodes], return_inverse=True)
        rows = useful[np.isin(target[useful], names)]
        # All that is reached is one more node, after the last.
        first = np.where(reached[source[rows]], len(names), np.searchsorted(names, source[rows]))
        second = np.searchsorted(names, target[rows])
        found.append(_least_miss(graph, reason, beyond, number, moves[rows], first, second, excess[rows]))
        yield
    return [each for each in found if each]


def _excess(graph: Graph, moves: Moves, reason: str) -> Floats:
    """By how much each move asks more than the player has."""
    lattice, player, a, b = graph.lattice, graph.player, moves.source, moves.target
    if reason == "step":
        excess = lattice.contact[b] - lattice.contact[a].clip(min=-1e30) - player.step
    elif reason == "low":
        room = np.minimum(lattice.top(a, player), lattice.top(b, player))
        excess = np.maximum(lattice.floor[a], lattice.floor[b]) - room.clip(min=-1e30) + ROUNDING
    else:
        excess = np.degrees(np.arccos(np.minimum(lattice.up[a], lattice.up[b]).clip(0, 1))) - player.slope
    rounded: Floats = np.maximum(excess, 0).astype(np.float64).round(4)
    return rounded


def _least_miss(
    graph: Graph, reason: str, beyond: _Beyond, number: Ints, moves: Moves, first: Ints, second: Ints, excess: Floats
) -> _NearMiss | None:
    """The least excess that opens enough of what is beyond, by bisection, and the move that it is needed for."""
    lattice, player, count = graph.lattice, graph.player, int(number.max()) + 1

    def opened(allowed: Bools) -> Bools:
        marks = mask_of(np.array([count]), count + 1)
        finish(spread(marks, first[allowed], second[allowed]))
        return marks

    values = np.unique(excess)
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if beyond.matters(opened(excess <= values[middle])[number]) else (middle + 1, high)
    miss = float(values[low])
    after, before = opened(excess <= miss), opened(excess < miss)
    if miss <= 0:
        return None
    # Of the moves that need so much, those that lead to the largest region that they open.
    gain = np.bincount(number, beyond.areas + _LOST_FLOOR * beyond.is_goal, count + 1) * (after & ~before)
    leading, allowed = mask_of(np.array([gain.argmax()]), count + 1), excess <= miss
    finish(spread(leading, second[allowed & ~before[second]], first[allowed & ~before[second]]))
    worst = np.flatnonzero(allowed & before[first] & ~before[second] & leading[second])
    if not len(worst):
        return None
    row = worst[most_central(lattice.feet(moves.target[worst]))]
    ends = np.array([moves.source[row], moves.target[row]])
    point, entries = lattice.feet(ends[1]), moves.source[(first == count) & allowed]
    node = int(entries[np.square(lattice.feet(entries) - lattice.feet(ends[0])).sum(axis=1).argmin()])
    body, line = int(lattice.body[ends[lattice.up[ends].argmin()]]), np.zeros((0, 2, 3))
    needed = {"step": player.step, "low": player.height, "slope": player.slope}[reason]
    if reason == "step":
        body, point[2] = int(lattice.body[ends[1]]), lattice.contact[ends[1]]
        line = np.array([[point - (0, 0, needed + miss), point]])
    elif reason == "low":
        point, miss = lattice.feet(ends[lattice.ceiling[ends].argmin()]), -miss
        line = np.array([[point, point + np.array([0, 0, needed + miss])]])
        body, point = lattice.ground.nearest_body(line[0, 1]), line[0].mean(axis=0)
    area = float(beyond.areas.sum())
    return _NearMiss(reason, needed + miss, needed, area, node, point, body, line, beyond.nodes)


def _too_narrow(reach: Reach, goals: Ints) -> Work[list[_NearMiss]]:
    """The near misses by width, among the gaps that the player did not get through."""
    graph, lattice, player = reach.graph, reach.graph.lattice, reach.graph.player
    reached, is_reached = graph.padded(reach.marks), graph.chooser(reach.marks)
    gaps = [gap for gap in reach.gaps if not reached[graph.region[gap.target]] and lattice.floor[gap.target] > -np.inf]
    slim = thinner(player, player.radius * (1 - NEAR_MISS), lattice.cell / THIRD)
    crossings = yield from reach.passages.search(
        gaps, slim, THIRD, is_reached, lambda nodes: ~is_reached(nodes) & graph.is_room(nodes, goals)
    )
    targets = np.array([each.target for each in crossings], dtype=np.intp)
    marks = yield from graph.explore(graph.padded(reached) | graph.marks(targets))
    reached, found = graph.padded(reached), []
    for beyond in _parts(graph, marks & ~reached, [], goals):
        options = []
        into = [crossings[row] for row in np.flatnonzero(np.isin(targets, beyond.nodes))]
        for crossing in _apart(into, player.radius):
            width, body, line = _width(graph, slim, crossing.route)
            if 2 * player.radius * (1 - NEAR_MISS) - 1e-3 <= width < 2 * player.radius + 0.02:
                options.append((width, body, line, crossing))
            yield
        for width, body, line, crossing in sorted(options, key=lambda option: -option[0])[:_MAX_MEASURED]:
            opened = yield from graph.flood(reached | graph.marks(np.array([crossing.target])))
            behind = opened[graph.region[beyond.nodes]]
            if beyond.matters(behind):
                area, point = float(beyond.areas[behind].sum()), line.mean(axis=0)
                needed, nodes = 2 * player.radius, beyond.nodes[behind]
                found.append(_NearMiss("narrow", width, needed, area, crossing.source, point, body, line[None], nodes))
                break
    return found


def _apart(crossings: list[Crossing], distance: float) -> list[Crossing]:
    """One of each group that goes through the same place."""
    kept: list[Crossing] = []
    for each in crossings:
        middle = each.route[len(each.route) // 2]
        if all(np.linalg.norm(other.route - middle, axis=1).min() > distance for other in kept):
            kept.append(each)
    return kept


def _width(graph: Graph, slim: Player, route: Floats) -> tuple[float, int, Floats]:
    """The least width along a route, by casts to both sides: with a body that bounds it, and the line across."""
    player, ground = graph.player, graph.lattice.ground
    radius, lift = slim.radius * 0.95, min(player.step, player.height - 2 * slim.radius)
    capsule = Capsule(radius, max((player.height - lift) / 2 - player.radius, 0))
    centres = route[:: len(route) // 40 + 1] + np.array([0, 0, (player.height + lift) / 2])
    reach = 2.2 * (player.radius - radius)
    best = math.inf, -1, route[:2]
    angles = np.arange(_WIDTH_TURNS) * np.pi / _WIDTH_TURNS
    for _ in range(2):  # The second time, around the best of the first.
        ways = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        moves = np.broadcast_to(np.array([ways, -ways])[:, None] * reach, (2, len(centres), len(ways), 3))
        starts = np.broadcast_to(centres[:, None], moves.shape).reshape(-1, 3)
        casts = ground.cast(capsule, starts, starts + moves.reshape(-1, 3))
        free = np.where(casts.time > 0, casts.time, np.inf).reshape(moves.shape[:3]) * reach + radius
        place, turn = np.unravel_index(free.sum(axis=0).argmin(), free.shape[1:])
        if (width := float(free[:, place, turn].sum())) < best[0]:
            body = casts.body.reshape(free.shape)[:, place, turn].min()
            best = width, int(body), centres[place] + (free[:, place, turn] * (1, -1))[:, None] * ways[turn]
        along = np.array([-ways[turn, 1], ways[turn, 0], 0])
        centres = centres[place] + np.linspace(-1, 1, 7)[:, None] * along * graph.lattice.cell / 2
        angles = angles[turn] + np.linspace(-0.5, 0.5, 5) * np.pi / _WIDTH_TURNS
    return best
