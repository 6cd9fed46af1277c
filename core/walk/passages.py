"""Ways that lie between the columns: a thinner capsule shows where one may be, and finer columns decide."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, mask_of
from ..tasks import Work
from .graph import Chooser, Graph
from .lattice import HALF_DIAGONAL, ROUNDING, WAYS, Lattice, dilated, lookup, pack, with_room
from .moves import NO_NODES, How, Moves, walks
from .player import NEAR_MISS, Player
from .routes import Search

THIRD = 3  # Columns that are closer by this factor rule most gaps out, before the finest decide.
_FINEST = 0.0135  # Metres. A band 2 cm wide holds a chain of such cells at any angle.
_MAX_COLUMNS = 600_000  # In one finer lattice.
_SIDE = 9
_AHEAD = 8  # Cells that are built ahead of the thin capsule: farther than it steps.
_MARGIN = 2  # Cells around a gap.


class Gap(NamedTuple):
    """A place to look at more closely."""

    cells: Ints  # (k, 2)
    heights: Floats  # (k,) Of the feet.
    target: int = -1  # The node that it may lead to.


class Crossing(NamedTuple):
    source: int
    target: int
    route: Floats


def thinner(player: Player, radius: float, cell: float) -> Player:
    """One that fits on a column of this lattice wherever a player of this radius fits between them."""
    slack = HALF_DIAGONAL * cell
    return replace(player, radius=radius - slack, height=player.height - slack)


class Passages:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._player, lattice, player = graph, graph.player, graph.lattice, graph.player
        self._thin = thinner(player, player.radius * (1 - NEAR_MISS), lattice.cell)
        self.hints = Lattice(lattice.ground, lattice.cell, lattice.side // 2, self._thin.radius, self._thin.height)
        self.finest = max(THIRD, math.ceil(lattice.cell / _FINEST))
        self.drops: list[Ints] = [np.zeros((2, 0), np.intp)]  # Where it stood far below where it set out, and that.
        self.skipped: list[Gap] = []  # Those that were too long to decide.

    def with_step(self, step: float) -> "Passages":
        """These passages, on the same columns, for a player with another step."""
        other = copy(self)
        other._player, other._thin = replace(self._player, step=step), replace(self._thin, step=step)
        return other

    def gaps(self, sources: Ints, is_source: Chooser, is_target: Chooser, falls: Ints | None = None) -> Work[list[Gap]]:
        """Where the thin capsule gets from these nodes to a target, or into the void away from the cells in `falls`."""
        graph, hints, thin, lattice = self._graph, self.hints, self._thin, self._graph.lattice
        front = NO_NODES
        for _ in range(3):  # At a brink the thin capsule has fallen already, so it starts from farther back.
            yield from hints.add(lattice.cells(sources) // hints.side)
            own = hints.find(hints.column_at(lattice.cells(sources)), lattice.floor[sources] + ROUNDING)
            held = hints.floor[own] >= lattice.floor[sources] - lattice.radius
            front, sources = np.union1d(front, own[held]), np.unique(graph.links[:, sources[~held]])
            sources = sources[sources >= 0]
        parent = np.full(hints.count, -1, np.int32)
        parent[front], roots = front, front
        found: list[Gap] = []
        arrived: dict[int, int] = {}  # When the wave from each block of cells first came to something.
        seen: set[tuple[int, int]] = set()
        depth = 0
        while len(front):
            depth += 1
            step = walks(hints, thin, front)
            if step.unfinished.any():
                yield from hints.add(
                    (hints.cells(front[step.unfinished])[:, None] + _AHEAD * WAYS).reshape(-1, 2) // hints.side
                )
                step, parent = walks(hints, thin, front), with_room(parent, hints.count, -1)
            moves = step.all_moves(front)
            moves = moves[parent[moves.target] < 0]
            nodes, first = np.unique(moves.target, return_index=True)
            parent[nodes] = moves.source[first]
            roots = roots[np.searchsorted(front, parent[nodes])]
            origin = pack(hints.cells(roots) // 4)
            cells, void = hints.cells(nodes), hints.is_void(nodes)
            yield from graph.add(dilated(cells // lattice.side, 0))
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
            front, roots = nodes[onward], roots[onward]
            deep = hints.contact[roots] - hints.contact[front] > max(thin.step, thin.jump)
            self.drops.append(np.array([front, roots])[:, deep & hints.stands(front, thin)])
            yield
        return found

    def _gap(self, parent: Ints, node: int, target: int) -> Gap:
        nodes = [node]
        while (node := int(parent[node])) != nodes[-1]:
            nodes.append(node)
        chain = np.array(nodes)
        return Gap(self.hints.cells(chain), np.full(len(chain), self.hints.floor[chain].max()), target)

    def cross(
        self, gaps: list[Gap], is_source: Chooser, is_target: Chooser, falls: Ints | None = None
    ) -> Work[list[Crossing]]:
        """The ways through these gaps for the player."""
        player, cell = self._player, self._graph.lattice.cell
        hopes = yield from self.search(
            gaps, thinner(player, player.radius, cell / THIRD), THIRD, is_source, is_target, falls
        )
        cells = [np.rint(hope.route[:, :2] / cell).astype(np.intp) for hope in hopes]
        passed = np.unique(pack(dilated(np.concatenate([np.zeros((0, 2), np.intp), *cells]), 1)))
        gaps = [gap for gap in gaps if (lookup(passed, pack(gap.cells)) >= 0).mean() >= 0.5]
        return (yield from self.search(gaps, player, self.finest, is_source, is_target, falls))

    def search(
        self,
        gaps: list[Gap],
        player: Player,
        factor: int,
        is_source: Chooser,
        is_target: Chooser,
        falls: Ints | None = None,
    ) -> Work[list[Crossing]]:
        """Walk around these gaps on columns that are closer by `factor`."""
        graph, coarse, found = self._graph, self._graph.lattice, []
        for batch in self.batches(gaps, factor):
            fine, cells, twin = yield from self.patch(batch, player, factor)
            shared = np.flatnonzero(twin >= 0)
            roots, stops = shared[is_source(twin[shared])], mask_of(shared[is_target(twin[shared])], len(twin))
            void = fine.lattice.is_void(np.arange(len(twin)))
            if falls is not None:
                out = np.flatnonzero(void & (lookup(falls, pack(cells)) < 0))
                stops[out], twin[out] = True, coarse.find(coarse.column_at(cells[out]), fine.lattice.floor[out])
            ends = np.flatnonzero(fine.members((yield from fine.flood(fine.marks(roots)))) & stops)
            if not len(ends):
                continue
            search = Search(fine, fine.moves)
            yield from search.run(roots, stops=stops)
            ends = ends[search.parent[ends] >= 0]
            ends = ends[np.argsort(search.depth[ends], kind="stable")]
            origin, regions = search.roots_of(ends), np.where(void[ends], -1, graph.region[twin[ends]])
            keys = np.column_stack([cells[origin] // 4, graph.region[twin[origin]], regions])
            for k in np.sort(np.unique(keys, axis=0, return_index=True)[1]).tolist():
                found.append(Crossing(int(twin[origin[k]]), int(twin[ends[k]]), search.route(int(ends[k]))))
                yield
        return found

    def batches(self, gaps: list[Gap], factor: int) -> Iterator[list[Gap]]:
        batch: list[Gap] = []
        keys: set[int] = set()
        for gap in gaps:
            own = pack(dilated(gap.cells, _MARGIN)).tolist()
            if len(own) * factor**2 > 2 * _MAX_COLUMNS:
                self.skipped.append(gap)
                continue
            if len(keys) * factor**2 > _MAX_COLUMNS:
                yield batch
                batch, keys = [], set()
            batch.append(gap)
            keys.update(own)
        if batch:
            yield batch

    def patch(self, gaps: list[Gap], player: Player, factor: int) -> Work[tuple[Graph, Ints, Ints]]:
        """A finer graph around the gaps, and for each node its coarse cell, and the coarse node that it is or -1."""
        graph, coarse = self._graph, self._graph.lattice
        side, around = factor * max(1, _SIDE // factor), [dilated(gap.cells, _MARGIN) for gap in gaps]
        highest = np.repeat([gap.heights.max() + player.step + player.radius for gap in gaps], list(map(len, around)))
        fine = Graph(Lattice(coarse.ground, coarse.cell / factor, side, player.radius, player.height), player)
        yield from fine.add(np.concatenate(around) * factor // side, highest, limited=False)
        lattice, nodes = fine.lattice, np.arange(fine.lattice.count)
        cells, part = np.divmod(lattice.cells(nodes), factor)
        yield from graph.add(dilated(cells[~part.any(axis=1)] // coarse.side, 0))
        # Every `factor`th column is also one of the coarse lattice. A thinner capsule rests lower there.
        shared = np.flatnonzero(~part.any(axis=1) & ~lattice.is_void(nodes) & lattice.fits(nodes, player))
        floor, slack = lattice.floor[shared], min(4 * (coarse.radius - player.radius), coarse.radius)
        near = coarse.find(coarse.column_at(cells[shared]), floor + slack + 10 * ROUNDING)
        same = (coarse.floor[near] >= floor - 10 * ROUNDING) & coarse.fits(near, graph.player)
        twin = np.full(lattice.count, -1)
        twin[shared[same]] = near[same]
        return fine, cells, twin

    def open(self, crossings: list[Crossing]) -> None:
        """Make these moves of the graph."""
        graph = self._graph
        source, target = np.array([each[:2] for each in crossings]).T if crossings else (NO_NODES, NO_NODES)
        graph.add_moves(Moves.of(source, target, How.PASSAGE, len(graph.routes) + np.arange(len(crossings))))
        graph.routes += [each.route for each in crossings]
