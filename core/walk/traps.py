"""Where the player gets to, and from there to no start, no goal and no fall."""

import math

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, groups
from ..tasks import Work
from . import floors
from .graph import Chooser, Graph
from .lattice import CELLS_PER_RADIUS, HALF_DIAGONAL, dilated, lookup, most_central, pack, square, touching
from .moves import NO_NODES, Moves, hops, is_wedged, jumps, leap_of, scramble_range
from .passages import THIRD, Gap, thinner
from .reach import Reach
from .results import Candidate, Fault
from .routes import Search

# In nodes. The rim of a larger trap is looked at closely only where the thin capsule gets out, and only a nook
# is covered with the finest columns.
_MAX_RIM, _MAX_NOOK = 400, 24


def find_traps(reach: Reach) -> Work[list[Candidate]]:
    graph, lattice = reach.graph, reach.graph.lattice
    found = yield from _slots(reach)
    stuck = graph.padded((yield from _without_way_out(reach)))
    nodes = np.flatnonzero(graph.members(stuck))
    # Those that are within about a radius of each other are one.
    blocks = np.floor(lattice.feet(nodes) / lattice.radius).astype(np.intp)
    for _, rows in groups(touching(blocks, graph.clusters(stuck)[graph.region[nodes]])):
        own = nodes[rows]
        areas, floor = graph.floor_areas(own), lattice.floor[own]
        bottom = own[areas > 0 if areas.any() else floor <= floor.min() + lattice.cell]
        node = bottom[most_central(lattice.feet(bottom))]
        area, tint = max(float(areas.sum()), math.pi * lattice.radius**2), floors.tint(lattice, own)
        fault = Fault(kind="trap", point=lattice.feet(node), body=int(lattice.body[node]), area=area, floor=tint)
        found.append(Candidate(fault, int(node)))
        yield
    return found


def _without_way_out(reach: Reach) -> Work[Bools]:
    """Look ever more closely for ways out of what seem to be traps. Returns those that remain."""
    graph, lattice, passages, player = reach.graph, reach.graph.lattice, reach.passages, reach.graph.player
    exits = np.concatenate([reach.starts, reach.goal_nodes, reach.falls().target])
    tried: set[tuple[int, int, int]] = set()
    effort, stuck = 0, reach.marks
    while (stuck := (yield from graph.stuck(stuck, exits))).any() and effort < 4:
        rim, out = graph.border[graph.chooser(stuck)(graph.border)], NO_NODES
        # A way out counts from where the player comes to rest, not from the slide that leads in.
        sliding = rim[~lattice.stands(rim, player) & ~is_wedged(lattice, player, rim)]
        is_stuck = graph.chooser(stuck & ~graph.marks(sliding))
        is_free = graph.chooser(graph.padded(reach.marks) & ~stuck)
        traps = [rim[own] for _, own in groups(graph.clusters(stuck)[graph.region[rim]])]
        traps = [own for own in traps if (effort, own[0], len(own)) not in tried]
        tried |= {(effort, own[0], len(own)) for own in traps}
        yield
        if effort == 0 and player.jump:
            small = np.concatenate([NO_NODES, *(own for own in traps if len(own) <= _MAX_RIM)])
            moves = yield from jumps(lattice, player, small, graph.links, everywhere=True)
            graph.add_moves(moves[reach.holds(moves.target)])
        elif effort == 1:
            nodes = np.concatenate([NO_NODES, *traps])
            climbing = passages.with_step(max(player.step, player.jump))  # A jump on the spot is a high step.
            gaps = yield from climbing.gaps(nodes[is_stuck(nodes)], is_stuck, is_free)
            out = np.array([way.source for way in (yield from climbing.cross(gaps, is_stuck, is_free))], np.intp)
        elif effort > 1:
            factor, most = (THIRD, _MAX_RIM) if effort == 2 else (passages.finest, _MAX_NOOK)
            out = yield from _escapes(reach, [own for own in traps if len(own) <= most], factor, is_stuck, is_free)
        exits = np.concatenate([exits, out])
        effort = 1 if len(out) else effort + 1
    return stuck


def _escapes(reach: Reach, traps: list[Ints], factor: int, is_stuck: Chooser, is_free: Chooser) -> Work[Ints]:
    """The nodes of these traps from which the player gets free on finer columns, on foot or by a short jump."""
    lattice, player, found = reach.graph.lattice, reach.graph.player, [NO_NODES]
    margin, rise = (CELLS_PER_RADIUS, player.jump) if player.jump else (1, 0)
    gaps = [Gap(dilated(lattice.cells(own), margin), lattice.floor[own] + rise) for own in traps]
    for batch in reach.passages.batches(gaps, factor):
        fine, _, twin = yield from reach.passages.patch(batch, player, factor)
        shared = np.flatnonzero(twin >= 0)
        roots, exits = shared[is_stuck(twin[shared])], shared[is_free(twin[shared])]
        entered = yield from fine.flood(fine.marks(roots))
        stuck = yield from _stuck(fine, entered, exits)
        found.append(twin[roots[~stuck[fine.region[roots]]]])
    return np.concatenate(found)


