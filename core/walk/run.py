"""A whole walk: flood from the starts, look closer where the columns may have missed a way, and say what is wrong."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Bools, Floats, Ints, components, groups
from ..base.messages import Message
from ..tasks import Task, Work, paced
from ..world import World
from . import floors, near_misses
from .graph import MAX_AREA, Graph
from .ground import Ground
from .lattice import Lattice, dilated, lookup, pack, square, unpack
from .moves import NO_NODES, How, is_wedged, jumps
from .passages import Chooser, Gap, Passages
from .player import Player, WalkError
from .routes import Search, are_clear, straightened

_CELLS_PER_RADIUS, _SIDE = 3, 32
_FLOOR_STAGE = "Finding the floor"
_WALK_STAGE = "Walking"
_TRAP_STAGE = "Looking for traps"
_NEAR_MISS_STAGE = "Looking for near misses"
_PATH_STAGE = "Tracing paths"
_AREA_STAGE = "Measuring the floor"
_NO_FLOOR = Message("There is no floor to walk on: no face is level enough, with room above it for the player.")
# In nodes. The rim of a larger trap is looked at closely only where the thin capsule gets out, and only a nook
# is covered with the finest columns.
_MAX_RIM, _MAX_NOOK = 400, 24


@dataclass(frozen=True, eq=False, kw_only=True)
class Fault:
    """Points are in the world, and those of the player are its feet."""

    kind: Literal["fall", "trap", "unreachable", "blocked"]
    point: Floats
    body: int = -1  # The one underfoot or in the way.
    goal: int = -1  # The one that is unreachable.
    length: float | None = None
    area: float | None = None
    reason: str | None = None
    measured: float | None = None
    needed: float | None = None
    path: Floats | None = None  # (k, 3) From a start to where the player falls, sticks or is stopped.
    lines: Floats = field(default_factory=lambda: np.zeros((0, 2, 3)))  # The edge, or the measurement.
    floor: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))  # The floor that is a trap, or is cut off.


@dataclass(eq=False)
class Walk:
    faults: list[Fault] = field(default_factory=list)
    bad_starts: dict[int, str] = field(default_factory=dict)  # Why each could not be used.
    undecided: list[tuple[int, Floats, str]] = field(default_factory=list)  # A body, a point, and what is in doubt.
    starts: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # Where the walk began, on the floor.
    reached_area: float = 0.0
    unreached_area: float = 0.0
    surveyed: bool = True  # The floor that is not reached was measured over the whole level.
    reached: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))  # Triangles just above the floor.
    unreached: Floats = field(default_factory=lambda: np.zeros((0, 3, 3)))


def walk(
    world: World, player: Player, starts: ArrayLike = (), goals: ArrayLike = (), *, mask: ArrayLike | None = None
) -> Task[Walk]:
    """Walk from the starts, (n, 3), or with none from the largest connected floor, on the bodies in `mask`."""
    points = [
        validation.rows(name, value, (3,)) if np.size(value) else np.zeros((0, 3))
        for name, value in (("starts", starts), ("goals", goals))
    ]
    solid = world.enabled & np.asarray(True if mask is None else mask, dtype=bool)
    if not solid.any():
        raise WalkError(_NO_FLOOR)
    ground = Ground(world, solid)
    walker = _Walker(ground, player)
    yield from paced(walker.place(*map(ground.from_world, points)), _FLOOR_STAGE, 0, 0.05)
    if len(walker.starts):
        yield from paced(walker.reach(), _WALK_STAGE, 0.05, 0.6)
        yield from paced(walker.find_traps(), _TRAP_STAGE, 0.6, 0.7)
        yield from paced(walker.find_near_misses(), _NEAR_MISS_STAGE, 0.7, 0.85)
        walker.find_falls()
        walker.find_lost_goals()
        yield from paced(walker.trace(), _PATH_STAGE, 0.85, 0.92)
        yield from paced(walker.survey(), _AREA_STAGE, 0.92, 1)
    return walker.result


class _Walker:
    def __init__(self, ground: Ground, player: Player) -> None:
        self.ground, self.player, self.result = ground, player, Walk()
        self.lattice = Lattice(ground, player.radius / _CELLS_PER_RADIUS, _SIDE, player.radius, player.least_height)
        self.graph = Graph(self.lattice, player)
        self.passages = Passages(self.graph)
        self.starts = self.goal_nodes = NO_NODES
        self.goals: list[tuple[Floats, Ints]] = []
        self.reached: Bools = np.zeros(0, dtype=bool)
        self.gaps: list[Gap] = []
        self.found: list[
            tuple[Fault, int]
        ] = []  # In the ground's frame, each with the node where its path begins or ends.

    def place(self, starts: Floats, goals: Floats) -> Work[None]:
        """Drop the starts and the goals to the floor."""
        lattice, ground, player = self.lattice, self.ground, self.player
        nodes = yield from _dropped(self.graph, np.concatenate([starts, goals]))
        self.goals = list(zip(goals, nodes[len(starts) :], strict=True))
        self.goal_nodes = np.concatenate([NO_NODES, *nodes[len(starts) :]])
        for number, (point, own) in enumerate(zip(starts, nodes, strict=False)):
            if ground.solid_at(point[None] + (0, 0, player.height / 2))[0] >= 0:
                self.result.bad_starts[number] = Message("the start is inside something")
            elif not len(own):
                self.result.bad_starts[number] = Message(
                    "the player does not fit at the start, or has no floor below it"
                )
            else:
                self.starts = np.append(self.starts, own[0])
        if not len(starts):
            self.starts = yield from self._largest_floor()
        elif not self.graph.floor_areas(np.flatnonzero(self.lattice.on_face)).any():
            yield from self._require_floor()
        if len(self.starts) and np.prod(ground.high[:2] - ground.low[:2]) > MAX_AREA * player.radius**2:
            # Sparse columns soon show a level that is far too large, and no wall slips between them.
            sparse = floors.sparse_graph(lattice, replace(player, jump=0), 5, _SIDE)
            roots = yield from _dropped(sparse, lattice.feet(self.starts))
            yield from sparse.explore(sparse.marks(np.concatenate(roots)))
        self.result.starts = ground.to_world(lattice.feet(self.starts))

    def _require_floor(self) -> Work[None]:
        sparse = floors.sparse_graph(self.lattice, self.player, 4, _SIDE)
        tiles, whole = floors.level_tiles(sparse.lattice, (self.ground.low + self.ground.high) / 2, 20)
        yield from sparse.add(tiles, limited=False)
        if whole and not sparse.floor_areas(floors.standing(sparse)).any():
            raise WalkError(_NO_FLOOR)

    def _largest_floor(self) -> Work[Ints]:
        graph, lattice = self.graph, self.lattice
        tiles, whole = floors.level_tiles(lattice, self.ground.low, 1000)
        most = MAX_AREA * self.player.radius**2
        if not whole or len(tiles) * (_SIDE * lattice.cell) ** 2 > most:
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
            raise WalkError(_NO_FLOOR)
        # Moves that stay within a step can be walked back.
        moves = graph.moves[lattice.stands(graph.moves.source, self.player)]
        moves = moves[lattice.contact[moves.source] - lattice.contact[moves.target] <= self.player.step + lattice.cell]
        moves = moves[lattice.stands(moves.target, self.player)]
        labels = components(lattice.count, graph.region[moves.source], graph.region[moves.target])[graph.region[nodes]]
        nodes = nodes[labels == np.bincount(labels, areas).argmax()]
        nodes = nodes[graph.region[nodes] == np.bincount(graph.region[nodes]).argmax()]
        return np.array([nodes[_most_central(lattice.feet(nodes))]])

    def reach(self) -> Work[None]:
        graph, passages = self.graph, self.passages
        marks, seen = graph.marks(self.starts), np.zeros(0, dtype=bool)
        while True:
            self.reached = marks = yield from graph.explore(marks)
            fresh = graph.border[(marks & ~graph.padded(seen))[graph.region[graph.border]]]
            seen, is_reached = marks, graph.chooser(marks)
            if not len(fresh):
                return

            def is_new(nodes: Ints, is_reached: Chooser = is_reached) -> Bools:
                return ~is_reached(nodes) & graph.is_room(nodes, self.goal_nodes)

            falls = self._around_falls()
            gaps = yield from passages.gaps(fresh, is_reached, is_new, falls)
            passages.open((yield from passages.cross(gaps, self.player.radius, is_reached, is_new, falls)))
            self.gaps += gaps

    def _falls(self) -> Ints:
        """The moves by which the player leaves the level."""
        graph, moves = self.graph, self.graph.moves
        return np.flatnonzero(self.lattice.is_void(moves.target) & graph.chooser(self.reached)(moves.source))

    def _around_falls(self) -> Ints:
        return pack(dilated(self.lattice.cells(self.graph.moves.target[self._falls()]), _CELLS_PER_RADIUS + 1))

    def _stuck(self) -> Bools:
        graph = self.graph
        exits = np.concatenate([self.starts, self.goal_nodes, graph.moves.target[self._falls()]])
        return graph.stuck(self.reached, exits)

    def _free(self) -> Work[Bools]:
        """Look ever more closely for ways out of what seem to be traps. Returns those that remain."""
        graph, lattice, passages, player = self.graph, self.lattice, self.passages, self.player
        tried: set[tuple[int, int, int]] = set()
        effort = 0
        while (stuck := self._stuck()).any() and effort < 4:
            rim, ways = graph.border[graph.chooser(stuck)(graph.border)], []
            # A way out counts from where the player comes to rest, not from the slide that leads in.
            sliding = rim[~lattice.stands(rim, player) & ~is_wedged(lattice, player, rim)]
            is_stuck = graph.chooser(stuck & ~graph.marks(sliding))
            is_free = graph.chooser(graph.padded(self.reached) & ~stuck)
            traps = [rim[own] for _, own in groups(graph.clusters(stuck)[graph.region[rim]])]
            traps = [own for own in traps if (effort, own[0], len(own)) not in tried]
            tried |= {(effort, own[0], len(own)) for own in traps}
            if effort == 0 and player.jump:
                small = np.concatenate([NO_NODES, *(own for own in traps if len(own) <= _MAX_RIM)])
                out = yield from jumps(lattice, player, small, graph.links, everywhere=True)
                graph.add_moves(out[graph.chooser(self.reached)(out.target)])
            elif effort == 1:
                nodes = np.concatenate([NO_NODES, *traps])
                gaps = yield from passages.gaps(nodes[is_stuck(nodes)], is_stuck, is_free, None)
                ways = yield from passages.cross(gaps, player.radius, is_stuck, is_free, None)
            elif effort > 1:
                factor, most = (3, _MAX_RIM) if effort == 2 else (passages.finest, _MAX_NOOK)
                gaps = [
                    Gap(dilated(lattice.cells(own), 1), lattice.floor[own], -1) for own in traps if len(own) <= most
                ]
                ways = yield from passages.search(gaps, player, factor, is_stuck, is_free, None)
            passages.open(ways)
            effort = 1 if ways else effort + 1
        return stuck

    def find_traps(self) -> Work[None]:
        graph, lattice, is_reached = self.graph, self.lattice, self.graph.chooser(self.reached)
        footprint = np.pi * self.player.radius**2
        pockets = yield from self.passages.pockets(is_reached, lambda nodes: graph.is_room(nodes, self.goal_nodes))
        for source, route, body, area in pockets:
            self.found.append(
                (Fault(kind="trap", point=route[-1], body=body, area=max(area, footprint), path=route), source)
            )
        stuck = yield from self._free()
        stuck = graph.padded(stuck)
        nodes = np.flatnonzero(graph.members(stuck))
        for own in _nearby(lattice, nodes, graph.clusters(stuck)[graph.region[nodes]]):
            areas = graph.floor_areas(own)
            bottom = (
                own[areas > 0] if areas.any() else own[lattice.floor[own] <= lattice.floor[own].min() + lattice.cell]
            )
            node = int(bottom[_most_central(lattice.feet(bottom))])
            area = max(float(areas.sum()), footprint)
            point, floor = lattice.feet(np.array(node)), floors.tint(lattice, own)
            self.found.append(
                (Fault(kind="trap", point=point, body=int(lattice.body[node]), area=area, floor=floor), node)
            )
            yield

    def find_near_misses(self) -> Work[None]:
        graph, goals = self.graph, self.goal_nodes
        # A goal that is reached on one of its nodes is not cut off by way of another.
        is_reached = graph.chooser(self.reached)
        goals = np.concatenate([NO_NODES, *(nodes for _, nodes in self.goals if not is_reached(nodes).any())])
        misses = yield from near_misses.too_narrow(graph, self.passages, self.gaps, self.reached, goals)
        for reason, better in near_misses.better_players(self.player).items():
            misses += yield from near_misses.on_foot(graph, self.reached, goals, reason, better)
        kept: list[near_misses.NearMiss] = []
        for miss in sorted(misses, key=lambda miss: abs(miss.measured / miss.needed - 1)):
            if miss.reason == "narrow" and miss.measured >= miss.needed:
                self._doubt(miss.body, miss.point, Message("a gap leaves the player less than 1 cm on each side"))
            elif not any(np.isin(miss.beyond, other.beyond).mean() > 0.5 for other in kept):
                kept.append(miss)
                fault = Fault(
                    kind="blocked",
                    point=miss.point,
                    body=miss.body,
                    area=miss.area,
                    reason=miss.reason,
                    measured=miss.measured,
                    needed=miss.needed,
                    lines=miss.line,
                    floor=floors.tint(self.lattice, miss.beyond[self.lattice.stands(miss.beyond, self.player)]),
                )
                self.found.append((fault, miss.node))
            yield
        for gap in self.passages.skipped:
            point = np.append(gap.cells[0] * self.lattice.cell, gap.heights[0])
            self._doubt(self.ground.nearest_body(point), point, Message("a tight passage is too long to follow"))

    def find_falls(self) -> None:
        lattice, moves = self.lattice, self.graph.moves[self._falls()]
        moves = moves[np.argsort(moves.how, kind="stable")]  # So that a stretch is shown where one can walk off it.
        cells, edge = lattice.cells(moves.target), lattice.feet(moves.source)
        edge[:, 2] = lattice.contact[moves.source]
        for row in np.flatnonzero(moves.how == How.PASSAGE).tolist():
            edge[row] = self.graph.routes[moves.heading[row]][-2] + (0, 0, self.player.radius)
        for _, rows in groups(_touching(np.column_stack([cells // _CELLS_PER_RADIUS, 0 * cells[:, 0]]))):
            rows = rows[moves.how[rows] == moves.how[rows[0]]]
            ways = np.sign(cells[rows] - lattice.cells(moves.source[rows])) * (moves.how[rows[0]] == How.WALK)
            # Each column counts once from each side, from however many storeys it is entered.
            once = np.unique(np.column_stack([cells[rows], ways]), axis=0, return_index=True)[1]
            rows, ways = rows[once], ways[once]
            block = np.unique(pack(cells[rows] // 6), return_inverse=True)[1]
            length = np.hypot(*(np.bincount(block, np.abs(way)) for way in ways.T)).sum() * lattice.cell
            half = np.column_stack([-ways[:, 1], ways[:, 0], 0 * ways[:, 0]]) * (lattice.cell / 2)
            middle = edge[rows] + np.column_stack([ways, 0 * ways[:, 0]]) * (lattice.cell / 2)
            row = rows[_most_central(edge[rows])]
            fault = Fault(
                kind="fall",
                point=edge[row],
                body=int(lattice.body[moves.source[row]]),
                length=max(float(length), lattice.cell),
                lines=np.stack([middle - half, middle + half], axis=1),
            )
            self.found.append((fault, int(moves.target[row])))

    def find_lost_goals(self) -> None:
        graph, lattice = self.graph, self.lattice
        is_reached, edge = graph.chooser(self.reached), graph.border
        edge = edge[is_reached(edge) & lattice.stands(edge, self.player)]
        passed, places = np.concatenate([np.zeros((0, 3)), *graph.routes]), lattice.feet(edge)
        for number, (point, nodes) in enumerate(self.goals):
            if not is_reached(nodes).any() and not (np.linalg.norm(passed - point, axis=1) <= lattice.radius).any():
                nearest = (
                    int(edge[np.square(places - point).sum(axis=1).argmin()]) if len(edge) else int(self.starts[0])
                )
                self.found.append((Fault(kind="unreachable", point=point, goal=number), nearest))

    def trace(self) -> Work[None]:
        """Give each fault its path, if real casts bear that out."""
        graph, lattice, ground = self.graph, self.lattice, self.ground
        ends = np.array([node for _, node in self.found], dtype=np.intp)
        search = Search(graph, graph.moves[graph.chooser(self.reached)(graph.moves.source)])
        yield from search.run(self.starts, ends)
        routes = []
        for fault, node in self.found:
            routes.append(np.concatenate([search.route(node), *([] if fault.path is None else [fault.path[1:]])]))
            yield
        paths = yield from straightened(lattice, self.player, routes)
        clear = yield from are_clear(lattice, self.player, paths)
        for row in np.flatnonzero(~clear).tolist():
            paths[row], (clear[row],) = routes[row], (yield from are_clear(lattice, self.player, [routes[row]]))
        for (fault, _), path, sound in zip(self.found, paths, clear, strict=True):
            if sound or fault.kind == "unreachable":
                point, lines = ground.to_world(fault.point), ground.to_world(fault.lines)
                shown = ground.to_world(path) if sound else None
                self.result.faults.append(replace(fault, point=point, lines=lines, path=shown))
            else:
                self._doubt(
                    fault.body,
                    fault.point,
                    Message("casts of the capsule do not confirm the way to a {kind}", kind=fault.kind),
                )

    def survey(self) -> Work[None]:
        graph, lattice, result = self.graph, self.lattice, self.result
        nodes = floors.standing(graph, graph.members(self.reached))
        result.reached_area = len(nodes) * lattice.cell**2
        result.reached = floors.tint(lattice, floors.over_floor(graph, nodes))
        yield
        around = lattice.feet(self.starts[0])
        result.unreached_area, result.unreached, result.surveyed = yield from floors.unreached(
            graph, self.reached, around
        )

    def _doubt(self, body: int, point: Floats, what: str) -> None:
        self.result.undecided.append((body, self.ground.to_world(point), what))


def _dropped(graph: Graph, points: Floats) -> Work[list[Ints]]:
    """For each point, the nodes on the floor below it, nearest first. It may be as near a wall as it likes."""
    lattice, player, found = graph.lattice, graph.player, []
    around = square(round(player.radius / lattice.cell) + 1)
    inside = ((points >= lattice.ground.low - 2 * player.radius) & (points <= lattice.ground.high + 2 * player.radius))[
        :, :2
    ].all(axis=1)
    cells = np.rint(points[:, None, :2] * inside[:, None, None] / lattice.cell).astype(np.intp) + around
    yield from graph.add(unpack(np.unique(pack(cells[inside] // lattice.side))))
    for point, own, within in zip(points, cells, inside, strict=True):
        away = np.linalg.norm(own * lattice.cell - point[:2], axis=1)
        rows = np.argsort(away)[: int((away <= player.radius + lattice.cell).sum()) * within]
        nodes = lattice.find(lattice.column_at(own[rows]), np.full(len(rows), point[2] + player.radius))
        free = lattice.fits(nodes, player) & (lattice.top(nodes, player) + player.height >= point[2])
        nodes, away = nodes[free], away[rows[free]]
        if len(nodes) and not lattice.is_void(nodes[:1])[0]:
            level = np.abs(lattice.floor[nodes] - lattice.floor[nodes[0]]) <= player.radius
            found.append(nodes[level & (away <= away[0] + 1.1 * lattice.cell)])
        else:
            found.append(NO_NODES)
        yield
    return found


def _most_central(points: Floats) -> int:
    return int(np.square(points - points.mean(axis=0)).sum(axis=1).round(6).argmin())


def _touching(blocks: Ints, labels: Ints | None = None) -> Ints:
    """A label for each block, (n, 3), that it shares with its 26 neighbours and with those of the same `labels`."""
    blocks = blocks - blocks.min(axis=0, initial=1 << 40) + 1
    strides = np.cumprod([1, *(blocks.max(axis=0, initial=0)[:2] + 2)])
    keys, number = np.unique(blocks @ strides, return_inverse=True)
    others = lookup(keys, keys[:, None] + (np.indices((3, 3, 3)).reshape(3, -1).T[:13] - 1) @ strides)
    first, side = np.nonzero(others >= 0)
    second = others[first, side]
    if labels is not None:
        _, one, same = np.unique(labels, return_index=True, return_inverse=True)
        first, second = np.append(first, number), np.append(second, number[one[same]])
    return components(len(keys), first, second)[number]


def _nearby(lattice: Lattice, nodes: Ints, labels: Ints) -> list[Ints]:
    """These nodes in groups: those with one label, and those within about a radius of each other."""
    blocks = np.floor(lattice.feet(nodes) / lattice.radius).astype(np.intp)
    return [nodes[own] for _, own in groups(_touching(blocks, labels))]
