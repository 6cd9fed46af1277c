"""Round stand-ins are followed as the shapes that they are. Their surfaces are many triangles, and only near them."""

import numpy as np

from ... import dispatch
from ...base.arrays import Bools, Floats
from ...base.vectors import length
from ...ccd.movers import Movers
from ...ccd.paths import Paths
from ...ccd.swept import largest_stretch, swept_gap
from ...ccd.volumes import swept_volumes
from ...mesh.convexity import as_convex, is_convex
from ...mesh.distance import meets_surface
from ...shapes import Sphere
from ...shapes.posed import Posed, matrices_of, shape_table
from .courses import off_chord, poses_at, seen_from
from .motions import Motions
from .samples import Samples
from .spans import Spans
from .troupe import Troupe
from .work import Work

_UNIT_BALL = Sphere(1)


def rolls_clear(samples: Samples, spans: Spans, motions: Motions) -> Work[Bools]:
    """Which smaller bodies are balls whose capsule gets no deeper than the tolerance into the other's surface.

    Only the ball's centre has to be followed, however fast it turns.
    """
    troupe, clear = samples.troupe, np.zeros(len(spans), dtype=bool)
    rows = np.flatnonzero(troupe.balls[spans.bodies[0]] & ~(motions.deformed | motions.broken | motions.slender))
    if not rows.size:
        return clear
    (balls, others), motions = spans.bodies[:, rows], motions[rows]
    times, everywhere = motions.times.T, np.ones(len(rows), dtype=bool)
    maps = seen_from(poses_at(samples, others, times), poses_at(samples, balls, times), everywhere)
    centres, radii = maps[:, :, 3], np.array([largest_stretch(each[:, :3]) for each in maps]) * troupe.halves[0, balls]
    strays = (
        length(motions.margin(stray)) for stray in (np.abs(off_chord(centres, times)).max(axis=0), motions.b.stray)
    )
    radius = radii.max(axis=0) + np.ptp(radii, axis=0) + sum(strays) + motions.b.travel - motions.tolerance

    paths = Paths.between(*(matrices_of(np.eye(3)[..., None] * radius, centre) for centre in centres[::3]))
    capsules, poses = swept_volumes(Movers(*shape_table("balls", [_UNIT_BALL] * len(rows)), paths))
    swept = Posed(*shape_table("capsules", capsules), poses[:, :3, :3].transpose(1, 2, 0), poses[:, :3, 3].T)
    clear[rows] = ~meets_surface((yield from troupe.place(others, motions.b.maps[0])), swept)
    return clear


def round_pairs(troupe: Troupe, spans: Spans, motions: Motions) -> Work[Bools]:
    """Which pairs are convex, and have a round stand-in among them."""
    chosen: Bools = troupe.rounds[spans.bodies].any(axis=0) & ~motions.deformed & ~motions.slender
    for bodies, courses in zip(spans.bodies, (motions.a, motions.b), strict=True):
        chosen[chosen] = is_convex((yield from troupe.place(bodies[chosen], courses.maps[0][..., chosen])))
    return chosen


def deepest_reach(troupe: Troupe, spans: Spans, motions: Motions) -> Work[Floats]:
    """No convex pair gets deeper than this: the overlap of their swept hulls, along their normal half-way."""
    sides = []
    for bodies, courses in zip(spans.bodies, (motions.a, motions.b), strict=True):
        middle = as_convex((yield from troupe.place(bodies, courses.maps.mean(axis=0))))
        sides.append([middle, *(Posed(middle.table, middle.ids, end[:, :3], end[:, 3]) for end in courses.maps)])
    (a, *ends_a), (b, *ends_b) = sides
    normals = dispatch.contacts(a, b).normal.T
    points = [end.support(sign * normals)[:, None] for sign, ends in ((1, ends_a), (-1, ends_b)) for end in ends]
    return motions.stray - swept_gap(normals, *points)
