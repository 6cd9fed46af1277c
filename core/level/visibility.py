"""How much of a surface a camera could see, by sampling it on a Fibonacci lattice and casting rays from there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import (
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
from ..base.tolerances import CREASE, FLUSH, GRID_SHIFT, resolution
from ..base.vectors import cross, dot, length, ratio, unit
from ..mesh.triangles import ray_hits
from ..tasks import Progress, Task, part
from ..world import World
from .findings import Finding

CAMERA_ROOM = 0.25  # A camera needs this much space in front of what it looks at.
SIGHT = 3.0  # Rays go this far. The back of a face that is nearer is the inside of something, and not a roof or a sky.
_TILT, _TILTED_RAYS = np.radians(60), 6
_LEVEL = -0.1  # A ray whose direction is no lower does not lead under the level.
_SAMPLE_AREA = 0.04
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 512  # Of one patch.
_LARGE = 0.9  # A triangle of this fraction of its plane's average area is always sampled.
_INSET = 0.04  # Of a triangle: how far from its corner a sample is put.
_SAMPLES_AT_ONCE = 30_000
_GOLDEN = (np.sqrt(5) - 1) / 2


def with_visible_areas(world: World, findings: Sequence[Finding]) -> Task[list[Finding]]:
    """The findings, with the `visible_area` of each that z-fights."""
    findings = list(findings)
    rows = [row for row, finding in enumerate(findings) if finding.area and len(finding.marks.patch)]
    fractions = yield from visible_fractions(world, [findings[row].marks.patch for row in rows])
    for row, fraction in zip(rows, fractions.tolist(), strict=True):
        findings[row] = replace(findings[row], visible_area=fraction * (findings[row].area or 0.0))
    return findings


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
            outward, across = np.sqrt((step[rows] + 0.5) / counts[triangle[rows]]), (step[rows] * _GOLDEN + 0.5) % 1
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


def in_sight(world: World, points: Floats, normals: Floats, tangents: Floats) -> Bools:
    """Whether a camera could see each point, (3, n), of a surface in the world. `normals` and `tangents` are unit."""
    lift = 2 * np.maximum(FLUSH, resolution(np.abs(points).max(axis=0)))
    starts = points + lift * normals
    rows = np.flatnonzero(world.contains(starts.T) < 0)
    seen = mask_of(rows[_has_view(world, starts[:, rows], normals[:, rows])], len(lift))

    rows = np.repeat(rows[~seen[rows]], _TILTED_RAYS)
    turns = np.arange(len(rows)) % _TILTED_RAYS * (2 * np.pi / _TILTED_RAYS)
    ahead, along = normals[:, rows], tangents[:, rows]
    ways = np.cos(_TILT) * ahead + np.sin(_TILT) * (np.cos(turns) * along + np.sin(turns) * cross(ahead, along))
    seen[rows[_has_view(world, starts[:, rows], ways)]] = True

    rows = np.flatnonzero(seen)
    seen[rows[_lies_against_a_face(world, points[:, rows], normals[:, rows], lift[rows])]] = False
    return seen


def sight_depends_on(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Bools:
    """For each box, (n, 3): whether what is in one of the other boxes may decide what is `in_sight` in it."""
    low, high = low - (SIGHT, SIGHT, np.inf), high + SIGHT
    depends = np.zeros(len(low), dtype=bool)
    for some in weighted_chunks(np.full(len(low), len(other_low)), 1_000_000):
        meets = (low[some, None] <= other_high) & (high[some, None] >= other_low)
        depends[some] = np.any(meets[..., 0] & meets[..., 1] & meets[..., 2], axis=1)
    return depends


def _has_view(world: World, starts: Floats, ways: Floats) -> Bools:
    """Whether each ray leads to a place for a camera: with room, not inside something, and not under the level."""
    if not starts.size:
        return np.zeros(0, dtype=bool)
    hits = world.ray_cast(starts.T, ways.T, SIGHT)
    free: Bools = (hits.distance >= CAMERA_ROOM) & ~hits.back_face
    if len(down := np.flatnonzero(free & (ways[2] < _LEVEL))):
        cameras = starts[:, down] + ways[:, down] * (np.minimum(hits.distance[down], SIGHT) - CAMERA_ROOM / 2)
        free[down] = world.ray_cast(cameras.T, (0, 0, -1)).body >= 0
    return free


def _lies_against_a_face(world: World, points: Floats, normals: Floats, lift: Floats) -> Bools:
    """Whether each point is on a solid that stands flush against a sheet. Two sheets back to back hide nothing."""
    if not len(lift):
        return np.zeros(0, dtype=bool)
    near = world.triangles_in((points - lift).T, (points + lift).T)
    rows, corners, behind = near.box, near.corners.T, points - lift * normals
    hit, distance, _ = ray_hits(corners, behind[:, rows], normals[:, rows], 1e-9)
    facing = dot(unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])), normals[:, rows])
    flush, owners = hit & (distance >= 0) & (distance <= 2 * lift[rows]), rows * len(world) + near.body
    # The back of a two-sided decal does not hide the decal's own fight with another body.
    fronts = np.unique(owners[flush & (facing > CREASE)])
    own_back = np.isin(owners, fronts) & (np.bincount(fronts // len(world), minlength=len(lift))[rows] > 1)
    against = mask_of(rows[flush & (facing < -CREASE) & ~own_back], len(lift))
    if against.any():
        against[against] = world.contains(behind[:, against].T) >= 0
    return against
