"""Bodies that spin about an axis which is fixed in the other body: a bound that does not grow with the spin.

Each point keeps its distance from the axis and its height along it. Surfaces that share no such place never meet.
"""

import numpy as np

from ...base.arrays import Bools, Floats, groups
from ...base.tolerances import FLUSH
from ...base.vectors import closest_fraction, cross, dot, length, mul, mul_transposed, ratio, unit
from ...bvh.moving import RefitTrees, moving_pairs
from ...mesh.instances import MeshInstances
from ...mesh.queries import triangles_in
from ...mesh.triangles import edges_of, pick
from ...tasks import Work
from .motion_bounds import SAFETY, max_displacement, seen_from
from .pair_motion import PairMotion
from .samples import Samples
from .spans import pair_keys


def spins_clear(samples: Samples, motion: PairMotion) -> Work[Bools]:
    """Which spans only revolve one body about an axis of the other, with their surfaces apart at every angle."""
    clear, animated = np.zeros(len(motion), dtype=bool), samples.animated
    rows = np.flatnonzero(~motion.deformed & ~motion.visibility_changes & (motion.deviation > motion.tolerance))
    bodies, times = motion.spans.bodies[:, rows], motion.times[rows].T
    frame = samples.maps(bodies[1], times)
    own, other = (seen_from(frame, maps, ~clear[rows]) for maps in (samples.maps(bodies[0], times), frame))
    boxes = [(animated.centres[:, side], animated.halves[:, side]) for side in bodies]
    stretch = np.max([length(max_displacement(maps - other[0], *boxes[1])) for maps in other], axis=0)
    point, axis = _axis_of(own, boxes[0][0])
    allowed = np.maximum(motion.noise[rows], FLUSH) - stretch
    steady = np.flatnonzero(axis.any(axis=0) & (_wobble(own, own[0], point, axis, *boxes[0]) <= allowed))

    for _, places in groups(pair_keys(bodies[:, steady])):
        # One test serves all the spans of a pair that revolve from the same place as its first.
        alike, first = steady[places], steady[places[:1]]
        same, box = np.repeat(first, len(alike)), (boxes[0][0][:, alike], boxes[0][1][:, alike])
        wobble = _wobble(own[..., alike], own[0][..., same], point[:, same], axis[:, same], *box)
        wobble += length(max_displacement(other[0][..., alike] - other[0][..., same], *(b[:, alike] for b in boxes[1])))
        a = yield from animated.instances(bodies[0, first], own[0][..., first])
        b = yield from animated.instances(bodies[1, first], other[0][..., first])
        gap = FLUSH + SAFETY * float(np.maximum(motion.noise[rows[alike]], FLUSH).max())
        if _profiles_apart(a, b, point[:, first], axis[:, first], gap):
            clear[rows[alike]] = wobble <= allowed[alike]
        yield
    return clear


def _axis_of(maps: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """A point, level with the local `centre`, and the direction of the axis that (4, 3, 4, n) maps turn about."""
    columns = unit(maps[:, :, :3].swapaxes(0, 1))
    # Twice the sine of each turn, times its axis; and twice its cosine.
    turns = cross(columns[:, :1], columns[:, 1:]).sum(axis=2)
    cosines = dot(columns[:, :1], columns[:, 1:]).sum(axis=1) - 1
    best, each = length(turns).argmax(axis=0), np.arange(maps.shape[-1])
    turn, places = pick(turns, best), np.array([mul(own[:, :3], centre) + own[:, 3] for own in maps])
    chord = pick(places[1:].swapaxes(0, 1), best) - places[0]
    return places[0] + (chord + ratio(cross(turn, chord), 2 - cosines[best, each])) / 2, unit(turn)


def _wobble(maps: Floats, start: Floats, point: Floats, axis: Floats, centre: Floats, half: Floats) -> Floats:
    """The most by which any of the maps puts a point of a box off the circle on which `start` puts it."""

    def profile(own: Floats) -> tuple[Floats, Floats]:
        """The heights of the box's middle and half edges, and the products of their parts across the axis."""
        arms = np.concatenate([(mul(own[:, :3], centre) + own[:, 3] - point)[:, None], own[:, :3] * half], axis=1)
        heights = mul_transposed(arms, axis)
        return heights, arms - axis[:, None] * heights

    heights, across = profile(start)
    wobble = np.zeros(len(point.T))
    for now_heights, now in map(profile, maps):
        # Turn back by the angle that fits best. What is left is no revolution.
        fit = unit(np.array([dot(across, now).sum(axis=0), dot(cross(across, now).sum(axis=1), axis), 0 * wobble]))
        left = now - fit[0] * across - fit[1] * cross(axis[:, None], across)
        wobble = np.maximum(wobble, (length(left) + np.abs(now_heights - heights)).sum(axis=0))
    return wobble


def _profiles_apart(a: MeshInstances, b: MeshInstances, point: Floats, axis: Floats, gap: float) -> bool:
    """Whether no triangle of one mesh is within `gap` of a triangle of the other, in both radius and height."""
    own = _profile(a.corners(*a.store.triangles_of(a.mesh)) - point[:, None], axis)
    ends = point + axis * [own[0, 1].min(), own[1, 1].max()]
    room = own[1, 0].max() * np.sqrt(np.maximum(1 - axis**2, 0)) + 2 * gap
    low, high = ends.min(axis=1, keepdims=True) - room, ends.max(axis=1, keepdims=True) + room
    near = [_profile(corners - point[:, None], axis) for _, _, corners in triangles_in(b, np.arange(1), low, high)]
    boxes = np.concatenate([own, *near], axis=2)
    counts = np.array([own.shape[2], boxes.shape[2] - own.shape[2]])
    if not counts[1]:
        return True
    trees = RefitTrees(np.array([boxes, boxes]), counts, np.arange(1))
    met = moving_pairs(trees, trees.of_trees(np.arange(1, 2)), np.array([gap]), lambda rows, _: rows >= 0)
    return next(met, None) is None


def _profile(corners: Floats, axis: Floats) -> Floats:
    """The boxes of (3, 3, m) triangles in radius and height about an axis through 0: (lower or upper, 3, m)."""
    heights = dot(corners, axis[:, None])
    across = corners - axis[:, None] * heights
    edges = edges_of(across)
    nearest = length(across + edges * closest_fraction(-across, edges)).min(axis=0)
    sides = dot(cross(across, edges), axis[:, None])
    nearest[(sides > 0).all(axis=0) | (sides < 0).all(axis=0)] = 0
    zero = np.zeros_like(nearest)
    return np.array([[nearest, heights.min(axis=0), zero], [length(across).max(axis=0), heights.max(axis=0), zero]])
