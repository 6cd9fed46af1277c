"""How two pieces meet, from cross-sections taken along the outline of each. The rest of the level plays no part.

A section's origin is on the outline of one piece. Its x runs away from that piece, and its y out of the face.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import (
    Bools,
    Floats,
    Ints,
    Table,
    argmax_by_group,
    chunks,
    columns,
    expand,
    hash_rows,
    mask_of,
    unique_inverse,
)
from ...base.tolerances import GRID_SHIFT
from ...base.vectors import length, mul
from ...mesh.instances import MeshInstances
from ...mesh.sections import Sections, sections
from ...mesh.triangles import clip
from ...tasks import Work
from .pieces import Outlines, Pieces

SPACING = 0.08  # Between sections.
DEEPEST = 1.0  # A slit is followed this far into a thick piece.
_MOST_ON_EDGE = 2000
_GLANCE = 5
_SECTIONS_AT_ONCE = 10_000
_SHOULDER = 0.15  # A bevel or a rounded edge is no wider, so this far in, a piece's face has its own level.
_IN_FRONT = 0.3  # An edge is hidden by what its own piece has up to this far in front of it.
_ROUGHNESS = 0.005  # And not by less than this.
_STEEPEST = 0.7  # The slope of a face that still continues the other, as a ramp does a floor.


@dataclass(frozen=True)
class Joints(Table):
    """Short stretches of seam, each about one section. Vectors are (3, m)."""

    pair: Ints
    side: Ints  # The same for the stretches that were seen from one face of one of the two pieces.
    is_lip: Bools
    size: Floats  # The slit's width, or the lip's height.
    depth: Floats  # How far a slit runs into the piece. For a lip, the gap between the two.
    point: Floats  # In the middle of the slit's mouth, or at the foot of the lip.
    step: Floats  # From one end of the stretch to the other.
    normal: Floats  # Out of the face.
    outward: Floats  # Across the slit, or from the lip's high side to its low side.
    opening: Floats  # The way in which the pair's second piece is `size` out of place.

    @classmethod
    def none(cls) -> Joints:
        rows = np.zeros(0, dtype=np.intp)
        return cls(rows, rows, rows > 0, np.zeros(0), np.zeros(0), *np.zeros((5, 3, 0)))

    def moved(self, source: MeshInstances, target: MeshInstances) -> Joints:
        """Each row taken from where `source` has a mesh to where `target` has the same, at the same scale."""
        motion = mul(target.linear, source.inverse)
        step, normal, outward, opening = (mul(motion, v) for v in (self.step, self.normal, self.outward, self.opening))
        point = mul(motion, self.point - source.origin) + target.origin
        return replace(self, point=point, step=step, normal=normal, outward=outward, opening=opening)


def find_joints(pieces: Pieces, pairs: Ints, least: Floats, flush: Floats, most: float) -> Work[Joints]:
    """The slits and lips of each pair, (2, k), that are above its `least` and up to `most` in size."""
    own, other = np.hstack([pairs, pairs[::-1]])
    edges = _near(pieces.outlines(own), pieces.instances[other], 2 * most)
    counts = np.ceil(length(edges.ends[:, 1] - edges.ends[:, 0]) / SPACING).astype(np.intp).clip(1, _MOST_ON_EDGE)

    def cut(edge: Ints, place: Ints) -> Joints:
        """A section at this place on each edge. Each joint's `pair` is for now its edge."""
        at = edges[edge]
        step = (at.ends[:, 1] - at.ends[:, 0]) / counts[edge]
        origin = at.ends[:, 0] + step * (place + 0.5)
        # Most of an outline is nowhere near the other piece, which a narrow section shows.
        beside = sections(pieces.instances, other[at.piece], origin, at.outward, at.normal, most, DEEPEST + most)
        reached = (beside.x.min(axis=0) <= most) & (beside.x.max(axis=0) >= -most)
        edge, step, origin = columns(np.unique(beside.row[reached]), edge, step, origin)
        if not len(edge):
            return Joints.none()
        at = edges[edge]
        pair, second = at.piece % pairs.shape[1], np.where(at.piece < pairs.shape[1], 1, -1)
        window = origin, at.outward, at.normal, most + 2 * _SHOULDER, DEEPEST + most
        both = [sections(pieces.instances, rows[at.piece], *window) for rows in (own, other)]
        found, no = [], np.zeros(len(edge), dtype=bool)
        for sign in 1, -1:
            mine, theirs = (replace(each, y=sign * each.y) for each in both)
            gap, depth, level, rise = _measure(mine, theirs, flush[pair], most)
            normal, side = sign * at.normal, 4 * at.facing + 2 * (second < 0) + (sign < 0)
            mouth, way = origin + at.outward * gap / 2, np.sign(rise)
            foot = mouth + normal * (level + np.minimum(rise, 0))
            for joints in (
                Joints(edge, side, no, gap, depth, mouth, step, normal, at.outward, second * at.outward),
                Joints(edge, side, ~no, abs(rise), gap, foot, step, normal, -way * at.outward, second * way * normal),
            ):
                found.append(joints[(joints.size > least[pair]) & (joints.size <= most)])
        return Joints.joined(found)

    # A glance at its ends and every few sections between them clears most edges, and no seam is short enough to hide.
    edge, place = expand(np.zeros_like(counts), counts)
    glance, found = (place % _GLANCE == 0) | (place == counts[edge] - 1), [Joints.none()]
    for first in True, False:
        rows = np.flatnonzero(glance if first else ~glance & mask_of(Joints.joined(found).pair, len(edges))[edge])
        for part in chunks(len(rows), _SECTIONS_AT_ONCE):
            found.append(cut(edge[rows[part]], place[rows[part]]))
            yield
    joints = Joints.joined(found)
    return _without_repeats(replace(joints, pair=edges.piece[joints.pair] % pairs.shape[1]))


