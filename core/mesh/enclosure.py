"""Whether one mesh lies wholly in another's solid, and whether two are the same surface."""

import numpy as np

from ..arrays import Bools, Floats, Ints, columns, expand, marked, numbered, weighted_chunks
from ..vectors import dot, ratio
from .contacts import Contact
from .pairs import Pairs
from .placed import Placed
from .points import inside
from .reach import probes_on, shell_points, sunk, within
from .triangles import pick

_GLANCE = 12  # Vertices that are tried first; they settle nearly every pair that is not enclosed.
_TRIANGLES_AT_ONCE = 100_000
_BESIDE = 3  # In flush distances: how far in front of b a probe beside a seam is put.


def sample_triangles(placed: Placed, rows: Ints, most: int) -> tuple[Ints, Floats]:
    """Up to `most` triangles of each of these rows' meshes, spread over it: their rows, and their corners."""
    first, count = placed.forest.ranges[:, placed.mesh[rows]]
    taken = np.minimum(count, most)
    owner, step = expand(np.zeros_like(taken), taken)
    return rows[owner], placed.corners(rows[owner], first[owner] + step * count[owner] // taken[owner])


def _glance(placed: Placed, asked: Bools) -> tuple[Ints, Floats]:
    rows, corners = sample_triangles(placed, np.flatnonzero(asked), _GLANCE)
    return rows, corners[:, 0]


def is_duplicate(pairs: Pairs, rows: Ints) -> Bools:
    """For all pairs: whether it is one of `rows`, and each surface is flush with the other all over."""
    same = marked(rows, len(pairs))

    def refute(sides: Pairs, own: Ints, points: Floats) -> None:
        same[own[~within(sides.b, own, points, sides.flush[own])]] = False

    for sides in pairs, pairs.swapped():
        refute(sides, *_glance(sides.a, same))
    for sides in pairs, pairs.swapped():
        rows = np.flatnonzero(same)
        for part in weighted_chunks(sides.a.forest.ranges[1, sides.a.mesh[rows]], _TRIANGLES_AT_ONCE):
            owner, triangles = sides.a.forest.triangles_of(sides.a.mesh[rows[part]])
            refute(sides, *probes_on(sides.a, rows[part][owner], triangles))
    return same


def is_enclosed(pairs: Pairs, contact: Contact, rows: Ints, *, swap: bool = False) -> Bools:
    """For all pairs: whether it is one of `rows`, and no part of a is outside b's solid and off its surface."""
    pairs = pairs.swapped() if swap else pairs
    enclosed = marked(rows, len(pairs)) & pairs.b.forest.solid[pairs.b.mesh]

    def refute(own: Ints, points: Floats) -> None:
        local, mesh = pairs.b.to_local(own, points), pairs.b.mesh[own]
        beyond = np.maximum(pairs.b.forest.low[:, mesh] - local, local - pairs.b.forest.high[:, mesh])
        enclosed[own[(beyond * pairs.b.pitch[:, own]).max(axis=0) > pairs.flush[own]]] = False
        own, points = own[enclosed[own]], points[:, enclosed[own]]
        out = ~inside(pairs.b, own, points)
        enclosed[own[out][~within(pairs.b, own[out], points[:, out], pairs.flush[own[out]])]] = False

    refute(*_glance(pairs.a, enclosed))
    if not enclosed.any():
        return enclosed
    # What is not near b's surface is on the same side of it as its shell's other points.
    close, seams = contact.close[enclosed[contact.close.row]], contact.seams[enclosed[contact.seams.row]]
    close, seams = (close.swapped(), seams.swapped()) if swap else (close, seams)
    seams = seams[seams.ahead[0] > 0]
    corners, middles, normals = pairs.a.corners(seams.row, seams.triangles[0]), seams.middles, seams.normals[:, 1]
    heights = dot(corners - middles[:, None], normals)
    share = np.minimum(ratio(_BESIDE * pairs.flush[seams.row], heights.max(axis=0)), 1)
    refute(seams.row, middles + (pick(corners, heights.argmax(axis=0)) - middles) * share)
    close = close[enclosed[close.row]]
    refute(*probes_on(pairs.a, close.row, close.triangles[0]))
    # A part of a that just fills a pocket of b has all its surface flush with b's, so look under that surface too.
    close = close[enclosed[close.row]]
    close = close[numbered(close.row * pairs.a.forest.triangle_count + close.triangles[0])[0]]
    corners = pairs.a.corners(close.row, close.triangles[0])
    under = corners.mean(axis=1) - pairs.a.normals(close.row, corners) * _BESIDE * pairs.flush[close.row]
    refute(*columns(np.flatnonzero(inside(pairs.a, close.row, under)), close.row, under))
    refute(*shell_points(pairs.a, np.flatnonzero(enclosed)))
    own, points = shell_points(pairs.b, np.flatnonzero(enclosed), pairs.a, cavities=True)
    enclosed[own[sunk(pairs.a, own, points, pairs.flush[own])]] = False
    return enclosed
