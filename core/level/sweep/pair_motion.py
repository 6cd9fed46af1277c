"""The relative motion of the two bodies of each span."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ...base.arrays import Bools, Floats, Ints
from ...base.tolerances import (
    CONTACT_BAND,
    END_FRAMES,
    END_TRAVEL,
    MAX_NUDGE,
    PATH_FIT,
    PIERCING,
    SHORTEST_SPAN,
    THIN,
    resolution,
)
from ...base.vectors import length, mul, mul_transposed, ratio, unit
from ...tasks import Work
from .animation import snapped
from .bodies import AnimatedBodies
from .motion_bounds import (
    SAFETY,
    MotionBounds,
    bound_deforming,
    bound_motion,
    bound_rigid,
    indivisible,
    max_displacement,
    probe_times,
    seen_from,
)
from .samples import MEMORY_BUDGET, Samples
from .spans import Spans

# A pose that Blender composes from a few others is off by about this many times what float32 resolves.
_NOISE = 1.5
# A pair that shifts by less than this, in metres, keeps its relative pose: long chains of bones round that much.
_UNMOVED = 2e-5
# A body jumps if it goes this many times as far in an instant as in those before and after. A square root gives 2.4.
_JUMP = 4
# A double is off by no more than this fraction of its size.
_SLIGHT_NUDGE = 0.02
_ASKEW = np.array([0.7390851, 0.5671433, 0.3633802])  # No grid has two points level along this.


@dataclass(frozen=True)
class PairMotion:
    """Rigid pairs are seen from the larger body, so that riding together is standing still. Others from the world."""

    spans: Spans
    a: MotionBounds
    b: MotionBounds
    times: Floats  # (n, 4) The start, the probes and the end.
    tolerance: Floats
    noise: Floats
    twist: Floats  # How far the change of their rotations and scales moves any point, about each body's middle.
    discontinuous: Bools  # The chords say nothing of where a body is: it may spin, jump, come or go.

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def sides(self) -> list[tuple[Ints, MotionBounds]]:
        return list(zip(self.spans.bodies, (self.a, self.b), strict=True))

    @property
    def travel(self) -> Floats:
        return self.a.travel + self.b.travel

    @property
    def deviation(self) -> Floats:
        return length(self.margin(self.a.deviation)) + length(self.margin(self.b.deviation))

    @property
    def size(self) -> Floats:
        return np.minimum(self.a.size, self.b.size)

    @property
    def deformed(self) -> Bools:
        return self.a.deformed | self.b.deformed

    @property
    def topology_changes(self) -> Bools:
        return self.a.topology_changes | self.b.topology_changes

    @property
    def visibility_changes(self) -> Bools:
        return self.a.visibility_changes | self.b.visibility_changes

    @property
    def hidden(self) -> Bools:
        return np.logical_not(self.a.shown.any(axis=0) & self.b.shown.any(axis=0))

    @property
    def divisible(self) -> Bools:
        """Whether cutting a span can still show anything new."""
        divisible: Bools = ~self.spans.fitted | (self.travel + self.deviation > PATH_FIT * self.tolerance)
        return divisible

    @property
    def slender(self) -> Bools:
        """Whether either body is a wire or a grain."""
        widths = [np.median(side.sides, axis=0) for side in (self.a, self.b)]
        return np.minimum(*widths) <= THIN * self.tolerance

    @property
    def translating(self) -> Bools:
        """Whether neither body rotates, stretches or swerves by enough to matter."""
        return ~self.deformed & (self.twist + self.deviation <= (PIERCING - 1) * self.tolerance)

    @property
    def may_separate(self) -> Bools:
        """Which overlap at both ends, and move far enough to part between."""
        spare = np.maximum((self.spans.depths - self.tolerance).sum(axis=0), self.tolerance)
        return np.asarray(self.spans.overlapping & (self.travel + 2 * self.deviation > spare))

    @property
    def finest_step(self) -> Floats:
        """The frames within which moments are not told apart."""
        speed = (self.travel + 2 * self.deviation) / self.spans.duration
        return np.maximum(1 / np.maximum(ratio(speed, END_TRAVEL * self.tolerance), 1 / END_FRAMES), SHORTEST_SPAN)

    def margin(self, deviation: Floats) -> Floats:
        return beyond_noise(deviation, self.noise)

    def boxes_apart(self) -> tuple[Bools, Bools]:
        """Whether one plane parts the whole bodies throughout, but for the tolerance; and which of those may touch."""
        a, b = self.a.boxes, self.b.boxes
        gaps = np.maximum((a[:, 0] - b[:, 1]).min(axis=0), (b[:, 0] - a[:, 1]).min(axis=0))
        gaps -= self.margin(self.a.deviation) + self.margin(self.b.deviation)
        # Something flat that lies on a face may be on its way through it.
        thick = (a[:, 1] - a[:, 0]).min(axis=0) > 2 * THIN * self.tolerance
        apart: Bools = (gaps > np.where(thick, -1 / PIERCING, THIN) * self.tolerance).any(axis=0) & ~self.discontinuous
        return apart, apart & (gaps.max(axis=0) <= CONTACT_BAND * self.tolerance)


def beyond_noise(deviation: Floats, noise: Floats | float) -> Floats:
    """How far a path may be from its chord, given how far it is at the probes."""
    margin: Floats = SAFETY * np.maximum(deviation - noise, 0)
    return margin


def pair_motion(samples: Samples, spans: Spans, tolerance: float) -> Work[PairMotion]:
    """Sample the probes of the spans that need them, and see how each pair moves."""
    atomic = ~spans.fitted & indivisible(*spans.times)
    sampled = ~spans.fitted & ~atomic
    times = probe_times(spans.times[0], spans.times[1], sampled)
    yield from samples.take(times[1:3, sampled], MEMORY_BUDGET)
    maps = [samples.maps(bodies, times) for bodies in spans.bodies]
    a, b = (bound_rigid(samples, bodies, times, own) for bodies, own in zip(spans.bodies, maps, strict=True))
    yield from bound_deforming(samples, spans.bodies[0], times, a, _surroundings(b, atomic | b.deformed, tolerance))
    yield from bound_deforming(samples, spans.bodies[1], times, b, _surroundings(a, atomic, tolerance))

    tolerances = np.maximum(tolerance, _contact_resolution(a, b))
    # What never moves adds no noise, however far it reaches.
    sizes = [np.maximum(_farthest(side), np.abs(side.maps[:, :, 3]).max(axis=(0, 1))) for side in (a, b)]
    noise = _NOISE * resolution((sizes * (samples.animated.column[spans.bodies] >= 0)).max(axis=0))
    fit = np.maximum(PATH_FIT * tolerances, noise)
    jumps = np.zeros(len(spans), dtype=bool)
    for bodies, bounds in zip(spans.bodies, (a, b), strict=True):
        rows = np.flatnonzero(atomic & (bounds.travel > END_TRAVEL * tolerances))
        jumps[rows] |= yield from _jumps(samples, bodies[rows], spans.times[:, rows], bounds.travel[rows])
    gone = a.visibility_changes | b.visibility_changes | a.topology_changes | b.topology_changes | jumps
    fitted = spans.fitted | ~gone & (atomic | (np.maximum(length(a.deviation), length(b.deviation)) <= fit))
    discontinuous = gone | ~fitted & (a.unbounded(fit) | b.unbounded(fit))

    rigid, twist = ~(a.deformed | b.deformed), np.zeros(len(spans))
    for bodies, bounds, own in zip(spans.bodies, (a, b), maps, strict=True):
        seen = bound_rigid(samples, bodies, times, seen_from(maps[1], own, rigid), bounds)
        for name in "maps", "boxes", "deviation", "travel":
            np.copyto(getattr(bounds, name), getattr(seen, name), where=rigid)
        twist += length(mul(np.abs(seen.maps[1, :, :3] - seen.maps[0, :, :3]), samples.animated.halves[:, bodies]))
    return PairMotion(replace(spans, fitted=fitted), a, b, times.T, tolerances, noise, twist, discontinuous)


def unchanged(animated: AnimatedBodies, motion: PairMotion) -> Bools:
    """Whether each pair stands still, or stays placed towards each other as on the first frame."""
    spans, still = motion.spans, motion.a.idle & motion.b.idle
    rows = np.flatnonzero(~(motion.deformed | motion.visibility_changes | still) & (motion.deviation == 0))
    first = [animated.poses[None, bodies[rows], :3].transpose(0, 2, 3, 1) for bodies in spans.bodies]
    shift = np.zeros(len(rows))
    for bodies, bounds, own in zip(spans.bodies[:, rows], (motion.a, motion.b), first, strict=True):
        changes = bounds.maps[..., rows] - seen_from(first[1], own, np.ones(len(rows), dtype=bool))
        box = animated.centres[:, bodies], animated.halves[:, bodies]
        shift += np.maximum(*(max_displacement(change, *box).max(axis=0) for change in changes))
    still[rows] = shift <= np.maximum(motion.noise[rows], _UNMOVED)
    return still


def doubled(samples: Samples, motion: PairMotion) -> Bools:
    """Which pairs are one deforming mesh twice. However it bends, they stay the duplicate that they were."""
    same = np.zeros(len(motion), dtype=bool)
    alike = np.abs(motion.a.boxes - motion.b.boxes).max(axis=(0, 1, 2)) <= MAX_NUDGE
    for row in np.flatnonzero(alike & motion.deformed & ~motion.visibility_changes & ~motion.topology_changes).tolist():
        limit = min(MAX_NUDGE, _SLIGHT_NUDGE * motion.size[row])
        surfaces = [[samples.surface(body, time) for time in motion.times[row]] for body in motion.spans.bodies[:, row]]
        if len(surfaces[0][0].triangles) == len(surfaces[1][0].triangles):
            a, b = (np.array([vertices[triangles].mean(axis=1).T for vertices, triangles in own]) for own in surfaces)
            # A copy that went through a file may list its triangles in another order.
            orders = (slice(None), slice(None)), (np.argsort(_ASKEW @ a[0]), np.argsort(_ASKEW @ b[0]))
            same[row] = any(length((a[..., i] - b[..., j]).swapaxes(0, 1)).max() <= limit for i, j in orders)
    return same


def _surroundings(bounds: MotionBounds, everywhere: Bools, tolerance: float) -> Floats:
    """The boxes in which another body matters. An unbounded path may lead anywhere, and a jump is told by all of it."""
    room = CONTACT_BAND * np.maximum(tolerance, resolution(_farthest(bounds)))
    room[everywhere | bounds.unbounded(0)] = np.inf
    lower, upper = bounds.swept_box()
    return np.array([lower - room, upper + room])


def _contact_resolution(a: MotionBounds, b: MotionBounds) -> Floats:
    """The rounding where swept boxes meet, in the world or in either mesh's own frame, as `MeshPairs` takes it."""
    (low_a, high_a), (low_b, high_b) = a.swept_box(), b.swept_box()
    low, high = np.maximum(low_a, low_b), np.minimum(high_a, high_b)
    middle = (low + high) / 2
    local = [mul_transposed(unit(side.maps[0, :, :3]), middle - side.maps[0, :, 3]) for side in (a, b)]
    return resolution((np.abs([middle, *local]).max(axis=0) + np.abs(high - low) / 2).max(axis=0))


def _farthest(bounds: MotionBounds) -> Floats:
    farthest: Floats = np.abs(bounds.boxes).max(axis=(0, 1, 2))
    return farthest


def _jumps(samples: Samples, bodies: Ints, times: Floats, travel: Floats) -> Work[Bools]:
    """Tell a jump within an instant from mere speed, by the instants on either side."""
    timeline, width = samples.animated.timeline, times[1] - times[0]
    outer = np.clip(snapped(np.array([times[0] - width, times[1] + width])), timeline.first, timeline.last)
    yield from samples.take(outer)
    usual = np.zeros(len(bodies))
    for start, end in (outer[0], times[0]), (times[1], outer[1]):
        beside = probe_times(start, end, np.zeros(len(bodies), dtype=bool))
        bounds = yield from bound_motion(samples, bodies, beside)
        usual = np.maximum(usual, bounds.travel)
    return travel > _JUMP * usual
