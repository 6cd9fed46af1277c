"""Overlaps of deforming bodies that last from step to step, as a shirt's with its wearer does.

A vertex that stays in a convex solid, or two triangles that keep piercing each other, spare a span its search.
"""

import numpy as np

from ...base.arrays import Bools, Floats, Ints, groups
from ...base.tolerances import PIERCING
from ...base.vectors import length
from ...convex.sat import crossing_depths
from ...mesh.convexity import is_convex
from ...tasks import Work
from .depth_bounds import deepest, depth_in, depths_in_box, placed
from .motion_bounds import SAFETY, off_chord
from .pair_motion import PairMotion
from .samples import Samples
from .snapshots import Snapshots
from .spans import pair_keys

_BACK_OFF = 4  # Each look that settles nothing makes the wait for the next this many times as long.


def lasting_overlaps(samples: Samples, snapshots: Snapshots, motion: PairMotion, *, whole_steps: bool) -> Work[Bools]:
    """Which spans are sure to overlap throughout. Their ends count as snapshots."""
    spans, depths = motion.spans, np.zeros(len(motion))
    possible = (
        motion.deformed & ~motion.visibility_changes & ~motion.topology_changes & ~(spans.depths == 0).any(axis=0)
    )
    rows = np.flatnonzero(possible & ~motion.discontinuous & (motion.a.deformed != motion.b.deformed))
    rigid = np.where(motion.a.deformed[rows], spans.bodies[1, rows], spans.bodies[0, rows])
    rows = rows[is_convex((yield from samples.animated.instances(rigid)))]
    depths[rows] = yield from _by_vertices(samples, motion[rows])
    possible[rows] = False
    if whole_steps:
        depths[possible] = yield from _by_triangles(samples, snapshots, motion[possible])
    lasting: Bools = depths > PIERCING * motion.tolerance
    for times in spans.times[:, lasting]:
        snapshots.note(spans.bodies[:, lasting], times, depths[lasting])
    return lasting


def _by_vertices(samples: Samples, motion: PairMotion) -> Work[Floats]:
    """How deep a vertex of each deforming body stays in the other, which is rigid and convex."""
    if not len(motion):
        return np.zeros(0)
    soft, hard = np.where(motion.a.deformed, motion.spans.bodies, motion.spans.bodies[::-1])
    solids = yield from placed(samples, np.repeat(hard, 4), motion.times.ravel())
    points = np.empty((len(motion), 4, 3))
    for row, (body, times) in enumerate(zip(soft.tolist(), motion.times.tolist(), strict=True)):
        surfaces = [samples.surface(body, time) for time in times]
        ends = [depths_in_box(solids, 4 * row + k, surfaces[k].vertices)[0] for k in (0, 3)]
        vertex = deepest(surfaces[0], np.minimum(*ends))
        points[row] = [surface.vertices[vertex] for surface in surfaces]
        yield
    rows, places = np.arange(len(solids)), points.reshape(-1, 3).T
    depths = depth_in(solids, rows, places, np.zeros_like(places), 0).reshape(-1, 4)
    # Along a straight line in the solid's frame, the depth is least at an end.
    local = (solids.to_local(rows, places) * length(solids.linear)).reshape(3, -1, 4).transpose(2, 0, 1)
    deviation = np.maximum(*map(length, off_chord(local, motion.times.T)))
    least: Floats = depths.min(axis=1) - SAFETY * deviation
    return least


def _by_triangles(samples: Samples, snapshots: Snapshots, motion: PairMotion) -> Work[Floats]:
    """Follow the triangles that cross at the start of a step through the next steps, and say how deep they stay."""
    spans, depths = motion.spans, np.zeros(len(motion))
    for _, places in groups(pair_keys(spans.bodies)):
        followed: Ints = np.empty((2, 0), dtype=np.intp)
        wait, next_look = 1, 0
        for number, row in enumerate(places.tolist()):
            pair, times, least = spans.bodies[:, row], motion.times[row], PIERCING * motion.tolerance[row]
            depth = _least_depth(samples, pair, times, followed)
            if depth <= least and next_look <= number < len(places) - 1:
                followed = followed[:, :0]
                if (yield from snapshots.bounds(pair[:, None], times[:1])).upper[0] > least:
                    followed = (yield from snapshots.crossing_triangles(pair[:, None], times[:1]))[1:]
                depth = _least_depth(samples, pair, times, followed)
                wait = 1 if depth > least else wait * _BACK_OFF
                next_look = number + wait
            depths[row] = depth
            yield
    return depths


def _least_depth(samples: Samples, pair: Ints, times: Floats, triangles: Ints) -> float:
    """How deep the best of (2, k) pairs of triangles stays, through a span with these four times."""
    if not triangles.size:
        return 0.0
    sides = []
    for body, own in zip(pair.tolist(), triangles, strict=True):
        surfaces = [samples.surface(body, time) for time in times.tolist()]
        if own.max() >= len(surfaces[0].triangles):
            return 0.0
        sides.append([vertices[faces[own]].T for vertices, faces in surfaces])
    corners = np.concatenate(sides, axis=2, dtype=np.float64)  # (time, 3, 6, k)
    # What both triangles do together changes no depth.
    corners -= corners.mean(axis=2, keepdims=True)
    deviation = np.max([length(offsets).max(axis=0) for offsets in off_chord(corners, times)], axis=0)
    flat = np.concatenate(corners, axis=2)
    depths = crossing_depths(flat[:, :3], flat[:, 3:]).reshape(len(times), -1)
    return float((depths.min(axis=0) - 2 * SAFETY * deviation).max())
