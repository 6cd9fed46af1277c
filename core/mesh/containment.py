"""Whether one mesh lies wholly in another's solid, and whether two are the same surface."""

from dataclasses import replace

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks, columns, expand, mask_of, unique_inverse, weighted_chunks
from ..base.tolerances import MAX_NUDGE
from ..base.vectors import cross, dot, length, ratio
from ..tasks import Work
from .coplanar import is_two_sided
from .instances import MeshInstances
from .intersection import SurfaceContact
from .pairs import MeshPairs
from .queries import near_points, probes_on, shell_points, slant, within
from .solids import contains, sunk
from .triangles import pick

_GLANCE = 12  # Vertices that are tried first; they settle nearly every pair that is not enclosed.
_SLIGHT = 0.05  # A nudge is at most this fraction of a mesh's radius.
_FACES_COMPARED, _SAME_FACING = 48, 0.9
_TRIANGLES_AT_ONCE = 10_000
_BESIDE = 3  # In flush distances: how far in front of b a probe beside a segment is put.


def sample_triangles(instances: MeshInstances, rows: Ints, most: int) -> tuple[Ints, Floats]:
    """Up to `most` triangles of each of these rows' meshes, spread over it: their rows, and their corners."""
    rows, triangles = _sample(instances, rows, most)
    return rows, instances.corners(rows, triangles)


def _sample(instances: MeshInstances, rows: Ints, most: int) -> tuple[Ints, Ints]:
    first, count = instances.store.ranges[:, instances.mesh[rows]]
    taken = np.minimum(count, most)
    owner, step = expand(np.zeros_like(taken), taken)
    return rows[owner], first[owner] + step * count[owner] // taken[owner]


def _glance(instances: MeshInstances, asked: Bools) -> tuple[Ints, Floats]:
    rows, corners = sample_triangles(instances, np.flatnonzero(asked), _GLANCE)
    return rows, corners[:, 0]


def is_nudged_duplicate(pairs: MeshPairs, rows: Ints) -> Work[Bools]:
    """For all pairs: whether it is one of `rows`, and one mesh is the other, doubled and moved by about `NUDGE`."""
    a, b, store = pairs.a, pairs.b, pairs.a.store
    radius = np.minimum(a.radius(), b.radius())
    rows = rows[(length(a.box()[0] - b.box()[0]) + np.abs(a.radius() - b.radius()) < radius)[rows]]
    limit = np.maximum(np.minimum(MAX_NUDGE, _SLIGHT * radius), pairs.flush)
    rows = np.flatnonzero((yield from is_duplicate(replace(pairs, flush=limit), rows)))
    if not len(rows):
        return np.zeros(len(pairs), dtype=bool)

    # Sheets back to back face apart, and thin plates in a stack share no volume.
    rows, triangles = _sample(a, rows, _FACES_COMPARED)
    corners = a.corners(rows, triangles)
    centres, normals, agrees = corners.mean(axis=1), a.normals(rows, corners), np.zeros(len(rows), dtype=bool)
    for own, other in near_points(b, rows, centres, limit[rows]):
        agrees[own[slant(b, rows[own], other, normals[:, own]) > _SAME_FACING]] = True
    shells = store.shell[triangles]
    thick = np.flatnonzero((store.shell_volume[shells] > 0) & ~is_two_sided(pairs, rows, triangles))
    inward = np.minimum(store.shell_thickness[shells] * a.axis_scale.min(axis=0)[rows] / 2, 2 * limit[rows])
    agrees[thick] &= contains(b, rows[thick], (centres - normals * np.where(np.isinf(inward), 0, inward))[:, thick])
    areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    same: Bools = np.bincount(rows, np.where(agrees, areas, -areas / 2), len(pairs)) > 0
    return same


def is_duplicate(pairs: MeshPairs, rows: Ints) -> Work[Bools]:
    """For all pairs: whether it is one of `rows`, and each surface is flush with the other all over."""
    same = mask_of(rows, len(pairs))
    if not len(rows):
        return same

    def refute(sides: MeshPairs, own: Ints, points: Floats) -> None:
        same[own[~within(sides.b, own, points, sides.flush[own])]] = False

    for sides in pairs, pairs.swapped():
        refute(sides, *_glance(sides.a, same))
    for sides in pairs, pairs.swapped():
        rows = np.flatnonzero(same)
        for part in weighted_chunks(sides.a.store.ranges[1, sides.a.mesh[rows]], _TRIANGLES_AT_ONCE):
            owner, triangles = sides.a.store.triangles_of(sides.a.mesh[rows[part]])
            for some in chunks(len(owner), _TRIANGLES_AT_ONCE):
                own = rows[part][owner[some]]
                refute(sides, *probes_on(sides.a, own[same[own]], triangles[some][same[own]]))
                yield
    return same


def is_enclosed(pairs: MeshPairs, contact: SurfaceContact, rows: Ints, *, swap: bool = False) -> Bools:
    """For all pairs: whether it is one of `rows`, and no part of a is outside b's solid and off its surface."""
    pairs = pairs.swapped() if swap else pairs
    enclosed = mask_of(rows, len(pairs)) & pairs.b.store.solid[pairs.b.mesh]

    def refute(own: Ints, points: Floats) -> None:
        local, mesh = pairs.b.to_local(own, points), pairs.b.mesh[own]
        beyond = np.maximum(pairs.b.store.low[:, mesh] - local, local - pairs.b.store.high[:, mesh])
        enclosed[own[(beyond * pairs.b.axis_scale[:, own]).max(axis=0) > pairs.flush[own]]] = False
        own, points = own[enclosed[own]], points[:, enclosed[own]]
        out = ~contains(pairs.b, own, points, -pairs.flush[own])
        enclosed[own[out][~within(pairs.b, own[out], points[:, out], pairs.flush[own[out]])]] = False

    refute(*_glance(pairs.a, enclosed))
    if not enclosed.any():
        return enclosed
    # What is not near b's surface is on the same side of it as its shell's other points.
    close, segments = contact.close[enclosed[contact.close.row]], contact.segments[enclosed[contact.segments.row]]
    close, segments = (close.swapped(), segments.swapped()) if swap else (close, segments)
    segments = segments[segments.ahead[0] > 0]
    corners, middles, normals = (
        pairs.a.corners(segments.row, segments.triangles[0]),
        segments.middles,
        segments.normals[:, 1],
    )
    heights = dot(corners - middles[:, None], normals)
    fraction = np.minimum(ratio(_BESIDE * pairs.flush[segments.row], heights.max(axis=0)), 1)
    refute(segments.row, middles + (pick(corners, heights.argmax(axis=0)) - middles) * fraction)
    close = close[enclosed[close.row]]
    refute(*probes_on(pairs.a, close.row, close.triangles[0]))
    # A part of a that just fills a pocket of b has all its surface flush with b's, so look under that surface too.
    close = close[enclosed[close.row]]
    close = close[unique_inverse(close.row * pairs.a.store.triangle_count + close.triangles[0])[0]]
    corners = pairs.a.corners(close.row, close.triangles[0])
    under = corners.mean(axis=1) - pairs.a.normals(close.row, corners) * _BESIDE * pairs.flush[close.row]
    refute(*columns(np.flatnonzero(contains(pairs.a, close.row, under)), close.row, under))
    refute(*shell_points(pairs.a, np.flatnonzero(enclosed)))
    own, points = shell_points(pairs.b, np.flatnonzero(enclosed), pairs.a, cavities=True)
    enclosed[own[sunk(pairs.a, own, points, pairs.flush[own])]] = False
    return enclosed
