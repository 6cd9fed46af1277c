"""A whole walk: flood from the starts, find what is wrong, and confirm each fault by a path to it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..base import validation
from ..base.arrays import Floats
from ..base.messages import Message
from ..tasks import Task, Work, paced
from ..world import World
from . import floors
from .falls import find_falls
from .graph import Graph
from .ground import Ground
from .lattice import CELLS_PER_RADIUS, SIDE, Lattice
from .near_misses import find_near_misses
from .player import Player, WalkError
from .reach import Reach
from .results import Candidate, Fault, Walk
from .routes import Search, are_clear, straightened
from .starts import NO_FLOOR, dropped, place_starts
from .traps import find_traps

_FLOOR_STAGE = "Finding the floor"
_WALK_STAGE = "Walking"
_TRAP_STAGE = "Looking for traps"
_NEAR_MISS_STAGE = "Looking for near misses"
_PATH_STAGE = "Tracing paths"
_AREA_STAGE = "Measuring the floor"


def walk(
    world: World, player: Player, starts: ArrayLike = (), goals: ArrayLike = (), *, mask: ArrayLike | None = None
) -> Task[Walk]:
    """Walk from the starts, (n, 3), or with none from the largest connected floor, on the bodies in `mask`."""
    start_points, goal_points = (
        validation.rows(name, value, (3,)) if np.size(value) else np.zeros((0, 3))
        for name, value in (("starts", starts), ("goals", goals))
    )
    solid = world.enabled & np.asarray(True if mask is None else mask, dtype=bool)
    if not solid.any():
        raise WalkError(NO_FLOOR)
    ground = Ground(world, solid)
    lattice = Lattice(ground, player.radius / CELLS_PER_RADIUS, SIDE, player.radius, player.least_height)
    graph, goal_points = Graph(lattice, player), ground.from_world(goal_points)
    goal_nodes = yield from paced(dropped(graph, goal_points), _FLOOR_STAGE, 0, 0.02)
    roots, bad = yield from paced(place_starts(graph, ground.from_world(start_points)), _FLOOR_STAGE, 0.02, 0.05)
    result = Walk(bad_starts=bad, starts=ground.to_world(lattice.feet(roots)))
    if len(roots):
        reach = Reach(graph, roots, goal_nodes)
        yield from paced(reach.flood(), _WALK_STAGE, 0.05, 0.6)
        found = yield from paced(find_traps(reach), _TRAP_STAGE, 0.6, 0.7)
        found += yield from paced(find_near_misses(reach), _NEAR_MISS_STAGE, 0.7, 0.85)
        found += [*find_falls(reach), *_lost_goals(reach, goal_points)]
        result.faults = yield from paced(_confirmed(reach, found), _PATH_STAGE, 0.85, 0.92)
        for gap in reach.passages.skipped:
            point = np.append(gap.cells[0] * lattice.cell, gap.heights[0])
            reach.doubts.append((ground.nearest_body(point), point, Message("a tight passage is too long to follow")))
        result.undecided = [(body, ground.to_world(point), what) for body, point, what in reach.doubts]
        yield from paced(_measure(reach, result), _AREA_STAGE, 0.92, 1)
    return result


def _lost_goals(reach: Reach, points: Floats) -> Iterator[Candidate]:
    """Each goal that is not reached, with the node that is nearest to it."""
    graph, lattice = reach.graph, reach.graph.lattice
    edge = graph.border[reach.holds(graph.border) & lattice.stands(graph.border, graph.player)]
    edge = edge if len(edge) else reach.starts
    # A goal in a tight passage has no node.
    passed, places = np.concatenate([np.zeros((0, 3)), *graph.routes]), lattice.feet(edge)
    for number, (point, nodes) in enumerate(zip(points, reach.goals, strict=True)):
        if not reach.holds(nodes).any() and not (np.linalg.norm(passed - point, axis=1) <= lattice.radius).any():
            nearest = edge[np.square(places - point).sum(axis=1).argmin()]
            yield Candidate(Fault(kind="unreachable", point=point, goal=number), int(nearest))


def _confirmed(reach: Reach, found: list[Candidate]) -> Work[list[Fault]]:
    """The faults in the world, each with its path. One whose path real casts do not bear out becomes a doubt."""
    graph, lattice, ground = reach.graph, reach.graph.lattice, reach.graph.lattice.ground
    search = Search(graph, graph.moves[reach.holds(graph.moves.source)])
    yield from search.run(reach.starts, np.array([node for _, node in found], dtype=np.intp))
    routes, faults = [], []
    for fault, node in found:
        routes.append(np.concatenate([search.route(node), *([] if fault.path is None else [fault.path[1:]])]))
        yield
    paths = yield from straightened(lattice, graph.player, routes)
    clear = yield from are_clear(lattice, graph.player, paths)
    for row in np.flatnonzero(~clear).tolist():
        paths[row], (clear[row],) = routes[row], (yield from are_clear(lattice, graph.player, [routes[row]]))
    for (fault, _), path, sound in zip(found, paths, clear, strict=True):
        if sound or fault.kind == "unreachable":
            point, lines = ground.to_world(fault.point), ground.to_world(fault.lines)
            faults.append(replace(fault, point=point, lines=lines, path=ground.to_world(path) if sound else None))
        else:
            doubt = Message("casts of the capsule do not confirm the way to a {kind}", kind=fault.kind)
            reach.doubts.append((fault.body, fault.point, doubt))
    return faults


def _measure(reach: Reach, result: Walk) -> Work[None]:
    graph, lattice = reach.graph, reach.graph.lattice
    nodes = floors.standing(graph, graph.members(reach.marks))
    result.reached_area = len(nodes) * lattice.cell**2
    result.reached = floors.tint(lattice, floors.over_floor(graph, nodes))
    yield
    unreached = yield from floors.unreached(graph, reach.marks, lattice.feet(reach.starts[0]))
    result.unreached_area, result.unreached, result.surveyed = unreached