def _stuck(fine: Graph, marks: Bools, exits: Ints) -> Work[Bools]:
    """As `Graph.stuck`, with jumps and scrambles that are steered at will, since a tight way out is seldom straight."""
    lattice, player, extra = fine.lattice, fine.player, list[Moves]()
    before, stuck = np.zeros_like(marks), (yield from fine.stuck(marks, exits))
    while stuck.any() and (stuck != before).any():
        nodes = np.flatnonzero(fine.members(stuck))
        wedged, standing = nodes[is_wedged(lattice, player, nodes)], nodes[lattice.stands(nodes, player)]
        moves = yield from hops(lattice, player, wedged, *scramble_range(player, lattice.cell))
        lower = lattice.floor[moves.target] < lattice.floor[moves.source] - lattice.cell
        extra.append(moves[lower | lattice.stands(moves.target, player)])
        if player.jump:
            extra.append((yield from hops(lattice, player, standing, player.jump, leap_of(player) / 2)))
        marks = yield from fine.flood(marks, extra)
        before, stuck = stuck, (yield from fine.stuck(marks, exits, extra))
    return stuck


def _slots(reach: Reach) -> Work[list[Candidate]]:
    """The slots between props that are too tight to hold a column, and that the player can drop into for good."""
    passages, player, cell = reach.passages, reach.graph.player, reach.graph.lattice.cell
    gaps, found = (yield from _tight_drops(reach)), []
    likely: list[Ints] = [np.zeros((0, 2), np.intp)]
    for batch in passages.batches(gaps, THIRD):
        fine, cells, twin = yield from passages.patch(batch, thinner(player, player.radius, cell / THIRD), THIRD)
        shared = np.flatnonzero(twin >= 0)
        entered = yield from fine.flood(fine.marks(shared[reach.holds(twin[shared])]))
        likely.append(cells[_sunken(reach, fine, cells, entered)])
    keys = pack(dilated(np.concatenate(likely), 1))
    gaps = [gap for gap in gaps if lookup(keys, pack(gap.cells[:1]))[0] >= 0]

    for batch in passages.batches(gaps, passages.finest):
        fine, cells, twin = yield from passages.patch(batch, player, passages.finest)
        lattice, shared = fine.lattice, np.flatnonzero(twin >= 0)
        roots, void = shared[reach.holds(twin[shared])], np.flatnonzero(lattice.is_void(np.arange(len(twin))))
        exits = np.concatenate([roots, shared[reach.is_room(twin[shared])], void, fine.unfinished])
        entered = yield from fine.flood(fine.marks(roots))
        if not len(nodes := _sunken(reach, fine, cells, (yield from fine.stuck(entered, exits)))):
            continue
        stuck = entered & (yield from _stuck(fine, entered, exits))
        nodes = nodes[stuck[fine.region[nodes]]]
        search = Search(fine, fine.moves)
        yield from search.run(roots, nodes)
        for _, rows in groups(fine.clusters(stuck)[fine.region[nodes]]):
            own, half = nodes[rows], player.jump / 2
            # A floor that a jump reaches may lie beyond the fine columns.
            if half and _beside_floor(reach, cells[own], lattice.contact[own] + half, 2 * CELLS_PER_RADIUS, half).any():
                continue
            node, area = own[lattice.floor[own].argmin()], max(len(own) * lattice.cell**2, math.pi * lattice.radius**2)
            route = search.route(int(node))
            fault = Fault(kind="trap", point=route[-1], body=int(lattice.body[node]), area=area, path=route)
            found.append(Candidate(fault, int(twin[search.roots_of(node)])))
    return found


def _tight_drops(reach: Reach) -> Work[list[Gap]]:
    """Those of the thin capsule's drops that have nearly room for the player, and no reached floor beside them."""
    hints, player, ground = reach.passages.hints, reach.graph.player, reach.graph.lattice.ground
    nodes, above = np.hstack(reach.passages.drops)
    rows = np.unique(nodes, return_index=True)[1]
    rows = rows[~_beside_floor(reach, hints.cells(nodes[rows]), hints.contact[nodes[rows]], 2, player.step)]
    gaps = []
    for own in (rows[part] for part in chunks(len(rows), 2000)):
        centres = ground.to_world(hints.feet(nodes[own]) + np.array([0, 0, player.height / 2]))
        near = ground.world.closest_point(centres, player.radius - HALF_DIAGONAL * hints.cell, mask=ground.mask)
        for ends in np.column_stack([nodes[own], above[own]])[near.body < 0]:
            gaps.append(Gap(dilated(hints.cells(ends[:1]), 1)[[4, 0, 2, 6, 8]], hints.floor[ends]))
        yield
    return gaps


def _sunken(reach: Reach, fine: Graph, cells: Ints, marks: Bools) -> Ints:
    """Those nodes of a set that the player stands on, with no reached floor within a step."""
    player, nodes = reach.graph.player, np.flatnonzero(fine.members(marks))
    nodes = nodes[fine.lattice.stands(nodes, player)]
    return nodes[~_beside_floor(reach, cells[nodes], fine.lattice.contact[nodes], 2, player.step)]


def _beside_floor(reach: Reach, cells: Ints, heights: Floats, distance: int, within: float) -> Bools:
    """Whether reached floor is within `distance` cells of each of these, and `within` of its height."""
    graph, lattice, found = reach.graph, reach.graph.lattice, np.zeros(len(cells), dtype=bool)
    is_reached = graph.chooser(reach.marks)
    for offset in sorted(square(distance), key=lambda offset: int(offset @ offset)):
        rows = np.flatnonzero(~found)
        columns = lattice.column_at(cells[rows] + offset)
        nodes = lattice.find(np.maximum(columns, 0), heights[rows] + within)
        level = np.abs(lattice.contact[nodes] - heights[rows]) <= within + lattice.cell / 4
        found[rows] = (columns >= 0) & level & is_reached(nodes) & lattice.stands(nodes, graph.player)
    return found
