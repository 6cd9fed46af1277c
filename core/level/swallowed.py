"""How wrong an intersection looks: how much of a body it swallows, and whether the other body is the ground."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, offsets
from ..base.vectors import cross, dot, length, mul, mul_transposed, ratio, unit
from ..shapes import Shape
from ..shapes.bounds import local_boxes
from .findings import Finding, Kind, Side

BROAD = 25.0  # Square metres: what covers as much may be ground, whatever its shape.
_MOST_LINES = 64  # Of one finding. So many, spread along the crossing, give its size well enough.
_FLAT, _NARROWEST_GROUND = 1 / 3, 1.5  # Ground is no higher than this fraction of its width, and so many metres wide.
_VAST = 4  # Or it is this many times as wide as what stands in it, whose way out is up.
_UPWARD = 0.5
_FOOT = 0.1  # An overlap reaches a body's foot if it ends within this fraction of the body's height from there.


class Boxes(NamedTuple):
    """The box around each of some bodies, turned with it."""

    centre: Floats  # (3, n)
    edges: Floats  # (3, 3, n) Half edges, as columns.

    @classmethod
    def around(cls, shapes: Sequence[Shape], poses: Floats) -> "Boxes":
        local, linear = local_boxes(shapes).T, poses[:, :3, :3].transpose(1, 2, 0)
        return cls(mul(linear, local[:3]) + poses[:, :3, 3].T, linear * local[3:])

    @classmethod
    def of(cls, sides: Sequence[Side]) -> "Boxes":
        return cls.around([side.mesh for side in sides], np.array([side.pose for side in sides]).reshape(-1, 4, 4))

    @property
    def halves(self) -> Floats:
        """Half the size along the world's axes, (3, n)."""
        halves: Floats = np.abs(self.edges).sum(axis=1)
        return halves

    @property
    def footprint(self) -> Floats:
        """The area as seen from above."""
        area: Floats = 4 * np.abs(cross(self.edges, np.roll(self.edges, 1, axis=1))[2]).sum(axis=0)
        return area

    @property
    def is_flat(self) -> Bools:
        """Whether it is low and wide, as a piece of floor is."""
        width = np.sqrt(self.footprint)
        flat: Bools = (2 * self.halves[2] <= _FLAT * width) & (width >= _NARROWEST_GROUND)
        return flat


def with_swallowed(findings: Sequence[Finding]) -> list[Finding]:
    """The findings, with `swallowed` and `rooted` for each that is `intersecting`."""
    findings = list(findings)
    rows = [row for row, finding in enumerate(findings) if finding.kind is Kind.INTERSECTING]
    if not rows:
        return findings
    own = [findings[row] for row in rows]
    places = [_crossing(finding) for finding in own]
    counts, points = np.array([len(each) for each in places]), np.concatenate(places).T
    depth, normal = np.array([f.depth or 0.0 for f in own]), np.array([f.normal or (0, 0, 0) for f in own]).T
    starts = offsets(counts)[:-1]

    def span(values: Floats) -> tuple[Floats, Floats]:
        return np.minimum.reduceat(values, starts, axis=-1), np.maximum.reduceat(values, starts, axis=-1)

    # The overlap begins at the crossing lines, and goes on behind them for as much of its depth as they do not span.
    near, far = span(dot(points, normal.repeat(counts, axis=1)))
    behind = normal * np.maximum(depth - (far - near), 0)
    a, b = Boxes.of([f.a for f in own]), Boxes.of([f.b or f.a for f in own])
    fractions, rooted = [], []
    for body, other, way in (a, b, 1), (b, a, -1):
        axes, halves = unit(body.edges), length(body.edges)
        low, high = span(mul_transposed(axes.repeat(counts, axis=2), points - body.centre.repeat(counts, axis=1)))
        reach = mul_transposed(axes, way * behind)
        inside = np.minimum(high + np.maximum(reach, 0), halves) - np.maximum(low + np.minimum(reach, 0), -halves)
        fractions.append(np.where(halves > 1e-6, ratio(inside, 2 * halves).clip(0, 1), 1).prod(axis=0))
        rooted.append(_is_rooted(body, other, span(points[2])[0] - depth, -way * normal[2]))
    swallowed = np.where(rooted[0], fractions[0], np.where(rooted[1], fractions[1], np.maximum(*fractions)))
    for row, fraction, sunk in zip(rows, swallowed.tolist(), (rooted[0] | rooted[1]).tolist(), strict=True):
        findings[row] = replace(findings[row], swallowed=fraction, rooted=sunk)
    return findings


def _crossing(finding: Finding) -> Floats:
    """Points that outline an overlap, (k, 3)."""
    lines, patch = finding.marks.lines, finding.marks.patch
    outline = lines if len(lines) else patch if len(patch) else np.array([finding.point])
    return outline[:: len(outline) // _MOST_LINES + 1].reshape(-1, 3)


def _is_rooted(body: Boxes, other: Boxes, lowest: Floats, rise: Floats) -> Bools:
    """Whether the other is ground, in which the body has its foot. `rise` is the upward part of its way out."""
    half, other_half, width = body.halves[2], other.halves[2], np.sqrt(other.footprint)
    flat = other.is_flat & (body.centre[2] + half > other.centre[2] + other_half)
    vast, at_foot = width >= _VAST * np.sqrt(body.footprint), lowest <= body.centre[2] - half + 2 * _FOOT * half
    rooted: Bools = flat & at_foot | (flat | vast) & (rise > _UPWARD)
    return rooted
