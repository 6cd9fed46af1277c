"""Ways that lie between the columns: a thinner capsule shows where one may be, and finer columns decide."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..tasks import Work
from .graph import Graph
from .lattice import ROUNDING, Lattice, dilated, lookup, pack, with_room
from .moves import NO_NODES, How, Moves, walks
from .player import NEAR_MISS, Player
from .routes import Search

_HALF_DIAGONAL = math.sqrt(0.5)  # In cells: no point is farther from a column.
_FINEST = 0.0135  # Metres. A band 2 cm wide holds a chain of such cells at any angle.
_MAX_COLUMNS = 600_000  # In one finer lattice.
_SIDE = 9

Chooser = Callable[[Ints], Bools]


class Gap(NamedTuple):
    """A place to look at more closely."""

    cells: Ints  # (k, 2)
    heights: Floats  # (k,) Of the feet.
    target: int  # The node that it may lead to.


class Crossing(NamedTuple):
    source: int
    target: int
    route: Floats


def thinner(player: Player, radius: float, cell: float = 0.0) -> Player:
    """One that fits on a column of this lattice wherever a player of this radius fits between them."""
    slack = _HALF_DIAGONAL * cell
    return replace(player, radius=radius - slack, height=player.height - slack)


class Passages:
    def __init__(self, graph: Graph) -> None:
        self._graph, lattice, player = graph, graph.lattice, graph.player
        self._thin = thinner(player, player.radius * (1 - NEAR_MISS), lattice.cell)
        self._hints = Lattice(lattice.ground, lattice.cell, lattice.side, self._thin.radius, self._thin.height)
        self.finest = max(3, math.ceil(lattice.cell / _FINEST))
        self.skipped: list[Gap] = []  # Those that were too long to decide.

    def gaps(self, sources: Ints, is_source: Chooser, is_target: Chooser, falls: Ints | None) -> Work[list[Gap]]:
        """Where the thin capsule gets from these nodes to a target, or into the void away from the cells in `falls`."""
        graph, hints, thin, lattice = self._graph, self._hints, self._thin, self._graph.lattice
        yield from hints.add(lattice.tiles_of(sources))
        front = hints.find(hints.column_at(lattice.cells(sources)), lattice.floor[sources] + ROUNDING)
        front = np.unique(front[hints.floor[front] >= lattice.floor[sources] - lattice.radius])
        parent = np.full(hints.count, -1, np.int32)
        parent[front], origin = front, pack(hints.cells(front) // 4)
        found: list[Gap] = []
        arrived: dict[int, int] = {}  # When the wave from each block of cells first came to something.
        seen: set[tuple[int, int]] = set()
        depth = 0
        while len(front):
            depth += 1
            step = walks(hints, thin, front)
            if step.unfinished.any():
                yield from hints.add(self._tiles_near(hints, front[step.unfinished]))
                step, parent = walks(hints, thin, front), with_room(parent, hints.count, -1)
            moves = step.all_moves(front)
            moves = moves[parent[moves.target] < 0]
            nodes, first = np.unique(moves.target, return_index=True)
            parent[nodes] = moves.source[first]
            origin = origin[np.searchsorted(front, parent[nodes])]
            cells, void = hints.cells(nodes), hints.is_void(nodes)
            yield from graph.add(hints.tiles_of(nodes))
            floor = hints.floor[nodes]
            own = lattice.find(lattice.column_at(cells), floor + lattice.radius)
            same = ~void & (lattice.floor[own] >= floor - lattice.cell) & lattice.fits(own, graph.player)
            hit = same & is_target(own)
            if falls is not None:
                hit |= void & (lookup(falls, pack(cells)) < 0)
            for row in np.flatnonzero(hit).tolist():
                key = int(origin[row]), -1 if void[row] else int(graph.region[own[row]])
                if key not in seen:
                    seen.add(key)
                    arrived.setdefault(key[0], depth)
                    found.append(self._gap(parent, int(nodes[row]), int(own[row])))
            # A wave that has arrived would only run on along the foot of the walls.
            spent = np.isin(origin, [key for key, when in arrived.items() if when + 3 <= depth])
            onward = ~(hit | void | spent | (same & is_source(own)))
            front, origin = nodes[onward], origin[onward]
            yield
        return found

    def _tiles_near(self, lattice: Lattice, nodes: Ints) -> Ints:
        reach = np.array([(8, 0), (0, 8), (-8, 0), (0, -8)])
        tiles: Ints = (lattice.cells(nodes)[:, None] + reach).reshape(-1, 2) // lattice.side
        return tiles

    def _gap(self, parent: Ints, node: int, target: int) -> Gap:
        nodes = [node]
        while (node := int(parent[node])) != nodes[-1]:
            nodes.append(node)
        chain = np.array(nodes)
        return Gap(self._hints.cells(chain), np.full(len(chain), self._hints.floor[chain].max()), target)

    def cross(
        self, gaps: list[Gap], radius: float, is_source: Chooser, is_target: Chooser, falls: Ints | None
    ) -> Work[list[Crossing]]:
        """The ways through these gaps for a player of this radius. Columns a third apart rule most of them out."""
        player, cell = self._graph.player, self._graph.lattice.cell
        hopes = yield from self.search(gaps, thinner(player, radius, cell / 3), 3, is_source, is_target, falls)
        cells = [np.rint(hope.route[:, :2] / cell).astype(np.intp) for hope in hopes]
        passed = np.unique(pack(dilated(np.concatenate([np.zeros((0, 2), np.intp), *cells]), 1)))
        gaps = [gap for gap in gaps if (lookup(passed, pack(gap.cells)) >= 0).mean() >= 0.5]
        return (yield from self.search(gaps, thinner(player, radius), self.finest, is_source, is_target, falls))

    def search(
        self, gaps: list[Gap], player: Player, factor: int, is_source: Chooser, is_target: Chooser, falls: Ints | None
    ) -> Work[list[Crossing]]:
        """Walk around these gaps on columns that are closer by `factor`."""
        found: list[Crossing] = []
        batch: list[Ints] = []
        heights: list[Floats] = []
        for number, gap in enumerate(gaps):
            cells = dilated(gap.cells, 2)
            if len(cells) * factor**2 > 2 * _MAX_COLUMNS:
                self.skipped.append(gap)
            else:
                batch.append(cells)
                heights.append(np.full(len(cells), gap.heights.max() + player.step + player.radius))
            if batch and (number == len(gaps) - 1 or sum(map(len, batch)) * factor**2 > _MAX_COLUMNS):
                cells, highest = np.concatenate(batch), np.concatenate(heights)
                found += yield from self._search(cells, highest, player, factor, is_source, is_target, falls)
                batch, heights = [], []
        return found

    def _search(
        self,
        cells: Ints,
        highest: Floats,
        player: Player,
        factor: int,
        is_source: Chooser,
        is_target: Chooser,
        falls: Ints | None,
    ) -> Work[list[Crossing]]:
        graph, coarse = self._graph, self._graph.lattice
        side = factor * max(1, _SIDE // factor)
        fine = Graph(Lattice(coarse.ground, coarse.cell / factor, side, player.radius, player.height), player)
        lattice = fine.lattice
        yield from fine.add(cells * factor // side, highest, limited=False)
        nodes = np.arange(lattice.count)
        own, part = np.divmod(lattice.cells(nodes), factor)
        yield from graph.add(np.unique(own // coarse.side, axis=0) if (coarse.column_at(own) < 0).any() else own[:0])
        # Every `factor`th column is also one of the coarse lattice.
        void, twin = lattice.is_void(nodes), np.full(lattice.count, -1)
        shared = np.flatnonzero(~part.any(axis=1) & ~void & lattice.fits(nodes, player))
        slack = 2 * ROUNDING + 4 * (coarse.radius - player.radius)
        near = coarse.find(coarse.column_at(own[shared]), lattice.floor[shared] + min(slack, coarse.radius) + 2e-3)
        same = (coarse.floor[near] >= lattice.floor[shared] - 2e-3) & coarse.fits(near, graph.player)
        shared, near = shared[same], near[same]
        twin[shared] = near
        roots, stops = shared[is_source(near)], np.zeros(lattice.count, dtype=bool)
        stops[shared] = is_target(near)
        if falls is not None:
            out = np.flatnonzero(void & (lookup(falls, pack(own)) < 0))
            stops[out], twin[out] = True, coarse.find(coarse.column_at(own[out]), lattice.floor[out])
        if not (fine.members(fine.flood(fine.marks(roots))) & stops).any():
            return []
        search = Search(fine, fine.moves)
        yield from search.run(roots, stops=stops)
        ends = np.flatnonzero(stops & (search.parent >= 0))
        ends = ends[np.argsort(search.depth[ends], kind="stable")]
        origin = search.parent[ends]
        while (origin != search.parent[origin]).any():
            origin = search.parent[origin]
        regions = np.where(void[ends], -1, graph.region[twin[ends]])
        keys = np.column_stack([own[origin] // 4, graph.region[twin[origin]], regions])
        firsts = np.sort(np.unique(keys, axis=0, return_index=True)[1])
        return [Crossing(int(twin[origin[k]]), int(twin[ends[k]]), search.route(int(ends[k]))) for k in firsts]

    def open(self, crossings: list[Crossing]) -> None:
        """Make these moves of the graph."""
        graph = self._graph
        source, target = np.array([each[:2] for each in crossings]).T if crossings else (NO_NODES, NO_NODES)
        graph.add_moves(Moves.of(source, target, How.PASSAGE, len(graph.routes) + np.arange(len(crossings))))
        graph.routes += [each.route for each in crossings]
