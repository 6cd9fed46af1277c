"""The separating axis test for boxes (Gottschalk, Lin and Manocha 1996): 15 axes, or 3 where both are axis-aligned."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints, chunks
from ..base.vectors import TINY, cross, direction_of, dot, length, mul, mul_transposed, normal_to, rejection
from ..shapes.posed import Posed
from ..shapes.results import Contacts
from .difference import PRECISION, Difference
from .distance import gjk_epa, gjk_intersects, witness_point
from .primitives import out_of_box

# Of the six edge directions, A's then B's, the two that each axis is normal to: three faces each, then edge pairs.
FIRST = np.array([1, 2, 0, 4, 5, 3, 0, 0, 0, 1, 1, 1, 2, 2, 2])
SECOND = np.array([2, 0, 1, 5, 3, 4, 3, 4, 5, 3, 4, 5, 3, 4, 5])
# A pose whose unit axes span less volume than this may flatten the pair, which fifteen axes cannot judge.
LEAST_VOLUME = 1e-9
# The fifteen axes of this many pairs stay in the cache.
ROWS_AT_ONCE = 1024


def box_box(a: Posed, b: Posed) -> Contacts:
    """The separating axis test gives the depth of an overlap, and GJK the width of a gap."""
    aligned = _aligned(a) & _aligned(b)
    if aligned.all():
        return aabb_aabb(a, b)
    found = Contacts.undecided(len(a))
    if (rows := np.flatnonzero(aligned)).size:
        found[rows] = aabb_aabb(a[rows], b[rows])
    if (rows := np.flatnonzero(~aligned & ~_apart_along_centres(a, b))).size:
        found[rows] = _by_axes(a[rows], b[rows])
    if (rows := np.flatnonzero(~found.decided)).size:
        found[rows] = gjk_epa(a[rows], b[rows])
    return found


def box_box_intersects(a: Posed, b: Posed) -> Bools:
    """Whether no axis separates them."""
    if (_aligned(a) & _aligned(b)).all():
        half = _world_extents(a) + _world_extents(b)
        hits: Bools = (np.abs(b.origin - a.origin) - half).max(axis=0) <= PRECISION * half.sum(axis=0)
        return hits
    hits = ~_apart_along_centres(a, b)
    near = np.flatnonzero(hits)
    a, b = a[near], b[near]
    hits[near] = fifteen_axes(a, b)[1] <= PRECISION * (a.bounding_radius + b.bounding_radius)
    if (flat := np.flatnonzero(~spans_space(a, b))).size:
        hits[near[flat]] = gjk_intersects(a[flat], b[flat])
    return hits


def aabb_aabb(a: Posed, b: Posed) -> Contacts:
    """Boxes whose edges lie along the world's axes, taken one axis at a time."""
    half_a, offset = _world_extents(a), b.origin - a.origin
    half_b = _world_extents(b)
    half = half_a + half_b
    normal, distance = out_of_box(offset, half)
    # The middle of their contact patch once B is moved to touch.
    moved = offset - distance * normal
    middle = (np.maximum(-half_a, moved - half_b) + np.minimum(half_a, moved + half_b)) / 2
    distance[np.abs(distance) <= PRECISION * half.sum(axis=0)] = 0.0
    return Contacts.along(normal, distance, a.origin + middle)


def fifteen_axes(a: Posed, b: Posed) -> tuple[Floats, Floats, Ints]:
    """The axis from A to B, (3, n), along which the gap is greatest; that gap; and the axis's number.

    Both boxes are projected on each axis as it was computed, so nearly parallel edges cannot fake a gap.
    """
    directions = np.concatenate([a.linear, b.linear], axis=1)
    edges, offset = _half_edges(a, b), b.origin - a.origin
    normal, gap, number = np.empty(offset.shape), np.empty(len(a)), np.empty(len(a), dtype=np.intp)
    for part in chunks(len(a), ROWS_AT_ONCE):
        axes = direction_of(normal_to(directions[:, FIRST, part], directions[:, SECOND, part]))
        projections = np.einsum("ikn,ien->ekn", axes, edges[..., part])
        gaps = np.abs(mul_transposed(axes, offset[:, part])) - np.abs(projections, out=projections).sum(axis=0)
        number[part] = gaps.argmax(axis=0)
        best = number[part], np.arange(gaps.shape[1])
        normal[:, part], gap[part] = axes[:, *best], gaps[best]
    return normal * np.copysign(1.0, dot(normal, offset)), gap, number


