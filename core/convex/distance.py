"""GJK and EPA for any two convex shapes: GJK on their cores, EPA where those overlap, and the radii added after."""

import numpy as np

from ..base.arrays import Bools, Floats, Ints
from ..shapes.posed import Posed
from ..shapes.results import Contacts
from .concentric import expand_by_hulls, refine_normal
from .difference import Difference
from .epa import epa
from .gjk import GjkResult, gjk

# Bounds that rounding keeps from meeting still decide a row if they are this close, as a fraction of the pair's size.
ACCEPTED = 1e-8
# The same for the lower bound on a curved overlap that EPA ran out of steps on, as a fraction of its polished depth.
ACCEPTED_WHEN_CONCENTRIC = 0.05
# To find where two shapes touch, they are set this fraction of their size apart.
WITNESS_GAP = 1e-7


def gjk_epa(a: Posed, b: Posed) -> Contacts:
    """Signed distance between convex shapes of any kinds, in any affine poses."""
    pairs = Difference.of(a, b)
    nearest = gjk(pairs)
    normal, point_a = nearest.normal, nearest.point_a
    spread = np.where(nearest.enclosed, np.inf, nearest.upper - nearest.lower)
    decided = spread <= ACCEPTED * pairs.scale
    distance = np.where(decided, nearest.upper, nearest.lower)
    rows = np.flatnonzero((nearest.lower <= pairs.tolerance) & ~(spread <= pairs.tolerance))
    if rows.size:
        normal[:, rows], distance[rows], point_a[:, rows], decided[rows] = _overlap(pairs[rows], nearest, rows)
    distance -= a.radii[0] + b.radii[0]
    distance[np.abs(distance) <= pairs.tolerance] = 0.0
    return Contacts.along(normal, distance, a.centre + (point_a + a.radii[0] * normal), decided)


def gjk_intersects(a: Posed, b: Posed) -> Bools:
    """Whether convex shapes touch or overlap. Stops at the first separating plane or shared point."""
    pairs = Difference.of(a, b)
    margin = a.radii[0] + b.radii[0]
    nearest = gjk(pairs, margin=margin)
    limit = margin + pairs.tolerance
    hits = ~(nearest.lower > limit)
    unsure = np.flatnonzero(hits & ~nearest.enclosed & ~(nearest.upper <= limit))
    if unsure.size:
        hits[unsure] = gjk_epa(a[unsure], b[unsure]).hits()
    return hits


def with_gjk_fallback(found: Contacts, holds: Bools, a: Posed, b: Posed) -> Contacts:
    """A special method's contacts where it `holds`, and those of GJK and EPA elsewhere."""
    rest = np.flatnonzero(~holds)
    if rest.size:
        found[rest] = gjk_epa(a[rest], b[rest])
    return found


def witness_point(pairs: Difference, normal: Floats, depth: Floats) -> Floats:
    """Where A's core touches B's once that is moved out by `depth` along `normal`, from A's centre."""
    return gjk(pairs.moved(normal * (depth + WITNESS_GAP * pairs.scale)), start=normal).point_a


def _overlap(pairs: Difference, nearest: GjkResult, rows: Ints) -> tuple[Floats, Floats, Floats, Bools]:
    depth = epa(pairs, nearest, rows)
    allowed = ACCEPTED * pairs.scale
    unsolved = ~depth.located & (depth.upper - depth.lower > allowed)
    expand_by_hulls(pairs, np.flatnonzero(unsolved & ~pairs.curved), depth, allowed)
    concentric = np.flatnonzero(depth.exhausted & pairs.curved)
    if concentric.size:
        refined = refine_normal(
            pairs[concentric], depth.normal[:, concentric], depth.upper[concentric], depth.runner_up[:, concentric]
        )
        depth.normal[:, concentric], depth.upper[concentric] = refined
        allowed[concentric] += ACCEPTED_WHEN_CONCENTRIC * depth.upper[concentric]
    # Shapes that only touch do so where GJK found them nearest.
    touch = (
        ~depth.located & ~nearest.enclosed[rows] & (nearest.upper[rows] + np.abs(depth.upper) <= 2 * pairs.tolerance)
    )
    depth.point_a[:, touch] = nearest.point_a[:, rows[touch]]
    lost = np.flatnonzero(~depth.located & ~touch)
    if lost.size:
        depth.point_a[:, lost] = witness_point(pairs[lost], depth.normal[:, lost], depth.upper[lost])
    return depth.normal, -depth.upper, depth.point_a, depth.located | (depth.upper - depth.lower <= allowed)
