"""How much of a surface a camera could see, by sampling it on a Fibonacci lattice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import (
    GOLDEN,
    Bools,
    Floats,
    Ints,
    chunks,
    columns,
    expand,
    hash_rows,
    mask_of,
    unique_inverse,
    weighted_chunks,
)
from ..base.tolerances import GRID_SHIFT
from ..base.vectors import cross, dot, length, ratio, unit
from ..tasks import Progress, Task, part
from ..world import World
from .findings import Finding
from .sight import in_sight
from .swallowed import Boxes

_SAMPLE_AREA = 0.04
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 512  # Of one patch.
_LARGE = 0.9  # A triangle of this fraction of its plane's average area is always sampled.
_INSET = 0.04  # Of a triangle: how far from its corner a sample is put.
_SAMPLES_AT_ONCE = 30_000
# Each ray in a pile meets every layer, so that measuring all its patches takes the cube of its size.
_MOST_LAYERS = 8


def with_visible_areas(world: World, findings: Sequence[Finding]) -> Task[list[Finding]]:
    """The findings, with the `visible_area` of each that z-fights. In a pile, all of the area counts as visible."""
    findings = list(findings)
    rows = [row for row, finding in enumerate(findings) if finding.area and len(finding.marks.patch)]
    if not rows:
        return findings
    fractions, measured = np.ones(len(rows)), np.flatnonzero(~_in_a_pile([findings[row] for row in rows]))
    fractions[measured] = yield from visible_fractions(world, [findings[rows[k]].marks.patch for k in measured])
    for row, fraction in zip(rows, fractions.tolist(), strict=True):
        findings[row] = replace(findings[row], visible_area=fraction * (findings[row].area or 0.0))
    return findings


def _in_a_pile(findings: Sequence[Finding]) -> Bools:
    """Which have a body whose patches would cover its own box more than `_MOST_LAYERS` times."""
    sides = [side for finding in findings for side in (finding.a, finding.b or finding.a)]
    firsts, bodies = unique_inverse(np.array([id(side.body) for side in sides]))
    halves = length(Boxes.of([sides[first] for first in firsts]).edges)
    covered = np.bincount(bodies, np.repeat([finding.area or 0.0 for finding in findings], 2))
    piled: Bools = covered > _MOST_LAYERS * 8 * dot(halves, np.roll(halves, 1, axis=0))
    return piled[bodies[::2]] | piled[bodies[1::2]]


def visible_fractions(world: World, patches: Sequence[Floats]) -> Task[Floats]:
    """For each patch, the fraction of its area that is `in_sight`.

    A patch is triangles in the world, (k, 3, 3), whose corners run counter-clockwise as seen from the front.
    """
    fractions = np.zeros(len(patches))
    sizes = np.array([len(patch) for patch in patches], dtype=np.intp)
    for some in weighted_chunks(sizes + _FEWEST_SAMPLES, _SAMPLES_AT_ONCE):
        owner = np.repeat(np.arange(len(sizes[some])), sizes[some])
        corners = np.ascontiguousarray(np.concatenate(patches[some]).T, dtype=np.float64)
        task = _visible_fractions(world, owner, corners, len(sizes[some]))
        fractions[some] = yield from part(task, some.start / len(patches), some.stop / len(patches))
    return fractions


def _visible_fractions(world: World, owner: Ints, corners: Floats, count: int) -> Task[Floats]:
    normals = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas, normals, tangents = length(normals) / 2, unit(normals), unit(corners[:, 2] - corners[:, 1])
    totals = np.bincount(owner, areas, count).astype(float)
    shares = ratio(areas, totals[owner])

    def sampled(counts: Ints, at_corner: Bools) -> Task[Floats]:
        """The fraction of each triangle that so many points on it show. The first may be put `at_corner`."""
        triangle, step = expand(np.zeros_like(counts), counts)
        seen = np.zeros(len(triangle), dtype=bool)
        for rows in chunks(len(triangle), _SAMPLES_AT_ONCE):
            own, normal, tangent = columns(triangle[rows], corners, normals, tangents)
            outward, across = np.sqrt((step[rows] + 0.5) / counts[triangle[rows]]), (step[rows] * GOLDEN + 0.5) % 1
            first = at_corner[triangle[rows]] & (step[rows] == 0)
            outward[first], across[first] = 1 - _INSET, _INSET
            a, b, c = own.swapaxes(0, 1)
            seen[rows] = in_sight(world, a + outward * (b - a + across * (c - b)), normal, tangent)
            yield Progress("Testing pairs", rows.stop / len(triangle))
        return np.bincount(triangle, seen, len(counts)) / np.maximum(counts, 1)

    # Each plane has points of its own, so a thin strip beside a large hidden face is not missed. They go by the
    # triangles' sizes and not their order, which changes when a level is turned.
    height = dot(normals, corners[:, 0] - corners[:, 0, np.searchsorted(owner, owner)])
    plane = unique_inverse(hash_rows(owner, *np.floor(np.vstack([normals * 4, height * 10]) + GRID_SHIFT)))[1]
    large = areas >= _LARGE * (np.bincount(plane, areas) / np.bincount(plane))[plane]
    due = shares * np.clip(totals / _SAMPLE_AREA, _FEWEST_SAMPLES, _MOST_SAMPLES)[owner]
    counts = np.maximum(due + GRID_SHIFT, large & (areas > 0)).astype(np.intp)
    # Where that takes too many, triangles are drawn by their area, and each stands for an equal share.
    crowded = (np.bincount(owner, counts, count) > 2 * _MOST_SAMPLES)[owner]
    drawn = np.diff(np.floor(np.cumsum(shares * crowded) * _MOST_SAMPLES + 0.5), prepend=0).astype(np.intp)
    counts, shares = np.where(crowded, drawn, counts), np.where(crowded, drawn, shares)
    # The edge of a cover cuts off a corner of the patch first.
    seen = yield from part(sampled(counts, ~crowded), 0, 0.5)

    # Only a plane that is partly hidden needs a closer look.
    shown, hidden = (mask_of(plane[own & (counts > 0)], len(plane))[plane] for own in (seen > 0, seen < 1))
    finer = np.ceil(shares * _MOST_SAMPLES).astype(np.intp) * (shown & hidden & ~crowded)
    seen = np.where(
        crowded, seen, np.where(hidden, (yield from part(sampled(finer, np.zeros_like(crowded)), 0.5, 1)), shown)
    )
    visible, whole = np.array([np.bincount(owner, own, count) for own in (shares * seen, shares)], dtype=float)
    return ratio(visible, whole)
