"""When within a span two meshes are in contact, when they pierce each other, and when a face goes through a face."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...base.arrays import GOLDEN, Bools, Floats, Ints, groups, weighted_chunks
from ...base.tolerances import CONTACT_BAND, CROSSING, PARALLEL, PIERCING, THIN
from ...base.vectors import cross, dot, length, mul, ratio, unit
from ...bvh.moving import CarriedTrees, RefitTrees, moving_pairs, overlap_interval
from ...ccd.features import triangle_times
from ...ccd.triangles import MovingTriangles, TrianglePairs
from ...mesh.instances import MeshInstances
from ...tasks import Work
from .motion_bounds import MotionBounds, vertex_motion
from .overlaps import Crossings
from .pair_motion import PairMotion, beyond_noise
from .samples import Samples
from .spans import Intervals

# A traversal takes on this many deforming triangles, which bounds its memory and its time. Each span counts as some.
_TRIANGLES_AT_ONCE, _A_SPAN = 300_000, 300
# Cropping to more boxes than this costs more than it saves.
_MOST_BOXES = 40
# A grain that lands exactly on the edge between two faces counts for both, by this fraction of the tolerance.
_ON_THE_EDGE = 1e-3
# A snapshot of a deforming body costs as much as the feature pairs of this many pairs of triangles.
_PAIRS_A_SNAPSHOT = 60
# A traversal that only samples a span follows about this many of the pairs of nodes that meet in each step.
_SAMPLED_PAIRS = 80


@dataclass
class ContactIntervals:
    """For n spans."""

    contact: Intervals
    piercing: Intervals
    crossings: Crossings
    may_cross: Bools  # A face may cross another. `crossings` say when, if the span's path is known.
    flush: Bools  # Faces in contact face the same way at an end.
    incomplete: Bools  # So many triangles are near each other that the traversal gave up: the rest says nothing.

    def __getitem__(self, chosen: Bools) -> "ContactIntervals":
        lists = self.contact.of_spans(chosen), self.piercing.of_spans(chosen), self.crossings.of_spans(chosen)
        return ContactIntervals(*lists, self.may_cross[chosen], self.flush[chosen], self.incomplete[chosen])


def contact_intervals(samples: Samples, motion: PairMotion, visits: Floats) -> Work[ContactIntervals]:
    """`visits` is how many pairs of nodes may meet in each span."""
    contact, piercing, crossings = Intervals.none(), Intervals.none(), [Crossings.none()]
    (may_cross, flush), slender = np.zeros((2, len(motion)), dtype=bool), motion.slender
    mirrors = [
        np.linalg.det(samples.poses(bodies, motion.spans.times[0])[..., :3]) < 0 for bodies in motion.spans.bodies
    ]
    facing = np.where(mirrors[0] == mirrors[1], 1, -1)
    for batch in _near_triangles(samples, motion, visits):
        if batch is not None:
            rows, numbers, a, b = batch
            tolerance = motion.tolerance[rows]
            pairs = TrianglePairs(a, b, CONTACT_BAND * tolerance)
            near, deep = pairs.intervals(CONTACT_BAND * tolerance, -PIERCING * tolerance)
            piercing = piercing.merged_with(Intervals(rows, *deep))
            if motion.deformed[rows[0]]:
                # A span that pierces or overlaps anywhere gets its snapshots anyway.
                asked = (near[0] <= near[1]) & ~(piercing.any(len(motion)) | (motion.spans.depths > 0).any(axis=0))[
                    rows
                ]
                asked = np.flatnonzero(asked & (np.bincount(rows, asked)[rows] <= _PAIRS_A_SNAPSHOT))
                near[0, asked] = np.maximum(near[0, asked], _first_contacts(a[asked], b[asked], tolerance[asked]))
            contact = contact.merged_with(Intervals(rows, *near))
            normals = np.array([_end_normals(a), _end_normals(b)])
            alike = np.einsum("eim,eim->em", *normals) * facing[rows] > PARALLEL
            flush[rows[(alike & [near[0] <= 0, near[1] >= 1]).any(axis=0) & (near[0] <= near[1])]] = True
            for side in 0, 1:
                places, heights, over = _facing(pairs, side, normals[1 - side], tolerance, slender[rows])
                may_cross[rows[places]] = True
                faces = (numbers[0, places].astype(np.int64) << 32 | numbers[1, places]) * 2 + side
                crossings.append(_crossings(motion, rows[places], faces, heights, over))
        yield
    return ContactIntervals(contact, piercing, Crossings.joined(crossings), may_cross, flush, visits < 0)


def pierces_throughout(samples: Samples, motion: PairMotion) -> Work[Bools]:
    """In which spans a mere sample of the triangles leaves no time without piercing, so that all would leave none."""
    piercing = Intervals.none()
    for batch in _near_triangles(samples, motion, np.full(len(motion), np.inf), _SAMPLED_PAIRS):
        if batch is not None:
            rows, _, a, b = batch
            tolerance = motion.tolerance[rows]
            (deep,) = TrianglePairs(a, b, CONTACT_BAND * tolerance).intervals(-PIERCING * tolerance)
            piercing = piercing.merged_with(Intervals(rows, *deep))
        yield
    return ~piercing.gaps(np.arange(len(motion))).any(len(motion))


def _near_triangles(
    samples: Samples, motion: PairMotion, visits: Floats, width: float = np.inf
) -> Iterator[tuple[Ints, Ints, MovingTriangles, MovingTriangles] | None]:
    """Yield the span, the (2, m) numbers and the motion of triangles whose boxes meet; or None, to offer a pause.

    Counts `visits` down, and leaves a span alone once they run out. Each step follows about `width` pairs of a span.
    """
    for batch in _batches(samples, motion):
        own = motion[batch]
        sides: list[_RigidMeshes | _DeformingMeshes] = []
        for (bodies, bounds), other in zip(own.sides, (own.b, own.a), strict=True):
            if bounds.deformed[0]:
                sides.append(_DeformingMeshes(samples, bodies, own, other))
            else:
                instances = yield from samples.animated.instances(bodies)
                sides.append(_RigidMeshes(instances, bounds, own.margin(bounds.deviation)))
            yield None
        (a, b), left = sides, visits[batch]

        def wanted(rows: Ints, _: Floats, left: Floats = left) -> Bools:
            counts = np.bincount(rows, minlength=len(left))
            left -= counts
            return np.arange(len(rows)) * GOLDEN % 1 < np.where(left < 0, 0, width / counts.clip(1))[rows]

        for items in moving_pairs(a.trees, b.trees, (CONTACT_BAND * own.tolerance).astype(np.float32), wanted):
            rows, leaves_a, leaves_b = items.compress(left[items[0]] >= 0, axis=1)
            if rows.size:
                numbers = np.array([a.numbers(leaves_a), b.numbers(leaves_b)])
                yield batch[rows], numbers, a.triangles(rows, leaves_a), b.triangles(rows, leaves_b)
        visits[batch] = left


def _batches(samples: Samples, motion: PairMotion) -> Iterator[Ints]:
    """Groups of spans in which the same sides deform. Those with the same body and times lie together."""
    deformed = np.array([motion.a.deformed, motion.b.deformed])
    for _, rows in groups(2 * deformed[0] + deformed[1]):
        bodies = np.where(deformed[:, rows], motion.spans.bodies[:, rows], -1)
        keys = np.vstack([motion.spans.times[:, rows], bodies])
        order = np.lexsort(keys)
        fresh = np.diff(keys[:, order], prepend=np.nan).any(axis=0)
        weights = (samples.animated.triangle_counts[bodies] * (bodies >= 0)).sum(axis=0)[order] * fresh
        yield from (rows[order[part]] for part in weighted_chunks(weights + _A_SPAN, _TRIANGLES_AT_ONCE))


class _RigidMeshes:
    """The store's trees, carried by each span's maps."""

    def __init__(self, instances: MeshInstances, bounds: MotionBounds, margin: Floats) -> None:
        self._store, self._margin = instances.store, margin
        # Seen from itself, the larger body stands still unless it stretches.
        self._maps = bounds.maps if bounds.travel.any() else bounds.maps[:1]
        self.trees = CarriedTrees(self._store.tree, instances.root, self._maps, margin, np.float32)

    def numbers(self, leaves: Ints) -> Ints:
        return leaves

    def triangles(self, rows: Ints, leaves: Ints) -> MovingTriangles:
        local = self._store.vertices.take(self._store.corners.take(leaves, axis=1), axis=1)
        corners = np.array([mul(maps[:, :3], local) + maps[:, 3, None] for maps in self._maps.take(rows, axis=3)])
        return MovingTriangles(np.broadcast_to(corners, (2, *local.shape)), self._margin.take(rows, axis=1))


class _DeformingMeshes:
    """For each distinct body and span, a tree of only those triangles that come near what the body is paired with."""

    def __init__(self, samples: Samples, bodies: Ints, motion: PairMotion, other: MotionBounds) -> None:
        trees = np.unique(np.vstack([bodies, motion.spans.times]), axis=1, return_inverse=True)[1].ravel()
        room = motion.margin(other.deviation) + CONTACT_BAND * motion.tolerance
        lower, upper = other.boxes[:, 0].min(axis=0) - room, other.boxes[:, 1].max(axis=0) + room
        numbers, parts = [], []
        for _, rows in groups(trees):
            moving = vertex_motion(samples, int(bodies[rows[0]]), motion.times[rows[0]])
            assert moving is not None
            margin = beyond_noise(moving.deviation, float(motion.noise[rows].min()))
            low, high = lower[:, rows], upper[:, rows]
            if len(rows) > _MOST_BOXES:
                low, high = low.min(axis=1, keepdims=True), high.max(axis=1, keepdims=True)
            # A tree needs a leaf.
            numbers.append(np.unique(np.concatenate([[0], *moving.triangles_near(margin, low, high)])))
            corners = moving.triangles[numbers[-1]].T
            ends, margin = moving.ends.take(corners, axis=2), margin.take(corners, axis=1).max(axis=1)
            parts.append(MovingTriangles(ends.astype(np.float64), margin.astype(np.float64)))
        self._triangles, self._numbers = MovingTriangles.joined(parts), np.concatenate(numbers)
        self.trees = RefitTrees(self._triangles.boxes(), np.array([len(part) for part in parts]), trees)

    def numbers(self, leaves: Ints) -> Ints:
        """Each triangle keeps its number from one span to the next."""
        return self._numbers[self.trees.tree.order[leaves]]

    def triangles(self, rows: Ints, leaves: Ints) -> MovingTriangles:
        return self._triangles[self.trees.tree.order[leaves]]


def _first_contacts(a: MovingTriangles, b: MovingTriangles, tolerance: Floats) -> Floats:
    """When triangles first come into contact, by their feature pairs; inf if never."""
    gaps, times = CONTACT_BAND * tolerance, np.full(len(a), np.inf)
    enter, leave = TrianglePairs(a, b, gaps).intervals(gaps)[0]
    a, b, gaps = a[enter <= leave], b[enter <= leave], gaps[enter <= leave]
    (a0, a1), (b0, b1) = a.corners, b.corners
    times[enter <= leave] = triangle_times(a0, a1, b0, b1, gaps + length(a.margin + b.margin)).time
    return times


def _end_normals(triangles: MovingTriangles) -> Floats:
    """The plane is taken anew at each end, so that a height there is the same for the spans on both sides."""
    return np.array([unit(cross(each[:, 1] - each[:, 0], each[:, 2] - each[:, 0])) for each in triangles.corners])


def _facing(
    pairs: TrianglePairs, side: int, normals: Floats, tolerance: Floats, slender: Bools
) -> tuple[Ints, Floats, Floats]:
    """The triangles of one side that lie face on to the other of their pair, over it, and may get `CROSSING` away.

    Returns their places; their heights above its plane, (start or end, lowest or highest corner, m); and when they are
    over it, (enter or leave, m).
    """
    own, other = pairs.sides[side].corners, pairs.sides[1 - side].corners
    rises = np.array([dot(own[end] - other[end][:, :1], normals[end]) for end in (0, 1)])
    heights = np.stack([rises.min(axis=1), rises.max(axis=1)], axis=1)
    margin, levels = dot(np.abs(pairs.normals[:, 1 - side]), pairs.margin), _levels(tolerance)
    crosses = ((heights.min(axis=0) - margin <= levels) & (heights.max(axis=0) + margin >= levels)).any(axis=0)
    before, after = heights.mean(axis=1)
    fraction = np.clip(ratio(before, before - after), 0, 1)
    thin = np.ptp(rises[0] + fraction * (rises[1] - rises[0]), axis=0) <= THIN * tolerance + 2 * margin
    places = np.flatnonzero(crosses & thin & normals[0].any(axis=0) & normals[1].any(axis=0))
    overlap = np.where(slender[places], -_ON_THE_EDGE, PIERCING) * tolerance[places]
    axes = pairs.in_plane_axes(places)
    # A grain's own faces point anywhere, so only the other's edges say whether it is over that.
    axes[:, 3 * side : 3 * side + 3] *= ~slender[places]
    over = np.array(overlap_interval(*pairs.projections(places, axes), -overlap))
    kept = np.flatnonzero(over[0] <= over[1])
    return places[kept], heights[..., places[kept]], over[:, kept]


def _crossings(motion: PairMotion, rows: Ints, faces: Ints, heights: Floats, over: Floats) -> Crossings:
    """The times at which faces come within `CROSSING` of each other, or leave, in spans whose path is known."""
    (start, end), levels = heights, _levels(motion.tolerance[rows])
    fractions = ratio(levels - start, end - start)
    crossed = ((start > levels) != (end > levels)) & motion.spans.fitted[rows]
    # A slanting path may be over this triangle only while it goes through.
    tested = np.where(crossed.all(axis=0), fractions.mean(axis=0), fractions)
    level, place = np.nonzero(crossed & (tested >= over[0]) & (tested <= over[1]))
    rows, above = rows[place], level == 0
    times = motion.spans.times_at(rows, fractions[level, place])
    return Crossings(
        rows, motion.spans.bodies[:, rows], faces[place], times, above, above == (end < start)[level, place]
    )


def _levels(tolerance: Floats) -> Floats:
    """A face is clear of a plane while its lowest corner is above the first, or its highest below the second."""
    return np.outer([CROSSING, -CROSSING], tolerance)
