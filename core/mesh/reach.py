"""Evidence from solids: points of one mesh that lie in the other's solid, by their distance to its surface."""

import numpy as np

from ..arrays import Bools, Floats, Ints, chunks, columns, numbered, winners
from ..tree import gathered
from ..vectors import turned
from .contacts import Close
from .flush import Pieces
from .pairs import Evidence, Pairs
from .placed import Placed
from .points import cast, first_hits, inside, nearest, nearest_among
from .search import box_test, descend, near_points

_PROBES_AT_ONCE = 50_000
# A ball of this many tolerances' radius is wider than the tolerance, yet fits in an overlap that is not much more.
_BALL = 0.6


def reach_of_contacts(pairs: Pairs, close: Close, evidence: Evidence) -> None:
    """Probe the corners and centres of a's triangles that go behind b's. This finds boxes slid into each other."""
    close = close[close.behind[0] & pairs.b.forest.solid[pairs.b.mesh[close.row]]]
    rows, points = probes_on(pairs.a, close.row, close.triangles[0])
    _probe(pairs, rows, points, evidence)


def reach_of_shells(pairs: Pairs, rows: Ints, evidence: Evidence) -> None:
    """Probe a point of each of a's shells. This finds a shell that is buried without touching anything."""
    rows = rows[pairs.b.forest.solid[pairs.b.mesh[rows]]]
    _probe(pairs, *shell_points(pairs.a, rows, pairs.b), evidence)


def reach_under_patches(pairs: Pairs, pieces: Pieces, evidence: Evidence) -> None:
    """Probe beneath flush faces. Two solids share the volume there, even if neither surface enters the other."""
    solid = pairs.a.forest.solid
    pieces = pieces[solid[pairs.a.mesh[pieces.row]] & solid[pairs.b.mesh[pieces.row]]]
    rows, tolerance = pieces.row, pairs.tolerance[pieces.row]
    centres = pieces.centre - pieces.normal * (_BALL * tolerance + pairs.flush[rows])
    held = np.ones(len(rows), dtype=bool)
    for side in pairs.a, pairs.b:
        held[held] = sunk(side, rows[held], centres[:, held], _BALL * tolerance[held])
    rows, centres = rows[held], centres[:, held]
    inward, best = -pieces.normal[:, held], winners(rows, pieces.area[held], len(pairs))
    rows, centres, inward = rows[best], centres[:, best], inward[:, best]
    # They share the volume down to where the first of them ends.
    depth = np.full(len(rows), np.inf)
    for side in pairs.a, pairs.b:
        exits = first_hits(cast(side, rows, centres, inward, depth), len(rows))
        depth[exits.ray] = exits.distance
    evidence.add(rows, np.where(np.isinf(depth), 0, depth) + _BALL * pairs.tolerance[rows] + pairs.flush[rows], centres)


def sunk(placed: Placed, rows: Ints, points: Floats, depth: Floats) -> Bools:
    """Whether each point is in its mesh's solid, and farther than `depth` from the surface."""
    deep = inside(placed, rows, points)
    deep[deep] = ~within(placed, rows[deep], points[:, deep], depth[deep])
    return deep


def within(placed: Placed, rows: Ints, points: Floats, radius: Floats) -> Bools:
    """Whether each point is within `radius` of its mesh's surface."""
    found = nearest_among(placed, rows, points, radius, near_points(placed, rows, points, radius))
    return np.isfinite(found.distance)


def probes_on(placed: Placed, rows: Ints, triangles: Ints) -> tuple[Ints, Floats]:
    """The corners and the centres of these triangles, each once in each row."""
    forest = placed.forest
    once = numbered(rows * forest.triangle_count + triangles)[0]
    rows, corners = rows[once], forest.corners.take(triangles[once], axis=1)
    corner_rows = np.tile(rows, 3)
    once = numbered(corner_rows * forest.vertex_count + corners.ravel())[0]
    points = [forest.vertices.take(corners.ravel()[once], axis=1), forest.vertices.take(corners, axis=1).mean(axis=1)]
    rows = np.concatenate([corner_rows[once], rows])
    return rows, placed.to_world(rows, np.hstack(points))


def shell_points(
    placed: Placed, rows: Ints, around: Placed | None = None, *, cavities: bool = False
) -> tuple[Ints, Floats]:
    """A point on each shell of these rows' meshes. With `around`, those outside its boxes may be left out.

    With `cavities`, only the closed shells that face inward.
    """
    forest = placed.forest
    firsts = forest.shell_first[: forest.shell_count]
    centres, edges = (placed if around is None else around)[rows].box()
    halves = np.abs(turned(placed.inverse.take(rows, axis=2), edges)).sum(axis=1)
    in_box = box_test(placed, rows, centres, halves)

    def shells_in(nodes: Ints) -> Ints:
        first, end = np.searchsorted(firsts, np.array(forest.span_of(nodes), dtype=firsts.dtype))
        return np.array([first, end - first])

    queries, nodes = gathered(
        descend(
            forest,
            placed.root[rows],
            lambda queries, nodes: in_box(queries, nodes) & (shells_in(nodes)[1] > 0),
            lambda _, nodes: shells_in(nodes)[1] == 1,
        ),
        2,
    )
    rows, shells = rows[queries], shells_in(nodes)[0]
    if cavities:
        rows, shells = columns(np.flatnonzero(forest.shell_volume[shells] < 0), rows, shells)
    return rows, placed.corners(rows, firsts[shells]).mean(axis=1)


def _probe(pairs: Pairs, rows: Ints, points: Floats, evidence: Evidence) -> None:
    for part in chunks(len(rows), _PROBES_AT_ONCE):
        own, places = rows[part], points[:, part]
        deep = np.flatnonzero(sunk(pairs.b, own, places, pairs.tolerance[own]))
        deep = deep[numbered(own[deep])[0]]  # One in a row is proof enough.
        evidence.add(own[deep], nearest(pairs.b, own[deep], places[:, deep]).distance, places[:, deep])