def spans_space(a: Posed, b: Posed) -> Bools:
    """Where at least one pose keeps three dimensions, so that the fifteen axes are all that can matter."""
    solid = np.zeros(len(a), dtype=bool)
    for x, y, z in a.linear.transpose(1, 0, 2), b.linear.transpose(1, 0, 2):
        solid |= np.abs(dot(cross(x, y), z)) > LEAST_VOLUME * length(x) * length(y) * length(z)
    return solid


def _by_axes(a: Posed, b: Posed) -> Contacts:
    """Rows are left undecided where the nearest features are not a face and a corner, or two edges."""
    normal, gap, number = fifteen_axes(a, b)
    tolerance = PRECISION * (a.bounding_radius + b.bounding_radius)
    point_a, miss = _box_witness_point(_half_edges(a, b), b.origin - a.origin - gap * normal, normal, number)
    solid = spans_space(a, b)
    # Where faces or edges are parallel, the corner that was tried may overhang.
    lost = np.flatnonzero((miss > tolerance) & (gap < -tolerance) & solid)
    if lost.size:
        point_a[:, lost], miss[lost] = witness_point(Difference.of(a[lost], b[lost]), normal[:, lost], -gap[lost]), 0.0
    gap[np.abs(gap) <= tolerance] = 0.0
    return Contacts.along(normal, gap, a.origin + point_a, (miss <= tolerance) & solid)


def _box_witness_point(edges: Floats, offset: Floats, normal: Floats, number: Ints) -> tuple[Floats, Floats]:
    """The witness point on A, and its residual error.

    `offset`, from A's centre to B's, is written as a sum of half edges: four whole ones, and parts of the other two.
    """
    columns = np.arange(len(number))
    free_first, free_second = (FIRST[number], columns), (SECOND[number], columns)
    steps = np.sign(mul_transposed(edges, normal))
    steps[free_first] = steps[free_second] = 0.0
    rest = offset - mul(edges, steps)
    first, second = edges[:, *free_first], edges[:, *free_second]
    across = rejection(second, first)
    steps[free_second] = along = np.clip(dot(rejection(rest, first), across) / (dot(across, across) + TINY), -1, 1)
    rest -= along * second
    steps[free_first] = along = np.clip(dot(rest, first) / (dot(first, first) + TINY), -1, 1)
    return mul(edges[:, :3], steps[:3]), length(rest - along * first)


def _half_edges(a: Posed, b: Posed) -> Floats:
    return np.concatenate([a.linear * a.size, b.linear * b.size], axis=1)


def _apart_along_centres(a: Posed, b: Posed) -> Bools:
    """Whether the line between the centres is a separating axis."""
    offset = b.origin - a.origin
    projection = sum(dot(np.abs(mul_transposed(box.linear, offset)), box.size) for box in (a, b))
    apart: Bools = dot(offset, offset) - projection > PRECISION * (a.bounding_radius + b.bounding_radius) * length(
        offset
    )
    return apart


def _aligned(boxes: Posed) -> Bools:
    x, y, z = boxes.distinct_linear != 0
    aligned: Bools = ~((x & y) | (y & z) | (z & x)).any(axis=0)
    return np.broadcast_to(aligned, len(boxes))


def _world_extents(boxes: Posed) -> Floats:
    return mul(np.abs(boxes.distinct_linear), boxes.size)
