"""Convex bodies in a sweep: swept hulls, swept spheres, the shape cast and conservative advancement."""

import numpy as np

from ... import dispatch
from ...base.arrays import Bools, Floats
from ...base.tolerances import THIN
from ...base.vectors import dot, largest_stretch, length, mul, mul_transposed
from ...ccd.methods import first_impacts
from ...ccd.moving_shapes import MovingShapes
from ...ccd.paths import Paths
from ...ccd.swept_shapes import swept_volumes
from ...mesh.convexity import as_convex, is_convex
from ...mesh.distance import meets_surface
from ...shapes import Sphere
from ...shapes.posed import Posed, matrices_of, shape_table
from ...tasks import Work
from .bodies import AnimatedBodies
from .motion_bounds import off_chord, seen_from
from .pair_motion import PairMotion
from .samples import Samples
from .spans import Intervals

_UNIT_BALL = Sphere(1)


def convex_pairs(animated: AnimatedBodies, motion: PairMotion) -> Work[Bools]:
    """Which pairs are rigid and convex, and thick enough that one cannot cross the other without a deep overlap."""
    chosen = ~motion.deformed
    bodies = motion.spans.bodies[:, chosen]
    thick = (yield from animated.thick_solids(bodies, THIN * motion.tolerance[chosen])).all(axis=0)
    convex = is_convex((yield from animated.instances(bodies.ravel()))).reshape(2, -1).all(axis=0)
    chosen[chosen] = convex & (thick | animated.rounds[bodies].any(axis=0) & ~motion.slender[chosen])
    return chosen


def max_depth(animated: AnimatedBodies, motion: PairMotion) -> Work[Floats]:
    """No convex pair gets deeper than this: the overlap of their swept hulls, along their normal half-way."""
    depths = np.zeros((2, len(motion)))
    for shapes, maps, toward in (yield from _half_way(animated, motion)):
        depths += [dot(Posed(shapes.table, shapes.ids, end[:, :3], end[:, 3]).support(toward), toward) for end in maps]
    greatest: Floats = depths.max(axis=0) + motion.deviation
    return greatest


def min_depth(animated: AnimatedBodies, motion: PairMotion) -> Work[Floats]:
    """Along its normal half-way, no convex pair gets shallower than the two points that are then the deepest."""
    depths = np.zeros((2, len(motion)))
    for shapes, maps, toward in (yield from _half_way(animated, motion)):
        unmoved = Posed.of(shapes.table, shapes.ids, np.eye(3)[..., None], np.zeros((3, 1)), len(shapes))
        deepest = unmoved.support(mul_transposed(shapes.linear, toward))
        depths += [dot(mul(end[:, :3], deepest) + end[:, 3], toward) for end in maps]
    least: Floats = depths.min(axis=0) - motion.deviation
    return least


def _half_way(animated: AnimatedBodies, motion: PairMotion) -> Work[list[tuple[Posed, Floats, Floats]]]:
    """For both sides: the shapes in the middle of each span, their maps, and the normals toward the other side."""
    if not len(motion):
        return []
    a = as_convex((yield from animated.instances(motion.spans.bodies[0], motion.a.maps.mean(axis=0))))
    b = as_convex((yield from animated.instances(motion.spans.bodies[1], motion.b.maps.mean(axis=0))))
    normals = dispatch.contacts(a, b).normal.T
    return [(a, motion.a.maps, normals), (b, motion.b.maps, -normals)]


def cast_interval(animated: AnimatedBodies, motion: PairMotion) -> Work[Intervals]:
    """From first to last contact of convex pairs: by a shape cast if they translate, else by advancement."""
    if not len(motion):
        return Intervals.none()
    # Each span is searched forward, and then backward.
    separation, sides = np.tile(motion.deviation, 2), []
    for bodies, bounds in motion.sides:
        shapes = as_convex((yield from animated.instances(np.tile(bodies, 2))))
        paths = Paths.between(*np.concatenate([bounds.maps, bounds.maps[::-1]], axis=3).transpose(0, 3, 1, 2))
        sides.append(MovingShapes(shapes.table, shapes.ids, paths))
        # Those searches follow an arc, which deviates from the chord as the true path may, perhaps to the other side.
        separation += paths.deviation(sides[-1].hull_points)
    first, before_end = first_impacts(sides[0], sides[1], separation, "auto").time.reshape(2, -1)
    return Intervals(np.arange(len(motion)), first, 1 - before_end)[np.isfinite(first + before_end)]


def ball_misses(samples: Samples, motion: PairMotion) -> Work[Bools]:
    """Which smaller bodies are balls whose swept sphere gets no deeper than the tolerance into the other's surface.

    Only the ball's centre has to be followed, however fast it spins.
    """
    animated = samples.animated
    misses: Bools = animated.balls[motion.spans.bodies[0]] & ~motion.deformed & ~motion.slender
    if not misses.any():
        return misses
    motion = motion[misses]
    (balls, others), times = motion.spans.bodies, motion.times.T
    maps = seen_from(samples.maps(others, times), samples.maps(balls, times), np.ones(len(motion), dtype=bool))
    centres = maps[:, :, 3]
    radii = np.array([largest_stretch(each[:, :3]) for each in maps]) * animated.halves[0, balls]
    radius = radii.max(axis=0) + np.ptp(radii, axis=0) + motion.b.travel - motion.tolerance
    for deviation in np.abs(off_chord(centres, times)).max(axis=0), motion.b.deviation:
        radius += length(motion.margin(deviation))

    paths = Paths.between(*(matrices_of(np.eye(3)[..., None] * radius, centre) for centre in centres[::3]))
    capsules, poses = swept_volumes(MovingShapes(*shape_table("balls", [_UNIT_BALL] * len(motion)), paths))
    swept = Posed(*shape_table("capsules", capsules), poses[:, :3, :3].transpose(1, 2, 0), poses[:, :3, 3].T)
    misses[misses] = ~meets_surface((yield from animated.instances(others, motion.b.maps[0])), swept)
    return misses
