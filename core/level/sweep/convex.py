"""Convex bodies that pass close by each other need no walk through their triangles."""

import numpy as np

from ... import dispatch
from ...base.arrays import Bools, Floats
from ...base.vectors import length
from ...ccd.bounds import largest_stretch, swept_gap
from ...ccd.methods import first_impacts
from ...ccd.moving_shapes import MovingShapes
from ...ccd.paths import Paths
from ...ccd.swept_shapes import swept_volumes
from ...mesh.convexity import as_convex, is_convex
from ...mesh.distance import meets_surface
from ...shapes import Sphere
from ...shapes.posed import Posed, matrices_of, shape_table
from .bodies import AnimatedBodies
from .motion_bounds import off_chord, poses_at, seen_from
from .pair_motion import PairMotion
from .precision import BAND
from .samples import Samples
from .spans import Spans
from .work import Work


def convex_misses(animated: AnimatedBodies, spans: Spans, motion: PairMotion) -> Work[Bools]:
    """Which pairs are convex and never in contact: by a ray cast if they translate, else by advancement."""
    misses = np.zeros(len(spans), dtype=bool)
    rows = np.flatnonzero(~motion.deformed)
    ends, placed = [], []
    for bodies, bounds in zip(spans.bodies[:, rows], (motion.a, motion.b), strict=True):
        ends.append(bounds.maps[..., rows].transpose(0, 3, 1, 2))
        placed.append((yield from animated.place(bodies, bounds.maps[0][..., rows])))
    convex = np.flatnonzero(is_convex(placed[0]) & is_convex(placed[1]))
    if not convex.size:
        return misses
    shapes = [as_convex(side[convex]) for side in placed]
    a, b = (
        MovingShapes(own.table, own.ids, Paths.between(*poses[:, convex]))
        for own, poses in zip(shapes, ends, strict=True)
    )
    # Those searches follow an arc, which strays from the chord as the true path may, and perhaps to the other side.
    separation = (
        (BAND * motion.tolerance + motion.deviation)[rows[convex]]
        + a.paths.deviation(a.hull_points)
        + b.paths.deviation(b.hull_points)
    )
    misses[rows[convex]] = np.isinf(first_impacts(a, b, separation, "auto").time)
    return misses


_UNIT_BALL = Sphere(1)


def rolls_clear(samples: Samples, spans: Spans, motion: PairMotion) -> Work[Bools]:
    """Which smaller bodies are balls whose capsule gets no deeper than the tolerance into the other's surface.

    Only the ball's centre has to be followed, however fast it turns.
    """
    animated, clear = samples.animated, np.zeros(len(spans), dtype=bool)
    rows = np.flatnonzero(animated.balls[spans.bodies[0]] & ~(motion.deformed | motion.discontinuous | motion.slender))
    if not rows.size:
        return clear
    (balls, others), motion = spans.bodies[:, rows], motion[rows]
    times, everywhere = motion.times.T, np.ones(len(rows), dtype=bool)
    maps = seen_from(poses_at(samples, others, times), poses_at(samples, balls, times), everywhere)
    centres, radii = (
        maps[:, :, 3],
        np.array([largest_stretch(each[:, :3]) for each in maps]) * animated.halves[0, balls],
    )
    deviations = (
        length(motion.margin(deviation))
        for deviation in (np.abs(off_chord(centres, times)).max(axis=0), motion.b.deviation)
    )
    radius = radii.max(axis=0) + np.ptp(radii, axis=0) + sum(deviations) + motion.b.travel - motion.tolerance

    paths = Paths.between(*(matrices_of(np.eye(3)[..., None] * radius, centre) for centre in centres[::3]))
    capsules, poses = swept_volumes(MovingShapes(*shape_table("balls", [_UNIT_BALL] * len(rows)), paths))
    swept = Posed(*shape_table("capsules", capsules), poses[:, :3, :3].transpose(1, 2, 0), poses[:, :3, 3].T)
    clear[rows] = ~meets_surface((yield from animated.place(others, motion.b.maps[0])), swept)
    return clear


def round_pairs(animated: AnimatedBodies, spans: Spans, motion: PairMotion) -> Work[Bools]:
    """Which pairs are convex, and have a round stand-in among them."""
    chosen: Bools = animated.rounds[spans.bodies].any(axis=0) & ~motion.deformed & ~motion.slender
    for bodies, bounds in zip(spans.bodies, (motion.a, motion.b), strict=True):
        chosen[chosen] = is_convex((yield from animated.place(bodies[chosen], bounds.maps[0][..., chosen])))
    return chosen


def deepest_reach(animated: AnimatedBodies, spans: Spans, motion: PairMotion) -> Work[Floats]:
    """No convex pair gets deeper than this: the overlap of their swept hulls, along their normal half-way."""
    sides = []
    for bodies, bounds in zip(spans.bodies, (motion.a, motion.b), strict=True):
        middle = as_convex((yield from animated.place(bodies, bounds.maps.mean(axis=0))))
        sides.append([middle, *(Posed(middle.table, middle.ids, end[:, :3], end[:, 3]) for end in bounds.maps)])
    (a, *ends_a), (b, *ends_b) = sides
    normals = dispatch.contacts(a, b).normal.T
    points = [end.support(sign * normals)[:, None] for sign, ends in ((1, ends_a), (-1, ends_b)) for end in ends]
    return motion.deviation - swept_gap(normals, *points)