def _near(edges: Outlines, others: MeshInstances, reach: float) -> Outlines:
    """The part of each edge that is near the other piece's box."""
    store, rows = others.store, edges.piece
    ends = np.stack([others.to_local(rows, edges.ends[:, end]) for end in (0, 1)])
    margin = reach / others.axis_scale[:, rows]
    low, high = store.low[:, others.mesh[rows]] - margin, store.high[:, others.mesh[rows]] + margin
    fractions = np.array(clip(*np.concatenate([ends - low, high - ends], axis=1)))
    clipped = edges.ends[:, :1] + (edges.ends[:, 1:] - edges.ends[:, :1]) * fractions
    return replace(edges, ends=clipped)[fractions[0] < fractions[1]]


def _measure(mine: Sections, theirs: Sections, flush: Floats, most: float) -> tuple[Floats, Floats, Floats, Floats]:
    """For each section: the gap, the slit's depth, the level of the face, and how far the other's face is above it.

    The gap is NaN where the edge is not the piece's outline, and the rise also where two faces do not meet there.
    """
    count, one = len(flush), np.ones(len(flush))
    _, beyond, _, above = mine.within(-2 * flush, most * one, -DEEPEST * one, _IN_FRONT * one).box(count)
    depth = -mine.within(-_SHOULDER * one, most * one, -DEEPEST * one, 0 * one + flush).box(count)[2]
    depth = depth.clip(0, DEEPEST)
    gap = theirs.within(-2 * _SHOULDER * one, 2 * most * one, -depth - most, most * one).box(count)[0]
    gap = np.where((beyond <= 2 * flush) & (above <= _ROUGHNESS) & (np.abs(gap) <= most), gap, np.nan)

    # Both faces are carried on to the joint, past any bevel. Each must be flat, or a bump would be taken for a lip.
    levels = []
    for piece, start, way in (mine, 0 * one, -1), (theirs, gap, 1):
        (near, slope), (far, _) = (piece.top_at(start + way * _SHOULDER * times) for times in (1, 2))
        flat = (np.abs(near + slope * way * _SHOULDER - far) <= _ROUGHNESS) & (np.abs(slope) <= _STEEPEST)
        level = near - slope * way * _SHOULDER
        levels.append(np.where(flat & (np.abs(level) <= _SHOULDER + most), level, np.nan))
    rise = levels[1] - levels[0]
    # Where the edges themselves agree, the two were made to meet.
    edge = theirs.within(gap - flush, gap + 2 * flush, -DEEPEST * one, DEEPEST * one).box(count)[3]
    return gap, depth, levels[0], np.where(np.abs(edge) > np.abs(rise) / 4, rise, np.nan)


def _without_repeats(joints: Joints) -> Joints:
    """A seam is seen from both pieces, and a slit from both faces. Keep the view that shows the most of it."""
    if not len(joints):
        return joints
    first, view = unique_inverse(hash_rows(joints.pair, joints.side, joints.is_lip))
    views, (x, y, z) = joints[first], joints.normal[:, first]
    facing = np.where(views.is_lip, [x, y, z, 0 * x, 0 * x], [x * x, y * y, x * y, y * z, z * x])
    seam = unique_inverse(hash_rows(views.pair, views.is_lip, *np.floor(facing * 4 + GRID_SHIFT)))[1]
    best = argmax_by_group(seam, np.bincount(view, length(joints.step)).astype(float).round(3), len(views))
    return joints[np.isin(view, best)]
