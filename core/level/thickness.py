"""How thick a level is along lines, for a ball: all that lies together counts, and so do gaps too narrow to hold it."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Table, argmax_by_group, run_starts, unique_inverse
from ..base.tolerances import FLUSH
from ..base.vectors import dot
from ..world import World

_HOLLOW = 1.0  # How far apart two sheets may be, and still be taken for the two sides of one wall.


@dataclass(frozen=True)
class Obstacles(Table):
    """For each line, the obstacle that is nearest to its point."""

    thickness: Floats  # Infinite if it does not end within reach, or if there is none.
    offset: Floats  # How far from the point it begins: 0 if the point is in it, and infinite if there is none.
    alignment: Floats  # The least cosine between the line and the normals where it goes in and comes out.
    faces: Ints  # How many the line crosses in it.
    bodies: Ints


def obstacles_along(world: World, points: Floats, directions: Floats, reach: float, diameter: float) -> Obstacles:
    """Measure along the line through each point, (3, m). What is within `reach` on both sides is measured whole."""
    count, half = points.shape[1], reach + diameter + _HOLLOW
    starts = points - half * directions
    hits = world.ray_cast_all(starts.T, directions.T, 2 * half)
    # Each line is a run of stops: its start, the faces that it crosses, and its end. Faces that lie on each other are
    # left before they are entered.
    lines, places = np.arange(count), hits.distance - FLUSH * hits.back_face
    order = np.lexsort((np.r_[np.full(count, -np.inf), places, np.full(count, np.inf)], np.r_[lines, hits.ray, lines]))

    def stops(first: float, middle: Floats | Ints, last: float) -> Floats:
        values: Floats = np.concatenate([np.full(count, first), middle, np.full(count, last)], dtype=np.float64)
        return values[order]

    line, at = np.r_[lines, hits.ray, lines][order], stops(0, hits.distance, 2 * half) - half
    entering, body = stops(0, np.where(hits.back_face, -1, 1), 0), stops(-1, hits.body, -1).astype(np.intp)
    cosine = stops(1, np.abs(dot(hits.normal.T, directions[:, hits.ray])), 1)

    # Whether the ball cannot be between each stop and the next.
    joined = np.append(np.diff(line) == 0, False)
    width, inner = np.append(np.diff(at), 0), (body >= 0) & (np.roll(body, -1) >= 0)
    blocked = joined & (_enclosed(line, entering) | (inner & (width <= diameter + FLUSH)))
    # The two sides of a wall that is no solid may face any way, as when it is inside out.
    gaps = np.flatnonzero(inner & (body == np.roll(body, -1)) & (width <= _HOLLOW))
    meshes = world.instances(body[gaps]).mesh
    blocked[gaps] |= ~world.store.solid[meshes]
    if len(gaps := np.flatnonzero(joined & ~blocked)):
        middles = points[:, line[gaps]] + (at[gaps] + at[gaps + 1]) / 2 * directions[:, line[gaps]]
        blocked[gaps] = world.contains(middles.T) >= 0
    for way, end in (1, 1), (-1, 0):  # A hollow body may be longer than the line.
        gaps = np.flatnonzero(joined & ~blocked & (np.roll(body, -end) < 0) & (np.roll(entering, end - 1) == way))
        if len(gaps):
            rays = directions[:, line[gaps]] * way
            beyond = world.ray_cast((points[:, line[gaps]] + half * rays).T, rays.T)
            blocked[gaps] = beyond.back_face & (beyond.body == body[gaps + 1 - end])

    obstacle = np.cumsum(np.append(False, ~blocked[:-1]))
    first = run_starts(obstacle)
    last = np.append(first[1:], len(at)) - 1
    offset = np.maximum(np.maximum(at[first], -at[last]), 0)
    offset[(first == last) & (body[first] < 0)] = np.inf
    nearest = argmax_by_group(line[first], -offset, count)
    bodies = np.bincount(obstacle[unique_inverse(obstacle * (len(world) + 1) + body + 1)[0]])
    first, last = first[nearest], last[nearest]
    thickness = np.where((body[first] < 0) | (body[last] < 0), np.inf, np.maximum(at[last] - at[first], 0))
    return Obstacles(
        thickness, offset[nearest], np.minimum(cosine[first], cosine[last]), last - first + 1, bodies[nearest]
    )


def _enclosed(line: Ints, entering: Floats) -> Bools:
    """Whether each stop is followed by a stretch that lies between a front face and the back face that closes it."""
    depth = np.cumsum(entering)
    apart = line * (2.0 * len(line))  # So that no line's least depth carries over into the next.
    before = np.minimum.accumulate(depth - apart) + apart
    after = np.minimum.accumulate((depth + apart)[::-1])[::-1] - apart
    enclosed: Bools = (depth > before) & (depth > after)
    return enclosed
