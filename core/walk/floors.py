"""Floors as areas and as triangles to draw: the one that is reached, and the one that is not."""

import math

import numpy as np

from ..base.arrays import Bools, Floats, Ints, argmax_by_group, chunks, run_starts
from ..tasks import Work
from .graph import Graph
from .lattice import Lattice
from .moves import How
from .player import Player

_MAX_DRAWN = 250_000  # Nodes. Of more, only every second or third column is drawn.
_SPARSE = 4  # How much farther apart the columns are where the player does not come.
_OUTERMOST = 0.87  # The upward part of the normal, where an edge is half a radius from the axis.
_MAX_SURVEYED = 80  # Tiles along each side.


def tint(lattice: Lattice, nodes: Ints) -> Floats:
    """Level rectangles just above these nodes' floors, as triangles in the world, (n, 3, 3)."""
    stride, cells = max(1, math.ceil(math.sqrt(len(nodes) / _MAX_DRAWN))), lattice.cells(nodes)
    rows = np.flatnonzero(~(cells % stride).any(axis=1))
    if not len(rows):
        return np.zeros((0, 3, 3))
    rise = lattice.radius / 10
    (i, j), z = cells[rows].T // stride, np.ceil(lattice.floor[nodes[rows]] / rise + 0.37).astype(np.intp)
    # Join cells into strips along y, and equal strips into rectangles along x.
    boxes = np.array([z, i, i, j, j])
    for keys, low, high in ((0, 1), 3, 4), ((0, 3, 4), 1, 2):
        boxes = boxes[:, np.lexsort(boxes[[low, *keys]])]
        apart = np.diff(boxes[list(keys)]).any(axis=0) | (boxes[low, 1:] != boxes[high, :-1] + 1)
        firsts = run_starts(np.append(0, np.cumsum(apart)))
        ends, boxes = np.maximum.reduceat(boxes[high], firsts), boxes[:, firsts]
        boxes[high] = ends
    x0, x1, y0, y1 = (boxes[1:] + np.array([[-0.5], [0.5], [-0.5], [0.5]])) * (stride * lattice.cell)
    height = boxes[0] * rise
    corners = np.array([(x0, y0, height), (x1, y0, height), (x1, y1, height), (x0, y1, height)]).transpose(2, 0, 1)
    return lattice.ground.to_world(corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)).reshape(-1, 3, 3)


def over_floor(graph: Graph, nodes: Ints) -> Ints:
    """These nodes, less those where the capsule hangs out over a drop. Those on the edges of stairs stay."""
    lattice, hanging = graph.lattice, np.zeros(graph.lattice.count + 1, dtype=bool)
    edge = nodes[~lattice.on_face[nodes]]
    links = graph.links[:, edge]
    steps = np.bincount(graph.moves.source[graph.moves.how == How.STEP], minlength=lattice.count)[edge]
    hanging[edge] = ((links < 0).sum(axis=0) > steps) & (lattice.contact_up(edge) < _OUTERMOST)
    lower = lattice.floor[links] < lattice.floor[edge] - lattice.cell / 20
    for _ in range(round(lattice.radius / lattice.cell)):
        hanging[edge] |= (hanging[links] & lower).any(axis=0)
    kept: Ints = nodes[~hanging[nodes]]
    return kept


def in_the_open(graph: Graph, nodes: Ints) -> Work[Bools]:
    """Whether each node is outside every solid, going by one node of its region."""
    lattice = graph.lattice
    names, number = np.unique(graph.region[nodes], return_inverse=True)
    probes = nodes[argmax_by_group(number, -lattice.ceiling[nodes].clip(max=1e30), len(names))]
    covered, outside = np.flatnonzero(lattice.ceiling[probes] < np.inf), np.ones(len(names), dtype=bool)
    for part in chunks(len(covered), 200):
        centres = lattice.feet(probes[covered[part]]) + np.array([0, 0, lattice.height / 2])
        outside[covered[part]] = lattice.ground.solid_at(centres) < 0
        yield
    return outside[number]


def standing(graph: Graph, chosen: Bools | None = None) -> Ints:
    """The nodes that the player can stand on, of those that are chosen."""
    nodes = np.flatnonzero(graph.lattice.up[: graph.lattice.count] >= graph.player.least_up)
    nodes = nodes if chosen is None else nodes[chosen[nodes]]
    return nodes[graph.lattice.fits(nodes, graph.player)]


def level_tiles(lattice: Lattice, around: Floats, most: int) -> tuple[Ints, bool]:
    """The tiles under the bodies' boxes, in a square of at most so many a side, and whether they are all."""
    size = lattice.side * lattice.cell
    low, high = (np.floor(end[:2] / size) for end in (lattice.ground.low, lattice.ground.high))
    first = np.maximum(low, np.minimum(around[:2] // size - most // 2, high + 1 - most))
    counts = np.minimum(high + 1 - first, most).astype(np.intp)
    ends = np.floor((lattice.ground.boxes[..., :2] + np.array([[[-1]], [[1]]]) * lattice.radius) / size) - first
    ends = np.clip(ends + np.array([[[0]], [[1]]]), 0, counts).astype(np.intp)
    cover = np.zeros(counts + 1, np.intp)  # Each box as its corners, which two running sums fill in.
    for x, y in np.ndindex(2, 2):
        np.add.at(cover, (ends[x, :, 0], ends[y, :, 1]), 1 if x == y else -1)
    tiles = np.argwhere(cover.cumsum(axis=0).cumsum(axis=1) > 0) + first.astype(np.intp)
    return tiles, bool((high + 1 - low <= most).all())


def unreached(graph: Graph, reached: Bools, around: Floats) -> Work[tuple[float, Floats, bool]]:
    """The area and the triangles of the floor that is not reached, and whether all the level was looked at."""
    lattice, player = graph.lattice, graph.player
    tiles, whole = level_tiles(lattice, around, _MAX_SURVEYED)
    rest = sparse_graph(lattice, player, _SPARSE, lattice.side // _SPARSE)
    yield from rest.add(tiles[lattice.tile_at(tiles) < 0], limited=False)
    area, triangles = 0.0, []
    for each, nodes in (graph, standing(graph, ~graph.members(reached))), (rest, standing(rest)):
        # Specks, such as the tops of posts, are no floor to anyone.
        nodes = nodes[each.size[each.region[nodes]] * each.lattice.cell**2 >= player.radius**2]
        nodes = nodes[(yield from in_the_open(each, nodes))]
        area += len(nodes) * each.lattice.cell**2
        triangles.append(tint(each.lattice, over_floor(each, nodes)))
        yield
    return area, np.concatenate(triangles), whole


def sparse_graph(lattice: Lattice, player: Player, factor: int, side: int) -> Graph:
    return Graph(Lattice(lattice.ground, lattice.cell * factor, side, player.radius, player.height), player)
